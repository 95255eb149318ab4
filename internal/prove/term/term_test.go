package term

import (
	"math/rand/v2"
	"slices"
	"testing"

	"rivet/internal/ir"
	"rivet/internal/prove/sat"
)

const inputWidth = 3

// randomTerm has two inputs, which are narrow enough for one run to try every value of both.
func randomTerm(random *rand.Rand, promises bool) Term {
	var t Term
	t.Input(0, inputWidth)
	t.Input(1, inputWidth)
	widths := []int{1, 3, 4, 8}
	if !promises {
		widths = append(widths, 70)
	}
	operand := func(width int) Ref {
		if random.IntN(5) == 0 {
			return t.Const(width, random.Int64N(9)-3)
		}
		return t.Resize(Ref(len(t)-1-random.IntN(min(len(t), 6))), width, random.IntN(2) == 0)
	}
	for range 1 + random.IntN(5) {
		n := Node{Op: []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul}[random.IntN(3)], Flags: ir.Total}
		for random.IntN(3) > 0 || Arity(n.Op) < 1 || n.Op.IsResize() {
			n.Op = ir.Op(random.IntN(int(ir.NumOps)))
		}
		width := widths[random.IntN(len(widths))]
		if n.Op == ir.OpBswap {
			width = 16
		}
		for k := range n.Operands() {
			n.Args[k] = operand(width)
		}
		switch n.Width = int16(width); {
		case n.Op == ir.OpSelect:
			n.Args[0] = operand(1)
		case n.Op == ir.OpICmp:
			n.Width, n.Pred = 1, ir.EQ+ir.Pred(random.IntN(10))
		case n.Op.ChecksOverflow():
			n.Width = 1
		case n.Op == ir.OpSCmp || n.Op == ir.OpUCmp:
			n.Width = 4
		}
		if promises {
			n.Flags = ir.Flags(random.Uint32()&random.Uint32()) & (Promises | ir.Total)
		}
		t.Add(n)
	}
	t.Finish(t.Resize(t.Root(), 8, random.IntN(2) == 0))
	return t
}

// tabulated returns a term that looks the result up, and so shares no structure with the one that gave the results.
func tabulated(results []uint64) Term {
	var t Term
	row := t.Binary(ir.OpOr, t.Resize(t.Input(0, inputWidth), 8, false),
		t.Binary(ir.OpShl, t.Resize(t.Input(1, inputWidth), 8, false), t.Const(8, inputWidth)))
	result := t.Const(8, 0)
	for i, value := range results {
		here := t.Add(Node{Op: ir.OpICmp, Pred: ir.EQ, Width: 1, Args: [3]Ref{row, t.Const(8, int64(i))}})
		result = t.Add(Node{Op: ir.OpSelect, Width: 8, Args: [3]Ref{here, t.Const(8, int64(value)), result}})
	}
	return t
}

func TestProverAgreesWithEvaluator(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	inputs := [][]uint64{make([]uint64, MaxLanes), make([]uint64, MaxLanes)}
	for lane := range uint64(MaxLanes) {
		inputs[0][lane], inputs[1][lane] = lane%8, lane/8
	}
	const rounds = 1500
	unproved := 0
	for round := range rounds {
		wanted := randomTerm(random, round%2 == 0)
		results, poison := new(Evaluator).Run(wanted, inputs, MaxLanes)
		lane := random.IntN(MaxLanes)
		for _, want := range []Verdict{Proved, Refuted} {
			if want == Refuted {
				results[lane] ^= 1 << random.IntN(8)
				if poison>>lane&1 != 0 {
					break
				}
			}
			// With inputs so narrow, Prove would soon try them all and hide a fault in a method.
			p := newProver(method(round/2%4), round%3 == 0, 1<<20)
			if p.compare(wanted, tabulated(results), true) == sat.Unsatisfiable && want == Refuted {
				t.Fatalf("round %d: a false proof of %+v", round, wanted)
			}
			switch got, _ := Prove(wanted, tabulated(results), 1<<20); got {
			case Unproved:
				unproved++
			case want:
			default:
				t.Fatalf("round %d: verdict %d, want %d, on %+v", round, got, want, wanted)
			}
		}
	}
	if unproved > rounds/20 {
		t.Errorf("%d of %d were left unproved", unproved, 2*rounds)
	}
}

func TestLongProductIsProvedFromItsHalves(t *testing.T) {
	var long, halves Term
	wide := func(i int) Ref { return long.Resize(long.Input(i, 32), 64, false) }
	sum := long.Binary(ir.OpAdd, long.Binary(ir.OpMul, wide(0), wide(1)), wide(2))
	long.Finish(long.Resize(long.Binary(ir.OpLShr, sum, long.Const(64, 32)), 32, false))

	a, b, c := halves.Input(0, 32), halves.Input(1, 32), halves.Input(2, 32)
	low := halves.Binary(ir.OpAdd, halves.Binary(ir.OpMul, a, b), c)
	carry := halves.Add(Node{Op: ir.OpICmp, Pred: ir.ULT, Width: 1, Args: [3]Ref{low, c}})
	halves.Finish(halves.Binary(ir.OpAdd, halves.Binary(ir.OpMulHiU, a, b), halves.Resize(carry, 32, false)))
	if verdict, _ := Prove(halves, long, 4<<20); verdict != Proved {
		t.Errorf("the verdict is %d", verdict)
	}
}

// byReciprocal returns x/divisor, and the product that a compiler would make of it.
func byReciprocal(width int, signed bool, divisor, factor, shift int64) (quotient, product Term) {
	divide, shiftRight := ir.OpUDiv, ir.OpLShr
	if signed {
		divide, shiftRight = ir.OpSDiv, ir.OpAShr
	}
	quotient.Binary(divide, quotient.Input(0, width), quotient.Const(width, divisor))
	x := product.Input(0, width)
	whole := product.Binary(ir.OpMul, product.Resize(x, 64, signed), product.Const(64, factor))
	result := product.Resize(product.Binary(shiftRight, whole, product.Const(64, shift)), width, false)
	if signed {
		product.Binary(ir.OpAdd, result, product.Binary(ir.OpLShr, x, product.Const(width, int64(width-1))))
	}
	return quotient, product
}

func TestQuotientIsProvedFromItsReciprocal(t *testing.T) {
	for _, c := range []struct {
		signed                 bool
		divisor, factor, shift int64
	}{{false, 3, 0xaaaaaaab, 33}, {false, 6, 0xaaaaaaab, 34}, {false, 1000, 0x10624dd3, 38}, {true, 10, 0x66666667, 34}} {
		quotient, product := byReciprocal(32, c.signed, c.divisor, c.factor, c.shift)
		if verdict, _ := Prove(quotient, product, 1<<20); verdict != Proved {
			t.Errorf("%+v: the verdict is %d", c, verdict)
		}
	}
}

// With six bits one run tries every input, so each factor near a reciprocal is known to be right or wrong.
func TestWrongReciprocalsAreNotProved(t *testing.T) {
	inputs := newInputs(1)
	for lane := range uint64(MaxLanes) {
		inputs[0][lane] = lane
	}
	for n := range int64(2 * 3 * 8 * 28) {
		signed, shift, divisor := n%2 == 0, 4+n/6%8, 3+n/48
		quotient, product := byReciprocal(6, signed, divisor, 1<<shift/divisor+n/2%3, shift)
		want, _ := new(Evaluator).Run(quotient, inputs, MaxLanes)
		got, _ := new(Evaluator).Run(product, inputs, MaxLanes)
		if proved := newProver(glance, false, 1<<24).compare(quotient, product, false) == sat.Unsatisfiable; proved != slices.Equal(want, got) {
			t.Errorf("proved is %v for %+v", proved, product)
		}
	}
}

func TestDependencesHoldAllThatChangesAResult(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	tight := 0
	for round := range 3000 {
		// The narrow inputs come from any bytes of wide ones, and the result goes to any byte.
		inner, outer := randomTerm(random, false), Term(nil)
		result := outer.Apply(inner, func(i int) Ref {
			return outer.Resize(outer.Binary(ir.OpLShr, outer.Input(i, 32), outer.Const(32, random.Int64N(30))), inputWidth, false)
		})
		outer.Binary(ir.OpShl, outer.Resize(result, 32, round%2 == 0), outer.Const(32, random.Int64N(32)))
		bound, inputs := outer.Dependences()[0], newInputs(2)
		for lane := 0; lane < MaxLanes; lane += 2 {
			x, y := random.Uint64(), random.Uint64()
			inputs[0][lane], inputs[0][lane+1] = x, x^random.Uint64N(256)<<(lane/2%4*8)
			inputs[1][lane], inputs[1][lane+1] = y, y
		}
		results, seen := new(Evaluator).Values(outer, inputs, MaxLanes), Dependence(0)
		for n := range MaxLanes / 2 * 4 {
			if pair, at := n/4, n%4; byte((results[2*pair]^results[2*pair+1])>>(8*at)) != 0 {
				seen |= DependenceOf(at, pair%4)
			}
		}
		if seen&^bound != 0 {
			t.Fatalf("round %d: saw %#x outside %#x in %+v", round, seen, bound, outer)
		}
		if seen == bound {
			tight++
		}
	}
	if tight < 1000 {
		t.Errorf("the bound was reached only %d times", tight)
	}
}

func TestResiduesAreWhatTermsGive(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	found := map[Residue]int{}
	for range 20000 {
		var term Term
		term.Input(0, 8)
		term.Input(1, 8)
		term.Input(2, 8)
		for range 1 + random.IntN(4) {
			ops := []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpShl, ir.OpAShr, ir.OpRotl, ir.OpSMax, ir.OpUDiv}
			x, y := Ref(random.IntN(len(term))), Ref(random.IntN(len(term)))
			term.Add(Node{Op: ops[random.IntN(len(ops))], Width: 8, Flags: ir.Total, Args: [3]Ref{x, y}})
		}
		kept := random.Uint64N(256)
		got := new(Evaluator).Values(term, [][]uint64{{0}, {kept}, {random.Uint64()}}, 1)[0]
		residue := term.ResidueOf(func(input int) Residue { return [...]Residue{Zero, KeptInput, Unknown}[input] })
		if found[residue]++; residue == Zero && got != 0 || residue == KeptInput && got != kept {
			t.Fatalf("%+v has the residue %d, but gives %d on %d", term, residue, got, kept)
		}
	}
	if found[Zero] == 0 || found[KeptInput] == 0 {
		t.Errorf("the residues found are only %v", found)
	}
}

func TestSignedFactorsKeepATermsValue(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	inputs := [][]uint64{make([]uint64, MaxLanes), make([]uint64, MaxLanes)}
	for lane := range uint64(MaxLanes) {
		inputs[0][lane], inputs[1][lane] = lane%8, lane/8
	}
	changed := 0
	for range 20000 {
		term := randomTerm(random, true)
		restored := withSignedFactors(term)
		if restored == nil {
			continue
		}
		changed++
		want, poison := new(Evaluator).Run(term, inputs, MaxLanes)
		got, newPoison := new(Evaluator).Run(restored, inputs, MaxLanes)
		for lane := range want {
			if poison>>lane&1 == 0 && (got[lane] != want[lane] || newPoison>>lane&1 != 0) {
				t.Fatalf("in lane %d, %+v differs from %+v", lane, restored, term)
			}
		}
	}
	if changed < 10 {
		t.Errorf("only %d terms had a factor to restore", changed)
	}
}

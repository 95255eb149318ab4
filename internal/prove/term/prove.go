package term

import (
	"math/big"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/prove/sat"
)

// Verdict is the outcome of a proof.
type Verdict uint8

// The verdicts.
const (
	Unproved Verdict = iota // the steps ran out
	Proved
	Refuted
)

// Prove decides whether candidate gives what wanted gives wherever wanted is not poison. Both must have the same
// width for the inputs that they share. If not, it returns inputs on which they differ.
//
// It tries the cheapest question first: products and quotients as unknown functions, and no use of promises. Each
// question is put to one method after another, and each of those has the given steps at most.
func Prove(wanted, candidate Term, steps int) (verdict Verdict, counterexample []uint64) {
	inputs, found, needsPromises := stumble(wanted, candidate, 0, firstRounds)
	if found {
		return Refuted, inputs
	}
	if restored := withSignedFactors(wanted); restored != nil && !needsPromises {
		if verdict, _ := prove(restored, candidate, steps, false, true); verdict == Proved {
			return Proved, nil
		}
	}
	return prove(wanted, candidate, steps, needsPromises, true)
}

// withSignedFactors undoes what an optimiser does to a negative factor: it clears the high bits that cannot reach the
// result, and so hides that two products are one. The term has the same value and no promises. It is nil if no factor is such.
func withSignedFactors(t Term) (restored Term) {
	demands := t.demands()
	for _, n := range t {
		factor, low := t[n.Args[1]], demands[n.Args[1]]
		if n.Op != ir.OpMul || factor.Op != ir.OpConst || factor.Aux < 0 || low == 0 || low >= 64 || ir.SignExtend(factor.Aux, low) >= 0 {
			continue
		}
		if restored == nil {
			restored = slices.Clone(t)
		}
		restored[n.Args[1]].Aux = ir.SignExtend(factor.Aux, low)
	}
	for r := range restored {
		restored[r].Flags &^= Promises
	}
	return restored
}

func prove(wanted, candidate Term, steps int, promises, byCases bool) (verdict Verdict, counterexample []uint64) {
	partial := slices.ContainsFunc(wanted, func(n Node) bool {
		return n.Flags&Promises != 0 || n.Flags&ir.Total == 0 &&
			(n.Op.IsDivision() || n.Op.IsShift() && wanted[n.Args[1]].Op != ir.OpConst)
	})
	for method, exact, tested := sketch, false, false; ; {
		p := newProver(method, exact, steps)
		answer := p.compare(wanted, candidate, promises)
		inputs := p.solution()
		if p.Release(); answer == sat.Unsatisfiable {
			return Proved, nil
		}
		if answer == sat.Satisfiable && Disagree(wanted, candidate, inputs) {
			return Refuted, inputs
		}
		if method == glance && !tested {
			if inputs, found, _ := stumble(wanted, candidate, firstRounds, allRounds); found {
				return Refuted, inputs
			}
			if verdict, inputs := enumerate(wanted, candidate, steps); verdict != Unproved {
				return verdict, inputs
			}
			tested = true
		}
		if answer == sat.OutOfSteps && method > sketch && byCases {
			if verdict, inputs := proveByCases(wanted, candidate, steps); verdict != Unproved {
				return verdict, inputs
			}
			byCases = false
		}
		switch {
		case answer == sat.OutOfSteps && method < sweep:
			method++
		case partial && !promises:
			method, promises = sketch, true
		case method == sketch:
			method = glance
		case len(p.unknowns) > 0 && method < sweep: // it may find that two unknowns are one
			method = sweep
		case len(p.unknowns) > 0:
			exact = true
		default:
			return Unproved, nil
		}
	}
}

type method uint8

const (
	sketch   method = iota // small decision diagrams, which settle most sums and comparisons
	glance                 // a short search
	diagrams               // decision diagrams
	sweep                  // a long search, which first looks for equal parts
)

func newProver(m method, exact bool, steps int) *prover {
	switch {
	case m <= glance:
		steps /= 32
	case exact: // a wide multiplier is beyond any budget, and a narrow one needs little
		steps /= 4
	}
	p := &prover{gates: gates{Circuit: sat.NewCircuit(steps), sweep: m == sweep, exact: exact, unknowns: map[string]word{}}}
	if m == sketch || m == diagrams {
		p.UseDiagrams()
	}
	return p
}

// enumerate tries every input, if the terms read so few bits that the steps suffice.
func enumerate(wanted, candidate Term, steps int) (verdict Verdict, counterexample []uint64) {
	count := slices.Concat(wanted, candidate).inputs()
	read, total := wanted.BitsRead(count), 0
	for i, also := range candidate.BitsRead(count) {
		read[i] = max(read[i], also)
		total += read[i]
	}
	const operationsPerStep = 8
	if steps*operationsPerStep>>total < len(wanted)+len(candidate) {
		return Unproved, nil
	}
	inputs := newInputs(count)
	var first, second Evaluator
	for base := uint64(0); base < 1<<total; base += MaxLanes {
		for lane := range MaxLanes {
			rest := base + uint64(lane)
			for i, width := range read {
				inputs[i][lane], rest = rest&(1<<width-1), rest>>width
			}
		}
		want, poison := first.Run(wanted, inputs, MaxLanes)
		got, _ := second.Run(candidate, inputs, MaxLanes)
		for lane := range want {
			switch {
			case want[lane] == got[lane]:
			case poison>>lane&1 != 0: // that may hang on bits that were left out
				return Unproved, nil
			default:
				return Refuted, inputsAt(inputs, lane, wanted, candidate)
			}
		}
	}
	return Proved, nil
}

// Disagree reports whether two terms differ on some inputs, where wanted is not poison. Inputs left out are zero.
func Disagree(wanted, candidate Term, values []uint64) bool {
	inputs := make([][]uint64, slices.Concat(wanted, candidate).inputs())
	for i := range inputs {
		if inputs[i] = []uint64{0}; i < len(values) {
			inputs[i][0] = values[i]
		}
	}
	want, poison := new(Evaluator).Run(wanted, inputs, 1)
	got, _ := new(Evaluator).Run(candidate, inputs, 1)
	return poison == 0 && want[0] != got[0]
}

type prover struct {
	gates
	params []word
}

func (p *prover) solution() []uint64 {
	values := make([]uint64, len(p.params))
	for i, w := range p.params {
		for bit, l := range w {
			values[i] |= flag(p.Value(l)) << bit
		}
	}
	return values
}

func (p *prover) compare(wanted, candidate Term, promises bool) sat.Answer {
	for _, n := range slices.Concat(wanted, candidate) {
		if n.Op != ir.OpParam {
			continue
		}
		p.params = append(p.params, make([]word, max(int(n.Aux)+1-len(p.params), 0))...)
		if p.params[n.Aux] == nil {
			p.params[n.Aux] = p.canonical(p.newWord(int(n.Width)))
		}
	}
	p.divides = hasDivision(wanted) || hasDivision(candidate)
	spec, impl := p.meaningOf(wanted, promises), p.meaningOf(candidate, false)
	// Most matches are sums with one normal form, and need no adders.
	if spec.isArithmetic(&wanted[wanted.Root()]) && spec.sum(wanted.Root()).equals(impl.sum(candidate.Root())) && !p.Exhausted() {
		return sat.Unsatisfiable
	}
	want := spec.bits(wanted.Root())
	if promises {
		p.Assume(spec.poison().Not())
	}
	got := impl.bits(candidate.Root())
	if p.Exhausted() { // the circuits were left unfinished
		return sat.OutOfSteps
	}
	for i := range want {
		if answer := p.Differ(want[i], got[i]); answer != sat.Unsatisfiable {
			return answer
		}
	}
	return sat.Unsatisfiable
}

// meaning gives the nodes of one term as words and as polynomials, each when first asked for.
type meaning struct {
	*prover
	term     Term
	promises bool // poison may have any value
	words    []word
	sums     []*polynomial
	integers [2][]*polynomial // unsigned and signed
}

func (p *prover) meaningOf(t Term, promises bool) *meaning {
	return &meaning{
		prover: p, term: t, promises: promises, words: make([]word, len(t)), sums: make([]*polynomial, len(t)),
		integers: [2][]*polynomial{make([]*polynomial, len(t)), make([]*polynomial, len(t))},
	}
}

// isArithmetic reports whether a node is a polynomial of its operands.
func (m *meaning) isArithmetic(n *Node) bool {
	switch n.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpSRem, ir.OpURem, ir.OpPopcount:
		return true
	case ir.OpTrunc, ir.OpZExt, ir.OpSExt:
		return m.isArithmetic(&m.term[n.Args[0]])
	case ir.OpShl:
		return m.scale(n) != nil && m.isArithmetic(&m.term[n.Args[0]])
	}
	return false
}

// scale returns the factor of a shift to the left by a constant, or nil.
func (m *meaning) scale(n *Node) polynomial {
	if amount := &m.term[n.Args[1]]; amount.Op == ir.OpConst && amount.Aux >= 0 && amount.Aux < int64(n.Width) {
		return constant(power(int(amount.Aux)))
	}
	return nil
}

// The limits of multiplying out, past which an operand is taken as an atom.
const (
	maxMonomials = 64
	maxDegree    = 6
)

// arithmetic returns x op y, given a reading of the operands that is right at least modulo their width.
func (m *meaning) arithmetic(op ir.Op, n *Node, read func(Ref) polynomial, signed bool) polynomial {
	x := read(n.Args[0])
	if op == ir.OpShl {
		return x.times(m.scale(n))
	}
	y := read(n.Args[1])
	m.Spend(8 * (len(x) + len(y)))
	switch op {
	case ir.OpAdd:
		return x.plus(y)
	case ir.OpSub:
		return x.minus(y)
	}
	if len(x)*len(y) > maxMonomials || x.degree()+y.degree() > maxDegree {
		x, y = integerOf(m.number(n.Args[0], signed)), integerOf(m.number(n.Args[1], signed))
	}
	return x.times(y)
}

// number returns the bits of a node, with a zero on top if it is read as unsigned.
func (m *meaning) number(r Ref, signed bool) word {
	w := m.canonical(m.bits(r))
	if m.words[r] = w; signed {
		return w
	}
	return w.unsigned()
}

// sum returns the normal form of a node, which equals it modulo its width.
func (m *meaning) sum(r Ref) polynomial {
	if m.sums[r] != nil {
		return *m.sums[r]
	}
	n, p := &m.term[r], polynomial(nil)
	x, y := n.Args[0], n.Args[1]
	switch op := n.Op; {
	case op.IsRing(), op == ir.OpShl && m.scale(n) != nil:
		p = m.arithmetic(op, n, m.sum, true)
	case op == ir.OpTrunc:
		p = m.sum(x)
	case op == ir.OpZExt || op == ir.OpSExt:
		p = m.integer(x, op == ir.OpSExt)
	case op == ir.OpXor && m.term[y].Op == ir.OpConst && m.term[y].Aux == -1:
		p = m.sum(y).minus(m.sum(x))
	case op == ir.OpSRem || op == ir.OpURem:
		signed := op == ir.OpSRem
		p = m.sum(x).minus(integerOf(m.quotient(m.number(x, signed), m.number(y, signed))).times(m.sum(y)))
	case op == ir.OpPopcount:
		for _, bit := range m.number(x, true) {
			p = p.plus(integerOf(word{bit, sat.False}))
		}
	default:
		p = integerOf(m.number(r, true))
	}
	p = p.modulo(int(n.Width))
	m.sums[r] = &p
	return p
}

// integer returns a polynomial that equals a node, read as signed or as unsigned.
func (m *meaning) integer(r Ref, signed bool) polynomial {
	cached := &m.integers[flag(signed)][r]
	if *cached != nil {
		return **cached
	}
	var p polynomial
	switch n := &m.term[r]; {
	case n.Op == ir.OpZExt || n.Op == ir.OpSExt && signed:
		p = m.integer(n.Args[0], n.Op == ir.OpSExt)
	case m.promises && n.Flags&noWrap(signed) != 0 && m.canWrap(n):
		p = m.unwrapped(n.Op, n, signed)
	case m.sum(r).fits(int(n.Width), signed):
		p = m.sum(r)
	default:
		p = integerOf(m.number(r, signed))
	}
	*cached = &p
	return p
}

func noWrap(signed bool) ir.Flags {
	if signed {
		return ir.NoSignedWrap
	}
	return ir.NoUnsignedWrap
}

func (m *meaning) canWrap(n *Node) bool {
	return n.Op.IsRing() || n.Op == ir.OpShl && m.scale(n) != nil || n.Op == ir.OpTrunc
}

// unwrapped returns the exact result of op on the operands of n.
func (m *meaning) unwrapped(op ir.Op, n *Node, signed bool) polynomial {
	if op == ir.OpTrunc {
		return m.integer(n.Args[0], signed)
	}
	return m.arithmetic(op, n, func(r Ref) polynomial { return m.integer(r, signed) }, signed)
}

// outside returns whether an exact result does not fit a type, and whether it is negative.
func (m *meaning) outside(p polynomial, width int, signed bool) (outside, negative sat.Lit) {
	if p.fits(width, signed) {
		return sat.False, sat.False
	}
	needed, _ := p.extent()
	w := m.evaluate(p, max(needed, width+1))
	if signed {
		return m.differ(w, w[:width].resized(len(w))), w.sign()
	}
	return m.any(w[width:]), w.sign()
}

func (m *meaning) bits(r Ref) word {
	if m.words[r] == nil {
		if n := &m.term[r]; m.isArithmetic(n) {
			m.words[r] = m.evaluate(m.sum(r), int(n.Width))
		} else {
			m.words[r] = m.circuit(n)
		}
	}
	return m.words[r]
}

// circuit builds a node that is not arithmetic.
func (m *meaning) circuit(n *Node) word {
	width := int(n.Width)
	if n.Op.IsHighProduct() || n.Op.IsSaturating() || n.Op.ChecksOverflow() {
		return m.widened(n)
	}
	var args [3]word
	for k, arg := range n.Operands() {
		args[k] = m.bits(arg)
	}
	switch x, y := args[0], args[1]; n.Op {
	case ir.OpParam:
		return m.params[n.Aux]
	case ir.OpConst:
		return constantWord(width, big.NewInt(n.Aux))
	case ir.OpTrunc, ir.OpSExt:
		return x.resized(width)
	case ir.OpZExt:
		return x.unsigned().resized(width)
	case ir.OpAnd:
		return zip(x, y, m.And)
	case ir.OpOr:
		return zip(x, y, m.Or)
	case ir.OpXor:
		return zip(x, y, m.Xor)
	case ir.OpShl:
		return m.shiftLeft(x, y)
	case ir.OpLShr:
		return m.shiftRight(x, y, sat.False)
	case ir.OpAShr:
		return m.shiftRight(x, y, x.sign())
	case ir.OpRotl, ir.OpRotr:
		return m.funnel(x, x, y, n.Op == ir.OpRotl)
	case ir.OpFshl, ir.OpFshr:
		return m.funnel(x, y, args[2], n.Op == ir.OpFshl)
	case ir.OpSDiv, ir.OpUDiv:
		return m.quotient(m.number(n.Args[0], n.Op == ir.OpSDiv), m.number(n.Args[1], n.Op == ir.OpSDiv)).resized(width)
	case ir.OpSMin, ir.OpUMin:
		return m.choose(m.less(x, y, n.Op == ir.OpSMin), x, y)
	case ir.OpSMax, ir.OpUMax:
		return m.choose(m.less(x, y, n.Op == ir.OpSMax), y, x)
	case ir.OpSCmp, ir.OpUCmp:
		return word{m.differ(x, y), m.less(x, y, n.Op == ir.OpSCmp)}.resized(width)
	case ir.OpICmp:
		return word{m.holds(n.Pred, x, y)}
	case ir.OpSelect:
		return m.choose(m.canonical(x)[0], y, args[2])
	case ir.OpAbs:
		return m.negatedIf(x.sign(), x)
	case ir.OpCtz:
		return m.trailingZeros(x)
	case ir.OpClz:
		return m.trailingZeros(x.reversed())
	case ir.OpBswap:
		bytes := slices.Collect(slices.Chunk(x, 8))
		slices.Reverse(bytes)
		return slices.Concat(bytes...)
	}
	return args[0].reversed()
}

func (m *meaning) holds(p ir.Pred, x, y word) sat.Lit {
	switch p {
	case ir.NE:
		return m.differ(x, y)
	case ir.SLT, ir.ULT:
		return m.less(x, y, p.IsSigned())
	case ir.SGT, ir.UGT:
		return m.less(y, x, p.IsSigned())
	}
	return m.holds(p.Inverse(), x, y).Not()
}

// widened builds the operations that look at an exact sum or product.
func (m *meaning) widened(n *Node) word {
	op, width := ir.OpMul, m.term.Width(n.Args[0])
	switch n.Op {
	case ir.OpMulHiS, ir.OpMulHiU:
		return m.evaluate(m.unwrapped(op, n, n.Op == ir.OpMulHiS).modulo(2*width), 2*width)[width:]
	case ir.OpMulHiSU:
		return m.evaluate(m.integer(n.Args[0], true).times(m.integer(n.Args[1], false)).modulo(2*width), 2*width)[width:]
	case ir.OpSAddSat, ir.OpUAddSat, ir.OpSAddOverflow, ir.OpUAddOverflow:
		op = ir.OpAdd
	case ir.OpSSubSat, ir.OpUSubSat, ir.OpSSubOverflow, ir.OpUSubOverflow:
		op = ir.OpSub
	}
	signed := n.Op.IsSigned()
	exact := m.unwrapped(op, n, signed)
	outside, negative := m.outside(exact, width, signed)
	if n.Op.ChecksOverflow() {
		return word{outside}
	}
	limit := slices.Repeat(word{negative.Not()}, width)
	if signed {
		limit[width-1] = negative
	}
	return m.choose(outside, limit, m.evaluate(exact, width))
}

// poison returns whether the result is poison, by the rules of Evaluator.
func (m *meaning) poison() sat.Lit {
	poison := make(word, len(m.term))
	for r := range m.term {
		n := &m.term[r]
		x, y := poison[n.Args[0]], poison[n.Args[1]]
		inherited := sat.False
		for _, arg := range n.Operands() {
			inherited = m.Or(inherited, poison[arg])
		}
		switch {
		case inherited == sat.False:
		case n.Op == ir.OpSelect:
			inherited = m.Or(x, m.Mux(m.bits(n.Args[0])[0], y, poison[n.Args[2]]))
		case (n.Op == ir.OpAnd || n.Op == ir.OpOr) && n.Width == 1:
			flip := sat.Lit(flag(n.Op == ir.OpOr))
			inherited = m.any(word{m.And(x, y), m.And(x, m.bits(n.Args[1])[0]^flip), m.And(y, m.bits(n.Args[0])[0]^flip)})
		}
		poison[r] = m.Or(inherited, m.broken(n))
	}
	return poison[m.term.Root()]
}

// broken returns whether a node breaks a promise or leaves its domain.
func (m *meaning) broken(n *Node) sat.Lit {
	causes, width := word{}, int(n.Width)
	for _, signed := range [...]bool{false, true} {
		if n.Flags&noWrap(signed) != 0 && m.canWrap(n) {
			outside, _ := m.outside(m.unwrapped(n.Op, n, signed), width, signed)
			causes = append(causes, outside)
		}
	}
	switch x, y, partial := n.Args[0], n.Args[1], n.Flags&ir.Total == 0; {
	case n.Op.IsShift() && partial:
		causes = append(causes, m.less(smallWord(width, width-1), m.bits(y), false))
	case n.Op.IsDivision() && partial:
		causes = append(causes, m.any(m.bits(y)).Not())
	case n.Op == ir.OpOr && n.Flags&ir.Disjoint != 0:
		causes = append(causes, zip(m.bits(x), m.bits(y), m.And)...)
	case n.Op == ir.OpZExt && n.Flags&ir.NonNeg != 0:
		causes = append(causes, m.bits(x).sign())
	case n.Op == ir.OpICmp && n.Flags&ir.NonNeg != 0:
		causes = append(causes, m.Xor(m.bits(x).sign(), m.bits(y).sign()))
	}
	return m.any(causes)
}

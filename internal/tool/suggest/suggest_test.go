package suggest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

func newTestSearch(t *testing.T, xlen int) *search {
	set, err := isa.Load(isa.Config{March: fmt.Sprintf("rv%dim", xlen)})
	if err != nil {
		t.Fatal(err)
	}
	s := &search{extension: "xt", set: set, core: core.Default().Bind(set, nil), xlen: xlen, groups: map[string]*group{}, loans: map[*isa.Instr]*loan{}, programs: []*program{{}}}
	s.fitCore()
	return s
}

// newFunc returns a function of three integers and a pointer.
func newFunc(xlen int) (*ir.Func, *ir.Builder) {
	m := ir.NewModule(nil, ir.Layout{PointerBits: xlen})
	f := ir.NewFunc(m, m.Add(&ir.Global{Name: "f", Kind: ir.GlobalFunc}).Sym)
	for i, t := range []ir.Type{ir.Int(xlen), ir.Int(xlen), ir.Int(xlen), ir.Ptr(0, xlen)} {
		f.Params = append(f.Params, f.NewValue(ir.Inst{Op: ir.OpParam, Type: t, Aux: int64(i)}))
	}
	return f, &ir.Builder{F: f}
}

func (s *search) proposeFor(f *ir.Func) []*proposal {
	g := s.newGrapher(f, slices.Repeat([]uint64{1}, len(f.Blocks)))
	for b := range ir.Block(len(f.Blocks)) {
		s.findSites(g.graph(b, 0, 1))
	}
	return s.propose()
}

// drawFunc makes a block of every operation that a proposal may have, at mixed widths.
func drawFunc(r *rand.Rand, xlen int) *ir.Func {
	f, b := newFunc(xlen)
	var binary, unary []ir.Op
	for op := range ir.Op(ir.NumOps) {
		if w, known := words[op]; known && w.mnemonic != "" && op != ir.OpICmp && op.Arity() == 2 {
			binary = append(binary, op)
		} else if known && w.mnemonic != "" && op.Arity() == 1 {
			unary = append(unary, op)
		}
	}
	values := slices.Clone(f.Params[:3])
	widths := []int{8, 16, 32, xlen, xlen}
	operand := func(t ir.Type, mayBeConstant bool) ir.Value {
		if mayBeConstant && r.IntN(3) == 0 {
			return f.Const(t, ir.SignExtend([]int64{1, 3, 7, -1, -100, 255, 0x12345, -0x54321}[r.IntN(8)], t.Bits()))
		}
		return b.Resize(t, values[max(len(values)-1-r.IntN(3), 0)], r.IntN(2) == 0)
	}
	compare := func(t ir.Type) ir.Value {
		return b.Cmp([]ir.Pred{ir.EQ, ir.NE, ir.SLT, ir.UGE}[r.IntN(4)], operand(t, false), operand(t, true))
	}
	for range 6 {
		t := ir.Int(widths[r.IntN(len(widths))])
		var v ir.Value
		switch op := binary[r.IntN(len(binary))]; r.IntN(10) {
		case 0:
			v = b.Unary(unary[r.IntN(len(unary))], operand(ir.Int(max(t.Bits(), 16)), false))
		case 1:
			v = b.Select(compare(t), operand(t, true), operand(t, true))
		case 2:
			v = b.Resize(t, compare(t), r.IntN(2) == 0)
		case 3:
			v = b.Load(t, b.Offset(f.Params[3], int64(4*r.IntN(3))), 0)
		default:
			v = b.Binary(op, operand(t, false), operand(t, true))
		}
		values = append(values, v)
	}
	last := values[len(values)-1]
	if r.IntN(3) == 0 {
		b.Store(f.Params[3], last, 0)
	}
	exits := []ir.Block{f.NewBlock(), f.NewBlock()}
	b.Br(compare(f.Type(last)), exits[0], exits[1])
	for _, exit := range exits {
		b.MoveTo(exit)
		b.Ret(values[3+r.IntN(6)])
	}
	return f
}

// A proposal's tests are computed from the program's operations, and run on the text of its behaviour.
func TestProposalsLoadAndPassTheirTests(t *testing.T) {
	r, loaded := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 200 {
		xlen := []int{32, 64}[i%2]
		s := newTestSearch(t, xlen)
		proposals := s.proposeFor(drawFunc(r, xlen))
		r.Shuffle(len(proposals), func(a, b int) { proposals[a], proposals[b] = proposals[b], proposals[a] })
		proposals = proposals[:min(len(proposals), 12)]
		description, err := s.describe(proposals, "", nil)
		if err == nil {
			_, err = isa.Load(isa.Config{March: s.set.Arch(), Files: []*diag.Source{description}})
		}
		if err != nil {
			t.Fatalf("function %d: %v", i, err)
		}
		loaded += len(proposals)
	}
	if loaded < 1000 {
		t.Errorf("only %d proposals were made", loaded)
	}
}

func TestSpellingsCountTogether(t *testing.T) {
	f, b := newFunc(32)
	x, y := f.Params[0], f.Params[1]
	b.Ret(
		b.Binary(ir.OpSub, b.Binary(ir.OpOr, x, y), b.Binary(ir.OpAnd, x, y)),
		b.Binary(ir.OpAnd, b.Binary(ir.OpOr, x, y), b.BinaryImm(ir.OpXor, b.Binary(ir.OpAnd, x, y), -1)),
	)
	s := newTestSearch(t, 32)
	s.writes = 1
	if best := s.proposeFor(f)[0]; len(best.sites) != 2 || best.ownSites != 1 {
		t.Errorf("the best proposal has %d sites, %d of its own shape", len(best.sites), best.ownSites)
	}
}

func TestGeneralShapesServePlainerSites(t *testing.T) {
	f, b := newFunc(32)
	x, y, z := f.Params[0], f.Params[1], f.Params[2]
	sum := func(shift int64, first, second ir.Value) ir.Value {
		return b.Binary(ir.OpAdd, b.BinaryImm(ir.OpShl, first, shift), second)
	}
	// The second needs no constant added, and the third neither that nor a register.
	b.Ret(b.BinaryImm(ir.OpXor, sum(3, x, y), 5), sum(2, y, z), b.BinaryImm(ir.OpXor, b.BinaryImm(ir.OpShl, z, 1), 7))
	s := newTestSearch(t, 32)
	s.writes = 1
	best, roots := s.proposeFor(f)[0], map[*node]bool{}
	for _, at := range best.sites {
		roots[at.root] = at.root.escapes || roots[at.root]
	}
	served := 0
	for _, isResult := range roots {
		if isResult {
			served++
		}
	}
	if served != 3 {
		t.Errorf("the best proposal serves %d results:\n%s", served, best.body(best.operands(), 32))
	}
}

func TestOppositesShareAnInstruction(t *testing.T) {
	f, b := newFunc(32)
	x, y, z := f.Params[0], f.Params[1], f.Params[2]
	b.Ret(b.Binary(ir.OpXor, b.BinaryImm(ir.OpShl, x, 3), y), b.Binary(ir.OpXor, b.BinaryImm(ir.OpLShr, z, 7), y))
	s := newTestSearch(t, 32)
	s.writes = 1
	best := s.proposeFor(f)[0]
	description, err := s.describe([]*proposal{best}, "", nil)
	if err == nil {
		_, err = s.load(description)
	}
	if err != nil {
		t.Fatal(err)
	}
	if len(best.sites) != 2 || !strings.Contains(description.Text, "enum(sll, srl)") {
		t.Errorf("the best proposal has %d sites:\n%s", len(best.sites), description.Text)
	}
}

func TestAShortIfIsAnExpression(t *testing.T) {
	f, b := newFunc(32)
	x, y := f.Params[0], f.Params[1]
	arm, join := f.NewBlock(), f.NewBlock()
	b.Br(b.Cmp(ir.SLT, x, y), arm, join)
	b.MoveTo(arm)
	halved := b.BinaryImm(ir.OpAShr, b.Binary(ir.OpSub, y, x), 1)
	b.Jump(join)
	b.MoveTo(join)
	b.Ret(b.Phi(join, ir.I32, []ir.Value{x, halved}, []ir.Block{ir.Entry, arm}))
	best := newTestSearch(t, 32).proposeFor(f)[0]
	for _, c := range [][3]uint64{{2, 10, 4}, {10, 2, 10}} {
		if got := best.run(c[:2], best.constants(nil)).results[0]; got != c[2] {
			t.Errorf("%v gives %d:\n%s", c, got, best.body(best.operands(), 32))
		}
	}
}

// A borrowed instruction must be the vendor's: the same words, and the same behaviour.
func TestBorrowedInstructionsAreTheVendors(t *testing.T) {
	r, borrowed := rand.New(rand.NewPCG(3, 4)), 0
	for _, xlen := range []int{32, 64} {
		s := newTestSearch(t, xlen)
		for _, instrs := range s.catalogue() {
			for _, original := range instrs {
				if !original.Ext.Custom() || s.borrow(original) == nil {
					continue
				}
				description, err := s.describe([]*proposal{{loan: s.borrow(original)}}, "", nil)
				if err != nil {
					t.Fatal(err)
				}
				set, err := s.load(description)
				if err != nil {
					t.Fatalf("%v\n%s", err, description.Text)
				}
				written := set.Extension(s.extension).Instrs[0]
				for range 100 {
					word := original.Match | r.Uint64()&0xffffffff&^original.Mask
					values := original.Extract(word)
					same := written.Mask == original.Mask && written.Match == original.Match && written.Extract(word) == values &&
						written.Format(set, &values) == original.Format(set, &values)
					for i, o := range original.Operands {
						if o.Kind == isa.XReg {
							values[i] = int64(samples[r.IntN(len(samples))] + uint64(r.IntN(2))*r.Uint64())
						}
					}
					if !same || runInstr(written, &values) != runInstr(original, &values) {
						t.Fatalf("%s differs for %x:\n%s", original.Mnemonic, values, description.Text)
					}
				}
				borrowed++
			}
		}
	}
	if borrowed < 200 {
		t.Errorf("only %d instructions can be borrowed", borrowed)
	}
}

// The instructions that bind libgcc's routines are a promise that no compiler checks. The host's floats are the oracle.
func TestFloatRoutinesAgreeWithTheHost(t *testing.T) {
	const notANumber = 0x7fc00000
	bits := func(x float32) uint32 {
		if x != x {
			return notANumber
		}
		return math.Float32bits(x)
	}
	float := math.Float32frombits
	order := func(unordered int32) func(a, b uint32) uint32 {
		return func(a, b uint32) uint32 {
			switch x, y := float(a), float(b); {
			case x < y:
				return math.MaxUint32
			case x > y:
				return 1
			case x == y:
				return 0
			}
			return uint32(unordered)
		}
	}
	oracles := map[string]func(a, b uint32) uint32{
		"__addsf3": func(a, b uint32) uint32 { return bits(float(a) + float(b)) },
		"__subsf3": func(a, b uint32) uint32 { return bits(float(a) - float(b)) },
		"__mulsf3": func(a, b uint32) uint32 { return bits(float(a) * float(b)) },
		"__divsf3": func(a, b uint32) uint32 { return bits(float(a) / float(b)) },
		"__eqsf2":  order(2), "__nesf2": order(2), "__ltsf2": order(2), "__lesf2": order(2), "__gtsf2": order(-2), "__gesf2": order(-2),
		"__floatsisf":   func(a, _ uint32) uint32 { return bits(float32(int32(a))) },
		"__floatunsisf": func(a, _ uint32) uint32 { return bits(float32(a)) },
		"__fixsfsi": func(a, _ uint32) uint32 {
			if x := float64(float(a)); math.Abs(x) < 1<<31 {
				return uint32(int32(x))
			}
			return math.MaxInt32 + a>>31
		},
	}
	r := rand.New(rand.NewPCG(5, 6))
	// Most cases of rounding need few bits set, and exponents that are extreme or close together.
	draw := func(near uint32) uint32 {
		exponents := [...]uint32{0, 1, 254, 255, 127, r.Uint32N(256), near>>23 + r.Uint32N(3) - 1, near>>23 - r.Uint32N(28), 127 - near>>23&255 - r.Uint32N(28), 127 + near>>23&255 + r.Uint32N(28)}
		fractions := [...]uint32{0, math.MaxUint32, near + r.Uint32N(3) - 1, r.Uint32(), r.Uint32() << r.UintN(24), r.Uint32() >> r.UintN(32), 1<<r.UintN(23) | r.Uint32N(2)}
		return r.Uint32()<<31 | exponents[r.IntN(len(exponents))]&255<<23 | fractions[r.IntN(len(fractions))]&(1<<23-1)
	}
	cases := 10_000
	if os.Getenv("RIVET_EXHAUSTIVE") != "" {
		cases *= 100
	}
	for _, ready := range newTestSearch(t, 32).readReadyMade("ready/floats.isa") {
		in := ready.instr
		for _, name := range in.Binds {
			for range cases {
				a := draw(r.Uint32())
				b := draw(a)
				values := isa.Values{0, int64(a), int64(b)}
				if last := len(in.Operands) - 1; in.Operands[last].Optional {
					values[last] = in.BindsWith[name]
				}
				if got, want := uint32(runInstr(in, &values).results[0]), oracles[name](a, b); got != want {
					t.Fatalf("%s(%#x, %#x) gives %#x, want %#x", name, a, b, got, want)
				}
			}
		}
	}
}

func TestExtensionNames(t *testing.T) {
	for path, want := range map[string]string{"xhash.isa": "xhash", "out/My DSP-2.isa": "xmydsp", "x.isa": "xnew", "123": "xnew", "x86ish.isa": "xish"} {
		if got := extensionName(path); got != want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}

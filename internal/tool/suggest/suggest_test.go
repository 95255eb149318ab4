package suggest

import (
	"fmt"
	"math/rand/v2"
	"slices"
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
	s := &search{extension: "xt", set: set, core: core.Default().Bind(set, nil), xlen: xlen, groups: map[string]*group{}, programs: []*program{{}}}
	s.limitToPorts()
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
	s.findSites(s.newGrapher(f, slices.Repeat([]uint64{1}, len(f.Blocks))).graph(ir.Entry, 0, 1))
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

func TestExtensionNames(t *testing.T) {
	for path, want := range map[string]string{"xhash.isa": "xhash", "out/My DSP-2.isa": "xmydsp", "x.isa": "xnew", "123": "xnew", "x86ish.isa": "xish"} {
		if got := extensionName(path); got != want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}

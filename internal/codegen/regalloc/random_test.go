package regalloc

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"rivet/internal/codegen/mir"
)

var (
	first = flag.Uint64("first", 0, "the seed of the first random function")
	seeds = flag.Uint64("seeds", 1000, "how many random functions to allocate")
)

const (
	scalar mir.Class = iota + 1
	lowScalar
	single
	double
	vector
	vector2
	vector3
	numClasses
)

const (
	opCompute = mir.FirstTarget + iota
	opConstant
	opCall
	opBranch
	opReturn
)

const zero mir.Reg = 0

// testMachine has so many scalar registers after a reserved one, half of them callee-saved.
func testMachine(scalars int) *mir.Machine {
	sequence := func(first mir.Reg, n, stride int) (regs []mir.Reg) {
		for k := range n {
			regs = append(regs, first+mir.Reg(k*stride))
		}
		return regs
	}
	return &mir.Machine{
		Classes: []mir.ClassInfo{
			scalar:    {Name: "scalar", Order: sequence(1, scalars, 1), Unit: scalar, SpillSize: 8, SpillAlign: 8},
			lowScalar: {Name: "low", Order: sequence(1, scalars-1, 1), Unit: scalar, SpillSize: 8, SpillAlign: 8},
			single:    {Name: "single", Order: sequence(32, 6, 1), Unit: double, SpillSize: 4, SpillAlign: 4},
			double:    {Name: "double", Order: sequence(32, 6, 1), Unit: double, SpillSize: 8, SpillAlign: 8},
			vector:    {Name: "vector", Order: sequence(64, 24, 1), Unit: vector, SpillSize: 1, Scalable: true},
			vector2:   {Name: "vector2", Order: sequence(64, 12, 2), Width: 2, Unit: vector, SpillSize: 2, Scalable: true},
			vector3:   {Name: "vector3", Order: sequence(64, 22, 1), Width: 3, Unit: vector, SpillSize: 3, Scalable: true},
		},
		CalleeSaved: mir.Span(mir.Reg(scalars/2+1), scalars-scalars/2).Union(mir.Span(36, 2)),
		RegName:     func(r mir.Reg) string { return fmt.Sprint("r", int(r)) },
		OpName: func(op mir.Op) string {
			return []string{"compute", "constant", "call", "branch", "return"}[op-mir.FirstTarget]
		},
	}
}

func callerSaved(m *mir.Machine) mir.RegSet { return mir.Span(1, 100).Without(m.CalleeSaved) }

// generator makes random functions. Block n is dominated by block idom[n], as
// every edge to it comes from that block or one that it dominates.
type generator struct {
	*rand.Rand
	f      *mir.Func
	idom   []int
	succs  [][]int
	values [][]mir.Reg // what is available at the end of each block
	live   []mir.Reg
	b      mir.Builder
	// variables are defined in the entry and again anywhere.
	variables []mir.Reg
}

func (g *generator) class() mir.Class {
	if g.IntN(3) > 0 {
		return scalar
	}
	return mir.Class(1 + g.IntN(int(numClasses)-1))
}

func (g *generator) pick(from []mir.Reg, c mir.Class) mir.Reg {
	for range 30 {
		if r := from[len(from)-1-g.IntN(min(len(from), 1<<g.IntN(8)))]; g.f.ClassOf(r) == c {
			return r
		}
	}
	return g.variables[c-1]
}

func (g *generator) use(c mir.Class) mir.Operand { return mir.Use(g.pick(g.live, c)) }

func (g *generator) def(c mir.Class) mir.Operand {
	if g.IntN(12) == 0 {
		return mir.Def(g.variables[c-1])
	}
	return g.fresh(c)
}

func (g *generator) fresh(c mir.Class) mir.Operand {
	r := g.f.NewReg(c)
	g.live = append(g.live, r)
	return mir.Def(r)
}

func (g *generator) call(flags mir.Flags, extra ...mir.Operand) {
	operands := append(extra, g.use(scalar).Fixed(1), g.use(scalar).Fixed(2), g.use(double).Fixed(32), g.use(scalar))
	operands = append(operands, g.fresh(scalar).Fixed(mir.Reg(1+g.IntN(2))))
	g.f.SetClobbers(g.b.EmitWith(opCall, mir.Call|flags, operands...), callerSaved(g.f.Machine))
}

func (g *generator) instruction() {
	c := g.class()
	x, y := g.use(c), g.use(c)
	switch g.IntN(20) {
	case 0:
		g.call(mir.Flags(g.IntN(20)/19) * mir.ReturnsTwice)
	case 1, 2:
		i := g.b.EmitWith(opConstant, mir.Remat, g.def(c), mir.Imm(g.Int64()))
		g.f.Insts[i].Cost = uint8(g.IntN(3))
	case 3:
		g.b.Emit(mir.Copy, g.def(c), x)
	case 4:
		g.b.Emit(opCompute, g.def(c).Tied(1), x, y)
	case 5:
		g.b.Emit(opCompute, g.def(c).Early(), x, y)
	case 6:
		g.b.Emit(opCompute, g.def(c).Differs(2), x.Differs(2), y)
	case 7:
		mask := g.use(vector).Fixed(64)
		g.b.Emit(opCompute, g.def(c).Tied(1).Early(), x, y, mask)
	case 8:
		group := g.use(vector3)
		g.b.Emit(mir.Extract, g.def(vector), group, mir.Imm(g.Int64N(3)))
	case 9:
		group, part := g.use(vector2), g.use(vector)
		g.b.Emit(mir.Insert, g.def(vector2).Tied(1), group, part, mir.Imm(g.Int64N(2)))
	case 10:
		g.b.Emit(mir.Undef, g.def(c))
	case 11:
		narrow := g.use(scalar).In(lowScalar).Late()
		g.b.Emit(opCompute, g.fresh(scalar), g.fresh(c), narrow)
	case 12:
		g.b.EmitWith(mir.Copy, mir.Flags(g.IntN(2))*mir.Remat, g.def(scalar), mir.Use(zero))
	case 13:
		g.b.Emit(opCompute, x, y)
	default:
		g.b.Emit(opCompute, g.def(c), x, y)
	}
}

func (g *generator) dominates(a, b int) bool {
	for b > a {
		b = g.idom[b]
	}
	return a == b
}

func (g *generator) terminate(n int) {
	var targets []mir.Block
	for _, s := range g.succs[n] {
		targets = append(targets, mir.Block(s))
	}
	switch kind := g.IntN(8); {
	case len(targets) == 0:
		g.b.EmitWith(opReturn, mir.Terminator, g.use(scalar).Fixed(1))
	case kind == 0 && g.IntN(3) == 0:
		g.b.EmitWith(opBranch, mir.Terminator|mir.Indirect, g.use(scalar), g.f.NewTable(targets))
	case len(targets) > 2:
		g.b.EmitWith(opBranch, mir.Terminator, g.use(scalar), g.f.NewTable(targets))
	case len(targets) == 1:
		g.b.Jump(targets[0])
	case kind == 1:
		g.call(mir.Terminator, mir.To(targets[0]))
		g.b.Jump(targets[1])
	case kind == 2:
		x := g.use(scalar)
		g.b.EmitWith(opBranch, mir.Terminator, g.def(scalar), x, mir.To(targets[0]))
		g.b.Jump(targets[1])
	default:
		g.b.EmitWith(opBranch, mir.Terminator, g.use(scalar), g.use(scalar), mir.To(targets[0]))
		g.b.Jump(targets[1])
	}
}

func generate(f *mir.Func, seed uint64, blocks int) {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 1)), f: f}
	f.Reset(fmt.Sprint("seed", seed), testMachine([]int{5, 10, 26}[g.IntN(3)]))
	f.Reserved.Add(zero)
	g.idom, g.succs, g.values = make([]int, blocks), make([][]int, blocks), make([][]mir.Reg, blocks)
	preds := make([][]int, blocks)
	connect := func(from, to int) {
		g.succs[from], preds[to] = append(g.succs[from], to), append(preds[to], from)
	}
	f.NewBlock(1)
	for n := 1; n < blocks; n++ {
		f.NewBlock(float32(int(1)<<g.IntN(12)) / 64)
		g.idom[n] = n - 1 - g.IntN(min(n, 3))
		connect(g.idom[n], n)
	}
	for range blocks - 1 {
		if from, to := g.IntN(blocks), 1+g.IntN(blocks-1); g.dominates(g.idom[to], from) {
			connect(from, to)
		}
	}
	g.b = f.AtEnd(0)
	g.b.Emit(mir.Incoming, g.fresh(scalar).Fixed(2), g.fresh(scalar).Fixed(1), g.fresh(single).Fixed(32))
	for c := scalar; c < numClasses; c++ {
		def := g.fresh(c)
		g.variables = append(g.variables, def.Reg())
		g.b.Emit(opCompute, def)
	}
	var phis []mir.Inst
	for n := range blocks {
		g.b = f.AtEnd(mir.Block(n))
		if n > 0 {
			g.live = append([]mir.Reg(nil), g.values[g.idom[n]]...)
			for range g.IntN(1 + 4*(len(preds[n])-1) + g.IntN(2)) {
				phis = append(phis, g.b.Phi(g.fresh(g.class()).Reg(), len(preds[n])))
			}
		}
		for range g.IntN(1 << g.IntN(6)) {
			g.instruction()
		}
		g.terminate(n)
		g.values[n] = g.live
	}
	for _, phi := range phis {
		c := f.ClassOf(f.Operands(phi)[0].Reg())
		for k, p := range preds[f.Insts[phi].Block] {
			src := g.pick(g.values[p], c)
			if c == scalar && g.IntN(10) == 0 {
				src = []mir.Reg{zero, mir.NoReg}[g.IntN(2)]
			}
			f.SetPhiInput(phi, k, src, mir.Block(p))
		}
	}
}

func TestRandomFunctions(t *testing.T) {
	a := Allocator{Verify: true}
	var f mir.Func
	for seed := *first; seed < *first+*seeds; seed++ {
		blocks := 1 + int(seed%(3+seed/40)%40)
		generate(&f, seed, blocks)
		if err := a.Run(&f); err != nil {
			after := f.String()
			generate(&f, seed, blocks)
			t.Fatalf("%v\n%s\n%s", err, &f, after)
		}
	}
}

// The checker must notice when a move that the allocator inserted is taken away.
func TestCheckerFindsMissingMoves(t *testing.T) {
	var a Allocator
	var f mir.Func
	tried, caught := 0, 0
	for seed := range uint64(600) {
		generate(&f, seed, 1)
		proof := newChecker(&f, false)
		if err := a.Run(&f); err != nil {
			t.Fatal(err)
		}
		for i := range f.Backward(0) {
			if f.Insts[i].Op == mir.Reload && f.Insts[f.Insts[i].Next].Op == opCompute {
				f.Remove(i)
				if tried++; proof.check() != nil {
					caught++
				}
				break
			}
		}
	}
	// A few moves carry values that nothing reads in the end.
	if tried < 20 || caught < tried*3/4 {
		t.Errorf("caught %d of %d faults", caught, tried)
	}
}

func TestImpossibleConstraints(t *testing.T) {
	var f mir.Func
	f.Reset("greedy", testMachine(5))
	b := f.AtEnd(f.NewBlock(1))
	var uses []mir.Operand
	for range 6 {
		r := f.NewReg(scalar)
		b.Emit(opCompute, mir.Def(r))
		uses = append(uses, mir.Use(r))
	}
	b.Line = 42
	b.Emit(opCompute, uses...)
	var failure *ConstraintError
	if err := new(Allocator).Run(&f); !errors.As(err, &failure) || failure.Line != 42 || !strings.Contains(err.Error(), "class scalar") {
		t.Errorf("got %v", err)
	}
}

package regalloc

import (
	"fmt"
	"testing"

	"rivet/internal/codegen/mir"
)

// chain makes a function of diamonds that pass some values along through phis,
// with a call on one side, while others stay live from start to end.
func chain(f *mir.Func, m *mir.Machine, diamonds int) {
	f.Reset("chain", m)
	b := f.AtEnd(f.NewBlock(1))
	compute := func(operands ...mir.Operand) mir.Reg {
		r := f.NewReg(scalar)
		b.Emit(opCompute, append([]mir.Operand{mir.Def(r)}, operands...)...)
		return r
	}
	var values [20]mir.Reg
	for n := range values {
		values[n] = compute()
	}
	for n := range diamonds {
		head, side, join := b.Block, f.NewBlock(0.3), f.NewBlock(1)
		x := compute(mir.Use(compute(mir.Use(values[n%20]), mir.Use(values[n%7]))))
		b.EmitWith(opBranch, mir.Terminator, mir.Use(x), mir.To(side))
		b.Jump(join)
		b = f.AtEnd(side)
		result := f.NewReg(scalar)
		f.SetClobbers(b.EmitWith(opCall, mir.Call, mir.Use(x).Fixed(1), mir.Def(result).Fixed(1)), callerSaved(m))
		y := compute(mir.Use(result), mir.Use(values[n%3]))
		b.Jump(join)
		b = f.AtEnd(join)
		merged := f.NewReg(scalar)
		phi := b.Phi(merged, 2)
		f.SetPhiInput(phi, 0, values[n%3], head)
		f.SetPhiInput(phi, 1, y, side)
		values[n%3] = merged
	}
	for _, v := range values {
		b.Emit(opCompute, mir.Use(v))
	}
}

func TestLongChain(t *testing.T) {
	var f mir.Func
	chain(&f, testMachine(26), 500)
	if err := (&Allocator{Verify: true}).Run(&f); err != nil {
		t.Fatal(err)
	}
}

// The time for each instruction should not depend on the size.
func BenchmarkChain(b *testing.B) {
	for _, diamonds := range []int{500, 5000, 50000} {
		b.Run(fmt.Sprint(diamonds), func(b *testing.B) {
			var a Allocator
			var f mir.Func
			m, insts := testMachine(26), 0
			for b.Loop() {
				chain(&f, m, diamonds)
				insts += len(f.Insts)
				if err := a.Run(&f); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(insts), "ns/inst")
		})
	}
}

// crowd makes a loop of n blocks, through which n values of each kind stay alive.
func crowd(f *mir.Func, m *mir.Machine, n int) {
	f.Reset("crowd", m)
	b := f.AtEnd(f.NewBlock(1))
	values := make([]mir.Reg, 2*n)
	for k := range values {
		values[k] = f.NewReg(scalar)
		b.EmitWith(opCompute, mir.Remat*mir.Flags(k%2), mir.Def(values[k]), mir.Imm(int64(k)))
	}
	head := f.NewBlock(10)
	b.Jump(head)
	entry := b.Block
	b = f.AtEnd(head)
	carried := f.NewReg(scalar)
	phi := b.Phi(carried, 2)
	for k := range n {
		b.Emit(opCompute, mir.Use(values[7*k%len(values)]), mir.Use(values[k]))
		next := f.NewBlock(10)
		b.EmitWith(opBranch, mir.Terminator, mir.Use(values[n+k]), mir.To(next))
		b.Jump(next)
		b = f.AtEnd(next)
	}
	f.SetPhiInput(phi, 0, values[0], entry)
	f.SetPhiInput(phi, 1, values[2], b.Block)
	b.EmitWith(opBranch, mir.Terminator, mir.Use(carried), mir.To(head))
	b.Jump(f.NewBlock(1))
}

func TestCrowdIsThinnedBeforeLivenessSeesIt(t *testing.T) {
	const n = 600
	var f mir.Func
	crowd(&f, testMachine(26), n)
	a := Allocator{Verify: true}
	if err := a.Run(&f); err != nil {
		t.Fatal(err)
	}
	lived := 0
	for _, v := range a.values {
		for _, s := range a.segmentsIn(v.segments) {
			lived += int(a.steps[stepOf(s.to-1)].block - a.steps[stepOf(s.from)].block)
		}
	}
	if lived > 2*thinned*n {
		t.Errorf("%d values are alive in the average block", lived/n)
	}
	if err := mir.Verify(&f, mir.Allocated); err != nil {
		t.Error(err)
	}
}

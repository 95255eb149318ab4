// Package validate checks that the passes over the IR leave a function computing what it did.
//
// It evaluates the function as it arrived (the original) on drawn arguments, and records what can be seen from
// outside: each call with its arguments, the memory at each call, and the result. Then it evaluates the compiled
// form in the same world, and that must do the same.
//
// It must never raise a false alarm, so the two runs differ. The original is held to the letter of the IR: a value
// that is poison, uninitialised or left to the compiler is unknown and is compared with nothing, and the run ends
// where it would do something undefined, or depend on an unknown value. The compiled form is evaluated as a machine
// would run it: promises mean nothing there, and bits that nobody defined hold junk. Where either meets something
// that cannot be evaluated, what came before still counts.
//
// The draws are seeded and the steps are bounded, so a verdict repeats exactly. It is a test, not a proof.
package validate

import (
	"errors"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Form says how the instructions of a function are to be read.
type Form uint8

// The forms.
const (
	// Typed is the IR as package ir describes it.
	Typed Form = iota
	// Promoted is Registers, except that a comparison may still name a width to work at.
	Promoted
	// Registers is the register form that package isel describes.
	Registers
)

// The effort for one function. A step is one instruction of the original, and takes about 0.1 µs in each form.
const (
	mostTrials        = 100
	leastStepsInTrial = 600
	leastStepsInAll   = 2400
	stepsToSetUp      = 12 // what a trial costs beside its steps
	stepsPerValue     = 4  // in a trial, and twice that in all
)

// Validator checks one function after another. Set must be given.
type Validator struct {
	Set *isa.Set

	stages []*stage // the original first
	spare  []*stage
}

// stage is a function as some pass left it.
type stage struct {
	pass string
	form Form
	f    ir.Func
}

// Begin takes the function that the later forms must agree with.
func (v *Validator) Begin(f *ir.Func) {
	v.spare, v.stages = append(v.spare, v.stages...), v.stages[:0]
	v.After("", Typed, f)
}

// After keeps a copy of the function as a pass has left it.
func (v *Validator) After(pass string, form Form, f *ir.Func) {
	s := new(stage)
	if last := len(v.spare) - 1; last >= 0 {
		s, v.spare = v.spare[last], v.spare[:last]
	}
	s.pass, s.form = pass, form
	s.f.CopyFrom(f)
	v.stages = append(v.stages, s)
}

// Coverage says how far a check got.
type Coverage struct {
	Trials   int
	Returned int // the trials that were compared all the way to their result
	Calls    int // the calls that were compared
}

// Check compares the last form with the original, or the last that can be evaluated. If they differ, its error names
// the first pass after which they do.
func (v *Validator) Check() (Coverage, error) {
	var coverage Coverage
	original := summarise(&v.stages[0].f)
	size := len(original.f.Insts)
	limit, budget := leastStepsInTrial+stepsPerValue*size, leastStepsInAll+2*stepsPerValue*size
	for seed := uint64(0); seed < mostTrials && budget > 0; seed++ {
		coverage.Trials++
		for last := len(v.stages) - 1; last > 0; last-- {
			t := v.newTrial(original, v.stages[last], seed, limit)
			budget -= stepsToSetUp + t.steps
			err := t.replay(v.stages[last])
			if _, differs := errors.AsType[*difference](err); differs {
				return coverage, v.blame(original, seed, limit)
			}
			if err == nil {
				coverage.note(t)
				break
			}
			// What cannot be evaluated mostly comes from lowering, so the typed forms before that are worth a try.
			last = min(last, v.lastBeforeLowering(last)+1)
		}
	}
	return coverage, nil
}

func (c *Coverage) note(t *trial) {
	for _, e := range t.events {
		if e.kind == returnEvent {
			c.Returned++
		} else {
			c.Calls++
		}
	}
}

// lastBeforeLowering returns the last stage before another that the original's signature and calls still fit, and
// that calls nothing new. It returns 0 if that is none but the original.
func (v *Validator) lastBeforeLowering(before int) int {
	original := &v.stages[0].f
	last := 0
	for last+1 < before {
		next := &v.stages[last+1].f
		if v.stages[last+1].form != Typed || len(next.Calls) != len(original.Calls) || len(next.Params) != len(original.Params) {
			break
		}
		last++
	}
	return last
}

// blame finds the first stage that differs from the original in a trial, given that one does.
func (v *Validator) blame(original *original, seed uint64, limit int) error {
	for _, s := range v.stages[1:] {
		t := v.newTrial(original, s, seed, limit)
		if d, differs := errors.AsType[*difference](t.replay(s)); differs {
			return s.f.Errorf(d.at, "internal error: the pass %s changed what this function computes", s.pass).
				Notef("given the arguments (%s), %s", t.describeArguments(), d.what).
				Notef("--dump=%s shows the function after that pass", s.pass)
		}
	}
	panic("a difference did not repeat")
}

// original is the function as it arrived, with what every trial needs to know of it.
type original struct {
	f *ir.Func
	// sites has its calls and instructions with effects. Any other one in a later form was made by a pass.
	sites map[site]bool
	// numbers has the constants that it compares with. Drawing them as inputs takes a trial down rare branches.
	numbers []int64
	// widens says that it has atomic or far accesses, for which the machine may have only whole words.
	widens bool
}

// site identifies a call by name, or a described instruction, through all the passes.
type site struct {
	line  int32
	op    ir.Op
	which int64 // the symbol or the instruction
}

func siteOf(f *ir.Func, v ir.Value) site {
	in := f.Inst(v)
	s := site{line: in.Line, op: in.Op, which: in.Aux}
	if in.Op == ir.OpCall {
		s.which = int64(ir.NoSym)
		if callee := f.Callee(v); callee != nil {
			s.which = int64(callee.Sym)
		}
	}
	return s
}

func summarise(f *ir.Func) *original {
	o := &original{f: f, sites: map[site]bool{}}
	for v := range ir.Value(len(f.Insts)) {
		if f.Inst(v).Block == ir.NoBlock {
			continue
		}
		switch f.Op(v) {
		case ir.OpAtomicRMW, ir.OpCmpXchg:
			o.widens = true
		case ir.OpLoad, ir.OpStore:
			o.widens = o.widens || f.Type(f.Arg(v, 0)) != f.Module.Layout.Ptr(0)
		case ir.OpCall, ir.OpInstr:
			o.sites[siteOf(f, v)] = true
		case ir.OpICmp, ir.OpSwitch:
			for _, arg := range f.Args(v) {
				if number, ok := f.ConstValue(arg); ok {
					o.numbers = append(o.numbers, number)
				}
			}
		}
	}
	return o
}

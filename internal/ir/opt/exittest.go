package opt

import (
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// exitTest is the comparison that ends a loop when a recurrence reaches a limit.
type exitTest struct {
	compare ir.Value // None if the loop has no such test in its latch
	counter *recurrence
	limit   ir.Value
	// goesOn is the comparison of counter with limit under which the loop goes on: NE, or an order that a step of one ends.
	goesOn ir.Pred
	only   bool // the loop has no other exit
	target int  // the family that takes the test over, or noFamily
}

func (s *Strength) findExitTest() {
	s.exit = exitTest{target: noFamily}
	e, ok := s.loop.Exit()
	if !ok || e.Shared || s.f.Inst(s.f.Terminator(s.loop.Latch)).Has(ir.CountsDown) || int(e.Compare) >= len(s.uses) || s.uses[e.Compare] != 1 {
		return
	}
	order, step := e.GoesOn.Unsigned(), e.Counter.Step.Constant
	hitsLimit := s.f.Type(e.Counter.Value).IsInt() && (order == ir.ULT && step == 1 || order == ir.UGT && step == -1)
	if e.GoesOn == ir.NE || hitsLimit {
		s.exit = exitTest{compare: e.Compare, counter: s.of(e.Counter.Value), limit: e.Limit, goesOn: e.GoesOn, only: e.Only, target: noFamily}
	}
}

// counterPhi returns the phi that the exit test counts with, if it tests that or its next value.
func (s *Strength) counterPhi() *recurrence {
	for i := range s.found {
		r := &s.found[i]
		if s.f.Op(r.Value) == ir.OpPhi && (r == s.exit.counter || s.f.PhiValue(r.Value, s.loop.Latch) == s.exit.counter.Value) {
			return r
		}
	}
	return nil
}

// weighExitTest moves the test to another variable if the counter then goes, and that saves more
// than it costs to reduce all the families that are computed from the counter.
func (s *Strength) weighExitTest(rounds float32) {
	if s.exit.compare == ir.None {
		return
	}
	counter := s.counterPhi()
	if counter == nil || counter.serves>>counter.family&1 != 0 || bits.OnesCount32(counter.serves) > s.mostVariables() {
		return
	}
	gain, target := float32(1), noFamily
	if s.exit.goesOn != ir.NE && s.exit.counter != counter {
		gain -= 3 / rounds
	}
	for i := range s.families {
		fam := &s.families[i]
		needed := counter.serves>>i&1 != 0
		if needed && !fam.reduce {
			gain -= fam.spent - fam.saved
		}
		if i != counter.family && (needed || fam.reduce && fam.accessed) && s.canEndLoop(fam) &&
			(target == noFamily || analysis.Magnitude(fam.step.Constant) < analysis.Magnitude(s.families[target].step.Constant)) {
			target = i
		}
	}
	if target == noFamily {
		return
	}
	if end, ok := s.endOf(&s.families[target]); ok {
		gain -= float32(end.Work()-counter.Start.Work()) / rounds
	} else {
		gain -= 4 / rounds
	}
	if gain > 0 {
		s.exit.target = target
		for i := range s.families {
			s.families[i].reduce = s.families[i].reduce || counter.serves>>i&1 != 0
		}
	}
}

// canEndLoop reports whether the variable of a family first has a certain value in the round in
// which the counter reaches its limit. With an odd ratio of steps that is so by arithmetic. Otherwise
// it might come round to that value earlier, but not if it addresses memory in every round and
// nothing else can end the loop, for then it would have run through the whole address space.
func (s *Strength) canEndLoop(fam *family) bool {
	step, width := s.exit.counter.Step.Constant, s.f.Type(s.exit.counter.Value).Bits()
	if !fam.step.IsConstant() || fam.step.Constant%step != 0 || analysis.Magnitude(fam.step.Constant) >= 1<<24 || fam.original && !s.isPlainStep(fam.next, fam.phi) {
		return false
	}
	if width < fam.typ.Bits() {
		return analysis.Magnitude(step) == 1
	}
	return width == fam.typ.Bits() && (fam.step.Constant/step%2 != 0 || fam.accessed && s.exit.only && !s.calls)
}

// endOf returns what the next value of a family's variable is when the loop ends, if that is a sum.
func (s *Strength) endOf(fam *family) (analysis.Linear, bool) {
	counter, limit := s.exit.counter, analysis.AsLinear(s.f, s.exit.limit)
	if s.f.Type(counter.Value).Bits() != fam.typ.Bits() {
		return analysis.Linear{}, false
	}
	distance, ok := limit.Plus(&counter.Start, -1)
	end, fits := fam.start.Plus(&distance, fam.step.Constant/counter.Step.Constant)
	end.Constant += fam.step.Constant
	return end, ok && fits
}

// testEquality makes the exit test one for the counter's last value. That is the limit, unless the counter starts beyond it.
func (s *Strength) testEquality() {
	f, e := s.f, &s.exit
	if e.goesOn == ir.NE {
		return
	}
	b := f.Before(f.Terminator(s.loop.Preheader))
	start := e.counter.Start.Emit(&b, f.Type(e.limit))
	from, isConstant := f.ConstValue(start)
	if to, ok := f.ConstValue(e.limit); !ok || !isConstant || !e.goesOn.Holds(from, to) {
		e.limit = b.Select(b.Cmp(e.goesOn, start, e.limit), e.limit, start)
	}
	pred := ir.NE
	if s.loop.Contains(f.Succs(s.loop.Latch)[1]) {
		pred = ir.EQ
	}
	f.Inst(e.compare).Sub, f.Inst(e.compare).Flags, e.goesOn = uint8(pred), 0, ir.NE
}

// testNextValue makes a test of a counter's present value one of its next, so that the two need not both be kept.
func (s *Strength) testNextValue() bool {
	f, e := s.f, &s.exit
	if e.compare == ir.None || f.Op(e.counter.Value) != ir.OpPhi {
		return false
	}
	next := f.PhiValue(e.counter.Value, s.loop.Latch)
	if usedAfterLoop := s.neededAsValue(e.counter) && e.counter.others == 0; usedAfterLoop || !s.isPlainStep(next, e.counter.Value) {
		return false
	}
	s.testEquality()
	b := f.Before(f.Terminator(s.loop.Preheader))
	s.compareLast(next, addTo(&b, e.limit, f.Const(f.Type(next).AsInt(), e.counter.Step.Constant)))
	return true
}

// isPlainStep reports whether one addition gives a phi's next value, so that it is right even after the last round.
func (s *Strength) isPlainStep(next, phi ir.Value) bool {
	return s.isOffsetOf(next, phi) && s.f.Op(next) != ir.OpOr
}

// compareLast makes the exit test compare a variable's next value. The last increment then counts, and may wrap.
func (s *Strength) compareLast(next, last ir.Value) {
	f := s.f
	f.Inst(next).Flags &^= ir.NoSignedWrap | ir.NoUnsignedWrap
	f.MoveBefore(s.exit.compare, f.Terminator(s.loop.Latch))
	f.SetArgs(s.exit.compare, next, last)
}

func (s *Strength) moveExitTest() {
	s.testEquality()
	f, fam, counter := s.f, &s.families[s.exit.target], s.exit.counter
	b, t := f.Before(f.Terminator(s.loop.Preheader)), fam.typ.AsInt()
	var last ir.Value
	if end, ok := s.endOf(fam); ok {
		last = end.Emit(&b, t)
	} else {
		narrow := f.Type(counter.Value).AsInt()
		from, to := counter.Start.Emit(&b, narrow), b.Convert(ir.OpPtrToInt, narrow, s.exit.limit)
		if counter.Step.Constant < 0 {
			from, to = to, from
		}
		distance := b.Resize(t, b.Binary(ir.OpSub, to, from), false)
		moved := analysis.Multiple(distance, fam.step.Constant/int64(analysis.Magnitude(counter.Step.Constant)))
		moved.Constant = fam.step.Constant
		last = b.Binary(ir.OpAdd, b.Convert(ir.OpPtrToInt, t, f.PhiValue(fam.phi, s.loop.Preheader)), moved.Emit(&b, t))
	}
	s.compareLast(fam.next, b.Convert(ir.OpIntToPtr, fam.typ, last))
}

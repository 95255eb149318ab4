package opt

import (
	"math/bits"

	"rivet/internal/ir"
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
	f := s.f
	s.exit = exitTest{target: noFamily}
	branch := f.Terminator(s.latch)
	if f.Op(branch) != ir.OpBr {
		return
	}
	compare := f.Arg(branch, 0)
	in := f.Inst(compare)
	succs := f.Succs(s.latch)
	if in.Op != ir.OpICmp || int(compare) >= len(s.uses) || s.uses[compare] != 1 || s.loops.Contains(s.loop, succs[0]) == s.loops.Contains(s.loop, succs[1]) {
		return
	}
	counter, limit, goesOn := f.Arg(compare, 0), f.Arg(compare, 1), in.Pred()
	if s.loops.Contains(s.loop, succs[1]) {
		goesOn = goesOn.Inverse()
	}
	if s.of(counter) == nil {
		counter, limit, goesOn = limit, counter, goesOn.Swapped()
	}
	r := s.of(counter)
	if r == nil || !r.step.isConstant() || !s.isInvariant(limit) {
		return
	}
	if order := goesOn.Unsigned(); goesOn == ir.NE || f.Type(counter).IsInt() && (order == ir.ULT && r.step.constant == 1 || order == ir.UGT && r.step.constant == -1) {
		s.exit = exitTest{compare: compare, counter: r, limit: limit, goesOn: goesOn, only: true, target: noFamily}
	}
	for _, b := range s.loops.OwnBlocks(s.loop) {
		for _, succ := range f.Succs(b) {
			s.exit.only = s.exit.only && (b == s.latch || s.loops.Contains(s.loop, succ))
		}
	}
}

// counterPhi returns the phi that the exit test counts with, if it tests that or its next value.
func (s *Strength) counterPhi() *recurrence {
	for i := range s.found {
		r := &s.found[i]
		if s.f.Op(r.value) == ir.OpPhi && (r == s.exit.counter || s.f.PhiValue(r.value, s.latch) == s.exit.counter.value) {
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
	if counter == nil || counter.serves>>counter.family&1 != 0 || bits.OnesCount32(counter.serves) > mostVariables {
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
			(target == noFamily || magnitude(fam.step.constant) < magnitude(s.families[target].step.constant)) {
			target = i
		}
	}
	if target == noFamily {
		return
	}
	if end, ok := s.endOf(&s.families[target]); ok {
		gain -= float32(end.work()-counter.start.work()) / rounds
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

func magnitude(n int64) uint64 { return uint64(max(n, -n)) }

// canEndLoop reports whether the variable of a family first has a certain value in the round in
// which the counter reaches its limit. With an odd ratio of steps that is so by arithmetic. Otherwise
// it might come round to that value earlier, but not if it addresses memory in every round and
// nothing else can end the loop, for then it would have run through the whole address space.
func (s *Strength) canEndLoop(fam *family) bool {
	step, width := s.exit.counter.step.constant, s.f.Type(s.exit.counter.value).Bits()
	if !fam.step.isConstant() || fam.step.constant%step != 0 || magnitude(fam.step.constant) >= 1<<24 || fam.original && !s.isPlainStep(fam.next, fam.phi) {
		return false
	}
	if width < fam.typ.Bits() {
		return magnitude(step) == 1
	}
	return width == fam.typ.Bits() && (fam.step.constant/step%2 != 0 || fam.accessed && s.exit.only && !s.calls)
}

// endOf returns what the next value of a family's variable is when the loop ends, if that is a sum.
func (s *Strength) endOf(fam *family) (linear, bool) {
	counter, limit := s.exit.counter, s.invariant(s.exit.limit)
	if s.f.Type(counter.value).Bits() != fam.typ.Bits() {
		return linear{}, false
	}
	distance, ok := limit.plus(&counter.start, -1)
	end, fits := fam.start.plus(&distance, fam.step.constant/counter.step.constant)
	end.constant += fam.step.constant
	return end, ok && fits
}

// testEquality makes the exit test one for the counter's last value. That is the limit, unless the counter starts beyond it.
func (s *Strength) testEquality() {
	f, e := s.f, &s.exit
	if e.goesOn == ir.NE {
		return
	}
	b := f.Before(f.Terminator(s.preheader))
	start := e.counter.start.emit(&b, f.Type(e.limit))
	from, isConstant := f.ConstValue(start)
	if to, ok := f.ConstValue(e.limit); !ok || !isConstant || !e.goesOn.Holds(from, to) {
		e.limit = b.Select(b.Cmp(e.goesOn, start, e.limit), e.limit, start)
	}
	pred := ir.NE
	if s.loops.Contains(s.loop, f.Succs(s.latch)[1]) {
		pred = ir.EQ
	}
	f.Inst(e.compare).Sub, f.Inst(e.compare).Flags, e.goesOn = uint8(pred), 0, ir.NE
}

// testNextValue makes a test of a counter's present value one of its next, so that the two need not both be kept.
func (s *Strength) testNextValue() bool {
	f, e := s.f, &s.exit
	if e.compare == ir.None || f.Op(e.counter.value) != ir.OpPhi {
		return false
	}
	next := f.PhiValue(e.counter.value, s.latch)
	if usedAfterLoop := s.neededAsValue(e.counter) && e.counter.others == 0; usedAfterLoop || !s.isPlainStep(next, e.counter.value) {
		return false
	}
	s.testEquality()
	b := f.Before(f.Terminator(s.preheader))
	s.compareLast(next, addTo(&b, e.limit, f.Const(f.Type(next).AsInt(), e.counter.step.constant)))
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
	f.MoveBefore(s.exit.compare, f.Terminator(s.latch))
	f.SetArgs(s.exit.compare, next, last)
}

func (s *Strength) moveExitTest() {
	s.testEquality()
	f, fam, counter := s.f, &s.families[s.exit.target], s.exit.counter
	b, t := f.Before(f.Terminator(s.preheader)), fam.typ.AsInt()
	var last ir.Value
	if end, ok := s.endOf(fam); ok {
		last = end.emit(&b, t)
	} else {
		narrow := f.Type(counter.value).AsInt()
		from, to := counter.start.emit(&b, narrow), b.Convert(ir.OpPtrToInt, narrow, s.exit.limit)
		if counter.step.constant < 0 {
			from, to = to, from
		}
		distance := b.Resize(t, b.Binary(ir.OpSub, to, from), false)
		moved := linear{constant: fam.step.constant}
		moved.terms[0] = multiple{value: distance, factor: fam.step.constant / int64(magnitude(counter.step.constant))}
		last = b.Binary(ir.OpAdd, b.Convert(ir.OpPtrToInt, t, f.PhiValue(fam.phi, s.preheader)), moved.emit(&b, t))
	}
	s.compareLast(fam.next, b.Convert(ir.OpIntToPtr, fam.typ, last))
}

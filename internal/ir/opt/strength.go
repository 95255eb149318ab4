package opt

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
)

// Strength is loop strength reduction. In a loop it finds the values that grow by the
// same amount each round, and sorts those that the loop needs into families whose
// members differ by constants. A family gets a variable of its own where one addition a round is
// cheaper than computing its members. If that leaves a counter with nothing to do but end the
// loop, the test moves to such a variable (exittest.go).
//
// It works on legal code and keeps it so. Its zero value is ready to use, and keeps its memory.
type Strength struct {
	f        *ir.Func
	machine  *Machine
	nest     Nest
	loop     analysis.Recurrences
	found    []recurrence // beside loop.All
	dead     DeadCode
	uses     []int32
	families []family
	exit     exitTest
	calls    bool // the loop may have one
}

// recurrence is one of the loop's, with how it is used.
type recurrence struct {
	*analysis.Recurrence
	weight      float32 // how often it is computed in a round
	inner       int32   // uses by other recurrences and by the loop's phis
	addresses   int32   // uses as an address
	others      int32   // other uses in the loop, bar the exit test
	family      int     // or noFamily
	serves      uint32  // the families that need it, a bit for each
	isIncrement bool
	stepsItself bool // some access at it could do the addition
}

// family is the recurrences of one type with one step, whose starts differ by constants.
type family struct {
	start, step analysis.Linear // start is that of its variable
	typ         ir.Type
	phi, next   ir.Value // its variable, once it has one
	original    bool     // the program has that variable already
	reduce      bool
	// accessed says that each round reads or writes memory at one of its members.
	accessed, stepsItself bool
	saved, spent          float32 // instructions a round, if it is reduced
}

const (
	noFamily    = -1
	maxFamilies = 24
	// conditionalWeight is how often a round is taken to run a block that it may skip.
	conditionalWeight = 0.4
	// largestOuter bounds the blocks of a loop that holds others. A new variable takes a register in all of them.
	largestOuter = 32
	// assumedRounds spreads the cost of preparing a variable.
	assumedRounds = 12
)

// Run reduces the loops of f. For size, it does only what removes instructions in all.
func (s *Strength) Run(f *ir.Func, machine *Machine, size bool) {
	if !s.nest.Compute(f) {
		return
	}
	s.f, s.machine, s.uses = f, machine, f.CountUses(s.uses)
	s.loop.Hoist = func(v ir.Value) { f.MoveBefore(v, f.Terminator(s.loop.Preheader)) }
	rounds, changed := float32(assumedRounds), false
	if size {
		rounds = 1
	}
	for loop := range s.nest.Simple(f) {
		if !loop.IsInnermost() && len(loop.Loops.Blocks(loop.Loop)) > largestOuter {
			continue
		}
		if s.find(loop); len(s.found) > 0 && s.classify() {
			s.weigh(rounds)
			changed = s.rewrite() || changed
		}
	}
	if changed {
		s.dead.Run(f)
	}
}

func (s *Strength) find(loop analysis.SimpleLoop) {
	findRecurrences(&s.loop, loop, s.machine.RegisterBits, func(phi, leader, next ir.Value) {
		s.uses = append(s.uses, make([]int32, len(s.f.Insts)-len(s.uses))...)
		s.uses[leader]--
		s.uses[phi]++
		s.uses[next]++
	})
	s.found = s.found[:0]
	for i := range s.loop.All {
		r := recurrence{Recurrence: &s.loop.All[i], weight: 1, family: noFamily}
		if !s.nest.CFG.Dominates(s.f.Inst(r.Value).Block, loop.Latch) {
			r.weight = conditionalWeight
		}
		s.found = append(s.found, r)
	}
}

func (s *Strength) of(v ir.Value) *recurrence {
	if i := s.loop.Index(v); i >= 0 {
		return &s.found[i]
	}
	return nil
}

// mostVariables leaves half of the registers for the rest of the loop.
func (s *Strength) mostVariables() int { return s.machine.Registers / 2 }

// classify counts how each recurrence is used and gives families to those that the loop needs.
func (s *Strength) classify() bool {
	f := s.f
	s.findExitTest()
	s.calls, s.families = !s.loop.IsInnermost(), s.families[:0]
	for _, b := range s.nest.Loops.OwnBlocks(s.loop.Loop) {
		for v := range f.Values(b) {
			op, derived := f.Op(v), s.of(v) != nil
			s.calls = s.calls || op == ir.OpCall || op == ir.OpAsm
			for i, arg := range f.Args(v) {
				switch r := s.of(arg); {
				case r == nil:
				case derived || v == s.exit.compare:
					r.inner++
					r.isIncrement = r.isIncrement || op == ir.OpPhi
				case i == 0 && (op == ir.OpLoad || op == ir.OpStore):
					r.addresses++
					r.stepsItself = r.stepsItself || s.machine.Steps(f, v, r.Step.IsConstant())
				default:
					r.others++
				}
			}
		}
	}
	for i := range s.found {
		r := &s.found[i]
		if f.Op(r.Value) == ir.OpPhi || r.addresses > 0 || s.neededAsValue(r) {
			if r.family = s.familyOf(r); r.family == noFamily {
				return false
			}
		}
	}
	return true
}

// neededAsValue reports whether r has a use, in the loop or after it, that no offset is free for.
func (s *Strength) neededAsValue(r *recurrence) bool {
	return int(r.Value) >= len(s.uses) || s.uses[r.Value] > r.inner+r.addresses
}

func (s *Strength) familyOf(r *recurrence) int {
	t := s.f.Type(r.Value)
	i := slices.IndexFunc(s.families, func(fam family) bool {
		distance, fixed := r.Start.Distance(&fam.start)
		return fam.typ == t && fam.step == r.Step && fixed && analysis.Magnitude(distance) < uint64(s.machine.Reach)
	})
	if i < 0 && (r.addresses > 0 || s.f.Op(r.Value) == ir.OpPhi) {
		i = s.joinHiddenFamily(r)
	}
	if i < 0 {
		if i = len(s.families); i == maxFamilies {
			return noFamily
		}
		fam := family{start: r.Start, step: r.Step, typ: t, spent: 1}
		if s.f.Op(r.Value) == ir.OpPhi {
			fam.phi, fam.next, fam.original, fam.spent = r.Value, s.f.PhiValue(r.Value, s.loop.Latch), true, 0
		}
		s.families = append(s.families, fam)
	}
	fam := &s.families[i]
	if r.stepsItself && r.weight == 1 && !fam.original && !fam.stepsItself {
		fam.stepsItself, fam.spent = true, fam.spent-1
	}
	fam.accessed = fam.accessed || r.addresses > 0 && r.weight == 1
	if offset := r.Start.Constant - fam.start.Constant; offset != 0 && r.others > 0 && !fam.isStep(offset) {
		fam.spent += r.weight
	}
	return i
}

// joinHiddenFamily looks for a family that an address lies near to, though their starts were computed apart. If there is
// one, it restates the start of the address in that family's terms.
func (s *Strength) joinHiddenFamily(r *recurrence) int {
	for i := range s.families {
		fam := &s.families[i]
		if fam.typ != s.f.Type(r.Value) || fam.step != r.Step {
			continue
		}
		if distance, fixed := r.Start.HiddenDistance(s.f, &fam.start); fixed && analysis.Magnitude(distance) < uint64(s.machine.Reach) {
			r.Start = fam.start
			r.Start.Constant += distance
			return i
		}
	}
	return noFamily
}

func (fam *family) isStep(offset int64) bool {
	return fam.step.IsConstant() && fam.step.Constant == offset
}

// cost returns the instructions a round that computing r takes as the loop stands.
func (s *Strength) cost(r *recurrence) float32 {
	switch in := s.f.Inst(r.Value); {
	case in.Op == ir.OpPhi, in.Op == ir.OpPtrToInt, in.Op == ir.OpIntToPtr, r.isIncrement:
		return 0
	case analysis.IsSum(in) && s.f.Op(s.f.Arg(r.Value, 1)) == ir.OpConst && r.others == 0:
		return 0 // it joins the offset of an access
	}
	return r.weight
}

// weigh decides which families to reduce.
func (s *Strength) weigh(rounds float32) {
	for i := len(s.found) - 1; i >= 0; i-- {
		r := &s.found[i]
		if r.family != noFamily && (r.addresses > 0 || s.neededAsValue(r)) {
			r.serves |= 1 << r.family
		}
		if s.f.Op(r.Value) == ir.OpPhi {
			s.creditUnneeded(r)
			continue
		}
		for _, arg := range s.f.Args(r.Value) {
			if operand := s.of(arg); operand != nil {
				operand.serves |= r.serves
			}
		}
		for rest := r.serves; rest != 0; rest &= rest - 1 {
			s.families[bits.TrailingZeros32(rest)].saved += s.cost(r) / float32(bits.OnesCount32(r.serves))
		}
	}
	variables := 0
	for i := range s.families {
		fam := &s.families[i]
		if !fam.original {
			fam.spent += float32(max(fam.start.Work(), 1)+fam.step.Work()) / rounds
		}
		if fam.reduce = fam.original || fam.saved > fam.spent && variables < s.mostVariables(); fam.reduce {
			variables++
		}
	}
	s.weighExitTest(rounds)
}

// creditUnneeded shares the increment of a variable among the families that are all that it serves.
func (s *Strength) creditUnneeded(phi *recurrence) {
	if phi.serves>>phi.family&1 != 0 || s.exit.compare != ir.None && s.counterPhi() == phi {
		return
	}
	for rest := phi.serves; rest != 0; rest &= rest - 1 {
		s.families[bits.TrailingZeros32(rest)].saved += 1 / float32(bits.OnesCount32(phi.serves))
	}
}

// rewrite gives the reduced families their variables, and reports whether it changed anything.
func (s *Strength) rewrite() bool {
	f, changed := s.f, false
	for i := range s.families {
		if fam := &s.families[i]; fam.reduce && !fam.original {
			s.addVariable(fam)
		}
	}
	if s.exit.target != noFamily {
		s.moveExitTest()
		changed = true
	} else {
		changed = s.testNextValue()
	}
	for i := range s.found {
		r := &s.found[i]
		if r.family == noFamily || !s.families[r.family].reduce {
			continue
		}
		fam := &s.families[r.family]
		offset := r.Start.Constant - fam.start.Constant
		switch {
		case r.Value == fam.phi || r.Value == fam.next || fam.original && s.isOffsetOf(r.Value, fam.phi):
			continue
		case offset == 0:
			f.Replace(r.Value, fam.phi)
		case fam.isStep(offset) && !fam.original && r.addresses == 0:
			f.Replace(r.Value, fam.next)
		default:
			b := f.After(r.Value)
			f.Replace(r.Value, addTo(&b, fam.phi, f.Const(fam.typ.AsInt(), offset)))
		}
		changed = true
	}
	return changed
}

func (s *Strength) isOffsetOf(v, base ir.Value) bool {
	return analysis.IsSum(s.f.Inst(v)) && s.f.Arg(v, 0) == base
}

func addTo(b *ir.Builder, x, y ir.Value) ir.Value {
	if b.F.Type(x).IsPtr() {
		return b.Binary(ir.OpPtrAdd, x, y)
	}
	return b.Binary(ir.OpAdd, x, y)
}

// addVariable puts the increment first in the loop, where it is there for every use. It is moved
// down later.
func (s *Strength) addVariable(fam *family) {
	f := s.f
	b := f.Before(f.Terminator(s.loop.Preheader))
	start := b.Convert(ir.OpIntToPtr, fam.typ, fam.start.Emit(&b, fam.typ.AsInt()))
	step := fam.step.Emit(&b, fam.typ.AsInt())
	fam.phi = b.Phi(s.loop.Header, fam.typ, []ir.Value{start, start}, []ir.Block{s.loop.Preheader, s.loop.Latch})
	b = f.After(fam.phi)
	fam.next = addTo(&b, fam.phi, step)
	f.Args(fam.phi)[1] = fam.next
}

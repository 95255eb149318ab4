package opt

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
)

// Strength is loop strength reduction. In an innermost loop it finds the values that grow by the
// same amount each round (recurrence.go), and sorts those that the loop needs into families whose
// members differ by constants. A family gets a variable of its own where one addition a round is
// cheaper than computing its members. If that leaves a counter with nothing to do but end the
// loop, the test moves to such a variable (exittest.go).
//
// It works on legal code and keeps it so. Its zero value is ready to use, and keeps its memory.
type Strength struct {
	recurrences
	dead     DeadCode
	uses     []int32
	families []family
	exit     exitTest
	calls    bool // the loop has one
}

// family is the recurrences of one type with one step, whose starts differ by constants.
type family struct {
	start, step linear // start is that of its variable
	typ         ir.Type
	phi, next   ir.Value // its variable, once it has one
	original    bool     // the program has that variable already
	reduce      bool
	// accessed says that each round reads or writes memory at one of its members.
	accessed     bool
	saved, spent float32 // instructions a round, if it is reduced
}

const (
	noFamily    = -1
	maxFamilies = 24
	// mostVariables leaves registers for the rest of the loop.
	mostVariables = 14
	// offsetReach is how far apart the members of a family may be, to be reached by an immediate.
	offsetReach = 2000
	// assumedRounds spreads the cost of preparing a variable.
	assumedRounds = 12
)

// Run reduces the loops of f, for a machine with registers of a width. For size, it does only what
// removes instructions in all.
func (s *Strength) Run(f *ir.Func, width int, size bool) {
	if !mayLoop(f) {
		return
	}
	s.f, s.width, s.found, s.index = f, width, s.found[:0], s.index[:0]
	s.analyse()
	if AddPreheaders(f, &s.cfg, &s.loops) {
		s.analyse()
	}
	s.uses = f.CountUses(s.uses)
	rounds, changed := float32(assumedRounds), false
	if size {
		rounds = 1
	}
	for s.loop = 1; int(s.loop) < len(s.loops.All); s.loop++ {
		preds := s.cfg.Preds(s.loops.All[s.loop].Header)
		s.preheader, s.latch = Preheader(f, &s.cfg, &s.loops, s.loop), preds[len(preds)-1]
		if !s.loops.All[s.loop].Innermost || s.preheader == ir.NoBlock || len(preds) != 2 {
			continue
		}
		if s.find(); len(s.found) > 0 && s.classify() {
			s.weigh(rounds)
			changed = s.rewrite() || changed
		}
	}
	if changed {
		s.dead.Run(f)
	}
}

func (s *Strength) analyse() {
	s.cfg.Compute(s.f)
	s.cfg.RemoveUnreachable(s.f)
	s.loops.Compute(s.f, &s.cfg)
}

// mayLoop reports whether some edge does not lead to a later block, as one in each cycle must.
func mayLoop(f *ir.Func) bool {
	for b := range ir.Block(len(f.Blocks)) {
		if slices.ContainsFunc(f.Succs(b), func(succ ir.Block) bool { return succ <= b && f.Op(f.Blocks[succ].First) == ir.OpPhi }) {
			return true
		}
	}
	return false
}

// classify counts how each recurrence is used and gives families to those that the loop needs.
func (s *Strength) classify() bool {
	f := s.f
	s.findExitTest()
	s.calls, s.families = false, s.families[:0]
	for _, b := range s.loops.OwnBlocks(s.loop) {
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
				default:
					r.others++
				}
			}
		}
	}
	for i := range s.found {
		r := &s.found[i]
		if f.Op(r.value) == ir.OpPhi || r.addresses > 0 || s.neededAsValue(r) {
			if r.family = s.familyOf(r); r.family == noFamily {
				return false
			}
		}
	}
	return true
}

// neededAsValue reports whether r has a use, in the loop or after it, that no offset is free for.
func (s *Strength) neededAsValue(r *recurrence) bool {
	return int(r.value) >= len(s.uses) || s.uses[r.value] > r.inner+r.addresses
}

func (s *Strength) familyOf(r *recurrence) int {
	t := s.f.Type(r.value)
	i := slices.IndexFunc(s.families, func(fam family) bool {
		distance := r.start.constant - fam.start.constant
		return fam.typ == t && fam.step == r.step && fam.start.terms == r.start.terms && -offsetReach < distance && distance < offsetReach
	})
	if i < 0 {
		if i = len(s.families); i == maxFamilies {
			return noFamily
		}
		fam := family{start: r.start, step: r.step, typ: t, spent: 1}
		if s.f.Op(r.value) == ir.OpPhi {
			fam.phi, fam.next, fam.original, fam.spent = r.value, s.f.PhiValue(r.value, s.latch), true, 0
		}
		s.families = append(s.families, fam)
	}
	fam := &s.families[i]
	fam.accessed = fam.accessed || r.addresses > 0 && r.weight == 1
	if offset := r.start.constant - fam.start.constant; offset != 0 && r.others > 0 && !fam.isStep(offset) {
		fam.spent += r.weight
	}
	return i
}

func (fam *family) isStep(offset int64) bool {
	return fam.step.isConstant() && fam.step.constant == offset
}

// cost returns the instructions a round that computing r takes as the loop stands.
func (s *Strength) cost(r *recurrence) float32 {
	switch in := s.f.Inst(r.value); {
	case in.Op == ir.OpPhi, in.Op == ir.OpPtrToInt, in.Op == ir.OpIntToPtr, r.isIncrement:
		return 0
	case isSum(in) && s.f.Op(s.f.Arg(r.value, 1)) == ir.OpConst && r.others == 0:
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
		if s.f.Op(r.value) == ir.OpPhi {
			s.creditUnneeded(r)
			continue
		}
		for _, arg := range s.f.Args(r.value) {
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
			fam.spent += float32(max(fam.start.work(), 1)+fam.step.work()) / rounds
		}
		if fam.reduce = fam.original || fam.saved > fam.spent && variables < mostVariables; fam.reduce {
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
		offset := r.start.constant - fam.start.constant
		switch {
		case r.value == fam.phi || r.value == fam.next || fam.original && s.isOffsetOf(r.value, fam.phi):
			continue
		case offset == 0:
			f.Replace(r.value, fam.phi)
		case fam.isStep(offset) && !fam.original && r.addresses == 0:
			f.Replace(r.value, fam.next)
		default:
			b := f.After(r.value)
			f.Replace(r.value, addTo(&b, fam.phi, f.Const(fam.typ.AsInt(), offset)))
		}
		changed = true
	}
	return changed
}

func (s *Strength) isOffsetOf(v, base ir.Value) bool {
	return isSum(s.f.Inst(v)) && s.f.Arg(v, 0) == base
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
	b := f.Before(f.Terminator(s.preheader))
	start := b.Convert(ir.OpIntToPtr, fam.typ, fam.start.emit(&b, fam.typ.AsInt()))
	step := fam.step.emit(&b, fam.typ.AsInt())
	fam.phi = b.Phi(s.loops.All[s.loop].Header, fam.typ, []ir.Value{start, start}, []ir.Block{s.preheader, s.latch})
	b = f.After(fam.phi)
	fam.next = addTo(&b, fam.phi, step)
	f.Args(fam.phi)[1] = fam.next
}

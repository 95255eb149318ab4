// Package looping finds, among the described instructions and triggers, the means to repeat code a counted number of
// times: hardware loops, and branches that step a register. It knows them by their behaviour alone, and proves
// that each does what it is taken for.
package looping

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// Means is what a set offers.
type Means struct {
	// Levels lists the hardware loops, from the innermost out.
	Levels []Level
	// Rules are those of all the levels together.
	Rules isa.LoopRules
	// CountBits is the width of the narrowest count.
	CountBits int
	// Branch is nil if there is no decrement-and-branch.
	Branch *Branch
	// Steppers may step a register and branch on it.
	Steppers []*Stepper

	states []*isa.State
}

// Uses reports whether a state belongs to one of the hardware loops.
func (m *Means) Uses(state *isa.State) bool { return slices.Contains(m.states, state) }

// Purpose says what the compiler does with an instruction, or gives "" if it is none of the means.
func (m *Means) Purpose(in *isa.Instr) string {
	if m.Branch != nil && m.Branch.Instr == in {
		return "ends loops that only count"
	}
	if slices.ContainsFunc(m.Steppers, func(s *Stepper) bool { return s.Instr == in }) {
		return "ends loops, if it adds a constant to a register and compares the sum"
	}
	for _, level := range m.Levels {
		if slices.ContainsFunc(level.Steps(), func(s Step) bool { return s.Instr == in }) {
			return "sets up hardware loops"
		}
	}
	return ""
}

// Level is one hardware loop.
type Level struct {
	// SetUp, directly before some code, has it run as often as a register says, which is at least once.
	SetUp []Step
	// Constant does so as often as an immediate says, which is the count plus Bias. One of the two may be nil.
	Constant []Step
	Bias     int64
}

// Steps returns those of both set-ups.
func (l *Level) Steps() []Step { return slices.Concat(l.SetUp, l.Constant) }

// OnlyConstants reports whether there are hardware loops, but none that takes its count from a register.
func (m *Means) OnlyConstants() bool { return len(m.Levels) > 0 && m.Levels[0].SetUp == nil }

// Step is an instruction of a set-up.
type Step struct {
	Instr  *isa.Instr
	Values isa.Values // its immediates
	// These are indices into Instr.Operands, or -1.
	Count, Start, End int

	gives roles
	bias  int64 // what an immediate count has more than the rounds
}

// Branch takes one from a register, and goes to a label unless the register held Last.
type Branch struct {
	Instr          *isa.Instr
	Counter, Label int // indices into Instr.Operands
	Last           int64
}

// Find returns the means of a set. The states of a hardware loop must be flags, or they are the program's to use.
func Find(set *isa.Set) *Means {
	m := &Means{CountBits: set.XLEN, Rules: isa.LoopRules{Align: 1, Least: 1, Gap: 1}}
	for _, t := range set.Triggers {
		loop, ok := recogniseTrigger(t, set.XLEN)
		if !ok {
			continue
		}
		if level := loop.findLevel(); level.SetUp != nil || level.Constant != nil {
			m.Levels, m.CountBits = append(m.Levels, level), min(m.CountBits, loop.count.Bits)
			m.states = append(m.states, t.Address, loop.start, loop.count)
			m.addRules(&t.LoopRules)
		}
	}
	for _, e := range set.Extensions {
		for _, in := range e.Instrs {
			if m.Branch == nil && in.Searched() && len(in.Operands) == 2 {
				m.Branch = recogniseBranch(in, set.XLEN)
			}
			if !in.Searched() {
				continue
			}
			if s := asStepper(in); s != nil {
				m.Steppers = append(m.Steppers, s)
			}
		}
	}
	return m
}

func (m *Means) addRules(r *isa.LoopRules) {
	all := &m.Rules
	all.Align, all.Least, all.Gap = max(all.Align, r.Align), max(all.Least, r.Least), max(all.Gap, r.Gap)
	all.NoCompressed = all.NoCompressed || r.NoCompressed
	all.NoClasses, all.NoMnemonics = append(all.NoClasses, r.NoClasses...), append(all.NoMnemonics, r.NoMnemonics...)
}

// loop is a trigger that goes back to start, and counts down, for as long as count is above last.
type loop struct {
	*isa.Trigger
	start, count *isa.State
	last         int64
}

func recogniseTrigger(t *isa.Trigger, xlen int) (loop, bool) {
	s, b := t.Action.Summary(), newBehaviour(t.Action, nil, xlen)
	if len(s.StatesWritten) != 1 || s.ReadsState || s.WritesState {
		return loop{}, false
	}
	for _, start := range s.StatesRead {
		for _, last := range []int64{1, 0} {
			l := loop{t, start, s.StatesWritten[0], last}
			if start.Bits == xlen && start != t.Address && l.count != t.Address && l.count != start && l.count.Bits <= xlen && l.isMeantBy(b) {
				return l, true
			}
		}
	}
	return loop{}, false
}

// isMeantBy leaves open what becomes of the count in the last round. Only a new set-up leads to the end again.
func (l *loop) isMeantBy(b *behaviour) bool {
	repeats := func(t *term.Term) term.Ref {
		reached := compare(t, ir.EQ, b.state(t, l.Address), b.next(t))
		return t.Binary(ir.OpAnd, reached, compare(t, ir.UGT, b.state(t, l.count), t.Const(l.count.Bits, l.last)))
	}
	jumps := b.proves(b.setOf(isPC), func(t *term.Term, _ term.Ref) term.Ref {
		return choose(t, repeats(t), b.state(t, l.start), b.next(t))
	})
	return jumps && b.proves(b.setOf(isState(l.count)), func(t *term.Term, actual term.Ref) term.Ref {
		return choose(t, repeats(t), t.Binary(ir.OpSub, b.state(t, l.count), t.Const(l.count.Bits, 1)), actual)
	})
}

// roles is a set of the things that a set-up must give.
type roles uint8

const (
	givesStart roles = 1 << iota
	givesEnd
	givesCount
	givesAll = givesStart | givesEnd | givesCount
)

// startsNext reports whether the loop starts right after the step.
func (s *Step) startsNext() bool { return s.gives&givesStart != 0 && s.Start < 0 }

// findLevel finds the set-ups. One with an immediate is kept only if it saves an instruction.
func (l *loop) findLevel() (level Level) {
	var steps []Step
	for _, in := range l.Action.Ext.Instrs {
		if !in.Selectable() || in.IsVector() || in.Length%l.Align != 0 || !in.Summary().WritesFlags {
			continue
		}
		for values := range choices(in) {
			if step, ok := l.recogniseStep(in, values); ok {
				steps = append(steps, step)
			}
		}
	}
	without := func(kind isa.OperandKind) []Step {
		return slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return s.Count >= 0 && s.Instr.Operands[s.Count].Kind == kind })
	}
	level.SetUp, level.Constant = shortestSetUp(without(isa.Imm)), shortestSetUp(without(isa.XReg))
	if level.SetUp != nil && len(level.Constant) > len(level.SetUp) {
		level.Constant = nil
	}
	for _, step := range level.Constant {
		level.Bias += step.bias
	}
	return level
}

// shortestSetUp returns few of some steps that give each state once.
func shortestSetUp(steps []Step) (best []Step) {
	// The count goes last, since it may switch the loop on, unless the start is where a step ends.
	var extend func(sequence []Step, given roles)
	extend = func(sequence []Step, given roles) {
		if given == givesAll && (best == nil || len(sequence) < len(best)) {
			best = slices.Clone(sequence)
		}
		for _, step := range steps {
			isLast := step.startsNext() || step.gives&givesCount != 0
			if step.gives&given == 0 && isLast == (step.gives|given == givesAll) {
				extend(append(sequence, step), given|step.gives)
			}
		}
	}
	extend(nil, 0)
	return best
}

// choices yields each value of an instruction's one small immediate, which may name the level, or else zeros.
func choices(in *isa.Instr) func(func(isa.Values) bool) {
	return func(yield func(isa.Values) bool) {
		var values isa.Values
		i := slices.IndexFunc(in.Operands, isSmallNumber)
		if i < 0 {
			yield(values)
			return
		}
		o := in.Operands[i]
		if slices.ContainsFunc(in.Operands[i+1:], isSmallNumber) {
			return
		}
		for values[i] = o.Min; values[i] <= o.Max; values[i]++ {
			if o.Fits(values[i]) && !yield(values) {
				return
			}
		}
	}
}

func isNumber(o *isa.Operand) bool { return !o.Kind.IsRegister() && o.Kind != isa.PCRel }

// isSmallNumber tells an immediate that may name a level from one that may be a count.
func isSmallNumber(o *isa.Operand) bool {
	const mostLevels = 16
	return isNumber(o) && uint64(o.Max-o.Min) < mostLevels
}

func (l *loop) recogniseStep(in *isa.Instr, values isa.Values) (Step, bool) {
	s, b := in.Summary(), newBehaviour(in, &values, l.Address.Bits)
	b.leavesCounts = true
	step := Step{Instr: in, Values: values, Count: -1, Start: -1, End: -1}
	if s.Effects != (isa.Effects{}) || slices.ContainsFunc(b.Ports, func(p isa.Port) bool { return p.Written && (p.Kind != isa.StatePort || !p.State.Flag) }) {
		return step, false
	}
	for _, state := range s.StatesWritten {
		set := b.setOf(isState(state))
		is := func(want func(t *term.Term) term.Ref) bool {
			return b.proves(set, func(t *term.Term, _ term.Ref) term.Ref { return want(t) })
		}
		operand := func(kind isa.OperandKind, want func(t *term.Term, i int) term.Ref) int {
			for i, o := range in.Operands {
				if o.Kind == kind && !o.Pair && is(func(t *term.Term) term.Ref { return want(t, i) }) {
					return i
				}
			}
			return -1
		}
		given := true
		switch {
		case is(func(t *term.Term) term.Ref { return b.state(t, state) }): // it is left as it was
		case state == l.start && is(b.next):
			step.gives |= givesStart
		case state == l.start:
			step.Start, step.gives = operand(isa.PCRel, b.label), step.gives|givesStart
			given = step.Start >= 0
		case state == l.Address:
			step.End, step.gives = operand(isa.PCRel, b.label), step.gives|givesEnd
			given = step.End >= 0
		case state == l.count:
			step.Count, step.gives = operand(isa.XReg, func(t *term.Term, i int) term.Ref {
				return t.Resize(t.Binary(ir.OpAdd, b.register(t, i), t.Const(b.xlen, l.last-1)), state.Bits, false)
			}), step.gives|givesCount
			for _, bias := range [...]int64{0, -1} {
				if step.Count < 0 {
					step.Count, step.bias = operand(isa.Imm, func(t *term.Term, i int) term.Ref {
						return t.Resize(t.Binary(ir.OpAdd, b.immediate(t, i), t.Const(b.xlen, l.last-1-bias)), state.Bits, false)
					}), bias
				}
			}
			given = step.Count >= 0
		default:
			given = false
		}
		if !given {
			return step, false
		}
	}
	for i, o := range in.Operands {
		if !isSmallNumber(o) && i != step.Count && i != step.Start && i != step.End {
			return step, false
		}
	}
	return step, step.gives != 0
}

func recogniseBranch(in *isa.Instr, xlen int) *Branch {
	br := &Branch{Instr: in, Label: slices.IndexFunc(in.Operands, func(o *isa.Operand) bool { return o.Kind == isa.PCRel })}
	if br.Counter = 1 - br.Label; br.Label < 0 || in.Operands[br.Counter].Kind != isa.XReg || in.Operands[br.Counter].Pair {
		return nil
	}
	b := newBehaviour(in, nil, xlen)
	isCounter := func(p *isa.Port) bool { return p.Kind == isa.XPort && p.Operand == br.Counter }
	writesMore := slices.ContainsFunc(b.Ports, func(p isa.Port) bool { return p.Written && !isPC(&p) && !isCounter(&p) })
	decrements := b.proves(b.setOf(isCounter), func(t *term.Term, _ term.Ref) term.Ref {
		return t.Binary(ir.OpSub, b.register(t, br.Counter), t.Const(xlen, 1))
	})
	if writesMore || !decrements || b.Effects != (isa.Effects{Jumps: true}) {
		return nil
	}
	for _, br.Last = range []int64{1, 0} {
		if b.proves(b.setOf(isPC), func(t *term.Term, _ term.Ref) term.Ref {
			return choose(t, compare(t, ir.NE, b.register(t, br.Counter), t.Const(xlen, br.Last)), b.label(t, br.Label), b.next(t))
		}) {
			return br
		}
	}
	return nil
}

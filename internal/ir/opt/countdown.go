package opt

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/ir/fold"
)

// Countdown ends loops whose count is known on entry by a counter of their own, which falls to zero and serves nothing
// else. That is the shape which a machine can run by itself. Until the code is final it is an ordinary loop. If what
// becomes of its body rules a hardware loop out, the caller can start again and name it in Failed.
//
// Its zero value is ready to use, and keeps its memory.
type Countdown struct {
	// Refused, if set, is told why a loop that holds v cannot be a hardware loop.
	Refused func(v ir.Value, why string)
	// Failed has the headers of loops that were found to be ruled out, when the same function was compiled before.
	Failed []ir.Block
	// Meant is set to the headers of the loops that are meant for the hardware.
	Meant []ir.Block

	nest    Nest
	loop    analysis.Recurrences
	dead    DeadCode
	machine *Machine
	depths  []int // by loop: how many hardware loops it and those within it take, or tooDeep
}

// Repeating is what a machine has for counted loops.
type Repeating struct {
	// Levels is how deep hardware loops nest, and CountBits the width of their counts.
	Levels, CountBits int
	// OnlyConstants says that a count must be known when the program is compiled.
	OnlyConstants bool
	// LeastBody is the fewest instructions in such a loop.
	LeastBody int
	// Branches says that such a loop may hold them.
	Branches bool
	// Decrements says that one instruction takes one from a register and branches on it.
	Decrements bool
}

const tooDeep = 1 << 16

// Run rewrites the loops of f.
func (c *Countdown) Run(f *ir.Func, machine *Machine) {
	if c.Meant = c.Meant[:0]; !c.nest.Compute(f) {
		return
	}
	loops, changed := &c.nest.Loops, false
	c.machine, c.depths = machine, reuse.Zeroed(c.depths, len(loops.All))
	for index := ir.Loop(1); int(index) < len(loops.All); index++ {
		exit, counted := analysis.Exit{}, false
		loop, simple := analysis.AsSimple(f, &c.nest.CFG, loops, index)
		if simple {
			c.loop.Find(loop, machine.RegisterBits)
			exit, counted = countedExit(&c.loop)
		}
		why := "its count is not known on entry, or it has several exits"
		if counted {
			why = machine.refusesLoop(&c.nest.CFG, &c.loop, &exit, c.depths[index])
		}
		if why == "" && slices.Contains(c.Failed, loop.Header) {
			why = "its final code is no plain count down"
		}
		depth := c.depths[index] + 1
		switch {
		case why == "":
			c.rewrite(&exit, ir.Counted)
			c.Meant, changed = append(c.Meant, loop.Header), true
		case counted && machine.Decrements && c.gains(&exit):
			c.rewrite(&exit, 0)
			changed = true
			fallthrough
		default:
			if depth = tooDeep; c.Refused != nil && machine.Levels > 0 {
				c.Refused(f.Terminator(loop.Latch), why)
			}
		}
		parent := loops.All[index].Parent
		c.depths[parent] = max(c.depths[parent], depth)
	}
	if changed {
		c.dead.Run(f)
	}
}

// refusesLoop returns what plainly keeps a counted loop from being a hardware loop, or "". So many are within it.
func (m *Machine) refusesLoop(cfg *ir.CFG, loop *analysis.Recurrences, exit *analysis.Exit, within int) string {
	f := loop.F
	switch {
	case within >= tooDeep && !m.Branches:
		return "it holds an ordinary loop"
	case within >= m.Levels:
		return "the loops within it take all the levels"
	case m.OnlyConstants && constantTrips(loop, exit) == 0:
		return "its count is not a constant"
	case !fitsCount(cfg, loop, exit, m):
		return "its count may be too large"
	}
	for _, b := range loop.Loops.OwnBlocks(loop.Loop) {
		if b != loop.Latch && len(f.Succs(b)) != 1 && !m.Branches {
			return "it holds a branch"
		}
		for v := range f.Values(b) {
			if _, cycles := m.Cost(f, v); f.Op(v) == ir.OpAsm || cycles >= CallCycles {
				return "it holds a call or assembly"
			}
		}
	}
	return ""
}

// fitsCount reports whether the number of rounds is sure to fit a hardware loop's count. A counter as wide as that may
// go through all its values, which is one round too many.
func fitsCount(cfg *ir.CFG, loop *analysis.Recurrences, exit *analysis.Exit, m *Machine) bool {
	width := loop.F.Type(exit.Counter.Value).Bits()
	if trips := constantTrips(loop, exit); trips > 0 {
		return m.CountBits >= 63 || trips < 1<<m.CountBits
	}
	return width < m.CountBits || width == m.CountBits && loop.StopsEarly(cfg, exit)
}

// gains reports whether a counter that a branch decrements is any use: it saves only the step of the old counter.
func (c *Countdown) gains(exit *analysis.Exit) bool {
	f, counter := c.loop.F, exit.Counter.Value
	// The loops that unrolling leaves have too few rounds to repay more than a subtraction for their count.
	isPlain := exit.GoesOn == ir.NE && analysis.Magnitude(exit.Counter.Step.Constant) == 1
	isBrief := f.Inst(f.Terminator(c.loop.Latch)).Has(ir.KeepRolled) && constantTrips(&c.loop, exit) == 0
	if f.Type(counter).IsPtr() || isBrief && !isPlain {
		return false
	}
	// Strength reduction can end the loop on a pointer, if it has one.
	for _, b := range c.nest.Loops.OwnBlocks(c.loop.Loop) {
		for v := range f.Values(b) {
			if f.Op(v).IsAccess() && c.loop.Of(f.Arg(v, 0)) != nil {
				return false
			}
			if c.loop.Of(v) == nil && v != exit.Compare && slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return c.isCounter(exit, arg) }) {
				return false
			}
		}
	}
	return true
}

func (c *Countdown) isCounter(exit *analysis.Exit, v ir.Value) bool {
	found := c.loop.Of(v)
	return found != nil && found.Step.Constant == exit.Counter.Step.Constant
}

func (c *Countdown) rewrite(exit *analysis.Exit, flags ir.Flags) {
	loop, f, t := &c.loop, c.loop.F, ir.Int(c.machine.RegisterBits)
	b := fold.Before(f, f.Terminator(loop.Preheader))
	trips := exit.Trips(&b)
	if f.Type(trips) != t { // in which a count of zero stands for all its values
		trips = b.BinaryImm(ir.OpAdd, b.Resize(t, b.BinaryImm(ir.OpSub, trips, 1), false), 1)
	}
	left := b.Phi(loop.Header, t, []ir.Value{trips, trips}, []ir.Block{loop.Preheader, loop.Latch})
	branch := f.Terminator(loop.Latch)
	b = f.Before(branch)
	fewer, goesOn := b.BinaryImm(ir.OpAdd, left, -1), ir.NE
	if f.Succs(loop.Latch)[0] == exit.To {
		goesOn = ir.EQ
	}
	f.SetArg(left, 1, fewer)
	f.SetArg(branch, 0, b.CmpImm(goesOn, fewer, 0))
	f.Inst(branch).Flags |= flags | ir.CountsDown
}

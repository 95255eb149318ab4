package ownfiles

import (
	"maps"
	"slices"

	"rivet/internal/codegen/intrinsics"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Accumulate keeps values in a file where described instructions make several steps in a row: all those from one round
// of a loop to the next, or enough within a block (chains.go). A move in and a move out cost more than one step saves.
func (w *Worker) Accumulate(f *ir.Func) {
	if len(w.steps) == 0 {
		return
	}
	w.f = f
	w.cfg.Compute(f)
	w.loops.Compute(f, &w.cfg)
	w.uses = f.CountUses(w.uses)
	p := plan{covered: map[ir.Value]bool{}, taken: map[holding]int{}}
	for loop := range ir.Loop(len(w.loops.All)) {
		if loop != ir.NoLoop && !w.calls(loop) {
			w.findCycles(&p, loop)
		}
	}
	w.findChains(&p)
	w.replace(p.matches)
}

// plan is what has been found in a function.
type plan struct {
	matches []match
	covered map[ir.Value]bool // the operations that those take over
	taken   map[holding]int   // how many registers
}

// holding names the registers of a file that a loop's variables have.
type holding struct {
	loop ir.Loop
	file *isa.RegisterFile
}

func (w *Worker) findCycles(p *plan, loop ir.Loop) {
	for phi := range w.f.Phis(w.loops.All[loop].Header) {
		for _, file := range w.set.OwnFiles() {
			c := cycle{Worker: w, loop: loop, phi: phi, file: file}
			if w.f.Type(phi) != ir.Int(file.Bits) || p.taken[holding{loop, file}] == file.Count || !c.find() {
				continue
			}
			p.taken[holding{loop, file}]++
			for _, m := range c.matches {
				// The loop around one that has been seen finds its steps again.
				if !p.covered[m.root] {
					p.matches = append(p.matches, m)
				}
			}
			maps.Copy(p.covered, c.covered)
			break
		}
	}
}

// calls reports whether a loop has a call, across which no file keeps a value.
func (w *Worker) calls(loop ir.Loop) bool {
	for _, block := range w.loops.Blocks(loop) {
		for v := range w.f.Values(block) {
			if w.f.Op(v) == ir.OpCall {
				return true
			}
		}
	}
	return false
}

// input is a value as an instruction takes it.
type input struct {
	value               ir.Value
	signed, isImmediate bool
}

type match struct {
	*step
	root    ir.Value
	inputs  [mostInputs]input
	chooses bool // the program may ignore an input, and so any poison in it
}

func (w *Worker) replace(matches []match) {
	f := w.f
	results := make([]ir.Value, len(matches))
	for i, m := range matches {
		b := f.Before(m.root)
		inputs := make([]ir.Value, len(m.Inputs))
		for n, slot := range m.Inputs {
			v := m.inputs[n].value
			if m.chooses && slot.Kind == isa.XReg {
				v = b.Unary(ir.OpFreeze, v)
			}
			if inputs[n] = v; slot.Kind.IsRegister() {
				inputs[n] = b.Resize(slot.Type, v, m.inputs[n].signed)
			}
		}
		results[i] = intrinsics.Place(&b, m.instr, 0, inputs)[0]
	}
	for i, m := range matches {
		f.Replace(m.root, results[i])
	}
	if matches != nil {
		w.dead.Run(f)
	}
}

// cycle is the way from a loop's phi back to it.
type cycle struct {
	*Worker
	loop ir.Loop
	phi  ir.Value
	file *isa.RegisterFile

	depends map[ir.Value]bool // on the phi
	members map[ir.Value]bool // the values that would be in the file
	covered map[ir.Value]bool // those and the operations that the instructions take over
	matches []match
	saved   int // cycles
}

func (c *cycle) contains(v ir.Value) bool {
	block := c.f.Inst(v).Block
	return block != ir.NoBlock && c.loops.Contains(c.loop, block)
}

// find reports whether the whole cycle can stay in the file, to some gain.
func (c *cycle) find() bool {
	f := c.f
	c.depends, c.members, c.covered = map[ir.Value]bool{c.phi: true}, map[ir.Value]bool{}, map[ir.Value]bool{}
	for changed := true; changed; {
		changed = false
		for _, block := range c.loops.Blocks(c.loop) {
			for v := range f.Values(block) {
				if !c.depends[v] && slices.ContainsFunc(f.Args(v), func(arg ir.Value) bool { return c.depends[arg] }) {
					c.depends[v], changed = true, true
				}
			}
		}
	}
	if !c.follow(c.phi) {
		return false
	}
	if c.saved -= c.copies() * c.core.ClassTiming(isa.ALUClass).Usual; c.saved <= 0 {
		return false
	}
	// Any other user in the loop would have to take the value out in every round.
	for v := range c.depends {
		if !c.covered[v] {
			return false
		}
	}
	for _, block := range c.loops.Blocks(c.loop) {
		for v := range f.Values(block) {
			if !c.covered[v] && c.becomesCall(v) {
				return false
			}
		}
	}
	return true
}

// becomesCall foresees whether legalisation will leave an operation to libgcc.
func (w *Worker) becomesCall(v ir.Value) bool {
	switch in := w.f.Inst(v); {
	case in.Op.IsDivision():
		return (!w.set.Has("m") || in.Type.Bits() > w.set.XLEN) && w.f.Op(w.f.Arg(v, 1)) != ir.OpConst
	case in.Op == ir.OpMul:
		return !w.set.Has("m") && !w.set.Has("zmmul") && w.f.Op(w.f.Arg(v, 1)) != ir.OpConst
	default:
		return in.Op.Rounds() && in.Type.IsFloat() && in.Type.Bits() > w.set.FLEN() && !w.set.Has("zfinx")
	}
}

// copies counts the moves within the file that a round takes, because a step overwrites a value that is still needed.
// Each is two: one to set the value aside, and one to bring the result back to the register of the phi.
func (c *cycle) copies() (moves int) {
	takers := map[ir.Value]int{}
	for _, m := range c.matches {
		if overwrites := m.Inputs[m.carried].Index == m.Results[0].Index; overwrites {
			takers[m.inputs[m.carried].value]++
		}
	}
	// A loop that tests before its step leaves with the value that it has.
	incoming := c.f.Incoming(c.phi)
	latch := incoming[slices.IndexFunc(incoming, func(from ir.Block) bool { return c.loops.Contains(c.loop, from) })]
	leavesAtLatch := len(c.f.Succs(latch)) > 1
	for v, count := range takers {
		if leavesAtLatch && c.members[v] && c.isUsedAfterwards(v) {
			count++
		}
		moves += 2 * (count - 1)
	}
	return moves
}

func (c *cycle) isUsedAfterwards(v ir.Value) bool {
	outside := c.uses[v]
	for user := range c.depends {
		for _, arg := range c.f.Args(user) {
			if arg == v {
				outside--
			}
		}
	}
	return outside > 0
}

// follow goes back from a value of the cycle, and reports whether all that leads to it can be in the file.
func (c *cycle) follow(v ir.Value) bool {
	if c.members[v] || !c.contains(v) || !c.depends[v] {
		return c.members[v] || !c.contains(v)
	}
	c.members[v], c.covered[v] = true, true
	if c.f.Op(v) == ir.OpPhi {
		return !slices.ContainsFunc(c.f.Args(v), func(arg ir.Value) bool { return !c.follow(arg) })
	}
	// An operand that no round changes has been extended before the loop.
	search := c.searchStep(v, c.depends, func(v ir.Value) bool { return c.contains(v) || c.f.Op(v).IsResize() })
	m, ok := search.find(c.file)
	if !ok {
		return false
	}
	c.matches = append(c.matches, m)
	c.saved += search.takeOver(&m, c.covered)
	return c.follow(m.inputs[m.carried].value)
}

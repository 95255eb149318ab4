package jit

import (
	"math/bits"
	"slices"

	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
)

// A register is dead where every path overwrites it before reading it. If the hart is Secluded, nothing can see
// such a register, so the second tier neither computes nor keeps its value. No calling convention is assumed: all
// registers are live at a call, at a return, and at every way out of the region.

// traced returns the registers that a backtrace from a guest block needs. A function that computes in ra or s0 has saved
// them. One that does not only ever loads them, copies them, or derives them from sp.
func traced(ops []specialise.Op) uint32 {
	set := uint32(1<<hart.RA | 1<<hart.FP)
	for n := range ops {
		if op := &ops[n]; op.Code != specialise.Move && op.Code < specialise.Peek && readBy(op)>>hart.SP&1 == 0 {
			set &^= bitOf(op.Dst)
		}
	}
	return set | 1<<hart.SP
}

// bitOf returns the set of v alone if it is an integer register, and else the empty one.
func bitOf(v specialise.Var) uint32 {
	if v <= specialise.None || v >= specialise.FirstFloat {
		return 0
	}
	return 1 << v
}

// readBy returns the integer registers among an operation's operands.
func readBy(op *specialise.Op) uint32 {
	return bitOf(op.Args[0]) | bitOf(op.Args[1]) | bitOf(op.Args[2]) | bitOf(op.Args[3])
}

// noteReads finds what the instructions of a guest block read, from each operation on, when it has just been lifted. Its
// operations cannot tell: they lack the registers whose values the lifter knew, and a slower engine would read those.
func (c *compiler) noteReads(b int32) {
	guest := &c.unit.Guests[c.unit.Blocks[b].Guest]
	instrs, ops := c.unit.Instrs[guest.FirstInstr:guest.EndInstr], c.opsOf(b)
	if !c.hart.Secluded() || !c.isWhole(b) || slices.ContainsFunc(instrs, c.mayBeRewritten) {
		for n := range c.nodes[b:] {
			c.nodes[b:][n].opaque = true
		}
		return
	}
	read, kept := uint32(0), traced(ops)
	for rank, in := range slices.Backward(instrs) {
		own := len(ops)
		for ; own > 0 && int(ops[own-1].Rank) == rank; own-- {
			read &^= bitOf(ops[own-1].Dst)
		}
		read |= kept | c.registersRead(in.PC)
		for n := range ops[own:] {
			ops[own+n].Dead = ^read
		}
		ops = ops[:own]
	}
	c.nodes[b].needs = read
}

// inheritReads is for a block that is about to take in one of its successors.
func (c *compiler) inheritReads(b, from int32) {
	n, read, ops := &c.nodes[b], c.nodes[from].needs, c.opsOf(b)
	for k := len(ops) - 1; k >= 0; k-- {
		read &^= bitOf(ops[k].Dst)
		ops[k].Dead &^= read
	}
	n.needs, n.opaque = n.needs|read, n.opaque || c.nodes[from].opaque
}

// mayBeRewritten reports whether a store could change an instruction, and with it what is dead before it.
func (c *compiler) mayBeRewritten(in specialise.Instr) bool {
	return (c.hart.Mem.PermAt(in.PC)|c.hart.Mem.PermAt(in.PC+uint64(in.Fetched.Length)-1))&mem.Write != 0
}

func (c *compiler) registersRead(pc uint64) (set uint32) {
	var in hart.Instruction
	if _, ok := c.hart.Decode(pc, &in); !ok || in.Base.IsVector() {
		return ^set
	}
	ports := in.Base.Behaviour().Ports
	for n := range ports {
		if port := &ports[n]; port.Kind == isa.XPort && port.Read {
			set |= 1 << in.Register(port)
		}
	}
	return set
}

// findDead finds what is dead at the start of each block, and narrows the Dead of the operations to that.
func (c *compiler) findDead() {
	for _, b := range c.graph.Order {
		c.nodes[b].dead = ^uint32(1<<hart.SP | 1<<hart.X0)
	}
	// The sets only shrink, so what an earlier round takes from an operation's would not have stayed there.
	for changed := true; changed; {
		changed = false
		for _, b := range slices.Backward(c.graph.Order) {
			n := &c.nodes[b]
			dead := n.dead & c.deadBefore(b)
			changed, n.dead = changed || dead != n.dead, dead
		}
	}
}

func (c *compiler) deadBefore(b int32) uint32 {
	block, ops := &c.unit.Blocks[b], c.opsOf(b)
	if c.nodes[b].opaque {
		for n := range ops {
			ops[n].Dead = 0
		}
		return 0
	}
	dead := c.deadAfter(b) &^ bitOf(block.A) &^ bitOf(block.B)
	for n := len(ops) - 1; n >= 0; n-- {
		op := &ops[n]
		dead = (dead | bitOf(op.Dst)) &^ readBy(op)
		if op.Dead &= dead; op.MayLeave() {
			dead = op.Dead
		}
	}
	return dead &^ c.nodes[b].needs
}

// deadAfter returns the registers that are dead on every way out of b.
func (c *compiler) deadAfter(b int32) uint32 {
	block := &c.unit.Blocks[b]
	if block.End != specialise.Goto && block.End != specialise.Branch {
		return 0
	}
	dead := ^uint32(0)
	for _, t := range block.Exits() {
		if t.Block == specialise.Outside {
			return 0
		}
		dead &= c.nodes[t.Block].dead
	}
	return dead
}

// dropDead frees the host's registers of some that are dead, and forgets what is known of those. Their homes may hold anything.
func (s *state) dropDead(dead uint32) {
	for r, v := range s.holder[:host.FirstVector] {
		if dead&bitOf(v) != 0 {
			s.release(host.Reg(r))
		}
	}
	s.trusted, s.stored, s.modest = s.trusted&^uint64(dead), s.stored&^uint64(dead), s.modest&^dead
	for ; dead != 0; dead &= dead - 1 {
		s.bounds[bits.TrailingZeros32(dead)] = 0
	}
}

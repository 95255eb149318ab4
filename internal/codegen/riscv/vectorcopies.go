package riscv

import (
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// The allocator takes a register group as a whole, so it copies the fields of a segment and the
// halves of a vector in and out. Once registers are final, most such copies can go: a use reads the
// original instead, or a definition writes where its result was going to be copied.

// vectorSet is a set of vector registers.
type vectorSet uint32

// copyRemover holds what removing copies needs, for reuse.
type copyRemover struct {
	*Backend
	liveIn []vectorSet
}

func (w *Backend) vectorsOf(o mir.Operand) vectorSet {
	if o.Kind != mir.KindReg || o.Reg() < v0 {
		return 0
	}
	return (1<<w.machine.Classes[o.Class].Units() - 1) << (o.Reg() - v0)
}

// vectorAccess returns the vector registers that an instruction reads and those that it writes.
func (w *Backend) vectorAccess(i mir.Inst) (read, written vectorSet) {
	for _, o := range w.code.Operands(i) {
		if o.IsDef() {
			written |= w.vectorsOf(o)
		} else {
			read |= w.vectorsOf(o)
		}
	}
	return read, written | vectorSet(w.code.Clobbers(i)[v0/64])
}

func (c *copyRemover) run(w *Backend, graph *mir.Graph) {
	c.Backend = w
	for _, b := range w.code.Layout {
		c.readOriginals(b)
	}
	c.liveIn = reuse.Zeroed(c.liveIn, len(w.code.Blocks))
	for changed := true; changed; {
		changed = false
		for _, b := range slices.Backward(w.code.Layout) {
			live := c.sweep(b, graph, false)
			changed, c.liveIn[b] = changed || live != c.liveIn[b], live
		}
	}
	for _, b := range w.code.Layout {
		c.sweep(b, graph, true)
	}
}

// isFree reports whether operand n of an instruction could be moved to the register r.
func (c *copyRemover) isFree(i mir.Inst, n int, r mir.Reg) bool {
	operands := c.code.Operands(i)
	o := operands[n]
	_, fixed := o.FixedReg()
	_, tied := o.TiedTo()
	if fixed || tied || c.instr(c.code.Insts[i].Op) == nil || !slices.Contains(c.machine.Classes[o.Class].Order, r) {
		return false
	}
	o.Ref = int32(r)
	for k, other := range operands {
		if use, tied := other.TiedTo(); tied && use == n {
			return false
		}
		// A mask in v0 is written before the instruction, and read by it to the end.
		_, fixed := other.FixedReg()
		apart := o.IsEarly() || other.IsEarly() || fixed || c.code.Insts[i].Is(copiesVectors) && other.Reg() != r
		if k != n && o.IsDef() != other.IsDef() && apart && c.vectorsOf(o)&c.vectorsOf(other) != 0 {
			return false
		}
	}
	return true
}

// readOriginals makes uses of a copy read what it was copied from, while that is still there.
func (c *copyRemover) readOriginals(b mir.Block) {
	var original [32]mir.Reg // of each register that holds a copy; else zero
	for i := range c.code.In(b) {
		operands := c.code.Operands(i)
		for n, o := range operands {
			if c.vectorsOf(o) == 0 || o.IsDef() || original[o.Reg()-v0] == zero {
				continue
			}
			first, whole := original[o.Reg()-v0], true
			for unit := range mir.Reg(c.machine.Classes[o.Class].Units()) {
				whole = whole && original[o.Reg()-v0+unit] == first+unit
			}
			if whole && c.isFree(i, n, first) {
				operands[n].Ref = int32(first)
			}
		}
		copies := c.code.Insts[i].Is(copiesVectors)
		if copies && operands[0].Ref == operands[1].Ref {
			c.code.Remove(i)
			continue
		}
		_, written := c.vectorAccess(i)
		for r := 0; r < len(original) && written != 0; r++ {
			switch {
			case written>>r&1 != 0 && copies:
				original[r] = operands[1].Reg() + v0 + mir.Reg(r) - operands[0].Reg()
			case written>>r&1 != 0, original[r] != zero && written>>(original[r]-v0)&1 != 0:
				original[r] = zero
			}
		}
	}
}

// sweep returns what is live into a block. If remove is set, it drops the copies that are not needed.
func (c *copyRemover) sweep(b mir.Block, graph *mir.Graph, remove bool) (live vectorSet) {
	for _, succ := range graph.Succs(b) {
		live |= c.liveIn[succ]
	}
	for i := range c.code.Backward(b) {
		read, written := c.vectorAccess(i)
		if remove && c.code.Insts[i].Is(copiesVectors) && (written&live == 0 || read&live == 0 && c.writeInPlace(i, read, written)) {
			c.code.Remove(i)
			continue
		}
		live = live&^written | read
	}
	return live
}

// copyReach bounds the search for the definition of what a copy reads.
const copyReach = 32

// writeInPlace tries to have the instruction that makes a copy's source write its destination instead.
func (c *copyRemover) writeInPlace(move mir.Inst, from, to vectorSet) bool {
	target := c.code.Operands(move)[0].Reg()
	for i, steps := c.code.Insts[move].Prev, 0; i != mir.NoInst && steps < copyReach; i, steps = c.code.Insts[i].Prev, steps+1 {
		read, written := c.vectorAccess(i)
		if written == from && c.vectorsOf(c.code.Operands(i)[0]) == from && c.isFree(i, 0, target) {
			c.code.Operands(i)[0].Ref = int32(target)
			return true
		}
		if (read|written)&(from|to) != 0 {
			break
		}
	}
	return false
}

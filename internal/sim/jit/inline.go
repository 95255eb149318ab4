package jit

import "rivet/internal/sim/specialise"

// A callee that is put in line is lifted once more, for that call. Its instructions are all still run, the writing
// of the link register too, so the code may be left anywhere. Only the host's call and the convention are saved.

// frame is a call whose callee is in line.
type frame struct {
	// call is the block that made it, and back where it returns to.
	call  int32
	back  specialise.Key
	outer int32
	depth int
}

// A callee is put in line if its warm blocks have at most mostInlined instructions, until the region has mostAllInline.
// The workloads are not sensitive to these.
const (
	mostInlined   = 80
	mostAllInline = 1200
	deepestFrame  = 2
)

func (c *compiler) isWorthInlining(b int32) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	callee := c.courses[c.unit.Blocks[b].Succs[0].Key]
	if callee == nil || callee.instrs == 0 || c.frames[c.nodes[b].frame].depth == deepestFrame || len(c.unit.Instrs) > mostAllInline {
		return false
	}
	size, fits := int32(0), true
	c.explore(callee, true, func(x *course) bool {
		// Code outside the region would return without having been called, and the host would mispredict that.
		leaves := x.instrs == 0 || x.end == specialise.JumpIndirect || x.end == specialise.Step || x.end == specialise.Dispatch
		size += x.instrs
		fits = size <= mostInlined && !leaves
		return fits
	})
	return fits
}

// inline turns the call that ends b into a jump, and returns the callee's frame.
func (c *compiler) inline(b int32) int32 {
	block, outer := &c.unit.Blocks[b], c.nodes[b].frame
	c.frames = append(c.frames, frame{b, block.Succs[1].Key, outer, c.frames[outer].depth + 1})
	block.End = specialise.Goto
	return int32(len(c.frames) - 1)
}

// returnInLine makes the return that ends b go on after its call, if that is where it leads, and returns the frame that follows.
func (c *compiler) returnInLine(b int32) int32 {
	in := c.nodes[b].frame
	if !c.predict(b, []target{{c.frames[in].back.PC, mostTurns}}) {
		return in
	}
	c.nodes[b].returns = true
	return c.frames[in].outer
}

// dropReturnChecks spares the callees that never touch the register which their call wrote.
func (c *compiler) dropReturnChecks() {
	u := &c.unit
	// written has a bit for each register that a frame, or one within it, may write.
	written := make([]uint64, len(c.frames))
	for b := range c.nodes {
		var registers uint64
		if u.Blocks[b].End.IsCall() {
			registers = ^registers
		}
		for _, op := range u.Ops[u.Blocks[b].FirstOp:u.Blocks[b].EndOp] {
			registers |= 1 << op.Dst
		}
		for in := c.nodes[b].frame; in != 0; in = c.frames[in].outer {
			written[in] |= registers
		}
	}
	for b := range c.nodes {
		n, block := &c.nodes[b], &u.Blocks[b]
		if !n.returns {
			continue
		}
		f := c.frames[n.frame]
		links := c.opsOf(f.call)
		if len(links) == 0 {
			continue
		}
		link := &links[len(links)-1]
		address, ok := u.Constant(link.Args[0])
		isLink := ok && link.Code == specialise.Move && uint64(address) == f.back.PC
		if isLink && link.Dst == block.A && written[n.frame]>>link.Dst&1 == 0 {
			block.End, block.A, block.B, n.flows = specialise.Goto, specialise.None, specialise.None, [2]float32{1}
		}
	}
}

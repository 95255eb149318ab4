package interp

import "rivet/internal/sim/specialise"

// blockEncoder is the state of the jumps within one guest block, and out of it.
type blockEncoder struct {
	// chained says that they may be linked to other blocks. Otherwise the block is one instruction, for Step.
	chained bool
	starts  []int // of the unit's blocks
	gotos   []int // micro-ops whose imm is still an index into starts
	jumps   []int // micro-ops whose targets are still indices into keys
}

// translate adds the guest block of a key, and returns its header.
func (c *encoder) translate(key specialise.Key, chained bool) (header int) {
	u := &c.unit
	u.Reset()
	c.lifter.Lift(u, key, func(pc uint64) bool { return !chained || c.breakpoints[pc] })
	c.blockEncoder, c.overflowed = blockEncoder{chained, c.starts[:0], c.gotos[:0], c.jumps[:0]}, false

	c.code, c.owners, c.keys = roomy(c.code), roomy(c.owners), roomy(c.keys)
	c.owner = c.keyNumber(key)
	header = c.emit(microOp{op: opHeader})
	firstPlaced := c.placed.reserve(len(u.Instrs))
	for n := range u.Blocks {
		b := &u.Blocks[n]
		c.starts = append(c.starts, len(c.code))
		for at := b.FirstOp; at < b.EndOp; at++ {
			c.owner = firstPlaced + int32(u.Ops[at].Rank)
			c.operation(&u.Ops[at])
		}
		c.end(b, int32(n+1))
	}
	if c.overflowed {
		c.code, c.owners = c.code[:header+1], c.owners[:header+1]
		c.emit(microOp{op: opStep, imm: int64(c.keyNumber(key))})
		return header
	}
	for _, ip := range c.gotos {
		c.code[ip].imm = int64(c.starts[c.code[ip].imm])
	}
	c.addStubs()
	for rank, in := range u.Instrs {
		c.placed.add(placed{Instr: in, header: int32(header), rank: int32(rank)})
		c.code[header].a++
	}
	return header
}

// successors returns those of the block that has just been translated.
func (c *encoder) successors() (addresses [2]uint64) {
	for n := range c.unit.Blocks {
		for way, t := range c.unit.Blocks[n].Exits() {
			if t.Block == specialise.Outside {
				addresses[way] = t.PC
			}
		}
	}
	return addresses
}

// roomy grows a list that is nearly full by a large step. The small ones of append would copy it over and over.
func roomy[T any](list []T) []T {
	if cap(list)-len(list) > specialise.LongestBlock {
		return list
	}
	return append(make([]T, 0, 4*(len(list)+specialise.LongestBlock)), list...)
}

func (c *encoder) keyNumber(key specialise.Key) int32 {
	c.keys = append(c.keys, key)
	return int32(len(c.keys) - 1)
}

func (c *encoder) end(b *specialise.Block, following int32) {
	switch b.End {
	case specialise.Goto, specialise.Call:
		c.goTo(b.Succs[0], following)
	case specialise.Branch:
		c.branch(b, following)
	case specialise.Step, specialise.Dispatch:
		c.emit(microOp{op: pick(b.End == specialise.Step, opStep, opDispatch), imm: int64(c.keyNumber(b.Succs[0].Key))})
	default:
		c.emit(microOp{op: pick(c.chained, opJumpTo, opExit), a: c.slot(b.A)})
	}
}

func (c *encoder) goTo(to specialise.Target, following int32) {
	if to.Block == specialise.Outside {
		c.jumps = append(c.jumps, c.emit(microOp{op: opJump, imm: int64(c.keyNumber(to.Key))}))
	} else if to.Block != following {
		c.gotos = append(c.gotos, c.emit(microOp{op: opGoto, imm: int64(to.Block)}))
	}
}

func (c *encoder) branch(b *specialise.Block, following int32) {
	test, then, otherwise := c.comparison(b.Pred, b.Size, b.A, b.B, scratchA), b.Succs[0], b.Succs[1]
	// The test must hold for the way that stays within the block, and is not the next.
	bothLeave := then.Block == specialise.Outside && otherwise.Block == specialise.Outside
	skips := otherwise.Block != specialise.Outside && (then.Block == specialise.Outside || then.Block == following)
	if bothLeave && test.w != 0 || skips {
		then, otherwise, test.w = otherwise, then, test.w^1
	}
	if bothLeave {
		test.op += pick(b.Size == 4, opBranchEqual32, opBranchEqual) - opEqual
		test.imm = int64(c.keyNumber(otherwise.Key))<<32 | int64(c.keyNumber(then.Key))
		c.jumps = append(c.jumps, c.emit(test))
		return
	}
	c.emit(test)
	c.gotos = append(c.gotos, c.emit(microOp{op: opGotoIf, a: scratchA, imm: int64(then.Block)}))
	c.goTo(otherwise, following)
}

// addStubs gives the jumps and branches their stubs.
func (c *encoder) addStubs() {
	for _, ip := range c.jumps {
		stub := func(key int) int64 {
			at := c.emit(microOp{op: opStub, w: uint8(bit(!c.chained)), imm: Never})
			c.emit(microOp{imm: int64(ip)<<32 | int64(key)})
			return int64(at)
		}
		jump := c.code[ip]
		links := stub(jump.target(true))
		if jump.op != opJump {
			links |= stub(jump.target(false)) << 32
		}
		c.code[ip].imm = links
	}
}

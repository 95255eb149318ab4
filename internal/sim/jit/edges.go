package jit

import (
	"cmp"
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// detour is a branch that needs code of its own before it can reach a label.
type detour struct {
	link  host.Link
	state state
	to    specialise.Target
	// label is nil if the target had none yet.
	label   *label
	counter int32
	sampled *course
}

func (c *compiler) emitEnd() {
	b, n := c.block, &c.nodes[c.index]
	switch b.End {
	case specialise.Goto:
		c.deriveCount()
		c.follow(b.Succs[0], n.flows[0])
	case specialise.Branch:
		c.branch()
	case specialise.Call:
		c.call()
	case specialise.Step:
		c.callExit(c.newExit(&c.state, b.Succs[0].Key, step))
	case specialise.Dispatch:
		side, exit := c.newSideExit(b.Succs[0].Key)
		side.dispatch, side.link = true, c.exitIf(host.Always, exit)
	default:
		c.indirect()
	}
}

// labelOf returns the label that an edge leads to, if there is one or the edge is busy enough to define it.
func (c *compiler) labelOf(t specialise.Target, flow float32) *label {
	if t.Block == specialise.Outside {
		if c.lateCounter(t) != noCounter {
			return nil // the way is seldom taken, and gets its code if that changes
		}
		return c.labels[t.Key]
	}
	n := &c.nodes[t.Block]
	if n.label == nil && (!n.joins || flow*4 >= n.freq || n.cyclic || t.Block == c.following) {
		c.define(t.Block)
	}
	if n.cyclic && c.isPlaced(t.Block) && c.graph.Retreats(c.index, t.Block) {
		c.noteTurn(t.Block, flow)
	}
	return n.label
}

// follow takes an edge whatever the flags say.
func (c *compiler) follow(t specialise.Target, flow float32) {
	if l := c.labelOf(t, flow); l != nil {
		c.jumpTo(l, t.Block == c.following && t.Block != specialise.Outside)
	} else {
		c.branchTo(host.Always, t, flow, noCounter)
	}
}

// branchTo takes an edge and increments counter if cond holds, and changes nothing otherwise.
func (c *compiler) branchTo(cond host.Cond, t specialise.Target, flow float32, counter int32) {
	switch l := c.labelOf(t, flow); {
	case counter == noCounter && l == nil && t.Block == specialise.Outside:
		c.leaveIf(cond, t.Key, c.lateCounter(t))
	case counter == noCounter && l != nil && c.reaches(l):
		c.jump(cond, l)
	default:
		c.detours = append(c.detours, detour{c.machine.Jump(cond, 0), c.state, t, l, counter, c.sampled})
	}
}

// leaveIf takes a side exit to code that has yet to be compiled, and that is to increment a counter and be sampled.
func (c *compiler) leaveIf(cond host.Cond, key specialise.Key, counter int32) {
	side, exit := c.newSideExit(key)
	side.link, side.counter = c.exitIf(cond, exit), counter+1
	if counter != noCounter {
		side.sampled = c.course(c.unit.Guests[c.block.Guest].Key)
	}
}

// lateCounter returns the counter of a way out of the second tier.
func (c *compiler) lateCounter(t specialise.Target) int32 {
	if c.tier == firstTier || t.Block != specialise.Outside || c.nodes[c.index].branch == noCounter {
		return noCounter
	}
	return c.nodes[c.index].branch + leftHot + int32(slices.Index(c.block.Succs[:], t))
}

func (c *compiler) jump(cond host.Cond, l *label) {
	if link := c.machine.Jump(cond, l.address); l.address == 0 {
		c.nodes[l.block].arrivals = append(c.nodes[l.block].arrivals, link)
	} else if c.tiered && c.tier == firstTier {
		c.backJumps = append(c.backJumps, backJump{l, link})
	}
}

func (c *compiler) branch() {
	b, n := c.block, &c.nodes[c.index]
	// One edge goes on in line: a busy one back to the top of a loop, else that to the next block.
	inline := 0
	if n.flows[1] > n.flows[0] {
		inline = 1
	}
	if t := b.Succs[inline]; t.Block != specialise.Outside && !c.isPlaced(t.Block) && b.Succs[1-inline].Block == c.following && c.following != specialise.Outside {
		inline = 1 - inline
	}
	other := b.Succs[1-inline]
	if other.Block != specialise.Outside && c.nodes[other.Block].joins && n.flows[1-inline]*4 >= n.freq {
		for loose := c.loose & c.regs.General; loose != 0; loose &= loose - 1 {
			c.tighten(lowest(loose))
		}
	}
	isTested := c.hasTested()
	// Settling the fuel for a busy edge beforehand spares it a detour.
	if other.Block != specialise.Outside && n.flows[1-inline]*4 >= n.freq {
		if l := c.nodes[other.Block].label; l != nil && l.pending != c.pending && c.fits(l) {
			c.machine.Spend(c.pending - l.pending)
			c.pending, c.since, isTested = l.pending, max(c.since, l.pending), false
		}
	}
	profiled := c.tier == firstTier && n.branch != noCounter
	if profiled {
		c.increment(n.branch + reached + int32(inline))
	}
	cond := c.lastCond
	if !isTested {
		cond = c.compare(b.Pred, b.Size, b.A, b.B)
	} else if b.Pred != c.lastPred {
		cond = cond.Inverse()
	}
	if inline == 0 {
		cond = cond.Inverse()
	}
	c.locked = 0
	onEdge := c.deriveCount()
	c.branchTo(cond, other, n.flows[1-inline], onEdge[1-inline])
	if c.increment(onEdge[inline]); profiled {
		c.increment(n.branch + wentOn + int32(inline))
	}
	c.follow(b.Succs[inline], n.flows[inline])
}

// hasTested reports whether the block's last operation has left the answer of its branch in the flags.
func (c *compiler) hasTested() bool {
	return c.tier == secondTier && len(c.ops) > 0 && c.ops[len(c.ops)-1].Tested
}

func (c *compiler) isPlaced(b int32) bool {
	return c.nodes[b].label != nil && c.nodes[b].label.address != 0
}

// needsCheck reports whether the fuel must be checked on the way to l. That is
// so on some edge of every cycle, as since only grows.
func (c *compiler) needsCheck(l *label) bool { return !l.inner && c.since > l.since }

// untrusted returns the registers that goal trusts and the present state cannot vouch for.
func (c *compiler) untrusted(goal *state) uint64 {
	missing := goal.trusted &^ c.trusted
	for both := uint32(goal.trusted & c.trusted); both != 0; both &= both - 1 {
		if v := bits.TrailingZeros32(both); c.slack[v] > goal.slack[v] {
			missing |= 1 << v
		}
	}
	if !c.checksRange() {
		missing &^= 1<<32 - 1
	}
	return missing
}

// reaches reports whether a plain jump to l would do.
func (c *compiler) reaches(l *label) bool { return c.pending == l.pending && c.fits(l) }

// fits is reaches, but for the fuel that has yet to be taken.
func (c *compiler) fits(l *label) bool {
	if c.needsCheck(l) || c.untrusted(&l.state) != 0 || c.immodest(l) != 0 {
		return false
	}
	for r, v := range l.holder {
		switch bit := uint32(1) << r; {
		case v == specialise.None:
			if c.dirty&bit != 0 && c.matters(c.holder[r], l) {
				return false
			}
		case c.holder[r] != v || (c.dirty&^l.dirty|c.loose&^l.loose)&bit != 0:
			return false
		}
	}
	return true
}

// matters reports whether v has a value at l.
func (c *compiler) matters(v specialise.Var, l *label) bool {
	if v.IsGuest() {
		return l == nil || l.dead&bitOf(v) == 0
	}
	return l != nil && l.inner && v < specialise.FirstLocal && c.nodes[l.block].distance[v] != unused
}

// jumpTo goes to a label, or falls into it.
func (c *compiler) jumpTo(l *label, falls bool) {
	for missing := c.untrusted(&l.state); missing != 0; missing &= missing - 1 {
		c.refuseIf(c.doubt(specialise.Var(bits.TrailingZeros64(missing))), l)
	}
	for missing := c.immodest(l); missing != 0; missing &= missing - 1 {
		c.checkModest(specialise.Var(bits.TrailingZeros32(missing)), l)
	}
	check, spent := c.needsCheck(l), c.pending-l.pending
	c.conform(&l.state, l)
	var exhausted host.Cond
	if spent != 0 || check {
		exhausted = c.machine.Spend(spent)
	}
	switch {
	case check && falls:
		c.exitIfExhausted(exhausted, &l.state, l.key, reenter)
	case check:
		c.jump(exhausted.Inverse(), l)
		c.callExit(c.fuelExit(&l.state, l.key, reenter, l.address))
	case !falls:
		c.jump(host.Always, l)
	}
}

// refuseIf takes a side exit to another version of a label's block, which will assume nothing.
func (c *compiler) refuseIf(cond host.Cond, l *label) {
	// The top of a loop with versions would lead straight back here, so that is the label to avoid.
	if c.tier == secondTier && c.nodes[l.block].isCopy {
		l = cmp.Or(c.nodes[c.heads[head{l.key, c.nodes[l.block].frame}]].label, l)
	}
	side, exit := c.newSideExit(l.key)
	side.refused, side.link = l, c.exitIf(cond, exit)
}

func (c *compiler) checkFuel(key specialise.Key) {
	exhausted := c.machine.Spend(c.pending)
	c.pending, c.since = 0, 0
	if c.tiered && c.checksRange() {
		c.setModest(c.modestRegisters())
	}
	c.exitIfExhausted(exhausted, &c.state, key, reenter)
}

// conform puts the variables where goal has them. It leaves the present state of no further use.
func (c *compiler) conform(goal *state, l *label) {
	var destination [host.NumRegs]host.Reg
	var staying, moving, loading uint32
	for r, v := range goal.holder {
		if v == specialise.None {
			continue
		}
		from := c.where[v]
		if from == host.NoReg {
			loading |= 1 << r
			continue
		}
		if goal.dirty>>r&1 == 0 {
			c.writeBack(from)
		}
		if goal.loose>>r&1 == 0 {
			c.tighten(from)
		}
		if staying |= 1 << from; from != host.Reg(r) {
			destination[from] = host.Reg(r)
			moving |= 1 << from
		}
	}
	for leaving := c.dirty &^ staying; leaving != 0; leaving &= leaving - 1 {
		if r := lowest(leaving); c.matters(c.holder[r], l) {
			c.writeBack(r)
		}
	}
	for moving != 0 {
		stuck := moving
		for left := moving; left != 0; left &= left - 1 {
			if from := lowest(left); moving>>destination[from]&1 == 0 {
				c.machine.Move(destination[from], host.In(from), 8)
				moving &^= 1 << from
			}
		}
		if moving != stuck {
			continue
		}
		// Only cycles are left.
		from := lowest(moving)
		to := destination[from]
		c.machine.Swap(from, to)
		moving &^= 1 << to
		if destination[from] = destination[to]; destination[from] == from {
			moving &^= 1 << from
		}
	}
	for ; loading != 0; loading &= loading - 1 {
		c.loadHome(lowest(loading), goal.holder[lowest(loading)])
	}
}

// depart conforms to the convention, with a variable as the target, and leaves for a key if the fuel is out or sp is wild.
func (c *compiler) depart(target specialise.Var, key specialise.Key, then action) {
	goal, doubtful := c.convention, c.untrusted(&c.convention) != 0
	if target != specialise.None {
		goal.holder[c.regs.Target], goal.dirty = target, goal.dirty|1<<c.regs.Target
	}
	c.conform(&goal, nil)
	exhausted := c.machine.Spend(c.pending)
	c.adopt(&c.convention)
	if c.exitIfExhausted(exhausted, &c.convention, key, then); doubtful {
		c.exitIf(c.doubt(specialise.Var(hart.SP)), c.newExit(&c.convention, key, then))
	}
}

func (c *compiler) call() {
	callee := c.block.Succs[0].Key
	c.depart(specialise.None, callee, reenter)
	code := c.entries[tagOf(callee)]
	link := c.machine.Call(code)
	if c.directCalls = append(c.directCalls, directCall{tagOf(callee), link}); code <= 0 {
		side, exit := c.newSideExit(callee)
		side.call, side.link, side.sampled = true, link, nil
		c.stubs = append(c.stubs, stub{link, exit})
	}
	c.resume()
}

// resume follows a call. The host's stack predicts where a return goes, and this checks that it was right.
func (c *compiler) resume() {
	back := c.block.Succs[1]
	size, expected := uint8(8), int64(back.PC)
	if c.hart.Set.XLEN == 32 && c.lifter.Timer == nil {
		size, expected = 4, int64(int32(back.PC)) // there is no tag
	}
	c.machine.Jump(c.machine.Compare(ir.NE, size, host.In(c.regs.Target), constantPlace(expected)), c.routines.Lookup)
	c.follow(back, c.nodes[c.index].freq)
}

func (c *compiler) indirect() {
	c.depart(c.block.A, specialise.Key{}, goToTarget)
	if site := c.nodes[c.index].site; site != noCounter {
		c.machine.CountTarget(site, bucketsOf(c.block.End))
	}
	switch c.block.End {
	case specialise.Return:
		c.machine.Return()
	case specialise.JumpIndirect:
		c.machine.Lookup()
	default:
		// Each call has a jump of its own, for the host's predictor to tell them apart.
		c.lookups = append(c.lookups, c.machine.Call(0))
		c.resume()
	}
}

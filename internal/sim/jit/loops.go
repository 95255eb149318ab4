package jit

import (
	"cmp"
	"math/bits"
	"slices"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/specialise"
)

// usage is what a loop does with the variables.
type usage struct {
	// saving is how many instructions each would save by having a register.
	saving  [specialise.FirstLocal]float32
	written [specialise.FirstLocal]bool
	// accesses is how often each register is an address. leaps has those that change by more than steps, and not to words.
	accesses [specialise.FirstFloat]float32
	leaps    uint64
	// calls is how often the loop makes one.
	calls                float32
	ties, hasTemporaries bool
}

// A register saves an instruction for a write or an address, and for another operand only this share of one.
const operandShare = 0.4

func (c *compiler) usageOf(header int32) (u usage) {
	for _, b := range c.loopAround(header) {
		block, freq, ops := &c.unit.Blocks[b], c.nodes[b].freq, c.opsOf(b)
		note := func(v specialise.Var, saved float32) {
			if v > specialise.None && v < specialise.FirstLocal {
				u.saving[v] += freq * saved
			}
		}
		for n := range ops {
			op := &ops[n]
			if note(op.Dst, 1); op.Dst < specialise.FirstLocal {
				u.written[op.Dst] = true
			}
			if isStep := c.keepsTrust(op) && op.Args[0] == op.Dst; !isStep && !c.givesWord(op) {
				u.leaps |= 1 << op.Dst
			}
			for _, v := range op.Args {
				note(v, operandShare)
			}
			if v := op.Args[0]; op.Code.ReachesGuest() && v.IsGuest() {
				note(v, 1)
				u.accesses[v] += freq
			}
			u.ties, u.hasTemporaries = u.ties || c.machine.Ties(op), u.hasTemporaries || op.Dst >= specialise.FirstLocal
		}
		note(block.A, operandShare)
		note(block.B, operandShare)
		if block.End.IsCall() {
			u.calls += freq
		}
	}
	return u
}

// furnishLoop gives registers to what the loop at header uses most, and has its addresses checked before it starts.
func (c *compiler) furnishLoop(l *label, header int32) {
	n, u := &c.nodes[header], c.usageOf(header)
	// Every turn checks the fuel, so the way in need not, unless that would leave too little room for a turn.
	if !l.inner && l.since > uncheckedRun/4 {
		l.pending, l.since = 0, 0
	}
	if u.calls*4 > n.freq {
		l.holder, l.dirty, l.trusted, l.modest = c.convention.holder, c.convention.dirty, 1<<hart.SP, 0
		n.keepsConvention = true
		return
	}
	// The second tier knows how often the loop is entered, and loads nothing that will not make up for that.
	var entries float32
	if c.tier == secondTier {
		entries = n.freq / n.turns
	}
	c.hoistChecks(l, &u, entries)
	var general, vector []specialise.Var
	for _, v := range c.mentioned {
		if l.stored &^= 1 << v; u.written[v] {
			l.stored |= 1 << v
		}
		switch {
		case u.saving[v] == 0 || n.distance[v] == unused || n.dead&bitOf(v) != 0:
		case c.where[v] == host.NoReg && u.saving[v] < 2*entries:
		case v >= specialise.FirstFloat && v < specialise.FirstCarried || v >= specialise.FirstCarriedFloat:
			vector = append(vector, v)
		default:
			general = append(general, v)
		}
	}
	regs := c.regs.General &^ c.regs.Scratch
	// A variable that gets no register needs one now and then, as a temporary does. The second tier finds out how many.
	if u.ties || c.tier == firstTier && (u.hasTemporaries || len(general) > bits.OnesCount32(regs)) {
		regs &^= c.regs.MoreScratch
	}
	before := l.state
	l.holder, l.dirty = [host.NumRegs]specialise.Var{}, 0
	c.furnish(l, &before, &u, general, regs)
	c.furnish(l, &before, &u, vector, c.regs.Vector&^c.regs.Scratch)
}

// hoistChecks has a loop's label promise of its addresses what they are likely to be on every turn.
func (c *compiler) hoistChecks(l *label, u *usage, entries float32) {
	n := &c.nodes[l.block]
	for _, v := range c.mentioned {
		if !v.IsGuest() {
			continue
		}
		// A pointer that moves stays trusted only by being used.
		bit, changes := uint64(1)<<v, u.written[v] || u.calls > 0
		lasts := !u.written[v] || v >= specialise.FirstFloat || c.tier == firstTier || 2*u.accesses[v] > n.freq
		if u.saving[v] > 0 && n.wants&bit != 0 && lasts {
			l.trusted |= bit
		} else if changes && v != specialise.Var(hart.SP) {
			l.trusted &^= bit
		}
		// That takes two checks, and mostly spares half of one for each use.
		const checksPerEntry = 2
		if u.leaps&bit != 0 || u.calls > 0 || l.trusted&bit != 0 {
			l.modest &^= uint32(bit)
		} else if c.keepsBounds() && n.indexes&bit != 0 && u.saving[v] > checksPerEntry*entries {
			l.modest |= uint32(bit)
		}
	}
}

// furnish gives some registers of a loop's label to the variables that save most.
func (c *compiler) furnish(l *label, before *state, u *usage, vars []specialise.Var, regs uint32) {
	slices.SortStableFunc(vars, func(a, b specialise.Var) int { return cmp.Compare(u.saving[b], u.saving[a]) })
	hasRoom, evicted := len(vars) < bits.OnesCount32(regs), c.nodes[l.block].evicted
	// The register of one that did not last is needed for something else, and no other takes its place.
	vars = slices.DeleteFunc(vars[:min(len(vars), bits.OnesCount32(regs))], func(v specialise.Var) bool { return evicted>>v&1 != 0 })
	put := func(v specialise.Var, r host.Reg) {
		l.holder[r], regs = v, regs&^(1<<r)
		// What the loop only reads is written back first, if it may have to give way.
		if was := c.where[v]; u.written[v] || was != host.NoReg && before.dirty>>was&1 != 0 && hasRoom {
			l.dirty |= 1 << r
		}
	}
	var homeless []specialise.Var
	for _, v := range vars {
		if r := c.where[v]; r != host.NoReg && regs>>r&1 != 0 {
			put(v, r)
		} else {
			homeless = append(homeless, v)
		}
	}
	for _, v := range homeless {
		// Displace as little as possible of what is there.
		best := lowest(regs)
		for left := regs; left != 0; left &= left - 1 {
			if before.holder[lowest(left)] == specialise.None {
				best = lowest(left)
			}
		}
		put(v, best)
	}
	// What the loop does not use stays where it is.
	for left := regs; left != 0; left &= left - 1 {
		if v := before.holder[lowest(left)]; v != specialise.None && !slices.Contains(vars, v) && evicted>>v&1 == 0 && hasRoom {
			put(v, lowest(left))
		}
	}
}

// noteLoad records a load on a busy path through a loop.
func (c *compiler) noteLoad(v specialise.Var) {
	if n := &c.nodes[c.index]; c.tier == secondTier && n.loop >= 0 && n.freq*2 >= c.nodes[n.loop].freq {
		c.nodes[n.loop].reloaded |= 1 << v
	}
}

// noteTurn learns from a busy edge back to the top of a loop. What has lost its register on the way is stored or
// loaded on every turn, and is better left at its home.
func (c *compiler) noteTurn(header int32, flow float32) {
	n := &c.nodes[header]
	if c.tier == firstTier || flow*3 < n.freq || n.keepsConvention {
		return
	}
	for _, v := range n.label.holder {
		if v.IsGuest() && (c.where[v] == host.NoReg || n.reloaded>>v&1 != 0) {
			n.evicted, c.learned = n.evicted|1<<v, true
		}
	}
}

package jit

import (
	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
)

// On RV64 an address must be checked against the size of the guest's space. The
// guard pages on each side make most checks unnecessary: a register that has been
// checked, or used for an access that did not fault, is trusted until it has
// drifted too far. These are in KiB.
const (
	accessSlack = 2 * specialise.MaxOffset >> 10
	labelSlack  = 24
	joinSlack   = 2
	mostSlack   = mem.GuardSize>>10 - accessSlack
)

func (c *compiler) checksRange() bool { return c.hart.Set.XLEN == 64 }

// keepsTrust reports whether op's result is as trustworthy as its first operand, give or take a little.
func (c *compiler) keepsTrust(op *specialise.Op) bool {
	if op.Code == specialise.Add && op.Size == 8 && !op.Narrow {
		k, ok := c.immediate(op.Args[1])
		return ok && k >= -specialise.MaxOffset && k <= specialise.MaxOffset
	}
	return op.Code == specialise.Move && op.Size == 8
}

// noteTrust updates what is known of the guest register that the operation at hand has written.
func (c *compiler) noteTrust() {
	op, source := c.op, c.op.Args[0]
	trusted, slack := op.Float && op.Narrow, uint8(0)
	switch k, isConstant := c.unit.Constant(source); {
	case !c.keepsTrust(op):
	case isConstant:
		trusted = !op.Float && op.Code == specialise.Move && uint64(k) < c.hart.Mem.Size()
	case source.IsGuest() && c.trusted>>source&1 != 0:
		if slack = c.slack[source&31]; op.Code == specialise.Add {
			k, _ := c.immediate(op.Args[1])
			slack += uint8(max(k, -k)>>10 + 1)
		}
		trusted = op.Float || slack <= mostSlack
	}
	if c.trusted &^= 1 << op.Dst; trusted {
		c.trusted |= 1 << op.Dst
	}
	if !op.Float {
		c.slack[op.Dst] = slack
	}
}

// doubt tests a guest register, wherever it is, and returns the condition under
// which it cannot be trusted. It needs no free register.
func (c *compiler) doubt(v specialise.Var) host.Cond {
	r := c.where[v]
	if r != host.NoReg {
		c.tighten(r)
	}
	return c.machine.Doubt(host.Place{Reg: r, Var: v}, v >= specialise.FirstFloat)
}

func (c *compiler) checkBox() {
	if v := c.op.Args[0]; c.trusted>>v&1 == 0 {
		c.LeaveIf(c.doubt(v))
		c.trusted |= 1 << v
	}
}

// BeforeAccess implements host.Allocator.
func (c *compiler) BeforeAccess(address host.Reg) {
	if c.op.Safe {
		return
	}
	v, exit := c.op.Args[0], c.interruption()
	trusted := v.IsGuest() && c.trusted>>v&1 != 0
	isNew := c.checksRange() && address != host.NoReg && !trusted
	if isNew && (!c.keepsBounds() || c.boundOf(v) == 0) {
		c.exitIf(c.machine.Strays(address), exit)
	}
	if c.mayFault(exit); v.IsGuest() {
		if isNew {
			c.slack[v] = 0
		}
		c.trusted |= 1 << v
		c.slack[v] = min(c.slack[v], accessSlack)
	}
}

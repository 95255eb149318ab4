package jit

import (
	"math/bits"

	"rivet/internal/sim/jit/host"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/specialise"
)

// Where the guest's space has wide guards, an address that is made of a pointer and an index needs no check if
// neither is huge. So the second tier keeps a bound on the magnitude of each register, and a loop checks its
// pointers and indices once, before it starts.
//
// A step, which adds a small constant, leaves a bound as it is. All the steps that one period has fuel for come to
// a quarter of a unit, so no value exceeds its bound by more than that share. Before code is resumed with
// more fuel, its registers are checked again.

// bound is in units of 16 GiB. Zero stands for none.
type bound uint8

const (
	boundUnit       = 34 // bits
	wordBound bound = 1
	// modest is the bound that labels ask for. A trusted register has it.
	modest bound = mem.WidestSpace >> boundUnit
	// safeBound leaves room for steps and for an access's offset.
	safeBound bound = mem.WideGuardSize >> boundUnit * 3 / 4

	longestPeriod = 1 << boundUnit / 4 / specialise.MaxOffset
)

func (c *compiler) keepsBounds() bool { return c.tier == secondTier && c.hart.Mem.HasWideGuards() }

// boundOf returns that of an operand.
func (c *compiler) boundOf(v specialise.Var) bound {
	k, isConstant := c.unit.Constant(v)
	switch {
	case isConstant && isModest(k):
		return bound(max(k, -k)>>boundUnit) + 1
	case v >= specialise.FirstLocal:
		return c.localBounds[v]
	case v <= specialise.None || v >= specialise.FirstFloat:
		return 0
	case c.trusted>>v&1 != 0 && (c.bounds[v] == 0 || c.bounds[v] > modest):
		return modest
	}
	return c.bounds[v]
}

func isModest(k int64) bool { return k >= -mem.WidestSpace && k < mem.WidestSpace+1<<32 }

// givesWord reports whether op's result has at most 32 bits and a sign, whatever its operands are.
func (c *compiler) givesWord(op *specialise.Op) bool {
	k, isConstant := c.unit.Constant(op.Args[1])
	switch op.Code {
	case specialise.Load, specialise.Extend:
		return op.From < 8
	case specialise.And:
		return op.Size == 4 || isConstant && k == int64(uint32(k))
	case specialise.Shr:
		return op.Size == 4 || isConstant && k >= 32
	}
	return op.Code <= specialise.Select && op.Size == 4 || op.Code == specialise.Compare
}

// scaleOf returns the shifts of the operands, if op is a sum or a difference of shifted ones.
func (c *compiler) scaleOf(op *specialise.Op) (shifts [2]int64, ok bool) {
	const widest = 7
	switch count, isConstant := c.unit.Constant(op.Args[1]); {
	case op.Size != 8 || op.Float || op.Loads:
		return shifts, false
	case op.Code == specialise.Shl:
		return [2]int64{count, 0}, isConstant && count <= widest
	case op.Code == specialise.AddScaled:
		return [2]int64{0, int64(op.Imm)}, true
	}
	return shifts, op.Code == specialise.Add || op.Code == specialise.Sub || op.Code == specialise.Move
}

func (c *compiler) boundOfResult(op *specialise.Op) bound {
	x, y := c.boundOf(op.Args[0]), c.boundOf(op.Args[1])
	shifts, isSum := c.scaleOf(op)
	switch sum := int64(x)<<shifts[0] + int64(y)<<shifts[1]; {
	case op.Float:
	case c.givesWord(op):
		return wordBound
	case c.keepsTrust(op):
		return x
	case op.Code == specialise.Select:
		if x, y := c.boundOf(op.Args[2]), c.boundOf(op.Args[3]); x != 0 && y != 0 {
			return max(x, y)
		}
	case isSum && x != 0 && y != 0 && sum <= int64(safeBound):
		return bound(sum)
	}
	return 0
}

// noteBound records that of the result of the operation at hand.
func (c *compiler) noteBound() {
	var b bound
	if c.keepsBounds() {
		b = c.boundOfResult(c.op)
	}
	if v := c.op.Dst; v < specialise.FirstFloat {
		c.bounds[v] = b
	} else {
		c.localBounds[v] = b
	}
}

// modestRegisters returns those of the guest's that have that bound, or a smaller one.
func (c *compiler) modestRegisters() (set uint32) {
	for v := range specialise.FirstFloat {
		if b := c.boundOf(v); b != 0 && b <= modest {
			set |= 1 << v
		}
	}
	return set
}

// setModest makes some registers modest, and forgets the bounds of the rest.
func (s *state) setModest(set uint32) {
	s.modest, s.bounds = set, [specialise.FirstFloat]bound{}
	for ; set != 0; set &= set - 1 {
		s.bounds[bits.TrailingZeros32(set)] = modest
	}
}

// immodest returns the registers that a label takes to be modest and the present state cannot vouch for.
func (c *compiler) immodest(l *label) uint32 {
	if l.modest == 0 || !l.joins {
		return 0
	}
	return l.modest &^ c.modestRegisters()
}

// checkModest refuses a label unless a register is modest.
func (c *compiler) checkModest(v specialise.Var, l *label) {
	r := c.where[v]
	if r != host.NoReg {
		c.tighten(r)
	}
	c.refuseIf(c.machine.Exceeds(host.Place{Reg: r, Var: v}, mem.WidestSpace), l)
	c.refuseIf(c.machine.Exceeds(host.Place{Reg: r, Var: v}, -mem.WidestSpace), l)
}

// areModest reports whether some registers of the hart are.
func (e *Engine) areModest(set uint32) bool {
	for ; set != 0; set &= set - 1 {
		if !isModest(int64(e.hart.Slots[bits.TrailingZeros32(set)])) {
			return false
		}
	}
	return true
}

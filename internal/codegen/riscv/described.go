package riscv

import (
	"math/bits"
	"slices"

	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// described generates an OpInstr. If that is a branch, target is where it goes.
func (g *generator) described(v ir.Value, target mir.Block) {
	f := g.f
	in := *f.Inst(v)
	instr := g.set.Instrs[in.Aux]
	if instr.IsVector() {
		g.vectorInstr(v, instr)
		return
	}
	summary, registers := instr.Summary(), g.registersFor(v, instr)
	var operands, extra [4 * isa.MaxOperands]mir.Operand
	extras := extra[:0]
	nextArg, nextResult := 0, mir.Reg(0)
	argument := func() ir.Value { nextArg++; return f.Arg(v, nextArg-1) }
	for i, o := range instr.Operands {
		read, written := summary.Access(i)
		switch {
		case o.Kind == isa.PCRel && target != mir.NoBlock:
			argument()
			operands[i] = mir.To(target)
		case !o.Kind.IsRegister():
			operands[i] = mir.Imm(g.immediate(v, argument(), o))
		case o.Pair:
			// A pair is rare enough to be given fixed registers, which needs no class of its own.
			first := mir.Reg(registers.Numbers[i])
			low := len(extras)
			for half := range mir.Reg(2) {
				if read {
					extras = append(extras, mir.Use(g.copyable(argument())).Fixed(first+half))
				}
				if written {
					extras = append(extras, mir.Def(g.result(v)+nextResult).Fixed(first+half))
					nextResult++
				}
			}
			if operands[i] = mir.Use(first); low < len(extras) {
				operands[i] = extras[low]
				extras = slices.Delete(extras, low, low+1)
			}
		case written:
			operands[i] = mir.Def(g.result(v) + nextResult)
			if nextResult++; read {
				operands[i] = operands[i].Tied(len(instr.Operands) + len(extras))
				extras = append(extras, mir.Use(g.copyable(argument())))
			}
		case read:
			operands[i] = mir.Use(g.source(argument(), instr, i))
		default:
			operands[i] = mir.Use(unitOf(o, registers.Numbers[i]))
		}
	}
	all := append(append(operands[:len(instr.Operands)], extras...), g.overwritten(summary)...)
	g.constrain(instr, registers, all)
	g.b.EmitWith(opcode(instr), describedFlags(&in, target), all...)
}

// overwritten returns a result that nothing uses for each allocatable register that a behaviour writes by number.
func (g *generator) overwritten(s *isa.Summary) (results []mir.Operand) {
	for _, r := range s.FixedWritten {
		unit, class := mir.Reg(r.File.First+r.Number), classX
		if r.File.Kind == isa.FReg {
			class = floatClass(g.set.FLEN())
		}
		if slices.Contains(g.machine.Classes[class].Order, unit) && !g.reserved.Has(unit) {
			results = append(results, mir.Def(g.code.NewReg(class)).Fixed(unit))
		}
	}
	return results
}

// registersFor returns registers that keep the rules of an OpInstr. Only one that the program asked for by name can lack them.
func (g *generator) registersFor(v ir.Value, in *isa.Instr) *operands.Registers {
	summary, registers := in.Summary(), g.table.Registers(in)
	if summary.Mixed {
		var immediates isa.Values
		for n, slot := range summary.Inputs {
			if !slot.Kind.IsRegister() {
				immediates[slot.Index] = g.immediate(v, g.f.Arg(v, n), slot.Operand)
			}
		}
		registers = new(operands.Search(in, &immediates))
	}
	if !registers.Usable && (summary.Entangled || slices.ContainsFunc(in.Operands, func(o *isa.Operand) bool { return o.Pair })) {
		g.failf(v, "found no registers that obey the `where` rules of %s", in.Mnemonic)
	}
	return registers
}

func describedFlags(in *ir.Inst, target mir.Block) mir.Flags {
	var flags mir.Flags
	if target != mir.NoBlock {
		flags |= mir.Terminator
	}
	if in.Has(ir.Volatile) {
		flags |= mir.SideEffects
	}
	if in.Has(ir.ReadsMemory) {
		flags |= mir.Loads
	}
	if in.Has(ir.WritesMemory) {
		flags |= mir.Stores
	}
	return flags
}

// immediate returns a constant as an operand's value. Promotion may have extended it the other way.
func (g *generator) immediate(user, v ir.Value, o *isa.Operand) int64 {
	value, ok := g.f.ConstValue(v)
	if unsigned := int64(ir.ZeroExtend(value, g.xlen)); ok && !o.Fits(value) && o.Fits(unsigned) {
		value = unsigned
	}
	if !ok || !o.Fits(value) {
		g.failf(user, "%s must be a constant, %s", o.Name, o.Range())
	}
	return value
}

// source returns a register that holds v and that operand i of an instruction may be.
func (g *generator) source(v ir.Value, in *isa.Instr, i int) mir.Reg {
	if g.f.IsConst(v, 0) && g.f.Type(v) == g.x {
		if operands.TakesZero(in, i) {
			return zero
		}
	}
	return g.reg(v)
}

// applyRules passes an instruction's `where` rules and operand ranges on to the allocator.
func (g *generator) applyRules(_ ir.Value, in *isa.Instr, operands []mir.Operand) {
	if in.Ext.Custom() {
		g.constrain(in, g.table.Registers(in), operands)
	}
}

func (g *generator) constrain(in *isa.Instr, registers *operands.Registers, operands []mir.Operand) {
	if !in.Ext.Custom() {
		return
	}
	if (registers.Fixed || isTornBetweenRanges(in, operands)) && registers.Usable {
		pinRegisters(in, &registers.Numbers, operands)
		return
	}
	rules := in.Constraints()
	for i := range in.Operands {
		o := &operands[i]
		if _, fixed := o.FixedReg(); fixed || !o.IsVirtual() {
			continue
		}
		if class, ok := g.restricted[restriction{g.code.ClassOf(o.Reg()), rules.Allowed[i]}]; ok {
			*o = o.In(class)
		}
		for others := rules.Differs[i]; others != 0; others &= others - 1 {
			*o = o.Differs(bits.TrailingZeros8(others))
		}
	}
}

// isTornBetweenRanges reports whether one value is given for two operands, neither of whose ranges holds the other. The
// allocator keeps a value in one place for an instruction, unless its registers are demanded.
func isTornBetweenRanges(in *isa.Instr, operands []mir.Operand) bool {
	source := func(i int) mir.Operand {
		if use, tied := operands[i].TiedTo(); tied {
			return operands[use]
		}
		return operands[i]
	}
	allowed := in.Constraints().Allowed
	for i := range in.Operands {
		for j := range i {
			a, b, common := source(i), source(j), allowed[i]&allowed[j]
			if a.IsVirtual() && b.IsVirtual() && a.Reg() == b.Reg() && common != allowed[i] && common != allowed[j] {
				return true
			}
		}
	}
	return false
}

// pinRegisters meets rules that the allocator has no way to express, by demanding registers that obey them.
func pinRegisters(in *isa.Instr, numbers *isa.Values, operands []mir.Operand) {
	for i, o := range in.Operands {
		if !operands[i].IsVirtual() || o.Pair {
			continue
		}
		r := unitOf(o, numbers[i])
		if use, tied := operands[i].TiedTo(); tied {
			operands[i], operands[use] = mir.Def(operands[i].Reg()), operands[use].Fixed(r)
		}
		operands[i] = operands[i].Fixed(r)
	}
}

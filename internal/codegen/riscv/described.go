package riscv

import (
	"math/bits"
	"slices"

	"rivet/internal/codegen/mir"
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
	usage := g.table.Usage(instr)
	var operands, extra [4 * isa.MaxOperands]mir.Operand
	extras := extra[:0]
	nextArg, nextResult := 0, mir.Reg(0)
	argument := func() ir.Value { nextArg++; return f.Arg(v, nextArg-1) }
	pairs := pairRegisters[:]
	for i, o := range instr.Operands {
		read, written := usage.Read>>i&1 != 0, usage.Written>>i&1 != 0
		switch {
		case o.Kind == isa.PCRel && target != mir.NoBlock:
			argument()
			operands[i] = mir.To(target)
		case !o.Kind.IsRegister():
			operands[i] = mir.Imm(g.immediate(v, argument(), o))
		case o.Pair:
			// A pair is rare enough to be given fixed registers, which needs no class of its own.
			first := pairs[0]
			pairs = pairs[1:]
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
			if operands[i] = mir.Use(zero); low < len(extras) {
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
			operands[i] = mir.Use(mir.Reg(32*int64(o.Kind) + o.Min))
		}
	}
	all := append(operands[:len(instr.Operands)], extras...)
	g.applyRules(v, instr, all)
	g.b.EmitWith(opcode(instr), describedFlags(&in, target), all...)
}

var pairRegisters = [isa.MaxOperands]mir.Reg{a0, a0 + 2, a0 + 4, a0 + 6, t1, 28, 18, 20}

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
		if usage := g.table.Usage(in); usage.Registers[i]&1 != 0 && !usage.Entangled && len(in.Rules()) == 0 {
			return zero
		}
	}
	return g.reg(v)
}

// applyRules passes an instruction's `where` rules and operand ranges on to the allocator.
func (g *generator) applyRules(v ir.Value, in *isa.Instr, operands []mir.Operand) {
	if !in.Ext.Custom() {
		return
	}
	usage := g.table.Usage(in)
	if usage.Entangled {
		g.pinRegisters(v, in, operands)
		return
	}
	for i := range in.Operands {
		o := &operands[i]
		if _, fixed := o.FixedReg(); fixed || !o.IsVirtual() {
			continue
		}
		if class, ok := g.restricted[restriction{g.code.ClassOf(o.Reg()), usage.Registers[i]}]; ok {
			*o = o.In(class)
		}
		for others := usage.Differs[i]; others != 0; others &= others - 1 {
			*o = o.Differs(bits.TrailingZeros8(others))
		}
	}
}

// pinRegisters meets rules that the allocator has no way to express, by searching for registers
// that obey them and demanding those.
func (g *generator) pinRegisters(v ir.Value, in *isa.Instr, operands []mir.Operand) {
	var values isa.Values
	var open []int
	for i := range in.Operands {
		switch o := operands[i]; {
		case o.IsVirtual():
			open = append(open, i)
		case o.Kind == mir.KindReg:
			values[i] = int64(o.Reg() % 32)
		default:
			values[i] = o.Imm
		}
	}
	// Two values may share a register only if one is read and the other written.
	shares := func(i, j int) bool {
		_, tiedI := operands[i].TiedTo()
		_, tiedJ := operands[j].TiedTo()
		return in.Operands[i].Kind != in.Operands[j].Kind || !tiedI && !tiedJ && operands[i].IsDef() != operands[j].IsDef()
	}
	steps := 0
	var search func(n int) bool
	search = func(n int) bool {
		if steps++; n == len(open) || steps > pinningSteps {
			return n == len(open) && in.Allows(&values)
		}
		i := open[n]
	candidates:
		for _, r := range g.machine.Classes[g.code.ClassOf(operands[i].Reg())].Order {
			for _, j := range open[:n] {
				if values[j] == int64(r%32) && !shares(i, j) {
					continue candidates
				}
			}
			if values[i] = int64(r % 32); !g.mayReserve().Has(r) && in.Operands[i].Fits(values[i]) && search(n+1) {
				return true
			}
		}
		return false
	}
	if !search(0) {
		g.failf(v, "found no registers that obey the `where` rules of %s", in.Mnemonic)
	}
	for _, i := range open {
		r := mir.Reg(32*int64(in.Operands[i].Kind) + values[i])
		if use, tied := operands[i].TiedTo(); tied {
			operands[i], operands[use] = mir.Def(operands[i].Reg()), operands[use].Fixed(r)
		}
		operands[i] = operands[i].Fixed(r)
	}
}

const pinningSteps = 1 << 20

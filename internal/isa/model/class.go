package model

import (
	"slices"

	"rivet/internal/ir"
)

// Class is the kind of work that an instruction does, by which a core times it. It comes from the
// behaviour, so a core's description covers instructions that it has never seen.
type Class uint8

// The classes. An instruction that does several kinds of work has the last of them in this list.
const (
	ALUClass          Class = iota // anything else on integers, shifts by a fixed amount included
	ShiftClass                     // shifts or rotates a register by an operand or by another register
	FloatMoveClass                 // reaches a float register, and at most changes signs or looks at bits
	ProductClass                   // multiplies two values, neither a constant
	HighProductClass               // needs the bits of a product above XLEN
	FloatCompareClass              // also minimum and maximum
	FloatConvertClass              // also rounding to an integral value
	FloatAddClass
	FloatProductClass
	FloatFusedClass
	DivisionClass // also the remainder
	FloatDivisionClass
	FloatSqrtClass
	CSRClass // writes a CSR, or reaches one through an operand
	StoreClass
	LoadClass
	BranchClass       // may go on to the next instruction, or jump
	JumpClass         // always jumps, to an address that the instruction holds
	IndirectJumpClass // always jumps, to an address from a register, state or memory
	AtomicClass
	SystemClass // fences, always traps, changes privilege, or does nothing that shows
	VectorClass // has a vector register operand

	NumClasses
)

var classNames = [NumClasses]string{
	ALUClass: "alu", ShiftClass: "shift", ProductClass: "product", HighProductClass: "high_product", DivisionClass: "division",
	FloatMoveClass: "float_move", FloatCompareClass: "float_compare", FloatConvertClass: "float_convert", FloatAddClass: "float_add",
	FloatProductClass: "float_product", FloatFusedClass: "float_fused", FloatDivisionClass: "float_division", FloatSqrtClass: "float_sqrt",
	CSRClass: "csr", StoreClass: "store", LoadClass: "load", AtomicClass: "atomic", SystemClass: "system", VectorClass: "vector",
	BranchClass: "branch", JumpClass: "jump", IndirectJumpClass: "indirect_jump",
}

// String returns the name by which descriptions and reports know the class.
func (c Class) String() string { return classNames[c] }

// ClassNamed returns the class with a name.
func ClassNamed(name string) (Class, bool) {
	i := slices.Index(classNames[:], name)
	return Class(max(i, 0)), i >= 0
}

// Class is Summary().Class, except that it does not lower a vector instruction.
func (in *Instr) Class() Class {
	if in.IsVector() {
		return VectorClass
	}
	return in.Summary().Class
}

// origin says what a value is computed from.
type origin struct {
	operands uint8
	memory   bool // a load
	variable bool // anything that only the running program knows: a register, state or memory
}

func (o origin) with(other origin) origin {
	return origin{o.operands | other.operands, o.memory || other.memory, o.variable || other.variable}
}

// classifier follows the values of a scalar behaviour, which has no loop.
type classifier struct {
	*Summary
	f       *ir.Func
	ports   []Port
	xlen    int
	origins map[ir.Value]origin
}

// classify sets the class and what follows the flow of values.
func (s *Summary) classify(b *Behaviour, xlen int) {
	c := classifier{s, b.Func, b.Ports, xlen, map[ir.Value]origin{}}
	s.Class = ALUClass
	for block := range c.f.Blocks {
		for v := range c.f.Values(ir.Block(block)) {
			s.Class = max(s.Class, c.classOf(v))
		}
	}
	if len(b.Ports) == 0 && s.Accesses == 0 {
		s.Class = SystemClass
	}
}

func (c *classifier) origin(v ir.Value) origin {
	o, known := c.origins[v]
	if known {
		return o
	}
	switch in := c.f.Inst(v); in.Op {
	case ir.OpLoad, ir.OpAtomicRMW, ir.OpCmpXchg:
		return origin{memory: true, variable: true}
	case ir.OpGet:
		p := &c.ports[in.Aux]
		if p.Operand >= 0 {
			o.operands = 1 << p.Operand
		}
		o.variable = p.Kind != OperandPort && p.Kind != PCPort && p.Kind != NextPort && p.Kind != TablePort
	}
	for _, arg := range c.f.Args(v) {
		o = o.with(c.origin(arg))
	}
	c.origins[v] = o
	return o
}

func (c *classifier) classOf(v ir.Value) Class {
	f := c.f
	switch in := f.Inst(v); in.Op {
	case ir.OpGet, ir.OpSet:
		return c.classOfPort(v, &c.ports[in.Aux])
	case ir.OpLoad:
		c.noteAccess(v, in.Type)
		return LoadClass
	case ir.OpStore:
		c.noteAccess(v, f.Type(f.Arg(v, 1)))
		return StoreClass
	case ir.OpAtomicRMW, ir.OpCmpXchg:
		c.noteAccess(v, f.Type(f.Arg(v, 1)))
		return AtomicClass
	case ir.OpFence:
		return SystemClass
	case ir.OpShl, ir.OpLShr, ir.OpAShr, ir.OpRotl, ir.OpRotr, ir.OpFshl, ir.OpFshr:
		amount := f.Arg(v, in.NumArgs()-1)
		if c.origin(f.Arg(v, 0)).variable && !f.Op(amount).IsConstant() {
			return ShiftClass
		}
	case ir.OpMul:
		return c.classOfProduct(v)
	case ir.OpMulHiS, ir.OpMulHiU, ir.OpMulHiSU:
		if 2*in.Type.Bits() <= c.xlen {
			return ProductClass
		}
		return HighProductClass
	case ir.OpSDiv, ir.OpUDiv, ir.OpSRem, ir.OpURem:
		if c.origin(v).variable && f.Op(f.Arg(v, 1)).IsConstant() {
			return HighProductClass // by the reciprocal
		}
		if c.origin(v).variable {
			return DivisionClass
		}
	case ir.OpFCmp, ir.OpFMin, ir.OpFMax, ir.OpFMinimum, ir.OpFMaximum:
		return FloatCompareClass
	case ir.OpFPTrunc, ir.OpFPExt, ir.OpFPToSI, ir.OpFPToUI, ir.OpSIToFP, ir.OpUIToFP, ir.OpFRound:
		return FloatConvertClass
	case ir.OpFAdd, ir.OpFSub:
		return FloatAddClass
	case ir.OpFMul:
		return FloatProductClass
	case ir.OpFMA:
		return FloatFusedClass
	case ir.OpFDiv:
		return FloatDivisionClass
	case ir.OpFSqrt:
		return FloatSqrtClass
	}
	return ALUClass
}

func (c *classifier) noteAccess(v ir.Value, t ir.Type) {
	c.Accesses++
	c.AccessBytes = max(c.AccessBytes, t.Bits()/8)
	c.Address |= c.origin(c.f.Arg(v, 0)).operands
	for _, stored := range c.f.Args(v)[1:] {
		c.Stored |= c.origin(stored).operands
	}
}

func (c *classifier) classOfProduct(v ir.Value) Class {
	f := c.f
	significant := 0
	for _, factor := range f.Args(v) {
		if f.Op(factor).IsConstant() {
			return ALUClass // hardware makes it of a few adders
		}
		if op := f.Op(factor); op == ir.OpZExt || op == ir.OpSExt {
			factor = f.Arg(factor, 0)
		}
		significant += f.Type(factor).Bits()
	}
	if min(significant, f.Type(v).Bits()) > c.xlen {
		return HighProductClass
	}
	return ProductClass
}

func (c *classifier) classOfPort(v ir.Value, p *Port) Class {
	sets := c.f.Op(v) == ir.OpSet
	if sets && p.Kind.IsRegister() && p.Operand >= 0 && c.origin(c.f.Arg(v, 0)).memory {
		c.Loaded |= 1 << p.Operand
	}
	switch {
	case p.Kind == FPort:
		return FloatMoveClass
	case p.Kind == CSRPort && (p.Operand >= 0 || sets && !p.Sticky):
		return CSRClass
	case !sets:
	case p.Kind == PCPort:
		return c.classOfJump(c.f.Arg(v, 0))
	case p.Kind == PrivilegePort, p.Kind == FetchFencePort:
		return SystemClass
	case p.Kind == TrapPort && len(c.f.Blocks) == 1:
		return SystemClass
	}
	return ALUClass
}

// classOfJump looks at each address that the value of pc chooses among.
func (c *classifier) classOfJump(pc ir.Value) Class {
	f := c.f
	class, goesOn := JumpClass, false
	seen := map[ir.Value]bool{}
	for work := []ir.Value{pc}; len(work) > 0; work = work[1:] {
		switch v := work[0]; {
		case seen[v]:
		case f.Op(v) == ir.OpSelect:
			seen[v], work = true, append(work, f.Args(v)[1:]...)
		case f.Op(v) == ir.OpGet && c.ports[f.Inst(v).Aux].Kind == NextPort:
			goesOn = true
		default:
			from := c.origin(v)
			if c.Target |= from.operands; from.variable {
				class = IndirectJumpClass
			}
		}
	}
	if goesOn {
		return BranchClass
	}
	return class
}

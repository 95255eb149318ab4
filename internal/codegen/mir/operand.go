package mir

// Kind says what an operand is.
type Kind uint8

// The kinds of operand, with what Ref and Imm hold.
const (
	KindNone     Kind = iota
	KindReg           // Ref is a Reg
	KindImm           // Imm is the value
	KindBlock         // Ref is a Block
	KindSym           // Ref is a symbol of the IR's module, Imm an addend
	KindSlot          // Ref is a Slot, Imm an offset into it
	KindConstant      // Ref indexes Func.Constants, Imm is an addend
	KindTable         // Ref indexes Func.Tables
	KindText          // Ref indexes Func.Texts
)

type role uint8

const (
	isDef role = 1 << iota
	isEarly
	isLate
	isFixed
	isTied
)

// Operand is an operand of an instruction. Make one with [Use], [Def], [Imm]
// and the like, and constrain it with methods: Def(r).Early().In(class).
type Operand struct {
	shape
	Ref int32
	// Imm on a register operand holds the set given to Differs.
	Imm int64
}

// shape is a struct of its own because Go keeps one in registers only if it has at most four fields.
type shape struct {
	Kind Kind
	role role
	// Class restricts a register operand to a class narrower than its
	// register's, if not zero. Allocation sets it on all that it rewrites.
	Class Class
	// Mod is the target's modifier of an address, such as %hi. On a register
	// operand it holds the fixed register or the index of the tied operand.
	Mod uint8
}

// Refer is an operand of a kind whose Ref is an index, such as KindTable.
func Refer(kind Kind, ref int32) Operand { return Operand{shape: shape{Kind: kind}, Ref: ref} }

// Use reads r.
func Use(r Reg) Operand { return Refer(KindReg, int32(r)) }

// Def writes r, after all uses have been read.
func Def(r Reg) Operand { return Operand{shape: shape{Kind: KindReg, role: isDef}, Ref: int32(r)} }

// Imm is an immediate.
func Imm(v int64) Operand { return Operand{shape: shape{Kind: KindImm}, Imm: v} }

// To names a block: a successor on a terminator, an address elsewhere.
func To(b Block) Operand { return Refer(KindBlock, int32(b)) }

// Sym is the address of one of the module's symbols plus an addend.
func Sym[S ~int32 | ~uint32](sym S, addend int64) Operand {
	return Operand{shape: shape{Kind: KindSym}, Ref: int32(sym), Imm: addend}
}

// InSlot is the address of a slot plus an offset.
func InSlot(s Slot, offset int64) Operand {
	return Operand{shape: shape{Kind: KindSlot}, Ref: int32(s), Imm: offset}
}

// With gives an address one of the target's modifiers.
func (o Operand) With(mod uint8) Operand { o.Mod = mod; return o }

// Fixed demands that the operand be in the physical register r. The allocator
// moves the value there or from there if it lives elsewhere.
func (o Operand) Fixed(r Reg) Operand { o.role |= isFixed; o.Mod = uint8(r); return o }

// Tied demands that a definition get the register of the use at that index
// among the operands. The used value survives if it is needed later.
func (o Operand) Tied(use int) Operand { o.role |= isTied; o.Mod = uint8(use); return o }

// Early marks a definition that may be written before the uses are read, so
// that it overlaps none of them but one it is tied to.
func (o Operand) Early() Operand { o.role |= isEarly; return o }

// Late marks a use that may be read after definitions and clobbers are
// written, so that it overlaps none of them.
func (o Operand) Late() Operand { o.role |= isLate; return o }

// Differs demands that the operand not overlap the one at that index, which is
// below 64, even if both name the same value.
func (o Operand) Differs(other int) Operand { o.Imm |= 1 << other; return o }

// In restricts the operand to a class of the same bank and width as its register's.
func (o Operand) In(c Class) Operand { o.Class = c; return o }

// Reg returns the register of a KindReg operand.
func (o Operand) Reg() Reg { return Reg(o.Ref) }

// Block returns the block of a KindBlock operand.
func (o Operand) Block() Block { return Block(o.Ref) }

// Slot returns the slot of a KindSlot operand.
func (o Operand) Slot() Slot { return Slot(o.Ref) }

// IsDef reports whether the operand writes a register.
func (o Operand) IsDef() bool { return o.role&isDef != 0 }

// IsUse reports whether the operand reads a register.
func (o Operand) IsUse() bool { return o.Kind == KindReg && o.role&isDef == 0 }

// IsVirtual reports whether the operand is a virtual register.
func (o Operand) IsVirtual() bool { return o.Kind == KindReg && Reg(o.Ref) >= FirstVirtual }

// IsEarly reports whether [Operand.Early] was applied.
func (o Operand) IsEarly() bool { return o.role&isEarly != 0 }

// IsLate reports whether [Operand.Late] was applied.
func (o Operand) IsLate() bool { return o.role&isLate != 0 }

// FixedReg returns the register given to [Operand.Fixed], if any.
func (o Operand) FixedReg() (Reg, bool) { return Reg(o.Mod), o.role&isFixed != 0 }

// TiedTo returns the index given to [Operand.Tied], if any.
func (o Operand) TiedTo() (int, bool) { return int(o.Mod), o.role&isTied != 0 }

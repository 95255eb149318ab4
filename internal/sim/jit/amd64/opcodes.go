package amd64

import (
	"encoding/binary"

	"rivet/internal/sim/jit/host"
)

// Opcodes whose register operand is the destination, unless named otherwise.
const (
	Load       = 0x8b | sized
	Store      = 0x89 | sized // to the r/m operand
	AddTo      = 0x01 | sized // likewise
	Lea        = Opcode(0x8d)
	Test       = 0x85 | sized
	Xchg       = 0x87 | sized
	Xadd       = 0xc1 | escape | sized
	Cmpxchg    = 0xb1 | escape | sized
	Imul       = 0xaf | escape
	Popcnt     = 0xb8 | escape | repeat
	Tzcnt      = 0xbc | escape | repeat
	Lzcnt      = 0xbd | escape | repeat
	movzxByte  = 0xb6 | escape | fromByte
	movzxWord  = 0xb7 | escape
	movsxByte  = 0xbe | escape | fromByte
	movsxWord  = 0xbf | escape
	movsxDword = Opcode(0x63)
)

// BMI instructions. Shifts take the value as the r/m operand and the count as the second register.
const (
	Shlx = 0xf7 | map38 | p66
	Sarx = 0xf7 | map38 | pf3
	Shrx = 0xf7 | map38 | pf2
	Mulx = 0xf6 | map38 | pf2 // high, low, times RDX
	Rorx = 0xf0 | map3a | pf2
)

// Sized adds Wide to op if size is 8.
func (op VexOp) Sized(size int) VexOp {
	if size == 8 {
		return op | Wide
	}
	return op
}

// ALU is one of the two-operand arithmetic instructions.
type ALU uint8

// The arithmetic instructions.
const (
	Add ALU = 0
	Or  ALU = 1
	Adc ALU = 2
	Sbb ALU = 3
	And ALU = 4
	Sub ALU = 5
	Xor ALU = 6
	Cmp ALU = 7
)

// Arith computes dst = dst op src.
func (a *Assembler) Arith(op ALU, size int, dst Reg, src Operand) {
	a.Op(Opcode(op)<<3|3|sized, size, dst, src)
}

// ArithImm computes dst = dst op imm.
func (a *Assembler) ArithImm(op ALU, size int, dst Operand, imm int32) {
	if size > 1 && imm == int32(int8(imm)) {
		a.OpImm(0x83, size, Reg(op), dst, int64(imm), 1)
	} else {
		a.OpImm(0x81|sized, size, Reg(op), dst, int64(imm), min(size, 4))
	}
}

// TestImm sets the flags by o & imm.
func (a *Assembler) TestImm(size int, o Operand, imm int32) {
	a.OpImm(0xf7|sized, size, 0, o, int64(imm), min(size, 4))
}

// ImulImm computes dst = src * imm.
func (a *Assembler) ImulImm(size int, dst Reg, src Operand, imm int32) {
	a.OpImm(0x69, size, dst, src, int64(imm), 4)
}

// Unary is one of the one-operand instructions. Those that multiply and divide use RDX:RAX.
type Unary uint8

// The one-operand instructions.
const (
	Not Unary = 2 + iota
	Neg
	Mul
	ImulWide
	Div
	Idiv
)

// Unary encodes a one-operand instruction.
func (a *Assembler) Unary(op Unary, size int, o Operand) { a.Op(0xf7|sized, size, Reg(op), o) }

// Shift is a shift or rotation.
type Shift uint8

// The shifts.
const (
	Shl Shift = 4
	Shr Shift = 5
	Sar Shift = 7
)

// ShiftImm shifts o by a constant.
func (a *Assembler) ShiftImm(op Shift, size int, o Operand, count uint8) {
	a.OpImm(0xc1|sized, size, Reg(op), o, int64(count), 1)
}

// Copy copies a register or loads one, unless src is dst.
func (a *Assembler) Copy(size int, dst Reg, src Operand) {
	if !src.Is(dst) {
		a.Op(Load, size, dst, src)
	}
}

// MoveImm sets a register and leaves the flags alone.
func (a *Assembler) MoveImm(dst Reg, imm int64) {
	switch {
	case imm == int64(uint32(imm)):
		a.inOpcode(0xb8, 4, dst)
		a.number(imm, 4)
	case imm == int64(int32(imm)):
		a.StoreImm(8, R(dst), int32(imm))
	default:
		a.inOpcode(0xb8, 8, dst)
		a.number(imm, 8)
	}
}

func (a *Assembler) inOpcode(op Opcode, size int, r Reg) {
	if rex := byte(r)>>3 | byte(size)&8; rex != 0 {
		a.Bytes(0x40 | rex)
	}
	if op&escape != 0 {
		a.Bytes(0x0f)
	}
	a.Bytes(byte(op) | byte(r)&7)
}

// StoreImm stores a sign-extended constant.
func (a *Assembler) StoreImm(size int, dst Operand, imm int32) {
	a.OpImm(0xc7|sized, size, 0, dst, int64(imm), min(size, 4))
}

// Extend widens from bytes of src: with zeros, or with its sign to size bytes and zeros beyond.
func (a *Assembler) Extend(signed bool, size int, dst Reg, from int, src Operand) {
	switch {
	case from >= size || from == 4 && !signed:
		a.Op(Load, from, dst, src)
	case signed:
		a.Op([...]Opcode{movsxByte, movsxWord, movsxDword}[from/2], size, dst, src)
	default:
		a.Op([...]Opcode{movzxByte, movzxWord}[from/2], 4, dst, src)
	}
}

// Bswap reverses the bytes of a register.
func (a *Assembler) Bswap(size int, r Reg) { a.inOpcode(0xc8|escape, size, r) }

// SignToRDX fills RDX with the sign of RAX.
func (a *Assembler) SignToRDX(size int) { a.inOpcode(0x99, size, 0) }

// Pop pops a register.
func (a *Assembler) Pop(r Reg) { a.inOpcode(0x58, 4, r) }

// Lock makes the next instruction atomic.
func (a *Assembler) Lock() { a.Bytes(0xf0) }

// Return returns.
func (a *Assembler) Return() { a.Bytes(0xc3) }

// The conditions. Each lies beside its inverse.
const (
	Overflow Cond = iota
	NoOverflow
	Below
	AboveEqual
	Equal
	NotEqual
	BelowEqual
	Above
	Negative
	NotNegative
	Parity
	NoParity
	Less
	GreaterEqual
	LessEqual
	Greater

	Always = host.Always
)

// Set puts a condition into the low byte of dst.
func (a *Assembler) Set(c Cond, dst Reg) { a.Op(0x90|escape|fromByte|Opcode(c), 4, 0, R(dst)) }

// Cmov copies src to dst if c holds.
func (a *Assembler) Cmov(c Cond, size int, dst Reg, src Operand) {
	a.Op(0x40|escape|Opcode(c), size, dst, src)
}

// Jump jumps to target if c holds.
func (a *Assembler) Jump(c Cond, target int32) Link {
	if c == Always {
		a.Bytes(0xe9)
	} else {
		a.Bytes(0x0f, 0x80|byte(c))
	}
	return a.displacement(target)
}

// Call calls target.
func (a *Assembler) Call(target int32) Link {
	a.Bytes(0xe8)
	return a.displacement(target)
}

func (a *Assembler) displacement(target int32) Link {
	a.number(int64(target-a.Here()-4), 4)
	return Link(a.Here())
}

// JumpTo jumps to the address that o holds.
func (a *Assembler) JumpTo(o Operand) { a.Op(0xff, 4, 4, o) }

// Bind points a jump or call in a.Code at target.
func (a *Assembler) Bind(l Link, target int32) {
	binary.LittleEndian.PutUint32(a.Code[int32(l)-a.Origin-4:], uint32(target-int32(l)))
}

// Skip jumps, if c holds, over the at most 127 bytes that precede the matching call of Land.
func (a *Assembler) Skip(c Cond) int {
	if c == Always {
		a.Bytes(0xeb, 0)
	} else {
		a.Bytes(0x70|byte(c), 0)
	}
	return len(a.Code)
}

// Land ends a Skip.
func (a *Assembler) Land(skip int) { a.Code[skip-1] = byte(len(a.Code) - skip) }

// Align pads with instructions that do nothing, to a multiple of a power of two.
func (a *Assembler) Align(bytes int32) {
	nops := [...]string{
		"", "\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00",
		"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00",
	}
	for gap := -a.Here() & (bytes - 1); gap > 0; gap -= min(gap, 8) {
		a.Code = append(a.Code, nops[min(gap, 8)]...)
	}
}

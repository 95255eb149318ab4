// Package amd64 is the JIT's host on x86-64, and with its package native the one place that knows that processor.
//
// encode.go and the files of opcodes are an assembler. machine.go has the small pieces that the JIT asks for,
// runtime.go the way in and out, and the other files emit the operations of package specialise.
package amd64

import (
	"encoding/binary"

	"rivet/internal/sim/jit/host"
)

// These are the contract's.
type (
	Reg  = host.Reg
	Cond = host.Cond
	// A Link is the address just after a jump or call with a 32-bit displacement.
	Link = host.Link
)

// The registers.
const (
	RAX Reg = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	XMM0

	NoReg = host.NoReg
)

type form uint8

const (
	direct form = iota
	based
	absolute
)

// Operand is a register or a place in memory.
type Operand struct {
	form        form
	base, index Reg
	shift       uint8
	disp        int32
}

// R is a register as an operand.
func R(r Reg) Operand { return Operand{base: r} }

// Mem is the memory at base+disp.
func Mem(base Reg, disp int32) Operand { return Operand{based, base, NoReg, 0, disp} }

// Indexed is the memory at base+index<<shift+disp. Either register may be NoReg.
func Indexed(base, index Reg, shift uint8, disp int32) Operand {
	// As a base these two need a displacement, which makes a slower address.
	if base&7 == RBP && base != NoReg && index != NoReg && shift == 0 && disp == 0 {
		base, index = index, base
	}
	return Operand{based, base, index, shift, disp}
}

// At is the memory at an address, counted as [Assembler.Here] counts.
func At(address int32) Operand { return Operand{form: absolute, disp: address} }

// Plus returns a memory operand so many bytes further on.
func (o Operand) Plus(bytes int32) Operand { o.disp += bytes; return o }

// Is reports whether o is the register r.
func (o Operand) Is(r Reg) bool { return o.form == direct && o.base == r }

// Register returns the register that o is, if it is one.
func (o Operand) Register() (Reg, bool) { return o.base, o.form == direct }

// extension returns the X and B bits of a prefix.
func (o Operand) extension() (bits byte) {
	if o.form != absolute && o.base != NoReg {
		bits = byte(o.base) >> 3 & 1
	}
	if o.form == based && o.index != NoReg {
		bits |= byte(o.index) >> 2 & 2
	}
	return bits
}

// Assembler appends instructions to Code, which is to run at Origin.
type Assembler struct {
	Code   []byte
	Origin int32
}

// Here returns the address of the next instruction.
func (a *Assembler) Here() int32 { return a.Origin + int32(len(a.Code)) }

// Bytes appends bytes as they are.
func (a *Assembler) Bytes(bytes ...byte) { a.Code = append(a.Code, bytes...) }

func (a *Assembler) number(value int64, size int) {
	a.Code = binary.LittleEndian.AppendUint64(a.Code, uint64(value))
	a.Code = a.Code[:len(a.Code)-8+size]
}

// modRM encodes the operands of an instruction that ends with so many bytes of immediate.
func (a *Assembler) modRM(reg Reg, o Operand, trailing int) {
	r := byte(reg) & 7 << 3
	switch o.form {
	case direct:
		a.Code = append(a.Code, 0xc0|r|byte(o.base)&7)
		return
	case absolute:
		a.Code = append(a.Code, r|5)
		a.number(int64(o.disp-(a.Here()+4+int32(trailing))), 4)
		return
	}
	mod, size, base := byte(0x80), 4, byte(o.base)&7
	switch {
	case o.base == NoReg:
		mod, base = 0, 5
	case o.disp == 0 && base != 5:
		mod, size = 0, 0
	case o.disp == int32(int8(o.disp)):
		mod, size = 0x40, 1
	}
	switch {
	case o.index != NoReg:
		a.Code = append(a.Code, mod|r|4, o.shift<<6|byte(o.index)&7<<3|base)
	case base == 4 || o.base == NoReg:
		a.Code = append(a.Code, mod|r|4, 4<<3|base)
	default:
		a.Code = append(a.Code, mod|r|base)
	}
	a.number(int64(o.disp), size)
}

// Opcode is an instruction without a VEX prefix: its last byte, and above that the flags below.
type Opcode uint32

const (
	escape   Opcode = 1 << (8 + iota) // 0f
	repeat                            // f3
	sized                             // one less if the operands are bytes
	fromByte                          // the r/m operand is a byte whatever the size
)

// Op encodes op with operands of size bytes. reg is a register or an opcode extension.
func (a *Assembler) Op(op Opcode, size int, reg Reg, o Operand) { a.OpImm(op, size, reg, o, 0, 0) }

// OpImm is Op followed by an immediate of immSize bytes.
func (a *Assembler) OpImm(op Opcode, size int, reg Reg, o Operand, imm int64, immSize int) {
	if size == 2 {
		a.Code = append(a.Code, 0x66)
	}
	if op&repeat != 0 {
		a.Code = append(a.Code, 0xf3)
	}
	rex := o.extension() | byte(reg)>>1&4 | byte(size)&8
	// Without a prefix, registers 4 to 7 would name the second bytes of the first four.
	if rex != 0 || size == 1 && reg >= RSP || (size == 1 || op&fromByte != 0) && o.form == direct && o.base >= RSP {
		a.Code = append(a.Code, 0x40|rex)
	}
	if op&escape != 0 {
		a.Code = append(a.Code, 0x0f)
	}
	if size == 1 && op&sized != 0 {
		op--
	}
	a.Code = append(a.Code, byte(op))
	a.modRM(reg, o, immSize)
	if immSize != 0 {
		a.number(imm, immSize)
	}
}

// VexOp is an instruction with a VEX prefix: its last byte, and above that the flags below.
type VexOp uint32

const (
	p66, pf3, pf2       VexOp = 1 << 8, 2 << 8, 3 << 8
	map0f, map38, map3a VexOp = 1 << 10, 2 << 10, 3 << 10
	// Wide sets VEX.W: 64-bit general registers, or 64-bit lanes for some instructions.
	Wide VexOp = 1 << 12
	// Long sets VEX.L: 256-bit registers.
	Long VexOp = 1 << 13
)

// Vex encodes op. An instruction without a second register takes 0 for it.
func (a *Assembler) Vex(op VexOp, reg, second Reg, o Operand) { a.vex(op, reg, second, o, 0) }

// VexImm is Vex followed by a byte.
func (a *Assembler) VexImm(op VexOp, reg, second Reg, o Operand, imm uint8) {
	a.vex(op, reg, second, o, 1)
	a.Code = append(a.Code, imm)
}

func (a *Assembler) vex(op VexOp, reg, second Reg, o Operand, trailing int) {
	r, xb := ^byte(reg)&8<<4, o.extension()
	last := ^byte(second)&15<<3 | byte(op>>11)&4 | byte(op>>8)&3
	if space := byte(op>>10) & 3; xb == 0 && space == 1 && op&Wide == 0 {
		a.Code = append(a.Code, 0xc5, r|last, byte(op))
	} else {
		a.Code = append(a.Code, 0xc4, r|^xb&3<<5|space, byte(op>>5)&0x80|last, byte(op))
	}
	a.modRM(reg, o, trailing)
}

package model

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
)

// OperandKind says how an operand is written and what its value means.
type OperandKind uint8

// The kinds of operand.
const (
	XReg      OperandKind = iota // an integer register; the value is its number
	FReg                         // a float register
	VReg                         // a vector register
	OwnReg                       // a register of a file of an extension's own
	Imm                          // a number
	PCRel                        // a label; the value is its distance from the instruction
	Enum                         // one of Operand.Names: a rounding mode, a fence set, the vector mask
	CSRNumber                    // a CSR, by name or number
	VTypeImm                     // a vtype, written as in "e32, m1, ta, ma"
)

// IsRegister reports whether operands of the kind name a register.
func (k OperandKind) IsRegister() bool { return k <= OwnReg }

// Role is the part that a predeclared operand plays beyond its value.
type Role uint8

// The roles.
const (
	NoRole       Role = iota
	RoundingRole      // `rm`: a rounding mode, 7 for the one in frm
	MaskRole          // `vm`: 0 is written v0.t and masks the instruction; 1 is left out
)

// Operand is a declared operand. Instructions share it.
//
// Everywhere in this package the value of an operand is the one that assembly shows: a register's
// number from 0 to 31 (also where the encoding holds three bits), an offset in bytes.
type Operand struct {
	Name string
	Kind OperandKind
	File *RegisterFile // of a register; otherwise nil
	Role Role
	// Bits and Signed give the operand's type. Bits counts the low bits that Align makes zero.
	Bits   int
	Signed bool
	// Values lie from Min to Max and are multiples of Align, a power of two. A register operand
	// with Min == Max, such as the sp of c.lwsp, is written but takes no bits. A u64 operand takes
	// every int64, as a bit pattern.
	Min, Max, Align int64
	// Wrap, if not zero, says that a negative value is written as an unsigned number of Wrap
	// bits, as c.lui's is. Min and Max then bound the value before that.
	Wrap int
	// Pair marks an even register that stands for itself and the next. Both halves of x0 are x0.
	Pair bool
	// Names spells each value of an Enum; "" is a value without a spelling.
	Names []string
	// Floats says that some names are float constants, which assembly may spell in any way.
	Floats bool
	// An Optional operand comes last. It may be left out, with its comma, and is then Default.
	Optional bool
	Default  int64

	Bias     int64 // subtracted before encoding, as 8 is from the register of a compressed form
	Computed bool  // the width depends on xlen, so an encoding may name bits above it
}

// Choice returns the value of an Enum that has a name, given in lower case, or -1.
func (o *Operand) Choice(name string) int64 {
	if i := slices.Index(o.Names, name); i >= 0 || !o.Floats {
		return int64(i)
	}
	x, err := strconv.ParseFloat(name, 64)
	return int64(slices.IndexFunc(o.Names, func(known string) bool {
		y, notFloat := strconv.ParseFloat(known, 64)
		return err == nil && notFloat == nil && x == y
	}))
}

// ValueBits returns the width of the operand's value in a behaviour, which may be more than is encoded.
func (o *Operand) ValueBits() int {
	switch {
	case o.Wrap != 0:
		return o.Wrap
	case o.Bias != 0:
		return bits.Len64(uint64(o.Max))
	}
	return o.Bits
}

// Span returns how many registers the operand stands for: two for a pair, else one.
func (o *Operand) Span() int {
	if o.Pair {
		return 2
	}
	return 1
}

// Fits reports whether the operand can hold a value. Instr.Allows also applies `where` rules.
func (o *Operand) Fits(value int64) bool {
	if o.Wrap != 0 {
		if value>>o.Wrap != 0 {
			return false
		}
		value = signExtend(value, o.Wrap)
	}
	if value < o.Min || value > o.Max || value&(o.Align-1) != 0 {
		return false
	}
	return o.Kind != Enum || o.Names[value] != "" || o.Optional && value == o.Default
}

// Range describes the values that fit, to follow "must be" in an error.
func (o *Operand) Range() string {
	switch {
	case o.Kind == Enum:
		list := ""
		for _, name := range o.Names {
			if name != "" {
				list += ", " + name
			}
		}
		return "one of" + list[1:]
	case o.Kind.IsRegister() && o.Min == o.Max:
		return o.File.Names[o.Min]
	case o.Kind.IsRegister():
		what := "a register"
		if o.Pair {
			what = "an even register"
		}
		return fmt.Sprintf("%s from %s%d to %[2]s%[4]d", what, o.File.Name, o.Min, o.Max)
	case o.Wrap != 0:
		return fmt.Sprintf("from 0 to %d or from %#x to %#x", o.Max, 1<<o.Wrap+o.Min, 1<<o.Wrap-1)
	case o.Align > 1:
		return fmt.Sprintf("a multiple of %d from %d to %d", o.Align, o.Min, o.Max)
	}
	return fmt.Sprintf("from %d to %d", o.Min, o.Max)
}

// Value returns the value that the gathered bits of an encoding stand for.
func (o *Operand) Value(bits int64) int64 {
	if o.Signed {
		bits = signExtend(bits, o.Bits)
	}
	if o.Wrap != 0 {
		bits &= 1<<o.Wrap - 1
	}
	return bits + o.Bias
}

func signExtend(value int64, bits int) int64 { return value << (64 - bits) >> (64 - bits) }

// EncodedBits returns the bits of the operand that an encoding must hold.
func (o *Operand) EncodedBits() uint64 { return (1<<o.Bits - 1) &^ uint64(o.Align-1) }

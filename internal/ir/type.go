package ir

import (
	"fmt"
	"strings"
)

// Type is the type of a value, packed so that it compares with == and needs no table:
// a kind in bits 0-2, a width in 3-16, a lane count in 17-30 and "scalable" in 31.
// A pointer's width field holds its address space too. An aggregate holds an index instead.
type Type uint32

// Kind classifies a type, or the lanes of a vector type.
type Kind uint8

// The kinds.
const (
	KindVoid Kind = iota
	KindInt
	KindFloat // IEEE 754 binary16, 32, 64 or 128
	KindBFloat
	KindPtr
	KindAggregate
	KindFlags // the condition flags of a core that has them; with a width, see Own
	KindToken // LLVM's token and metadata operands, which carry no bits
)

const (
	widthShift  = 3
	spaceShift  = 10
	lanesShift  = 17
	scalableBit = 1 << 31
)

// The limits of the packing.
const (
	MaxIntBits = 1<<14 - 1
	MaxLanes   = 1<<14 - 1
	MaxSpace   = 1<<7 - 1
)

// FarSpace is the address space whose pointers may be wider than a register.
const FarSpace = 1

// Common types.
const (
	Void      = Type(KindVoid)
	I1        = Type(KindInt) | 1<<widthShift
	I8        = Type(KindInt) | 8<<widthShift
	I16       = Type(KindInt) | 16<<widthShift
	I32       = Type(KindInt) | 32<<widthShift
	I64       = Type(KindInt) | 64<<widthShift
	I128      = Type(KindInt) | 128<<widthShift
	F16       = Type(KindFloat) | 16<<widthShift
	F32       = Type(KindFloat) | 32<<widthShift
	F64       = Type(KindFloat) | 64<<widthShift
	F128      = Type(KindFloat) | 128<<widthShift
	BF16      = Type(KindBFloat) | 16<<widthShift
	FlagsType = Type(KindFlags)
	Token     = Type(KindToken)
)

// Int returns the integer type of 1 to MaxIntBits bits.
func Int(bits int) Type { return Type(KindInt) | Type(bits)<<widthShift }

// Float returns the IEEE type of 16, 32, 64 or 128 bits.
func Float(bits int) Type { return Type(KindFloat) | Type(bits)<<widthShift }

// Ptr returns the type of pointers of 32 or 64 bits into an address space.
func Ptr(space, bits int) Type {
	return Type(KindPtr) | Type(bits)<<widthShift | Type(space)<<spaceShift
}

// Own returns the type of a value of at most 64 bits in a register file that only described instructions reach. Beside
// an OpInstr, only an OpPhi can take or give one.
func Own(file, bits int) Type {
	return Type(KindFlags) | Type(bits)<<widthShift | Type(file)<<spaceShift
}

// IsOwn reports whether t was made by Own.
func (t Type) IsOwn() bool { return t.Kind() == KindFlags && t != FlagsType }

// OwnFile returns the file that Own was given.
func (t Type) OwnFile() int { return t.Space() }

// Vector returns <lanes x elem>, or <vscale x lanes x elem>.
func Vector(elem Type, lanes int, scalable bool) Type {
	t := elem | Type(lanes)<<lanesShift
	if scalable {
		t |= scalableBit
	}
	return t
}

// Kind returns the kind of t, or of its lanes.
func (t Type) Kind() Kind { return Kind(t & 7) }

// Bits returns the width of a scalar, or of one lane of a vector; 0 for anything else.
func (t Type) Bits() int {
	switch t.Kind() {
	case KindPtr, KindFlags:
		return int(t>>widthShift) & (1<<(spaceShift-widthShift) - 1)
	case KindAggregate:
		return 0
	}
	return int(t>>widthShift) & MaxIntBits
}

// Space returns the address space of a pointer.
func (t Type) Space() int { return int(t>>spaceShift) & MaxSpace }

// Lanes returns the lane count of a vector (for vscale 1 if it is scalable), and 0 for other types.
func (t Type) Lanes() int {
	if t.IsAggregate() {
		return 0
	}
	return int(t>>lanesShift) & MaxLanes
}

// IsVector reports whether t is a fixed or scalable vector.
func (t Type) IsVector() bool { return t>>lanesShift != 0 && !t.IsAggregate() }

// IsScalable reports whether t is a vector whose length is a multiple of vscale.
func (t Type) IsScalable() bool { return t&scalableBit != 0 && !t.IsAggregate() }

// IsInt reports whether t is a scalar integer.
func (t Type) IsInt() bool { return t.Kind() == KindInt && t>>lanesShift == 0 }

// IsFloat reports whether t is a scalar float, bfloat included.
func (t Type) IsFloat() bool {
	return (t.Kind() == KindFloat || t.Kind() == KindBFloat) && t>>lanesShift == 0
}

// IsPtr reports whether t is a scalar pointer.
func (t Type) IsPtr() bool { return t.Kind() == KindPtr && t>>lanesShift == 0 }

// IsAggregate reports whether t is a struct, an array or a tuple.
func (t Type) IsAggregate() bool { return t.Kind() == KindAggregate }

// Elem returns the type of a vector's lanes, and any other type unchanged.
func (t Type) Elem() Type {
	if t.IsAggregate() {
		return t
	}
	return t & (1<<lanesShift - 1)
}

// WithElem returns a type of the shape of t, scalar or vector, with lanes of type elem.
func (t Type) WithElem(elem Type) Type { return t&^t.Elem() | elem }

// WithLanes returns the vector type t with another lane count.
func (t Type) WithLanes(lanes int) Type { return Vector(t.Elem(), lanes, t.IsScalable()) }

// AsInt returns the integer type, scalar or vector, of the shape and width of t.
func (t Type) AsInt() Type { return t.WithElem(Int(t.Bits())) }

// TotalBits returns the width of a scalar or of a whole vector (for vscale 1).
func (t Type) TotalBits() int { return t.Bits() * max(t.Lanes(), 1) }

// String spells the type as LLVM does.
func (t Type) String() string {
	switch {
	case t.IsOwn():
		return fmt.Sprintf("file%d.i%d", t.OwnFile(), t.Bits())
	case t.IsAggregate():
		return t.Aggregate().String()
	case t.IsScalable():
		return fmt.Sprintf("<vscale x %d x %s>", t.Lanes(), t.Elem())
	case t.IsVector():
		return fmt.Sprintf("<%d x %s>", t.Lanes(), t.Elem())
	case t.IsInt():
		return fmt.Sprintf("i%d", t.Bits())
	case t.IsPtr() && t.Space() != 0:
		return fmt.Sprintf("ptr addrspace(%d)", t.Space())
	case t.IsPtr():
		return "ptr"
	}
	switch t {
	case F16:
		return "half"
	case BF16:
		return "bfloat"
	case F32:
		return "float"
	case F64:
		return "double"
	case F128:
		return "fp128"
	case FlagsType:
		return "flags"
	case Token:
		return "token"
	}
	return "void"
}

func (a *Aggregate) String() string {
	switch a.Shape {
	case ShapeArray:
		return fmt.Sprintf("[%d x %s]", a.Len, a.fields[0])
	case ShapeVectorTuple:
		return fmt.Sprintf(`target(%q, %s, %d)`, a.name, a.fields[0], a.Len)
	}
	names := make([]string, len(a.fields))
	for i, field := range a.fields {
		names[i] = field.String()
	}
	text := "{ " + strings.Join(names, ", ") + " }"
	if a.Shape == ShapePacked {
		return "<" + text + ">"
	}
	return text
}

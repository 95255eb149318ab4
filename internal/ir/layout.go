package ir

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
)

// Layout says how a module's types lie in memory, which is always little-endian.
type Layout struct {
	PointerBits int               // in address space 0, and in any space but FarSpace
	FarBits     int               // in FarSpace
	MaxIntAlign int64             // the alignment of integers wider than 64 bits
	Exceptions  *LayoutExceptions // nil for most modules
}

// LayoutExceptions is what a module's data layout says beyond the usual.
type LayoutExceptions struct {
	PointerBits map[int]int    // by address space
	Align       map[Type]int64 // by AlignmentClass
}

// AlignmentClass returns one type for all that a data layout gives the same alignment: vectors go by their
// whole width, and integers by the next power of two.
func AlignmentClass(t Type) Type {
	switch {
	case t.IsVector():
		return Vector(I1, min(t.TotalBits(), MaxLanes), false)
	case t.IsInt() && t.Bits() <= 64:
		return Int(max(8, 1<<bits.Len(uint(t.Bits()-1))))
	}
	return t
}

// Equal reports whether two layouts say the same.
func (l Layout) Equal(other Layout) bool { return reflect.DeepEqual(l, other) }

// LayoutFor returns the usual layout for pointers of a width: far pointers have 64 bits, and no integer is aligned
// to more than two pointers.
func LayoutFor(pointerBits int) Layout {
	return Layout{PointerBits: pointerBits, FarBits: 64, MaxIntAlign: int64(2 * pointerBits / 8)}
}

// Ptr returns the type of pointers into an address space.
func (l Layout) Ptr(space int) Type {
	if space == FarSpace {
		return Ptr(space, l.FarBits)
	}
	if l.Exceptions != nil && l.Exceptions.PointerBits[space] != 0 {
		return Ptr(space, l.Exceptions.PointerBits[space])
	}
	return Ptr(space, l.PointerBits)
}

// StoreSize returns how many bytes a store of t writes (for vscale 1).
func StoreSize(t Type) int64 {
	if t.IsAggregate() {
		return t.Aggregate().Size
	}
	return int64(t.TotalBits()+7) / 8
}

// Align returns the ABI alignment of t in bytes.
func (l Layout) Align(t Type) int64 {
	if t.IsAggregate() {
		return t.Aggregate().Align
	}
	if l.Exceptions != nil {
		if stated := l.Exceptions.Align[AlignmentClass(t)]; stated != 0 {
			return stated
		}
	}
	natural := int64(1) << bits.Len64(uint64(max(StoreSize(t), 1)-1))
	if t.IsInt() && natural > 8 {
		return l.MaxIntAlign
	}
	return natural
}

// Size returns the distance between neighbours of type t in an array (for vscale 1).
func (l Layout) Size(t Type) int64 { return AlignUp(StoreSize(t), l.Align(t)) }

// AlignUp rounds n up to a multiple of align, a power of two.
func AlignUp(n, align int64) int64 { return (n + align - 1) &^ (align - 1) }

// Shape tells the kinds of aggregate apart.
type Shape uint8

// The shapes.
const (
	ShapeStruct Shape = iota
	ShapePacked
	ShapeArray
	ShapeVectorTuple // the operand of a segment load or store: Len vectors in adjacent registers
)

// Aggregate describes a type made of others. It never changes.
type Aggregate struct {
	Shape       Shape
	Len         int64
	Size, Align int64
	name        string  // of a vector tuple, which each target has its own type for
	fields      []Type  // one entry if all are alike
	offsets     []int64 // nil if all are alike
}

// Field returns the type of member i.
func (a *Aggregate) Field(i int) Type {
	if a.Shape >= ShapeArray {
		return a.fields[0]
	}
	return a.fields[i]
}

// Offset returns where member i starts.
func (a *Aggregate) Offset(i int) int64 {
	if a.Shape >= ShapeArray {
		return int64(i) * (a.Size / max(a.Len, 1))
	}
	return a.offsets[i]
}

// Struct returns the struct type with these fields.
func (l Layout) Struct(packed bool, fields ...Type) Type {
	a := Aggregate{Len: int64(len(fields)), Align: 1, fields: slices.Clone(fields), offsets: make([]int64, len(fields))}
	if packed {
		a.Shape = ShapePacked
	}
	for i, field := range fields {
		if !packed {
			a.Size = AlignUp(a.Size, l.Align(field))
			a.Align = max(a.Align, l.Align(field))
		}
		a.offsets[i] = a.Size
		a.Size += l.Size(field)
	}
	a.Size = AlignUp(a.Size, a.Align)
	return intern(&a)
}

// Array returns [count x elem]. The caller makes sure that its size does not overflow.
func (l Layout) Array(elem Type, count int64) Type {
	return intern(&Aggregate{Shape: ShapeArray, Len: count, Size: count * l.Size(elem), Align: l.Align(elem), fields: []Type{elem}})
}

// Tuple returns the type of an instruction with several results.
func Tuple(results ...Type) Type { return LayoutFor(32).Struct(false, results...) }

// VectorTuple returns LLVM's target(name, part, count).
func VectorTuple(name string, part Type, count int) Type {
	size := int64(count) * max(StoreSize(part), 8)
	return intern(&Aggregate{Shape: ShapeVectorTuple, Len: int64(count), Size: size, Align: 8, name: name, fields: []Type{part}})
}

// Aggregate returns the description of an aggregate type.
func (t Type) Aggregate() *Aggregate { return (*aggregates.all.Load())[t>>widthShift] }

// Aggregates are interned for the whole process, so that a Type means the same in every module and
// behaviour. Their numbers depend on the order of arrival, so nothing may sort by them.
var aggregates struct {
	sync.Mutex
	byKey map[string]Type
	all   atomic.Pointer[[]*Aggregate]
}

func intern(a *Aggregate) Type {
	key := append(make([]byte, 0, 64), byte(a.Shape))
	for _, n := range [...]int64{a.Len, a.Size, a.Align} {
		key = binary.AppendVarint(key, n)
	}
	for i, field := range a.fields {
		key = binary.AppendUvarint(key, uint64(field))
		key = binary.AppendVarint(key, a.Offset(i))
	}
	key = append(key, a.name...)
	aggregates.Lock()
	defer aggregates.Unlock()
	if t, ok := aggregates.byKey[string(key)]; ok {
		return t
	}
	var all []*Aggregate
	if aggregates.byKey == nil {
		aggregates.byKey = map[string]Type{}
	} else {
		all = *aggregates.all.Load()
	}
	t := Type(KindAggregate) | Type(len(all))<<widthShift
	all = append(all, a)
	aggregates.all.Store(&all)
	aggregates.byKey[string(key)] = t
	return t
}

package ir

import (
	"math"
	"math/big"
	"math/bits"

	"rivet/internal/base/reuse"
)

// Const returns the constant of type t, the same Value each time. An integer is cut to its width
// and sign-extended; a float is given by its bits; a vector has the value in every lane.
func (f *Func) Const(t Type, value int64) Value {
	switch width := t.Bits(); {
	case width == 0 || width >= 64:
	case t.Kind() == KindInt || t.Kind() == KindPtr:
		value = SignExtend(value, width)
	default:
		value = int64(ZeroExtend(value, width))
	}
	return f.interned(OpConst, t, value)
}

// Bool returns an i1 constant.
func (f *Func) Bool(value bool) Value {
	if value {
		return f.Const(I1, -1)
	}
	return f.Const(I1, 0)
}

// FloatConst returns a constant of type F32 or F64, or a vector of one.
func (f *Func) FloatConst(t Type, value float64) Value {
	if t.Bits() == 32 {
		return f.Const(t, int64(math.Float32bits(float32(value))))
	}
	return f.Const(t, int64(math.Float64bits(value)))
}

// BigConst returns the constant of type t with the low bits of value, in two's complement.
func (f *Func) BigConst(t Type, value *big.Int) Value {
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(t.Bits()))
	unsigned := new(big.Int).Mod(value, modulus)
	signed := unsigned
	if unsigned.Bit(t.Bits()-1) != 0 {
		signed = modulus.Sub(unsigned, modulus)
	}
	if signed.IsInt64() {
		return f.Const(t, signed.Int64())
	}
	f.wide = append(f.wide, unsigned)
	return f.NewValue(Inst{Op: OpWideConst, Type: t, Aux: int64(len(f.wide) - 1)})
}

// BigValue returns the bits of an OpConst or OpWideConst as an unsigned number, not to be changed.
func (f *Func) BigValue(v Value) *big.Int {
	in := f.Inst(v)
	if in.Op == OpWideConst {
		return f.wide[in.Aux]
	}
	value := big.NewInt(in.Aux)
	return value.Mod(value, new(big.Int).Lsh(big.NewInt(1), uint(in.Type.Bits())))
}

// Undef returns the undefined value of type t.
func (f *Func) Undef(t Type) Value { return f.interned(OpUndef, t, 0) }

// Address returns the address of a symbol plus an offset, as a value of type t.
func (f *Func) Address(t Type, sym Sym, offset int32) Value {
	return f.interned(OpGlobal, t, int64(offset)<<32|int64(uint32(sym)))
}

// ConstValue returns the Aux of v, and whether v is an OpConst.
func (f *Func) ConstValue(v Value) (int64, bool) {
	in := &f.Insts[v]
	return in.Aux, in.Op == OpConst
}

// IsConst reports whether v is an OpConst with this sign-extended value.
func (f *Func) IsConst(v Value, value int64) bool {
	in := &f.Insts[v]
	return in.Op == OpConst && in.Aux == value
}

// SignExtend returns the low width bits of value as a signed number. Width is from 1 to 64.
func SignExtend(value int64, width int) int64 { return value << (64 - width) >> (64 - width) }

// ZeroExtend returns the low width bits of value. Width is from 0 to 64.
func ZeroExtend(value int64, width int) uint64 { return uint64(value) & LowMask(width) }

// LowMask returns width one bits.
func LowMask(width int) uint64 { return 1<<uint(width) - 1 }

// Log2 returns the logarithm of a positive number, rounded down.
func Log2(n int) int { return bits.Len(uint(n)) - 1 }

// IsPowerOfTwo reports whether a positive number is one.
func IsPowerOfTwo(n int) bool { return n&(n-1) == 0 }

// NextPowerOfTwo returns the least power of two that is at least a positive number.
func NextPowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// ExactLog2 returns the exponent of a power of two, and -1 for any other number.
func ExactLog2(n uint64) int {
	if bits.OnesCount64(n) != 1 {
		return -1
	}
	return bits.TrailingZeros64(n)
}

// constantTable is an open-addressed set of a function's constants.
type constantTable struct {
	slots []Value
	used  int
}

func (c *constantTable) reset() { c.slots, c.used = reuse.Zeroed(c.slots, 32), 0 }

func (f *Func) interned(op Op, t Type, aux int64) Value {
	slot := f.constantSlot(op, t, aux)
	if *slot != None {
		return *slot
	}
	v := f.NewValue(Inst{Op: op, Type: t, Aux: aux})
	*slot = v
	if c := &f.constants; 2*(c.used+1) > len(c.slots) {
		// The old slots move past the end of the new ones, so that growing reuses memory too.
		size := 4 * len(c.slots)
		all := append(c.slots, make([]Value, size)...)
		old := all[size:]
		copy(old, c.slots)
		c.slots = all[:size]
		clear(c.slots)
		for _, known := range old {
			if in := &f.Insts[known]; known != None {
				*f.constantSlot(in.Op, in.Type, in.Aux) = known
			}
		}
	}
	f.constants.used++
	return v
}

func (f *Func) constantSlot(op Op, t Type, aux int64) *Value {
	slots := f.constants.slots
	hash := (uint64(aux) ^ uint64(aux)>>29 + uint64(t)<<7 + uint64(op)) * 0x9e3779b97f4a7c15 >> 36
	for mask := uint64(len(slots) - 1); ; hash++ {
		slot := &slots[hash&mask]
		if in := &f.Insts[*slot]; *slot == None || in.Aux == aux && in.Type == t && in.Op == op {
			return slot
		}
	}
}

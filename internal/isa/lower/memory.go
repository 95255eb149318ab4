package lower

import (
	"math/bits"

	"rivet/internal/isa/declare"

	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// access is mem.T[address] or far.T[address].
type access struct {
	t       declare.Type
	space   int
	address ir.Value // an integer
}

// memoryAccess lowers the address of e, if e names memory.
func (l *lowerer) memoryAccess(e *syntax.Expr) (access, bool) {
	if e.Kind != syntax.Index || e.X.Kind != syntax.Member {
		return access{}, false
	}
	var a access
	address := l.ux()
	if space := l.substitute(e.X.X); l.isBuiltin(space, "far") {
		a.space, address = ir.FarSpace, declare.Unsigned(64)
	} else if !l.isBuiltin(space, "mem") {
		return a, false
	}
	if a.t = l.typeOf(e.X.Y); a.t.Bits%8 != 0 {
		panic(e.X.Y.Errorf("memory is accessed in whole bytes, which %s is not", a.t))
	}
	a.address = l.coerce(l.integer(l.only(e)), address, e.Args[0], false)
	return a, true
}

func (l *lowerer) pointer(a access, offset int) ir.Value {
	address := a.address
	if offset != 0 {
		address = l.opImm(ir.OpAdd, address, offset)
	}
	return l.b.Op(ir.OpIntToPtr, ir.Ptr(a.space, l.f.Type(address).Bits()), address)
}

// pieces cuts an access into ones of 64, 32, 16 or 8 bits, so that no tool meets another size.
func (a access) pieces(yield func(low, width int) bool) {
	for low := 0; low < a.t.Bits; {
		width := min(1<<(bits.Len(uint(a.t.Bits-low))-1), 64)
		if !yield(low, width) {
			return
		}
		low += width
	}
}

func (l *lowerer) memoryPlace(a access) place {
	return place{t: a.t, read: func() ir.Value { return l.load(a) }, write: func(v ir.Value) { l.store(a, v) }}
}

func (l *lowerer) load(a access) ir.Value {
	whole := ir.None
	for low, width := range a.pieces {
		piece := l.effect(ir.Inst{Op: ir.OpLoad, Type: declare.Type{Class: a.t.Class, Bits: width}.IR()}, l.pointer(a, low/8))
		if low == 0 {
			whole = piece
		} else {
			whole = l.concat(piece, whole)
		}
	}
	return whole
}

func (l *lowerer) store(a access, v ir.Value) {
	for low, width := range a.pieces {
		piece := v
		if width < a.t.Bits {
			piece = l.extract(v, low, width)
		} else if l.f.Op(v) == ir.OpBitcast {
			piece = l.f.Arg(v, 0)
		}
		l.effect(ir.Inst{Op: ir.OpStore}, l.pointer(a, low/8), piece)
	}
}

// atomicAccess lowers the first argument of an atomic built-in.
func (l *lowerer) atomicAccess(e *syntax.Expr) (access, ir.Inst) {
	a, ok := l.memoryAccess(e.Args[0])
	if size := a.t.Bits; !ok || a.t.Float() || size > 64 || size&(size-1) != 0 {
		panic(e.Args[0].Start().Errorf("%s works on an integer of 8, 16, 32 or 64 bits in memory, as in mem.u32[address]", e.X))
	}
	return a, ir.Inst{Align: uint8(bits.TrailingZeros(uint(a.t.Bits / 8))), Order: ir.SeqCst}
}

func (l *lowerer) atomicOperand(a access, e *syntax.Expr) ir.Value {
	return l.coerce(l.integer(e), a.t, e, false)
}

func (l *lowerer) ordering(e *syntax.Expr) ir.Ordering {
	return [...]ir.Ordering{ir.Monotonic, ir.Release, ir.Acquire, ir.SeqCst}[l.position(e, "the aq and rl bits", 3)]
}

// atomic lowers atomic_OPERATION(place, value), with the aq and rl bits as an optional third argument.
func (l *lowerer) atomic(operation string, e *syntax.Expr) value {
	a, in := l.atomicAccess(e)
	in.Op, in.Type = ir.OpAtomicRMW, a.t.IR()
	switch operation {
	case "swap":
		in.Sub = ir.RMWXchg
	case "add":
		in.Sub = ir.RMWAdd
	case "and":
		in.Sub = ir.RMWAnd
	case "or":
		in.Sub = ir.RMWOr
	case "xor":
		in.Sub = ir.RMWXor
	case "min":
		in.Sub = bySign(a.t, ir.RMWMin, ir.RMWUMin)
	case "max":
		in.Sub = bySign(a.t, ir.RMWMax, ir.RMWUMax)
	}
	if len(e.Args) == 3 {
		in.Order = l.ordering(e.Args[2])
	}
	return ofType(a.t, l.effect(in, l.pointer(a, 0), l.atomicOperand(a, e.Args[1])))
}

// compareSwap lowers compare_swap(place, expected, new), which gives the old value. It too may take the aq and rl bits.
func (l *lowerer) compareSwap(e *syntax.Expr) value {
	a, in := l.atomicAccess(e)
	in.Op, in.Type = ir.OpCmpXchg, ir.Tuple(a.t.IR(), ir.I1)
	if len(e.Args) == 4 {
		in.Order = l.ordering(e.Args[3])
	}
	pointer, expected, replacement := l.pointer(a, 0), l.atomicOperand(a, e.Args[1]), l.atomicOperand(a, e.Args[2])
	return ofType(a.t, l.guarded(func() ir.Value { return l.b.Extract(l.b.Emit(in, pointer, expected, replacement), 0) }))
}

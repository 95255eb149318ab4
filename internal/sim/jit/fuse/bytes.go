package fuse

import (
	"math/bits"

	"rivet/internal/sim/specialise"
)

// Code that may not assume alignment loads bytes and puts them together. The host loads the word.

// loaded describes a value whose bytes are each zero or a byte of memory, all from one epoch.
type loaded struct {
	base  Var
	epoch int32
	// lanes has a bit for each byte that comes from memory. It is zero if the value is not of this kind.
	lanes uint8
	// offsets holds their places from the base.
	offsets [8]int16
	// word says that this describes only the low four bytes.
	word bool
}

// seenBy returns what an operation that reads size bytes of v knows of them.
func (f *Fuser) seenBy(v Var, size uint8) (b loaded) {
	if isValue(v) {
		b = f.value(v).bytes
	}
	if size == 4 {
		b.lanes, b.word = b.lanes&0xf, false
	} else if b.word {
		b.lanes = 0
	}
	return b
}

func (f *Fuser) loadedBy(x *value) (b loaded) {
	op := &x.op
	switch count, isConstant := f.unit.Constant(op.Args[1]); {
	case op.Float:
	case op.Code == specialise.Load && op.From >= 4 && f.seenBy(x.readsBack, op.From).lanes != 0:
		b = f.seenBy(x.readsBack, op.From)
		b.word = op.Signed && op.From == 4
	case op.Code == specialise.Load && isValue(op.Args[0]) && (!op.Signed || op.From >= 4):
		b = loaded{base: op.Args[0], epoch: x.epoch, lanes: 1<<op.From - 1, word: op.Signed && op.From == 4}
		for n := range op.From {
			b.offsets[n] = int16(op.Imm) + int16(n)
		}
	case op.Code == specialise.Shl && isConstant && count%8 == 0:
		b = f.seenBy(op.Args[0], f.bytesRead(op, 0))
		b.lanes <<= count / 8
		copy(b.offsets[count/8:], b.offsets[:])
	case joinsBits(op.Code):
		b = f.seenBy(op.Args[0], op.Size)
		other := f.seenBy(op.Args[1], op.Size)
		if b.lanes == 0 || other.lanes == 0 || b.lanes&other.lanes != 0 || b.base != other.base || b.epoch != other.epoch {
			return loaded{}
		}
		for lanes := other.lanes; lanes != 0; lanes &= lanes - 1 {
			b.offsets[bits.TrailingZeros8(lanes)] = other.offsets[bits.TrailingZeros8(lanes)]
		}
		b.lanes |= other.lanes
	}
	if op.Size == 4 {
		b.lanes &= 0xf
	}
	b.word = b.word || op.Narrow
	return b
}

// mergeBytes makes one load of a value that is two, four or eight neighbouring bytes, in either order. It cannot
// fault, since each byte was loaded before or is known to be there.
func (f *Fuser) mergeBytes(v Var) {
	x := f.value(v)
	x.bytes = f.loadedBy(x)
	b, op := x.bytes, x.op
	if b.lanes == 0 || !joinsBits(op.Code) || !f.hasOneUse(op.Args[0]) && !f.hasOneUse(op.Args[1]) {
		return
	}
	first, count := bits.TrailingZeros8(b.lanes), bits.OnesCount8(b.lanes)
	if count&(count-1) != 0 || b.lanes>>first != 1<<count-1 {
		return
	}
	offsets := b.offsets[first : first+count]
	stride := offsets[1] - offsets[0]
	for n, offset := range offsets {
		if offset != offsets[0]+int16(n)*stride || stride != 1 && (stride != -1 || count < 4) {
			return
		}
	}
	result := Op{
		Code: specialise.Load, Size: max(uint8(count), 4), From: uint8(count), Safe: true,
		Imm: int32(min(offsets[0], offsets[count-1])), Args: [4]Var{b.base},
	}
	// Whichever value is the load belongs to the epoch of the bytes.
	load := v
	wrap := func(code specialise.Code, size uint8, operand Var) {
		inner := f.helper(result)
		if result.Code == specialise.Load {
			load = inner
		}
		result = binary(code, size, inner, operand)
	}
	if stride < 0 {
		wrap(specialise.Bswap, result.Size, specialise.None)
	}
	if first > 0 {
		wrap(specialise.Shl, op.Size, f.constant(8*int64(first), 8))
	}
	if load == v && x.epoch != b.epoch && b.epoch != steady {
		// It is loaded before its turn, and so must not write a register.
		if wrap(specialise.Move, 8, specialise.None); op.Narrow {
			f.value(load).op.Narrow = true
		}
	}
	f.value(load).epoch, f.value(load).segment = b.epoch, f.value(v).segment
	f.replace(v, result)
}

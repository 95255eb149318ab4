package riscv

import (
	"slices"

	"rivet/internal/codegen/intrinsics"
	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
)

// FindFarAtomics returns the described instructions that are one atomic operation in the far space and nothing else.
// Which operand is which is read from the behaviour, by following each bit back to the register that it came from.
func (t *Target) FindFarAtomics() (found []legal.FarAtomic) {
	for _, in := range t.set.Instrs {
		if !in.Ext.Custom() || !in.Selectable() || in.IsVector() || !t.table.Offers(in) || !in.Summary().Far || !operands.Usable(in) {
			continue
		}
		if atomic, ok := farAtomicOf(in); ok {
			found = append(found, atomic)
		}
	}
	return found
}

// bitOrigin is a bit of a port, or of the value that the atomic operation found in memory.
type bitOrigin struct{ port, bit int }

// The ports that are none of the behaviour's.
const (
	zeroBits = -1 - iota
	unknownBits
	memoryBits
)

type bitTracer struct {
	*isa.Summary
	f      *ir.Func
	atomic ir.Value
	known  map[valueBit]bitOrigin
}

type valueBit struct {
	v   ir.Value
	bit int
}

func (b *bitTracer) origin(v ir.Value, bit int) bitOrigin {
	found, ok := b.known[valueBit{v, bit}]
	if !ok {
		found = b.trace(v, bit)
		b.known[valueBit{v, bit}] = found
	}
	return found
}

func (b *bitTracer) trace(v ir.Value, bit int) bitOrigin {
	f, in := b.f, b.f.Inst(v)
	zero, unknown := bitOrigin{port: zeroBits}, bitOrigin{port: unknownBits}
	if v == b.atomic || in.Op == ir.OpExtract && in.Aux == 0 && f.Arg(v, 0) == b.atomic {
		return bitOrigin{memoryBits, bit}
	}
	switch in.Op {
	case ir.OpConst:
		if in.Aux>>min(bit, 63)&1 == 0 {
			return zero
		}
	case ir.OpGet:
		// An immediate, such as an offset, is given as zero.
		if slices.ContainsFunc(b.Inputs, func(s isa.Slot) bool { return s.Port == int(in.Aux) && !s.Kind.IsRegister() }) {
			return zero
		}
		return bitOrigin{int(in.Aux), bit}
	case ir.OpTrunc, ir.OpIntToPtr, ir.OpZExt, ir.OpSExt:
		switch x, width := f.Arg(v, 0), f.Type(f.Arg(v, 0)).Bits(); {
		case bit < width:
			return b.origin(x, bit)
		case in.Op == ir.OpSExt:
			return b.origin(x, width-1)
		}
		return zero
	case ir.OpJoin:
		half := f.Type(f.Arg(v, 0)).Bits()
		return b.origin(f.Arg(v, bit/half), bit%half)
	case ir.OpHalf:
		return b.origin(f.Arg(v, 0), bit+int(in.Aux)*in.Type.Bits())
	case ir.OpShl, ir.OpLShr:
		amount, fixed := f.ConstValue(f.Arg(v, 1))
		if in.Op == ir.OpShl {
			amount = -amount
		}
		if from := int64(bit) + amount; fixed && from >= 0 && from < int64(in.Type.Bits()) {
			return b.origin(f.Arg(v, 0), int(from))
		} else if fixed {
			return zero
		}
	case ir.OpAnd:
		if mask, fixed := f.ConstValue(f.Arg(v, 1)); fixed && mask>>min(bit, 63)&1 != 0 {
			return b.origin(f.Arg(v, 0), bit)
		} else if fixed {
			return zero
		}
	case ir.OpOr, ir.OpAdd, ir.OpXor:
		// A sum carries nothing into this bit if one side is zero in each bit up to it.
		for below := bit - 1; below >= 0 && in.Op == ir.OpAdd; below-- {
			if b.origin(f.Arg(v, 0), below) != zero && b.origin(f.Arg(v, 1), below) != zero {
				return unknown
			}
		}
		if x, y := b.origin(f.Arg(v, 0), bit), b.origin(f.Arg(v, 1), bit); x == zero {
			return y
		} else if y == zero {
			return x
		}
	}
	return unknown
}

// isCopy reports whether width bits of v, from one upwards, are those of a port from another upwards.
func (b *bitTracer) isCopy(v ir.Value, first, width int, from bitOrigin) bool {
	for i := range width {
		if b.origin(v, first+i) != (bitOrigin{from.port, from.bit + i}) {
			return false
		}
	}
	return true
}

// longestFarAtomic is far more operations than moving bits about takes, and bounds the time that tracing does.
const longestFarAtomic = 256

func farAtomicOf(in *isa.Instr) (atomic legal.FarAtomic, ok bool) {
	const word = 32
	b := bitTracer{Summary: in.Summary(), f: in.Behaviour().Func, known: map[valueBit]bitOrigin{}}
	f, written, count := b.f, map[int]ir.Value{}, 0
	for v := range f.Values(ir.Entry) {
		switch op := f.Op(v); {
		case (op == ir.OpAtomicRMW || op == ir.OpCmpXchg) && b.atomic == ir.None:
			b.atomic = v
		case op == ir.OpSet:
			written[int(f.Inst(v).Aux)] = f.Arg(v, 0)
		case !op.IsPure() && op != ir.OpGet && op != ir.OpRet:
			return atomic, false
		}
		count++
	}
	if b.atomic == ir.None || count > longestFarAtomic || len(written) != len(b.Results) || len(b.FixedRead) > 0 || b.ReadsState || b.ReadsFlags {
		return atomic, false
	}
	access, args := f.Inst(b.atomic), f.Args(b.atomic)
	atomic = legal.FarAtomic{Op: access.Op, RMW: access.Sub, Order: access.Order, Type: f.Type(args[1])}

	// Each half of each argument must be a register of its own.
	type part struct{ arg, half int }
	roles := map[int]part{}
	for i, arg := range args {
		for half, width := 0, f.Type(arg).Bits(); half*word < width; half++ {
			port := b.origin(arg, half*word).port
			if _, taken := roles[port]; taken || port < 0 || !b.isCopy(arg, half*word, min(width, word), bitOrigin{port, 0}) {
				return atomic, false
			}
			roles[port] = part{i, half}
		}
	}
	width := atomic.Type.Bits()
	holders := make([]int, (width+word-1)/word) // the result that has each half of the old value
	for half := range holders {
		holders[half] = slices.IndexFunc(b.Results, func(s isa.Slot) bool {
			return s.Port >= 0 && s.Type == ir.I32 && b.isCopy(written[s.Port], 0, min(width, word), bitOrigin{memoryBits, half * word})
		})
	}
	var immediates isa.Values
	for _, s := range b.Inputs {
		if s.Type != ir.I32 || !s.Kind.IsRegister() && !s.Fits(0) {
			return atomic, false
		}
	}
	if slices.Contains(holders, -1) || b.BrokenByImmediates(&immediates) != nil {
		return atomic, false
	}

	atomic.Place = func(at *ir.Builder, halves [3][2]ir.Value) (old [2]ir.Value) {
		inputs := make([]ir.Value, len(b.Inputs))
		for i, s := range b.Inputs {
			inputs[i] = at.F.Const(s.Type, 0)
			if role, used := roles[s.Port]; used {
				inputs[i] = halves[role.arg][role.half]
			}
		}
		results := intrinsics.Place(at, in, 0, inputs)
		for half, i := range holders {
			old[half] = results[i]
		}
		return old
	}
	return atomic, true
}

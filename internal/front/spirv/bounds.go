package spirv

import (
	"math"

	"rivet/internal/ir"
)

// With Options.CheckBounds, a shader tests each access to a buffer whose place is not known to lie within the
// fixed part of the block. One that fails leaves its offset in the descriptor, at DescriptorOverrun, and traps.

// An extent says where a pointer lies within a buffer. The zero value is a pointer that is not checked.
type extent struct {
	descriptor ir.Value
	constant   int64    // bytes from the start of the buffer
	varying    ir.Value // further bytes, as an i64 so that no index wraps round; None within the fixed part
}

// step returns the extent of element i of an array, matrix or vector.
func (t *translator) step(e extent, of *Type, i ir.Value, stride int) extent {
	if e.descriptor == ir.None {
		return e
	}
	if n, ok := t.f.ConstValue(i); ok && n >= 0 && n < int64(of.Len) {
		e.constant += n * int64(stride)
		return e
	}
	bytes := t.b.BinaryImm(ir.OpMul, t.b.Resize(ir.I64, i, true), int64(stride))
	if e.varying != ir.None {
		bytes = t.b.Binary(ir.OpAdd, e.varying, bytes)
	}
	e.varying = bytes
	return e
}

// startOf returns the extent of the start of the buffer that a descriptor names.
func (t *translator) startOf(descriptor ir.Value) extent {
	if !t.CheckBounds {
		return extent{}
	}
	return extent{descriptor: descriptor}
}

// checkBounds traps unless all that p points to lies within its buffer.
func (t *translator) checkBounds(p value) {
	e := p.extent
	if e.varying == ir.None {
		return
	}
	t.checks++
	length := 0
	p.layout.walk(p.typ.Elem, 0, func(leaf *Type, offset int) { length = max(length, offset+leaf.size) })
	word := t.ptr.AsInt()
	field := func(n int) ir.Value { return t.b.Offset(e.descriptor, int64(n*word.Bits()/8)) }
	start, size := t.b.BinaryImm(ir.OpAdd, e.varying, e.constant), t.b.Resize(ir.I64, t.load(word, field(DescriptorSize)), false)
	before := t.b.CmpImm(ir.SLT, start, 0)
	after := t.b.Cmp(ir.SGT, start, t.b.BinaryImm(ir.OpSub, size, int64(length)))

	outside, inside := t.f.NewBlock(), t.f.NewBlock()
	t.b.Br(t.b.Binary(ir.OpOr, before, after), outside, inside)
	t.b.MoveTo(outside)
	const most = math.MaxInt32
	clamped := t.b.BinaryImm(ir.OpSMax, t.b.BinaryImm(ir.OpSMin, start, most), -most)
	t.f.Inst(t.store(field(DescriptorOverrun), t.b.Resize(word, clamped, true))).Flags |= ir.Volatile
	const mustTrap = 1
	t.b.Emit(ir.Inst{Op: ir.OpUnreachable, Sub: mustTrap})
	t.b.MoveTo(inside)
}

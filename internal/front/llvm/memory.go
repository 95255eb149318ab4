package llvm

import (
	"math/bits"

	"rivet/internal/ir"
)

func (p *parser) pointerOperand() ir.Value {
	at := p.pos
	t := p.typ()
	if !t.IsPtr() {
		p.failAt(at, "expected a pointer, found %s", t)
	}
	return p.value(t)
}

// acceptAfterComma consumes ", word".
func (p *parser) acceptAfterComma(word string) bool {
	at := p.pos
	if p.accept(',') && p.acceptWord(word) {
		return true
	}
	p.pos = at
	return false
}

func (p *parser) alignmentOf(t ir.Type) uint8 {
	const usual = ", align "
	if p.follows(usual) {
		if n, end := p.shortNumber(p.pos + len(usual)); bits.OnesCount64(uint64(n)) == 1 {
			p.seek(end)
			return uint8(bits.TrailingZeros64(uint64(n)))
		}
	}
	if p.acceptAfterComma("align") {
		return p.alignment()
	}
	return p.naturalAlign(t)
}

func (p *parser) volatile() ir.Flags {
	if p.peek() == 'v' && p.acceptWord("volatile") {
		return ir.Volatile
	}
	return 0
}

func (p *parser) atomic() bool { return p.peek() == 'a' && p.acceptWord("atomic") }

var orderingWords = [...]string{
	ir.NotAtomic: "unordered", ir.Monotonic: "monotonic", ir.Acquire: "acquire", ir.Release: "release",
	ir.AcqRel: "acq_rel", ir.SeqCst: "seq_cst",
}

// syncScope reports whether an atomic operation is only against signal handlers.
func (p *parser) syncScope() (singleThread bool) {
	if p.acceptWord("syncscope") {
		p.expect('(')
		singleThread = p.string() == "singlethread"
		p.expect(')')
	}
	return singleThread
}

func (p *parser) ordering() ir.Ordering {
	p.syncScope()
	order := p.acceptOneOf(orderingWords[:])
	if order < 0 {
		panic(p.unexpected("a memory ordering"))
	}
	return max(ir.Ordering(order), ir.Monotonic)
}

func (p *parser) load() ir.Value {
	atomic := p.atomic()
	in := ir.Inst{Op: ir.OpLoad, Flags: p.volatile(), Type: p.sizedType()}
	p.expect(',')
	pointer := p.pointerOperand()
	if atomic {
		in.Order = p.ordering()
	}
	in.Align = p.alignmentOf(in.Type)
	return p.b.Emit(in, pointer)
}

func (p *parser) store() ir.Value {
	atomic := p.atomic()
	in := ir.Inst{Op: ir.OpStore, Flags: p.volatile()}
	t := p.sizedType()
	value := p.value(t)
	p.expect(',')
	pointer := p.pointerOperand()
	if atomic {
		in.Order = p.ordering()
	}
	in.Align = p.alignmentOf(t)
	return p.b.Emit(in, pointer, value)
}

var rmwWords = [...]string{
	ir.RMWXchg: "xchg", ir.RMWAdd: "add", ir.RMWSub: "sub", ir.RMWAnd: "and", ir.RMWNand: "nand", ir.RMWOr: "or",
	ir.RMWXor: "xor", ir.RMWMax: "max", ir.RMWMin: "min", ir.RMWUMax: "umax", ir.RMWUMin: "umin", ir.RMWFAdd: "fadd",
	ir.RMWFSub: "fsub", ir.RMWFMax: "fmax", ir.RMWFMin: "fmin", ir.RMWUIncWrap: "uinc_wrap", ir.RMWUDecWrap: "udec_wrap",
}

func (p *parser) atomicRMW() ir.Value {
	flags := p.volatile()
	operation := p.acceptOneOf(rmwWords[:])
	if operation < 0 {
		panic(p.unexpected("an atomic operation that Rivet supports"))
	}
	pointer := p.pointerOperand()
	p.expect(',')
	t := p.sizedType()
	value := p.value(t)
	in := ir.Inst{Op: ir.OpAtomicRMW, Type: t, Flags: flags, Sub: ir.RMW(operation), Order: p.ordering(), Align: p.alignmentOf(t)}
	return p.b.Emit(in, pointer, value)
}

func (p *parser) cmpXchg() ir.Value {
	p.acceptWord("weak")
	flags := p.volatile()
	pointer := p.pointerOperand()
	p.expect(',')
	t := p.sizedType()
	expected := p.value(t)
	p.expect(',')
	replacement := p.operandOf(t)
	success, failure := p.ordering(), p.ordering()
	order := max(success, failure)
	if success == ir.Release && failure == ir.Acquire {
		order = ir.AcqRel
	}
	in := ir.Inst{Op: ir.OpCmpXchg, Type: p.module.Layout.Struct(false, t, ir.I1), Flags: flags, Order: order, Align: p.alignmentOf(t)}
	return p.b.Emit(in, pointer, expected, replacement)
}

func (p *parser) fence() ir.Value {
	in := ir.Inst{Op: ir.OpFence}
	if p.syncScope() {
		in.Sub = 1
	}
	in.Order = p.ordering()
	return p.b.Emit(in)
}

// alloca gives an operand to every object that is not a fixed part of the frame.
func (p *parser) alloca() ir.Value {
	at, layout := p.pos, p.module.Layout
	t := p.storedType()
	size, word := layout.Size(t), ir.Int(layout.PointerBits)
	count, align, space := p.f.Const(word, 1), p.naturalAlign(t), 0
	for p.nextOperand() {
		switch {
		case p.acceptWord("align"):
			align = p.alignment()
		case p.peekWord() == "addrspace":
			space = p.addressSpace()
		default:
			count = p.resized(word, p.integerOperand(), false)
		}
	}
	if growsWithVScale(t) {
		count = p.b.Binary(ir.OpMul, p.b.Op(ir.OpVScale, word), count)
	}
	in := ir.Inst{Op: ir.OpAlloca, Type: layout.Ptr(space), Aux: size, Align: align}
	n, fixed := p.f.ConstValue(count)
	if !fixed || p.b.Block != ir.Entry {
		return p.b.Emit(in, count)
	}
	if n < 0 || size != 0 && n > MaxTypeSize/size {
		p.failAt(at, "this stack object is too large for any address space")
	}
	in.Aux *= n
	return p.b.Emit(in)
}

func (p *parser) integerOperand() ir.Value {
	at := p.pos
	t := p.typ()
	if t.Kind() != ir.KindInt {
		p.failAt(at, "expected an integer, found %s", t)
	}
	return p.value(t)
}

// resized converts an integer to the width of a pointer.
func (p *parser) resized(t ir.Type, v ir.Value, signed bool) ir.Value {
	n, isConst := p.f.ConstValue(v)
	if !isConst {
		return p.b.Resize(p.f.Type(v).WithElem(t), v, signed)
	}
	if !signed {
		n = int64(ir.ZeroExtend(n, min(p.f.Type(v).Bits(), 64)))
	}
	return p.f.Const(p.f.Type(v).WithElem(t), n)
}

// address is a getelementptr under way.
type address struct {
	base   ir.Value
	offset int64 // added last, where a load or store can take it
	flags  ir.Flags
}

func (p *parser) getElementPtr(flags ir.Flags) ir.Value {
	at, layout := p.pos, &p.module.Layout
	t := p.storedType()
	p.expect(',')
	a := address{base: p.operand(), flags: flags & (ir.InBounds | ir.NoUnsignedWrap)}
	if p.f.Type(a.base).Kind() != ir.KindPtr {
		p.failAt(at, "getelementptr takes a pointer, not %s", p.f.Type(a.base))
	}
	for first := true; p.nextOperand(); first = false {
		indexAt := p.pos
		index := p.integerOperand()
		if shape, base := p.f.Type(index), p.f.Type(a.base); shape.IsVector() && !base.IsVector() {
			a.base = p.splat(shape.WithElem(base), a.base)
		} else if shape.IsVector() && shape.WithElem(base.Elem()) != base {
			p.failAt(indexAt, "an index of type %s does not fit %s", shape, base)
		}
		switch {
		case first:
		case t.IsVector():
			t = t.Elem()
		case !t.IsAggregate():
			p.failAt(indexAt, "type %s has no members to index", t)
		case t.Aggregate().Shape == ir.ShapeArray:
			t = t.Aggregate().Field(0)
		default:
			field, isConst := p.f.ConstValue(index)
			if !isConst || field < 0 || field >= t.Aggregate().Len || growsWithVScale(t) {
				p.failAt(indexAt, "this is not the number of a field of %s", t)
			}
			a.offset += t.Aggregate().Offset(int(field))
			t = t.Aggregate().Field(int(field))
			continue
		}
		p.addIndex(&a, index, layout.Size(t), growsWithVScale(t))
	}
	return p.addOffset(a)
}

func (p *parser) addIndex(a *address, index ir.Value, stride int64, scalable bool) {
	n, isConst := p.f.ConstValue(index)
	isFixedStep := isConst && (!scalable || n == 0) // a scalable stride is known only at run time
	if isFixedStep || stride == 0 {
		a.offset += n * stride
		return
	}
	if a.offset != 0 {
		a.flags = 0 // the promises hold for the sums in their given order only
	}
	pointer := p.f.Type(a.base)
	word := pointer.Elem().AsInt()
	index = p.resized(word, index, true)
	t, exact := p.f.Type(index), a.flags&ir.NoUnsignedWrap
	if a.flags&ir.InBounds != 0 {
		exact |= ir.NoSignedWrap
	}
	if scalable {
		vscale := p.b.Op(ir.OpVScale, word)
		if t.IsVector() {
			vscale = p.splat(t, vscale)
		}
		index = p.emit(ir.OpMul, t, exact, vscale, index)
	}
	switch {
	case stride&(stride-1) != 0:
		index = p.emit(ir.OpMul, t, exact, index, p.f.Const(t, stride))
	case stride > 1:
		index = p.emit(ir.OpShl, t, exact, index, p.f.Const(t, int64(bits.TrailingZeros64(uint64(stride)))))
	}
	if pointer.IsVector() && !t.IsVector() {
		index = p.splat(pointer.AsInt(), index)
	}
	a.base = p.emit(ir.OpPtrAdd, pointer, a.flags, a.base, index)
}

func (p *parser) addOffset(a address) ir.Value {
	base := p.f.Inst(a.base)
	t := base.Type
	a.offset = ir.SignExtend(a.offset, t.Bits())
	switch {
	case a.offset == 0:
		return a.base
	case base.Op == ir.OpConst:
		return p.f.Const(t, base.Aux+a.offset)
	case base.Op == ir.OpGlobal:
		if sym, offset := base.Symbol(); offset+a.offset == int64(int32(offset+a.offset)) {
			return p.f.Address(t, sym, int32(offset+a.offset))
		}
	}
	return p.emit(ir.OpPtrAdd, t, a.flags, a.base, p.f.Const(t.AsInt(), a.offset))
}

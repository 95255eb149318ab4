package spirv

import "rivet/internal/ir"

// A place is what is known of a pointer beyond its address.
type place struct {
	layout      layout
	descriptor  ir.Value // of the buffer that it points to the start of, for the buffer's size
	descriptors bool     // it points to an array of buffers, that is, of their descriptors
	extent      extent
}

func (t *translator) load(typ ir.Type, address ir.Value) ir.Value {
	return t.b.Load(typ, address, log2(int(ir.StoreSize(typ))))
}

func (t *translator) store(address, x ir.Value) ir.Value {
	return t.b.Store(address, x, log2(int(ir.StoreSize(t.f.Type(x)))))
}

// index returns address + i*stride, for a signed i.
func (t *translator) index(address, i ir.Value, stride int) ir.Value {
	if n, ok := t.f.ConstValue(i); ok {
		return t.b.Offset(address, n*int64(stride))
	}
	bytes := t.b.BinaryImm(ir.OpMul, t.b.Resize(t.f.Type(address).AsInt(), i, true), int64(stride))
	return t.b.Binary(ir.OpPtrAdd, address, bytes)
}

func (t *translator) pointer(in *instruction, i int) value {
	p := t.operand(in, i)
	if p.typ.Kind != Pointer {
		in.failf("invalid module: %%%d is not a pointer", in.word(i))
	}
	return p
}

func (t *translator) memory(in *instruction) {
	switch in.op {
	case opVariable:
		typ := t.typeOf(in, 0)
		if typ.Kind != Pointer || typ.storage != Function {
			in.failf("invalid module: a variable in a function must have the storage class Function")
		}
		var initial id
		if len(in.operands) > 3 {
			initial = in.word(3)
		}
		t.define(in, t.allocate(in, typ.Elem, initial))
	case opLoad:
		t.define(in, t.loadFrom(in, t.pointer(in, 2))...)
	case opStore:
		if t.tables[in.word(0)] == 0 {
			t.storeTo(in, t.pointer(in, 0), t.operand(in, 1).leaves)
		}
	case opCopyMemory:
		t.storeTo(in, t.pointer(in, 0), t.loadFrom(in, t.pointer(in, 1)))
	case opAccessChain, opInBoundsAccessChain, opPtrAccessChain:
		t.accessChain(in)
	case opArrayLength:
		t.arrayLength(in)
	case opPtrEqual:
		t.define(in, t.b.Cmp(ir.EQ, t.pointer(in, 2).leaves[0], t.pointer(in, 3).leaves[0]))
	case opPtrNotEqual:
		t.define(in, t.b.Cmp(ir.NE, t.pointer(in, 2).leaves[0], t.pointer(in, 3).leaves[0]))
	case opPtrDiff:
		p, number := t.pointer(in, 2), t.ptr.AsInt()
		bytes := t.b.Binary(ir.OpSub, t.b.Op(ir.OpPtrToInt, number, p.leaves[0]), t.b.Op(ir.OpPtrToInt, number, t.pointer(in, 3).leaves[0]))
		t.define(in, t.b.Resize(t.componentType(in, Int), t.b.BinaryImm(ir.OpSDiv, bytes, int64(p.stride())), true))
	default:
		unexpected(in)
	}
}

// stride returns the distance from what a pointer points to, to the next such thing in its array.
func (p value) stride() int {
	if p.layout.explicit {
		return p.typ.Stride
	}
	return p.typ.Elem.size
}

// maxVariable is the most bytes in a variable that lives on the stack.
const maxVariable = 1 << 20

// allocate returns the address of the variable that an OpVariable declares, after initialising it.
func (t *translator) allocate(in *instruction, typ *Type, initial id) ir.Value {
	if typ.size > maxVariable {
		in.failf("a variable has no fixed size, or is larger than the limit of %d bytes", maxVariable)
	}
	if table := t.tables[in.word(1)]; table != 0 {
		return t.table(table)
	}
	address := t.b.Alloca(t.ptr, int64(typ.size), log2(typ.align))
	if initial != 0 {
		t.storeValue(in, address, typ, layout{}, t.operand(in, 3).leaves)
	}
	return address
}

func (t *translator) loadFrom(in *instruction, p value) []ir.Value {
	typ, address := p.typ.Elem, p.leaves[0]
	if typ.leaves > maxLeaves || p.descriptors {
		in.failf("a value has no fixed size, or more than the limit of %d scalars", maxLeaves)
	}
	if p.typ.storage == UniformConstant {
		return t.loadHandles(in, typ, address)
	}
	t.checkBounds(p)
	var leaves []ir.Value
	p.layout.walk(typ, 0, func(leaf *Type, offset int) {
		leaves = append(leaves, t.load(t.leafType(leaf), t.b.Offset(address, int64(offset))))
	})
	return leaves
}

// loadHandles reads images and samplers from their descriptors.
func (t *translator) loadHandles(in *instruction, typ *Type, descriptor ir.Value) (leaves []ir.Value) {
	handle := func(word int) ir.Value {
		return t.load(t.leafType(typ), t.b.Offset(descriptor, int64(word*t.ptr.Bits()/8)))
	}
	switch typ.Kind {
	case Image:
		return []ir.Value{handle(DescriptorData)}
	case Sampler:
		return []ir.Value{handle(DescriptorSampler)}
	case SampledImage:
		return []ir.Value{handle(DescriptorData), handle(DescriptorSampler)}
	case Array:
		for i := range typ.Len {
			leaves = append(leaves, t.loadHandles(in, typ.Elem, t.b.Offset(descriptor, int64(i*t.descriptorStride(typ))))...)
		}
		return leaves
	}
	in.failf("a uniform that is no image or sampler must be in a block, as Vulkan asks")
	return nil
}

// descriptorStride returns the distance between the elements of an array of resources, which is flat in memory.
func (t *translator) descriptorStride(array *Type) int {
	return array.Elem.Descriptors() * t.descriptorBytes()
}

// Descriptors returns how many resources a variable of type t stands for, or 0 if the caller chooses.
func (t *Type) Descriptors() int {
	if !t.isArray() {
		return 1
	}
	return int(min(int64(t.Len)*int64(t.Elem.Descriptors()), maxBinding))
}

func (t *translator) storeTo(in *instruction, p value, leaves []ir.Value) {
	store := func() ir.Value {
		t.checkBounds(p)
		t.storeValue(in, p.leaves[0], p.typ.Elem, p.layout, leaves)
		return ir.None
	}
	switch storage := p.typ.storage; {
	case storage == UniformConstant, storage == PushConstant, p.descriptors:
		in.failf("invalid module: %%%d cannot be written to", in.word(0))
	case storage.explicit():
		t.unlessHelper(store)
	default:
		store()
	}
}

func (t *translator) storeValue(in *instruction, address ir.Value, typ *Type, l layout, leaves []ir.Value) {
	t.fitted(in, typ, leaves)
	l.walk(typ, 0, func(_ *Type, offset int) {
		t.store(t.b.Offset(address, int64(offset)), leaves[0])
		leaves = leaves[1:]
	})
}

func (t *translator) accessChain(in *instruction) {
	base := t.pointer(in, 2)
	typ, address, at, first := base.typ.Elem, base.leaves[0], base.place, 3
	if in.op == opPtrAccessChain {
		index := t.scalar(in, 3, Int)
		address, first = t.index(address, index, base.stride()), 4
		at.extent = t.step(at.extent, base.typ, index, base.stride())
	}
	for i := first; i < len(in.operands); i++ {
		switch {
		case typ.Kind == Struct:
			member := uint32(t.integer(in, i))
			part, _ := typ.part(in, member)
			offset, inner := at.layout.member(typ, int(member))
			at.extent.constant += int64(offset)
			typ, address, at = part, t.b.Offset(address, int64(offset)), place{layout: inner, extent: at.extent}
		case typ.Kind < Vector || typ.Kind > RuntimeArray:
			in.failf("invalid module: the access chain has more indices than its type has levels")
		case at.descriptors || base.typ.storage == UniformConstant:
			typ, address = typ.Elem, t.index(address, t.scalar(in, i, Int), t.descriptorStride(typ))
			if at.descriptors && !typ.isArray() {
				at.descriptors, at.descriptor, address = false, address, t.loadPointer(address, DescriptorData)
				at.extent = t.startOf(at.descriptor)
			}
		default:
			index, stride := t.scalar(in, i, Int), at.layout.stride(typ)
			at.extent = t.step(at.extent, typ, index, stride)
			typ, address = typ.Elem, t.index(address, index, stride)
		}
	}
	if result := t.typeOf(in, 0); result.Kind != Pointer || result.storage != base.typ.storage ||
		result.Elem.Kind != typ.Kind || result.Elem.size != typ.size {
		in.failf("invalid module: the access chain does not lead to its result type")
	}
	t.defineAt(in, at, address)
}

func (t *translator) arrayLength(in *instruction) {
	p := t.pointer(in, 2)
	array, _ := p.typ.Elem.part(in, in.word(3))
	if p.typ.Elem.Kind != Struct || array.Kind != RuntimeArray || p.descriptor == ir.None || !p.layout.explicit {
		in.failf("the length can be taken only of the last array of a buffer that is named directly")
	}
	offset, inner := p.layout.member(p.typ.Elem, int(in.word(3)))
	size := t.load(ir.I32, t.b.Offset(p.descriptor, int64(DescriptorSize*t.ptr.Bits()/8)))
	t.define(in, t.b.BinaryImm(ir.OpUDiv, t.b.BinaryImm(ir.OpSub, size, int64(offset)), int64(inner.stride(array))))
}

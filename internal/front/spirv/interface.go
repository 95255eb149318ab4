package spirv

import (
	"math/bits"

	"rivet/internal/ir"
)

// maxShared is the most bytes of memory that a workgroup may share.
const maxShared = 1 << 20

// invocation builds the function that finds the shader's variables, copies its inputs in, calls the entry point
// and copies its outputs out. Inputs and outputs become variables on the stack, so they end up in registers.
func (t *translator) invocation() Invocation {
	result := Invocation{Func: t.newSymbol(ir.Global{Name: "shader.invocation"})}
	t.begin(result.Func)
	resources, launch, lane, shared := t.param(t.ptr), t.param(t.ptr), t.param(ir.I32), t.param(t.ptr)
	t.context = context{invocation: launch, helper: t.b.Alloca(t.ptr, 1, 0), killed: t.b.Alloca(t.ptr, 1, 0)}
	helper := t.f.Bool(false)
	if t.entry.Stage != Compute {
		t.context.invocation = t.index(launch, lane, InvocationSize)
	}
	if t.entry.Stage == Fragment {
		helper = t.b.CmpImm(ir.NE, t.field(InvocationHelper), 0)
	}
	t.b.Store(t.context.helper, helper, 0)
	t.b.Store(t.context.killed, t.f.Bool(false), 0)

	addresses := map[*Variable]ir.Value{}
	for _, v := range t.entry.Uses {
		var address ir.Value
		switch {
		case v.IsResource():
			address = t.b.Offset(t.loadPointer(resources, v.Set), int64(v.Binding*t.descriptorBytes()))
			if v.Storage != UniformConstant || v.Type.isArray() {
				t.context.variables = append(t.context.variables, address)
				address = t.loadPointer(address, DescriptorData)
			}
		case v.Storage == PushConstant:
			address = t.loadPointer(resources, ResourcesPushConstants)
		case v.Storage == Workgroup:
			offset := alignUp(result.SharedSize, v.Type.align)
			if result.SharedSize = offset + v.Type.size; result.SharedSize > maxShared {
				refusef("the shared variables take more than the limit of %d bytes", maxShared)
			}
			address = t.b.Offset(shared, int64(offset))
			t.initialiseShared(v, address, lane)
		default:
			address = t.allocate(v.declaration, v.Type, v.initial)
			t.initialise(v, address, lane)
		}
		addresses[v] = address
		t.context.variables = append(t.context.variables, address)
	}

	main := t.functions[t.entry.function]
	if main.typ.Elem.Kind != void || len(main.typ.Members) != 0 {
		refusef("invalid module: entry point %q has parameters or a result", t.entry.Name)
	}
	Call(&t.b, t.symbol(main).Name, nil, t.context.arguments()...)
	for _, v := range t.entry.Uses {
		if v.Storage == Output {
			t.copyOut(v, addresses[v])
		}
	}
	if t.entry.Stage == Fragment {
		discarded := t.b.Op(ir.OpZExt, ir.I32, t.b.Load(ir.I1, t.context.helper, 0))
		t.store(t.b.Offset(t.context.invocation, InvocationHelper), discarded)
	}
	t.b.Ret()
	t.end()
	return result
}

// receiveContext adds the parameters that context.arguments fills, and makes the variables known.
func (t *translator) receiveContext() {
	t.context = context{invocation: t.param(t.ptr), helper: t.param(t.ptr), killed: t.param(t.ptr)}
	next := func() ir.Value {
		t.context.variables = append(t.context.variables, t.param(t.ptr))
		return t.context.variables[len(t.context.variables)-1]
	}
	for _, v := range t.entry.Uses {
		at := place{layout: layout{explicit: v.Storage.explicit()}}
		if v.IsResource() && (v.Storage != UniformConstant || v.Type.isArray()) {
			at.descriptor, at.descriptors = next(), v.Storage != UniformConstant && v.Type.isArray()
		}
		if v.IsResource() && v.Storage != UniformConstant && !at.descriptors {
			at.extent = t.startOf(at.descriptor)
		}
		t.values[v.id] = value{t.typeOf(v.declaration, 0), []ir.Value{next()}, at}
	}
}

func (t *translator) descriptorBytes() int { return DescriptorWords * t.ptr.Bits() / 8 }

// loadPointer loads element i of an array of pointers.
func (t *translator) loadPointer(array ir.Value, i int) ir.Value {
	return t.load(t.ptr, t.b.Offset(array, int64(i*t.ptr.Bits()/8)))
}

// field loads a word of the invocation or workgroup.
func (t *translator) field(offset int) ir.Value {
	return t.load(ir.I32, t.b.Offset(t.context.invocation, int64(offset)))
}

// initialiseShared has the first invocation, which runs first, fill a shared variable that has an initialiser.
func (t *translator) initialiseShared(v *Variable, address, lane ir.Value) {
	if v.initial == 0 {
		return
	}
	first, after := t.f.NewBlock(), t.f.NewBlock()
	t.b.Br(t.b.CmpImm(ir.EQ, lane, 0), first, after)
	t.b.MoveTo(first)
	t.storeValue(v.declaration, address, v.Type, layout{}, t.operand(v.declaration, 3).leaves)
	t.b.Jump(after)
	t.b.MoveTo(after)
}

// initialise copies an input into its variable, and clears an output that has no initialiser.
func (t *translator) initialise(v *Variable, address, lane ir.Value) {
	if v.Storage == Private || v.initial != 0 {
		return
	}
	t.walkInterface(v, func(slot Slot, offset int) {
		typ := t.leafType(slot.Type)
		x := t.f.Const(typ, 0)
		if v.Storage == Input {
			x = t.input(v, slot, lane)
		}
		if t.f.Type(x) != typ {
			v.declaration.failf("invalid module: built-in variable %s has the wrong type", v.Name)
		}
		t.store(t.b.Offset(address, int64(offset)), x)
	})
}

func (t *translator) input(v *Variable, slot Slot, lane ir.Value) ir.Value {
	if t.entry.Stage == Compute {
		return t.computeInput(v, slot, lane)
	}
	switch {
	case slot.isBuiltIn && slot.builtIn == builtInFrontFacing:
		return t.b.CmpImm(ir.EQ, t.field(InvocationBackFacing), 0)
	case slot.isBuiltIn && slot.builtIn == builtInHelperInvocation:
		return t.b.Load(ir.I1, t.context.helper, 0)
	}
	return t.load(t.leafType(slot.Type), t.slotAddress(v, slot, InvocationIn))
}

func (t *translator) computeInput(v *Variable, slot Slot, lane ir.Value) ir.Value {
	size, axis := t.entry.LocalSize, min(slot.component, 2)
	local := func() ir.Value {
		below := [...]int{1, size[0], size[0] * size[1]}[axis]
		switch x := t.b.BinaryImm(ir.OpUDiv, lane, int64(below)); {
		case size[axis] == 1:
			return t.f.Const(ir.I32, 0)
		case below*size[axis] == size[0]*size[1]*size[2]:
			return x
		default:
			return t.b.BinaryImm(ir.OpURem, x, int64(size[axis]))
		}
	}
	switch slot.builtIn {
	case builtInNumWorkgroups:
		return t.field(WorkgroupCount + 4*axis)
	case builtInWorkgroupSize:
		return t.f.Const(ir.I32, int64(size[axis]))
	case builtInWorkgroupID:
		return t.field(WorkgroupID + 4*axis)
	case builtInLocalInvocationID:
		return local()
	case builtInGlobalInvocationID:
		return t.b.Binary(ir.OpAdd, t.b.BinaryImm(ir.OpMul, t.field(WorkgroupID+4*axis), int64(size[axis])), local())
	case builtInLocalInvocationIndex:
		return lane
	}
	v.declaration.failf("input %s is not one that a compute shader has", v.Name)
	return ir.None
}

func (t *translator) copyOut(v *Variable, address ir.Value) {
	if t.entry.Stage == Compute {
		v.declaration.failf("invalid module: a compute shader has no outputs")
	}
	t.walkInterface(v, func(slot Slot, offset int) {
		t.store(t.slotAddress(v, slot, InvocationOut), t.load(t.leafType(slot.Type), t.b.Offset(address, int64(offset))))
	})
}

// slotAddress returns where a slot lies in the invocation, whose locations start at base.
func (t *translator) slotAddress(v *Variable, slot Slot, base int) ir.Value {
	if !slot.isBuiltIn {
		return t.b.Offset(t.context.invocation, int64(base+slot.Offset))
	}
	for _, field := range invocationFields {
		if field.builtIn == slot.builtIn && slot.component < field.words && slot.Type.Bits == 32 {
			return t.b.Offset(t.context.invocation, int64(field.offset+4*slot.component))
		}
	}
	v.declaration.failf("built-in variable %d (%s) is not supported, or is too large", slot.builtIn, v.Name)
	return ir.None
}

// A Slot is one scalar of an input or output.
type Slot struct {
	Type   *Type
	Offset int // from the start of location 0
	// These say how an input of a fragment is interpolated.
	Flat, NoPerspective bool

	isBuiltIn bool
	builtIn   uint32
	component int // of a built-in variable
}

// Slots returns the scalars of an input or output that are not built in. Translate must have accepted v.
func (m *Module) Slots(v *Variable) (slots []Slot) {
	m.walkInterface(v, func(slot Slot, _ int) {
		if !slot.isBuiltIn {
			slots = append(slots, slot)
		}
	})
	return slots
}

// Set writes a number into the slot, given the bytes of all locations.
func (s Slot) Set(locations []byte, number string) error {
	return Field{Type: s.Type, offset: s.Offset}.Set(locations, []string{number})
}

// walkInterface visits the scalars of an input or output, with the offset of each in the variable.
func (m *Module) walkInterface(v *Variable, visit func(slot Slot, offset int)) {
	d := m.decorations[whole(v.id)]
	if d.has(decorPerVertex) {
		refusef("input %s needs the per-vertex inputs of the capability FragmentBarycentricKHR, which are not supported", v.Name)
	}
	if v.Type.leaves > maxLeaves {
		v.declaration.failf("%s is larger than the %d locations that there are", v.Name, maxLocations)
	}
	location := 0
	var walk func(t *Type, d decorations, offset int, slot Slot)
	walk = func(t *Type, d decorations, offset int, slot Slot) {
		slot.Flat, slot.NoPerspective = slot.Flat || d.has(decorFlat), slot.NoPerspective || d.has(decorNoPerspective)
		if d.has(decorLocation) {
			// The second source of a blend goes in the next location.
			location = int(min(d[decorLocation], maxLocations) + min(d[decorIndex], 1))
		}
		switch {
		case t.leaves == 0:
		case d.has(decorBuiltIn):
			slot.isBuiltIn, slot.builtIn = true, d[decorBuiltIn]
			layout{}.walk(t, offset, func(leaf *Type, offset int) {
				slot.Type = leaf
				visit(slot, offset)
				slot.component++
			})
		case t.Kind == Struct:
			for _, member := range t.Members {
				walk(member.Type, member.decorations, offset+member.offset, slot)
			}
		case t.Kind == Array, t.Kind == Matrix:
			for i := range t.Len {
				walk(t.Elem, decorations{decorComponent: d[decorComponent]}, offset+i*t.Elem.size, slot)
			}
		default:
			at := location*LocationSize + 4*int(d[decorComponent]%4)
			layout{}.walk(t, offset, func(leaf *Type, offset int) {
				if leaf.Kind != Int && leaf.Kind != Float || at+leaf.size > maxLocations*LocationSize {
					v.declaration.failf("%s is not made of numbers, or is past the %d locations that there are", v.Name, maxLocations)
				}
				slot.Type, slot.Offset = leaf, at
				visit(slot, offset)
				at += max(leaf.size, 4)
			})
			location = alignUp(at, LocationSize) / LocationSize
		}
	}
	walk(v.Type, d, 0, Slot{})
}

func log2(n int) uint8 { return uint8(bits.TrailingZeros(uint(n))) }

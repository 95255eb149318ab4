package spirv

import "rivet/internal/ir"

// All invocations of a workgroup run on one hart, and change over only at barriers. So only memory that other
// workgroups can see needs atomic instructions or fences.

func (t *translator) barrier(in *instruction) {
	const workgroupScope, invocationScope = 2, 4
	scope := 0
	if in.op == opControlBarrier {
		scope = 1
	}
	if s := t.integer(in, scope); t.Atomics && (s < workgroupScope || s > invocationScope) && t.ordering(in, scope+1) == ir.SeqCst {
		t.b.Emit(ir.Inst{Op: ir.OpFence, Order: ir.SeqCst})
	}
	if in.op == opControlBarrier && t.entry.Stage == Compute {
		Call(&t.b, BarrierFunc, nil)
	}
}

// ordering returns an ordering at least as strong as the memory semantics in operand i.
func (t *translator) ordering(in *instruction, i int) ir.Ordering {
	const orderBits = 0x1e // acquire, release, both, and sequentially consistent
	if t.integer(in, i)&orderBits == 0 {
		return ir.Monotonic
	}
	return ir.SeqCst
}

func (t *translator) atomic(in *instruction) {
	first := 2
	if in.op == opAtomicStore {
		first = 0
	}
	p := t.pointer(in, first)
	if p.typ.Elem.Kind != Int && p.typ.Elem.Kind != Float {
		in.failf("invalid module: an atomic operation needs a pointer to a number")
	}
	t.unlessHelper(func() ir.Value {
		t.checkBounds(p)
		return ir.None
	})
	address, typ := p.leaves[0], t.leafType(p.typ.Elem)
	access := ir.Inst{Type: typ, Align: log2(p.typ.Elem.size), Order: t.ordering(in, first+2)}
	if !t.Atomics || p.typ.storage == Workgroup {
		access.Order = ir.NotAtomic
	}
	operand := func(i int) ir.Value { return t.fitted(in, p.typ.Elem, t.operand(in, i).leaves)[0] }
	switch in.op {
	case opAtomicLoad:
		access.Op = ir.OpLoad
		t.define(in, t.b.Emit(access, address))
	case opAtomicStore:
		access.Op, access.Type = ir.OpStore, ir.Void
		t.unlessHelper(func() ir.Value {
			t.b.Emit(access, address, operand(3))
			return ir.None
		})
	case opAtomicCompareExchange:
		t.define(in, t.unlessHelper(func() ir.Value { return t.compareExchange(access, address, operand(7), operand(6)) }))
	case opAtomicIIncrement:
		t.modify(in, access, address, t.f.Const(typ, 1))
	case opAtomicIDecrement:
		t.modify(in, access, address, t.f.Const(typ, -1))
	default:
		t.modify(in, access, address, operand(5))
	}
}

// update replaces a number in memory by a function of it and of xs, which have its type, and returns the old one.
func (t *translator) update(address ir.Value, xs []ir.Value, change func(old ir.Value, xs []ir.Value) ir.Value) ir.Value {
	typ := t.f.Type(xs[0])
	body := func(address ir.Value, xs []ir.Value) ir.Value {
		old := t.load(typ, address)
		t.store(address, change(old, xs))
		return old
	}
	if !t.Lockstep {
		return body(address, xs)
	}
	args, caller, here := append([]ir.Value{address}, xs...), t.f, t.b
	g := t.newSymbol(ir.Global{Name: IndivisiblePrefix, Attrs: ir.FuncNoUnwind | ir.FuncNoInline})
	g.Body = ir.NewFunc(t.out, g.Sym)
	t.f, t.b, g.Body.Sig.Result.Type = g.Body, g.Body.AtEnd(ir.Entry), typ
	params := each(args, func(arg ir.Value) ir.Value { return t.param(caller.Type(arg)) })
	t.b.Ret(body(params[0], params[1:]))
	t.end()
	t.f, t.b = caller, here
	return Call(&t.b, g.Name, []ir.Type{typ}, args...)[0]
}

func (t *translator) compareExchange(access ir.Inst, address, expected, desired ir.Value) ir.Value {
	if access.Order == ir.NotAtomic {
		return t.update(address, []ir.Value{expected, desired}, func(old ir.Value, xs []ir.Value) ir.Value {
			return t.b.Select(t.b.Cmp(ir.EQ, old, xs[0]), xs[1], old)
		})
	}
	access.Op, access.Type = ir.OpCmpXchg, t.out.Layout.Struct(false, access.Type, ir.I1)
	return t.b.Extract(t.b.Emit(access, address, expected, desired), 0)
}

var modifications = [...]struct {
	op    opcode
	rmw   ir.RMW
	plain ir.Op
}{
	{opAtomicExchange, ir.RMWXchg, ir.OpInvalid}, {opAtomicIIncrement, ir.RMWAdd, ir.OpAdd},
	{opAtomicIDecrement, ir.RMWAdd, ir.OpAdd}, {opAtomicIAdd, ir.RMWAdd, ir.OpAdd}, {opAtomicISub, ir.RMWSub, ir.OpSub},
	{opAtomicSMin, ir.RMWMin, ir.OpSMin}, {opAtomicUMin, ir.RMWUMin, ir.OpUMin}, {opAtomicSMax, ir.RMWMax, ir.OpSMax},
	{opAtomicUMax, ir.RMWUMax, ir.OpUMax}, {opAtomicAnd, ir.RMWAnd, ir.OpAnd}, {opAtomicOr, ir.RMWOr, ir.OpOr},
	{opAtomicXor, ir.RMWXor, ir.OpXor}, {opAtomicFAdd, ir.RMWFAdd, ir.OpFAdd}, {opAtomicFMin, ir.RMWFMin, ir.OpFMin},
	{opAtomicFMax, ir.RMWFMax, ir.OpFMax},
}

func (t *translator) modify(in *instruction, access ir.Inst, address, x ir.Value) {
	for _, m := range modifications {
		if m.op != in.op {
			continue
		}
		if access.Order != ir.NotAtomic && access.Type.Bits() > t.ptr.Bits() && t.f.Type(address).Space() != ir.FarSpace {
			in.failf("the shader needs the capability Int64Atomics, which a 32-bit machine does not have")
		}
		t.define(in, t.unlessHelper(func() ir.Value {
			if access.Order != ir.NotAtomic {
				access.Op, access.Sub = ir.OpAtomicRMW, m.rmw
				return t.b.Emit(access, address, x)
			}
			return t.update(address, []ir.Value{x}, func(old ir.Value, xs []ir.Value) ir.Value {
				if m.plain == ir.OpInvalid {
					return xs[0]
				}
				return t.binary(m.plain, old, xs[0])
			})
		}))
		return
	}
	unexpected(in)
}

// UsesAtomics reports whether any function has an atomic operation.
func (m *Module) UsesAtomics() bool { return m.uses(isAtomic) }

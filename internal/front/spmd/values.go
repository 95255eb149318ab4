package spmd

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
)

func (w *widener) vectorOf(t ir.Type) ir.Type { return ir.Vector(t, w.Lanes, false) }

func (w *widener) pointer() ir.Type { return w.to.Module.Layout.Ptr(0) }

// splat returns a vector as it is, and a scalar in every lane.
func (w *widener) splat(x ir.Value) ir.Value {
	switch in := *w.to.Inst(x); {
	case in.Type.IsVector():
		return x
	case in.Op == ir.OpConst:
		return w.to.Const(w.vectorOf(in.Type), in.Aux)
	case in.Op == ir.OpUndef:
		return w.to.Undef(w.vectorOf(in.Type))
	default:
		return w.b.Op(ir.OpSplat, w.vectorOf(in.Type), x)
	}
}

// operand returns what stands for v in the node at hand: a scalar if it is uniform there, and else a vector.
func (w *widener) operand(v ir.Value) ir.Value {
	switch in := w.from.Inst(v); in.Op {
	case ir.OpConst:
		return w.to.Const(in.Type, in.Aux)
	case ir.OpUndef:
		return w.to.Undef(in.Type)
	case ir.OpGlobal:
		sym, offset := in.Symbol()
		return w.to.Address(in.Type, sym, int32(offset))
	}
	if e := w.escapeAt(v, w.at); e.loop != ir.NoLoop {
		return w.get(w.kept[e])
	}
	return w.values[v]
}

func (w *widener) operands(v ir.Value) []ir.Value {
	args := slices.Clone(w.from.Args(v))
	for i, arg := range args {
		args[i] = w.operand(arg)
	}
	return args
}

// copyOf adds an instruction like v, with other operands.
func (w *widener) copyOf(v ir.Value, args []ir.Value) ir.Value {
	in := *w.from.Inst(v)
	if in.Op == ir.OpCall {
		in.Aux = w.to.AddCall(w.from.Calls[in.Aux])
	}
	return w.b.Emit(in, args...)
}

// widen adds what stands for one instruction.
func (w *widener) widen(v ir.Value) {
	in, s := *w.from.Inst(v), &w.states[w.at]
	plain := in.Order == ir.NotAtomic && !in.Has(ir.Volatile)
	switch w.b.Line = in.Line; {
	case in.Op.IsTerminator(), in.Op == ir.OpLifetimeStart, in.Op == ir.OpLifetimeEnd:
		return
	case in.Op == ir.OpPhi:
		w.values[v] = w.get(w.phis[v].now)
	case !w.varying[v]:
		w.values[v] = w.copyOf(v, w.operands(v))
	case in.Op == ir.OpAlloca:
		w.values[v] = w.allocate(v)
	case in.Op == ir.OpExtract:
		w.values[v] = w.members[w.from.Arg(v, 0)][in.Aux]
	case in.Op == ir.OpLoad && plain:
		w.values[v] = w.load(v)
	case in.Op == ir.OpStore && plain:
		w.store(v)
	case w.Across[w.calleeName(v)] != nil:
		mask := s.mask
		if mask == w.states[ir.Entry].mask {
			mask = ir.None
		}
		w.values[v] = w.Across[w.calleeName(v)](&w.b, w.splat(w.operands(v)[1]), mask)
	case in.Op.IsLaneWise() && !in.Type.IsAggregate() && !in.Has(ir.Strict):
		w.values[v] = w.laneWise(in, w.operands(v))
	default:
		w.oneByOne(v)
	}
	w.keep(v)
}

// laneWise computes in the inactive lanes too, for which no promise about the operands holds.
func (w *widener) laneWise(in ir.Inst, args []ir.Value) ir.Value {
	for i, arg := range args {
		if in.Op != ir.OpSelect || i > 0 {
			args[i] = w.splat(arg)
		}
	}
	in.Type, in.Flags = w.vectorOf(in.Type), in.Flags&^ir.PoisonFlags
	return w.b.Emit(in, args...)
}

// An array is a vector in stack memory, where each lane has an address. A truth value takes a byte.
type array struct {
	address ir.Value
	element ir.Type
}

func stored(t ir.Type) ir.Type {
	if t.Elem() == ir.I1 {
		return t.WithElem(ir.I8)
	}
	return t
}

// arrayAlign is the log2 of the alignment that suits any element.
const arrayAlign = 3

func (w *widener) newArray(element ir.Type) array {
	return array{w.b.Alloca(w.pointer(), ir.StoreSize(w.vectorOf(stored(element))), arrayAlign), element}
}

func (w *widener) spill(vector ir.Value) array {
	t := w.to.Type(vector)
	a := w.newArray(t.Elem())
	w.b.Store(a.address, w.b.Convert(ir.OpZExt, stored(t), vector), arrayAlign)
	return a
}

func (w *widener) reload(a array) ir.Value {
	t := w.vectorOf(a.element)
	return w.b.Convert(ir.OpTrunc, t, w.b.Load(stored(t), a.address, arrayAlign))
}

// laneOf returns the address of one lane, and the log2 of its alignment.
func (w *widener) laneOf(a array, lane ir.Value) (ir.Value, uint8) {
	size := ir.StoreSize(a.element)
	return w.b.Binary(ir.OpPtrAdd, a.address, w.b.BinaryImm(ir.OpMul, lane, size)), uint8(min(bits.TrailingZeros64(uint64(size)), arrayAlign))
}

func (w *widener) loadLane(a array, lane ir.Value) ir.Value {
	address, align := w.laneOf(a, lane)
	return w.b.Load(a.element, address, align)
}

// oneByOne does v as it is, in a loop over the active lanes.
func (w *widener) oneByOne(v ir.Value) {
	args, t := w.operands(v), w.from.Type(v)
	active, inputs := w.spill(w.states[w.at].mask), make([]array, len(args))
	for i, arg := range args {
		if w.to.Type(arg).IsVector() {
			inputs[i] = w.spill(arg)
		}
	}
	var outputs []array
	switch {
	case t.IsAggregate():
		for i := range int(t.Aggregate().Len) {
			outputs = append(outputs, w.newArray(t.Aggregate().Field(i)))
		}
	case t != ir.Void:
		outputs = append(outputs, w.newArray(t))
	}

	word, before := w.pointer().AsInt(), w.b.Block
	head, body, tail, after := w.to.NewBlock(), w.to.NewBlock(), w.to.NewBlock(), w.to.NewBlock()
	w.b.Jump(head)
	w.b.MoveTo(head)
	lane := w.b.Phi(head, word, []ir.Value{w.to.Const(word, 0)}, []ir.Block{before})
	w.b.Br(w.loadLane(active, lane), body, tail)
	w.b.MoveTo(body)
	for i, input := range inputs {
		if input.address != ir.None {
			args[i] = w.loadLane(input, lane)
		}
	}
	result := w.copyOf(v, args)
	for i, output := range outputs {
		member := result
		if t.IsAggregate() {
			member = w.b.Extract(result, i)
		}
		address, align := w.laneOf(output, lane)
		w.b.Store(address, member, align)
	}
	w.b.Jump(tail)
	w.b.MoveTo(tail)
	next := w.b.BinaryImm(ir.OpAdd, lane, 1)
	w.to.AddIncoming(lane, next, tail)
	w.b.Br(w.b.CmpImm(ir.NE, next, int64(w.Lanes)), head, after)
	w.b.MoveTo(after)

	for _, output := range outputs {
		w.values[v] = w.reload(output)
		w.members[v] = append(w.members[v], w.values[v])
	}
}

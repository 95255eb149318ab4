package ir

// Builder adds instructions at one place in a function. By itself it folds nothing but
// conversions that change no type; package fold makes builders that do more.
type Builder struct {
	F      *Func
	Block  Block
	Before Value // None for the end of Block
	Line   int32
	// Fold, if set, sees each new instruction first. It returns a value to use in its place, or None.
	Fold func(f *Func, v Value) Value
}

// AtEnd returns a builder that appends to b.
func (f *Func) AtEnd(b Block) Builder { return Builder{F: f, Block: b} }

// Before returns a builder that inserts before v, with the line of v.
func (f *Func) Before(v Value) Builder {
	in := &f.Insts[v]
	return Builder{F: f, Block: in.Block, Before: v, Line: in.Line}
}

// After returns a builder that inserts at the first place where v, of any kind, can be used.
func (f *Func) After(v Value) Builder {
	in := &f.Insts[v]
	switch {
	case in.Block == NoBlock:
		return Builder{F: f, Block: Entry, Before: f.Blocks[Entry].First}
	case in.Op == OpPhi:
		return Builder{F: f, Block: in.Block, Before: f.AfterPhis(in.Block), Line: in.Line}
	}
	return Builder{F: f, Block: in.Block, Before: in.Next, Line: in.Line}
}

// MoveTo makes the builder append to another block.
func (b *Builder) MoveTo(block Block) { b.Block, b.Before = block, None }

// Emit adds an instruction with the Op, Type, Flags, Aux, Sub, Align, Order and Object of in.
func (b *Builder) Emit(in Inst, args ...Value) Value { return b.emit(&in, args) }

func (b *Builder) emit(in *Inst, args []Value) Value {
	v := b.F.newValue(in, b.Line, args)
	if b.Fold != nil && in.Op.IsPure() {
		if folded := b.Fold(b.F, v); folded != None {
			b.F.Remove(v)
			return folded
		}
	}
	b.F.Link(v, b.Block, b.Before)
	return v
}

// Op adds an operation that needs nothing but a type and operands.
func (b *Builder) Op(op Op, t Type, args ...Value) Value {
	return b.emit(&Inst{Op: op, Type: t}, args)
}

// Unary adds an operation whose result has the type of its operand.
func (b *Builder) Unary(op Op, x Value) Value { return b.Op(op, b.F.Type(x), x) }

// Binary adds an operation whose result has the type of x.
func (b *Builder) Binary(op Op, x, y Value) Value { return b.Op(op, b.F.Type(x), x, y) }

// BinaryImm is Binary with a constant on the right.
func (b *Builder) BinaryImm(op Op, x Value, y int64) Value {
	return b.Binary(op, x, b.F.Const(b.F.Type(x), y))
}

// Convert adds a conversion, unless x has type t already.
func (b *Builder) Convert(op Op, t Type, x Value) Value {
	if b.F.Type(x) == t {
		return x
	}
	return b.Op(op, t, x)
}

// Resize truncates or extends the integer x to type t.
func (b *Builder) Resize(t Type, x Value, signed bool) Value {
	switch {
	case t.Bits() < b.F.Type(x).Bits():
		return b.Op(OpTrunc, t, x)
	case signed:
		return b.Convert(OpSExt, t, x)
	}
	return b.Convert(OpZExt, t, x)
}

// Cmp adds an OpICmp or an OpFCmp, as the predicate asks.
func (b *Builder) Cmp(p Pred, x, y Value) Value {
	op := OpICmp
	if p.IsFloat() {
		op = OpFCmp
	}
	return b.Emit(Inst{Op: op, Type: b.F.Type(x).WithElem(I1), Sub: uint8(p)}, x, y)
}

// CmpImm is Cmp with a constant on the right.
func (b *Builder) CmpImm(p Pred, x Value, y int64) Value {
	return b.Cmp(p, x, b.F.Const(b.F.Type(x), y))
}

// Select adds an OpSelect.
func (b *Builder) Select(condition, then, otherwise Value) Value {
	return b.Op(OpSelect, b.F.Type(then), condition, then, otherwise)
}

// Offset returns a pointer moved by a constant number of bytes.
func (b *Builder) Offset(pointer Value, bytes int64) Value {
	if bytes == 0 {
		return pointer
	}
	return b.Binary(OpPtrAdd, pointer, b.F.Const(b.F.Type(pointer).AsInt(), bytes))
}

// Load adds a plain load; align is a log2.
func (b *Builder) Load(t Type, pointer Value, align uint8) Value {
	return b.Emit(Inst{Op: OpLoad, Type: t, Align: align}, pointer)
}

// Store adds a plain store; align is a log2.
func (b *Builder) Store(pointer, value Value, align uint8) Value {
	return b.Emit(Inst{Op: OpStore, Align: align}, pointer, value)
}

// Alloca adds a fixed stack object to the entry block and returns its address, of type t.
func (b *Builder) Alloca(t Type, size int64, align uint8) Value {
	v := b.F.NewValue(Inst{Op: OpAlloca, Type: t, Aux: size, Align: align, Line: b.Line})
	b.F.Link(v, Entry, b.F.Blocks[Entry].First)
	return v
}

// Extract reads member i of an aggregate or tuple.
func (b *Builder) Extract(aggregate Value, i int) Value {
	return b.Emit(Inst{Op: OpExtract, Type: b.F.Type(aggregate).Aggregate().Field(i), Aux: int64(i)}, aggregate)
}

// Shuffle adds an OpShuffle of two vectors of one type.
func (b *Builder) Shuffle(x, y Value, mask Mask) Value {
	t := b.F.Type(x)
	b.F.Masks = append(b.F.Masks, mask)
	return b.Emit(Inst{Op: OpShuffle, Type: t.WithLanes(mask.Lanes(t.Lanes())), Aux: int64(len(b.F.Masks) - 1)}, x, y)
}

// Call adds a call. If sig has no Params, the arguments are all fixed and have no attributes.
func (b *Builder) Call(sig Signature, callee Value, args ...Value) Value {
	f := b.F
	var plain [8]Param
	if sig.Params == nil {
		sig.Params, sig.Fixed = plain[:0], len(args)
		for _, arg := range args {
			sig.Params = append(sig.Params, Param{Type: f.Type(arg)})
		}
	}
	v := b.Emit(Inst{Op: OpCall, Type: sig.Result.Type, Aux: f.AddCall(Call{Signature: sig})}, callee)
	f.operands = append(f.operands, args...)
	f.Insts[v].count += int32(len(args))
	return v
}

// Phi adds a phi at the start of a block, with an operand from each of the blocks in from.
func (b *Builder) Phi(block Block, t Type, values []Value, from []Block) Value {
	v := b.F.NewValue(Inst{Op: OpPhi, Type: t, Line: b.Line}, values...)
	b.F.SetTargets(v, from...)
	b.F.Link(v, block, b.F.Blocks[block].First)
	return v
}

// Terminate adds a terminator with successors.
func (b *Builder) Terminate(op Op, args []Value, succs ...Block) Value {
	v := b.Op(op, Void, args...)
	b.F.SetTargets(v, succs...)
	return v
}

// Jump adds an OpJump.
func (b *Builder) Jump(to Block) Value { return b.Terminate(OpJump, nil, to) }

// Br adds an OpBr.
func (b *Builder) Br(condition Value, then, otherwise Block) Value {
	return b.Terminate(OpBr, []Value{condition}, then, otherwise)
}

// Ret adds an OpRet.
func (b *Builder) Ret(results ...Value) Value { return b.Op(OpRet, Void, results...) }

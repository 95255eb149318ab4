package ir

import (
	"slices"

	"rivet/internal/base/reuse"
)

// NewBlock adds an empty block.
func (f *Func) NewBlock() Block {
	f.Blocks = append(f.Blocks, BlockData{})
	return Block(len(f.Blocks) - 1)
}

// NewValue adds an instruction that is in no block yet.
func (f *Func) NewValue(in Inst, args ...Value) Value { return f.newValue(&in, in.Line, args) }

// newValue copies field by field: the caller has just written them so, and a wider read would wait for that.
func (f *Func) newValue(model *Inst, line int32, args []Value) Value {
	v := Value(len(f.Insts))
	f.Insts = append(reuse.Room(f.Insts, 1), Inst{})
	in := &f.Insts[v]
	in.Aux, in.Type, in.Flags, in.Block, in.Line = model.Aux, model.Type, model.Flags, NoBlock, line
	in.Op, in.Sub, in.Align, in.Order, in.Object = model.Op, model.Sub, model.Align, model.Order, model.Object
	in.first, in.count = int32(len(f.operands)), int32(len(args))
	for _, arg := range args { //nolint:staticcheck // too few for a block copy to pay
		f.operands = append(f.operands, arg)
	}
	return v
}

// AddParam adds a parameter to the function and its signature.
func (f *Func) AddParam(p Param) Value {
	v := f.NewValue(Inst{Op: OpParam, Type: p.Type, Aux: int64(len(f.Params))})
	f.Params = append(f.Params, v)
	f.Sig.Params = append(f.Sig.Params, p)
	f.Sig.Fixed = len(f.Params)
	return v
}

// AddCall records a call, with a copy of its parameters, and returns the Aux of its instruction.
func (f *Func) AddCall(call Call) int64 {
	first := len(f.params)
	f.params = append(f.params, call.Params...)
	call.Params = slices.Clip(f.params[first:])
	f.Calls = append(f.Calls, call)
	return int64(len(f.Calls) - 1)
}

// SetArgs replaces the operands of v.
func (f *Func) SetArgs(v Value, args ...Value) {
	in := &f.Insts[v]
	if len(args) <= int(in.count) {
		copy(f.operands[in.first:], args)
	} else {
		in.first = int32(len(f.operands))
		f.operands = append(f.operands, args...)
	}
	in.count = int32(len(args))
}

// Rewrite turns v into another operation of the same type, with no flags, where it stands.
func (f *Func) Rewrite(v Value, op Op, args ...Value) {
	in := &f.Insts[v]
	in.Op, in.Flags, in.Sub, in.Aux, in.Object = op, 0, 0, 0, AnyObject
	f.SetArgs(v, args...)
}

// SetTargets replaces the successors of a terminator or the incoming blocks of a phi.
func (f *Func) SetTargets(v Value, blocks ...Block) {
	f.Insts[v].Aux = int64(len(f.targets)) | int64(len(blocks))<<32
	f.targets = append(f.targets, blocks...)
}

// AddIncoming gives a phi one more operand. It copies the others, so wide phis are better filled
// at once, by SetArgs and SetTargets.
func (f *Func) AddIncoming(phi, value Value, from Block) {
	in := &f.Insts[phi]
	if first := len(f.operands); int(in.first+in.count) != first {
		f.operands = append(f.operands, f.operands[in.first:in.first+in.count]...)
		in.first = int32(first)
	}
	if int(int32(in.Aux)+in.count) != len(f.targets) {
		f.SetTargets(phi, f.Incoming(phi)...)
	}
	f.operands, f.targets = append(f.operands, value), append(f.targets, from)
	in.count++
	in.Aux += 1 << 32
}

// RemoveIncoming drops operand i of a phi. The last operand takes its place.
func (f *Func) RemoveIncoming(phi Value, i int) {
	args, blocks := f.Args(phi), f.Incoming(phi)
	last := len(args) - 1
	args[i], blocks[i] = args[last], blocks[last]
	f.Insts[phi].count--
	f.Insts[phi].Aux -= 1 << 32
}

// RenameIncoming makes the phis of b take from block to what they took from block from.
func (f *Func) RenameIncoming(b, from, to Block) {
	for phi := range f.Phis(b) {
		if i := slices.Index(f.Incoming(phi), from); i >= 0 {
			f.Incoming(phi)[i] = to
		}
	}
}

// Link puts v, which is in no block, into b before an instruction, or at the end if before is None.
func (f *Func) Link(v Value, b Block, before Value) {
	in, block := &f.Insts[v], &f.Blocks[b]
	in.Block, in.Next = b, before
	if before == None {
		in.Prev, block.Last = block.Last, v
	} else {
		in.Prev, f.Insts[before].Prev = f.Insts[before].Prev, v
	}
	if in.Prev == None {
		block.First = v
	} else {
		f.Insts[in.Prev].Next = v
	}
}

// Unlink takes v out of its block, if it is in one.
func (f *Func) Unlink(v Value) {
	in := &f.Insts[v]
	if in.Block == NoBlock {
		return
	}
	if in.Prev == None {
		f.Blocks[in.Block].First = in.Next
	} else {
		f.Insts[in.Prev].Next = in.Next
	}
	if in.Next == None {
		f.Blocks[in.Block].Last = in.Prev
	} else {
		f.Insts[in.Next].Prev = in.Prev
	}
	in.Block = NoBlock
}

// MoveBefore moves v to just before another instruction, in any block.
func (f *Func) MoveBefore(v, before Value) {
	f.Unlink(v)
	f.Link(v, f.Insts[before].Block, before)
}

// Remove deletes v, which nothing that remains may use.
func (f *Func) Remove(v Value) {
	f.Unlink(v)
	f.Insts[v].Op, f.Insts[v].count = OpInvalid, 0
}

// Replace deletes old and makes all its uses, now and later, uses of v. Old is not an interned constant.
func (f *Func) Replace(old, v Value) {
	if v = f.Resolve(v); v == old {
		return
	}
	f.Remove(old)
	f.Insts[old].Op, f.Insts[old].Aux = OpAlias, int64(v)
	f.aliased = true
}

// SplitBefore moves v and all after it to a new block, which it returns. The old block is left
// without a terminator. It takes time in step with what it moves, so split a block from its end.
func (f *Func) SplitBefore(v Value) Block {
	from, to := f.Insts[v].Block, f.NewBlock()
	prev := f.Insts[v].Prev
	f.Blocks[to].First, f.Blocks[to].Last = v, f.Blocks[from].Last
	f.Blocks[from].Last, f.Insts[v].Prev = prev, None
	if prev == None {
		f.Blocks[from].First = None
	} else {
		f.Insts[prev].Next = None
	}
	for ; v != None; v = f.Insts[v].Next {
		f.Insts[v].Block = to
	}
	for _, succ := range f.Succs(to) {
		f.RenameIncoming(succ, from, to)
	}
	return to
}

// SplitEdge puts a new block on all edges from one block to another, and returns it.
func (f *Func) SplitEdge(from, to Block) Block {
	middle := f.NewBlock()
	b := f.AtEnd(middle)
	b.Line = f.Insts[f.Terminator(from)].Line
	b.Jump(to)
	succs := f.Succs(from)
	for i := range succs {
		if succs[i] == to {
			succs[i] = middle
		}
	}
	f.RenameIncoming(to, from, middle)
	return middle
}

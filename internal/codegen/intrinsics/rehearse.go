package intrinsics

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// An instruction that faults or traps leaves memory as it was. Stock hardware cannot take a store back once a later access
// has faulted, so the expansion of such an instruction is rehearsed first: a copy of it makes every access and takes every
// trap, but each store writes back what memory holds. If the rehearsal ends, the real one cannot fail.

// maxForwardings bounds the pairs of a store and a later load in one rehearsal. Each takes some thirty operations.
const maxForwardings = 4096

func isAtomic(op ir.Op) bool { return op == ir.OpAtomicRMW || op == ir.OpCmpXchg }

// steersItself reports whether an address or a branch depends on something that the rehearsal would read wrongly.
func steersItself(f *ir.Func, accesses []isa.MemoryAccess) bool {
	var work []ir.Value
	misread := make([]bool, len(f.Insts))
	for _, a := range accesses {
		work, misread[a.Value] = append(work, f.Arg(a.Value, 0)), a.AfterStore || isAtomic(f.Op(a.Value))
	}
	for block := range ir.Block(len(f.Blocks)) {
		if last := f.Terminator(block); f.Op(last) == ir.OpBr {
			work = append(work, f.Arg(last, 0))
		}
	}
	seen := make([]bool, len(f.Insts))
	for len(work) > 0 {
		v := work[len(work)-1]
		if work = work[:len(work)-1]; misread[v] {
			return true
		}
		if !seen[v] {
			seen[v], work = true, append(work, f.Args(v)...)
		}
	}
	return false
}

// rehearsal returns the function to run before expanded, which asFunction made of a behaviour, or nil if none is needed.
// If there can be none it says why.
func rehearsal(behaviour *isa.Behaviour, expanded *ir.Func) (f *ir.Func, missing string) {
	accesses, mayFail := behaviour.Accesses()
	if !mayFail {
		return nil, ""
	}
	forwards, described := steersItself(behaviour.Func, accesses), map[ir.Value]bool{}
	for _, a := range accesses {
		if described[a.Value] = true; forwards && isAtomic(behaviour.Func.Op(a.Value)) {
			return nil, "an atomic operation that a later fault would have to undo"
		}
	}
	f = new(ir.Func)
	f.CopyFrom(expanded)
	f.Sig.Result = ir.Param{Type: ir.Void}
	for block := range ir.Block(len(f.Blocks)) {
		for v := range f.Values(block) {
			switch op := f.Op(v); {
			case op == ir.OpRet:
				b := f.Before(v)
				b.Emit(ir.Inst{Op: ir.OpFence, Order: ir.SeqCst, Sub: compilerOnly})
				f.SetArgs(v)
			case op == ir.OpStore && !described[v], op == ir.OpFence, op == ir.OpInstr: // a state, an ordering, accrued flags
				f.Remove(v)
			}
		}
	}
	var held []heldStore
	forwardings := 0
	for _, a := range accesses {
		v := a.Value
		if forwards && f.Op(v) == ir.OpStore {
			held = append(held, hold(f, v))
		}
		if probe(f, v); f.Op(v) == ir.OpLoad && len(held) > 0 {
			if forwardings += len(held); forwardings > maxForwardings {
				return nil, "too many loads after stores that a later fault would have to undo"
			}
			forward(f, v, held)
		}
	}
	return f, ""
}

// compilerOnly is the Sub of a fence that takes no instruction. It keeps the real stores behind the rehearsal.
const compilerOnly = 1

// probe makes an access one that changes nothing, and that is made even if nothing uses it.
func probe(f *ir.Func, v ir.Value) {
	f.Inst(v).Flags |= ir.Volatile
	switch b := f.Before(v); f.Op(v) {
	case ir.OpStore:
		old := b.Emit(ir.Inst{Op: ir.OpLoad, Type: f.Type(f.Arg(v, 1)), Flags: ir.Volatile}, f.Arg(v, 0))
		f.SetArg(v, 1, old)
	case ir.OpAtomicRMW:
		f.SetArg(v, 1, f.Const(f.Type(v), 0))
		f.Inst(v).Sub = ir.RMWOr
	case ir.OpCmpXchg:
		f.SetArg(v, 2, f.Arg(v, 1))
	}
}

// heldStore is the stack slots that remember a store of the rehearsal. The size stays zero if it is not reached.
type heldStore struct{ address, value, size ir.Value }

func hold(f *ir.Func, store ir.Value) heldStore {
	entry, b := f.Before(f.Blocks[ir.Entry].First), f.Before(store)
	keep := func(v ir.Value) ir.Value {
		slot := entry.Alloca(f.Module.Layout.Ptr(0), 8, 3)
		entry.Store(slot, f.Const(f.Type(v), 0), 3)
		b.Store(slot, v, 3)
		return slot
	}
	address, value := asInteger(&b, f.Arg(store, 0)), f.Arg(store, 1)
	return heldStore{keep(address), keep(Convert(&b, value, ir.I64, false)), keep(f.Const(f.Type(address), ir.StoreSize(f.Type(value))))}
}

// forward gives a load the bytes that the stores before it would have left.
func forward(f *ir.Func, load ir.Value, held []heldStore) {
	b, t := f.Before(load), f.Type(load)
	address := asInteger(&b, f.Arg(load, 0))
	word := f.Type(address)
	loaded := Convert(&b, b.Emit(ir.Inst{Op: ir.OpLoad, Type: t, Flags: ir.Volatile}, f.Arg(load, 0)), t.AsInt(), false)
	result := f.Const(t.AsInt(), 0)
	for i := range ir.StoreSize(t) {
		current := b.Resize(ir.I8, b.BinaryImm(ir.OpLShr, loaded, 8*i), false)
		for _, store := range held {
			offset := b.Binary(ir.OpSub, b.BinaryImm(ir.OpAdd, address, i), b.Load(word, store.address, 3))
			shift := b.Resize(ir.I64, b.BinaryImm(ir.OpShl, b.BinaryImm(ir.OpAnd, offset, 7), 3), false)
			stored := b.Resize(ir.I8, b.Binary(ir.OpLShr, b.Load(ir.I64, store.value, 3), shift), false)
			current = b.Select(b.Cmp(ir.ULT, offset, b.Load(word, store.size, 3)), stored, current)
		}
		result = b.Binary(ir.OpOr, result, b.BinaryImm(ir.OpShl, b.Resize(t.AsInt(), current, false), 8*i))
	}
	f.Replace(load, Convert(&b, result, t, false))
}

package opt

import "rivet/internal/ir"

// ExposeTailCalls gives a return of its own to each block that makes a tail call and then jumps to
// a block that only returns what the call gave. The back end can then jump to the callee.
func ExposeTailCalls(f *ir.Func) {
	for exit := range ir.Block(len(f.Blocks)) {
		ret := f.Terminator(exit)
		if f.Op(ret) != ir.OpRet || f.Inst(ret).NumArgs() != 1 {
			continue
		}
		phi := f.Blocks[exit].First
		if f.Op(phi) != ir.OpPhi || f.Arg(ret, 0) != phi || LastAction(f, ret) != phi {
			continue
		}
		for i := f.Inst(phi).NumArgs() - 1; i >= 0; i-- {
			if from := f.Incoming(phi)[i]; endsInTailCall(f, from) == f.Arg(phi, i) {
				f.Rewrite(f.Terminator(from), ir.OpRet, f.Arg(phi, i))
				f.RemoveIncoming(phi, i)
			}
		}
	}
	if f.Sig.Result.Type != ir.Void {
		return
	}
	for b := range ir.Block(len(f.Blocks)) {
		if endsInTailCall(f, b) == ir.None {
			continue
		}
		if ret := f.Terminator(f.Succs(b)[0]); f.Op(ret) == ir.OpRet && LastAction(f, ret) == ir.None {
			f.Rewrite(f.Terminator(b), ir.OpRet)
		}
	}
}

// endsInTailCall returns the tail call that a block makes just before it jumps, or None.
func endsInTailCall(f *ir.Func, b ir.Block) ir.Value {
	jump := f.Terminator(b)
	if f.Op(jump) != ir.OpJump {
		return ir.None
	}
	if call := LastAction(f, jump); f.Op(call) == ir.OpCall && f.Inst(call).Has(ir.Tail) {
		return call
	}
	return ir.None
}

// LastAction returns the instruction before v that makes code, or None.
func LastAction(f *ir.Func, v ir.Value) ir.Value {
	for v = f.Inst(v).Prev; f.Op(v) == ir.OpLifetimeEnd || f.Op(v) == ir.OpExtract; {
		v = f.Inst(v).Prev
	}
	return v
}

package legal

import (
	"slices"

	"rivet/internal/ir"
)

// Calls follow the RISC-V psABI as LLVM applies it to IR: the members of an aggregate are separate
// arguments, a scalar of two registers is a marked pair, and a wider one goes by reference.

func (l *Legalizer) signatureStays(sig *ir.Signature) bool {
	for _, p := range sig.Params {
		if p.Attr&ir.AttrByVal != 0 || !l.holds(p.Type) {
			return false
		}
	}
	return l.holds(sig.Result.Type)
}

func (l *Legalizer) callStays(in *ir.Inst, callee ir.Value) bool {
	return l.signatureStays(&l.f.Calls[in.Aux].Signature) && l.intrinsicOf(callee).form == notIntrinsic
}

func (l *Legalizer) byReference(t ir.Type) bool {
	switch words := (t.Bits() + l.word.Bits() - 1) / l.word.Bits(); {
	case l.holds(t) || t.IsAggregate():
		return false
	case t.IsVector():
		return !l.holds(t.Elem()) && words*t.Lanes() > 2 || !t.Elem().IsFloat() && t.Lanes() > 2
	default:
		return words > 2
	}
}

// boxed reports whether a t has no registers of its own, yet is passed in a float register.
func (l *Legalizer) boxed(t ir.Type) bool {
	return t.IsFloat() && t.Bits() == 16 && l.target.FloatArgBits > 0 && !l.holds(t)
}

// pass appends to l.params and l.values the registers that carry v.
func (l *Legalizer) pass(p ir.Param, v ir.Value) {
	switch t := p.Type; {
	case l.holds(t):
		l.params, l.values = append(l.params, p), append(l.values, v)
	case l.byReference(t):
		slot := l.temporary(t)
		l.store(slot, v, l.alignOf(t))
		l.pass(ir.Param{Type: l.pointer}, slot)
	case t.IsAggregate() || t.IsVector():
		for i := 0; i < memberCount(t) && l.fewMembers(t); i++ {
			l.pass(ir.Param{Type: memberType(t, i)}, l.member(v, i))
		}
	case l.boxed(t):
		l.pass(ir.Param{Type: ir.F32}, l.fromBits(ir.F32, l.imm(ir.OpOr, l.zext(ir.I32, l.bitsOf(v)), -1<<16)))
	case l.holds(t.AsInt()):
		l.pass(ir.Param{Type: t.AsInt()}, l.bitsOf(v))
	default:
		low, high := l.halves(l.resize(extension(p.Attr&ir.AttrSExt != 0), ir.Int(2*l.word.Bits()), l.bitsOf(v)))
		l.pass(l.pairLow(), low)
		l.pass(ir.Param{Type: l.word}, high)
	}
}

func (l *Legalizer) pairLow() ir.Param {
	return ir.Param{Type: l.word, Attr: ir.AttrPairLow, Align: uint8(ir.Log2(l.word.Bits() / 4))}
}

// receive is the inverse of pass: it makes a value from a function that gives each register in turn.
func (l *Legalizer) receive(p ir.Param, register func(ir.Param) ir.Value) ir.Value {
	switch t := p.Type; {
	case l.holds(t):
		return register(p)
	case l.byReference(t):
		return l.load(t, register(ir.Param{Type: l.pointer}), min(l.alignOf(t), l.alignOf(l.word)))
	case t.IsAggregate() || t.IsVector():
		return l.build(t, func(i int) ir.Value { return l.receive(ir.Param{Type: memberType(t, i)}, register) })
	case l.boxed(t):
		return l.fromBits(t, l.zext(ir.I16, l.bitsOf(register(ir.Param{Type: ir.F32}))))
	case l.holds(t.AsInt()):
		return l.fromBits(t, register(ir.Param{Type: t.AsInt()}))
	default:
		return l.fromBits(t, l.zext(t.AsInt(), l.join(register(l.pairLow()), register(ir.Param{Type: l.word}))))
	}
}

// resultRegisters appends to l.types the registers that would carry a result, and returns how many
// are integer ones. It gives up with more than two once they cannot fit.
func (l *Legalizer) resultRegisters(t ir.Type) (words int) {
	switch {
	case l.holds(t):
		l.types = append(l.types, t)
		if t.IsVector() || t.IsAggregate() || t.IsFloat() && t.Bits() <= l.target.FloatArgBits {
			return 0
		}
		return (t.Bits() + l.word.Bits() - 1) / l.word.Bits()
	case l.byReference(t):
		return 3
	case t.IsAggregate() || t.IsVector():
		for i := 0; i < memberCount(t) && words <= 2; i++ {
			words += l.resultRegisters(memberType(t, i))
			if len(l.types) > 2 && !l.types[len(l.types)-1].IsVector() {
				return 3
			}
		}
		return words
	case l.boxed(t):
		return l.resultRegisters(ir.F32)
	case l.holds(t.AsInt()):
		return l.resultRegisters(t.AsInt())
	}
	l.types = append(l.types, l.word, l.word)
	return 2
}

// flatResult returns the result that stands for p, and whether the caller passes memory for it instead.
func (l *Legalizer) flatResult(p ir.Param) (flat ir.Param, inMemory bool) {
	if l.holds(p.Type) {
		return p, false
	}
	l.types = l.types[:0]
	switch words := l.resultRegisters(p.Type); {
	case words > 2 || len(l.types) == 0:
		return ir.Param{}, words > 2
	case len(l.types) == 1:
		return ir.Param{Type: l.types[0]}, false
	case len(l.types) == 2 && l.types[0] == l.word && l.types[1] == l.word:
		if l.wordPair == ir.Void {
			l.wordPair = ir.Tuple(l.word, l.word)
		}
		return ir.Param{Type: l.wordPair}, false
	}
	return ir.Param{Type: ir.Tuple(l.types...)}, false
}

func (l *Legalizer) flattenParameters() {
	f := l.f
	l.incoming, l.returned = l.incoming[:0], f.Sig.Result
	if l.signatureStays(&f.Sig) {
		return
	}
	sig, params := f.Sig, slices.Clone(f.Params)
	l.b = f.Before(f.Blocks[ir.Entry].First)
	f.Params, f.Sig.Params, f.Sig.Fixed = f.Params[:0], nil, 0
	var inMemory bool
	if f.Sig.Result, inMemory = l.flatResult(sig.Result); inMemory {
		l.result = f.AddParam(ir.Param{Type: l.pointer, Attr: ir.AttrSRet})
	}
	for i, p := range sig.Params {
		if p.Attr&ir.AttrByVal != 0 {
			p = ir.Param{Type: p.Type}
		}
		f.Replace(params[i], l.receive(p, f.AddParam))
		if l.incoming = append(l.incoming, ir.None); len(f.Params) > 0 {
			l.incoming[i] = f.Params[len(f.Params)-1]
		}
	}
}

func (l *Legalizer) flattenReturn(results []ir.Value) {
	base := len(l.values)
	for _, v := range results {
		switch {
		case l.result == ir.None:
			l.pass(ir.Param{Type: l.typeOf(v), Attr: l.returned.Attr}, v)
		case l.f.Op(v) != ir.OpUndef:
			l.store(l.result, v, min(l.alignOf(l.typeOf(v)), l.alignOf(l.word)))
		}
	}
	l.b.Ret(l.pop(base)...)
}

func (l *Legalizer) expandCall(in ir.Inst, args []ir.Value) ir.Value {
	if known := l.intrinsicOf(args[0]); known.form != notIntrinsic {
		return l.expandIntrinsic(known, in, args[1:])
	}
	sig := l.f.Calls[in.Aux].Signature
	return l.flattenCall(in.Flags, &sig, args[0], slices.Clone(args[1:]))
}

// flattenCall builds a call. It may change sig.Params and args.
func (l *Legalizer) flattenCall(flags ir.Flags, sig *ir.Signature, callee ir.Value, args []ir.Value) ir.Value {
	f, frame := l.f, l.f.Blocks[ir.Entry].First
	l.copyArguments(flags, sig, args)
	flat := ir.Signature{Variadic: sig.Variadic, Conv: sig.Conv}
	var inMemory bool
	flat.Result, inMemory = l.flatResult(sig.Result)
	base, slot := len(l.values), l.result
	l.params, l.values = l.params[:0], append(l.values, callee)
	if inMemory {
		if flags&ir.MustTail == 0 {
			slot = l.temporary(sig.Result.Type)
		}
		l.pass(ir.Param{Type: l.pointer, Attr: ir.AttrSRet}, slot)
	}
	flat.Fixed = len(l.params)
	for i, arg := range args {
		if l.pass(sig.Params[i], arg); i < sig.Fixed {
			flat.Fixed = len(l.params)
		}
	}
	if first := f.Blocks[ir.Entry].First; first != frame && f.Op(first) == ir.OpAlloca && flags&ir.MustTail == 0 {
		flags &^= ir.Tail // the callee uses this frame
	}
	flat.Params = l.params
	call := l.b.Emit(ir.Inst{Op: ir.OpCall, Type: flat.Result.Type, Flags: flags, Aux: f.AddCall(ir.Call{Signature: flat})}, l.pop(base)...)
	switch {
	case inMemory && flags&ir.MustTail != 0:
		return f.Undef(sig.Result.Type)
	case inMemory:
		return l.load(sig.Result.Type, slot, l.alignOf(sig.Result.Type))
	}
	next := -1
	return l.receive(sig.Result, func(ir.Param) ir.Value {
		if next++; l.holds(flat.Result.Type) {
			return call
		}
		return l.member(call, next)
	})
}

// copyArguments makes the copies that byval asks for. A call that must be a tail call has no frame
// to keep them in, so it uses the memory that the function's own arguments came in.
func (l *Legalizer) copyArguments(flags ir.Flags, sig *ir.Signature, args []ir.Value) {
	forward := flags&ir.MustTail != 0 && len(l.incoming) >= len(args)
	for i, p := range sig.Params {
		if p.Attr&ir.AttrByVal != 0 {
			args[i] = l.copyByValue(args[i], p, flags&ir.Unwinds != 0)
		}
	}
	for i, p := range sig.Params {
		switch {
		case forward && p.Attr&ir.AttrByVal != 0:
			l.blockOperation(ir.Inst{Op: ir.OpMemCopy, Align: p.Align}, l.incoming[i], args[i], l.f.Const(l.word, p.Size))
			args[i] = l.incoming[i]
		case forward && l.byReference(p.Type):
			l.store(l.incoming[i], args[i], min(l.alignOf(p.Type), l.alignOf(l.word)))
			args[i] = l.incoming[i]
		case p.Attr&ir.AttrByVal == 0:
			continue
		}
		sig.Params[i] = ir.Param{Type: l.pointer}
	}
}

func (l *Legalizer) copyByValue(from ir.Value, p ir.Param, unwinds bool) ir.Value {
	here := l.b
	if block := l.b.Block; unwinds && l.cfg.Reachable(block) && l.f.Inst(from).Block != block {
		// No other call may come between an OpTry and the call that it is for.
		l.b = l.f.Before(l.f.Terminator(l.ends[l.cfg.Preds(block)[0]]))
	}
	slot := l.b.Alloca(l.pointer, p.Size, max(p.Align, l.alignOf(l.word)))
	l.blockOperation(ir.Inst{Op: ir.OpMemCopy, Align: p.Align}, slot, from, l.f.Const(l.word, p.Size))
	if l.b.Before != here.Before {
		l.b = here
	}
	return slot
}

// nextVariadic reads an argument through a va_list, which is a pointer to the next one.
func (l *Legalizer) nextVariadic(t ir.Type, list ir.Value) ir.Value {
	align, passed := l.alignOf(l.word), t
	if l.byReference(t) {
		passed = l.pointer
	}
	at, wordBytes := l.load(l.pointer, list, align), int64(1)<<align
	size := ir.AlignUp(ir.StoreSize(passed), wordBytes)
	if l.alignOf(passed) > align && !l.target.PackedVarargs {
		at = l.fromBits(l.pointer, l.imm(ir.OpAnd, l.bitsOf(l.offset(at, 2*wordBytes-1)), int(-2*wordBytes)))
	}
	l.store(list, l.offset(at, size), align)
	if passed != t {
		return l.load(t, l.load(passed, at, align), align)
	}
	if !l.target.PackedVarargs {
		align = max(align, l.alignOf(t))
	}
	return l.load(t, at, align)
}

package opt

import (
	"cmp"
	"slices"

	"rivet/internal/ir"
)

// The sizes, in instructions, that guide Inline.
const (
	smallCallee   = 40
	largestCaller = 1 << 19 // nothing is inlined into a function of this size, so growth is never exponential
)

// Inline replaces calls by the bodies of their callees: those marked alwaysinline, small ones, and local ones
// that are mentioned once. Only the functions that chosen accepts take part, as callers or callees. Callees go
// first, and tidy is applied to each function once its own calls are done, so that it is copied and measured at
// its best. Every defined function of m must have its Body.
func Inline(m *ir.Module, chosen func(*ir.Global) bool, tidy func(*ir.Func)) {
	mentions := countMentions(m)
	sizes := map[ir.Sym]int{} // of the functions that are done and can be copied
	for _, g := range calleesFirst(m) {
		if !chosen(g) {
			continue
		}
		f := g.Body
		for b := range ir.Block(len(f.Blocks)) {
			for call := range f.Backward(b) {
				if f.Op(call) != ir.OpCall || len(f.Insts) > largestCaller {
					continue
				}
				callee := f.Callee(call)
				if callee == nil || !fitsCall(f, call, callee) {
					continue
				}
				size, ok := sizes[callee.Sym]
				once := callee.Linkage.IsLocal() && mentions[callee.Sym] == 1
				if ok && (callee.Attrs&ir.FuncAlwaysInline != 0 || size <= smallCallee || once) {
					InlineCall(f, call, callee.Body)
				}
			}
		}
		tidy(f)
		if size, ok := inlineSize(g); ok {
			sizes[g.Sym] = size
		}
	}
}

func countMentions(m *ir.Module) map[ir.Sym]int {
	counts := map[ir.Sym]int{}
	for g := range m.Globals() {
		for _, sym := range references(g) {
			counts[sym]++
		}
	}
	return counts
}

// calleesFirst lists the defined functions in postorder of the call graph.
func calleesFirst(m *ir.Module) []*ir.Global {
	var order []*ir.Global
	seen := map[ir.Sym]bool{}
	var visit func(g *ir.Global)
	visit = func(g *ir.Global) {
		if g.Body == nil || seen[g.Sym] {
			return
		}
		seen[g.Sym] = true
		for _, sym := range mentioned(g.Body) {
			visit(m.Global(sym))
		}
		order = append(order, g)
	}
	for g := range m.Globals() {
		visit(g)
	}
	return order
}

// inlineSize returns the size of g, and whether a copy of its body does what a call does.
func inlineSize(g *ir.Global) (size int, ok bool) {
	const pinned = ir.FuncNoInline | ir.FuncOptNone | ir.FuncNaked | ir.FuncReturnsTwice
	replaceable := g.Linkage == ir.Weak || g.Linkage == ir.LinkOnce
	if g.Attrs&pinned != 0 || replaceable || g.Sig.Variadic || g.Interrupt != "" {
		return 0, false
	}
	f := g.Body
	for b, block := range f.Blocks {
		if block.Label != ir.NoSym {
			return 0, false
		}
		for v := range f.Values(ir.Block(b)) {
			in := f.Inst(v)
			if in.Op == ir.OpAlloca && !isFixedAlloca(in) || in.Op == ir.OpTry || in.Op == ir.OpResume ||
				in.Op == ir.OpAsmGoto || in.Has(ir.MustTail|ir.ReturnsTwice) {
				return 0, false
			}
			size++
		}
	}
	return size, true
}

// fitsCall reports whether a call is a plain one that agrees with the signature of its callee.
func fitsCall(f *ir.Func, call ir.Value, callee *ir.Global) bool {
	sig := &f.Calls[f.Inst(call).Aux].Signature
	sameMachine := callee.Features == "" || callee.Features == f.Module.Global(f.Sym).Features
	return sameMachine && !f.Inst(call).Has(ir.Unwinds|ir.MustTail) && sig.Result.Type == callee.Sig.Result.Type &&
		slices.EqualFunc(sig.Params, callee.Sig.Params, func(a, b ir.Param) bool {
			return a.Type == b.Type && (a.Attr|b.Attr)&ir.AttrByVal == 0
		})
}

// InlineCall replaces a call in f by a copy of callee, which is another function that neither catches exceptions
// nor takes the address of a block.
func InlineCall(f *ir.Func, call ir.Value, callee *ir.Func) {
	c := copier{from: callee, to: f, line: f.Inst(call).Line, values: make([]ir.Value, len(callee.Insts))}
	for i, param := range callee.Params {
		c.values[param] = f.Arg(call, i+1)
	}
	b := f.AtEnd(f.Inst(call).Block)
	after := f.SplitBefore(call)
	entry := ir.Block(len(f.Blocks))
	b.Jump(entry)
	for block := range ir.Block(len(callee.Blocks)) {
		b.MoveTo(f.NewBlock())
		for v := range callee.Values(block) {
			c.values[v] = c.copyInst(&b, v, entry)
		}
	}
	var results []ir.Value
	var returns []ir.Block
	for block := range ir.Block(len(callee.Blocks)) {
		for v := range callee.Values(block) {
			for i, arg := range callee.Args(v) {
				f.SetArg(c.values[v], i, c.operand(arg))
			}
			if ret := c.values[v]; f.Op(ret) == ir.OpRet {
				results, returns = append(results, f.Args(ret)...), append(returns, entry+block)
				f.Rewrite(ret, ir.OpJump)
				f.SetTargets(ret, after)
			}
		}
	}
	switch t := f.Type(call); {
	case t == ir.Void:
		f.Remove(call)
	case len(results) == 0:
		f.Replace(call, f.Undef(t))
	default:
		f.Replace(call, b.Phi(after, t, results, returns))
	}
}

type copier struct {
	from, to *ir.Func
	line     int32 // of the call, for instructions that have none
	values   []ir.Value
}

// copyInst adds a copy of v whose operands are yet to be filled in. Blocks are numbered from entry.
func (c *copier) copyInst(b *ir.Builder, v ir.Value, entry ir.Block) ir.Value {
	in := *c.from.Inst(v)
	b.Line = cmp.Or(in.Line, c.line)
	switch in.Op {
	case ir.OpAlloca:
		return b.Alloca(in.Type, in.Aux, in.Align)
	case ir.OpCall, ir.OpAsm:
		// A tail call promises not to use the stack of its caller, which is now a larger one.
		in.Aux, in.Flags = c.to.AddCall(c.from.Calls[in.Aux]), in.Flags&^ir.Tail
	case ir.OpShuffle:
		c.to.Masks = append(c.to.Masks, c.from.Masks[in.Aux])
		in.Aux = int64(len(c.to.Masks) - 1)
	}
	made := b.Emit(in, make([]ir.Value, in.NumArgs())...)
	var targets []ir.Block
	if in.Op == ir.OpPhi {
		targets = slices.Clone(c.from.Incoming(v))
	} else if in.Op.IsTerminator() {
		targets = slices.Clone(c.from.Succs(in.Block))
	}
	for i := range targets {
		targets[i] += entry
	}
	if len(targets) > 0 {
		c.to.SetTargets(made, targets...)
	}
	return made
}

// operand returns the copy of v, making it now if v is a constant.
func (c *copier) operand(v ir.Value) ir.Value {
	if c.values[v] != ir.None {
		return c.values[v]
	}
	switch in := c.from.Inst(v); in.Op {
	case ir.OpConst:
		c.values[v] = c.to.Const(in.Type, in.Aux)
	case ir.OpWideConst:
		c.values[v] = c.to.BigConst(in.Type, c.from.BigValue(v))
	case ir.OpUndef:
		c.values[v] = c.to.Undef(in.Type)
	case ir.OpGlobal:
		sym, offset := in.Symbol()
		c.values[v] = c.to.Address(in.Type, sym, int32(offset))
	default:
		args := slices.Clone(c.from.Args(v))
		for i, arg := range args {
			args[i] = c.operand(arg)
		}
		c.values[v] = c.to.NewValue(*in, args...)
	}
	return c.values[v]
}

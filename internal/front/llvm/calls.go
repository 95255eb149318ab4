package llvm

import (
	"strings"

	"rivet/internal/ir"
)

// callSite is a call that has been read but not yet emitted. Its arguments are p.args[1:], after the callee.
type callSite struct {
	at           int
	sig          ir.Signature
	flags        ir.Flags
	callee       *ir.Global // if it is called by name
	name         string
	trapFunction string // what llvm.trap is to call
}

func (p *parser) call(flags ir.Flags) ir.Value {
	c := callSite{flags: flags | p.flags()}
	c.sig.Conv = p.convention()
	p.paramAttrs(&c.sig.Result)
	space := p.addressSpace()
	c.sig.Result.Type = p.typ()
	fixed := -1
	if at := p.pos; p.peek() == '(' {
		declared := ir.Signature{Params: p.params[:0]}
		p.parameters(&declared, func(ir.Param) {})
		if p.peek() == '*' {
			p.failTypedPointer(at)
		}
		fixed, c.sig.Variadic, p.params = declared.Fixed, declared.Variadic, declared.Params
	}

	c.at = p.pos
	calleeType, callee := p.module.Layout.Ptr(space), ir.None
	var asm *ir.InlineAsm
	var known intrinsic
	switch {
	case p.peek() == '@':
		c.name = p.globalName()
		if c.callee = p.lookup(c.name); c.callee != nil {
			known = p.symbols[c.callee.Sym].intrinsic
		} else if known = intrinsicNamed(c.name); !strings.HasPrefix(c.name, "llvm.") { // intrinsics need no declaration
			p.mustLookup(c.name, c.at)
		}
	case p.acceptWord("asm"):
		asm = p.inlineAsm(&c.flags)
	default:
		callee = p.value(calleeType)
	}

	p.args = append(p.args[:0], callee)
	p.arguments(&c, fixed)
	p.callSuffix(&c, known)
	var v ir.Value
	switch {
	case asm != nil:
		v = p.b.Emit(ir.Inst{Op: ir.OpAsm, Type: c.sig.Result.Type, Flags: c.flags &^ ir.Tail, Aux: p.f.AddCall(ir.Call{Signature: c.sig, Asm: asm})}, p.args[1:]...)
	case p.options.Prefetches && c.name == "llvm.prefetch.p0":
		v = p.emitCall(&c, calleeType)
	case known != intrinsic{}:
		v = p.intrinsicCall(&c, known)
	default:
		v = p.emitCall(&c, calleeType)
	}
	p.args = p.args[:0]
	return v
}

func (p *parser) arguments(c *callSite, fixed int) {
	c.sig.Params = p.params[:0]
	p.expect('(')
	for i := 0; p.more(i, ')'); i++ {
		if c.flags&ir.MustTail != 0 && p.peekWord() == "..." {
			p.failAt(p.pos, "a musttail call that forwards variadic arguments is not supported")
		}
		param := ir.Param{Type: ir.Token}
		var arg ir.Value
		if p.peek() == 'm' && p.acceptWord("metadata") {
			arg = p.metadataArgument()
		} else {
			param.Type = p.typ()
			p.paramAttrs(&param)
			arg = p.value(param.Type)
		}
		c.sig.Params, p.args = append(c.sig.Params, param), append(p.args, arg)
	}
	p.params, c.sig.Fixed = c.sig.Params, len(c.sig.Params)
	tooFew := fixed > c.sig.Fixed
	tooMany := fixed >= 0 && fixed < c.sig.Fixed && !c.sig.Variadic
	if tooFew || tooMany {
		p.failAt(c.at, "this call has %d arguments, but its type has %d parameters", c.sig.Fixed, fixed)
	}
	if fixed >= 0 {
		c.sig.Fixed = fixed
	}
}

func (p *parser) callSuffix(c *callSite, known intrinsic) {
	var attrs funcAttrs
	for p.funcAttr(&attrs) {
	}
	if p.peek() == '[' {
		p.operandBundles(known)
	}
	if attrs.strings != nil {
		c.trapFunction = attrs.strings["trap-func-name"]
	}
	if c.callee != nil && c.callee.Kind == ir.GlobalFunc {
		if message := p.symbols[c.callee.Sym].forbidden; message != nil {
			panic(p.errorAt(c.at, "%s is declared with the attribute error, and this call remains: %s", c.name, *message).
				Notef("in function %s", p.module.Global(p.f.Sym).Name))
		}
		attrs.set |= c.callee.Attrs
		inheritAttrs(&c.sig, &c.callee.Sig)
	}
	if attrs.set&ir.FuncNoReturn != 0 {
		c.flags |= ir.NoReturn
	}
	if attrs.set&ir.FuncReturnsTwice != 0 {
		c.flags |= ir.ReturnsTwice
	}
	if attrs.set&ir.FuncCold != 0 {
		c.flags |= ir.Cold
	}
}

// operandBundles reads a call's bundles. Those of a hint are all hints themselves.
func (p *parser) operandBundles(known intrinsic) {
	if known.form == dropped {
		p.skipGroup()
		return
	}
	p.expect('[')
	for i := 0; p.more(i, ']'); i++ {
		at := p.pos
		name := p.string()
		if fate := bundleWord.fateOf(name, ""); fate.refused { // also for another target, since it could not be printed
			p.failAt(at, "the operand bundle %q is not supported: %s", name, fate.reason)
		}
		p.skipGroup()
	}
}

// inheritAttrs applies what the callee's declaration says of the passing of values and the call leaves out.
func inheritAttrs(call, declared *ir.Signature) {
	const passing = ir.AttrSExt | ir.AttrZExt | ir.AttrByVal | ir.AttrSRet | ir.AttrNest
	inherit := func(to *ir.Param, from ir.Param) {
		if to.Type == from.Type && to.Attr&passing == 0 && from.Attr&passing != 0 {
			*to = from
		}
	}
	inherit(&call.Result, declared.Result)
	for i := range min(len(call.Params), len(declared.Params)) {
		inherit(&call.Params[i], declared.Params[i])
	}
}

func (p *parser) emitCall(c *callSite, calleeType ir.Type) ir.Value {
	if c.callee == nil && c.name != "" {
		sig := c.sig
		sig.Params = append([]ir.Param(nil), sig.Params...)
		c.callee = p.module.Declare(ir.Global{Name: c.name, Sig: sig})
	}
	if c.callee != nil {
		p.args[0] = p.addressOf(c.callee, calleeType, c.at)
	}
	return p.b.Emit(ir.Inst{Op: ir.OpCall, Type: c.sig.Result.Type, Flags: c.flags, Aux: p.f.AddCall(ir.Call{Signature: c.sig})}, p.args...)
}

func (p *parser) inlineAsm(flags *ir.Flags) *ir.InlineAsm {
	if p.acceptWord("sideeffect") {
		*flags |= ir.Volatile
	}
	for p.acceptWord("alignstack") || p.acceptWord("inteldialect") || p.acceptWord("unwind") {
	}
	asm := &ir.InlineAsm{Text: p.string()}
	p.expect(',')
	asm.Constraints = p.string()
	for constraint := range strings.SplitSeq(asm.Constraints, ",") {
		switch {
		case constraint == "~{memory}", strings.HasPrefix(constraint, "=") && strings.Contains(constraint, "*"):
			*flags |= ir.ReadsMemory | ir.WritesMemory
		case strings.Contains(constraint, "*"):
			*flags |= ir.ReadsMemory
		}
	}
	return asm
}

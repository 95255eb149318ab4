package llvm

import (
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
)

func (p *parser) successor() ir.Block {
	if p.follows("label %") {
		p.pos += len("label ")
	} else {
		p.expectWord("label")
	}
	return p.blockName()
}

func (p *parser) branch() ir.Value {
	if p.peek() == 'l' {
		return p.b.Jump(p.successor())
	}
	condition := p.operandOf(ir.I1)
	p.expect(',')
	then := p.successor()
	p.expect(',')
	return p.b.Br(condition, then, p.successor())
}

// terminator reads one of those that are not keywords.
func (p *parser) terminator(word string, at int) ir.Value {
	switch word {
	case "ret":
		result, typeAt := p.f.Sig.Result.Type, p.pos
		if t := p.typ(); t != result {
			p.failAt(typeAt, "the function returns %s, not %s", result, t)
		}
		if result == ir.Void {
			return p.b.Ret()
		}
		return p.b.Ret(p.value(result))
	case "switch":
		return p.switchTerminator()
	case "indirectbr":
		target := p.pointerOperand()
		p.expect(',')
		p.targets = p.targets[:0]
		return p.b.Terminate(ir.OpIndirectBr, []ir.Value{target}, p.successorList()...)
	case "invoke":
		return p.invoke()
	case "callbr":
		return p.callBr(at)
	case "resume":
		return p.b.Op(ir.OpResume, ir.Void, p.operand())
	case "catchswitch", "catchpad", "catchret", "cleanuppad", "cleanupret":
		p.failAt(at, "%s belongs to Windows exceptions, which RISC-V does not use", word)
	case "":
		panic(p.unexpected("an instruction"))
	}
	d := p.errorAt(at, "there is no instruction %q", word)
	if near := diag.Nearest(word, strings.FieldsSeq(commonInstructions)); near != "" {
		d.Notef("did you mean %s?", near)
	}
	panic(d)
}

const commonInstructions = `add sub mul sdiv udiv srem urem and or xor shl lshr ashr fadd fsub fmul fdiv fneg icmp fcmp
	select phi call load store alloca getelementptr trunc zext sext bitcast ptrtoint inttoptr extractvalue insertvalue
	extractelement insertelement shufflevector br ret switch invoke unreachable`

// successorList appends [label %a, ...] to p.targets.
func (p *parser) successorList() []ir.Block {
	p.expect('[')
	for i := 0; p.more(i, ']'); i++ {
		p.targets = append(p.targets, p.successor())
	}
	return p.targets
}

func (p *parser) switchTerminator() ir.Value {
	value := p.integerOperand()
	p.expect(',')
	p.args, p.targets = append(p.args[:0], value), append(p.targets[:0], p.successor())
	for p.expect('['); !p.accept(']'); {
		key := p.operandOf(p.f.Type(value))
		p.expect(',')
		p.args, p.targets = append(p.args, key), append(p.targets, p.successor())
	}
	v := p.b.Terminate(ir.OpSwitch, p.args, p.targets...)
	p.args = p.args[:0]
	return v
}

func (p *parser) phi(flags ir.Flags) ir.Value {
	t := p.sizedType()
	phi := p.emit(ir.OpPhi, t, flags)
	p.args, p.targets = p.args[:0], p.targets[:0]

	// An operand that needs instructions gets them in the entry block, which dominates every predecessor.
	here := p.b
	p.b.Block, p.b.Before = ir.Entry, p.f.Blocks[ir.Entry].First
	for more := p.peek() == '['; more; more = p.nextOperand() {
		p.expect('[')
		at := p.pos
		value := p.value(t)
		p.expect(',')
		from := p.blockName()
		p.expect(']')
		if state := &p.blocks[from]; state.phi != phi {
			state.phi, state.incoming = phi, value
			p.args, p.targets = append(p.args, value), append(p.targets, from)
		} else if state.incoming != value && p.text[at] == '%' {
			p.failAt(at, "this phi has two different values for one predecessor")
		}
	}
	p.b = here
	p.f.SetArgs(phi, p.args...)
	p.f.SetTargets(phi, p.targets...)
	p.args = p.args[:0]
	return phi
}

// invoke becomes an OpTry, and a block of its own for the call.
func (p *parser) invoke() ir.Value {
	v := p.call(0)
	p.expectWord("to")
	normal := p.successor()
	p.expectWord("unwind")
	pad := p.successor()
	callBlock := p.newBlock()
	state := &p.blocks[p.label]
	state.call, state.normal, p.split = callBlock, normal, true
	if op := p.f.Op(v); op == ir.OpCall || op == ir.OpAsm {
		p.f.Unlink(v)
		p.f.Link(v, callBlock, ir.None)
		p.f.Inst(v).Flags |= ir.Unwinds
	}
	p.b.Terminate(ir.OpTry, nil, callBlock, pad)
	p.b.MoveTo(callBlock)
	p.b.Jump(normal)
	return v
}

func (p *parser) callBr(at int) ir.Value {
	v := p.call(0)
	if p.f.Op(v) != ir.OpAsm {
		p.failAt(at, "callbr takes inline assembly")
	}
	p.f.Inst(v).Flags |= ir.Volatile
	p.expectWord("to")
	p.targets = append(p.targets[:0], p.successor())
	p.b.Terminate(ir.OpAsmGoto, nil, p.successorList()...)
	return v
}

func (p *parser) landingPad() ir.Value {
	t := p.sizedType()
	pad := ir.Pad{Cleanup: p.acceptWord("cleanup")}
	for !p.atLabel() {
		filter := p.acceptWord("filter")
		if !filter && !p.acceptWord("catch") {
			break
		}
		at := p.pos
		types := []ir.Value{p.operand()}
		if list := p.f.Type(types[0]); filter && list.IsAggregate() && p.f.Op(types[0]) == ir.OpBuild {
			types = slices.Clone(p.f.Args(types[0]))
		} else if filter && list.IsAggregate() {
			types = slices.Repeat([]ir.Value{p.f.Const(p.module.Layout.Ptr(0), 0)}, int(min(list.Aggregate().Len, 1)))
		}
		clause := ir.Clause{Filter: filter}
		for _, typeInfo := range types {
			clause.Types = append(clause.Types, p.mustEvaluate(typeInfo, at).Sym)
		}
		pad.Clauses = append(pad.Clauses, clause)
	}
	p.f.Pads = append(p.f.Pads, pad)
	return p.b.Emit(ir.Inst{Op: ir.OpLandingPad, Type: t, Aux: int64(len(p.f.Pads) - 1)})
}

// trap ends the block. What follows it up to the next label goes to a block that nothing leads to.
func (p *parser) trap() {
	p.b.Emit(ir.Inst{Op: ir.OpUnreachable, Sub: 1})
	p.b.MoveTo(p.newBlock())
	p.blocks[p.label].tail, p.split = p.b.Block, true
}

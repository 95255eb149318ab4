package rvv

import (
	"slices"

	"rivet/internal/codegen/intrinsics"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
)

// With Options.Expand, an instruction that stock hardware lacks gives way to its whole behaviour, loop and all, as
// scalar code. Its vector registers are copied to stack memory for that, and the result is loaded back.

// An expansion is a copy of a behaviour, on its way to being an ordinary function.
type expansion struct {
	*Lowerer
	*form
	body *ir.Func
	args []ir.Value // what the function at hand passes for each parameter of body

	c       control
	operand [isa.MaxOperands]ir.Value // a scalar or a vector, or None
	shape   ir.Type                   // has the lanes of the groups
	output  ir.Value                  // memory for the result
	copies  map[ir.Value]ir.Value     // of vectors, in memory
}

// expand stands in for emitForm.
func (r *Lowerer) expand(fm *form, result, shape ir.Type, c control, sources []ir.Value) ir.Value {
	if fm.Fields > 1 || fm.Registers > 0 || fm.shortens {
		return r.fail(result, "--expand cannot replace %s by standard instructions, since it uses segments or whole registers, or sets vl", fm.Instr.Mnemonic)
	}
	e := expansion{Lowerer: r, form: fm, body: new(ir.Func), c: c, shape: shape, copies: map[ir.Value]ir.Value{}}
	e.body.CopyFrom(fm.Full.Func)
	e.body.Module, e.body.Sig = r.f.Module, ir.Signature{}
	for i, s := range fm.sources {
		e.operand[s.index] = sources[i]
	}
	if result != ir.Void {
		if e.operand[fm.dest.index] = c.old; c.old == ir.None {
			e.operand[fm.dest.index] = r.f.Undef(result)
		}
		// Reads of the result's register see what it held on entry, so writes go to a copy of their own.
		e.output = e.inMemory(e.operand[fm.dest.index])
	}
	for v := range ir.Value(len(e.body.Insts)) {
		if e.body.Inst(v).Block == ir.NoBlock {
			continue
		}
		if missing := e.rewritePort(v); missing != "" {
			return r.fail(result, "--expand cannot replace %s by standard instructions, since it uses %s", fm.Instr.Mnemonic, missing)
		}
	}
	opt.Simplify(e.body)
	for i := range e.body.Insts {
		e.body.Insts[i].Line = r.b.Line
	}
	at := r.b.Before
	opt.InlineCall(r.f, r.b.Call(ir.Signature{}, r.f.Undef(r.pointer()), e.args...), e.body)
	switch r.b = r.f.Before(at); {
	case result == ir.Void:
		return ir.None
	case result.IsVector():
		return r.view(result, r.copyIn(e.asBytes(result), e.output))
	}
	return r.copyIn(result, e.output)
}

// asBytes returns the type of all the registers that hold a t.
func (e *expansion) asBytes(t ir.Type) ir.Type {
	return maskBytes.WithLanes(e.groupSize(t) * maskBytes.Lanes())
}

func (e *expansion) inMemory(v ir.Value) ir.Value {
	if t := e.typeOf(v); t.IsVector() {
		v = e.view(e.asBytes(t), v)
	}
	if e.f.Op(v) == ir.OpUndef {
		return e.slotFor(e.typeOf(v))
	}
	return e.copyOut(v)
}

// pass makes a value of the function at hand known to the body.
func (e *expansion) pass(v ir.Value) ir.Value {
	if in := e.f.Inst(v); in.Op == ir.OpConst {
		return e.body.Const(in.Type, in.Aux)
	}
	if i := slices.Index(e.args, v); i >= 0 {
		return e.body.Params[i]
	}
	e.args = append(e.args, v)
	return e.body.AddParam(ir.Param{Type: e.typeOf(v)})
}

// rewritePort replaces v if it reaches the machine, or else says what stock hardware lacks.
func (e *expansion) rewritePort(v ir.Value) (missing string) {
	in, b := *e.body.Inst(v), e.body.Before(v)
	if in.Op != ir.OpGet && in.Op != ir.OpSet {
		return ""
	}
	port := e.Full.Ports[in.Aux]
	switch {
	case intrinsics.ExpandStored(e.body, v, e.Instr.Ext, port), intrinsics.ExpandAccrual(e.body, v, e.set, port):
	case port.Kind == isa.VPort:
		return e.accessElement(v, port)
	case in.Op == ir.OpGet:
		value := e.scalarIn(port)
		if value == ir.None {
			return "a CSR, or a register that is no operand"
		}
		e.body.Replace(v, intrinsics.Convert(&b, e.pass(value), in.Type, true))
	case port.Kind == isa.TrapPort:
		const mustTrap = 1
		last := e.body.Terminator(in.Block)
		e.body.Remove(v)
		e.body.Rewrite(last, ir.OpUnreachable)
		e.body.Inst(last).Sub = mustTrap
	case port.Operand >= 0 && port.Operand == e.dest.index:
		b.Store(e.pass(e.output), e.body.Arg(v, 0), slotAlign)
		e.body.Remove(v)
	default:
		return "a CSR, or a register that is no operand"
	}
	return ""
}

// scalarIn returns what a port reads, or None.
func (e *expansion) scalarIn(port isa.Port) ir.Value {
	switch csr := csrName(e.set, port); {
	case port.Kind == isa.VLMaxPort:
		return e.vlmax()
	case csr == "vl" && e.c.length == ir.None:
		return e.laneCount(e.shape)
	case csr == "vl":
		return e.setLength(e.c.length, e.containerLanes(e.shape))
	case csr == "vstart":
		return e.number(0)
	case csr == "vlenb":
		return e.laneCount(maskBytes)
	case csr == "vxrm":
		return e.c.rounding
	case port.Operand < 0:
		return ir.None
	case port.Operand == e.Mask:
		return e.number(btoi(e.c.mask == ir.None))
	case port.Kind == isa.OperandPort && e.Instr.Operands[port.Operand].Kind.IsRegister():
		return ir.None
	}
	return e.operand[port.Operand]
}

func (e *expansion) vlmax() ir.Value { return e.scaled(maskBytes, e.containerLanes(e.shape)) }

// memoryOf returns the memory from which a port's elements are read, or None.
func (e *expansion) memoryOf(port isa.Port) ir.Value {
	var vector ir.Value
	switch {
	case port.Operand >= 0:
		vector = e.operand[port.Operand]
	case port.Number != 0 || e.Mask < 0:
		return ir.None
	case e.c.mask != ir.None:
		vector = e.c.mask
	default:
		vector = e.f.Undef(e.shape.WithElem(ir.I1))
	}
	if e.copies[vector] == ir.None {
		e.copies[vector] = e.inMemory(vector)
	}
	return e.copies[vector]
}

// accessElement reads or writes an element in memory. Past the end of its group, it is zero and cannot be changed.
func (e *expansion) accessElement(v ir.Value, port isa.Port) (missing string) {
	body, b, t := e.body, e.body.Before(v), port.Type
	memory, writes := e.output, body.Op(v) == ir.OpSet
	if !writes {
		memory = e.memoryOf(port)
	}
	if memory == ir.None || writes && port.Operand != e.dest.index {
		return "a register that is no operand"
	}
	index, inside := body.Const(e.word, 0), body.Bool(true)
	if port.Indexed {
		index = body.Arg(v, body.Inst(v).NumArgs()-1)
		inside = b.Cmp(ir.ULT, index, b.BinaryImm(ir.OpUDiv, e.pass(e.vlmax()), int64(e.GroupSize)))
		index = b.Select(inside, index, body.Const(e.word, 0))
	}
	cell, offset := t, b.BinaryImm(ir.OpMul, index, int64(t.Bits()/8))
	if t == ir.I1 {
		cell, offset = ir.I8, b.BinaryImm(ir.OpLShr, index, 3)
	}
	address, align := b.Binary(ir.OpPtrAdd, e.pass(memory), offset), uint8(min(ir.Log2(cell.Bits()/8), slotAlign))
	held, shift := b.Load(cell, address, align), b.BinaryImm(ir.OpAnd, b.Resize(ir.I8, index, false), 7)
	if !writes {
		if t == ir.I1 {
			held = b.Resize(ir.I1, b.Binary(ir.OpLShr, held, shift), false)
		}
		body.Replace(v, b.Select(inside, held, body.Const(t, 0)))
		return ""
	}
	value := body.Arg(v, 0)
	if t == ir.I1 {
		others := b.Binary(ir.OpAnd, held, b.BinaryImm(ir.OpXor, b.Binary(ir.OpShl, body.Const(cell, 1), shift), -1))
		value = b.Binary(ir.OpOr, others, b.Binary(ir.OpShl, b.Resize(cell, value, false), shift))
	}
	b.Store(address, b.Select(inside, value, held), align)
	body.Remove(v)
	return ""
}

package debuginfo

import (
	"encoding/binary"
	"slices"

	"rivet/internal/binary/mc"
	"rivet/internal/ir"
)

// The operations of DWARF 4, section 7.7.1, beyond those that package ir names.
const (
	opAddress       = 0x03
	opConst4        = 0x0c
	opConst8        = 0x0e
	opAnd           = 0x1a
	opMinus         = 0x1c
	opMul           = 0x1e
	opOr            = 0x21
	opPlus          = 0x22
	opShl           = 0x24
	opShr           = 0x25
	opShra          = 0x26
	opXor           = 0x27
	opRegister0     = 0x50
	opBase0         = 0x70
	opRegister      = 0x90
	opFrame         = 0x91
	opPiece         = 0x93
	opFrameTop      = 0x9c // DW_OP_call_frame_cfa
	opImplicitValue = 0x9e

	shortRegisters = 32 // have operations of their own

	threadPointer    = 4
	threadOffsetBias = 0x800 // which the psABI has the linker subtract
)

// Expr is a DWARF expression.
type Expr struct {
	Code      []byte
	Addresses []Address // to be put into Code, which has no room for them
}

// Address is the operand of a DW_OP_addr, or the offset of a thread-local variable.
type Address struct {
	At     int
	Sym    ir.Sym
	Offset int64
}

func (e *Expr) equal(other *Expr) bool {
	return string(e.Code) == string(other.Code) && slices.Equal(e.Addresses, other.Addresses)
}

func (e *Expr) op(ops ...byte) { e.Code = append(e.Code, ops...) }

func (e *Expr) unsigned(op byte, n uint64) { e.Code = binary.AppendUvarint(append(e.Code, op), n) }

func (e *Expr) signed(op byte, n int64) { e.Code = mc.AppendSLEB128(append(e.Code, op), n) }

// try adds what write adds if that succeeds, and otherwise nothing.
func (e *Expr) try(write func() bool) bool {
	code, addresses := len(e.Code), len(e.Addresses)
	ok := write()
	if !ok {
		e.Code, e.Addresses = e.Code[:code], e.Addresses[:addresses]
	}
	return ok
}

// composer writes expressions for a machine.
type composer struct {
	module *ir.Module
	word   int
}

// pushConstant fails for a symbol that the code may not refer to, since the link would then need it.
func (c composer) pushConstant(e *Expr, sym ir.Sym, n int64) bool {
	if sym == ir.NoSym {
		e.signed(ir.DebugConstS, n)
		return true
	}
	g := c.module.Global(sym)
	defined := g.Defined && g.Linkage != ir.AvailableExternally && c.module.Lookup(g.Name) == g
	switch {
	case !defined, c.module.Layout.Ptr(g.Space).Bits() > c.word:
		return false
	case g.TLS == ir.NotThreadLocal:
		e.op(opAddress)
		e.Addresses = append(e.Addresses, Address{len(e.Code), sym, n})
		return true
	case c.module.PIC: // it may be part of a shared library, whose data is at no fixed distance from tp
		return false
	}
	// Counting from tp asks nothing of the debugger, which knows of no threads in firmware.
	e.signed(opBase0+threadPointer, threadOffsetBias)
	e.op(map[int]byte{32: opConst4, 64: opConst8}[c.word])
	e.Addresses = append(e.Addresses, Address{len(e.Code), sym, n})
	e.op(opPlus)
	return true
}

// extend keeps the low bits of the top of the stack, whose elements are as wide as a register.
func (c composer) extend(e *Expr, bits int, signed bool) {
	switch {
	case bits >= c.word:
	case signed:
		e.unsigned(ir.DebugConstU, uint64(c.word-bits))
		e.op(opShl)
		e.unsigned(ir.DebugConstU, uint64(c.word-bits))
		e.op(opShra)
	default:
		e.unsigned(ir.DebugConstU, ir.LowMask(bits))
		e.op(opAnd)
	}
}

// steps writes LLVM's expression. Unless it names its operands, it starts with the first on the stack.
func (c composer) steps(e *Expr, steps []ir.DebugStep, push func(operand int) bool) bool {
	if !slices.ContainsFunc(steps, func(s ir.DebugStep) bool { return s.Op == ir.DebugOperand }) && !push(0) {
		return false
	}
	for _, s := range steps {
		switch s.Op {
		case ir.DebugOperand:
			if !push(int(s.A)) {
				return false
			}
		case ir.DebugExtend:
			if s.A <= 0 || s.A > int64(c.word) {
				return false
			}
			c.extend(e, int(s.A), s.B == 1)
		case ir.DebugConstU, ir.DebugPlusConst:
			e.unsigned(byte(s.Op), uint64(s.A))
		case ir.DebugConstS:
			e.signed(ir.DebugConstS, s.A)
		case ir.DebugDerefSize:
			e.op(ir.DebugDerefSize, byte(s.A))
		default:
			e.op(byte(s.Op))
		}
	}
	return true
}

// wholeConstant describes a value of so many bits that is known.
func (c composer) wholeConstant(e *Expr, sym ir.Sym, n int64, bits int) bool {
	if bits == 1 {
		n &= 1
	}
	if bits <= c.word {
		ok := c.pushConstant(e, sym, n)
		e.op(ir.DebugStackValue)
		return ok
	}
	e.unsigned(opImplicitValue, uint64(bits+7)/8)
	for i := 0; i < bits; i += 8 {
		e.op(byte(n >> min(i, 63)))
	}
	return sym == ir.NoSym
}

// pieces joins the descriptions of parts, by rising offset. It fails if none of them has one.
func pieces(e *Expr, count int, extent func(i int) (offset, size int64), describe func(i int) (ok, inPieces bool)) (some bool) {
	var end int64
	for i := range count {
		offset, size := extent(i)
		if offset < end || offset%8 != 0 || size%8 != 0 || size == 0 {
			continue
		}
		if e.try(func() bool {
			if offset > end {
				e.unsigned(opPiece, uint64(offset-end)/8)
			}
			ok, inPieces := describe(i)
			if !inPieces {
				e.unsigned(opPiece, uint64(size)/8)
			}
			return ok
		}) {
			end, some = offset+size, true
		}
	}
	return some
}

// describe writes where a variable is at the place at hand, or nothing.
func (t *Tracker) describe(e *Expr, v *variable) {
	e.try(func() bool {
		// A whole variable sorts before its pieces, and is never bound together with them.
		if whole := v.pieces[0]; whole.size == 0 && whole.current.binding != nil {
			ok, _ := t.describeBinding(e, whole.current.binding)
			return ok
		}
		return pieces(e, len(v.pieces),
			func(i int) (int64, int64) { return v.pieces[i].offset, v.pieces[i].size },
			func(i int) (bool, bool) { return t.describeBinding(e, v.pieces[i].current.binding) })
	})
}

func (t *Tracker) describeBinding(e *Expr, b *ir.Binding) (ok, inPieces bool) {
	if b == nil {
		return false, false
	}
	c, steps, first := t.composer(), b.Expr.Steps, b.Operands[0]
	push := func(i int) bool {
		if i < 0 || i >= len(b.Operands) || b.Operands[i].Type.TotalBits() > t.word {
			return false
		}
		if operand := b.Operands[i]; operand.Value == ir.None {
			return c.pushConstant(e, operand.Sym, operand.Bits)
		}
		return t.push(e, b.Operands[i].Value, 0)
	}
	switch last := len(steps) - 1; {
	case b.Address:
	case last >= 0 && steps[last].Op == ir.DebugDeref:
		steps = steps[:last] // DWARF reads from the address by itself
	case last > 0 || last == 0 && steps[0].Op != ir.DebugStackValue:
	case first.Value == ir.None:
		return c.wholeConstant(e, first.Sym, first.Bits, first.Type.Bits()), false
	default:
		h := &t.homes[first.Value]
		// A piece must be filled exactly, and the bits of a register above a boolean are not.
		fits := first.Type != ir.I1 && (h.kind != divided || b.Expr.Size == 0 || b.Expr.Size == int64(h.bits))
		if fits && e.try(func() bool { ok, inPieces = t.describeHome(e, h); return ok }) {
			return true, inPieces
		}
		steps = []ir.DebugStep{{Op: ir.DebugStackValue}}
	}
	return c.steps(e, steps, push), false
}

// describeHome writes a location that a debugger could also assign to, where there is one.
func (t *Tracker) describeHome(e *Expr, h *home) (ok, inPieces bool) {
	switch h.kind {
	case constant:
		return t.composer().wholeConstant(e, h.sym, h.number, h.bits), false
	case aboveFrame:
		e.signed(opFrame, h.number)
		return true, false
	case slotAddress:
		ok = t.pushHome(e, h)
		e.op(ir.DebugStackValue)
		return ok, false
	case divided:
		offsets := make([]int64, len(h.parts)+1)
		for i, part := range h.parts {
			offsets[i+1] = offsets[i] + int64(part.bits)
		}
		// All must be there, so that the whole has its size.
		found := 0
		pieces(e, len(h.parts), func(i int) (int64, int64) { return offsets[i], int64(h.parts[i].bits) }, func(i int) (bool, bool) {
			ok, inPieces := t.describeHome(e, &h.parts[i])
			if ok {
				found++
			}
			return ok, inPieces
		})
		return found == len(h.parts) && offsets[len(h.parts)] == int64(h.bits), true
	case inRegister:
		switch c := t.find(h.name); {
		case c < 0:
			return false, false
		case c >= firstSpill:
			e.signed(opBase0+byte(t.spills[c-firstSpill].Reg), t.spills[c-firstSpill].Offset)
		case c < shortRegisters:
			e.op(opRegister0 + byte(c))
		default:
			e.unsigned(opRegister, uint64(c))
		}
		return true, false
	}
	return false, false
}

func (t *Tracker) composer() composer { return composer{t.f.Module, t.word} }

// deepestRecipe is how many operations a debugger is given to do again.
const deepestRecipe = 3

var recipeOps = map[ir.Op]byte{
	ir.OpAdd: opPlus, ir.OpPtrAdd: opPlus, ir.OpSub: opMinus, ir.OpMul: opMul, ir.OpAnd: opAnd, ir.OpOr: opOr, ir.OpXor: opXor,
	ir.OpShl: opShl, ir.OpLShr: opShr, ir.OpAShr: opShra,
}

// hasRecipe reports whether DWARF's stack machine can compute a value from its operands.
func (t *Tracker) hasRecipe(v ir.Value) bool {
	in := t.original.Inst(v)
	if !in.Type.IsInt() && !in.Type.IsPtr() || in.Type.Bits() > t.word {
		return false
	}
	return recipeOps[in.Op] != 0 || in.Op.IsResize() || in.Op == ir.OpPtrToInt || in.Op == ir.OpIntToPtr || in.Op == ir.OpFreeze
}

// push puts a value on the stack, with zeros above its bits.
func (t *Tracker) push(e *Expr, v ir.Value, depth int) bool {
	in, c := t.original.Inst(v), t.composer()
	if in.Type.TotalBits() > t.word {
		return false
	}
	ok := e.try(func() bool { return t.pushHome(e, &t.homes[v]) }) || depth < deepestRecipe && t.hasRecipe(v) && e.try(func() bool {
		for i, arg := range t.original.Args(v) {
			if !t.push(e, arg, depth+1) {
				return false
			}
			if i == 0 && (in.Op == ir.OpSExt || in.Op == ir.OpAShr) {
				c.extend(e, t.original.Type(arg).Bits(), true)
			}
		}
		if op := recipeOps[in.Op]; op != 0 {
			e.op(op)
		}
		return true
	})
	if h := &t.homes[v]; ok && (h.kind != constant || h.number < 0) {
		c.extend(e, in.Type.TotalBits(), false)
	}
	return ok
}

func (t *Tracker) pushHome(e *Expr, h *home) bool {
	switch h.kind {
	case constant:
		return t.composer().pushConstant(e, h.sym, h.number)
	case aboveFrame:
		e.signed(opFrame, h.number)
		e.op(ir.DebugDeref)
		return true
	case slotAddress:
		at, fromTop, fixed := t.backend.SlotPlace(h.slot)
		if fixed {
			e.signed(opFrame, fromTop+h.number)
		} else if at.Reg >= 0 {
			e.signed(opBase0+byte(at.Reg), at.Offset+h.number)
		}
		return fixed || at.Reg >= 0
	case inRegister:
		switch c := t.find(h.name); {
		case c >= firstSpill:
			e.signed(opBase0+byte(t.spills[c-firstSpill].Reg), t.spills[c-firstSpill].Offset)
			e.op(ir.DebugDeref)
			return true
		case c >= 0 && c < shortRegisters:
			e.signed(opBase0+byte(c), 0)
			return true
		}
	}
	return false
}

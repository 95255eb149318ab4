package legal

import (
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// This file holds the vocabulary that expansions are written in. All of it goes through emit, and
// so takes any type.

func (l *Legalizer) typeOf(v ir.Value) ir.Type { return l.f.Type(v) }

// like returns a constant of the type of v.
func (l *Legalizer) like(v ir.Value, value int) ir.Value { return l.f.Const(l.typeOf(v), int64(value)) }

func (l *Legalizer) literal(value bitvec.Vec) ir.Value {
	return eval.Literal(l.f, ir.Int(value.Width()), value)
}

func (l *Legalizer) unary(op ir.Op, x ir.Value) ir.Value { return l.convert(op, l.typeOf(x), x) }

func (l *Legalizer) convert(op ir.Op, t ir.Type, x ir.Value) ir.Value {
	return l.emit(ir.Inst{Op: op, Type: t}, x)
}

func (l *Legalizer) binary(op ir.Op, x, y ir.Value) ir.Value {
	return l.emit(ir.Inst{Op: op, Type: l.typeOf(x)}, x, y)
}

func (l *Legalizer) imm(op ir.Op, x ir.Value, y int) ir.Value { return l.binary(op, x, l.like(x, y)) }

func (l *Legalizer) add(x, y ir.Value) ir.Value { return l.binary(ir.OpAdd, x, y) }
func (l *Legalizer) sub(x, y ir.Value) ir.Value { return l.binary(ir.OpSub, x, y) }
func (l *Legalizer) mul(x, y ir.Value) ir.Value { return l.binary(ir.OpMul, x, y) }
func (l *Legalizer) and(x, y ir.Value) ir.Value { return l.binary(ir.OpAnd, x, y) }
func (l *Legalizer) or(x, y ir.Value) ir.Value  { return l.binary(ir.OpOr, x, y) }
func (l *Legalizer) xor(x, y ir.Value) ir.Value { return l.binary(ir.OpXor, x, y) }
func (l *Legalizer) not(x ir.Value) ir.Value    { return l.imm(ir.OpXor, x, -1) }
func (l *Legalizer) neg(x ir.Value) ir.Value    { return l.sub(l.like(x, 0), x) }

func (l *Legalizer) shl(x ir.Value, n int) ir.Value  { return l.imm(ir.OpShl, x, n) }
func (l *Legalizer) lshr(x ir.Value, n int) ir.Value { return l.imm(ir.OpLShr, x, n) }
func (l *Legalizer) ashr(x ir.Value, n int) ir.Value { return l.imm(ir.OpAShr, x, n) }

// signs returns the sign of x in every bit.
func (l *Legalizer) signs(x ir.Value) ir.Value { return l.ashr(x, l.typeOf(x).Bits()-1) }

// lowBits returns x with all but its n lowest bits cleared.
func (l *Legalizer) lowBits(x ir.Value, n int) ir.Value {
	return l.and(x, l.literal(bitvec.Ones(n).ZExt(l.typeOf(x).Bits())))
}

// negateIf returns -x if the mask is all ones, and x if it is zero.
func (l *Legalizer) negateIf(mask, x ir.Value) ir.Value { return l.sub(l.xor(x, mask), mask) }

func (l *Legalizer) cmp(p ir.Pred, x, y ir.Value) ir.Value {
	op := ir.OpICmp
	if p.IsFloat() {
		op = ir.OpFCmp
	}
	return l.emit(ir.Inst{Op: op, Type: ir.I1, Sub: uint8(p)}, x, y)
}

func (l *Legalizer) cmpImm(p ir.Pred, x ir.Value, y int) ir.Value { return l.cmp(p, x, l.like(x, y)) }

func (l *Legalizer) choose(condition, then, otherwise ir.Value) ir.Value {
	return l.emit(ir.Inst{Op: ir.OpSelect, Type: l.typeOf(then)}, condition, then, otherwise)
}

// chooseSeldom is choose for a condition that is expected not to hold.
func (l *Legalizer) chooseSeldom(condition, then, otherwise ir.Value) ir.Value {
	return l.emit(ir.Inst{Op: ir.OpSelect, Type: l.typeOf(then), Flags: ir.SecondLikely}, condition, then, otherwise)
}

// resize truncates the integer x to t, or extends it by the operation given.
func (l *Legalizer) resize(extend ir.Op, t ir.Type, x ir.Value) ir.Value {
	switch width := l.typeOf(x).Bits(); {
	case width == t.Bits():
		return x
	case width > t.Bits():
		return l.convert(ir.OpTrunc, t, x)
	}
	return l.convert(extend, t, x)
}

func (l *Legalizer) zext(t ir.Type, x ir.Value) ir.Value { return l.resize(ir.OpZExt, t, x) }
func (l *Legalizer) sext(t ir.Type, x ir.Value) ir.Value { return l.resize(ir.OpSExt, t, x) }

func extension(signed bool) ir.Op {
	if signed {
		return ir.OpSExt
	}
	return ir.OpZExt
}

// advance moves a pointer by an unsigned number of bytes, of any type.
func (l *Legalizer) advance(pointer, bytes ir.Value) ir.Value {
	return l.binary(ir.OpPtrAdd, pointer, l.zext(l.typeOf(pointer).AsInt(), bytes))
}

func (l *Legalizer) offset(pointer ir.Value, bytes int64) ir.Value {
	return l.binary(ir.OpPtrAdd, pointer, l.f.Const(l.typeOf(pointer).AsInt(), bytes))
}

func (l *Legalizer) load(t ir.Type, pointer ir.Value, align uint8) ir.Value {
	return l.emit(ir.Inst{Op: ir.OpLoad, Type: t, Align: align}, pointer)
}

func (l *Legalizer) store(pointer, value ir.Value, align uint8) {
	l.emit(ir.Inst{Op: ir.OpStore, Align: align}, pointer, value)
}

// alignOf returns the log2 of the ABI alignment of t, which the stack's alignment bounds.
func (l *Legalizer) alignOf(t ir.Type) uint8 {
	return uint8(ir.Log2(int(min(ir.LayoutFor(l.target.RegisterBits).Align(t), 16))))
}

// temporary returns a new stack object for a value of type t.
func (l *Legalizer) temporary(t ir.Type) ir.Value {
	return l.b.Alloca(l.pointer, ir.LayoutFor(l.target.RegisterBits).Size(t), l.alignOf(t))
}

// place adds an instruction that stays, unless the block has just computed the same.
func (l *Legalizer) place(in ir.Inst, args ...ir.Value) ir.Value {
	if !in.Op.IsPure() || in.Has(ir.Strict) {
		return l.b.Emit(in, args...)
	}
	hash := uint32(in.Op) + uint32(in.Type)
	for _, arg := range args {
		hash = hash*31 + uint32(arg)
	}
	slot := &l.recent[hash*0x9e3779b1>>24]
	if known := l.f.Inst(*slot); known.Block == l.b.Block && known.Op == in.Op && known.Type == in.Type &&
		known.Sub == in.Sub && known.Aux == in.Aux && known.Flags == in.Flags && slices.Equal(l.f.Args(*slot), args) {
		return *slot
	}
	*slot = l.b.Emit(in, args...)
	return *slot
}

// cut ends the block at the place of building, without a terminator, and returns a new block with
// the rest. That takes constant time, because rewriteBlock tells the moved instructions their block
// as it reaches them, and the successors' phis once at the end.
func (l *Legalizer) cut() ir.Block {
	f, first := l.f, l.b.Before
	rest := f.NewBlock()
	if first != ir.None {
		head, in := &f.Blocks[l.b.Block], f.Inst(first)
		f.Blocks[rest].First, f.Blocks[rest].Last = first, head.Last
		if head.Last = in.Prev; in.Prev == ir.None {
			head.First = ir.None
		} else {
			f.Inst(in.Prev).Next = ir.None
		}
		in.Prev, in.Block, l.b.Before = ir.None, rest, ir.None
	}
	return rest
}

// enter goes on building at the start of a block.
func (l *Legalizer) enter(block ir.Block) { l.b.Block, l.b.Before = block, l.f.Blocks[block].First }

// branch builds "if condition then a value else another", evaluating only the side that is taken.
func (l *Legalizer) branch(condition ir.Value, then, otherwise func() ir.Value) ir.Value {
	rest := l.cut()
	blocks := [2]ir.Block{l.f.NewBlock(), l.f.NewBlock()}
	l.b.Br(condition, blocks[0], blocks[1])
	var values [2]ir.Value
	for i, side := range [2]func() ir.Value{then, otherwise} {
		l.enter(blocks[i])
		values[i] = side()
		blocks[i] = l.b.Block
		l.b.Jump(rest)
	}
	l.enter(rest)
	if values[0] == ir.None {
		return ir.None
	}
	return l.phi(l.typeOf(values[0]), values[:], blocks[:])
}

// loop runs body at least once, and again while the condition that it returns holds. The body
// replaces each of the variables by its next value, which is what they hold after the loop.
func (l *Legalizer) loop(variables []ir.Value, body func() (again ir.Value)) {
	rest, before, head := l.cut(), l.b.Block, l.f.NewBlock()
	l.b.Jump(head)
	l.enter(head)
	first := len(l.phis)
	for i, initial := range variables {
		variables[i] = l.phi(l.typeOf(initial), []ir.Value{initial, initial}, []ir.Block{before, head})
	}
	l.b.Br(body(), head, rest)
	for i, next := range variables {
		split := l.phis[first+i]
		for part := range ir.Value(split.count) {
			l.f.Args(split.first + part)[1], l.f.Incoming(split.first + part)[1] = next, l.b.Block
		}
	}
	l.enter(rest)
}

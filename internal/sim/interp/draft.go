package interp

import (
	"math"
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/sim/hart"
)

// ref is a 64-bit value in a draft: the index of the node that gives it.
type ref int32

// zero is the constant 0, and the absence of an operand.
const zero ref = 0

const allOnes = math.MaxUint64

// node is a micro-op whose operands are values, not yet slots.
type node struct {
	op          opcode
	w           uint8
	a, b        ref
	c, rounding ref
	into        ref // the opSlot or opVariable that it assigns, if any
	imm         int64
	knownZero   uint64
	slot        hart.Slot // see pack
	live        bool
}

// draft collects the micro-ops of one instruction. Registers change only at its end, so any node
// may be looked through to its operands; the nodes that this leaves unused are dropped by pack.
type draft struct {
	engine *Engine
	nodes  []node
}

func (d *draft) reset() { d.nodes = append(d.nodes[:0], node{op: opConst, knownZero: allOnes}) }

func (d *draft) add(n node) ref {
	d.nodes = append(d.nodes, n)
	return ref(len(d.nodes) - 1)
}

func (d *draft) constant(value uint64) ref {
	if value == 0 {
		return zero
	}
	return d.add(node{op: opConst, imm: int64(value), knownZero: ^value})
}

func (d *draft) constantOf(x ref) (value uint64, ok bool) {
	return uint64(d.nodes[x].imm), d.nodes[x].op == opConst
}

// possible returns the bits of x that may be set.
func (d *draft) possible(x ref) uint64 { return ^d.nodes[x].knownZero }

// slot returns the contents of a slot that holds a value of some width.
func (d *draft) slot(slot hart.Slot, width int) ref {
	if slot == hart.X0 {
		return zero
	}
	return d.add(node{op: opSlot, imm: int64(slot), knownZero: ^ir.LowMask(width)})
}

// emit adds a node, or returns its value if that is a constant. Folding runs the micro-op itself,
// so that each has one definition.
func (d *draft) emit(n node) ref {
	if n.op.isMasked() {
		n.knownZero |= ^uint64(n.imm)
	}
	a, b, c := &d.nodes[n.a], &d.nodes[n.b], &d.nodes[n.c]
	if !n.op.isFoldable() || a.op != opConst || b.op != opConst || c.op != opConst {
		return d.add(n)
	}
	r := &d.engine.hart.Slots
	r[foldA], r[foldB] = uint64(a.imm), uint64(b.imm)
	program := [2]microOp{{op: n.op, w: n.w, d: foldA, a: foldA, b: foldB, imm: n.imm}, {op: opExit}}
	d.engine.loop(program[:], 0)
	return d.constant(r[foldA])
}

func (d *draft) binary(op opcode, a, b ref) ref {
	n := node{op: op, a: a, b: b}
	if op.isMasked() {
		n.imm = -1
	}
	return d.emit(n)
}

// only returns a value that agrees with x in the bits that matter, and may be cheaper.
func (d *draft) only(x ref, matter uint64) ref {
	for {
		switch n := &d.nodes[x]; {
		case n.op == opMask && matter&^uint64(n.imm) == 0,
			n.op == opOrImm && matter&uint64(n.imm) == 0,
			n.op == opSExtWord && matter>>32 == 0:
			x = n.a
		default:
			return x
		}
	}
}

func (d *draft) low(x ref, width int) ref { return d.only(x, ir.LowMask(width)) }

func (d *draft) truncate(x ref, width int) ref { return d.mask(x, ir.LowMask(width)) }

func (d *draft) mask(x ref, mask uint64) ref {
	if d.possible(x)&^mask == 0 {
		return x
	}
	if d.possible(x)&mask == 0 {
		return zero
	}
	x = d.only(x, mask)
	switch n := d.nodes[x]; {
	case d.possible(x)&^mask == 0:
		return x
	case n.op.isMasked():
		n.imm &= int64(mask)
		return d.emit(n)
	case n.op == opAddImm && mask == math.MaxUint32:
		return d.emit(node{op: opAddImm32, a: n.a, imm: n.imm, knownZero: ^mask})
	default:
		return d.emit(node{op: opMask, a: x, imm: int64(mask), knownZero: n.knownZero})
	}
}

// signExtend extends the low bits of x to 64.
func (d *draft) signExtend(x ref, width int) ref {
	if width == 64 || d.possible(x)>>(width-1) == 0 {
		return x
	}
	x = d.low(x, width)
	n := d.nodes[x]
	unmasked := !n.op.isMasked() || ir.LowMask(width)&^uint64(n.imm) == 0
	n.knownZero = 0
	switch {
	case n.op == opSignedField && unmasked && d.nodes[n.b].imm >= int64(64-width):
		n.imm = -1
		return d.emit(n)
	case width != 32:
		return d.signedField(x, 64-width, 64-width)
	case n.op.isWord():
		return x
	case unmasked && wordForm(n.op) != opConst:
		n.op = wordForm(n.op)
		return d.emit(n)
	}
	return d.emit(node{op: opSExtWord, a: x})
}

// wordForm returns the operation that does op and then extends 32 bits, or opConst.
func wordForm(op opcode) opcode {
	switch op {
	case opAdd, opSub, opMul, opShlImm:
		return opAddWord + op - opAdd
	case opShl:
		return opShlWord
	case opAddImm, opAddImm32:
		return opAddImmWord
	}
	return opConst
}

func (d *draft) signedField(x ref, left, right int) ref {
	return d.emit(node{op: opSignedField, w: uint8(left), a: x, b: d.constant(uint64(right)), imm: -1})
}

func (d *draft) plus(x, y ref) ref {
	if _, ok := d.constantOf(x); ok {
		x, y = y, x
	}
	switch value, ok := d.constantOf(y); {
	case y == zero:
		return x
	case ok:
		return d.emit(node{op: opAddImm, a: x, imm: int64(value)})
	}
	return d.binary(opAdd, x, y)
}

func (d *draft) minus(x, y ref) ref {
	if value, ok := d.constantOf(y); ok {
		return d.plus(x, d.constant(-value))
	}
	return d.binary(opSub, x, y)
}

func (d *draft) times(x, y ref) ref {
	if x == zero || y == zero {
		return zero
	}
	return d.binary(opMul, x, y)
}

// bitwise emits opAnd, opOr or opXor.
func (d *draft) bitwise(op opcode, x, y ref) ref {
	if _, ok := d.constantOf(x); ok {
		x, y = y, x
	}
	value, isConstant := d.constantOf(y)
	either, both := d.possible(x)|d.possible(y), d.possible(x)&d.possible(y)
	switch n := d.nodes[x]; {
	case op == opAnd && isConstant:
		return d.mask(x, value)
	case op == opAnd:
		return d.emit(node{op: op, a: x, b: y, knownZero: ^both})
	case y == zero:
		return x
	case op == opXor && isConstant && value == 1 && n.op >= opEqual && n.op <= opLessSigned32:
		n.w ^= 1
		return d.emit(n)
	case op == opOr && isConstant:
		return d.emit(node{op: opOrImm, a: d.only(x, ^value), imm: int64(value), knownZero: ^either})
	}
	return d.emit(node{op: op, a: x, b: y, knownZero: ^either})
}

func (d *draft) shiftLeft(x ref, count int) ref {
	switch {
	case count == 0:
		return x
	case count >= 64:
		return zero
	}
	n := node{op: opShlImm, w: uint8(count), a: x, imm: -1, knownZero: ^(d.possible(x) << count)}
	if inner := &d.nodes[x]; inner.op == opMask {
		n.a, n.imm = inner.a, inner.imm<<count
	}
	return d.emit(n)
}

func (d *draft) shiftRight(x ref, count int) ref {
	switch {
	case count == 0:
		return x
	case d.possible(x)>>count == 0:
		return zero
	}
	n := node{op: opShrImm, w: uint8(count), a: x, imm: -1, knownZero: ^(d.possible(x) >> count)}
	if inner := &d.nodes[x]; inner.op == opMask {
		n.a, n.imm = inner.a, int64(uint64(inner.imm)>>count)
	}
	return d.emit(n)
}

// shiftBy emits opShl, opShr or opSar for a variable amount, of which only those bits count that
// are in a mask below 64.
func (d *draft) shiftBy(op opcode, x, amount ref, mask uint64) ref {
	mask &= d.possible(amount)
	n := node{op: op, w: uint8(mask), a: x, b: d.only(amount, mask), imm: -1}
	if op == opShr {
		n.knownZero = ^ir.LowMask(bits.Len64(d.possible(x)))
	}
	return d.emit(n)
}

func (d *draft) choose(condition, then, otherwise ref) ref {
	switch _, ok := d.constantOf(condition); {
	case condition == zero:
		return otherwise
	case ok || then == otherwise:
		return then
	}
	return d.add(node{op: opSelect, a: condition, b: then, c: otherwise, knownZero: ^(d.possible(then) | d.possible(otherwise))})
}

// compare gives 1 or 0 for two values of some width.
func (d *draft) compare(p ir.Pred, x, y ref, width int) ref {
	n := node{op: opEqual, w: uint8(p & 1), a: x, b: y, knownZero: ^uint64(1)}
	if base := p &^ 1; base == ir.SGT || base == ir.UGT {
		n.a, n.b = y, x
	}
	switch {
	case p.IsUnsigned():
		n.op = opLess
	case p.IsSigned() && width == 32:
		n.op, n.a, n.b = opLessSigned32, d.low(n.a, 32), d.low(n.b, 32)
	case p.IsSigned():
		n.op, n.a, n.b = opLessSigned, d.signExtend(n.a, width), d.signExtend(n.b, width)
	}
	return d.emit(n)
}

// comparison returns a condition as one of the four comparing nodes.
func (d *draft) comparison(condition ref) node {
	if n := d.nodes[condition]; n.op >= opEqual && n.op <= opLessSigned32 {
		return node{op: n.op, w: n.w, a: n.a, b: n.b}
	}
	return node{op: opEqual, w: 1, a: condition}
}

// assignment is a pending write to an opSlot or an opVariable.
type assignment struct{ into, value ref }

// assignAll makes writes take effect together, later ones winning. It keeps the values in kept
// valid for use after them.
func (d *draft) assignAll(writes []assignment, kept ...*ref) {
	protect := func(x *ref, earlier []assignment) {
		for _, write := range earlier {
			if d.samePlace(*x, write.into) {
				*x = d.add(node{op: opCopy, a: *x})
				return
			}
		}
	}
	for _, x := range kept {
		protect(x, writes)
	}
	for i := range writes {
		protect(&writes[i].value, writes[:i])
	}
	for _, write := range writes {
		d.assign(write.into, write.value)
	}
}

func (d *draft) samePlace(x, y ref) bool {
	return x == y || d.nodes[x].op == opSlot && d.nodes[y].op == opSlot && d.nodes[x].imm == d.nodes[y].imm
}

func (d *draft) assign(into, value ref) {
	if constant, ok := d.constantOf(value); ok {
		d.add(node{op: opConst, imm: int64(constant), into: into})
	} else if !d.samePlace(into, value) {
		d.add(node{op: opCopy, a: value, into: into})
	}
}

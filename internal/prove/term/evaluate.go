package term

import (
	"math/bits"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// MaxLanes is how many sets of inputs are evaluated at once, at most.
const MaxLanes = 64

// Evaluator runs terms. The zero value is ready, and reuses its memory.
type Evaluator struct {
	term   Term
	lanes  int
	values []uint64     // by node, then lane; zero-extended
	wide   []bitvec.Vec // likewise, for nodes of more than 64 bits
	fields []field      // by node
	inputs [][]uint64
	poison []uint64 // by node: a bit for each lane
}

// Run evaluates t on inputs[i][lane] for the first lanes. It returns the results, valid until the next call, and a bit
// for each lane that is poison. Such a lane holds what wrapping or Total operations give.
func (e *Evaluator) Run(t Term, inputs [][]uint64, lanes int) (results []uint64, poison uint64) {
	return e.run(t, inputs, lanes, true)
}

// Values is Run for those who need not know which lanes are poison, and is quicker.
func (e *Evaluator) Values(t Term, inputs [][]uint64, lanes int) []uint64 {
	results, _ := e.run(t, inputs, lanes, false)
	return results
}

func (e *Evaluator) run(t Term, inputs [][]uint64, lanes int, watch bool) (results []uint64, poison uint64) {
	e.term, e.inputs, e.lanes = t, inputs, lanes
	if len(e.values) < len(t)*lanes {
		e.values = make([]uint64, 2*len(t)*lanes)
	}
	if len(e.poison) < len(t) {
		e.poison, e.fields = make([]uint64, 2*len(t)), make([]field, 2*len(t))
	}
	spoilt := false // whether any node so far is poison in any lane
	for i := range t {
		n, r, f := &t[i], Ref(i), &e.fields[i]
		mask, poison := ir.LowMask(min(int(n.Width), 64)), uint64(0)
		switch {
		case n.Op == ir.OpParam:
			*f = field{mask: mask, of: r, pending: true}
		case n.Op == ir.OpConst:
			*f = field{mask: mask & uint64(n.Aux), of: constantField, pending: true}
		case n.Width > 64 || t[n.Args[0]].Width > 64 || !e.quickly(r, mask):
			*f = wholeOf(r, mask)
			poison = e.slowly(r, e.lanesOf(r))
		case watch && (n.Flags&Promises != 0 || n.Op.IsShift() && n.Flags&ir.Total == 0):
			poison = e.broken(r)
		}
		if spoilt {
			poison |= e.inherited(n)
		}
		e.poison[i], spoilt = poison, spoilt || poison != 0
	}
	return e.of(t.Root()), e.poison[t.Root()]
}

func (e *Evaluator) lanesOf(r Ref) []uint64 { return e.values[int(r)*e.lanes:][:e.lanes] }

// of returns the values of a node, and works them out if it is a field.
func (e *Evaluator) of(r Ref) []uint64 {
	f, out := &e.fields[r], e.lanesOf(r)
	switch {
	case !f.pending:
	case f.of == constantField:
		value := f.mask
		for l := range out {
			out[l] = value
		}
	case e.term[f.of].Op == ir.OpParam:
		f.fill(out, e.inputs[e.term[f.of].Aux])
	default:
		f.fill(out, e.lanesOf(f.of))
	}
	f.pending = false
	return out
}

func flag(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

// quickly evaluates the common operations on at most 64 bits.
func (e *Evaluator) quickly(r Ref, mask uint64) bool {
	n, f := &e.term[r], &e.fields[r]
	if *f = e.fields[n.Args[0]]; f.follow(e.term, n) {
		f.pending = true
		return true
	}
	*f = wholeOf(r, mask)
	out := e.lanesOf(r)
	x, y := e.of(n.Args[0])[:len(out)], e.of(n.Args[1])[:len(out)]
	up := (64 - uint(e.term[n.Args[0]].Width)) & 63 // shifts the sign to the top
	switch n.Op {
	case ir.OpAdd:
		for l := range out {
			out[l] = (x[l] + y[l]) & mask
		}
	case ir.OpSub:
		for l := range out {
			out[l] = (x[l] - y[l]) & mask
		}
	case ir.OpMul:
		for l := range out {
			out[l] = x[l] * y[l] & mask
		}
	case ir.OpAnd:
		for l := range out {
			out[l] = x[l] & y[l]
		}
	case ir.OpOr:
		for l := range out {
			out[l] = x[l] | y[l]
		}
	case ir.OpXor:
		for l := range out {
			out[l] = x[l] ^ y[l]
		}
	case ir.OpShl:
		for l := range out {
			out[l] = x[l] << y[l] & mask
		}
	case ir.OpLShr:
		for l := range out {
			out[l] = x[l] >> y[l]
		}
	case ir.OpAShr:
		for l := range out {
			out[l] = uint64(int64(x[l]<<up)>>up>>y[l]) & mask
		}
	case ir.OpICmp:
		for l := range out {
			out[l] = flag(n.Pred.Holds(int64(x[l]<<up), int64(y[l]<<up)))
		}
	case ir.OpSMin, ir.OpSMax:
		for l := range out {
			if out[l] = y[l]; int64(x[l]<<up) < int64(y[l]<<up) == (n.Op == ir.OpSMin) {
				out[l] = x[l]
			}
		}
	case ir.OpUMin:
		for l := range out {
			out[l] = min(x[l], y[l])
		}
	case ir.OpUMax:
		for l := range out {
			out[l] = max(x[l], y[l])
		}
	case ir.OpRotl, ir.OpRotr:
		width := uint64(n.Width)
		for l := range out {
			left := y[l] % width
			if n.Op == ir.OpRotr {
				left = width - left
			}
			out[l] = (x[l]<<left | x[l]>>(width-left)) & mask
		}
	case ir.OpAbs:
		for l := range out {
			signed := int64(x[l]<<up) >> up
			out[l] = uint64(max(signed, -signed)) & mask
		}
	case ir.OpSelect:
		z := e.of(n.Args[2])[:len(out)]
		for l := range out {
			out[l] = y[l]&-x[l] | z[l]&(x[l]-1)
		}
	default:
		return false
	}
	return true
}

// slowly evaluates any operation at any width, and returns the lanes that are outside its domain.
func (e *Evaluator) slowly(r Ref, out []uint64) (poison uint64) {
	t, n := e.term, &e.term[r]
	if n.Width > 64 && len(e.wide) < len(e.values) {
		e.wide = make([]bitvec.Vec, len(e.values))
	}
	in := ir.Inst{Op: n.Op, Type: ir.Int(int(n.Width)), Sub: uint8(n.Pred), Flags: n.Flags}
	var args [3]bitvec.Vec
	var narrow [3][]uint64
	for k, arg := range n.Operands() {
		narrow[k] = e.of(arg)
	}
	for l := range out {
		for k, arg := range n.Operands() {
			switch width := t.Width(arg); {
			case t[arg].Op == ir.OpConst:
				args[k] = bitvec.FromInt(width, t[arg].Aux)
			case width > 64:
				args[k] = e.wide[int(arg)*e.lanes+l]
			default:
				args[k] = bitvec.New(width, narrow[k][l])
			}
		}
		result, _ := eval.Scalar(&in, ir.Int(args[0].Width()), args[:Arity(n.Op)]...)
		switch poison |= flag(result.Undefined) << l; {
		case n.Op.ChecksOverflow():
			out[l] = flag(result.Value.IsNegative())
		case n.Width > 64:
			e.wide[int(r)*e.lanes+l] = result.Value
		default:
			out[l] = result.Value.Uint64()
		}
	}
	return poison
}

// broken returns the lanes in which a node that was evaluated quickly breaks a promise or shifts too far.
func (e *Evaluator) broken(r Ref) (poison uint64) {
	n := &e.term[r]
	width, from := int(n.Width), e.term.Width(n.Args[0])
	if amount := &e.term[n.Args[1]]; n.Flags&Promises == 0 && amount.Op == ir.OpConst && uint64(amount.Aux) < uint64(width) {
		return 0
	}
	xs, ys := e.of(n.Args[0]), e.of(n.Args[1])
	for l, result := range e.of(r) {
		x, y := xs[l], ys[l]
		sx, sy, signed := ir.SignExtend(int64(x), from), ir.SignExtend(int64(y), from), ir.SignExtend(int64(result), width)
		var wraps ir.Flags
		set := func(flags ir.Flags, broken bool) { wraps |= flags & -ir.Flags(flag(broken)) }
		switch n.Op {
		case ir.OpAdd:
			set(ir.NoUnsignedWrap, result < x)
			set(ir.NoSignedWrap, (sx^signed)&(sy^signed) < 0)
		case ir.OpSub:
			set(ir.NoUnsignedWrap, x < y)
			set(ir.NoSignedWrap, (sx^sy)&(sx^signed) < 0)
		case ir.OpMul:
			high, low := bits.Mul64(x, y)
			set(ir.NoUnsignedWrap, high != 0 || low != result)
			set(ir.NoSignedWrap, sx != 0 && (signed/sx != sy || sx == -1 && sy == -1<<63))
		case ir.OpShl:
			set(ir.NoUnsignedWrap, result>>y != x)
			set(ir.NoSignedWrap, signed>>y != sx)
		case ir.OpTrunc:
			set(ir.NoUnsignedWrap, result != x)
			set(ir.NoSignedWrap, signed != sx)
		case ir.OpOr:
			set(ir.Disjoint, x&y != 0)
		case ir.OpZExt:
			set(ir.NonNeg, sx < 0)
		case ir.OpICmp:
			set(ir.NonNeg, sx^sy < 0)
		}
		poison |= flag(wraps&n.Flags != 0 || n.Op.IsShift() && n.Flags&ir.Total == 0 && y >= uint64(width)) << l
	}
	return poison
}

// inherited returns the lanes in which a poison operand spoils a node. A select ignores the side that it does not
// take, and so do the "and" and "or" of truth values, since the canonicaliser makes them of selects.
func (e *Evaluator) inherited(n *Node) (poison uint64) {
	for _, arg := range n.Operands() {
		poison |= e.poison[arg]
	}
	if poison == 0 {
		return 0
	}
	x, y := e.poison[n.Args[0]], e.poison[n.Args[1]]
	switch {
	case n.Op == ir.OpSelect:
		taken := e.truths(n.Args[0])
		return x | y&taken | e.poison[n.Args[2]]&^taken
	case n.Op == ir.OpAnd && n.Width == 1:
		return x&y | x&e.truths(n.Args[1]) | y&e.truths(n.Args[0])
	case n.Op == ir.OpOr && n.Width == 1:
		return x&y | x&^e.truths(n.Args[1]) | y&^e.truths(n.Args[0])
	}
	return poison
}

func (e *Evaluator) truths(r Ref) (lanes uint64) {
	for l, value := range e.of(r) {
		lanes |= value << l
	}
	return lanes
}

// Sample returns the value of an input in one of an endless, fixed series of tests. The series mixes random bits with
// what tends to tell functions apart: small numbers, the edges of every width, and inputs that are equal.
func Sample(input, test int) uint64 {
	kind := scramble(uint64(test))
	if kind>>8&7 == 0 {
		input = 0
	}
	r := scramble(uint64(test)<<8 + uint64(input) + 1<<32)
	if kind&1 == 0 {
		kind = scramble(r)
	}
	switch pick := int(r >> 58); kind >> 1 & 7 {
	case 0:
		return r%5 - 2
	case 1:
		return r % 40
	case 2:
		return 1<<(8<<(pick&3)-1) + r%3 - 1 ^ -(r >> 20 & 1)
	case 3:
		return uint64(int64(scramble(r)) >> pick)
	case 4: // each byte is 0x00, 0x7f, 0x80 or 0xff
		const ones = 0x0101010101010101
		return r&ones*0x7f | r>>1&ones<<7
	}
	return r
}

// scramble is the finaliser of SplitMix64.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Package opt holds the passes from IR to IR. It knows nothing of RISC-V.
//
// Programs and the behaviours of instructions go through one canonicaliser, Simplify, so that equal things tend to
// look alike when the selector compares them.
package opt

import (
	"rivet/internal/ir"
	"rivet/internal/ir/fold"
)

// Simplifier is Simplify with memory that serves one function after another. The zero value is ready.
type Simplifier struct {
	f     *ir.Func
	b     ir.Builder
	depth int
	uses  []int32 // an upper bound, for the values that were there at the start
	cfg   ir.CFG
	dead  DeadCode
}

// Simplify puts f in canonical form, in one pass and without changing its blocks. It folds constants and identities,
// and removes dead code. Afterwards:
//
//   - a constant operand of a commutative operation or a comparison is on the right;
//   - x - c is x + -c, products and unsigned quotients by powers of two are shifts, and constant rotations go right;
//   - an ordering against a constant is strict;
//   - conversions are not chained, zext(trunc x) of the type of x is a mask, and arithmetic that is truncated at
//     once is done at the narrow width;
//   - minimum, maximum, absolute value and the upper half of a product are single operations;
//   - a shift whose amount is plainly in range is not Total.
func Simplify(f *ir.Func) { new(Simplifier).Run(f) }

// Run simplifies f.
func (s *Simplifier) Run(f *ir.Func) {
	s.f, s.uses = f, f.CountUses(s.uses)
	s.cfg.ComputeOrder(f)
	for _, b := range s.cfg.Order {
		for v := range f.Values(b) {
			switch op := f.Op(v); {
			case op.IsPure():
				s.b = f.Before(v)
				s.simplify(v)
			case op == ir.OpPhi:
				s.replace(v, onlyOperand(f, v))
			case op == ir.OpBr:
				s.branch(v)
			}
		}
	}
	s.dead.Run(f)
}

// maxRewriteDepth bounds how far one rewrite may set off others, which keeps the pass linear.
const maxRewriteDepth = 12

// simplify returns what stands for v afterwards. A rule returns None to leave v as it is, or as the rule changed it.
func (s *Simplifier) simplify(v ir.Value) ir.Value {
	f := s.f
	if s.depth == maxRewriteDepth {
		return v
	}
	if folded := fold.Value(f, v); folded != ir.None {
		return s.replace(v, folded)
	}
	s.depth++
	result := s.rule(v, *f.Inst(v), f.Args(v))
	s.depth--
	return s.replace(v, result)
}

func (s *Simplifier) rule(v ir.Value, in ir.Inst, args []ir.Value) ir.Value {
	switch op := in.Op; {
	case in.Has(ir.Strict):
		return ir.None
	case op == ir.OpPtrAdd:
		return s.pointerSum(v, args[0], args[1])
	case op == ir.OpICmp:
		return s.compare(v, in.Pred(), args[0], args[1])
	case op == ir.OpSelect:
		return s.choice(in.Type, args[0], args[1], args[2])
	case op.IsShiftOrRotation():
		return s.shift(v, &in, args[0], args[1])
	case op.IsOperator() || op.IsExtremum():
		return s.arithmetic(&in, args[0], args[1])
	case op == ir.OpTrunc:
		return s.truncation(in.Type, args[0])
	case op == ir.OpZExt || op == ir.OpSExt:
		return s.extension(op, in.Type, args[0])
	case op.IsReinterpretation() || op == ir.OpJoin || op == ir.OpHalf:
		return s.reinterpretation(&in, args)
	case op.Class() == ir.ClassStructure:
		return s.member(&in, args)
	case (op == ir.OpFNeg || op == ir.OpBswap || op == ir.OpBitReverse) && s.f.Op(args[0]) == op:
		return s.f.Arg(args[0], 0)
	}
	return ir.None
}

func (s *Simplifier) replace(v, with ir.Value) ir.Value {
	if with == ir.None || with == v {
		return v
	}
	if missing := len(s.f.Insts) - len(s.uses); missing > 0 {
		s.uses = append(s.uses, make([]int32, missing)...)
	}
	s.uses[with] += s.uses[v]
	s.f.Replace(v, with)
	return with
}

// emit adds a simplified operation before the instruction at hand.
func (s *Simplifier) emit(op ir.Op, t ir.Type, args ...ir.Value) ir.Value {
	return s.simplify(s.b.Op(op, t, args...))
}

func (s *Simplifier) emitImm(op ir.Op, x ir.Value, c int64) ir.Value {
	return s.simplify(s.b.BinaryImm(op, x, c))
}

func (s *Simplifier) emitCompare(p ir.Pred, x, y ir.Value) ir.Value {
	return s.simplify(s.b.Cmp(p, x, y))
}

// private reports whether v serves only the instruction at hand, so that folding it in duplicates no work and
// moves none into a loop.
func (s *Simplifier) private(v ir.Value) bool {
	return (int(v) >= len(s.uses) || s.uses[v] <= 1) && s.f.Inst(v).Block == s.b.Block
}

// withConstant matches v against op(x, c).
func (s *Simplifier) withConstant(v ir.Value, op ir.Op) (x ir.Value, c int64, ok bool) {
	if s.f.Op(v) != op {
		return ir.None, 0, false
	}
	c, ok = s.f.ConstValue(s.f.Arg(v, 1))
	return s.f.Arg(v, 0), c, ok
}

// negated returns x if v is the complement of x.
func (s *Simplifier) negated(v ir.Value) ir.Value {
	if x, c, ok := s.withConstant(v, ir.OpXor); ok && c == -1 {
		return x
	}
	return ir.None
}

func (s *Simplifier) branch(v ir.Value) {
	x := s.negated(s.f.Arg(v, 0))
	if x == ir.None || s.f.Type(x) != ir.I1 {
		return
	}
	s.f.Args(v)[0] = x
	SwapSuccessors(s.f, v)
}

// SwapSuccessors makes an OpBr go the other way, for when its condition has been inverted.
func SwapSuccessors(f *ir.Func, branch ir.Value) {
	in := f.Inst(branch)
	succs := f.Succs(in.Block)
	succs[0], succs[1] = succs[1], succs[0]
	if in.Sub != ir.Unknown {
		in.Sub = ir.Likely + ir.Unlikely - in.Sub
	}
}

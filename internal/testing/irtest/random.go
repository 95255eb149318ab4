// Package irtest draws random integer programs and awkward inputs for property tests. Only tests import it.
package irtest

import (
	"math/rand/v2"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
)

// Awkward returns a value that is often small, extreme or next to a power of two.
func Awkward(random *rand.Rand, width int) bitvec.Vec {
	switch random.IntN(4) {
	case 0:
		return bitvec.FromInt(width, random.Int64N(7)-3)
	case 1:
		return bitvec.New(width, uint64(random.IntN(width+2)))
	case 2:
		power := bitvec.New(width, 1).Shl(width - 1 - random.IntN(2)*random.IntN(width))
		return power.Add(bitvec.FromInt(width, random.Int64N(3)-1))
	}
	return bitvec.FromWords(width, random.Uint64(), random.Uint64())
}

// Generator draws expressions that are defined for every input.
type Generator struct {
	Random *rand.Rand
	B      ir.Builder
	Types  []ir.Type  // the types of intermediate values
	Values []ir.Value // what may be used; Expression adds to it
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// Expression returns a value of type t.
func (g *Generator) Expression(t ir.Type, depth int) ir.Value {
	r := g.Random
	if depth <= 0 || r.IntN(8) == 0 {
		if r.IntN(3) == 0 {
			return g.B.F.BigConst(t, Awkward(r, t.Bits()).Big())
		}
		return g.B.Resize(t, pick(r, g.Values...), r.IntN(2) == 0)
	}
	v := g.operation(t, depth-1)
	g.Values = append(g.Values, v)
	return v
}

func (g *Generator) operation(t ir.Type, depth int) ir.Value {
	r, b := g.Random, &g.B
	predicate := ir.EQ + ir.Pred(r.IntN(int(ir.NumPreds-ir.EQ)))
	switch other := pick(r, g.Types...); r.IntN(12) {
	case 0, 1:
		return b.Resize(t, g.Expression(other, depth), r.IntN(2) == 0)
	case 2:
		return b.Resize(t, b.Cmp(predicate, g.Expression(other, depth), g.Expression(other, depth-1)), r.IntN(2) == 0)
	case 3:
		return b.Select(g.Expression(ir.I1, depth), g.Expression(t, depth), g.Expression(t, depth-1))
	case 4:
		x, y := g.Expression(t, depth), g.Expression(t, depth-1)
		return b.Select(b.Cmp(predicate, x, y), pick(r, x, y), pick(r, x, y, b.Binary(ir.OpSub, b.F.Const(t, 0), x)))
	case 5:
		return b.Unary(pick(r, ir.OpAbs, ir.OpClz, ir.OpCtz, ir.OpPopcount, ir.OpBitReverse), g.Expression(t, depth))
	case 6, 7:
		op := pick(r, ir.OpShl, ir.OpLShr, ir.OpAShr, ir.OpShl, ir.OpLShr, ir.OpAShr, ir.OpSDiv, ir.OpUDiv, ir.OpSRem, ir.OpURem)
		return b.Emit(ir.Inst{Op: op, Type: t, Flags: ir.Total}, g.Expression(t, depth), g.Expression(t, depth-2))
	case 8:
		op := pick(r, ir.OpRotl, ir.OpRotr, ir.OpSMin, ir.OpSMax, ir.OpUMin, ir.OpUMax, ir.OpMulHiS, ir.OpMulHiU,
			ir.OpMulHiSU, ir.OpSAddSat, ir.OpUAddSat, ir.OpSSubSat, ir.OpUSubSat)
		return b.Binary(op, g.Expression(t, depth), g.Expression(t, depth-1))
	}
	return b.Binary(pick(r, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor), g.Expression(t, depth), g.Expression(t, depth-1))
}

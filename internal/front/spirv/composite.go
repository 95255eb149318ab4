package spirv

import (
	"slices"

	"rivet/internal/ir"
)

// composite translates the instructions that only move scalars about, nearly all of which cost nothing.
func (t *translator) composite(in *instruction) {
	switch in.op {
	case opUndef:
		typ := t.valueType(in, 0)
		t.define(in, t.constantValue(constant{typ, make([]uint64, typ.leaves)}).leaves...)
	case opCopyObject, opCopyLogical:
		v := t.operand(in, 2)
		t.defineAt(in, v.place, v.leaves...)
	case opCompositeConstruct:
		var leaves []ir.Value
		for i := 2; i < len(in.operands) && len(leaves) <= maxLeaves; i++ {
			leaves = append(leaves, t.operand(in, i).leaves...)
		}
		t.define(in, leaves...)
	case opCompositeExtract:
		v := t.operand(in, 2)
		part, first := v.typ.partAt(in, in.from(3))
		t.define(in, v.leaves[first:first+part.leaves]...)
	case opCompositeInsert:
		v := t.operand(in, 3)
		part, first := v.typ.partAt(in, in.from(4))
		t.define(in, slices.Concat(v.leaves[:first], t.operand(in, 2).leaves, v.leaves[first+part.leaves:])...)
	case opVectorShuffle:
		t.define(in, shuffle(in, slices.Concat(t.vector(in, 2), t.vector(in, 3)), in.from(4))...)
	case opVectorExtractDynamic:
		lanes, index := t.vector(in, 2), t.scalar(in, 3, Int)
		x := lanes[0]
		for i := 1; i < len(lanes); i++ {
			x = t.b.Select(t.b.CmpImm(ir.EQ, index, int64(i)), lanes[i], x)
		}
		t.define(in, x)
	case opVectorInsertDynamic:
		lanes, index := slices.Clone(t.vector(in, 2)), t.scalar(in, 4, Int)
		x := t.scalar(in, 3, t.operand(in, 2).typ.Elem.Kind)
		for i := range lanes {
			lanes[i] = t.b.Select(t.b.CmpImm(ir.EQ, index, int64(i)), x, lanes[i])
		}
		t.define(in, lanes...)
	case opTranspose:
		t.define(in, slices.Concat(transpose(t.columns(in, 2))...)...)
	case opSelect:
		t.selectValue(in)
	default:
		unexpected(in)
	}
}

func (t *translator) vector(in *instruction, i int) []ir.Value {
	v := t.operand(in, i)
	if v.typ.Kind != Vector {
		in.failf("invalid module: %%%d is not a vector", in.word(i))
	}
	return v.leaves
}

func (t *translator) selectValue(in *instruction) {
	typ, conditions := t.valueType(in, 0), t.numbers(in, 2, Bool)
	then, otherwise := t.fitted(in, typ, t.operand(in, 3).leaves), t.fitted(in, typ, t.operand(in, 4).leaves)
	leaves := make([]ir.Value, len(then))
	for i := range leaves {
		leaves[i] = t.b.Select(conditions[i%len(conditions)], then[i], otherwise[i])
	}
	t.define(in, leaves...)
}

// columns returns the columns of a matrix, or a vector as one column.
func (t *translator) columns(in *instruction, i int) [][]ir.Value {
	leaves, typ := t.numbers(in, i, Float), t.operand(in, i).typ
	if typ.Kind != Matrix {
		return [][]ir.Value{leaves}
	}
	return slices.Collect(slices.Chunk(leaves, typ.Elem.Len))
}

func transpose(columns [][]ir.Value) [][]ir.Value {
	rows := make([][]ir.Value, len(columns[0]))
	for _, column := range columns {
		for i, x := range column {
			rows[i] = append(rows[i], x)
		}
	}
	return rows
}

// product translates the products of scalars, vectors and matrices.
func (t *translator) product(in *instruction) {
	left, right := t.columns(in, 2), t.columns(in, 3)
	switch in.op {
	case opVectorTimesScalar, opMatrixTimesScalar:
		t.define(in, t.scale(slices.Concat(left...), t.scalar(in, 3, Float))...)
		return
	case opOuterProduct:
		right = transpose(right)
	case opVectorTimesMatrix, opDot:
		left = transpose(left)
	}
	if len(left) != len(right[0]) {
		in.failf("invalid module: the sizes of the factors do not agree")
	}
	var leaves []ir.Value
	for _, column := range right {
		for _, row := range transpose(left) {
			leaves = append(leaves, t.dot(row, column))
		}
	}
	t.define(in, leaves...)
}

func each(xs []ir.Value, op func(x ir.Value) ir.Value) []ir.Value {
	results := make([]ir.Value, len(xs))
	for i, x := range xs {
		results[i] = op(x)
	}
	return results
}

// zip applies op to two lists of one length.
func zip(xs, ys []ir.Value, op func(x, y ir.Value) ir.Value) []ir.Value {
	results := make([]ir.Value, len(xs))
	for i, x := range xs {
		results[i] = op(x, ys[i])
	}
	return results
}

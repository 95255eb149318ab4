package legal

import "rivet/internal/ir"

// laneWise carries out an operation on each lane of the operands that are vectors.
func (l *Legalizer) laneWise(in ir.Inst, args []ir.Value) ir.Value {
	t := in.Type
	if in.Type = t.Elem(); in.Op.ChecksOverflow() {
		in.Type = ir.Tuple(l.typeOf(args[0]).Elem(), ir.I1)
	}
	return l.eachLane(t, args, func(lanes []ir.Value) ir.Value { return l.emit(in, lanes...) })
}

// eachLane builds a vector, or a tuple of vectors, from a function of one lane of each operand.
func (l *Legalizer) eachLane(t ir.Type, args []ir.Value, scalar func(lanes []ir.Value) ir.Value) ir.Value {
	results, lanes := make([]ir.Value, l.typeOf(args[0]).Lanes()), make([]ir.Value, len(args))
	for i := range results {
		for n, arg := range args {
			if lanes[n] = arg; l.typeOf(arg).IsVector() {
				lanes[n] = l.member(arg, i)
			}
		}
		results[i] = scalar(lanes)
	}
	if !t.IsAggregate() {
		return l.build(t, func(i int) ir.Value { return results[i] })
	}
	return l.build(t, func(n int) ir.Value {
		return l.build(memberType(t, n), func(i int) ir.Value { return l.member(results[i], n) })
	})
}

// expandStructural rewrites the operations that move members and lanes.
func (l *Legalizer) expandStructural(in ir.Inst, args []ir.Value) ir.Value {
	t := in.Type
	switch in.Op {
	case ir.OpExtract:
		return l.member(args[0], int(in.Aux))
	case ir.OpInsert:
		return l.insertLane(args[0], args[1], l.f.Const(l.word, in.Aux))
	case ir.OpBuild:
		return l.bundle(ir.OpBuild, t, args...)
	case ir.OpExtractLane:
		return l.extractLane(args[0], l.zext(l.word, args[1]))
	case ir.OpInsertLane:
		return l.insertLane(args[0], args[1], l.zext(l.word, args[2]))
	case ir.OpShuffle:
		mask, n := l.f.Masks[in.Aux], l.typeOf(args[0]).Lanes()
		return l.build(t, func(i int) ir.Value {
			if source := mask.Source(i, n); source >= 0 && source < 2*n {
				return l.member(args[source/n], source%n)
			}
			return l.f.Undef(t.Elem())
		})
	case ir.OpSplat:
		return l.build(t, func(int) ir.Value { return args[0] })
	case ir.OpStepVector:
		return l.build(t, func(i int) ir.Value { return l.f.Const(t.Elem(), int64(i)) })
	case ir.OpReduce:
		vector, result := args[len(args)-1], args[0]
		if len(args) == 1 {
			result = l.member(vector, 0)
		}
		for i := 2 - len(args); i < l.typeOf(vector).Lanes(); i++ {
			result = l.binary(ir.Op(in.Sub), result, l.member(vector, i))
		}
		return result
	}
	return l.fail(t, "%s needs the vector extension; add v to -march", in.Op)
}

func (l *Legalizer) extractLane(vector, index ir.Value) ir.Value {
	t := l.typeOf(vector)
	if i, ok := l.f.ConstValue(index); ok {
		return l.member(vector, int(min(uint64(i), uint64(t.Lanes()-1))))
	}
	if t.Lanes() > 4 && hasMembersInMemory(t) && ir.IsPowerOfTwo(t.TotalBits()) {
		at := l.imm(ir.OpMul, l.imm(ir.OpAnd, index, t.Lanes()-1), t.Bits()/8)
		return l.load(t.Elem(), l.advance(l.spill(vector), at), l.alignOf(t.Elem()))
	}
	result := l.member(vector, 0)
	for i := 1; i < t.Lanes(); i++ {
		result = l.choose(l.cmpImm(ir.EQ, index, i), l.member(vector, i), result)
	}
	return result
}

func (l *Legalizer) insertLane(whole, value, index ir.Value) ir.Value {
	at, fixed := l.f.ConstValue(index)
	return l.build(l.typeOf(whole), func(i int) ir.Value {
		switch {
		case !fixed:
			return l.choose(l.cmpImm(ir.EQ, index, i), value, l.member(whole, i))
		case int64(i) == at:
			return value
		}
		return l.member(whole, i)
	})
}

// bitcast reinterprets a scalar or a fixed vector as another of the same size.
func (l *Legalizer) bitcast(to ir.Type, x ir.Value) ir.Value {
	from := l.typeOf(x)
	if from == to {
		return x
	}
	lane := func(i int) ir.Value {
		t, start := to.Elem().AsInt(), i*to.Bits()
		bits := l.f.Const(t, 0)
		for n := start / from.Bits(); n*from.Bits() < start+to.Bits(); n++ {
			source, above := x, n*from.Bits()-start
			if from.IsVector() {
				source = l.member(x, n)
			}
			bits = l.or(bits, l.shl(l.zext(t, l.lshr(l.bitsOf(source), max(-above, 0))), max(above, 0)))
		}
		return l.fromBits(to.Elem(), bits)
	}
	if to.IsVector() {
		return l.build(to, lane)
	}
	return lane(0)
}

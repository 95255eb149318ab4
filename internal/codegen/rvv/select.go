package rvv

import (
	"math"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/ir/legal"
)

// selectLanes chooses instructions for the lane-wise operations. It goes backwards, so that a
// pattern still finds plain operations beneath its root; what an expansion adds is taken next.
func (r *Lowerer) selectLanes() {
	f := r.f
	r.uses = f.CountUses(r.uses)
	r.work = r.collect(r.work[:0], func(v ir.Value) bool {
		if r.touches(v, r.oversized) {
			r.current = v
			r.fail(ir.Void, "%s is not supported on vectors larger than 8 registers", f.Op(v))
		}
		return r.Holds(r.typeOf(v)) && (isLaneWise(f, v) || f.Op(v) == ir.OpBuild)
	})
	depths := make([]int, len(r.work)) // for each entry of work, of expansions within expansions
	for len(r.work) > 0 && r.err == nil {
		last := len(r.work) - 1
		v, depth := r.work[last], depths[last]
		if r.work, depths = r.work[:last], depths[:last]; depth > deepestExpansion {
			r.current = v
			r.fail(ir.Void, "%s of %s cannot be built from the instructions that are enabled and not avoided", f.Op(v), r.typeOf(v))
		}
		r.rewrite(v, func() ir.Value { return r.selectOne(v) })
		depths = append(depths, slices.Repeat([]int{depth + 1}, len(r.work)-last)...)
	}
}

// deepestExpansion stops operations whose instructions are avoided from being built from each other for ever.
const deepestExpansion = 24

func (r *Lowerer) selectOne(v ir.Value) ir.Value {
	in, args := *r.f.Inst(v), r.f.Args(v)
	t, c := in.Type, control{agnostic: agnostic}
	switch in.Op {
	case ir.OpBuild:
		return r.assemble(t, args)
	case ir.OpSplat:
		return r.fill(t, args[0], c)
	case ir.OpStepVector:
		return r.instr("vid", t, c)
	case ir.OpPtrToInt, ir.OpIntToPtr, ir.OpAddrSpaceCast:
		return r.view(t, r.resize(t.AsInt(), args[0], false))
	}
	if bound, placed := r.boundOperation(v); placed {
		return bound
	}
	if in.Has(ir.Strict) {
		c.flags = ir.Volatile
	}
	m, ok := r.bestMatch(v)
	invertsMask := IsMask(t) && in.Op == ir.OpXor && r.f.IsConst(args[1], -1)
	switch {
	case invertsMask && (!ok || m.gain < -wholeGain) && r.offers("vmnand"): // needs no mask of ones
		return r.instr("vmnand", t, c, args[0], args[0])
	case ok:
		return m.emit(t, c)
	}
	expansion := ir.None
	switch from := r.typeOf(args[len(args)-1]); {
	case in.Has(ir.Strict) && in.Op.Rounds():
	case IsMask(from):
		expansion = r.expandOnMasks(in, args)
	case in.Op == ir.OpICmp || in.Op == ir.OpFCmp:
		expansion = r.expandCompare(in.Pred(), args[0], args[1])
	case in.Op.IsResize() || in.Op.ConvertsFloat():
		expansion = r.expandConversion(in.Op, t, args[0])
	default:
		expansion = r.expandArithmetic(in, args)
	}
	if expansion == ir.None && r.expandsAsScalar(in, r.typeOf(args[0])) {
		if results := r.asScalar(in, args); results != nil {
			expansion = results[0]
		}
	}
	// A loop over elements gets its masks to and from memory by these very operations.
	if expansion == ir.None && (in.Op == ir.OpSelect || in.Op == ir.OpICmp) {
		return r.fail(t, "no enabled instruction does %s on %s", in.Op, r.typeOf(args[1]))
	}
	if expansion == ir.None {
		in.Type = t.Elem()
		return r.byElements(t, args, func(lanes []ir.Value) ir.Value { return r.b.Emit(in, lanes...) })
	}
	return expansion
}

func (r *Lowerer) expandOnMasks(in ir.Inst, args []ir.Value) ir.Value {
	f, t, x := r.f, in.Type, args[0]
	switch op := in.Op; {
	case op == ir.OpZExt:
		return r.choose(x, f.Const(t, 1), f.Const(t, 0))
	case op == ir.OpSExt:
		return r.choose(x, f.Const(t, -1), f.Const(t, 0))
	case op == ir.OpSIToFP || op == ir.OpUIToFP:
		return r.convert(op, t, r.resize(t.AsInt(), x, op == ir.OpSIToFP))
	case op == ir.OpAdd || op == ir.OpSub:
		return r.binary(ir.OpXor, x, args[1])
	case op == ir.OpSelect && f.IsConst(args[2], 0):
		return r.binary(ir.OpAnd, x, args[1])
	case op == ir.OpSelect && f.IsConst(args[1], -1):
		return r.binary(ir.OpOr, x, args[2])
	case op == ir.OpSelect:
		return r.binary(ir.OpOr, r.binary(ir.OpAnd, x, args[1]), r.binary(ir.OpAnd, args[2], r.imm(ir.OpXor, x, -1)))
	case op == ir.OpICmp:
		return r.cmp(in.Pred(), r.resize(t.WithElem(ir.I8), x, true), r.resize(t.WithElem(ir.I8), args[1], true))
	case op == ir.OpMul || op == ir.OpUMin || op == ir.OpSMax:
		return r.binary(ir.OpAnd, x, args[1])
	case op == ir.OpUMax || op == ir.OpSMin:
		return r.binary(ir.OpOr, x, args[1])
	}
	return ir.None
}

func (r *Lowerer) expandCompare(p ir.Pred, x, y ir.Value) ir.Value {
	switch {
	case p == ir.FFalse || p == ir.FTrue:
		return r.f.Const(r.typeOf(x).WithElem(ir.I1), int64(p))
	case p == ir.FONE:
		return r.binary(ir.OpOr, r.cmp(ir.FOLT, x, y), r.cmp(ir.FOGT, x, y))
	case p == ir.FORD:
		return r.binary(ir.OpAnd, r.cmp(ir.FOEQ, x, x), r.cmp(ir.FOEQ, y, y))
	case p >= ir.FUNO && p < ir.FTrue:
		return r.imm(ir.OpXor, r.cmp(p.Inverse(), x, y), -1)
	}
	return ir.None
}

// expandConversion takes steps of a factor of two where that rounds no differently.
func (r *Lowerer) expandConversion(op ir.Op, t ir.Type, x ir.Value) ir.Value {
	from, to := r.typeOf(x).Bits(), t.Bits()
	integers := func(width int) ir.Type { return t.WithElem(ir.Int(width)) }
	switch op {
	case ir.OpTrunc:
		switch {
		case to == 1:
			return r.toMask(r.imm(ir.OpAnd, x, 1))
		case from > 2*to:
			return r.resize(t, r.resize(integers(from/2), x, false), false)
		case r.offers("vnsrl"):
			return r.instr("vnsrl", t, control{}, x, r.number(0))
		}
	case ir.OpFPExt:
		if to > 2*from {
			return r.convert(op, t, r.convert(op, t.WithElem(ir.Float(2*from)), x))
		}
	case ir.OpFPToSI, ir.OpFPToUI:
		if width := min(max(to, from/2), 2*from); width != to {
			return r.resize(t, r.convert(op, integers(width), x), op == ir.OpFPToSI)
		}
	case ir.OpSIToFP, ir.OpUIToFP:
		if 2*from < to {
			return r.convert(op, t, r.resize(integers(to/2), x, op == ir.OpSIToFP))
		}
	}
	return ir.None
}

func (r *Lowerer) expandArithmetic(in ir.Inst, args []ir.Value) ir.Value {
	t, x := in.Type, args[0]
	switch op := in.Op; {
	case op.IsSaturating():
		// Their behaviours also record saturation in vxsat, which a program may not rely on.
		if stem := map[ir.Op]string{ir.OpSAddSat: "vsadd", ir.OpUAddSat: "vsaddu", ir.OpSSubSat: "vssub", ir.OpUSubSat: "vssubu"}[op]; r.offers(stem) {
			return r.instr(stem, t, control{}, x, r.scalarOr(args[1]))
		}
	case r.needsBits(t):
	case op == ir.OpFNeg:
		return r.instr("vfsgnjn", t, control{}, x, x)
	case op == ir.OpFAbs:
		return r.instr("vfsgnjx", t, control{}, x, x)
	case op == ir.OpFRound:
		return r.round(x, in.Sub)
	}
	return ir.None
}

// round goes through integers of the same width. Values too large for them are integral already.
func (r *Lowerer) round(x ir.Value, mode ir.Rounding) ir.Value {
	t := r.typeOf(x)
	whole := r.instr("vfcvt.x.f", t.AsInt(), control{rounding: r.number(int(mode))}, x)
	const halfLimit = 0x6400 // 2^10
	limit := [...]uint64{halfLimit, uint64(math.Float32bits(1 << 23)), math.Float64bits(1 << 52)}[ir.Log2(t.Bits()/16)]
	small := r.cmp(ir.FOLT, r.convert(ir.OpFAbs, t, x), r.f.Const(t, int64(limit)))
	return r.choose(small, r.binary(ir.OpCopySign, r.convert(ir.OpSIToFP, t, whole), x), x)
}

// basic reports whether an operation is one of those that the expansions of all others end in.
func basic(op ir.Op) bool {
	switch op {
	case ir.OpSelect, ir.OpICmp, ir.OpFCmp, ir.OpFAdd, ir.OpFSub, ir.OpFMul, ir.OpFDiv, ir.OpFMA, ir.OpFMin, ir.OpFMax,
		ir.OpCopySign, ir.OpFSqrt, ir.OpFNeg, ir.OpFAbs, ir.OpFPExt, ir.OpFPTrunc, ir.OpFPToSI, ir.OpFPToUI, ir.OpSIToFP, ir.OpUIToFP:
		return true
	}
	return op.IsOperator() || op.IsExtremum() || op.IsHighProduct() || op.IsResize()
}

// expandsAsScalar reports whether asScalar would lead to simpler operations. A basic one that has no
// pattern was avoided, and its expansion could need it again; but 16-bit floats can be widened.
func (r *Lowerer) expandsAsScalar(in ir.Inst, operand ir.Type) bool {
	if operand.Elem().IsFloat() && operand.Bits() == 16 {
		// A wider multiply-add would round twice.
		return in.Op != ir.OpFPExt && in.Op != ir.OpFMA && !in.Has(ir.Strict)
	}
	return !basic(in.Op) && !IsMask(operand) && !in.Has(ir.Strict)
}

// asScalar has package legal expand the operation for one lane, and repeats that on vectors. It
// returns the results, or nil if the expansion is not a straight run of lane-wise operations.
func (r *Lowerer) asScalar(in ir.Inst, args []ir.Value) []ir.Value {
	shape := r.typeOf(args[0])
	lane := ir.NewFunc(nil, ir.NoSym)
	var inputs, operands []ir.Value
	for _, arg := range args {
		if t := r.typeOf(arg).Elem(); r.f.Op(arg) == ir.OpConst {
			operands = append(operands, lane.Const(t, r.f.Inst(arg).Aux))
		} else {
			operands, inputs = append(operands, lane.AddParam(ir.Param{Type: t})), append(inputs, arg)
		}
	}
	if in.Type = in.Type.Elem(); in.Type.IsAggregate() {
		in.Type = ir.Tuple(shape.Elem(), ir.I1)
	}
	b := lane.AtEnd(ir.Entry)
	lane.Sig.Result.Type = in.Type
	b.Ret(b.Emit(in, operands...))
	target := legal.Target{RegisterBits: r.elen, HasRegisters: ir.Type.IsFloat, FloatArgBits: r.elen, Legal: func(o legal.Operation) bool {
		return o.Flags == 0 && (o.Op != in.Op || o.Type != shape.Elem() && o.From != shape.Elem()) && basic(o.Op)
	}}
	if legal.New(&target).Run(lane) != nil || len(lane.Blocks) > 1 {
		return nil
	}
	return r.vectorise(lane, shape, inputs)
}

func (r *Lowerer) vectorise(lane *ir.Func, shape ir.Type, inputs []ir.Value) []ir.Value {
	vectors := make([]ir.Value, len(lane.Insts))
	for i, param := range lane.Params {
		vectors[param] = inputs[i]
	}
	for v := range lane.Values(ir.Entry) {
		in := *lane.Inst(v)
		var args []ir.Value
		for _, arg := range lane.Args(v) {
			if value, ok := lane.ConstValue(arg); ok {
				vectors[arg] = r.f.Const(shape.WithElem(lane.Type(arg)), value)
			}
			args = append(args, vectors[arg])
		}
		switch in.Type = shape.WithElem(in.Type); {
		case in.Op == ir.OpRet:
			return args
		case !in.Op.IsPure() || !r.hasLanes(in.Type):
			return nil
		case in.Op == ir.OpBitcast:
			vectors[v] = r.bitcast(in.Type, args[0])
		default:
			vectors[v] = r.apply(in, args...)
		}
	}
	return nil
}

// checked rewrites an operation that gives a vector and a mask of the lanes that overflowed.
func (r *Lowerer) checked(in ir.Inst, x, y ir.Value) ir.Value {
	if results := r.asScalar(in, []ir.Value{x, y}); results != nil {
		return r.b.Op(ir.OpBuild, in.Type, results...)
	}
	return r.fail(in.Type, "%s is not supported on %s", in.Op, r.typeOf(x))
}

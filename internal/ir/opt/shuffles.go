package opt

import "rivet/internal/ir"

// NameShuffles gives a name to every shuffle that has one: lists that match a name, and LLVM's
// intrinsics for reversing, splicing, interleaving, and taking or joining halves.
func NameShuffles(f *ir.Func) {
	for block := range ir.Block(len(f.Blocks)) {
		for v := range f.Values(block) {
			switch in := f.Inst(v); in.Op {
			case ir.OpShuffle:
				f.Masks[in.Aux] = f.Masks[in.Aux].Named(f.Type(f.Arg(v, 0)).Lanes())
			case ir.OpCall:
				if named := namedIntrinsic(f, v); named != ir.None {
					f.Replace(v, named)
				}
			}
		}
	}
}

func named(b *ir.Builder, name ir.MaskName, x, y ir.Value) ir.Value {
	if y == ir.None {
		y = b.F.Undef(b.F.Type(x))
	}
	return b.Shuffle(x, y, ir.Mask{Name: name})
}

// namedIntrinsic returns the shuffles that a call stands for, or None.
func namedIntrinsic(f *ir.Func, call ir.Value) ir.Value {
	name, args, t := f.Intrinsic(call), f.Args(call)[1:], f.Type(call)
	if name == "" || len(args) == 0 || !f.Type(args[0]).IsVector() {
		return ir.None
	}
	b, x, from := f.Before(call), args[0], f.Type(args[0])
	n, half := from.Lanes(), from.WithLanes(from.Lanes()/2)
	k, hasIndex := f.ConstValue(args[len(args)-1])
	pair := len(args) >= 2 && f.Type(args[1]) == from
	switch name {
	case "vector.reverse":
		if t == from {
			return named(&b, ir.MaskReverse, x, ir.None)
		}
	case "vector.splice", "vector.splice.left", "vector.splice.right":
		switch {
		case !pair || !hasIndex || t != from || !from.IsScalable() && max(k, -k) > int64(n):
		case name != "vector.splice.right":
			return b.Shuffle(x, args[1], ir.Mask{Name: ir.MaskExt, K: int32(k)})
		case k == 0:
			return args[1]
		default:
			return b.Shuffle(x, args[1], ir.Mask{Name: ir.MaskExt, K: int32(-k)})
		}
	case "vector.interleave2":
		if pair && t == from.WithLanes(2*n) {
			return named(&b, ir.MaskConcat, named(&b, ir.MaskZipLow, x, args[1]), named(&b, ir.MaskZipHigh, x, args[1]))
		}
	case "vector.deinterleave2":
		if n%2 == 0 && t.IsAggregate() && t.Aggregate().Len == 2 && t.Aggregate().Field(0) == half && t.Aggregate().Field(1) == half {
			low, high := named(&b, ir.MaskSplitLow, x, ir.None), named(&b, ir.MaskSplitHigh, x, ir.None)
			return b.Op(ir.OpBuild, t, named(&b, ir.MaskUnzipEven, low, high), named(&b, ir.MaskUnzipOdd, low, high))
		}
	case "vector.extract":
		if n%2 == 0 && t == half && hasIndex && (k == 0 || k == int64(n/2)) {
			return named(&b, ir.MaskSplitLow+ir.MaskName(k/int64(n/2)), x, ir.None)
		}
	case "vector.insert":
		if n%2 == 0 && t == from && len(args) == 3 && f.Type(args[1]) == half && hasIndex {
			return insertHalf(&b, x, args[1], k)
		}
	}
	return ir.None
}

func insertHalf(b *ir.Builder, whole, half ir.Value, at int64) ir.Value {
	switch at {
	case 0:
		return named(b, ir.MaskConcat, half, named(b, ir.MaskSplitHigh, whole, ir.None))
	case int64(b.F.Type(half).Lanes()):
		return named(b, ir.MaskConcat, named(b, ir.MaskSplitLow, whole, ir.None), half)
	}
	return ir.None
}

// LowerShuffles turns the named shuffles of scalable vectors into LLVM 22's intrinsics, so that llc
// can take the printed module. Splats and fixed vectors print as LLVM has them anyway.
func LowerShuffles(f *ir.Func) {
	for block := range ir.Block(len(f.Blocks)) {
		for v := range f.Values(block) {
			if ShuffleName(f, v) > ir.MaskSplat && f.Type(v).IsScalable() {
				b := f.Before(v)
				f.Replace(v, shuffleIntrinsics(&b, f.Masks[f.Inst(v).Aux], f.Arg(v, 0), f.Arg(v, 1)))
			}
		}
	}
}

func shuffleIntrinsics(b *ir.Builder, mask ir.Mask, x, y ir.Value) ir.Value {
	f, t := b.F, b.F.Type(x)
	double := t.WithLanes(2 * t.Lanes())
	nested := func(name ir.MaskName, x, y ir.Value) ir.Value { return shuffleIntrinsics(b, ir.Mask{Name: name}, x, y) }
	switch mask.Name {
	case ir.MaskReverse:
		return b.CallIntrinsic("vector.reverse"+ir.Mangled(t), t, x)
	case ir.MaskConcat:
		insert := "vector.insert" + ir.Mangled(double, t)
		low := b.CallIntrinsic(insert, double, f.Undef(double), x, f.Const(ir.I64, 0))
		return b.CallIntrinsic(insert, double, low, y, f.Const(ir.I64, int64(t.Lanes())))
	case ir.MaskSplitLow, ir.MaskSplitHigh:
		half := t.WithLanes(t.Lanes() / 2)
		at := int64(mask.Name-ir.MaskSplitLow) * int64(half.Lanes())
		return b.CallIntrinsic("vector.extract"+ir.Mangled(half, t), half, x, f.Const(ir.I64, at))
	case ir.MaskZipLow, ir.MaskZipHigh:
		both := b.CallIntrinsic("vector.interleave2"+ir.Mangled(double), double, x, y)
		return nested(mask.Name-ir.MaskZipLow+ir.MaskSplitLow, both, ir.None)
	case ir.MaskUnzipEven, ir.MaskUnzipOdd:
		both := b.CallIntrinsic("vector.deinterleave2"+ir.Mangled(double), ir.Tuple(t, t), nested(ir.MaskConcat, x, y))
		return b.Extract(both, int(mask.Name-ir.MaskUnzipEven))
	case ir.MaskTrnEven, ir.MaskTrnOdd:
		unzip := mask.Name - ir.MaskTrnEven + ir.MaskUnzipEven
		return nested(ir.MaskZipLow, nested(unzip, x, x), nested(unzip, y, y))
	}
	if mask.K < 0 {
		return b.CallIntrinsic("vector.splice.right"+ir.Mangled(t), t, x, y, f.Const(ir.I32, -int64(mask.K)))
	}
	return b.CallIntrinsic("vector.splice.left"+ir.Mangled(t), t, x, y, f.Const(ir.I32, int64(mask.K)))
}

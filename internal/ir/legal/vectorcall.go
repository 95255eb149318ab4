package legal

import (
	"strings"

	"rivet/internal/ir"
)

// vectorIntrinsicNamed knows the intrinsics on fixed vectors that do not work lane by lane.
func vectorIntrinsicNamed(name string) intrinsic {
	operands := ""
	switch name {
	case "masked.load", "masked.gather", "masked.expandload":
		operands = "pvv"
	case "masked.store", "masked.scatter", "masked.compressstore":
		operands = "vpv"
	case "vector.reverse":
		operands = "v"
	case "vector.extract":
		operands = "vc"
	case "vector.insert", "vector.splice", "vector.splice.left", "vector.splice.right":
		operands = "vvc"
	case "get.active.lane.mask":
		operands = "ss"
	default:
		switch kind, factor := name[:max(len(name)-1, 0)], name[len(name)-1]; {
		case factor < '2' || factor > '8':
		case kind == "vector.interleave":
			operands = strings.Repeat("v", int(factor-'0'))
		case kind == "vector.deinterleave":
			operands = "v"
		}
	}
	if operands == "" {
		return intrinsic{}
	}
	return intrinsic{name, vectorIntrinsic, operands}
}

func (l *Legalizer) expandVectorIntrinsic(name string, in ir.Inst, args []ir.Value) ir.Value {
	t, n := in.Type, l.typeOf(args[0]).Lanes()
	if kind, ok := strings.CutPrefix(name, "masked."); ok {
		return l.maskedAccess(kind, in, args)
	}
	at := int(l.f.Inst(args[len(args)-1]).Aux)
	if name == "vector.splice.right" {
		at = n - at
	}
	pick := func(t ir.Type, from ir.Value, i int) ir.Value {
		if i < 0 || i >= l.typeOf(from).Lanes() || l.typeOf(from).Elem() != t.Elem() {
			return l.fail(t.Elem(), "the intrinsic %s has no such lane", name)
		}
		return l.member(from, i)
	}
	if t.IsAggregate() {
		return l.build(t, func(part int) ir.Value {
			vector := memberType(t, part)
			return l.build(vector, func(i int) ir.Value { return pick(vector, args[0], i*memberCount(t)+part) })
		})
	}
	return l.build(t, func(i int) ir.Value {
		switch name {
		case "vector.reverse":
			return pick(t, args[0], n-1-i)
		case "vector.extract":
			return pick(t, args[0], at+i)
		case "vector.insert":
			if i >= at && i < at+l.typeOf(args[1]).Lanes() {
				return pick(t, args[1], i-at)
			}
			return pick(t, args[0], i)
		case "vector.splice", "vector.splice.left", "vector.splice.right":
			source := max(ir.Mask{Name: ir.MaskExt, K: int32(at)}.Source(i, n), 0)
			return pick(t, args[min(source/n, 1)], source%n)
		case "get.active.lane.mask":
			return l.cmpImm(ir.UGT, l.binary(ir.OpUSubSat, args[1], args[0]), i)
		}
		return pick(t, args[i%len(args)], i/len(args))
	})
}

// maskedAccess loads or stores each lane whose mask bit is set, behind a branch.
func (l *Legalizer) maskedAccess(kind string, in ir.Inst, args []ir.Value) ir.Value {
	address, mask, data := args[0], args[1], args[2]
	align, stores := l.f.Calls[in.Aux].Params[0].Align, in.Type == ir.Void
	if stores {
		data, address, mask, align = args[0], args[1], args[2], l.f.Calls[in.Aux].Params[1].Align
	}
	t, scattered := l.typeOf(data), kind == "gather" || kind == "scatter"
	if l.typeOf(mask) != t.WithElem(ir.I1) || !l.typeOf(address).Elem().IsPtr() || scattered != (l.typeOf(address).Lanes() == t.Lanes()) {
		return l.fail(in.Type, "the arguments do not fit the intrinsic masked.%s", kind)
	}
	access, size := ir.Inst{Align: min(align, l.alignOf(t.Elem()))}, ir.StoreSize(t.Elem())
	loaded := l.build(t, func(i int) ir.Value {
		at, active, lane := address, l.member(mask, i), l.member(data, i)
		switch {
		case scattered:
			at = l.member(address, i)
		case kind == "load" || kind == "store":
			at = l.offset(address, int64(i)*size)
		default:
			address = l.advance(address, l.imm(ir.OpMul, l.zext(l.word, active), int(size)))
		}
		return l.branch(active, func() ir.Value {
			if !stores {
				return l.loadPart(access, t.Elem(), at, 0)
			}
			l.storePart(access, at, 0, lane)
			return lane
		}, func() ir.Value { return lane })
	})
	if stores {
		return ir.None
	}
	return loaded
}

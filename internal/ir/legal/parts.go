package legal

import (
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// A value of a type without registers is a constant or a bundle: an instruction outside all blocks
// whose operands are its parts.
//
//	wide integer              OpJoin of a low part, the largest power of two below its width, and the rest
//	soft float, far pointer   OpBitcast of an integer
//	aggregate, fixed vector   OpBuild of members or lanes
//
// Parts may be bundles in turn. Those that are not are the value's leaves.

func (l *Legalizer) bundle(op ir.Op, t ir.Type, parts ...ir.Value) ir.Value {
	v := l.f.NewValue(ir.Inst{Op: op, Type: t}, parts...)
	l.bundles = append(l.bundles, v)
	return v
}

// halfTypes returns the types of the two parts of a wide integer.
func halfTypes(t ir.Type) (low, high ir.Type) {
	width := ir.NextPowerOfTwo(t.Bits()) / 2
	return ir.Int(width), ir.Int(t.Bits() - width)
}

func (l *Legalizer) join(low, high ir.Value) ir.Value {
	if a, ok := eval.Const(l.f, low); ok {
		if b, ok := eval.Const(l.f, high); ok {
			return l.literal(b.Concat(a))
		}
	}
	return l.bundle(ir.OpJoin, ir.Int(l.typeOf(low).Bits()+l.typeOf(high).Bits()), low, high)
}

func (l *Legalizer) halves(v ir.Value) (low, high ir.Value) {
	f, in := l.f, *l.f.Inst(v)
	lowType, highType := halfTypes(in.Type)
	switch in.Op {
	case ir.OpJoin:
		return f.Arg(v, 0), f.Arg(v, 1)
	case ir.OpConst:
		return f.Const(lowType, in.Aux), f.Const(highType, in.Aux>>lowType.Bits())
	case ir.OpWideConst:
		value, _ := eval.Const(f, v)
		return l.literal(value.Trunc(lowType.Bits())), l.literal(value.Extract(lowType.Bits(), highType.Bits()))
	case ir.OpGlobal:
		sym, offset := in.Symbol()
		if space := f.Module.Global(sym).Space; l.isFar(f.Module.Layout.Ptr(space)) {
			return l.halves(l.zext(in.Type, l.bitsOf(f.Address(f.Module.Layout.Ptr(space), sym, int32(offset)))))
		}
		return f.Address(lowType, sym, int32(offset)), f.Const(highType, 0)
	}
	return f.Undef(lowType), f.Undef(highType)
}

// bitsOf returns the integer with the bits of a scalar.
func (l *Legalizer) bitsOf(v ir.Value) ir.Value {
	f, in := l.f, *l.f.Inst(v)
	t := in.Type.AsInt()
	switch {
	case t == in.Type:
		return v
	case in.Op == ir.OpUndef:
		return f.Undef(t)
	case in.Op == ir.OpConst || in.Op == ir.OpWideConst:
		value, _ := eval.Const(f, v)
		return l.literal(value)
	case in.Op == ir.OpGlobal && l.isFar(in.Type):
		return l.join(l.machineHalves(v))
	case (in.Op == ir.OpBitcast || in.Op == ir.OpIntToPtr) && f.Type(f.Arg(v, 0)) == t:
		return f.Arg(v, 0)
	case in.Type.IsPtr():
		return l.place(ir.Inst{Op: ir.OpPtrToInt, Type: t}, v)
	case l.holds(t):
		return l.place(ir.Inst{Op: ir.OpBitcast, Type: t}, v)
	case in.Op == ir.OpJoin:
		return l.join(f.Arg(v, 0), f.Arg(v, 1))
	case l.target.Legal(Operation{Op: ir.OpHalf, Type: l.word, From: in.Type}):
		return l.join(l.machineHalves(v))
	}
	return l.throughMemory(t, v)
}

// machineHalves leaves it to the back end to take apart a value of two words.
func (l *Legalizer) machineHalves(v ir.Value) (low, high ir.Value) {
	return l.place(ir.Inst{Op: ir.OpHalf, Type: l.word}, v), l.place(ir.Inst{Op: ir.OpHalf, Type: l.word, Aux: 1}, v)
}

// fromBits returns the scalar of type t with the bits of an integer.
func (l *Legalizer) fromBits(t ir.Type, bits ir.Value) ir.Value {
	if t.IsInt() {
		return bits
	}
	if value, ok := eval.Const(l.f, bits); ok {
		return eval.Literal(l.f, t, value)
	}
	switch {
	case !l.holds(t):
		return l.bundle(ir.OpBitcast, t, bits)
	case t.IsPtr():
		return l.place(ir.Inst{Op: ir.OpIntToPtr, Type: t}, bits)
	case l.holds(t.AsInt()):
		return l.place(ir.Inst{Op: ir.OpBitcast, Type: t}, bits)
	case l.target.Legal(Operation{Op: ir.OpJoin, Type: t, From: l.word}):
		low, high := l.halves(bits)
		return l.place(ir.Inst{Op: ir.OpJoin, Type: t}, low, high)
	}
	return l.throughMemory(t, bits)
}

func (l *Legalizer) throughMemory(t ir.Type, v ir.Value) ir.Value {
	slot := l.temporary(t)
	l.store(slot, v, l.alignOf(t))
	return l.load(t, slot, l.alignOf(t))
}

// memberCount returns the number of members of an aggregate, or of lanes of a vector.
func memberCount(t ir.Type) int {
	if t.IsAggregate() {
		return int(t.Aggregate().Len)
	}
	return t.Lanes()
}

func memberType(t ir.Type, i int) ir.Type {
	if t.IsAggregate() {
		return t.Aggregate().Field(i)
	}
	return t.Elem()
}

// member returns a member of an aggregate or a lane of a vector.
func (l *Legalizer) member(v ir.Value, i int) ir.Value {
	f, in := l.f, *l.f.Inst(v)
	t := memberType(in.Type, i)
	switch {
	case in.Op == ir.OpBuild:
		return f.Arg(v, i)
	case in.Op == ir.OpConst:
		return f.Const(t, in.Aux)
	case in.Op == ir.OpWideConst:
		return f.BigConst(t, f.BigValue(v))
	case in.Op == ir.OpGlobal:
		sym, offset := in.Symbol()
		return f.Address(t, sym, int32(offset))
	case in.Op == ir.OpUndef:
		return f.Undef(t)
	case in.Type.IsVector():
		return l.place(ir.Inst{Op: ir.OpExtractLane, Type: t}, v, f.Const(l.word, int64(i)))
	}
	return l.place(ir.Inst{Op: ir.OpExtract, Type: t, Aux: int64(i)}, v)
}

// maxMembers bounds the aggregates that are values. Front ends copy large ones with memcpy.
const maxMembers = 1 << 16

// build makes an aggregate or a vector from a function that gives each member.
func (l *Legalizer) build(t ir.Type, member func(i int) ir.Value) ir.Value {
	if !l.fewMembers(t) {
		return l.f.Undef(t)
	}
	base := len(l.values)
	for i := range memberCount(t) {
		v := member(i)
		l.values = append(l.values, v)
	}
	if l.holds(t) {
		return l.place(ir.Inst{Op: ir.OpBuild, Type: t}, l.pop(base)...)
	}
	return l.bundle(ir.OpBuild, t, l.pop(base)...)
}

func (l *Legalizer) fewMembers(t ir.Type) bool {
	if memberCount(t) > maxMembers || ir.StoreSize(t) > 16*maxMembers {
		l.fail(t, "a value of type %s is too large; the limit is %d members", t, maxMembers)
	}
	return l.err == nil
}

// pop takes a list off l.values. It is valid until the next push.
func (l *Legalizer) pop(base int) []ir.Value {
	list := l.values[base:]
	l.values = l.values[:base]
	return list
}

// pushLeaves appends the leaves of v to l.values.
func (l *Legalizer) pushLeaves(v ir.Value) {
	switch t := l.typeOf(v); {
	case l.holds(t):
		l.values = append(l.values, v)
	case t.IsInt():
		low, high := l.halves(v)
		l.pushLeaves(low)
		l.pushLeaves(high)
	case t.IsAggregate() || t.IsVector():
		for i := 0; i < memberCount(t) && l.fewMembers(t); i++ {
			l.pushLeaves(l.member(v, i))
		}
	default:
		l.pushLeaves(l.bitsOf(v))
	}
}

// assemble makes a value of type t from a function that gives each leaf in turn.
func (l *Legalizer) assemble(t ir.Type, leaf func(ir.Type) ir.Value) ir.Value {
	switch {
	case l.holds(t):
		return leaf(t)
	case t.IsInt():
		low, high := halfTypes(t)
		return l.join(l.assemble(low, leaf), l.assemble(high, leaf))
	case t.IsAggregate() || t.IsVector():
		return l.build(t, func(i int) ir.Value { return l.assemble(memberType(t, i), leaf) })
	}
	return l.fromBits(t, l.assemble(t.AsInt(), leaf))
}

func (l *Legalizer) selectParts(condition, then, otherwise ir.Value) ir.Value {
	base := len(l.values)
	l.pushLeaves(then)
	count := len(l.values) - base
	l.pushLeaves(otherwise)
	next := base - 1
	v := l.assemble(l.typeOf(then), func(ir.Type) ir.Value {
		next++
		return l.choose(condition, l.values[next], l.values[next+count])
	})
	l.pop(base)
	return v
}

// splitPhi is a phi of any type: count phis with consecutive numbers, one for each leaf. Until
// fillPhis, the operands of each are the whole values.
type splitPhi struct {
	first ir.Value
	count int
}

func (l *Legalizer) splitPhi(t ir.Type, args []ir.Value) ir.Value {
	return l.phi(t, args, l.f.Incoming(l.current))
}

func (l *Legalizer) phi(t ir.Type, args []ir.Value, from []ir.Block) ir.Value {
	l.types = l.types[:0]
	l.assemble(t, func(leaf ir.Type) ir.Value {
		l.types = append(l.types, leaf)
		return l.f.Undef(leaf)
	})
	split := splitPhi{first: ir.Value(len(l.f.Insts)), count: len(l.types)}
	for _, leaf := range l.types {
		l.f.SetTargets(l.b.Op(ir.OpPhi, leaf, args...), from...)
	}
	l.phis = append(l.phis, split)
	next := split.first - 1
	return l.assemble(t, func(ir.Type) ir.Value {
		next++
		return next
	})
}

func (l *Legalizer) fillPhis() {
	f := l.f
	for _, split := range l.phis {
		if split.count == 0 {
			continue
		}
		for i, from := range f.Incoming(split.first) {
			l.b = f.Before(f.Terminator(from))
			base := len(l.values)
			l.pushLeaves(f.Arg(split.first, i))
			for part, leaf := range l.pop(base) {
				f.Args(split.first + ir.Value(part))[i] = leaf
			}
		}
		for part := range ir.Value(split.count) {
			l.dropTrivialPhi(split.first + part)
		}
	}
}

// dropTrivialPhi replaces a phi that has one value on every edge, such as a high half of zero.
func (l *Legalizer) dropTrivialPhi(phi ir.Value) {
	only := ir.None
	for _, arg := range l.f.Args(phi) {
		if arg != phi && only != ir.None && arg != only {
			return
		} else if arg != phi {
			only = arg
		}
	}
	if only != ir.None {
		l.f.Replace(phi, only)
	}
}

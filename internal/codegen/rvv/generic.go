package rvv

import (
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

// measuresLength reports whether an intrinsic concerns vectors although it takes and gives none.
func measuresLength(name string) bool {
	return name == "experimental.get.vector.length" || name == "riscv.vsetvli" || name == "riscv.vsetvlimax"
}

// explicitLength returns the length of a vp.* intrinsic as wide as a register, the same value each time.
func (r *Lowerer) explicitLength(length ir.Value) ir.Value {
	wide, known := r.widened[length]
	if !known || r.f.Op(wide) == ir.OpInvalid {
		here := r.b
		r.b = r.f.After(length)
		wide = r.resize(r.word, length, false)
		r.b, r.widened[length] = here, wide
	}
	return wide
}

// call is a call of an intrinsic whose operands have been checked.
type call struct {
	ir.Inst
	args []ir.Value
	control
}

// parse checks the operands of an intrinsic against a letter for each: v a vector, V one of the
// result's type, p a pointer or a vector of them, s an integer, x any scalar, c a constant. It moves
// a mask (m), an explicit length (l) and the value of inactive lanes (o) into the control.
func (r *Lowerer) parse(v ir.Value, letters string) (c call, ok bool) {
	c.Inst = *r.f.Inst(v)
	args, lanes := r.f.Args(v)[1:], ir.Void
	if len(args) != len(letters) {
		return c, false
	}
	for i, arg := range args {
		t := r.typeOf(arg)
		if t.IsVector() && lanes == ir.Void {
			lanes = t.WithElem(ir.I1)
		}
		switch ok = t.IsInt(); letters[i] {
		case 'm':
			c.mask, ok = arg, t == lanes && (!c.Type.IsVector() || c.Type.WithElem(ir.I1) == t)
		case 'o':
			c.old, c.agnostic, ok = arg, isa.TailAgnostic, t == c.Type
		case 'l':
			if ok {
				c.length = r.explicitLength(arg)
			}
		default:
			c.args = append(c.args, arg)
			ok = r.isOperand(arg, letters[i], c.Type)
		}
		if !ok {
			return c, false
		}
	}
	return c, true
}

func (r *Lowerer) isOperand(arg ir.Value, letter byte, result ir.Type) bool {
	switch t := r.typeOf(arg); letter {
	case 'v':
		return t.IsVector()
	case 'V':
		return t == result
	case 'p':
		return t.Elem() == r.pointer()
	case 's':
		return t.IsInt()
	case 'x':
		return t.Bits() > 0 && !t.IsVector()
	}
	return r.f.Op(arg) == ir.OpConst
}

// longestRequest is more lanes than any vector has, and fits a register of any width.
const longestRequest = 1 << 30

// handler lowers one intrinsic, or returns None with a result type for one that does not fit.
type handler struct {
	letters string
	lower   func(r *Lowerer, c call) ir.Value
}

func handlerFor(name string) handler {
	switch strings.TrimPrefix(name, "experimental.") {
	case "vp.load", "vp.gather":
		return handler{"pml", (*Lowerer).loadCall}
	case "masked.load", "masked.gather":
		return handler{"pmo", (*Lowerer).loadCall}
	case "vp.strided.load":
		return handler{"psml", (*Lowerer).loadCall}
	case "vp.store", "vp.scatter":
		return handler{"vpml", (*Lowerer).storeCall}
	case "masked.store", "masked.scatter":
		return handler{"vpm", (*Lowerer).storeCall}
	case "vp.strided.store":
		return handler{"vpsml", (*Lowerer).storeCall}
	case "masked.expandload":
		return handler{"pmo", (*Lowerer).expandLoad}
	case "masked.compressstore":
		return handler{"vpm", (*Lowerer).compressStore}
	case "vector.compress":
		return handler{"Vmo", func(r *Lowerer, c call) ir.Value {
			return r.instr("vcompress", c.Type, control{old: c.old}, c.args[0], c.mask)
		}}
	case "vp.select":
		return handler{"mVVs", func(r *Lowerer, c call) ir.Value { return r.choose(c.mask, c.args[0], c.args[1]) }}
	case "vp.merge":
		return handler{"mVVl", func(r *Lowerer, c call) ir.Value { return r.merge(c.args[0], c.args[1], c.control) }}
	case "vp.splice":
		return handler{"VVcmsl", (*Lowerer).spliceCall}
	case "vp.reverse":
		return handler{"Vml", func(r *Lowerer, c call) ir.Value { return r.reverseFirst(c.args[0], c.length) }}
	case "vector.extract":
		return handler{"vc", (*Lowerer).extractCall}
	case "vector.insert":
		return handler{"Vvc", (*Lowerer).insertCall}
	case "get.vector.length":
		return handler{"scc", (*Lowerer).vectorLength}
	case "get.active.lane.mask":
		return handler{"ss", (*Lowerer).laneMask}
	case "cttz.elts":
		return handler{"vc", (*Lowerer).firstSet}
	case "vp.cttz.elts":
		return handler{"vcml", (*Lowerer).firstSet}
	}
	return handler{}
}

// genericIntrinsic rewrites a call of one of LLVM's target-neutral intrinsics.
func (r *Lowerer) genericIntrinsic(name string, v ir.Value) ir.Value {
	f, t, args := r.f, r.typeOf(v), r.f.Args(v)[1:]
	if r.touches(v, func(t ir.Type) bool { return t.IsVector() && !r.hasLanes(t) }) {
		return r.fail(t, "llvm.%s is not supported on vectors of these elements", name)
	}
	if count := interleaving(name, "vector.interleave"); count > 0 && r.joinsEvenly(v, count) {
		return r.interleave(t, args)
	}
	if count := interleaving(name, "vector.deinterleave"); count > 0 && r.splitsEvenly(v, count) {
		return r.deinterleave(t, args[0])
	}
	result := ir.None
	if h := handlerFor(name); h.lower != nil {
		if c, ok := r.parse(v, h.letters); ok {
			if result = h.lower(r, c); t == ir.Void {
				return result
			}
		}
	} else if operation, ok := strings.CutPrefix(name, "vp."); ok {
		result = r.predicated(operation, v)
	} else if t.IsVector() && len(args) > 0 && !strings.Contains(strings.TrimSuffix(name, ".sat"), ".") {
		// A function of libm, or its like: legalisation knows the scalar one, or refuses it.
		result = r.byElements(t, args, func(lanes []ir.Value) ir.Value {
			return r.b.CallIntrinsic(name+ir.Mangled(t.Elem()), t.Elem(), lanes...)
		})
	}
	if result == ir.None || f.Type(result) != t {
		return r.fail(t, "llvm.%s is not supported with these operands", name)
	}
	return result
}

// predicated rewrites a vp.* operation. No vector arithmetic traps, so it runs on every lane.
func (r *Lowerer) predicated(name string, v ir.Value) ir.Value {
	in, args := ir.Inst{Type: r.typeOf(v), Flags: r.f.Inst(v).Flags & ir.Fast}, slices.Clone(r.f.Args(v)[1:])
	name, reduces := strings.CutPrefix(name, "reduce.")
	if in.Op, in.Sub = predicatedOp(name); in.Op == ir.OpInvalid || len(args) < 3 {
		return ir.None
	}
	if reduces {
		c, ok := r.parse(v, "xvml")
		if !ok {
			return ir.None
		}
		return r.reduce(in.Op, in.Flags, c.args[0], c.args[1], c.control)
	}
	args = args[:len(args)-2]
	switch last := args[len(args)-1]; in.Op {
	case ir.OpAbs, ir.OpClz, ir.OpCtz:
		args = args[:1]
	case ir.OpFClass:
		in.Aux, args = r.f.Inst(last).Aux, args[:1]
	case ir.OpICmp, ir.OpFCmp:
		args, in.Sub = args[:len(args)-1], uint8(r.predicateNamed(last, in.Op == ir.OpFCmp))
	}
	if len(args) == 0 || in.Sub >= uint8(ir.NumPreds) || !in.Type.IsVector() {
		return ir.None
	}
	return r.apply(in, args...)
}

func predicatedOp(name string) (ir.Op, uint8) {
	if mode := slices.Index([]string{"roundeven", "roundtozero", "floor", "ceil", "round", "", "", "rint", "nearbyint"}, name); mode >= 0 {
		return ir.OpFRound, min(uint8(mode), ir.RoundDynamic)
	}
	name = strings.NewReplacer(
		".", "", "ctlz", "clz", "cttz", "ctz", "ctpop", "popcount", "is.fpclass", "fclass", "sqrt", "fsqrt",
		"minnum", "fmin", "maxnum", "fmax", "fminimum", "fminimum", "fmaximum", "fmaximum", "minimum", "fminimum", "maximum", "fmaximum",
	).Replace(name)
	for op := range ir.AllOps(ir.ClassInteger, ir.ClassFloat, ir.ClassConversion, ir.ClassChoice) {
		if op.String() == name {
			return op, 0
		}
	}
	return ir.OpInvalid, 0
}

// predicateNamed reads a predicate from a metadata string, or returns NumPreds.
func (r *Lowerer) predicateNamed(text ir.Value, float bool) ir.Pred {
	p := ir.FFalse
	if r.f.Op(text) != ir.OpGlobal {
		return ir.NumPreds
	}
	sym, _ := r.f.Inst(text).Symbol()
	for p < ir.NumPreds && (p.IsFloat() != float || !strings.HasSuffix(r.f.Module.Global(sym).Name, "."+p.String())) {
		p++
	}
	return p
}

// placeIn returns where a load or store intrinsic finds its lanes, from its operands after the value.
func (r *Lowerer) placeIn(t ir.Type, args []ir.Value) place {
	switch {
	case r.typeOf(args[0]).IsVector():
		return r.placeOf(args[0], t)
	case len(args) > 1:
		return place{base: args[0], stride: r.resize(r.word, args[1], true)}
	}
	return place{base: args[0]}
}

func (r *Lowerer) loadCall(c call) ir.Value {
	if !c.Type.IsVector() {
		return ir.None
	}
	return r.load(c.Type, r.placeIn(c.Type, c.args), c.control)
}

func (r *Lowerer) storeCall(c call) ir.Value {
	r.store(c.args[0], r.placeIn(r.typeOf(c.args[0]), c.args[1:]), c.control)
	return ir.None
}

func (r *Lowerer) expandLoad(c call) ir.Value {
	if !r.Holds(indexType(c.Type)) {
		return ir.None
	}
	packed := r.load(c.Type, place{base: c.args[0]}, control{length: r.instr("vcpop", r.word, control{}, c.mask)})
	return r.gather(packed, r.instr("viota", indexType(c.Type), control{}, c.mask), c.control)
}

func (r *Lowerer) compressStore(c call) ir.Value {
	t := r.typeOf(c.args[0])
	if !r.Holds(t) {
		return r.fail(ir.Void, "llvm.masked.compressstore is not supported on vectors larger than 8 registers")
	}
	packed := r.instr("vcompress", t, control{}, c.args[0], c.mask)
	r.store(packed, place{base: c.args[1]}, control{length: r.instr("vcpop", r.word, control{}, c.mask)})
	return ir.None
}

// merge returns then in the active lanes, and otherwise in all others.
func (r *Lowerer) merge(then, otherwise ir.Value, c control) ir.Value {
	t := r.typeOf(then)
	switch {
	case !r.Holds(t) || IsMask(t):
		return r.choose(r.activeLanes(t, c), then, otherwise)
	case r.f.IsConst(c.mask, -1):
		return r.instr("vmv.v", t, control{old: otherwise, length: c.length}, then)
	}
	return r.instr("vmerge", t, control{old: otherwise, length: c.length}, otherwise, then, c.mask)
}

func (r *Lowerer) spliceCall(c call) ir.Value {
	return r.splice(c.args[0], c.args[1], int(r.f.Inst(c.args[2]).Aux), r.explicitLength(c.args[3]), c.control)
}

// reverseFirst reverses so many lanes at the start of a vector.
func (r *Lowerer) reverseFirst(x, length ir.Value) ir.Value {
	t := r.typeOf(x)
	if IsMask(t) || !r.Holds(indexType(t)) || !r.offers("vrgather", "vrgatherei16") {
		slot, size := r.spill(x), storedBytes(t)
		last := place{base: r.advance(slot, r.imm(ir.OpMul, r.imm(ir.OpAdd, length, -1), size)), stride: r.number(-size)}
		if x = r.load(storedType(t), last, control{length: length}); IsMask(t) {
			return r.toMask(x)
		}
		return x
	}
	return r.gather(x, r.source(ir.Mask{Name: ir.MaskReverse}, r.steps(indexType(t)), length), control{length: length})
}

// fitsAt reports whether a part at some lane lies within a vector. Only running can tell that for
// a fixed part of a scalable vector.
func fitsAt(whole, part ir.Type, at int64) bool {
	if !part.IsVector() || part.Elem() != whole.Elem() || at < 0 || at > ir.MaxLanes {
		return false
	}
	if whole.IsScalable() != part.IsScalable() {
		return whole.IsScalable()
	}
	return int(at)+part.Lanes() <= whole.Lanes()
}

func (r *Lowerer) extractCall(c call) ir.Value {
	if at := r.f.Inst(c.args[1]).Aux; fitsAt(r.typeOf(c.args[0]), c.Type, at) {
		return r.extract(c.Type, c.args[0], int(at))
	}
	return ir.None
}

func (r *Lowerer) insertCall(c call) ir.Value {
	if at := r.f.Inst(c.args[2]).Aux; fitsAt(c.Type, r.typeOf(c.args[1]), at) {
		return r.insert(c.args[0], c.args[1], int(at))
	}
	return ir.None
}

func (r *Lowerer) vectorLength(c call) ir.Value {
	remaining, lanes := c.args[0], r.f.Inst(c.args[1]).Aux
	if lanes < 1 || lanes > ir.MaxLanes || !c.Type.IsInt() {
		return ir.None
	}
	t := ir.Vector(ir.I8, int(lanes), !r.f.IsConst(c.args[2], 0))
	if r.typeOf(remaining).Bits() > r.word.Bits() {
		remaining = r.imm(ir.OpUMin, remaining, longestRequest)
	}
	if remaining = r.resize(r.word, remaining, false); r.Holds(t) && r.f.IsConst(r.lengthOf(t), WholeLength) {
		return r.resize(c.Type, r.setLength(remaining, t.Lanes()), false)
	}
	return r.resize(c.Type, r.binary(ir.OpUMin, remaining, r.laneCount(t)), false)
}

func (r *Lowerer) laneMask(c call) ir.Value {
	if !IsMask(c.Type) || r.typeOf(c.args[0]) != r.typeOf(c.args[1]) {
		return ir.None
	}
	left := r.binary(ir.OpUSubSat, c.args[1], c.args[0])
	if r.typeOf(left).Bits() > 32 {
		left = r.imm(ir.OpUMin, left, longestRequest)
	}
	return r.activeLanes(c.Type, control{length: left})
}

// firstSet returns the number of the first active lane that is not zero, or the length.
func (r *Lowerer) firstSet(c call) ir.Value {
	mask := c.args[0]
	t := r.typeOf(mask)
	if !IsMask(t) {
		mask = r.toMask(mask)
	}
	if !r.Holds(r.typeOf(mask)) || !c.Type.IsInt() {
		return ir.None
	}
	length := c.length
	if length == ir.None {
		length = r.laneCount(t)
	}
	return r.resize(c.Type, r.binary(ir.OpUMin, r.instr("vfirst", r.word, c.control, mask), length), false)
}

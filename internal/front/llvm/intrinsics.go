package llvm

import (
	"strings"

	"rivet/internal/ir"
)

// intrinsic says what a call to an llvm.* function becomes. The zero value leaves it a call.
type intrinsic struct {
	form   intrinsicForm
	op     ir.Op
	sub    uint8
	arity  uint8 // how many arguments are operands; hints may follow
	strict bool
}

type intrinsicForm uint8

const (
	plainOp       intrinsicForm = iota + 1
	dropped                     // a hint, whose result, if any, has no meaning
	firstArgument               // a hint about its first argument, which it returns
	special                     // see specialIntrinsic
)

var intrinsicOps = [...]struct {
	name  string
	op    ir.Op
	arity uint8
	sub   uint8
}{
	{"smin", ir.OpSMin, 2, 0}, {"smax", ir.OpSMax, 2, 0}, {"umin", ir.OpUMin, 2, 0}, {"umax", ir.OpUMax, 2, 0},
	{"sadd.sat", ir.OpSAddSat, 2, 0}, {"uadd.sat", ir.OpUAddSat, 2, 0},
	{"ssub.sat", ir.OpSSubSat, 2, 0}, {"usub.sat", ir.OpUSubSat, 2, 0},
	{"scmp", ir.OpSCmp, 2, 0}, {"ucmp", ir.OpUCmp, 2, 0},
	{"sadd.with.overflow", ir.OpSAddOverflow, 2, 0}, {"uadd.with.overflow", ir.OpUAddOverflow, 2, 0},
	{"ssub.with.overflow", ir.OpSSubOverflow, 2, 0}, {"usub.with.overflow", ir.OpUSubOverflow, 2, 0},
	{"smul.with.overflow", ir.OpSMulOverflow, 2, 0}, {"umul.with.overflow", ir.OpUMulOverflow, 2, 0},
	{"fshl", ir.OpFshl, 3, 0}, {"fshr", ir.OpFshr, 3, 0},
	{"abs", ir.OpAbs, 1, 0}, {"ctlz", ir.OpClz, 1, 0}, {"cttz", ir.OpCtz, 1, 0}, {"ctpop", ir.OpPopcount, 1, 0},
	{"bswap", ir.OpBswap, 1, 0}, {"bitreverse", ir.OpBitReverse, 1, 0},

	{"minnum", ir.OpFMin, 2, 0}, {"maxnum", ir.OpFMax, 2, 0}, {"minimumnum", ir.OpFMin, 2, 0}, {"maximumnum", ir.OpFMax, 2, 0},
	{"minimum", ir.OpFMinimum, 2, 0}, {"maximum", ir.OpFMaximum, 2, 0}, {"copysign", ir.OpCopySign, 2, 0},
	{"fma", ir.OpFMA, 3, 0}, {"fmuladd", ir.OpFMulAdd, 3, 0}, {"fabs", ir.OpFAbs, 1, 0}, {"sqrt", ir.OpFSqrt, 1, 0},
	{"roundeven", ir.OpFRound, 1, ir.RoundNearestEven}, {"trunc", ir.OpFRound, 1, ir.RoundTowardZero},
	{"floor", ir.OpFRound, 1, ir.RoundDown}, {"ceil", ir.OpFRound, 1, ir.RoundUp},
	{"round", ir.OpFRound, 1, ir.RoundNearestAway}, {"rint", ir.OpFRound, 1, ir.RoundDynamic},
	{"fptosi.sat", ir.OpFPToSISat, 1, 0}, {"fptoui.sat", ir.OpFPToUISat, 1, 0},

	{"vscale", ir.OpVScale, 0, 0}, {"stepvector", ir.OpStepVector, 0, 0},
	{"vector.reduce.add", ir.OpReduce, 1, uint8(ir.OpAdd)}, {"vector.reduce.mul", ir.OpReduce, 1, uint8(ir.OpMul)},
	{"vector.reduce.and", ir.OpReduce, 1, uint8(ir.OpAnd)}, {"vector.reduce.or", ir.OpReduce, 1, uint8(ir.OpOr)},
	{"vector.reduce.xor", ir.OpReduce, 1, uint8(ir.OpXor)},
	{"vector.reduce.smin", ir.OpReduce, 1, uint8(ir.OpSMin)}, {"vector.reduce.smax", ir.OpReduce, 1, uint8(ir.OpSMax)},
	{"vector.reduce.umin", ir.OpReduce, 1, uint8(ir.OpUMin)}, {"vector.reduce.umax", ir.OpReduce, 1, uint8(ir.OpUMax)},
	{"vector.reduce.fadd", ir.OpReduce, 2, uint8(ir.OpFAdd)}, {"vector.reduce.fmul", ir.OpReduce, 2, uint8(ir.OpFMul)},
	{"vector.reduce.fmin", ir.OpReduce, 1, uint8(ir.OpFMin)}, {"vector.reduce.fmax", ir.OpReduce, 1, uint8(ir.OpFMax)},
	{"vector.reduce.fminimum", ir.OpReduce, 1, uint8(ir.OpFMinimum)},
	{"vector.reduce.fmaximum", ir.OpReduce, 1, uint8(ir.OpFMaximum)},

	{"stacksave", ir.OpStackSave, 0, 0}, {"stackrestore", ir.OpStackRestore, 1, 0}, {"va_start", ir.OpVAStart, 1, 0},
}

func intrinsicNamed(name string) intrinsic {
	if !strings.HasPrefix(name, "llvm.") {
		return intrinsic{}
	}
	if rest, ok := strings.CutPrefix(name, constrainedPrefix); ok {
		return constrainedNamed(ir.IntrinsicName("llvm." + rest))
	}
	base := ir.IntrinsicName(name)
	for _, entry := range intrinsicOps {
		if entry.name == base {
			return intrinsic{form: plainOp, op: entry.op, sub: entry.sub, arity: entry.arity}
		}
	}
	switch base {
	case "assume", "donothing", "sideeffect", "experimental.noalias.scope.decl", "var.annotation", "codeview.annotation",
		"invariant.start", "invariant.end", "prefetch", "fake.use", "pseudoprobe", "va_end",
		"dbg.value", "dbg.declare", "dbg.label", "dbg.assign":
		return intrinsic{form: dropped}
	case "expect", "expect.with.probability", "ssa.copy", "launder.invariant.group", "strip.invariant.group",
		"threadlocal.address", "ptr.annotation", "annotation":
		return intrinsic{form: firstArgument, arity: 1}
	case "memcpy.inline":
		return intrinsic{form: special, op: ir.OpMemCopy, arity: 4, sub: ir.NeverCall}
	case "memset.inline":
		return intrinsic{form: special, op: ir.OpMemSet, arity: 4, sub: ir.NeverCall}
	case "memcpy":
		return intrinsic{form: special, op: ir.OpMemCopy, arity: 4}
	case "memmove":
		return intrinsic{form: special, op: ir.OpMemMove, arity: 4}
	case "memset":
		return intrinsic{form: special, op: ir.OpMemSet, arity: 4}
	case "lifetime.start":
		return intrinsic{form: special, op: ir.OpLifetimeStart, arity: 1}
	case "lifetime.end":
		return intrinsic{form: special, op: ir.OpLifetimeEnd, arity: 1}
	case "is.fpclass":
		return intrinsic{form: special, op: ir.OpFClass, arity: 2}
	case "trap", "ubsantrap":
		return intrinsic{form: special, op: ir.OpUnreachable}
	case "va_copy", "ptrmask", "objectsize":
		return intrinsic{form: special, arity: 2}
	case "arithmetic.fence", "is.constant", "allow.runtime.check", "allow.ubsan.check":
		return intrinsic{form: special, arity: 1}
	}
	return intrinsic{}
}

func (p *parser) intrinsicCall(c *callSite, known intrinsic) ir.Value {
	args, t := p.args[1:], c.sig.Result.Type
	if len(args) < int(known.arity) {
		p.failAt(c.at, "%s needs %d arguments", c.name, known.arity)
	}
	v := ir.None
	switch known.form {
	case plainOp:
		v = p.intrinsicOp(c, known, args[:known.arity])
	case firstArgument:
		v = args[0]
	case special:
		v = p.specialIntrinsic(c, known, args)
	default:
		if t != ir.Void {
			v = p.f.Undef(t)
		}
	}
	if p.f.Type(v) != t {
		p.failAt(c.at, "%s returns %s, not %s", c.name, p.f.Type(v), t)
	}
	return v
}

func (p *parser) intrinsicOp(c *callSite, known intrinsic, args []ir.Value) ir.Value {
	in := ir.Inst{Op: known.op, Type: c.sig.Result.Type, Sub: known.sub, Flags: c.flags & ir.Fast}
	if (in.Op == ir.OpFMin || in.Op == ir.OpFMax) && strings.Contains(c.name, "imumnum") {
		in.Flags &^= ir.NoSignedZeros // with it the library's fmin may serve, which does not skip a signalling NaN
	}
	switch {
	case known.strict && in.Op.Rounds():
		rounding := ir.RoundDynamic
		if in.Op == ir.OpFPToSI || in.Op == ir.OpFPToUI {
			rounding = ir.RoundTowardZero
		}
		args = append(args, p.f.Const(ir.I8, int64(rounding)))
		fallthrough
	case known.strict:
		in.Flags |= ir.Strict
	case in.Op == ir.OpFshl && args[0] == args[1]:
		in.Op, args = ir.OpRotl, args[1:]
	case in.Op == ir.OpFshr && args[0] == args[1]:
		in.Op, args = ir.OpRotr, args[1:]
	}
	return p.b.Emit(in, args...)
}

func (p *parser) constantArgument(c *callSite, arg ir.Value) int64 {
	value, ok := p.f.ConstValue(arg)
	if !ok {
		p.failAt(c.at, "an option of %s is not a constant", c.name)
	}
	return value
}

func (p *parser) specialIntrinsic(c *callSite, known intrinsic, args []ir.Value) ir.Value {
	t, pointer := c.sig.Result.Type, p.module.Layout.Ptr(0)
	switch known.op {
	case ir.OpMemCopy, ir.OpMemMove, ir.OpMemSet:
		in := ir.Inst{Op: known.op, Sub: known.sub, Flags: c.flags & ir.Tail, Align: c.sig.Params[0].Align}
		if known.op != ir.OpMemSet {
			in.Align = min(in.Align, c.sig.Params[1].Align)
		}
		if p.constantArgument(c, args[3]) != 0 {
			in.Flags |= ir.Volatile
		}
		return p.b.Emit(in, args[:3]...)
	case ir.OpLifetimeStart, ir.OpLifetimeEnd:
		// Before LLVM 22 a size came first.
		if object := args[len(args)-1]; p.f.Op(object) == ir.OpAlloca {
			return p.b.Op(known.op, ir.Void, object)
		}
		return ir.None
	case ir.OpFClass:
		return p.b.Emit(ir.Inst{Op: ir.OpFClass, Type: t, Aux: p.constantArgument(c, args[1]) & 0x3ff}, args[0])
	case ir.OpUnreachable:
		if c.trapFunction != "" { // it gets the arguments of llvm.ubsantrap, and may return
			c.callee, c.name = p.lookup(c.trapFunction), c.trapFunction
			p.emitCall(c, pointer)
		} else {
			p.trap()
		}
		return ir.None
	case ir.OpFCmp:
		return p.constrainedCompare(c, args)
	}
	if known.strict {
		for p.f.Type(p.args[len(p.args)-1]) == ir.Token {
			p.args = p.args[:len(p.args)-1]
		}
		c.sig.Params, c.sig.Fixed = c.sig.Params[:len(p.args)-1], len(p.args)-1
		c.callee, c.name = nil, "llvm."+c.name[len(constrainedPrefix):]
		return p.emitCall(c, pointer)
	}
	switch ir.IntrinsicName(c.name) {
	case "va_copy":
		align := p.naturalAlign(pointer)
		return p.b.Store(args[0], p.b.Load(pointer, args[1], align), align)
	case "ptrmask":
		address := p.b.Op(ir.OpPtrToInt, p.f.Type(args[1]), args[0])
		return p.b.Op(ir.OpIntToPtr, t, p.b.Binary(ir.OpAnd, address, args[1]))
	case "objectsize": // unknown: the least size if that is asked for, and else the greatest
		return p.f.Const(t, ^p.constantArgument(c, args[1]))
	case "arithmetic.fence": // what it fences off must not be fused or reordered with its users
		if in := p.f.Inst(args[0]); in.Block != ir.NoBlock {
			in.Flags &^= ir.AllowContract | ir.AllowReassoc | ir.AllowReciprocal
		}
		return args[0]
	case "is.constant":
		return p.f.Bool(p.f.Op(args[0]) == ir.OpConst)
	}
	return p.f.Bool(true)
}

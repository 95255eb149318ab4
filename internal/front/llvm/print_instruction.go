package llvm

import (
	"fmt"
	"strings"

	"rivet/internal/ir"
)

// spellOut replaces an operation that LLVM lacks by ones that it has.
func spellOut(f *ir.Func, v ir.Value) {
	in, args, b := *f.Inst(v), f.Args(v), f.Before(v)
	t, width := in.Type, int64(in.Type.Bits())
	var result ir.Value
	switch op := in.Op; {
	case op.IsShift() && in.Has(ir.Total):
		beyond := f.Const(t, 0)
		if op == ir.OpAShr {
			beyond = b.BinaryImm(op, args[0], width-1)
		}
		result = b.Select(b.CmpImm(ir.ULE, args[1], width-1), b.Binary(op, args[0], args[1]), beyond)
	case op.IsDivision() && in.Has(ir.Total):
		result = spellDivision(&b, op, args[0], args[1])
	case op == ir.OpMulHiS || op == ir.OpMulHiU || op == ir.OpMulHiSU:
		wide := t.WithElem(ir.Int(2 * t.Bits()))
		product := b.Binary(ir.OpMul, b.Resize(wide, args[0], op != ir.OpMulHiU), b.Resize(wide, args[1], op == ir.OpMulHiS))
		result = b.Op(ir.OpTrunc, t, b.BinaryImm(ir.OpLShr, product, width))
	case op == ir.OpRotl:
		result = b.Op(ir.OpFshl, t, args[0], args[0], args[1])
	case op == ir.OpRotr:
		result = b.Op(ir.OpFshr, t, args[0], args[0], args[1])
	case op == ir.OpSplat:
		result = b.Op(ir.OpInsertLane, t, f.Undef(t), args[0], f.Const(ir.I32, 0))
		result = b.Shuffle(result, f.Undef(t), ir.Mask{Name: ir.MaskSplat})
	case op == ir.OpBuild:
		result = f.Undef(t)
		for i, member := range args {
			if t.IsVector() {
				result = b.Op(ir.OpInsertLane, t, result, member, f.Const(ir.I32, int64(i)))
			} else {
				result = b.Emit(ir.Inst{Op: ir.OpInsert, Type: t, Aux: int64(i)}, result, member)
			}
		}
	default:
		return
	}
	f.Replace(v, result)
}

func spellDivision(b *ir.Builder, op ir.Op, x, y ir.Value) ir.Value {
	f, t := b.F, b.F.Type(x)
	byZero := b.CmpImm(ir.EQ, y, 0)
	unsafe := byZero
	if op == ir.OpSDiv || op == ir.OpSRem {
		least := b.BinaryImm(ir.OpShl, f.Const(t, 1), int64(t.Bits()-1))
		unsafe = b.Binary(ir.OpOr, byZero, b.Binary(ir.OpAnd, b.Cmp(ir.EQ, x, least), b.CmpImm(ir.EQ, y, -1)))
	}
	result := b.Binary(op, x, b.Select(unsafe, f.Const(t, 1), y))
	if op == ir.OpSDiv || op == ir.OpUDiv {
		return b.Select(byZero, f.Const(t, -1), result)
	}
	return b.Select(byZero, x, result)
}

// flagText returns the flags that LLVM allows on an instruction, each followed by a space.
func flagText(in *ir.Inst) (text string) {
	var allowed ir.Flags
	switch op := in.Op; {
	case op == ir.OpAdd || op == ir.OpSub || op == ir.OpMul || op == ir.OpShl || op == ir.OpTrunc:
		allowed = ir.NoSignedWrap | ir.NoUnsignedWrap
	case op == ir.OpSDiv || op == ir.OpUDiv || op.IsRightShift():
		allowed = ir.Exact
	case op == ir.OpOr:
		allowed = ir.Disjoint
	case op == ir.OpZExt || op == ir.OpUIToFP:
		allowed = ir.NonNeg
	case op == ir.OpPtrAdd:
		allowed = ir.InBounds | ir.NoUnsignedWrap
	case op == ir.OpFCmp || in.Type.Elem().IsFloat() && (op.Class() == ir.ClassFloat || op == ir.OpReduce || op == ir.OpCall):
		allowed = ir.Fast
	}
	flags := in.Flags & allowed
	for _, entry := range flagWords {
		if entry.flag != 0 && flags&entry.flag == entry.flag {
			text, flags = text+entry.word+" ", flags&^entry.flag
		}
	}
	return text
}

func (w *printer) instruction(v ir.Value) string {
	in, args := w.f.Inst(v), w.f.Args(v)
	head := in.Op.String() + " " + flagText(in)
	switch op := in.Op; {
	case in.Has(ir.Strict):
		panic(w.unprintable(v))
	case op.IsOperator() || op.IsFloatOperator():
		return head + w.operand(args[0]) + ", " + w.value(args[1])
	case op == ir.OpICmp || op == ir.OpFCmp:
		return fmt.Sprintf("%s%s %s, %s", head, in.Pred(), w.operand(args[0]), w.value(args[1]))
	case op == ir.OpFNeg || op == ir.OpFreeze || op == ir.OpSelect:
		return head + w.operands(args)
	case opNamed(op.String()) == op && isCast(op):
		return fmt.Sprintf("%s%s to %s", head, w.operands(args), in.Type)
	}
	switch in.Op {
	case ir.OpPtrAdd:
		return "getelementptr " + flagText(in) + "i8, " + w.operands(args)
	case ir.OpExtract, ir.OpInsert:
		return fmt.Sprintf("%svalue %s, %d", in.Op, w.operands(args), in.Aux)
	case ir.OpExtractLane:
		return "extractelement " + w.operands(args)
	case ir.OpInsertLane:
		return "insertelement " + w.operands(args)
	case ir.OpShuffle:
		return "shufflevector " + w.operands(args) + ", " + maskText(w.f.Masks[in.Aux], w.f.Type(args[0]))
	case ir.OpPhi:
		return w.phi(v)
	case ir.OpLandingPad:
		return w.landingPad(v)
	case ir.OpVAArg:
		return fmt.Sprintf("va_arg %s, %s", w.operands(args), in.Type)
	case ir.OpCall, ir.OpAsm:
		return when(in.Has(ir.MustTail), "must") + when(in.Has(ir.Tail|ir.MustTail), "tail ") + "call " + flagText(in) + w.call(v)
	case ir.OpAlloca, ir.OpLoad, ir.OpStore, ir.OpAtomicRMW, ir.OpCmpXchg, ir.OpFence:
		return w.memoryAccess(in, args)
	}
	return w.intrinsic(v)
}

func maskText(mask ir.Mask, t ir.Type) string {
	switch {
	case mask.Name == ir.MaskSplat:
		return t.WithElem(ir.I32).String() + " zeroinitializer"
	case mask.Name == ir.MaskExt && t.IsScalable():
		return fmt.Sprintf("ext(%d)", mask.K)
	case t.IsScalable():
		return mask.Name.String()
	}
	var lanes []string
	for _, lane := range mask.Listed(t.Lanes()).List {
		if lane < 0 {
			lanes = append(lanes, "i32 poison")
		} else {
			lanes = append(lanes, fmt.Sprintf("i32 %d", lane))
		}
	}
	return fmt.Sprintf("<%d x i32> <%s>", len(lanes), strings.Join(lanes, ", "))
}

func (w *printer) memoryAccess(in *ir.Inst, args []ir.Value) string {
	volatile, atomic := when(in.Has(ir.Volatile), "volatile "), when(in.Order != ir.NotAtomic, "atomic ")
	order := when(in.Order != ir.NotAtomic, " "+orderingWords[in.Order])
	align := fmt.Sprintf(", align %d", int64(1)<<in.Align)
	switch in.Op {
	case ir.OpAlloca:
		space := when(in.Type.Space() != 0, fmt.Sprintf(", addrspace(%d)", in.Type.Space()))
		return fmt.Sprintf("alloca [%d x i8]%s%s%s", in.Aux, when(len(args) > 0, ", "+w.operands(args)), align, space)
	case ir.OpLoad:
		return fmt.Sprintf("load %s%s%s, %s%s%s", atomic, volatile, in.Type, w.operands(args), order, align)
	case ir.OpStore:
		return fmt.Sprintf("store %s%s%s, %s%s%s", atomic, volatile, w.operand(args[1]), w.operand(args[0]), order, align)
	case ir.OpAtomicRMW:
		return fmt.Sprintf("atomicrmw %s%s %s%s%s", volatile, rmwWords[in.Sub], w.operands(args), order, align)
	case ir.OpCmpXchg:
		failure := in.Order
		switch in.Order {
		case ir.Release:
			failure = ir.Monotonic
		case ir.AcqRel:
			failure = ir.Acquire
		}
		return fmt.Sprintf("cmpxchg %s%s%s %s%s", volatile, w.operands(args), order, orderingWords[failure], align)
	}
	return "fence" + when(in.Sub != 0, ` syncscope("singlethread")`) + order
}

// IntrinsicOp returns the operation that the parser makes of calls to a function, or OpInvalid if they stay calls.
func IntrinsicOp(name string) ir.Op { return intrinsicNamed(name).op }

// IntrinsicName returns the name, with its types, of the intrinsic that v stands for, or "".
func IntrinsicName(f *ir.Func, v ir.Value) string {
	in, args := f.Inst(v), f.Args(v)
	overloads := []ir.Type{in.Type}
	if len(args) > 0 {
		overloads[0] = f.Type(args[len(args)-1])
	}
	name := ""
	switch in.Op {
	case ir.OpSCmp, ir.OpUCmp, ir.OpFPToSISat, ir.OpFPToUISat:
		overloads = []ir.Type{in.Type, overloads[0]}
	case ir.OpFClass:
		name = "is.fpclass"
	case ir.OpLifetimeStart:
		name = "lifetime.start"
	case ir.OpLifetimeEnd:
		name = "lifetime.end"
	case ir.OpMemSet:
		name, overloads = "memset", []ir.Type{f.Type(args[0]), overloads[0]}
	case ir.OpMemCopy, ir.OpMemMove:
		name = strings.Replace(in.Op.String(), "copy", "cpy", 1)
		overloads = []ir.Type{f.Type(args[0]), f.Type(args[1]), overloads[0]}
	}
	if in.Op.IsBlockAccess() && in.Sub == ir.NeverCall {
		name += ".inline"
	}
	for _, entry := range intrinsicOps {
		if entry.op == in.Op && entry.sub == in.Sub && name == "" {
			name = entry.name
		}
	}
	if name == "" {
		return ""
	}
	return "llvm." + name + ir.Mangled(overloads...)
}

// intrinsic returns a call for an operation. LLVM 22 needs no declaration for it.
func (w *printer) intrinsic(v ir.Value) string {
	in, args, name := w.f.Inst(v), w.f.Args(v), IntrinsicName(w.f, v)
	if name == "" {
		panic(w.unprintable(v))
	}
	list := w.operands(args)
	switch in.Op {
	case ir.OpAbs, ir.OpClz, ir.OpCtz:
		list += ", i1 false"
	case ir.OpFClass:
		list += fmt.Sprint(", i32 ", in.Aux)
	case ir.OpMemCopy, ir.OpMemMove, ir.OpMemSet:
		list = ""
		for _, arg := range args {
			list += paramText(ir.Param{Type: w.f.Type(arg), Align: in.Align}) + w.value(arg) + ", "
		}
		list += fmt.Sprint("i1 ", in.Has(ir.Volatile))
	}
	return fmt.Sprintf("call %s%s @%s(%s)", flagText(in), in.Type, name, list)
}

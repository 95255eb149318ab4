package cgen

import (
	"fmt"

	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

func cut(text string, width int) string {
	if width >= 64 {
		return text
	}
	return fmt.Sprintf("(%s) & %#xu", text, ir.LowMask(width))
}

// narrowed returns the low bits of a named value.
func narrowed(name string, from, to int) string {
	switch {
	case to > 64:
		return fmt.Sprintf("$wide_cut(%s, %d)", name, to)
	case from > 64:
		name += ".limb[0]"
	}
	return "(" + cut(name, to) + ")"
}

// helper returns the name of the library's function for an operation at some width.
func helper(name string, width int) string {
	if width > 64 {
		return "$wide_" + name
	}
	return "$" + name
}

func compare(p ir.Pred, a, b string, width int) string {
	if p.IsSigned() {
		a, b = fmt.Sprintf("%s(%s, %d)", helper("flip", width), a, width), fmt.Sprintf("%s(%s, %d)", helper("flip", width), b, width)
	}
	if width > 64 {
		a, b = fmt.Sprintf("$wide_compare(%s, %s)", a, b), "0"
	}
	operator := map[ir.Pred]string{ir.EQ: "==", ir.NE: "!=", ir.ULT: "<", ir.UGE: ">=", ir.UGT: ">", ir.ULE: "<="}[p.Unsigned()]
	return fmt.Sprintf("%s %s %s", a, operator, b)
}

// binary spells an operation on two integers that gives a third.
func binary(op ir.Op, a, b string, width int) string {
	operator := map[ir.Op]string{ir.OpAdd: "+", ir.OpSub: "-", ir.OpMul: "*", ir.OpAnd: "&", ir.OpOr: "|", ir.OpXor: "^"}[op]
	switch {
	case op.IsExtremum():
		return fmt.Sprintf("%s ? %s : %s", compare(op.ChoosesBy(), a, b, width), a, b)
	case operator == "" || width > 64:
		return fmt.Sprintf("%s(%s, %s, %d)", helper(op.String(), width), a, b, width)
	case op.IsBitwise():
		width = 64
	}
	return cut(a+" "+operator+" "+b, width)
}

// expression spells a pure operation, or gives "".
func (w *writer) expression(v ir.Value) string {
	in, args := w.f.Inst(v), w.args(v)
	if len(args) == 0 {
		return ""
	}
	operand := w.f.Type(w.f.Arg(v, 0))
	from, to := eval.Width(operand), w.width(v)
	sign := fmt.Sprintf("UINT64_C(%#x)", uint64(1)<<(from-1))
	switch op := in.Op; {
	case op.IsOperator() || op.IsRotation() || op.IsExtremum() || op.IsHighProduct():
		return binary(op, args[0], args[1], to)
	case op == ir.OpPtrAdd:
		return binary(ir.OpAdd, args[0], args[1], to)
	case op == ir.OpAbs || op.CountsOrReverses():
		return fmt.Sprintf("%s(%s, %d)", helper(op.String(), to), args[0], to)
	case op == ir.OpICmp:
		return compare(in.Pred(), args[0], args[1], from)
	case op == ir.OpSelect:
		return fmt.Sprintf("%s ? %s : %s", args[0], args[1], args[2])
	case op == ir.OpSExt && to > 64:
		return fmt.Sprintf("$wide_sext(%s, %d, %d)", w.widened(args[0], from, to), from, to)
	case op == ir.OpSExt:
		return cut(fmt.Sprintf("$sext(%s, %d)", args[0], from), to)
	case op == ir.OpTrunc || op == ir.OpZExt || op.IsReinterpretation():
		if to < from {
			return narrowed(args[0], from, to)
		}
		return w.widened(args[0], from, to)
	case op == ir.OpExtract:
		start := 0
		for i := range int(in.Aux) {
			start += eval.Width(operand.Aggregate().Field(i))
		}
		return narrowed(binary(ir.OpLShr, args[0], w.widened(fmt.Sprint(start), 64, from), from), from, to)
	case from > 64 || to > 64:
		return ""
	case op == ir.OpFNeg:
		return fmt.Sprintf("%s ^ %s", args[0], sign)
	case op == ir.OpFAbs:
		return fmt.Sprintf("%s & ~%s", args[0], sign)
	case op == ir.OpCopySign:
		return fmt.Sprintf("(%s & ~%s) | (%s & %[2]s)", args[0], sign, args[1])
	case operand.IsFloat() || in.Type.IsFloat():
		return w.machine.Float(in, operand, args)
	}
	return ""
}

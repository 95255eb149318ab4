package ir

import (
	"fmt"
	"strings"
)

// String lists the function as it is held, for dumps and tests. Unlike LLVM's syntax it can show
// every operation, and a function that is half built.
func (f *Func) String() string {
	var out strings.Builder
	if f.Module != nil && f.Sym != NoSym {
		out.WriteString(f.Module.Global(f.Sym).Name)
	}
	params := make([]string, len(f.Params))
	for i, p := range f.Params {
		params[i] = fmt.Sprintf("%s v%d", f.Type(p), p)
	}
	fmt.Fprintf(&out, "(%s)\n", strings.Join(params, ", "))
	for b := range Block(len(f.Blocks)) {
		if f.Blocks[b].First != None {
			fmt.Fprintf(&out, "b%d:\n", b)
		}
		for v := range f.Values(b) {
			out.WriteString("  " + f.Describe(v) + "\n")
		}
	}
	return out.String()
}

// Describe returns the line that String shows for v.
func (f *Func) Describe(v Value) string {
	in := f.Inst(v)
	text := in.Op.String()
	if in.Type != Void {
		text = fmt.Sprintf("v%d = %s %s", v, in.Op, in.Type)
	}
	switch in.Op {
	case OpICmp, OpFCmp, OpSelectCmp, OpBrCmp:
		text += " " + in.Pred().String()
	case OpReduce:
		text += " " + Op(in.Sub).String()
	case OpAtomicRMW, OpFRound:
		text += fmt.Sprintf(" #%d", in.Sub)
	case OpShuffle:
		text += fmt.Sprint(" ", f.Masks[in.Aux])
	case OpSExtIn, OpFClass, OpHalf, OpExtract, OpInsert, OpAlloca, OpInstr, OpGet, OpSet:
		text += fmt.Sprintf(" #%d", in.Aux)
	}
	if in.Has(Total) {
		text += " total"
	}
	if in.Has(Strict) {
		text += " strict"
	}
	text += f.describeArgs(v)
	if in.Object != AnyObject {
		text += " in " + f.objectName(in.Object)
	}
	if in.Op.IsTerminator() && in.Block != NoBlock {
		for _, succ := range f.Succs(in.Block) {
			text += fmt.Sprintf(" ->b%d", succ)
		}
	}
	return text
}

func (f *Func) describeArgs(v Value) string {
	var out strings.Builder
	for i, arg := range f.Args(v) {
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteString(" " + f.operandName(arg))
		if f.Op(v) == OpPhi {
			fmt.Fprintf(&out, ":b%d", f.Incoming(v)[i])
		}
	}
	return out.String()
}

func (f *Func) operandName(v Value) string {
	switch in := f.Inst(v); {
	case in.Op == OpConst && in.Type.Elem().IsFloat(), in.Op == OpWideConst:
		return fmt.Sprintf("%#x", f.BigValue(v))
	case in.Op == OpConst:
		return fmt.Sprint(in.Aux)
	case in.Op == OpUndef:
		return "undef"
	case in.Op == OpBuild && in.Block == NoBlock:
		return "<" + f.describeArgs(v) + " >"
	case in.Op == OpGlobal && f.Module != nil:
		sym, offset := in.Symbol()
		if offset != 0 {
			return fmt.Sprintf("@%s%+d", f.Module.Global(sym).Name, offset)
		}
		return "@" + f.Module.Global(sym).Name
	}
	return fmt.Sprintf("v%d", v)
}

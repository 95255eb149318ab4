package llvm

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"rivet/internal/ir"
)

// functionPrinter is the printer's state for one function.
type functionPrinter struct {
	f     *ir.Func
	cfg   ir.CFG
	pads  map[ir.Block]ir.Block // from the block that an OpTry guards to its landing pad
	edges map[[2]ir.Block]int   // LLVM's phis have an operand for each edge, not each predecessor
}

func (w *printer) function(g *ir.Global, f *ir.Func) {
	w.f, w.pads, w.edges = f, map[ir.Block]ir.Block{}, map[[2]ir.Block]int{}
	w.cfg.ComputeEdges(f)
	w.cfg.RemoveUnreachable(f)
	for _, b := range w.cfg.Order {
		for v := range f.Values(b) {
			spellOut(f, v)
		}
		for _, succ := range f.Succs(b) {
			w.edges[[2]ir.Block{b, succ}]++
		}
		if f.Op(f.Terminator(b)) == ir.OpTry {
			w.pads[f.Succs(b)[0]] = f.Succs(b)[1]
		}
	}
	w.functionHeader("define", g, &f.Sig)
	w.printf(" {\n")
	for _, b := range w.cfg.Order {
		w.block(b)
	}
	for b, data := range f.Blocks {
		if data.Label != ir.NoSym && data.First == ir.None {
			w.printf("b%d:\n  unreachable\n", b)
		}
	}
	w.printf("}\n")
}

func (w *printer) block(b ir.Block) {
	f := w.f
	w.printf("b%d:\n", b)
	pad, guarded := w.pads[b]
	for v := range f.Values(b) {
		in := f.Inst(v)
		edges := fmt.Sprintf(" to label %%b%d.rest unwind label %%b%d\nb%[1]d.rest:", b, pad)
		if guarded && in.Op.IsTerminator() {
			w.printf("  invoke void @llvm.donothing()%s\n", edges)
		}
		if in.Op == ir.OpAsmGoto {
			continue
		}
		w.printf("  ")
		if in.Type != ir.Void {
			w.printf("%s = ", w.value(v))
		}
		switch {
		case guarded && in.Has(ir.Unwinds):
			w.printf("invoke %s%s\n", w.call(v), edges)
			guarded = false
		case f.Op(in.Next) == ir.OpAsmGoto:
			w.printf("callbr %s to label %%b%d [%s]\n", w.call(v), f.Succs(b)[0], labelList(f.Succs(b)[1:]))
		case in.Op.IsTerminator():
			w.printf("%s\n", w.terminator(v))
		default:
			w.printf("%s\n", w.instruction(v))
		}
	}
}

func labelList(blocks []ir.Block) string {
	labels := make([]string, len(blocks))
	for i, b := range blocks {
		labels[i] = fmt.Sprintf("label %%b%d", b)
	}
	return strings.Join(labels, ", ")
}

func (w *printer) terminator(v ir.Value) string {
	in, args := w.f.Inst(v), w.f.Args(v)
	succs := w.f.Succs(in.Block)
	switch in.Op {
	case ir.OpJump, ir.OpTry:
		return "br " + labelList(succs[:1])
	case ir.OpBr:
		weights := [...]string{ir.Likely: "2000, i32 1", ir.Unlikely: "1, i32 2000"}[in.Sub]
		if weights != "" {
			weights = `, !prof !{!"branch_weights", i32 ` + weights + "}"
		}
		return fmt.Sprintf("br %s, %s%s", w.operands(args), labelList(succs), weights)
	case ir.OpSwitch:
		var cases strings.Builder
		for i := 1; i < len(args); i++ {
			fmt.Fprintf(&cases, "    %s, %s\n", w.operand(args[i]), labelList(succs[i:i+1]))
		}
		return fmt.Sprintf("switch %s, %s [\n%s  ]", w.operand(args[0]), labelList(succs[:1]), &cases)
	case ir.OpIndirectBr:
		return fmt.Sprintf("indirectbr %s, [%s]", w.operands(args), labelList(succs))
	case ir.OpUnreachable:
		if in.Sub != 0 {
			return "call void @llvm.trap()\n  unreachable"
		}
		return "unreachable"
	case ir.OpRet, ir.OpResume:
		if len(args) == 0 {
			return "ret void"
		}
		if len(args) == 1 {
			return in.Op.String() + " " + w.operands(args)
		}
	}
	panic(w.unprintable(v))
}

func (w *printer) unprintable(v ir.Value) error {
	return w.f.Errorf(v, "%s cannot be written in LLVM's IR", w.f.Describe(v))
}

func (w *printer) phi(v ir.Value) string {
	f, here := w.f, w.f.Inst(v).Block
	var entries []string
	for i, from := range f.Incoming(v) {
		label := fmt.Sprintf("b%d", from)
		if succs := f.Succs(from); f.Op(f.Terminator(from)) == ir.OpTry && succs[1] == here {
			label = fmt.Sprintf("b%d", succs[0])
		} else if _, guarded := w.pads[from]; guarded {
			label += ".rest"
		}
		entry := fmt.Sprintf("[ %s, %%%s ]", w.value(f.Arg(v, i)), label)
		entries = append(entries, slices.Repeat([]string{entry}, w.edges[[2]ir.Block{from, here}])...)
	}
	return fmt.Sprintf("phi %s %s", f.Type(v), strings.Join(entries, ", "))
}

func (w *printer) landingPad(v ir.Value) string {
	pad := w.f.Pads[w.f.Inst(v).Aux]
	text := "landingpad " + w.f.Type(v).String()
	if pad.Cleanup {
		text += " cleanup"
	}
	for _, clause := range pad.Clauses {
		var types []string
		for _, sym := range clause.Types {
			types = append(types, w.pointerTo(sym, 0))
		}
		switch {
		case clause.Filter && len(types) == 0:
			text += " filter [0 x ptr] zeroinitializer"
		case clause.Filter:
			text += fmt.Sprintf(" filter [%d x ptr] [%s]", len(types), strings.Join(types, ", "))
		default:
			text += " catch " + types[0]
		}
	}
	return text
}

// call returns what follows "call", "invoke" or "callbr".
func (w *printer) call(v ir.Value) string {
	in, args := w.f.Inst(v), w.f.Args(v)
	call := &w.f.Calls[in.Aux]
	text := conventionText(call.Conv) + extensionOf(call.Result) + in.Type.String() + " "
	if call.Variadic {
		text += "("
		for _, p := range call.Params[:call.Fixed] {
			text += p.Type.String() + ", "
		}
		text += "...) "
	}
	var constraints []string // one for each argument
	callee := ""
	if call.Asm == nil {
		callee, args = w.value(args[0]), args[1:]
	} else {
		callee = "asm " + when(in.Has(ir.Volatile), "sideeffect ") + when(in.Has(ir.Unwinds), "unwind ") +
			quoted(call.Asm.Text) + ", " + quoted(call.Asm.Constraints)
		constraints = slices.DeleteFunc(strings.Split(call.Asm.Constraints, ","), func(c string) bool {
			return strings.HasPrefix(c, "=") && !strings.Contains(c, "*")
		})
	}
	list := make([]string, len(args))
	for i, arg := range args {
		list[i] = paramText(call.Params[i])
		if i < len(constraints) && strings.Contains(constraints[i], "*") {
			list[i] += fmt.Sprintf("elementtype([%d x i8]) ", call.Params[i].Size)
		}
		if name, isString := MetadataString(w.f, arg); isString && strings.Contains(callee, "_register") {
			list[i] += "!{!" + quoted(name) + "}"
		} else if isString || w.f.Type(arg) == ir.Token {
			list[i] += "!" + quoted(name)
		} else {
			list[i] += w.value(arg)
		}
	}
	return text + callee + "(" + strings.Join(list, ", ") + ")" +
		when(in.Has(ir.NoReturn), " noreturn") + when(in.Has(ir.ReturnsTwice), " returns_twice") + when(in.Has(ir.Cold), " cold")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (w *printer) operand(v ir.Value) string { return w.f.Type(v).String() + " " + w.value(v) }

func (w *printer) operands(args []ir.Value) string {
	list := make([]string, len(args))
	for i, arg := range args {
		list[i] = w.operand(arg)
	}
	return strings.Join(list, ", ")
}

func (w *printer) value(v ir.Value) string {
	in := w.f.Inst(v)
	switch t := in.Type; {
	case in.Op == ir.OpUndef:
		return "undef"
	case in.Op == ir.OpGlobal:
		return w.address(in.Symbol())
	case in.Op == ir.OpConst && in.Aux == 0 && (t.IsVector() || t.IsAggregate()):
		return "zeroinitializer"
	case in.Op.IsConstant() && t.IsVector():
		return fmt.Sprintf("splat (%s %s)", t.Elem(), w.literal(v))
	case in.Op.IsConstant():
		return w.literal(v)
	case in.Op != ir.OpBuild || in.Block != ir.NoBlock:
		return fmt.Sprintf("%%v%d", v)
	case t.IsVector():
		return "<" + w.operands(w.f.Args(v)) + ">"
	}
	brackets := [...]string{ir.ShapeStruct: "{ %s }", ir.ShapePacked: "<{ %s }>", ir.ShapeArray: "[%s]", ir.ShapeVectorTuple: "{ %s }"}
	return fmt.Sprintf(brackets[in.Type.Aggregate().Shape], w.operands(w.f.Args(v)))
}

// literal returns a scalar constant, or the lane of a vector constant.
func (w *printer) literal(v ir.Value) string {
	in := w.f.Inst(v)
	switch t := in.Type.Elem(); {
	case t == ir.I1:
		return fmt.Sprint(in.Aux != 0)
	case t == ir.F16:
		return fmt.Sprintf("0xH%04X", in.Aux)
	case t == ir.BF16:
		return fmt.Sprintf("0xR%04X", in.Aux)
	case t == ir.F32 && in.Aux>>23&0xff == 0xff: // a conversion would quiet a NaN
		return fmt.Sprintf("0x%016X", uint64(in.Aux)>>31<<63|0x7ff<<52|uint64(in.Aux)&(1<<23-1)<<29)
	case t == ir.F32:
		return fmt.Sprintf("0x%016X", math.Float64bits(float64(math.Float32frombits(uint32(in.Aux)))))
	case t == ir.F64:
		return fmt.Sprintf("0x%016X", uint64(in.Aux))
	case t == ir.F128:
		hex := fmt.Sprintf("%032X", w.f.BigValue(v))
		return "0xL" + hex[16:] + hex[:16]
	case t.IsPtr() && in.Aux == 0:
		return "null"
	case t.IsPtr():
		return fmt.Sprintf("inttoptr (%s %d to %s)", t.AsInt(), in.Aux, t)
	case in.Op == ir.OpWideConst:
		return w.f.BigValue(v).String()
	}
	return fmt.Sprint(in.Aux)
}

package codegen

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/binary/disasm"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/riscv"
	"rivet/internal/front/llvm"
	"rivet/internal/isa"
)

// What becomes of a condition depends on selection, on the lowering of control flow and on layout.
// So the table of conditions is not worked out from the patterns: each of its rows is compiled.

// conditionForms are the five uses of a condition, by their names in LLVM. Each body has the
// comparison in %c, and the same as an integer that the compiler cannot see through in %boolean.
var conditionForms = [...]struct{ name, body string }{
	{"BR_CC", "br i1 %c, label %yes, label %no" + branchTargets},
	{"BRCOND", opaqueBoolean + "br i1 %test, label %yes, label %no" + branchTargets},
	{"SETCC", "%r = zext i1 %c to WORD\nret WORD %r"},
	{"SELECT_CC", "%r = select i1 %c, WORD %x, WORD %y\nret WORD %r"},
	{"SELECT", opaqueBoolean + "%r = select i1 %test, WORD %x, WORD %y\nret WORD %r"},
}

const (
	opaqueBoolean = "%wide = zext i1 %c to WORD\n%boolean = call WORD asm sideeffect \"\", \"=r,0\"(WORD %wide)\n%test = icmp ne WORD %boolean, 0\n"
	// A side that never returns is laid out last, so the branch is taken when the condition holds.
	branchTargets = "\nyes:\ncall void asm sideeffect \"yes\", \"\"()\nunreachable\nno:\nret WORD undef"
)

var conditions = [...]string{"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"}

// conditionRows returns a heading and, for each form and condition, the instructions that make it and how.
func conditionRows(set *isa.Set) ([]string, error) {
	var text strings.Builder
	for _, form := range conditionForms {
		for _, condition := range conditions {
			fmt.Fprintf(&text, "define WORD @%s.%s(WORD %%a, WORD %%b, WORD %%x, WORD %%y) nounwind {\n%%c = icmp %[2]s WORD %%a, %%b\n%s\n}\n",
				form.name, condition, form.body)
		}
	}
	m, err := llvm.Parse("conditions", strings.ReplaceAll(text.String(), "WORD", fmt.Sprint("i", set.XLEN)), llvm.Options{XLEN: set.XLEN})
	if err != nil {
		return nil, err
	}
	c := &compilation{options: Options{Set: set, Optimize: true}, module: m, emitter: emit.New(m, emit.Options{Set: set})}
	if c.machine, err = c.newMachine(set, riscv.Features{}); err != nil {
		return nil, err
	}
	w, rows := c.newWorker(c.machine, c.newTools(c.machine)), []string{"form\ta0 ? a1\thow\tinstructions (a select chooses a2 or a3)"}
	for _, form := range conditionForms {
		for _, condition := range conditions {
			if err := w.compileAlone(&job{global: m.Lookup(form.name + "." + condition)}); err != nil {
				return nil, err
			}
			listing, how := w.explainCondition(strings.HasPrefix(form.name, "BR"))
			rows = append(rows, strings.Join([]string{form.name, condition, how, listing}, "\t"))
		}
	}
	return rows, nil
}

// explainCondition lists the compiled function on one line, and names its steps.
func (w *worker) explainCondition(isBranch bool) (listing, how string) {
	code := &w.code
	labels := map[mir.Block]string{}
	for _, b := range code.Layout {
		for to := range code.Targets(b) {
			labels[to] = "yes"
		}
	}
	count := 0
	for _, b := range code.Layout {
		first := &code.Insts[code.Blocks[b].First]
		if isYes := isBranch && first.Op == emit.InlineAsm && first.Next == mir.NoInst; labels[b] != "" && !isYes {
			count++
			labels[b] = fmt.Sprint("L", count)
		}
	}
	var lines, steps []string
	for _, b := range code.Layout {
		label := ""
		if labels[b] != "" {
			label = labels[b] + ": "
		}
		for i := range code.In(b) {
			line, step := w.explainInstruction(i, labels)
			isLast := code.Insts[i].Next == mir.NoInst && (isBranch || b == code.Layout[len(code.Layout)-1])
			if line == "" || line == "ret" && isLast && label == "" {
				continue
			}
			lines, label = append(lines, label+line), ""
			if step != "" && (step != arithmetic || !slices.Contains(steps, step)) {
				steps = append(steps, step)
			}
		}
	}
	return strings.Join(lines, "; "), strings.Join(steps, ", ")
}

const arithmetic = "arithmetic"

func (w *worker) explainInstruction(i mir.Inst, labels map[mir.Block]string) (line, step string) {
	d, operands := &w.code.Insts[i], w.code.Operands(i)
	in := w.target.Instr(d.Op)
	if d.Op == mir.Jump {
		return "j " + labels[operands[0].Block()], ""
	} else if in == nil {
		return "", ""
	}
	printer := disasm.Printer{Set: w.options.Set, Gap: ' '}
	var values isa.Values
	var sources []string
	for n, o := range operands[:len(in.Operands)] {
		switch values[n] = o.Imm; o.Kind {
		case mir.KindReg:
			if values[n] = int64(o.Reg() % isa.MaxRegisters); o.IsUse() {
				sources = append(sources, w.code.Machine.RegName(o.Reg()))
			}
		case mir.KindBlock:
			printer.Address = labels[o.Block()]
		}
	}
	form, shown := disasm.Readable(in, &values)
	line = string(printer.Append(nil, form, &shown))
	switch {
	case line == "ret":
		return line, ""
	case d.Is(mir.Compare):
		step = "compare"
	case d.Is(mir.ReadsFlags) && d.Is(mir.Terminator):
		step = "jump on flags"
	case d.Is(mir.ReadsFlags):
		step = "value from flags"
	case d.Is(mir.Terminator):
		step = "branch"
	case strings.HasPrefix(line, "mv ") || strings.HasPrefix(line, "li "):
		return line, ""
	default:
		step = arithmetic
	}
	// An alias such as bgt would hide that the operands were exchanged.
	if slices.Equal(sources, []string{"a1", "a0"}) {
		line, step = string(printer.Append(nil, &in.Form, &values)), step+" (a1 first)"
	}
	return line, step
}

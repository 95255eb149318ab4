package header

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/isa"
	"rivet/internal/tool/export"
)

// registerNumbers defines a symbol for each name of a register, so that the assembler can work out
// any encoding from the names that the compiler or the programmer gives it.
const registerNumbers = `.ifndef .Lrivet_x_zero
.macro rivet_number file, names:vararg
.set .Lrivet_next, 0
.irp name, \names
.set .Lrivet_\file\()_\name, .Lrivet_next
.set .Lrivet_next, .Lrivet_next + 1
.endr
.endm
rivet_number x, zero,ra,sp,gp,tp,t0,t1,t2,s0,s1,a0,a1,a2,a3,a4,a5,a6,a7,s2,s3,s4,s5,s6,s7,s8,s9,s10,s11,t3,t4,t5,t6
rivet_number f, ft0,ft1,ft2,ft3,ft4,ft5,ft6,ft7,fs0,fs1,fa0,fa1,fa2,fa3,fa4,fa5,fa6,fa7,fs2,fs3,fs4,fs5,fs6,fs7,fs8,fs9,fs10,fs11,ft8,ft9,ft10,ft11
.irp n, ` + upTo31 + `
.set .Lrivet_x_x\n, \n
.set .Lrivet_f_f\n, \n
.set .Lrivet_v_v\n, \n
.endr
.set .Lrivet_x_fp, 8
.macro rivet_split text, first
.set .Lrivet_base, -1
.irp base, ` + integerNames + `
.ifc \text,\first(\base)
.set .Lrivet_base, .Lrivet_x_\base
.endif
.endr
.endm
.endif
`

// addressParser defines rivet_address, which takes "offset(base)" apart into two symbols. Assemblers cannot cut a string,
// so it tries each prefix as the offset. The prefix so far is kept in the body of rivet_extend.
const addressParser = `.ifndef .Lrivet_found_base
.set .Lrivet_found_base, -1
.macro rivet_try text, prefix
.irp base, ` + integerNames + `
.ifc "\text","\prefix(\base)"
.set .Lrivet_found_base, .Lrivet_x_\base
.set .Lrivet_found_offset, \prefix+0
.endif
.endr
.macro rivet_extend character
.purgem rivet_extend
rivet_try "\text", "\prefix\character"
.endm
.endm
.macro rivet_address text
.set .Lrivet_found_base, -1
.set .Lrivet_found_offset, 0
rivet_try "\text", ""
.irpc character, "\text"
rivet_extend "\character"
.endr
.purgem rivet_extend
.endm
.endif
`

const (
	upTo31       = "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
	integerNames = "zero,ra,sp,gp,tp,t0,t1,t2,s0,s1,a0,a1,a2,a3,a4,a5,a6,a7,s2,s3,s4,s5,s6,s7,s8,s9,s10,s11,t3,t4,t5,t6,fp," +
		"x0,x1,x2,x3,x4,x5,x6,x7,x8,x9,x10,x11,x12,x13,x14,x15,x16,x17,x18,x19,x20,x21,x22,x23,x24,x25,x26,x27,x28,x29,x30,x31"
)

func registerNumber(o *isa.Operand, name string) string {
	return fmt.Sprintf(".Lrivet_%s_%s", o.File.Name, name)
}

// ownRegisterNumbers is registerNumbers for the register files of extensions.
func ownRegisterNumbers(set *isa.Set) (text string) {
	for _, file := range set.OwnFiles() {
		for n, name := range file.Names {
			text += fmt.Sprintf(".set .Lrivet_%s_%s, %d\n", file.Name, name, n)
			if numbered := fmt.Sprint(file.Name, n); numbered != name {
				text += fmt.Sprintf(".set .Lrivet_%s_%s, %d\n", file.Name, numbered, n)
			}
		}
	}
	return text
}

// inRange returns the condition, for C or an assembler, that a value fits an operand, or "" if all do.
func inRange(o *isa.Operand, value string) string {
	between := func(least, most int64) string {
		return fmt.Sprintf("((%s >= %d) && (%[1]s <= %[3]d))", value, least, most)
	}
	var tests []string
	switch {
	case o.Wrap != 0:
		tests = append(tests, fmt.Sprintf("(%s || %s)", between(0, o.Max), between(1<<o.Wrap+o.Min, 1<<o.Wrap-1)))
	case o.Bits == 32 && o.Kind == isa.Imm:
		tests = append(tests, between(-1<<31, 1<<32-1)) // a whole word may be written either way
	case o.Bits < 64:
		tests = append(tests, between(o.Min, o.Max))
	}
	if o.Align > 1 {
		tests = append(tests, fmt.Sprintf("((%s & %d) == 0)", value, o.Align-1))
	}
	for n := range int64(len(o.Names)) {
		if !o.Fits(n) {
			tests = append(tests, fmt.Sprintf("(%s != %d)", value, n))
		}
	}
	return strings.Join(tests, " && ")
}

// encoding returns the assembler's expression for a word, without the operands that are spelt "".
func encoding(in *isa.Instr, operands []string) string {
	text := fmt.Sprintf("%#x", in.Match)
	for _, f := range in.Fields {
		bits := operands[f.Operand]
		if bits == "" {
			continue
		}
		if bias := in.Operands[f.Operand].Bias; bias != 0 {
			bits = fmt.Sprintf("(%s - %d)", bits, bias)
		}
		if f.From > 0 {
			bits = fmt.Sprintf("(%s >> %d)", bits, f.From)
		}
		text += fmt.Sprintf(" | ((%s & %#x) << %d)", bits, uint64(1)<<f.Len-1, f.At)
	}
	return text
}

// macroWriter builds the assembler macro of one instruction.
type macroWriter struct {
	d        *export.Description
	in       *isa.Instr
	params   []string
	operands []string // the expression for each, or "" if the assembler will fill it in
	lines    []string
	address  string // the argument "offset(base)", if .insn is to read it
}

func (w *macroWriter) line(format string, args ...any) {
	w.lines = append(w.lines, fmt.Sprintf(format, args...))
}

func (w *macroWriter) refuseIf(condition, message string) {
	w.line(".if %s\n.error \"%s: %s\"\n.endif", condition, w.in.Mnemonic, message)
}

func assemblerMacro(d *export.Description, in *isa.Instr) string {
	if first := slices.IndexFunc(in.Ext.Instrs, func(other *isa.Instr) bool { return other.Mnemonic == in.Mnemonic }); in.Ext.Instrs[first] != in {
		d.Warnf(&in.Form, "the header has an assembler macro only for the first instruction with this mnemonic")
		return ""
	}
	w := &macroWriter{d: d, in: in, operands: make([]string, len(in.Operands))}
	for argument := range strings.SplitSeq(string(in.Syntax), ",") {
		if argument != "" && !w.argument(argument) {
			return ""
		}
	}
	for _, rule := range in.Rules() {
		w.refuseIf(rule.Expression(func(i int) string { return w.operands[i] }, "")+" == 0", "where "+ruleText(rule))
	}

	word := encoding(in, w.operands)
	if w.address == "" {
		w.line(".insn %d, %s", in.Length, word)
	} else {
		// Only the assembler can take "offset(base)" apart, so the other register field is put as a name.
		format, at := "i", 7
		if w.offsetField() == 's' {
			format, at = "s", 20
		}
		w.line(".set .Lrivet_word, %s\n.irp n, %s\n.if \\n == ((.Lrivet_word >> %d) & 31)", word, upTo31, at)
		w.line(".insn %s %#x, ((.Lrivet_word >> 12) & 7), x\\n, %s\n.endif\n.endr", format, in.Match&0x7f, w.address)
	}
	return fmt.Sprintf(".macro %s %s\n%s\n.endm\n", in.Mnemonic, strings.Join(w.params, ", "), strings.Join(w.lines, "\n"))
}

// argument takes what stands between two commas of the syntax.
func (w *macroWriter) argument(tokens string) bool {
	in, param := w.in, fmt.Sprint("p", len(w.params))
	operand := func(i int) *isa.Operand { return in.Operands[tokens[i]] }
	n := len(tokens)
	inParentheses := n >= 3 && n <= 4 && tokens[n-3] == '(' && tokens[n-1] == ')' && tokens[n-2] < isa.MaxOperands && operand(n-2).Kind == isa.XReg
	isLastAddress := inParentheses && w.offsetField() != 0 && strings.HasSuffix(string(in.Syntax), tokens)
	switch {
	case inParentheses && n == 3:
		w.line(`rivet_split \%s,`, param)
		w.takeBase(int(tokens[1]), param)
	case inParentheses && tokens[0] < isa.MaxOperands && operand(0).Kind == isa.XReg:
		w.operands[tokens[0]] = ".Lrivet_index_" + param
		w.line(".set .Lrivet_found, -1\n.irp index, %s\nrivet_split \\%s, \\index\n.if .Lrivet_base >= 0", integerNames, param)
		w.line(".set .Lrivet_found, .Lrivet_base\n.set %s, .Lrivet_x_\\index\n.endif\n.endr\n.set .Lrivet_base, .Lrivet_found", w.operands[tokens[0]])
		w.takeBase(int(tokens[2]), param)
	case isLastAddress && (w.isRuled(tokens[0]) || w.isRuled(tokens[2])):
		w.line(`rivet_address "\%s"`+"\n.set .Lrivet_base, .Lrivet_found_base", param)
		w.takeBase(int(tokens[2]), param)
		w.operands[tokens[0]] = ".Lrivet_found_offset"
		w.checkRange(int(tokens[0]))
	case isLastAddress:
		w.address = `\` + param
	default:
		if n > 1 || tokens[0] >= isa.MaxOperands {
			w.d.Warnf(&in.Form, "its assembler macro takes the operands with commas between them, and no other punctuation")
		}
		for i := range n {
			if tokens[i] < isa.MaxOperands && !w.plain(int(tokens[i])) {
				return false
			}
		}
		return true
	}
	w.params = append(w.params, param+":req")
	return true
}

// isRuled reports whether the macro must know an operand's value to tell whether it is allowed.
func (w *macroWriter) isRuled(operand byte) bool {
	return w.in.Operands[operand].Pair || w.in.RuleOn(int(operand)) != nil
}

func (w *macroWriter) takeBase(operand int, param string) {
	w.refuseIf(".Lrivet_base < 0", "expected a register in parentheses")
	w.operands[operand] = ".Lrivet_base_" + param
	w.line(".set %s, .Lrivet_base", w.operands[operand])
	w.checkRange(operand)
}

// offsetField gives 'i' or 's' if the syntax ends in an offset and a base that lie as in that format.
func (w *macroWriter) offsetField() byte {
	in, n := w.in, len(w.in.Syntax)
	if in.Length != 4 || n < 4 || in.Syntax[n-1] != ')' || in.Syntax[n-4] >= isa.MaxOperands || in.Mask&0x7f != 0x7f {
		return 0
	}
	offset, base := in.Syntax[n-4], in.Syntax[n-2]
	has := func(operand, from, at, length uint8) bool {
		return slices.Contains(in.Fields, isa.Field{Operand: operand, From: from, At: at, Len: length})
	}
	switch o := in.Operands[offset]; {
	case o.Kind != isa.Imm || !o.Signed || o.Bits != 12 || !has(base, 0, 15, 5):
		return 0
	case has(offset, 0, 20, 12):
		return 'i'
	case has(offset, 5, 25, 7) && has(offset, 0, 7, 5):
		return 's'
	}
	return 0
}

// plain takes an operand that is an argument by itself.
func (w *macroWriter) plain(i int) bool {
	o, param := w.in.Operands[i], fmt.Sprint("p", len(w.params))
	declaration := param + ":req"
	switch {
	case o.Kind.IsRegister():
		w.operands[i] = registerNumber(o, `\`+param)
		w.checkRange(i)
	case o.Kind == isa.PCRel:
		relocation, ok := export.Relocation(w.in, i)
		if !ok {
			w.d.Warnf(&w.in.Form, "the header has no assembler macro for it, since no standard relocation fits %s", o.Name)
			return false
		}
		if w.isRuled(byte(i)) {
			w.d.Warnf(&w.in.Form, "the header has no assembler macro for it, since a macro cannot check a rule on the label %s", o.Name)
			return false
		}
		w.line(`.reloc ., %s, \%s`, relocation, param)
	case o.Kind == isa.Enum:
		w.operands[i] = ".Lrivet_choice_" + param
		w.line(".set %s, -1", w.operands[i])
		for value, name := range o.Names {
			if name != "" {
				w.line(".ifc \\%s,%s\n.set %s, %d\n.endif", param, name, w.operands[i], value)
			}
		}
		if o.Optional {
			declaration = param
			w.line(".ifb \\%s\n.set %s, %d\n.endif", param, w.operands[i], o.Default)
		}
		w.refuseIf(w.operands[i]+" < 0", o.Name+" must be "+o.Range())
	default:
		if o.Kind != isa.Imm {
			w.d.Warnf(&w.in.Form, "its assembler macro takes %s as a number only", o.Name)
		}
		if w.operands[i] = `(\` + param + ")"; o.Optional {
			declaration = fmt.Sprintf("%s=%d", param, o.Default)
		}
		w.checkRange(i)
	}
	w.params = append(w.params, declaration)
	return true
}

func (w *macroWriter) checkRange(i int) {
	o := w.in.Operands[i]
	anyRegister := o.Kind.IsRegister() && int(o.Max-o.Min+1) == len(o.File.Names) && !o.Pair
	if fits := inRange(o, w.operands[i]); fits != "" && !anyRegister {
		w.refuseIf("("+fits+") == 0", o.Name+" must be "+o.Range())
	}
}

// Package docs exports a reference in Markdown.
package docs

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/isa"
	"rivet/internal/tool/export"
)

// Export returns the reference.
func Export(d *export.Description) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n\n%s", text(d.Heading()), paragraphs(d.Doc))
	if d.Experimental {
		out.WriteString("This extension is experimental.\n\n")
	}
	if len(d.Requires) > 0 {
		fmt.Fprintf(&out, "It requires %s.\n\n", codeList(d.Requires))
	}
	if len(d.Avoids) > 0 {
		fmt.Fprintf(&out, "With it, the compiler avoids %s.\n\n", codeList(d.Avoids))
	}

	out.WriteString("| Instruction | Summary |\n|---|---|\n")
	for _, s := range d.Sections(func(_ export.Variant, in *isa.Instr) string {
		summary, _, _ := strings.Cut(export.OneLine(in.Doc())+" ", ". ")
		return fmt.Sprintf("| %s | %s |\n", text(in.Header()), text(summary))
	}) {
		out.WriteString(s.Text)
	}
	if len(d.States) > 0 {
		out.WriteString("\n## State\n\nEach hart has its own, which starts at zero.\n\n| Name | Type | Kind | Meaning |\n|---|---|---|---|\n")
		for _, s := range d.States {
			kind := map[bool]string{true: "flag", false: "state"}[s.Flag]
			if s.File != nil {
				kind = "register"
			}
			fmt.Fprintf(&out, "| `%s` | %s | %s | %s |\n", s.Name, typeName(s.Signed, s.Bits), kind, text(s.Doc))
		}
	}

	out.WriteString("\n## Instructions\n")
	for _, s := range d.Sections(func(_ export.Variant, in *isa.Instr) string { return instruction(in) }) {
		title, rest, _ := strings.Cut(s.Text, "\n")
		if s.XLEN != 0 && len(d.Variants) > 1 {
			title += fmt.Sprintf(" (RV%d)", s.XLEN)
		}
		fmt.Fprintf(&out, "\n### %s\n%s", title, rest)
	}
	if aliases := d.Widest().Aliases(); len(aliases) > 0 {
		out.WriteString("\n## Aliases\n\n| Alias | Stands for |\n|---|---|\n")
		for _, a := range aliases {
			var mnemonics []string
			for _, e := range a.Body {
				mnemonics = append(mnemonics, e.Instr.Mnemonic)
			}
			fmt.Fprintf(&out, "| %s | %s |\n", text(a.Header()), codeList(mnemonics))
		}
	}
	if definitions := d.Widest().Definitions; len(definitions) > 0 {
		out.WriteString("\n## Definitions\n\n" + fenced(strings.Join(definitions, "\n\n")))
	}
	return out.String()
}

// text keeps a user's words from being read as Markdown or HTML.
func text(words string) string {
	var out strings.Builder
	for i, r := range export.OneLine(words) {
		switch {
		case r == '<' || r == '>' || r == '&':
			out.WriteString(map[rune]string{'<': "&lt;", '>': "&gt;", '&': "&amp;"}[r])
		case strings.ContainsRune("\\`*_[]|~$#", r) || i == 0 && strings.ContainsRune("+-=", r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func paragraphs(doc string) (result string) {
	for paragraph := range strings.SplitSeq(doc, "\n\n") {
		if paragraph = text(paragraph); paragraph != "" {
			result += paragraph + "\n\n"
		}
	}
	return result
}

// fenced returns a block of code that nothing in it can close. Comments in it lose their angle
// brackets, for the sake of renderers that let HTML through.
func fenced(code string) string {
	fence := "```"
	for strings.Contains(code, fence) {
		fence += "`"
	}
	var out strings.Builder
	for line := range strings.Lines(strings.ToValidUTF8(code, "?")) {
		line, comment, found := strings.Cut(strings.TrimRight(line, "\r\n"), "//")
		if out.WriteString(line); found {
			out.WriteString("// " + strings.NewReplacer("<", "‹", ">", "›").Replace(export.OneLine(comment)))
		}
		out.WriteByte('\n')
	}
	return fence + "text\n" + out.String() + fence + "\n"
}

func codeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }

func typeName(signed bool, bits int) string {
	return fmt.Sprintf("%s%d", map[bool]string{true: "s", false: "u"}[signed], bits)
}

func instruction(in *isa.Instr) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\n%s%s\n", text(in.Mnemonic), paragraphs(in.Doc()), fenced(in.Header()+"\n\n"+diagram(in)))
	if len(in.Operands) > 0 {
		out.WriteString("| Operand | Is | Use |\n|---|---|---|\n")
		for i, o := range in.Operands {
			fmt.Fprintf(&out, "| `%s` | %s | %s |\n", o.Name, meaning(o), use(in, i))
		}
		out.WriteString("\n")
	}
	if in.Expands != nil {
		fmt.Fprintf(&out, "It is a compressed form of `%s`.\n\n", in.Expands.Instr.Mnemonic)
	} else if statements := in.Statements(); len(statements) > 0 {
		// The lines after a statement's first still have the indentation of the instruction's body.
		out.WriteString(fenced(strings.ReplaceAll(strings.Join(statements, "\n"), "\n    ", "\n")) + "\n")
		if parameters := in.Parameters(); parameters != nil {
			out.WriteString("In it, these names stand for:\n\n" + fenced(strings.Join(parameters, "\n")) + "\n")
		}
	}

	fmt.Fprintf(&out, "- Match `0x%0*x`, mask `0x%0[1]*[3]x`; cost %d.\n", 2*in.Length, in.Match, in.Mask, in.Cost)
	for _, rule := range in.Rules() {
		fmt.Fprintf(&out, "- It is an instruction only where %s.\n", text(rule.Text))
	}
	if in.Expands == nil && !in.IsVector() && !in.Summary().Jumps {
		fmt.Fprintf(&out, "- In C it is `__riscv_%s`.\n", in.CName())
	}
	for _, name := range in.Binds {
		fmt.Fprintf(&out, "- Calls to %s become this instruction.\n", text(name))
	}
	if in.Pinned {
		out.WriteString("- The compiler never copies it, removes it or moves it across a branch.\n")
	}
	if in.Manual {
		out.WriteString("- The compiler uses it only by name.\n")
	}
	return out.String()
}

func meaning(o *isa.Operand) string {
	switch {
	case o.Kind == isa.OwnReg:
		return text(o.Range())
	case o.Kind.IsRegister() && o.Min == 0 && o.Max == 31 && !o.Pair:
		return [...]string{"an integer register", "a float register", "a vector register"}[o.Kind]
	case o.Kind == isa.PCRel:
		return "a label, whose distance is " + o.Range()
	case o.Kind == isa.Imm:
		return typeName(o.Signed && o.Wrap == 0, o.ValueBits()) + ", " + o.Range()
	}
	return text(o.Range())
}

func use(in *isa.Instr, operand int) string {
	switch read, written := in.Access(operand); {
	case read && written:
		return "read and written"
	case written:
		return "written"
	case read:
		return "read"
	}
	return ""
}

// diagram draws an encoding as a row of boxes, under the numbers of their bits.
func diagram(in *isa.Instr) string {
	numbers, border, labels := " ", "+", "|"
	runs := export.Runs(in)
	for _, run := range runs {
		label := fmt.Sprintf("%0*b", run.Width(), run.Value)
		if run.Operand >= 0 {
			label = in.Operands[run.Operand].Name
			whole := run.From == 0 && !slices.ContainsFunc(runs, func(r export.Run) bool { return r.Operand == run.Operand && r != run })
			if !whole && run.Width() == 1 {
				label += fmt.Sprintf("[%d]", run.From)
			} else if !whole {
				label += fmt.Sprintf("[%d:%d]", run.From+run.Width()-1, run.From)
			}
		}
		high, low := fmt.Sprint(run.High), fmt.Sprint(run.Low)
		if run.Width() == 1 {
			low = ""
		}
		width := max(len(label)+2, len(high)+len(low)+1, run.Width()+2)
		left := (width - len(label)) / 2
		numbers += fmt.Sprintf("%s%*s ", high, width-len(high), low)
		border += strings.Repeat("-", width) + "+"
		labels += fmt.Sprintf("%*s%-*s|", left, "", width-left, label)
	}
	return strings.Join([]string{strings.TrimRight(numbers, " "), border, labels, border}, "\n")
}

package codegen

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/regform"
	"rivet/internal/codegen/rvv"
	"rivet/internal/ir"
)

// inspect dumps and verifies the function after a pass, as the options ask.
func (w *worker) inspect(p *pass) error {
	if slices.Contains(w.options.Dump, p.name) || slices.Contains(w.options.Dump, "all") {
		fmt.Fprintf(&w.job.messages, "; after %s\n%s\n", p.name, w.listing(p.result))
	}
	if w.options.Observe != nil && p.result == typedIR {
		w.options.Observe(p.name, &w.f)
	}
	if !w.options.Verify {
		return nil
	}
	if err := w.verify(p.result); err != nil {
		return fmt.Errorf("%w\n  found after the pass %s", err, p.name)
	}
	return nil
}

func (w *worker) verify(held form) error {
	switch held {
	case typedIR:
		return w.verifier.Check(&w.f)
	case registerForm, covered:
		return regform.Verify(&w.f)
	case virtualCode:
		return mir.Verify(&w.code, mir.Virtual)
	case allocatedCode:
		return mir.Verify(&w.code, mir.Allocated)
	}
	return mir.Verify(&w.code, mir.Final)
}

func (w *worker) listing(held form) string {
	if held >= virtualCode {
		return w.code.Listing(func(sym int32) string { return w.module.Global(ir.Sym(sym)).Name })
	}
	var out strings.Builder
	heading, _, _ := strings.Cut(w.f.String(), "\n")
	fmt.Fprintln(&out, heading)
	for b := range ir.Block(len(w.f.Blocks)) {
		if w.f.Blocks[b].First != ir.None {
			fmt.Fprintf(&out, "b%d:\n", b)
		}
		for v := range w.f.Values(b) {
			if out.WriteString("  " + w.describe(v)); held == covered {
				out.WriteString(w.choiceFor(v))
			}
			out.WriteByte('\n')
		}
	}
	return out.String()
}

// describe names a described instruction, of which the IR knows only the number.
func (w *worker) describe(v ir.Value) string {
	text, in := w.f.Describe(v), w.f.Inst(v)
	if in.Op != ir.OpInstr || in.Sub != 0 && in.Sub != rvv.Described {
		return text
	}
	return strings.Replace(text, fmt.Sprint("#", in.Aux), w.target.Patterns().Set.Instrs[in.Aux].Mnemonic, 1)
}

// choiceFor names the instructions that compute a value, or says that it needs none.
func (w *worker) choiceFor(v ir.Value) string {
	if !w.selector.Needed(v) {
		return " ; folded"
	}
	pattern, _ := w.selector.Match(v)
	if pattern == nil {
		return ""
	}
	text := " ;"
	for _, step := range pattern.Steps {
		text += " " + step.Instr.Mnemonic
	}
	return text
}

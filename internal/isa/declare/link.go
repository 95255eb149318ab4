package declare

import (
	"slices"
	"strings"

	"rivet/internal/isa/model"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// link is a compressed form or an alias whose instructions are found once all are declared.
type link struct {
	loader *Loader
	scope  *Scope
	row    *row
	short  *Instr
	alias  *model.Alias
	lines  []syntax.Word // the alias's instructions
}

func (k link) resolve() {
	if a := k.alias; a != nil {
		for _, line := range k.lines {
			a.Body = append(a.Body, k.expansion(&a.Form, line))
		}
		if e := a.Body[0]; a.Preferred {
			k.checkReversible(&a.Form, k.lines[0], e)
			e.AddAlias(a)
		}
		return
	}
	in := k.short
	if in.Decl.Expands.Source == nil {
		panic(in.Decl.Replaces[0].Errorf("`replaces` adds to an `expands` line, which %s lacks", in.Mnemonic))
	}
	for i, line := range append([]syntax.Word{in.Decl.Expands}, in.Decl.Replaces...) {
		e := k.expansion(&in.Form, line)
		k.checkReversible(&in.Form, line, e)
		if e.Instr.Length <= in.Length {
			panic(line.Errorf("%s is no shorter than %s", in.Mnemonic, e.Instr.Mnemonic))
		}
		if i == 0 {
			in.Expands = &e
			if in.Decl.Cost == nil {
				in.Cost, in.CostDeclared = e.Instr.Cost, e.Instr.CostDeclared
			}
		}
		e.AddShortForm(&in.Instr)
	}
}

// checkReversible makes sure that the instruction's operands determine those of the form.
func (k link) checkReversible(form *model.Form, line syntax.Word, e model.Expansion) {
	for i, o := range form.Operands {
		if !slices.ContainsFunc(e.Args, func(arg model.Arg) bool { return arg.Operand == i }) {
			panic(line.Errorf("operand %s of %s is not used", o.Name, form.Mnemonic))
		}
	}
}

// expansion reads a line such as "lw rd, offset(sp)", whose names are operands of form or literals.
func (k link) expansion(form *model.Form, line syntax.Word) model.Expansion {
	end := lengthUntil(line.Text, func(c byte) bool { return c == ' ' || c == '\t' })
	if end == 0 {
		panic(line.Errorf("expected an instruction"))
	}
	mnemonic := k.row.fill(syntax.Word{Pos: line.Pos, Text: line.Text[:end]})
	texts := appendOperands(make([]string, 0, model.MaxOperands), line.Text[end:])
	set := k.scope.Set
	var problem *diag.Diagnostic
	for _, in := range set.Lookup(mnemonic) {
		var args []model.Arg
		if problem = syntax.Catch(func() { args = k.arguments(form, line.Pos, in, texts) }); problem == nil {
			return model.Expansion{Instr: in, Args: args}
		}
	}
	if problem == nil {
		problem = syntax.Suggest(line.Errorf("%s is not an enabled instruction", mnemonic), mnemonic, slices.Collect(set.Mnemonics))
	}
	panic(problem)
}

// appendOperands appends what stands between the punctuation of text.
func appendOperands(operands []string, text string) []string {
	for text != "" {
		end := lengthUntil(text, func(c byte) bool { return c == ',' || c == '(' || c == ')' || c == '[' || c == ']' || c == '!' })
		if operand := strings.TrimSpace(text[:end]); operand != "" {
			operands = append(operands, operand)
		}
		text = text[min(end+1, len(text)):]
	}
	return operands
}

func lengthUntil(text string, stops func(byte) bool) (n int) {
	for n < len(text) && !stops(text[n]) {
		n++
	}
	return n
}

func (k link) arguments(form *model.Form, at syntax.Pos, in *model.Instr, texts []string) []model.Arg {
	if k.loader.Instrs[in.ID].Decl.Expands.Source != nil {
		panic(at.Errorf("%s is itself a compressed form; name the instruction that it expands to", in.Mnemonic))
	}
	if len(texts) > len(in.Operands) || len(texts) < len(in.Operands) && !in.Operands[len(texts)].Optional {
		panic(at.Errorf("the operands do not match %q", in.Header()))
	}
	args := make([]model.Arg, len(in.Operands))
	for i, o := range in.Operands {
		if args[i] = (model.Arg{Operand: -1, Const: o.Default}); i < len(texts) {
			args[i] = k.argument(form, at, o, texts[i])
		}
		if args[i].Operand < 0 && !o.Fits(args[i].Const) {
			panic(at.Errorf("%s of %s must be %s", o.Name, in.Mnemonic, o.Range()))
		}
		// A compressed form is executed as its expansion, with no further check.
		if arg := args[i]; k.short != nil && k.scope.Ext.User && arg.Operand >= 0 {
			from := form.Operands[arg.Operand]
			if from.Wrap != o.Bits && (!o.Fits(from.Min+arg.Const) || !o.Fits(from.Max+arg.Const) || from.Align < o.Align) {
				panic(at.Errorf("%s does not always fit %s of %s, which must be %s", from.Name, o.Name, in.Mnemonic, o.Range()))
			}
		}
	}
	return args
}

// argument reads a sum of literals and at most one operand.
func (k link) argument(form *model.Form, at syntax.Pos, o *model.Operand, text string) model.Arg {
	arg := model.Arg{Operand: -1}
	for text = strings.TrimSpace(text); text != ""; {
		sign := int64(1)
		if text[0] == '-' {
			sign = -1
		}
		if text[0] == '-' || text[0] == '+' {
			text = text[1:]
		}
		end := lengthUntil(text, func(c byte) bool { return c == '+' || c == '-' })
		word := strings.TrimSpace(text[:end])
		text = text[end:]
		for range deepestCell {
			bound, ok := k.row.Lookup(word)
			if !ok {
				break
			}
			word = bound.text()
		}
		if i := form.OperandIndex(word); i >= 0 {
			if sign < 0 || arg.Operand >= 0 || form.Operands[i].File != o.File {
				panic(at.Errorf("%s cannot stand for %s here", word, o.Name))
			}
			arg.Operand = i
		} else if value, ok := k.scope.Literal(o, word); ok {
			arg.Const += sign * value
		} else {
			panic(form.NotAnOperand(at, word))
		}
	}
	return arg
}

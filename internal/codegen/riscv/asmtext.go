package riscv

import (
	"fmt"
	"strconv"
	"strings"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// FillInAssembly writes registers, constants and labels into the text of inline assembly.
func (w *Backend) FillInAssembly() error {
	if len(w.generator.asms) == 0 {
		return nil
	}
	for _, b := range w.code.Layout {
		for i := range w.code.In(b) {
			d := &w.code.Insts[i]
			if d.Op != emit.InlineAsm || d.Aux == 0 {
				continue
			}
			statement, operands := w.generator.asms[d.Aux-1], w.code.Operands(i)
			text, err := w.expandTemplate(w.code.Texts[operands[0].Ref], statement, operands, i)
			if err != nil {
				return w.f.Errorf(statement.inst, "in inline assembly: %v", err)
			}
			operands[0] = w.code.NewText(text)
		}
	}
	return nil
}

// expandTemplate reads LLVM's syntax: $0, ${0:modifier}, ${:uid} and $$.
func (w *Backend) expandTemplate(template string, statement inlineAsm, operands []mir.Operand, i mir.Inst) (string, error) {
	var out strings.Builder
	for {
		literal, rest, found := strings.Cut(template, "$")
		if out.WriteString(literal); !found {
			return out.String(), nil
		}
		var reference string
		switch {
		case rest != "" && strings.Contains("$(|)", rest[:1]):
			out.WriteByte("${|}"[strings.IndexByte("$(|)", rest[0])])
			template = rest[1:]
			continue
		case strings.HasPrefix(rest, "{"):
			if reference, template, found = strings.Cut(rest[1:], "}"); !found {
				return "", fmt.Errorf("${ is not closed")
			}
		default:
			template = strings.TrimLeft(rest, "0123456789")
			reference = rest[:len(rest)-len(template)]
		}
		number, modifier, _ := strings.Cut(reference, ":")
		n, err := strconv.Atoi(number)
		switch {
		case reference == ":uid":
			fmt.Fprintf(&out, "%d%06d", w.global.Sym, i)
		case reference == ":comment":
			out.WriteByte('#')
		case reference == ":private":
			out.WriteString(".L")
		case err != nil || n < 0 || n+1 >= len(operands):
			return "", fmt.Errorf("$%s is not one of its %d operands", reference, len(operands)-1)
		default:
			text, err := w.operandText(operands[n+1], statement.memory>>(n+1)&1 != 0, modifier)
			if err != nil {
				return "", err
			}
			out.WriteString(text)
		}
	}
}

func (w *Backend) operandText(o mir.Operand, isAddress bool, modifier string) (string, error) {
	isConstant := o.Kind != mir.KindReg
	switch {
	case modifier == "i" && isConstant:
		return "i", nil
	case modifier == "i":
		return "", nil
	case modifier == "z" && o.Kind == mir.KindImm && o.Imm == 0:
		return "zero", nil
	case modifier == "n" && o.Kind == mir.KindImm:
		o.Imm = -o.Imm
	case modifier == "N" && !isConstant:
		return strconv.Itoa(int(o.Reg() % 32)), nil
	case modifier == "a" && !isConstant:
		isAddress = true
	case modifier != "" && modifier != "z" && (!isConstant || !strings.Contains("acl", modifier)):
		return "", fmt.Errorf("the modifier %q does not suit its operand", modifier)
	}
	switch {
	case isAddress:
		return "0(" + registerName(o.Reg()) + ")", nil
	case o.Kind == mir.KindReg:
		return registerName(o.Reg()), nil
	case o.Kind == mir.KindBlock:
		return emit.BlockLabel(w.global.Sym, o.Block()), nil
	case o.Kind == mir.KindSym && o.Imm != 0:
		return fmt.Sprintf("%s%+d", emit.AssemblyName(w.module.Global(ir.Sym(o.Ref))), o.Imm), nil
	case o.Kind == mir.KindSym:
		return emit.AssemblyName(w.module.Global(ir.Sym(o.Ref))), nil
	}
	return strconv.FormatInt(o.Imm, 10), nil
}

// Package opcodes exports lines for riscv-opcodes.
package opcodes

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/isa"
	"rivet/internal/tool/export"
)

// argument is a variable field that riscv-opcodes knows by name. Its parser accepts no others.
type argument struct {
	name      string
	high, low int
	kind      isa.OperandKind // of the operands that it suits best
}

var arguments = []argument{
	{"rd", 11, 7, isa.XReg}, {"rs1", 19, 15, isa.XReg}, {"rs2", 24, 20, isa.XReg}, {"rs3", 31, 27, isa.XReg},
	{"vd", 11, 7, isa.VReg}, {"vs1", 19, 15, isa.VReg}, {"vs2", 24, 20, isa.VReg}, {"vm", 25, 25, isa.Enum}, {"rm", 14, 12, isa.Enum},
	{"imm20", 31, 12, isa.Imm}, {"jimm20", 31, 12, isa.PCRel}, {"imm12", 31, 20, isa.Imm}, {"csr", 31, 20, isa.CSRNumber},
	{"imm12hi", 31, 25, isa.Imm}, {"imm12lo", 11, 7, isa.Imm}, {"bimm12hi", 31, 25, isa.PCRel}, {"bimm12lo", 11, 7, isa.PCRel},
	{"imm2", 21, 20, isa.Imm}, {"imm3", 22, 20, isa.Imm}, {"imm4", 23, 20, isa.Imm}, {"imm5", 24, 20, isa.Imm}, {"imm6", 25, 20, isa.Imm},
	{"shamtq", 26, 20, isa.Imm}, {"zimm10", 29, 20, isa.Imm}, {"zimm11", 30, 20, isa.Imm}, {"zimm5", 19, 15, isa.Imm},
	{"funct3", 14, 12, isa.Imm}, {"funct2", 26, 25, isa.Imm}, {"bs", 31, 30, isa.Imm}, {"fm", 31, 28, isa.Imm},
	{"pred", 27, 24, isa.Imm}, {"rc", 29, 25, isa.Imm}, {"zimm6hi", 26, 26, isa.Imm},
	{"rs1_p", 9, 7, isa.XReg}, {"rs2_p", 4, 2, isa.XReg}, {"c_rs2", 6, 2, isa.XReg},
	{"c_imm12", 12, 2, isa.Imm}, {"c_nzuimm10", 12, 5, isa.Imm}, {"c_uimm8sp_s", 12, 7, isa.Imm}, {"c_imm6hi", 12, 12, isa.Imm},
	{"c_imm6lo", 6, 2, isa.Imm}, {"c_uimm7hi", 12, 10, isa.Imm}, {"c_uimm7lo", 6, 5, isa.Imm}, {"c_uimm1", 5, 5, isa.Imm},
	{"c_spimm", 3, 2, isa.Imm}, {"c_rlist", 7, 4, isa.Imm},
}

// Export returns the lines of a file for the directory extensions/ of riscv-opcodes.
func Export(d *export.Description) string {
	var out strings.Builder
	out.WriteString(export.Comment("#", d.Heading()))
	sections := d.Sections(func(_ export.Variant, in *isa.Instr) string { return line(d, in) })
	for _, s := range sections {
		if s.XLEN != 0 && s.XLEN != d.Widest().Set.XLEN {
			d.WarnAllf("the lines that are for RV32 only are comments; -march=rv32gc exports them")
			s.Text = "# RV32: " + s.Text
		}
		out.WriteString(s.Text)
	}
	for _, alias := range d.Widest().Aliases() {
		d.Warnf(&alias.Form, "aliases are left out")
	}
	return out.String()
}

func line(d *export.Description, in *isa.Instr) string {
	leftOut := func(format string, args ...any) string {
		reason := fmt.Sprintf(format, args...)
		d.Warnf(&in.Form, "it is left out: %s", reason)
		return fmt.Sprintf("# %s (match %#x, mask %#x) is left out: %s\n", in.Mnemonic, in.Match, in.Mask, reason)
	}
	if in.Length > 4 {
		return leftOut("riscv-opcodes has no instructions of %d bits", 8*in.Length)
	}
	var variable, fixed []string
	runs := export.Runs(in)
	for i := 0; i < len(runs); i++ {
		run := runs[i]
		if run.Operand < 0 {
			fixed = append(fixed, fixedBits(run)...)
			continue
		}
		// An argument knows nothing of the order of the bits in it.
		for ; i+1 < len(runs) && runs[i+1].Operand == run.Operand; i++ {
			run.Low = runs[i+1].Low
		}
		o := in.Operands[run.Operand]
		names := cover(run.High, run.Low, o.Kind)
		if names == nil {
			return leftOut("riscv-opcodes has no argument for %s in bits %d to %d", o.Name, run.High, run.Low)
		}
		if len(names) > 1 {
			d.Warnf(&in.Form, "%s is split into the arguments %s", o.Name, strings.Join(names, " and "))
		}
		variable = append(variable, names...)
	}
	for _, rule := range in.Rules() {
		d.Warnf(&in.Form, "riscv-opcodes cannot state the rule %s", rule.Text)
	}
	slices.Reverse(variable)
	name := in.Mnemonic
	if unique := export.UniqueName(in); unique != export.Identifier(name) {
		d.Warnf(&in.Form, "it is named %s, since an earlier instruction has its name", unique)
		name = unique
	}
	return fmt.Sprintf("%-14s %s\n", name, strings.Join(append(variable, fixed...), " "))
}

func fixedBits(run export.Run) []string {
	switch {
	case run.High == 6 && run.Low == 0:
		return []string{fmt.Sprintf("6..2=0x%02X", run.Value>>2), fmt.Sprintf("1..0=%d", run.Value&3)}
	case run.Width() == 1:
		return []string{fmt.Sprintf("%d=%d", run.Low, run.Value)}
	case run.Value < 10:
		return []string{fmt.Sprintf("%d..%d=%d", run.High, run.Low, run.Value)}
	}
	return []string{fmt.Sprintf("%d..%d=0x%02X", run.High, run.Low, run.Value)}
}

// cover returns the fewest arguments that make up exactly some bits, or nil.
func cover(high, low int, kind isa.OperandKind) (best []string) {
	for _, a := range arguments {
		if a.high != high || a.low < low {
			continue
		}
		names := []string{a.name}
		if a.low > low {
			rest := cover(a.low-1, low, kind)
			if names = append(names, rest...); rest == nil {
				continue
			}
		}
		if best == nil || len(names) < len(best) || len(names) == len(best) && a.kind == kind {
			best = names
		}
	}
	return best
}

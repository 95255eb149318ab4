package rtl

import (
	"fmt"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/hardware"
	"rivet/internal/hardware/netlist"
	"rivet/internal/hardware/unit"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// Fields of a word in the standard formats.
const (
	opcodeField = 0x0000007f
	rdField     = 0x00000f80
	// functionFields are funct7 and funct3, which are all that a CFU sees of an instruction.
	functionFields = 0xfe007000
)

var titles = map[core.Interface]string{core.PCPI: "PCPI", core.CFU: "the CFU interface", core.CVXIF: "CV-X-IF"}

// HiddenBits returns the bits of an instruction that an interface does not pass on.
func HiddenBits(i core.Interface) uint64 {
	if i == core.CFU {
		return ^uint64(functionFields)
	}
	return 0
}

// Carries reports whether an interface has wires for all that an extension does.
func Carries(i core.Interface, e *hardware.Extension) bool { return checkInterface(i, e) == nil }

// checkInterface returns an error for each instruction that an interface cannot carry.
func checkInterface(i core.Interface, e *hardware.Extension) (problems diag.List) {
	if i == core.Plain {
		return nil
	}
	const wayOut = "use --interface=plain and build the unit into the pipeline"
	for _, t := range e.Triggers {
		problems = append(problems, t.Instr.Errorf("`at` acts on the core's fetch, which %s cannot reach", titles[i]).Notef(wayOut))
	}
	plans := hardware.Plans(e.Instrs)
	for n, p := range plans {
		what, cure := obstacle(i, p)
		if what == "" && i == core.CFU {
			what, cure = cfuObstacle(p, plans[:n])
		}
		if what == "" {
			continue
		}
		if cure != "" {
			cure += ", or "
		}
		problem := p.Instr.Errorf("%s %s, which %s cannot carry", p.Instr.Mnemonic, what, titles[i])
		problems = append(problems, problem.Notef("%s%s", cure, wayOut))
	}
	return problems
}

// obstacle says what an instruction does that a standard interface has no wires for, and how else it could be done.
func obstacle(i core.Interface, p *unit.Plan) (what, cure string) {
	const wordBytes = 4
	s := p.Instr.Summary()
	switch {
	case p.Instr.Set().XLEN != 32 && i != core.CVXIF:
		return "works on registers of 64 bits", "export it for RV32"
	case p.Instr.Length != wordBytes:
		return fmt.Sprintf("is %d bits long", 8*p.Instr.Length), "encode it in 32 bits"
	case len(p.Accesses) > 0:
		return "accesses memory", "leave the access to a load or a store"
	case s.Jumps || s.ReadsPC:
		return "uses the pc", "give a result for a standard branch to test"
	case s.Traps || s.Machine:
		return "traps or reads the privilege mode", ""
	}
	for _, csr := range p.Instr.Set().CSRs() {
		if reads, writes := p.Touches(csr.State); csr.State != nil && (reads || writes) {
			return "uses the CSR " + csr.Name, "drop the csr line and reach the state by instructions of your own"
		}
	}
	ports, fields := 2, "rs1 and rs2, in bits 19:15 and 24:20"
	if i == core.CVXIF {
		ports, fields = 3, "rs1, rs2 and rs3, in bits 19:15, 24:20 and 31:27"
	}
	for port, use := range p.Reads {
		if use.Number == nil || use.Standard && port < ports {
			continue
		}
		what, cure = "reads "+use.Name, "it passes only "+fields+": keep the other value in a `state`"
		if port >= 2 {
			what += " as a third operand"
		}
		if use.Standard && i != core.CVXIF {
			cure += ", use --interface=cvxif"
		}
		return what, cure
	}
	for _, use := range p.Writes {
		if use.Number != nil && !use.Standard {
			return "writes " + use.Name, "it returns only rd, in bits 11:7: split the instruction in two"
		}
	}
	return "", ""
}

// cfuObstacle is obstacle for what only the CFU interface lacks.
func cfuObstacle(p *unit.Plan, earlier []*unit.Plan) (what, cure string) {
	in, hidden := p.Instr, HiddenBits(core.CFU)
	if custom0 := isa.CustomOpcodes()[0]; in.Mask&opcodeField != opcodeField || in.Match&opcodeField != custom0 {
		return "has an opcode other than custom-0", fmt.Sprintf("encode it with %07b", custom0)
	}
	if len(p.Writes) == 0 && (in.Mask&rdField != rdField || in.Match&rdField != 0) {
		return "leaves the register in bits 11:7 alone", "the core always writes it: make those bits 00000"
	}
	for _, port := range in.Behaviour().Ports {
		usesBits := port.Kind == isa.OperandPort || port.Kind == isa.OwnPort && port.Operand >= 0
		if usesBits && netlist.FieldMask(in, 1<<port.Operand)&hidden != 0 {
			return "has the operand " + in.Operands[port.Operand].Name + " outside funct7 and funct3", "move it into bits 31:25 or 14:12"
		}
	}
	var alike []string
	for _, other := range earlier {
		if (in.Match^other.Instr.Match)&in.Mask&other.Instr.Mask&^hidden == 0 {
			alike = append(alike, other.Instr.Mnemonic)
		}
	}
	if alike != nil {
		return "differs from " + strings.Join(alike, " and ") + " only outside the fixed bits of funct7 and funct3", "give it a value of its own there"
	}
	return "", ""
}

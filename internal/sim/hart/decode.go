package hart

import "rivet/internal/isa"

// Instruction is what lies at an address.
type Instruction struct {
	PC, Word uint64
	Length   int
	// Fetched is the instruction as encoded. Base is the same or, for a compressed form, the one
	// that it is short for, and Values are the operands of Base.
	Fetched, Base *isa.Instr
	Values        isa.Values
}

// Decode reads the instruction at pc into in. If it cannot be executed, ok is false and trap says
// why; an engine must not remember that, since it may change without translations becoming Stale.
func (h *Hart) Decode(pc uint64, in *Instruction) (trap Stop, ok bool) {
	*in = Instruction{PC: pc}
	if pc&(h.Alignment()-1) != 0 {
		return Trap(FetchMisaligned, pc), false
	}
	code := h.Mem.Fetch(pc)
	if len(code) == 0 {
		return Trap(FetchFault, pc), false
	}
	in.Length = max(isa.Size(uint16(code[0])|uint16(code[1])<<8), 2)
	if in.Length > len(code) {
		return Trap(FetchFault, pc+uint64(len(code))), false
	}
	for i, b := range code[:in.Length] {
		in.Word |= uint64(b) << (8 * i)
	}
	in.Fetched, in.Values = h.Set.Decode(in.Word)
	if in.Fetched == nil {
		return Trap(IllegalInstruction, in.Word), false
	}
	in.Base, in.Values = in.Fetched.Uncompress(&in.Values)
	for i, o := range in.Base.Operands {
		if o.Kind == isa.FReg && !h.enabled(statusFS) || (o.Kind == isa.VReg || o.Kind == isa.VTypeImm) && !h.enabled(statusVS) ||
			o.Kind == isa.XReg && in.Values[i] >= 16 && h.embedded {
			return Trap(IllegalInstruction, in.Word), false
		}
	}
	return Stop{}, true
}

// Alignment returns what the address of an instruction must be a multiple of.
func (h *Hart) Alignment() uint64 { return h.alignment }

// alignmentOf is two bytes if some instruction has a length that is no multiple of four.
func alignmentOf(set *isa.Set) uint64 {
	for _, in := range set.Instrs {
		if in.Length%4 != 0 {
			return 2
		}
	}
	return 4
}

// Register returns the number of the register that a register port reaches.
func (in *Instruction) Register(port *isa.Port) int {
	if port.Operand < 0 {
		return port.Number
	}
	return (int(in.Values[port.Operand]) + port.Number) & 31
}

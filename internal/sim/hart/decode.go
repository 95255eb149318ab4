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

// decodedBits gives the size of the cache of decoded words.
const decodedBits = 11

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
	// Programs repeat their words, and each is decoded for the interpreter and again for the JIT.
	const goldenRatio = 0x9e3779b97f4a7c15
	known := &h.decoded[in.Word*goldenRatio>>(64-decodedBits)]
	if known.Fetched == nil || known.Word != in.Word {
		if in.Fetched, in.Values = h.Set.Decode(in.Word); in.Fetched == nil {
			in.Fetched, in.Values = h.Set.Decode(withoutReservedFields(in.Word))
		}
		if in.Fetched == nil {
			return Trap(IllegalInstruction, in.Word), false
		}
		in.Base, in.Values = in.Fetched.Uncompress(&in.Values)
		*known = *in
	}
	in.Fetched, in.Base, in.Values = known.Fetched, known.Base, known.Values
	for i, o := range in.Base.Operands {
		if o.Kind == isa.FReg && !h.enabled(statusFS) || (o.Kind == isa.VReg || o.Kind == isa.VTypeImm) && !h.enabled(statusVS) ||
			o.Kind == isa.XReg && in.Values[i] >= 16 && h.embedded {
			return Trap(IllegalInstruction, in.Word), false
		}
	}
	return Stop{}, true
}

// withoutReservedFields clears what the manual has a fence ignore, for the sake of finer fences to come:
// rd and rs1, and with them the fm of fence or the immediate of fence.i. No assembler writes such words,
// so the descriptions' encodings lack them.
func withoutReservedFields(word uint64) uint64 {
	const opcodeAndFunct3, fence, fenceI, predAndSucc = 0x707f, 0x000f, 0x100f, 0xff << 20
	switch word & opcodeAndFunct3 {
	case fence:
		return word & (opcodeAndFunct3 | predAndSucc)
	case fenceI:
		return fenceI
	}
	return word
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
func (in *Instruction) Register(port *isa.Port) int { return port.Register(&in.Values) & 31 }

// CSR returns the number of the CSR that a port reaches.
func (in *Instruction) CSR(port *isa.Port) int { return port.Register(&in.Values) }

// IgnoresVType reports whether a vector instruction may run while vill is set. Of the standard's, only
// loads and stores of whole registers may; the moves count in elements.
func IgnoresVType(v *isa.Vector) bool {
	return v.Registers > 0 && (v.Full.Loads || v.Full.Stores || v.Instr.Ext.Custom())
}

// Waits reports whether an instruction waits for an interrupt, which no behaviour can say.
func (h *Hart) Waits(in *Instruction) bool { return h.Bare && in.Base == h.wfi }

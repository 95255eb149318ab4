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

// HashWord returns an index of so many bits for an instruction word.
func HashWord(word uint64, bits int) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return word * goldenRatio >> (64 - bits)
}

// FetchWord returns the bits of the instruction at pc and its length in bytes, if it can be fetched.
func (h *Hart) FetchWord(pc uint64) (word uint64, length int, ok bool) {
	code := h.Mem.Fetch(pc)
	if pc&(h.Alignment()-1) != 0 || len(code) == 0 {
		return 0, 0, false
	}
	if length = max(isa.Size(uint16(code[0])|uint16(code[1])<<8), 2); length > len(code) {
		return 0, length, false
	}
	for i, b := range code[:length] {
		word |= uint64(b) << (8 * i)
	}
	return word, length, true
}

// Decode reads the instruction at pc into in. If it cannot be executed, ok is false and trap says
// why; an engine must not remember that, since it may change without translations becoming Stale.
func (h *Hart) Decode(pc uint64, in *Instruction) (trap Stop, ok bool) {
	*in = Instruction{PC: pc}
	if in.Word, in.Length, ok = h.FetchWord(pc); !ok {
		if pc&(h.Alignment()-1) != 0 {
			return Trap(FetchMisaligned, pc), false
		}
		return Trap(FetchFault, pc+uint64(len(h.Mem.Fetch(pc)))), false
	}
	// Programs repeat their words, and each is decoded for the interpreter and again for the JIT.
	known := &h.decoded[HashWord(in.Word, decodedBits)]
	if known.fetched == nil || known.word != in.Word {
		if *known = decode(h.Set, in.Word); known.fetched == nil {
			return Trap(IllegalInstruction, in.Word), false
		}
	}
	in.Fetched, in.Base, in.Values = known.fetched, known.base, known.values
	if known.floats && !h.enabled(statusFS) || known.vectors && !h.enabled(statusVS) || known.upperHalf && h.embedded {
		return Trap(IllegalInstruction, in.Word), false
	}
	return Stop{}, true
}

// decodedWord is what a word means, wherever it lies.
type decodedWord struct {
	word          uint64
	fetched, base *isa.Instr
	// These say which registers its operands name. The upper half is x16 to x31.
	floats, vectors, upperHalf bool
	values                     isa.Values
}

func decode(set *isa.Set, word uint64) decodedWord {
	d := decodedWord{word: word}
	if d.fetched, d.values = set.Decode(word); d.fetched == nil {
		d.fetched, d.values = set.Decode(withoutReservedFields(word))
	}
	if d.fetched == nil {
		return d
	}
	d.base, d.values = d.fetched.Uncompress(&d.values)
	for i, o := range d.base.Operands {
		d.floats = d.floats || o.Kind == isa.FReg
		d.vectors = d.vectors || o.Kind == isa.VReg || o.Kind == isa.VTypeImm
		d.upperHalf = d.upperHalf || o.Kind == isa.XReg && d.values[i] >= 16
	}
	return d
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

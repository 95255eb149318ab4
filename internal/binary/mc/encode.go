package mc

import (
	"fmt"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// Encoder holds the options under which instructions are encoded. Streams keep pointers to it, so
// it is copied, not changed, once in use.
type Encoder struct {
	Set      *isa.Set
	Compress bool // use compressed forms where they exist
	Relax    bool // let the linker shorten calls and addresses
	Exact    bool // never replace a branch by a longer sequence
	Compiled bool // never bring in an instruction that a description avoids

	// The instructions that pseudo-instructions are made of. Load reads a whole register.
	Lui, Auipc, Addi, Add, Jal, Jalr, Load *isa.Instr
}

// NewEncoder returns an encoder that compresses if the set can, and relaxes.
func NewEncoder(set *isa.Set) *Encoder {
	e := &Encoder{
		Set: set, Compress: set.Has("zca") || set.Has("c"), Relax: true,
		Lui: set.Instr("lui"), Auipc: set.Instr("auipc"), Addi: set.Instr("addi"), Add: set.Instr("add"),
		Jal: set.Instr("jal"), Jalr: set.Instr("jalr"), Load: set.Instr("lw"),
	}
	if set.XLEN == 64 {
		e.Load = set.Instr("ld")
	}
	return e
}

// Instr appends an instruction, whose operands it must allow.
func (s *Stream) Instr(e *Encoder, in *isa.Instr, values *isa.Values) {
	s.Int(e.Encode(in, values))
}

// Encode returns the length and the word of an instruction, compressed if that may be.
func (e *Encoder) Encode(in *isa.Instr, values *isa.Values) (length int, word uint64) {
	if e.Compress && in.Compressible() {
		if short, shortValues := in.Compress(values); short != nil {
			return short.Length, short.Encode(&shortValues)
		}
	}
	return in.Length, in.Encode(values)
}

// Modifier selects a part of an address, as %hi does.
type Modifier uint8

// The modifiers.
const (
	Plain Modifier = iota
	Hi
	Lo
	PCRelHi
	PCRelLo
	GOTHi
	TLSIEHi
	TLSGDHi
	TPRelHi
	TPRelLo
	LowerHi
	LowerLo
	UpperHi
	UpperLo
	TPRelAdd
	TLSDescHi
	TLSDescLoadLo
	TLSDescAddLo
	TLSDescCall
	numModifiers
)

// The bits of the immediates that relocations can fill.
const (
	immediateU = 0xfffff000
	immediateI = 0xfff00000
	immediateS = 0xfe000f80
)

var modifiers = [numModifiers]struct {
	name      string
	u, i, s   obj.RelocType // by where the immediate lies
	relaxable bool
}{
	Hi:            {name: "hi", u: obj.RelocHi20, relaxable: true},
	Lo:            {name: "lo", i: obj.RelocLo12I, s: obj.RelocLo12S, relaxable: true},
	PCRelHi:       {name: "pcrel_hi", u: obj.RelocPCRelHi20, relaxable: true},
	PCRelLo:       {name: "pcrel_lo", i: obj.RelocPCRelLo12I, s: obj.RelocPCRelLo12S, relaxable: true},
	GOTHi:         {name: "got_pcrel_hi", u: obj.RelocGOTHi20, relaxable: true},
	TLSIEHi:       {name: "tls_ie_pcrel_hi", u: obj.RelocTLSGOTHi20},
	TLSGDHi:       {name: "tls_gd_pcrel_hi", u: obj.RelocTLSGDHi20},
	TPRelHi:       {name: "tprel_hi", u: obj.RelocTPRelHi20, relaxable: true},
	TPRelLo:       {name: "tprel_lo", i: obj.RelocTPRelLo12I, s: obj.RelocTPRelLo12S, relaxable: true},
	LowerHi:       {name: "lower_hi", u: obj.RelocLowerHi20},
	LowerLo:       {name: "lower_lo", i: obj.RelocLowerLo12I},
	UpperHi:       {name: "upper_hi", u: obj.RelocUpperHi20},
	UpperLo:       {name: "upper_lo", i: obj.RelocUpperLo12I},
	TPRelAdd:      {name: "tprel_add"},
	TLSDescHi:     {name: "tlsdesc_hi", u: obj.RelocTLSDescHi20, relaxable: true},
	TLSDescLoadLo: {name: "tlsdesc_load_lo", i: obj.RelocTLSDescLoadLo12, relaxable: true},
	TLSDescAddLo:  {name: "tlsdesc_add_lo", i: obj.RelocTLSDescAddLo12, relaxable: true},
	TLSDescCall:   {name: "tlsdesc_call"},
}

// String returns the name that follows the percent sign.
func (m Modifier) String() string { return modifiers[m].name }

// Modifiers yields every modifier but Plain.
func Modifiers(yield func(Modifier) bool) {
	for m := Plain + 1; m < numModifiers && yield(m); m++ {
	}
}

// High20 returns the operand of the lui or auipc that a signed 12-bit offset completes to n.
func High20(n int64) int64 { return (n + 0x800) >> 12 & 0xfffff }

// Low12 returns that offset.
func Low12(n int64) int64 { return n << 52 >> 52 }

// operandMask returns the bits of the word that hold an operand.
func operandMask(in *isa.Instr, operand int) (mask uint64) {
	for _, f := range in.Fields {
		if int(f.Operand) == operand {
			mask |= (1<<f.Len - 1) << f.At
		}
	}
	return mask
}

// withOperand returns a word of the instruction with another value for an immediate operand.
func withOperand(in *isa.Instr, word uint64, operand int, value int64) uint64 {
	for _, f := range in.Fields {
		if int(f.Operand) == operand {
			mask := uint64(1)<<f.Len - 1
			word = word&^(mask<<f.At) | uint64(value)>>f.From&mask<<f.At
		}
	}
	return word
}

// Symbolic appends an instruction of which one operand depends on symbols. That operand's entry in
// values must be one that fits.
func (s *Stream) Symbolic(e *Encoder, in *isa.Instr, values *isa.Values, operand int, m Modifier, v Value) error {
	o := in.Operands[operand]
	switch {
	case m == Plain && o.Kind == isa.PCRel:
		s.branch(e, in, values, v)
		return nil
	case m == Plain:
		s.addFixup(fixup{kind: operandFixup, instr: in, operand: uint8(operand), value: v})
	default:
		var reloc obj.RelocType
		switch operandMask(in, operand) {
		case immediateU:
			reloc = modifiers[m].u
		case immediateI:
			reloc = modifiers[m].i
		case immediateS:
			reloc = modifiers[m].s
		}
		isPlainImmediate := o.Kind == isa.Imm && o.Align == 1
		unsignedLowPart := o.Bits == 12 && !o.Signed // %hi counts on the low part being extended by its sign
		if reloc == obj.RelocNone || !isPlainImmediate || unsignedLowPart {
			return fmt.Errorf("%%%s cannot be the %s of %s", m, o.Name, in.Mnemonic)
		}
		s.addFixup(fixup{
			kind: modifierFixup, instr: in, operand: uint8(operand), value: v,
			reloc: reloc, relax: e.Relax && modifiers[m].relaxable,
		})
	}
	s.Int(in.Length, in.Encode(values))
	return nil
}

// Marked appends an instruction that a relocation only points out to the linker: the add of
// TPRelAdd or the jalr of TLSDescCall.
func (s *Stream) Marked(e *Encoder, in *isa.Instr, values *isa.Values, m Modifier, v Value) {
	reloc := obj.RelocTPRelAdd
	if m == TLSDescCall {
		reloc = obj.RelocTLSDescCall
	}
	s.addFixup(fixup{kind: relocFixup, reloc: reloc, relax: e.Relax && m == TPRelAdd, value: v})
	s.Int(in.Length, in.Encode(values))
}

// Call appends the auipc and jalr that reach target through the register via, and link in rd.
func (s *Stream) Call(e *Encoder, rd, via int64, target Value) {
	s.addFixup(fixup{kind: callFixup, reloc: obj.RelocCallPLT, relax: e.Relax, value: target})
	s.Int(4, e.Auipc.Encode(&isa.Values{via}))
	values := Operands(e.Jalr, rd, via, 0)
	s.Int(4, e.Jalr.Encode(&values))
}

// Operands returns the values for an instruction that has two registers and an immediate, in
// whichever order it writes them: "addi first, second, immediate" or "lw first, immediate(second)".
func Operands(in *isa.Instr, first, second, immediate int64) isa.Values {
	if ImmediateIndex(in) == 1 {
		return isa.Values{first, immediate, second}
	}
	return isa.Values{first, second, immediate}
}

// ImmediateIndex returns the index of the first operand that is not a register, or -1.
func ImmediateIndex(in *isa.Instr) int {
	for i, o := range in.Operands {
		if !o.Kind.IsRegister() {
			return i
		}
	}
	return -1
}

// IsStoreShaped reports whether the instruction's first immediate lies where that of sw does.
func IsStoreShaped(in *isa.Instr) bool { return operandMask(in, ImmediateIndex(in)) == immediateS }

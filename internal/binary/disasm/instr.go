// Package disasm turns machine code back into assembly that gives the same bytes. All that it knows of
// instructions comes from their descriptions.
package disasm

import (
	"strconv"

	"rivet/internal/isa"
)

// Format returns the instruction that opens word, as in "lw a0, 8(sp)", and its length in bytes. The
// target of a branch is shown relative to the instruction, as in "j .+0x10". A word that the set
// does not describe is shown as a directive.
func Format(set *isa.Set, word uint64) (text string, length int) {
	in, values := set.Decode(word)
	if in == nil {
		length = max(isa.Size(uint16(word)), 2)
		return string(appendUnknown(nil, word, length, ' ')), length
	}
	form, values := Readable(in, &values)
	return string(Printer{Set: set, Gap: ' '}.Append(nil, form, &values)), in.Length
}

func appendUnknown(text []byte, word uint64, length int, gap byte) []byte {
	word &= 1<<(8*length) - 1
	if isa.Size(uint16(word)) != length {
		return appendHex(append(append(append(text, ".half"...), gap), "0x"...), word, 4, '0')
	}
	text = append(append(text, ".insn"...), gap, byte('0'+length))
	return appendHex(append(text, ", 0x"...), word, 2*length, '0')
}

// appendHex appends n, padded on the left to a width.
func appendHex(text []byte, n uint64, width int, padding byte) []byte {
	var room [16]byte
	digits := strconv.AppendUint(room[:0], n, 16)
	for range width - len(digits) {
		text = append(text, padding)
	}
	return append(text, digits...)
}

// Readable returns the form in which people write an instruction: uncompressed, and as its alias
// if it has one. A compressed form stays if the assembler would not arrive at it again.
func Readable(in *isa.Instr, values *isa.Values) (*isa.Form, isa.Values) {
	long, longValues := in.Uncompress(values)
	if long != in {
		if again, againValues := long.Compress(&longValues); again != in || againValues != *values {
			return &in.Form, *values
		}
	}
	if alias, aliasValues := long.PreferredAlias(&longValues); alias != nil {
		return &alias.Form, aliasValues
	}
	return &long.Form, longValues
}

// Printer writes instructions.
type Printer struct {
	Set *isa.Set
	Gap byte // between the mnemonic and the operands
	// Address, if not empty, is written for the first operand that is a number or a label.
	Address string
	Colour  bool
}

// The escape sequences that colour a listing.
const (
	mnemonicColour  = "\x1b[33m"
	registerColour  = "\x1b[36m"
	immediateColour = "\x1b[35m"
	symbolColour    = "\x1b[32m"
	commentColour   = "\x1b[2m"
	noColour        = "\x1b[0m"
)

func (p Printer) paint(text []byte, colour string) []byte {
	if p.Colour {
		return append(text, colour...)
	}
	return text
}

// Append appends a form with its operands.
func (p Printer) Append(text []byte, form *isa.Form, values *isa.Values) []byte {
	text = p.paint(append(p.paint(text, mnemonicColour), form.Mnemonic...), noColour)
	addressed := -1
	if p.Address != "" {
		addressed = AddressIndex(form)
	}
	syntax := form.Written(values)
	for i, token := range syntax {
		if i == 0 {
			text = append(text, p.Gap)
		} else if syntax[i-1] == ',' || token < isa.MaxOperands && syntax[i-1] < isa.MaxOperands {
			text = append(text, ' ')
		}
		switch {
		case token >= isa.MaxOperands:
			text = append(text, token)
		case int(token) == addressed:
			text = append(text, p.Address...)
		default:
			text = p.appendOperand(text, form.Operands[token], values[token])
		}
	}
	return text
}

// AddressIndex returns the index of the operand that can stand for an address: a label, or else
// the first number. It is -1 if there is neither.
func AddressIndex(form *isa.Form) int {
	index := -1
	for i, o := range form.Operands {
		if o.Kind == isa.PCRel {
			return i
		} else if o.Kind == isa.Imm && index < 0 {
			index = i
		}
	}
	return index
}

func (p Printer) appendOperand(text []byte, o *isa.Operand, value int64) []byte {
	colour := immediateColour
	if o.Kind.IsRegister() {
		colour = registerColour
	}
	text = p.paint(text, colour)
	// An immediate as wide as that of lui is more often a pattern of bits than a quantity.
	isWide := o.Bits > 12 || o.Wrap != 0
	differsInHex := value > 9 || !o.Signed && value < 0
	switch {
	case o.Kind == isa.PCRel && value < 0:
		text = strconv.AppendUint(append(text, ".-0x"...), uint64(-value), 16)
	case o.Kind == isa.PCRel:
		text = strconv.AppendUint(append(text, ".+0x"...), uint64(value), 16)
	case o.Kind == isa.Imm && isWide && differsInHex:
		text = strconv.AppendUint(append(text, "0x"...), uint64(value), 16)
	case o.Kind == isa.Imm:
		text = strconv.AppendInt(text, value, 10)
	default:
		text = append(text, p.Set.FormatOperand(o, value)...)
	}
	return p.paint(text, noColour)
}

package model

import (
	"fmt"
	"slices"
	"strings"
)

// FreeSpace describes what is left of the custom opcodes, by the fields of the R format: an
// instruction of that format needs one value of funct7, and one with a 12-bit immediate all 128.
func (s *Set) FreeSpace() string {
	var out strings.Builder
	for n, opcode := range CustomOpcodes() {
		fmt.Fprintf(&out, "custom-%d, opcode %07b:", n, opcode)
		if len(s.Using(OpcodeMask, opcode)) == 0 {
			out.WriteString(" free\n")
			continue
		}
		out.WriteByte('\n')
		for funct3 := range uint64(8) {
			fmt.Fprintf(&out, "  funct3 %03b: %s\n", funct3, freeFunct7(s.Using(7<<12|OpcodeMask, funct3<<12|opcode)))
		}
	}
	return out.String()
}

func freeFunct7(users []*Instr) string {
	const values, shift = 128, 25
	if len(users) == 0 {
		return "free"
	}
	taken := func(funct7 int) bool {
		return slices.ContainsFunc(users, func(in *Instr) bool { return (in.Match^uint64(funct7)<<shift)&in.Mask>>shift == 0 })
	}
	var runs []string
	free := 0
	for first := 0; first < values; first++ {
		end := first
		for end < values && !taken(end) {
			end++
		}
		if end == first+1 {
			runs = append(runs, fmt.Sprintf("%07b", first))
		} else if end > first {
			runs = append(runs, fmt.Sprintf("%07b-%07b", first, end-1))
		}
		free, first = free+end-first, end
	}
	if shown := 4; len(runs) > shown+1 {
		runs = append(runs[:shown], fmt.Sprintf("and %d more runs", len(runs)-shown))
	}
	switch {
	case free > 0:
		return fmt.Sprintf("%d of %d values of funct7 free: %s", free, values, strings.Join(runs, ", "))
	case len(users) == 1:
		return "taken by " + users[0].Mnemonic
	}
	return fmt.Sprintf("taken by %s and %d more", users[0].Mnemonic, len(users)-1)
}

// CustomOpcodes lists the major opcodes that the standard leaves to others: custom-0 to custom-3.
func CustomOpcodes() [4]uint64 { return [4]uint64{0b0001011, 0b0101011, 0b1011011, 0b1111011} }

// OpcodeMask covers the major opcode.
const OpcodeMask = 0x7f

// Using returns the instructions that some word with word&mask == match may be.
func (s *Set) Using(mask, match uint64) []*Instr {
	var found []*Instr
	for _, in := range s.Instrs {
		if (in.Match^match)&in.Mask&mask == 0 {
			found = append(found, in)
		}
	}
	return found
}

package gdb

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"rivet/internal/binary/disasm"
	"rivet/internal/sim/hart"
)

const monitorHelp = `monitor disassemble [ADDRESS|FUNCTION] [COUNT]  instructions, custom ones by name; from $pc by default
monitor cycles                                  the instructions and cycles so far
`

const usualListing, longestListing = 8, 200

// monitor answers gdb's command of that name. gdb's own disassembler knows no custom instruction.
func (s *server) monitor(command string) string {
	m, words := s.m, append(strings.Fields(command), "", "", "")
	switch {
	case words[0] == "cycles":
		return fmt.Sprintf("%d instructions, %d cycles on %s\n", m.Retired(), m.Elapsed(), m.Options.Core.Name)
	case len(words[0]) >= len("dis") && strings.HasPrefix("disassemble", words[0]):
		return s.disassemble(words[1], words[2])
	}
	return monitorHelp
}

func (s *server) disassemble(where, countText string) string {
	m := s.m
	pc, err := strconv.ParseUint(where, 0, 64)
	if symbol := m.Program.File.Symbol(where); where == "" || where == "$pc" {
		pc = m.PC
	} else if symbol != nil {
		pc = symbol.Value
	} else if err != nil {
		return fmt.Sprintf("%s is no address, and no symbol of the program\n", where)
	}
	count, err := strconv.Atoi(cmp.Or(countText, strconv.Itoa(usualListing)))
	if err != nil || count < 1 || count > longestListing {
		return fmt.Sprintf("the count must be from 1 to %d\n", longestListing)
	}
	var out strings.Builder
	for range count {
		var in hart.Instruction
		if trap, ok := m.Decode(pc, &in); !ok && trap.Cause != hart.IllegalInstruction {
			fmt.Fprintf(&out, "   %#x: no code\n", pc)
			break
		}
		marker := "  "
		if pc == m.PC {
			marker = "=>"
		}
		text, _ := disasm.Format(m.Set, in.Word)
		fmt.Fprintf(&out, "%s %s: %s\n", marker, m.Program.Place(pc), text)
		pc += uint64(in.Length)
	}
	return out.String()
}

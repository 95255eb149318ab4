package sim

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"slices"
	"sort"
	"strings"

	"rivet/internal/binary/obj"
)

// Function is a named run of code.
type Function struct {
	Name       string
	Start, End uint64
}

// findFunctions lists the function symbols by address, and the labels of assembly code between them.
func (p *Program) findFunctions() []Function {
	var symbols []*obj.Symbol
	for i := range p.File.Symbols {
		s := &p.File.Symbols[i]
		isLabel := s.Type == elf.STT_NOTYPE && s.Name != "" && s.Name[0] != '$' && !strings.HasPrefix(s.Name, ".L")
		if (s.Type == elf.STT_FUNC || isLabel) && s.Section > 0 && p.File.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0 {
			symbols = append(symbols, s)
		}
	}
	// Of several names for one place, the first is that of a function, with the fewest underscores.
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	slices.SortFunc(symbols, func(a, b *obj.Symbol) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(b.Size, a.Size), cmp.Compare(b.Type, a.Type),
			cmp.Compare(underscores(a.Name), underscores(b.Name)), cmp.Compare(a.Name, b.Name))
	})

	var functions []Function
	var covered uint64
	for _, s := range symbols {
		if n := len(functions); n > 0 {
			if last := &functions[n-1]; s.Value == last.Start || s.Value < covered && s.Size == 0 {
				continue
			} else if last.End > s.Value {
				last.End = s.Value
			}
		}
		section := &p.File.Sections[s.Section]
		end := section.Addr + section.Size()
		if covered = s.Value + s.Size; s.Size != 0 {
			end = covered
		}
		functions = append(functions, Function{s.Name, s.Value, end})
	}
	return functions
}

// Functions returns the program's functions, by address. The slice must not be changed.
func (p *Program) Functions() []Function { return p.functions() }

// FunctionAt returns the function that holds an address.
func (p *Program) FunctionAt(pc uint64) (Function, bool) {
	functions := p.functions()
	i := sort.Search(len(functions), func(i int) bool { return functions[i].Start > pc }) - 1
	if i < 0 || pc >= functions[i].End {
		return Function{}, false
	}
	return functions[i], true
}

// Place describes an address of code, as in "0x101a4 in main+0x10 (main.c:7)".
func (p *Program) Place(pc uint64) string { return p.place(pc, pc) }

// place takes its function and line from within, which for a return address lies in the call.
func (p *Program) place(pc, within uint64) string {
	text := fmt.Sprintf("%#x", pc)
	if f, ok := p.FunctionAt(within); ok {
		if text += " in " + f.Name; pc != f.Start {
			text += fmt.Sprintf("+%#x", pc-f.Start)
		}
	}
	if file, line := p.LineAt(within); line != 0 {
		text += fmt.Sprintf(" (%s:%d)", file, line)
	}
	return text
}

// lineRow holds from its address up to that of the next.
type lineRow struct {
	address uint64
	file    string
	line    int
}

// LineAt returns the source line of an address, or zero if the program's DWARF does not say.
func (p *Program) LineAt(pc uint64) (file string, line int) {
	rows := p.lines()
	i := sort.Search(len(rows), func(i int) bool { return rows[i].address > pc }) - 1
	if i < 0 {
		return "", 0
	}
	return rows[i].file, rows[i].line
}

// readLines returns as much of the line table as can be read: it only adorns reports.
func (p *Program) readLines() (rows []lineRow) {
	section := func(name string) []byte {
		if s := p.File.Section(".debug_" + name); s != nil && s.Flags&elf.SHF_COMPRESSED == 0 {
			return s.Data
		}
		return nil
	}
	data, err := dwarf.New(section("abbrev"), nil, nil, section("info"), section("line"), nil, section("ranges"), section("str"))
	if err != nil {
		return nil
	}
	for _, name := range []string{"addr", "line_str", "str_offsets", "rnglists"} {
		if data.AddSection(".debug_"+name, section(name)) != nil {
			return nil
		}
	}
	units := data.Reader()
	for unit, _ := units.Next(); unit != nil && unit.Tag != 0; unit, _ = units.Next() {
		units.SkipChildren()
		table, _ := data.LineReader(unit)
		var entry dwarf.LineEntry
		// Code that the linker dropped leaves a sequence that starts outside every function.
		for first, dropped := true, false; table != nil && table.Next(&entry) == nil; first = entry.EndSequence {
			if first {
				_, kept := p.FunctionAt(entry.Address)
				dropped = !kept
			}
			switch {
			case dropped:
			case entry.EndSequence || entry.File == nil:
				rows = append(rows, lineRow{address: entry.Address})
			default:
				rows = append(rows, lineRow{entry.Address, entry.File.Name, entry.Line})
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b lineRow) int {
		return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(min(a.line, 1), min(b.line, 1)))
	})
	return rows
}

package mc

// Range is a run of code.
type Range struct{ Start, End Symbol }

// CompileUnit is the debug information that ties the line table to assembly code. It is written as
// DWARF 4, with only forms that every linker can relocate.
type CompileUnit struct {
	Producer, Name, Directory string
	Language                  int
	XLEN                      int
	Ranges                    []Range
}

// unitEntry is the abbreviation of the one entry: code, tag, that it has no children, and pairs of
// attribute and form (DWARF 4, section 7.5).
const unitEntry = "\x01" + "\x11\x00" +
	"\x25\x08" + // producer: string
	"\x13\x05" + // language: data2
	"\x03\x08" + // name: string
	"\x1b\x08" + // comp_dir: string
	"\x10\x17" + // stmt_list: sec_offset
	"\x11\x01" + // low_pc: addr
	"\x55\x17" + // ranges: sec_offset
	"\x00\x00"

// Write writes the unit. It must come before the line table, whose start it labels.
func (c *CompileUnit) Write(w Writer) {
	open := func(section string) Value {
		w.Switch(Conventional(section))
		start := w.NewLabel()
		w.Label(start)
		return Address(start)
	}
	pointer := c.XLEN / 8
	lines := open(".debug_line")
	abbreviations := open(".debug_abbrev")
	w.Text(unitEntry + "\x00")
	ranges := open(".debug_ranges")
	for _, r := range append(c.Ranges, Range{}) {
		w.Data(pointer, Address(r.Start))
		w.Data(pointer, Address(r.End))
	}

	w.Switch(Conventional(".debug_info"))
	start, end := w.NewLabel(), w.NewLabel()
	w.Data(4, Distance(start, end))
	w.Label(start)
	w.Data(2, Const(4))
	w.Data(4, abbreviations)
	w.Data(1, Const(int64(pointer)))
	w.Text(unitEntry[:1] + c.Producer + "\x00")
	w.Data(2, Const(int64(c.Language)))
	w.Text(c.Name + "\x00" + c.Directory + "\x00")
	w.Data(4, lines)
	w.Data(pointer, Const(0))
	w.Data(4, ranges)
	w.Label(end)
}

package mc

// Range is a run of code.
type Range struct{ Start, End Symbol }

// Subprogram is a function of the source.
type Subprogram struct {
	Range
	Name, LinkageName string
	File, Line        uint32
	External          bool
}

// CompileUnit is the debug information that ties the line table to functions. It is written as
// DWARF 4, with only forms that every linker can relocate.
type CompileUnit struct {
	Producer, Name, Directory string
	Language                  int
	XLEN                      int
	Ranges                    []Range
	Subprograms               []Subprogram
}

// The abbreviations of the two kinds of entry: code, tag, whether it has children, and pairs of
// attribute and form (DWARF 4, section 7.5).
const (
	unitEntry = "\x01" + "\x11\x01" +
		"\x25\x08" + // producer: string
		"\x13\x05" + // language: data2
		"\x03\x08" + // name: string
		"\x1b\x08" + // comp_dir: string
		"\x10\x17" + // stmt_list: sec_offset
		"\x11\x01" + // low_pc: addr
		"\x55\x17" + // ranges: sec_offset
		"\x00\x00"
	subprogramEntry = "\x02" + "\x2e\x00" +
		"\x03\x08" + // name: string
		"\x6e\x08" + // linkage_name: string
		"\x3a\x0f" + // decl_file: udata
		"\x3b\x0f" + // decl_line: udata
		"\x3f\x0c" + // external: flag
		"\x11\x01" + // low_pc: addr
		"\x12\x06" + // high_pc: data4
		"\x00\x00"
)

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
	w.Text(unitEntry + subprogramEntry + "\x00")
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
	for _, s := range c.Subprograms {
		w.Text(subprogramEntry[:1] + s.Name + "\x00" + s.LinkageName + "\x00")
		w.ULEB128(Const(int64(s.File)))
		w.ULEB128(Const(int64(s.Line)))
		if s.External {
			w.Data(1, Const(1))
		} else {
			w.Data(1, Const(0))
		}
		w.Data(pointer, Address(s.Start))
		w.Data(4, Distance(s.Start, s.End))
	}
	w.Data(1, Const(0))
	w.Label(end)
}

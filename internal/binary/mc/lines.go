package mc

import (
	"encoding/binary"
	"slices"
)

// LineTable is what .file directives say.
type LineTable struct {
	// Files is indexed by Loc.File. Having a file 0 makes the table one of DWARF 5.
	Files []SourceFile
}

// SourceFile is a file that code was compiled from.
type SourceFile struct {
	Directory, Name string
	MD5             string // 16 bytes, or none
}

// Version returns the version of DWARF that the table has.
func (t *LineTable) Version() int {
	if len(t.Files) > 0 && t.Files[0].Name != "" {
		return 5
	}
	return 4
}

// LocFlags qualify a row of the line table.
type LocFlags uint8

// The flags.
const (
	NotStatement LocFlags = 1 << iota
	BasicBlock
	PrologueEnd
	EpilogueBegin
)

// Loc is a place in the source.
type Loc struct {
	File, Line, Column, Discriminator uint32
	Flags                             LocFlags
}

type lineRow struct {
	Loc
	at   position
	view int64
}

// Loc says where the code from here on comes from. It returns the row's view: how many rows before
// it have the same address.
func (s *Stream) Loc(loc Loc) int64 {
	row := lineRow{Loc: loc, at: s.here()}
	if n := len(s.rows); n > 0 && s.rows[n-1].at == row.at {
		row.view = s.rows[n-1].view + 1
	}
	s.rows = append(s.rows, row)
	return row.view
}

// The opcodes, forms and contents of line programs: DWARF 5, section 6.2.
const (
	lineAdvancePC     = 2
	lineAdvanceLine   = 3
	lineSetFile       = 4
	lineSetColumn     = 5
	lineNegateStmt    = 6
	lineBasicBlock    = 7
	lineFixedAdvance  = 9
	linePrologueEnd   = 10
	lineEpilogueBegin = 11

	lineEndSequence   = 1
	lineSetAddress    = 2
	lineDiscriminator = 4

	lineBase, lineRange, lineOpcodeBase = -5, 14, 13

	contentPath, contentDirectory, contentMD5 = 1, 2, 5
	formString, formUData, formData16         = 0x08, 0x0f, 0x1e
)

func (u *Unit) writeLineTable() {
	if len(u.Lines.Files) == 0 {
		return
	}
	out := &u.Section(Conventional(".debug_line")).Stream
	if out.FixedSize() > 0 && !slices.ContainsFunc(u.sections, func(s *Section) bool { return len(s.rows) > 0 }) {
		return // the input spells its table out
	}
	closeLength := func(at int) { binary.LittleEndian.PutUint32(out.data[at:], uint32(len(out.data)-at-4)) }
	start := len(out.data)
	out.Int(4, 0)
	out.Int(2, uint64(u.Lines.Version()))
	if u.Lines.Version() == 5 {
		out.Bytes([]byte{byte(u.XLEN / 8), 0})
	}
	header := len(out.data)
	out.Int(4, 0)
	out.Bytes([]byte{1, 1, 1, lineBase & 0xff, lineRange, lineOpcodeBase, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1})
	u.Lines.writeFiles(out)
	closeLength(header)
	for _, s := range u.sections {
		if len(s.rows) > 0 {
			writeSequence(out, &s.Stream)
		}
	}
	closeLength(start)
}

func (t *LineTable) writeFiles(out *Stream) {
	directories, numbers := []string{t.Files[0].Directory}, map[string]int64{"": 0, t.Files[0].Directory: 0}
	summed := true
	for _, f := range t.Files {
		if _, ok := numbers[f.Directory]; !ok {
			numbers[f.Directory], directories = int64(len(directories)), append(directories, f.Directory)
		}
		summed = summed && f.MD5 != ""
	}
	files, version5 := t.Files, t.Version() == 5
	if version5 {
		out.Bytes([]byte{1, contentPath, formString})
		out.LEB128(Const(int64(len(directories))), false)
	} else {
		directories, files = directories[1:], files[1:]
	}
	for _, d := range directories {
		out.Text(d + "\x00")
	}
	switch {
	case !version5:
		out.Int(1, 0)
	case summed:
		out.Bytes([]byte{3, contentPath, formString, contentDirectory, formUData, contentMD5, formData16})
	default:
		out.Bytes([]byte{2, contentPath, formString, contentDirectory, formUData})
	}
	if version5 {
		out.LEB128(Const(int64(len(files))), false)
	}
	for _, f := range files {
		if f.Name == "" {
			f.Name = "<unknown>" // a gap in the numbering; an empty name would end the list
		}
		out.Text(f.Name + "\x00")
		out.LEB128(Const(numbers[f.Directory]), false)
		if !version5 {
			out.Int(2, 0) // the time and the size
		} else if summed {
			out.Text(f.MD5)
		}
	}
	if !version5 {
		out.Int(1, 0)
	}
}

// writeSequence writes the rows of one section.
func writeSequence(out, code *Stream) {
	put := func(op byte, operand uint32) {
		out.data = appendLEB128(append(out.data, op), int64(operand), false, 0)
	}
	at, state := cursor{code: code, at: code.rows[0].at}, Loc{File: 1, Line: 1}
	setAddress(out, at.label())
	for i := range code.rows {
		row := &code.rows[i]
		if row.File != state.File {
			put(lineSetFile, row.File)
		}
		if row.Column != state.Column {
			put(lineSetColumn, row.Column)
		}
		if row.Discriminator != 0 {
			var room [5]byte
			operand := appendLEB128(room[:0], int64(row.Discriminator), false, 0)
			out.data = append(append(out.data, 0, byte(1+len(operand)), lineDiscriminator), operand...)
		}
		set := row.Flags ^ state.Flags&NotStatement
		for bit, op := range [...]byte{lineNegateStmt, lineBasicBlock, linePrologueEnd, lineEpilogueBegin} {
			if set>>bit&1 != 0 {
				out.data = append(out.data, op)
			}
		}
		lines := int64(row.Line) - int64(state.Line)
		if lines < lineBase || lines >= lineBase+lineRange {
			out.data, lines = appendLEB128(append(out.data, lineAdvanceLine), lines, true, 0), 0
		}
		special := lines - lineBase + lineOpcodeBase
		if distance, v := at.advance(row.at); v.IsConst() && special+distance*lineRange <= 0xff {
			special += distance * lineRange
		} else {
			advanceAddress(out, distance, v)
		}
		out.data = append(out.data, byte(special))
		state = row.Loc
	}
	distance, v := at.advance(code.here())
	advanceAddress(out, distance, v)
	out.Bytes([]byte{0, 1, lineEndSequence})
}

func setAddress(out *Stream, label Symbol) {
	size := out.unit.XLEN / 8
	out.Bytes([]byte{0, byte(1 + size), lineSetAddress})
	out.Data(size, Address(label))
}

func advanceAddress(out *Stream, distance int64, v Value) {
	switch {
	case v.IsConst():
		out.data = appendLEB128(append(out.data, lineAdvancePC), distance, false, 0)
	case distance < 1<<16:
		out.Int(1, lineFixedAdvance)
		out.Data(2, v)
	default:
		setAddress(out, v.Add)
	}
}

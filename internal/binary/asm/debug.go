package asm

import (
	"encoding/binary"
	"math"
	"os"
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/isa"
)

// maxFileNumber bounds the numbers of .file directives.
const maxFileNumber = 1 << 20

func (a *Assembler) debugDirective(name string) bool {
	switch {
	case name == ".loc":
		a.loc()
	case name == ".file":
		a.file()
	case name == ".cfi_sections":
		a.frameSections()
	case strings.HasPrefix(name, ".cfi_"):
		for op := range mc.NumCFIOps {
			if op.String() == name {
				a.frameStep(op)
				return true
			}
		}
		return false
	default:
		return false
	}
	return true
}

// file reads .file "name", or .file number ["directory"] "name" [md5 sum].
func (a *Assembler) file() {
	if a.next() == '"' {
		a.Unit.SourceName, _, _ = strings.Cut(a.quoted(), "\x00")
		return
	}
	table := &a.Unit.Lines
	if a.lines != nil && len(a.lines.numbers) > 0 {
		a.failAt(a.start, "under -g, a numbered .file must come before the first instruction")
	}
	a.lines, a.options.Debug = nil, false // the source describes itself
	number := a.constantIn("the file's number", 0, maxFileNumber)
	f := mc.SourceFile{Name: a.quoted()}
	if a.next() == '"' {
		f.Directory, f.Name = f.Name, a.quoted()
	}
	for !a.atEnd() {
		switch at := a.at; a.word() {
		case "md5":
			a.skipSpace()
			high, low := a.digits()
			f.MD5 = string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, high), low))
		case "source":
			a.quoted()
		default:
			a.failAt(at, "expected md5 or source")
		}
	}
	if f.Name == "" {
		f.Name = "<stdin>"
	}
	if missing := int(number) + 1 - len(table.Files); missing > 0 {
		table.Files = append(table.Files, make([]mc.SourceFile, missing)...)
	}
	if old := table.Files[number]; old.Name != "" && old != f {
		a.failAt(a.start, "file %d is already %q", number, old.Name)
	}
	table.Files[number] = f
}

// locNumber reads one of the numbers of .loc, between which only blanks stand.
func (a *Assembler) locNumber(what string) uint32 {
	return uint32(a.constantIn(what, 0, math.MaxUint32))
}

func (a *Assembler) loc() {
	loc := mc.Loc{File: a.locNumber("the file's number"), Line: a.locNumber("the line"), Flags: a.locFlags}
	if files := a.Unit.Lines.Files; int(loc.File) >= len(files) || files[loc.File].Name == "" {
		a.failAt(a.start, "no .file directive has the number %d", loc.File)
	}
	if isDigit(a.next()) {
		loc.Column = a.locNumber("the column")
	}
	var view mc.Symbol
	for !a.atEnd() {
		switch at := a.at; a.word() {
		case "is_stmt":
			if loc.Flags &^= mc.NotStatement; a.constantIn("is_stmt", 0, 1) == 0 {
				loc.Flags |= mc.NotStatement
			}
		case "basic_block":
			loc.Flags |= mc.BasicBlock
		case "prologue_end":
			loc.Flags |= mc.PrologueEnd
		case "epilogue_begin":
			loc.Flags |= mc.EpilogueBegin
		case "discriminator":
			loc.Discriminator = a.locNumber("the discriminator")
		case "isa":
			a.constant()
		case "view":
			if isNameStart(a.next()) {
				view = a.namedSymbol()
				a.claim(view)
			} else {
				a.constant()
			}
		default:
			a.failAt(at, "unknown part of .loc")
		}
	}
	a.locFlags = loc.Flags & mc.NotStatement
	if number := a.out.Loc(loc); view != 0 {
		a.Unit.Assign(view, mc.Const(number))
	}
}

func (a *Assembler) frameSections() {
	a.Unit.EHFrame, a.Unit.DebugFrame = false, false
	a.list(func() {
		a.skipSpace()
		switch at := a.at; a.word() {
		case ".eh_frame":
			a.Unit.EHFrame = true
		case ".debug_frame":
			a.Unit.DebugFrame = true
		default:
			a.failAt(at, "expected .eh_frame or .debug_frame")
		}
	})
}

// dwarfRegister reads a register by its name or by DWARF's number.
func (a *Assembler) dwarfRegister() int64 {
	start := a.at
	if file, n, ok := isa.ParseRegister(lower(a.word())); ok {
		return n + [...]int64{isa.XReg: 0, isa.FReg: 32, isa.VReg: 96}[file]
	}
	a.at = start
	if csr := a.set().CSRNamed(a.word()); csr != nil {
		return 4096 + int64(csr.Number)
	}
	a.at = start
	return a.constantIn("a register's number", 0, math.MaxUint16)
}

func (a *Assembler) frameStep(op mc.CFIOp) {
	step, syntax := mc.CFI{Op: op}, op.Syntax()
	switch {
	case op == mc.CFIStartProc && !a.atEnd():
		if at := a.at; a.word() != "simple" {
			a.failAt(at, "only simple may follow .cfi_startproc")
		}
		step.N = 1
	case op == mc.CFIEscape:
		a.list(func() { a.out.CFI(mc.CFI{Op: op, N: a.constantIn("a byte", math.MinInt8, math.MaxUint8)}) })
		return
	case syntax.Symbol:
		if step.N = a.constant(); step.N == mc.PointerOmitted {
			return
		}
		if a.Unit.PointerSize(step.N) == 0 {
			a.failAt(a.start, "the pointer encoding %#x is not supported", step.N)
		}
		a.expect(',')
		step.Symbol = a.namedSymbol()
	case syntax.Register:
		if step.Register = uint16(a.dwarfRegister()); !syntax.N {
			for (op == mc.CFIRestore || op == mc.CFIUndefined) && a.accept(',') {
				a.out.CFI(step)
				step.Register = uint16(a.dwarfRegister())
			}
			break
		}
		if a.expect(','); op == mc.CFIRegister {
			step.N = a.dwarfRegister()
		} else {
			step.N = a.constant()
		}
	case syntax.N:
		step.N = a.constant()
	}
	a.out.CFI(step)
}

// sourceLines describes assembly by its own lines, for -g.
type sourceLines struct {
	numbers  map[string]uint32 // of files
	last     mc.Origin
	sections []*mc.Section
	starts   map[*mc.Section]mc.Symbol
}

// noteLine records the line of the instruction that comes next.
func (a *Assembler) noteLine() {
	l, origin, section := a.lines, a.out.Origin, a.place.section
	if l.starts[section] == 0 {
		if l.starts == nil {
			l.starts = map[*mc.Section]mc.Symbol{}
		}
		l.starts[section], l.sections = section.Start(), append(l.sections, section)
	} else if origin == l.last {
		return
	}
	l.last = origin
	f := a.fileAt(origin)
	pos := f.beforePreprocessing(f.source.Pos(int(origin - f.base)))
	number, ok := l.numbers[pos.File]
	if table := &a.Unit.Lines; !ok {
		if len(table.Files) == 0 {
			table.Files = make([]mc.SourceFile, 1)
		}
		number = uint32(len(table.Files))
		l.numbers[pos.File], table.Files = number, append(table.Files, mc.SourceFile{Name: pos.File})
	}
	a.out.Loc(mc.Loc{File: number, Line: uint32(pos.Line)})
}

// describeSource writes the compile unit without which debuggers ignore a line table.
func (a *Assembler) describeSource() {
	if a.lines == nil || len(a.lines.sections) == 0 {
		return
	}
	const languageAssembly = 0x8001
	unit := mc.CompileUnit{Producer: "rivet as", Name: a.Unit.Lines.Files[1].Name, Language: languageAssembly, XLEN: a.Unit.XLEN}
	unit.Directory, _ = os.Getwd() // without it, debuggers look in their own
	for _, s := range a.lines.sections {
		unit.Ranges = append(unit.Ranges, mc.Range{Start: a.lines.starts[s], End: s.Subsection(math.MaxInt64).Mark()})
	}
	unit.Write(mc.NewDirect(a.Unit))
}

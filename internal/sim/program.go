package sim

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"rivet/internal/base/diag"
	"rivet/internal/base/parallel"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
	"rivet/internal/isa/syntax"
	"rivet/internal/sim/mem"
)

// Program is a static executable with the instructions that it may use. Machines may share one.
type Program struct {
	Name string
	File *obj.File
	Set  *isa.Set
	// Notes is what Load has to tell the user.
	Notes diag.List

	functions func() []Function
	lines     func() []lineRow
}

// Load reads an executable, with the instructions that SetOf gives.
func Load(name string, image []byte, config isa.Config) (*Program, error) {
	file, err := obj.Parse(name, image)
	if err != nil {
		return nil, err
	}
	set, notes, err := SetOf(name, file, config)
	if err != nil {
		return nil, err
	}
	if parallel.Workers(2) > 1 {
		go prepare(set)
	}
	p, err := NewProgram(name, file, set)
	if err == nil {
		p.Notes = notes
	}
	return p, err
}

// prepare has a set work out what every program needs first, which is a twentieth of a short run.
func prepare(set *isa.Set) {
	// A fault here leaves the set without that part. Whoever needs it fails too, and that is reported.
	defer func() { _ = recover() }()
	set.Decode(0)
	if base := set.Extension("i"); base != nil {
		for _, in := range base.Instrs {
			in.Behaviour()
		}
	}
}

// SetOf returns the instructions that a file's attributes name, unless config has a March, with its
// embedded descriptions, unless config has a file for the same extension.
func SetOf(name string, file *obj.File, config isa.Config) (set *isa.Set, notes diag.List, err error) {
	attributes, err := file.Attributes()
	embedded, unreadable := file.Descriptions()
	if err = cmp.Or(err, unreadable); err != nil {
		return nil, nil, diag.Errorf(diag.Pos{File: name}, "%v", err)
	}
	asked := config.March != ""
	if !asked {
		config.March = archOf(file, attributes)
	}

	given := map[string]*diag.Source{}
	for _, source := range config.Files {
		// isa.Load reports a file that cannot be read.
		if parsed, err := syntax.Skim(source); err == nil && len(parsed.Extensions) > 0 {
			given[strings.ToLower(parsed.Extensions[0].Text)] = source
		}
	}
	for _, d := range embedded {
		source := diag.NewSource(name+"("+d.File+")", d.Text)
		if own := given[d.Name]; own == nil {
			config.Files = append(slices.Clip(config.Files), source)
		} else if own.Text != source.Text {
			note := diag.Errorf(diag.Pos{File: own.Name}, "this description of %s is used, and differs from the one that %s was built with", d.Name, name)
			note.Severity = diag.Note
			notes = append(notes, note)
		}
	}
	// The code exists, so no flag or version is needed for an experimental extension. But a name that
	// the user has misspelt is still an error, which a strict load words.
	config.Lenient, config.Experimental = true, true
	if set, err = isa.Load(config); err == nil && asked && len(set.Unknown) > 0 {
		config.Lenient = false
		set, err = isa.Load(config)
	}
	return set, notes, err
}

// archOf adds to the attributes what .option enabled in only a part of the code, as the header's
// flag for compression and the mapping symbols record it.
func archOf(file *obj.File, attributes obj.Attributes) string {
	parts := strings.Split(cmp.Or(attributes.Arch(), fmt.Sprintf("rv%dgc", file.XLEN)), "_")
	for _, s := range file.Symbols {
		if arch, ok := strings.CutPrefix(s.Name, "$xrv"); ok {
			arch, _, _ = strings.Cut(arch, ".")
			for _, part := range strings.Split(arch, "_")[1:] {
				if !slices.Contains(parts, part) {
					parts = append(parts, part)
				}
			}
		}
	}
	if file.Flags&obj.FlagRVC != 0 && !slices.ContainsFunc(parts, func(part string) bool { return strings.HasPrefix(part, "zca") }) {
		parts = append(parts, "c")
	}
	return strings.Join(parts, "_")
}

// NewProgram checks that a file can be run with a set of instructions.
func NewProgram(name string, file *obj.File, set *isa.Set) (*Program, error) {
	p := &Program{Name: name, File: file, Set: set}
	p.functions, p.lines = sync.OnceValue(p.findFunctions), sync.OnceValue(p.readLines)
	switch {
	case file.Type == elf.ET_REL:
		return nil, p.Errorf("this is an object, not a program").Notef("link it with rivet cc or rivet ld")
	case file.Type != elf.ET_EXEC || p.Segment(elf.PT_INTERP) != nil:
		return nil, p.Errorf("only static programs can be run").Notef("link it with -static")
	case p.Segment(elf.PT_LOAD) == nil:
		return nil, p.Errorf("the program has nothing to load")
	case file.XLEN != set.XLEN:
		return nil, p.Errorf("the program is for RV%d, but -march is for RV%d", file.XLEN, set.XLEN)
	}
	for _, s := range file.Segments {
		if (s.Type == elf.PT_LOAD || s.Type == obj.SegmentFar) && s.FileSize > s.MemSize {
			return nil, p.Errorf("the segment at %#x is larger in the file than in memory", s.Addr)
		}
	}
	return p, nil
}

// Errorf returns an error about the file.
func (p *Program) Errorf(format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(diag.Pos{File: p.Name}, format, args...)
}

// Segment returns the first segment of a type, or nil.
func (p *Program) Segment(kind elf.ProgType) *obj.Segment {
	for i := range p.File.Segments {
		if p.File.Segments[i].Type == kind {
			return &p.File.Segments[i]
		}
	}
	return nil
}

func permissionsOf(flags elf.ProgFlag) (perm mem.Perm) {
	if flags&elf.PF_W != 0 {
		perm |= mem.Write
	}
	if flags&elf.PF_X != 0 {
		perm |= mem.Exec
	}
	return perm | mem.Read
}

func (m *Machine) mapSegments() error {
	for _, s := range m.Program.File.Segments {
		if s.Type != elf.PT_LOAD || s.MemSize == 0 {
			continue
		}
		// A page that two segments share gets the permissions of both.
		perm, last := permissionsOf(s.Flags), s.Addr+s.MemSize-1
		atStart, atEnd := perm|m.Mem.PermAt(s.Addr), perm|m.Mem.PermAt(last)
		err := m.Mem.Map(s.Addr, s.MemSize, mem.Write)
		if err == nil {
			data, _ := m.Mem.Writable(s.Addr, uint64(len(s.Data)))
			copy(data, s.Data)
			err = errors.Join(m.Mem.Map(s.Addr, s.MemSize, perm), m.Mem.Map(s.Addr, 1, atStart), m.Mem.Map(last, 1, atEnd))
		}
		if errors.Is(err, mem.ErrRange) {
			return m.Program.Errorf("the segment of %#x bytes at %#x lies outside the address space, which ends at %#x",
				s.MemSize, s.Addr, m.Mem.Size())
		} else if err != nil {
			return m.MemoryError(err)
		}
	}
	return m.LoadFarSegments()
}

// LoadFarSegments gives the program's far globals their first values.
func (m *Machine) LoadFarSegments() error {
	for _, s := range m.Program.File.Segments {
		if s.Type != obj.SegmentFar {
			continue
		}
		if err := m.Mem.Far.Write(s.Addr, s.Data); errors.Is(err, mem.ErrRange) {
			return m.Program.Errorf("the far segment at %#x lies in ordinary memory", s.Addr)
		} else if err != nil {
			return m.MemoryError(err)
		}
	}
	return nil
}

package link

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"debug/elf"
	_ "embed"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/binary/obj"
)

//go:embed default.ld
var defaultScript string

// loadInputs reads the scripts, the objects, and the members of archives that they need. As in lld, an
// archive serves references from anywhere on the command line, so groups have no effect.
func (l *linker) loadInputs() error {
	l.own = &object{File: obj.New(l.xlen, 0), name: "(linker)"}
	l.wrapped = map[string]string{}
	for _, name := range l.config.Wrap {
		l.wrapped[name], l.wrapped["__real_"+name] = "__wrap_"+name, name
	}
	for _, definition := range l.config.Definitions {
		if err := l.script.Parse(diag.NewSource("--defsym", definition+";"), l.include); err != nil {
			return err
		}
	}
	// Scripts come first: a symbol that one assigns must not draw a member from an archive.
	var later []Input
	for _, in := range l.config.Inputs {
		if !in.Script {
			later = append(later, in)
		} else if err := l.loadInput(in, 0); err != nil {
			return err
		}
	}
	l.claimScriptSymbols()
	for _, name := range slices.Concat(l.config.Undefined, l.config.Required) {
		l.demand(name)
	}
	for _, in := range slices.Concat(scriptInputs(l.script.Startup), later, l.deferred) {
		if err := l.loadInput(in, 0); err != nil {
			return err
		}
	}
	if !l.script.HasSections && !l.config.Partial {
		if err := l.script.Parse(diag.NewSource("(default script)", defaultScript), l.include); err != nil {
			return err
		}
	}
	l.claimScriptSymbols()
	l.demandScriptSymbols()
	if err := l.extractWanted(); err != nil {
		return err
	}
	for _, in := range l.config.Last {
		if err := l.loadInput(in, 0); err != nil {
			return err
		}
	}
	if len(l.objects) == 0 {
		return errorf("no object files to link")
	}
	return nil
}

func scriptInputs(names []string) []Input {
	inputs := make([]Input, len(names))
	for i, name := range names {
		if library, ok := strings.CutPrefix(name, "-l"); ok {
			inputs[i] = Input{Name: library, Search: true}
		} else {
			inputs[i] = Input{Name: name, fromScript: true}
		}
	}
	return inputs
}

func (l *linker) search(name string) string {
	for _, dir := range slices.Concat(l.config.SearchDirs, l.script.SearchDirs) {
		if rest, inSysroot := strings.CutPrefix(dir, "="); inSysroot {
			dir = l.config.Sysroot + rest
		}
		if path := filepath.Join(dir, name); fileio.IsRegular(path) {
			return path
		}
	}
	return ""
}

// locate returns the path of a file that lies where its name says, or else in a search directory.
func (l *linker) locate(name string) string {
	if fileio.IsRegular(name) {
		return name
	}
	return cmp.Or(l.search(name), name)
}

func (l *linker) include(name string) *diag.Source {
	path := l.locate(name)
	if !fileio.IsRegular(path) {
		return nil
	}
	source, _ := fileio.ReadText(path)
	return source
}

func (l *linker) read(path string) ([]byte, error) {
	data, release, err := fileio.Map(path)
	if err == nil {
		l.releases = append(l.releases, release)
	}
	return data, err
}

func (l *linker) loadInput(in Input, depth int) (err error) {
	if in.Members != nil {
		for _, m := range in.Members {
			offer := &member{archive: in.Name, system: in.System, load: func() (string, []byte, error) {
				data, err := m.Load()
				return m.Name, data, err
			}}
			for _, name := range m.Defines {
				l.offer(name, offer)
			}
		}
		return l.extractWanted()
	}
	path, data := in.Name, in.Data
	if in.Search {
		file, exact := strings.CutPrefix(in.Name, ":")
		if !exact {
			file = "lib" + file + ".a"
		}
		if path = l.search(file); path == "" {
			return errorf("cannot find -l%s", in.Name).Notef("no directory given by -L holds %s", file)
		}
	} else if data == nil && (in.Script || in.fromScript) {
		path = l.locate(path)
	}
	if data == nil {
		if data, err = l.read(path); err != nil {
			return err
		}
	}
	switch {
	case !in.Script && in.Raw:
		err = l.loadObject(&object{member: path}, wrapBytes(path, data, cmp.Or(l.xlen, 64)))
	case !in.Script && len(data) == 0:
		err = diag.Errorf(diag.Pos{File: path}, "the file is empty")
	case !in.Script && obj.IsArchive(data):
		err = l.loadArchive(path, data, in)
	case !in.Script && (obj.IsELF(data) || strings.Contains(diag.NewSource(path, string(data)).Text, "\x00")):
		err = l.loadObject(&object{member: path, stripDebug: in.StripDebug, system: in.System}, data)
	default:
		err = l.loadScript(path, data, in.Script, depth)
	}
	if err != nil {
		return err
	}
	return l.extractWanted()
}

// wrapBytes returns an object that holds data, between symbols named after its path.
func wrapBytes(path string, data []byte, xlen int) []byte {
	stem := "_binary_" + strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return '_'
		}
		return r
	}, path)
	f, size := obj.New(xlen, 0), uint64(len(data))
	home := f.AddSection(obj.Section{Name: ".data", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC | elf.SHF_WRITE, Align: 8, Data: data})
	f.AddSymbol(obj.Symbol{Name: stem + "_start", Section: home, Bind: elf.STB_GLOBAL})
	f.AddSymbol(obj.Symbol{Name: stem + "_end", Section: home, Value: size, Bind: elf.STB_GLOBAL})
	f.AddSymbol(obj.Symbol{Name: stem + "_size", Section: obj.Absolute, Value: size, Bind: elf.STB_GLOBAL})
	return f.Encode()
}

func (l *linker) loadScript(path string, text []byte, early bool, depth int) error {
	if depth == maxInputNest {
		return diag.Errorf(diag.Pos{File: path}, "scripts name each other more than %d deep", maxInputNest)
	}
	known := len(l.script.Inputs)
	if err := l.script.Parse(diag.NewSource(path, string(text)), l.include); err != nil {
		if d, ok := err.(*diag.Diagnostic); ok && !early {
			return d.Notef("the file is neither an object nor an archive, so it was read as a linker script")
		}
		return err
	}
	inputs := scriptInputs(l.script.Inputs[known:])
	if early {
		l.deferred = append(l.deferred, inputs...)
		return nil
	}
	for _, in := range inputs {
		if err := l.loadInput(in, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// member is an object on offer from an archive.
type member struct {
	archive    string
	load       func() (name string, data []byte, err error)
	stripDebug bool
	system     bool
	taken      bool
}

func (l *linker) loadArchive(path string, data []byte, in Input) error {
	archive, err := obj.ParseArchive(path, data)
	if err != nil {
		return err
	}
	memberAt := func(offset int64) *member {
		return &member{archive: path, stripDebug: in.StripDebug, system: in.System, load: func() (string, []byte, error) {
			m, err := archive.MemberAt(offset)
			if err == nil && archive.Thin {
				file := m.Name
				if !filepath.IsAbs(file) {
					file = filepath.Join(filepath.Dir(path), file)
				}
				m.Data, err = l.read(file)
			}
			return m.Name, m.Data, err
		}}
	}
	if archive.HasIndex() && !in.Whole {
		offers := map[int64]*member{}
		for name, offset := range archive.Index() {
			if offers[offset] == nil {
				offers[offset] = memberAt(offset)
			}
			l.offer(name, offers[offset])
		}
		return nil
	}
	members, err := archive.Members()
	for i := 0; err == nil && i < len(members); i++ {
		if m := memberAt(members[i].Offset); in.Whole {
			err = l.extract(m)
		} else {
			err = l.offerUnindexed(m)
		}
	}
	return err
}

func (l *linker) offerUnindexed(m *member) error {
	name, data, err := m.load()
	if err != nil || !obj.IsELF(data) {
		return err
	}
	file, err := obj.Parse(m.archive+"("+name+")", data)
	if err != nil {
		return err
	}
	for _, sym := range file.Symbols {
		if sym.Bind != elf.STB_LOCAL && sym.Section != obj.Undefined {
			l.offer(sym.Name, m)
		}
	}
	return nil
}

func (l *linker) extract(m *member) error {
	m.taken = true
	name, data, err := m.load()
	if err != nil {
		return err
	}
	return l.loadObject(&object{archive: m.archive, member: name, stripDebug: m.stripDebug, system: m.system}, data)
}

func (l *linker) extractWanted() error {
	for i := 0; i < len(l.wanted); i++ {
		if g := l.wanted[i]; g.def == nil && !g.scripted && !g.offer.taken {
			if err := l.extract(g.offer); err != nil {
				return err
			}
		}
	}
	l.wanted = l.wanted[:0]
	return nil
}

func (l *linker) loadObject(o *object, data []byte) (err error) {
	if o.name = o.member; o.archive != "" {
		o.name = o.archive + "(" + o.member + ")"
	}
	o.stripDebug = o.stripDebug || l.config.StripAll || l.config.StripDebug
	if bytes.HasPrefix(data, []byte("BC\xc0\xde")) {
		return o.errorf("this is LLVM bitcode, not an object").Notef("compile it with rivet cc, whose -flto keeps its own form of IR in the object")
	}
	if o.File, err = obj.ParseForLink(o.name, data, !o.stripDebug); err != nil {
		return err
	}
	if o.Type != elf.ET_REL {
		return o.errorf("not a relocatable object").Notef("Rivet links statically, so it takes .o and .a files only")
	}
	if l.config.Omit != nil && l.config.Omit(o.File) {
		return nil
	}
	if l.xlen = cmp.Or(l.xlen, o.XLEN); o.XLEN != l.xlen {
		if len(o.Symbols) <= 2 && !slices.ContainsFunc(o.Sections, func(s obj.Section) bool { return s.Flags&elf.SHF_ALLOC != 0 && s.Size() > 0 }) {
			return nil // picolibc's RV32 libm.a is one such empty member
		}
		return o.errorf("this object is for RV%d, but the program is for RV%d", o.XLEN, l.xlen)
	}
	o.sections = make([]section, len(o.Sections))
	for i := range o.sections {
		s := &o.sections[i]
		s.Section, s.file = &o.Sections[i], o
		if s.discarded = i == 0 || l.ignores(s); !s.discarded {
			if err := l.prepare(s); err != nil {
				return err
			}
		}
	}
	for _, group := range o.Groups {
		signature := o.Symbols[group.Signature].Name
		if group.Comdat && l.comdats[signature] {
			for _, index := range group.Sections {
				o.sections[index].discarded = true
			}
		} else if group.Comdat {
			l.comdats[signature] = true
		}
	}
	l.objects = append(l.objects, o)
	l.addSymbols(o)
	return nil
}

// ignores reports whether a section is not copied to the output.
func (l *linker) ignores(s *section) bool {
	if s.has(elf.SHF_ALLOC) {
		return s.Name == ".note.gnu.property"
	}
	return s.has(obj.SectionExclude) || s.Type == obj.SectionAttributes || s.Name == obj.DescriptionsSection ||
		s.Name == ".note.GNU-stack" || strings.HasPrefix(s.Name, ".gnu.warning") || strings.HasPrefix(s.Name, ".gnu.glibc-stub") ||
		s.Name == obj.CoreSourceSection && l.config.StripAll ||
		s.file.stripDebug && strings.HasPrefix(s.Name, ".debug")
}

// prepare brings a section to the form that later stages count on.
func (l *linker) prepare(s *section) error {
	if s.has(elf.SHF_COMPRESSED) {
		if err := l.decompress(s); err != nil {
			return err
		}
	}
	if s.Align > maxAlign || s.Zeros > maxZeros {
		return s.file.errorf("the size or alignment of %s is past the limit", s.Name)
	}
	byOffset := func(a, b obj.Reloc) int { return cmp.Compare(a.Offset, b.Offset) }
	if s.has(elf.SHF_ALLOC) && !slices.IsSortedFunc(s.Relocs, byOffset) {
		slices.SortStableFunc(s.Relocs, byOffset)
	}
	return nil
}

func (l *linker) decompress(s *section) error {
	word := l.xlen / 8
	if len(s.Data) < 3*word || elf.CompressionType(le.Uint32(s.Data)) != elf.COMPRESS_ZLIB {
		return s.file.errorf("%s is compressed, and not with zlib", s.Name).Notef("compile with -gz=zlib or -gz=none")
	}
	size, align := uint64(le.Uint32(s.Data[word:])), uint64(le.Uint32(s.Data[2*word:]))
	stream, err := zlib.NewReader(bytes.NewReader(s.Data[3*word:]))
	if err == nil {
		s.Data, err = io.ReadAll(io.LimitReader(stream, int64(min(size, l.maxOutput))))
	}
	if err != nil || uint64(len(s.Data)) != size || align&(align-1) != 0 {
		return s.file.errorf("the compressed section %s is corrupt or too large", s.Name)
	}
	s.Flags, s.Align = s.Flags&^elf.SHF_COMPRESSED, align
	return nil
}

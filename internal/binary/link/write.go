package link

import (
	"cmp"
	"debug/elf"
	"slices"
	"strconv"

	"rivet/internal/base/parallel"
	"rivet/internal/binary/obj"
)

func (l *linker) tooLarge() error {
	return errorf("the output would be larger than the limit of %d MiB", l.maxOutput>>20)
}

// writeSections fills in the contents of the output sections.
func (l *linker) writeSections() error {
	total := l.fileEnd
	for _, o := range l.outputs {
		if o.kind == elf.SHT_NOBITS {
			continue
		}
		if !o.has(elf.SHF_ALLOC) {
			total += min(o.size, l.maxOutput) + defaultPageSize
		}
		if total > l.maxOutput || o.size > l.maxOutput || o.offset > l.maxOutput {
			return l.tooLarge()
		}
	}
	l.fillGOT()
	l.frames.fill()
	var inputs []*section
	for _, o := range l.outputs {
		if o.kind == elf.SHT_NOBITS {
			continue
		}
		o.data = make([]byte, o.size)
		for _, p := range o.patches {
			for i := uint64(0); i < p.size && p.offset+i < o.size; i++ {
				o.data[p.offset+i] = p.pattern[i%uint64(len(p.pattern))]
			}
		}
		inputs = slices.AppendSeq(inputs, o.inputs)
	}
	if err := parallel.Each(len(inputs), func(_, i int) error { return l.writeInput(inputs[i]) }); err != nil {
		return err
	}
	l.fillBuildID()
	return nil
}

func (l *linker) writeInput(s *section) error {
	if s.Type == elf.SHT_NOBITS {
		return nil
	}
	start, size := s.addr-s.output.addr, s.size()
	if start > s.output.size || size > s.output.size-start {
		return s.file.errorf("%s lies past the end of the address space", s.Name)
	}
	out := s.output.data[start : start+size]
	s.copyTo(out)
	if err := l.relocate(s, out); err != nil {
		return err
	}
	if runsBackwards(s) {
		reverseWords(out, l.xlen/8)
	}
	return nil
}

// runsBackwards reports whether s is a list of functions that was written to be called in the other
// direction than the array that now holds it.
func runsBackwards(s *section) bool {
	return isOldInitList(s.Name) && (s.output.Name == ".init_array" || s.output.Name == ".fini_array")
}

func reverseWords(data []byte, word int) {
	data = data[:len(data)/word*word]
	slices.Reverse(data)
	for bytes := range slices.Chunk(data, word) {
		slices.Reverse(bytes)
	}
}

// copyTo writes the section's bytes, without its cuts.
func (s *section) copyTo(out []byte) {
	from, to := uint64(0), 0
	for _, c := range s.cuts {
		to += copy(out[to:], s.Data[from:c.start])
		from = c.end
	}
	copy(out[to:], s.Data[from:])
	s.writeCIEPointers(out)
}

// finish encodes the program, and makes the reports.
func (l *linker) finish() error {
	if l.config.MapFile != "" {
		l.result.Map = l.linkMap()
	}
	if l.config.PrintMemoryUsage {
		l.result.Report += l.memoryUsage()
	}
	format := l.config.Format
	if format == FormatDefault && l.script.Format != "" {
		var known bool
		if format, known = formatNamed(l.script.Format); !known {
			return errorf("OUTPUT_FORMAT(%s) is not supported", l.script.Format)
		}
	}
	if format > FormatELF {
		return l.encodeImage(format)
	}
	file := obj.New(l.xlen, l.flags)
	file.Type, file.Entry, file.Segments = elf.ET_EXEC, l.entryAddress(), l.segments
	for _, o := range l.outputs {
		if o.size > 0 {
			s := obj.Section{Name: o.Name, Type: o.kind, Flags: o.flags, Align: o.align, EntSize: o.entSize, Data: o.data, Addr: o.addr, Offset: o.offset}
			if o.kind == elf.SHT_NOBITS {
				s.Zeros = o.size
			}
			o.index = file.AddSection(s)
		}
	}
	if !l.config.StripAll {
		l.addSymbolTable(file)
	}
	l.result.Image = file.Encode()
	return nil
}

func (l *linker) entryAddress() uint64 {
	if l.entry.def != nil {
		return address(l.entry.home, l.entry.def, 0)
	}
	if n, err := strconv.ParseUint(l.entry.name, 0, 64); err == nil {
		return n
	}
	var start uint64
	if i := slices.IndexFunc(l.loaded, func(o *output) bool { return o.has(elf.SHF_EXECINSTR) }); i >= 0 {
		start = l.loaded[i].addr
	}
	l.warn(errorf("the entry symbol %s is not defined, so the program starts at %#x", l.entry.name, start))
	return start
}

func (l *linker) addSymbolTable(file *obj.File) {
	for _, o := range l.objects {
		if l.config.DiscardLocals {
			break
		}
		for i := 1; i < len(o.Symbols); i++ {
			sym := &o.Symbols[i]
			if sym.Bind == elf.STB_LOCAL && sym.Type != elf.STT_SECTION && sym.Section != obj.Undefined && !isTemporary(sym) {
				l.addFinalSymbol(file, o.home(sym), sym, nil)
			}
		}
	}
	for _, g := range l.globalList {
		if g.assigned != nil {
			l.addFinalSymbol(file, nil, g.def, g.assigned.home)
		} else if g.def != nil {
			l.addFinalSymbol(file, g.home, g.def, nil)
		}
	}
}

// addFinalSymbol adds a symbol of an input section, or else of an output section or of none.
func (l *linker) addFinalSymbol(file *obj.File, home *section, sym *obj.Symbol, o *output) {
	final := *sym
	final.Value, final.Section = address(home, sym, 0), obj.Absolute
	if home != nil {
		if o = home.output; !home.live || !home.has(elf.SHF_ALLOC) {
			return
		}
		if len(home.cuts) > 0 {
			final.Size = home.shrunk(sym.Value+sym.Size) - home.shrunk(sym.Value)
		}
	}
	if o != nil {
		final.Section = cmp.Or(o.index, obj.Absolute)
	}
	if final.Type == elf.STT_TLS {
		final.Value -= l.tls.Addr
	}
	if final.Bind == obj.BindUnique {
		final.Bind = elf.STB_GLOBAL
	}
	file.AddSymbol(final)
}

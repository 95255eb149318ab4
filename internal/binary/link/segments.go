package link

import (
	"cmp"
	"debug/elf"
	"slices"

	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// run is the output sections of one segment, in order of address.
type run struct {
	outputs []*output
	headers bool // the segment starts with the file's headers
}

func (l *linker) headerSize() uint64 { return obj.HeaderSize(l.xlen, l.segmentCount) }

// wantsHeaders reports whether the script leaves room for the file's headers in memory.
func (l *linker) wantsHeaders() bool {
	if l.loadHeaders == nil {
		wanted := slices.ContainsFunc(l.script.Segments, func(s script.Segment) bool { return s.Headers })
		for _, command := range l.script.Commands {
			for _, e := range expressions(command) {
				e.Walk(func(e *script.Expr) { wanted = wanted || e.Op == "SIZEOF_HEADERS" })
			}
		}
		l.loadHeaders = &wanted
	}
	return *l.loadHeaders
}

func (l *linker) firstOutput() *output {
	if len(l.loaded) == 0 {
		return nil
	}
	return l.loaded[0]
}

// buildSegments makes the program headers, and gives each loaded section its offset in the file.
func (l *linker) buildSegments() {
	l.loaded, l.segments, l.fileEnd = l.loaded[:0], l.segments[:0], l.headerSize()
	var tls []*output
	for _, o := range l.outputs {
		o.offset = 0
		if o.size > 0 && o.takesMemory() {
			l.loaded = append(l.loaded, o)
		}
		if o.size > 0 && o.has(elf.SHF_ALLOC) && o.has(elf.SHF_TLS) {
			tls = append(tls, o)
		}
	}
	slices.SortStableFunc(l.loaded, func(a, b *output) int { return cmp.Compare(a.addr, b.addr) })
	headers := false
	if first := l.firstOutput(); first != nil {
		l.imageStart = first.addr
		if l.wantsHeaders() && min(first.addr, first.loadAddr) >= l.headerSize() {
			l.imageStart, headers = (first.addr-l.headerSize())&^(pageSize-1), true
		}
	}
	if len(l.script.Segments) > 0 {
		l.buildScriptSegments(headers)
	} else {
		for i, outputs := range l.groupForLoading() {
			l.segments = append(l.segments, l.load(run{outputs, headers && i == 0}))
		}
	}
	// What no segment loads still needs a place in the file.
	for _, o := range l.outputs {
		if o.has(elf.SHF_ALLOC) && o.offset == 0 && o.size > 0 {
			if o.offset = l.fileEnd + (o.addr-l.fileEnd)%pageSize; o.kind != elf.SHT_NOBITS {
				l.fileEnd = o.offset + o.size
			}
		}
	}
	if l.tls = cover(elf.PT_TLS, tls); len(l.script.Segments) == 0 {
		l.addInformationSegments()
	}
	// The count never falls, or it might alternate for ever with the addresses that it shifts.
	l.segmentCount = max(l.segmentCount, len(l.segments))
}

func (l *linker) addInformationSegments() {
	if l.tls.MemSize > 0 {
		l.segments = append(l.segments, l.tls)
	}
	for _, o := range l.loaded {
		if o.kind == elf.SHT_NOTE {
			l.segments = append(l.segments, cover(elf.PT_NOTE, []*output{o}))
		}
	}
	if h := l.frames.section; h != nil && h.live && len(h.Data) > 0 {
		size := uint64(len(h.Data))
		l.segments = append(l.segments, obj.Segment{Type: elf.PT_GNU_EH_FRAME, Flags: elf.PF_R, Addr: h.addr, LoadAddr: h.addr,
			Offset: h.output.offset + h.addr - h.output.addr, FileSize: size, MemSize: size, Align: 4})
	}
	stack := obj.Segment{Type: elf.PT_GNU_STACK, Flags: elf.PF_R | elf.PF_W}
	if l.config.ExecStack {
		stack.Flags |= elf.PF_X
	}
	l.segments = append(l.segments, stack)
}

// groupForLoading divides the loaded sections into segments. Sections that share a page stay together
// whatever their permissions, since a page can be mapped only once.
func (l *linker) groupForLoading() (groups [][]*output) {
	start := 0
	var writable bool
	for i, o := range l.loaded {
		if i > start {
			last := l.loaded[i-1]
			end := last.addr + last.size
			samePage := (end-1)/pageSize == o.addr/pageSize
			zeros := o.kind == elf.SHT_NOBITS
			apart := o.loadAddr-o.addr != last.loadAddr-last.addr && !zeros || obj.IsFar(o.Name) != obj.IsFar(last.Name)
			if apart || !samePage && (o.addr-end >= pageSize || o.has(elf.SHF_WRITE) != writable || last.kind == elf.SHT_NOBITS && !zeros) {
				groups, start, writable = append(groups, l.loaded[start:i]), i, false
			}
		}
		writable = writable || o.has(elf.SHF_WRITE)
	}
	if start < len(l.loaded) {
		groups = append(groups, l.loaded[start:])
	}
	return groups
}

// load places a run of sections in the file, and returns its segment.
func (l *linker) load(r run) obj.Segment {
	first := r.outputs[0]
	offset := l.fileEnd + (first.addr-l.fileEnd)%pageSize
	if r.headers {
		offset = first.addr - l.imageStart
	}
	for _, o := range r.outputs {
		o.offset = offset + o.addr - first.addr
	}
	s := cover(elf.PT_LOAD, r.outputs)
	if r.headers {
		s.Addr, s.LoadAddr, s.Offset, s.FileSize, s.MemSize = s.Addr-offset, s.LoadAddr-offset, 0, s.FileSize+offset, s.MemSize+offset
	}
	if s.Align = pageSize; l.config.WritableText {
		s.Flags |= elf.PF_W
	}
	if obj.IsFar(first.Name) && l.xlen == 32 {
		s.Type = obj.SegmentFar
	}
	if s.FileSize == 0 {
		s.LoadAddr = s.Addr // nothing is copied, and a loader must not clear the image's memory instead
	}
	l.fileEnd = max(l.fileEnd, s.Offset+s.FileSize)
	return s
}

// cover returns the segment that spans some sections.
func cover(kind elf.ProgType, outputs []*output) obj.Segment {
	s := obj.Segment{Type: kind, Flags: elf.PF_R}
	for i, o := range outputs {
		if i == 0 {
			s.Addr, s.LoadAddr, s.Offset = o.addr, o.loadAddr, o.offset
		}
		s.MemSize, s.Align = max(s.MemSize, o.addr+o.size-s.Addr), max(s.Align, o.align)
		if o.kind != elf.SHT_NOBITS {
			s.FileSize = s.MemSize
		}
		if o.has(elf.SHF_WRITE) {
			s.Flags |= elf.PF_W
		}
		if o.has(elf.SHF_EXECINSTR) {
			s.Flags |= elf.PF_X
		}
	}
	return s
}

// buildScriptSegments follows PHDRS. A section that names no segment joins those of the one before it.
func (l *linker) buildScriptSegments(headers bool) {
	members := map[string][]*output{}
	var names []string
	var far []*output
	for _, o := range l.outputs {
		if len(o.Segments) > 0 {
			names = o.Segments
		}
		for _, name := range o.Segments {
			if name != "NONE" && !slices.ContainsFunc(l.script.Segments, func(s script.Segment) bool { return s.Name == name }) {
				l.complain(o.Errorf("%s is assigned to the segment %s, which PHDRS does not declare", o.Name, name))
			}
		}
		if obj.IsFar(o.Name) && o.size > 0 && len(o.Segments) == 0 {
			far = append(far, o)
		} else if o.size > 0 && o.has(elf.SHF_ALLOC) {
			for _, name := range names {
				members[name] = append(members[name], o)
			}
		}
	}
	l.segments = append(l.segments, make([]obj.Segment, len(l.script.Segments))...)
	for _, loads := range [...]bool{true, false} {
		for i, declared := range l.script.Segments {
			if (elf.ProgType(declared.Type) == elf.PT_LOAD) == loads {
				l.segments[i] = l.scriptSegment(declared, members[declared.Name], headers)
			}
		}
	}
	if len(far) > 0 {
		l.segments = append(l.segments, l.load(run{outputs: far}))
	}
}

func (l *linker) scriptSegment(declared script.Segment, outputs []*output, headers bool) (s obj.Segment) {
	kind := elf.ProgType(declared.Type)
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(o *output) bool {
		return kind == elf.PT_LOAD && !o.takesMemory() || kind == elf.PT_TLS && !o.has(elf.SHF_TLS)
	})
	slices.SortStableFunc(outputs, func(a, b *output) int { return cmp.Compare(a.addr, b.addr) })
	switch {
	case kind == elf.PT_PHDR:
		start := obj.HeaderSize(l.xlen, 0)
		size := l.headerSize() - start
		s = obj.Segment{Type: kind, Flags: elf.PF_R, Addr: l.imageStart + start, LoadAddr: l.imageStart + start, Offset: start, FileSize: size, MemSize: size}
	case kind != elf.PT_LOAD:
		s = cover(kind, outputs)
	case len(outputs) > 0:
		s = l.load(run{outputs, declared.Headers && headers && outputs[0] == l.firstOutput()})
	}
	if declared.At != nil {
		s.LoadAddr = l.eval(declared.At).n
	}
	// GNU ld lets FLAGS name what nothing defines, and scripts in use write SHF_ALLOC there. The sections then decide.
	if declared.Flags != nil && l.allDefined(declared.Flags) {
		s.Flags = elf.ProgFlag(l.eval(declared.Flags).n)
	}
	return s
}

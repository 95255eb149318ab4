package link

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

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
	l.images = slices.DeleteFunc(append(l.images[:0], l.loaded...), func(o *output) bool { return o.kind == elf.SHT_NOBITS })
	slices.SortStableFunc(l.images, func(a, b *output) int { return cmp.Compare(a.loadAddr, b.loadAddr) })
	l.rankForLoading()
	headers := false
	if first := l.firstOutput(); first != nil {
		l.imageStart = first.addr
		// -N is for an image that is not paged, so no page of headers goes below the address that a flag gives.
		_, placed := l.startByFlag(first)
		if unpaged := placed && l.config.WritableText; l.wantsHeaders() && !unpaged && min(first.addr, first.loadAddr) >= l.headerSize() {
			l.imageStart, headers = (first.addr-l.headerSize())&^(l.pageSize-1), true
		}
	}
	if len(l.script.Segments) > 0 {
		l.buildScriptSegments(headers)
	} else {
		l.segments = l.loadAll(l.loaded, headers, l.needsOwnPages)
	}
	// What no segment loads still needs a place in the file.
	for _, o := range l.outputs {
		if o.has(elf.SHF_ALLOC) && o.offset == 0 && o.size > 0 {
			if o.offset = l.fileEnd + (o.addr-l.fileEnd)%l.pageSize; o.kind != elf.SHT_NOBITS {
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

// filled returns where a loader writes the section: its contents at the load address, or its zeros where it runs.
func (o *output) filled() uint64 {
	if o.kind == elf.SHT_NOBITS {
		return o.addr
	}
	return o.loadAddr
}

// rankForLoading numbers the sections in the order of the memory that a loader writes them to.
func (l *linker) rankForLoading() {
	order := slices.SortedStableFunc(slices.Values(l.loaded), func(a, b *output) int { return cmp.Compare(a.filled(), b.filled()) })
	for i, o := range order {
		o.loadRank = i
	}
}

// wipesImage reports whether o is zeros that run where another section is loaded. Start-up code clears them
// once it has copied that section away, and a loader must not.
func (l *linker) wipesImage(o *output) bool {
	if o.kind != elf.SHT_NOBITS {
		return false
	}
	i := sort.Search(len(l.images), func(i int) bool { return l.images[i].loadAddr+l.images[i].size > o.addr })
	return i < len(l.images) && l.images[i].loadAddr < o.addr+o.size
}

// canShareSegment reports whether one segment may hold last and then o. A loader writes all of a segment, gaps
// included, so no other section may be loaded between the two.
func canShareSegment(last, o *output) bool {
	sameDistance := o.filled()-o.addr == last.filled()-last.addr
	return sameDistance && o.loadRank == last.loadRank+1 && obj.IsFar(o.Name) == obj.IsFar(last.Name)
}

// needsOwnPages reports whether o is better off in a new segment than after last, in one that may be writable.
// Sections that share a page stay together whatever their permissions, since a page can be mapped only once.
func (l *linker) needsOwnPages(last, o *output, writable bool) bool {
	end := last.addr + last.size
	if samePage := (end-1)/l.pageSize == o.addr/l.pageSize; samePage {
		return false
	}
	wouldStoreZeros := last.kind == elf.SHT_NOBITS && o.kind != elf.SHT_NOBITS
	return o.addr-end >= l.pageSize || o.has(elf.SHF_WRITE) != writable || wouldStoreZeros
}

// loadAll makes the fewest segments that load some sections, which are in order of address, without
// harm to any other. It also starts one wherever split says so.
func (l *linker) loadAll(outputs []*output, headers bool, split func(last, o *output, writable bool) bool) (segments []obj.Segment) {
	outputs = slices.DeleteFunc(slices.Clone(outputs), l.wipesImage)
	for len(outputs) > 0 {
		n, writable := 1, outputs[0].has(elf.SHF_WRITE)
		for ; n < len(outputs) && canShareSegment(outputs[n-1], outputs[n]) && !split(outputs[n-1], outputs[n], writable); n++ {
			writable = writable || outputs[n].has(elf.SHF_WRITE)
		}
		segments = append(segments, l.load(run{outputs[:n], headers && outputs[0] == l.firstOutput()}))
		outputs = outputs[n:]
	}
	return segments
}

// load places a run of sections in the file, and returns its segment.
func (l *linker) load(r run) obj.Segment {
	first := r.outputs[0]
	offset := l.fileEnd + (first.addr-l.fileEnd)%l.pageSize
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
	if s.Align = l.pageSize; l.config.WritableText {
		s.Flags |= elf.PF_W
	}
	if obj.IsFar(first.Name) && l.xlen == 32 {
		s.Type = obj.SegmentFar
	}
	l.fileEnd = max(l.fileEnd, s.Offset+s.FileSize)
	return s
}

// cover returns the segment that spans some sections.
func cover(kind elf.ProgType, outputs []*output) obj.Segment {
	s := obj.Segment{Type: kind, Flags: elf.PF_R}
	for i, o := range outputs {
		if i == 0 {
			s.Addr, s.LoadAddr, s.Offset = o.addr, o.filled(), o.offset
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

// buildScriptSegments follows PHDRS. A section that names no segment joins those of the one before it,
// or at the start, of the first that names any.
func (l *linker) buildScriptSegments(headers bool) {
	members := map[string][]*output{"NONE": nil}
	for _, declared := range l.script.Segments {
		members[declared.Name] = nil
	}
	var names []string
	if i := slices.IndexFunc(l.outputs, func(o *output) bool { return len(o.Segments) > 0 }); i >= 0 {
		names = l.outputs[i].Segments
	}
	var far []*output
	for _, o := range l.outputs {
		if len(o.Segments) > 0 {
			names = o.Segments
		}
		for _, name := range o.Segments {
			if _, declared := members[name]; !declared {
				l.complain(o.Errorf("%s is assigned to the segment %s, which PHDRS does not declare", o.Name, name))
			}
		}
		switch {
		case o.size == 0 || !o.has(elf.SHF_ALLOC):
		case obj.IsFar(o.Name) && len(o.Segments) == 0:
			far = append(far, o)
		case names == nil:
			l.complain(o.Errorf("%s is in none of the segments that PHDRS declares", o.Name).Notef("name one after the section, as in :%s", l.script.Segments[0].Name))
		default:
			for _, name := range names {
				members[name] = append(members[name], o)
			}
		}
	}
	// The other kinds of segment describe what the loading ones have placed in the file.
	made := make([][]obj.Segment, len(l.script.Segments))
	for _, loads := range [...]bool{true, false} {
		for i, declared := range l.script.Segments {
			if (elf.ProgType(declared.Type) == elf.PT_LOAD) == loads {
				made[i] = l.scriptSegments(declared, members[declared.Name], headers)
			}
		}
	}
	l.segments = append(slices.Concat(made...), l.loadAll(far, false, lieFarApart)...)
}

// lieFarApart splits even a segment that PHDRS declares, where the file would otherwise hold a whole gap between two memories.
func lieFarApart(last, o *output, _ bool) bool {
	const maxGap = 1 << 20
	return o.addr-(last.addr+last.size) >= maxGap
}

// scriptSegments makes an entry of PHDRS. That is one segment, unless its sections cannot be loaded as one.
func (l *linker) scriptSegments(declared script.Segment, outputs []*output, headers bool) []obj.Segment {
	kind := elf.ProgType(declared.Type)
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(o *output) bool {
		return kind == elf.PT_LOAD && !o.takesMemory() || kind == elf.PT_TLS && !o.has(elf.SHF_TLS)
	})
	slices.SortStableFunc(outputs, func(a, b *output) int { return cmp.Compare(a.addr, b.addr) })
	segments := make([]obj.Segment, 1)
	switch kind {
	case elf.PT_PHDR:
		start := obj.HeaderSize(l.xlen, 0)
		size := l.headerSize() - start
		segments[0] = obj.Segment{Type: kind, Flags: elf.PF_R, Addr: l.imageStart + start, LoadAddr: l.imageStart + start, Offset: start, FileSize: size, MemSize: size}
	case elf.PT_LOAD:
		if loads := l.loadAll(outputs, declared.Headers && headers, lieFarApart); len(loads) > 0 {
			segments = loads
		}
	default:
		segments[0] = cover(kind, outputs)
	}
	var shift uint64
	if declared.At != nil {
		shift = l.evalAbsolute(declared.At) - segments[0].LoadAddr
	}
	for i := range segments {
		segments[i].LoadAddr += shift
		// GNU ld lets FLAGS name what nothing defines, and scripts in use write SHF_ALLOC there. The sections then decide.
		if declared.Flags != nil && l.allDefined(declared.Flags) {
			segments[i].Flags = elf.ProgFlag(l.evalAbsolute(declared.Flags))
		}
	}
	return segments
}

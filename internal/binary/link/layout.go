package link

import (
	"cmp"
	"debug/elf"
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// layout is the state of a pass over the script.
type layout struct {
	pass              int
	dot               uint64
	current, previous *output // previous is the last one that takes up memory
	loadOffsets       map[*region]uint64
	fill              []byte
	trace             []uint64 // every result of the pass, to compare with the next
	complaints        diag.List

	relaxable    []*section
	loaded       []*output // those that take up memory, by address
	loadHeaders  *bool
	fileEnd      uint64
	segmentCount int
	imageStart   uint64
	tls          obj.Segment
}

// patch is bytes that the script itself puts in a section: pattern, repeated up to size.
type patch struct {
	offset, size uint64
	pattern      []byte
}

const (
	maxPasses       = 64
	shrinkingPasses = 8
)

// layOut assigns addresses. Forward references, the size of the headers and relaxation all feed on the
// result, so it runs the script until nothing changes.
func (l *linker) layOut() error {
	var last []uint64
	for l.pass = 1; l.pass <= maxPasses; l.pass++ {
		l.runScript()
		l.buildSegments()
		for _, b := range l.builtins {
			l.setSymbol(b.global, b.value())
		}
		l.trace = append(l.trace, uint64(l.segmentCount))
		if relaxed := l.relax(l.pass > shrinkingPasses); !relaxed && slices.Equal(l.trace, last) {
			l.checkRegions()
			l.checkAddresses()
			for _, d := range l.complaints {
				l.report(d)
			}
			return nil
		}
		last, l.trace = l.trace, last[:0]
	}
	return errorf("the layout does not settle: an address in the linker script depends on itself")
}

// complain notes an error that counts only if this pass is the last.
func (l *linker) complain(d *diag.Diagnostic) { l.complaints = append(l.complaints, d) }

func (l *linker) runScript() {
	l.dot, l.previous, l.complaints, l.loadOffsets = 0, nil, nil, map[*region]uint64{}
	for _, r := range l.regions {
		r.used, r.peak = 0, 0
	}
	for _, st := range l.steps {
		l.run(st)
	}
}

func (l *linker) run(st step) {
	switch c := st.command.(type) {
	case *script.Assign:
		if c.Name == script.Dot {
			l.moveDot(c)
		} else if !c.Provide || l.provided[c] {
			l.setSymbol(l.globals[c.Name], l.eval(c.Value))
		}
	case *script.Assert:
		if l.eval(c.Condition).n == 0 {
			l.complain(c.Errorf("%s", c.Message))
		}
	case *script.Region:
		r := l.region(c.Name)
		r.origin, r.length = l.eval(c.Origin).n, l.eval(c.Length).n
		l.trace = append(l.trace, r.origin, r.length)
	case *script.Output:
		l.placeOutput(st.output)
	case *script.Input:
		l.placeInputs(st.sections)
	case *script.Data:
		bytes := le.AppendUint64(nil, l.eval(c.Value).n)[:c.Size]
		l.current.patches = append(l.current.patches, patch{l.dot - l.current.addr, uint64(c.Size), bytes})
		l.dot += uint64(c.Size)
	case *script.Fill:
		l.setFill(c.Value)
	}
}

func (l *linker) setSymbol(g *global, v value) {
	a := g.assigned
	a.value, a.Value, a.pass = v, v.n, l.pass
	l.trace = append(l.trace, v.n)
}

func (l *linker) moveDot(a *script.Assign) {
	v := l.eval(a.Value)
	if l.current == nil {
		l.dot = v.n
		return
	}
	if !v.isAddress && v.output == nil {
		v.n += l.current.addr // inside a section, a plain number counts from its start
	}
	if v.n < l.dot {
		l.complain(a.Errorf("the location counter would move back, from %#x to %#x", l.dot, v.n))
		return
	}
	l.advance(v.n)
}

// advance moves on within the current section, filling the gap.
func (l *linker) advance(to uint64) {
	if l.fill != nil && to > l.dot {
		l.current.patches = append(l.current.patches, patch{l.dot - l.current.addr, to - l.dot, l.fill})
	}
	l.dot = to
}

// setFill takes a hexadecimal number at its written length, and any other value as four bytes; high byte first.
func (l *linker) setFill(e *script.Expr) {
	size := 4
	if e.Digits > 0 {
		size = min((e.Digits+1)/2, 8)
	}
	l.fill = le.AppendUint64(nil, l.eval(e).n)[:size]
	slices.Reverse(l.fill)
}

func (l *linker) placeInputs(sections []*section) {
	var subAlign uint64
	if l.current.SubAlign != nil {
		subAlign = l.eval(l.current.SubAlign).n
	}
	for _, s := range sections {
		l.advance(roundUp(l.dot, cmp.Or(subAlign, s.Align)))
		s.addr = l.dot
		l.dot += s.size()
	}
}

// takesMemory reports whether later sections must avoid this one. Each thread has its own .tbss, elsewhere.
func (o *output) takesMemory() bool {
	return o.has(elf.SHF_ALLOC) && (o.kind != elf.SHT_NOBITS || !o.has(elf.SHF_TLS))
}

func (l *linker) placeOutput(o *output) {
	before := l.dot
	unaligned, explicit := l.startAddress(o)
	l.placeLoadAddress(o, o.addr-unaligned, explicit)
	l.dot, l.current, l.fill, o.patches = o.addr, o, nil, o.patches[:0]
	if o.Fill != nil {
		l.setFill(o.Fill)
	}
	for _, st := range o.steps {
		l.run(st)
	}
	o.size, l.current = l.dot-o.addr, nil
	l.trace = append(l.trace, o.addr, o.loadAddr, o.size)
	if !o.takesMemory() || o.size == 0 && !o.hasInputs && o.region == nil && o.Addr != nil && o.addr == 0 {
		l.dot = before // the second case is a debug section that the script lists and no input has
		return
	}
	if o.size > 0 {
		l.previous = o
	}
	o.region.occupy(o.addr + o.size)
	if o.kind != elf.SHT_NOBITS && o.loadRegion != o.region {
		o.loadRegion.occupy(o.loadAddr + o.size)
	}
}

func (r *region) occupy(end uint64) {
	if r != nil && end >= r.origin {
		r.used = end - r.origin
		r.peak = max(r.peak, r.used)
	}
}

// startAddress sets o.addr, and returns what it was before alignment.
func (l *linker) startAddress(o *output) (unaligned uint64, explicit bool) {
	o.align = o.inputAlign
	if o.Align != nil {
		if align := l.eval(o.Align).n; align&(align-1) == 0 && align <= maxAlign {
			o.align = max(o.align, align)
		} else {
			l.complain(o.Align.Errorf("the alignment of %s, %d, is not a power of two up to %d", o.Name, align, maxAlign))
		}
	}
	if o.has(elf.SHF_TLS) && (l.previous == nil || !l.previous.has(elf.SHF_TLS)) {
		o.align = max(o.align, l.tls.Align) // the block starts as aligned as any of its parts
	}
	start, explicit := l.config.SectionStarts[o.Name]
	switch {
	case explicit:
	case o.Addr != nil:
		start, explicit = l.eval(o.Addr).n, true
	case !o.has(elf.SHF_ALLOC) && !o.NoAlloc:
		start = 0
	case o.region != nil:
		start = o.region.origin + o.region.used
	default:
		start = l.dot
	}
	if o.has(elf.SHF_TLS) && !explicit {
		for _, other := range l.outputs[:slices.Index(l.outputs, o)] {
			if other.has(elf.SHF_TLS) && !other.takesMemory() {
				start = max(start, other.addr+other.size)
			}
		}
	}
	if o.addr = start; !explicit || o.Align != nil {
		o.addr = obj.AlignUp(start, o.align)
	}
	return start, explicit
}

// placeLoadAddress sets o.loadAddr. Unless told otherwise, a section lies as far from its load address as the last one in its region.
func (l *linker) placeLoadAddress(o *output, padding uint64, explicit bool) {
	switch r := o.loadRegion; {
	case o.At != nil:
		o.loadAddr = l.eval(o.At).n
	case r != nil && r != o.region && o.AlignWithInput:
		o.loadAddr = r.origin + r.used + padding
	case r != nil && r != o.region:
		o.loadAddr = obj.AlignUp(r.origin+r.used, o.align)
	case r != nil || explicit || !o.has(elf.SHF_ALLOC):
		o.loadAddr = o.addr
	default:
		o.loadAddr = o.addr + l.loadOffsets[o.region]
	}
	if o.has(elf.SHF_ALLOC) && (o.hasInputs || o.At != nil || o.loadRegion != nil) {
		l.loadOffsets[o.region] = o.loadAddr - o.addr
	}
}

func (l *linker) checkRegions() {
	overflowed := map[*region]bool{}
	check := func(o *output, r *region, start uint64) {
		switch {
		case r == nil || overflowed[r]:
		case start < r.origin:
			l.complain(o.Errorf("%s starts at %#x, below the region %s", o.Name, start, r.Name))
		case start+o.size-r.origin > r.length:
			overflowed[r] = true
			l.complain(o.Errorf("%s does not fit in the region %s, which overflows by %d bytes", o.Name, r.Name, r.peak-r.length))
		}
	}
	for _, o := range l.outputs {
		if o.size > 0 && o.takesMemory() {
			if check(o, o.region, o.addr); o.kind != elf.SHT_NOBITS {
				check(o, o.loadRegion, o.loadAddr)
			}
		}
	}
}

func (l *linker) checkAddresses() {
	var placed []*output
	for _, o := range l.outputs {
		if o.size == 0 || !o.takesMemory() {
			continue
		}
		end := max(o.addr, o.loadAddr) + o.size
		if end < o.size || l.xlen == 32 && end > 1<<32 && !obj.IsFar(o.Name) {
			l.complain(o.Errorf("%s, at %#x and %d bytes long, lies past the end of the address space", o.Name, o.addr, o.size))
		}
		placed = append(placed, o)
	}
	checkOverlap := func(what string, start func(*output) uint64) bool {
		slices.SortStableFunc(placed, func(a, b *output) int { return cmp.Compare(start(a), start(b)) })
		for i := 1; i < len(placed); i++ {
			if a, b := placed[i-1], placed[i]; start(b)-start(a) < a.size {
				l.complain(b.Errorf("the %s of %s [%#x, %#x) and %s [%#x, %#x) overlap", what,
					a.Name, start(a), start(a)+a.size, b.Name, start(b), start(b)+b.size))
				return false
			}
		}
		return true
	}
	if checkOverlap("addresses", func(o *output) uint64 { return o.addr }) {
		placed = slices.DeleteFunc(placed, func(o *output) bool { return o.kind == elf.SHT_NOBITS })
		checkOverlap("load addresses", func(o *output) uint64 { return o.loadAddr })
	}
}

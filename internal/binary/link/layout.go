package link

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// layout is the state of a pass over the script.
type layout struct {
	pass              int
	dot               uint64
	current, previous *output // previous is the last one that takes up memory
	lastThreadLocal   *output
	anywhere          region // holds the sections that lie in no region of MEMORY
	fill              []byte
	trace             []uint64 // every result of the pass, to compare with the next
	complaints        diag.List

	loaded       []*output // those that take up memory, by address
	images       []*output // those of them that have contents, by load address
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
			v := b.value()
			l.setSymbol(b.global, v, v.base)
		}
		l.trace = append(l.trace, uint64(l.segmentCount))
		if relaxed := l.relax(l.pass > shrinkingPasses); !relaxed && slices.Equal(l.trace, last) {
			l.checkRegions()
			l.checkAddresses()
			l.checkThreadLocals()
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
	l.dot, l.lastThreadLocal, l.previous, l.complaints, l.anywhere = 0, nil, nil, nil, region{}
	for _, r := range l.regions {
		r.next, r.peak, r.last = r.origin, 0, nil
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
		} else if l.isActive(c) {
			l.assign(c)
		}
		if l.current == nil {
			l.anywhere.next = l.dot
		}
	case *script.Assert:
		if l.eval(c.Condition).n == 0 {
			l.complain(c.Errorf("%s", c.Message))
		}
	case *script.Region:
		r := l.memory[c.Name]
		r.origin, r.length = l.evalAbsolute(c.Origin), l.evalAbsolute(c.Length)
		if r.peak == 0 {
			r.next = r.origin
		}
		l.trace = append(l.trace, r.origin, r.length)
	case *script.Output:
		l.placeOutput(st.output)
	case *script.Input:
		l.placeInputs(st.sections)
	case *script.Data:
		bytes := le.AppendUint64(nil, l.evalAbsolute(c.Value))[:c.Size]
		l.current.patches = append(l.current.patches, patch{l.dot - l.current.addr, uint64(c.Size), bytes})
		l.dot += uint64(c.Size)
	case *script.Fill:
		l.setFill(c.Value)
	}
}

// isActive reports whether an assignment takes effect: a PROVIDE does only if its symbol is wanted.
func (l *linker) isActive(a *script.Assign) bool { return !a.Provide || l.provided[a] }

func (l *linker) assign(a *script.Assign) {
	v := l.evalAssigned(a.Value)
	home := v.base
	if home == nil && a.Value.Op != "ABSOLUTE" {
		// A symbol that marks a place between sections is listed with the one before it.
		a.Value.Walk(func(e *script.Expr) {
			if e.Op == script.OpSymbol && e.Name == script.Dot {
				home = cmp.Or(l.current, l.previous)
			}
		})
	}
	l.setSymbol(l.globals[a.Name], v, home)
}

func (l *linker) setSymbol(g *global, v value, home *output) {
	a := g.assigned
	a.value, a.Value, a.home, a.pass = v, v.address(), home, l.pass
	l.trace = append(l.trace, a.Value)
}

func (l *linker) moveDot(a *script.Assign) {
	switch to := l.evalAssigned(a.Value).address(); {
	case l.current == nil:
		l.dot = to
	case to < l.dot:
		l.complain(a.Errorf("the location counter would move back, from %#x to %#x", l.dot, to))
	default:
		l.advance(to)
	}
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
	l.fill = le.AppendUint64(nil, l.evalAbsolute(e))[:size]
	slices.Reverse(l.fill)
}

func (l *linker) placeInputs(sections []*section) {
	for _, s := range sections {
		l.advance(roundUp(l.dot, cmp.Or(l.current.subAlign, s.Align)))
		s.addr = l.dot
		l.dot += s.size()
	}
}

// takesMemory reports whether later sections must avoid this one. Each thread has its own .tbss, elsewhere.
func (o *output) takesMemory() bool {
	return o.has(elf.SHF_ALLOC) && (o.kind != elf.SHT_NOBITS || !o.has(elf.SHF_TLS))
}

// placeOutput gives a section its two addresses, and runs its commands.
func (l *linker) placeOutput(o *output) {
	before := l.dot
	if o.region == nil && !o.isMere() {
		o.region = o.suitedRegion
	}
	r := cmp.Or(o.region, &l.anywhere)
	align, padding := l.placeStart(o, r)
	l.dot, l.current, l.fill, o.patches = o.addr, o, nil, o.patches[:0]
	if o.Fill != nil {
		l.setFill(o.Fill)
	}
	for _, st := range o.steps {
		l.run(st)
	}
	o.size, l.current = l.dot-o.addr, nil
	o.hadSize = o.hadSize || o.size > 0
	l.placeLoadAddress(o, r, align, padding)
	l.trace = append(l.trace, o.addr, o.loadAddr, o.size)

	// GNU ld first places the section without regard to SUBALIGN, and counts the padding that this leaves as contents.
	realigned := o.hasInputs && o.subAlign > o.inputAlign && obj.AlignUp(o.addr-padding, max(o.inputAlign, o.statedAlign))%o.subAlign != 0
	isEmpty := o.size == 0 && !o.marksPlace && !realigned
	if isEmpty || o.isDebug() {
		l.dot = before // it is not in memory, so its address and alignment move nothing
		return
	}
	if o.has(elf.SHF_TLS) {
		l.lastThreadLocal = o
	}
	if o.isMere() || !o.has(elf.SHF_ALLOC) {
		return
	}
	if !o.takesMemory() {
		l.dot = o.addr
	} else if o.size > 0 {
		l.previous = o
	}
	size := l.dot - o.addr
	r.occupy(o.addr + size)
	if o.loadsApart() {
		o.loadRegion.occupy(o.loadAddr + size)
	}
}

// isDebug reports whether the section is debug information, whose references to itself are offsets only if it lies at zero.
func (o *output) isDebug() bool { return !o.has(elf.SHF_ALLOC) && strings.HasPrefix(o.Name, ".debug") }

// isMere reports whether the section has nothing but assignments that take no room. Its symbols get a place, but no region is moved on.
func (o *output) isMere() bool { return !o.hasInputs && !o.hadSize }

// loadsApart reports whether the section takes room in a region other than the one that it runs in.
// With ALIGN_WITH_INPUT even zeros do, so that both regions advance in step.
func (o *output) loadsApart() bool {
	return o.loadRegion != nil && o.loadRegion != o.region && (o.kind != elf.SHT_NOBITS || o.AlignWithInput)
}

func isAlignment(n uint64) bool { return n&(n-1) == 0 && n <= maxAlign }

// alignment computes the ALIGN or SUBALIGN of a section, which is zero if the script gives none.
func (l *linker) alignment(o *output, e *script.Expr) uint64 {
	if e == nil {
		return 0
	}
	align := l.evalAbsolute(e)
	if !isAlignment(align) {
		l.complain(e.Errorf("the alignment of %s, %d, is not a power of two up to %d", o.Name, align, maxAlign))
		return 0
	}
	return align
}

// placeStart sets o.addr. It returns the alignment that it applied, and how far that moved the section.
func (l *linker) placeStart(o *output, r *region) (align, padding uint64) {
	o.statedAlign, o.subAlign = l.alignment(o, o.Align), l.alignment(o, o.SubAlign)
	if o.align = max(o.inputAlign, o.statedAlign); o.hasInputs {
		o.align = max(o.align, o.subAlign)
	}
	before := l.lastThreadLocal
	if o.has(elf.SHF_TLS) && before == nil {
		o.align = max(o.align, l.tls.Align) // the block starts as aligned as any of its parts
	}
	// A given address is aligned only as the script says, not as the contents would like.
	start, given := l.startByFlag(o)
	switch align = o.statedAlign; {
	case given:
	case o.Addr != nil:
		start = l.evalAbsolute(o.Addr)
	case o.isDebug():
		start = 0
	case o.has(elf.SHF_TLS) && before != nil && !before.takesMemory():
		start, align = max(r.next, before.addr+before.size), o.align // that .tbss did not move the region on
	default:
		start, align = r.next, o.align
	}
	o.addr = obj.AlignUp(start, align)
	return align, o.addr - start
}

// placeLoadAddress sets o.loadAddr. r is the region that the section runs in; align and padding are what placeStart returned.
func (l *linker) placeLoadAddress(o *output, r *region, align, padding uint64) {
	switch to, last := o.loadRegion, r.last; {
	case o.At != nil:
		o.loadAddr = l.evalAbsolute(o.At)
	case to != nil && o.AlignWithInput:
		o.loadAddr = to.next + padding
	case to == r:
		o.loadAddr = obj.AlignUp(to.next, align)
	case to != nil:
		// The copy is only read by start-up code, so the alignment of the contents does not bind it.
		o.loadAddr = obj.AlignUp(to.next, o.statedAlign)
	case last == nil, o.isMere(), !o.has(elf.SHF_ALLOC), o.size > 0 && o.addr+o.size <= last.addr:
		o.loadAddr = o.addr
	default:
		// The section lies as far from its load address as the last one in its region.
		o.loadAddr = obj.AlignUp(o.addr+last.loadAddr-last.addr, align)
	}
	if o.takesMemory() && o.loadRegion == nil && o.setsLoadDistance(r.last, padding) {
		r.last = o
	}
}

// setsLoadDistance reports whether the next section of the region follows o rather than last, which may be nil.
// An empty section does unless it adds nothing, or lies behind.
func (o *output) setsLoadDistance(last *output, padding uint64) bool {
	switch {
	case o.size > 0:
		return true
	case o.isMere():
		return false
	case last == nil:
		return o.addr != o.loadAddr
	case o.marksPlace:
		return o.addr >= last.addr
	}
	return o.addr-padding >= last.addr // it is left out, so its alignment does not count
}

func (l *linker) checkAddresses() {
	for _, o := range l.loaded {
		end := max(o.addr, o.loadAddr) + o.size
		wraps := end < o.size
		passes32Bits := l.xlen == 32 && end > 1<<32 && !obj.IsFar(o.Name)
		if wraps || passes32Bits {
			l.complain(o.Errorf("%s, at %#x and %d bytes long, lies past the end of the address space", o.Name, o.addr, o.size))
		}
	}
	// Overlays start at one address, and are loaded apart.
	areOverlays := func(a, b *output) bool { return a.addr == b.addr && a.loadAddr != b.loadAddr }
	if l.checkOverlap("addresses", l.loaded, func(o *output) uint64 { return o.addr }, areOverlays) {
		l.checkOverlap("load addresses", l.images, func(o *output) uint64 { return o.loadAddr }, func(_, _ *output) bool { return false })
	}
}

// checkOverlap reports whether sections, which are in order of start, lie apart.
func (l *linker) checkOverlap(what string, sections []*output, start func(*output) uint64, allowed func(a, b *output) bool) bool {
	var a *output // the one that reaches furthest so far
	for _, b := range sections {
		if a != nil && start(b)-start(a) < a.size && !allowed(a, b) {
			l.complain(b.Errorf("the %s of %s [%#x, %#x) and %s [%#x, %#x) overlap", what,
				a.Name, start(a), start(a)+a.size, b.Name, start(b), start(b)+b.size))
			return false
		}
		if a == nil || start(b)+b.size > start(a)+a.size {
			a = b
		}
	}
	return true
}

// checkThreadLocals refuses a section among the thread-local ones, since each thread would get a copy of it in place of zeros.
// It also refuses an overlap among them, which the check of addresses misses because .tbss takes no memory.
func (l *linker) checkThreadLocals() {
	var first, between *output
	for _, o := range l.outputs {
		switch {
		case o.size == 0 || !o.has(elf.SHF_ALLOC):
		case o.has(elf.SHF_TLS) && between != nil:
			l.complain(o.Errorf("%s lies between the thread-local sections %s and %s", between.Name, first.Name, o.Name))
			return
		case o.has(elf.SHF_TLS) && first != nil && o.addr < first.addr+first.size && first.addr < o.addr+o.size:
			l.complain(o.Errorf("the thread-local sections %s and %s overlap, at %#x", first.Name, o.Name, max(first.addr, o.addr)).
				Notef("place both in one region"))
			return
		case o.has(elf.SHF_TLS):
			first = o
		case first != nil:
			between = o
		}
	}
}

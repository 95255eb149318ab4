package bare

// The map of a PLIC, by its specification. A context is a hart in one mode; there is no supervisor
// mode, but start-up code may set its context too.
const (
	pendingOffset                = 0x1000
	enableOffset, enableStride   = 0x2000, 0x80
	contextOffset, contextStride = 0x200000, 0x1000
	thresholdOffset, claimOffset = 0, 4

	sources, sourceWords     = 96, sources / 32
	machineContext, contexts = 0, 2
	priorityMask             = 7
)

// sourceSet has a bit for each source of interrupts.
type sourceSet [sourceWords]uint32

func (s *sourceSet) has(source int) bool { return s[source/32]>>(source%32)&1 != 0 }

func (s *sourceSet) set(source int, on bool) {
	if s[source/32] &^= 1 << (source % 32); on {
		s[source/32] |= 1 << (source % 32)
	}
}

// plic chooses among external interrupts. A source is pending while its line is up, unless it has been claimed.
type plic struct {
	priority       [sources]uint32
	lines, claimed sourceSet
	enabled        [contexts]sourceSet
	threshold      [contexts]uint32
}

func (p *plic) setLine(source int, up bool) { p.lines.set(source, up) }

// best returns the source that a context would get by a claim, or 0. Of equals the lowest wins.
func (p *plic) best(context int) (best int) {
	if p.lines == (sourceSet{}) {
		return 0
	}
	highest := p.threshold[context]
	for source := 1; source < sources; source++ {
		if p.lines.has(source) && !p.claimed.has(source) && p.enabled[context].has(source) && p.priority[source] > highest {
			best, highest = source, p.priority[source]
		}
	}
	return best
}

// register returns the register at an offset that merely holds a value, with its writable bits, or nil.
func (p *plic) register(offset uint64) (register *uint32, writable uint32) {
	enable, context := offset-enableOffset, offset-contextOffset
	switch {
	case offset > 0 && offset < 4*sources:
		return &p.priority[offset/4], priorityMask
	case enable < contexts*enableStride && enable%enableStride < 4*sourceWords:
		return &p.enabled[enable/enableStride][enable%enableStride/4], ^uint32(0)
	case context < contexts*contextStride && context%contextStride == thresholdOffset:
		return &p.threshold[context/contextStride], priorityMask
	}
	return nil, 0
}

// claimer returns the context whose register for claims lies at an offset, if there is one.
func claimer(offset uint64) (context int, ok bool) {
	offset -= contextOffset
	return int(offset / contextStride), offset < contexts*contextStride && offset%contextStride == claimOffset
}

func (p *plic) load(offset uint64, size int) (uint64, bool) {
	if size != 4 {
		return 0, false
	}
	if register, _ := p.register(offset); register != nil {
		return uint64(*register), true
	}
	if word := (offset - pendingOffset) / 4; word < sourceWords {
		return uint64(p.lines[word] &^ p.claimed[word]), true
	}
	context, ok := claimer(offset)
	if !ok {
		return 0, true
	}
	source := p.best(context)
	p.claimed.set(source, source != 0)
	return uint64(source), true
}

func (p *plic) store(offset uint64, size int, value uint64) bool {
	if size != 4 {
		return false
	}
	if register, writable := p.register(offset); register != nil {
		*register = uint32(value) & writable
	} else if _, completes := claimer(offset); completes && value < sources {
		p.claimed.set(int(value), false)
	}
	return true
}

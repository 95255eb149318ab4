package link

import (
	"debug/elf"

	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// region is an entry of MEMORY.
type region struct {
	*script.Region
	origin, length uint64

	next uint64  // the end of the last section placed in it
	peak uint64  // the most bytes from the origin that were ever taken
	last *output // the section whose distance from its load address the next one takes over
}

func (r *region) occupy(end uint64) {
	if r.next = end; end >= r.origin {
		r.peak = max(r.peak, end-r.origin)
	}
}

// attributeTraits are what the letters of a region's attributes ask for.
var attributeTraits = map[rune]traits{'a': allocated, 'r': readOnly, 'w': holdsData, 'x': executable, 'i': stored, 'l': stored}

// accepts applies attributes such as "rx" or "w!x".
func (r *region) accepts(t traits) bool {
	if !t.has(readOnly | executable) {
		t |= holdsData
	}
	var wanted, unwanted traits
	this, other := &wanted, &unwanted
	for _, letter := range r.Attributes {
		if letter == '!' {
			this, other = other, this
		}
		*this |= attributeTraits[letter]
	}
	return t.has(wanted) && !t.has(unwanted)
}

func (l *linker) declareRegions() error {
	l.memory = map[string]*region{}
	for _, command := range l.script.Commands {
		c, ok := command.(*script.Region)
		if !ok {
			continue
		}
		if l.memory[c.Name] != nil {
			return c.Errorf("MEMORY declares the region %s twice", c.Name)
		}
		l.memory[c.Name] = &region{Region: c}
		l.regions = append(l.regions, l.memory[c.Name])
	}
	for _, alias := range l.script.Aliases {
		switch {
		case l.memory[alias.Name] != nil:
			return alias.Errorf("there is already a region called %s", alias.Name)
		case l.memory[alias.Region] == nil:
			return alias.Errorf("MEMORY declares no region %s", alias.Region)
		}
		l.memory[alias.Name] = l.memory[alias.Region]
	}
	return nil
}

// startByFlag returns the address that the command line gives a section. Of several with one name, the first gets it.
func (l *linker) startByFlag(o *output) (start uint64, given bool) {
	start, given = l.config.SectionStarts[o.Name]
	return start, given && l.byName[o.Name] == o
}

func (l *linker) hasAddress(o *output) bool {
	_, given := l.startByFlag(o)
	return given || o.Addr != nil
}

// assignRegions decides where each output section runs and is loaded.
func (l *linker) assignRegions() error {
	if err := l.declareRegions(); err != nil {
		return err
	}
	var previous *output
	for _, o := range l.outputs {
		o.region, o.loadRegion = l.memory[o.Region], l.memory[o.LoadRegion]
		switch {
		case o.region == nil && o.Region != "":
			return o.Errorf("%s is placed in the region %s, which MEMORY does not declare", o.Name, o.Region)
		case o.loadRegion == nil && o.LoadRegion != "":
			return o.Errorf("%s is loaded in the region %s, which MEMORY does not declare", o.Name, o.LoadRegion)
		case l.hasAddress(o):
		case o.region == nil && o.loadRegion != nil:
			o.region = o.loadRegion
		case o.loadRegion == nil && o.At == nil && previous != nil && previous.region == o.region:
			o.loadRegion = previous.loadRegion
		}
		previous = o
	}
	// Only now do attributes count: a load region is passed on between sections that name the same region.
	byTraits := map[traits]*region{}
	for _, o := range l.outputs {
		if !l.needsRegion(o) {
			continue
		}
		t := o.traits | allocated
		// GNU ld takes .text for read-only whatever it holds, and with -N for writable.
		if o == l.byName[".text"] {
			if t |= readOnly; l.config.WritableText {
				t &^= readOnly
			}
		}
		if _, known := byTraits[t]; !known {
			byTraits[t] = l.regionFor(t)
		}
		o.suitedRegion = byTraits[t]
	}
	return nil
}

// needsRegion reports whether a section takes memory and nothing yet says where.
func (l *linker) needsRegion(o *output) bool {
	return o.region == nil && !l.hasAddress(o) && o.has(elf.SHF_ALLOC) && !obj.IsFar(o.Name)
}

func (l *linker) regionFor(t traits) *region {
	for _, r := range l.regions {
		if r.accepts(t) {
			return r
		}
	}
	return nil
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
		isPlaced := o.size != 0 || o.marksPlace && o.hasInputs
		if !isPlaced || !o.takesMemory() {
			continue
		}
		if len(l.regions) > 0 && l.needsRegion(o) {
			l.warn(o.Errorf("no region of MEMORY is given for %s, and none has attributes that suit it, so it lies at %#x", o.Name, o.addr).
				Notef("place it with >%s or the like", l.regions[0].Name))
		}
		if check(o, o.region, o.addr); o.loadsApart() {
			check(o, o.loadRegion, o.loadAddr)
		}
	}
}

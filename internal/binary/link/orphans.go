package link

import (
	"debug/elf"
	"slices"
	"strings"

	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// An orphan is an input section that no command of the script matches. It joins the output section of its
// name, or else starts one after the output section that is most like it. Scripts are written against
// GNU ld and come to depend on its choices, so this file makes the same ones.

// OrphanHandling is what --orphan-handling asks for.
type OrphanHandling uint8

// The ways to handle an orphan.
const (
	PlaceOrphans OrphanHandling = iota
	WarnOfOrphans
	RefuseOrphans
	DiscardOrphans
)

var orphanHandlings = [...]string{PlaceOrphans: "place", WarnOfOrphans: "warn", RefuseOrphans: "error", DiscardOrphans: "discard"}

// farBase is where globals of address space 1 start, unless a script places them.
const farBase = 1 << 32

// class is a kind of orphan. Those of one class follow each other.
type class string

// A class that starts with a dot is the name of the output section that it follows, if the script has one.
const (
	classCode        class = ".text"
	classConstant    class = ".rodata"
	classThreadLocal class = ".tdata"
	classThreadZeros class = ".tbss"
	classData        class = ".data"
	classSmallData   class = ".sdata" // only for what it is presumed to hold: its orphans count as data
	classZeros       class = ".bss"
	classNote        class = ".interp"
	classUnloaded    class = "unloaded"
	classFar         class = "far"
)

func classOf(s *section) class {
	switch t := traitsOf(s); {
	case !t.has(allocated):
		return classUnloaded
	case obj.IsFar(s.Name):
		return classFar
	case s.Type == elf.SHT_NOTE:
		return classNote
	case t.has(threadLocal) && t.has(stored):
		return classThreadLocal
	case t.has(threadLocal):
		return classThreadZeros
	case !t.has(stored):
		return classZeros
	case !t.has(readOnly):
		return classData
	case !t.has(executable):
		return classConstant
	}
	return classCode
}

// classTraits are those that a section with the name of a class is taken to have while it is empty.
var classTraits = map[class]traits{
	classCode: allocated | stored | readOnly | executable, classConstant: allocated | stored | readOnly,
	classThreadLocal: allocated | stored | threadLocal, classData: allocated | stored, classZeros: allocated,
	classSmallData: allocated | stored | small,
}

// orphanHome returns the name of the output section for an orphan.
func orphanHome(s *section) string {
	switch {
	case s.Name == "COMMON":
		return ".bss"
	case obj.IsFar(s.Name) && s.Type == elf.SHT_NOBITS:
		return ".far.bss"
	case obj.IsFar(s.Name):
		return ".far.data"
	}
	// The linker defines the bounds of these arrays, so each must be in one piece.
	for _, array := range [...]string{".init_array", ".fini_array"} {
		if strings.HasPrefix(s.Name, array+".") {
			return array
		}
	}
	return s.Name
}

// node is a step of the script's top level, in a list that orphans are inserted into.
type node struct {
	step
	next *node
}

// orphanage is the state of placeOrphans.
type orphanage struct {
	*linker
	head     node // stands before the first step
	links    map[*output]*node
	namesake map[string][]*output
	last     map[class]*node // the latest orphan of each class
	located  map[string]bool
	model    map[class]*node // whose regions they take, once a good one is found
	loose    []*output       // the unloaded and the far ones, which go at the end
}

// discardOrphans comes after markLive, as in GNU ld, so what a discarded orphan refers to is still kept.
func (l *linker) discardOrphans() error {
	if l.config.Orphans != DiscardOrphans {
		return nil
	}
	for s := range l.allSections {
		if s.output == nil && !isRivetsRecord(s) {
			s.live, s.discarded = false, true
		}
	}
	for s := range l.allSections {
		s.live = s.live && !s.followsDiscarded()
	}
	return nil
}

// placeOrphans completes the list of output sections.
func (l *linker) placeOrphans() error {
	p := orphanage{linker: l, links: map[*output]*node{}, namesake: map[string][]*output{}, last: map[class]*node{}, model: map[class]*node{},
		located: l.locatedSections()}
	tail := &p.head
	for _, st := range l.steps {
		tail.next = &node{step: st}
		if tail = tail.next; st.output != nil {
			st.output.settle()
			l.describe(st.output)
			p.links[st.output], p.namesake[st.output.Name] = tail, append(p.namesake[st.output.Name], st.output)
		}
	}
	for s := range l.allSections {
		if s.output == nil && s.live {
			p.place(s)
			l.reportOrphan(s)
		}
	}
	l.steps = l.steps[:0]
	for at := p.head.next; at != nil; at = at.next {
		l.steps = append(l.steps, at.step)
	}
	p.appendLoose()
	for _, st := range l.steps {
		if st.output != nil {
			st.output.settle()
			l.describe(st.output)
			l.outputs = append(l.outputs, st.output)
		}
	}
	return nil
}

func (l *linker) reportOrphan(s *section) {
	if isRivetsRecord(s) || s.Type == obj.SectionAttributes {
		return // no concern of the script's
	}
	switch l.config.Orphans {
	case WarnOfOrphans:
		l.warn(s.file.errorf("the script does not place the section %s, so it goes in %s", s.Name, s.output.Name))
	case RefuseOrphans:
		l.report(s.file.errorf("the script does not place the section %s", s.Name))
	}
}

// The commands that orphans are attached to.
var (
	plainOrphans    = &script.Input{}
	numberedOrphans = &script.Input{} // the parts of an init array that have a priority
)

func (p *orphanage) place(s *section) {
	name := orphanHome(s)
	o := p.namesakeFor(s, name)
	if o == nil {
		o = newOutput(&script.Output{Name: name})
		p.insert(o, s)
		if p.namesake[name] = append(p.namesake[name], o); p.byName[name] == nil {
			p.byName[name] = o
		}
	}
	if len(o.steps) == len(o.Commands) {
		o.steps = append(o.steps, step{command: numberedOrphans}, step{command: plainOrphans})
	}
	st := &o.steps[len(o.steps)-1]
	if isInitArray(s.Type) && name != s.Name {
		st, s.sortKey = &o.steps[len(o.steps)-2], sortKey{order: script.ByPriority}
	}
	s.output, st.sections = o, append(st.sections, s)
	o.absorb(s)
}

// namesakeFor returns the output section of a name that s can join, or nil.
func (p *orphanage) namesakeFor(s *section, name string) *output {
	for _, o := range p.namesake[name] {
		alike := o.nominalType() == s.Type && (o.traits^traitsOf(s))&(allocated|stored) == 0
		if o.traits == 0 || alike || s.Name == "COMMON" || obj.IsFar(name) {
			return o
		}
	}
	return nil
}

// nominalType is the type that an orphan's is compared with: that of the first input, or the one that ELF gives to the name.
func (o *output) nominalType() elf.SectionType {
	afterData := false
	for _, st := range o.steps {
		if _, isData := st.command.(*script.Data); isData {
			afterData = true
		}
		if len(st.sections) == 0 {
			continue
		}
		if first := st.sections[0]; !o.NoLoad && (!afterData || first.Type != elf.SHT_NOBITS) {
			return first.Type
		}
		return elf.SHT_NULL // the script has made it something else than its input
	}
	switch t := classTraits[class(o.Name)]; {
	case t == 0 || t.has(small):
		return elf.SHT_NULL
	case t.has(stored):
		return elf.SHT_PROGBITS
	}
	return elf.SHT_NOBITS
}

// insert finds the place of a new output section, whose first input is s.
func (p *orphanage) insert(o *output, s *section) {
	c := classOf(s)
	if c == classUnloaded || c == classFar && p.lastFar() == nil {
		p.loose = append(p.loose, o)
		return
	}
	model, after := p.model[c], p.last[c]
	if model == nil {
		model = p.modelFor(s, c)
	}
	if after == nil {
		after = p.endOfGroup(model)
	}
	if m := model.output; m != nil {
		o.Region, o.LoadRegion, o.Segments = m.Region, m.LoadRegion, m.Segments
		if o.Region == "" && m.Addr == nil {
			o.Region = m.LoadRegion
		}
	}
	after.next = &node{step{command: o.Output, output: o}, after.next}
	p.links[o], p.last[c] = after.next, after.next
}

func (p *orphanage) lastFar() *node {
	return p.lastThat(func(o *output) bool { return obj.IsFar(o.Name) })
}

func (p *orphanage) lastThat(fits func(*output) bool) (found *node) {
	for at := p.head.next; at != nil; at = at.next {
		if at.output != nil && fits(at.output) {
			found = at
		}
	}
	return found
}

// modelFor returns the output section that an orphan is most like, or else the head of the list.
func (p *orphanage) modelFor(s *section, c class) *node {
	if c == classFar {
		return p.lastFar()
	}
	if named := p.links[p.byName[string(c)]]; named != nil {
		return named
	}
	// The best model is alike in all traits. Failing that, some may differ, so that constants follow
	// code, data follows constants, and zeros follow anything.
	const all = allocated | stored | readOnly | executable | threadLocal | small
	want := traitsOf(s)
	var near traits
	switch {
	case want.has(executable):
		near = all &^ readOnly
	case want.has(readOnly):
		near = allocated | stored | readOnly
	case want.has(stored):
		near = allocated | stored | threadLocal | small
	default:
		near = allocated
	}
	for _, sameType := range [...]bool{true, false} {
		for _, compared := range [...]traits{all, near} {
			if want.has(threadLocal) && compared != all {
				return p.threadLocalModel(want)
			}
			found := p.lastThat(func(o *output) bool {
				wrongType := sameType && o.traits != 0 && o.nominalType() != s.Type
				if wrongType || obj.IsFar(o.Name) {
					return false
				}
				return (p.presumedTraits(o)^want)&compared == 0
			})
			if found != nil && compared == all {
				p.model[c] = found
			}
			if found != nil {
				return found
			}
		}
	}
	return &p.head
}

// threadLocalModel keeps thread-local sections together, with their zeros last. The first follows the data.
func (p *orphanage) threadLocalModel(want traits) *node {
	found, inBlock := &p.head, false
	for at := p.head.next; at != nil; at = at.next {
		if at.output == nil {
			continue
		}
		switch t := p.presumedTraits(at.output); {
		case t.has(threadLocal) && want.has(stored) && !t.has(stored), inBlock && !t.has(threadLocal):
			return found
		case t.has(threadLocal):
			found, inBlock = at, true
		case t.has(allocated) && t.has(stored) && !obj.IsFar(at.output.Name):
			found = at
		}
	}
	return found
}

// presumedTraits go by the name for a section that has nothing in it, and whose address no expression uses.
func (p *orphanage) presumedTraits(o *output) traits {
	if o.traits == 0 && !o.NoLoad && !p.located[o.Name] && !slices.ContainsFunc(o.Commands, isNotInput) {
		return classTraits[class(o.Name)]
	}
	return o.traits
}

func isNotInput(c script.Command) bool {
	_, isInput := c.(*script.Input)
	return !isInput
}

// locatedSections returns the names of the sections whose address the script asks for.
func (l *linker) locatedSections() map[string]bool {
	located := map[string]bool{}
	note := func(e *script.Expr) {
		if e.Op == "ADDR" || e.Op == "LOADADDR" {
			located[e.Name] = true
		}
	}
	// GNU ld never looks at the addresses of an output section that has nothing in it.
	unread := map[script.Command]bool{}
	for _, st := range l.steps {
		if o := st.output; o != nil && !slices.ContainsFunc(o.Commands, isNotInput) {
			unread[o.Output] = !slices.ContainsFunc(o.steps, func(inner step) bool { return len(inner.sections) > 0 })
		}
	}
	for _, command := range l.script.Commands {
		if unread[command] {
			continue
		}
		for _, e := range expressions(command) {
			e.Walk(note)
		}
	}
	for a := range l.assignments {
		a.Value.Walk(note) // those of PROVIDE among them
	}
	return located
}

// endOfGroup returns the last step that belongs with an output section. The symbols that follow it mark its
// end, but a move of the location counter prepares for the next one.
func (p *orphanage) endOfGroup(model *node) *node {
	var beforeMove *node
	placesImage := model == &p.head // the script's first move says where everything starts
	at := model
	for ; at.next != nil && at.next.output == nil; at = at.next {
		if a, ok := at.next.command.(*script.Assign); ok && a.Name == script.Dot && beforeMove == nil {
			if !placesImage {
				beforeMove = at
			}
			placesImage = false
		}
	}
	if beforeMove == nil || at.next == nil {
		return at
	}
	if next := at.next.output; next.hasInputs && !next.has(elf.SHF_ALLOC) {
		return at
	}
	return beforeMove
}

// appendLoose ends the script with far data, far zeros, and what is not loaded.
func (p *orphanage) appendLoose() {
	rank := func(o *output) int { return slices.Index([]string{".far.bss", ".far.data"}, o.Name) }
	slices.SortStableFunc(p.loose, func(a, b *output) int { return rank(b) - rank(a) })
	for i, o := range p.loose {
		switch {
		case !o.has(elf.SHF_ALLOC):
			o.Addr = &script.Expr{Op: script.OpNumber}
		case i == 0:
			o.Addr = &script.Expr{Op: script.OpNumber, Number: farBase}
		}
		p.steps = append(p.steps, step{command: o.Output, output: o})
	}
}

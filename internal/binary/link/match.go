package link

import (
	"cmp"
	"debug/elf"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// rule is one pattern of an input command.
type rule struct {
	output  *output
	step    *step
	input   *script.Input
	pattern *script.Pattern
	key     sortKey
}

// sortKey orders a section among those of its input command. Patterns that are sorted alike are sorted together.
type sortKey struct {
	order, then script.Order
	rank        uint8 // of this way of sorting, among those of the command
}

// matchSections gives each input section to the first command of the script that matches it.
// A KEEP that matches keeps it, even if an earlier command places it.
func (l *linker) matchSections() error {
	l.makeOwnSections()
	var rules []rule
	unmet := l.unmetConstraints()
	for _, command := range l.script.Commands {
		top := step{command: command}
		if c, ok := command.(*script.Output); ok {
			if unmet[c] {
				continue
			}
			top.output = newOutput(c)
			if rules = l.appendRules(rules, top.output); c.Name == script.Discard {
				continue
			}
			l.byName[c.Name] = cmp.Or(l.byName[c.Name], top.output)
		}
		l.steps = append(l.steps, top)
	}
	all := newRuleIndex(rules)
	keeps := newRuleIndex(slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return !r.input.Keep }))
	for s := range l.allSections {
		if isRivetsRecord(s) {
			continue // the program cannot be run without it, whatever the script discards
		}
		r := all.first(s)
		if (r == nil || r.output.Name == script.Discard) && s.renameAsOrdinaryData() {
			r = all.first(s)
		}
		switch {
		case r == nil: // an orphan
		case r.output.Name == script.Discard:
			s.discarded = true
		default:
			s.output, s.sortKey = r.output, r.key
			s.keep = r.input.Keep || keeps.first(s) != nil
			r.step.sections = append(r.step.sections, s)
		}
	}
	return nil
}

// isRivetsRecord reports whether s says what the code was built for; see docs/formats.md.
func isRivetsRecord(s *section) bool {
	return strings.HasPrefix(s.Name, ".rivet.") && !s.has(elf.SHF_ALLOC)
}

func (l *linker) makeOwnSections() {
	l.got.section = l.makeSection(l.own, obj.Section{Name: ".got", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC | elf.SHF_WRITE, Align: uint64(l.xlen / 8)})
	if l.config.FrameHeader {
		l.frames.section = l.makeSection(l.own, obj.Section{Name: ".eh_frame_hdr", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC, Align: 4})
	}
	if l.config.BuildID != "" {
		l.makeBuildID()
	}
}

// renameAsOrdinaryData turns .sdata into .data, and so on, if it was Rivet's compiler that chose the name.
// A script that knows nothing of small data then still has every variable inside the bounds that its
// start-up code copies and clears.
func (s *section) renameAsOrdinaryData() bool {
	rest, _ := strings.CutPrefix(s.Name, ".s")
	kind, _, _ := strings.Cut(rest, ".")
	isSmallData := kind == "data" || kind == "bss" || kind == "rodata"
	if !isSmallData || !s.file.compiledByRivet() {
		return false
	}
	s.Name = "." + rest
	return true
}

func (l *linker) appendRules(rules []rule, o *output) []rule {
	for i := range o.steps {
		in, ok := o.steps[i].command.(*script.Input)
		if !ok {
			continue
		}
		var ways []sortKey
		for j := range in.Patterns {
			p := &in.Patterns[j]
			key := l.sortKeyOf(p)
			if !slices.Contains(ways, key) {
				ways = append(ways, key)
			}
			key.rank = uint8(slices.Index(ways, key))
			rules = append(rules, rule{o, &o.steps[i], in, p, key})
		}
	}
	return rules
}

// sortKeyOf applies --sort-section to a pattern.
func (l *linker) sortKeyOf(p *script.Pattern) sortKey {
	switch {
	case p.Order == script.NeverSorted:
		return sortKey{}
	case p.Name == ".init" || p.Name == ".fini": // pieces of one function, in the order of the inputs
	case p.Order == script.Unsorted:
		return sortKey{order: l.config.SortSections}
	case p.Order != script.ByPriority && p.Then == script.Unsorted && p.Order != l.config.SortSections:
		return sortKey{order: p.Order, then: l.config.SortSections}
	}
	return sortKey{order: p.Order, then: p.Then}
}

// unmetConstraints returns the output sections that ONLY_IF_RO and ONLY_IF_RW leave out.
func (l *linker) unmetConstraints() map[*script.Output]bool {
	var rules []rule
	unmet := map[*script.Output]bool{}
	for _, command := range l.script.Commands {
		if c, ok := command.(*script.Output); ok && (c.OnlyIfRO || c.OnlyIfRW) {
			rules, unmet[c] = l.appendRules(rules, newOutput(c)), c.OnlyIfRW
		}
	}
	index := newRuleIndex(rules)
	for s := range l.allSections {
		if len(rules) > 0 && s.has(elf.SHF_WRITE) {
			index.each(s, func(r *rule) { unmet[r.output.Output] = r.output.OnlyIfRO })
		}
	}
	return unmet
}

func (r *rule) matches(s *section) bool {
	flags := uint64(s.Flags)
	hasFlags := flags&r.input.WithFlags == r.input.WithFlags && flags&r.input.WithoutFlags == 0
	return hasFlags && r.pattern.Name.Match(s.Name) && s.file.matches(r.input.File) && !slices.ContainsFunc(r.pattern.ExcludeFiles, s.file.matches)
}

// matches takes a pattern for a file, an archive, or "archive:member".
func (o *object) matches(pattern script.Glob) bool {
	if pattern == "*" {
		return true
	}
	archive, member, isPair := strings.Cut(string(pattern), ":")
	switch {
	case !isPair:
		return fitsPath(pattern, o.member) || fitsPath(pattern, o.archive)
	case member != "" && !fitsPath(script.Glob(member), o.member):
		return false
	case archive == "":
		return o.archive == ""
	}
	return fitsPath(script.Glob(archive), o.archive)
}

// fitsPath matches a whole path. A name without wildcards also stands for that file in any directory.
func fitsPath(pattern script.Glob, path string) bool {
	return path != "" && (pattern.Match(path) || pattern.IsLiteral() && string(pattern) == filepath.Base(path))
}

// settle drops the dead sections of each input command, and sorts the rest.
func (o *output) settle() {
	for i := range o.steps {
		st := &o.steps[i]
		in, ok := st.command.(*script.Input)
		if !ok {
			continue
		}
		st.sections = slices.DeleteFunc(st.sections, func(s *section) bool { return !s.live })
		if in.SortFiles || slices.ContainsFunc(st.sections, func(s *section) bool { return s.sortKey != sortKey{} }) {
			slices.SortStableFunc(st.sections, func(a, b *section) int {
				if in.SortFiles && a.file != b.file {
					return strings.Compare(a.file.name, b.file.name)
				}
				return compareSections(a, b)
			})
		}
	}
}

func compareSections(a, b *section) int {
	if a.sortKey != b.sortKey {
		return cmp.Compare(a.sortKey.rank, b.sortKey.rank)
	}
	return cmp.Or(compareBy(a.sortKey.order, a, b), compareBy(a.sortKey.then, a, b))
}

func compareBy(order script.Order, a, b *section) int {
	switch order {
	case script.ByName:
		return strings.Compare(a.Name, b.Name)
	case script.ByAlignment:
		return cmp.Compare(max(b.Align, 1), max(a.Align, 1))
	case script.ByPriority:
		if x, y := priority(a.Name), priority(b.Name); x != y && x != noPriority && y != noPriority {
			return cmp.Compare(x, y)
		}
		return strings.Compare(a.Name, b.Name)
	}
	return 0
}

const (
	noPriority   = -1
	lastPriority = 65535
)

// priority returns the number in a name such as .init_array.00101. Those of .ctors count backwards.
func priority(name string) int {
	n, err := strconv.Atoi(name[strings.LastIndexByte(name, '.')+1:])
	switch {
	case err != nil:
		return noPriority
	case isOldInitList(name):
		return lastPriority - n
	}
	return n
}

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

// step is a command of the script, with what the link has attached to it.
type step struct {
	command  script.Command
	output   *output    // for a *script.Output
	sections []*section // for a *script.Input
}

// output is a section of the program.
type output struct {
	*script.Output
	steps []step

	kind               elf.SectionType
	flags              elf.SectionFlag
	inputAlign         uint64
	entSize            uint64
	hasInputs          bool
	region, loadRegion *region

	addr, loadAddr, size, align, offset uint64
	patches                             []patch // data commands and fills
	data                                []byte
	index                               obj.SectionIndex // in the program; 0 if left out
}

func (o *output) has(flags elf.SectionFlag) bool { return o.flags&flags != 0 }

// inputs yields the input sections, in order.
func (o *output) inputs(yield func(*section) bool) {
	for i := range o.steps {
		for _, s := range o.steps[i].sections {
			if !yield(s) {
				return
			}
		}
	}
}

func (l *linker) newOutput(command *script.Output) *output {
	o := &output{Output: command, steps: make([]step, len(command.Commands))}
	for i, inner := range command.Commands {
		o.steps[i].command = inner
	}
	if l.byName[o.Name] == nil && o.Name != script.Discard {
		l.byName[o.Name] = o
	}
	return o
}

// sortKey orders a section among those of its input command.
type sortKey struct {
	pattern int32 // the first of the command's patterns with this order
	order   script.Order
}

// rule is one pattern of an input command.
type rule struct {
	output  *output
	step    *step
	input   *script.Input
	pattern *script.Pattern
	key     sortKey
}

// matchSections gives each input section to the first command of the script that matches it.
func (l *linker) matchSections() error {
	l.got.section = l.makeSection(l.own, obj.Section{Name: ".got", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC | elf.SHF_WRITE, Align: uint64(l.xlen / 8)})
	if l.config.FrameHeader {
		l.frames.section = l.makeSection(l.own, obj.Section{Name: ".eh_frame_hdr", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC, Align: 4})
	}
	var rules []rule
	for _, command := range l.script.Commands {
		top := step{command: command}
		switch c := command.(type) {
		case *script.Region:
			l.regions = append(l.regions, &region{Region: c})
		case *script.Output:
			if !l.meetsConstraint(c) {
				continue
			}
			top.output = l.newOutput(c)
			rules = top.output.appendRules(rules)
			if c.Name == script.Discard {
				continue
			}
		}
		l.steps = append(l.steps, top)
	}
	for s := range l.allSections {
		if s.Name == obj.DescriptionsSection {
			continue // the program cannot run without it, whatever the script discards
		}
		for i := range rules {
			if r := &rules[i]; r.matches(s) {
				s.discarded = r.output.Name == script.Discard
				s.output, s.keep, s.sortKey = r.output, r.input.Keep, r.key
				r.step.sections = append(r.step.sections, s)
				break
			}
		}
	}
	return nil
}

func (o *output) appendRules(rules []rule) []rule {
	for i := range o.steps {
		in, ok := o.steps[i].command.(*script.Input)
		if !ok {
			continue
		}
		for j := range in.Patterns {
			p := &in.Patterns[j]
			first := slices.IndexFunc(in.Patterns, func(other script.Pattern) bool { return other.Order == p.Order })
			rules = append(rules, rule{o, &o.steps[i], in, p, sortKey{int32(first), p.Order}})
		}
	}
	return rules
}

// meetsConstraint applies ONLY_IF_RO and ONLY_IF_RW.
func (l *linker) meetsConstraint(command *script.Output) bool {
	if !command.OnlyIfRO && !command.OnlyIfRW {
		return true
	}
	trial := output{steps: make([]step, len(command.Commands))}
	for i, inner := range command.Commands {
		trial.steps[i].command = inner
	}
	rules := trial.appendRules(nil)
	for s := range l.allSections {
		if s.has(elf.SHF_WRITE) && slices.ContainsFunc(rules, func(r rule) bool { return r.matches(s) }) {
			return command.OnlyIfRW
		}
	}
	return command.OnlyIfRO
}

func (r *rule) matches(s *section) bool {
	flags := uint64(s.Flags)
	return r.pattern.Name.Match(s.Name) && s.file.matches(r.input.File) &&
		flags&r.input.WithFlags == r.input.WithFlags && flags&r.input.WithoutFlags == 0 &&
		!slices.ContainsFunc(r.pattern.ExcludeFiles, s.file.matches)
}

// matches takes a pattern for a file, an archive, or "archive:member".
func (o *object) matches(pattern script.Glob) bool {
	if pattern == "*" {
		return true
	}
	fits := func(pattern script.Glob, path string) bool {
		return path != "" && (pattern.Match(path) || pattern.Match(filepath.Base(path)))
	}
	if archive, member, ok := strings.Cut(string(pattern), ":"); ok {
		return (archive == "" && o.archive == "" || fits(script.Glob(archive), o.archive)) && (member == "" || fits(script.Glob(member), o.member))
	}
	return fits(pattern, o.member) || fits(pattern, o.archive)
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
		if in.SortFiles || slices.ContainsFunc(in.Patterns, func(p script.Pattern) bool { return p.Order != script.Unsorted }) {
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
		return cmp.Compare(a.sortKey.pattern, b.sortKey.pattern)
	}
	switch a.sortKey.order {
	case script.ByName:
		return strings.Compare(a.Name, b.Name)
	case script.ByAlignment:
		return cmp.Compare(b.Align, a.Align)
	case script.ByPriority:
		return cmp.Compare(priority(a.Name), priority(b.Name))
	}
	return 0
}

// priority returns the number in a name such as .init_array.00101. Those of .ctors count backwards.
func priority(name string) int {
	n, err := strconv.Atoi(name[strings.LastIndexByte(name, '.')+1:])
	switch {
	case err != nil:
		return 65536
	case strings.HasPrefix(name, ".ctors.") || strings.HasPrefix(name, ".dtors."):
		return 65535 - n
	}
	return n
}

// describe derives the section's type, flags and alignment from its contents.
func (o *output) describe() {
	o.kind, o.flags, o.inputAlign, o.hasInputs = elf.SHT_NOBITS, 0, 1, false
	const kept = elf.SHF_ALLOC | elf.SHF_WRITE | elf.SHF_EXECINSTR | elf.SHF_TLS
	for s := range o.inputs {
		if !o.hasInputs {
			o.kind, o.entSize = s.Type, s.EntSize
			o.flags = s.Flags & (elf.SHF_MERGE | elf.SHF_STRINGS)
		} else if s.Type != o.kind && s.Type != elf.SHT_NOBITS {
			o.kind = elf.SHT_PROGBITS
		}
		if s.EntSize != o.entSize || !s.has(elf.SHF_MERGE) {
			o.entSize, o.flags = 0, o.flags&kept
		}
		o.flags |= s.Flags & kept
		o.inputAlign, o.hasInputs = max(o.inputAlign, s.Align), true
	}
	if slices.ContainsFunc(o.Commands, func(c script.Command) bool { _, data := c.(*script.Data); return data }) {
		o.kind, o.flags = elf.SHT_PROGBITS, o.flags&kept
		if !o.hasInputs {
			o.flags = elf.SHF_ALLOC
		}
	} else if !o.hasInputs {
		if o.flags = elf.SHF_ALLOC | elf.SHF_WRITE; o.Name == ".data" {
			o.kind = elf.SHT_PROGBITS // so that writable orphans can follow it
		}
	}
	if o.NoLoad {
		o.kind = elf.SHT_NOBITS
	}
	if o.NoAlloc {
		o.flags &^= elf.SHF_ALLOC
	}
	if o.ReadOnly {
		o.flags &^= elf.SHF_WRITE
	}
}

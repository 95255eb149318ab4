package link

import (
	"debug/elf"
	"slices"
	"strings"

	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// farBase is where globals of address space 1 start, unless a script places them.
const farBase = 1 << 32

// class groups sections as a conventional layout does, in its order.
type class int

const (
	classCode class = iota
	classConstant
	classData
	classTLSData
	classTLSZeros
	classZeros
	classFarData
	classFarZeros
	classUnloaded
)

func (o *output) class() class {
	zeros := class(0)
	if o.kind == elf.SHT_NOBITS {
		zeros = 1
	}
	switch {
	case !o.has(elf.SHF_ALLOC):
		return classUnloaded
	case obj.IsFar(o.Name):
		return classFarData + zeros
	case o.has(elf.SHF_TLS):
		return classTLSData + zeros
	case o.has(elf.SHF_EXECINSTR) && !o.has(elf.SHF_WRITE):
		return classCode
	case !o.has(elf.SHF_WRITE) || o.kind == elf.SHT_INIT_ARRAY || o.kind == elf.SHT_FINI_ARRAY || o.kind == elf.SHT_PREINIT_ARRAY:
		// The arrays are marked writable, but firmware keeps them in ROM.
		return classConstant
	case o.kind == elf.SHT_NOBITS:
		return classZeros
	}
	return classData
}

// orphanHome returns the output section for an input that the script does not mention.
func orphanHome(s *section) string {
	switch {
	case s.Name == "COMMON":
		return ".bss"
	case obj.IsFar(s.Name) && s.Type == elf.SHT_NOBITS:
		return ".far.bss"
	case obj.IsFar(s.Name):
		return ".far.data"
	}
	for _, name := range [...]string{".text", ".rodata", ".data.rel.ro", ".data", ".bss", ".sdata", ".sbss", ".srodata",
		".tdata", ".tbss", ".init_array", ".fini_array", ".gcc_except_table"} {
		if rest, ok := strings.CutPrefix(s.Name, name); ok && strings.HasPrefix(rest, ".") {
			return name
		}
	}
	return s.Name
}

// placeOrphans completes the list of output sections. An input that no command matches joins the
// output of its name, or else a new one that follows the last output like it.
func (l *linker) placeOrphans() error {
	var fresh []*output
	orphans := &script.Input{Patterns: []script.Pattern{{}}}
	ordered := &script.Input{Patterns: []script.Pattern{{Order: script.ByPriority}}}
	for s := range l.allSections {
		if s.output != nil || !s.live {
			continue
		}
		name, command := orphanHome(s), orphans
		if s.output = l.byName[name]; s.output == nil {
			s.output = l.newOutput(&script.Output{Name: name})
			fresh = append(fresh, s.output)
		}
		if name == ".init_array" || name == ".fini_array" {
			command, s.sortKey.order = ordered, script.ByPriority
		}
		o := s.output
		if n := len(o.steps); n == 0 || o.steps[n-1].command != command {
			o.steps = append(o.steps, step{command: command})
		}
		last := &o.steps[len(o.steps)-1]
		last.sections = append(last.sections, s)
	}
	for _, st := range l.steps {
		if st.output != nil {
			st.output.settle()
			st.output.describe()
		}
	}
	for _, o := range fresh {
		o.settle()
		o.describe()
	}
	slices.SortStableFunc(fresh, func(a, b *output) int { return int(a.class() - b.class()) })
	for len(fresh) > 0 {
		n := 1
		for n < len(fresh) && fresh[n].class() == fresh[0].class() {
			n++
		}
		l.insertOrphans(fresh[:n])
		fresh = fresh[n:]
	}
	for _, st := range l.steps {
		if st.output != nil {
			l.outputs = append(l.outputs, st.output)
		}
	}
	return l.assignRegions()
}

// insertOrphans places new outputs of one class.
func (l *linker) insertOrphans(orphans []*output) {
	want, at := orphans[0].class(), len(l.steps)
	var model *output
	for i, st := range l.steps {
		o := st.output
		if o == nil || !o.hasInputs && o.Name != ".data" || o.class() > want || want >= classFarData && o.class() < classFarData {
			continue
		}
		if model == nil || o.class() >= model.class() {
			model, at = o, i+1
		}
	}
	if want == classUnloaded {
		model, at = nil, len(l.steps)
	}
	// Symbols that follow the model mark its end. Start-up code must find orphans of its kind inside them, and others outside.
	for model != nil && model.class() != want && (model.class() != classData || want == classZeros) && at < len(l.steps) {
		// A move of the location counter starts what comes next, which is where writable orphans belong.
		if a, ok := l.steps[at].command.(*script.Assign); !ok || a.Name == script.Dot && (want < classData || model.class() >= classData) {
			break
		}
		at++
	}
	steps := make([]step, len(orphans))
	for i, o := range orphans {
		if steps[i] = (step{command: o.Output, output: o}); model != nil {
			o.Region, o.LoadRegion = model.Region, model.LoadRegion
		}
	}
	if model == nil && (want == classFarData || want == classFarZeros) {
		orphans[0].Addr = &script.Expr{Op: script.OpNumber, Number: farBase}
	}
	l.steps = slices.Insert(l.steps, at, steps...)
}

// region is an entry of MEMORY.
type region struct {
	*script.Region
	origin, length uint64
	used           uint64 // from the origin to the end of the last section
	peak           uint64
}

func (l *linker) region(name string) *region {
	for range len(l.script.Aliases) + 1 {
		if i := slices.IndexFunc(l.regions, func(r *region) bool { return r.Name == name }); i >= 0 {
			return l.regions[i]
		}
		name = l.script.Aliases[name]
	}
	return nil
}

// accepts applies attributes such as "rx" or "w!x".
func (r *region) accepts(o *output) bool {
	fits := func(letters string) bool {
		return strings.ContainsFunc(letters, func(c rune) bool {
			return c == 'a' || c == 'r' && !o.has(elf.SHF_WRITE) || c == 'w' && o.has(elf.SHF_WRITE) ||
				c == 'x' && o.has(elf.SHF_EXECINSTR) || (c == 'i' || c == 'l') && o.kind != elf.SHT_NOBITS
		})
	}
	with, without, _ := strings.Cut(r.Attributes, "!")
	return fits(with) && !fits(without)
}

func (l *linker) assignRegions() error {
	for _, o := range l.outputs {
		o.region, o.loadRegion = l.region(o.Region), l.region(o.LoadRegion)
		switch {
		case o.region == nil && o.Region != "":
			return o.Errorf("%s is placed in the region %s, which MEMORY does not declare", o.Name, o.Region)
		case o.loadRegion == nil && o.LoadRegion != "":
			return o.Errorf("%s is loaded in the region %s, which MEMORY does not declare", o.Name, o.LoadRegion)
		case o.region == nil && o.Addr == nil && o.hasInputs && o.class() < classFarData:
			if i := slices.IndexFunc(l.regions, func(r *region) bool { return r.accepts(o) }); i >= 0 {
				o.region = l.regions[i]
			}
		}
	}
	return nil
}

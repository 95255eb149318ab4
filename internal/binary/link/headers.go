package link

import (
	"cmp"
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/obj"
	"rivet/internal/isa/archname"
)

// mergeHeaders joins what the objects say about themselves: ELF flags, attributes and descriptions.
func (l *linker) mergeHeaders() error {
	l.mergeFlags()
	if err := l.mergeAttributes(); err != nil {
		return err
	}
	return l.mergeDescriptions()
}

func (l *linker) mergeFlags() {
	var first *object
	for _, o := range l.objects {
		// An object of data alone, as objcopy makes, follows no calling convention.
		if !slices.ContainsFunc(o.Sections, func(s obj.Section) bool { return s.Flags&elf.SHF_EXECINSTR != 0 && len(s.Data) > 0 }) {
			continue
		}
		if first = cmp.Or(first, o); o.ABI() != first.ABI() {
			l.report(o.errorf("this object uses the %s ABI, but %s uses %s", o.ABI(), first.name, first.ABI()).
				Notef("build all of them with the same -mabi"))
			return
		}
		l.flags |= o.Flags
	}
	if first == nil {
		l.flags = l.objects[0].Flags
	}
}

// x3HoldsGlobalPointer is the psABI's value of TagX3Usage for that. Zero says nothing, and higher ones name other uses.
const x3HoldsGlobalPointer = 1

func (l *linker) mergeAttributes() error {
	merged, arch, seen := obj.Attributes{}, extensions{}, map[string]bool{}
	for _, o := range l.objects {
		s := o.Section(".riscv.attributes")
		if s == nil || seen[string(s.Data)] {
			continue
		}
		seen[string(s.Data)] = true
		attributes, err := o.Attributes()
		if err != nil {
			return o.errorf("%v", err)
		}
		arch.add(attributes.Arch())
		l.x3Taken = l.x3Taken || attributes[obj.TagX3Usage].Number > x3HoldsGlobalPointer
		for tag, value := range attributes {
			greatestWins := tag == obj.TagUnalignedAccess || tag == obj.TagX3Usage // of other tags, the first does
			if old, ok := merged[tag]; !ok || greatestWins && value.Number > old.Number {
				merged[tag] = value
			}
		}
	}
	if len(arch) > 0 {
		merged[obj.TagArch] = obj.Attribute{Text: arch.format(l.xlen)}
	}
	if len(merged) > 0 {
		l.makeSection(l.own, merged.Section())
	}
	return nil
}

// extensions maps each name in some architecture strings to its highest version, or to nil if none is given.
type extensions map[string][]int

func (e extensions) add(arch string) {
	const digits = "0123456789"
	for word := range strings.SplitSeq(strings.TrimLeft(strings.TrimPrefix(strings.ToLower(arch), "rv"), digits), "_") {
		for word != "" {
			// A long name takes the whole word; single letters may follow each other.
			end := len(word)
			if !strings.Contains("zsx", word[:1]) {
				rest := strings.TrimLeft(word[1:], digits)
				// Between digits, p starts a minor version. Elsewhere it is an extension.
				hasMajor := len(rest) < len(word)-1
				hasMinor := len(rest) > 1 && rest[0] == 'p' && strings.Contains(digits, rest[1:2])
				if hasMajor && hasMinor {
					rest = strings.TrimLeft(rest[1:], digits)
				}
				end -= len(rest)
			}
			name, version := cutVersion(word[:end])
			if old, ok := e[name]; name != "" && (!ok || slices.Compare(version, old) > 0) {
				e[name] = version
			}
			word = word[end:]
		}
	}
}

// cutVersion splits "zvl128b1p0" into its name and version.
func cutVersion(word string) (name string, version []int) {
	p := strings.LastIndexByte(word, 'p')
	if p < 0 {
		return word, nil
	}
	name = strings.TrimRight(word[:p], "0123456789")
	major, errMajor := strconv.Atoi(word[len(name):p])
	minor, errMinor := strconv.Atoi(word[p+1:])
	if errMajor != nil || errMinor != nil {
		return word, nil
	}
	return name, []int{major, minor}
}

// format lists the extensions in the order that the ISA manual's naming chapter gives.
func (e extensions) format(xlen int) string {
	if _, full := e["i"]; full {
		delete(e, "e")
	}
	names := slices.SortedFunc(maps.Keys(e), archname.Compare)
	for i, name := range names {
		if version := e[name]; version != nil {
			names[i] = fmt.Sprintf("%s%dp%d", name, version[0], version[1])
		}
	}
	return "rv" + strconv.Itoa(xlen) + strings.Join(names, "_")
}

func (l *linker) mergeDescriptions() error {
	var merged []obj.Description
	var origins []*object
	for _, o := range l.objects {
		descriptions, err := o.Descriptions()
		if err != nil {
			return o.errorf("%v", err)
		}
		for _, d := range descriptions {
			i := slices.IndexFunc(merged, func(other obj.Description) bool { return other.Name == d.Name })
			if i < 0 {
				merged, origins = append(merged, d), append(origins, o)
			} else if !d.Same(merged[i]) {
				return errorf("%s and %s were built from differing descriptions of %s", origins[i].name, o.name, d.Name).
					Notef("rebuild the older one with the present %s", d.File)
			}
		}
	}
	for _, d := range l.config.Descriptions {
		i := slices.IndexFunc(merged, func(other obj.Description) bool { return other.Name == d.Name })
		if i < 0 {
			merged, origins = append(merged, d), append(origins, l.own)
		} else if !d.Same(merged[i]) {
			note := origins[i].errorf("this was built from another description of %s; the program gets %s", d.Name, d.File)
			merged[i], note.Severity = d, diag.Note
			l.result.Warnings = append(l.result.Warnings, note)
		}
	}
	// A stripped program may be shipped, and the design must not go with it.
	if len(merged) > 0 && !l.config.StripAll {
		l.makeSection(l.own, obj.Section{Name: obj.DescriptionsSection, Type: elf.SHT_PROGBITS, Data: obj.EncodeDescriptions(merged)})
	}
	return nil
}

package main

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"rivet/internal/binary/link"
)

type verdict int

const (
	agree verdict = iota
	bothRefuse
	gnuIsBroken // GNU ld writes a file that is not valid ELF, or overlapping sections that Rivet refuses
	differ
	verdicts
)

type outcome struct {
	verdict
	respect, detail string
}

func difference(respect, format string, args ...any) outcome {
	return outcome{differ, respect, respect + ": " + fmt.Sprintf(format, args...)}
}

// compare links the trial both ways, in dir. An error is a failure of the tool, not a difference.
func (t *trial) compare(dir string) (outcome, error) {
	script, gnuPath := filepath.Join(dir, "script.ld"), filepath.Join(dir, "gnu.elf")
	args := append([]string{fmt.Sprintf("-melf%dlriscv", t.xlen), "-e", "in0"}, t.flags...)
	args = append(args, "-T", script) // GNU ld's script sees only the --defsym flags that come before it
	err := os.WriteFile(script, []byte(strings.Join(t.script, "\n")+"\n"), 0o666)
	for i, object := range t.objects() {
		path := filepath.Join(dir, fileNames[i])
		args, err = append(args, path), errors.Join(err, os.WriteFile(path, object, 0o666))
	}
	var config link.Config
	if err = errors.Join(err, config.ParseArgs(args)); err != nil {
		return outcome{}, err
	}
	gnu := exec.Command(gnuLinker, append(args, "-o", gnuPath, "-Map", gnuPath+".map")...)
	gnu.Env = append(os.Environ(), "LC_ALL=C") // its map is read, and has translations
	messages, gnuErr := gnu.CombinedOutput()
	if exit := (*exec.ExitError)(nil); gnuErr != nil && !errors.As(gnuErr, &exit) {
		return outcome{}, gnuErr
	}
	result, rivetErr := link.Link(&config)
	switch {
	case gnuErr != nil && rivetErr != nil:
		return outcome{verdict: bothRefuse}, nil
	case gnuErr != nil:
		return difference("refusals by GNU ld", "%s", messages), nil
	}
	want, err := readGNU(gnuPath)
	switch _, invalid := errors.AsType[*elf.FormatError](err); {
	case invalid:
		return outcome{verdict: gnuIsBroken}, nil
	case err != nil:
		return outcome{}, err
	case rivetErr != nil && strings.Contains(rivetErr.Error(), "overlap") && want.hasOverlap():
		return outcome{verdict: gnuIsBroken}, nil
	case rivetErr != nil:
		return difference("refusals by Rivet", "%v", rivetErr), nil
	}
	got, err := elf.NewFile(bytes.NewReader(result.Image))
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "rivet.elf"), result.Image, 0o666)); err != nil {
		return outcome{}, err
	}
	return want.compare(got, strings.Join(t.script, "")), nil
}

// program is what GNU ld made.
type program struct {
	*elf.File
	loadAddresses map[string]uint64 // of the output sections, by name and address
}

func sectionKey(name string, address uint64) string { return fmt.Sprintf("%s at %#x", name, address) }

// readGNU reads a program, and its load addresses from its map, which has them whatever the segments say.
func readGNU(path string) (*program, error) {
	image, err := os.ReadFile(path)
	listing, mapErr := os.ReadFile(path + ".map")
	if err = errors.Join(err, mapErr); err != nil {
		return nil, err
	}
	p := &program{loadAddresses: map[string]uint64{}}
	for line := range strings.Lines(string(listing)) {
		var name string
		var address, size, load uint64
		if n, _ := fmt.Sscanf(line, "%s %v %v load address %v", &name, &address, &size, &load); n == 4 {
			p.loadAddresses[sectionKey(name, address)] = load
		}
	}
	p.File, err = elf.NewFile(bytes.NewReader(image))
	return p, err
}

// placed returns the sections that take memory, in order of address.
func placed(f *elf.File) []*elf.Section {
	sections := slices.DeleteFunc(slices.Clone(f.Sections), func(s *elf.Section) bool { return s.Flags&elf.SHF_ALLOC == 0 || s.Size == 0 })
	slices.SortStableFunc(sections, func(a, b *elf.Section) int { return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Name, b.Name)) })
	return sections
}

// hasOverlap reports whether two sections share memory. GNU ld stops looking once it has seen two that start together.
func (p *program) hasOverlap() bool {
	var end, threadEnd uint64
	for _, s := range placed(p.File) {
		if s.Flags&elf.SHF_TLS != 0 {
			if s.Addr < threadEnd {
				return true
			}
			if threadEnd = s.Addr + s.Size; s.Type == elf.SHT_NOBITS {
				continue
			}
		}
		if s.Addr < end {
			return true
		}
		end = s.Addr + s.Size
	}
	return false
}

func sectionsOf(f *elf.File) map[string]string {
	sections := map[string]string{}
	for _, s := range placed(f) {
		sections[sectionKey(s.Name, s.Addr)] = fmt.Sprintf("%#x bytes, %v", s.Size, s.Type)
	}
	return sections
}

func summary(f *elf.File) string {
	var parts []string
	for _, s := range placed(f) {
		parts = append(parts, fmt.Sprintf("%s %#x+%#x", s.Name, s.Addr, s.Size))
	}
	return strings.Join(parts, ", ")
}

func symbolsOf(f *elf.File) map[string]string {
	values := map[string]string{}
	symbols, _ := f.Symbols() // a file without any has none
	for _, s := range symbols {
		if kind := elf.ST_TYPE(s.Info); kind != elf.STT_SECTION && kind != elf.STT_FILE && s.Section != elf.SHN_UNDEF {
			values[s.Name] = fmt.Sprintf("%#x", s.Value)
		}
	}
	return values
}

// firstDifference compares what GNU ld and Rivet say of each name.
func firstDifference(want, got map[string]string) string {
	for _, name := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got)))) {
		if want[name] != got[name] {
			return fmt.Sprintf("%s is %s with GNU ld, but %s with Rivet", name, cmp.Or(want[name], "missing"), cmp.Or(got[name], "missing"))
		}
	}
	return ""
}

func (p *program) compare(got *elf.File, script string) outcome {
	if detail := firstDifference(sectionsOf(p.File), sectionsOf(got)); detail != "" {
		return difference("sections near "+strings.Fields(detail)[0], "%s\n  GNU ld: %s\n  Rivet:  %s", detail, summary(p.File), summary(got))
	}
	// Rivet also provides a symbol that only the untaken arm of a conditional uses.
	wantSymbols, gotSymbols := symbolsOf(p.File), symbolsOf(got)
	maps.DeleteFunc(gotSymbols, func(name, _ string) bool {
		return wantSymbols[name] == "" && strings.Contains(script, "PROVIDE("+name+" ") && strings.Contains(script, "? "+name+" ")
	})
	if detail := firstDifference(wantSymbols, gotSymbols); detail != "" {
		return difference("symbols", "%s", detail)
	}
	memory, err := load(got)
	if err != nil {
		return difference("segments", "%v", err)
	}
	for _, s := range placed(p.File) {
		if s.Type == elf.SHT_NOBITS {
			continue
		}
		start, apart := p.loadAddresses[sectionKey(s.Name, s.Addr)]
		if !apart {
			start = s.Addr
		}
		data, err := s.Data()
		if err != nil {
			return difference("loaded bytes", "%v", err)
		}
		if loaded := memory.at(start, s.Size); !bytes.Equal(loaded, data) {
			return difference("loaded bytes", "%s at %#x starts with\n  % .32x under GNU ld, but\n  % .32x under Rivet", s.Name, start, data, loaded)
		}
	}
	return outcome{verdict: agree}
}

// image is the segments that a loader for a bare machine writes, in order of address.
type image []*elf.Prog

// load fails if a loader would write some byte twice.
func load(f *elf.File) (image, error) {
	segments := slices.DeleteFunc(slices.Clone(f.Progs), func(p *elf.Prog) bool { return p.Type != elf.PT_LOAD || p.Memsz == 0 })
	slices.SortFunc(segments, func(a, b *elf.Prog) int { return cmp.Compare(a.Paddr, b.Paddr) })
	for i := 1; i < len(segments); i++ {
		if last, next := segments[i-1], segments[i]; last.Paddr+last.Memsz > next.Paddr {
			return nil, fmt.Errorf("two of Rivet's segments overlap at %#x", next.Paddr)
		}
	}
	return segments, nil
}

// at returns the bytes that are loaded at an address, or nil if no one segment has them all.
func (m image) at(start, size uint64) []byte {
	for _, segment := range m {
		if start >= segment.Paddr && start+size <= segment.Paddr+segment.Filesz {
			data := make([]byte, size)
			if _, err := segment.ReadAt(data, int64(start-segment.Paddr)); err == nil {
				return data
			}
		}
	}
	return nil
}

package asm_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rivet/internal/base/diag"
	"rivet/internal/binary/asm"
	"rivet/internal/binary/obj"
	"rivet/internal/testing/harness"
)

func eachFile(t *testing.T, pattern string, test func(t *testing.T, path, text string)) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path, string(text)) })
	}
}

// linked returns all that matters of an object once lld has linked it. Objects may differ in what
// they leave to the linker.
func linked(t *testing.T, object []byte) string {
	dir := t.TempDir()
	in, out := filepath.Join(dir, "in.o"), filepath.Join(dir, "out")
	if err := os.WriteFile(in, object, 0o666); err != nil {
		t.Fatal(err)
	}
	harness.Run(t, "", "ld.lld-22", in, "-o", out, "-e0", "--defsym=elsewhere=0x40000", "--image-base=0x8000", "-Ttext=0x10000",
		"--section-start=.eh_frame=0x9000", "--section-start=.rodata=0xa000")
	var facts []string
	for line := range strings.Lines(harness.Run(t, "", "llvm-objdump-22", "-s", "-t", out)) {
		if strings.Contains(line, ".L") || strings.Contains(line, "$") || strings.Contains(line, dir) {
			continue
		}
		facts = append(facts, line)
	}
	symbols, contents, _ := strings.Cut(strings.Join(facts, ""), "Contents of section ")
	facts = slices.Sorted(strings.Lines(symbols))
	for _, section := range slices.Sorted(strings.SplitSeq(contents, "Contents of section ")) {
		if !regexp.MustCompile(`^\.(symtab|strtab|shstrtab|comment|riscv|debug_line|eh_frame)`).MatchString(section) {
			facts = append(facts, section)
		}
	}
	// Tables may be encoded in many ways, so only their rows count.
	rows := regexp.MustCompile(`(?m)^(0x0000\w+ +\d+ .*|  0x\w+: CFA.*)\n`)
	return strings.Join(append(facts, rows.FindAllString(harness.Run(t, "", "llvm-dwarfdump-22", "--debug-line", "--eh-frame", out), -1)...), "")
}

func TestSameProgramAsLLVM(t *testing.T) {
	set := load(t, "rv64gcv")
	eachFile(t, "testdata/same/*.s", func(t *testing.T, path, text string) {
		for _, relax := range []string{"+relax", "-relax"} {
			result, err := asm.Assemble(diag.NewSource(path, text), asm.Options{Set: set, ABI: "lp64d", NoRelax: relax == "-relax"})
			if err != nil {
				t.Fatal(err)
			}
			reference := harness.Run(t, text, "llvm-mc-22", append(llvmFlags(set), "-mattr="+relax, "-Itestdata/same", "-filetype=obj")...)
			if diff := cmp.Diff(linked(t, []byte(reference)), linked(t, result.File.Encode())); diff != "" {
				t.Errorf("with %s (-llvm-mc +rivet):\n%s", relax, diff)
			}
		}
	})
}

// Each paragraph of a file is a source, followed by "#! LINE: text" for each text that its errors must hold.
func TestErrors(t *testing.T) {
	set := load(t, "rv64gc", "testdata/cases/select/xdsp.isa")
	eachFile(t, "testdata/errors/*.s", func(t *testing.T, _, text string) {
		for source := range strings.SplitSeq(text, "\n\n") {
			_, err := asm.Assemble(diag.NewSource("t.s", source), asm.Options{Set: set})
			wants := regexp.MustCompile(`#! (\d+): (.*)`).FindAllStringSubmatch(source, -1)
			var list diag.List
			if !errors.As(err, &list) || len(wants) == 0 {
				t.Errorf("%s\ngives %v", source, err)
			}
			for _, want := range wants {
				if !slices.ContainsFunc(list, func(d *diag.Diagnostic) bool {
					return fmt.Sprint(d.Pos.Line) == want[1] && strings.Contains(d.Message+"\n"+strings.Join(d.Notes, "\n"), want[2])
				}) {
					t.Errorf("%s\ngives %v", source, err)
				}
			}
		}
	})
}

// Each branch reaches its target only while the next stays short, and the last does not reach.
// Growing one in each round would take as many rounds as there are branches.
func TestCascadeOfBranchesSettles(t *testing.T) {
	const branches, gap = 5000, 4084
	var text strings.Builder
	for i := range branches {
		fmt.Fprintf(&text, "beq a0, a1, L%d\nL%d:\n.zero %d\n", i+1, i, gap)
	}
	fmt.Fprintf(&text, ".zero 100\nL%d:\n", branches)
	if got, want := len(assemble(t, load(t, "rv64i"), text.String()).Section(".text").Data), branches*(gap+8)+100; got != want {
		t.Errorf("the code has %d bytes, want %d", got, want)
	}
}

func FuzzAssemble(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*/*.s")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		for source := range strings.SplitSeq(string(text), "\n\n") {
			f.Add(source)
		}
	}
	set := load(f, "rv64gcv", "testdata/cases/select/xdsp.isa")
	huge := regexp.MustCompile(`(?i)\.inc|\d{6}|0x\w{5}|<<|align\s+[23]\d`) // other files, and legal inputs that take long
	f.Fuzz(func(t *testing.T, text string) {
		if huge.MatchString(text) {
			t.Skip()
		}
		result, err := asm.Assemble(diag.NewSource("fuzz.s", text), asm.Options{Set: set, Debug: len(text)%2 == 0})
		if err != nil {
			return
		}
		if _, err := obj.Parse("fuzz.o", result.File.Encode()); err != nil {
			t.Error(err)
		}
	})
}

// llvm-mc lacks these, or reads them otherwise.
func TestSameDataAsGNU(t *testing.T) {
	const text = `.data
		a = 1; .eqv b, a + 1; c == b * 2; .byte b, c; a = 5; .byte b, c
		.string16 "ab"; .float16 1.5, -65504; .ds.l 1, 9
		.if 0; .byte 1; .elsec; .byte 2; .endc
		.altmacro
		.macro pair first, second
		LOCAL here
		here: .byte first&second, . - here; .ascii "first"
		.endm
		pair 1, %(a - 3); pair <2>, 0
`
	dir := t.TempDir()
	harness.Run(t, text, "riscv64-unknown-elf-as", "-o", filepath.Join(dir, "a.o"))
	data, err := os.ReadFile(filepath.Join(dir, "a.o"))
	if err != nil {
		t.Fatal(err)
	}
	want, err := obj.Parse("a.o", data)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want.Section(".data").Data, assemble(t, load(t, "rv64i"), text).Section(".data").Data); diff != "" {
		t.Errorf("(-GNU +rivet):\n%s", diff)
	}
}

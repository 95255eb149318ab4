package driver

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/testing/harness"
)

func TestLinkerInputsKeepTheirOrder(t *testing.T) {
	job := NewJob()
	if err := job.Parse(strings.Fields("a.o -lx -Wl,-Map -Xlinker map -Wl,--whole-archive b.a -Wl,--no-whole-archive c.c -Ttext=100 -T s.ld")); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, in := range job.Linker.Inputs {
		got = append(got, in.Name+map[bool]string{true: " whole"}[in.Whole])
	}
	if want := []string{"a.o", "x", "b.a whole", "c.c", "s.ld"}; !slices.Equal(got, want) || job.Linker.MapFile != "map" || job.Linker.SectionStarts[".text"] != 0x100 {
		t.Errorf("got %q from %+v", got, job.Linker)
	}
}

func TestMakeRulesRoundTrip(t *testing.T) {
	paths := []string{"a source.c", "cost$/#1.h", "plain.h"}
	rule := filepath.Join(t.TempDir(), "a.d")
	if err := fileio.Write(rule, NewJob().makeRule("a.o", paths[0], paths[1:])); err != nil {
		t.Fatal(err)
	}
	if got := fileio.Prerequisites(rule); !slices.Equal(got, paths) {
		t.Errorf("got %q", got)
	}
}

// FuzzResponseFile checks that quoting what a file holds gives it back, and that no flags upset the parser.
func FuzzResponseFile(f *testing.F) {
	f.Add("-o \"a b\" -DX='1 2' a\\ b.c\r\n-Wl,-T,x.ld,--defsym=a=1 -Wa,--defsym,n=2 -O3 -march=rv32i -x c - -MD -MF d ''")
	f.Fuzz(func(t *testing.T, text string) {
		args, err := splitArguments(diag.NewSource("fuzz.rsp", text))
		if err != nil {
			return
		}
		var quoted strings.Builder
		for _, arg := range args {
			quoted.WriteString(` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(arg) + `"`)
		}
		if again, err := splitArguments(diag.NewSource("again.rsp", quoted.String())); err != nil || !slices.Equal(again, args) {
			t.Fatalf("%q became %q, %v", args, again, err)
		}
		if !strings.Contains(text, "@") {
			_ = NewJob().Parse(args)
		}
	})
}

// flagsOf returns the flags that a compiler's listing has at the start of a line, with a value for those that take one.
func flagsOf(listing string) (flags []string) {
	for _, found := range regexp.MustCompile(`(?m)^\s*(-[fgm][\w+.-]*)(=?)`).FindAllStringSubmatch(listing, -1) {
		if found[2] != "" {
			found[1] += "="
		}
		flags = append(flags, found[1])
	}
	return flags
}

// Each flag that clang or gcc has for RISC-V has a fate that someone chose for it.
func TestEveryFlagIsListed(t *testing.T) {
	flags := flagsOf(harness.Run(t, "", "clang-22", "--autocomplete=-f") + harness.Run(t, "", "clang-22", "--autocomplete=-g") +
		harness.Run(t, "", "riscv64-unknown-elf-gcc", "--help=optimizers", "--help=target"))
	if len(flags) < 1000 {
		t.Fatalf("only %d flags were found", len(flags))
	}
	// For these the fate depends on the value.
	values := map[string]string{
		"-flto=": "auto", "-fcf-protection=": "full", "-fstack-check=": "no", "-fzero-call-used-regs=": "all", "-fdenormal-fp-math=": "ieee",
		"-fbasic-block-sections=": "all", "-mstack-protector-guard=": "tls", "-mcpu=": "", "-mtune=": "generic",
	}
	for _, flag := range flags {
		value, special := values[flag]
		if special && value == "" {
			continue
		} else if !special && strings.HasSuffix(flag, "=") {
			value = "1"
		}
		if err := NewJob().Parse([]string{flag + value, "a.c"}); err != nil && strings.Contains(err.Error(), "unknown flag") {
			t.Errorf("%s is not in flags.txt", flag)
		}
	}
}

// A flag that is left to clang must not be one that clang only pretends to take.
func TestClangHeedsItsFlags(t *testing.T) {
	args := []string{"--target=riscv64-unknown-elf", "-###", "-S", "-emit-llvm", "-x", "c++", "-"}
	for _, flag := range flagsOf(harness.Run(t, "", "clang-22", "--autocomplete=-f") + harness.Run(t, "", "riscv64-unknown-elf-gcc", "--help=optimizers")) {
		if fate, _ := fateOf(flag); fate == forClang && !strings.HasSuffix(flag, "=") && !strings.Contains(flag, "-dir") {
			args = append(args, flag)
		}
	}
	// Many of them clash, so the status says nothing.
	messages, _ := exec.Command("clang-22", args...).CombinedOutput()
	if !bytes.Contains(messages, []byte("clang version")) {
		t.Fatalf("clang printed: %s", messages)
	}
	for _, ignored := range regexp.MustCompile(`(?m)^.*warning: .*(not supported|ignor).*$`).FindAll(messages, -1) {
		t.Errorf("%s", ignored)
	}
}

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rivet/internal/testing/harness"
)

// In each of these programs, a function named NAME_something must use the instruction PREFIX.NAME. One named
// miss_NAME_something computes something close, and must not, unless it is in usesForAPart.
var selectionCases = [...]struct {
	prefix, description, program string
	functions                    int
}{
	{"dsp", "testdata/cases/select/xdsp.isa", "testdata/cases/select/dsp.c", 17},
	{"pix", "examples/pixels/xpix.isa", "examples/pixels/pixels.c", 18},
	{"net", "examples/packets/xnet.isa", "examples/packets/packets.c", 15},
	{"step", "cmd/rivet/testdata/select/xstep.isa", "cmd/rivet/testdata/select/step.c", 6},
	{"text", "cmd/rivet/testdata/select/xtext.isa", "cmd/rivet/testdata/select/text.c", 4},
	{"hidden", "cmd/rivet/testdata/select/xhidden.isa", "cmd/rivet/testdata/select/hidden.c", 27},
}

// These may use the instruction, but need more. Their inputs include those on which it alone would be wrong.
var usesForAPart = []string{"miss_mac_one_value", "miss_absd_widened"}

func TestInstructionsAreFoundInPlainC(t *testing.T) {
	harness.Need(t, "clang-22", "gcc", "qemu-riscv32", "qemu-riscv64", "/usr/lib/picolibc/riscv64-unknown-elf")
	t.Setenv("RIVET_CACHE", t.TempDir())
	t.Setenv("RIVET_VERIFY", "1")
	function := regexp.MustCompile(`(?ms)^((?:miss_)?([a-z0-9]+)_\w+):$(.*?)^\s*\.size`)
	for _, c := range selectionCases {
		program, built := harness.Path(t, c.program), filepath.Join(t.TempDir(), "built")
		include := "-I" + harness.Path(t, "testdata/workloads")
		harness.Run(t, "", "gcc", "-O1", include, "-o", built, program)
		want := harness.Run(t, "", built)
		for _, march := range []string{"rv32imac", "rv64gc"} {
			t.Run(c.prefix+"/"+march, func(t *testing.T) {
				compile := []string{"cc", "-O2", "-march=" + march, "--ext", harness.Path(t, c.description), include, "-o", built, program}
				harness.Run(t, "", "rivet", compile...)
				if got := harness.Run(t, "", "rivet", "run", built); got != want {
					t.Errorf("it prints %q, but the host's build prints %q", got, want)
				}
				harness.Run(t, "", "rivet", append(compile, "--expand")...)
				if got := harness.Run(t, "", "qemu-riscv"+march[2:4], built); got != want {
					t.Errorf("with --expand it prints %q, but the host's build prints %q", got, want)
				}

				harness.Run(t, "", "rivet", append(compile, "-S")...)
				assembly, err := os.ReadFile(built)
				if err != nil {
					t.Fatal(err)
				}
				using := 0
				for _, found := range function.FindAllStringSubmatch(string(assembly), -1) {
					name, code := found[1], found[3]
					mnemonic := c.prefix + "." + found[2]
					switch uses, isMiss := strings.Contains(code, "\t"+mnemonic), strings.HasPrefix(name, "miss_"); {
					case isMiss && uses && !slices.Contains(usesForAPart, name):
						t.Errorf("%s uses %s:%s", name, mnemonic, code)
					case isMiss:
					case uses:
						using++
					case strings.Contains(code, "ret"):
						t.Errorf("%s does not use %s:%s", name, mnemonic, code)
					}
				}
				if using != c.functions {
					t.Errorf("%d functions use their instruction, want %d", using, c.functions)
				}
			})
		}
	}
}

package isa

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"rivet/internal/isa/bundled"

	"rivet/internal/testing/harness"
)

func mustLoad(t testing.TB, march string) *Set {
	t.Helper()
	set, err := Load(Config{March: march, Experimental: true})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestArchAgreesWithClang(t *testing.T) {
	for _, march := range []string{
		"rv32i", "rv32emc", "rv32gc", "rv64gcv", "rv64imac_zicsr_zifencei", "rv64gcb_zfh_zcb_zicond",
		"rva20u64", "rva22u64", "rva23u64_zacas", "rva20s64", "rva22s64", "rva23s64", "rvb23u64", "rvb23s64", "rvi20u32",
		"rv32imc_zve32x_zvl256b", "rv64i2p1_m2p0_zbkb_zbc_zicntr", "rv64gcv_zvbb_zvkned_xtheadba", "rv32imc_xcvmem_xcvalu",
	} {
		text := harness.Run(t, "", "clang-22", fmt.Sprint("--target=riscv", mustLoad(t, march).XLEN), "-march="+march, "-S", "-xc", "-", "-o", "-")
		want := regexp.MustCompile(`"(rv\w+)"`).FindStringSubmatch(text)[1]
		if got := mustLoad(t, march).Arch(); got != want {
			t.Errorf("%s is %s, but clang says %s", march, got, want)
		}
	}
}

func TestMarchErrors(t *testing.T) {
	for march, want := range map[string]string{
		"rv128i":                "must start with rv32 or rv64",
		"rv64m":                 "and then i, e or g",
		"rv64gc_":               "must follow each underscore",
		"rv64gc+v":              "unexpected character '+'",
		"rv64gc_zbbb":           `did you mean "zbb"`,
		"rv64gc_xfar":           "xfar exists only on rv32",
		"rv32ie":                "either i or e",
		"rv64gc_zcmp":           "zcmp and zcd cannot be enabled together",
		"rv32if_zfinx":          "zfinx and f cannot be enabled together",
		"rva24u64":              "the profiles are rva20s64, ",
		"rv64i_m9p0":            "write m2p0",
		"rv64gcv_zvknf":         "add -menable-experimental-extensions and write its version, as in zvknf0p1",
		"rv64gcv_zvknf0p1":      "add -menable-experimental-extensions",
		"rv32i_xcvmem_xtheadba": "xcvmem and xtheadba cannot be enabled together",
	} {
		if _, err := Load(Config{March: march}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", march, err, want)
		}
	}
	if _, err := Load(Config{March: "rv64gcv_zvknf", Experimental: true}); err == nil || !strings.Contains(err.Error(), "write zvknf0p1") {
		t.Errorf("without the version: got %v", err)
	}
}

func TestModify(t *testing.T) {
	set, err := Modify(mustLoad(t, "rv64gc"), "+zbb, -c, -f")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := set.Arch(), mustLoad(t, "rv64ima_zicsr_zifencei_zbb").Arch(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestUsersNamesSurviveInArch(t *testing.T) {
	for _, name := range []string{"xsha256", "dsp", "x_my_ext2p3", "Zbb"} {
		text := "extension " + name + ` 1.2 "A name"`
		set, err := loadText("rv64gc", text)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := loadText(set.Arch(), text); err != nil || again.Arch() != set.Arch() {
			t.Errorf("%s does not load again: %v", set.Arch(), err)
		}
	}
}

func FuzzMarch(f *testing.F) {
	f.Add("rv64gcv_zvknf0p1")
	f.Add("RV32E2p0mc_zve32x1_xfar")
	f.Fuzz(func(t *testing.T, march string) {
		if set, err := Load(Config{March: march, Experimental: true}); err == nil && mustLoad(t, set.Arch()).Arch() != set.Arch() {
			t.Errorf("%s is not canonical", set.Arch())
		}
	})
}

// Every name that clang has for a ratified extension is bundled, with the same implications, or is refused as what it is.
func TestRatifiedNamesAgreeWithClang(t *testing.T) {
	list, _, _ := strings.Cut(harness.Run(t, "", "clang-22", "--target=riscv32", "--print-supported-extensions"), "Experimental")
	var marches []string
	for _, m := range regexp.MustCompile(`(?m)^ +([a-wyz]\w*) +\d+\.\d+`).FindAllStringSubmatch(list, -1) {
		switch name := m[1]; {
		case bundled.Unsupported(name) != nil:
			if _, err := Load(Config{March: "rv64gc_" + name}); err == nil || !strings.Contains(err.Error(), "ratified extension "+name) {
				t.Errorf("%s: got %v", name, err)
			}
		case !bundled.Has(name):
			t.Errorf("%s is unknown", name)
		case len(bundled.Extension(name).Decls) > 0 && !strings.Contains("eic", name):
			// Rivet gives vector extensions the vectors that they need; clang wants them named.
			marches = append(marches, "rv32ic_"+name+map[bool]string{true: "_zve64x"}[strings.HasPrefix(name, "zv") && name != "zve64x"])
		}
	}
	if len(marches) < 80 {
		t.Fatalf("only %d names were found", len(marches))
	}
	// One run of the assembler gives the arch string of each.
	var source string
	for _, march := range marches {
		source += fmt.Sprintf(".attribute arch, %q\n", march)
	}
	arches := regexp.MustCompile(`"(rv\w+)"`).FindAllStringSubmatch(harness.Run(t, source, "llvm-mc-22", "-triple=riscv32"), -1)
	for i, march := range marches {
		if got, want := mustLoad(t, march).Arch(), arches[i][1]; got != want {
			t.Errorf("%s is %s, but LLVM says %s", march, got, want)
		}
	}
}

package asm_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/binary/asm"
	"rivet/internal/binary/disasm"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
	"rivet/internal/testing/harness"
)

const extensions = "v_zba_zbb_zbc_zbs_zbkb_zicond_zfh_zicntr_zicsr_zifencei"

// standardArchs enable every described standard instruction, without and with compression.
var standardArchs = []string{
	"rv32imafd" + extensions, "rv64imafd" + extensions, "rv32imafdc" + extensions + "_zcb", "rv64imafdc" + extensions + "_zcb",
}

const vendors = "_xventanacondops_xtheadba_xtheadbb_xtheadbs_xtheadcondmov_xtheadmac_xtheadmemidx"

// otherArchs enable the other bundled extensions that LLVM knows.
var otherArchs = []string{
	"rv64gv_zvbb_zvkng_zvksc_zvfh", "rv32imc_xcvalu_xcvbi_xcvbitmanip_xcvmac_xcvmem_xcvsimd", "rv32im" + vendors, "rv64im" + vendors,
	"rv32g" + ratified, "rv64g" + ratified, "rv32imc_zce_zclsd_zdinx_zhinx_zcmop_zihintntl", "rv64im_zce_zdinx_zhinx", "rv32e_zcmp",
}

const ratified = "h_zfa_zfh_zk_zks_zacas_zabha_zalasr_zawrs_zicbom_zicbop_zicboz_zihintntl_zimop_svinval_smrnmi_smctr"

func load(t testing.TB, march string, files ...string) *isa.Set {
	t.Helper()
	for i := range files {
		files[i] = harness.Path(t, files[i])
	}
	sources, err := isa.ReadFiles(files)
	if err != nil {
		t.Fatal(err)
	}
	set, err := isa.Load(isa.Config{March: march, Files: sources})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func assemble(t testing.TB, set *isa.Set, text string) *obj.File {
	t.Helper()
	result, err := asm.Assemble(diag.NewSource("test.s", text), asm.Options{Set: set})
	if err != nil {
		t.Fatal(err)
	}
	return result.File
}

func llvmFlags(set *isa.Set) []string {
	var features []string
	for _, e := range regexp.MustCompile(`([a-z][a-z0-9]*?)\d+p\d+`).FindAllStringSubmatch(set.Arch()[4:], -1) {
		features = append(features, "+"+e[1])
	}
	return []string{fmt.Sprintf("-triple=riscv%d", set.XLEN), "-mattr=" + strings.Join(features, ",")}
}

// slot is the room that each line gets, so that a difference can be traced to its line.
const slot = 32

func inSlots(lines []string) string {
	var text strings.Builder
	for i, line := range lines {
		fmt.Fprintf(&text, "%s; .org %d\n", line, slot*(i+1))
	}
	return text.String()
}

func compareWithLLVM(t *testing.T, set *isa.Set, lines []string) {
	t.Helper()
	text := inSlots(lines)
	reference, err := obj.Parse("llvm-mc", []byte(harness.Run(t, text, "llvm-mc-22", append(llvmFlags(set), "-filetype=obj")...)))
	if err != nil {
		t.Fatal(err)
	}
	got, want := assemble(t, set, text).Section(".text").Data, reference.Section(".text").Data
	wrong := 0
	for i, line := range lines {
		if a, b := got[i*slot:][:slot], want[i*slot:][:slot]; !bytes.Equal(a, b) {
			if wrong++; wrong <= 20 {
				t.Errorf("%s is % x, but llvm-mc gives % x", line, bytes.TrimRight(a, "\x00"), bytes.TrimRight(b, "\x00"))
			}
		}
	}
	t.Logf("%d lines, %d wrong", len(lines), wrong)
}

// draw returns operands that fit the form, and keep its rules or break one. Small and equal ones,
// which compress, are common.
func draw(r *rand.Rand, f *isa.Form, legal bool) (values isa.Values, ok bool) {
	for range 1000 {
		small := r.IntN(2) == 0
		for i, o := range f.Operands {
			switch span := o.Max - o.Min + 1; {
			case small && o.Kind.IsRegister() && o.Max == 31:
				values[i] = []int64{0, 1, 2, 8, 8, 8, 9, 9}[r.IntN(8)]
			case small && o.Kind == isa.Imm && o.Wrap == 0 && o.Max > 31:
				values[i] = r.Int64N(9) << r.IntN(5) &^ (o.Align - 1)
			default:
				values[i] = (o.Min + r.Int64N(span)) &^ (o.Align - 1)
			}
			if o.Wrap != 0 {
				values[i] &= 1<<o.Wrap - 1
			}
		}
		fits := true
		for i, o := range f.Operands {
			fits = fits && o.Fits(values[i])
		}
		if fits && (f.Broken(&values) == nil) == legal {
			return values, true
		}
	}
	return values, false
}

// acceptedByLLVM drops the lines that llvm-mc refuses.
func acceptedByLLVM(t *testing.T, set *isa.Set, lines []string) (accepted []string) {
	harness.Need(t, "llvm-mc-22")
	cmd := exec.CommandContext(t.Context(), "llvm-mc-22", append(llvmFlags(set), "-filetype=null")...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	messages, _ := cmd.CombinedOutput() // it fails if it refuses any
	refused := map[int]bool{}
	for _, m := range regexp.MustCompile(`<stdin>:(\d+):\d+: error`).FindAllStringSubmatch(string(messages), -1) {
		n, _ := strconv.Atoi(m[1])
		refused[n-1] = true
	}
	for i, line := range lines {
		if !refused[i] {
			accepted = append(accepted, line)
		}
	}
	return accepted
}

func TestEveryInstructionMatchesLLVM(t *testing.T) {
	for _, arch := range slices.Concat(standardArchs, otherArchs) {
		t.Run(arch, func(t *testing.T) {
			set, r := load(t, arch), rand.New(rand.NewPCG(1, 2))
			var lines []string
			add := func(f *isa.Form, allowed func(*isa.Values) bool) {
				for n, tries := 0, 0; n < 16 && tries < 200; tries++ {
					if values, ok := draw(r, f, true); ok && allowed(&values) {
						lines, n = append(lines, f.Format(set, &values)), n+1
					}
				}
			}
			for _, in := range set.Instrs {
				add(&in.Form, func(*isa.Values) bool { return true })
				for range 4 * len(in.Rules()) { // no rule may refuse what llvm-mc takes
					if values, ok := draw(r, &in.Form, false); ok {
						lines = append(lines, in.Format(set, &values))
					}
				}
			}
			for _, alias := range set.Aliases {
				add(&alias.Form, func(values *isa.Values) bool {
					for i := range alias.Body {
						if v := alias.Body[i].Apply(values); !alias.Body[i].Instr.Allows(&v) {
							return false
						}
					}
					return true
				})
			}
			// LLVM refuses overlaps of vector registers that depend on vtype, which descriptions check when they run.
			lines = acceptedByLLVM(t, set, lines)
			covered := map[string]bool{}
			for _, line := range lines {
				covered[strings.Fields(line)[0]] = true
			}
			for _, in := range set.Instrs {
				if !covered[in.Mnemonic] {
					t.Errorf("llvm-mc takes no %s", in.Header())
				}
			}
			t.Logf("%d instructions, %d aliases", len(set.Instrs), len(set.Aliases))
			compareWithLLVM(t, set, lines)
		})
	}
}

// randomWords returns every 16-bit word, and so many 32-bit ones.
func randomWords(set *isa.Set, count int) (words []uint32) {
	for word := range uint32(1 << 16) {
		if isa.Size(uint16(word)) == 2 {
			words = append(words, word)
		}
	}
	r := rand.New(rand.NewPCG(3, 4))
	for count += len(words); len(words) < count; {
		word := r.Uint32()
		if in := set.Instrs[r.IntN(len(set.Instrs))]; r.IntN(2) == 0 { // else rare instructions would never come up
			word = word&^uint32(in.Mask) | uint32(in.Match)
		}
		if isa.Size(uint16(word)) == 4 {
			words = append(words, word)
		}
	}
	return words
}

func TestRandomWordsMatchLLVM(t *testing.T) {
	for _, arch := range standardArchs[2:] {
		t.Run(arch, func(t *testing.T) {
			set := load(t, arch)
			var input strings.Builder
			for _, word := range randomWords(set, 30000) {
				input.WriteByte('[')
				for _, b := range binary.LittleEndian.AppendUint32(nil, word)[:isa.Size(uint16(word))] {
					fmt.Fprintf(&input, " %d", b)
				}
				input.WriteString("]\n")
			}
			harness.Need(t, "llvm-mc-22")
			cmd := exec.CommandContext(t.Context(), "llvm-mc-22", append(llvmFlags(set), "--disassemble")...)
			cmd.Stdin = strings.NewReader(input.String())
			listing, _ := cmd.Output() // it fails if any word is no instruction
			lines := acceptedByLLVM(t, set, strings.Split(strings.TrimSpace(string(listing)), "\n"))
			if len(lines) < 60000 {
				t.Fatalf("llvm-mc knows only %d of the words", len(lines))
			}
			compareWithLLVM(t, set, lines)
		})
	}
}

func TestDisassemblyAssemblesBack(t *testing.T) {
	for _, set := range []*isa.Set{
		load(t, standardArchs[2]), load(t, standardArchs[3]),
		load(t, "rv32imc", "testdata/cases/select/xdsp.isa", "testdata/cases/flags/xflags.isa"),
	} {
		words := randomWords(set, 30000)
		lines := make([]string, len(words))
		for i, word := range words {
			text, length := disasm.Format(set, uint64(word))
			lines[i] = map[int]string{2: ".option rvc; ", 4: ".option norvc; "}[length] + text
		}
		code := assemble(t, set, inSlots(lines)).Section(".text").Data
		wrong := 0
		for i, word := range words {
			if again := binary.LittleEndian.Uint32(code[i*slot:]); again != word && wrong < 20 {
				wrong++
				t.Errorf("%s: %#x is shown as %q, which is %#x", set.Arch()[:4], word, lines[i], again)
			}
		}
	}
}

func TestConstantsMatchLLVM(t *testing.T) {
	for _, arch := range []string{"rv32i", "rv64i", "rv64ic_zba", "rv64i_zbs", "rv64i_zbb", "rv64ic_zba_zbb_zbs_zbkb"} {
		t.Run(arch, func(t *testing.T) {
			set, r := load(t, arch), rand.New(rand.NewPCG(5, 6))
			var lines []string
			for range 4000 {
				n := int64(r.Uint64()) >> r.IntN(64) << r.IntN(64)
				switch r.IntN(6) {
				case 0:
					n = ^n
				case 1:
					n ^= 1<<r.IntN(64) ^ r.Int64N(4096)
				case 2:
					n = int64(int32(n))*[]int64{3, 5, 9, 1<<32 + 1}[r.IntN(4)] + r.Int64N(2)*r.Int64N(4096)
				case 3:
					n = int64(uint64(n) >> r.IntN(64))
				}
				lines = append(lines, fmt.Sprintf("li a0, %d", n<<(64-set.XLEN)>>(64-set.XLEN)))
			}
			compareWithLLVM(t, set, lines)
		})
	}
}

package rvv_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/softfloat"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
	"rivet/internal/sim"
	"rivet/internal/sim/linux"
	"rivet/internal/sim/sandbox"
	"rivet/internal/testing/harness"
	"rivet/internal/tool/driver"
)

// area is the bytes set aside for each operand and each result.
const area = 4096

// program is a list of functions that each read up to three operands and write one result.
type program struct {
	xlen  int
	cases []vectorCase
}

type vectorCase struct {
	result ir.Type
	text   string
}

// add appends a function that computes %r from %a, %b and %c, which are loaded at the given types.
// In the body, T stands for the first operand's type, R for the result's and M for a mask of T.
func (p *program) add(result ir.Type, body string, operands ...ir.Type) {
	var text strings.Builder
	for i, t := range operands {
		// Each float type has its own inputs, so that most are ordinary numbers.
		offset := (map[ir.Type]int{ir.F32: 3, ir.F64: 6}[t.Elem()] + i) * area
		fmt.Fprintf(&text, "  %%p%d = getelementptr i8, ptr %%in, i32 %d\n", i, offset)
		if name := 'a' + i; t.Bits() == 1 {
			bytes := t.WithElem(ir.I8)
			fmt.Fprintf(&text, "  %%m%d = load %s, ptr %%p%[1]d\n  %%%[3]c = trunc %[2]s %%m%[1]d to %[4]s\n", i, bytes, name, t)
		} else {
			fmt.Fprintf(&text, "  %%%c = load %s, ptr %%p%d\n", name, t, i)
		}
	}
	types := map[string]ir.Type{"T": operands[0], "R": result, "M": operands[0].WithElem(ir.I1), "E": operands[0].Elem()}
	text.WriteString("  " + spellTypes(body, types) + "\n")
	if stored := result.WithElem(ir.I8); result.Bits() == 1 {
		fmt.Fprintf(&text, "  %%bytes = zext %s %%r to %s\n  store %[2]s %%bytes, ptr %%out\n", result, stored)
	} else {
		fmt.Fprintf(&text, "  store %s %%r, ptr %%out\n", result)
	}
	p.cases = append(p.cases, vectorCase{result, text.String()})
}

var typeLetter = regexp.MustCompile(`\b[A-Z]\b`)

// spellTypes replaces each capital letter that stands alone by the type that it names.
func spellTypes(text string, types map[string]ir.Type) string {
	return typeLetter.ReplaceAllStringFunc(text, func(name string) string { return types[name].String() })
}

func inputs() []byte {
	random := rand.New(rand.NewPCG(5, 5))
	var data []byte
	for len(data) < 3*area {
		data = bitvec.FromInt(64, int64(random.Uint64())>>(random.IntN(2)*random.IntN(64))).AppendBytes(data)
	}
	number := func() float64 {
		return [...]float64{0, math.Inf(-1), math.NaN(), 2.5, -0.5, 1e20, float64(random.IntN(800)) / 8, random.NormFloat64() * 50}[min(random.IntN(16), 6+random.IntN(2))]
	}
	for len(data) < 6*area {
		data = bitvec.New(32, uint64(math.Float32bits(float32(number())))).AppendBytes(data)
	}
	for len(data) < 9*area {
		data = bitvec.New(64, math.Float64bits(number())).AppendBytes(data)
	}
	return data
}

// source returns a module that needs no library, and writes every result to standard output.
func (p *program) source() string {
	var text, calls strings.Builder
	data := inputs()
	fmt.Fprintf(&text, "target triple = \"riscv%d\"\n@in = constant [%d x i8] c\"", p.xlen, len(data))
	for _, b := range data {
		fmt.Fprintf(&text, "\\%02X", b)
	}
	fmt.Fprintf(&text, "\", align 16\n@out = global [%d x i8] zeroinitializer, align 16\n", len(p.cases)*area)
	for i, c := range p.cases {
		fmt.Fprintf(&text, "define void @case%d(ptr %%out, ptr %%in) {\n%s  ret void\n}\n", i, c.text)
		fmt.Fprintf(&calls, "  call void @case%d(ptr getelementptr (i8, ptr @out, i32 %d), ptr @in)\n", i, i*area)
	}
	fmt.Fprintf(&text, `define i32 @main() {
%s  call i32 asm sideeffect "ecall", "={x10},{x17},{x10},{x11},{x12},~{memory}"(i32 64, i32 1, ptr @out, i32 %d)
  ret i32 0
}
`, &calls, len(p.cases)*area)
	return text.String()
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// compile runs "rivet cc" with every check on, and returns the path of its output.
func compile(t *testing.T, args ...string) string {
	t.Helper()
	job, out := driver.NewJob(), filepath.Join(t.TempDir(), "out")
	err := job.Parse(append([]string{"-O2", "-o", out}, args...))
	if job.Verify, job.Messages = true, io.Discard; err == nil {
		err = job.Run(io.Discard)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// emulate runs a program under QEMU, which is told to spoil every lane that may be spoilt.
func emulate(t *testing.T, xlen, vlen int, path string) string {
	t.Helper()
	cpu := fmt.Sprintf("rv%d,v=true,vext_spec=v1.0,vlen=%d,rvv_ta_all_1s=true,rvv_ma_all_1s=true", xlen, vlen)
	return harness.Run(t, "", fmt.Sprint("qemu-riscv", xlen), "-cpu", cpu, path)
}

// simulate runs a program under Rivet's simulator.
func simulate(t *testing.T, vlen int, path string) string {
	t.Helper()
	image, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	loaded, err := sim.Load(path, image, isa.Config{})
	if err != nil {
		t.Fatal(err)
	}
	m, err := sim.New(loaded, sim.Options{VLEN: vlen, Engine: sim.Interpreter})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = m.Close() }()
	system, err := linux.Start(m, sandbox.Config{Args: []string{path}, Stdout: &output})
	if err == nil {
		err = m.Run(t.Context(), system)
	}
	if sim.Status(err) != 0 {
		t.Fatal(err)
	}
	return output.String()
}

// check compares the compiled program, on both simulators at each VLEN, with the evaluator on vectors of that fixed length.
func (p *program) check(t *testing.T, vlens []int, flags ...string) {
	t.Helper()
	source := p.source()
	path := compile(t, append([]string{fmt.Sprintf("-march=rv%dgcv", p.xlen), write(t, "cases.ll", source)}, flags...)...)
	for _, vlen := range vlens {
		p.compare(t, source, vlen, []byte(emulate(t, p.xlen, vlen, path)), []byte(simulate(t, vlen, path)))
	}
}

func (p *program) compare(t *testing.T, source string, vlen int, outputs ...[]byte) {
	t.Helper()
	fixed := regexp.MustCompile(`vscale x \d+`).ReplaceAllStringFunc(source, func(lanes string) string {
		n, _ := strconv.Atoi(strings.TrimPrefix(lanes, "vscale x "))
		return strconv.Itoa(n * vlen / 64)
	})
	m, err := llvm.Parse("fixed.ll", fixed, llvm.Options{})
	if err == nil {
		err = m.LoadAll()
	}
	if err != nil {
		t.Fatal(err)
	}
	memory := append(inputs(), make([]byte, area)...)
	want, failures := memory[9*area:], 0
	machine := eval.Machine{
		Load: func(_ int, at uint64, size int) (bitvec.Vec, error) {
			return bitvec.FromBytes(8*size, memory[at:int(at)+size]), nil
		},
		Store: func(_ int, at uint64, value bitvec.Vec) error { value.AppendBytes(memory[at:at]); return nil },
	}
	for i, c := range p.cases {
		clear(want)
		if _, err := machine.Run(m.Lookup(fmt.Sprint("case", i)).Body, bitvec.New(p.xlen, 9*area), bitvec.Zero(p.xlen)); err != nil {
			t.Fatalf("%v\n%s", err, c.text)
		}
		for simulator, output := range outputs {
			at := difference(c.result, output[i*area:][:area], want)
			if at < 0 {
				continue
			}
			t.Errorf("simulator %d at VLEN %d, from byte %d: got %x, want %x\n%s", simulator, vlen, at, output[i*area+at:][:16], want[at:][:16], c.text)
			if failures++; failures == 5 {
				t.FailNow()
			}
		}
	}
}

// difference returns the offset of the first lane that differs, or -1. All NaNs are alike.
func difference(t ir.Type, got, want []byte) int {
	size := (t.Bits() + 7) / 8
	format, _ := softfloat.FormatOf(t.Bits())
	isNaN := func(lane []byte) bool { return t.Elem().IsFloat() && format.IsNaN(bitvec.FromBytes(64, lane).Uint64()) }
	for at := 0; at+size <= len(want)-16; at += size {
		if a, b := got[at:at+size], want[at:at+size]; !bytes.Equal(a, b) && (!isNaN(a) || !isNaN(b)) {
			return at
		}
	}
	return -1
}

func onBothWidths(t *testing.T, test func(*testing.T, *program)) {
	for _, xlen := range []int{32, 64} {
		t.Run(fmt.Sprint("rv", xlen), func(t *testing.T) { test(t, &program{xlen: xlen}) })
	}
}

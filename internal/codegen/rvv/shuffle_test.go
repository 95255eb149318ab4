package rvv_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rivet/internal/ir"
	"rivet/internal/testing/harness"
)

// addShuffles adds every name at every group size, for some element types.
func (p *program) addShuffles(elems ...ir.Type) {
	for _, elem := range elems {
		for lanes := 1; lanes*max(elem.Bits(), 8) <= 512; lanes *= 2 {
			for name := ir.MaskSplat; name < ir.NumMaskNames; name++ {
				of, texts := ir.Vector(elem, lanes, true), []string{name.String()}
				if name == ir.MaskExt {
					texts = []string{"ext(1)", "ext(-1)"}
				}
				for _, text := range texts {
					if count := (ir.Mask{Name: name}).Lanes(lanes); count > 0 {
						p.add(of.WithLanes(count), "%r = shufflevector T %a, T %b, "+text, of, of)
					}
				}
			}
		}
	}
}

var everyElement = []ir.Type{ir.I1, ir.I8, ir.I16, ir.I32, ir.I64, ir.F16, ir.F32, ir.F64}

func TestNamedShuffles(t *testing.T) {
	onBothWidths(t, func(t *testing.T, p *program) {
		p.addShuffles(everyElement...)
		p.check(t, []int{128, 1024})
	})
}

func TestShufflesByLoop(t *testing.T) {
	onBothWidths(t, func(t *testing.T, p *program) {
		p.addShuffles(everyElement...)
		p.check(t, []int{256, 512}, "--ext", harness.Path(t, "examples/permute/xnopermute.isa"))
	})
}

// mnemonics compiles shuffles from arguments to a result, and returns the instructions of each without the return.
func mnemonics(t *testing.T, names []ir.MaskName, flags ...string) (functions [][]string) {
	var source strings.Builder
	of := ir.Vector(ir.I32, 4, true)
	for _, name := range names {
		result := of.WithLanes(ir.Mask{Name: name}.Lanes(4))
		fmt.Fprintf(&source, "define %s @%s(%s %%a, %[3]s %%b) {\n  %%r = shufflevector %[3]s %%a, %[3]s %%b, %[2]s\n  ret %[1]s %%r\n}\n", result, name, of)
	}
	text, err := os.ReadFile(compile(t, append(flags, "-S", "-march=rv64gcv", write(t, "shuffles.ll", source.String()))...))
	if err != nil {
		t.Fatal(err)
	}
	var current []string
	for line := range strings.Lines(string(text)) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || !strings.HasPrefix(line, "\t") || strings.HasPrefix(words[0], "."):
		case words[0] == "ret":
			functions, current = append(functions, current), nil
		default:
			current = append(current, words[0])
		}
	}
	if len(functions) != len(names) {
		t.Fatalf("found %d functions in\n%s", len(functions), text)
	}
	return functions
}

func TestNineShufflesAreAsShortAsLLC(t *testing.T) {
	var names []ir.MaskName
	for name := ir.MaskSplat; name <= ir.MaskUnzipOdd; name++ {
		names = append(names, name)
	}
	functions, total := mnemonics(t, names), 0
	for _, function := range functions {
		total += len(function)
	}
	if t.Logf("%d instructions: %v", total, functions); total > 32 {
		t.Error("llc-22 needs 32")
	}
}

func TestPermutationsAreFoundFromBehaviour(t *testing.T) {
	names := []ir.MaskName{ir.MaskZipLow, ir.MaskZipHigh, ir.MaskUnzipEven, ir.MaskUnzipOdd, ir.MaskReverse, ir.MaskTrnEven}
	want := []string{"vziplo.vv", "vziphi.vv", "vunzipe.vv", "vunzipo.vv", "vreverse.v", "vid.v"}
	for i, function := range mnemonics(t, names, "--ext", harness.Path(t, "examples/permute/xpermute.isa")) {
		if len(function) < 2 || function[1] != want[i] {
			t.Errorf("%s is %v, want %s after the vsetvli", names[i], function, want[i])
		}
	}
}

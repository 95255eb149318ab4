package rvv_test

import (
	"fmt"
	"math/rand/v2"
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

// TestHalvesAreFoundFromBehaviour describes a concat and the splits in each way that vl could count.
func TestHalvesAreFoundFromBehaviour(t *testing.T) {
	ext := write(t, "xhalves.isa", `extension xhalves 1.0 "Halves"
requires v
instr join.vv vd, vs2, vs1 {
    encoding 000000 1 vs2 vs1 000 vd 0001011
    where vd != vs2, vd != vs1
    for i in 0..2 * vl { v[vd][i] = i < vl ? v[vs2][i] : v[vs1][i - vl] }
}
family (op, funct6, start) in (low, 000001, 0), (high, 000010, vl >> 1) {
    instr {op}.v vd, vs2, vm {
        encoding funct6 vm vs2 00000 000 vd 0001011
        where vd != vs2
        for i in 0..vl >> 1 { v[vd][i] = v[vs2][start + i] }
    }
}
`)
	p, names := &program{xlen: 64}, map[ir.MaskName]string{ir.MaskConcat: "join.vv", ir.MaskSplitLow: "low.v", ir.MaskSplitHigh: "high.v"}
	for _, elem := range []ir.Type{ir.I1, ir.I8, ir.F16, ir.F32, ir.I64} {
		for _, of := range []ir.Type{ir.Vector(elem, 2, true), ir.Vector(elem, 6, false)} {
			for name := range names {
				p.add(of.WithLanes(ir.Mask{Name: name}.Lanes(of.Lanes())), "%r = shufflevector T %a, T %b, "+name.String(), of, of)
			}
		}
	}
	source := p.source()
	flags := []string{"-march=rv64gcv", "--ext", ext, write(t, "cases.ll", source)}
	p.compare(t, source, 256, []byte(simulate(t, 256, compile(t, flags...))))
	listing, err := os.ReadFile(compile(t, append(flags, "-S")...))
	must(t, err)
	for _, mnemonic := range names {
		if count := strings.Count(string(listing), "\t"+mnemonic+"\t"); count != len(p.cases)/len(names) {
			t.Errorf("%s is used %d times, in %d shuffles", mnemonic, count, len(p.cases)/len(names))
		}
	}
}

// TestFoldedShufflesKeepTheirLanes chains shuffles, arithmetic and extractions at random.
func TestFoldedShufflesKeepTheirLanes(t *testing.T) {
	p, random := &program{xlen: 64}, rand.New(rand.NewPCG(7, 7))
	pairs := [][2]string{{"reverse", "reverse"}, {"zip_low", "zip_high"}, {"unzip_even", "unzip_odd"}, {"trn_even", "trn_odd"}, {"ext(1)", "ext(-1)"}}
	for range 150 {
		of, first, second := ir.Vector(ir.I16, 4, random.IntN(2) == 0), pairs[random.IntN(len(pairs))], pairs[random.IntN(len(pairs))]
		other := func(like string) string { return []string{"splat (i16 3)", "%c", like}[random.IntN(3)] }
		body := fmt.Sprintf("%%x = shufflevector T %%a, T %%b, %s\n  %%y = shufflevector T %%a, T %%b, %s\n  %%u = sub T %%x, %s\n  %%v = sub T %%y, %s\n  "+
			"%%w = shufflevector T %%u, T %%v, %s\n  ", first[0], first[1], other("%y"), other("%x"), second[random.IntN(2)])
		if random.IntN(2) == 0 {
			p.add(of, body+"%r = xor T %w, %c", of, of, of)
		} else {
			p.add(ir.I16, body+fmt.Sprint("%r = extractelement T %w, i32 ", random.IntN(4)), of, of, of)
		}
	}
	p.check(t, []int{128, 512})
}

package spirv

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/testing/harness"
)

// translate takes a module as far as optimised IR, which must then be well formed.
func translate(t *testing.T, data []byte) error {
	m, err := Parse("test.spv", data, nil)
	if err != nil {
		return err
	}
	out := ir.NewModule(nil, ir.LayoutFor(32))
	for _, e := range m.EntryPoints {
		if _, err := m.Translate(e, out, Options{Target: Target{Atomics: true}}); err != nil {
			return err
		}
	}
	if err := LinkLibrary(out, Target{}); err != nil {
		t.Fatal(err)
	}
	if err := (opt.Pass{Run: opt.EachFunc(new(opt.Tidier).Run)}).Apply(out); err != nil {
		t.Fatal(err)
	}
	return nil
}

func compile(t testing.TB, source, environment string) []byte {
	path := filepath.Join(t.TempDir(), "out.spv")
	harness.Run(t, "", "glslangValidator", "-V", "--target-env", environment, "-o", path, harness.Path(t, "testdata/"+source))
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var samples = []string{
	"cases/shaders/scan.comp", "cases/shaders/swirl.frag", "shaders/aggregates.frag", "shaders/constants.frag",
	"shaders/control.frag", "shaders/texels.frag", "shaders/matrices.frag", "shaders/integers.frag", "shaders/common.frag",
}

func TestLibraryIsFresh(t *testing.T) {
	for i := range libraries {
		l := &libraries[i]
		source, err := os.ReadFile(filepath.Join("library", l.name))
		if err != nil || !bytes.Contains(*l.data, source) {
			t.Errorf("%s is not what its module was built from; run go generate (%v)", l.name, err)
		}
	}
}

func TestVersionsAndByteOrders(t *testing.T) {
	for _, version := range []string{"1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"} {
		for _, source := range []string{"cases/shaders/scan.comp", "shaders/control.frag"} {
			data := compile(t, source, "spirv"+version)
			for range 2 {
				if err := translate(t, data); err != nil {
					t.Errorf("%s as %s: %v", source, version, err)
				}
				for word := range slices.Chunk(data, 4) {
					slices.Reverse(word)
				}
			}
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	data := compile(t, "cases/shaders/swirl.frag", "vulkan1.0")
	for size := 4; size < len(data); size++ {
		if err := translate(t, data[:size]); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("%d of %d bytes: %v", size, len(data), err)
		}
	}
}

// TestDamageIsSurvived changes single words, mostly to ids, which is what gets past the first checks.
func TestDamageIsSurvived(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, source := range samples {
		data, refused := compile(t, source, "vulkan1.1"), 0
		bound := binary.LittleEndian.Uint32(data[12:])
		for range 150 {
			damaged := slices.Clone(data)
			word := damaged[4*random.IntN(len(data)/4):]
			binary.LittleEndian.PutUint16(word, uint16(random.Uint32N(bound+50)))
			if translate(t, damaged) != nil {
				refused++
			}
		}
		if refused < 50 {
			t.Errorf("%s: only %d damaged modules are refused", source, refused)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	for _, source := range samples {
		f.Add(compile(f, source, "vulkan1.1"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := translate(t, data); err != nil && !strings.HasPrefix(err.Error(), "test.spv: error: ") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

package render_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"rivet/internal/testing/harness"
	"rivet/internal/tool/driver"
	"rivet/internal/tool/render"
)

func execute(t *testing.T, c render.Config, march string, exts ...string) *render.Run {
	t.Helper()
	harness.Need(t, "glslangValidator")
	job := driver.NewJob()
	job.Opt, job.March, job.Exts, job.Verify = "2", march, exts, true
	c.Job, c.Limit = job, 1e8
	run, err := render.Open(c)
	if err == nil {
		err = run.Execute(t.Context())
	}
	if err != nil {
		t.Fatalf("%s: %v", march, err)
	}
	return run
}

// compute runs a shader under testdata on one buffer at binding 0, and returns what it leaves there.
func compute[T uint32 | float32](t *testing.T, shader, march string, groups int, words []T) []T {
	t.Helper()
	path := filepath.Join(t.TempDir(), "words")
	data, _ := binary.Append(nil, binary.LittleEndian, words)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	buffer := []render.Assignment{{Name: "0", Value: path}}
	run := execute(t, render.Config{Path: harness.Path(t, "testdata/"+shader), Groups: [3]int{groups, 1, 1}, Buffers: buffer, Saves: buffer}, march)
	results := make([]T, len(words))
	if err := binary.Read(bytes.NewReader(run.Saved[0]), binary.LittleEndian, results); err != nil {
		t.Fatal(err)
	}
	return results
}

func TestScanGivesExactSums(t *testing.T) {
	const groups = 200
	random, words := rand.New(rand.NewPCG(1, 2)), make([]uint32, 1+64*groups)
	want := slices.Clone(words)
	for i := 1; i < len(words); i++ {
		words[i] = random.Uint32()
		if want[i] = words[i]; i%64 != 1 {
			want[i] += want[i-1]
		}
		want[0] += words[i]
	}
	for _, march := range []string{"rv32gc", "rv64gcv", "rv32im"} {
		if got := compute(t, "cases/shaders/scan.comp", march, groups, words); !slices.Equal(got, want) {
			t.Errorf("%s: the sums are wrong: the total is %d, want %d", march, got[0], want[0])
		}
	}
}

// TestMathsIsAccurate holds the routines to a few units in the last place, which is well within what Vulkan asks.
func TestMathsIsAccurate(t *testing.T) {
	functions := []struct {
		name      string
		exact     func(float64) float64
		low, high float64
		floor     float64 // errors are relative to the result, or to this if it is larger
	}{
		{"sin", math.Sin, -1000, 1000, 0.25}, {"cos", math.Cos, -1000, 1000, 0.25}, {"tan", math.Tan, -1.5, 1.5, 0},
		{"asin", math.Asin, -1, 1, 0}, {"acos", math.Acos, -1, 1, 0}, {"atan", math.Atan, -20, 20, 0},
		{"sinh", math.Sinh, -4, 4, 0.5}, {"cosh", math.Cosh, -4, 4, 0}, {"tanh", math.Tanh, -12, 12, 0.5},
		{"asinh", math.Asinh, -9, 9, 0.5}, {"acosh", math.Acosh, 1, 9, 0.5}, {"atanh", math.Atanh, -0.99, 0.99, 0.5},
		{"exp", math.Exp, -4, 4, 0}, {"exp2", math.Exp2, -120, 127, 0}, {"log", math.Log, 0.001, 3, 0},
		{"log2", math.Log2, 0.001, 1e6, 0}, {"sqrt", math.Sqrt, 0, 1e4, 0}, {"floor", math.Floor, -9, 9, 1e-9},
	}
	const samples, tolerance = 256, 5.0 / (1 << 23)
	var xs []float32
	for _, f := range functions {
		for i := range samples {
			xs = append(xs, float32(f.low+(f.high-f.low)*float64(i)/(samples-1)))
		}
	}
	for _, march := range []string{"rv64gc", "rv32imac"} {
		for i, got := range compute(t, "shaders/functions.comp", march, len(functions), xs) {
			f := functions[i/samples]
			if want := f.exact(float64(xs[i])); !(math.Abs(float64(got)-want) <= tolerance*max(math.Abs(want), f.floor)) {
				t.Errorf("%s: %s(%v) = %v, want %v", march, f.name, xs[i], got, want)
			}
		}
	}
}

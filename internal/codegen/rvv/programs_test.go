package rvv_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rivet/internal/testing/harness"
	"rivet/internal/testing/reference"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// agreesWithLLC builds a module both ways, and compares what the programs print.
func agreesWithLLC(t *testing.T, xlen int, tools *reference.Toolchain, module string) {
	t.Helper()
	object, byLLC := filepath.Join(t.TempDir(), "llc.o"), filepath.Join(t.TempDir(), "llc")
	must(t, reference.Run(tools.LLC(object, module)))
	must(t, tools.Link(byLLC, object))
	for _, level := range []string{"-O0", "-O2"} {
		path := compile(t, fmt.Sprintf("-march=rv%dgcv", xlen), level, module)
		for _, vlen := range []int{128, 512} {
			if diff := cmp.Diff(simulate(t, vlen, byLLC), emulate(t, xlen, vlen, path)); diff != "" {
				t.Errorf("%s at %s and VLEN %d (-llc +rivet):\n%s", filepath.Base(module), level, vlen, diff)
			}
		}
	}
}

func TestProgramsAgreeWithLLC(t *testing.T) {
	harness.Need(t, reference.Needs()...)
	onBothWidths(t, func(t *testing.T, p *program) {
		tools, err := reference.New(fmt.Sprintf("rv%dgcv", p.xlen), t.TempDir())
		must(t, err)
		loops := filepath.Join(t.TempDir(), "loops.ll")
		must(t, tools.IR(loops, "testdata/loops.c"))
		agreesWithLLC(t, p.xlen, tools, loops)
		text, err := os.ReadFile("testdata/intrinsics.ll")
		must(t, err)
		agreesWithLLC(t, p.xlen, tools, write(t, "intrinsics.ll", fmt.Sprintf("target triple = \"riscv%d\"\n%s", p.xlen, text)))
	})
}

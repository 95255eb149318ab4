package legal

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

func TestCalls(t *testing.T) {
	text, err := os.ReadFile("testdata/calls.ll")
	if err != nil {
		t.Fatal(err)
	}
	onEachMachine(t, func(t trial) {
		m, err := llvm.Parse("calls.ll", strings.ReplaceAll(string(text), "riscv32", fmt.Sprint("riscv", t.l.word.Bits())), llvm.Options{})
		if err == nil {
			err = m.LoadAll()
		}
		if err != nil {
			t.Fatal(err)
		}
		w := &world{Memory: eval.Memory{}, funcs: map[string]*ir.Func{}}
		for g := range m.Globals() {
			if g.Body != nil {
				w.funcs[g.Name] = legalized(t.T, t.l, g.Body)
			}
		}
		for name, f := range w.funcs {
			if !strings.HasPrefix(name, "check_") {
				continue
			}
			if ok, _, err := w.run(f); err != nil || ok.IsZero() {
				t.Errorf("%s is false (%v)\n%s", name, err, f)
			}
		}
	})
}

func TestTableFollowsTheMachine(t *testing.T) {
	for _, test := range []struct {
		letters string
		op      ir.Op
		of      ir.Type
		want    string
	}{
		{"m", ir.OpSDiv, ir.I32, "legal []"},
		{"", ir.OpSDiv, ir.I32, "library call [__divsi3]"},
		{"m", ir.OpMul, ir.I64, "expanded []"},
		{"mf", ir.OpFAdd, ir.F64, "library call [__adddf3]"},
		{"m", ir.OpCmpXchg, ir.I8, "library call [__atomic_compare_exchange_1]"},
	} {
		rows := Table(machineOf(32, test.letters))
		row := rows[slices.IndexFunc(rows, func(r Row) bool { return r.Op == test.op && r.Type == test.of })]
		if got := fmt.Sprint(row.Action, " ", row.Calls); got != test.want {
			t.Errorf("%s %s on rv32i%s: %s, want %s", test.op, test.of, test.letters, got, test.want)
		}
	}
}

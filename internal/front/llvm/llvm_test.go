package llvm

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/testing/harness"
)

func parseAll(text string) (*ir.Module, error) {
	m, err := Parse("input.ll", text, Options{Debug: true})
	if err != nil {
		return nil, err
	}
	return m, m.LoadAll()
}

func reprint(t *testing.T, text string) string {
	t.Helper()
	m, err := parseAll(text)
	if err != nil {
		t.Fatal(err)
	}
	printed, err := Print(m)
	if err != nil {
		t.Fatal(err)
	}
	return string(printed)
}

func readFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryConstruct(t *testing.T) {
	text := readFile(t, "testdata/everything.ll")
	printed := reprint(t, text)
	if harness.Updating() {
		if err := os.WriteFile("testdata/everything.golden", []byte(printed), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(readFile(t, "testdata/everything.golden"), printed); diff != "" {
		t.Error(diff)
	}
	saved := "\xef\xbb\xbf; caf\xe9\r\n" + strings.NewReplacer("\n", "\r\n", "  ", "\t").Replace(text)
	if diff := cmp.Diff(printed, reprint(t, saved)); diff != "" {
		t.Errorf("with a BOM, CRLF and tabs: %s", diff)
	}
	if diff := cmp.Diff(printed, reprint(t, strings.ReplaceAll(saved, "\n", ""))); diff != "" {
		t.Errorf("with CR alone: %s", diff)
	}
	reprint(t, printed)
	harness.Run(t, printed, "llvm-as-22", "-disable-output")
}

func TestErrors(t *testing.T) {
	for _, file := range txtar.Parse([]byte(readFile(t, "testdata/errors.txtar"))).Files {
		t.Run(file.Name, func(t *testing.T) {
			before, after, _ := strings.Cut(string(file.Data), "; error: ")
			want, rest, _ := strings.Cut(after, "\n")
			_, err := parseAll(before + "\n" + rest)
			d, ok := errors.AsType[*diag.Diagnostic](err)
			if line := strings.Count(before, "\n") + 1; !ok || d.Pos.Line != line || !strings.Contains(d.Error(), want) {
				t.Errorf("want %q at line %d, got: %v", want, line, err)
			}
		})
	}
}

func TestRefusedAtOnce(t *testing.T) {
	for text, want := range map[string]string{
		"BC\xc0\xde\x35\x14": "llvm-dis-22",
		"@x = global " + strings.Repeat("{", 5000) + strings.Repeat("}", 5000) + " undef":               "nest deeper",
		"@x = global ptr " + strings.Repeat("bitcast (ptr ", 5000) + "null" + strings.Repeat(")", 5000): "nest deeper",
	} {
		if _, err := parseAll(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got: %v", want, err)
		}
	}
}

func TestNamedShuffleOfFixedVectorIsItsList(t *testing.T) {
	printed := reprint(t, `define <4 x i8> @f(<4 x i8> %a, <4 x i8> %b) {
		%r = shufflevector <4 x i8> %a, <4 x i8> %b, ext(1)
		ret <4 x i8> %r }`)
	if !strings.Contains(printed, "<i32 1, i32 2, i32 3, i32 4>") {
		t.Error(printed)
	}
}

// What clang emits must survive the canonicaliser and the printer, and keep its source lines.
func TestClangOutput(t *testing.T) {
	for _, flags := range []string{"-O0 --target=riscv32 -march=rv32imac", "-O3 --target=riscv64 -march=rv64gcv"} {
		text := harness.Run(t, "", "clang-22", strings.Fields(flags+" -g -S -emit-llvm -o - testdata/sample.cc")...)
		m, err := parseAll(text)
		if err != nil {
			t.Fatal(err)
		}
		for g := range m.Globals() {
			if g.Body != nil {
				opt.Simplify(g.Body)
			}
		}
		printed, err := Print(m)
		if err != nil {
			t.Fatal(err)
		}
		harness.Run(t, string(printed), "llvm-as-22", "-disable-output")

		f := m.Lookup("twice").Body
		at := m.Debug.Loc(f.Inst(f.Terminator(ir.Entry)).Line)
		if file := m.Debug.Files[at.File].Name; at.Line != 3 || file != "testdata/sample.cc" {
			t.Errorf("twice returns at %s:%d", file, at.Line)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(readFile(f, "testdata/everything.ll"))
	for _, file := range txtar.Parse([]byte(readFile(f, "testdata/errors.txtar"))).Files {
		f.Add(string(file.Data))
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parseAll(text)
		if err != nil {
			return
		}
		for g := range m.Globals() {
			if g.Body == nil {
				continue
			}
			opt.Simplify(g.Body)
			if err := ir.Verify(g.Body); err != nil {
				t.Fatal(err)
			}
		}
	})
}

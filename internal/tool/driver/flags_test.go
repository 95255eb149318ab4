package driver

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
)

func TestLinkerInputsKeepTheirOrder(t *testing.T) {
	job := NewJob()
	if err := job.Parse(strings.Fields("a.o -lx -Wl,-Map -Xlinker map -Wl,--whole-archive b.a -Wl,--no-whole-archive c.c -Ttext=100 -T s.ld")); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, in := range job.Linker.Inputs {
		got = append(got, in.Name+map[bool]string{true: " whole"}[in.Whole])
	}
	if want := []string{"a.o", "x", "b.a whole", "c.c", "s.ld"}; !slices.Equal(got, want) || job.Linker.MapFile != "map" || job.Linker.SectionStarts[".text"] != 0x100 {
		t.Errorf("got %q from %+v", got, job.Linker)
	}
}

func TestMakeRulesRoundTrip(t *testing.T) {
	paths := []string{"a source.c", "cost$/#1.h", "plain.h"}
	rule := filepath.Join(t.TempDir(), "a.d")
	if err := fileio.Write(rule, NewJob().makeRule("a.o", paths[0], paths[1:])); err != nil {
		t.Fatal(err)
	}
	if got := fileio.Prerequisites(rule); !slices.Equal(got, paths) {
		t.Errorf("got %q", got)
	}
}

// FuzzResponseFile checks that quoting what a file holds gives it back, and that no flags upset the parser.
func FuzzResponseFile(f *testing.F) {
	f.Add("-o \"a b\" -DX='1 2' a\\ b.c\r\n-Wl,-T,x.ld,--defsym=a=1 -Wa,--defsym,n=2 -O3 -march=rv32i -x c - -MD -MF d ''")
	f.Fuzz(func(t *testing.T, text string) {
		args, err := splitArguments(diag.NewSource("fuzz.rsp", text))
		if err != nil {
			return
		}
		var quoted strings.Builder
		for _, arg := range args {
			quoted.WriteString(` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(arg) + `"`)
		}
		if again, err := splitArguments(diag.NewSource("again.rsp", quoted.String())); err != nil || !slices.Equal(again, args) {
			t.Fatalf("%q became %q, %v", args, again, err)
		}
		if !strings.Contains(text, "@") {
			_ = NewJob().Parse(args)
		}
	})
}

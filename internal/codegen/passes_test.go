package codegen

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"rivet/internal/base/diag"
	"rivet/internal/front/llvm"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/testing/harness"
)

// A file test is testdata/passes/PASS.txtar, or PASS-CASE.txtar for more of them. It holds a small
// input.ll, any descriptions, and the exact output of --dump=PASS; RIVET_UPDATE=1 writes that output.
// The pass runs alone: every other optional pass is left out. The file opens with what it shows,
// and may have a line of flags:
//
//	flags: -march=rv32imc -core=ibex -size -pic -with=strength,hoist -ext=examples/flags/xflags.isa
type fileTest struct {
	path, pass string
	archive    *txtar.Archive
}

func fileTests(t *testing.T) []fileTest {
	paths, _ := filepath.Glob("testdata/passes/*.txtar")
	if len(paths) == 0 {
		t.Fatal("testdata/passes has no tests")
	}
	tests := make([]fileTest, len(paths))
	for i, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pass, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".txtar"), "-")
		tests[i] = fileTest{path, pass, archive}
	}
	return tests
}

// file returns a member of the archive, which it adds if need be.
func (ft fileTest) file(name string) *txtar.File {
	if n := slices.IndexFunc(ft.archive.Files, func(f txtar.File) bool { return f.Name == name }); n >= 0 {
		return &ft.archive.Files[n]
	}
	ft.archive.Files = append(ft.archive.Files, txtar.File{Name: name})
	return ft.file(name)
}

func (ft fileTest) options(t *testing.T) Options {
	o, config := Options{Optimize: true, Verify: true, Assembly: true, Dump: []string{ft.pass}}, isa.Config{}
	flags := flag.NewFlagSet(ft.path, flag.ContinueOnError)
	flags.StringVar(&config.March, "march", "rv32imac", "the target")
	flags.BoolVar(&o.Size, "size", false, "prefer short code")
	flags.BoolVar(&o.Speed, "speed", false, "spend code on speed")
	flags.BoolVar(&o.PIC, "pic", false, "make position-independent code")
	flags.BoolVar(&o.Expand, "expand", false, "inline custom instructions")
	timing := flags.String("core", core.DefaultName, "a bundled core")
	with := flags.String("with", "", "other optional passes to run")
	flags.Func("ext", "a description in the repository", func(name string) error {
		files, err := isa.ReadFiles([]string{harness.Path(t, name)})
		config.Files = append(config.Files, files...)
		return err
	})
	_, line, _ := strings.Cut(string(ft.archive.Comment), "flags:")
	line, _, _ = strings.Cut(line, "\n")
	err := flags.Parse(strings.Fields(line))
	for _, f := range ft.archive.Files {
		if strings.HasSuffix(f.Name, ".isa") {
			config.Files = append(config.Files, diag.NewSource(f.Name, string(f.Data)))
		}
	}
	if err == nil {
		o.Set, err = isa.Load(config)
	}
	if err != nil {
		t.Fatal(err)
	}
	described, err := core.Named(*timing)
	if err != nil {
		t.Fatal(err)
	}
	o.Core = described.Bind(o.Set, nil)
	for _, p := range pipeline {
		if p.need == optional && p.name != ft.pass && !slices.Contains(strings.Split(*with, ","), p.name) {
			o.Skip = append(o.Skip, p.name)
		}
	}
	return o
}

// dump returns what the options dump, without the lines that name the passes.
func (ft fileTest) dump(t *testing.T, o Options) string {
	m, err := llvm.Parse("input.ll", string(ft.file("input.ll").Data), llvm.Options{XLEN: o.Set.XLEN})
	var out strings.Builder
	if o.DumpTo = &out; err == nil {
		_, err = Compile(m, o)
	}
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(strings.ReplaceAll(out.String(), "; after "+o.Dump[0]+"\n", "")) + "\n"
}

func TestPasses(t *testing.T) {
	for _, ft := range fileTests(t) {
		t.Run(strings.TrimSuffix(filepath.Base(ft.path), ".txtar"), func(t *testing.T) {
			o := ft.options(t)
			got, want := ft.dump(t, o), ft.file("output")
			if harness.Updating() {
				want.Data = []byte(got)
				if err := os.WriteFile(ft.path, txtar.Format(ft.archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(string(want.Data), got); diff != "" {
				t.Errorf("%s (-want +got; RIVET_UPDATE=1 rewrites it):\n%s", ft.path, diff)
			}
			// So that switching the pass off would fail this test, it must change its input.
			if n := position(ft.pass); n > 0 {
				if o.Dump = []string{pipeline[n-1].name}; ft.dump(t, o) == got {
					t.Errorf("%s leaves the input of %s as it is", ft.pass, ft.path)
				}
			}
		})
	}
}

func TestEveryPassHasAFileTestAndARowInTheManual(t *testing.T) {
	tests := fileTests(t)
	page, err := os.ReadFile(harness.Path(t, "docs/architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range pipeline {
		if !slices.ContainsFunc(tests, func(ft fileTest) bool { return ft.pass == p.name }) {
			t.Errorf("there is no testdata/passes/%s.txtar", p.name)
		}
		mention := "`" + p.name + "`"
		if p.need == optional {
			mention += " †"
		}
		if !strings.Contains(string(page), mention) {
			t.Errorf("the table in docs/architecture.md lacks %s", mention)
		}
	}
}

func TestPipelineKeepsItsRules(t *testing.T) {
	if err := checkOrder(pipeline[:], orderRules[:]); err != nil {
		t.Fatal(err)
	}
	for _, rule := range orderRules {
		swapped, i, j := pipeline, position(rule.first), position(rule.second)
		swapped[i], swapped[j] = swapped[j], swapped[i]
		if checkOrder(swapped[:], orderRules[:]) == nil {
			t.Errorf("exchanging %s and %s goes unnoticed", rule.first, rule.second)
		}
	}
}

// The manual follows one function through every form. Its listings are the compiler's own.
func TestTheManualsListings(t *testing.T) {
	path := harness.Path(t, "docs/architecture.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	listing := regexp.MustCompile("(?s)```dump\n; after (\\w+)\n.*?```")
	input := regexp.MustCompile("(?s)```llvm\n(.*?)```").FindSubmatch(page)
	if input == nil || !listing.Match(page) {
		t.Fatal("the manual has no function with its listings")
	}
	got := listing.ReplaceAllStringFunc(string(page), func(old string) string {
		pass := listing.FindStringSubmatch(old)[1]
		ft := fileTest{path, pass, &txtar.Archive{Files: []txtar.File{{Name: "input.ll", Data: input[1]}}}}
		return "```dump\n; after " + pass + "\n" + ft.dump(t, ft.options(t)) + "```"
	})
	if harness.Updating() {
		err = os.WriteFile(path, []byte(got), 0o644)
	} else if diff := cmp.Diff(string(page), got); diff != "" {
		t.Errorf("docs/architecture.md (-want +got; RIVET_UPDATE=1 rewrites it):\n%s", diff)
	}
	if err != nil {
		t.Fatal(err)
	}
}

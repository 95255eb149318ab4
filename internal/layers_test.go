// Package internal has only the tests that hold the whole tree to its documentation.
package internal

import (
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers returns each package's rank in the table of docs/architecture.md. A package may import those of a lower rank.
func layers(t *testing.T) map[string]int {
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	table := regexp.MustCompile("(?s)```layers\n(.*?)```").FindSubmatch(page)
	if table == nil {
		t.Fatal("docs/architecture.md has no table of layers")
	}
	ranks, rank := map[string]int{}, 0
	for line := range strings.Lines(string(table[1])) {
		wing, groups, _ := strings.Cut(line, "/")
		for group := range strings.SplitSeq(groups, "<") {
			rank++
			for _, name := range strings.Fields(group) {
				ranks[path.Join(wing, name)] = rank
			}
		}
	}
	return ranks
}

func packages(t *testing.T) map[string]*build.Package {
	context := build.Default
	context.UseAllFiles = true
	found := map[string]*build.Package{}
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if entry.Name() == "testdata" {
			return filepath.SkipDir
		}
		if p, _ := context.ImportDir(dir, 0); len(p.GoFiles) > 0 {
			found[filepath.ToSlash(dir)] = p
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestImportsFollowTheTable(t *testing.T) {
	ranks, found := layers(t), packages(t)
	for name := range ranks {
		if found[name] == nil {
			t.Errorf("the table has %s, which is no package", name)
		}
	}
	for name, p := range found {
		rank, listed := ranks[name]
		if !listed {
			t.Errorf("the table lacks %s", name)
			continue
		}
		for _, imported := range p.Imports {
			if other, ours := strings.CutPrefix(imported, "rivet/internal/"); ours && ranks[other] >= rank {
				t.Errorf("%s imports %s, which does not come before it in the table", name, other)
			}
		}
	}
}

// The simulator checks the compiler's work, so it must not depend on the code generator.
func TestSimulatorStandsApartFromCodegen(t *testing.T) {
	for name, p := range packages(t) {
		if wing, _, _ := strings.Cut(name, "/"); wing != "sim" {
			continue
		}
		for _, imported := range p.Imports {
			if strings.HasPrefix(imported, "rivet/internal/codegen") {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
}

func TestUnsafeStaysWithMemory(t *testing.T) {
	for name, p := range packages(t) {
		if (slices.Contains(p.Imports, "unsafe") || len(p.SFiles) > 0) && name != "base/heap" && name != "sim/mem" && name != "sim/jit/amd64/native" {
			t.Errorf("%s has unsafe code or assembly, which belong in base/heap, sim/mem and sim/jit/amd64/native", name)
		}
	}
}

func TestPackagesSayWhatTheyAreFor(t *testing.T) {
	for name, p := range packages(t) {
		if !strings.HasPrefix(p.Doc, "Package "+p.Name) {
			t.Errorf("%s has no opening comment", name)
		}
	}
}

package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/isa/syntax"
)

// splitOffCores loads the files that describe cores, and the bundled cores that are named, and returns the other paths.
func splitOffCores(paths []string) (rest []string, cores []*core.Core, err error) {
	for _, path := range paths {
		var c *core.Core
		source, err := fileio.ReadText(path)
		switch {
		case err != nil && core.IsBundled(path):
			c, err = core.Named(path)
		case err == nil && (filepath.Ext(path) == ".core" || syntax.IsCore(source)):
			c, err = core.Load(source)
		default:
			rest = append(rest, path)
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		cores = append(cores, c)
	}
	return rest, cores, nil
}

// checkCores finds what loading a core cannot: a -march that is none, and mnemonics that no extension has.
func checkCores(cores []*core.Core, sets []*isa.Set) (problems diag.List) {
	for _, c := range cores {
		if c.Source == nil {
			continue
		}
		if _, err := isa.Load(isa.Config{March: c.March, Experimental: true}); err != nil {
			problems = append(problems, c.Source.Errorf(max(strings.LastIndex(c.Source.Text, c.March), 0), "%s", diagnosticsOf(err)[0].Message))
		}
		for _, w := range c.Mnemonics() {
			described := slices.ContainsFunc(sets, func(set *isa.Set) bool { return set.Instr(w.Text) != nil })
			if described || isa.Provider(32, w.Text) != nil || isa.Provider(64, w.Text) != nil {
				continue
			}
			d := w.Errorf("%s is not a known instruction", w.Text)
			if near := diag.Nearest(w.Text, sets[0].Mnemonics); near != "" {
				d.Notef("did you mean %q?", near)
			}
			problems = append(problems, d.Notef("if it is a custom one, name its description too"))
		}
	}
	return problems
}

func summarizeCores(cores []*core.Core) (text string) {
	for _, c := range cores {
		name := c.Name
		if c.Source != nil {
			name = c.Source.Name
		}
		text += fmt.Sprintf("%s: ok: the core %s\n", name, c.Name)
	}
	return text
}

// Package bundled finds and skims the descriptions that come with Rivet, each once for all sets. It
// knows which file declares what, and gives no declaration a meaning.
package bundled

import (
	"io/fs"
	"slices"
	"strings"
	"sync"

	"rivet/internal/base/diag"
	"rivet/internal/base/parallel"
	"rivet/internal/isa/archname"
	"rivet/internal/isa/syntax"
	descriptions "rivet/isa"
)

// nameFiles declare the extensions that are only a name. The common ones come first, so that most
// targets never read the others.
var nameFiles = [...]string{"features.isa", "names/unprivileged.isa", "names/privileged.isa"}

// These declare what -march takes, or refuses by name, beside extensions.
const (
	profilesFile    = "names/profiles.isa"
	unsupportedFile = "names/unsupported.isa"
)

// skimmed holds, by path, a func() *syntax.File that skims at its first call.
var skimmed sync.Map

// Source returns the text of an embedded file, or nil if there is none.
func Source(path string) *diag.Source {
	text, err := descriptions.Files.ReadFile(path)
	if err != nil {
		return nil
	}
	return &diag.Source{Name: "isa/" + path, Text: string(text)}
}

// Paths returns the path of every file, as `include` takes it.
func Paths() []string {
	top, _ := fs.Glob(descriptions.Files, "*.isa") // the patterns are well formed
	below, _ := fs.Glob(descriptions.Files, "*/*.isa")
	return append(top, below...)
}

// File returns an embedded file, skimmed once for all sets, or nil if there is none.
func File(path string) *syntax.File {
	skim, ok := skimmed.Load(path)
	if !ok {
		skim, _ = skimmed.LoadOrStore(path, sync.OnceValue(func() *syntax.File {
			source := Source(path)
			if source == nil {
				return nil
			}
			return syntax.Must(syntax.Skim(source))
		}))
	}
	return skim.(func() *syntax.File)()
}

// SkimIncluded skims, on all cores, the files that some declarations include whatever the target, so that
// File has them ready.
func SkimIncluded(decls []syntax.Decl) {
	var paths []string
	for _, d := range decls {
		if include, ok := d.(*syntax.Include); ok {
			paths = append(paths, include.Text)
		}
	}
	_ = parallel.Each(len(paths), func(_, i int) error {
		File(paths[i])
		return nil
	})
}

// Extension returns the declaration of an extension, named in lower case, or nil.
func Extension(name string) *syntax.Extension {
	for _, path := range append([]string{name + ".isa"}, nameFiles[:]...) {
		if file := File(path); file != nil {
			for _, e := range file.Extensions {
				if e.Text == name {
					return e
				}
			}
		}
	}
	return nil
}

// Names returns the name of every extension that -march can enable, in canonical order.
func Names() []string {
	var names []string
	paths, _ := fs.Glob(descriptions.Files, "*.isa") // the pattern is well formed
	for _, path := range paths {
		if path != nameFiles[0] {
			names = append(names, strings.TrimSuffix(path, ".isa"))
		}
	}
	for _, path := range nameFiles {
		for _, e := range File(path).Extensions {
			names = append(names, e.Text)
		}
	}
	slices.SortFunc(names, archname.Compare)
	return names
}

// Unsupported returns a ratified extension that is not described, or nil.
func Unsupported(name string) *syntax.Extension {
	all := File(unsupportedFile).Extensions
	if i := slices.IndexFunc(all, func(e *syntax.Extension) bool { return e.Text == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// Profiles returns the arch string that each profile stands for.
func Profiles() map[string]string {
	profiles := map[string]string{}
	var text func(e *syntax.Expr) string
	text = func(e *syntax.Expr) string {
		switch e.Kind {
		case syntax.Binary:
			return text(e.X) + text(e.Y)
		case syntax.Name:
			return profiles[e.Text]
		}
		return e.Text
	}
	for _, d := range File(profilesFile).Decls {
		c := d.(*syntax.Constant)
		profiles[c.Text] = text(c.Value)
	}
	return profiles
}

// Has reports whether -march can enable an extension, named in lower case.
func Has(name string) bool { return Extension(name) != nil }

// Forget drops the files that have been skimmed, so that a benchmark can time the start of a command.
func Forget() { skimmed.Clear() }

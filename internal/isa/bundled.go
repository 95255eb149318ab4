package isa

import (
	"io/fs"
	"slices"
	"strings"
	"sync"

	"rivet/internal/base/diag"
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

var skimmed struct {
	sync.Mutex
	files map[string]*syntax.File
}

// bundledSource returns the text of an embedded file, or nil if there is none.
func bundledSource(path string) *diag.Source {
	text, err := descriptions.Files.ReadFile(path)
	if err != nil {
		return nil
	}
	return &diag.Source{Name: "isa/" + path, Text: string(text)}
}

func bundledPaths() []string {
	top, _ := fs.Glob(descriptions.Files, "*.isa") // the patterns are well formed
	below, _ := fs.Glob(descriptions.Files, "*/*.isa")
	return append(top, below...)
}

// bundledFile returns an embedded file, skimmed once for all sets, or nil if there is none.
func bundledFile(path string) *syntax.File {
	skimmed.Lock()
	defer skimmed.Unlock()
	if file, ok := skimmed.files[path]; ok {
		return file
	}
	source := bundledSource(path)
	if source == nil {
		return nil
	}
	file := must(syntax.Skim(source))
	if skimmed.files == nil {
		skimmed.files = map[string]*syntax.File{}
	}
	skimmed.files[path] = file
	return file
}

func bundledExtension(name string) *syntax.Extension {
	for _, path := range append([]string{name + ".isa"}, nameFiles[:]...) {
		if file := bundledFile(path); file != nil {
			for _, e := range file.Extensions {
				if e.Text == name {
					return e
				}
			}
		}
	}
	return nil
}

// Bundled returns the name of every extension that -march can enable, in canonical order.
func Bundled() []string {
	var names []string
	paths, _ := fs.Glob(descriptions.Files, "*.isa") // the pattern is well formed
	for _, path := range paths {
		if path != nameFiles[0] {
			names = append(names, strings.TrimSuffix(path, ".isa"))
		}
	}
	for _, path := range nameFiles {
		for _, e := range bundledFile(path).Extensions {
			names = append(names, e.Text)
		}
	}
	slices.SortFunc(names, archname.Compare)
	return names
}

// unsupported returns a ratified extension that is not described, or nil.
func unsupported(name string) *syntax.Extension {
	all := bundledFile(unsupportedFile).Extensions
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
	for _, d := range bundledFile(profilesFile).Decls {
		c := d.(*syntax.Constant)
		profiles[c.Text] = text(c.Value)
	}
	return profiles
}

// IsBundled reports whether -march can enable an extension, named in lower case.
func IsBundled(name string) bool { return bundledExtension(name) != nil }

var providers [2]struct {
	once sync.Once
	of   map[string]*Extension
}

// Provider returns a bundled extension that has an instruction or alias with a mnemonic at a
// register width, or nil. The first call loads every extension, so it is meant for errors.
func Provider(xlen int, mnemonic string) *Extension {
	p := &providers[xlen/64]
	p.once.Do(func() {
		p.of = map[string]*Extension{}
		set := must(everything(xlen))
		for i := len(set.Aliases) - 1; i >= 0; i-- {
			p.of[set.Aliases[i].Mnemonic] = set.Aliases[i].Ext
		}
		for i := len(set.Instrs) - 1; i >= 0; i-- {
			p.of[set.Instrs[i].Mnemonic] = set.Instrs[i].Ext
		}
	})
	return p.of[mnemonic]
}

// everything returns a set of all the bundled extensions that a register width allows, although
// some of them collide.
func everything(xlen int) (*Set, error) {
	l := newLoader(Config{})
	l.set.XLEN, l.together = xlen, true
	for _, name := range Bundled() {
		if e := bundledExtension(name); name != "e" && allowsWidth(e, xlen) {
			l.enable(e, false)
		}
	}
	l.declareAll()
	return l.set, l.problems.Err()
}

// required returns the names on an extension's unconditional `requires` lines.
func required(e *syntax.Extension) []string {
	var names []string
	for _, d := range e.Decls {
		if r, ok := d.(*syntax.Requires); ok {
			for _, name := range r.Names {
				names = append(names, strings.ToLower(name.Text))
			}
		}
	}
	return names
}

func allowsWidth(e *syntax.Extension, xlen int) bool {
	return !slices.ContainsFunc(required(e), func(name string) bool { return namesOtherWidth(name, xlen) })
}

func namesOtherWidth(name string, xlen int) bool {
	return widthNamed(name) != 0 && widthNamed(name) != xlen
}

package isa

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// Config says what to load.
type Config struct {
	March string // DefaultMarch if empty
	// Files are users' descriptions. Each is enabled, and hides a bundled one of the same name.
	Files []*diag.Source
	// Experimental allows March to name experimental extensions.
	Experimental bool
	// Lenient is for a March that a tool wrote: unknown extensions are skipped and listed in
	// Set.Unknown, any version will do, and experimental extensions are allowed.
	Lenient bool
	// Avoid names instructions as an `avoids` line would. Those that are not enabled are skipped.
	Avoid []string
}

// Load returns the set for a configuration. It checks users' files in full (types, encodings,
// collisions and tests), so that every tool refuses a description in the same words. The error is
// a diag.List.
func Load(config Config) (*Set, error) {
	config.March = cmp.Or(config.March, DefaultMarch)
	l := newLoader(config)
	for _, step := range [...]func(){l.readFiles, l.readMarch, l.declareAll, l.check} {
		if l.try(step); l.problems.Err() != nil {
			return nil, l.problems
		}
	}
	l.set.Warnings = l.problems
	return l.set, nil
}

// loader builds a Set. Its methods report an error by panicking with a diagnostic, which try
// records; so one bad declaration does not hide the next.
type loader struct {
	set      *Set
	scopes   []*scope // one for each enabled extension
	problems diag.List
	errors   int
	rows     int // family rows expanded so far
	links    []link
	// together lets extensions that exclude one another be loaded, to look at them all.
	together bool
}

// mostErrors is where a report stops being of use.
const mostErrors = 20

func newLoader(config Config) *loader {
	return &loader{set: &Set{config: config, extensions: map[string]*Extension{}}}
}

// catch returns the diagnostic that f panics with, or nil.
func catch(f func()) (d *diag.Diagnostic) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *diag.Diagnostic:
			d = r
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

func (l *loader) try(f func()) {
	if l.errors < mostErrors {
		l.report(catch(f))
	}
}

// report records a diagnostic, unless another row of a family or a caller of a helper gave one at its place.
func (l *loader) report(d *diag.Diagnostic) {
	if d == nil || d.Severity != diag.Error && len(l.problems) >= mostErrors {
		return
	}
	if d.Severity == diag.Error {
		l.errors++
	}
	if !slices.ContainsFunc(l.problems, func(old *diag.Diagnostic) bool {
		return old.Pos == d.Pos && old.Severity == d.Severity && (d.Pos.Line != 0 || old.Message == d.Message)
	}) {
		l.problems = append(l.problems, d)
	}
}

// must unwraps the result of a lazy parse.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// parseUserFile returns the one extension that a user's file declares.
func parseUserFile(source *diag.Source) *syntax.Extension {
	file := must(syntax.Parse(source))
	const opening = "a description opens with a line such as: extension xdemo 1.0 \"A title\""
	switch {
	case len(file.Decls) > 0:
		panic(file.Decls[0].Place().Errorf(opening))
	case len(file.Extensions) == 0:
		panic(source.Errorf(0, opening))
	case len(file.Extensions) > 1:
		panic(file.Extensions[1].Errorf("a file declares one extension; move this one to a file of its own"))
	}
	e := file.Extensions[0]
	if name := strings.ToLower(e.Text); strings.Trim(name, "_") == "" || strings.Contains(name, "'") || widthNamed(name) != 0 || name == "g" {
		panic(e.Errorf("%q cannot be the name of an extension", e.Text))
	}
	return e
}

func (l *loader) readFiles() {
	for _, source := range l.set.config.Files {
		l.try(func() {
			e := parseUserFile(source)
			if old := l.set.extensions[strings.ToLower(e.Text)]; old == nil {
				l.enable(e, true)
			} else if old.Source.Text != e.Source.Text {
				panic(e.Errorf("extension %s is already described in %s", old.Name, old.Source.Name))
			}
		})
	}
}

func (l *loader) enable(decl *syntax.Extension, user bool) {
	e := &Extension{
		Name: strings.ToLower(decl.Text), Major: decl.Major, Minor: decl.Minor, Title: decl.Title, Doc: decl.Comment(),
		Experimental: decl.Experimental, User: user, Source: decl.Source, Offset: decl.Offset,
	}
	l.set.extensions[e.Name] = e
	l.scopes = append(l.scopes, &scope{set: l.set, ext: e, decls: decl.Decls})
}

func (l *loader) readMarch() {
	set, config := l.set, l.set.config
	var own []string
	for _, s := range l.scopes {
		own = append(own, s.ext.Name)
	}
	xlen, requests, err := parseMarch(config.March, own)
	if err != nil {
		panic(err)
	}
	set.XLEN = xlen
	for _, r := range requests {
		switch decl := bundledExtension(r.name); {
		case set.Has(r.name):
		case decl == nil && config.Lenient:
			set.Unknown = append(set.Unknown, r.name)
		case decl == nil && unsupported(r.name) != nil:
			panic(marchError(config.March, "Rivet does not describe the ratified extension %s (%s)", r.name, unsupported(r.name).Title).
				Notef("leave it out, or give a description of it with --ext FILE.isa"))
		case decl == nil:
			d := marchError(config.March, "unknown extension %q", r.name)
			if near := diag.Nearest(r.name, slices.Values(Bundled())); near != "" && len(r.name) > 1 {
				d = d.Notef("did you mean %q?", near)
			}
			panic(d.Notef("to use an extension of your own, give its description with --ext FILE.isa"))
		default:
			if !config.Lenient {
				checkRequest(config, r, decl)
			}
			l.enable(decl, false)
		}
	}
	if set.Has("e") && set.Has("i") {
		if requests[0].name == "i" || !config.Lenient {
			panic(marchError(config.March, "the base is either i or e, not both"))
		}
		delete(set.extensions, "i")
		l.scopes = slices.DeleteFunc(l.scopes, func(s *scope) bool { return s.ext.Name == "i" })
	}
}

func checkRequest(config Config, r request, e *syntax.Extension) {
	spelling := fmt.Sprintf("%s%dp%d", r.name, e.Major, e.Minor)
	switch {
	case !e.Experimental:
		// Ratified versions only add to earlier ones.
		if r.versioned && cmp.Or(cmp.Compare(r.major, e.Major), cmp.Compare(r.minor, e.Minor)) > 0 {
			panic(marchError(config.March, "version %d.%d of %s is not supported; write %s or leave the version out", r.major, r.minor, r.name, spelling))
		}
	case !config.Experimental && !r.versioned:
		panic(marchError(config.March, "%s is experimental; add -menable-experimental-extensions and write its version, as in %s", r.name, spelling))
	case !config.Experimental:
		panic(marchError(config.March, "%s is experimental; add -menable-experimental-extensions", r.name))
	case !r.versioned || r.major != e.Major || r.minor != e.Minor:
		panic(marchError(config.March, "the experimental extension %s needs its exact version; write %s", r.name, spelling))
	}
}

// imply enables what bundled extensions require, until nothing changes: a condition on one
// extension may come true when another is implied.
func (l *loader) imply() {
	for known := 0; known < len(l.scopes); {
		known = len(l.scopes)
		for i := 0; i < len(l.scopes); i++ {
			s := l.scopes[i]
			if s.ext.User {
				continue
			}
			for _, need := range s.requirements(s.decls, nil) {
				if widthNamed(need.Text) == 0 && !l.set.Has(need.Text) {
					l.enable(bundledExtension(need.Text), false)
				}
			}
		}
	}
}

// requirements appends the names on the `requires` lines that apply.
func (s *scope) requirements(decls []syntax.Decl, names []syntax.Word) []syntax.Word {
	for _, d := range decls {
		switch d := d.(type) {
		case *syntax.Requires:
			names = append(names, d.Names...)
		case *syntax.If:
			// Other conditions may use constants, which are not declared yet.
			if holdsRequires(d) {
				names = s.requirements(s.branch(d, nil), names)
			}
		}
	}
	return names
}

func holdsRequires(d syntax.Decl) bool {
	if c, ok := d.(*syntax.If); ok {
		return slices.ContainsFunc(c.Then, holdsRequires) || slices.ContainsFunc(c.Else, holdsRequires)
	}
	_, ok := d.(*syntax.Requires)
	return ok
}

func (l *loader) checkExclusions(s *scope, d *syntax.Excludes) {
	for _, name := range d.Names {
		if s.has(&syntax.Expr{Pos: name.Pos, Kind: syntax.Name, Text: name.Text}) {
			problem := marchError(l.set.config.March, "%s and %s cannot be enabled together", s.ext.Name, name.Text)
			problem.Notes = slices.Collect(strings.Lines(strings.ReplaceAll(d.Comment(), "\n", " ")))
			panic(problem)
		}
	}
}

func (l *loader) checkRequirements(s *scope) {
	set := l.set
	for _, need := range s.requirements(s.decls, nil) {
		name := strings.ToLower(need.Text)
		s.ext.Requires = append(s.ext.Requires, name)
		switch width := widthNamed(name); {
		case width == set.XLEN || set.Has(name):
		case name == "g" && set.Has("i") && set.Has("m") && set.Has("a") && set.Has("d"):
		case width != 0 && !s.ext.User:
			panic(marchError(set.config.March, "%s exists only on %s", s.ext.Name, name))
		case width != 0:
			panic(need.Errorf("%s requires %s, but the target is %s", s.ext.Name, name, set.config.March).
				Notef("add -march=%sgc, or another that starts with %[1]s", name))
		case IsBundled(name) || name == "g":
			panic(need.Errorf("%s requires %s, which %s lacks", s.ext.Name, name, set.config.March).
				Notef("add it, as in -march=%s_%s", set.config.March, name))
		default:
			d := need.Errorf("%s requires %s, which is not a known extension", s.ext.Name, name)
			if near := diag.Nearest(name, slices.Values(append(Bundled(), "rv32", "rv64"))); near != "" {
				d = d.Notef("did you mean %q?", near)
			}
			panic(d.Notef("if it is yours, give its description too"))
		}
	}
}

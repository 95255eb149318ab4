// Package declare reads a -march string and the declarations of the extensions that it enables, and
// fills a Set with their names, syntax, encodings and rules. Every command waits for it, so it looks
// inside no body; it keeps the scopes in which package lower will.
package declare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/isa/bundled"
	"rivet/internal/isa/model"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// Loader builds a Set. Its methods report an error by panicking with a diagnostic, which try
// records; so one bad declaration does not hide the next.
type Loader struct {
	Set      *model.Set
	Instrs   []*Instr // indexed by ID
	Triggers []*Instr // the actions of Set.Triggers
	Scopes   []*Scope // one for each enabled extension
	Problems diag.List
	Errors   int
	links    []link
	// together lets extensions that exclude one another be loaded, to look at them all.
	together bool
}

// MostErrors is where a report stops being of use.
const MostErrors = 20

func newLoader(config model.Config) *Loader {
	return &Loader{Set: model.NewSet(config)}
}

// Load enables the extensions of a configuration and reads their declarations. It stops after the
// first step that has errors.
func Load(config model.Config) *Loader {
	l := newLoader(config)
	for _, step := range [...]func(){l.readFiles, l.readMarch, l.declareAll} {
		if l.Try(step); l.Problems.Err() != nil {
			break
		}
	}
	return l
}

// Try runs f and records its error, unless there are too many already.
func (l *Loader) Try(f func()) {
	if l.Errors < MostErrors {
		l.Report(syntax.Catch(f))
	}
}

// Report records a diagnostic, unless another row of a family or a caller of a helper gave one at its place.
func (l *Loader) Report(d *diag.Diagnostic) {
	if d == nil || d.Severity != diag.Error && len(l.Problems) >= MostErrors {
		return
	}
	if d.Severity == diag.Error {
		l.Errors++
	}
	if !slices.ContainsFunc(l.Problems, func(old *diag.Diagnostic) bool {
		return old.Pos == d.Pos && old.Severity == d.Severity && (d.Pos.Line != 0 || old.Message == d.Message)
	}) {
		l.Problems = append(l.Problems, d)
	}
}

// parseUserFile returns the one extension that a user's file declares.
func parseUserFile(source *diag.Source) *syntax.Extension {
	file := syntax.Must(syntax.Parse(source))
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

func (l *Loader) readFiles() {
	for _, source := range l.Set.Config().Files {
		l.Try(func() {
			e := parseUserFile(source)
			if old := l.Set.Extension(strings.ToLower(e.Text)); old == nil {
				l.enable(e, true)
			} else if old.Source.Text != e.Source.Text {
				panic(e.Errorf("extension %s is already described in %s", old.Name, old.Source.Name))
			}
		})
	}
}

func (l *Loader) enable(decl *syntax.Extension, user bool) {
	e := &model.Extension{
		Name: strings.ToLower(decl.Text), Major: decl.Major, Minor: decl.Minor, Title: decl.Title, Doc: decl.Comment(),
		Experimental: decl.Experimental, User: user, Source: decl.Source, Offset: decl.Offset,
	}
	e.ArchName = archName(e.Name)
	l.Set.Enable(e)
	l.Scopes = append(l.Scopes, &Scope{Set: l.Set, Ext: e, decls: decl.Decls})
}

func (l *Loader) readMarch() {
	set, config := l.Set, l.Set.Config()
	var own []string
	for _, s := range l.Scopes {
		own = append(own, s.Ext.Name)
	}
	xlen, requests, err := parseMarch(config.March, own)
	if err != nil {
		panic(err)
	}
	set.XLEN = xlen
	for _, r := range requests {
		switch decl := bundled.Extension(r.name); {
		case set.Has(r.name):
		case decl == nil && config.Lenient:
			set.Unknown = append(set.Unknown, r.name)
		case decl == nil && bundled.Unsupported(r.name) != nil:
			panic(MarchError(config.March, "Rivet does not describe the ratified extension %s (%s)", r.name, bundled.Unsupported(r.name).Title).
				Notef("leave it out, or give a description of it with --ext FILE.isa"))
		case decl == nil:
			d := MarchError(config.March, "unknown extension %q", r.name)
			if near := diag.Nearest(r.name, slices.Values(bundled.Names())); near != "" && len(r.name) > 1 {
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
			panic(MarchError(config.March, "the base is either i or e, not both"))
		}
		set.Disable("i")
		l.Scopes = slices.DeleteFunc(l.Scopes, func(s *Scope) bool { return s.Ext.Name == "i" })
	}
}

func checkRequest(config model.Config, r request, e *syntax.Extension) {
	spelling := fmt.Sprintf("%s%dp%d", r.name, e.Major, e.Minor)
	switch {
	case !e.Experimental:
		// Ratified versions only add to earlier ones.
		if r.versioned && cmp.Or(cmp.Compare(r.major, e.Major), cmp.Compare(r.minor, e.Minor)) > 0 {
			panic(MarchError(config.March, "version %d.%d of %s is not supported; write %s or leave the version out", r.major, r.minor, r.name, spelling))
		}
	case !config.Experimental && !r.versioned:
		panic(MarchError(config.March, "%s is experimental; add -menable-experimental-extensions and write its version, as in %s", r.name, spelling))
	case !config.Experimental:
		panic(MarchError(config.March, "%s is experimental; add -menable-experimental-extensions", r.name))
	case !r.versioned || r.major != e.Major || r.minor != e.Minor:
		panic(MarchError(config.March, "the experimental extension %s needs its exact version; write %s", r.name, spelling))
	}
}

// imply enables what bundled extensions require, until nothing changes: a condition on one
// extension may come true when another is implied.
func (l *Loader) imply() {
	for known := 0; known < len(l.Scopes); {
		known = len(l.Scopes)
		for i := 0; i < len(l.Scopes); i++ {
			s := l.Scopes[i]
			if s.Ext.User {
				continue
			}
			for _, need := range s.requirements(s.decls, nil) {
				if widthNamed(need.Text) == 0 && !l.Set.Has(need.Text) {
					l.enable(bundled.Extension(need.Text), false)
				}
			}
		}
	}
}

// requirements appends the names on the `requires` lines that apply.
func (s *Scope) requirements(decls []syntax.Decl, names []syntax.Word) []syntax.Word {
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

func (l *Loader) checkExclusions(s *Scope, d *syntax.Excludes) {
	for _, name := range d.Names {
		if s.Has(&syntax.Expr{Pos: name.Pos, Kind: syntax.Name, Text: name.Text}) {
			problem := MarchError(l.Set.Config().March, "%s and %s cannot be enabled together", s.Ext.Name, name.Text)
			problem.Notes = slices.Collect(strings.Lines(strings.ReplaceAll(d.Comment(), "\n", " ")))
			panic(problem)
		}
	}
}

func (l *Loader) checkRequirements(s *Scope) {
	set := l.Set
	for _, need := range s.requirements(s.decls, nil) {
		name := strings.ToLower(need.Text)
		s.Ext.Requires = append(s.Ext.Requires, name)
		switch width := widthNamed(name); {
		case width == set.XLEN || set.Has(name):
		case name == "g" && set.Has("i") && set.Has("m") && set.Has("a") && set.Has("d"):
		case width != 0 && !s.Ext.User:
			panic(MarchError(set.Config().March, "%s exists only on %s", s.Ext.Name, name))
		case width != 0:
			panic(need.Errorf("%s requires %s, but the target is %s", s.Ext.Name, name, set.Config().March).
				Notef("add -march=%sgc, or another that starts with %[1]s", name))
		case bundled.Has(name) || name == "g":
			panic(need.Errorf("%s requires %s, which %s lacks", s.Ext.Name, name, set.Config().March).
				Notef("add it, as in -march=%s_%s", set.Config().March, name))
		default:
			d := need.Errorf("%s requires %s, which is not a known extension", s.Ext.Name, name)
			if near := diag.Nearest(name, slices.Values(append(bundled.Names(), "rv32", "rv64"))); near != "" {
				d = d.Notef("did you mean %q?", near)
			}
			panic(d.Notef("if it is yours, give its description too"))
		}
	}
}

package declare

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"rivet/internal/isa/bundled"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/isa/syntax"
)

// Limits on the `include` lines of one description.
const (
	maxIncludeDepth = 32
	maxIncludes     = 1024
)

// included is a file whose text goes into a description.
type included struct {
	*diag.Source
	bundled bool
}

func (a included) is(b included) bool {
	return a.bundled == b.bundled && (a.Name == b.Name || !a.bundled && isSameFile(a.Name, b.Name))
}

func isSameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, other := os.Stat(b)
	return err == nil && other == nil && os.SameFile(first, second)
}

type includer struct {
	diag.Splicer
	open  []included // the files being read, outermost first
	done  []included // those that are included whatever the target
	count int
}

// MakeWhole returns a description with each `include` line replaced by the text that it names.
func MakeWhole(source *diag.Source) (whole *diag.Source, err error) {
	var n includer
	if d := syntax.Catch(func() { n.add(included{Source: source}, true) }); d != nil {
		return nil, d
	}
	return n.Source(source.Name), nil
}

// add appends a file. It is included always, or else under a condition or in a family.
func (n *includer) add(file included, always bool) {
	parsed := syntax.Must(syntax.Parse(file.Source))
	n.open = append(n.open, file)
	at, decls := 0, parsed.Decls
	if len(n.open) > 1 && len(parsed.Extensions) > 0 {
		// The declarations of another extension become those of this one.
		e := parsed.Extensions[0]
		if len(parsed.Extensions) > 1 || len(decls) > 0 {
			panic(e.Errorf("a file that is included declares at most one extension, on its first line"))
		}
		at = e.End
	}
	for _, e := range parsed.Extensions {
		decls = append(decls, e.Decls...)
	}
	eachInclude(decls, always, func(d *syntax.Include, always bool) {
		n.Add(file.Source, at, d.Start)
		at = d.End
		n.include(file, d, always)
	})
	n.Add(file.Source, at, len(file.Text))
	n.open = n.open[:len(n.open)-1]
}

func eachInclude(decls []syntax.Decl, always bool, visit func(d *syntax.Include, always bool)) {
	for _, d := range decls {
		switch d := d.(type) {
		case *syntax.Include:
			visit(d, always)
		case *syntax.If:
			eachInclude(d.Then, false, visit)
			eachInclude(d.Else, false, visit)
		case *syntax.Family:
			eachInclude(d.Decls, false, visit)
		}
	}
}

func (n *includer) include(from included, d *syntax.Include, always bool) {
	file := findIncluded(from, d)
	switch n.count++; {
	case slices.ContainsFunc(n.open, file.is):
		panic(d.Errorf("%s includes itself", file.Name))
	case len(n.open) > maxIncludeDepth:
		panic(d.Errorf("files include one another deeper than the limit of %d", maxIncludeDepth))
	case n.count > maxIncludes:
		panic(d.Errorf("there are more than the limit of %d included files", maxIncludes))
	case slices.ContainsFunc(n.done, file.is):
		return
	case n.Len()+len(file.Text) > syntax.MaxFileSize:
		panic(d.Errorf("with what it includes, the description is larger than the limit of %d MiB", syntax.MaxFileSize>>20))
	case always:
		n.done = append(n.done, file)
	}
	n.EndLine()
	n.add(file, always)
	n.EndLine()
}

// findIncluded looks beside the including file, and then among the bundled ones. A file that names
// itself means the bundled file that it stands in for.
func findIncluded(from included, d *syntax.Include) included {
	path := filepath.FromSlash(d.Text)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from.Name), path)
	}
	text := bundled.Source(d.Text)
	_, err := os.Stat(path)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case text != nil && (from.bundled || missing || isSameFile(path, from.Name)):
		return included{text, true}
	case missing:
		panic(syntax.Suggest(d.Errorf("there is no file %s, and no bundled one of that name", path), d.Text, bundled.Paths()))
	}
	source, err := fileio.ReadText(path)
	if err != nil {
		panic(d.Errorf("cannot include the file").Notef("%v", err))
	}
	return included{Source: source}
}

// included returns the declarations of a bundled file. ReadFiles has dealt with all others.
func (s *Scope) included(d *syntax.Include) []syntax.Decl {
	file := bundled.File(d.Text)
	if file == nil || len(file.Extensions) > 0 {
		panic(d.Errorf("a description that is not read from a file can include only the bundled files that declare no extension"))
	}
	return file.Decls
}

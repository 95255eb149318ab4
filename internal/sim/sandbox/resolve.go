package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mostLinks is how many symbolic links Linux follows in one name.
const mostLinks = 40

// Last says what becomes of a symbolic link that ends a name.
type Last uint8

// The ways to treat it.
const (
	Follow   Last = iota
	NoFollow      // unless a slash comes after it
	Entry         // never followed: the call makes, moves or removes the entry itself
)

// Path is what a name leads to.
type Path struct {
	// Abs has no link and no "..", as far as it lies in a granted directory.
	Abs string
	// Info is nil if there is no such file yet.
	Info fs.FileInfo
	// Slashed says that the name ended in a slash, and Dotted in "." or "..".
	Slashed, Dotted bool
}

// Resolve walks a name from dir a component at a time, as Linux does, so that "file/" and
// "missing/.." are errors and "link/.." is the parent of the link's target. Outside the granted
// directories it goes by the spelling alone, so that a program learns nothing of what is there.
func (s *Sandbox) Resolve(dir, name string, last Last) (Path, error) {
	if name == "" {
		return Path{}, ENOENT
	}
	p := Path{Slashed: strings.HasSuffix(name, "/")}
	var rest []string
	p.Abs, rest = split(dir, name)
	followsLast := last == Follow || last == NoFollow && p.Slashed
	for links := 0; len(rest) > 0; {
		component, parent := rest[0], p.Abs
		rest = rest[1:]
		p.Abs, p.Dotted = filepath.Join(parent, component), component == "." || component == ".."
		info, err := s.Lstat(p.Abs)
		switch isLast := len(rest) == 0; {
		case !s.holds(p.Abs), isLast && errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return p, err
		case info.Mode()&fs.ModeSymlink != 0 && (followsLast || !isLast):
			if links++; links > mostLinks {
				return p, ELOOP
			}
			target, err := s.Readlink(p.Abs)
			if err != nil {
				return p, err
			}
			var inner []string
			p.Abs, inner = split(parent, filepath.ToSlash(target))
			rest = append(inner, rest...)
		case !info.IsDir() && (p.Slashed || !isLast):
			return p, ENOTDIR
		}
	}
	info, err := s.Lstat(p.Abs)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	p.Info = info
	return p, err
}

// split returns where the walk of a name starts, and its components.
func split(dir, name string) (start string, components []string) {
	volume := filepath.VolumeName(name)
	if name = name[len(volume):]; strings.HasPrefix(name, "/") {
		dir = volume + string(filepath.Separator)
	}
	return dir, strings.FieldsFunc(name, func(c rune) bool { return c == '/' })
}

// Find is Resolve for a file that must exist.
func (s *Sandbox) Find(dir, name string, last Last) (Path, error) {
	p, err := s.Resolve(dir, name, last)
	if err == nil && p.Info == nil {
		err = ENOENT
	}
	return p, err
}

func (s *Sandbox) holds(path string) bool {
	return slices.ContainsFunc(s.roots, func(g grant) bool {
		_, ok := g.nameOf(path)
		return ok
	})
}

// Lstat describes the file at an absolute path. A granted directory is never a link.
func (s *Sandbox) Lstat(path string) (info fs.FileInfo, err error) {
	if at := slices.IndexFunc(s.roots, func(g grant) bool { return g.path == path }); at >= 0 {
		return s.roots[at].root.Stat(".")
	}
	err = s.Within(func(root *os.Root, names ...string) (err error) {
		info, err = root.Lstat(names[0])
		return err
	}, path)
	return info, err
}

// Readlink returns the target of the link at an absolute path.
func (s *Sandbox) Readlink(path string) (target string, err error) {
	err = s.Within(func(root *os.Root, names ...string) (err error) {
		target, err = root.Readlink(names[0])
		return err
	}, path)
	return target, err
}

package linux

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rivet/internal/sim/sandbox"
)

// The descriptor and the flags of the calls whose names end in "at".
const (
	atWorkingDirectory = -100
	atNoFollow         = 0x100
	atRemoveDirectory  = 0x200
	atEmptyPath        = 0x1000
)

// path reads a name that is relative to the directory of a descriptor, and makes it absolute.
func (p *Process) path(dir int, address uint64) (string, error) {
	name, err := p.cString(address)
	switch {
	case err != nil:
		return "", err
	case name == "":
		return "", sandbox.ENOENT
	case dir == atWorkingDirectory || name[0] == '/':
		return sandbox.Abs(p.box.Cwd, name), nil
	}
	base, err := p.pathOf(dir)
	return sandbox.Abs(base, name), err
}

// pathOf returns the path that a descriptor was opened by.
func (p *Process) pathOf(fd int) (string, error) {
	d, err := p.descriptor(fd)
	if err != nil {
		return "", err
	}
	if d.path == "" {
		return "", sandbox.ENOTDIR
	}
	return d.path, nil
}

// lookUp returns the absolute path of a name, and what is there.
func (p *Process) lookUp(dir int, address uint64, follow bool) (path string, info fs.FileInfo, err error) {
	if path, err = p.path(dir, address); err == nil {
		info, err = p.describe(path, follow)
	}
	return path, info, err
}

func (p *Process) describe(path string, follow bool) (info fs.FileInfo, err error) {
	err = p.box.Within(func(root *os.Root, names ...string) (err error) {
		if follow {
			info, err = root.Stat(names[0])
		} else {
			info, err = root.Lstat(names[0])
		}
		return err
	}, path)
	return info, err
}

func (p *Process) getcwd(a *arguments) (uint64, error) {
	name := append([]byte(filepath.ToSlash(p.box.Cwd)), 0)
	if uint64(len(name)) > a[1] {
		return 0, sandbox.ERANGE
	}
	return uint64(len(name)), p.put(a[0], name)
}

// chdir takes what path or pathOf gives.
func (p *Process) chdir(path string, err error) error {
	if err != nil {
		return err
	}
	info, err := p.describe(path, true)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return sandbox.ENOTDIR
	}
	p.box.Cwd = path
	return nil
}

func (p *Process) faccessat(a *arguments) error {
	_, info, err := p.lookUp(a.fd(0), a[1], true)
	if err == nil && a[2]&^uint64(info.Mode().Perm()>>6) != 0 {
		return sandbox.EACCES
	}
	return err
}

func (p *Process) mkdirat(a *arguments) error {
	path, err := p.path(a.fd(0), a[1])
	if err != nil {
		return err
	}
	return p.box.Within(func(root *os.Root, names ...string) error {
		return root.Mkdir(names[0], fs.FileMode(a[2])&fs.ModePerm)
	}, path)
}

func (p *Process) unlinkat(a *arguments) error {
	path, info, err := p.lookUp(a.fd(0), a[1], false)
	switch wantsDirectory := a[2]&atRemoveDirectory != 0; {
	case err != nil:
		return err
	case info.IsDir() && !wantsDirectory:
		return sandbox.EISDIR
	case !info.IsDir() && wantsDirectory:
		return sandbox.ENOTDIR
	}
	return p.box.Remove(path)
}

// twoPaths reads the first four arguments of renameat or linkat.
func (p *Process) twoPaths(a *arguments) (from, to string, err error) {
	if from, err = p.path(a.fd(0), a[1]); err == nil {
		to, err = p.path(a.fd(2), a[3])
	}
	return from, to, err
}

func (p *Process) linkat(a *arguments) error {
	from, to, err := p.twoPaths(a)
	if err != nil {
		return err
	}
	return p.box.Within(func(root *os.Root, names ...string) error { return root.Link(names[0], names[1]) }, from, to)
}

// symlinkat makes only links that lead downwards, since other programs will follow them out of the sandbox.
func (p *Process) symlinkat(a *arguments) error {
	target, err := p.cString(a[0])
	if err != nil {
		return err
	}
	if !filepath.IsLocal(target) || slices.Contains(strings.Split(target, "/"), "..") {
		return sandbox.EPERM
	}
	path, err := p.path(a.fd(1), a[2])
	if err != nil {
		return err
	}
	return p.box.Within(func(root *os.Root, names ...string) error { return root.Symlink(target, names[0]) }, path)
}

func (p *Process) renameat(a *arguments) error {
	from, to, err := p.twoPaths(a)
	if err != nil {
		return err
	}
	if a[4] != 0 {
		return sandbox.EINVAL
	}
	return p.box.Rename(from, to)
}

func (p *Process) readlinkat(a *arguments) (uint64, error) {
	path, err := p.path(a.fd(0), a[1])
	if err != nil {
		return 0, err
	}
	target := sandbox.Abs(p.box.Cwd, p.m.Program.Name)
	if path != "/proc/self/exe" {
		err = p.box.Within(func(root *os.Root, names ...string) (err error) {
			target, err = root.Readlink(names[0])
			return err
		}, path)
	}
	if err != nil {
		return 0, err
	}
	target = target[:min(uint64(len(target)), a[3])]
	return uint64(len(target)), p.put(a[2], []byte(target))
}

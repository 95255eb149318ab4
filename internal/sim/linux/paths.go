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
	atFollow           = 0x400
	atEmptyPath        = 0x1000
)

func lastFor(flags uint64) sandbox.Last {
	if flags&atNoFollow != 0 {
		return sandbox.NoFollow
	}
	return sandbox.Follow
}

// name reads a name, and returns it with the directory that it is relative to.
func (p *Process) name(dir int, address uint64) (base, name string, err error) {
	if name, err = p.cString(address); err != nil || dir == atWorkingDirectory || strings.HasPrefix(name, "/") {
		return p.box.Cwd, name, err
	}
	base, err = p.directoryOf(dir)
	return base, name, err
}

// directoryOf returns the path of the directory that a descriptor has open.
func (p *Process) directoryOf(fd int) (string, error) {
	d, err := p.descriptor(fd)
	if err != nil {
		return "", err
	}
	if !d.directory {
		return "", sandbox.ENOTDIR
	}
	return p.pathOf(d)
}

// pathOf returns the path of an open file, unless that has come to name another or none.
func (p *Process) pathOf(d *descriptor) (string, error) {
	if d.path == "" {
		return "", sandbox.EPERM
	}
	named, err := p.box.Lstat(d.path)
	if open, _ := d.file.Stat(); err != nil || !os.SameFile(named, open) {
		return "", sandbox.ENOENT
	}
	return d.path, nil
}

func (p *Process) resolve(dir int, address uint64, last sandbox.Last) (sandbox.Path, error) {
	base, name, err := p.name(dir, address)
	if err != nil {
		return sandbox.Path{}, err
	}
	return p.box.Resolve(base, name, last)
}

// find is resolve for a file that must exist.
func (p *Process) find(dir int, address uint64, last sandbox.Last) (sandbox.Path, error) {
	base, name, err := p.name(dir, address)
	if err != nil {
		return sandbox.Path{}, err
	}
	return p.box.Find(base, name, last)
}

// vacancy is resolve for an entry that is to be made. Only a directory's name may end in a slash.
func (p *Process) vacancy(dir int, address uint64, forDirectory bool) (string, error) {
	path, err := p.resolve(dir, address, sandbox.Entry)
	switch {
	case err != nil:
		return "", err
	case path.Info != nil:
		return "", sandbox.EEXIST
	case path.Slashed && !forDirectory:
		return "", sandbox.ENOENT
	}
	return path.Abs, nil
}

func (p *Process) getcwd(a *arguments) (uint64, error) {
	name := append([]byte(filepath.ToSlash(p.box.Cwd)), 0)
	if uint64(len(name)) > a[1] {
		return 0, sandbox.ERANGE
	}
	return uint64(len(name)), p.put(a[0], name)
}

func (p *Process) chdir(address uint64) error {
	path, err := p.find(atWorkingDirectory, address, sandbox.Follow)
	if err != nil {
		return err
	}
	if !path.Info.IsDir() {
		return sandbox.ENOTDIR
	}
	p.box.Cwd = path.Abs
	return nil
}

func (p *Process) fchdir(fd int) error {
	path, err := p.directoryOf(fd)
	if err == nil {
		p.box.Cwd = path
	}
	return err
}

// faccessat goes by the owner's permissions, since the program is shown as the owner of every file.
func (p *Process) faccessat(a *arguments, flags uint64) error {
	const allAccess, ownerShift = 0o7, 6
	if a[2] > allAccess {
		return sandbox.EINVAL
	}
	path, err := p.find(a.fd(0), a[1], lastFor(flags))
	if err == nil && a[2]&^uint64(path.Info.Mode().Perm()>>ownerShift) != 0 {
		return sandbox.EACCES
	}
	return err
}

func (p *Process) mkdirat(a *arguments) error {
	path, err := p.vacancy(a.fd(0), a[1], true)
	if err != nil {
		return err
	}
	mode := hostMode(a[2]) &^ p.umask
	return p.box.Within(func(root *os.Root, names ...string) error {
		if err := root.Mkdir(names[0], mode.Perm()); err != nil || !needsChmod(mode) {
			return err
		}
		return root.Chmod(names[0], mode)
	}, path)
}

// needsChmod reports whether a new file would lack some of its mode, as the simulator's own mask applies too.
func needsChmod(mode fs.FileMode) bool { return mode&(sandbox.Umask()|fs.ModeSticky) != 0 }

func (p *Process) unlinkat(a *arguments) error {
	if a[2]&^atRemoveDirectory != 0 {
		return sandbox.EINVAL
	}
	path, err := p.find(a.fd(0), a[1], sandbox.Entry)
	switch wantsDirectory := a[2] != 0; {
	case err != nil:
		return err
	case path.Info.IsDir() && !wantsDirectory:
		return sandbox.EISDIR
	case !path.Info.IsDir() && wantsDirectory:
		return sandbox.ENOTDIR
	case path.Dotted:
		return sandbox.EINVAL
	}
	return p.box.Remove(path.Abs)
}

func (p *Process) linkat(a *arguments) error {
	last := sandbox.NoFollow
	if a[4] == atFollow {
		last = sandbox.Follow
	} else if a[4] != 0 {
		return sandbox.EINVAL
	}
	from, err := p.find(a.fd(0), a[1], last)
	if err != nil {
		return err
	}
	to, err := p.vacancy(a.fd(2), a[3], false)
	if err != nil {
		return err
	}
	return p.box.Within(func(root *os.Root, names ...string) error { return root.Link(names[0], names[1]) }, from.Abs, to)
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
	path, err := p.vacancy(a.fd(1), a[2], false)
	if err != nil {
		return err
	}
	return p.box.Within(func(root *os.Root, names ...string) error { return root.Symlink(target, names[0]) }, path)
}

func (p *Process) renameat(a *arguments) error {
	if a[4] != 0 {
		return sandbox.EINVAL // as from a file system that has none of the flags
	}
	from, err := p.find(a.fd(0), a[1], sandbox.Entry)
	if err != nil {
		return err
	}
	to, err := p.resolve(a.fd(2), a[3], sandbox.Entry)
	switch {
	case err != nil:
		return err
	case from.Dotted || to.Dotted:
		return sandbox.EBUSY
	case to.Slashed && !from.Info.IsDir():
		return sandbox.ENOTDIR
	}
	if err := p.clearForRename(from, to); err != nil {
		return err
	}
	if err := p.box.Rename(from.Abs, to.Abs); err != nil {
		return err
	}
	// What is open goes with the directory that holds it.
	follow := func(path *string) {
		if inner, err := filepath.Rel(from.Abs, *path); err == nil && filepath.IsLocal(inner) {
			*path = filepath.Join(to.Abs, inner)
		}
	}
	follow(&p.box.Cwd)
	for _, n := range p.files {
		if n.descriptor != nil {
			follow(&n.path)
		}
	}
	return nil
}

// clearForRename removes an empty directory that another is to replace, which Go refuses to do in one step.
func (p *Process) clearForRename(from, to sandbox.Path) error {
	switch {
	case to.Info == nil || !to.Info.IsDir() || os.SameFile(from.Info, to.Info):
		return nil
	case !from.Info.IsDir():
		return sandbox.EISDIR
	case strings.HasPrefix(to.Abs, from.Abs+string(filepath.Separator)):
		return sandbox.EINVAL
	}
	return p.box.Within(func(root *os.Root, names ...string) error { return root.Remove(names[1]) }, from.Abs, to.Abs)
}

func (p *Process) readlinkat(a *arguments) (uint64, error) {
	if a.fd(3) <= 0 {
		return 0, sandbox.EINVAL
	}
	base, name, err := p.name(a.fd(0), a[1])
	if err != nil {
		return 0, err
	}
	target := p.executable
	if name != "/proc/self/exe" {
		path, err := p.box.Find(base, name, sandbox.NoFollow)
		if err != nil {
			return 0, err
		}
		if target, err = p.box.Readlink(path.Abs); err != nil {
			return 0, err
		}
	}
	target = target[:min(len(target), a.fd(3))]
	return uint64(len(target)), p.put(a[2], []byte(target))
}

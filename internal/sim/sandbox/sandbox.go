// Package sandbox is what a simulated program can reach of the host: its three streams, and the
// files under the directories that it was granted. Neither ".." nor a symbolic link leads out.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Config is what a program is given. A nil stream is empty, or discards what it gets.
type Config struct {
	Args           []string // with the program's name first
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Dirs are the directories that it may reach. The first is its working directory.
	Dirs []string
	// Repeatable has the clocks that it reads follow its instructions, so that it does the same in each run.
	Repeatable bool
}

// Sandbox is an open Config.
type Sandbox struct {
	Config
	// Cwd is the absolute path that relative ones start from.
	Cwd   string
	roots []grant
}

type grant struct {
	path string
	root *os.Root
}

// nameOf returns the name of an absolute path within the directory, if it lies there.
func (g grant) nameOf(path string) (name string, ok bool) {
	name, err := filepath.Rel(g.path, path)
	return name, err == nil && filepath.IsLocal(name)
}

// New opens the granted directories. The caller must Close the result.
func New(c Config) (*Sandbox, error) {
	s := &Sandbox{Config: c, Cwd: string(filepath.Separator)}
	if s.Stdin == nil {
		s.Stdin = strings.NewReader("")
	}
	if s.Stdout == nil {
		s.Stdout = io.Discard
	}
	if s.Stderr == nil {
		s.Stderr = io.Discard
	}
	for i, dir := range c.Dirs {
		path, err := filepath.Abs(dir)
		var root *os.Root
		if err == nil {
			root, err = os.OpenRoot(path)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot grant the directory %s: %w", dir, cause(err)), s.Close())
		}
		if s.roots = append(s.roots, grant{path, root}); i == 0 {
			s.Cwd = path
		}
	}
	return s, nil
}

// Close closes the granted directories.
func (s *Sandbox) Close() (err error) {
	for _, g := range s.roots {
		err = errors.Join(err, g.root.Close())
	}
	return err
}

func cause(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	if link, ok := errors.AsType[*os.LinkError](err); ok {
		return link.Err
	}
	return err
}

// Abs returns the absolute form of a path that is given relative to dir.
func Abs(dir, path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Within calls use with a granted directory and the name in it of each absolute path. It gives
// fs.ErrPermission if no directory holds them all.
func (s *Sandbox) Within(use func(root *os.Root, names ...string) error, paths ...string) error {
grants:
	for _, g := range s.roots {
		names := make([]string, len(paths))
		for i, path := range paths {
			name, ok := g.nameOf(path)
			if !ok || exposesProcesses(path) {
				continue grants
			}
			names[i] = name
		}
		// Any failure that is not the host's is the root's refusal to follow a link out of it.
		err := cause(use(g.root, names...))
		if _, fromHost := errors.AsType[syscall.Errno](err); err == nil || fromHost {
			return err
		}
	}
	return fs.ErrPermission
}

// exposesProcesses keeps the simulator's own memory out of reach when all of / is granted.
func exposesProcesses(path string) bool {
	real, err := filepath.EvalSymlinks(path)
	return err == nil && strings.HasPrefix(real, "/proc/")
}

// Open is os.OpenFile for an absolute path.
func (s *Sandbox) Open(path string, flag int, perm fs.FileMode) (file *os.File, err error) {
	if filepath.ToSlash(path) == "/dev/null" {
		return os.OpenFile(os.DevNull, flag&(os.O_WRONLY|os.O_RDWR), 0)
	}
	err = s.Within(func(root *os.Root, names ...string) (err error) {
		file, err = root.OpenFile(names[0], flag, perm&fs.ModePerm)
		return err
	}, path)
	return file, err
}

// Remove removes a file or an empty directory.
func (s *Sandbox) Remove(path string) error {
	return s.Within(func(root *os.Root, names ...string) error { return root.Remove(names[0]) }, path)
}

// Rename moves a file within one granted directory.
func (s *Sandbox) Rename(from, to string) error {
	return s.Within(func(root *os.Root, names ...string) error { return root.Rename(names[0], names[1]) }, from, to)
}

// Read reads from a stream that may block, and gives up when ctx is cancelled. At the end of the
// stream it gives no bytes and no error.
func Read(ctx context.Context, r io.Reader, into []byte) (int, error) {
	type result struct {
		n   int
		err error
	}
	// The reader may outlive the program's memory, so it gets a buffer of its own.
	buffer, done := make([]byte, min(len(into), 1<<16)), make(chan result, 1)
	go func() {
		n, err := r.Read(buffer)
		done <- result{n, err}
	}()
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case got := <-done:
		if got.n > 0 || errors.Is(got.err, io.EOF) {
			got.err = nil
		}
		return copy(into, buffer[:got.n]), got.err
	}
}

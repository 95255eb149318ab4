package fileio

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Scratch is a temporary directory in which an outside tool works. Ctrl-C ends the tool and removes the directory.
type Scratch struct {
	Dir     string
	release func()
}

// NewScratch makes the directory. The caller must Remove it.
func NewScratch() (s *Scratch, err error) {
	s = new(Scratch)
	s.release, err = undoOnInterrupt(func() (err error) {
		s.Dir, err = os.MkdirTemp("", "rivet")
		return failure("make a directory in", os.TempDir(), err)
	}, func() { _ = os.RemoveAll(s.Dir) })
	return s, err
}

// Path returns the path of a file in the directory.
func (s *Scratch) Path(name string) string { return filepath.Join(s.Dir, name) }

// Run is cmd.Run.
func (s *Scratch) Run(cmd *exec.Cmd) error {
	release, err := undoOnInterrupt(cmd.Start, func() {
		_ = cmd.Process.Kill()
		_, _ = cmd.Process.Wait() // until then it may still write in the directory
	})
	if err != nil {
		return err
	}
	defer release()
	return cmd.Wait()
}

// Remove deletes the directory and all in it.
func (s *Scratch) Remove() {
	_ = os.RemoveAll(s.Dir)
	s.release()
}

// Prerequisites returns the files that a tool says it has read, in the rule for make that it wrote to path.
// It returns none if there is no such file.
func Prerequisites(path string) (files []string) {
	text, _ := os.ReadFile(path)
	_, rule, _ := strings.Cut(string(text), ": ")
	const space = "\x00"
	rule = strings.NewReplacer("\\\r\n", " ", "\\\n", " ", `\ `, space, `\#`, "#", "$$", "$").Replace(rule)
	for word := range strings.FieldsFuncSeq(rule, func(r rune) bool { return r == ' ' || r == '\n' || r == '\r' }) {
		files = append(files, strings.ReplaceAll(word, space, " "))
	}
	return files
}

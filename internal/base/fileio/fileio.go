// Package fileio reads the user's inputs and writes outputs, with errors in the form of package diag.
// It sees to it that no output replaces an input, and that Ctrl-C leaves no temporary file behind.
package fileio

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"rivet/internal/base/diag"
)

// MaxInput is the size of the largest file that Read accepts.
const MaxInput = 1 << 30

// Read returns the content of a file, or of standard input if path is "-".
func Read(path string) ([]byte, error) {
	NoteInputs(path)
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = open(path); err != nil {
			return nil, failure("read", path, err)
		}
		defer func() { _ = file.Close() }()
	}
	tooLarge := diag.Errorf(diag.Pos{File: path}, "the file is larger than the limit of %d MiB", MaxInput>>20)
	var content bytes.Buffer
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		if info.Size() > MaxInput {
			return nil, tooLarge
		}
		content.Grow(int(info.Size()) + bytes.MinRead)
	}
	if _, err := content.ReadFrom(io.LimitReader(file, MaxInput+1)); err != nil {
		return nil, failure("read", path, err)
	}
	if content.Len() > MaxInput {
		return nil, tooLarge
	}
	return content.Bytes(), nil
}

// ReadText is Read for a text file.
func ReadText(path string) (*diag.Source, error) {
	content, err := Read(path)
	if err != nil {
		return nil, err
	}
	return diag.NewSource(path, string(content)), nil
}

// Create opens an output that is written as it is made, such as a trace. It refuses an input of the command.
func Create(path string) (*os.File, error) {
	if err := CheckOutputs(path); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	return file, failure("write", path, err)
}

// Write makes a file appear whole or not at all, and refuses an input of the command.
// The path "-" is standard output.
func Write(path string, data []byte) error { return write(path, data, 0o666) }

// WriteExecutable is Write for a program.
func WriteExecutable(path string, data []byte) error { return write(path, data, 0o777) }

func write(path string, data []byte, mode fs.FileMode) error {
	if path == "-" {
		_, err := os.Stdout.Write(data)
		return failure("write", "standard output", err)
	}
	if err := CheckOutputs(path); err != nil {
		return err
	}
	target := path
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		// Renaming would replace a device, a pipe or a link, where the user means what lies behind it.
		if target, err = filepath.EvalSymlinks(path); err != nil || !IsRegular(target) {
			return failure("write", path, os.WriteFile(path, data, mode))
		}
	}
	if writeUnnamed(target, data, mode) {
		return nil
	}
	return failure("write", path, writeAndRename(target, data, mode))
}

// temporaryBeside returns a new name in the directory of a path.
func temporaryBeside(path string) string {
	return filepath.Join(filepath.Dir(path), ".rivet-"+strconv.FormatUint(rand.Uint64(), 36))
}

func writeAndRename(target string, data []byte, mode fs.FileMode) error {
	temporary := temporaryBeside(target)
	var file *os.File
	release, err := undoOnInterrupt(func() (err error) {
		file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		return err
	}, func() { _ = os.Remove(temporary) })
	if err != nil {
		return err
	}
	defer release()
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(temporary, target)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// IsRegular reports whether path names an ordinary file.
func IsRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func failure(verb, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	} else if inner, ok := errors.AsType[*os.LinkError](err); ok {
		err = inner.Err
	}
	return diag.Errorf(diag.Pos{File: path}, "cannot %s: %v", verb, err)
}

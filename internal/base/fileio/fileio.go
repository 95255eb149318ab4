// Package fileio reads the user's inputs and writes outputs, with errors in the form of package diag.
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
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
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

// Write makes a file appear whole or not at all. The path "-" is standard output.
func Write(path string, data []byte) error { return write(path, data, 0o666) }

// WriteExecutable is Write for a program.
func WriteExecutable(path string, data []byte) error { return write(path, data, 0o777) }

func write(path string, data []byte, mode fs.FileMode) error {
	if path == "-" {
		_, err := os.Stdout.Write(data)
		return failure("write", "standard output", err)
	}
	target := path
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		// Renaming would replace a device, a pipe or a link, where the user means what lies behind it.
		if target, err = filepath.EvalSymlinks(path); err != nil || !IsRegular(target) {
			return failure("write", path, os.WriteFile(path, data, mode))
		}
	}
	temporary := filepath.Join(filepath.Dir(target), ".rivet-"+strconv.FormatUint(rand.Uint64(), 36))
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return failure("write", path, err)
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(temporary, target)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return failure("write", path, err)
}

// IsRegular reports whether path names an ordinary file.
func IsRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Same reports whether two paths name one ordinary file.
func Same(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil || !first.Mode().IsRegular() {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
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

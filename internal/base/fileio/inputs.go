package fileio

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"rivet/internal/base/diag"
)

// inputs are the files that the command has read. They are noted here, where all reading is done, so that
// no option has to know which other options name inputs, nor what those inputs include.
var inputs struct {
	sync.Mutex
	protected bool
	paths     map[string]bool
}

// ProtectInputs makes Write and Create refuse any file that is read from now on, until stop is called.
// It spans one command.
func ProtectInputs() (stop func()) {
	set := func(protected bool) {
		inputs.Lock()
		defer inputs.Unlock()
		inputs.protected, inputs.paths = protected, map[string]bool{}
	}
	set(true)
	return func() { set(false) }
}

// NoteInputs adds files that are inputs although this package does not read them, such as the headers that
// clang opens. The path "-" is standard input.
func NoteInputs(paths ...string) {
	inputs.Lock()
	defer inputs.Unlock()
	if inputs.protected {
		for _, path := range paths {
			inputs.paths[path] = true
		}
	}
}

// CheckOutputs refuses paths that name an input, or the same file twice. A command that has several outputs
// calls it before it writes the first. The paths "" and "-" name no file.
func CheckOutputs(paths ...string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "" || path == "-" })
	seen := map[string]bool{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && !info.Mode().IsRegular() {
			continue // a device or a pipe loses nothing
		}
		if err == nil && isInput(info) {
			return diag.Errorf(diag.Pos{File: path}, "this input is also the output").Notef("name another file to write")
		}
		if len(paths) == 1 {
			break // which spares following the links along its path
		}
		place := realPath(path)
		if seen[place] {
			return diag.Errorf(diag.Pos{File: path}, "two outputs would be written to this one file")
		}
		seen[place] = true
	}
	return nil
}

// isInput goes by the file's identity, so that links and other spellings of a path count too.
func isInput(file os.FileInfo) bool {
	inputs.Lock()
	defer inputs.Unlock()
	for path := range inputs.paths {
		info, err := os.Stat(path)
		if path == "-" {
			info, err = os.Stdin.Stat()
		}
		if err == nil && os.SameFile(info, file) {
			return true
		}
	}
	return false
}

// realPath returns one spelling for all paths of a file, which need not exist yet.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	return path
}

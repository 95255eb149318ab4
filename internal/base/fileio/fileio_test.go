package fileio

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Both ways to write make a new file: another name of the old one keeps its content, and its mode is not inherited.
func TestWritingReplacesAFileWhole(t *testing.T) {
	ways := map[string]func(string, []byte, fs.FileMode) error{"as the host allows": write, "by renaming": writeAndRename}
	for name, write := range ways {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path, other := filepath.Join(dir, "out"), filepath.Join(dir, "other")
			for _, err := range []error{write(path, []byte("old and long"), 0o666), os.Link(path, other), write(path, []byte("new"), 0o777)} {
				if err != nil {
					t.Fatal(err)
				}
			}
			for file, want := range map[string]string{path: "new", other: "old and long"} {
				if got, err := Read(file); string(got) != want {
					t.Errorf("%s holds %q, not %q (%v)", file, got, want, err)
				}
			}
			if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode()&0o100 == 0 {
				t.Errorf("the new file is not executable (%v)", err)
			}
			if write(filepath.Join(dir, "missing", "out"), nil, 0o666) == nil {
				t.Error("a file was written in a directory that does not exist")
			}
			if left, _ := os.ReadDir(dir); len(left) != 2 {
				t.Errorf("the directory holds %v", left)
			}
		})
	}
}

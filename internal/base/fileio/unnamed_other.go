//go:build !linux

package fileio

import "io/fs"

// writeUnnamed fails: only Linux has files without a name.
func writeUnnamed(string, []byte, fs.FileMode) bool { return false }

//go:build !unix

package fileio

import "os"

// Map is Read on this system, and release does nothing.
func Map(path string) (data []byte, release func(), err error) {
	data, err = Read(path)
	return data, func() {}, err
}

func open(path string) (*os.File, error) { return os.Open(path) }

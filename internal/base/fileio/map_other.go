//go:build !unix

package fileio

// Map is Read on this system, and release does nothing.
func Map(path string) (data []byte, release func(), err error) {
	data, err = Read(path)
	return data, func() {}, err
}

package mem

import "unsafe"

// Text returns data as a string, without copying it. Nothing may change or unmap data afterwards.
func Text(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

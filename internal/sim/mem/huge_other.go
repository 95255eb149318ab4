//go:build !linux

package mem

func adviseHuge(uintptr, int) {}

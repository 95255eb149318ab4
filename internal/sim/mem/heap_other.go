//go:build !linux

package mem

// AdviseHugeHeap does nothing: only Linux takes such advice.
func AdviseHugeHeap(int) {}

func adviseHuge(uintptr, int) {}

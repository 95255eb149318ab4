//go:build !linux

package mem

// HugeHeapWaste is zero, since AdviseHugeHeap makes no objects.
func HugeHeapWaste(int) int { return 0 }

// AdviseHugeHeap does nothing: only Linux takes such advice.
func AdviseHugeHeap(int) {}

func adviseHuge(uintptr, int) {}

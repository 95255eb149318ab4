//go:build !linux

package heap

// StartHugePages does nothing: only Linux takes such advice.
func StartHugePages() {}

// Waste is zero, since Expect makes no objects.
func Waste(int) int { return 0 }

// Expect does nothing.
func Expect(int) {}

//go:build !linux

package heap

// LeaveSmallPages does nothing.
func LeaveSmallPages() {}

// Waste is zero, since Expect makes no objects.
func Waste(int) int { return 0 }

// Expect does nothing: only Linux takes such advice.
func Expect(int) {}

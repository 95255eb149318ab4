//go:build !linux || !amd64

package native

// Available reports whether this host can run generated code.
func Available() bool { return false }

// New returns an empty arena, which the caller must Close.
func New() (*Arena, error) { return nil, ErrUnavailable }

// Run calls the code at an offset.
func (a *Arena) Run(int32) {}

// Clear zeroes whole pages of the arena.
func (a *Arena) Clear(int32, int32) {}

// Close gives up the arena.
func (a *Arena) Close() error { return nil }

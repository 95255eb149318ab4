//go:build !linux

package sandbox

import (
	"os"

	"golang.org/x/term"
)

// TerminalModes returns Linux's modes for a terminal that echoes and reads by lines, since this host numbers its own otherwise.
func TerminalModes(file *os.File) (modes [4]uint32, characters []byte, err error) {
	if !term.IsTerminal(int(file.Fd())) {
		return modes, nil, ENOTTY
	}
	return [4]uint32{0x500, 0x5, 0xbf, 0x8a3b}, []byte("\x03\x1c\x7f\x15\x04\x00\x01"), nil
}

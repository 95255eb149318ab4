package sandbox

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func otherTimes(s *syscall.Stat_t) (accessed, changed time.Time) {
	return time.Unix(s.Atim.Unix()), time.Unix(s.Ctim.Unix())
}

// TerminalModes returns the input, output, control and local modes of a terminal, and its special characters.
func TerminalModes(file *os.File) (modes [4]uint32, characters []byte, err error) {
	t, err := unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS)
	if err != nil {
		return modes, nil, err
	}
	return [4]uint32{t.Iflag, t.Oflag, t.Cflag, t.Lflag}, t.Cc[:], nil
}

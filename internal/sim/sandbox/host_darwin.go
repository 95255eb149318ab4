package sandbox

import (
	"syscall"
	"time"
)

func otherTimes(s *syscall.Stat_t) (accessed, changed time.Time) {
	return time.Unix(s.Atimespec.Unix()), time.Unix(s.Ctimespec.Unix())
}

package sim

import "testing"

func FuzzCommit(f *testing.F) {
	f.Add("core   0: 3 0x80000000 (0x00020437) c1_fflags 0x1 x 8 0x00020000 e32 mf2 l4 v2  0x01 mem 0x10 mem 0x20 0xff ; cycle 3")
	f.Fuzz(func(t *testing.T, line string) {
		if c, _ := parseCommit([]byte(line), 32); c != nil && c.difference(c) != "" {
			t.Errorf("the line differs from itself: %s", c.difference(c))
		}
	})
}

package model

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
)

// VType is the low bits of the vtype CSR, as vsetvli encodes them.
type VType uint32

// The policy bits of a VType.
const (
	TailAgnostic VType = 1 << 6
	MaskAgnostic VType = 1 << 7
)

var lmulNames = [8]string{"m1", "m2", "m4", "m8", "", "mf8", "mf4", "mf2"}

// MakeVType returns the undisturbed VType for an element width and the logarithm of LMUL.
func MakeVType(sew, logLMUL int) VType {
	return VType(bits.TrailingZeros(uint(sew))-3)<<3 | VType(logLMUL&7)
}

// SEW returns the element width in bits.
func (t VType) SEW() int { return 8 << (t >> 3 & 7) }

// LogLMUL returns the logarithm of LMUL, from -3 to 3, or -4 for the reserved value.
func (t VType) LogLMUL() int { return int(signExtend(int64(t&7), 3)) }

// VLMax returns the most elements that an instruction can work on, for a VLEN in bits.
func (t VType) VLMax(vlen int) int { return vlen << (t.LogLMUL() + 4) >> 4 / t.SEW() }

// String returns the assembly text, which is a number if a reserved value is in use.
func (t VType) String() string {
	if t>>8 != 0 || t.SEW() > 64 || t.LogLMUL() == -4 {
		return strconv.Itoa(int(t))
	}
	return fmt.Sprintf("e%d, %s, t%c, m%c", t.SEW(), lmulNames[t&7], "ua"[t>>6&1], "ua"[t>>7&1])
}

// ParseVType reads the comma-separated words of a vtype, in lower case. They come in the order
// width, LMUL, tail policy, mask policy; all but the first may be left out.
func ParseVType(words []string) (t VType, ok bool) {
	take := func(shift int, names ...string) bool {
		if len(words) == 0 || words[0] == "" {
			return false
		}
		i := slices.Index(names, words[0])
		if i >= 0 {
			t |= VType(i) << shift
			words = words[1:]
		}
		return i >= 0
	}
	ok = take(3, "e8", "e16", "e32", "e64")
	take(0, lmulNames[:]...)
	take(6, "tu", "ta")
	take(7, "mu", "ma")
	return t, ok && len(words) == 0
}

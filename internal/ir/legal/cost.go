package legal

import (
	"math"
	"strconv"
)

// Cost is time, in quarters of what the core takes for a plain instruction such as add. Quarters let small preferences
// break ties.
type Cost int32

// The landmarks.
const (
	Instruction Cost = 4
	// Perhaps is for an instruction that is needed about half the time, such as the move of a select.
	Perhaps    = Instruction / 2
	Impossible = Cost(math.MaxInt32 / 4)
)

// String gives the cost in plain instructions.
func (c Cost) String() string {
	return strconv.FormatFloat(float64(c)/float64(Instruction), 'f', -1, 64)
}

package core

import (
	"encoding/json"

	"rivet/internal/isa"
)

// Cause is why a cycle goes by in which no instruction starts.
type Cause uint8

// The causes.
const (
	Execute          Cause = iota // an instruction takes more than one cycle, and is none of the next three
	Multiply                      // likewise a product
	Divide                        // likewise a division or a square root
	Memory                        // likewise an access
	LoadUse                       // an instruction waits for a loaded value
	Dependency                    // an instruction waits for any other result
	Branch                        // fetch starts again after a conditional branch
	Jump                          // or after a jump
	Alignment                     // an instruction lies across two words
	Misaligned                    // data lies across two words
	InstructionCache              // a miss
	DataCache                     // a miss, or a load that is run again
	WaitStates
	Trap
	Idle // the hart waits for an interrupt

	NumCauses
)

var causeNames = [NumCauses]string{
	Execute: "execute", Multiply: "multiply", Divide: "divide", Memory: "memory", LoadUse: "load_use", Dependency: "dependency",
	Branch: "branch", Jump: "jump", Alignment: "alignment", Misaligned: "misaligned",
	InstructionCache: "instruction_cache", DataCache: "data_cache", WaitStates: "wait_states", Trap: "trap", Idle: "idle",
}

// String returns the name by which reports know the cause.
func (c Cause) String() string { return causeNames[c] }

// Stalls holds cycles by cause. The cycles of a run are its instructions plus its stalls. An instruction
// that is declared to cost nothing gives its cycle back, as a negative stall.
type Stalls [NumCauses]int64

// Total returns the sum over all causes.
func (s *Stalls) Total() (cycles int64) {
	for _, n := range s {
		cycles += n
	}
	return cycles
}

// Add adds other stalls, so many times.
func (s *Stalls) Add(other *Stalls, times int64) {
	for cause, n := range other {
		s[cause] += n * times
	}
}

// ByName returns the cycles of each cause that has any. That is the JSON form too.
func (s Stalls) ByName() map[string]int64 {
	named := map[string]int64{}
	for cause := range NumCauses {
		if s[cause] != 0 {
			named[cause.String()] = s[cause]
		}
	}
	return named
}

// MarshalJSON implements json.Marshaler.
func (s Stalls) MarshalJSON() ([]byte, error) { return json.Marshal(s.ByName()) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Stalls) UnmarshalJSON(data []byte) error {
	var named map[string]int64
	err := json.Unmarshal(data, &named)
	for cause := range NumCauses {
		s[cause] = named[cause.String()]
	}
	return err
}

// Cause returns the cause of the instruction's own cycles beyond the first, Varies among them.
func (t *Timing) Cause() Cause {
	switch t.Class {
	case isa.ProductClass, isa.HighProductClass:
		return Multiply
	case isa.DivisionClass, isa.FloatDivisionClass, isa.FloatSqrtClass:
		return Divide
	case isa.LoadClass, isa.StoreClass, isa.AtomicClass:
		return Memory
	}
	return Execute
}

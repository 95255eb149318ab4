package mir

import (
	"iter"
	"math/bits"
)

// Reg is a register. A physical one is the number of a unit, the smallest
// piece of a register file that can be allocated; a group or pair is named by
// its first unit and covers as many as its class is wide.
type Reg int32

const (
	// NoReg is the absence of a register.
	NoReg Reg = -1
	// FirstVirtual is the lowest virtual register, and bounds the units.
	FirstVirtual Reg = 128
)

// IsVirtual reports whether r awaits allocation.
func (r Reg) IsVirtual() bool { return r >= FirstVirtual }

// Index numbers the virtual registers from zero.
func (r Reg) Index() int { return int(r - FirstVirtual) }

// Class indexes [Machine.Classes]. Zero is no class.
type Class uint8

// ClassInfo describes registers that can stand in for one another.
type ClassInfo struct {
	Name string
	// Order lists the registers, the preferred first. All lie in one bank, which
	// is within units 0 to 63 or within units 64 to 127.
	Order []Reg
	// Width is the number of consecutive units in a register; 0 means 1.
	Width uint8
	// Unit is the class that copies or spills all the bits of any one unit of
	// the bank. Classes with the same Unit form a bank.
	Unit Class
	// SpillSize is in bytes, or in vector registers if Scalable.
	SpillSize, SpillAlign int32
	Scalable              bool
}

// Units returns the number of units in a register of the class.
func (c *ClassInfo) Units() int { return max(int(c.Width), 1) }

// Machine is what target-neutral code knows of a target. It is not changed
// once in use, and is shared among workers.
type Machine struct {
	// Classes[0] is unused.
	Classes []ClassInfo
	// CalleeSaved registers cost a save and a restore in a function that writes them.
	CalleeSaved RegSet
	// RegName and OpName serve listings and errors.
	RegName func(Reg) string
	OpName  func(Op) string
}

// RegSet is a set of units.
type RegSet [2]uint64

// SetOf returns the set of the given units.
func SetOf(regs ...Reg) RegSet {
	var s RegSet
	for _, r := range regs {
		s.Add(r)
	}
	return s
}

// Span returns the set of n units from first on.
func Span(first Reg, n int) RegSet {
	var s RegSet
	for r := range Reg(n) {
		s.Add(first + r)
	}
	return s
}

// Add puts r into the set.
func (s *RegSet) Add(r Reg) { s[r>>6&1] |= 1 << (r & 63) }

// Remove takes r out of the set.
func (s *RegSet) Remove(r Reg) { s[r>>6&1] &^= 1 << (r & 63) }

// Has reports whether r is in the set.
func (s RegSet) Has(r Reg) bool { return s[r>>6&1]>>(r&63)&1 != 0 }

// Union returns the units in either set.
func (s RegSet) Union(t RegSet) RegSet { return RegSet{s[0] | t[0], s[1] | t[1]} }

// Intersect returns the units in both sets.
func (s RegSet) Intersect(t RegSet) RegSet { return RegSet{s[0] & t[0], s[1] & t[1]} }

// Without returns the units of s that are not in t.
func (s RegSet) Without(t RegSet) RegSet { return RegSet{s[0] &^ t[0], s[1] &^ t[1]} }

// Empty reports whether the set has no units.
func (s RegSet) Empty() bool { return s[0]|s[1] == 0 }

// Len returns the number of units.
func (s RegSet) Len() int { return bits.OnesCount64(s[0]) + bits.OnesCount64(s[1]) }

// All yields the units in increasing order.
func (s RegSet) All() iter.Seq[Reg] {
	return func(yield func(Reg) bool) {
		for half, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(Reg(half<<6 | bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

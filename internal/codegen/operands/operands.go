// Package operands finds operands that keep an instruction's ranges and `where` rules.
//
// The compiler may choose an instruction only if it can encode it whatever values the program gives it. So both
// selectors ask Usable first, and the code generator takes the registers that made the answer yes.
package operands

import (
	"math/bits"
	"slices"

	"rivet/internal/codegen/costs"
	"rivet/internal/isa"
)

// searchSteps bounds a search. Rules that are harder to meet than this count as impossible.
const searchSteps = 1 << 16

// triedValues bounds the values that are tried for one immediate.
const triedValues = 1 << 12

// Complete chooses the immediates that nothing else has, so that every rule on immediates holds. Open has a bit for
// each, by its index in Instr.Operands. Rules that mention an operand in later are left for when that is known.
func Complete(in *isa.Instr, values *isa.Values, open, later uint8) bool {
	steps := searchSteps
	var search func(open uint8) bool
	search = func(open uint8) bool {
		for _, rule := range in.Constraints().ImmediateRules {
			if rule.Operands&(open|later) == 0 && !rule.Holds(values) {
				return false
			}
		}
		if open == 0 {
			return true
		}
		i := bits.TrailingZeros8(open)
		for n := 0; n < triedValues && steps > 0; n++ {
			values[i] = nthValue(in.Operands[i], n)
			if !in.Operands[i].Fits(values[i]) {
				continue
			}
			if steps--; search(open & (open - 1)) {
				return true
			}
		}
		return false
	}
	return search(open)
}

// nthValue goes through the default, the ends of the range, and the numbers from zero outwards. Not all of them fit.
func nthValue(o *isa.Operand, n int) int64 {
	switch n {
	case 0:
		return o.Default
	case triedValues - 2:
		return o.Min
	case triedValues - 1:
		return o.Max
	}
	distance := int64(n/2) * o.Align
	if n%2 != 0 {
		return -distance
	}
	return distance
}

// Registers is a choice of registers that keeps an instruction's rules.
type Registers struct {
	// Usable says that there is one.
	Usable bool
	// Numbers has a register for each operand that names one. Those that the behaviour ignores always take it.
	Numbers isa.Values
	// Fixed says that all operands must take theirs, since the allocator cannot be told the rules or has too little choice.
	Fixed bool
}

// These are the registers that any function may use for a moment, the cheapest first: taking one of the first
// argument registers sets off a chain of moves. They leave out what some frame needs: zero, ra, sp, gp, tp, the frame
// and base pointers, two scratch registers, and the saved float registers, which an ABI with narrower floats sets aside.
var (
	freeIntegers = []int64{28, 29, 6, 7, 16, 17, 14, 15, 12, 13, 10, 11, 5, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27}
	freeEmbedded = []int64{14, 15, 12, 13, 10, 11, 6}
	freeFloats   = []int64{10, 11, 12, 13, 14, 15, 16, 17, 0, 1, 2, 3, 4, 5, 6, 7, 28, 29, 30, 31}
)

func free(in *isa.Instr, o *isa.Operand) (numbers []int64) {
	switch {
	case o.Kind == isa.XReg && in.Set().NumX() < 32:
		return freeEmbedded
	case o.Kind == isa.XReg:
		return freeIntegers
	case o.Kind == isa.FReg:
		return freeFloats
	}
	for r := o.Min; r <= o.Max; r++ {
		numbers = append(numbers, r)
	}
	return numbers
}

// Usable reports whether some registers keep the rules of a scalar instruction, whatever they are to hold.
func Usable(in *isa.Instr) bool {
	return Search(in, nil).Usable
}

// TakesZero reports whether x0 may be given for an operand that is to hold zero, whatever the others are.
func TakesZero(in *isa.Instr, i int) bool {
	s := in.Summary()
	if s.Allowed[i]&1 == 0 || s.Written>>i&1 != 0 || s.Entangled || in.Operands[i].Kind != isa.XReg {
		return false
	}
	// Another input that must differ from it may be zero too.
	return !slices.ContainsFunc(in.Rules(), func(r *isa.Rule) bool { return r.Distinct && r.Operands>>i&1 != 0 && r.Operands&s.Written == 0 })
}

// Copies estimates the moves that an instruction needs because it cannot take just any registers. It is never zero for
// such an instruction, which so loses a tie.
func Copies(in *isa.Instr) (cost costs.Cost) {
	if !in.Ext.Custom() {
		return 0
	}
	s := in.Summary()
	if Search(in, nil).Fixed {
		return costs.Cost(bits.OnesCount8(s.Read)+bits.OnesCount8(s.Written)) * costs.Instruction
	}
	for i := range in.Operands {
		switch {
		case (s.Read|s.Written)>>i&1 == 0:
		case bits.OnesCount32(s.Allowed[i]) <= 16:
			cost += costs.Perhaps
		case s.Differs[i] != 0 && bits.OnesCount8(s.Written) == 1: // two results differ anyway
			cost++
		}
	}
	return cost
}

// Search looks for registers that keep the rules, given the immediates. Without those it fails if a rule ties a
// register to one.
func Search(in *isa.Instr, immediates *isa.Values) Registers {
	s := searcher{Summary: in.Summary(), instr: in, steps: searchSteps}
	if immediates != nil {
		s.Numbers = *immediates
	} else if s.Mixed {
		return s.Registers
	}
	s.Fixed = s.Entangled
	for i, o := range in.Operands {
		if o.Kind.IsRegister() {
			s.listChoices(i)
		}
	}
	s.Usable = s.assignUnsaved() || s.assign(s.RegisterOperands)
	return s.Registers
}

type searcher struct {
	*isa.Summary
	Registers
	instr   *isa.Instr
	choices [isa.MaxOperands][]int64
	steps   int
}

func (s *searcher) isIgnored(i int) bool { return (s.Read|s.Written)>>i&1 == 0 }

func (s *searcher) listChoices(i int) {
	o, allowed := s.instr.Operands[i], s.Allowed[i]
	if s.isIgnored(i) {
		for ; allowed != 0; allowed &= allowed - 1 {
			if r := bits.TrailingZeros32(allowed); o.Kind != isa.XReg || r < s.instr.Set().NumX() {
				s.choices[i] = append(s.choices[i], int64(r))
			}
		}
		// The allocator keeps values apart, and this operand holds none.
		for _, rule := range s.instr.Rules() {
			s.Fixed = s.Fixed || rule.Operands>>i&1 != 0 && rule.Operands != 1<<i
		}
		return
	}
	var available uint32
	for _, r := range free(s.instr, o) {
		available |= 1 << r
	}
	for _, r := range free(s.instr, o) {
		if span := uint32(1<<o.Span()-1) << r; allowed>>r&1 != 0 && available&span == span {
			s.choices[i] = append(s.choices[i], r)
		}
	}
	// With a register for each operand, whatever the others take, the allocator cannot get stuck.
	scarce := len(s.choices[i]) < bits.OnesCount8(s.Read|s.Written)
	s.Fixed = s.Fixed || scarce || o.Pair
}

// assignUnsaved is assign without the integer registers that a function would have to save.
func (s *searcher) assignUnsaved() bool {
	all := s.choices
	for i, o := range s.instr.Operands {
		if o.Kind == isa.XReg && !s.isIgnored(i) {
			s.choices[i] = slices.DeleteFunc(slices.Clone(all[i]), func(r int64) bool { return firstSaved <= r && r <= lastSaved })
		}
	}
	found := s.assign(s.RegisterOperands)
	s.choices, s.steps = all, searchSteps
	return found
}

// The saved registers among freeIntegers are s2 to s11.
const firstSaved, lastSaved = 18, 27

// assign gives registers to the open operands, in order.
func (s *searcher) assign(open uint8) bool {
	for _, rule := range s.instr.Rules() {
		if rule.Operands&s.RegisterOperands != 0 && rule.Operands&open == 0 && !rule.Holds(&s.Numbers) {
			return false
		}
	}
	if open == 0 {
		return true
	}
	i := bits.TrailingZeros8(open)
	for _, r := range s.choices[i] {
		if s.steps--; s.steps < 0 {
			break
		}
		if s.Numbers[i] = r; !s.collides(i) && s.assign(open&(open-1)) {
			return true
		}
	}
	return false
}

// collides reports whether an operand overlaps an earlier one that needs the register at the same time. Two may share
// only if one is just read and the other just written.
func (s *searcher) collides(i int) bool {
	mine := s.instr.Operands[i]
	for j, other := range s.instr.Operands[:i] {
		both := uint8(1<<i | 1<<j)
		sameTime := s.Read&both == both || s.Written&both == both
		overlap := s.Numbers[i] < s.Numbers[j]+int64(other.Span()) && s.Numbers[j] < s.Numbers[i]+int64(mine.Span())
		if other.Kind == mine.Kind && sameTime && overlap {
			return true
		}
	}
	return false
}

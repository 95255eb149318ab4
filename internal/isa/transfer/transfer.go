// Package transfer finds, among the described instructions, those that only move the value of a
// state or of a register of an extension's own: to and from integer registers, memory, or another
// register of its file. Spills, conversions to and from C's integers and context switches are made
// of them. It knows instructions by their behaviour alone.
package transfer

import (
	"math/big"
	"slices"

	"rivet/internal/isa"
)

// Ways is how one state, or any register of one file, can be moved. Each may be missing.
type Ways struct {
	Bits int
	// Read gives every bit to integer registers. Write, in its order, takes every bit from them.
	Read, Write []Move
	// Load and Store move the whole value, little-endian, at the address in an integer register.
	Load, Store *Move
	// Copy goes from one register of the file to another.
	Copy *Move
	// Clear makes the value zero, and reads nothing.
	Clear *Move
}

// Move is an instruction, with the immediates that make it a move.
type Move struct {
	Instr  *isa.Instr
	Values isa.Values
	// These are indices into Instr.Operands, or -1.
	Own    int // the register of the file; for Copy, the one written
	Source int // for Copy, the one read; for Load and Store, the address
	Pieces []Piece
}

// Piece says that the low Bits of an integer register are the value's bits from Low up. It can be
// kept in memory by one aligned access of Bytes.
type Piece struct {
	Operand, Half int // Half is 1 for the second register of a pair
	Low, Bits     int
}

// Bytes returns the size of the least access that holds the piece.
func (p Piece) Bytes() int {
	size := 1
	for 8*size < p.Bits {
		size *= 2
	}
	return size
}

// SizeLetter returns the letter that the standard loads and stores have for that size.
func (p Piece) SizeLetter() string { return map[int]string{1: "b", 2: "h", 4: "w", 8: "d"}[p.Bytes()] }

// ScratchPairs lists pairs of integer registers that a call may overwrite, by the number of the even
// one: t3, a4 and t1. Code that moves a value where nothing is being allocated borrows one of them.
var ScratchPairs = [...]int64{28, 14, 6}

// Through returns the move's operands with its integer registers taken from a pair, if it allows that.
// The registers of the file are left to the caller.
func (m *Move) Through(first int64) (values isa.Values, ok bool) {
	values, next := m.Values, first
	for i, o := range m.Instr.Operands {
		if o.Kind == isa.XReg {
			values[i] = next
			next += int64(o.Span())
		}
	}
	return values, next <= first+2 && m.Instr.Allows(&values)
}

// Saves reports whether the value can be put in memory and taken back.
func (w *Ways) Saves() bool {
	return (w.Read != nil || w.Store != nil) && (w.Write != nil || w.Load != nil)
}

// Include reports whether an instruction is one of the moves.
func (w *Ways) Include(in *isa.Instr) bool {
	for _, m := range [...]*Move{w.Load, w.Store, w.Copy, w.Clear} {
		if m != nil && m.Instr == in {
			return true
		}
	}
	return slices.ContainsFunc(slices.Concat(w.Read, w.Write), func(m Move) bool { return m.Instr == in })
}

// OfFile returns the ways that work for every register of a file of an extension's own.
func OfFile(set *isa.Set, file *isa.RegisterFile) *Ways {
	s := search{file: file, Ways: &Ways{Bits: file.Bits}}
	return s.run(set)
}

// OfState returns the ways for a state or a flag, leaving aside a CSR that may reach it.
func OfState(set *isa.Set, state *isa.State) *Ways {
	s := search{state: state, Ways: &Ways{Bits: state.Bits}}
	return s.run(set)
}

// search gathers the moves of either a file or a state.
type search struct {
	*Ways
	file          *isa.RegisterFile
	state         *isa.State
	reads, writes []candidate
}

// candidate is a move with its effect on the set of bits that have arrived.
type candidate struct {
	Move
	gives, keeps *big.Int
}

func (s *search) run(set *isa.Set) *Ways {
	for _, in := range set.Instrs {
		if s.mayMove(in) {
			for values := range immediates(in) {
				s.try(in, values)
			}
		}
	}
	s.Read, s.Write = s.cover(s.reads), s.cover(s.writes)
	return s.Ways
}

// mayMove passes over most instructions without lowering them.
func (s *search) mayMove(in *isa.Instr) bool {
	if in.Expands != nil || in.Avoided || in.Pinned || in.IsVector() || in.Constraints().Entangled {
		return false
	}
	if s.file == nil && in.Ext != s.state.Ext {
		return false
	}
	if s.file != nil && !slices.ContainsFunc(in.Operands, func(o *isa.Operand) bool { return o.File == s.file }) {
		return false
	}
	for i, o := range in.Operands {
		everyRegister := o.Kind == isa.OwnReg && o.File == s.file && in.Constraints().Allowed[i] == 1<<o.File.Count-1
		if o.Kind.IsRegister() && o.Kind != isa.XReg && !everyRegister {
			return false
		}
	}
	summary := in.Summary()
	return len(in.Behaviour().Func.Blocks) == 1 && summary.Accesses <= 1 && !summary.Ordered && !summary.Far && !summary.FloatEnv
}

// immediates yields each allowed choice of the immediates. Wide ones stay zero.
func immediates(in *isa.Instr) func(func(isa.Values) bool) {
	const mostChoices = 256
	return func(yield func(isa.Values) bool) {
		var values isa.Values
		var choose func(i int, choices int64) bool
		choose = func(i int, choices int64) bool {
			if i == len(in.Operands) {
				return in.Constraints().BrokenByImmediates(&values) != nil || yield(values)
			}
			o := in.Operands[i]
			if o.Kind.IsRegister() {
				return choose(i+1, choices)
			}
			count := int64(1)
			if o.Max < mostChoices/choices {
				count = o.Max + 1
			}
			for values[i] = 0; values[i] < count; values[i]++ {
				if o.Fits(values[i]) && !choose(i+1, choices*count) {
					return false
				}
			}
			return true
		}
		choose(0, 1)
	}
}

// cover returns few moves that between them bring every bit, or nil. Each step takes the move that
// leaves the most bits in place, so one that clears the upper half comes before one that fills it.
func (s *search) cover(candidates []candidate) (moves []Move) {
	count := func(set *big.Int) (n int) {
		for i := range s.Bits {
			n += int(set.Bit(i))
		}
		return n
	}
	// The first move is tried in every way, since it may be one that keeps nothing.
	for _, first := range candidates {
		sequence, have := []Move{first.Move}, first.gives
		for count(have) < s.Bits {
			best, after := -1, have
			for i, c := range candidates {
				if next := new(big.Int).And(have, c.keeps); count(next.Or(next, c.gives)) > count(after) {
					best, after = i, next
				}
			}
			if best < 0 {
				break
			}
			sequence, have = append(sequence, candidates[best].Move), after
		}
		if count(have) == s.Bits && (moves == nil || len(sequence) < len(moves)) {
			moves = sequence
		}
	}
	return moves
}

// Package li finds the instructions that build a constant in a register. It serves the assembler's
// li pseudo-instruction and the compiler alike.
package li

import "math/bits"

// Op is an instruction that a sequence may use.
type Op uint8

// The instructions. Each reads the result of the step before it, or x0 if it is the first.
const (
	Lui Op = iota
	Addi
	Addiw
	Xori
	Slli
	Srli
	SlliUW
	AddUW // with x0 as the second source: zext.w
	Sh1Add
	Sh2Add
	Sh3Add
	Pack
	Bseti
	Bclri
	Rori
	NumOps
)

// Mnemonic returns the name of the instruction.
func (op Op) Mnemonic() string {
	return [NumOps]string{
		"lui", "addi", "addiw", "xori", "slli", "srli", "slli.uw", "add.uw",
		"sh1add", "sh2add", "sh3add", "pack", "bseti", "bclri", "rori",
	}[op]
}

// Step is one instruction. Sh1Add to Pack have no immediate and read their source twice.
type Step struct {
	Op  Op
	Imm int32
}

// maxSteps suffices for any 64-bit constant with the base instructions.
const maxSteps = 8

// Sequence is a list of steps that needs no allocation.
type Sequence struct {
	steps [maxSteps + 2]Step
	Len   int
}

// Steps returns the steps in order.
func (s *Sequence) Steps() []Step { return s.steps[:s.Len] }

func (s *Sequence) add(op Op, imm int64) {
	s.steps[s.Len] = Step{op, int32(imm)}
	s.Len++
}

// Target says which instructions there are besides those of RV32I.
type Target struct {
	RV64, Zba, Zbb, Zbs, Zbkb bool
	// Plain rules out srli and xori, which only ever shorten a sequence.
	Plain bool
}

func fits(v int64, width uint) bool { return v<<(64-width)>>(64-width) == v }

func low12(v int64) int64 { return v << 52 >> 52 }

const upperHalf = -1 << 32

// For returns a short sequence for v. On RV32 only the low 32 bits count.
func (t Target) For(v int64) Sequence {
	if !t.RV64 {
		v = int64(int32(v))
	}
	var best Sequence
	t.build(&best, v)
	if v&0xfff != 0 && v&1 == 0 && best.Len >= 2 {
		zeros := bits.TrailingZeros64(uint64(v))
		shifted := t.then(v>>zeros, Slli, int64(zeros))
		if shifted.Len < best.Len || fits(v>>zeros, 6) { // c.li and c.slli are shorter than lui and addi
			best = shifted
		}
	}
	if best.Len <= 2 {
		return best
	}
	if v&0xfff != 0 && v&0x1800 == 0x1000 {
		// Rounding up to ...1800 leaves more trailing zeros for the steps before.
		last := v&0xfff - 0x800
		best.prefer(t.then(v-last, Addi, last))
	}
	if v > 0 && best.Len > 2 && !t.Plain {
		best.prefer(t.shiftedRight(v))
	}
	if v < 0 && best.Len > 3 && !t.Plain {
		if inverse := t.shiftedRight(^v); inverse.Len < maxSteps {
			inverse.add(Xori, -1)
			best.prefer(inverse)
		}
	}
	if best.Len > 2 && t.Zbkb && int32(v) == int32(v>>32) {
		best.prefer(t.then(v>>32, Pack, 0))
	}
	if t.Zbs {
		t.trySingleBits(&best, v)
	}
	if best.Len > 2 && t.Zba {
		t.tryMultiples(&best, v)
	}
	if best.Len > 2 && t.Zbb {
		tryRotation(&best, v)
	}
	return best
}

func (s *Sequence) prefer(other Sequence) {
	if other.Len < s.Len {
		*s = other
	}
}

// then returns the plain sequence for v followed by one more step.
func (t Target) then(v int64, op Op, imm int64) (s Sequence) {
	t.build(&s, v)
	s.add(op, imm)
	return s
}

// build appends the plain sequence: the upper bits, a shift, and an addi for the low twelve.
func (t Target) build(s *Sequence, v int64) {
	// One lui or addi makes any single bit but bit 11, which addi takes for a sign, and those from 31 up.
	if needsTwo := !fits(v, 32) || v == 1<<11; t.Zbs && needsTwo && bits.OnesCount64(uint64(v)) == 1 {
		s.add(Bseti, int64(bits.TrailingZeros64(uint64(v))))
		return
	}
	low := low12(v)
	if fits(v, 32) {
		high := (v + 0x800) >> 12 & 0xfffff
		op := Addi
		if high != 0 {
			s.add(Lui, high)
			if t.RV64 && int64(int32(high<<12))+low != v {
				op = Addiw
			}
		}
		if low != 0 || high == 0 {
			s.add(op, low)
		}
		return
	}
	v -= low
	shift, op := 0, Slli
	if !fits(v, 32) {
		shift = bits.TrailingZeros64(uint64(v))
		v >>= shift
		suitsLui := fits(v<<12, 32) || t.Zba && v<<12&upperHalf == 0
		if shift > 12 && !fits(v, 12) && suitsLui {
			shift, v = shift-12, v<<12 // lui supplies twelve of the zeros
		}
		if t.Zba && v&upperHalf == 0 && !fits(v, 32) {
			v, op = v|upperHalf, SlliUW
		}
	}
	t.build(s, v)
	if shift != 0 {
		s.add(op, int64(shift))
	}
	if low != 0 {
		s.add(Addi, low)
	}
}

// shiftedRight builds a positive v by clearing its leading bits last.
func (t Target) shiftedRight(v int64) Sequence {
	zeros := bits.LeadingZeros64(uint64(v))
	best := t.then(v<<zeros|(1<<zeros-1), Srli, int64(zeros))
	best.prefer(t.then(v<<zeros, Srli, int64(zeros)))
	if zeros == 32 && t.Zba {
		best.prefer(t.then(v|upperHalf, AddUW, 0))
	}
	return best
}

// trySingleBits builds the low 31 bits, and sets or clears the others one at a time.
func (t Target) trySingleBits(best *Sequence, v int64) {
	for _, try := range [...]struct {
		start int64
		op    Op
	}{{v & 0x7fffffff, Bseti}, {v | ^0x7fffffff, Bclri}} {
		if best.Len <= 2 {
			return
		}
		var s Sequence
		if try.start != 0 {
			t.build(&s, try.start)
		}
		if rest := uint64(v ^ try.start); s.Len+bits.OnesCount64(rest) < best.Len {
			for ; rest != 0; rest &= rest - 1 {
				s.add(try.op, int64(bits.TrailingZeros64(rest)))
			}
			*best = s
		}
		if try.op == Bseti && best.steps[0] == (Step{Addi, 1}) && best.Len > 1 && best.steps[1].Op == Slli {
			best.steps[1].Op = Bseti
			best.Len = copy(best.steps[:], best.steps[1:best.Len])
		}
	}
}

// tryMultiples builds a third, a fifth or a ninth of v, or of v without its low twelve bits.
func (t Target) tryMultiples(best *Sequence, v int64) {
	for _, rest := range [...]int64{0, low12(v)} {
		for i, factor := range [...]int64{3, 5, 9} {
			if part := (v - rest) / factor; (v-rest)%factor == 0 && fits(part, 32) {
				s := t.then(part, Sh1Add+Op(i), 0)
				if rest != 0 {
					s.add(Addi, rest)
				}
				best.prefer(s)
				return
			}
		}
	}
}

// tryRotation finds constants that are all ones but for a run of at most eleven bits.
func tryRotation(best *Sequence, v int64) {
	leading, trailing := bits.LeadingZeros64(uint64(^v)), bits.TrailingZeros64(uint64(^v))
	above, below := bits.TrailingZeros32(^uint32(v>>32)), bits.LeadingZeros32(^uint32(v))
	var by int
	switch {
	case trailing > 0 && leading+trailing > 52:
		by = 64 - trailing
	case above < 32 && above+below > 52:
		by = 32 - above
	default:
		return
	}
	*best = Sequence{}
	best.add(Addi, int64(bits.RotateLeft64(uint64(v), by)))
	best.add(Rori, int64(by))
}

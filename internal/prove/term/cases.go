package term

import (
	"slices"

	"rivet/internal/ir"
)

// A shift by a variable is many layers of choices, through which a search makes little way. With the amount fixed it
// is only wires, and there are few amounts.

// mostCaseBits bounds the bits of an input that are tried one value after another.
const mostCaseBits = 6

// amountInput returns an input from which alone the amount of some shift comes, and how many low bits of it matter.
func amountInput(t Term) (input, width int, ok bool) {
	for _, n := range t {
		if !n.Op.IsShiftOrRotation() {
			continue
		}
		amount := slices.Clone(t)
		amount.Finish(n.Args[1])
		read := amount.BitsRead(t.inputs())
		input = slices.IndexFunc(read, func(bits int) bool { return bits > 0 })
		if input >= 0 && read[input] <= mostCaseBits && !slices.ContainsFunc(read[input+1:], func(bits int) bool { return bits > 0 }) {
			return input, read[input], true
		}
	}
	return 0, 0, false
}

// withLowBits returns t with some low bits of an input set to a value.
func withLowBits(t Term, input, width int, value int64) (fixed Term) {
	widths := map[int]int{}
	for _, n := range t {
		if n.Op == ir.OpParam {
			widths[int(n.Aux)] = int(n.Width)
		}
	}
	fixed.Finish(fixed.Apply(t, func(i int) Ref {
		x := fixed.Input(i, widths[i])
		if i != input {
			return x
		}
		high := fixed.Binary(ir.OpAnd, x, fixed.Const(widths[i], -1<<width))
		return fixed.Binary(ir.OpOr, high, fixed.Const(widths[i], value))
	}))
	return fixed
}

// proveByCases tries each amount of a shift in turn, with a share of the steps.
func proveByCases(wanted, candidate Term, steps int) (verdict Verdict, counterexample []uint64) {
	input, width, ok := amountInput(candidate)
	if !ok {
		return Unproved, nil
	}
	for value := range int64(1) << width {
		verdict, counterexample = prove(withLowBits(wanted, input, width, value), withLowBits(candidate, input, width, value), steps/4, false, false)
		if verdict == Refuted {
			counterexample = append(counterexample, make([]uint64, max(input+1-len(counterexample), 0))...)
			counterexample[input] = counterexample[input]&^ir.LowMask(width) | uint64(value)
		}
		if verdict != Proved {
			return verdict, counterexample
		}
	}
	return Proved, nil
}

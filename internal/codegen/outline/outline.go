// Package outline finds the runs of instructions that a module repeats, and that are shorter as calls
// of one copy. It sees only numbers: the target says which instructions are equal and what they cost.
package outline

import (
	"cmp"
	"slices"
)

// Token is an instruction.
type Token struct {
	// ID is the same for equal instructions, and Fence for one that must stay where it is.
	ID    int32
	Bytes uint8
	// Calls marks a call. It can only end a run, whose copy then jumps to the callee.
	Calls bool
	// LinkBusy says that a run that is no such call cannot start here, since its link register is in use.
	LinkBusy bool
}

// Fence is the ID of a token that is equal to no other. One must end each block.
const Fence = 0

// Costs are in bytes.
type Costs struct{ Call, Return int }

// Run is a sequence of tokens that is worth a function of its own.
type Run struct {
	Length int
	Starts []int32 // in rising order; no two runs overlap anywhere
	saving int
}

// longest bounds a run, and so the time that sorting takes. A longer repeat becomes several.
const longest = 48

// Find returns the runs, those that save most first. It takes the best one, and goes on with what is left.
func Find(tokens []Token, costs Costs) []Run {
	f := finder{tokens: tokens, costs: costs, taken: make([]bool, len(tokens))}
	var runs []Run
	// A candidate that has lost some of its places waits for the next round, with its saving renewed.
	for candidates := f.candidates(); len(candidates) > 0; {
		slices.SortStableFunc(candidates, func(a, b Run) int { return cmp.Compare(b.saving, a.saving) })
		var later []Run
		for _, run := range candidates {
			expected := run.saving
			switch f.prune(&run); {
			case run.saving <= 0:
			case run.saving < expected && len(later) < len(candidates)/2:
				later = append(later, run)
			default:
				f.take(run)
				runs = append(runs, run)
			}
		}
		candidates = later
	}
	return runs
}

type finder struct {
	tokens []Token
	costs  Costs
	taken  []bool
}

// common returns the length of the longest run that starts at both places.
func (f *finder) common(a, b int32) (n int32) {
	for ; n < longest && f.tokens[a+n].ID == f.tokens[b+n].ID && f.tokens[a+n].ID != Fence; n++ {
		if f.tokens[a+n].Calls {
			return n + 1
		}
	}
	return n
}

// candidates sorts the suffixes. Each stretch of them with a longer prefix in common than its neighbours have is a repeat.
func (f *finder) candidates() (found []Run) {
	var suffixes []int32
	for n, t := range f.tokens {
		if t.ID != Fence && !t.Calls && f.tokens[n+1].ID != Fence {
			suffixes = append(suffixes, int32(n))
		}
	}
	slices.SortFunc(suffixes, func(a, b int32) int {
		n := f.common(a, b)
		if n == longest || n > 0 && f.tokens[a+n-1].Calls {
			return cmp.Compare(a, b)
		}
		return cmp.Or(cmp.Compare(f.tokens[a+n].ID, f.tokens[b+n].ID), cmp.Compare(a, b))
	})
	type stretch struct{ first, length int }
	open := []stretch{{}}
	for n := range suffixes {
		length, first := 0, n
		if n+1 < len(suffixes) {
			length = int(f.common(suffixes[n], suffixes[n+1]))
		}
		for open[len(open)-1].length > length {
			closed := open[len(open)-1]
			open, first = open[:len(open)-1], closed.first
			run := Run{Length: closed.length, Starts: slices.Sorted(slices.Values(suffixes[first : n+1]))}
			if f.prune(&run); run.saving > 0 {
				found = append(found, run)
			}
		}
		if open[len(open)-1].length < length {
			open = append(open, stretch{first, length})
		}
	}
	return found
}

// prune drops the places where a run cannot be replaced, and works out what the rest save.
func (f *finder) prune(run *Run) {
	body := f.tokens[run.Starts[0]:][:run.Length]
	bytes, endsInCall := 0, body[len(body)-1].Calls
	for _, t := range body {
		bytes += int(t.Bytes)
	}
	end := int32(0)
	run.Starts = slices.DeleteFunc(run.Starts, func(start int32) bool {
		if start < end || !endsInCall && f.tokens[start].LinkBusy || slices.Contains(f.taken[start:][:run.Length], true) {
			return true
		}
		end = start + int32(run.Length)
		return false
	})
	if run.saving = len(run.Starts)*(bytes-f.costs.Call) - bytes; !endsInCall {
		run.saving -= f.costs.Return
	}
}

func (f *finder) take(run Run) {
	for _, start := range run.Starts {
		for n := range run.Length {
			f.taken[int(start)+n] = true
		}
	}
}

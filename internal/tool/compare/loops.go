package compare

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/binary/disasm"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/sim"
)

// line is an instruction of a listing.
type line struct {
	Address uint64
	Times   uint64
	Text    string
	Custom  bool

	instr  *isa.Instr // nil if the bytes are none
	word   uint64
	cycles uint64
	stalls core.Stalls
}

// StallText returns the stalls of a mean run of the instruction, as in "load_use 1".
func (l line) StallText() string { return stallText(l.stalls, l.Times) }

// stallText lists stalls by cause, each divided by a number.
func stallText(stalls core.Stalls, times uint64) string {
	var parts []string
	for cause, cycles := range stalls {
		if mean := math.Round(100*float64(cycles)/float64(max(times, 1))) / 100; mean != 0 {
			parts = append(parts, core.Cause(cause).String()+" "+strconv.FormatFloat(mean, 'f', -1, 64))
		}
	}
	return strings.Join(parts, ", ")
}

// target returns the address that the instruction's label stands for, if it has one.
func (l line) target() (address uint64, ok bool) {
	if l.instr == nil {
		return 0, false
	}
	n := slices.IndexFunc(l.instr.Operands, func(o *isa.Operand) bool { return o.Kind == isa.PCRel })
	if n < 0 {
		return 0, false
	}
	return l.Address + uint64(l.instr.Extract(l.word)[n]), true
}

// listing is a stretch of one function.
type listing struct {
	Lines   []line
	Cycles  uint64
	Omitted int // lines past the limit
}

// loop is a hot part of a function, as each build has it.
type loop struct {
	Function      string
	Without, With []listing
}

const (
	hotShare     = 50 // code is hot if it takes one part in this many of its program's cycles
	maxLoopLines = 200
)

// decode returns a function's instructions, with how often each ran.
func (r *Run) decode(f sim.Function) (lines []line) {
	next, _ := slices.BinarySearchFunc(r.Counts, f.Start, func(c sim.Count, pc uint64) int { return cmp.Compare(c.PC, pc) })
	for at := f.Start; at < f.End && r.code(at) != nil; {
		l := line{Address: at, word: r.WordAt(at)}
		l.instr, _ = r.Program.Set.Decode(l.word)
		for ; next < len(r.Counts) && r.Counts[next].PC <= l.Address; next++ {
			if c := r.Counts[next]; c.PC == l.Address {
				l.Times, l.cycles = l.Times+c.Times, l.cycles+c.Cycles()
				l.stalls.Add(&c.Stalls, 1)
			}
		}
		lines, at = append(lines, l), at+uint64(max(isa.Size(uint16(l.word)), 2))
	}
	return lines
}

// span is the lines from first to last.
type span struct{ first, last int }

// backEdges returns the span of each branch that ran and goes back within the function, the shortest first.
func backEdges(lines []line) (spans []span) {
	for i, l := range lines {
		target, ok := l.target()
		if !ok || l.Times == 0 || target > l.Address {
			continue
		}
		if first, inside := slices.BinarySearchFunc(lines, target, func(l line, pc uint64) int { return cmp.Compare(l.Address, pc) }); inside {
			spans = append(spans, span{first, i})
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return (a.last - a.first) - (b.last - b.first) })
	return spans
}

// hotLoops returns the loops that take at least so many cycles beyond those of the hot loops inside
// them, in order of address. A function that has none is listed whole.
func hotLoops(lines []line, least uint64) (hot []span) {
	taken := make([]bool, len(lines))
	for _, s := range backEdges(lines) {
		var cycles uint64
		for i := s.first; i <= s.last; i++ {
			if !taken[i] {
				cycles += lines[i].cycles
			}
		}
		for i := s.first; i <= s.last && cycles >= least; i++ {
			taken[i] = true
		}
	}
	for i := range lines {
		if taken[i] && (i == 0 || !taken[i-1]) {
			hot = append(hot, span{i, i})
		} else if taken[i] {
			hot[len(hot)-1].last = i
		}
	}
	if hot == nil && len(lines) > 0 {
		return []span{{0, len(lines) - 1}}
	}
	return hot
}

func (r *Run) listings(name string, least uint64, custom []string) (listings []listing) {
	for _, f := range r.Program.Functions() {
		if f.Name != name {
			continue
		}
		lines := r.decode(f)
		for _, s := range hotLoops(lines, least) {
			listings = append(listings, r.list(lines[s.first:s.last+1], custom))
		}
	}
	return listings
}

// list formats lines. If they are too many, it keeps those that ran most.
func (r *Run) list(lines []line, custom []string) (l listing) {
	for _, line := range lines {
		l.Cycles += line.cycles
	}
	l.Lines = slices.Clone(lines)
	slices.SortStableFunc(l.Lines, func(a, b line) int { return cmp.Compare(b.Times, a.Times) })
	l.Lines, l.Omitted = l.Lines[:min(len(lines), maxLoopLines)], max(len(lines)-maxLoopLines, 0)
	slices.SortFunc(l.Lines, func(a, b line) int { return cmp.Compare(a.Address, b.Address) })
	relativeTarget := regexp.MustCompile(`\.[-+]0x[0-9a-f]+`)
	for i := range l.Lines {
		line := &l.Lines[i]
		line.Text, _ = disasm.Format(r.Program.Set, line.word)
		if target, ok := line.target(); ok {
			line.Text = relativeTarget.ReplaceAllLiteralString(line.Text, strconv.FormatUint(target, 16))
		}
		line.Custom = line.instr != nil && slices.Contains(custom, line.instr.Ext.Name)
	}
	return l
}

// pairLoops lists the hot loops of each hot function. Where both builds have equally many they are
// paired in order, and otherwise shown together.
func (r *Report) pairLoops(without, with *Run) {
	for _, f := range r.Functions {
		if f.Without.Cycles*hotShare < r.Total.Without.Cycles && f.With.Cycles*hotShare < r.Total.With.Cycles {
			continue
		}
		// The same share of the function on both sides, so that a loop that became fast is still shown.
		const loopShare = 10
		before := without.listings(f.Name, max(f.Without.Cycles/loopShare, 1), nil)
		after := with.listings(f.Name, max(f.With.Cycles/loopShare, 1), r.compared)
		if len(before) != len(after) {
			r.loops = append(r.loops, loop{f.Name, before, after})
			continue
		}
		for i := range before {
			r.loops = append(r.loops, loop{f.Name, before[i : i+1], after[i : i+1]})
		}
	}
}

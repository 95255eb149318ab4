package sim

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"rivet/internal/isa"
)

// Count says how often the instruction at an address completed.
type Count struct {
	PC uint64
	// Instr is the instruction or, for a compressed form, the one that it is short for.
	Instr      *isa.Instr
	Compressed bool
	Times      uint64
}

// Cycles returns the count weighed by the instruction's cost.
func (c Count) Cycles() uint64 { return c.Times * uint64(c.Instr.Cost) }

// Counts returns the instructions that have run, by address. It needs Options.Counting.
func (m *Machine) Counts() []Count {
	times := maps.Clone(m.served)
	m.engine.Counts(func(pc uint64, in *isa.Instr, count uint64) { times[site{pc, in}] += count })
	counts := make([]Count, 0, len(times))
	for s, n := range times {
		count := Count{PC: s.pc, Instr: s.instr, Times: n}
		if short := s.instr.Expands; short != nil {
			count.Instr, count.Compressed = short.Instr, true
		}
		if n != 0 {
			counts = append(counts, count)
		}
	}
	slices.SortFunc(counts, func(a, b Count) int { return cmp.Or(cmp.Compare(a.PC, b.PC), a.Instr.ID-b.Instr.ID) })
	return counts
}

// StatsVersion is the version of the JSON form of Stats. Later versions only add members.
const StatsVersion = 1

// Stats sums up a run.
type Stats struct {
	Version int `json:"version"`
	Totals
	Compressed uint64            `json:"compressed"`
	Mnemonics  map[string]uint64 `json:"mnemonics"`
	Functions  map[string]Totals `json:"functions"`
}

// Totals counts instructions, and cycles by their cost.
type Totals struct {
	Instructions uint64 `json:"instructions"`
	Cycles       uint64 `json:"cycles"`
}

func (t Totals) plus(c Count) Totals { return Totals{t.Instructions + c.Times, t.Cycles + c.Cycles()} }

// UnknownFunction stands for the code that no symbol covers.
const UnknownFunction = "(unknown)"

func (p *Program) functionName(pc uint64) string {
	if f, ok := p.FunctionAt(pc); ok {
		return f.Name
	}
	return UnknownFunction
}

// Stats returns the sums of Counts.
func (m *Machine) Stats() *Stats {
	s := &Stats{Version: StatsVersion, Mnemonics: map[string]uint64{}, Functions: map[string]Totals{}}
	for _, c := range m.Counts() {
		function := m.Program.functionName(c.PC)
		s.Totals, s.Functions[function] = s.plus(c), s.Functions[function].plus(c)
		s.Mnemonics[c.Instr.Mnemonic] += c.Times
		if c.Compressed {
			s.Compressed += c.Times
		}
	}
	return s
}

// WriteSummary prints the totals, and the functions and instructions that count most.
func (s *Stats) WriteSummary(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%d instructions, %d cycles\n", s.Instructions, s.Cycles)
	table := func(title string, counts map[string]uint64) {
		const rows = 15
		names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
			return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
		})
		fmt.Fprintf(&out, "\n%14s %7s  %s\n", "instructions", "share", title)
		for _, name := range names[:min(len(names), rows)] {
			fmt.Fprintf(&out, "%14d %6.2f%%  %s\n", counts[name], 100*float64(counts[name])/float64(s.Instructions), name)
		}
	}
	functions := map[string]uint64{}
	for name, totals := range s.Functions {
		functions[name] = totals.Instructions
	}
	table("function", functions)
	table("mnemonic", s.Mnemonics)
	_, err := io.WriteString(w, out.String())
	return err
}

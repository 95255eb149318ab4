package sim

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/sim/specialise"
	"rivet/internal/sim/timing"
)

// Count says how often the instruction at an address completed, and what the core lost on it.
type Count struct {
	PC uint64
	// Instr is the instruction or, for a compressed form, the one that it is short for.
	Instr      *isa.Instr
	Compressed bool
	Times      uint64
	// Stalls sums those of all its runs. A wait for an operand is charged to the instruction that waits.
	Stalls core.Stalls
}

// Cycles returns the cycles of all its runs.
func (c Count) Cycles() uint64 { return c.Times + uint64(c.Stalls.Total()) }

// Counts returns the instructions that have run, by address. It needs Options.Counting.
func (m *Machine) Counts() []Count {
	var counts []Count
	index := map[timing.Site]int{}
	add := func(site timing.Site, runs uint64, each *core.Stalls, times uint64) {
		if times == 0 {
			return
		}
		at, ok := index[site]
		if !ok {
			count := Count{PC: site.PC, Instr: site.Fetched}
			if short := site.Fetched.Expands; short != nil {
				count.Instr, count.Compressed = short.Instr, true
			}
			at, index[site] = len(counts), len(counts)
			counts = append(counts, count)
		}
		if counts[at].Times += runs; each != nil {
			counts[at].Stalls.Add(each, int64(times))
		}
	}
	for site, times := range m.served {
		add(site, times, nil, times)
	}
	m.engine.Counts(func(in specialise.Counted, times uint64) { add(in.Site, times, in.Stalls, times) })
	if m.Timer != nil {
		m.Timer.Losses(func(site timing.Site, each *core.Stalls, times uint64) { add(site, 0, each, times) })
	}
	slices.SortFunc(counts, func(a, b Count) int { return cmp.Or(cmp.Compare(a.PC, b.PC), a.Instr.ID-b.Instr.ID) })
	return counts
}

// StatsVersion is the version of the JSON form of Stats. Later versions only add members.
const StatsVersion = 1

// Stats sums up a run.
type Stats struct {
	Version int    `json:"version"`
	Core    string `json:"core"`
	Totals
	Compressed uint64            `json:"compressed"`
	Mnemonics  map[string]uint64 `json:"mnemonics"`
	Functions  map[string]Totals `json:"functions"`
}

// Totals counts instructions, and the cycles that they take: one each, and the stalls.
type Totals struct {
	Instructions uint64      `json:"instructions"`
	Cycles       uint64      `json:"cycles"`
	Stalls       core.Stalls `json:"stalls"`
}

// Add adds the runs of an instruction.
func (t *Totals) Add(c Count) {
	t.Instructions += c.Times
	t.Cycles += c.Cycles()
	t.Stalls.Add(&c.Stalls, 1)
}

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
	s := &Stats{Version: StatsVersion, Core: m.Options.Core.Name, Mnemonics: map[string]uint64{}, Functions: map[string]Totals{}}
	for _, c := range m.Counts() {
		name := m.Program.functionName(c.PC)
		function := s.Functions[name]
		function.Add(c)
		s.Functions[name] = function
		s.Add(c)
		if s.Mnemonics[c.Instr.Mnemonic] += c.Times; c.Compressed {
			s.Compressed += c.Times
		}
	}
	return s
}

// largest returns the names with the largest figures, as many as a table shows.
func largest[T any, N cmp.Ordered](figures map[string]T, figure func(T) N) []string {
	const rows = 15
	names := slices.SortedFunc(maps.Keys(figures), func(a, b string) int {
		return cmp.Or(cmp.Compare(figure(figures[b]), figure(figures[a])), cmp.Compare(a, b))
	})
	return names[:min(len(names), rows)]
}

func itself[T any](x T) T { return x }

// WriteSummary prints the totals, the stalls, and the functions and instructions that count most.
func (s *Stats) WriteSummary(w io.Writer) error {
	var out strings.Builder
	share := func(part float64, whole uint64) float64 { return 100 * part / float64(max(whole, 1)) }
	fmt.Fprintf(&out, "%d instructions, %d cycles on %s\n", s.Instructions, s.Cycles, s.Core)
	if stalls := s.Stalls.ByName(); len(stalls) > 0 {
		fmt.Fprintf(&out, "\n%14s %7s  stall\n", "cycles", "share")
		for _, cause := range largest(stalls, itself) {
			fmt.Fprintf(&out, "%14d %6.2f%%  %s\n", stalls[cause], share(float64(stalls[cause]), s.Cycles), cause)
		}
	}
	fmt.Fprintf(&out, "\n%14s %7s %14s  %-18s function\n", "cycles", "share", "instructions", "largest stall")
	for _, name := range largest(s.Functions, func(t Totals) uint64 { return t.Cycles }) {
		f, worst := s.Functions[name], ""
		if stalls := f.Stalls.ByName(); len(stalls) > 0 {
			worst = largest(stalls, itself)[0]
		}
		fmt.Fprintf(&out, "%14d %6.2f%% %14d  %-18s %s\n", f.Cycles, share(float64(f.Cycles), s.Cycles), f.Instructions, worst, name)
	}
	fmt.Fprintf(&out, "\n%14s %7s  mnemonic\n", "instructions", "share")
	for _, name := range largest(s.Mnemonics, itself) {
		fmt.Fprintf(&out, "%14d %6.2f%%  %s\n", s.Mnemonics[name], share(float64(s.Mnemonics[name]), s.Instructions), name)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

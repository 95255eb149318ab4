package sim

import (
	"encoding/binary"
	"io"
	"math/bits"

	"github.com/google/pprof/profile"

	"rivet/internal/isa/core"
)

// The counts of a profile are exact, and its callers are sampled: a function's counts are shared out
// among the call stacks that it was seen with. Samples are taken by instruction count, so they are the
// same in each run. A short run has one at every instruction, and the interval grows with the run.

const (
	deepestSample = 128
	// samplesPerDoubling keeps the cost of a sample, some tens of microseconds, to a few percent of a long run.
	samplesPerDoubling = 512
)

type callers struct {
	addresses []uint64 // that the calls return to, innermost first
	weight    uint64
}

type sampler struct {
	next, taken uint64
	// byFunction holds the callers of each function, by its start, in the order in which they were first seen.
	byFunction map[uint64][]*callers
	known      map[string]*callers
}

func (m *Machine) sampleStack() {
	s := m.sampler
	// The jitter keeps the samples from falling in step with a loop.
	interval := uint64(1) << (s.taken / samplesPerDoubling)
	jitter, _ := bits.Mul64(s.taken*0x9e3779b97f4a7c15, interval)
	s.taken++
	s.next = m.Retired() + (interval+1)/2 + jitter

	function, _ := m.Program.FunctionAt(m.PC)
	addresses := m.backtrace(deepestSample)[1:]
	key, _ := binary.Append(binary.LittleEndian.AppendUint64(nil, function.Start), binary.LittleEndian, addresses) // they have a fixed size
	c := s.known[string(key)]
	if c == nil {
		c = &callers{addresses: addresses}
		s.known[string(key)], s.byFunction[function.Start] = c, append(s.byFunction[function.Start], c)
	}
	c.weight += interval
}

// share returns a part of x, which is at most the whole.
func share(x, part, whole uint64) uint64 {
	high, low := bits.Mul64(x, part)
	quotient, _ := bits.Div64(high, low, whole)
	return quotient
}

// profileWriter builds a profile.
type profileWriter struct {
	*profile.Profile
	program   *Program
	causes    []core.Cause // that have a type of sample
	functions map[[2]string]*profile.Function
	locations map[uint64]*profile.Location
}

// WriteProfile writes Counts as a pprof profile, with instructions, cycles and each cause of stalls.
// Samples are labelled with their mnemonics, and have callers if Options.Stacks is set.
func (m *Machine) WriteProfile(w io.Writer) error {
	p := profileWriter{program: m.Program, functions: map[[2]string]*profile.Function{}, locations: map[uint64]*profile.Location{}}
	p.Profile = &profile.Profile{
		SampleType:        []*profile.ValueType{{Type: "instructions", Unit: "count"}, {Type: "cycles", Unit: "count"}},
		DefaultSampleType: "cycles",
		Comments:          []string{"core: " + m.Options.Core.Name},
		Mapping: []*profile.Mapping{{
			ID: 1, Limit: m.Mem.Size(), File: m.Program.Name, HasFunctions: true, HasFilenames: true, HasLineNumbers: true,
		}},
	}
	for cause, cycles := range m.Stats().Stalls {
		if cycles != 0 {
			p.causes = append(p.causes, core.Cause(cause))
			p.SampleType = append(p.SampleType, &profile.ValueType{Type: core.Cause(cause).String(), Unit: "count"})
		}
	}
	for counts := m.Counts(); len(counts) > 0; {
		function, known := m.Program.FunctionAt(counts[0].PC)
		n := 1
		for n < len(counts) && counts[n].PC < function.End {
			n++
		}
		stacks := []*callers{{weight: 1}}
		if known && m.sampler != nil && m.sampler.byFunction[function.Start] != nil {
			stacks = m.sampler.byFunction[function.Start]
		}
		p.addFunction(counts[:n], stacks)
		counts = counts[n:]
	}
	return p.Write(w)
}

// addFunction lays a function's runs of instructions end to end, and gives each stack a stretch of
// them by its weight. So there are only as many samples as instructions and stacks together.
func (p *profileWriter) addFunction(counts []Count, stacks []*callers) {
	var runs, weights uint64
	for _, c := range counts {
		runs += c.Times
	}
	for _, s := range stacks {
		weights += s.weight
	}
	done, weighed := uint64(0), stacks[0].weight
	for _, c := range counts {
		for {
			room := share(runs, weighed, weights) - done
			if c.Times <= room {
				break
			}
			part := c
			part.Times = room
			for cause, cycles := range c.Stalls {
				part.Stalls[cause] = int64(float64(cycles) * float64(room) / float64(c.Times))
			}
			p.addSample(part, stacks[0])
			c.Times, done = c.Times-room, done+room
			c.Stalls.Add(&part.Stalls, -1)
			stacks = stacks[1:]
			weighed += stacks[0].weight
		}
		p.addSample(c, stacks[0])
		done += c.Times
	}
}

func (p *profileWriter) addSample(c Count, stack *callers) {
	if c.Times == 0 && c.Cycles() == 0 {
		return
	}
	sample := &profile.Sample{
		Location: []*profile.Location{p.location(c.PC)},
		Value:    []int64{int64(c.Times), int64(c.Cycles())},
		Label:    map[string][]string{"mnemonic": {c.Instr.Mnemonic}},
	}
	for _, cause := range p.causes {
		sample.Value = append(sample.Value, c.Stalls[cause])
	}
	for _, address := range stack.addresses {
		sample.Location = append(sample.Location, p.location(address-1)) // within the call
	}
	p.Sample = append(p.Sample, sample)
}

func (p *profileWriter) location(address uint64) *profile.Location {
	if location := p.locations[address]; location != nil {
		return location
	}
	name := p.program.functionName(address)
	file, line := p.program.LineAt(address)
	function := p.functions[[2]string{name, file}]
	if function == nil {
		function = &profile.Function{ID: uint64(len(p.Function) + 1), Name: name, SystemName: name, Filename: file}
		p.functions[[2]string{name, file}], p.Function = function, append(p.Function, function)
	}
	location := &profile.Location{
		ID: uint64(len(p.Location) + 1), Mapping: p.Mapping[0], Address: address,
		Line: []profile.Line{{Function: function, Line: int64(line)}},
	}
	p.locations[address], p.Location = location, append(p.Location, location)
	return location
}

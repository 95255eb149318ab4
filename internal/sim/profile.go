package sim

import (
	"encoding/binary"
	"io"
	"math/bits"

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
	file      *pprofFile
	program   *Program
	causes    []core.Cause         // that have a type of sample
	functions map[[2]string]uint64 // IDs, by name and file
	locations map[uint64]uint64    // IDs, by address
}

// WriteProfile writes Counts as a pprof profile, with instructions, cycles and each cause of stalls.
// Samples are labelled with their mnemonics, and have callers if Options.Stacks is set.
func (m *Machine) WriteProfile(w io.Writer) error {
	p := profileWriter{program: m.Program, functions: map[[2]string]uint64{}, locations: map[uint64]uint64{}}
	p.file = newPprofFile(m.Program.Name, m.Mem.Size(), "core: "+m.Options.Core.Name, "cycles")
	p.file.addCountType("instructions")
	p.file.addCountType("cycles")
	for cause, cycles := range m.Stats().Stalls {
		if cycles != 0 {
			p.causes = append(p.causes, core.Cause(cause))
			p.file.addCountType(core.Cause(cause).String())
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
	return p.file.write(w)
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
	locations, values := []uint64{p.location(c.PC)}, []int64{int64(c.Times), int64(c.Cycles())}
	for _, cause := range p.causes {
		values = append(values, c.Stalls[cause])
	}
	for _, address := range stack.addresses {
		locations = append(locations, p.location(address-1)) // within the call
	}
	p.file.addSample(locations, values, "mnemonic", c.Instr.Mnemonic)
}

// location returns the ID of an address.
func (p *profileWriter) location(address uint64) uint64 {
	if p.locations[address] == 0 {
		name := p.program.functionName(address)
		file, line := p.program.LineAt(address)
		function := [2]string{name, file}
		if p.functions[function] == 0 {
			p.functions[function] = p.file.addFunction(name, file)
		}
		p.locations[address] = p.file.addLocation(address, p.functions[function], line)
	}
	return p.locations[address]
}

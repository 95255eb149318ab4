package core

import "rivet/internal/isa"

// Access is a load or a store. An atomic operation is a load and then a store.
type Access struct {
	Address uint64
	Bytes   int
	Store   bool
}

func (a Access) overlaps(b Access) bool {
	return b.Bytes > 0 && a.Address < b.Address+uint64(b.Bytes) && b.Address < a.Address+uint64(a.Bytes)
}

// Event is an instruction that has run to its end.
type Event struct {
	Site
	Taken    bool
	Sources  [2]int64 // the registers that Timing.Sources names, on entry
	Accesses []Access // of a scalar instruction, in the near space
}

// Clock counts one hart's cycles, an instruction at a time. It defines what a description means;
// the simulator's engines reach the same figures more quickly.
type Clock struct {
	Instructions int64
	Stalls       Stalls

	// The simulator's translated code works on these too, so their layout is part of the contract.
	Pipeline    Pipeline
	Predictor   *Predictor
	Fetch, Data *Cache // nil if the core has none

	model *Model
}

// NewClock returns the clock of a core that has just been reset.
func (m *Model) NewClock() *Clock {
	return &Clock{model: m, Predictor: m.Prediction.NewPredictor(), Fetch: m.FetchCache.NewCache(), Data: m.DataCache.NewCache()}
}

// Cycles returns the time so far.
func (c *Clock) Cycles() int64 { return c.Instructions + c.Stalls.Total() }

// Retire counts an instruction.
func (c *Clock) Retire(e *Event) {
	m, t := c.model, c.model.Timing(e.Instr)
	c.Instructions++
	if c.Fetch != nil {
		c.Stalls[InstructionCache] += int64(c.Fetch.Read(e.PC) + c.Fetch.Read(e.PC+uint64(e.Instr.Length)-1))
	}
	outcome := Outcome{Taken: e.Taken}
	if t.Class == isa.BranchClass {
		outcome.Predicted = c.Predictor.Resolve(e.PC, e.Distance() < 0, e.Taken, c.Pipeline.Unseen())
	}
	var reload Reload
	c.Pipeline, reload = m.Step(c.Pipeline, &e.Site, outcome, &c.Stalls)
	if t.Varies != nil {
		c.Stalls[t.Cause()] += t.Varies.Eval(e.Sources[:])
	}
	word := uint64(m.Set.XLEN / 8)
	for _, a := range e.Accesses {
		// An access that is wider than a word and aligned to one is no worse than it has to be.
		if a.Address%word != 0 && a.Address%word+uint64(a.Bytes) > word {
			c.Stalls[Misaligned] += int64(m.Misaligned)
		}
		if c.Data != nil {
			c.Stalls[DataCache] += int64(c.Data.Access(a, reload))
		}
	}
}

// Trap counts the way into a handler, for an exception or an interrupt. It drains the pipeline.
func (c *Clock) Trap() {
	c.Stalls[Trap] += int64(c.model.Trap)
	c.Pipeline = Pipeline{}
}

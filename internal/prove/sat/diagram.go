package sat

import (
	"math"
	"math/bits"
)

// diagram holds gates as reduced ordered binary decision diagrams. They settle at once what a search is slow at
// (carries, comparisons, counts of bits) and grow without bound on what it is quick at, such as shifts by a variable.
//
// A Lit here numbers a decision, and may be negated. Decision 0 is False.
type diagram struct {
	circuit   *Circuit
	decisions []decision
	known     index
	ofGate    []Lit         // plus one, or zero
	recent    []combination // a cache, whose length is a power of two
}

type combination struct{ cond, yes, no, result Lit }

// The cache has a place for each stepsPerCombination steps of the budget, so a short proof has little to clear.
const stepsPerCombination = 256

type decision struct {
	input   Lit // of the circuit
	yes, no Lit // no is never negated
}

// decisionSteps is what combining three decisions costs, compared with visiting a clause.
const decisionSteps = 6

// UseDiagrams makes the circuit answer its questions by decision diagrams, in which the inputs of higher rank come first.
func (c *Circuit) UseDiagrams() {
	d := &c.diagramMemory
	*d = diagram{circuit: c, decisions: append(d.decisions[:0], decision{}), known: d.known.emptied(), ofGate: d.ofGate[:0]}
	c.diagram = d
}

func (d *diagram) level(l Lit) int64 {
	if l <= True {
		return math.MinInt64
	}
	input := d.decisions[l.variable()].input
	return int64(d.circuit.gates[input.variable()].a)<<32 | int64(input)
}

func (d *diagram) decide(input, yes, no Lit) Lit {
	if yes == no {
		return no
	}
	sign := no & 1
	key := decision{input, yes ^ sign, no ^ sign}
	slot := d.known.find(hashOf(key.input, key.yes, key.no), func(l Lit) bool { return d.decisions[l.variable()] == key })
	if *slot == False {
		*slot, d.decisions = Lit(2*len(d.decisions)), append(d.decisions, key)
	}
	return *slot ^ sign
}

// given returns what is left of l when an input, which none of l's comes before, is true and when it is false.
func (d *diagram) given(l, input Lit) (yes, no Lit) {
	if at := d.decisions[l.variable()]; at.input == input {
		return at.yes ^ l&1, at.no ^ l&1
	}
	return l, l
}

// mux combines diagrams. Once the budget is spent its result means nothing.
func (d *diagram) mux(cond, yes, no Lit) Lit {
	if cond.negated() {
		cond, yes, no = cond.Not(), no, yes
	}
	switch {
	case cond == False || yes == no || d.circuit.Exhausted():
		return no
	case yes <= True && no <= True:
		return cond ^ no
	}
	slot := &d.recent[hashOf(cond, yes, no)&uint32(len(d.recent)-1)]
	if slot.cond == cond && slot.yes == yes && slot.no == no {
		return slot.result
	}
	d.circuit.Spend(decisionSteps)
	input := Lit(d.level(cond))
	if top := max(d.level(yes), d.level(no)); top > d.level(cond) {
		input = Lit(top)
	}
	cond1, cond0 := d.given(cond, input)
	yes1, yes0 := d.given(yes, input)
	no1, no0 := d.given(no, input)
	result := d.decide(input, d.mux(cond1, yes1, no1), d.mux(cond0, yes0, no0))
	slot.cond, slot.yes, slot.no, slot.result = cond, yes, no, result
	return result
}

// of returns the diagram of a literal of the circuit.
func (d *diagram) of(l Lit) Lit {
	v := l.variable()
	if v == 0 {
		return l
	}
	if d.ofGate[v] == 0 {
		g, result := d.circuit.gates[v], False
		switch g.kind {
		case inputGate:
			result = d.decide(l&^1, True, False)
		case andGate:
			result = d.mux(d.of(g.a), d.of(g.b), False)
		case xorGate:
			result = d.mux(d.of(g.a), d.of(g.b).Not(), d.of(g.b))
		case majorityGate:
			result = d.mux(d.mux(d.of(g.a), d.of(g.b).Not(), d.of(g.b)), d.of(g.c), d.of(g.a))
		case muxGate:
			result = d.mux(d.of(g.a), d.of(g.b), d.of(g.c))
		}
		d.ofGate[v] = result + 1
	}
	return (d.ofGate[v] - 1) ^ l&1
}

// solve leaves a solution, if there is one, where the solver would.
func (d *diagram) solve(l Lit) Answer {
	c := d.circuit
	if d.recent == nil {
		d.recent = make([]combination, 1<<bits.Len(uint(c.solver.steps/stepsPerCombination)))
	}
	d.ofGate = append(d.ofGate, make([]Lit, len(c.gates)-len(d.ofGate))...)
	solutions := d.of(l)
	for _, assumed := range c.assumed {
		if solutions != False {
			solutions = d.mux(solutions, d.of(assumed), False)
		}
	}
	switch {
	case c.Exhausted():
		return OutOfSteps
	case solutions == False:
		return Unsatisfiable
	}
	var path []Lit
	for solutions != True {
		input := d.decisions[solutions.variable()].input
		yes, no := d.given(solutions, input)
		if solutions = yes; no != False {
			solutions, input = no, input.Not()
		}
		path = append(path, c.encode(input))
	}
	return c.solver.solve(path)
}

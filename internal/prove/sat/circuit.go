package sat

import (
	"slices"
	"sync"
)

// The constant literals of every circuit.
const (
	False Lit = 0
	True  Lit = 1
)

type gateKind uint8

const (
	inputGate gateKind = iota
	andGate
	xorGate
	majorityGate
	muxGate
)

type gate struct {
	kind    gateKind
	a, b, c Lit // an input has its rank in a
}

// Circuit is a graph of gates in which equal gates are one, so that equal literals prove equal functions. Only the
// gates that a question depends on reach the solver, and what it learns from one question serves the next.
type Circuit struct {
	gates   []gate
	known   index             // the gates, by their operands or members
	encoded []Lit             // by gate: its literal in the solver plus one, or zero
	samples []Samples         // by gate
	alike   map[Samples][]Lit // the literals that Canonical has returned
	assumed []Lit
	solver  solver
	diagram *diagram // if not nil, it answers in place of the solver

	diagramMemory diagram

	members    []Lit   // of one gate after another
	membersEnd []int32 // by gate, from 1
	scratch    []Lit
}

// Samples holds the values of a literal on a fixed series of inputs, a bit for each.
type Samples [4]uint64

// NewCircuit returns an empty circuit whose questions may take the given number of steps in all.
func NewCircuit(steps int) *Circuit {
	c := spareCircuits.Get().(*Circuit)
	*c = Circuit{
		gates: c.gates[:0], encoded: c.encoded[:0], samples: c.samples[:0], members: c.members[:0],
		membersEnd: append(c.membersEnd[:0], 0), scratch: c.scratch, known: c.known.emptied(), diagramMemory: c.diagramMemory,
	}
	c.solver.steps = steps
	c.Input(Samples{}, 0)
	c.solver.addClause(c.encode(True))
	return c
}

var spareCircuits = sync.Pool{New: func() any { return new(Circuit) }}

// Release lets a later circuit have the memory of one that is no longer needed.
func (c *Circuit) Release() { spareCircuits.Put(c) }

// Exhausted reports whether the budget is spent. Building gates spends it too.
func (c *Circuit) Exhausted() bool { return c.solver.steps <= 0 }

// Spend charges work done outside the circuit to its budget.
func (c *Circuit) Spend(steps int) { c.solver.steps -= steps }

// Input returns a new free variable. The samples guide Canonical, and should be as varied as the real inputs.
// Inputs that meet early, as bits of one weight do in a sum, should have the same rank.
func (c *Circuit) Input(samples Samples, rank int) Lit {
	return c.add(gate{a: Lit(rank)}, samples, nil)
}

// gateSteps is what making a gate costs, compared with visiting a clause.
const gateSteps = 4

// add makes a gate, which is its own member unless it has others.
func (c *Circuit) add(g gate, samples Samples, members []Lit) Lit {
	l := Lit(2 * len(c.gates))
	if c.members = append(c.members, members...); members == nil {
		c.members = append(c.members, l)
	}
	c.membersEnd = append(c.membersEnd, int32(len(c.members)))
	c.solver.steps -= gateSteps
	c.gates = append(c.gates, g)
	c.encoded, c.samples = append(c.encoded, 0), append(c.samples, samples)
	return l
}

func (c *Circuit) intern(g gate) Lit {
	slot := c.known.find(hashOf(Lit(g.kind), g.a, g.b, g.c), func(l Lit) bool { return c.gates[l.variable()] == g })
	if *slot == False {
		*slot = c.add(g, c.simulate(g), nil)
	}
	return *slot
}

// And returns the conjunction.
func (c *Circuit) And(a, b Lit) Lit {
	a, b = min(a, b), max(a, b)
	switch a {
	case False, b.Not():
		return False
	case True, b:
		return b
	}
	return c.intern(gate{kind: andGate, a: a, b: b})
}

// Or returns the disjunction.
func (c *Circuit) Or(a, b Lit) Lit { return c.And(a.Not(), b.Not()).Not() }

// Xor returns whether a and b differ.
func (c *Circuit) Xor(a, b Lit) Lit {
	sign := (a ^ b) & 1
	a, b = min(a, b)&^1, max(a, b)&^1
	switch a {
	case False:
		return b ^ sign
	case b:
		return False ^ sign
	}
	return c.parity(a, b) ^ sign
}

// Majority returns whether at least two of three are true: an adder's carry.
func (c *Circuit) Majority(x, y, z Lit) Lit {
	x, y = min(x, y), max(x, y)
	y, z = min(y, z), max(y, z)
	x, y = min(x, y), max(x, y)
	switch {
	case x == False:
		return c.And(y, z)
	case x == True:
		return c.Or(y, z)
	case x == y || y == z:
		return y
	case x == y.Not():
		return z
	case y == z.Not():
		return x
	}
	sign := x & 1
	return c.intern(gate{majorityGate, x ^ sign, y ^ sign, z ^ sign}) ^ sign
}

// Mux returns yes if cond is true, and no otherwise.
func (c *Circuit) Mux(cond, yes, no Lit) Lit {
	if cond.negated() {
		cond, yes, no = cond.Not(), no, yes
	}
	switch {
	case cond == False || yes == no:
		return no
	case yes == no.Not():
		return c.Xor(cond, no)
	case yes == True || yes == cond:
		return c.Or(cond, no)
	case yes == False || yes == cond.Not():
		return c.And(cond.Not(), no)
	case no == True || no == cond.Not():
		return c.Or(cond.Not(), yes)
	case no == False || no == cond:
		return c.And(cond, yes)
	case len(c.difference(yes, no)) == 1:
		return c.Xor(no, c.And(cond, c.Xor(yes, no)))
	}
	sign := yes & 1
	return c.intern(gate{muxGate, cond, yes ^ sign, no ^ sign}) ^ sign
}

// encode returns the solver's literal for l, after giving it the clauses of every gate below l.
func (c *Circuit) encode(l Lit) Lit {
	if known := c.encoded[l.variable()]; known != 0 {
		return (known - 1) ^ l&1
	}
	g, s := c.gates[l.variable()], &c.solver
	var x, y, z Lit
	if g.kind != inputGate {
		x, y, z = c.encode(g.a), c.encode(g.b), c.encode(g.c)
	}
	out := s.newVariable()
	c.encoded[l.variable()] = out + 1
	if g.kind == andGate {
		s.addClause(out.Not(), x)
		s.addClause(out.Not(), y)
		s.addClause(out, x.Not(), y.Not())
	}
	for sign := range Lit(2) {
		switch g.kind {
		case xorGate:
			s.addClause(out.Not(), x^sign, y^sign)
			s.addClause(out, x^sign, y.Not()^sign)
		case majorityGate:
			s.addClause(out.Not()^sign, x^sign, y^sign)
			s.addClause(out.Not()^sign, x^sign, z^sign)
			s.addClause(out.Not()^sign, y^sign, z^sign)
		case muxGate:
			s.addClause(out.Not()^sign, x.Not(), y^sign)
			s.addClause(out.Not()^sign, x, z^sign)
			s.addClause(out.Not()^sign, y^sign, z^sign)
		}
	}
	return out ^ l&1
}

// Assume restricts all later questions to inputs that make l true.
func (c *Circuit) Assume(l Lit) {
	if c.diagram != nil {
		c.assumed = append(c.assumed, l)
	} else {
		c.solver.addClause(c.encode(l))
	}
}

// Solve asks whether some input makes l true.
func (c *Circuit) Solve(l Lit) Answer {
	if l == False {
		return Unsatisfiable
	}
	if c.Exhausted() {
		return OutOfSteps
	}
	if c.diagram != nil {
		return c.diagram.solve(l)
	}
	return c.solver.solve([]Lit{c.encode(l)})
}

// Value returns an input's value in the solution that Solve has just found.
func (c *Circuit) Value(input Lit) bool {
	known := c.encoded[input.variable()]
	if known == 0 {
		return input.negated()
	}
	return c.solver.truth[(known-1)^input&1] > 0
}

func (c *Circuit) samplesOf(l Lit) Samples {
	samples := c.samples[l.variable()]
	for i := range samples {
		samples[i] ^= -uint64(l & 1)
	}
	return samples
}

func (c *Circuit) simulate(g gate) (out Samples) {
	x, y, z := c.samplesOf(g.a), c.samplesOf(g.b), c.samplesOf(g.c)
	for i := range out {
		switch g.kind {
		case andGate:
			out[i] = x[i] & y[i]
		case xorGate:
			out[i] = x[i] ^ y[i]
		case majorityGate:
			out[i] = x[i]&y[i] | z[i]&(x[i]|y[i])
		case muxGate:
			out[i] = x[i]&y[i] | ^x[i]&z[i]
		}
	}
	return out
}

// Canonical tries at most maxAlike earlier literals, for at most a share of the remaining steps each.
const (
	maxAlike       = 3
	canonicalShare = 16
)

// Canonical returns a literal that it has returned before, or a constant, if it can prove one equal to l. What is
// then built on either is shared.
func (c *Circuit) Canonical(l Lit) Lit {
	sign := Lit(c.samplesOf(l)[0] & 1)
	l ^= sign
	samples := c.samplesOf(l)
	if c.alike == nil {
		c.alike = map[Samples][]Lit{{}: {False}}
	}
	earlier := c.alike[samples]
	if slices.Contains(earlier, l) {
		return l ^ sign
	}
	for _, other := range earlier[:min(len(earlier), maxAlike)] {
		reserve := c.solver.steps - c.solver.steps/canonicalShare
		c.solver.steps -= reserve
		equal := c.Differ(l, other) == Unsatisfiable
		if c.solver.steps += reserve; equal {
			return other ^ sign
		}
	}
	c.alike[samples] = append(earlier, l)
	return l ^ sign
}

// Differ asks whether some input tells a from b. If none does, later questions build on that.
func (c *Circuit) Differ(a, b Lit) Answer {
	difference := c.Xor(a, b)
	answer := c.Solve(difference)
	if answer == Unsatisfiable && difference != False && c.diagram == nil {
		c.Assume(difference.Not())
	}
	return answer
}

package sat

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
	a, b, c Lit
}

// Circuit is a graph of gates in which equal gates are one, so that equal literals prove equal functions. Only the
// gates that a question depends on reach the solver, and what it learns from one question serves the next.
type Circuit struct {
	gates   []gate
	known   map[gate]Lit
	encoded []Lit // by gate: its literal in the solver plus one, or zero
	solver  solver
}

// NewCircuit returns an empty circuit whose questions may take the given number of steps in all.
func NewCircuit(steps int) *Circuit {
	c := &Circuit{known: map[gate]Lit{}}
	c.solver.steps = steps
	c.Input()
	c.solver.addClause(c.encode(True))
	return c
}

// Exhausted reports whether the budget is spent. Building gates spends it too.
func (c *Circuit) Exhausted() bool { return c.solver.steps <= 0 }

// Spend charges work done outside the circuit to its budget.
func (c *Circuit) Spend(steps int) { c.solver.steps -= steps }

// Input returns a new free variable.
func (c *Circuit) Input() Lit { return c.add(gate{}) }

// gateSteps is what making a gate costs, compared with visiting a clause.
const gateSteps = 4

func (c *Circuit) add(g gate) Lit {
	c.solver.steps -= gateSteps
	c.gates = append(c.gates, g)
	c.encoded = append(c.encoded, 0)
	return Lit(2 * (len(c.gates) - 1))
}

func (c *Circuit) intern(g gate) Lit {
	l, ok := c.known[g]
	if !ok {
		l = c.add(g)
		c.known[g] = l
	}
	return l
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
	return c.intern(gate{kind: xorGate, a: a, b: b}) ^ sign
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
func (c *Circuit) Assume(l Lit) { c.solver.addClause(c.encode(l)) }

// Solve asks whether some input makes l true.
func (c *Circuit) Solve(l Lit) Answer {
	if l == False {
		return Unsatisfiable
	}
	if c.Exhausted() {
		return OutOfSteps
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

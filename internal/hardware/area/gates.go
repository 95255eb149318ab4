package area

import "math/bits"

// A graph is logic at the level of bits, in which equal gates are one and constants are folded.
type graph struct {
	gates    []gate
	existing []literal // a hash table of the gates, with linear probing
}

// literal is a gate's output: twice its index, plus one if it is inverted.
type literal int32

const (
	low  literal = 0
	high literal = 1
)

func (l literal) not() literal { return l ^ 1 }

type kind uint8

const (
	source kind = iota // a constant or an input
	flipFlop
	andGate
	xorGate
	muxGate
	carryGate // the majority of three, beside the two XORs of a full adder
	numKinds
)

// The size of each kind, in hundredths of a gate of four transistors, and its delay, in hundredths of a level.
// They are averages over what Yosys 0.23 makes of the units in the tests, inverters included.
var (
	size  = [numKinds]int{flipFlop: 400, andGate: 115, xorGate: 370, muxGate: 320, carryGate: 450}
	delay = [numKinds]int32{andGate: 100, xorGate: 230, muxGate: 200, carryGate: 230}
)

const hundredths = 100

type gate struct {
	in      [3]literal
	arrival int32
	kind    kind
}

func newGraph() *graph {
	const room = 512
	return &graph{gates: make([]gate, 1, room), existing: make([]literal, 2*room)}
}

func (g *graph) arrival(l literal) int32 { return g.gates[l>>1].arrival }

// fresh adds a gate that equals no other.
func (g *graph) fresh(k kind, arrival int32) literal {
	g.gates = append(g.gates, gate{kind: k, arrival: arrival})
	return literal(2 * (len(g.gates) - 1))
}

// slot returns the place in the hash table that has a gate, or is free for it.
func (g *graph) slot(k kind, in [3]literal) *literal {
	hash := (uint64(in[0])<<40 ^ uint64(in[1])<<20 ^ uint64(in[2]) ^ uint64(k)<<60) * 0x9e3779b97f4a7c15
	for i := hash >> 36; ; i++ {
		slot := &g.existing[i&uint64(len(g.existing)-1)]
		if found := &g.gates[*slot>>1]; *slot == 0 || found.in == in && found.kind == k {
			return slot
		}
	}
}

func (g *graph) intern(k kind, in ...literal) literal {
	if 2*len(g.gates) > len(g.existing) {
		g.existing = make([]literal, 4<<bits.Len(uint(len(g.gates))))
		g.rehash()
	}
	var inputs [3]literal
	copy(inputs[:], in)
	slot := g.slot(k, inputs)
	if *slot == 0 {
		*slot = g.fresh(k, max(g.arrival(inputs[0]), g.arrival(inputs[1]), g.arrival(inputs[2]))+delay[k])
		g.gates[*slot>>1].in = inputs
	}
	return *slot
}

func (g *graph) rehash() {
	for i, old := range g.gates {
		if old.kind > flipFlop {
			*g.slot(old.kind, old.in) = literal(2 * i)
		}
	}
}

func (g *graph) and(a, b literal) literal {
	a, b = min(a, b), max(a, b)
	switch {
	case a == low || a == b.not():
		return low
	case a == high || a == b:
		return b
	}
	return g.intern(andGate, a, b)
}

func (g *graph) or(a, b literal) literal { return g.and(a.not(), b.not()).not() }

func (g *graph) xor(a, b literal) literal {
	inverted := (a ^ b) & 1
	a, b = min(a, b)&^1, max(a, b)&^1
	switch a {
	case b:
		return inverted
	case low:
		return b ^ inverted
	}
	return g.intern(xorGate, a, b) ^ inverted
}

func (g *graph) mux(choice, then, otherwise literal) literal {
	switch {
	case choice == high || then == otherwise:
		return then
	case choice == low:
		return otherwise
	case then == otherwise.not():
		return g.xor(choice, otherwise)
	case then == high || then == choice:
		return g.or(choice, otherwise)
	case then == low || then == choice.not():
		return g.and(choice.not(), otherwise)
	case otherwise == high || otherwise == choice.not():
		return g.or(choice.not(), then)
	case otherwise == low || otherwise == choice:
		return g.and(choice, then)
	}
	return g.intern(muxGate, choice, then, otherwise)
}

// fullAdder adds three bits.
func (g *graph) fullAdder(a, b, c literal) (sum, carry literal) {
	sum = g.xor(g.xor(a, b), c)
	least, greatest := min(a, b, c), max(a, b, c)
	middle := a + b + c - least - greatest
	switch {
	case least == low:
		return sum, g.and(middle, greatest)
	case least == high:
		return sum, g.or(middle, greatest)
	case least == middle || middle == greatest:
		return sum, middle
	}
	return sum, g.intern(carryGate, least, middle, greatest)
}

// halfAdders adds three bits, of which the last comes late.
func (g *graph) halfAdders(a, b, c literal) (sum, carry literal) {
	if a <= high || b <= high {
		return g.fullAdder(a, b, c)
	}
	differ := g.xor(a, b)
	return g.xor(differ, c), g.or(g.and(a, b), g.and(differ, c))
}

// all is a balanced tree of ANDs.
func (g *graph) all(inputs []literal) literal {
	if len(inputs) == 1 {
		return inputs[0]
	}
	return g.and(g.all(inputs[:len(inputs)/2]), g.all(inputs[len(inputs)/2:]))
}

// count returns how many gates of each kind some roots depend on, and the latest arrival among them.
func (g *graph) count(roots []literal) (counts [numKinds]int, latest int32) {
	seen := make([]bool, len(g.gates))
	for len(roots) > 0 {
		index := roots[len(roots)-1] >> 1
		if roots = roots[:len(roots)-1]; !seen[index] {
			seen[index] = true
			found := &g.gates[index]
			counts[found.kind]++
			latest = max(latest, found.arrival)
			roots = append(roots, found.in[:]...)
		}
	}
	return counts, latest
}

package netlist

import "slices"

// bitwise adds a cell whose bit i depends only on bit i of a and of b, and for a Mux on its choice. The bits at either
// end that fold decides, and repeated ones at the top, are left out of it. So masks and concatenations vanish.
func (n *Netlist) bitwise(op Op, a, b Signal, fold func(x, y Bit) (Bit, bool), choice ...Signal) Signal {
	out := make(Signal, len(a))
	low, high := len(a), 0
	for i := range a {
		var folded bool
		if out[i], folded = fold(a[i], b[i]); !folded {
			low, high = min(low, i), i+1
		}
	}
	if high == 0 {
		return out
	}
	distinct := high
	for distinct-1 > low && a[distinct-1] == a[distinct-2] && b[distinct-1] == b[distinct-2] {
		distinct--
	}
	cell := n.Intern(Cell{Op: op, Width: distinct - low, Args: append(choice, a[low:distinct], b[low:distinct])})
	copy(out[low:], cell.Resize(high-low, true))
	return out
}

// absorbing folds an And or an Or, given the constant that decides it and the one that it ignores.
func absorbing(decides, neutral Bit) func(x, y Bit) (Bit, bool) {
	return func(x, y Bit) (Bit, bool) {
		switch {
		case x == decides || y == decides:
			return decides, true
		case x == neutral:
			return y, true
		}
		return x, y == neutral || x == y
	}
}

// And returns a & b.
func (n *Netlist) And(a, b Signal) Signal { return n.bitwise(And, a, b, absorbing(Zero, One)) }

// Or returns a | b.
func (n *Netlist) Or(a, b Signal) Signal { return n.bitwise(Or, a, b, absorbing(One, Zero)) }

// Xor returns a ^ b.
func (n *Netlist) Xor(a, b Signal) Signal {
	if slices.Equal(b, Repeat(One, len(b))) {
		return n.Not(a)
	}
	return n.bitwise(Xor, a, b, func(x, y Bit) (Bit, bool) {
		switch x {
		case y:
			return Zero, true
		case Zero:
			return y, true
		}
		return x, y == Zero
	})
}

// Not returns ~a.
func (n *Netlist) Not(a Signal) Signal {
	variable := slices.DeleteFunc(slices.Compact(slices.Clone(a)), Bit.IsConstant)
	var inverted Signal
	if len(variable) > 0 {
		inverted = n.Intern(Cell{Op: Not, Width: len(variable), Args: []Signal{variable}})
	}
	out := make(Signal, len(a))
	for i, b := range a {
		switch {
		case b.IsConstant():
			out[i] = Bit{Index: 1 - b.Index}
		case i > 0 && b == a[i-1]:
			out[i] = out[i-1]
		default:
			out[i], inverted = inverted[0], inverted[1:]
		}
	}
	return out
}

// Mux returns then where choice is set, and otherwise the other.
func (n *Netlist) Mux(choice Bit, then, otherwise Signal) Signal {
	switch choice {
	case One:
		return then
	case Zero:
		return otherwise
	}
	return n.bitwise(Mux, then, otherwise, func(x, y Bit) (Bit, bool) {
		if x == One && y == Zero {
			return choice, true
		}
		return x, x == y
	}, Signal{choice})
}

// Invert returns the opposite of a bit.
func (n *Netlist) Invert(b Bit) Bit { return n.Not(Signal{b})[0] }

// All returns whether every one of some bits is set.
func (n *Netlist) All(bits ...Bit) Bit { return tree(singles(bits, One), n.And)[0] }

// Any returns whether one of some bits is set.
func (n *Netlist) Any(bits ...Bit) Bit { return tree(singles(bits, Zero), n.Or)[0] }

// singles returns each bit as a signal, or else the one for an empty list.
func singles(bits []Bit, empty Bit) []Signal {
	if len(bits) == 0 {
		return []Signal{{empty}}
	}
	return slices.Collect(slices.Chunk(Signal(bits), 1))
}

// tree combines signals in pairs, so that the depth is logarithmic.
func tree(parts []Signal, combine func(a, b Signal) Signal) Signal {
	if len(parts) == 1 {
		return parts[0]
	}
	return combine(tree(parts[:len(parts)/2], combine), tree(parts[len(parts)/2:], combine))
}

// Case is a value, and when it is wanted.
type Case struct {
	When  Bit
	Value Signal
}

// Whens returns the condition of each case.
func Whens(cases []Case) (bits []Bit) {
	for _, c := range cases {
		bits = append(bits, c.When)
	}
	return bits
}

// OneOf returns the value of the one case that holds. If none does, it may be anything.
// Values are extended by zeros or truncated to the width.
func (n *Netlist) OneOf(width int, cases []Case) Signal {
	var values []Signal
	var whens [][]Bit
	for _, c := range cases {
		value := c.Value.Resize(width, false)
		i := slices.IndexFunc(values, func(s Signal) bool { return slices.Equal(s, value) })
		if i < 0 {
			i, values, whens = len(values), append(values, value), append(whens, nil)
		}
		whens[i] = append(whens[i], c.When)
	}
	switch len(values) {
	case 0:
		return Repeat(Zero, width)
	case 1:
		return values[0]
	}
	for i, value := range values {
		values[i] = n.And(Repeat(n.Any(whens[i]...), width), value)
	}
	return tree(values, n.Or)
}

// Pick returns the value that an index names. Past the end it may be any of them.
func (n *Netlist) Pick(index Signal, values []Signal) Signal {
	if len(index) == 0 || len(values) == 1 {
		return values[0]
	}
	rest, half := index[:len(index)-1], 1<<(len(index)-1)
	if half >= len(values) {
		return n.Pick(rest, values)
	}
	return n.Mux(index.Top(), n.Pick(rest, values[half:]), n.Pick(rest, values[:half]))
}

package netlist

import (
	"math/big"
	"math/bits"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/isa"
)

// Add returns a + b.
func (n *Netlist) Add(a, b Signal) Signal {
	switch {
	case a.IsZero():
		return b
	case b.IsZero():
		return a
	}
	if slices.Equal(b, Repeat(One, len(b))) {
		if x := n.negated(a); x != nil {
			return n.Not(x) // -x - 1
		}
	}
	return n.Intern(Cell{Op: Add, Width: len(a), Args: []Signal{a, b}})
}

// negated returns the x for which a signal, which is not zero, was built as -x. Otherwise it returns nil.
func (n *Netlist) negated(s Signal) Signal {
	zeros := s.TrailingZeros()
	id, width := s[zeros].Cell, len(s)-zeros
	c := &n.Cells[id]
	if c.Op != Sub || !c.Args[0].IsZero() || c.Width < width || !slices.Equal(s[zeros:], n.Output(id)[:width]) {
		return nil
	}
	return Join(s[:zeros], c.Args[1][:width])
}

// Sub returns a - b.
func (n *Netlist) Sub(a, b Signal) Signal {
	if b.IsZero() {
		return a
	}
	return n.Intern(Cell{Op: Sub, Width: len(a), Args: []Signal{a, b}})
}

// NegateIf returns -a where a bit is set, and otherwise a.
func (n *Netlist) NegateIf(when Bit, a Signal) Signal {
	return n.Add(n.Xor(a, Repeat(when, len(a))), Signal{when}.Resize(len(a), false))
}

// Mul returns a * b, from a multiplier that is only as wide as the factors really are.
func (n *Netlist) Mul(a, b Signal) Signal {
	width := len(a)
	if _, ok := a.Value(); ok {
		a, b = b, a
	}
	zeros := a.TrailingZeros() + b.TrailingZeros()
	if zeros >= width {
		return Repeat(Zero, width)
	}
	if zeros > 0 {
		rest := width - zeros
		return Join(Repeat(Zero, zeros), n.Mul(a[a.TrailingZeros():][:rest], b[b.TrailingZeros():][:rest]))
	}
	if factor, ok := b.Value(); ok {
		if product := n.shiftAndAdd(a, factor); product != nil {
			return product
		}
	}
	size := func(signed bool) int { return len(a.Narrow(signed)) + len(b.Narrow(signed)) }
	signed := size(true) < size(false)
	product := Cell{Op: Mul, Signed: signed, Width: min(size(signed), width), Args: []Signal{a.Narrow(signed), b.Narrow(signed)}}
	// The wider factor comes first, and a fixed order lets a*b find b*a.
	if x, y := product.Args[0], product.Args[1]; len(x) < len(y) || len(x) == len(y) && x[0].Cell > y[0].Cell {
		slices.Reverse(product.Args)
	}
	return n.Intern(product).Resize(width, signed)
}

// shiftAndAdd multiplies by an odd constant in its non-adjacent form, where a run of ones takes one sum and one
// difference. It returns nil if that has no fewer terms than the constant has ones.
func (n *Netlist) shiftAndAdd(a Signal, factor bitvec.Vec) Signal {
	var added, subtracted []Signal
	for i, rest := 0, factor; i < len(a); i, rest = i+1, rest.LShr(1) {
		switch {
		case !rest.Bit(0):
		case i+1 < len(a) && rest.Bit(1):
			subtracted, rest = append(subtracted, a.ShiftedLeft(i)), rest.Add(bitvec.New(len(a), 1))
		default:
			added = append(added, a.ShiftedLeft(i))
		}
	}
	if ones := factor.OnesCount(); ones > 1 && len(added)+len(subtracted) >= ones {
		return nil
	}
	sum := Repeat(Zero, len(a))
	for _, term := range added {
		sum = n.Add(sum, term)
	}
	for _, term := range subtracted {
		sum = n.Sub(sum, term)
	}
	return sum
}

// Equal returns whether a == b.
func (n *Netlist) Equal(a, b Signal) Bit {
	var left, right Signal
	for i := range a {
		repeated := i > 0 && a[i] == a[i-1] && b[i] == b[i-1]
		switch {
		case a[i] == b[i] || repeated:
		case a[i].IsConstant() && b[i].IsConstant():
			return Zero
		default:
			left, right = append(left, a[i]), append(right, b[i])
		}
	}
	switch {
	case left == nil:
		return One
	case len(left) == 1 && right[0] == One:
		return left[0]
	}
	return n.Intern(Cell{Op: Equal, Width: 1, Args: []Signal{left, right}})[0]
}

// Is returns whether a signal has a value, which must fit it.
func (n *Netlist) Is(a Signal, value int64) Bit { return n.Equal(a, Int(len(a), value)) }

// Less returns whether a < b.
func (n *Netlist) Less(a, b Signal, signed bool) Bit {
	if signed && b.IsZero() {
		return a.Top()
	}
	// Sign extension keeps both orders, and between numbers that are not negative the two agree.
	signed = signed && (a.Top() != Zero || b.Top() != Zero)
	width := max(len(a.Narrow(true)), len(b.Narrow(true)))
	if !signed {
		width = min(width, max(len(a.Narrow(false)), len(b.Narrow(false))))
	}
	a, b = a[:width], b[:width]
	if !signed && (b.IsZero() || slices.Equal(a, Repeat(One, width))) {
		return Zero
	}
	return n.Intern(Cell{Op: Less, Signed: signed, Width: 1, Args: []Signal{a, b}})[0]
}

// Shift shifts with Shl or Shr. An amount of the width or more shifts all bits out.
func (n *Netlist) Shift(op Op, a, amount Signal, signed bool) Signal {
	if value, ok := amount.Value(); ok && op == Shl {
		return a.ShiftedLeft(value.Amount(len(a)))
	} else if ok {
		return a.ShiftedRight(value.Amount(len(a)), signed)
	}
	source := a
	if op == Shr {
		source = a.Narrow(signed)
	}
	amount = amount.Narrow(false)
	useful := min(max(bits.Len(uint(len(source)-1)), 1), len(amount))
	shifted := n.Intern(Cell{Op: op, Signed: signed, Width: len(source), Args: []Signal{source, amount[:useful]}})
	if beyond := amount[useful:]; len(beyond) > 0 {
		shifted = n.Mux(n.Is(beyond, 0), shifted, Repeat(a.fill(signed), len(source)))
	}
	return shifted.Resize(len(a), signed)
}

// Popcount counts the bits that are set, in as many bits as that takes.
func (n *Netlist) Popcount(a Signal) Signal {
	if len(a) == 1 {
		return a
	}
	width := bits.Len(uint(len(a)))
	return n.Add(n.Popcount(a[:len(a)/2]).Resize(width, false), n.Popcount(a[len(a)/2:]).Resize(width, false))
}

// TrailingZeros counts the zeros below the lowest one, in as many bits as that takes.
func (n *Netlist) TrailingZeros(a Signal) Signal {
	// Ones above the value stop the count at its width.
	padded := Join(a, Repeat(One, 1<<bits.Len(uint(len(a)-1))-len(a)))
	count, none := n.firstOne(padded)
	return Join(n.And(count, Repeat(n.Invert(none), len(count))), Signal{none})
}

// firstOne returns the place of the lowest one in a power of two of bits, and whether there is none.
func (n *Netlist) firstOne(a Signal) (place Signal, none Bit) {
	if len(a) == 1 {
		return nil, n.Invert(a[0])
	}
	low, noneLow := n.firstOne(a[:len(a)/2])
	high, noneHigh := n.firstOne(a[len(a)/2:])
	return Join(n.Mux(noneLow, high, low), Signal{noneLow}), n.All(noneLow, noneHigh)
}

// Lookup returns the entry of a table, or zero past its end.
func (n *Netlist) Lookup(table *isa.Table, index Signal, width int) Signal {
	index = index.Narrow(false)
	useful := min(max(bits.Len(uint(len(table.Values)-1)), 1), len(index))
	entry := n.Intern(Cell{Op: Lookup, Width: width, Table: table, Name: table.Name, Args: []Signal{index[:useful]}})
	if beyond := index[useful:]; len(beyond) > 0 {
		return n.And(entry, Repeat(n.Is(beyond, 0), width))
	}
	return entry
}

// Divider divides unsigned numbers of one width. By zero it gives all ones, and leaves the dividend.
type Divider func(a, b Signal) (quotient, remainder Signal)

// DivideSigned divides as RISC-V's div and rem do.
func (n *Netlist) DivideSigned(a, b Signal, divide Divider) (quotient, remainder Signal) {
	magnitude := func(s Signal) Signal {
		if value, ok := s.Value(); ok {
			return Constant(value.Abs())
		}
		return n.NegateIf(s.Top(), s.Narrow(true)).Resize(len(s), false)
	}
	quotient, remainder = divide(magnitude(a), magnitude(b))
	negative := n.All(n.Xor(Signal{a.Top()}, Signal{b.Top()})[0], n.Invert(n.Is(b, 0)))
	return n.NegateIf(negative, quotient), n.NegateIf(a.Top(), remainder)
}

// DivideInLoop is the Divider that leaves a Divide cell, unless the divisor is a constant.
func (n *Netlist) DivideInLoop(a, b Signal) (quotient, remainder Signal) {
	return n.divide(a, b, func(a, b Signal) (Signal, Signal) {
		both := n.Intern(Cell{Op: Divide, Width: len(a) + len(b), Args: []Signal{a, b}})
		return both[:len(a)], both[len(a):]
	})
}

// DivideAtOnce is the Divider that needs no clock.
func (n *Netlist) DivideAtOnce(a, b Signal) (quotient, remainder Signal) {
	return n.divide(a, b, func(a, b Signal) (Signal, Signal) { return n.DivisionSteps(a, Repeat(Zero, len(b)), b, len(a)) })
}

// divide narrows a division, and gives it to long unless the divisor is a constant.
func (n *Netlist) divide(a, b Signal, long Divider) (quotient, remainder Signal) {
	width := len(a)
	if divisor, ok := b.Value(); ok {
		return n.divideByConstant(a, divisor)
	}
	a, b = a.Narrow(false), b.Narrow(false)
	// The remainder of a division by zero is the whole dividend, so it needs that much room.
	quotient, remainder = long(a, b.Resize(max(len(a), len(b)), false))
	return Join(quotient, Repeat(n.Is(b, 0), width-len(a))), remainder.Resize(width, false)
}

// divideByConstant multiplies by the reciprocal, rounded up (Granlund and Montgomery, theorem 4.2).
func (n *Netlist) divideByConstant(a Signal, divisor bitvec.Vec) (quotient, remainder Signal) {
	width, log := len(a), divisor.BitLen()
	switch divisor.OnesCount() {
	case 0:
		return Repeat(One, width), a
	case 1:
		return a.ShiftedRight(log-1, false), a[:log-1].Resize(width, false)
	}
	used := len(a.Narrow(false))
	reciprocal := new(big.Int).Lsh(big.NewInt(1), uint(used+log))
	reciprocal.Div(reciprocal, divisor.Big()).Add(reciprocal, big.NewInt(1))
	wide := 2*used + 1
	product := n.Mul(a.Resize(wide, false), Constant(bitvec.FromBig(wide, reciprocal)))
	quotient = product.ShiftedRight(used+log, false).Resize(width, false)
	return quotient, n.Sub(a[:log], n.Mul(quotient[:log], Constant(divisor)[:log])).Resize(width, false)
}

// DivisionSteps does steps of long division. Each moves the top bit of the dividend into the remainder, and a bit of
// the quotient into the dividend from below.
func (n *Netlist) DivisionSteps(dividend, remainder, divisor Signal, steps int) (Signal, Signal) {
	width := len(divisor)
	for range steps {
		trial := Join(Signal{dividend.Top()}, remainder)
		difference := n.Named("difference", n.Sub(trial.Resize(width+2, false), divisor.Resize(width+2, false)))
		borrow := difference.Top()
		remainder = n.Mux(borrow, trial[:width], difference[:width])
		dividend = Join(Signal{n.Invert(borrow)}, dividend[:len(dividend)-1])
	}
	return dividend, remainder
}

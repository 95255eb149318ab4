package area

import (
	"slices"

	"rivet/internal/hardware/netlist"
)

// Synthesis gathers sums, differences and products that feed one another into one tree of full adders, with a single
// carry chain at its end. So a multiply-and-add is hardly larger or deeper than a product.

func isSum(c *netlist.Cell) bool {
	return c.Op == netlist.Add || c.Op == netlist.Sub || c.Op == netlist.Mul
}

// signChainSaving is in hundredths of a level, and fits Yosys's sums of a register and an immediate.
const signChainSaving = 100

// columns holds the bits that are to be added, by weight.
type columns struct {
	bits    [][]literal
	carries int // ones that are to be added at the bottom
}

func (c *columns) add(bit literal, weight int) {
	for ; bit != low && weight < len(c.bits); weight++ {
		// Twice a bit is that bit in the next column.
		twin := slices.Index(c.bits[weight], bit)
		if twin < 0 {
			c.bits[weight] = append(c.bits[weight], bit)
			return
		}
		c.bits[weight] = slices.Delete(c.bits[weight], twin, twin+1)
	}
}

func (c *columns) addRow(row []literal, negate bool) {
	if negate {
		row, c.carries = inverted(row), c.carries+1
	}
	for weight, bit := range row {
		c.add(bit, weight)
	}
}

func (e *expander) sum(c *netlist.Cell) []literal {
	terms := columns{bits: make([][]literal, c.Width)}
	e.gather(&terms, c, false)
	carry := literal(min(terms.carries, 1))
	for range terms.carries - 1 {
		terms.add(high, 0)
	}
	var rows [][]literal
	for weight, column := range terms.bits {
		for i, bit := range column {
			if i == len(rows) {
				rows = append(rows, make([]literal, c.Width))
			}
			rows[i][weight] = bit
		}
	}
	for len(rows) > 2 && !e.isFull() {
		rows = e.compress(rows)
	}
	rows = append(rows, make([]literal, c.Width), make([]literal, c.Width))
	if e.goal == Fast {
		sum, _ := e.treeAdder(rows[0], rows[1], carry)
		return sum
	}
	return each(c.Width, func(i int) (sum literal) {
		known := len(e.gates)
		sum, carry = e.halfAdders(rows[0][i], rows[1][i], carry)
		// Along the extended sign of one side, synthesis finds a chain of about one gate a bit.
		alongSign := i > 0 && (rows[0][i] == rows[0][i-1] && rows[0][i] > high || rows[1][i] == rows[1][i-1] && rows[1][i] > high)
		if alongSign && int(carry>>1) >= known {
			e.gates[carry>>1].arrival -= signChainSaving
		}
		return sum
	})
}

// gather adds a cell's terms to the columns.
func (e *expander) gather(terms *columns, c *netlist.Cell, negate bool) {
	width := len(terms.bits)
	if c.Op == netlist.Mul {
		e.partialProducts(terms, c, negate)
		return
	}
	for i, arg := range c.Args {
		minus := negate != (c.Op == netlist.Sub && i == 1)
		if inner := e.mergeable(arg, len(arg) >= width); inner != nil {
			e.gather(terms, inner, minus)
		} else {
			terms.addRow(e.signal(arg.Resize(width, false)), minus)
		}
	}
}

// mergeable returns the sum that a term is, if nothing else uses that and its carries are not cut off. It does not
// matter that they are, if the term is as wide as the whole.
func (e *expander) mergeable(term netlist.Signal, whole bool) *netlist.Cell {
	id := term[0].Cell
	c := &e.n.Cells[id]
	if !isSum(c) || e.users[id] != 1 || !slices.Equal(term, e.n.Output(id).Resize(len(term), false)) {
		return nil
	}
	if whole && c.Width >= len(term) || cannotWrap(c) {
		return c
	}
	return nil
}

func cannotWrap(c *netlist.Cell) bool {
	a, b := len(c.Args[0].Narrow(false)), len(c.Args[1].Narrow(false))
	if c.Op == netlist.Mul {
		return !c.Signed && a+b <= c.Width
	}
	return c.Op == netlist.Add && max(a, b) < c.Width
}

func (e *expander) partialProducts(terms *columns, c *netlist.Cell, negate bool) {
	width := len(terms.bits)
	a, b := e.signal(c.Args[0].Resize(width, c.Signed)), e.signal(c.Args[1])
	for shift, factor := range b[:min(len(b), width)] {
		if e.isFull() {
			return
		}
		row := make([]literal, width)
		// The sign of a signed factor has a negative weight.
		isSign := c.Signed && shift == len(b)-1
		for i := shift; i < width; i++ {
			if isSign {
				row[i] = e.and(a[i-shift].not(), factor)
			} else {
				row[i] = e.and(a[i-shift], factor)
			}
		}
		terms.addRow(row, negate)
		if isSign {
			terms.add(factor, shift)
		}
	}
}

// compress is one level of a Wallace tree: it makes two rows of every three.
func (e *expander) compress(rows [][]literal) (fewer [][]literal) {
	for ; len(rows) >= 3; rows = rows[3:] {
		width := len(rows[0])
		sums, carries := make([]literal, width), make([]literal, width+1)
		for i := range sums {
			sums[i], carries[i+1] = e.fullAdder(rows[0][i], rows[1][i], rows[2][i])
		}
		fewer = append(fewer, sums, carries[:width])
	}
	return append(fewer, rows...)
}

// treeAdder adds with a Brent-Kung tree of carries.
func (g *graph) treeAdder(a, b []literal, carryIn literal) (sum []literal, carryOut literal) {
	width := len(a)
	differ := each(width, func(i int) literal { return g.xor(a[i], b[i]) })
	carries := each(width, func(i int) literal { return g.and(a[i], b[i]) })
	passes := slices.Clone(differ)
	carries[0] = g.or(carries[0], g.and(passes[0], carryIn))
	combine := func(i, below int) {
		carries[i] = g.or(carries[i], g.and(passes[i], carries[below]))
		passes[i] = g.and(passes[i], passes[below])
	}
	span := 1
	for ; 2*span <= width; span *= 2 {
		for i := 2*span - 1; i < width; i += 2 * span {
			combine(i, i-span)
		}
	}
	for ; span >= 1; span /= 2 {
		for i := 3*span - 1; i < width; i += 2 * span {
			combine(i, i-span)
		}
	}
	carries = slices.Insert(carries, 0, carryIn)
	return each(width, func(i int) literal { return g.xor(differ[i], carries[i]) }), carries[width]
}

// findComparisons notes what decides the form of each comparison.
func (e *expander) findComparisons() {
	e.chooses = make([]bool, len(e.n.Cells))
	e.differences = map[[2]netlist.Bit]bool{}
	for id, c := range e.n.Cells {
		if c.Op == netlist.Sub && e.users[id] > 0 {
			e.differences[[2]netlist.Bit{c.Args[0][0], c.Args[1][0]}] = true
		}
		if c.Op == netlist.Mux && e.users[id] > 0 {
			e.chooses[c.Args[0][0].Cell] = true
		}
	}
}

// less finds the borrow of a subtraction. Alone it needs no other carry, so a tree is as small as a chain. Beside the
// difference of the same values, it shares that one's chain.
func (e *expander) less(id netlist.ID, a, b []literal) literal {
	c := &e.n.Cells[id]
	if top := len(a) - 1; c.Signed {
		a[top], b[top] = b[top], a[top]
	}
	carry, shares := high, e.differences[[2]netlist.Bit{c.Args[0][0], c.Args[1][0]}]
	if !shares && !e.chooses[id] && len(a) <= shortComparison {
		less, _ := e.compare(a, b)
		return less
	}
	if e.goal == Fast || !shares {
		_, carry = e.treeAdder(a, inverted(b), carry)
		return carry.not()
	}
	for i := range a {
		_, carry = e.halfAdders(a[i], b[i].not(), carry)
	}
	return carry.not()
}

// shortComparison is the width up to which Yosys finds the form without XORs, unless it is for a minimum or the like.
const shortComparison = 16

// compare is a tree in which the higher half decides unless it is equal.
func (g *graph) compare(a, b []literal) (less, atMost literal) {
	if len(a) == 1 {
		return g.and(a[0].not(), b[0]), g.or(a[0].not(), b[0])
	}
	half := len(a) / 2
	lowLess, lowAtMost := g.compare(a[:half], b[:half])
	highLess, highAtMost := g.compare(a[half:], b[half:])
	return g.or(highLess, g.and(highAtMost, lowLess)), g.and(highAtMost, lowAtMost)
}

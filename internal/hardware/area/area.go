// Package area estimates the gates and the logic depth of a netlist.
//
// It expands each cell into single bits as a synthesis tool would, folds constants, merges equal gates and drops those
// that no output needs. What is left is priced by kind. That takes microseconds where a tool takes seconds, and
// leaves out only the tool's search for smaller forms. A gate is four transistors: a NAND or a NOR of two inputs.
package area

import (
	"fmt"
	"slices"

	"rivet/internal/hardware/netlist"
)

// MemoryDepth is the depth that an access counts for, from its address to its data: about a quarter of a usual cycle.
const MemoryDepth = 24

// maxGates bounds the graph, and so the time and the memory of an estimate.
const maxGates = 1 << 22

// ErrTooLarge is the error for a netlist beyond that bound.
var ErrTooLarge = fmt.Errorf("it has more than the limit of %d one-bit operators", maxGates)

// Goal is what synthesis aims for. It decides the shape of adders.
type Goal uint8

// The goals.
const (
	// Small is what Yosys does by default: its carries ripple, at two gates a bit.
	Small Goal = iota
	// Fast is what a tool does to meet a clock: its carries go through a tree.
	Fast
)

// Estimate is the size of a netlist.
type Estimate struct {
	Gates int
	// Depth is the gates on the longest path between inputs, registers and outputs.
	Depth int
	// Arrival is, for each cell, the depth at which its last bit is ready. A Divide counts as one step.
	Arrival []int
}

// Measure estimates the part of a netlist that some roots depend on.
func Measure(n *netlist.Netlist, roots []netlist.Signal, goal Goal) (Estimate, error) {
	e := &expander{graph: newGraph(), goal: goal, n: n, users: n.Users(roots), outputs: make([][]literal, len(n.Cells))}
	e.outputs[0] = []literal{low, high}
	e.findComparisons()
	var ends []literal
	for _, root := range roots {
		ends = append(ends, e.signal(root)...)
	}
	for i := 0; i < len(e.registers); i++ { // the list grows meanwhile
		e.connect(e.registers[i])
	}
	if e.isFull() {
		return Estimate{}, ErrTooLarge
	}
	counts, latest := e.count(ends)
	estimate := Estimate{Depth: levels(latest), Arrival: make([]int, len(n.Cells))}
	for k, count := range counts {
		estimate.Gates += count * size[k]
	}
	estimate.Gates = (estimate.Gates + hundredths/2) / hundredths
	for id, bits := range e.outputs {
		estimate.Arrival[id] = levels(e.latest(bits))
	}
	return estimate, nil
}

func levels(arrival int32) int { return int(arrival+hundredths/2) / hundredths }

// expander turns cells into gates, each when it is first needed.
type expander struct {
	*graph
	goal      Goal
	n         *netlist.Netlist
	users     []int32
	outputs   [][]literal
	registers []netlist.ID // those that have been met
	// differences has the lowest bits of the two sides of each subtraction.
	differences map[[2]netlist.Bit]bool
	chooses     []bool // the cell steers a Mux
}

func (e *expander) isFull() bool { return len(e.gates) > maxGates }

func (e *expander) latest(bits []literal) (arrival int32) {
	for _, b := range bits {
		arrival = max(arrival, e.arrival(b))
	}
	return arrival
}

func (e *expander) signal(s netlist.Signal) []literal {
	bits := make([]literal, len(s))
	for i, b := range s {
		if e.outputs[b.Cell] == nil {
			e.outputs[b.Cell] = e.cell(b.Cell)
		}
		bits[i] = e.outputs[b.Cell][b.Index]
	}
	return bits
}

func each(width int, bit func(i int) literal) []literal {
	bits := make([]literal, width)
	for i := range bits {
		bits[i] = bit(i)
	}
	return bits
}

func (e *expander) connect(register netlist.ID) {
	args := e.n.Cells[register].Args
	next, enable, reset := e.signal(args[0]), e.signal(args[1])[0], e.signal(args[2])[0]
	for i, q := range e.outputs[register] {
		d := e.and(reset.not(), e.mux(enable, next[i], q))
		e.gates[q>>1].in[0] = d
	}
}

func (e *expander) cell(id netlist.ID) []literal {
	c := &e.n.Cells[id]
	switch {
	case e.isFull():
		return make([]literal, c.Width)
	case c.Op == netlist.Input || c.Op == netlist.State:
		return each(c.Width, func(int) literal { return e.fresh(source, 0) })
	case c.Op == netlist.Register:
		e.registers = append(e.registers, id)
		return each(c.Width, func(int) literal { return e.fresh(flipFlop, 0) })
	case isSum(c):
		return e.sum(c)
	}
	args := make([][]literal, len(c.Args))
	for i, arg := range c.Args {
		args[i] = e.signal(arg)
	}
	a, b := args[0], args[len(args)-1]
	switch c.Op {
	case netlist.Not:
		return inverted(a)
	case netlist.And:
		return each(c.Width, func(i int) literal { return e.and(a[i], b[i]) })
	case netlist.Or:
		return each(c.Width, func(i int) literal { return e.or(a[i], b[i]) })
	case netlist.Xor:
		return each(c.Width, func(i int) literal { return e.xor(a[i], b[i]) })
	case netlist.Mux:
		return each(c.Width, func(i int) literal { return e.mux(a[0], args[1][i], b[i]) })
	case netlist.Equal:
		return []literal{e.all(each(len(a), func(i int) literal { return e.xor(a[i], b[i]).not() }))}
	case netlist.Less:
		return []literal{e.less(id, a, b)}
	case netlist.Shl, netlist.Shr:
		return e.shift(c, a, b)
	case netlist.Lookup:
		return each(c.Width, func(i int) literal { return e.lookup(c.Table.Values, a, i) })
	case netlist.Divide:
		return e.after(args, c.Width, StepDepth(len(b)))
	case netlist.Access:
		return e.after(args, c.Width, MemoryDepth)
	}
	return a // a Wire
}

// StepDepth returns the depth of one step of a long division: a subtraction and a choice.
func StepDepth(width int) int {
	depth := 8
	for ; width > 1; width /= 2 {
		depth += 3
	}
	return depth
}

// after returns bits that are ready some depth after all of some others.
func (e *expander) after(args [][]literal, width, depth int) []literal {
	arrival := e.latest(slices.Concat(args...)) + int32(depth*hundredths)
	return each(width, func(int) literal { return e.fresh(source, arrival) })
}

func inverted(a []literal) []literal { return each(len(a), func(i int) literal { return a[i].not() }) }

// shift is a row of multiplexers for each bit of the amount.
func (e *expander) shift(c *netlist.Cell, a, amount []literal) []literal {
	fill := low
	if c.Signed {
		fill = a[len(a)-1]
	}
	for level, choice := range amount {
		distance, before := 1<<level, a
		if c.Op == netlist.Shl {
			distance = -distance
		}
		a = each(len(a), func(i int) literal {
			if from := i + distance; from >= 0 && from < len(before) {
				return e.mux(choice, before[from], before[i])
			}
			return e.mux(choice, fill, before[i])
		})
	}
	return a[:c.Width]
}

// lookup is a tree of multiplexers for one bit of a table's entries.
func (e *expander) lookup(values []uint64, index []literal, bit int) literal {
	switch {
	case len(values) == 0:
		return low
	case len(index) == 0:
		return literal(values[0] >> bit & 1)
	}
	top := len(index) - 1
	half := min(1<<top, len(values))
	return e.mux(index[top], e.lookup(values[half:], index[:top], bit), e.lookup(values[:half], index[:top], bit))
}

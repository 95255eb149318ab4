package netlist

import (
	"slices"
	"strconv"

	"rivet/internal/isa"
)

// RegisterBits is the width of a register's number.
const RegisterBits = 5

// The inputs of a Logic, besides those of ReadPort.
const (
	WordPort      = "insn"
	PCPort        = "pc"
	PrivilegePort = "privilege"
)

// ReadPort and WritePort name the ports to the integer registers: rs1, rs2, rs3 and so on; rd, rd2 and so on.
func ReadPort(i int) string { return "rs" + strconv.Itoa(i+1) }

// WritePort is described with ReadPort.
func WritePort(i int) string {
	if i == 0 {
		return "rd"
	}
	return "rd" + strconv.Itoa(i+1)
}

// The places in a word where the standard formats name the registers of the first ports.
var (
	ReadFields  = []int{15, 20, 27}
	WriteFields = []int{7}
)

// Logic is what one instruction computes, with no regard to time. Nobody may change it.
type Logic struct {
	*Netlist
	Instr *isa.Instr
	// Reads and Writes are indexed by port. A port that is passed over has no Number.
	Reads, Writes []RegisterUse
	States        []StateWrite // at most one for each state
	Accesses      []ID         // in order

	Jump   Bit
	Target Signal // nil unless it may jump

	Trap             Bit // where it is set, nothing is written
	Cause, TrapValue Signal
}

// RegisterUse is the use of one port to the integer registers.
type RegisterUse struct {
	Number Signal
	// Standard says that the number is the field that the standard formats have for this port.
	Standard bool
	Port     int    // in the behaviour
	Name     string // as the behaviour has it, as in x[rd]
	Case            // of a write
}

// StateWrite assigns a state, or a register of a file of an extension's own.
type StateWrite struct {
	State *isa.State
	Case
}

// Touches reports whether the instruction reads a state, and whether it writes it.
func (l *Logic) Touches(s *isa.State) (reads, writes bool) {
	reads = slices.ContainsFunc(l.Cells, func(c Cell) bool { return c.State == s })
	return reads, slices.ContainsFunc(l.States, func(w StateWrite) bool { return w.State == s })
}

// Results returns the signals that must be ready when the instruction ends.
func (l *Logic) Results() []Signal {
	results := []Signal{{l.Jump, l.Trap}, l.Target, l.Cause, l.TrapValue}
	for _, use := range slices.Concat(l.Reads, l.Writes) {
		results = append(results, use.Number, Signal{use.When}, use.Value)
	}
	for _, w := range l.States {
		results = append(results, Signal{w.When}, w.Value)
	}
	return results
}

// Roots returns the results and what the accesses need.
func (l *Logic) Roots() []Signal {
	roots := l.Results()
	for _, id := range l.Accesses {
		roots = append(roots, l.Cells[id].Args...)
	}
	return roots
}

// trim narrows each cell to the highest bit that is used, and empties one that is not used.
func (l *Logic) trim() {
	used := make([]int, len(l.Cells))
	use := func(signals []Signal) {
		for _, s := range signals {
			for _, b := range s {
				used[b.Cell] = max(used[b.Cell], int(b.Index)+1)
			}
		}
	}
	use(l.Results())
	for id := len(l.Cells) - 1; id > 0; id-- {
		c, width := &l.Cells[id], used[id]
		switch {
		case c.Op == Access || c.Op == Input:
		case width == 0:
			*c = Cell{}
		case c.Op == Shr || c.Op == Lookup:
			c.Width = width
		case c.Op == Shl:
			c.Width, c.Args[0] = width, c.Args[0][:width]
		case c.Op != Equal && c.Op != Less && c.Op != Divide && c.Op != State:
			// No bit of these depends on a higher one.
			c.Width = width
			for i, arg := range c.Args {
				c.Args[i] = arg[:min(len(arg), width)]
			}
		}
		use(c.Args)
	}
	l.existing = nil
}

// mergeProducts has a low product use the multiplier of a wider product of the same factors, whose low bits do not
// depend on their signs. It follows trim, which shows how wide each product is.
func (l *Logic) mergeProducts() {
	type factors [2]Bit // their lowest bits
	widest := map[factors]ID{}
	for id := range ID(len(l.Cells)) {
		c := &l.Cells[id]
		if c.Op != Mul || c.Width == 0 {
			continue
		}
		key := factors{c.Args[0][0], c.Args[1][0]}
		first, seen := widest[key]
		if !seen {
			first, seen = widest[factors{key[1], key[0]}]
		}
		if !seen {
			widest[key] = id
			continue
		}
		earlier := &l.Cells[first]
		if c.Width > earlier.Width && c.covers(earlier) && c.needsOnlyBefore(first) {
			earlier.Width, earlier.Signed, earlier.Args = c.Width, c.Signed, c.Args
		}
		if earlier.covers(c) {
			*c = Cell{Op: Wire, Width: c.Width, Args: []Signal{l.Output(first)[:c.Width]}}
		}
	}
}

// covers reports whether the low bits of one product are another.
func (c *Cell) covers(narrow *Cell) bool {
	same := func(i, j int) bool {
		return slices.Equal(c.Args[i].Resize(narrow.Width, c.Signed), narrow.Args[j].Resize(narrow.Width, narrow.Signed))
	}
	return c.Width >= narrow.Width && (same(0, 0) && same(1, 1) || same(0, 1) && same(1, 0))
}

func (c *Cell) needsOnlyBefore(id ID) bool {
	before := true
	Sources(c.Args, func(source ID) { before = before && source < id })
	return before
}

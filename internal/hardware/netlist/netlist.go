// Package netlist is hardware at the level of words: adders, multipliers, multiplexers and registers, joined by
// bundles of wires. Lower turns an instruction into one. Gates, depth, pipelining and Verilog all read that form.
//
// It knows nothing of cycles, of gates or of Verilog.
package netlist

import (
	"hash/maphash"
	"slices"

	"rivet/internal/isa"
)

// Op is what a cell does.
type Op uint8

// The operations. Arguments are as wide as the cell unless their comment says otherwise.
const (
	constants Op = iota
	Input        // a port, known by its name
	Wire         // (value), which is connected later and so may come from a later cell
	Register     // (next, enable, reset), connected later too; a reset clears it at the clock's edge

	Not // (a)
	And // (a, b)
	Or
	Xor
	Mux // (one bit, then, else)
	Add // (a, b)
	Sub
	Mul    // (a, b), of any widths, extended as Signed says
	Equal  // (a, b), of one width; gives one bit
	Less   // likewise, and compares as Signed says
	Shl    // (a, amount)
	Shr    // (a, amount); a may be wider than the cell, and Signed shifts its sign in
	Lookup // (index): an entry of Table, or zero past its end

	// These stand only in a Logic. A unit builds them from the others.

	State  // the value of Cell.State
	Divide // (a, b), unsigned: the quotient, as wide as a, and above it the remainder, as wide as b
	Access // (one bit that enables it, address) gives what is loaded; with (..., data) it stores
)

// Cell is one operator. Its arguments come from earlier cells, except those of a Wire or a Register.
type Cell struct {
	Op     Op
	Signed bool
	Width  int
	Args   []Signal

	Table  *isa.Table
	State  *isa.State
	Memory Memory // of an Access

	// Name and Section are for those who read the Verilog. Either may be empty.
	Name    string
	Section *Section
}

// Memory describes an access.
type Memory struct {
	Bytes int
	Far   bool
	Lock  bool // it is the load or the store of an atomic operation
}

// Section is a group of cells that belong together, such as those of one instruction.
type Section struct {
	Title  string
	Quote  []string // lines from the description
	Prefix string   // of its cells' names
}

// Port is a named signal by which a netlist meets the world.
type Port struct {
	Name, Comment string
	Output        bool
	Signal        Signal
}

// Netlist is a circuit. Its methods add cells, and fold or reuse them where they can.
type Netlist struct {
	Cells []Cell
	Ports []Port
	// Section is given to the cells that are added.
	Section *Section

	existing map[uint64]ID // by the hash of operation and arguments
	wires    int           // that the cells' arguments have, in all
}

// New returns an empty netlist.
func New() *Netlist {
	return &Netlist{Cells: []Cell{{Op: constants}}, existing: map[uint64]ID{}}
}

// Output returns all the outputs of a cell.
func (n *Netlist) Output(id ID) Signal {
	s := make(Signal, n.Cells[id].Width)
	for i := range s {
		s[i] = Bit{id, int32(i)}
	}
	return s
}

// Append adds a cell as it is.
func (n *Netlist) Append(c Cell) Signal {
	c.Section = n.Section
	for _, arg := range c.Args {
		n.wires += len(arg)
	}
	n.Cells = append(n.Cells, c)
	return n.Output(ID(len(n.Cells) - 1))
}

var hashSeed = maphash.MakeSeed()

// Intern adds a cell, unless an equal one exists.
func (n *Netlist) Intern(c Cell) Signal {
	const multiplier = 0x9e3779b97f4a7c15 // odd, with its bits well mixed
	hash := maphash.Comparable(hashSeed, c.State) + uint64(c.Op) + uint64(c.Width)<<8
	for _, arg := range c.Args {
		for _, b := range arg {
			hash = (hash ^ hash>>29 + uint64(b.Cell)<<16 + uint64(b.Index)) * multiplier
		}
	}
	for ; n.existing[hash] != 0; hash++ {
		if id := n.existing[hash]; n.Cells[id].equals(&c) {
			return n.Output(id)
		}
	}
	n.existing[hash] = ID(len(n.Cells))
	return n.Append(c)
}

func (c *Cell) equals(d *Cell) bool {
	sameKind := c.Op == d.Op && c.Signed == d.Signed && c.Width == d.Width
	return sameKind && c.Table == d.Table && c.State == d.State && slices.EqualFunc(c.Args, d.Args, slices.Equal)
}

// Port returns the signal of a port, or nil.
func (n *Netlist) Port(name string) Signal {
	for _, p := range n.Ports {
		if p.Name == name {
			return p.Signal
		}
	}
	return nil
}

// Input returns an input port, which it adds when first asked.
func (n *Netlist) Input(name string, width int, comment string) Signal {
	s := n.Port(name)
	if s == nil {
		s = n.Append(Cell{Op: Input, Width: width, Name: name})
		n.Ports = append(n.Ports, Port{Name: name, Comment: comment, Signal: s})
	}
	return s
}

// Drive adds an output port.
func (n *Netlist) Drive(name string, s Signal, comment string) {
	n.Ports = append(n.Ports, Port{Name: name, Comment: comment, Output: true, Signal: s})
}

// Declare adds a Wire or a Register, for Connect to complete.
func (n *Netlist) Declare(op Op, name string, width int) Signal {
	return n.Append(Cell{Op: op, Name: name, Width: width})
}

// Connect gives the arguments of what Declare returned.
func (n *Netlist) Connect(declared Signal, args ...Signal) { n.Cells[declared[0].Cell].Args = args }

// Named names the last cell that a signal comes from, if that gives most of its variable bits and has no name yet.
func (n *Netlist) Named(name string, s Signal) Signal {
	var last ID
	Sources([]Signal{s}, func(id ID) { last = max(last, id) })
	majority := 0
	for _, b := range s {
		if b.Cell == last {
			majority++
		} else if !b.IsConstant() {
			majority--
		}
	}
	if c := &n.Cells[last]; last != 0 && majority > 0 && c.Name == "" {
		c.Name = name
	}
	return s
}

// NamedBit is Named for one bit.
func (n *Netlist) NamedBit(name string, b Bit) Bit { return n.Named(name, Signal{b})[0] }

// Sources calls visit for each run of bits that some signals take from one cell.
func Sources(signals []Signal, visit func(ID)) {
	for _, s := range signals {
		for i, b := range s {
			if !b.IsConstant() && (i == 0 || s[i-1].Cell != b.Cell) {
				visit(b.Cell)
			}
		}
	}
}

// Outputs returns the signals of the output ports.
func (n *Netlist) Outputs() (signals []Signal) {
	for _, p := range n.Ports {
		if p.Output {
			signals = append(signals, p.Signal)
		}
	}
	return signals
}

// Users counts, for each cell, the arguments and roots that it feeds. A cell that no root depends on has none, and
// is nobody's user.
func (n *Netlist) Users(roots []Signal) []int32 {
	users := make([]int32, len(n.Cells))
	var work []ID
	use := func(id ID) {
		if users[id]++; users[id] == 1 {
			work = append(work, id)
		}
	}
	for Sources(roots, use); len(work) > 0; {
		id := work[len(work)-1]
		work = work[:len(work)-1]
		Sources(n.Cells[id].Args, use)
	}
	return users
}

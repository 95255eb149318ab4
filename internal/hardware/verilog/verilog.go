// Package verilog writes a netlist as a module of Verilog-2005, to be read by people as well as by tools.
//
// Every operand has exactly the width of its operator, except those of products and shifts, so Verilog's rules for
// widening never change a value. Small cells that are used once stand inside their user's expression.
package verilog

import (
	"fmt"
	"strings"

	"rivet/internal/hardware/netlist"
)

// Text says how a description's words are made harmless.
type Text struct {
	// Comment returns text as lines that begin with a marker.
	Comment func(marker, text string) string
	// Identifier leaves only letters, digits and underscores.
	Identifier func(name string) string
}

// Quote begins each line of a description's own text. Tools take a comment that begins with certain words, such as
// "synopsys translate_off", as an order.
const Quote = "// |"

// Clock is the input whose rising edge all registers use.
const Clock = "clk"

type writer struct {
	*netlist.Netlist
	Text
	out strings.Builder

	users   []int32
	uses    [][]piece // of each cell
	names   []string  // of each cell; for one that is inlined, its expression
	taken   map[string]int
	section *netlist.Section // the one whose heading came last
	later   []netlist.ID     // cells whose arguments come after them
}

// Module returns the module for a netlist.
func Module(name string, n *netlist.Netlist, text Text) string {
	w := &writer{Netlist: n, Text: text, users: n.Users(n.Outputs()), names: make([]string, len(n.Cells)), taken: map[string]int{name: 1}}
	w.findUses()
	w.header(name)
	for id := range netlist.ID(len(n.Cells)) {
		if w.users[id] > 0 && n.Cells[id].Op != netlist.Input {
			w.cell(id)
		}
	}
	if w.later != nil {
		w.printf("\n")
	}
	for _, id := range w.later {
		w.connect(id)
	}
	w.printf("\n")
	for _, p := range n.Ports {
		if p.Output {
			w.line("assign %s = %s;", p.Name, bare(w.signal(p.Signal)))
		}
	}
	w.unused()
	w.printf("endmodule\n")
	return w.out.String()
}

func (w *writer) printf(format string, args ...any) { fmt.Fprintf(&w.out, format, args...) }

// line writes a statement, and breaks it after commas where it is long.
func (w *writer) line(format string, args ...any) {
	const longest = 110
	text, indent := fmt.Sprintf(format, args...), "    "
	for len(text) > longest {
		cut := strings.LastIndex(text[:longest], ", ")
		if cut < 0 {
			if cut = strings.Index(text, ", "); cut < 0 {
				break
			}
		}
		w.printf("%s%s\n", indent, text[:cut+1])
		text, indent = text[cut+2:], "        "
	}
	w.printf("%s%s\n", indent, text)
}

// Range returns the range of a declaration, with a space after it, or nothing for one bit.
func Range(width int) string {
	if width == 1 {
		return ""
	}
	return fmt.Sprintf("[%d:0] ", width-1)
}

func (w *writer) header(name string) {
	w.printf("module %s (\n", name)
	for i, p := range w.Ports {
		direction, comma := "output", ","
		if !p.Output {
			direction, w.names[p.Signal[0].Cell] = "input ", p.Name
		}
		if w.taken[p.Name] = 1; i == len(w.Ports)-1 {
			comma = ""
		}
		declaration := fmt.Sprintf("    %s wire %-7s%s%s", direction, Range(len(p.Signal)), p.Name, comma)
		if p.Comment != "" {
			declaration = fmt.Sprintf("%-37s // %s", declaration, p.Comment)
		}
		w.printf("%s\n", declaration)
	}
	w.printf(");\n")
}

func (w *writer) findUses() {
	w.uses = make([][]piece, len(w.Cells))
	signals := w.Outputs()
	for id, c := range w.Cells {
		if w.users[id] == 0 {
			continue
		}
		if signals = append(signals, c.Args...); c.Op == netlist.Register {
			signals = append(signals, w.Port(Clock))
		}
	}
	for _, s := range signals {
		for _, p := range pieces(s) {
			w.uses[p.cell] = append(w.uses[p.cell], p)
		}
	}
}

// width returns the width at which a cell is declared. A shift to the right is as wide as what it shifts.
func (w *writer) width(id netlist.ID) int {
	c := &w.Cells[id]
	if c.Op == netlist.Shr {
		return len(c.Args[0])
	}
	return c.Width
}

func (w *writer) heading(s *netlist.Section) {
	if s == w.section || s == nil {
		return
	}
	if w.section = s; s.Title != "" {
		w.printf("\n    %s", w.Comment("// --", strings.ReplaceAll(s.Title, "\n", " ")))
	}
	for _, line := range s.Quote {
		// Comment takes the indentation away.
		indent := min(len(line)-len(strings.TrimLeft(line, " ")), longestName)
		for text := range strings.Lines(w.Comment(Quote+strings.Repeat(" ", indent), line)) {
			w.printf("    %s", text)
		}
	}
}

func (w *writer) cell(id netlist.ID) {
	c := &w.Cells[id]
	w.heading(c.Section)
	if c.Op == netlist.Wire || c.Op == netlist.Register {
		kind := map[netlist.Op]string{netlist.Wire: "wire", netlist.Register: "reg"}[c.Op]
		w.names[id] = w.newName(c)
		w.line("%s %s%s;", kind, Range(c.Width), w.names[id])
		connectable := true
		netlist.Sources(c.Args, func(source netlist.ID) { connectable = connectable && source < id })
		if connectable {
			w.connect(id)
		} else {
			w.later = append(w.later, id)
		}
		return
	}
	expression := w.expression(c)
	if w.canInline(id, expression) {
		w.names[id] = "(" + expression + ")"
		return
	}
	w.names[id] = w.newName(c)
	w.line("wire %s%s = %s;", Range(w.width(id)), w.names[id], expression)
}

func (w *writer) canInline(id netlist.ID, expression string) bool {
	const longest = 56
	c, uses := &w.Cells[id], w.uses[id]
	switch c.Op {
	case netlist.Not, netlist.And, netlist.Or, netlist.Xor, netlist.Equal, netlist.Less:
		return c.Name == "" && len(uses) == 1 && uses[0].width == c.Width && len(expression) <= longest
	}
	return false
}

func (w *writer) connect(id netlist.ID) {
	c, name := &w.Cells[id], w.names[id]
	if c.Op == netlist.Wire {
		w.line("assign %s = %s;", name, bare(w.signal(c.Args[0])))
		return
	}
	statement := fmt.Sprintf("%s <= %s;", name, bare(w.signal(c.Args[0])))
	if enable := c.Args[1]; enable[0] != netlist.One {
		statement = fmt.Sprintf("if (%s) %s", bare(w.signal(enable)), statement)
	}
	if reset := c.Args[2]; reset[0] != netlist.Zero {
		w.line("always @(posedge %s)", Clock)
		w.line("    if (%s) %s <= %d'd0;", bare(w.signal(reset)), name, c.Width)
		w.line("    else %s", statement)
		return
	}
	w.line("always @(posedge %s) %s", Clock, statement)
}

// table writes the function for a Lookup, and returns its name.
func (w *writer) table(c *netlist.Cell) string {
	name, indexBits := w.unique("table_"+c.Table.Name), len(c.Args[0])
	w.line("function %s%s(input %sindex);", Range(c.Width), name, Range(indexBits))
	w.line("    case (index)")
	for i, value := range c.Table.Values[:min(len(c.Table.Values), 1<<indexBits)] {
		if entry := netlist.Int(c.Width, int64(value)); !entry.IsZero() {
			w.line("        %d'd%d: %s = %s;", indexBits, i, name, w.signal(entry))
		}
	}
	w.line("        default: %s = %d'd0;", name, c.Width)
	w.line("    endcase")
	w.line("endfunction")
	return name
}

// unused gathers the bits that nothing reads under a name that linters know.
func (w *writer) unused() {
	var rest netlist.Signal
	for id := range netlist.ID(len(w.Cells)) {
		if w.names[id] == "" {
			continue
		}
		read := make([]bool, w.width(id))
		for _, p := range w.uses[id] {
			for i := range p.width {
				read[p.low+i] = true
			}
		}
		for i := range read {
			if !read[i] {
				rest = append(rest, netlist.Bit{Cell: id, Index: int32(i)})
			}
		}
	}
	if rest != nil {
		w.line("wire unused = &%s;", w.signal(append(rest, netlist.Zero)))
	}
}

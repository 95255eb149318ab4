package verilog

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/hardware/netlist"
)

// piece is a run of a signal: neighbouring bits of one cell, one bit several times, or constants.
type piece struct {
	cell       netlist.ID
	low, width int
	times      int
	bits       netlist.Signal
}

func pieces(s netlist.Signal) (all []piece) {
	for len(s) > 0 {
		first, n := s[0], 1
		p := piece{cell: first.Cell, low: int(first.Index), width: 1, times: 1}
		run := func(continues func(b netlist.Bit) bool) {
			for n < len(s) && continues(s[n]) {
				n++
			}
		}
		switch {
		case first.IsConstant():
			run(netlist.Bit.IsConstant)
		case len(s) > 1 && s[1] == first:
			run(func(b netlist.Bit) bool { return b == first })
			p.times = n
		default:
			run(func(b netlist.Bit) bool { return b.Cell == first.Cell && int(b.Index) == p.low+n })
			p.width = n
		}
		p.bits, s = s[:n], s[n:]
		all = append(all, p)
	}
	return all
}

func braces(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	slices.Reverse(parts)
	return "{" + strings.Join(parts, ", ") + "}"
}

func (w *writer) signal(s netlist.Signal) string {
	var parts []string
	for _, p := range pieces(s) {
		parts = append(parts, w.piece(p))
	}
	return braces(parts)
}

func (w *writer) piece(p piece) string {
	if value, ok := p.bits.Value(); ok {
		return fmt.Sprintf("%d'h%x", value.Width(), value.Big())
	}
	text := w.names[p.cell]
	switch {
	case p.width == w.width(p.cell):
	case p.width == 1:
		text += fmt.Sprintf("[%d]", p.low)
	default:
		text += fmt.Sprintf("[%d:%d]", p.low+p.width-1, p.low)
	}
	if p.times > 1 {
		return fmt.Sprintf("{%d{%s}}", p.times, bare(text))
	}
	return text
}

// bare takes the parentheses off an inlined cell that stands alone.
func bare(text string) string {
	if strings.HasPrefix(text, "(") {
		return text[1 : len(text)-1]
	}
	return text
}

// operand returns an argument that keeps its own width wherever it stands.
func (w *writer) operand(s netlist.Signal, signed bool) string {
	switch text := w.signal(s); {
	case signed:
		return "$signed(" + bare(text) + ")"
	case text != bare(text):
		return "{" + bare(text) + "}"
	default:
		return text
	}
}

var operators = map[netlist.Op]struct{ symbol, noun string }{
	netlist.Not: {"~", "not"}, netlist.And: {"&", "and"}, netlist.Or: {"|", "or"}, netlist.Xor: {"^", "xor"},
	netlist.Mux: {"?", "choice"}, netlist.Add: {"+", "sum"}, netlist.Sub: {"-", "difference"}, netlist.Mul: {"*", "product"},
	netlist.Equal: {"==", "equal"}, netlist.Less: {"<", "less"}, netlist.Shl: {"<<", "shifted"}, netlist.Shr: {">>", "shifted"},
}

func (w *writer) expression(c *netlist.Cell) string {
	a, b, symbol := c.Args[0], c.Args[len(c.Args)-1], operators[c.Op].symbol
	switch c.Op {
	case netlist.Not:
		return symbol + w.signal(a)
	case netlist.Mux:
		return fmt.Sprintf("%s ? %s : %s", w.signal(a), w.signal(c.Args[1]), w.signal(b))
	case netlist.Lookup:
		return fmt.Sprintf("%s(%s)", w.table(c), bare(w.signal(a)))
	case netlist.Mul, netlist.Less:
		return fmt.Sprintf("%s %s %s", w.operand(a, c.Signed), symbol, w.operand(b, c.Signed))
	case netlist.Shr:
		if c.Signed {
			return fmt.Sprintf("%s >>> %s", w.operand(a, true), w.signal(b))
		}
	case netlist.Equal:
		if fields := pieces(a); len(fields) > 1 && len(pieces(b)) == 1 && b[0].IsConstant() {
			return w.signal(a) + " == " + byFields(fields, b)
		}
	}
	return fmt.Sprintf("%s %s %s", w.signal(a), symbol, w.signal(b))
}

// byFields writes a constant in binary, cut as another signal is, so that a decoder reads like its encoding.
func byFields(fields []piece, constant netlist.Signal) string {
	var parts []string
	for _, field := range fields {
		width := len(field.bits)
		value, _ := constant[:width].Value()
		parts, constant = append(parts, fmt.Sprintf("%d'b%0*b", width, width, value.Big())), constant[width:]
	}
	return braces(parts)
}

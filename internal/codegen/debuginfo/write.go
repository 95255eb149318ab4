package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/ir"
)

// The forms of DWARF 4, section 7.5.4, that are used. Every linker can relocate them.
const (
	formAddress    = 0x01
	formData4      = 0x06
	formString     = 0x08
	formSigned     = 0x0d
	formUnsigned   = 0x0f
	formReference4 = 0x13
	formOffset     = 0x17
	formExpression = 0x18
	formPresent    = 0x19

	version = 4
)

// Output is where debug information goes.
type Output interface {
	mc.Writer
	// ThreadOffset is Data for the offset of a thread-local variable in its block.
	ThreadOffset(size int, v mc.Value)
}

// writer writes the entries twice: first only to find their offsets and abbreviations.
type writer struct {
	out     Output
	module  *ir.Module
	pointer int // bytes
	nodes   map[*ir.DebugEntry]*node

	measuring bool
	offset    int64
	pending   []byte // not yet given to out
	shape     []byte // the attributes and forms of the entry at hand
	abbrevs   map[string]int
	table     []byte
	lines     mc.Symbol
}

// Write writes a module's debug information. It must come before the line table, whose start it labels. A positive
// mc.Symbol stands for the ir.Sym of that number.
func Write(out Output, m *ir.Module, word int, functions []Code) {
	w := &writer{out: out, module: m, pointer: word / 8, abbrevs: map[string]int{}}
	open := func(section string) mc.Symbol {
		out.Switch(mc.Conventional(section))
		return w.here()
	}
	w.lines = open(".debug_line")
	unit, nodes := buildTree(m, word, functions)
	text := func(name dwarf.Attr, text string) ir.DebugAttr {
		return ir.DebugAttr{Name: name, Form: ir.FormText, Text: text}
	}
	d := m.Debug
	w.nodes, unit.attrs = nodes, []ir.DebugAttr{
		text(dwarf.AttrProducer, d.Producer), {Name: dwarf.AttrLanguage, Form: ir.FormUnsigned, Number: int64(d.Language)},
		text(dwarf.AttrName, d.Files[0].Name), text(dwarf.AttrCompDir, d.Files[0].Directory),
	}

	unit.list = open(".debug_ranges")
	for _, code := range functions {
		w.addresses(mc.Address(code.Start), mc.Address(code.End))
	}
	w.addresses(mc.Value{}, mc.Value{})
	w.each(unit, w.rangeList)
	w.each(unit, w.locationList)

	const headerSize = 4 + 2 + 4 + 1
	w.measuring, w.offset = true, headerSize
	w.entry(unit)
	abbreviations := open(".debug_abbrev")
	out.Text(string(w.table) + "\x00")

	out.Switch(mc.Conventional(".debug_info"))
	out.Data(4, mc.Const(w.offset-4))
	out.Data(2, mc.Const(version))
	out.Data(4, mc.Address(abbreviations))
	out.Data(1, mc.Const(int64(w.pointer)))
	w.measuring = false
	w.entry(unit)
	w.flush()
}

func (w *writer) each(n *node, visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		w.each(child, visit)
	}
}

func (w *writer) here() mc.Symbol {
	w.flush()
	label := w.out.NewLabel()
	w.out.Label(label)
	return label
}

func (w *writer) flush() {
	if len(w.pending) > 0 {
		w.out.Text(string(w.pending))
		w.pending = w.pending[:0]
	}
}

func (w *writer) bytes(data ...byte) {
	if w.offset += int64(len(data)); !w.measuring {
		w.pending = append(w.pending, data...)
	}
}

func (w *writer) unsigned(n uint64) {
	var room [binary.MaxVarintLen64]byte
	w.bytes(binary.AppendUvarint(room[:0], n)...)
}

func (w *writer) data(size int, v mc.Value) {
	if w.offset += int64(size); !w.measuring {
		w.flush()
		w.out.Data(size, v)
	}
}

func (w *writer) addresses(from, to mc.Value) {
	w.data(w.pointer, from)
	w.data(w.pointer, to)
}

func (c *Code) at(p Point) mc.Value {
	v := mc.Address(c.Label(p.Position))
	if p.Early {
		v.Const = -1
	}
	return v
}

func (w *writer) rangeList(n *node) {
	if len(n.ranges) > 1 {
		n.list = w.here()
		for _, r := range n.ranges {
			w.addresses(n.code.at(r.From), n.code.at(r.To))
		}
		w.addresses(mc.Value{}, mc.Value{})
	}
}

func (w *writer) locationList(n *node) {
	if n.variable == nil || len(n.variable.Locations) == 0 || n.variable.Locations[0].Range == (Range{}) {
		return
	}
	w.flush()
	w.out.Switch(mc.Conventional(".debug_loc"))
	n.list = w.here()
	for _, l := range n.variable.Locations {
		if size := w.sizeOf(&l.Expr); size < 1<<16 {
			w.addresses(n.code.at(l.From), n.code.at(l.To))
			w.bytes(byte(size), byte(size>>8))
			w.expression(&l.Expr)
		}
	}
	w.addresses(mc.Value{}, mc.Value{})
}

func (w *writer) sizeOf(e *Expr) int { return len(e.Code) + w.pointer*len(e.Addresses) }

func (w *writer) expression(e *Expr) {
	at := 0
	for _, a := range e.Addresses {
		w.bytes(e.Code[at:a.At]...)
		if v := (mc.Value{Add: mc.Symbol(a.Sym), Const: a.Offset}); w.measuring || w.module.Global(a.Sym).TLS == ir.NotThreadLocal {
			w.data(w.pointer, v)
		} else {
			w.flush()
			w.out.ThreadOffset(w.pointer, v)
		}
		at = a.At
	}
	w.bytes(e.Code[at:]...)
}

// attribute starts an attribute, whose value the caller writes.
func (w *writer) attribute(name dwarf.Attr, form byte) {
	w.shape = append(binary.AppendUvarint(w.shape, uint64(name)), form)
}

func (w *writer) entry(n *node) {
	if w.measuring {
		n.offset = w.offset
	} else {
		w.unsigned(uint64(n.abbrev))
	}
	w.shape = append(binary.AppendUvarint(w.shape[:0], uint64(n.tag)), byte(min(len(n.children), 1)))
	for _, attr := range n.attrs {
		w.plainAttribute(attr)
	}
	w.codeAttributes(n)
	if w.measuring {
		if n.abbrev = w.abbrevs[string(w.shape)]; n.abbrev == 0 {
			n.abbrev = len(w.abbrevs) + 1
			w.abbrevs[string(w.shape)] = n.abbrev
			w.table = append(append(binary.AppendUvarint(w.table, uint64(n.abbrev)), w.shape...), 0, 0)
		}
		w.unsigned(uint64(n.abbrev))
	}
	for _, child := range n.children {
		w.entry(child)
	}
	if len(n.children) > 0 {
		w.bytes(0)
	}
}

func (w *writer) plainAttribute(attr ir.DebugAttr) {
	switch attr.Form {
	case ir.FormFlag:
		w.attribute(attr.Name, formPresent)
	case ir.FormUnsigned:
		w.attribute(attr.Name, formUnsigned)
		w.unsigned(uint64(attr.Number))
	case ir.FormSigned:
		w.attribute(attr.Name, formSigned)
		w.bytes(mc.AppendSLEB128(nil, attr.Number)...)
	case ir.FormText:
		w.attribute(attr.Name, formString)
		text, _, _ := strings.Cut(attr.Text, "\x00")
		w.bytes([]byte(text)...)
		w.bytes(0)
	case ir.FormCode:
		w.attribute(attr.Name, formExpression)
		w.unsigned(uint64(len(attr.Text)))
		w.bytes([]byte(attr.Text)...)
	case ir.FormEntry:
		if target := w.nodes[attr.Entry]; target != nil {
			w.attribute(attr.Name, formReference4)
			w.bytes(binary.LittleEndian.AppendUint32(nil, uint32(target.offset))...)
		}
	}
}

// codeAttributes writes where an entry's code or data is.
func (w *writer) codeAttributes(n *node) {
	offset := func(name dwarf.Attr, label mc.Symbol) {
		w.attribute(name, formOffset)
		w.data(4, mc.Address(label))
	}
	extent := func(start, end mc.Symbol) {
		w.attribute(dwarf.AttrLowpc, formAddress)
		w.data(w.pointer, mc.Address(start))
		w.attribute(dwarf.AttrHighpc, formData4)
		w.data(4, mc.Distance(start, end))
	}
	switch {
	case n.tag == dwarf.TagCompileUnit && n.list != 0:
		offset(dwarf.AttrStmtList, w.lines)
		w.attribute(dwarf.AttrLowpc, formAddress) // from which the lists count
		w.data(w.pointer, mc.Value{})
		offset(dwarf.AttrRanges, n.list)
	case n.whole:
		extent(n.code.Start, n.code.End)
		w.plainAttribute(ir.DebugAttr{Name: dwarf.AttrFrameBase, Form: ir.FormCode, Text: string([]byte{opFrameTop})})
	case len(n.ranges) == 1:
		extent(n.code.Label(n.ranges[0].From.Position), n.code.Label(n.ranges[0].To.Position))
	case len(n.ranges) > 1:
		offset(dwarf.AttrRanges, n.list)
	case n.list != 0:
		offset(dwarf.AttrLocation, n.list)
	case n.variable != nil && len(n.variable.Locations) == 1:
		w.attribute(dwarf.AttrLocation, formExpression)
		w.unsigned(uint64(w.sizeOf(&n.variable.Locations[0].Expr)))
		w.expression(&n.variable.Locations[0].Expr)
	}
}

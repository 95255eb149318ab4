package idiom

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/prove/term"
)

// CRCs are mostly written with a table, and clang makes one of a CRC's loop. Such a table is linear: each entry is the
// exclusive or of the entries for its index's single bits. A load from one is read as that computation.

// tableOp is the node of such a load. Its operand is the offset in the table.
const tableOp = ir.OpLoad

const (
	fewestEntries, mostEntries = 16, 256
	tableCost                  = 2*instruction + perhaps
)

// mixesBits reports whether a form has enough exclusive ors to stand for a table.
func (f *form) mixesBits() bool { return f.xors >= bits.Len(fewestEntries-1) }

// entriesOf returns the bytes of the constant array of which a load reads one entry, or nil, and the size of an entry.
// The load must index a global.
func (m *Matcher) entriesOf(load id) (entries []byte, size int) {
	f, width := m.f, int(m.nodes[load].width)
	in, address, size := f.Inst(load), f.Arg(load, 0), width/8
	isPlain := !in.Has(ir.Volatile) && in.Order == ir.NotAtomic && 1<<in.Align >= size
	if !isPlain || !slices.Contains([]int{8, 16, 32, 64}, width) {
		return nil, 0
	}
	sym, offset := f.Inst(f.Arg(address, 0)).Symbol()
	g := f.Module.Global(sym)
	replaceable := g.Linkage == ir.Weak || g.Linkage == ir.LinkOnce
	isKnown := g.Kind == ir.GlobalVar && g.Constant && g.Defined && !replaceable && len(g.Relocs) == 0
	entryCount := g.Size / int64(size)
	hasSize := g.Size&(g.Size-1) == 0 && fewestEntries <= entryCount && entryCount <= mostEntries
	if !isKnown || !hasSize || offset != 0 || 1<<g.Align < size {
		return nil, 0
	}
	return append(slices.Clip(g.Data), make([]byte, int(g.Size)-len(g.Data))...), size
}

func entryOf(entries []byte, size, i int) (value int64) {
	for k, b := range entries[i*size:][:size] {
		value |= int64(b) << (8 * k)
	}
	return value
}

// addTable makes the node of a load an operation, if it reads a linear table.
func (m *Matcher) addTable(load id) {
	entries, size := m.entriesOf(load)
	if entries == nil || entryOf(entries, size, 0) != 0 {
		return
	}
	for i := 1; i < len(entries)/size; i++ {
		if entryOf(entries, size, i) != entryOf(entries, size, i&-i)^entryOf(entries, size, i&(i-1)) {
			return
		}
	}
	n := &m.nodes[load]
	n.op, n.arity, n.args[0] = tableOp, 1, m.f.Arg(m.f.Arg(load, 0), 1)
	m.ops = append(m.ops, load)
	if last := len(m.accesses) - 1; last >= 0 && m.accesses[last] == load {
		m.accesses = m.accesses[:last]
	}
}

// tableRef adds the computation of a table to the cone. An offset past its end, or between entries, is undefined.
func (m *Matcher) tableRef(load id) term.Ref {
	entries, size := m.entriesOf(load)
	t, width, i := &m.cone.term, 8*size, m.coneRef(m.nodes[load].args[0])
	if m.cone.room--; m.cone.room < 0 {
		return 0
	}
	zero := t.Const(width, 0)
	sum := zero
	for bit := bits.TrailingZeros(uint(size)); 1<<bit < len(entries); bit++ {
		isSet := t.Resize(t.Binary(ir.OpLShr, i, t.Const(t.Width(i), int64(bit))), 1, false)
		entry := t.Add(term.Node{Op: ir.OpSelect, Width: int16(width), Args: [3]term.Ref{isSet, t.Const(width, entryOf(entries, size, 1<<bit/size)), zero}})
		sum = t.Binary(ir.OpXor, sum, entry)
	}
	return sum
}

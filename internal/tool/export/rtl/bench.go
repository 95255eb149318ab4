package rtl

import (
	"fmt"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/hardware/netlist"
	"rivet/internal/tool/export"
)

// bench is what the templates of a bench read. Its rows are words of a memory, each cut into the same fields, so the
// bench's code stays short however many there are.
type bench struct {
	*design
	Fields        []field
	RowBits       int
	Rows          []string
	Reads, Writes []string // the ports to the registers
	Accesses      []string // the prefix of each one's fields
	Mnemonics     []string
	Timeout       int // in cycles, for one row
}

type field struct {
	Name       string
	Width, Low int
}

// mostRows bounds a bench, which simulators read whole.
const mostRows = 1 << 20

// Bench returns a self-checking bench for what Verilog writes with the same options.
func Bench(d *export.Description, o Options) (string, error) {
	design, err := newDesign(d, o)
	if err != nil {
		return "", err
	}
	if o.Count*len(design.Plans) > mostRows {
		return "", diag.Usagef("the bench would have more than the limit of %d rows; give a smaller --count", mostRows)
	}
	rows, err := design.rows()
	if err != nil {
		return "", err
	}
	b := &bench{design: design}
	b.layOut()
	for i, r := range rows {
		values := make([]string, len(b.Fields))
		for j, f := range b.Fields {
			values[j] = fmt.Sprintf("%d'h%x", f.Width, r.fields[f.Name].ZExt(f.Width).Big())
		}
		b.Rows = append(b.Rows, fmt.Sprintf("rows[%d] = {%s}; %s", i, strings.Join(values, ", "), export.Comment("// |", r.text)))
	}
	var out strings.Builder
	err = templates().ExecuteTemplate(&out, "bench.v.tmpl", b)
	return out.String(), err
}

// layOut chooses the fields that the unit's ports call for.
func (b *bench) layOut() {
	const countBits, patience = 32, 1000
	add := func(width int, names ...string) {
		for _, name := range names {
			b.Fields, b.RowBits = append(b.Fields, field{Name: name, Width: width}), b.RowBits+width
		}
	}
	add(len(b.Port("insn")), "insn")
	add(1, "legal")
	add(countBits, "instr", "cycles")
	for port := 0; b.Has(netlist.ReadPort(port)) || port < 2; port++ {
		name := netlist.ReadPort(port)
		add(1, name+"_used")
		add(netlist.RegisterBits, name+"_number")
		add(b.XLEN, name)
		if b.Has(name) {
			b.Reads = append(b.Reads, name)
		}
	}
	for port := 0; b.Has(netlist.WritePort(port)) || port < 1; port++ {
		name := netlist.WritePort(port)
		add(netlist.RegisterBits, name+"_number")
		add(b.XLEN, name)
		if b.Has(name) {
			b.Writes = append(b.Writes, name)
		}
	}
	if b.Has("pc") || b.Has("jump") {
		add(b.XLEN, "pc", "next_pc", "length")
	}
	if b.Triggers != nil {
		add(1, "passed")
		add(b.XLEN, "passed_next", "passed_to")
	}
	for _, name := range []string{"privilege", "trap", "trap_cause", "trap_value", "csr_number", "csr_write", "csr_wdata", "csr_rdata"} {
		if b.Has(name) {
			add(len(b.Port(name)), name)
		}
	}
	accesses := 0
	for _, p := range b.Plans {
		accesses, b.Timeout = max(accesses, len(p.Accesses)), max(b.Timeout, 8*p.Cycles+patience)
		words := strings.Split(p.Instr.Mnemonic, ".")
		for i, word := range words {
			words[i] = export.Identifier(word)
		}
		b.Mnemonics = append(b.Mnemonics, strings.Join(words, "."))
	}
	if accesses > 0 {
		add(countBits, "accesses")
	}
	for i := range accesses {
		name := fmt.Sprintf("access%d_", i)
		b.Accesses = append(b.Accesses, name)
		add(1, name+"write", name+"far", name+"lock")
		add(4, name+"bytes")
		add(64, name+"address", name+"data")
	}
	low := b.RowBits
	for i := range b.Fields {
		low -= b.Fields[i].Width
		b.Fields[i].Low = low
	}
}

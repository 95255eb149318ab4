package gdb

import (
	"encoding/binary"
	"fmt"
	"strings"

	"rivet/internal/isa"
	"rivet/internal/sim"
	"rivet/internal/sim/hart"
)

// register is one that gdb is told of. Its number is its place in the list.
type register struct {
	feature, name, kind string
	size                int // in bytes
	read                func() []byte
	write               func([]byte)
}

const (
	coreFeature   = "org.gnu.gdb.riscv.cpu"
	floatFeature  = "org.gnu.gdb.riscv.fpu"
	vectorFeature = "org.gnu.gdb.riscv.vector"
	csrFeature    = "org.gnu.gdb.riscv.csr"
	stateFeature  = "rivet.state"
)

func littleEndian(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

// inWords returns a register of some bits, which are the low ones of words.
func inWords(feature, name, kind string, bits int, words []uint64) register {
	size := (bits + 7) / 8
	read := func() (data []byte) {
		for _, word := range words {
			data = binary.LittleEndian.AppendUint64(data, word)
		}
		return data[:size]
	}
	write := func(data []byte) {
		for i := range words {
			mask := uint64(1)<<min(bits-64*i, 64) - 1
			words[i] = words[i]&^mask | littleEndian(data[8*i:])&mask
		}
	}
	return register{feature, name, kind, size, read, write}
}

// registersOf lists the registers, those of the core first.
func registersOf(m *sim.Machine) (list []register) {
	xlen, flen := m.Set.XLEN, m.Set.FLEN()
	for n := range m.Set.NumX() {
		kind := map[hart.Slot]string{hart.RA: "code_ptr", hart.SP: "data_ptr", hart.GP: "data_ptr", hart.TP: "data_ptr"}[hart.Slot(n)]
		list = append(list, inWords(coreFeature, isa.RegisterName(isa.XReg, int64(n)), kind, xlen, m.Slots[n:n+1]))
	}
	list[0].write = func([]byte) {}
	word := func(feature, name, kind string, get func() uint64, set func(uint64)) {
		list = append(list, register{feature, name, kind, xlen / 8,
			func() []byte { return binary.LittleEndian.AppendUint64(nil, get())[:xlen/8] },
			func(data []byte) { set(littleEndian(data)) }})
	}
	word(coreFeature, "pc", "code_ptr", func() uint64 { return m.PC }, func(pc uint64) { m.PC = pc })

	for n := range min(flen, 32) {
		kind := map[int]string{32: "ieee_single", 64: "ieee_double"}[flen]
		list = append(list, inWords(floatFeature, isa.RegisterName(isa.FReg, int64(n)), kind, flen, m.Slots[int(hart.F0)+n:][:1]))
	}
	for _, feature := range [...]string{floatFeature, csrFeature} {
		for _, csr := range m.Set.CSRs() {
			const lastFloatCSR = 3
			_, exists := m.ReadCSR(csr.Number)
			if exists && m.Set.CSRAt(csr.Number) == csr && (m.Bare || m.MayAccessCSR(csr.Number, false)) &&
				(feature == floatFeature) == (csr.Number <= lastFloatCSR && flen != 0) && csr.State == nil {
				word(feature, csr.Name, "", func() uint64 {
					value, _ := m.ReadCSR(csr.Number)
					return value
				}, func(value uint64) { m.WriteCSR(csr.Number, value) })
			}
		}
	}
	for n := range min(m.Set.ELEN(), 32) {
		data := m.Vector(n)[:m.VLEN/8]
		list = append(list, register{vectorFeature, fmt.Sprint("v", n), "lanes", len(data),
			func() []byte { return data }, func(value []byte) { copy(data, value) }})
	}
	for _, state := range m.Set.States {
		if !state.Ext.Custom() {
			continue
		}
		// gdb's integers come in a few sizes only, and its names cannot hold an index.
		words := m.Slots[m.StateSlot(state):][:(state.Bits+63)/64]
		r := inWords(stateFeature, strings.NewReplacer("[", "_", "]", "").Replace(state.Name), "uint64", state.Bits, words)
		r.read, r.size = inWords("", "", "", 64*len(words), words).read, 8*len(words)
		if len(words) > 1 {
			r.kind = fmt.Sprint("words", len(words))
		} else if state.Signed && state.Bits == 64 {
			r.kind = "int64"
		}
		list = append(list, r)
	}
	return list
}

// describe returns the target description. It claims no operating system, so that unless the program
// names one gdb asks for single steps, instead of guessing where an instruction will go.
func describe(m *sim.Machine, list []register) string {
	var out strings.Builder
	fmt.Fprintf(&out, `<?xml version="1.0"?><target><architecture>riscv:rv%d</architecture><osabi>none</osabi>`, m.Set.XLEN)
	declared := map[string]bool{}
	for i, r := range list {
		if i == 0 || list[i-1].feature != r.feature {
			fmt.Fprintf(&out, `<feature name="%s">`, r.feature)
		}
		switch {
		case declared[r.kind]:
		case r.kind == "lanes":
			var fields string
			for size := 1; size <= 8; size *= 2 {
				fmt.Fprintf(&out, `<vector id="u%d" type="uint%[1]d" count="%d"/>`, 8*size, r.size/size)
				fields += fmt.Sprintf(`<field name="u%d" type="u%[1]d"/>`, 8*size)
			}
			fmt.Fprintf(&out, `<union id="lanes">%s</union>`, fields)
		case strings.HasPrefix(r.kind, "words"):
			fmt.Fprintf(&out, `<vector id="%s" type="uint64" count="%d"/>`, r.kind, r.size/8)
		}
		if declared[r.kind] = true; r.kind == "" {
			r.kind = "int"
		}
		fmt.Fprintf(&out, `<reg name="%s" bitsize="%d" type="%s" regnum="%d"`, r.name, 8*r.size, r.kind, i)
		if r.feature == stateFeature {
			out.WriteString(` group="state"`)
		}
		if out.WriteString("/>"); i+1 == len(list) || list[i+1].feature != r.feature {
			out.WriteString("</feature>")
		}
	}
	return out.String() + "</target>"
}

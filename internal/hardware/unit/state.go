package unit

import (
	"maps"
	"slices"

	"rivet/internal/hardware/netlist"
	"rivet/internal/isa"
)

// csrNumberBits is the width of a CSR's number.
const csrNumberBits = 12

// declareStates adds a register for each state that an instruction or a CSR can change. Any other stays zero.
func (b *builder) declareStates() {
	used := map[*isa.State]bool{}
	own := append(logicOf(b.Plans), b.Triggers...)
	for _, p := range own {
		for _, c := range p.Cells {
			if c.State != nil {
				used[c.State] = true
			}
		}
		for _, w := range p.States {
			used[w.State] = true
		}
	}
	b.states = slices.SortedFunc(maps.Keys(used), func(x, y *isa.State) int { return x.Index - y.Index })
	b.registers = map[*isa.State]netlist.Signal{}
	var sets []*isa.Set
	for _, p := range b.Plans {
		if !slices.Contains(sets, p.Instr.Set()) {
			sets = append(sets, p.Instr.Set())
		}
	}
	for _, s := range b.states {
		for _, set := range sets {
			for _, csr := range set.CSRs() {
				if csr.State == s {
					b.CSRs = append(b.CSRs, csr)
				}
			}
		}
		_, written := touchedBy(own, s)
		read, writtenElsewhere := touchedBy(logicOf(b.options.Others), s)
		isCSR := len(b.CSRs) > 0 && b.CSRs[len(b.CSRs)-1].State == s
		if !written && !writtenElsewhere && !isCSR {
			continue
		}
		b.Section = &netlist.Section{Prefix: "state"}
		if s.Doc != "" {
			b.Section.Quote = []string{s.Doc}
		}
		b.registers[s] = b.Declare(netlist.Register, s.Name, s.Bits)
		if read {
			b.Kept = append(b.Kept, b.registers[s])
		}
	}
}

func logicOf(plans []*Plan) (all []*netlist.Logic) {
	for _, p := range plans {
		all = append(all, p.Logic)
	}
	return all
}

func touchedBy(all []*netlist.Logic, s *isa.State) (read, written bool) {
	for _, p := range all {
		reads, writes := p.Touches(s)
		read, written = read || reads, written || writes
	}
	return read, written
}

func (b *builder) stateValue(s *isa.State) netlist.Signal {
	if register := b.registers[s]; register != nil {
		return register
	}
	return netlist.Repeat(netlist.Zero, s.Bits)
}

// connectStates has each state take its new value when an instruction that writes it is done.
func (b *builder) connectStates(done netlist.Bit) {
	whens, values := map[*isa.State][]netlist.Bit{}, map[*isa.State][]netlist.Case{}
	for _, p := range b.placed {
		for _, w := range p.States {
			when, value := b.resultCase(p, w.Case)
			whens[w.State], values[w.State] = append(whens[w.State], when), append(values[w.State], value)
		}
	}
	csrWrites, updates := b.csrPorts(), map[*isa.State]update{}
	for _, s := range b.states {
		enable, next := b.All(done, b.Any(whens[s]...)), b.OneOf(s.Bits, values[s])
		if write, ok := csrWrites[s]; ok && values[s] == nil {
			enable, next = write.When, write.Value
		} else if ok {
			enable, next = b.Any(enable, write.When), b.Mux(write.When, write.Value, next)
		}
		updates[s] = update{When: enable, Value: next}
	}
	b.addTriggers(updates)
	for _, s := range b.states {
		if register := b.registers[s]; register != nil {
			b.Connect(register, updates[s].Value, netlist.Signal{updates[s].When}, netlist.Signal{b.reset})
		}
	}
}

// csrPorts lets the core's CSR instructions reach the states that are named as CSRs, and returns their writes.
func (b *builder) csrPorts() map[*isa.State]netlist.Case {
	if b.CSRs == nil {
		return nil
	}
	number := b.Input("csr_number", csrNumberBits, "the CSR that the core reads or writes")
	write := b.Input("csr_write", 1, "write it at this edge of the clock")[0]
	data := b.Input("csr_wdata", b.XLEN, "")
	writes := map[*isa.State]netlist.Case{}
	var hits []netlist.Bit
	var reads []netlist.Case
	for _, csr := range b.CSRs {
		hit, register := b.Is(number, int64(csr.Number)), b.registers[csr.State]
		reached := min(len(register), b.XLEN)
		hits, reads = append(hits, hit), append(reads, netlist.Case{When: hit, Value: register})
		when := b.Any(writes[csr.State].When, b.All(hit, write))
		writes[csr.State] = netlist.Case{When: when, Value: netlist.Join(data[:reached], register[reached:])}
	}
	b.Drive("csr_hit", netlist.Signal{b.Any(hits...)}, "that CSR is the unit's")
	b.Drive("csr_rdata", b.OneOf(b.XLEN, reads), "")
	return writes
}

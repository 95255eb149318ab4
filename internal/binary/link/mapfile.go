package link

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// linkMap lists each output section, its inputs and their symbols, in the order of the script.
func (l *linker) linkMap() string {
	var out strings.Builder
	if len(l.regions) > 0 {
		out.WriteString(l.memoryUsage() + "\n")
	}
	digits := l.xlen / 4
	fmt.Fprintf(&out, "%*s %*s %8s %5s Section, input, symbol\n", digits, "Address", digits, "Load", "Size", "Align")
	row := func(addr, loadAddr, size, align uint64, indent int, text string) {
		fmt.Fprintf(&out, "%*x %*x %8x %5d %*s%s\n", digits, addr, digits, loadAddr, size, align, 4*indent, "", text)
	}
	assignment := func(command script.Command, shift uint64, indent int) {
		if a, ok := command.(*script.Assign); ok && a.Name != script.Dot && (!a.Provide || l.provided[a]) {
			n := l.globals[a.Name].def.Value
			row(n, n+shift, 0, 1, indent, fmt.Sprintf("%s = %#x", a.Name, n))
		}
	}
	labels := l.labelsBySection()
	for _, top := range l.steps {
		o := top.output
		if o == nil {
			assignment(top.command, 0, 0)
			continue
		}
		if o.size > 0 {
			row(o.addr, o.loadAddr, o.size, o.align, 0, o.Name)
		}
		shift := o.loadAddr - o.addr
		for _, st := range o.steps {
			assignment(st.command, shift, 1)
			for _, s := range st.sections {
				if s.size() > 0 {
					row(s.addr, s.addr+shift, s.size(), max(s.Align, 1), 1, s.file.name+":("+s.Name+")")
				}
				for _, sym := range labels[s] {
					addr := s.addressOf(sym.Value)
					row(addr, addr+shift, s.addressOf(sym.Value+sym.Size)-addr, 1, 2, sym.Name)
				}
			}
		}
	}
	return out.String()
}

func (l *linker) labelsBySection() map[*section][]*obj.Symbol {
	labels := map[*section][]*obj.Symbol{}
	for _, o := range l.objects {
		for i := range o.Symbols {
			home, sym := o.resolve(obj.SymbolIndex(i))
			if home != nil && sym == &o.Symbols[i] && isLabel(sym) && home.has(elf.SHF_ALLOC) {
				labels[home] = append(labels[home], sym)
			}
		}
	}
	for _, list := range labels {
		slices.SortStableFunc(list, func(a, b *obj.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	}
	return labels
}

func (l *linker) memoryUsage() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%-16s %18s %12s %12s %8s\n", "Memory region", "Origin", "Used", "Size", "Share")
	for _, r := range l.regions {
		fmt.Fprintf(&out, "%-16s %#18x %12d %12d %7.2f%%\n", r.Name, r.origin, r.peak, r.length, 100*float64(r.peak)/float64(max(r.length, 1)))
	}
	return out.String()
}

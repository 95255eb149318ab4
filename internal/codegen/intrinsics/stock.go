package intrinsics

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// CheckStock fails if the code of an object or a program holds what stock hardware would trap on: a custom instruction
// of the set, or an access to an extension's CSR. It reads the bytes, so it does not matter whether they were written
// as a mnemonic, as .insn or as .word.
func CheckStock(name string, data []byte, set *isa.Set) error {
	file, err := obj.Parse(name, data)
	if err != nil {
		return err
	}
	symbols := make([][]*obj.Symbol, len(file.Sections))
	for i := range file.Symbols {
		if s := &file.Symbols[i]; s.Name != "" && s.Section >= 0 && int(s.Section) < len(symbols) {
			symbols[s.Section] = append(symbols[s.Section], s)
		}
	}
	for i := range file.Sections {
		section := &file.Sections[i]
		if section.Flags&elf.SHF_EXECINSTR == 0 {
			continue
		}
		slices.SortStableFunc(symbols[i], func(a, b *obj.Symbol) int { return cmp.Compare(a.Value, b.Value) })
		if what, where := findCustom(section, symbols[i], set); what != "" {
			return diag.Errorf(diag.Pos{File: name}, "%s holds %s, which stock hardware cannot run", where, what).
				Notef("--expand cannot rewrite assembly, or objects that were built without it; use the intrinsic from C")
		}
	}
	return nil
}

// findCustom goes through a section whose symbols are in order. Data counts as code only inside a function, which is
// where inline assembly puts a .word.
func findCustom(section *obj.Section, symbols []*obj.Symbol, set *isa.Set) (what, where string) {
	where = "the section " + section.Name
	isData, functionEnd := false, uint64(0)
	for at, end := section.Addr, section.Addr+uint64(len(section.Data)); at < end; {
		for ; len(symbols) > 0 && symbols[0].Value <= at; symbols = symbols[1:] {
			switch s := symbols[0]; {
			case strings.HasPrefix(s.Name, "$d"), s.Type == elf.STT_OBJECT:
				isData = true
			case strings.HasPrefix(s.Name, "$x"):
				isData = false
			case s.Type == elf.STT_FUNC:
				isData, functionEnd, where = false, s.Value+s.Size, fmt.Sprintf("the function %q", s.Name)
			}
		}
		next := end
		if len(symbols) > 0 {
			next = min(symbols[0].Value, end)
		}
		if !isData || at < functionEnd {
			var bytes [8]byte
			copy(bytes[:], section.Data[at-section.Addr:])
			word := binary.LittleEndian.Uint64(bytes[:])
			if what = describeCustom(set, word); what != "" {
				return what, where
			}
			next = min(next, at+uint64(max(isa.Size(uint16(word)), 2)))
		}
		at = next
	}
	return "", ""
}

// describeCustom returns "" for a word that needs no custom extension.
func describeCustom(set *isa.Set, word uint64) string {
	in, values := set.Decode(word)
	if in == nil {
		const majorOpcode = 0x7f
		if custom := isa.CustomOpcodes(); slices.Contains(custom[:], word&majorOpcode) {
			return fmt.Sprintf("the word %#08x, with a custom opcode", uint32(word))
		}
		return ""
	}
	if IsOwn(in.Ext) {
		return "the custom instruction " + in.Mnemonic
	}
	for i, o := range in.Operands {
		if o.Kind != isa.CSRNumber {
			continue
		}
		if csr := set.CSRAt(int(values[i])); csr != nil && csr.State != nil && csr.State.Ext.Custom() {
			return "an access to the custom CSR " + csr.Name
		}
	}
	return ""
}

package obj

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var sampleDescription = Description{Name: "xone", File: "xone.isa", Text: "extension xone 1.0 \"One\"\n"}

func sample(xlen int) *File {
	f := New(xlen, FlagRVC|FlagFloatDouble)
	text := f.AddSection(Section{Name: ".text.f", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR | elf.SHF_GROUP, Align: 4, Data: make([]byte, 16)})
	zeros := f.AddSection(Section{Name: ".far.bss", Type: elf.SHT_NOBITS, Flags: elf.SHF_ALLOC | elf.SHF_WRITE, Align: 8, Zeros: 40})
	f.AddSection(Attributes{TagArch: {Text: "rv32i2p1"}, TagStackAlign: {Number: 16}}.Section())
	f.AddDescriptions([]Description{sampleDescription})
	function := f.AddSymbol(Symbol{Name: "f", Size: 16, Section: text, Bind: elf.STB_WEAK, Type: elf.STT_FUNC, Other: VariantCC})
	local := f.AddSymbol(Symbol{Name: "table", Value: 8, Section: zeros, Type: elf.STT_OBJECT})
	outside := f.AddSymbol(Symbol{Name: "g", Bind: elf.STB_GLOBAL})
	f.AddSymbol(Symbol{Name: "common", Value: 4, Size: 12, Section: Common, Bind: elf.STB_GLOBAL})
	f.Sections[text].Relocs = AppendPCRel([]Reloc{{0, -4, outside, RelocCallPLT}, {8, 0, local, RelocUpperHi20}},
		Reloc{Offset: 12, Symbol: function}, []BitRun{{1, 20, 12}})
	f.Groups = []Group{{Signature: function, Comdat: true, Sections: []SectionIndex{text}}}
	return f
}

// namedRelocs describes relocations without the symbol numbers, which Encode changes.
func namedRelocs(f *File) (text []string) {
	for _, r := range f.Sections[1].Relocs {
		text = append(text, fmt.Sprint(r.Offset, r.Type, r.Addend, f.Symbols[r.Symbol]))
	}
	return text
}

func TestRoundTrip(t *testing.T) {
	for _, xlen := range []int{32, 64} {
		want := sample(xlen)
		data := want.Encode()
		got, err := Parse("sample.o", data)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want.Sections, got.Sections, cmpopts.IgnoreFields(Section{}, "Offset", "Relocs")) +
			cmp.Diff(namedRelocs(want), namedRelocs(got)); diff != "" {
			t.Errorf("RV%d (-written +read):\n%s", xlen, diff)
		}
		if got.ABI() != want.ABI() || len(got.Groups) != 1 || got.Symbols[got.Groups[0].Signature].Name != "f" || *got.Symbol("common") != *want.Symbol("common") {
			t.Errorf("RV%d: read %+v", xlen, got)
		}
		if attributes, err := got.Attributes(); err != nil || attributes.Arch() != "rv32i2p1" || attributes[TagStackAlign].Number != 16 {
			t.Errorf("attributes %v, %v", attributes, err)
		}
		standard, err := elf.NewFile(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		if symbols, err := standard.Symbols(); err != nil || len(symbols) != 5 || symbols[1].Name != "table" {
			t.Errorf("debug/elf reads the symbols %v, %v", symbols, err)
		}
	}
}

func TestManySections(t *testing.T) {
	f := New(64, 0)
	for i := range 70000 {
		f.AddSymbol(Symbol{Name: fmt.Sprint("s", i), Section: f.AddSection(Section{Name: fmt.Sprint(".text.", i), Type: elf.SHT_PROGBITS})})
	}
	got, err := Parse("many.o", f.Encode())
	if err != nil {
		t.Fatal(err)
	}
	if name := got.Sections[got.Symbol("s69999").Section].Name; name != ".text.69999" {
		t.Errorf("the last symbol lies in %s", name)
	}
}

// The bytes are those of format 1, which every release must read.
func TestStoredDescriptions(t *testing.T) {
	const record = "RISA\x01\x00\x00\x00\x02\x00\x00\x00xa\x05\x00\x00\x00a.isa\x04\x00\x00\x00text"
	read := func(data string) ([]Description, error) {
		return (&File{Sections: []Section{{Name: ".rivet.isa", Data: []byte(data)}}}).Descriptions()
	}
	if got, err := read(record + record); err != nil || !slices.Equal(got, []Description{{"xa", "a.isa", "text"}}) {
		t.Errorf("got %v, %v", got, err)
	}
	for data, want := range map[string]string{
		record + strings.Replace(record, "text", "else", 1): "differing",
		strings.Replace(record, "\x01", "\x09", 1):          "later release",
		record[:len(record)-1]:                              "malformed",
	} {
		if _, err := read(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestStandardLayoutsKeepStandardRelocations(t *testing.T) {
	got := AppendPCRel(nil, Reloc{}, []BitRun{{12, 31, 1}, {5, 25, 3}, {8, 28, 3}, {1, 8, 4}, {11, 7, 1}})
	if len(got) != 1 || got[0].Type != RelocBranch {
		t.Errorf("got %v", got)
	}
}

func sampleArchive() []byte {
	member := func(name, body string) string {
		return fmt.Sprintf("%-48s%-10d`\n%s%s", name, len(body), body, "\n"[:len(body)%2])
	}
	return []byte(archiveMagic + member("/", "\x00\x00\x00\x01\x00\x00\x00\xa0f\x00") + member("//", "a-rather-long-name.o/\n") +
		member("/0", "one") + member("short.o/", "two") + member("#1/5", "bsd.othree"))
}

func TestArchive(t *testing.T) {
	a, err := ParseArchive("lib.a", sampleArchive())
	if err != nil {
		t.Fatal(err)
	}
	members, err := a.Members()
	var got []string
	for _, m := range members {
		got = append(got, m.Name+"="+string(m.Data))
	}
	if want := []string{"a-rather-long-name.o=one", "short.o=two", "bsd.o=three"}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}
	if index := maps.Collect(a.Index()); index["f"] != members[0].Offset {
		t.Errorf("the index is %v, and the member is at %d", index, members[0].Offset)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(32).Encode())
	f.Add(sample(64).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse("fuzz.o", data)
		if err != nil {
			return
		}
		_, _ = file.Attributes()
		_, _ = file.Descriptions()
		for _, s := range file.Symbols {
			if int(s.Section) >= len(file.Sections) {
				t.Fatalf("%v lies in no section", s)
			}
		}
	})
}

func FuzzArchive(f *testing.F) {
	f.Add(sampleArchive())
	f.Fuzz(func(t *testing.T, data []byte) {
		a, err := ParseArchive("fuzz.a", data)
		if err != nil {
			return
		}
		for _, offset := range a.Index() {
			_, _ = a.MemberAt(offset)
		}
		if members, _ := a.Members(); len(members) > len(data)/memberHeaderSize {
			t.Fatalf("%d members in %d bytes", len(members), len(data))
		}
	})
}

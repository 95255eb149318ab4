package link

import (
	"bytes"
	"debug/elf"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rivet/internal/binary/link/script"
	"rivet/internal/binary/obj"
)

// sample is an object with something for every stage: a call, padding, a GOT slot, TLS, strings and a call frame.
func sample(xlen int) *obj.File {
	const alloc = elf.SHF_ALLOC
	f := obj.New(xlen, obj.FlagRVC)
	code := make([]byte, 40)
	le.PutUint64(code, 0x000080e7_00000097)
	le.PutUint32(code[22:], insnLUI)
	le.PutUint32(code[32:], insnADDI)
	text := f.AddSection(obj.Section{Name: ".text", Type: elf.SHT_PROGBITS, Flags: alloc | elf.SHF_EXECINSTR, Align: 2, Data: code})
	tls := f.AddSection(obj.Section{Name: ".tbss", Type: elf.SHT_NOBITS, Flags: alloc | elf.SHF_WRITE | elf.SHF_TLS, Zeros: 8})
	strs := f.AddSection(obj.Section{Name: ".rodata.str", Type: elf.SHT_PROGBITS, Flags: alloc | elf.SHF_MERGE | elf.SHF_STRINGS, EntSize: 1, Data: []byte("a\x00b\x00a\x00")})
	frames := f.AddSection(obj.Section{Name: ".eh_frame", Type: elf.SHT_PROGBITS, Flags: alloc, Data: []byte{4, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 12, 0, 0, 0, 0, 0, 0, 0}})
	f.AddSection(obj.Attributes{obj.TagArch: {Text: "rv32i2p1_c2p0"}}.Section())
	start := f.AddSymbol(obj.Symbol{Name: "_start", Section: text, Bind: elf.STB_GLOBAL})
	label := f.AddSymbol(obj.Symbol{Name: ".Lgot", Section: text, Value: 14})
	str := f.AddSymbol(obj.Symbol{Name: "again", Section: strs, Value: 4})
	variable := f.AddSymbol(obj.Symbol{Name: "variable", Section: tls, Type: elf.STT_TLS})
	f.AddSymbol(obj.Symbol{Name: "common", Section: obj.Common, Value: 4, Size: 4, Bind: elf.STB_GLOBAL})
	f.Sections[text].Relocs = obj.AppendPCRel([]obj.Reloc{
		{Offset: 0, Symbol: start, Type: obj.RelocCallPLT}, {Offset: 0, Type: obj.RelocRelax},
		{Offset: 8, Addend: 6, Type: obj.RelocAlign},
		{Offset: 14, Symbol: str, Type: obj.RelocGOTHi20}, {Offset: 18, Symbol: label, Type: obj.RelocPCRelLo12I},
		{Offset: 22, Symbol: variable, Type: obj.RelocTPRelHi20}, {Offset: 22, Type: obj.RelocRelax},
		{Offset: 32, Symbol: variable, Type: obj.RelocTPRelLo12I}, {Offset: 32, Type: obj.RelocRelax},
	}, obj.Reloc{Offset: 26, Symbol: start}, []obj.BitRun{{From: 1, To: 36, Width: 4}, {From: 5, To: 8, Width: 4}})
	f.Sections[frames].Relocs = []obj.Reloc{{Offset: 16, Symbol: start, Type: obj.Reloc32PCRel}}
	return f
}

func TestDescribedFieldFollowsRelaxation(t *testing.T) {
	result, err := Link(&Config{Inputs: []Input{{Name: "sample.o", Data: sample(32).Encode()}}})
	if err != nil {
		t.Fatal(err)
	}
	program, err := obj.Parse("program", result.Image)
	if err != nil {
		t.Fatal(err)
	}
	// c.jal and padding take 8 bytes, the GOT access 8 and the lui none, so the distance is -16.
	if got, want := program.Section(".text").Data[16:21], []byte{0, 0x0f, 0, 0, 0x80}; !bytes.Equal(got, want) {
		t.Errorf("the field is % x, want % x", got, want)
	}
	if constants := program.Section(".rodata"); string(constants.Data) != "a\x00b\x00" || program.Symbol("again").Value != constants.Addr {
		t.Errorf("the strings are %q", constants.Data)
	}
}

func TestSegmentFlagsMayNameNothing(t *testing.T) {
	const text = "PHDRS { text PT_LOAD FLAGS(SHF_ALLOC | SHF_EXECINSTR); } SECTIONS { .text : { *(.text) } :text .tbss : { *(.tbss) } }"
	result, err := Link(&Config{Inputs: []Input{{Name: "a.ld", Script: true, Data: []byte(text)}, {Name: "a.o", Data: sample(64).Encode()}}})
	if err != nil {
		t.Fatal(err)
	}
	program, err := elf.NewFile(bytes.NewReader(result.Image))
	if err != nil {
		t.Fatal(err)
	}
	if flags := program.Progs[0].Flags; flags&elf.PF_X == 0 || flags&elf.PF_R == 0 {
		t.Errorf("the segment's flags are %v", flags)
	}
}

func TestArchitecturesMerge(t *testing.T) {
	merged := extensions{}
	for _, arch := range []string{"rv32i2p0m2p0c2p0", "rv32i2p1_a2p1_xdsp1p0_zvl128b1p0_zicsr2p0", "rv32e2p0_zba1p0_smepmp1p0"} {
		merged.add(arch)
	}
	if got, want := merged.format(32), "rv32i2p1_m2p0_a2p1_c2p0_zicsr2p0_zba1p0_zvl128b1p0_smepmp1p0_xdsp1p0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

const sampleScript = `
MEMORY { rom (rx) : ORIGIN = 0x1000, LENGTH = 4K  ram (w) : ORIGIN = 0x8000, LENGTH = 1M }
PHDRS { text PT_LOAD FLAGS(5); data PT_LOAD; tls PT_TLS; }
SECTIONS {
  .text : ALIGN(16) { KEEP(*(SORT(.text*))) FILL(0x1234) . += 6; LONG(end - 1) } >rom :text
  .tbss : { *(EXCLUDE_FILE(a.o) .tbss) } >ram AT>rom :data :tls
  PROVIDE(end = DEFINED(x) ? MAX(x, 2) : ADDR(.text) + SIZEOF(.text) * 2);
  /DISCARD/ : { *(.comment) }
}
ASSERT(end > 0, "empty")`

func TestScriptErrors(t *testing.T) {
	for text, want := range map[string]string{
		"x = 1":                            `1:1: error: this assignment does not end with ";"`,
		"x = y;":                           "1:5: error: undefined symbol: y",
		"x = 1 / 0;":                       "division by zero",
		"x = 0x1z;":                        "not a number",
		"x = x + 1;":                       "does not settle",
		"/* open":                          "never ends",
		"OUTPUT_ARCH(arm)":                 "not RISC-V",
		"SECTIONS { OVERLAY":               "OVERLAY is not supported",
		"SECTIONS { .a : AT(0) { } AT>r }": "both a load address",
		"SECTIONS { .a : { CREATE_OBJECT_SYMBOLS } }":                "CREATE_OBJECT_SYMBOLS is not supported",
		"x = SIZEOF(.nowhere);":                                      "no output section .nowhere",
		"REGION_ALIAS(a, b)":                                         "MEMORY declares no region b",
		"MEMORY { a (rq) : o = 0, l = 1 }":                           "the attributes of a may be",
		"SECTIONS { .a : { *(":                                       `expected ")"`,
		"SECTIONS { .text : { *(.text) . = 2; } }":                   "would move back",
		"SECTIONS { .text : { *(.text) } >rom }":                     "MEMORY does not declare",
		"SECTIONS { .text 0 : { *(.text) } .b 4 : { LONG(1) } }":     "overlap",
		"SECTIONS { .text : { *(.text) . += 0x7000000000000000; } }": "larger than the limit",
		"SECTIONS { /DISCARD/ : { *(.rodata*) } }":                   "again lies in the discarded section",
		"x = " + strings.Repeat("(", 5000):                           "nested more deeply",
		"x = " + strings.Repeat("1+", 5000) + "1;":                   "nested more deeply",
	} {
		_, err := Link(&Config{Inputs: []Input{{Name: "a.ld", Script: true, Data: []byte(text)}, {Name: "a.o", Data: sample(64).Encode()}}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

// linkSmall checks that a link either fails or gives a well-formed program.
func linkSmall(t *testing.T, inputs ...Input) {
	for _, gc := range []bool{false, true} {
		result, err := linkWithin(&Config{Inputs: inputs, GCSections: gc, FrameHeader: true, MapFile: "map", Format: FormatELF}, 1<<20)
		if err != nil {
			continue
		}
		if !obj.IsELF(result.Image) || len(result.Image) > 4<<20 {
			t.Fatalf("the output has %d bytes", len(result.Image))
		}
	}
}

func FuzzObject(f *testing.F) {
	f.Add(sample(32).Encode())
	f.Add(sample(64).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if obj.IsELF(data) {
			linkSmall(t, Input{Name: "fuzz.o", Data: data})
		}
	})
}

func FuzzScript(f *testing.F) {
	f.Add(sampleScript)
	f.Add(defaultScript)
	object := sample(32).Encode()
	f.Fuzz(func(t *testing.T, text string) {
		for _, readsFiles := range []string{"INCLUDE", "INPUT", "GROUP", "STARTUP"} {
			text = strings.ReplaceAll(text, readsFiles, "")
		}
		linkSmall(t, Input{Name: "fuzz.ld", Script: true, Data: []byte(text + " ")}, Input{Name: "sample.o", Data: object})
	})
}

// The index must give what trying every rule in turn gives.
func TestRuleIndexFindsTheFirstMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(pieces ...string) (text string) {
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	glob := func() script.Glob {
		return script.Glob(draw("a", "b", "ab", "/", "*", "*", "?", "[ab]", "[!a]", "[", ":"))
	}
	matched := 0
	for range 300 {
		rules := make([]rule, 30)
		for i := range rules {
			rules[i] = rule{input: &script.Input{File: glob()}, pattern: &script.Pattern{Name: glob()}}
		}
		index := newRuleIndex(rules)
		for range 30 {
			file := &object{member: draw("a", "b", "/", "["), archive: []string{"", draw("a", "b", "/")}[random.IntN(2)]}
			s := newSection(file, obj.Section{Name: draw("a", "b", "[")})
			var want *rule
			if i := slices.IndexFunc(rules, func(r rule) bool { return r.matches(s) }); i >= 0 {
				want, matched = &rules[i], matched+1
			}
			if got := index.first(s); got != want {
				t.Fatalf("%s(%s) %s: the index misses %s(%s)", file.archive, file.member, s.Name, want.input.File, want.pattern.Name)
			}
		}
	}
	if matched < 1000 {
		t.Errorf("only %d sections matched any rule", matched)
	}
}

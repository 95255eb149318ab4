package disasm_test

import (
	"io"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/binary/asm"
	"rivet/internal/binary/disasm"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

func load(t testing.TB) *isa.Set {
	set, err := isa.Load(isa.Config{March: "rv64gcv", Lenient: true})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestFormat(t *testing.T) {
	set := load(t)
	for word, want := range map[uint64]string{
		0x00813503: "ld a0, 8(sp)",
		0x8082:     "ret",
		0xfe000ee3: "beqz zero, .-0x4",
		0x4001:     "c.li zero, 0", // a hint
		0x0d0572d7: "vsetvli t0, a0, e32, m1, ta, ma",
		0x0000000b: ".insn 4, 0x0000000b",
		0xffff:     ".half 0xffff",
	} {
		if got, _ := disasm.Format(set, word); got != want {
			t.Errorf("%#x is shown as %q, want %q", word, got, want)
		}
	}
}

func TestTruncatedInstructionIsData(t *testing.T) {
	var out strings.Builder
	l := disasm.NewLister(&out, disasm.Options{NoBytes: true})
	l.Raw("cut", []byte{0x13, 0x05, 0x10}, 0, load(t))
	if err := l.Flush(); err != nil || !strings.HasSuffix(out.String(), "0:\t.half\t0x0513\n   2:\t.byte\t0x10\n") {
		t.Errorf("got %q, %v", &out, err)
	}
}

func FuzzList(f *testing.F) {
	set := load(f)
	const source = "f: la a0, x; call f; beqz a0, f; .word 1; .option arch, +zbb; clz a0, a0; .data; x: .quad f"
	result, err := asm.Assemble(diag.NewSource("seed.s", source), asm.Options{Set: set})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(result.File.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		l := disasm.NewLister(io.Discard, disasm.Options{All: len(data)%2 == 1})
		l.Raw("fuzz", data, 0, set)
		if file, err := obj.Parse("fuzz", data); err == nil {
			l.File("fuzz", file, set)
		}
		if len(data) > 0 && l.Shown == 0 {
			t.Error("nothing was listed")
		}
	})
}

package sim_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"testing"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
	"rivet/internal/sim"
	"rivet/internal/sim/linux"
	"rivet/internal/sim/sandbox"
)

// Where a generated program has its parts.
const (
	textAddress    = 0x10000
	inputAddress   = 0x10000000
	scratchAddress = 0x20000000
	outputAddress  = scratchAddress + scratchSize
	scratchSize    = 0x4000
	outputSize     = 0x10000000
)

// Registers that generated code keeps for itself.
const (
	a0, a7                             = 10, 17
	temporary, rowsLeft, inPtr, outPtr = 28, 29, 30, 31
)

// builder writes a Linux program straight as machine code.
type builder struct {
	set         *isa.Set
	text, input []byte
}

func loadSet(t testing.TB, config isa.Config) *isa.Set {
	t.Helper()
	set, err := isa.Load(config)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func (b *builder) encode(in *isa.Instr, values *isa.Values) {
	b.text = binary.LittleEndian.AppendUint64(b.text, in.Encode(values))[:len(b.text)+in.Length]
}

// emit takes the operands in the order of the instruction's syntax.
func (b *builder) emit(mnemonic string, operands ...int64) {
	var values isa.Values
	copy(values[:], operands)
	b.encode(b.set.Instr(mnemonic), &values)
}

// word picks the mnemonic for XLEN.
func (b *builder) word(on32, on64 string) string {
	return map[int]string{32: on32, 64: on64}[b.set.XLEN]
}

// li loads a constant below 2^31 - 2^11.
func (b *builder) li(register, value int64) {
	b.emit("lui", register, (value+0x800)>>12&0xfffff)
	b.emit("addi", register, register, value<<52>>52)
}

// loop repeats what body emits.
func (b *builder) loop(times int, body func()) {
	b.li(rowsLeft, int64(times))
	start := len(b.text)
	body()
	b.emit("addi", rowsLeft, rowsLeft, -1)
	b.emit("beq", rowsLeft, 0, 8)
	b.emit("jal", 0, int64(start-len(b.text)))
}

// finish makes the program print its scratch memory and its output up to outPtr, and exit.
func (b *builder) finish() []byte {
	b.li(a0, 1)
	b.li(a0+1, scratchAddress)
	b.emit("sub", a0+2, outPtr, a0+1)
	b.li(a7, 64)
	b.emit("ecall")
	b.li(a0, 0)
	b.li(a7, 93)
	b.emit("ecall")
	return b.image()
}

func (b *builder) image() []byte {
	f := obj.New(b.set.XLEN, 0)
	f.Type, f.Entry = elf.ET_EXEC, textAddress
	offset := uint64(0x1000)
	add := func(name string, address uint64, flags elf.ProgFlag, data []byte, size uint64) {
		f.AddSection(obj.Section{Name: name, Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC, Data: data, Addr: address, Offset: offset})
		f.Segments = append(f.Segments, obj.Segment{
			Type: elf.PT_LOAD, Flags: flags, Addr: address, LoadAddr: address, Offset: offset,
			FileSize: uint64(len(data)), MemSize: size, Align: 0x1000,
		})
		offset += obj.AlignUp(uint64(len(data)), 0x1000)
	}
	scratch := make([]byte, scratchSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(scratch)
	add(".text", textAddress, elf.PF_R|elf.PF_X, b.text, uint64(len(b.text)))
	add(".rodata", inputAddress, elf.PF_R, append(b.input, 0), uint64(len(b.input)+1))
	add(".data", scratchAddress, elf.PF_R|elf.PF_W, scratch, scratchSize+outputSize)
	return f.Encode()
}

func newMachine(t testing.TB, image []byte, set *isa.Set, o sim.Options) *sim.Machine {
	t.Helper()
	file, err := obj.Parse("test", image)
	if err != nil {
		t.Fatal(err)
	}
	program, err := sim.NewProgram("test", file, set)
	if err != nil {
		t.Fatal(err)
	}
	m, err := sim.New(program, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	return m
}

// output runs a program that must exit with status 0, and returns what it prints.
func output(t testing.TB, m *sim.Machine) []byte {
	t.Helper()
	var stdout bytes.Buffer
	if err := linux.Run(t.Context(), m, sandbox.Config{Stdout: &stdout}); !errors.Is(err, sim.Exit(0)) {
		t.Fatalf("%s: %v", m.Options.Engine, err)
	}
	return stdout.Bytes()
}

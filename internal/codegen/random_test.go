package codegen_test

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/binary/link"
	"rivet/internal/binary/obj"
	"rivet/internal/codegen"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/sim"
	"rivet/internal/sim/hart"
	"rivet/internal/testing/harness"
	"rivet/internal/testing/irtest"
	"rivet/internal/testing/irtest/programs"
)

var (
	firstSeed = flag.Uint64("first", 1, "the seed of the first random program")
	seeds     = flag.Uint64("programs", 0, "how many random programs to run on each target")
	only      = flag.String("only", "", "run on the targets whose -march or description holds this text")
	describe  = flag.String("describe", "", "a pattern of files: run with these descriptions alone")
	keepIn    = flag.String("keep", "", "a directory to save the programs that fail in, shrunk")
)

// machine is a target. Its libgcc is that of a multilib.
type machine struct {
	march, abi, multilib string
	description          string
}

func machines(xlen int) []machine {
	all := []machine{
		{"rv32i", "ilp32", "rv32i", ""},
		{"rv32e", "ilp32e", "rv32e", ""},
		{"rv32imac", "ilp32", "rv32imac", ""},
		{"rv32imac_zcmp", "ilp32", "rv32imac", ""},
		{"rv32gc", "ilp32d", "rv32imafdc", ""},
		{"rv32gc_zfh_zba_zbb_zbs_zbkb_zicond_zcb", "ilp32", "rv32imac", ""},
		{"rv32imafc_xcvalu_xcvbi_xcvbitmanip_xcvhwlp_xcvmac_xcvmem_xcvsimd", "ilp32f", "rv32imafc", ""},
	}
	plain := all[4]
	if xlen == 64 {
		all = []machine{
			{"rv64i", "lp64", "rv64i", ""},
			{"rv64gc", "lp64d", "rv64imafdc", ""},
			{"rv64imafc_zcmp", "lp64f", "rv64imafc", ""},
			{"rv64gc_zfh_zba_zbb_zbs_zbkb_zicond_zcb", "lp64d", "rv64imafdc", ""},
			{"rv64gc_xtheadba_xtheadbb_xtheadbs_xtheadcondmov_xtheadmac_xtheadmemidx", "lp64f", "rv64imafc", ""},
			{"rv64imac_xventanacondops", "lp64", "rv64imac", ""},
		}
		plain = all[1]
	}
	descriptions, _ := filepath.Glob(cmp.Or(*describe, "testdata/cores/*.isa"))
	if *describe == "" {
		descriptions = append(descriptions, "../../examples/flags/xflags.isa", "../../examples/flags/xstatus.isa",
			"../../examples/pixels/xpix.isa", "../../testdata/cases/select/xdsp.isa")
	} else {
		all = nil
	}
	for _, plain.description = range descriptions {
		all = append(all, plain)
	}
	return slices.DeleteFunc(all, func(m machine) bool { return !strings.Contains(m.march+" "+m.description, *only) })
}

const (
	batchSize     = 10
	inputsPerSeed = 3

	memoryAt  = 0x4000_0000
	stackTop  = 0x5000_0000
	stackSize = 1 << 20
)

// TestRandomPrograms compares what compiled programs leave in memory with what the evaluator does.
func TestRandomPrograms(t *testing.T) {
	harness.Need(t, "riscv64-unknown-elf-gcc")
	count := cmp.Or(*seeds, 2*batchSize)
	if *seeds == 0 && os.Getenv("RIVET_EXHAUSTIVE") == "1" {
		count = 100 * batchSize
	}
	for _, xlen := range []int{32, 64} {
		var benches []*bench
		for _, m := range machines(xlen) {
			benches = append(benches, newBench(t, m))
		}
		for first, end := *firstSeed, *firstSeed+count; first < end; first += batchSize {
			var batch []*trial
			for seed := first; seed < min(first+batchSize, end); seed++ {
				tr, err := newTrial(seed, programs.Draw(seed, xlen), xlen)
				if err != nil {
					t.Fatalf("%s cannot be evaluated: %v\n%s", tr.name, err, tr.text)
				}
				batch = append(batch, tr)
			}
			for i, b := range benches {
				batch = b.check(t, batch, int(first/batchSize)+i)
			}
		}
	}
}

// trial is a program with the memory before and after each of its runs.
type trial struct {
	seed          uint64
	name, text    string
	before, after [inputsPerSeed][]byte
}

func newTrial(seed uint64, text string, xlen int) (*trial, error) {
	tr := &trial{seed: seed, name: programs.Name(seed), text: text}
	m, err := llvm.Parse(tr.name+".ll", tr.text, llvm.Options{XLEN: xlen})
	if err == nil {
		err = m.LoadAll()
	}
	random, reference := rand.New(rand.NewPCG(seed, 0)), reference{memory: make([]byte, referenceSize)}
	for i := 0; i < inputsPerSeed && err == nil; i++ {
		for len(tr.before[i]) < programs.MemorySize {
			tr.before[i] = irtest.Awkward(random, 16<<random.IntN(3)).SExt(64).AppendBytes(tr.before[i])
		}
		copy(reference.memory, tr.before[i])
		_, err = reference.run(m.Lookup(tr.name).Body, []bitvec.Vec{bitvec.New(xlen, memoryAt)}, referenceStack)
		tr.after[i] = bytes.Clone(reference.memory[:programs.MemorySize])
	}
	return tr, err
}

// reference evaluates a program. Its memory holds the argument, the one global and then a stack.
type reference struct{ memory []byte }

const (
	referenceStack = memoryAt + 2*programs.MemorySize
	referenceSize  = 8 * programs.MemorySize
)

func (r reference) run(f *ir.Func, args []bitvec.Vec, stack uint64) (bitvec.Vec, error) {
	m := eval.Machine{
		Load: func(_ int, address uint64, size int) (bitvec.Vec, error) {
			return bitvec.FromBytes(8*size, r.memory[address-memoryAt:][:size]), nil
		},
		Store: func(_ int, address uint64, value bitvec.Vec) error {
			value.AppendBytes(r.memory[address-memoryAt:][:0])
			return nil
		},
		Other: func(f *ir.Func, v ir.Value, args []bitvec.Vec) (bitvec.Vec, error) {
			switch in := f.Inst(v); in.Op {
			case ir.OpGlobal:
				_, offset := in.Symbol()
				return bitvec.FromInt(in.Type.Bits(), memoryAt+programs.MemorySize+offset), nil
			case ir.OpAlloca:
				object, size := stack, uint64(in.Aux)
				if len(args) > 0 {
					size *= args[0].Uint64()
				}
				stack += size
				return bitvec.New(in.Type.Bits(), object), nil
			}
			return r.run(f.Callee(v).Body, args[1:], stack)
		},
	}
	results, err := m.Run(f, args...)
	if err == nil && m.Undefined {
		err = errors.New("its behaviour is undefined")
	}
	if len(results) == 0 {
		return bitvec.Vec{}, err
	}
	return results[0], err
}

// bench compiles and runs for one machine.
type bench struct {
	machine
	set     *isa.Set
	runtime []link.Input
}

func newBench(t *testing.T, m machine) *bench {
	b, config := &bench{machine: m}, isa.Config{March: m.march}
	var err error
	if m.description != "" {
		config.Files, err = isa.ReadFiles([]string{m.description})
	}
	if err == nil {
		b.set, err = isa.Load(config)
	}
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile("testdata/memory.ll")
	if err != nil {
		t.Fatal(err)
	}
	memory, err := b.compile(string(text), codegen.Options{Optimize: true})
	if err != nil {
		t.Fatal(err)
	}
	libgcc := harness.Run(t, "", "riscv64-unknown-elf-gcc", "-march="+m.multilib, "-mabi="+m.abi, "-print-libgcc-file-name")
	b.runtime = []link.Input{{Name: "memory.o", Data: memory}, {Name: strings.TrimSpace(libgcc)}}
	return b
}

func (b *bench) compile(text string, o codegen.Options) ([]byte, error) {
	m, err := llvm.Parse("random.ll", text, llvm.Options{XLEN: b.set.XLEN})
	if err != nil {
		return nil, err
	}
	o.Set, o.ABI, o.Verify = b.set, b.abi, true
	for g := range m.Globals() {
		if o.Size {
			g.Features = "+save-restore"
		}
	}
	return codegen.Compile(m, o)
}

// check runs a batch with the nth choice of options, and returns the programs that pass.
func (b *bench) check(t *testing.T, batch []*trial, n int) []*trial {
	flags, options := "-O2", codegen.Options{Optimize: true}
	switch n % 5 {
	case 1:
		flags, options.Optimize = "-O0", false
	case 2:
		flags, options.Size = "-Os -msave-restore", true
	case 3:
		flags, options.PIC = "-O2 -fPIC", true
	case 4:
		flags, options.Speed = "-O3", true
	}
	if len(batch) == 0 {
		return nil
	}
	cores := core.Bundled()
	timing, err := core.Named(cores[n%len(cores)])
	if err != nil {
		t.Fatal(err)
	}
	flags, options.Core = flags+" --core "+timing.Name, timing.Bind(b.set, nil)
	err = b.run(batch, options)
	if err == nil {
		return batch
	}
	if half := len(batch) / 2; half > 0 {
		passed := slices.Concat(b.check(t, batch[:half], n), b.check(t, batch[half:], n))
		if len(passed) == len(batch) {
			t.Errorf("%s and those after it fail only together, %s -march=%s: %v", batch[0].name, flags, b.march, err)
		}
		return passed
	}
	tr := batch[0]
	t.Errorf("%s, %s -march=%s -mabi=%s %s: %v", tr.name, flags, b.march, b.abi, b.description, err)
	if *keepIn == "" {
		return nil
	}
	shrunk := programs.Shrink(tr.text, func(text string) bool {
		smaller, err := newTrial(tr.seed, text, b.set.XLEN)
		return err == nil && b.run([]*trial{smaller}, options) != nil
	})
	if err := os.WriteFile(filepath.Join(*keepIn, fmt.Sprintf("%s-rv%d.ll", tr.name, b.set.XLEN)), []byte(shrunk), 0o644); err != nil {
		t.Error(err)
	}
	return nil
}

func (b *bench) run(batch []*trial, o codegen.Options) error {
	var text strings.Builder
	for _, tr := range batch {
		text.WriteString(tr.text)
	}
	object, err := b.compile(text.String(), o)
	if err != nil {
		return err
	}
	if err := b.checkAvoided(object); err != nil {
		return err
	}
	linked, err := link.Link(&link.Config{Inputs: append([]link.Input{{Name: "random.o", Data: object}}, b.runtime...), Entry: batch[0].name})
	if err != nil {
		return err
	}
	file, err := obj.Parse("random", linked.Image)
	if err != nil {
		return err
	}
	program, err := sim.NewProgram("random", file, b.set)
	if err != nil {
		return err
	}
	m, err := sim.New(program, sim.Options{Engine: sim.Interpreter})
	if err != nil {
		return err
	}
	return errors.Join(runTrials(m, batch), m.Close())
}

func (b *bench) checkAvoided(object []byte) error {
	file, err := obj.Parse("random.o", object)
	if err != nil {
		return err
	}
	for _, section := range file.Sections {
		for code := section.Data; len(code) > 0 && section.Flags&elf.SHF_EXECINSTR != 0; {
			var word [8]byte
			copy(word[:], code)
			in, _ := b.set.Decode(binary.LittleEndian.Uint64(word[:]))
			if in == nil || in.Avoided {
				return fmt.Errorf("the code holds %x, which is avoided or no instruction", word[:4])
			}
			code = code[in.Length:]
		}
	}
	return nil
}

func runTrials(m *sim.Machine, batch []*trial) error {
	memory, err := m.Map(memoryAt, programs.MemorySize)
	if err != nil {
		return err
	}
	if _, err := m.Map(stackTop-stackSize, stackSize); err != nil {
		return err
	}
	entries := map[string]uint64{}
	for _, f := range m.Program.Functions() {
		entries[f.Name] = f.Start
	}
	// Every register starts as garbage, and those that the ABI preserves must end so.
	garbage := func(r hart.Slot) uint64 { return 0x9e3779b97f4a7c15 * uint64(r) >> (64 - m.Program.Set.XLEN) }
	for _, tr := range batch {
		for i, want := range tr.after {
			copy(memory, tr.before[i])
			for r := hart.Slot(5); int(r) < m.Program.Set.NumX(); r++ {
				m.SetX(r, garbage(r))
			}
			if _, err := m.Call(context.Background(), entries[tr.name], stackTop, 1<<26, memoryAt); err != nil {
				return err
			}
			for r := hart.Slot(8); int(r) < min(28, m.Program.Set.NumX()); r++ {
				if (r < 10 || r >= 18) && m.X(r) != garbage(r) || m.X(hart.SP) != stackTop {
					return fmt.Errorf("on input %d, x%d or sp is not preserved", i, r)
				}
			}
			for at := 0; at < len(want); at += 16 {
				if got := memory[at : at+16]; !bytes.Equal(got, want[at:at+16]) {
					return fmt.Errorf("on input %d, the memory at 16*%d is %x, want %x", i, at/16, got, want[at:at+16])
				}
			}
		}
	}
	return nil
}

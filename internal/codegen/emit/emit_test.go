package emit

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/binary/asm"
	"rivet/internal/binary/obj"
	"rivet/internal/codegen/mir"
	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/testing/harness"
)

const a0, a1, a7 = 10, 11, 17

// program is the module of testdata/globals.ll, with machine IR for its main.
type program struct {
	mir.Builder
	set    *isa.Set
	module *ir.Module
	frame  Frame
}

func newProgram(t testing.TB, extensions ...string) *program {
	text, err := os.ReadFile("testdata/globals.ll")
	if err != nil {
		t.Fatal(err)
	}
	p := &program{}
	if p.module, err = llvm.Parse("globals.ll", string(text), llvm.Options{}); err != nil {
		t.Fatal(err)
	}
	files, err := isa.ReadFiles(extensions)
	if err != nil {
		t.Fatal(err)
	}
	if p.set, err = isa.Load(isa.Config{March: "rv64gc", Files: files}); err != nil {
		t.Fatal(err)
	}
	f := new(mir.Func)
	f.Reset("main", nil)
	p.Builder = f.AtEnd(f.NewBlock(1))
	return p
}

func (p *program) add(mnemonic string, operands ...mir.Operand) {
	p.Emit(FirstDescribed+mir.Op(p.set.Instr(mnemonic).ID), operands...)
}

func (p *program) symbol(name string, mod uint8) mir.Operand {
	return mir.Sym(p.module.Lookup(name).Sym, 0).With(mod)
}

func (p *program) exit() {
	p.Emit(LoadImmediate, mir.Def(a7), mir.Imm(93))
	p.add("ecall")
}

func (p *program) emit(t testing.TB, assembly bool) []byte {
	e := New(p.module, Options{Set: p.set, ABI: "lp64d", Assembly: assembly, RelativeTables: true})
	if err := e.NewWorker().Function(ir.NewFunc(p.module, p.module.Lookup("main").Sym), p.F, p.frame); err != nil {
		t.Fatal(err)
	}
	out, err := e.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// link returns the path of the program that lld makes of an object, and its memory image.
func link(t *testing.T, object []byte) (path string, image []byte) {
	path = filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path+".o", object, 0o666); err != nil {
		t.Fatal(err)
	}
	harness.Run(t, "", "ld.lld-22", "-emain", "--section-start=.eh_frame=0x11000", "-Ttext=0x20000", path+".o", "-o", path)
	data, _ := os.ReadFile(path)
	file, err := obj.Parse(path, data)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range file.Sections {
		if s.Addr != 0 && s.Name != ".eh_frame" { // frames can be encoded in many ways
			image = append(append(image, s.Name...), s.Data...)
		}
	}
	return path, image
}

// check runs the program, and requires that its text gives the same one through both assemblers.
func (p *program) check(t *testing.T, status int) {
	path, direct := link(t, p.emit(t, false))
	harness.Need(t, "qemu-riscv64")
	if exit, ok := errors.AsType[*exec.ExitError](exec.Command("qemu-riscv64", path).Run()); !ok || exit.ExitCode() != status {
		t.Errorf("the program ends with %v, want status %d", exit, status)
	}
	text := string(p.emit(t, true))
	result, err := asm.Assemble(diag.NewSource("text.s", text), asm.Options{Set: p.set, ABI: "lp64d"})
	if err != nil {
		t.Fatal(err)
	}
	byLLVM := harness.Run(t, text, "llvm-mc-22", "-triple=riscv64", "-mattr=+d,+c,+relax", "-filetype=obj")
	for name, object := range map[string][]byte{"rivet as": result.File.Encode(), "llvm-mc": []byte(byLLVM)} {
		if _, image := link(t, object); !bytes.Equal(image, direct) {
			t.Errorf("%s makes another program of\n%s", name, text[:min(len(text), 4000)])
		}
	}
}

func TestAddressesTablesAndInlineAssembly(t *testing.T) {
	p := newProgram(t)
	f := p.F
	wrong, chosen, last := f.NewBlock(1), f.NewBlock(1), f.NewBlock(1)
	p.Emit(CFIDefCFAOffset, mir.Imm(16))
	p.add("lui", mir.Def(a0), p.symbol("other", ModHi))
	p.add("lw", mir.Def(a0), p.symbol("other", ModLo), mir.Use(a0)) // 5
	p.Emit(Address, mir.Def(a1), p.symbol("shared", ModGOTHi))
	p.add("lh", mir.Def(a1), mir.Imm(0), mir.Use(a1))
	p.add("add", mir.Def(a0), mir.Use(a0), mir.Use(a1)) // 8
	p.add("auipc", mir.Def(a1), f.NewConstant("\x02\x00\x00\x00", 4).With(ModPCRelHi))
	p.add("lw", mir.Def(a1), mir.Sym(ir.NoSym, 0).With(ModPCRelLo), mir.Use(a1))
	p.add("add", mir.Def(a0), mir.Use(a0), mir.Use(a1)) // 10
	p.Emit(Address, mir.Def(a1), p.symbol("own", ModTPRelHi))
	p.Emit(Address, mir.Def(a1), f.NewTable([]mir.Block{wrong, chosen}).With(ModPCRelHi))
	p.add("lw", mir.Def(t0), mir.Imm(4), mir.Use(a1))
	p.add("add", mir.Def(a1), mir.Use(a1), mir.Use(t0))
	p.add("jalr", mir.Def(zero), mir.Imm(0), mir.Use(a1))
	p.Block = wrong
	p.Emit(Tail, p.symbol("missing", ModNone))
	p.Block = chosen
	p.Emit(InlineAsm, f.NewText("1: twice\n.pushsection .mine, \"aw\"\n.quad 1b\n.popsection\nbnez a0, "+BlockLabel(p.module.Lookup("main").Sym, last)))
	p.Jump(wrong)
	p.Block = last
	p.exit()
	p.check(t, 20)
}

func TestJumpsBeyondOneMebibyte(t *testing.T) {
	p := newProgram(t)
	p.frame.Scratch = t0
	back, padding, far := p.F.NewBlock(1), p.F.NewBlock(1), p.F.NewBlock(1)
	p.Emit(LoadImmediate, mir.Def(a0), mir.Imm(40))
	p.add("beq", mir.Use(a0), mir.Use(zero), mir.To(far))
	p.add("bne", mir.Use(a0), mir.Use(zero), mir.To(far))
	p.Block = back
	p.exit()
	p.Block = padding
	for range 42000 {
		p.Emit(LoadImmediate, mir.Def(a7), mir.Imm(0x1234567876543211))
	}
	p.Block = far
	p.add("addi", mir.Def(a0), mir.Use(a0), mir.Imm(2))
	p.Jump(back)
	p.check(t, 42)
}

func TestFarFlagJumpUsesNoAvoidedBranch(t *testing.T) {
	p := newProgram(t, harness.Path(t, "testdata/cases/flags/xflags.isa"))
	far := p.F.NewBlock(1)
	p.add("jlt", mir.To(far))
	for range 2000 {
		p.add("ecall")
	}
	file, err := obj.Parse("flags.o", p.emit(t, false))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for code := file.Section(".text").Data; len(got) < 4; {
		word := uint64(code[0]) | uint64(code[1])<<8 | uint64(code[2])<<16 | uint64(code[3])<<24
		in, values := p.set.Decode(word)
		got, code = append(got, in.Format(p.set, &values)), code[in.Length:]
	}
	if got, want := strings.Join(got, "; "), "jge 8; jal zero, 8004; ecall; ecall"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOperandOutOfRangeIsRefused(t *testing.T) {
	p := newProgram(t)
	p.add("addi", mir.Def(a0), mir.Use(a0), mir.Imm(2048))
	w := New(p.module, Options{Set: p.set}).NewWorker()
	if err := w.Function(ir.NewFunc(p.module, p.module.Lookup("main").Sym), p.F, Frame{}); err == nil {
		t.Error("addi took 2048")
	}
}

func TestConstantsHeedAvoids(t *testing.T) {
	for avoided, refused := range map[string]bool{"srli, xori": false, "lui": true} {
		path := filepath.Join(t.TempDir(), "xless.isa")
		if err := os.WriteFile(path, []byte("extension xless 1.0 \"Less\"\navoids "+avoided+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		p := newProgram(t, path)
		p.Emit(LoadImmediate, mir.Def(a0), mir.Imm(0xffffffffffff))
		p.Emit(LoadImmediate, mir.Def(a0), mir.Imm(0x12345678))
		w := New(p.module, Options{Set: p.set}).NewWorker()
		if err := w.Function(ir.NewFunc(p.module, p.module.Lookup("main").Sym), p.F, Frame{}); (err != nil) != refused {
			t.Errorf("with %s avoided, the error is %v", avoided, err)
		}
	}
}

// BenchmarkEmit reports the time for each instruction of 20,000 blocks of ordinary code.
func BenchmarkEmit(b *testing.B) {
	p := newProgram(b)
	for i := range 20000 {
		p.add("ld", mir.Def(a0), mir.Imm(int64(i%100*8)), mir.Use(2))
		p.add("addi", mir.Def(a1), mir.Use(a0), mir.Imm(int64(i%50)))
		p.add("add", mir.Def(a0), mir.Use(a0), mir.Use(a7))
		p.add("sw", mir.Use(a0), mir.Imm(4), mir.Use(a1))
		if i%3 == 0 {
			p.Emit(Call, p.symbol("main", ModNone))
		}
		p.add("bne", mir.Use(a0), mir.Use(zero), mir.To(max(p.Block-mir.Block(i%30), 0)))
		p.Block = p.F.NewBlock(1)
	}
	for b.Loop() {
		p.emit(b, false)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(p.F.Insts)), "ns/instr")
}

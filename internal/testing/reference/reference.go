// Package reference builds and runs RISC-V programs with stock tools alone: clang, llc, lld, picolibc and
// QEMU. It is the reference for tests and benchmarks, and shares no code with Rivet itself.
package reference

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

//go:embed glue/linux.c
var glueSource string

// Picolibc is where Debian installs the C library.
const Picolibc = "/usr/lib/picolibc/riscv64-unknown-elf"

// Needs lists what must be installed, in the form that oracle.Need takes.
func Needs() []string {
	return []string{"clang-22", "llc-22", "ld.lld-22", "qemu-riscv32", "qemu-riscv64", "riscv64-unknown-elf-gcc", Picolibc}
}

// Toolchain is the stock tools, set up for one -march with its widest float ABI. It is safe for concurrent use.
type Toolchain struct {
	March, ABI string
	XLEN       int
	VLEN       int // for QEMU; 128 unless changed

	features  string
	multilib  string
	linkInput func() ([]string, error)
}

// New returns the tools for any -march that clang knows. They keep their own files in dir.
func New(march, dir string) (*Toolchain, error) {
	t := &Toolchain{March: march, XLEN: 64, VLEN: 128}
	if strings.HasPrefix(march, "rv32") {
		t.XLEN = 32
	}
	plan, err := exec.Command("clang-22", t.triple(), "-march="+march, "-###", "-c", "-x", "c", os.DevNull).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("clang-22 -march=%s: %w\n%s", march, err, plan)
	}
	var features []string
	for _, match := range regexp.MustCompile(`"-target-feature" "(\+[^"]+)"`).FindAllSubmatch(plan, -1) {
		if feature := string(match[1]); feature != "+relax" {
			features = append(features, feature)
		}
	}
	t.features = strings.Join(features, ",")
	t.chooseLibrary(features)
	t.linkInput = sync.OnceValues(func() ([]string, error) { return t.prepareLink(dir) })
	return t, nil
}

// chooseLibrary finds the fullest of Debian's builds of picolibc that the features allow.
func (t *Toolchain) chooseLibrary(features []string) {
	for _, build := range [...]struct{ letters, abiSuffix string }{
		{"emac", "e"}, {"em", "e"}, {"e", "e"}, {"imafdc", "d"}, {"ifd", "d"}, {"imafc", "f"}, {"imf", "f"}, {"if", "f"}, {"imac", ""}, {"im", ""}, {"i", ""},
	} {
		if !strings.ContainsFunc(build.letters, func(r rune) bool { return r != 'i' && !slices.Contains(features, "+"+string(r)) }) {
			t.multilib = fmt.Sprintf("rv%d%s", t.XLEN, build.letters)
			t.ABI = map[int]string{32: "ilp32", 64: "lp64"}[t.XLEN] + build.abiSuffix
			return
		}
	}
}

func (t *Toolchain) triple() string { return fmt.Sprintf("--target=riscv%d-unknown-elf", t.XLEN) }

// WorkloadFlags are what the programs in testdata/workloads need, from Rivet and from clang alike.
// The host's headers come last, so that only the header-only libraries are taken from them.
func WorkloadFlags() []string {
	return []string{"-w", "-ffp-contract=off", "-I", "/usr/share/duktape", "-idirafter", "/usr/include"}
}

// Clang returns a run of clang at -O2, unless args say otherwise.
func (t *Toolchain) Clang(args ...string) *exec.Cmd {
	return exec.Command("clang-22", slices.Concat([]string{t.triple(), "-march=" + t.March, "-mabi=" + t.ABI, "-O2",
		"-isystem", Picolibc + "/include"}, WorkloadFlags(), args)...)
}

// IR compiles C to LLVM's text IR.
func (t *Toolchain) IR(out, source string, flags ...string) error {
	return Run(t.Clang(append([]string{"-S", "-emit-llvm", "-o", out, source}, flags...)...))
}

// LLC returns a run of llc that writes an object at -O2, unless flags say otherwise.
func (t *Toolchain) LLC(out, ir string, flags ...string) *exec.Cmd {
	args := []string{fmt.Sprintf("-mtriple=riscv%d", t.XLEN), "-mattr=" + t.features, "-target-abi=" + t.ABI, "-o", out, ir}
	for _, fallback := range [...][2]string{{"-O", "2"}, {"-filetype=", "obj"}} {
		if !slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, fallback[0]) }) {
			args = append(args, fallback[0]+fallback[1])
		}
	}
	return exec.Command("llc-22", append(args, flags...)...)
}

// MC returns a run of llvm-mc that writes an object.
func (t *Toolchain) MC(out, assembly string) *exec.Cmd {
	return exec.Command("llvm-mc-22", fmt.Sprintf("-triple=riscv%d", t.XLEN), "-mattr=+relax,"+t.features, "-target-abi="+t.ABI, "-filetype=obj", "-o", out, assembly)
}

func (t *Toolchain) prepareLink(dir string) ([]string, error) {
	glue := filepath.Join(dir, "glue-"+t.March+".o")
	compile := t.Clang("-march="+t.multilib, "-c", "-o", glue, "-x", "c", "-")
	compile.Stdin = strings.NewReader(glueSource)
	if err := Run(compile); err != nil {
		return nil, err
	}
	paths, err := Output(exec.Command("riscv64-unknown-elf-gcc", "-march="+t.multilib, "-mabi="+t.ABI, "-print-libgcc-file-name"))
	return []string{glue, filepath.Join(Picolibc, "lib/release", t.multilib, t.ABI, "libc.a"), strings.TrimSpace(paths)}, err
}

// LinkArgs returns the command line, for any linker, that makes a program for Linux system calls.
func (t *Toolchain) LinkArgs(out string, objects ...string) ([]string, error) {
	libraries, err := t.linkInput()
	return slices.Concat([]string{"-static", "--gc-sections", "-o", out}, objects, libraries), err
}

// Link links with lld.
func (t *Toolchain) Link(out string, objects ...string) error {
	args, err := t.LinkArgs(out, objects...)
	if err != nil {
		return err
	}
	return Run(exec.Command("ld.lld-22", args...))
}

// Build makes the program out from a C source, and leaves out.ll and out.o beside it.
func (t *Toolchain) Build(out, source string, clangFlags ...string) error {
	if err := t.IR(out+".ll", source, clangFlags...); err != nil {
		return err
	}
	if err := Run(t.LLC(out+".o", out+".ll")); err != nil {
		return err
	}
	return t.Link(out, out+".o")
}

// QEMU returns a run of a program under qemu-user.
func (t *Toolchain) QEMU(ctx context.Context, program string, args ...string) *exec.Cmd {
	cpu := fmt.Sprintf("rv%d,v=true,vext_spec=v1.0,vlen=%d", t.XLEN, t.VLEN)
	return exec.CommandContext(ctx, fmt.Sprintf("qemu-riscv%d", t.XLEN), append([]string{"-cpu", cpu, program}, args...)...)
}

// Output runs a command and returns what it prints. An error holds the command line and its standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), nil
}

// Run is Output for a command that prints nothing of interest.
func Run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}

// BuildRivet builds the rivet command of the module that the working directory lies in, and returns its path in dir.
func BuildRivet(dir string, buildFlags ...string) (string, error) {
	path := filepath.Join(dir, "rivet")
	build := exec.Command("go", slices.Concat([]string{"build"}, buildFlags, []string{"-o", path, "rivet/cmd/rivet"})...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as in a release; otherwise package net brings in the C library
	return path, Run(build)
}

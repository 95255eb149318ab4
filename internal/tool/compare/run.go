package compare

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/sim"
	"rivet/internal/sim/sandbox"
	"rivet/internal/tool/render"
)

// System is what a program runs on: Linux, or a board.
type System interface {
	sim.System
	Close()
}

// Setup says how programs are run.
type Setup struct {
	Args    []string
	Stdin   []byte
	Machine sim.Options
	// Descriptions are those that a program which is built already may lack, having been stripped.
	Descriptions []*diag.Source
	Start        func(*sim.Machine, sandbox.Config) (System, error)
}

// maxOutput is how much of a program's output is kept for comparison.
const maxOutput = 256 << 20

// Run is a program that has exited, and what it did.
type Run struct {
	Program *sim.Program
	Counts  []sim.Count // by address

	cycles         uint64
	stdout, stderr capture
	status         int
	drawing        *render.Run // of a shader, in place of the outputs
}

// Cycles returns the time that it took.
func (r *Run) Cycles() uint64 { return r.cycles }

type capture struct {
	bytes.Buffer
	overflowed bool
}

func (c *capture) Write(data []byte) (int, error) {
	if c.overflowed = c.overflowed || c.Len()+len(data) > maxOutput; c.overflowed {
		return 0, io.ErrShortWrite
	}
	return c.Buffer.Write(data)
}

// Execute runs a program on a core, and counts. It is an error if the program ends otherwise than by exiting.
func Execute(ctx context.Context, name string, image []byte, on *core.Core, setup Setup) (r *Run, err error) {
	r = &Run{}
	if r.Program, err = sim.Load(name, image, isa.Config{Files: setup.Descriptions}); err != nil {
		return nil, err
	}
	setup.Machine.Counting, setup.Machine.Core = true, on
	m, err := sim.New(r.Program, setup.Machine)
	if err != nil {
		return nil, err
	}
	defer func() { _ = m.Close() }()
	system, err := setup.Start(m, sandbox.Config{Args: append([]string{"program"}, setup.Args...), Dirs: []string{"."}, Repeatable: true,
		Stdin: bytes.NewReader(setup.Stdin), Stdout: &r.stdout, Stderr: &r.stderr})
	if err != nil {
		return nil, err
	}
	defer system.Close()
	outcome := m.Run(ctx, system)
	if r.stdout.overflowed || r.stderr.overflowed {
		return nil, fmt.Errorf("%s prints more than the limit of %d MiB", name, maxOutput>>20)
	}
	exit, exited := outcome.(sim.Exit)
	if !exited {
		return nil, outcome
	}
	r.status, r.Counts = int(exit), m.Counts()
	for _, c := range r.Counts {
		r.cycles += c.Cycles()
	}
	return r, nil
}

// code returns the program's code from an address on, or nil if there is none.
func (r *Run) code(address uint64) []byte {
	for i := range r.Program.File.Sections {
		if s := &r.Program.File.Sections[i]; s.Flags&elf.SHF_EXECINSTR != 0 && address-s.Addr < uint64(len(s.Data)) {
			return s.Data[address-s.Addr:]
		}
	}
	return nil
}

// WordAt returns the bytes of the instruction at an address, and perhaps some after it.
func (r *Run) WordAt(address uint64) uint64 {
	var word [8]byte
	copy(word[:], r.code(address))
	return binary.LittleEndian.Uint64(word[:])
}

// SameBehaviour fails if two runs differ in their outputs or their statuses.
func SameBehaviour(without, with *Run) error {
	if with.drawing != nil {
		return sameDrawing(without.drawing, with.drawing)
	}
	for _, stream := range [...]struct{ name, without, with string }{
		{"outputs", without.stdout.String(), with.stdout.String()},
		{"outputs to standard error", without.stderr.String(), with.stderr.String()},
	} {
		if stream.without == stream.with {
			continue
		}
		a, b, line := strings.SplitAfter(stream.without, "\n"), strings.SplitAfter(stream.with, "\n"), 0
		for a[line] == b[line] { // only the last line lacks a newline, so they differ before either ends
			line++
		}
		return diag.Errorf(diag.Pos{}, "the %s differ at line %d", stream.name, line+1).
			Notef("without the extensions: %.200q", a[line]).Notef("with the extensions:    %.200q", b[line])
	}
	if without.status != with.status {
		return diag.Errorf(diag.Pos{}, "the exit statuses differ: %d without the extensions, and %d with them", without.status, with.status)
	}
	return nil
}

// Package riscv holds what no description says about the machine: the ABI, frames, calls, constants,
// the addresses of symbols and inline assembly. Everything else it gets from package isel, which
// reads the descriptions.
//
// A Target says what is legal and which registers there are. A Backend has the passes that turn a
// covered function into machine code; package codegen holds their order.
package riscv

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/isel"
	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/regalloc"
	"rivet/internal/codegen/sched"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Backend makes machine code for one function after another, reusing its memory.
type Backend struct {
	*Target
	module   *ir.Module
	f        *ir.Func
	selector *isel.Selector
	code     *mir.Func

	global   *ir.Global
	optimize bool
	forSize  bool
	dump     io.Writer // takes warnings
	frame    frame

	generator  generator
	recolourer regalloc.Recolourer
	stepper    stepper
	allocator  *regalloc.Allocator
	scheduler  *sched.Scheduler
	handler    handler
	framer     framer
	standing   []mir.Inst // see DropCompares
	jumpedTo   []float32  // see AlignTargets
	arranger   arranger
	vectorWorker
}

// NewBackend returns a back end that reads f, as the selector covers it, and writes code. The back ends of one goroutine
// may share an allocator.
func (t *Target) NewBackend(m *ir.Module, f *ir.Func, selector *isel.Selector, code *mir.Func, allocator *regalloc.Allocator) *Backend {
	w := &Backend{Target: t, module: m, f: f, selector: selector, code: code, allocator: allocator}
	w.generator.Backend, w.framer.Backend, w.arranger.Backend = w, w, w
	w.allocator.Verify = t.options.Verify
	return w
}

// Begin starts on a function.
func (w *Backend) Begin(g *ir.Global, optimize, forSize bool, warnings io.Writer) {
	w.global, w.optimize, w.forSize, w.dump = g, optimize, forSize, warnings
	w.frame.wantsScratch = false
}

// ErrRegenerate asks for the passes from Generate on to be run once more. It is not returned twice for a function.
var ErrRegenerate = errors.New("the frame needs a scratch register")

// Allocate assigns registers. If spills make the frame so large that reaching it takes a scratch
// register, and none was set aside, it returns ErrRegenerate.
func (w *Backend) Allocate() error {
	w.allocator.Size, w.allocator.FreeSaves = w.forSize, w.forSize && w.bulkMethod() != oneByOne
	if err := w.allocator.Run(w.code); err != nil {
		return w.f.Errorf(ir.None, "%v", err)
	}
	w.chooseShortRegisters()
	if w.global.Interrupt != "" {
		w.saveVectorRegisters()
	}
	if w.frame.wantsScratch || !w.outgrowsOffsets() {
		return nil
	}
	w.frame.wantsScratch = true
	return ErrRegenerate
}

// RefuseAvoided fails if the ABI's own sequences took a scalar instruction that a description avoids.
func (w *Backend) RefuseAvoided() error {
	if !slices.ContainsFunc(w.set.Extensions, func(e *isa.Extension) bool { return len(e.Avoids) > 0 }) {
		return nil
	}
	for _, b := range w.code.Layout {
		for i := range w.code.In(b) {
			if in := w.instr(w.code.Insts[i].Op); in != nil && !w.table.Offers(in) && !in.Ext.Custom() && !in.IsVector() {
				return w.f.Errorf(ir.None, "the code needs %s, which a description avoids", in.Mnemonic)
			}
		}
	}
	return nil
}

// Frame returns what the emitter must know of the finished function.
func (w *Backend) Frame() emit.Frame { return emit.Frame{Scratch: w.frame.scratch} }

// StackUsage returns the finished function's line in the format of gcc's -fstack-usage: its place and
// name, the bytes of its frame, and "static" if that is all that it takes.
func (w *Backend) StackUsage() string {
	place := w.module.SourceName
	if debug := w.module.Debug; debug != nil {
		if at := debug.Subprograms[w.global.Sym].At; at.Line != 0 {
			place = fmt.Sprintf("%s:%d", debug.Files[at.File].Name, at.Line)
		}
	}
	// Aligning sp may take up to the difference between the two alignments.
	size, kind := w.frame.size+w.frame.align-w.abi.stackAlign(), "static"
	if w.frame.dynamic || w.frame.scalable > 0 {
		kind = "dynamic"
	}
	return fmt.Sprintf("%s:%s\t%d\t%s\n", place, w.global.Name, size, kind)
}

package emit

import (
	"debug/elf"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/codegen/debuginfo"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Frame is what the emitter must know of a function beyond its instructions.
type Frame struct {
	// Scratch, if not zero, is a register that the function never uses. Jumps beyond 1 MiB need one.
	Scratch mir.Reg
	// Debug, if not nil, says where its variables and inlined calls are.
	Debug *debuginfo.Function
}

// Worker emits one function after another. Several may work at once.
type Worker struct {
	*Emitter
	out output

	global *ir.Global
	f      *mir.Func
	frame  Frame
	values isa.Values
	fixed  bool // it is between BeginFixed and EndFixed
	err    error

	hasFrames  bool
	auipc      mc.Symbol // the label of the last one
	loc        mc.Loc
	inBody     bool        // the prologue has ended
	marks      []mc.Symbol // by position, for those that Frame.Debug marks
	sites      []callSite
	targets    []bool  // by block
	tablesUsed []bool  // a table that only lists successors is left out
	offsets    []int64 // for a huge function, a bound on where each block starts
	offset     int64   // the same for the current instruction
}

// NewWorker returns a worker for the emitter's module.
func (e *Emitter) NewWorker() *Worker { return &Worker{Emitter: e, out: e.newOutput()} }

// Function emits f, which was compiled from source. The Action of a landing pad indexes source.Pads.
// Nothing of either function is kept.
func (w *Worker) Function(source *ir.Func, f *mir.Func, frame Frame) error {
	g, out := w.module.Global(source.Sym), w.out
	w.global, w.f, w.frame, w.err = g, f, frame, nil
	w.auipc, w.loc, w.inBody, w.sites, w.marks = 0, mc.Loc{}, false, w.sites[:0], nil
	out.begin(g.Sym, len(f.Blocks)+len(f.Tables)+len(f.Constants))
	w.tablesUsed = append(w.tablesUsed[:0], make([]bool, len(f.Tables))...)
	out.blame(g.Line)
	code := mc.Range{Start: out.NewLabel(), End: out.NewLabel()}
	out.Switch(w.sectionOf(g))
	out.declare(g, mc.Distance(mc.Symbol(g.Sym), code.End))
	out.alignCode(max(1<<g.Align, 1<<f.Blocks[f.Layout[0]].Align, w.instrAlignment()))
	if w.variant {
		out.pushTarget(w.encoder)
	}
	out.Label(mc.Symbol(g.Sym))

	catches := g.Personality != ir.NoSym && hasLandingPad(f)
	if catches || w.module.Debug != nil {
		out.Label(code.Start)
	}
	if w.module.Debug != nil {
		w.locate(w.module.Debug.Subprograms[g.Sym].At)
	}
	if w.hasFrames = mayUnwind(g) || catches || w.module.Debug != nil; w.hasFrames {
		out.cfi(mc.CFI{Op: mc.CFIStartProc})
	}
	var lsda mc.Symbol
	if catches {
		lsda = w.announceExceptionTable()
		w.sites = append(w.sites, callSite{start: code.Start, pad: mir.NoBlock})
	}
	blocks := w.writeBlocks()
	out.Label(code.End)
	if w.hasFrames {
		out.cfi(mc.CFI{Op: mc.CFIEndProc})
	}
	if w.variant {
		out.alignCode(uncompressedLength) // for a next function that has no way to pad by a halfword
		out.popTarget()
	}
	w.writeTables()
	if catches {
		w.writeExceptionTable(lsda, source.Pads, code)
	}

	p := out.end()
	p.code, p.blocks, p.debug, p.marks = code, blocks, frame.Debug, w.marks
	w.mu.Lock()
	defer w.mu.Unlock()
	w.functions[g.Sym] = p
	return w.err
}

func (e *Emitter) instrAlignment() int64 {
	if e.encoder.Compress {
		return 2
	}
	return uncompressedLength
}

const uncompressedLength = 4

// fail records a fault of the compiler's, which must not become a wrong program.
func (w *Worker) fail(d *mir.InstData, format string, args ...any) {
	if w.err == nil {
		w.err = w.errorAt(int32(d.Line), "internal error: cannot encode %s", fmt.Sprintf(format, args...)).
			Notef("in function %s", w.global.Name)
	}
}

func blockLabel(b mir.Block) mc.Symbol { return localLabel(int(b)) }

func (w *Worker) tableLabel(i int) mc.Symbol { return localLabel(len(w.f.Blocks) + i) }

func (w *Worker) constantLabel(i int) mc.Symbol { return w.tableLabel(len(w.f.Tables) + i) }

// findTargets notes the blocks that need a label.
func (w *Worker) findTargets() {
	f := w.f
	w.targets = append(w.targets[:0], make([]bool, len(f.Blocks))...)
	for _, table := range f.Tables {
		for _, b := range table {
			w.targets[b] = true
		}
	}
	for _, b := range f.Layout {
		for i := f.Blocks[b].First; i != mir.NoInst; i = f.Insts[i].Next {
			if f.Insts[i].Op == InlineAsm && strings.Contains(f.Texts[f.Operands(i)[0].Ref], labelPrefix) {
				for b := range w.targets {
					w.targets[b] = true
				}
				return
			}
			for _, o := range f.Operands(i) {
				if o.Kind == mir.KindBlock {
					w.targets[o.Ref] = true
				}
			}
		}
	}
}

// writeBlocks writes the instructions, and returns the symbols of the blocks whose address is taken.
func (w *Worker) writeBlocks() (labels []ir.Sym) {
	f, out, debug := w.f, w.out, w.module.Debug
	w.findTargets()
	w.estimateOffsets()
	for _, b := range f.Layout {
		block := &f.Blocks[b]
		if block.Align > 1 && b != f.Layout[0] {
			out.alignCode(1 << block.Align)
		}
		if w.targets[b] {
			out.Label(blockLabel(b))
		}
		if block.Label != 0 {
			out.Label(mc.Symbol(block.Label))
			labels = append(labels, ir.Sym(block.Label))
		}
		if w.frame.Scratch != 0 {
			w.offset = w.offsets[b]
		}
		for i := block.First; i != mir.NoInst; i = f.Insts[i].Next {
			d, operands := &f.Insts[i], f.Operands(i)
			if debug != nil {
				w.mark()
				if d.Line != 0 && (d.Op < CFIDefCFA || d.Op >= FirstDescribed) {
					w.locateBody(debug.Loc(int32(d.Line)))
				}
			}
			if len(w.sites) > 0 && d.Is(mir.Call) {
				w.noteCall(operands)
			}
			if d.Op >= FirstDescribed {
				w.described(d, operands)
			} else {
				w.pseudo(d, operands)
			}
			if w.frame.Scratch != 0 {
				w.offset += w.sizeBound(d, operands)
			}
		}
	}
	w.mark()
	return labels
}

// mark labels the place before the next instruction, if the debug information refers to it.
func (w *Worker) mark() {
	if w.frame.Debug == nil {
		return
	}
	var label mc.Symbol
	if w.frame.Debug.Marked[len(w.marks)] {
		label = w.out.NewLabel()
		w.out.Label(label)
	}
	w.marks = append(w.marks, label)
}

func (w *Worker) locate(at ir.SourceLoc) {
	if at.Line != 0 {
		w.loc = mc.Loc{File: uint32(at.File) + 1, Line: uint32(at.Line), Column: uint32(at.Column)}
		w.out.loc(w.loc)
	}
}

// locateBody starts a row of the line table if the source has moved on. A debugger stops at the first.
func (w *Worker) locateBody(at ir.SourceLoc) {
	loc := mc.Loc{File: uint32(at.File) + 1, Line: uint32(at.Line), Column: uint32(at.Column)}
	if at.Line == 0 || loc == w.loc && w.inBody {
		return
	}
	if w.loc = loc; !w.inBody {
		loc.Flags, w.inBody = mc.PrologueEnd, true
	}
	w.out.loc(loc)
}

// writeTables writes the function's jump tables and constants.
func (w *Worker) writeTables() {
	f, out := w.f, w.out
	own := func() { out.Switch(sectionFor(w.global, ".rodata", w.options.FunctionSections)) }
	for i, targets := range f.Tables {
		if !w.tablesUsed[i] {
			continue
		}
		own()
		out.Align(4)
		out.Label(w.tableLabel(i))
		for _, b := range targets {
			entry := mc.Address(blockLabel(b))
			if w.options.RelativeTables {
				entry.Sub = w.tableLabel(i)
			}
			out.Data(4, entry)
		}
	}
	for i, c := range f.Constants {
		// The linker merges equal constants in .rodata.cst4 to .rodata.cst32.
		size := len(c.Data)
		hasMergedSection := bits.OnesCount(uint(size)) == 1 && size >= 4 && size <= 32
		if hasMergedSection && int(c.Align) <= size {
			spec := mc.Conventional(".rodata.cst" + strconv.Itoa(size))
			spec.Flags, spec.EntSize = spec.Flags|elf.SHF_MERGE, uint64(size)
			out.Switch(spec)
			out.Align(int64(size))
		} else {
			own()
			out.Align(int64(max(c.Align, 1)))
		}
		out.Label(w.constantLabel(i))
		out.Text(c.Data)
	}
}

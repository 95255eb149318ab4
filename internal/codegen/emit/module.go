// Package emit turns final machine IR for RISC-V, and the module around it, into an object file or
// into assembly text.
//
// Workers turn each function into a part, in any order and at the same time. Finish makes one more
// part for the module's data and joins them all in the module's order, so the result does not depend
// on timing. Everything is written once, to an output, of which there is one kind for each result.
package emit

import (
	"path"
	"strconv"
	"sync"

	"rivet/internal/binary/mc"
	"rivet/internal/codegen/debuginfo"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Options say what to make of a module.
type Options struct {
	Set      *isa.Set
	ABI      string
	Assembly bool // text rather than an object
	PIC      bool
	// RelativeTables makes each 4-byte entry of a jump table the distance from the table to the
	// target. Otherwise it is the target's address.
	RelativeTables                 bool
	FunctionSections, DataSections bool
	NoRelax                        bool
	IncludeDirs                    []string // for .include and .incbin in inline assembly
}

// Emitter gathers the functions of a module.
type Emitter struct {
	module    *ir.Module
	options   Options
	encoder   *mc.Encoder
	constants *mc.Constants
	// namedSections holds the flags that suit everything the program puts in a section of its own.
	namedSections map[string]mc.SectionSpec
	unwinds       bool // some function needs .eh_frame
	// aligner pads code. It can do so by halfwords if any code in the section is compressed.
	aligner *mc.Encoder
	variant bool // it was made by For

	*finished
}

// finished holds the functions that have been emitted.
type finished struct {
	mu        sync.Mutex
	functions map[ir.Sym]*part
}

// New returns an emitter for a module whose variables and functions are all declared.
func New(m *ir.Module, o Options) *Emitter {
	e := &Emitter{module: m, options: o, encoder: mc.NewEncoder(o.Set), finished: &finished{functions: map[ir.Sym]*part{}}}
	e.encoder.Relax, e.encoder.Compiled = !o.NoRelax, true
	e.constants, e.aligner = mc.NewConstants(e.encoder), e.encoder
	e.namedSections = map[string]mc.SectionSpec{}
	for g := range m.Globals() {
		if isDefined(g) && g.Section != "" {
			e.noteNamedSection(g)
		}
		e.unwinds = e.unwinds || isDefined(g) && g.Kind == ir.GlobalFunc && mayUnwind(g)
	}
	return e
}

// For returns an emitter for those functions of the module that are compiled for another set of
// instructions. What it emits is part of what e finishes.
func (e *Emitter) For(set *isa.Set) *Emitter {
	if set == e.options.Set {
		return e
	}
	v := *e
	v.options.Set, v.encoder, v.variant = set, mc.NewEncoder(set), true
	// The linker compresses whatever it relaxes, if the object as a whole allows that.
	v.encoder.Relax, v.encoder.Compiled = e.encoder.Relax && v.encoder.Compress == e.encoder.Compress, true
	if v.constants = mc.NewConstants(v.encoder); !e.encoder.Compress {
		v.aligner = v.encoder
	}
	return &v
}

func isDefined(g *ir.Global) bool { return g.Defined && g.Linkage != ir.AvailableExternally }

func mayUnwind(g *ir.Global) bool {
	return g.Attrs&ir.FuncNoUnwind == 0 || g.Attrs&ir.FuncUnwindTable != 0
}

// BlockLabel returns the name by which inline assembly in a function reaches one of its blocks.
func BlockLabel(function ir.Sym, b mir.Block) string {
	return string(appendLabelName(nil, function, int(b)))
}

const labelPrefix = ".LBB"

func appendLabelName(text []byte, owner ir.Sym, n int) []byte {
	text = strconv.AppendInt(append(text, labelPrefix...), int64(owner), 10)
	return strconv.AppendInt(append(text, '_'), int64(n), 10)
}

// Finish returns the object file or the assembly text.
func (e *Emitter) Finish() ([]byte, error) {
	var parts []*part
	for g := range e.module.Globals() {
		if p := e.functions[g.Sym]; p != nil {
			parts = append(parts, p)
		}
	}
	out := e.newOutput()
	out.begin(ir.NoSym, 0)
	if err := e.writeGlobals(out, parts); err != nil {
		return nil, err
	}
	e.writeInitializers(out, ".init_array", e.module.Ctors)
	e.writeInitializers(out, ".fini_array", e.module.Dtors)
	e.writeDebugInfo(out, parts)
	out.Switch(mc.Conventional(".note.GNU-stack"))
	parts = append(parts, out.end())
	if e.options.Assembly {
		return e.joinText(parts), nil
	}
	return e.joinObject(parts)
}

// stackAlignment returns the alignment of the stack pointer under the ABI.
func (e *Emitter) stackAlignment() uint64 {
	switch e.options.ABI {
	case "ilp32e":
		return 4
	case "lp64e":
		return 8
	}
	return 16
}

// sourceFiles returns the files of the line table. They count from 1, as DWARF 4 has it.
func (e *Emitter) sourceFiles() []mc.SourceFile {
	if e.module.Debug == nil || len(e.module.Debug.Files) == 0 {
		return nil
	}
	files := make([]mc.SourceFile, 1)
	for _, f := range e.module.Debug.Files {
		// A debugger knows the directory of the compilation, and an absolute name needs none.
		if f.Directory == e.module.Debug.Files[0].Directory || path.IsAbs(f.Name) {
			f.Directory = ""
		}
		files = append(files, mc.SourceFile{Directory: f.Directory, Name: f.Name})
	}
	return files
}

func (e *Emitter) writeDebugInfo(out output, parts []*part) {
	debug := e.module.Debug
	if debug == nil || len(debug.Files) == 0 {
		return
	}
	functions := make([]debuginfo.Code, len(parts))
	for i, p := range parts {
		borrowed := make([]mc.Symbol, len(p.marks))
		label := func(position int) mc.Symbol {
			if borrowed[position] == 0 {
				borrowed[position] = out.borrow(p, p.marks[position])
			}
			return borrowed[position]
		}
		code := mc.Range{Start: out.borrow(p, p.code.Start), End: out.borrow(p, p.code.End)}
		functions[i] = debuginfo.Code{Range: code, Function: p.debug, Label: label}
	}
	debuginfo.Write(out, e.module, e.options.Set.XLEN, functions)
}

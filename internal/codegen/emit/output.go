package emit

import (
	"debug/elf"
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
	"rivet/internal/codegen/debuginfo"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// output takes what an assembler's directives and instructions would say, one part at a time.
//
// A positive mc.Symbol is an ir.Sym. A negative one is a label of the part, numbered by localLabel.
type output interface {
	debuginfo.Output

	// begin starts the part of a function, or of the module for NoSym, with some labels made already.
	begin(owner ir.Sym, labels int)
	end() *part
	// borrow returns a label for a place that another part has labelled.
	borrow(from *part, label mc.Symbol) mc.Symbol
	// blame names the line of IR from which the following comes.
	blame(line int32)

	// declare gives a global that the part defines its binding, visibility, type and size.
	declare(g *ir.Global, size mc.Value)
	assign(g *ir.Global, v mc.Value)
	zeros(count int64)

	// pushTarget and popTarget enclose code for another set of instructions than the module's.
	pushTarget(e *mc.Encoder)
	popTarget()
	// pushOptions and popOptions enclose code in which compressing or relaxing is switched off, if false.
	pushOptions(compress, relax bool)
	popOptions()
	alignCode(bytes int64)
	// instr reports whether the instruction allows the values. If not, it writes nothing.
	instr(in *isa.Instr, values *isa.Values) bool
	symbolic(in *isa.Instr, values *isa.Values, operand int, m mc.Modifier, v mc.Value) error
	addThreadPointer(values *isa.Values, v mc.Value)
	call(rd, via int64, target mc.Value)
	inline(text string)
	cfi(mc.CFI)
	loc(mc.Loc)
}

func (e *Emitter) newOutput() output {
	if e.options.Assembly {
		return &textOutput{emitter: e}
	}
	return &objectOutput{encoder: e.encoder, aligner: e.aligner}
}

// part is the output for one function, or for the rest of the module.
type part struct {
	owner  ir.Sym
	labels int
	code   mc.Range // of a function
	blocks []ir.Sym // the labels of blocks that it defines
	debug  *debuginfo.Function
	marks  []mc.Symbol // by position

	// In an object.
	pieces       []piece
	declarations []declaration
	borrowed     []borrowing
	target       *mc.Encoder // if it differs from the module's
	asmJumps     bool        // inline assembly names its labels
	symbols      []mc.Symbol // the unit's symbol for each label, while the parts are joined

	// As text.
	text      []byte
	externals []*ir.Global // the undefined symbols that it uses and that need a directive
	nonStock  bool         // it has an instruction that only Rivet knows
}

func localLabel(n int) mc.Symbol { return mc.Symbol(^n) }

// NewLabel returns a new label of the part.
func (p *part) NewLabel() mc.Symbol {
	p.labels++
	return localLabel(p.labels - 1)
}

func address(sym ir.Sym) mc.Value { return mc.Address(mc.Symbol(sym)) }

// symbolName returns the name of a global in the object.
func symbolName(g *ir.Global) string {
	if name, verbatim := strings.CutPrefix(g.Name, "\x01"); verbatim {
		return name
	}
	if g.Linkage == ir.Private || g.Kind == ir.GlobalLabel {
		return ".L" + g.Name
	}
	return g.Name
}

func binding(g *ir.Global) elf.SymBind {
	switch g.Linkage {
	case ir.Internal, ir.Private:
		return elf.STB_LOCAL
	case ir.Weak, ir.WeakODR, ir.LinkOnce, ir.LinkOnceODR, ir.ExternWeak:
		return elf.STB_WEAK
	}
	return elf.STB_GLOBAL
}

// otherField returns the st_other of a global.
func otherField(g *ir.Global) uint8 {
	other := uint8([...]elf.SymVis{ir.Hidden: elf.STV_HIDDEN, ir.Protected: elf.STV_PROTECTED}[g.Visibility])
	if g.Kind == ir.GlobalFunc && g.Sig.Conv == ir.ConvVector {
		other |= obj.VariantCC
	}
	return other
}

// symbolType returns the type of a defined global. An alias takes that of its target.
func symbolType(g *ir.Global) elf.SymType {
	switch g.Kind {
	case ir.GlobalFunc:
		return elf.STT_FUNC
	case ir.GlobalVar:
		return elf.STT_OBJECT
	}
	return elf.STT_NOTYPE
}

// Package llvm reads the text form of LLVM 22's IR straight into package ir, and prints it back.
//
// Parse scans only the top level of a file: it jumps over function bodies and metadata, and notes where they are.
// A body is parsed and verified when ir.Module.Load asks for it, by any number of goroutines at once.
package llvm

import (
	"strings"
	"sync"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
)

// The limits on input, beside those of ir.Type.
const (
	MaxFileSize    = 1<<31 - 1
	MaxNesting     = 256     // of types and of constants
	MaxInitializer = 1 << 30 // bytes of one variable, up to its last that is not zero
	MaxTypeSize    = 1<<63 - 1<<32
)

// Options say what Parse reads.
type Options struct {
	Debug      bool // read source locations into Module.Debug, if the file has them
	AnyTarget  bool // accept IR for another target, which can then be transformed and printed, but not compiled
	Prefetches bool // keep calls of llvm.prefetch, which are otherwise dropped as hints
	XLEN       int  // the pointer width for a file that names no target; 0 means 64
}

// unit is what is known of a file. After Parse it does not change.
type unit struct {
	module     *ir.Module
	options    Options
	types      map[string]*namedType
	groups     map[int64]funcAttrs
	symbols    []symbol // by ir.Sym
	nodes      []int32  // where each numbered metadata node starts, or 0
	farNodes   map[int64]int32
	namedNodes map[string]int
	files      map[int]int32          // from where a DIFile starts to its index in Debug.Files
	entries    map[int]*ir.DebugEntry // by where their nodes start
	labels     map[labelKey]ir.Sym

	oddPointers map[int]int // the width, by address space, of pointers that have neither 32 nor 64 bits
	foreign     bool        // the module is for another target
	typesClosed bool        // every named type is in types
	parsers     sync.Pool
}

// symbol is what the text says of a global beyond ir.Global.
type symbol struct {
	value       int   // where the initialiser, the aliasee or the body starts
	line        int32 // of a body's opening brace
	valueType   ir.Type
	params      int     // where a function's parameter list starts
	attrs       int     // where its attributes start
	forbidden   *string // the message of its attribute "dontcall-error"
	personality int
	subprogram  int   // where the reference to its DISubprogram stands
	variables   []int // likewise for its DIGlobalVariableExpressions
	intrinsic   intrinsic
	labels      []labelUse
}

// parser reads one part of a unit at a time.
type parser struct {
	scanner
	*unit
	body
	bodyDebug

	pointer     ir.Type // into address space 0
	typeCache   map[string]ir.Type
	scopeFiles  map[int]int32
	likelihoods map[int]ir.Likelihood // by where a node of branch weights starts
	unrollHints map[int]bool          // whether a loop's hint forbids unrolling, by where it starts
	lineAt      int                   // the offset up to which newlines are counted
	line        int32
}

// topLevel is the state of the one serial scan.
type topLevel struct {
	*parser
	braces        braceFinder
	special       map[string]symbol // llvm.used and the like, which are not variables
	plainComdats  map[string]bool   // those that are never merged
	typeOrder     []*namedType
	fileNodes     []int
	entryNodes    []int
	patchable     bool       // the variable at hand is externally_initialized
	attached      []string   // the metadata of the symbol at hand, if the module is foreign
	started       bool       // the layout is in use
	kept          ir.Foreign // only with Options.AnyTarget
	vectorLengths [2]int64   // the least and the greatest vscale that all functions allow; 0 if any will do
	dwarfVersion  int
}

// Parse reads a module. Its functions are parsed when they are loaded, so an error in a body comes from Module.Load.
func Parse(name, text string, options Options) (m *ir.Module, err error) {
	source := diag.NewSource(name, text)
	if err := checkFormat(source); err != nil {
		return nil, err
	}
	if options.XLEN == 0 {
		options.XLEN = 64
	}
	u := &unit{
		module: ir.NewModule(source, plainLayout(options.XLEN)), options: options, symbols: make([]symbol, 1),
		types: map[string]*namedType{}, groups: map[int64]funcAttrs{}, farNodes: map[int64]int32{},
		namedNodes: map[string]int{}, labels: map[labelKey]ir.Sym{},
	}
	u.module.Loader = u.load
	t := topLevel{parser: u.newParser(), special: map[string]symbol{}, plainComdats: map[string]bool{}}

	t.kept = ir.Foreign{Attributes: map[ir.Sym]string{}, Metadata: map[ir.Sym]string{}}

	defer catch(&err)
	for t.seek(0); t.pos < len(t.text); {
		start := t.pos
		const keptStarts = "!%a" // metadata, named types and "attributes"
		if t.entity(); options.AnyTarget && strings.IndexByte(keptStarts, t.text[start]) >= 0 {
			t.kept.Lines = append(t.kept.Lines, strings.TrimSpace(t.text[start:t.pos]))
		}
	}
	t.finish()
	return u.module, nil
}

func checkFormat(source *diag.Source) error {
	pos, text := diag.Pos{File: source.Name}, source.Text
	switch {
	case len(text) > MaxFileSize:
		return diag.Errorf(pos, "the file is larger than the limit of 2 GiB")
	case strings.HasPrefix(text, "BC\xc0\xde"), strings.HasPrefix(text, "\xde\xc0\x17\x0b"):
		return diag.Errorf(pos, "this is LLVM bitcode, and Rivet reads IR as text").
			Notef("convert it with llvm-dis-22, or emit text with clang -S -emit-llvm or rustc --emit=llvm-ir")
	}
	return nil
}

func (u *unit) newParser() *parser {
	source := u.module.Source
	return &parser{
		scanner: scanner{source: source, text: source.Text}, unit: u, line: 1, pointer: u.module.Layout.Ptr(0),
		typeCache: map[string]ir.Type{}, scopeFiles: map[int]int32{}, likelihoods: map[int]ir.Likelihood{}, unrollHints: map[int]bool{},
	}
}

// currentLine returns the line of the next token, which lies no earlier than when it was last called.
func (p *parser) currentLine() int32 {
	p.line += int32(strings.Count(p.text[p.lineAt:p.pos], "\n"))
	p.lineAt = p.pos
	return p.line
}

func (t *topLevel) entity() {
	switch t.peek() {
	case '!':
		t.metadataDefinition()
	case '%':
		t.typeDefinition()
	case '@':
		t.started = true
		t.variable()
	case '$':
		t.comdat()
	case '^':
		t.seek(t.lineEnd(t.pos)) // a summary for link-time optimisation
	default:
		t.keywordEntity()
	}
}

func (t *topLevel) keywordEntity() {
	switch word := t.peekWord(); word {
	case "define", "declare":
		t.started = true
		t.skip(word)
		t.function(word == "define")
	case "attributes":
		t.skip(word)
		t.attributeGroup()
	case "source_filename":
		t.skip(word)
		t.expect('=')
		t.module.SourceName = t.string()
	case "target":
		t.skip(word)
		t.target()
		t.pointer = t.module.Layout.Ptr(0)
	case "module":
		t.skip(word)
		t.expectWord("asm")
		var asm strings.Builder
		for asm.WriteString(t.string() + "\n"); t.acceptWord("module"); asm.WriteString(t.string() + "\n") {
			t.expectWord("asm")
		}
		t.module.Asm += asm.String()
	case "uselistorder", "uselistorder_bb":
		t.seek(t.lineEnd(t.pos))
	default:
		panic(t.unexpected("a function, a variable, a type or metadata"))
	}
}

func (t *topLevel) comdat() {
	name := t.name('$')
	t.expect('=')
	t.expectWord("comdat")
	switch at, kind := t.pos, t.word(); kind {
	case "any":
	case "nodeduplicate":
		t.plainComdats[name] = true
	default:
		t.failAt(at, "ELF has no comdat of the kind %q", kind)
	}
}

// finish reads what may refer to things that stand later in the file.
func (t *topLevel) finish() {
	for _, named := range t.typeOrder {
		t.resolve(named)
	}
	t.typesClosed = true
	t.findLabels()
	t.moduleFlags()
	t.startBody(ir.NewFunc(t.module, ir.NoSym), 0)
	for sym := ir.Sym(1); int(sym) < len(t.symbols); sym++ {
		g := t.module.Global(sym)
		if t.plainComdats[g.Comdat] {
			g.Comdat = ""
		}
		switch {
		case g.Kind == ir.GlobalFunc:
			t.finishFunction(g)
		case g.Kind == ir.GlobalAlias:
			t.finishAlias(g)
		case g.Kind == ir.GlobalVar && g.Defined:
			t.seek(t.symbols[sym].value)
			t.initializer(g, t.symbols[sym].valueType, 0)
			t.finishVariable(g)
		}
	}
	t.flattenAliases()
	t.specialVariables()
	t.recordVectorLengths()
	if t.foreign {
		t.module.Foreign = &t.kept
	} else if t.module.Arch == "" {
		t.module.Arch = sharedArch(t.module)
	}
	if t.options.Debug {
		t.debugInfo()
	}
}

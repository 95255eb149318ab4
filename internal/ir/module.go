package ir

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"rivet/internal/base/diag"
)

// Sym is a global symbol of a module.
type Sym int32

// NoSym is the absence of a symbol.
const NoSym Sym = 0

// Attr qualifies a parameter, an argument or a result.
type Attr uint16

// The attributes.
const (
	AttrSExt Attr = 1 << iota
	AttrZExt
	AttrByVal // a pointer to Param.Size bytes that the callee gets a copy of
	AttrSRet
	AttrNest
	AttrNoAlias
	AttrInReg   // only for printing
	AttrPairLow // the first of two register-sized halves of one value, whose alignment is Param.Align
)

// Param is a parameter, an argument or a result.
type Param struct {
	Type  Type
	Attr  Attr
	Align uint8 // log2
	Size  int64
}

// Conv is a calling convention.
type Conv uint8

// The conventions.
const (
	ConvC Conv = iota
	ConvFast
	ConvVector  // passes vectors in registers, and keeps some of those
	ConvForeign // and above: those of other targets, which are only printed
)

// Signature is the type of a function or of one call.
type Signature struct {
	Result   Param
	Params   []Param
	Fixed    int // how many of Params are named; in a call, the variadic arguments follow
	Variadic bool
	Conv     Conv
}

// GlobalKind says what a symbol names.
type GlobalKind uint8

// The kinds of symbol.
const (
	GlobalFunc GlobalKind = iota
	GlobalVar
	GlobalAlias // another name for Target plus Offset
	GlobalLabel // a block of the function Target; see BlockData.Label
)

// Linkage is LLVM's linkage.
type Linkage uint8

// The linkages. The ODR forms promise that all definitions are the same.
const (
	External Linkage = iota
	Internal
	Private
	Weak
	WeakODR
	LinkOnce
	LinkOnceODR
	Common
	ExternWeak
	AvailableExternally
)

// IsLocal reports whether other modules cannot name the symbol.
func (l Linkage) IsLocal() bool { return l == Internal || l == Private }

// Visibility is ELF's symbol visibility.
type Visibility uint8

// The visibilities.
const (
	DefaultVisibility Visibility = iota
	Hidden
	Protected
)

// TLSModel says whether a variable is thread-local, and how it may be reached.
type TLSModel uint8

// The models.
const (
	NotThreadLocal TLSModel = iota
	GeneralDynamic
	LocalDynamic
	InitialExec
	LocalExec
)

// FuncAttr is a set of a function's attributes.
type FuncAttr uint32

// The attributes that code generation heeds.
const (
	FuncNoUnwind FuncAttr = 1 << iota
	FuncUnwindTable
	FuncNoReturn
	FuncReturnsTwice
	FuncNoInline
	FuncAlwaysInline
	FuncOptNone
	FuncOptSize
	FuncMinSize
	FuncCold
	FuncNaked
	FuncFramePointer
	FuncNoJumpTables
	FuncNoTailCalls
	FuncStackProtect
	FuncStackProtectAlways // even if it has no stack object
	FuncNoBuiltins         // the functions that it calls may not be the C library's
)

// Reloc is a place in an initialiser that holds Sym + Addend - Minus.
type Reloc struct {
	Offset     int64
	Addend     int64
	Sym, Minus Sym
	Size       uint8 // in bytes
}

// Global is a function, a variable, an alias or a label.
type Global struct {
	Name        string
	Sym         Sym
	Kind        GlobalKind
	Linkage     Linkage
	Visibility  Visibility
	Defined     bool
	DSOLocal    bool
	UnnamedAddr bool
	Retain      bool  // listed in llvm.used
	Align       uint8 // log2
	Space       int
	Section     string
	Comdat      string
	Line        int32
	removed     bool

	// Variables. Data may be shorter than Size, and the rest is zero.
	Constant bool
	InBSS    bool // its named Section is to take no room in the file
	TLS      TLSModel
	Size     int64
	Data     []byte
	Relocs   []Reloc // by rising offset

	// Members are the variables that lie within this one, if it is an anchor; see opt.AnchorVariables.
	Members []Sym

	// Aliases, labels and the members of anchors.
	Target Sym
	Offset int64

	// Functions.
	Sig         Signature
	Attrs       FuncAttr
	Features    string // "target-features"
	Interrupt   string // "interrupt"
	Personality Sym
	Body        *Func // nil until loaded for good; see Module.Load
	BodySize    int   // an estimate of the work to compile it, in bytes of input
}

// IsOwnVariable reports whether g names memory that no other symbol does, but for an anchor. A linker script or an alias
// in another module may give a declared one any address.
func (g *Global) IsOwnVariable() bool {
	return g.Kind == GlobalVar && g.Defined && (g.Linkage == External || g.Linkage.IsLocal())
}

// Initializer is an entry of llvm.global_ctors or llvm.global_dtors.
type Initializer struct {
	Priority   int
	Func, Data Sym
}

// SourceLoc is a place in the program that the IR was made from.
type SourceLoc struct {
	File         int32 // indexes Debug.Files
	Line, Column int32
	Scope        int32 // indexes FuncDebug.Scopes
}

// SourceFile is a file of that program.
type SourceFile struct{ Directory, Name string }

// Subprogram is what the source says of a function.
type Subprogram struct {
	Name string
	At   SourceLoc
}

// Debug is a module's debug information.
type Debug struct {
	Producer    string
	Language    int          // a DW_LANG constant
	Version     int          // of DWARF
	Files       []SourceFile // the first is the compile unit's
	Locs        []SourceLoc  // indexed by Inst.Line; a zero Line means none
	Subprograms map[Sym]Subprogram
	Unit        *DebugEntry // with the types, variables and functions below it
}

// Loc returns the source of the instructions from a line of IR. A nil d knows none.
func (d *Debug) Loc(line int32) SourceLoc {
	if d == nil || int(line) >= len(d.Locs) {
		return SourceLoc{}
	}
	return d.Locs[line]
}

// Foreign is the text of a module for another target that Rivet does not read, but prints again.
type Foreign struct {
	Lines                []string       // named types, attribute groups and metadata
	Attributes, Metadata map[Sym]string // as they stand in a symbol's declaration
}

// Module is a translation unit. One goroutine builds it; after that several may load and compile
// its functions, and they may add symbols only by Declare.
type Module struct {
	Source      *diag.Source // the input; Inst.Line counts its lines
	SourceName  string       // LLVM's source_filename
	Triple      string
	DataLayout  string
	Layout      Layout
	Arch        string // the -march string that the input names, if any
	ABI         string
	PIC         bool
	CodeModel   string
	SmallData   int64 // the largest variable that goes in .sdata
	ZerosInData bool  // no variable goes in .bss for being zero
	Asm         string
	Ctors       []Initializer
	Dtors       []Initializer
	Debug       *Debug
	Foreign     *Foreign // nil unless the module is for another target

	// Loader parses the body of g into f, which is freshly reset. It is safe for concurrent use.
	Loader func(g *Global, f *Func) error

	globals []*Global // globals[NoSym] is nil
	byName  map[string]*Global

	mu       sync.RWMutex
	declared []*Global // numbered from firstDeclared, in an order that depends on timing
	lateName map[string]*Global
}

const firstDeclared = 1 << 30

// NewModule returns an empty module.
func NewModule(source *diag.Source, layout Layout) *Module {
	return &Module{Source: source, Layout: layout, globals: []*Global{nil}, byName: map[string]*Global{}, lateName: map[string]*Global{}}
}

// Add adds a symbol, whose name must be new, and sets its Sym.
func (m *Module) Add(g *Global) *Global {
	g.Sym = Sym(len(m.globals))
	m.globals = append(m.globals, g)
	m.byName[g.Name] = g
	return g
}

// Declare returns the symbol with the name of g, and adds g if there is none. It is safe for
// concurrent use, so the number of such a symbol must not show in any output.
func (m *Module) Declare(g Global) *Global {
	if known := m.Lookup(g.Name); known != nil {
		return known
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.lateName[g.Name]; known != nil {
		return known
	}
	added := new(g)
	added.Sym = firstDeclared + Sym(len(m.declared))
	m.declared = append(m.declared, added)
	m.lateName[g.Name] = added
	return added
}

// Remove frees the name of g, to which nothing may refer any more, and leaves it out of Globals.
// Like Add, it is for the goroutine that builds the module.
func (m *Module) Remove(g *Global) {
	g.removed = true
	delete(m.byName, g.Name)
	delete(m.lateName, g.Name)
}

// Lookup returns the symbol with a name, or nil.
func (m *Module) Lookup(name string) *Global {
	if g := m.byName[name]; g != nil {
		return g
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.lateName[name]
}

// Global returns what a symbol stands for.
func (m *Module) Global(sym Sym) *Global {
	if sym < firstDeclared {
		return m.globals[sym]
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.declared[sym-firstDeclared]
}

// Globals yields the added symbols in order, then the declared ones by name.
func (m *Module) Globals() iter.Seq[*Global] {
	return func(yield func(*Global) bool) {
		for i := 1; i < len(m.globals); i++ {
			if g := m.globals[i]; !g.removed && !yield(g) {
				return
			}
		}
		m.mu.RLock()
		declared := slices.Clone(m.declared)
		m.mu.RUnlock()
		slices.SortFunc(declared, func(a, b *Global) int { return strings.Compare(a.Name, b.Name) })
		for _, g := range declared {
			if !g.removed && !yield(g) {
				return
			}
		}
	}
}

// Load fills f with the body of the defined function g. Changing f leaves the module as it was.
func (m *Module) Load(g *Global, f *Func) error {
	if g.Body != nil {
		f.CopyFrom(g.Body)
		return nil
	}
	f.Reset(m, g.Sym)
	// Growing by steps would copy a large function many times. The workloads have 40 to 65 bytes for each value at first.
	const bytesPerValue, mostValues = 36, 1 << 22
	if values := min(g.BodySize/bytesPerValue, mostValues); values > cap(f.Insts) {
		f.Insts, f.operands = append(make([]Inst, 0, values), f.Insts...), make([]Value, 0, 2*values)
	}
	return m.Loader(g, f)
}

// LoadAll gives every defined function its Body, for passes that work on the module as a whole.
func (m *Module) LoadAll() error {
	for g := range m.Globals() {
		if g.Kind != GlobalFunc || !g.Defined || g.Body != nil {
			continue
		}
		f := new(Func)
		if err := m.Load(g, f); err != nil {
			return err
		}
		g.Body = f
	}
	return nil
}

// Errorf returns an error at the line of input that v came from, or else at that of the function.
func (f *Func) Errorf(v Value, format string, args ...any) *diag.Diagnostic {
	m := f.Module
	if m == nil || m.Source == nil {
		return diag.Errorf(diag.Pos{}, format, args...)
	}
	g, line := m.Global(f.Sym), f.Insts[v].Line
	if line == 0 && g != nil {
		line = g.Line
	}
	d := m.Source.LineErrorf(int(line), format, args...)
	if g != nil {
		d.Notef("in function %s", g.Name)
	}
	if at := m.Debug.Loc(line); at.Line != 0 {
		d.Notef("from %s:%d", m.Debug.Files[at.File].Name, at.Line)
	}
	return d
}

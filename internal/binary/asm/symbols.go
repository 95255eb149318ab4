package asm

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
)

// symbol returns the symbol with a name, and notes where it was first met.
func (a *Assembler) symbol(name string) mc.Symbol {
	s := a.Unit.Named(name)
	if info := a.Unit.Info(s); info.Origin == 0 {
		info.Origin = a.out.Origin
	}
	return s
}

func (a *Assembler) namedSymbol() mc.Symbol { return a.symbol(a.symbolName("a symbol")) }

// claim checks that a symbol about to be defined is not so already.
func (a *Assembler) claim(s mc.Symbol) {
	if info := a.Unit.Info(s); a.Unit.Defined(s) {
		d := a.errorAt(a.start, "%s is already defined", info.Name)
		a.abandon(d.Notef("the first definition is at %s", a.diagnose(mc.Problem{Origin: info.Origin}).Pos))
	}
	a.Unit.Info(s).Origin = a.out.Origin
}

func (a *Assembler) label(name string) {
	s := a.Unit.Named(name)
	if a.out.IsAt(s) {
		return // said twice, as macros that make stubs do
	}
	a.claim(s)
	a.out.Label(s)
}

// assign reads the value of a symbol.
func (a *Assembler) assign(name string, again bool) {
	v := a.expression()
	if name == "." {
		a.out.Org(v, 0)
		return
	}
	s := a.symbol(name)
	if !again || !a.Unit.Assigned(s) || a.equations[name] != "" {
		a.claim(s)
	}
	a.Unit.Assign(s, v)
}

// equate reads the expression of a symbol that is evaluated anew at each later use.
func (a *Assembler) equate(name string) {
	start := a.at
	a.assign(name, false)
	a.equations[name] = a.text[start:a.at]
}

// reevaluate reads the expression of an equated symbol, in place of its name.
func (a *Assembler) reevaluate(name, text string) mc.Value {
	a.spend(1, len(text))
	if a.depth() >= maxNesting {
		a.failAt(a.start, "%s is defined in terms of itself, or of more than %d others", name, maxNesting)
	}
	outer := a.scanner
	defer func() { a.scanner = outer }()
	in := &input{text: text, depth: a.depth() + 1, expansion: "the definition of " + name, site: a.origin(a.start)}
	a.scanner = scanner{input: in, text: text, nest: a.nest}
	return a.binary(1)
}

// numberedLabel is a label such as 1:, which may be defined many times.
type numberedLabel struct {
	last, next mc.Symbol
	wanted     mc.Origin // where next was first referred to
}

func (a *Assembler) numberedEntry(n int64) *numberedLabel {
	if a.numbered[n] == nil {
		a.numbered[n] = &numberedLabel{}
	}
	return a.numbered[n]
}

func (a *Assembler) numberedLabel() {
	_, n := a.digits()
	if !a.accept(':') {
		a.at = a.start
		a.expected("a label, an instruction or a directive")
	}
	l := a.numberedEntry(int64(n))
	if l.last, l.next = l.next, 0; l.last == 0 {
		l.last = a.Unit.NewLabel()
	}
	a.out.Label(l.last)
}

func (a *Assembler) numberedReference(at int, n int64, forward bool) mc.Symbol {
	l := a.numberedEntry(n)
	if !forward {
		if l.last == 0 {
			a.failAt(at, "no label %d: comes before this", n)
		}
		return l.last
	}
	if l.next == 0 {
		l.next, l.wanted = a.Unit.NewLabel(), a.origin(at)
	}
	return l.next
}

func (a *Assembler) checkNumberedLabels() {
	for _, n := range slices.Sorted(maps.Keys(a.numbered)) {
		cutShort := a.stopped && a.errors > 0 // the label may lie in the part that was not read
		if l := a.numbered[n]; l.next != 0 && a.errors < maxDiagnostics && !cutShort {
			a.report(a.diagnose(mc.Problem{Origin: l.wanted, Message: fmt.Sprintf("no label %d: comes after this", n)}))
		}
	}
}

func (a *Assembler) bind(bind elf.SymBind) {
	a.list(func() {
		info := a.Unit.Info(a.namedSymbol())
		if bind != elf.STB_GLOBAL || info.Bind == elf.STB_LOCAL { // .globl leaves a weak symbol weak
			info.Bind = bind
		}
		info.Declared = true
	})
}

func (a *Assembler) visibility(v elf.SymVis) {
	a.list(func() {
		info := a.Unit.Info(a.namedSymbol())
		info.Other = info.Other&obj.VariantCC | uint8(v)
	})
}

// typeName reads a word such as @function, %function or "function".
func (a *Assembler) typeName() string {
	if c := a.next(); c == '@' || c == '%' {
		a.at++
	}
	return lower(a.symbolName("a type, such as @function or @progbits"))
}

func (a *Assembler) symbolType() {
	s := a.namedSymbol()
	a.accept(',')
	a.skipSpace()
	at, info := a.at, a.Unit.Info(s)
	switch strings.TrimPrefix(a.typeName(), "stt_") {
	case "function", "func":
		info.Type = elf.STT_FUNC
	case "object", "common":
		info.Type = elf.STT_OBJECT
	case "tls_object", "tls":
		info.Type = elf.STT_TLS
	case "notype":
		info.Type = elf.STT_NOTYPE
	case "gnu_indirect_function", "gnu_ifunc":
		info.Type = elf.STT_GNU_IFUNC
	case "gnu_unique_object":
		info.Type, info.Bind, info.Declared = elf.STT_OBJECT, obj.BindUnique, true
	default:
		a.failAt(at, "unknown type of symbol; the usual ones are @function and @object")
	}
}

func (a *Assembler) symbolSize() {
	s := a.namedSymbol()
	a.expect(',')
	size := a.expression()
	a.Unit.Info(s).Size = size
}

// common reads .comm or .lcomm. A local symbol gets its space at once.
func (a *Assembler) common(local bool) {
	s := a.namedSymbol()
	a.expect(',')
	size, align := a.constantIn("the size", 0, mc.MaxZeroSize), int64(1)
	for align < 16 && 2*align <= size {
		align *= 2
	}
	if a.accept(',') {
		align = a.alignment()
	}
	info := a.Unit.Info(s)
	if info.Common != 0 && !local { // tentative definitions may repeat
		info.Size.Const, info.Common = max(info.Size.Const, size), max(info.Common, align)
		return
	}
	a.claim(s)
	info.Size, info.Type = mc.Const(size), elf.STT_OBJECT
	if !local && (!info.Declared || info.Bind != elf.STB_LOCAL) {
		info.Bind, info.Common = elf.STB_GLOBAL, align
		return
	}
	bss := a.Unit.Section(mc.Conventional(".bss"))
	bss.Align(align, 0, align)
	bss.Label(s)
	bss.Fill(size, 0)
}

// weakReference reads .weakref, whose alias refers to a target without requiring it.
func (a *Assembler) weakReference() {
	alias := a.namedSymbol()
	a.expect(',')
	target := a.namedSymbol()
	a.claim(alias)
	a.Unit.Assign(alias, mc.Address(target))
	a.weakTargets = append(a.weakTargets, target)
}

func (a *Assembler) weakenTargets() {
	for _, s := range a.weakTargets {
		if info := a.Unit.Info(s); !a.Unit.Defined(s) && !info.Declared {
			info.Bind = elf.STB_WEAK
		}
	}
}

// symbolVersion reads .symver. Versions matter only to shared libraries, but the default one, after "@@",
// also gives its symbol the plain name.
func (a *Assembler) symbolVersion() {
	target := a.namedSymbol()
	a.expect(',')
	name, _, isDefault := strings.Cut(strings.Trim(a.restOfStatement(), " \t\""), "@@")
	if isDefault && name != a.Unit.Info(target).Name {
		a.failAt(a.start, ".symver cannot give a symbol another name; use .set and .globl to define %s", name)
	}
}

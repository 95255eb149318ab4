package emit

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
	"rivet/internal/ir"
)

// isFar reports whether the linker is to place a variable above 4 GiB.
func (e *Emitter) isFar(g *ir.Global) bool {
	return g.Space == ir.FarSpace && e.module.Layout.FarBits > e.module.Layout.PointerBits
}

func isCommon(g *ir.Global) bool {
	return g.Linkage == ir.Common && g.TLS == ir.NotThreadLocal && g.Space == 0
}

func isZero(g *ir.Global) bool {
	return len(g.Relocs) == 0 && len(bytes.TrimLeft(g.Data, "\x00")) == 0
}

// isString reports whether the linker may merge a variable with equal strings.
func isString(g *ir.Global) bool {
	text := bytes.TrimSuffix(g.Data, []byte{0})
	return g.Constant && g.UnnamedAddr && g.Linkage == ir.Private && g.Align == 0 && len(g.Relocs) == 0 &&
		g.Size == int64(len(text))+1 && bytes.IndexByte(text, 0) < 0
}

// noteNamedSection widens the flags of the section that a global names, to suit it.
func (e *Emitter) noteNamedSection(g *ir.Global) {
	spec, ok := e.namedSections[g.Section]
	if !ok {
		spec = mc.Conventional(g.Section)
	}
	switch {
	case g.InBSS && !ok:
		spec.Type = elf.SHT_NOBITS
	case !g.InBSS && (g.Kind == ir.GlobalFunc || !isZero(g)) && mc.Conventional(g.Section).Type != elf.SHT_NOBITS:
		spec.Type = mc.Conventional(g.Section).Type // it is shared with something that has contents
	}
	switch {
	case g.Kind == ir.GlobalFunc:
		spec.Flags |= mc.Executable
	case g.TLS != ir.NotThreadLocal:
		spec.Flags |= mc.ThreadLocal
	case g.Constant && (len(g.Relocs) == 0 || !e.options.PIC):
		spec.Flags |= mc.ReadOnly
	default:
		spec.Flags |= mc.Writable
	}
	if g.Retain {
		spec.Flags |= obj.SectionRetain
	}
	e.namedSections[g.Section] = spec
}

// sectionFor returns the section of a kind for a global, or for its tables. If the global may be
// dropped by itself, so may the section.
func sectionFor(g *ir.Global, kind string, separate bool) mc.SectionSpec {
	spec := mc.Conventional(kind)
	if separate || g.Comdat != "" || g.Retain {
		spec.Name += "." + symbolName(g)
	}
	if g.Retain {
		spec.Flags |= obj.SectionRetain
	}
	spec.Group, spec.Comdat = g.Comdat, g.Comdat != ""
	return spec
}

func (e *Emitter) sectionOf(g *ir.Global) mc.SectionSpec {
	if g.Section != "" {
		spec, ok := e.namedSections[g.Section]
		if !ok { // declared by the compiler, after New
			e.noteNamedSection(g)
			spec = e.namedSections[g.Section]
		}
		spec.Group, spec.Comdat = g.Comdat, g.Comdat != ""
		return spec
	}
	if g.Kind == ir.GlobalFunc {
		return sectionFor(g, ".text", e.options.FunctionSections)
	}
	prefix, kind := ".", "data"
	switch {
	case g.TLS != ir.NotThreadLocal:
		prefix = ".t"
	case e.isFar(g):
		prefix = ".far."
	case isString(g) && g.Comdat == "" && !g.Retain:
		return mc.Strings(".rodata.str1.1", elf.SHF_ALLOC)
	case g.Constant && len(g.Relocs) > 0 && e.options.PIC:
		return sectionFor(g, ".data.rel.ro", e.options.DataSections)
	case e.isSmall(g):
		prefix = ".s"
	}
	if g.Constant && g.TLS == ir.NotThreadLocal {
		kind = "rodata"
	} else if isZero(g) && !e.module.ZerosInData {
		kind = "bss"
	}
	return sectionFor(g, prefix+kind, e.options.DataSections)
}

// isSmall reports whether a variable is of a size to go among the small data, which the linker reaches from gp.
func (e *Emitter) isSmall(g *ir.Global) bool {
	return g.Size > 0 && g.Size <= e.module.SmallData && !e.options.PIC
}

func (e *Emitter) writeGlobals(out output, functions []*part) error {
	placed := map[ir.Sym]bool{}
	for _, p := range functions {
		for _, label := range p.blocks {
			placed[label] = true
		}
	}
	var inFile int64
	choseSmallData := false
	for _, g := range e.largeZerosLast() {
		out.blame(g.Line)
		switch {
		case g.Kind == ir.GlobalLabel:
			if !placed[g.Sym] && e.functions[g.Target] != nil { // the block cannot be reached, so any address will do
				out.assign(g, address(g.Target))
			}
		case !isDefined(g) || g.Section == "llvm.metadata":
		case g.Kind == ir.GlobalAlias:
			out.declare(g, mc.Value{})
			out.assign(g, mc.Value{Add: mc.Symbol(g.Target), Const: g.Offset})
		case isCommon(g):
			out.declare(g, mc.Const(max(g.Size, 1)))
		case g.Kind == ir.GlobalVar && g.Target != ir.NoSym: // it comes with its anchor
		case g.Kind == ir.GlobalVar:
			section := e.sectionOf(g)
			if len(g.Members) > 0 {
				section = e.sectionOf(e.module.Global(g.Members[0]))
			}
			if section.Type != elf.SHT_NOBITS {
				inFile += min(g.Size, mc.MaxSectionSize+1)
			}
			if inFile > mc.MaxSectionSize || g.Size > mc.MaxZeroSize {
				return e.errorAt(g.Line, "%s makes the object larger than the limit of %d GiB", g.Name, mc.MaxSectionSize>>30)
			}
			out.Switch(section)
			choseSmallData = choseSmallData || g.Section == "" && strings.HasPrefix(section.Name, ".s")
			e.writeVariable(out, g)
		}
	}
	if choseSmallData {
		// This lets the linker treat it as ordinary data under a script that has no place for it.
		out.Switch(mc.Strings(".comment", 0))
		out.Text(obj.CompilerMark + "\x00")
	}
	return nil
}

// largeZerosLast lists the globals in order, but for large variables of .bss. gp reaches the start of that
// section, which one such variable would take from all the others.
func (e *Emitter) largeZerosLast() []*ir.Global {
	const reach = 1 << 11
	var first, last []*ir.Global
	for g := range e.module.Globals() {
		isLarge := g.Kind == ir.GlobalVar && g.Size > reach
		mayMove := g.Section == "" && len(g.Members) == 0
		if isLarge && mayMove && e.sectionOf(g).Type == elf.SHT_NOBITS {
			last = append(last, g)
		} else {
			first = append(first, g)
		}
	}
	return append(first, last...)
}

func (e *Emitter) writeVariable(out output, g *ir.Global) {
	out.declare(g, mc.Const(g.Size))
	out.Align(1 << g.Align)
	out.Label(mc.Symbol(g.Sym))
	if len(g.Members) > 0 {
		// Each is aligned as it was when the anchor gave it its offset.
		for _, member := range g.Members {
			e.writeVariable(out, e.module.Global(member))
		}
		return
	}
	var at int64
	writeUpTo := func(end int64) {
		known := int64(len(g.Data))
		data := bytes.TrimRight(g.Data[min(at, known):min(end, known)], "\x00")
		out.Text(string(data))
		out.zeros(end - at - int64(len(data)))
	}
	for _, r := range g.Relocs {
		writeUpTo(r.Offset)
		out.Data(int(r.Size), mc.Value{Add: mc.Symbol(r.Sym), Sub: mc.Symbol(r.Minus), Const: r.Addend})
		at = r.Offset + int64(r.Size)
	}
	writeUpTo(g.Size)
}

// writeInitializers lists constructors or destructors in the sections from which start-up code calls them.
func (e *Emitter) writeInitializers(out output, section string, list []ir.Initializer) {
	const defaultPriority = 65535
	byPriority := func(a, b ir.Initializer) int { return cmp.Compare(a.Priority, b.Priority) }
	for _, entry := range slices.SortedStableFunc(slices.Values(list), byPriority) {
		spec := mc.Conventional(section)
		if entry.Priority != defaultPriority {
			spec.Name += fmt.Sprintf(".%05d", entry.Priority)
		}
		if entry.Data != ir.NoSym { // it runs only if the linker keeps this copy of the data
			data := e.module.Global(entry.Data)
			if !isDefined(data) {
				continue
			}
			spec.Group, spec.Comdat = data.Comdat, data.Comdat != ""
		}
		out.Switch(spec)
		out.Align(int64(e.options.Set.XLEN / 8))
		out.Data(e.options.Set.XLEN/8, address(entry.Func))
	}
}

package llvm

import (
	"bytes"
	"fmt"
	"strings"

	"rivet/internal/ir"
)

// Print returns a module as text that LLVM 22 accepts, unless it has named shuffles of scalable vectors, which keep
// Rivet's syntax. Types are written out in place, initialisers as bytes, and debug information is left out.
func Print(m *ir.Module) (text []byte, err error) {
	defer catch(&err)
	w := &printer{m: m}
	w.header()
	f := new(ir.Func)
	for g := range m.Globals() {
		switch g.Kind {
		case ir.GlobalVar:
			w.variable(g)
		case ir.GlobalAlias:
			w.printf("%s = %salias [%d x i8], %s\n", symbolName(g), qualifiersOf(g), g.Size, w.pointerTo(g.Target, g.Offset))
		}
	}
	w.lists()
	for g := range m.Globals() {
		if g.Kind != ir.GlobalFunc || strings.HasPrefix(g.Name, metadataPrefix) {
			continue
		}
		if !g.Defined {
			w.functionHeader("declare", g, &g.Sig)
			w.printf("\n")
			continue
		}
		if err := m.Load(g, f); err != nil {
			return nil, err
		}
		w.function(g, f)
	}
	if m.Foreign == nil {
		w.moduleFlags()
	} else {
		w.keptLines(false)
	}
	return w.out.Bytes(), nil
}

type printer struct {
	m      *ir.Module
	out    bytes.Buffer
	labels map[ir.Sym]ir.Block
	functionPrinter
}

func (w *printer) printf(format string, args ...any) { fmt.Fprintf(&w.out, format, args...) }

func quoted(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&out, `\%02X`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String() + `"`
}

func identifier(sigil, name string) string {
	if s := (scanner{text: name}); name == "" || isDigit(name[0]) || s.nameEnd(0) != len(name) {
		return sigil + quoted(name)
	}
	return sigil + name
}

func symbolName(g *ir.Global) string { return identifier("@", g.Name) }

func (w *printer) header() {
	m := w.m
	if m.SourceName != "" {
		w.printf("source_filename = %s\n", quoted(m.SourceName))
	}
	layout := m.DataLayout
	if layout == "" && m.Layout.FarBits > m.Layout.PointerBits { // a shader's
		layout = "e-m:e-p:32:32-p1:64:64-i64:64-n32-S128"
	}
	if layout != "" {
		w.printf("target datalayout = %s\n", quoted(layout))
	}
	triple := m.Triple
	if triple == "" {
		triple = fmt.Sprintf("riscv%d-unknown-elf", m.Layout.PointerBits)
	}
	w.printf("target triple = %s\n\n", quoted(triple))
	for line := range strings.Lines(m.Asm) {
		w.printf("module asm %s\n", quoted(strings.TrimSuffix(line, "\n")))
	}
	if m.Foreign != nil {
		w.keptLines(true)
	}
	comdats := map[string]bool{"": true}
	for g := range m.Globals() {
		if !comdats[g.Comdat] {
			comdats[g.Comdat] = true
			w.printf("%s = comdat any\n", identifier("$", g.Comdat))
		}
	}
}

// keptLines prints what was kept of a module for another target: its named types, or else the rest.
func (w *printer) keptLines(types bool) {
	w.printf("\n")
	for _, line := range w.m.Foreign.Lines {
		if (line[0] == '%') == types {
			w.printf("%s\n", line)
		}
	}
}

// keptText returns the attributes and the metadata that a symbol of a module for another target had.
func (w *printer) keptText(g *ir.Global) (attributes, metadata string) {
	if w.m.Foreign == nil {
		return "", ""
	}
	return w.m.Foreign.Attributes[g.Sym], w.m.Foreign.Metadata[g.Sym]
}

func qualifiersOf(g *ir.Global) (text string) {
	if g.Linkage != ir.External || !g.Defined && g.Kind == ir.GlobalVar {
		text = linkageWords[g.Linkage] + " "
	}
	if g.DSOLocal && !g.Linkage.IsLocal() {
		text += "dso_local "
	}
	text += [...]string{ir.Hidden: "hidden ", ir.Protected: "protected "}[g.Visibility]
	switch g.TLS {
	case ir.NotThreadLocal:
	case ir.GeneralDynamic:
		text += "thread_local "
	default:
		text += "thread_local(" + tlsWords[g.TLS] + ") "
	}
	if g.UnnamedAddr && g.Kind != ir.GlobalFunc {
		text += "unnamed_addr "
	}
	return text
}

func (w *printer) placement(g *ir.Global, separator string) {
	if g.Section != "" && !g.InBSS {
		w.printf("%ssection %s", separator, quoted(g.Section))
	}
	if g.Comdat != "" {
		w.printf("%scomdat(%s)", separator, identifier("$", g.Comdat))
	}
	if g.Align != 0 || g.Kind == ir.GlobalVar {
		w.printf("%salign %d", separator, int64(1)<<g.Align)
	}
}

func (w *printer) variable(g *ir.Global) {
	w.printf("%s = %s", symbolName(g), qualifiersOf(g))
	if g.Space != 0 {
		w.printf("addrspace(%d) ", g.Space)
	}
	w.printf("%s", map[bool]string{false: "global ", true: "constant "}[g.Constant])
	switch types, members := w.initializer(g); {
	case !g.Defined:
		w.printf("[%d x i8]", g.Size)
	case len(members) == 1:
		w.printf("%s", members[0])
	default:
		w.printf("<{ %s }> <{ %s }>", strings.Join(types, ", "), strings.Join(members, ", "))
	}
	w.placement(g, ", ")
	if _, metadata := w.keptText(g); metadata != "" {
		w.printf(", %s", metadata)
	}
	if g.InBSS {
		w.printf(` "bss-section"=%s`, quoted(g.Section))
	}
	w.printf("\n")
}

// maxPrintedZeros is the longest run of zeros at the end of a string that is spelt out.
const maxPrintedZeros = 8

func (w *printer) initializer(g *ir.Global) (types, members []string) {
	add := func(t, value string) { types, members = append(types, t), append(members, t+" "+value) }
	at := int64(0)
	bytesUpTo := func(end int64) {
		if data := g.Data[min(at, int64(len(g.Data))):min(end, int64(len(g.Data)))]; len(bytes.Trim(data, "\x00")) > 0 {
			text := string(data)
			if zeros := end - at - int64(len(data)); zeros <= maxPrintedZeros {
				text += strings.Repeat("\x00", int(zeros))
			}
			add(fmt.Sprintf("[%d x i8]", len(text)), "c"+quoted(text))
			at += int64(len(text))
		}
		if at < end {
			add(fmt.Sprintf("[%d x i8]", end-at), "zeroinitializer")
		}
	}
	for _, r := range g.Relocs {
		bytesUpTo(r.Offset)
		at = r.Offset + int64(r.Size)
		t, target := ir.Int(8*int(r.Size)), w.pointerTo(r.Sym, r.Addend)
		switch pointer := w.m.Layout.Ptr(w.m.Global(r.Sym).Space); {
		case r.Minus != ir.NoSym:
			add(t.String(), fmt.Sprintf("sub (%s ptrtoint (%s to %[1]s), %[1]s ptrtoint (%[3]s to %[1]s))", t, target, w.pointerTo(r.Minus, 0)))
		case pointer.Bits() != t.Bits():
			add(t.String(), fmt.Sprintf("ptrtoint (%s to %s)", target, t))
		default:
			add(pointer.String(), w.address(r.Sym, r.Addend))
		}
	}
	bytesUpTo(g.Size)
	return types, members
}

// pointerTo is address with its type.
func (w *printer) pointerTo(sym ir.Sym, offset int64) string {
	if sym == ir.NoSym {
		return "ptr null"
	}
	return w.m.Layout.Ptr(w.m.Global(sym).Space).String() + " " + w.address(sym, offset)
}

func (w *printer) address(sym ir.Sym, offset int64) string {
	g := w.m.Global(sym)
	switch {
	case offset != 0:
		return fmt.Sprintf("getelementptr (i8, %s, i64 %d)", w.pointerTo(sym, 0), offset)
	case g.Kind == ir.GlobalLabel:
		return fmt.Sprintf("blockaddress(%s, %%b%d)", symbolName(w.m.Global(g.Target)), w.labelled(g))
	}
	return symbolName(g)
}

func (w *printer) labelled(label *ir.Global) ir.Block {
	if _, known := w.labels[label.Sym]; !known {
		f := new(ir.Func)
		if err := w.m.Load(w.m.Global(label.Target), f); err != nil {
			panic(err)
		}
		if w.labels == nil {
			w.labels = map[ir.Sym]ir.Block{}
		}
		for b, data := range f.Blocks {
			w.labels[data.Label] = ir.Block(b)
		}
	}
	return w.labels[label.Sym]
}

// lists prints the variables that LLVM gives a meaning.
func (w *printer) lists() {
	list := func(name, elem string, entries []string, suffix string) {
		if len(entries) > 0 {
			w.printf("@%s = appending global [%d x %s] [%s]%s\n", name, len(entries), elem, strings.Join(entries, ", "), suffix)
		}
	}
	const entryType = "{ i32, ptr, ptr }"
	entries := func(initializers []ir.Initializer) (texts []string) {
		for _, i := range initializers {
			texts = append(texts, fmt.Sprintf("%s { i32 %d, %s, %s }", entryType, i.Priority, w.pointerTo(i.Func, 0), w.pointerTo(i.Data, 0)))
		}
		return texts
	}
	list("llvm.global_ctors", entryType, entries(w.m.Ctors), "")
	list("llvm.global_dtors", entryType, entries(w.m.Dtors), "")
	var used []string
	for g := range w.m.Globals() {
		if g.Retain && g.Space == 0 {
			used = append(used, w.pointerTo(g.Sym, 0))
		}
	}
	list("llvm.used", "ptr", used, `, section "llvm.metadata"`)
}

func extensionOf(p ir.Param) string {
	switch {
	case p.Attr&ir.AttrSExt != 0:
		return "signext "
	case p.Attr&ir.AttrZExt != 0:
		return "zeroext "
	}
	return ""
}

// paramText returns a parameter's type and attributes, with a space after them.
func paramText(p ir.Param) string {
	if p.Type == ir.Token {
		return "metadata "
	}
	text := p.Type.String() + " " + extensionOf(p)
	switch {
	case p.Attr&ir.AttrByVal != 0:
		text += fmt.Sprintf("byval([%d x i8]) ", p.Size)
	case p.Attr&ir.AttrSRet != 0:
		text += fmt.Sprintf("sret([%d x i8]) ", p.Size)
	case p.Attr&ir.AttrNest != 0:
		text += "nest "
	}
	if p.Attr&ir.AttrInReg != 0 {
		text += "inreg "
	}
	if p.Attr&ir.AttrNoAlias != 0 {
		text += "noalias "
	}
	if p.Type.Kind() == ir.KindPtr && (p.Align != 0 || p.Attr&ir.AttrByVal != 0) {
		text += fmt.Sprintf("align %d ", int64(1)<<p.Align)
	}
	return text
}

func (w *printer) functionHeader(keyword string, g *ir.Global, sig *ir.Signature) {
	var params []string
	for i, p := range sig.Params {
		if g.Defined {
			params = append(params, paramText(p)+w.value(w.f.Params[i]))
		} else {
			params = append(params, strings.TrimSpace(paramText(p)))
		}
	}
	if sig.Variadic {
		params = append(params, "...")
	}
	attributes, metadata := w.keptText(g)
	if metadata != "" && !g.Defined {
		keyword += " " + metadata
	}
	w.printf("\n%s %s%s%s%s %s(%s)", keyword, qualifiersOf(g), conventionText(sig.Conv), extensionOf(sig.Result),
		sig.Result.Type, symbolName(g), strings.Join(params, ", "))
	if g.UnnamedAddr {
		w.printf(" unnamed_addr")
	}
	if attributes != "" {
		w.printf(" %s", attributes)
	} else {
		w.functionAttributes(g)
	}
	w.placement(g, " ")
	if g.Personality != ir.NoSym {
		w.printf(" personality %s", w.pointerTo(g.Personality, 0))
	}
	if metadata != "" && g.Defined {
		w.printf(" %s", metadata)
	}
}

func (w *printer) functionAttributes(g *ir.Global) {
	left := g.Attrs
	for _, entry := range funcAttrWords {
		if left&entry.attr == entry.attr {
			w.printf(" %s", entry.word)
			left &^= entry.attr
		}
	}
	attribute := func(present bool, key, value string) {
		if present {
			w.printf(" %s=%s", quoted(key), quoted(value))
		}
	}
	attribute(g.Attrs&ir.FuncFramePointer != 0, "frame-pointer", "all")
	attribute(g.Attrs&ir.FuncNoJumpTables != 0, "no-jump-tables", "true")
	attribute(g.Attrs&ir.FuncNoTailCalls != 0, "disable-tail-calls", "true")
	attribute(g.Attrs&ir.FuncNoBuiltins != 0, "no-builtins", "")
	attribute(g.Interrupt != "", "interrupt", g.Interrupt)
	attribute(g.Features != "" && g.Defined, "target-features", enabledFeatures(g.Features))
}

// enabledFeatures drops the hundreds of features that clang lists only to turn them off.
func enabledFeatures(features string) string {
	var enabled []string
	for feature := range strings.SplitSeq(features, ",") {
		if strings.HasPrefix(feature, "+") {
			enabled = append(enabled, feature)
		}
	}
	return strings.Join(enabled, ",")
}

func (w *printer) moduleFlags() {
	var flags, names []string
	add := func(present bool, format string, args ...any) {
		if present {
			names = append(names, fmt.Sprintf("!%d", len(flags)))
			flags = append(flags, fmt.Sprintf("!%d = !{%s}\n", len(flags), fmt.Sprintf(format, args...)))
		}
	}
	m := w.m
	add(m.ABI != "", `i32 1, !"target-abi", !%s`, quoted(m.ABI))
	add(strings.Contains(m.Arch, "2p"), `i32 6, !"riscv-isa", !{!%s}`, quoted(m.Arch)) // LLVM wants it with versions
	add(m.PIC, `i32 8, !"PIC Level", i32 2`)
	add(m.SmallData != 0, `i32 8, !"SmallDataLimit", i32 %d`, m.SmallData)
	add(m.CodeModel == "medany", `i32 1, !"Code Model", i32 3`)
	if len(flags) > 0 {
		w.printf("\n!llvm.module.flags = !{%s}\n%s", strings.Join(names, ", "), strings.Join(flags, ""))
	}
}

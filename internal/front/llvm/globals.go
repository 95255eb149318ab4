package llvm

import (
	"cmp"
	"fmt"
	"strings"

	"rivet/internal/ir"
)

// globalName reads @name and returns the symbol's name in an object file.
func (p *parser) globalName() string {
	numbered := isDigit(p.byteAt(p.pos + 1))
	name := p.name('@')
	if numbered {
		return "__unnamed_" + name
	}
	return strings.TrimPrefix(name, "\x01") // LLVM's mark for a name that is not to be mangled
}

// lookup returns the symbol that the file declares by a name, or nil.
func (u *unit) lookup(name string) *ir.Global {
	if g := u.module.Lookup(name); g != nil && int(g.Sym) < len(u.symbols) {
		return g
	}
	return nil
}

func (t *topLevel) add(g *ir.Global, s symbol, at int) {
	if first := t.lookup(g.Name); first != nil {
		panic(t.errorAt(at, "@%s is declared twice", g.Name).Notef("first at line %d", first.Line))
	}
	if g.Name == "" || strings.IndexByte(g.Name, 0) >= 0 {
		t.failAt(at, "the name of a symbol can neither be empty nor hold a zero byte")
	}
	// A hidden or protected symbol lies in this program, unless it is weak and may be missing.
	hiddenAndPresent := g.Visibility != ir.DefaultVisibility && g.Linkage != ir.ExternWeak
	g.DSOLocal = g.DSOLocal || g.Linkage.IsLocal() || hiddenAndPresent
	t.module.Add(g)
	t.symbols = append(t.symbols, s)
	if t.attached != nil {
		t.kept.Metadata[g.Sym], t.attached = strings.Join(t.attached, map[bool]string{false: " ", true: ", "}[g.Kind == ir.GlobalVar]), nil
	}
}

// symbolAttachment is attachment for a function or a variable.
func (t *topLevel) symbolAttachment() (kind string, node int) {
	start := t.pos
	if kind, node = t.attachment(); t.foreign && kind != "dbg" {
		text, _, _ := strings.Cut(t.text[start:t.pos], "\n")
		text, _, _ = strings.Cut(text, ";")
		t.attached = append(t.attached, strings.TrimSpace(text))
	}
	return kind, node
}

var linkageWords = [...]string{
	ir.External: "external", ir.Internal: "internal", ir.Private: "private", ir.Weak: "weak", ir.WeakODR: "weak_odr",
	ir.LinkOnce: "linkonce", ir.LinkOnceODR: "linkonce_odr", ir.Common: "common", ir.ExternWeak: "extern_weak",
	ir.AvailableExternally: "available_externally",
}

var tlsWords = [...]string{ir.LocalDynamic: "localdynamic", ir.InitialExec: "initialexec", ir.LocalExec: "localexec"}

// acceptOneOf consumes the next word if the table holds it, and returns its index, or else -1.
func (s *scanner) acceptOneOf(table []string) int {
	word := s.peekWord()
	for i, entry := range table {
		if entry == word && word != "" {
			s.skip(word)
			return i
		}
	}
	return -1
}

// qualifiers reads the words before a global's kind or type, and reports whether they say it is defined elsewhere.
func (t *topLevel) qualifiers(g *ir.Global) (external bool) {
	if i := t.acceptOneOf(linkageWords[:]); i >= 0 {
		g.Linkage = ir.Linkage(i)
		external = g.Linkage == ir.External || g.Linkage == ir.ExternWeak
	}
	for {
		word := t.peekWord()
		switch word {
		case "dso_local":
			g.DSOLocal = true
		case "hidden":
			g.Visibility = ir.Hidden
		case "protected":
			g.Visibility = ir.Protected
		case "unnamed_addr":
			g.UnnamedAddr = true
		case "externally_initialized":
			t.patchable = true
		case "appending", "dso_preemptable", "default", "dllimport", "dllexport", "local_unnamed_addr":
		case "addrspace":
			g.Space = t.addressSpace()
			continue
		case "thread_local":
			t.skip(word)
			g.TLS = t.tlsModel()
			continue
		default:
			return external
		}
		t.skip(word)
	}
}

func (t *topLevel) tlsModel() ir.TLSModel {
	if !t.accept('(') {
		return ir.GeneralDynamic
	}
	model := t.acceptOneOf(tlsWords[:])
	if model < 0 {
		panic(t.unexpected("a thread-local model"))
	}
	t.expect(')')
	return ir.TLSModel(model)
}

func (t *topLevel) variable() {
	at := t.pos
	g := &ir.Global{Kind: ir.GlobalVar, Line: t.currentLine(), Name: t.globalName()}
	t.expect('=')
	t.patchable = false
	g.Defined = !t.qualifiers(g)
	var s symbol
	switch word := t.peekWord(); word {
	case "global", "constant":
		t.skip(word)
		g.Constant, s.valueType = word == "constant" && !t.patchable, t.storedType()
		if growsWithVScale(s.valueType) {
			t.failAt(at, "a global variable cannot hold a scalable vector")
		}
		g.Size, g.Align = t.module.Layout.Size(s.valueType), t.naturalAlign(s.valueType)
		if s.value = t.pos; g.Defined {
			t.skipConstant()
		}
	case "alias":
		t.skip(word)
		g.Kind, g.Defined = ir.GlobalAlias, true
		if aliased := t.typ(); t.peek() == '(' {
			t.skipGroup()
		} else {
			g.Size = t.module.Layout.Size(aliased)
		}
		t.expect(',')
		if s.valueType = t.module.Layout.Ptr(0); startsType(t.peekWord()) {
			s.valueType = t.sizedType()
		}
		s.value = t.pos
		t.skipConstant()
	case "ifunc":
		t.failAt(t.pos, "indirect functions (ifunc) are not supported")
	default:
		panic(t.unexpected(`"global", "constant" or "alias"`))
	}
	for t.accept(',') {
		if t.peek() == '!' {
			if kind, node := t.symbolAttachment(); kind == "dbg" {
				s.variables = append(s.variables, node)
			}
		} else if !t.placement(g) {
			panic(t.unexpected("a section, an alignment or metadata"))
		}
	}
	for s.attrs = t.pos; t.peek() == '#' || t.peek() == '"'; {
		if !t.funcAttr(new(funcAttrs)) {
			panic(t.unexpected("an attribute"))
		}
	}
	if strings.HasPrefix(g.Name, "llvm.") || g.Section == "llvm.metadata" && !g.Linkage.IsLocal() {
		if t.special[g.Name], t.attached = s, nil; strings.HasPrefix(g.Name, "llvm.") {
			t.admit(variableWord, g.Name, "", at)
		}
		return
	}
	if g.Section == "llvm.metadata" {
		g.Section = ""
	}
	t.add(g, s, at)
}

// placement reads one of the properties that variables and functions share.
func (t *topLevel) placement(g *ir.Global) bool {
	switch {
	case t.acceptWord("align"):
		g.Align = t.alignment()
	case t.acceptWord("section"):
		g.Section = t.string()
	case t.acceptWord("comdat"):
		if g.Comdat = g.Name; t.accept('(') {
			g.Comdat = t.name('$')
			t.expect(')')
		}
	case t.acceptWord("code_model"):
		if at := t.pos; t.string() != "small" && !t.foreign {
			t.failAt(at, "a code model for one variable is not supported")
		}
	case t.peekWord() == "partition", t.peekWord() == "sanitize_memtag":
		t.failAt(t.pos, "%s is not supported", t.peekWord())
	case t.acceptWord("no_sanitize_address"), t.acceptWord("no_sanitize_hwaddress"), t.acceptWord("sanitize_address_dyninit"):
	default:
		return false
	}
	return true
}

// skipConstant skips a constant, which is read once all symbols are known.
func (t *topLevel) skipConstant() {
	for {
		switch c := t.peek(); c {
		case '@':
			t.name('@')
			return
		case '[', '{', '<', '(':
			t.skipGroup()
			return
		case '"':
			t.rawString()
			return
		}
		word := t.literal()
		switch word {
		case "":
			panic(t.unexpected("a constant"))
		case "inrange":
			t.skipGroup()
		case "null", "zeroinitializer", "undef", "poison", "true", "false", "none":
			return
		}
		if !isLetter(word[0]) || strings.HasPrefix(word[1:], "0x") {
			return
		}
	}
}

func (t *topLevel) function(defined bool) {
	g := &ir.Global{Kind: ir.GlobalFunc, Line: t.currentLine(), Defined: defined}
	for t.peek() == '!' {
		t.symbolAttachment()
	}
	t.qualifiers(g)
	if t.peekWord() == "preserve_mostcc" && defined && !g.Linkage.IsLocal() && !t.foreign {
		t.failAt(t.pos, "the calling convention \"preserve_mostcc\" is not supported on a function that other files could call")
	}
	g.Sig.Conv = t.convention()
	t.paramAttrs(&g.Sig.Result)
	g.Sig.Result.Type = t.typ()
	at := t.pos
	g.Name = t.globalName()
	s := symbol{params: t.pos, intrinsic: intrinsicNamed(g.Name)}
	t.parameters(&g.Sig, func(ir.Param) {
		if t.peek() == '%' {
			t.name('%')
		}
	})
	t.qualifiers(g)
	s.attrs = t.pos
	t.functionSuffix(g, &s)
	if defined {
		if t.peek() != '{' {
			panic(t.unexpected("the body of the function"))
		}
		s.value = t.pos
		s.line = t.currentLine()
		t.braces.skipBody(&t.scanner)
		g.BodySize = t.pos - s.value
		t.currentLine()
	}
	t.add(g, s, at)
}

// parameters reads a parameter list into sig. It calls name where the name of each may stand.
func (p *parser) parameters(sig *ir.Signature, name func(ir.Param)) {
	p.expect('(')
	for p.more(len(sig.Params), ')') {
		if sig.Variadic = p.acceptWord("..."); sig.Variadic {
			p.expect(')')
			break
		}
		var param ir.Param
		if p.acceptWord("metadata") || p.acceptWord("token") {
			param.Type = ir.Token
		} else {
			param.Type = p.sizedType()
		}
		p.paramAttrs(&param)
		name(param)
		sig.Params = append(sig.Params, param)
	}
	sig.Fixed = len(sig.Params)
}

func (t *topLevel) functionSuffix(g *ir.Global, s *symbol) {
	for {
		switch word := t.peekWord(); {
		case t.funcAttr(new(funcAttrs)), t.placement(g):
		case word == "personality":
			t.skip(word)
			s.personality = t.pos
			t.typ()
			t.skipConstant()
		case word == "gc" || word == "prefix" || word == "prologue":
			t.failAt(t.pos, "a function with %q is not supported", word)
		case t.peek() == '!' && g.Defined:
			if kind, node := t.symbolAttachment(); kind == "dbg" {
				s.subprogram = node
			}
		default:
			return
		}
	}
}

func (t *topLevel) finishFunction(g *ir.Global) {
	s := &t.symbols[g.Sym]
	attrs := t.attributesOf(g)
	g.Attrs, g.Features, g.Interrupt = attrs.set, attrs.strings["target-features"], attrs.strings["interrupt"]
	g.Section = cmp.Or(g.Section, attrs.strings["implicit-section-name"])
	if message, ok := attrs.strings["dontcall-error"]; ok {
		s.forbidden = &message
	}
	// LLVM writes 1024, the most that RISC-V allows, where it assumes nothing.
	if least, most := attrs.vscale[0], attrs.vscale[1]; g.Defined && most > 0 && most < 1024 {
		t.vectorLengths = [2]int64{max(least, t.vectorLengths[0]), min(most, cmp.Or(t.vectorLengths[1], most))}
	}
	if s.personality != 0 {
		t.seek(s.personality)
		g.Personality = t.linkTimeValue(t.sizedType()).Sym
	}
}

// attributesOf reads a symbol's attributes again, now that the groups are known.
func (t *topLevel) attributesOf(g *ir.Global) (attrs funcAttrs) {
	var texts []string
	t.seek(t.symbols[g.Sym].attrs)
	// After a variable, a word would start the next entity.
	for start := t.pos; (g.Kind == ir.GlobalFunc || !isLetter(t.peek())) && t.funcAttr(&attrs); start = t.pos {
		if t.foreign {
			text, _, _ := strings.Cut(t.text[start:t.pos], "\n")
			texts = append(texts, strings.TrimSpace(text))
		}
	}
	if texts != nil {
		t.kept.Attributes[g.Sym] = strings.Join(texts, " ")
	}
	return attrs
}

// finishVariable applies #pragma clang section, which names a section for each kind of data.
func (t *topLevel) finishVariable(g *ir.Global) {
	sections := t.attributesOf(g).strings
	if sections == nil || g.Section != "" || g.TLS != ir.NotThreadLocal || g.Linkage == ir.Common {
		return
	}
	switch {
	case g.Constant && len(g.Relocs) > 0 && t.module.PIC:
		g.Section = sections["relro-section"]
	case g.Constant:
		g.Section = sections["rodata-section"]
	case len(g.Data) == 0 && len(g.Relocs) == 0:
		g.Section = sections["bss-section"]
		g.InBSS = g.Section != ""
	default:
		g.Section = sections["data-section"]
	}
}

// recordVectorLengths makes code that holds only for some vector lengths say so to the simulator; see docs/formats.md.
func (t *topLevel) recordVectorLengths() {
	const version, bitsPerVScale = 1, 64
	if least, most := t.vectorLengths[0], t.vectorLengths[1]; most != 0 && !t.foreign {
		t.module.Asm += fmt.Sprintf(".pushsection .rivet.vlen\n.4byte %d, %d, %d\n.popsection\n", version, least*bitsPerVScale, most*bitsPerVScale)
	}
}

func (t *topLevel) finishAlias(g *ir.Global) {
	s := &t.symbols[g.Sym]
	t.seek(s.value)
	target := t.linkTimeValue(s.valueType)
	if target.Sym == ir.NoSym || target.Minus != ir.NoSym || !t.module.Global(target.Sym).Defined {
		t.failAt(s.value, "an alias must point into something that this file defines")
	}
	g.Target, g.Offset = target.Sym, target.Addend
}

// flattenAliases makes every alias name a function or a variable.
func (t *topLevel) flattenAliases() {
	for g := range t.module.Globals() {
		for steps := 0; g.Kind == ir.GlobalAlias; steps++ {
			target := t.module.Global(g.Target)
			if g.Space = target.Space; target.Kind != ir.GlobalAlias {
				break
			}
			if steps == MaxNesting {
				t.failAt(t.symbols[g.Sym].value, "this alias leads back to itself, or through more than %d others", MaxNesting)
			}
			g.Target, g.Offset = target.Target, g.Offset+target.Offset
		}
	}
}

// specialVariables reads the lists that LLVM keeps as variables.
func (t *topLevel) specialVariables() {
	m := t.module
	for _, entry := range t.specialList("llvm.used") {
		if used, ok := t.evaluate(entry); ok && used.Sym != ir.NoSym {
			m.Global(used.Sym).Retain = true
		}
	}
	m.Ctors, m.Dtors = t.initializers("llvm.global_ctors"), t.initializers("llvm.global_dtors")
}

func (t *topLevel) specialList(name string) []ir.Value {
	s, ok := t.special[name]
	if !ok || s.valueType == ir.Void {
		return nil
	}
	t.seek(s.value)
	return t.f.Args(t.value(s.valueType))
}

func (t *topLevel) initializers(name string) (list []ir.Initializer) {
	for _, entry := range t.specialList(name) {
		var fields [3]ir.Reloc
		for i, field := range t.f.Args(entry) {
			value, ok := t.evaluate(field)
			if !ok || i >= len(fields) {
				t.failAt(t.special[name].value, "an entry of %s holds a priority, a function and a pointer", name)
			}
			fields[i] = value
		}
		if fields[1].Sym != ir.NoSym {
			list = append(list, ir.Initializer{Priority: int(fields[0].Addend), Func: fields[1].Sym, Data: fields[2].Sym})
		}
	}
	return list
}

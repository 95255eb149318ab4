package llvm

import (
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
	g.DSOLocal = g.DSOLocal || g.Linkage.IsLocal() || g.Visibility != ir.DefaultVisibility && g.Linkage != ir.ExternWeak
	t.module.Add(g)
	t.symbols = append(t.symbols, s)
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
		case "appending", "dso_preemptable", "default", "dllimport", "dllexport", "local_unnamed_addr", "externally_initialized":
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
	g.Defined = !t.qualifiers(g)
	var s symbol
	switch word := t.peekWord(); word {
	case "global", "constant":
		t.skip(word)
		g.Constant, s.valueType = word == "constant", t.sizedType()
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
			t.attachment()
		} else if !t.placement(g) {
			panic(t.unexpected("a section, an alignment or metadata"))
		}
	}
	for t.peek() == '#' || t.peek() == '"' {
		if !t.funcAttr(new(funcAttrs)) {
			panic(t.unexpected("an attribute"))
		}
	}
	if strings.HasPrefix(g.Name, "llvm.") || g.Section == "llvm.metadata" && !g.Linkage.IsLocal() {
		t.special[g.Name] = s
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
	case t.acceptWord("partition"), t.acceptWord("code_model"):
		t.rawString()
	case strings.Contains(t.peekWord(), "sanitize_"):
		t.word()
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
		t.attachment()
	}
	t.qualifiers(g)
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
			if kind, node := t.attachment(); kind == "dbg" {
				s.subprogram = node
			}
		default:
			return
		}
	}
}

func (t *topLevel) finishFunction(g *ir.Global) {
	s := &t.symbols[g.Sym]
	var attrs funcAttrs
	for t.seek(s.attrs); t.funcAttr(&attrs); {
	}
	g.Attrs, g.Features, g.Interrupt = attrs.set, attrs.features, attrs.interrupt
	if t.module.Arch == "" && g.Features != "" {
		t.module.Arch = archOfFeatures(t.module.Layout.PointerBits, g.Features)
	}
	if s.personality != 0 {
		t.seek(s.personality)
		g.Personality = t.linkTimeValue(t.sizedType()).Sym
	}
}

// archOfFeatures turns "+m,+a,-c,+relax" into a -march string.
func archOfFeatures(xlen int, features string) string {
	letters, long := map[rune]bool{}, ""
	for feature := range strings.SplitSeq(features, ",") {
		name, on := strings.CutPrefix(feature, "+")
		switch {
		case !on || name == "" || strings.Contains(name, "-"):
		case len(name) == 1:
			letters[rune(name[0])] = true
		case name[0] == 'z' || name[0] == 'x':
			long += "_" + name
		}
	}
	arch := map[int]string{32: "rv32", 64: "rv64"}[xlen]
	letters['i'] = !letters['e']
	for _, letter := range "iemafdqcbv" {
		if letters[letter] {
			arch += string(letter)
		}
	}
	return arch + long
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

package emit

import (
	"debug/elf"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/binary/asm"
	"rivet/internal/binary/disasm"
	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// textOutput writes assembly that GNU's and LLVM's assemblers read too.
type textOutput struct {
	*part
	emitter *Emitter
	section mc.SectionSpec
	aliases map[mc.Symbol]string // the names of borrowed labels
	size    mc.Value             // of the function at hand, from its symbol to a label; it is written at that label
}

func (t *textOutput) begin(owner ir.Sym, labels int) {
	t.part, t.section, t.aliases = &part{owner: owner, labels: labels}, mc.SectionSpec{}, nil
}

func (t *textOutput) end() *part { return t.part }

func (t *textOutput) blame(int32) {}

func (t *textOutput) borrow(from *part, label mc.Symbol) mc.Symbol {
	if t.aliases == nil {
		t.aliases = map[mc.Symbol]string{}
	}
	as := t.NewLabel()
	t.aliases[as] = string(appendLabelName(nil, from.owner, int(^label)))
	return as
}

func (t *textOutput) line(format string, args ...any) {
	t.text = append(fmt.Appendf(append(t.text, '\t'), format, args...), '\n')
}

// quoted returns text as a string of the assembler.
func quoted(text string) string {
	out := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, `\n`...)
		case c < ' ' || c > '~':
			out = append(out, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		default:
			out = append(out, c)
		}
	}
	return string(append(out, '"'))
}

// plainOrQuoted returns a name, in quotes if it needs them. Other assemblers know no escapes for
// bytes in names, so those beyond ASCII stay as they are.
func plainOrQuoted(name string) string {
	isDigit := func(r rune) bool { return r >= '0' && r <= '9' }
	odd := func(r rune) bool {
		isLetter := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
		return !isLetter && !isDigit(r) && !strings.ContainsRune("_.$", r)
	}
	// A lone dot is the location counter, and a digit would start a number.
	startsAsName := name != "" && name != "." && name[0] != '$' && !isDigit(rune(name[0]))
	switch {
	case startsAsName && !strings.ContainsFunc(name, odd):
		return name
	case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }):
		return quoted(name)
	}
	return `"` + name + `"`
}

func (t *textOutput) name(s mc.Symbol) string {
	if alias, ok := t.aliases[s]; ok {
		return alias
	}
	if s < 0 {
		return string(appendLabelName(nil, t.owner, int(^s)))
	}
	g := t.emitter.module.Global(ir.Sym(s))
	if !isDefined(g) && (g.Linkage == ir.ExternWeak || otherField(g) != 0) {
		t.externals = append(t.externals, g)
	}
	return plainOrQuoted(symbolName(g))
}

func (t *textOutput) value(v mc.Value) string {
	if v.IsConst() {
		return strconv.FormatInt(v.Const, 10)
	}
	text := ""
	if v.Add != 0 {
		text = t.name(v.Add)
	}
	if v.Sub != 0 {
		text += "-" + t.name(v.Sub)
	}
	if v.Const != 0 {
		text += fmt.Sprintf("%+d", v.Const)
	}
	return text
}

func (t *textOutput) Switch(spec mc.SectionSpec) {
	if spec == t.section {
		return
	}
	t.section = spec
	if t.text = append(t.text, '\n'); spec == mc.Conventional(".text") {
		t.line(".text")
		return
	}
	letters, kind := asm.SectionSyntax(spec)
	rest := ""
	if spec.Flags&elf.SHF_MERGE != 0 {
		rest = "," + strconv.FormatUint(spec.EntSize, 10)
	}
	if spec.Group != "" {
		rest += "," + plainOrQuoted(spec.Group) + ",comdat"
	}
	t.line(".section\t%s,%q,@%s%s", plainOrQuoted(spec.Name), letters, kind, rest)
}

func (t *textOutput) Label(s mc.Symbol) {
	if t.text = append(append(t.text, t.name(s)...), ":\n"...); s == t.size.Add {
		t.line(".size\t%s, %s", t.name(t.size.Sub), t.value(t.size))
		t.size = mc.Value{}
	}
}

func (t *textOutput) Align(bytes int64) {
	if bytes > 1 {
		t.line(".balign\t%d", bytes)
	}
}

func (t *textOutput) pushTarget(e *mc.Encoder) {
	t.line(".option\tpush")
	t.line(".option\tarch, %s", withoutParts(e.Set.Arch(), e.Set))
	if !e.Relax {
		t.line(".option\tnorelax")
	}
}

func (t *textOutput) popTarget() { t.line(".option\tpop") }

func (t *textOutput) pushOptions(compress, relax bool) {
	t.line(".option\tpush")
	if !compress {
		t.line(".option\tnorvc")
	}
	if !relax {
		t.line(".option\tnorelax")
	}
}

func (t *textOutput) popOptions() { t.line(".option\tpop") }

func (t *textOutput) alignCode(bytes int64) { t.Align(bytes) }

func (t *textOutput) Data(size int, v mc.Value) {
	t.line("%s\t%s", [...]string{1: ".byte", 2: ".half", 4: ".word", 8: ".quad"}[size], t.value(v))
}

func (t *textOutput) ThreadOffset(size int, v mc.Value) {
	t.line("%s\t%s", [...]string{4: ".dtprelword", 8: ".dtpreldword"}[size], t.value(v))
}

func (t *textOutput) ULEB128(v mc.Value) { t.line(".uleb128\t%s", t.value(v)) }

func (t *textOutput) Text(text string) {
	const perLine = 64
	for ; text != ""; text = text[min(perLine, len(text)):] {
		t.line(".ascii\t%s", quoted(text[:min(perLine, len(text))]))
	}
}

func (t *textOutput) zeros(count int64) {
	if count > 0 {
		t.line(".zero\t%d", count)
	}
}

// bind writes the binding and the visibility of a global.
func (t *textOutput) bind(g *ir.Global) {
	name := plainOrQuoted(symbolName(g))
	if binding(g) == elf.STB_WEAK {
		t.line(".weak\t%s", name)
	} else if binding(g) == elf.STB_GLOBAL {
		t.line(".globl\t%s", name)
	}
	if g.Visibility != ir.DefaultVisibility {
		t.line("%s\t%s", [...]string{ir.Hidden: ".hidden", ir.Protected: ".protected"}[g.Visibility], name)
	}
	if otherField(g)&obj.VariantCC != 0 {
		t.line(".variant_cc\t%s", name)
	}
}

func (t *textOutput) declare(g *ir.Global, size mc.Value) {
	name := t.name(mc.Symbol(g.Sym))
	t.bind(g)
	switch kind := symbolType(g); {
	case isCommon(g):
		t.line(".comm\t%s, %d, %d", name, size.Const, 1<<g.Align)
	case kind != elf.STT_NOTYPE && g.Linkage != ir.Private:
		t.line(".type\t%s, @%s", name, map[elf.SymType]string{elf.STT_FUNC: "function", elf.STT_OBJECT: "object"}[kind])
		if size.Add != 0 {
			t.size = size
		} else {
			t.line(".size\t%s, %s", name, t.value(size))
		}
	}
}

func (t *textOutput) assign(g *ir.Global, v mc.Value) {
	t.line(".set\t%s, %s", t.name(mc.Symbol(g.Sym)), t.value(v))
}

func (t *textOutput) print(in *isa.Instr, form *isa.Form, values *isa.Values, address string) {
	t.nonStock = t.nonStock || in.Ext.Custom() || in.Ext.Experimental
	printer := disasm.Printer{Set: t.emitter.options.Set, Gap: '\t', Address: address}
	t.text = append(printer.Append(append(t.text, '\t'), form, values), '\n')
}

func (t *textOutput) instr(in *isa.Instr, values *isa.Values) bool {
	if !in.Allows(values) {
		return false
	}
	form, shown := disasm.Readable(in, values)
	t.print(in, form, &shown, "")
	return true
}

func (t *textOutput) symbolic(in *isa.Instr, values *isa.Values, _ int, m mc.Modifier, v mc.Value) error {
	if m != mc.Plain {
		t.print(in, &in.Form, values, "%"+m.String()+"("+t.value(v)+")")
		return nil
	}
	form, shown := disasm.Readable(in, values)
	t.print(in, form, &shown, t.value(v))
	return nil
}

func (t *textOutput) addThreadPointer(values *isa.Values, v mc.Value) {
	add := t.emitter.encoder.Add
	t.print(add, &add.Form, values, "")
	t.text = fmt.Appendf(t.text[:len(t.text)-1], ", %%%s(%s)\n", mc.TPRelAdd, t.value(v))
}

func (t *textOutput) call(rd, via int64, target mc.Value) {
	switch {
	case rd == ra:
		t.line("call\t%s", t.value(target))
	case rd == t0:
		t.line("call\tt0, %s", t.value(target))
	case via == t1:
		t.line("tail\t%s", t.value(target))
	default:
		t.line("jump\t%s, %s", t.value(target), isa.RegisterName(isa.XReg, via))
	}
}

func (t *textOutput) inline(text string) { t.line("#APP\n\t%s\n\t#NO_APP", strings.TrimSpace(text)) }

func (t *textOutput) cfi(step mc.CFI) {
	syntax := step.Op.Syntax()
	var arguments []string
	if syntax.Register {
		arguments = append(arguments, isa.RegisterName([...]isa.OperandKind{0: isa.XReg, 1: isa.FReg, 3: isa.VReg}[step.Register/32], int64(step.Register%32)))
	}
	if syntax.N {
		arguments = append(arguments, strconv.FormatInt(step.N, 10))
	}
	if syntax.Symbol {
		arguments = append(arguments, t.name(step.Symbol))
	}
	t.line("%s", strings.TrimSpace(syntax.Directive+" "+strings.Join(arguments, ", ")))
}

func (t *textOutput) loc(loc mc.Loc) {
	flag := ""
	if loc.Flags&mc.PrologueEnd != 0 {
		flag = " prologue_end"
	}
	t.line(".loc\t%d %d %d%s", loc.File, loc.Line, loc.Column, flag)
}

// withoutParts leaves out of an architecture string the parts of A and C, whose names older assemblers refuse.
func withoutParts(arch string, set *isa.Set) string {
	return strings.Join(slices.DeleteFunc(strings.Split(arch, "_"), func(extension string) bool {
		switch name, _, _ := strings.Cut(extension, "1p"); name {
		case "zaamo", "zalrsc":
			return set.Has("a")
		case "zca", "zcd", "zcf":
			return set.Has("c")
		}
		return false
	}), "_")
}

func (e *Emitter) joinText(parts []*part) []byte {
	t := &textOutput{emitter: e, part: &part{}}
	arch := e.options.Set.StockArch()
	if slices.ContainsFunc(parts, func(p *part) bool { return p.nonStock }) {
		arch = e.options.Set.Arch()
	}
	t.line(".attribute\tarch, %s", quoted(withoutParts(arch, e.options.Set)))
	t.line(".attribute\tstack_align, %d", e.stackAlignment())
	if e.module.SourceName != "" {
		t.line(".file\t%s", quoted(e.module.SourceName))
	}
	for i, f := range e.sourceFiles() {
		if i > 0 {
			t.line(".file\t%d %s", i, quoted(path.Join(f.Directory, f.Name)))
		}
	}
	if e.options.PIC {
		t.line(".option\tpic")
	}
	if e.options.NoRelax {
		t.line(".option\tnorelax")
	}
	if !e.unwinds && e.module.Debug != nil {
		t.line(".cfi_sections\t.debug_frame")
	}
	if e.module.Asm != "" {
		t.inline(e.module.Asm)
	}
	for _, p := range parts {
		t.text = append(t.text, p.text...)
	}
	bound := map[*ir.Global]bool{}
	for _, p := range parts {
		for _, g := range p.externals {
			if !bound[g] {
				bound[g] = true
				t.bind(g)
			}
		}
	}
	return t.text
}

package emit

import (
	"debug/elf"
	"fmt"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/asm"
	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// piece is what a part adds to one section in one go: encoded bytes, then perhaps inline assembly.
type piece struct {
	section mc.SectionSpec
	stream  *mc.Stream
	asm     string
	line    int32 // of IR, for the inline assembly
}

type declaration struct {
	global  *ir.Global
	value   mc.Value // its size, or what is assigned to it
	assigns bool
}

type borrowing struct {
	from      *part
	label, as mc.Symbol
}

// objectOutput encodes straight to bytes.
type objectOutput struct {
	*part
	encoder, aligner *mc.Encoder
	pushed           []*mc.Encoder
	section          mc.SectionSpec
	stream           mc.Stream
	line             int32
	recent           recentWords
}

func (o *objectOutput) begin(owner ir.Sym, labels int) {
	o.part, o.section = &part{owner: owner, labels: labels}, mc.SectionSpec{}
	o.stream.Clear()
}

func (o *objectOutput) end() *part {
	o.cut("")
	return o.part
}

// cut ends the current piece.
func (o *objectOutput) cut(asm string) {
	if o.section.Name != "" {
		o.pieces = append(o.pieces, piece{o.section, o.stream.Detach(), asm, o.line})
	}
}

func (o *objectOutput) Switch(spec mc.SectionSpec) {
	if spec != o.section {
		o.cut("")
		o.section, o.stream.Virtual = spec, spec.Type == elf.SHT_NOBITS
	}
}

func (o *objectOutput) inline(text string) {
	o.asmJumps = o.asmJumps || strings.Contains(text, labelPrefix)
	o.cut(text)
}

func (o *objectOutput) borrow(from *part, label mc.Symbol) mc.Symbol {
	as := o.NewLabel()
	o.borrowed = append(o.borrowed, borrowing{from, label, as})
	return as
}

// Lines of IR are negative origins, which keeps them apart from the assembler's.
func (o *objectOutput) blame(line int32) { o.line, o.stream.Origin = line, mc.Origin(^line) }

func (o *objectOutput) declare(g *ir.Global, size mc.Value) {
	o.declarations = append(o.declarations, declaration{global: g, value: size})
}

func (o *objectOutput) assign(g *ir.Global, v mc.Value) {
	o.declarations = append(o.declarations, declaration{global: g, value: v, assigns: true})
}

func (o *objectOutput) Label(s mc.Symbol)         { o.stream.Label(s) }
func (o *objectOutput) Align(bytes int64)         { o.stream.Align(bytes, 0, bytes) }
func (o *objectOutput) Data(size int, v mc.Value) { o.stream.Data(size, v) }
func (o *objectOutput) ULEB128(v mc.Value)        { o.stream.LEB128(v, false) }
func (o *objectOutput) Text(text string)          { o.stream.Text(text) }
func (o *objectOutput) zeros(count int64)         { o.stream.Fill(count, 0) }
func (o *objectOutput) alignCode(bytes int64)     { o.stream.AlignCode(o.aligner, bytes, bytes) }
func (o *objectOutput) cfi(step mc.CFI)           { o.stream.CFI(step) }
func (o *objectOutput) loc(loc mc.Loc)            { o.stream.Loc(loc) }

func (o *objectOutput) ThreadOffset(size int, v mc.Value) {
	o.stream.Reloc(map[int]obj.RelocType{4: obj.RelocDTPRel32, 8: obj.RelocDTPRel64}[size], v)
	o.stream.Int(size, 0)
}

func (o *objectOutput) pushTarget(e *mc.Encoder) { o.target = e }
func (o *objectOutput) popTarget()               {}

func (o *objectOutput) pushOptions(compress, relax bool) {
	e := *o.encoder
	e.Compress, e.Relax = e.Compress && compress, e.Relax && relax
	o.pushed, o.encoder = append(o.pushed, o.encoder), &e
}

func (o *objectOutput) popOptions() {
	last := len(o.pushed) - 1
	o.encoder, o.pushed = o.pushed[last], o.pushed[:last]
}

func (o *objectOutput) instr(in *isa.Instr, values *isa.Values) bool {
	var recent *recentWord
	var key uint64
	if len(o.pushed) == 0 { // else the same instruction may have another encoding
		recent, key = o.recent.entry(in, values)
	}
	if recent != nil && recent.key == key && recent.length != 0 {
		o.stream.Int(int(recent.length), uint64(recent.word))
		return true
	}
	if !in.Allows(values) {
		return false
	}
	length, word := o.encoder.Encode(in, values)
	if o.stream.Int(length, word); recent != nil {
		*recent = recentWord{key, uint32(word), uint8(length)}
	}
	return true
}

func (o *objectOutput) symbolic(in *isa.Instr, values *isa.Values, operand int, m mc.Modifier, v mc.Value) error {
	return o.stream.Symbolic(o.encoder, in, values, operand, m, v)
}

func (o *objectOutput) addThreadPointer(values *isa.Values, v mc.Value) {
	o.stream.Marked(o.encoder, o.encoder.Add, values, mc.TPRelAdd, v)
}

func (o *objectOutput) call(rd, via int64, target mc.Value) {
	o.stream.Call(o.encoder, rd, via, target)
}

// joiner appends parts to the unit of an assembler, which reads their inline assembly.
type joiner struct {
	*Emitter
	assembler *asm.Assembler
	unit      *mc.Unit
	globals   map[ir.Sym]mc.Symbol
	current   *part
}

func (e *Emitter) joinObject(parts []*part) ([]byte, error) {
	o := e.options
	a := asm.New(asm.Options{Set: o.Set, ABI: o.ABI, PIC: o.PIC, NoRelax: o.NoRelax, IncludeDirs: o.IncludeDirs})
	a.Foreign = func(p mc.Problem) *diag.Diagnostic { return e.errorAt(int32(^p.Origin), "%s", p.Message) }
	j := joiner{Emitter: e, assembler: a, unit: a.Unit, globals: map[ir.Sym]mc.Symbol{}}
	j.unit.SourceName, j.unit.Lines.Files = e.module.SourceName, e.sourceFiles()
	j.unit.EHFrame, j.unit.DebugFrame = e.unwinds, !e.unwinds
	j.unit.Attributes[obj.TagStackAlign] = obj.Attribute{Number: e.stackAlignment()}

	text := j.unit.Section(mc.Conventional(".text"))
	if e.module.Asm != "" {
		a.Read(diag.NewSource(inlineAsmName, e.module.Asm), text, "in the assembly at the top level of "+e.module.SourceName)
	}
	var code []*mc.Stream
	for _, p := range parts {
		for _, piece := range p.pieces {
			if piece.section == text.SectionSpec {
				code = append(code, piece.stream)
			}
		}
	}
	text.Reserve(code)
	for _, p := range parts {
		if err := j.append(p); err != nil {
			return nil, err
		}
	}
	result, err := a.Finish()
	if err != nil {
		return nil, err
	}
	return result.File.Encode(), nil
}

const inlineAsmName = "<inline asm>"

func (e *Emitter) errorAt(line int32, format string, args ...any) *diag.Diagnostic {
	if e.module.Source == nil {
		return diag.Errorf(diag.Pos{}, format, args...)
	}
	return e.module.Source.LineErrorf(int(max(line, 0)), format, args...)
}

// translate returns the unit's symbol for one of the current part.
func (j *joiner) translate(s mc.Symbol) mc.Symbol {
	if s < 0 {
		label := &j.current.symbols[^s]
		switch {
		case *label != 0:
		case j.current.asmJumps:
			*label = j.unit.Named(string(appendLabelName(nil, j.current.owner, int(^s))))
		default:
			*label = j.unit.NewLabel()
		}
		return *label
	}
	sym, ok := j.globals[ir.Sym(s)]
	if !ok && s != 0 {
		g := j.module.Global(ir.Sym(s))
		sym = j.unit.Named(symbolName(g))
		j.globals[g.Sym] = sym
		info := j.unit.Info(sym)
		if info.Other |= otherField(g); g.Linkage == ir.ExternWeak {
			info.Bind = elf.STB_WEAK
		}
	}
	return sym
}

func (j *joiner) append(p *part) error {
	j.current, p.symbols = p, make([]mc.Symbol, p.labels)
	for _, b := range p.borrowed {
		p.symbols[^b.as] = b.from.symbols[^b.label]
	}
	for _, d := range p.declarations {
		if err := j.declare(d); err != nil {
			return err
		}
	}
	translate := j.translate
	if p.target != nil {
		defer j.assembler.UseTarget(p.target)()
	}
	for _, piece := range p.pieces {
		section := j.unit.Section(piece.section)
		section.Flags |= piece.section.Flags // inline assembly may have made it with fewer
		j.assembler.Resume(section, p.target)
		if section.Append(piece.stream, translate); piece.asm != "" {
			j.assembler.Read(diag.NewSource(inlineAsmName, piece.asm), section, j.whereIs(piece.line))
		}
	}
	return nil
}

// whereIs describes the place of inline assembly in the current function.
func (j *joiner) whereIs(line int32) string {
	note := "in function " + j.module.Global(j.current.owner).Name
	if at := j.module.Debug.Loc(line); at.Line != 0 {
		return fmt.Sprintf("%s, at %s:%d", note, j.module.Debug.Files[at.File].Name, at.Line)
	}
	return note + " of " + j.module.SourceName
}

func (j *joiner) declare(d declaration) error {
	g, v := d.global, mc.Value{Add: j.translate(d.value.Add), Sub: j.translate(d.value.Sub), Const: d.value.Const}
	sym := j.translate(mc.Symbol(g.Sym))
	if j.unit.Defined(sym) {
		return j.errorAt(g.Line, "%s is defined twice: here, and in inline assembly or under another name", symbolName(g))
	}
	if d.assigns {
		j.unit.Assign(sym, v)
		return nil
	}
	info := j.unit.Info(sym)
	info.Type, info.Size, info.Origin = symbolType(g), v, mc.Origin(^g.Line)
	if !info.Declared { // else inline assembly has had its say
		info.Bind = binding(g)
	}
	if isCommon(g) {
		info.Common = 1 << g.Align
	}
	return nil
}

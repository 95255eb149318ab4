package llvm

import (
	"maps"
	"slices"
	"strconv"

	"rivet/internal/ir"
)

// body is the state for one function. Its memory serves the next.
type body struct {
	f *ir.Func
	b ir.Builder

	locals       []local // locals[0] is unused
	numbered     []int32 // from %N to an index of locals
	named        map[string]int32
	likelyLocals int
	nextNumber   int64
	unresolved   int // how many locals are used but not yet defined
	blocks       []blockState
	label        ir.Block // the block of the last label, which b leaves when an instruction needs more blocks
	split        bool     // some block's edges leave from another

	args     []ir.Value // a stack, since constants nest
	targets  []ir.Block
	params   []ir.Param
	bytes    []byte
	verifier ir.Verifier
}

// local is a value or a block. A value that is used before its definition is a placeholder until then.
type local struct {
	value    ir.Value
	block    ir.Block
	firstUse int32
	kind     localKind
	defined  bool
}

type localKind uint8

const (
	unseenLocal localKind = iota
	valueLocal
	blockLocal
)

// blockState says from where the edges of a labelled block really leave, for the phis that name it.
type blockState struct {
	tail         ir.Block // if not Entry, the block that holds its terminator
	call, normal ir.Block // if call is not Entry, the edge to normal leaves from it
	phi          ir.Value // the last phi that named the block, and its operand
	incoming     ir.Value
}

// load is the module's Loader.
func (u *unit) load(g *ir.Global, f *ir.Func) (err error) {
	p, ok := u.parsers.Get().(*parser)
	if !ok {
		p = u.newParser()
	}
	defer u.parsers.Put(p)
	defer catch(&err)

	s := &u.symbols[g.Sym]
	p.startBody(f, g.BodySize)
	p.pos = s.params
	header := ir.Signature{Params: p.params[:0]}
	p.parameters(&header, func(param ir.Param) {
		at, index := p.pos, int32(0)
		if p.peek() == '%' {
			index = p.localName(true)
		}
		p.define(index, f.AddParam(param), at)
	})
	p.params = header.Params
	f.Sig.Result, f.Sig.Variadic, f.Sig.Conv = g.Sig.Result, g.Sig.Variadic, g.Sig.Conv

	p.line, p.lineAt, p.pos = s.line, s.value, s.value
	if p.module.Debug != nil {
		p.startDebug(s)
	}
	p.expect('{')
	for first := true; first || p.peek() != '}'; first = false {
		p.block(first)
	}
	p.finishBody(s)
	return p.verifier.CheckInput(f)
}

const (
	bytesPerLocal = 40
	fewNames      = 512
)

func (p *parser) startBody(f *ir.Func, bytes int) {
	p.likelyLocals = min(bytes/bytesPerLocal, 1<<20)
	p.f, p.b, p.depth = f, f.AtEnd(ir.Entry), 0
	p.locals, p.numbered, p.args = append(slices.Grow(p.locals[:0], p.likelyLocals), local{}), p.numbered[:0], p.args[:0]
	p.blocks = append(p.blocks[:0], blockState{})
	p.nextNumber, p.unresolved, p.split = 0, 0, false
	if p.named == nil || len(p.named) >= fewNames { // clearing takes time in step with the largest size so far
		p.named = map[string]int32{}
	}
	clear(p.named)
}

func (p *parser) newBlock() ir.Block {
	p.blocks = append(p.blocks, blockState{})
	return p.f.NewBlock()
}

func (p *parser) newLocal() int32 {
	p.locals = append(p.locals, local{})
	return int32(len(p.locals) - 1)
}

func (p *parser) localNamed(name string) int32 {
	index := p.named[name]
	if index == 0 {
		index = p.newLocal()
		if p.named[name] = index; len(p.named) == fewNames {
			few := p.named
			p.named = make(map[string]int32, p.likelyLocals)
			maps.Copy(p.named, few)
		}
	}
	return index
}

func (p *parser) localNumbered(n int64, defining bool) int32 {
	if defining {
		p.nextNumber = n + 1
	}
	if uint64(n) >= uint64(len(p.numbered)) {
		if uint64(n) > uint64(len(p.text)) { // numbers may have gaps
			return p.localNamed("\x00" + strconv.FormatInt(n, 10))
		}
		const ahead = 64
		p.numbered = append(p.numbered, make([]int32, min(int(n)+ahead, len(p.text)+1)-len(p.numbered))...)
	}
	if p.numbered[n] == 0 {
		p.numbered[n] = p.newLocal()
	}
	return p.numbered[n]
}

// localName reads %name and returns its index in locals.
func (p *parser) localName(defining bool) int32 {
	if n, end := p.shortNumber(p.pos + 1); end != 0 && p.peek() == '%' {
		p.seek(end)
		return p.localNumbered(n, defining)
	}
	unquotedDigit := isDigit(p.byteAt(p.pos + 1))
	return p.localSpelled(p.name('%'), unquotedDigit, defining)
}

func (p *parser) localSpelled(name string, mayBeNumber, defining bool) int32 {
	if n, ok := decimal(name); ok && mayBeNumber {
		return p.localNumbered(n, defining)
	}
	return p.localNamed(name)
}

// spelling returns the name that stands at an offset, for a message.
func (p *parser) spelling(at int) string {
	if p.byteAt(at+1) == '"' {
		return p.text[at:min(p.find('"', at+2)+1, len(p.text))]
	}
	return p.text[at:p.nameEnd(min(at+1, len(p.text)))]
}

func (p *parser) localValue(t ir.Type) ir.Value {
	at := p.pos
	l := &p.locals[p.localName(false)]
	switch {
	case l.kind == valueLocal && p.f.Type(l.value) == t:
	case l.kind == valueLocal:
		p.failAt(at, "%s has type %s, but %s is expected", p.spelling(at), p.f.Type(l.value), t)
	case l.kind == blockLocal:
		p.failAt(at, "%s is a block, not a value", p.spelling(at))
	case p.f.Sym == ir.NoSym:
		p.failAt(at, "%s is not a constant", p.spelling(at))
	default:
		*l = local{kind: valueLocal, value: p.f.NewValue(ir.Inst{Type: t}), firstUse: int32(at)}
		p.unresolved++
	}
	return l.value
}

// define names v, which takes the next number if index is 0.
func (p *parser) define(index int32, v ir.Value, at int) {
	if index == 0 {
		index = p.localNumbered(p.nextNumber, true)
	}
	l := &p.locals[index]
	switch {
	case l.kind == unseenLocal:
	case l.defined:
		p.failAt(at, "%s is defined twice", p.spelling(at))
	case l.kind == blockLocal:
		p.failAt(int(l.firstUse), "%s is a value, not a block", p.spelling(int(l.firstUse)))
	case p.f.Type(l.value) != p.f.Type(v):
		use := int(l.firstUse)
		p.failAt(use, "%s has type %s, but %s is expected", p.spelling(use), p.f.Type(v), p.f.Type(l.value))
	default:
		p.f.Replace(l.value, v)
		p.unresolved--
	}
	*l = local{kind: valueLocal, value: v, defined: true}
}

// blockName reads the %name of a block.
func (p *parser) blockName() ir.Block {
	at := p.pos
	l := &p.locals[p.localName(false)]
	switch l.kind {
	case valueLocal:
		p.failAt(at, "%s is a value, not a block", p.spelling(at))
	case unseenLocal:
		*l = local{kind: blockLocal, block: p.newBlock(), firstUse: int32(at)}
		p.unresolved++
	}
	return l.block
}

func (s *scanner) atLabel() bool {
	if s.peek() == '"' {
		return s.byteAt(s.find('"', s.pos+1)+1) == ':'
	}
	end := s.nameEnd(s.pos)
	return end > s.pos && s.byteAt(end) == ':'
}

func (p *parser) labelDefinition() int32 {
	if n, end := p.shortNumber(p.pos); end != 0 && p.text[end] == ':' {
		p.seek(end + 1)
		return p.localNumbered(n, true)
	}
	var index int32
	switch {
	case !p.atLabel():
		return p.localNumbered(p.nextNumber, true)
	case p.peek() == '"':
		index = p.localNamed(p.string())
	default:
		index = p.localSpelled(p.word(), true, true)
	}
	p.expect(':')
	return index
}

func (p *parser) block(first bool) {
	at := p.pos
	l := &p.locals[p.labelDefinition()]
	switch {
	case l.defined:
		p.failAt(at, "this label is defined twice")
	case l.kind == valueLocal:
		p.failAt(int(l.firstUse), "%s is a block, not a value", p.spelling(int(l.firstUse)))
	case l.kind == blockLocal:
		p.unresolved--
	case !first:
		l.block = p.newBlock()
	}
	l.kind, l.defined, p.label = blockLocal, true, l.block
	p.b.MoveTo(l.block)
	var firstLine int32
	if p.f.Debug != nil {
		firstLine = p.currentLine()
	}
	for !p.statement() {
	}
	if p.f.Debug != nil {
		p.noteBlock(firstLine)
	}
	for p.peek() == 'u' && p.acceptWord("uselistorder") {
		p.seek(p.lineEnd(p.pos))
	}
}

// statement reads an instruction with its name and metadata, and reports whether it ends the block.
func (p *parser) statement() (last bool) {
	for p.peek() == '#' { // a debug record
		if p.f.Debug != nil {
			p.records = append(p.records, recordPlace{at: p.pos + 1, line: p.currentLine()})
		}
		p.pos++
		p.word()
		p.skipNode()
	}
	at, index := p.pos, int32(0)
	p.b.Line = p.currentLine()
	if p.peek() == '%' {
		index = p.localName(true)
		p.expect('=')
	}
	v, last := p.instruction()
	switch {
	case v != ir.None && p.f.Type(v) != ir.Void:
		p.define(index, v, at)
	case index != 0:
		p.failAt(at, "%s names an instruction that has no result", p.spelling(at))
	}
	for p.peek() == ',' {
		p.instructionAttachment(v)
	}
	return last
}

func (p *parser) finishBody(s *symbol) {
	if p.unresolved > 0 {
		for _, l := range p.locals {
			if l.kind != unseenLocal && !l.defined {
				p.failAt(int(l.firstUse), "%s is not defined in this function", p.spelling(int(l.firstUse)))
			}
		}
	}
	p.placeLabels(s)
	if p.split {
		p.redirectPhis()
	}
	if p.f.Settle(); p.f.Debug != nil {
		p.finishDebug()
	}
}

func (p *parser) redirectPhis() {
	for b := range ir.Block(len(p.f.Blocks)) {
		for phi := range p.f.Phis(b) {
			incoming := p.f.Incoming(phi)
			for i, from := range incoming {
				if state := p.blocks[from]; state.call != ir.Entry && state.normal == b {
					incoming[i] = state.call
				} else if state.tail != ir.Entry {
					incoming[i] = state.tail
				}
			}
		}
	}
}

func (p *parser) emit(op ir.Op, t ir.Type, flags ir.Flags, args ...ir.Value) ir.Value {
	return p.b.Emit(ir.Inst{Op: op, Type: t, Flags: flags}, args...)
}

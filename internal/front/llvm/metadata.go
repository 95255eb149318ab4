package llvm

import (
	"cmp"
	"iter"
	"math"
	"strconv"
	"strings"

	"rivet/internal/ir"
)

// metadataDefinition notes where a node starts and skips it.
func (t *topLevel) metadataDefinition() {
	at := t.pos
	name := t.name('!')
	t.expect('=')
	t.acceptWord("distinct")
	switch n, numbered := decimal(name); {
	case !numbered:
		t.namedNodes[name] = t.pos
		if !strings.HasPrefix(t.text[t.pos:], "!{}") {
			t.admit(namedWord, name, "", at)
		}
	case t.nodeAt(n) != 0:
		t.failAt(at, "!%d is defined twice", n)
	case n > int64(len(t.text)):
		t.farNodes[n] = int32(t.pos)
	default:
		if missing := int(n) + 1 - len(t.nodes); missing > 0 {
			t.nodes = append(t.nodes, make([]int32, missing)...)
		}
		t.nodes[n] = int32(t.pos)
	}
	start := t.pos
	t.expect('!')
	switch kind := t.word(); {
	case !t.options.Debug:
	case kind == "DIFile":
		t.fileNodes = append(t.fileNodes, start)
	case nodeTags[kind] != 0:
		t.entryNodes = append(t.entryNodes, start)
	}
	t.skipNode()
}

// nodeAt returns where node n starts, or 0.
func (u *unit) nodeAt(n int64) int {
	if n < int64(len(u.nodes)) {
		return int(u.nodes[n])
	}
	return int(u.farNodes[n])
}

// skipNode skips a bracketed group. LLVM gives each node a line of its own, which then need not be read.
func (s *scanner) skipNode() {
	opener := s.peek()
	if opener != '(' && opener != '{' {
		panic(s.unexpected("a metadata node"))
	}
	end := s.lineEnd(s.pos)
	last := end - 1
	if s.text[last] == '\r' {
		last--
	}
	if c := s.text[last]; opener == '(' && c == ')' || opener == '{' && c == '}' {
		s.seek(end)
		return
	}
	s.skipGroup()
}

// reference reads !N or a node written in place, and returns where the node starts, or 0 if there is none.
func (p *parser) reference() int {
	if p.acceptWord("null") {
		return 0
	}
	p.acceptWord("distinct")
	start := p.pos
	p.expect('!')
	if isDigit(p.peek()) {
		return p.nodeAt(p.count("the number of a node", math.MaxInt64))
	}
	if p.word(); p.peek() != '(' && p.peek() != '{' {
		panic(p.unexpected("a metadata node"))
	}
	p.skipGroup()
	return start
}

// attachment skips !kind !N, and returns the kind and where the reference stands.
func (p *parser) attachment() (kind string, at int) {
	start := p.pos
	if kind = p.name('!'); kind != "dbg" && kind != "tbaa" { // these are so common that they are spared the list
		p.admit(metadataWord, kind, "", start)
	}
	at = p.pos
	if p.peek() == '!' && isDigit(p.byteAt(at+1)) {
		p.seek(p.nameEnd(at + 1))
	} else {
		p.reference()
	}
	return kind, at
}

// follow returns the node that the reference at an offset names, or 0.
func (p *parser) follow(at int) int {
	if at == 0 {
		return 0
	}
	resume := p.pos
	p.pos = at
	node := p.reference()
	p.pos = resume
	return node
}

// instructionAttachment reads a comma and an attachment.
func (p *parser) instructionAttachment(v ir.Value) {
	const aliasing = ", !tbaa !" // which most accesses have, and Rivet does not use
	if p.follows(aliasing) {
		if _, end := p.shortNumber(p.pos + len(aliasing)); end != 0 {
			p.seek(end)
			return
		}
	}
	p.expect(',')
	switch kind, at := p.attachment(); {
	case kind == "dbg" && p.module.Debug != nil:
		if locs := p.module.Debug.Locs; int(p.b.Line) < len(locs) {
			loc, scope := p.place(p.follow(at))
			if p.f.Debug != nil {
				loc.Scope = p.scopeIndex(scope, 0)
			}
			locs[p.b.Line] = loc
		}
	case kind == "prof" && p.f.Op(v) == ir.OpBr:
		node := p.follow(at)
		if _, known := p.likelihoods[node]; !known { // thousands of branches may share one
			p.likelihoods[node] = p.likelihood(node)
		}
		p.f.Inst(v).Sub = p.likelihoods[node]
	case kind == "llvm.loop" && p.f.Op(v).IsTerminator() && p.forbidsUnrolling(p.follow(at)):
		p.f.Inst(v).Flags |= ir.KeepRolled
	}
}

// items yields the position of each item of a node, with the name of its field, if it has one.
func (p *parser) items(node int) iter.Seq2[string, *scanner] {
	return func(yield func(string, *scanner) bool) {
		if node == 0 {
			return
		}
		s := p.scanner
		s.pos = node + 1
		closer := byte('}')
		if s.word() != "" {
			closer = ')'
		}
		s.seek(s.pos + 1)
		for i := 0; s.more(i, closer); i++ {
			name := ""
			if s.atLabel() {
				name = s.word()
				s.expect(':')
			}
			start := s.pos
			if !yield(name, &s) {
				return
			}
			s.pos = start
			s.skipItem()
		}
	}
}

func (s *scanner) skipItem() {
	for s.pos < len(s.text) {
		switch s.peek() {
		case ',', ')', '}':
			return
		case '"':
			s.rawString()
		case '(', '{', '[', '<':
			s.skipGroup()
		default:
			s.seek(s.nameEnd(s.pos + 1))
		}
	}
}

// tuple returns the items of a node as text: strings decoded, integers without their type, and references resolved.
func (p *parser) tuple(node int) (list []tupleItem) {
	for _, s := range p.items(node) {
		var item tupleItem
		switch {
		case s.peek() == '!' && s.byteAt(s.pos+1) == '"':
			s.pos++
			item.text = s.string()
		case s.peek() == '!':
			item.node = p.follow(s.pos)
		case startsType(s.word()):
			item.number, _ = decimal(s.word())
		}
		list = append(list, item)
	}
	return list
}

type tupleItem struct {
	text   string
	number int64
	node   int
}

// forbidsUnrolling reads a loop's hints. Clang gives this one for #pragma nounroll and -fno-unroll-loops, and to a loop
// that it has unrolled itself.
func (p *parser) forbidsUnrolling(loop int) bool {
	for _, s := range p.items(loop) {
		if s.peek() != '!' || s.byteAt(s.pos+1) == '"' {
			continue
		}
		hint := p.follow(s.pos)
		if hint == loop {
			continue
		}
		forbids, known := p.unrollHints[hint]
		if !known {
			words := p.tuple(hint)
			forbids = len(words) > 0 && words[0].text == "llvm.loop.unroll.disable"
			p.unrollHints[hint] = forbids
		}
		if forbids {
			return true
		}
	}
	return false
}

// likelyRatio is how much heavier one branch must be to count as likely.
const likelyRatio = 16

func (p *parser) likelihood(node int) ir.Likelihood {
	weights := p.tuple(node)
	if len(weights) < 3 || weights[0].text != "branch_weights" {
		return ir.Unknown
	}
	switch then, otherwise := weights[len(weights)-2].number, weights[len(weights)-1].number; {
	case then/likelyRatio > otherwise:
		return ir.Likely
	case otherwise/likelyRatio > then:
		return ir.Unlikely
	}
	return ir.Unknown
}

func (t *topLevel) moduleFlags() {
	m := t.module
	for _, item := range t.tuple(t.namedNodes["llvm.module.flags"]) {
		flag := t.tuple(item.node)
		if len(flag) != 3 {
			continue
		}
		value := flag[2]
		t.admit(flagWord, flag[1].text, cmp.Or(value.text, strconv.FormatInt(value.number, 10)), item.node)
		switch flag[1].text {
		case "target-abi":
			m.ABI = value.text
		case "riscv-isa":
			if list := t.tuple(value.node); len(list) > 0 {
				m.Arch = list[0].text
			}
		case "PIC Level":
			m.PIC = value.number != 0
		case "SmallDataLimit":
			m.SmallData = value.number
		case "Code Model":
			m.CodeModel = map[int64]string{1: "medlow", 3: "medany", 4: "large"}[value.number]
		case "Dwarf Version":
			t.dwarfVersion = int(value.number)
		}
	}
}

// metadataPrefix starts the name of the symbol that stands for a metadata string among a call's arguments.
const metadataPrefix = "llvm.metadata."

// metadataArgument reads what follows "metadata" in a call. Only a string, alone or first in a node, is kept.
func (p *parser) metadataArgument() ir.Value {
	text := ""
	switch {
	case p.peek() != '!':
		p.skipItem()
	case p.byteAt(p.pos+1) == '"':
		p.pos++
		text = p.string()
	default:
		if node := p.reference(); p.byteAt(node+1) == '{' {
			if list := p.tuple(node); len(list) > 0 {
				text = list[0].text
			}
		}
	}
	if text == "" {
		return p.f.Undef(ir.Token)
	}
	return p.f.Address(ir.Token, p.module.Declare(ir.Global{Name: metadataPrefix + text}).Sym, 0)
}

// MetadataString returns the text of a metadata argument, such as the register that llvm.read_register names.
func MetadataString(f *ir.Func, arg ir.Value) (string, bool) {
	if f.Op(arg) != ir.OpGlobal {
		return "", false
	}
	sym, _ := f.Inst(arg).Symbol()
	return strings.CutPrefix(f.Module.Global(sym).Name, metadataPrefix)
}

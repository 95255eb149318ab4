package isa

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/isa/archname"
	"rivet/internal/isa/syntax"
)

// Limits on what the enabled extensions may declare in all.
const (
	MaxInstrs      = 1 << 14
	MaxStates      = 1 << 12
	maxStateArray  = 256
	maxFamilyRows  = 1 << 17
	maxTableLength = 1 << 16
)

// declareAll reads the declarations of every enabled extension. Names come first, since the order
// in a file is free, and references between instructions last.
func (l *loader) declareAll() {
	set := l.set
	l.imply()
	slices.SortFunc(l.scopes, func(a, b *scope) int { return archname.Compare(a.ext.Name, b.ext.Name) })
	expected := 400
	if set.ELEN() > 0 {
		expected = 1200
	}
	set.Instrs = make([]*Instr, 0, expected)
	set.mnemonics, set.aliases = make(map[string][]*Instr, expected), make(map[string][]*Alias, 200)
	set.csrNames, set.csrNumbers = make(map[string]*CSR, 400), make(map[int]*CSR, 400)
	for _, s := range l.scopes {
		set.Extensions = append(set.Extensions, s.ext)
	}
	set.declareStandardFiles()
	set.predeclare()
	for _, s := range l.scopes {
		l.try(func() { l.checkRequirements(s) })
		l.try(func() { l.collect(s, s.decls) })
		for _, sym := range s.order {
			if d, ok := sym.decl.(*syntax.Registers); ok {
				l.try(func() { l.declareFile(s, d) })
			}
		}
	}
	for _, s := range l.scopes {
		for _, sym := range s.order {
			l.try(func() { l.declareSymbol(s, sym) })
		}
	}
	if l.errors > 0 {
		return
	}
	for _, s := range l.scopes {
		l.declare(s, s.decls, nil)
	}
	if l.errors > 0 {
		return
	}
	for _, link := range l.links {
		l.try(link.resolve)
	}
	for _, s := range l.scopes {
		l.try(func() { l.avoid(s, s.decls) })
	}
	for _, mnemonic := range set.config.Avoid {
		for _, in := range set.Lookup(mnemonic) {
			in.Avoided = true
		}
	}
	for _, in := range set.Instrs {
		in.Avoided = in.Avoided || in.Expands != nil && in.Expands.Instr.Avoided
	}
}

// collect enters the names that a file declares.
func (l *loader) collect(s *scope, decls []syntax.Decl) {
	for _, d := range decls {
		switch d := d.(type) {
		case *syntax.Operand:
			s.define(d.Word, d)
		case *syntax.State:
			s.define(d.Word, d)
		case *syntax.Registers:
			s.define(d.Word, d)
		case *syntax.Excludes:
			if !l.together {
				l.checkExclusions(s, d)
			}
		case *syntax.Primitive:
			s.ext.Primitive = true
		case *syntax.Table:
			s.define(d.Word, d)
			s.ext.Definitions = append(s.ext.Definitions, d.Definition)
		case *syntax.Constant:
			s.define(d.Word, d)
			s.ext.Definitions = append(s.ext.Definitions, d.Definition)
		case *syntax.Fn:
			s.define(d.Word, d)
			s.ext.Definitions = append(s.ext.Definitions, d.Definition)
		case *syntax.Rows:
			s.define(d.Word, d)
		case *syntax.Include:
			l.collect(s, s.included(d))
		case *syntax.If:
			l.collect(s, s.branch(d, nil))
		}
	}
}

func (l *loader) declareSymbol(s *scope, sym *symbol) {
	switch d := sym.decl.(type) {
	case *syntax.Operand:
		sym.operand = s.declareOperand(d)
	case *syntax.State:
		t, count := s.declaredInt(d.Type, "a state", MaxBits), 1
		if d.Count != nil {
			count = s.constantIn(d.Count, nil, "the length of an array of state", 1, maxStateArray)
		}
		doc := d.Comment()
		for i := range count {
			state := &State{Name: d.Text, Doc: doc, Bits: t.bits, Signed: t.signed(), Flag: d.Flag}
			if d.Count != nil {
				state.Name = fmt.Sprintf("%s[%d]", d.Text, i)
			}
			sym.states = append(sym.states, l.addState(s, d.Pos, state))
		}
	}
}

func (l *loader) addState(s *scope, at syntax.Pos, state *State) *State {
	if len(l.set.States) == MaxStates {
		panic(at.Errorf("there are more than the limit of %d states", MaxStates))
	}
	state.Index, state.Ext = len(l.set.States), s.ext
	l.set.States, s.ext.States = append(l.set.States, state), append(s.ext.States, state)
	return state
}

// declare reads the declarations that a family may repeat.
func (l *loader) declare(s *scope, decls []syntax.Decl, r *row) {
	for _, d := range decls {
		if l.errors >= mostErrors {
			return
		}
		if r != nil {
			l.countRow(d.Place())
		}
		l.try(func() {
			switch d := d.(type) {
			case *syntax.Instr:
				l.declareInstr(s, d, r)
			case *syntax.Alias:
				l.declareAlias(s, d, r)
			case *syntax.CSR:
				l.declareCSR(s, d, r)
			case *syntax.Family:
				l.expand(s, d, d.Rows, r, 0)
			case *syntax.If:
				l.declare(s, s.branch(d, r), r)
			case *syntax.Include:
				l.declare(s, s.included(d), r)
			default:
				if r != nil {
					panic(d.Place().Errorf("a family holds instructions, aliases, CSRs, conditions and families; move this out of it"))
				}
			}
		})
	}
}

func (l *loader) countRow(at syntax.Pos) {
	if l.rows++; l.rows > maxFamilyRows {
		l.report(at.Errorf("families have more than the limit of %d rows and members in all", maxFamilyRows))
		l.errors = mostErrors
	}
}

// expand declares a family's members for each of the rows.
func (l *loader) expand(s *scope, f *syntax.Family, rows []syntax.Row, outer *row, depth int) {
	for i := 0; i < len(rows) && l.errors < mostErrors; i++ {
		given := &rows[i]
		l.countRow(given.Pos)
		switch {
		case given.Name != "":
			l.expandNamed(s, f, given.Pos, given.Name, outer, depth)
		case max(len(given.Cells), 1) != len(f.Params):
			panic(given.Errorf("the row has %d cells, but the family on line %d has %d parameters", max(len(given.Cells), 1), f.Line(), len(f.Params)))
		case given.Range != nil:
			end := s.constant(given.Range.Y, outer)
			for n := s.constant(given.Range.X, outer); n < end && l.errors < mostErrors; n++ {
				l.countRow(given.Pos)
				l.declare(s, f.Decls, &row{outer: outer, params: f.Params, number: n})
			}
		default:
			l.declare(s, f.Decls, &row{outer: outer, params: f.Params, cells: given.Cells})
		}
	}
}

// expandNamed is expand for declared rows, or for a parameter whose cell names several.
func (l *loader) expandNamed(s *scope, f *syntax.Family, at syntax.Pos, name string, outer *row, depth int) {
	if depth > maxDepth {
		panic(at.Errorf("%s is defined in terms of itself", name))
	}
	if arg, ok := outer.lookup(name); ok {
		name = arg.text()
	}
	for name := range strings.FieldsSeq(name) {
		var rows *syntax.Rows
		if sym := s.names[name]; sym != nil {
			rows, _ = sym.decl.(*syntax.Rows)
		}
		if rows == nil {
			panic(suggest(at.Errorf("%s is not declared by `rows`", name), name, s.knownNames(outer)).
				Notef("a row of one cell is written (%s)", name))
		}
		l.expand(s, f, rows.Rows, outer, depth+1)
	}
}

func (l *loader) declareInstr(s *scope, d *syntax.Instr, r *row) {
	set := l.set
	if len(set.Instrs) == MaxInstrs {
		l.errors = mostErrors
		panic(d.Errorf("there are more than the limit of %d instructions", MaxInstrs))
	}
	in := &Instr{ID: len(set.Instrs), Cost: 1, CostDeclared: d.Cost != nil, Manual: d.Manual, Pinned: d.Pinned, body: body{scope: s, decl: d, row: r}}
	s.declareForm(&in.Form, d.Word, d.Header, d.Where, r)
	s.declareEncoding(in)
	in.hints = s.rules(d.Hints, &in.Form, r)
	if d.Cost != nil {
		in.Cost = s.constantIn(d.Cost, r, "the cost", 0, 1<<16)
	}
	for _, name := range d.Binds {
		in.Binds = append(in.Binds, r.fillExact(name))
	}
	if d.Intrinsic.Text != "" {
		if in.Intrinsic = r.fillExact(d.Intrinsic); strings.Contains(in.Intrinsic, ".") {
			panic(d.Intrinsic.Errorf("a name in C cannot hold a dot"))
		}
	}
	if d.Expands.Source != nil || len(d.Replaces) > 0 {
		l.links = append(l.links, link{scope: s, row: r, short: in})
	}
	set.Instrs, s.ext.Instrs = append(set.Instrs, in), append(s.ext.Instrs, in)
	if same := set.mnemonics[in.Mnemonic]; same != nil {
		set.mnemonics[in.Mnemonic] = append(same, in)
	} else {
		set.mnemonics[in.Mnemonic] = slices.Clip(set.Instrs[in.ID:])
	}
}

func (l *loader) declareAlias(s *scope, d *syntax.Alias, r *row) {
	if !d.Pseudo && len(d.Body) > 1 {
		panic(d.Body[1].Errorf("an alias stands for one instruction; use `pseudo` for several"))
	}
	a := &Alias{Preferred: !d.Pseudo}
	s.declareForm(&a.Form, d.Word, d.Header, d.Where, r)
	l.links = append(l.links, link{scope: s, row: r, alias: a, lines: d.Body})
	l.set.Aliases = append(l.set.Aliases, a)
	l.set.aliases[a.Mnemonic] = append(l.set.aliases[a.Mnemonic], a)
}

func (l *loader) declareCSR(s *scope, d *syntax.CSR, r *row) {
	set := l.set
	csr := &CSR{Name: r.fill(d.Word), Number: s.constantIn(d.Number, r, "a CSR's number", 0, 0xfff), Bits: set.XLEN}
	if d.Type != nil {
		csr.Bits = s.declaredInt(d.Type, "a CSR", set.XLEN).bits
	}
	if sym := s.names[d.Text]; sym != nil && len(sym.states) == 1 {
		if csr.State = sym.states[0]; csr.State.Bits > set.XLEN {
			panic(d.Errorf("a CSR gives access to a state of at most %d bits", set.XLEN))
		}
		csr.Bits = csr.State.Bits
	}
	old := set.csrNumbers[csr.Number]
	switch {
	case set.csrNames[csr.Name] != nil:
		panic(d.Errorf("there is already a CSR named %s", csr.Name))
	case old == nil:
		set.csrNumbers[csr.Number] = csr
	case csr.State != nil || old.State != nil:
		panic(d.Errorf("CSR %#x is already %s", csr.Number, old.Name).Notef("0x800 to 0x8ff are set aside for custom use"))
	}
	set.CSRs, set.csrNames[csr.Name] = append(set.CSRs, csr), csr
}

// avoid marks the instructions that `avoids` lines name.
func (l *loader) avoid(s *scope, decls []syntax.Decl) {
	for _, d := range decls {
		switch d := d.(type) {
		case *syntax.If:
			l.avoid(s, s.branch(d, nil))
		case *syntax.Avoids:
			for _, name := range d.Names {
				mnemonic := strings.ToLower(name.Text)
				s.ext.Avoids = append(s.ext.Avoids, mnemonic)
				found := l.set.Lookup(mnemonic)
				for _, in := range found {
					in.Avoided = true
				}
				if aliases := l.set.aliases[mnemonic]; found == nil && aliases != nil {
					panic(name.Errorf("%s is an alias; avoid the instruction %s instead", mnemonic, aliases[0].Body[0].Instr.Mnemonic))
				}
				if found == nil && Provider(64, mnemonic) == nil && Provider(32, mnemonic) == nil {
					panic(suggest(name.Errorf("%s is not a known instruction", mnemonic), mnemonic, slices.Collect(l.set.Mnemonics)))
				}
			}
		}
	}
}

package declare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/isa/bundled"
	"rivet/internal/isa/model"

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
func (l *Loader) declareAll() {
	set := l.Set
	l.imply()
	slices.SortFunc(l.Scopes, func(a, b *Scope) int { return archname.Compare(a.Ext.Name, b.Ext.Name) })
	set.Reserve()
	var decls []syntax.Decl
	for _, s := range l.Scopes {
		set.Extensions, decls = append(set.Extensions, s.Ext), append(decls, s.decls...)
	}
	bundled.SkimIncluded(decls)
	declareStandardFiles(set)
	operands := predeclare(set)
	for _, s := range l.Scopes {
		s.predeclared = operands
		l.Try(func() { l.checkRequirements(s) })
		l.Try(func() { l.collect(s, s.decls) })
		for _, sym := range s.Order {
			if d, ok := sym.Decl.(*syntax.Registers); ok {
				l.Try(func() { l.declareFile(s, d) })
			}
		}
	}
	for _, s := range l.Scopes {
		for _, sym := range s.Order {
			l.Try(func() { l.declareSymbol(s, sym) })
		}
	}
	if l.Errors > 0 {
		return
	}
	for _, s := range l.Scopes {
		l.declare(s, s.decls, nil)
	}
	if l.Errors > 0 {
		return
	}
	for _, link := range l.links {
		l.Try(link.resolve)
	}
	for _, s := range l.Scopes {
		l.Try(func() { l.avoid(s, s.decls) })
	}
	for _, mnemonic := range set.Config().Avoid {
		for _, in := range set.Lookup(mnemonic) {
			in.Avoided = true
		}
	}
	for _, in := range set.Instrs {
		in.Avoided = in.Avoided || in.Expands != nil && in.Expands.Instr.Avoided
	}
}

// collect enters the names that a file declares.
func (l *Loader) collect(s *Scope, decls []syntax.Decl) {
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
			s.Ext.Primitive = true
		case *syntax.Table:
			s.define(d.Word, d)
			s.Ext.Definitions = append(s.Ext.Definitions, d.Definition)
		case *syntax.Constant:
			s.define(d.Word, d)
			s.Ext.Definitions = append(s.Ext.Definitions, d.Definition)
		case *syntax.Fn:
			s.define(d.Word, d)
			s.Ext.Definitions = append(s.Ext.Definitions, d.Definition)
		case *syntax.Rows:
			s.define(d.Word, d)
		case *syntax.Include:
			l.collect(s, s.included(d))
		case *syntax.If:
			l.collect(s, s.branch(d, nil))
		}
	}
}

func (l *Loader) declareSymbol(s *Scope, sym *Symbol) {
	switch d := sym.Decl.(type) {
	case *syntax.Operand:
		sym.Operand = s.declareOperand(d)
	case *syntax.State:
		t, count := s.declaredInt(d.Type, "a state", MaxBits), 1
		if d.Count != nil {
			count = s.ConstantIn(d.Count, nil, "the length of an array of state", 1, maxStateArray)
		}
		doc := d.Comment()
		for i := range count {
			state := &model.State{Name: d.Text, Doc: doc, Bits: t.Bits, Signed: t.Signed(), Flag: d.Flag}
			if d.Count != nil {
				state.Name = fmt.Sprintf("%s[%d]", d.Text, i)
			}
			sym.States = append(sym.States, l.addState(s, d.Pos, state))
		}
	}
}

func (l *Loader) addState(s *Scope, at syntax.Pos, state *model.State) *model.State {
	if len(l.Set.States) == MaxStates {
		panic(at.Errorf("there are more than the limit of %d states", MaxStates))
	}
	state.Index, state.Ext = len(l.Set.States), s.Ext
	l.Set.States, s.Ext.States = append(l.Set.States, state), append(s.Ext.States, state)
	return state
}

// declare reads the declarations that a family may repeat.
func (l *Loader) declare(s *Scope, decls []syntax.Decl, r *row) {
	for _, d := range decls {
		if l.Errors >= MostErrors {
			return
		}
		if r != nil {
			l.countRow(d.Place())
		}
		l.Try(func() {
			switch d := d.(type) {
			case *syntax.Instr:
				if d.Trigger != nil {
					l.declareTrigger(s, d, r)
				} else {
					l.declareInstr(s, d, r)
				}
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

func (l *Loader) countRow(at syntax.Pos) {
	if l.rows++; l.rows > maxFamilyRows {
		l.Report(at.Errorf("families have more than the limit of %d rows and members in all", maxFamilyRows))
		l.Errors = MostErrors
	}
}

// expand declares a family's members for each of the rows.
func (l *Loader) expand(s *Scope, f *syntax.Family, rows []syntax.Row, outer *row, depth int) {
	for i := 0; i < len(rows) && l.Errors < MostErrors; i++ {
		given := &rows[i]
		l.countRow(given.Pos)
		switch {
		case given.Name != "":
			l.expandNamed(s, f, given.Pos, given.Name, outer, depth)
		case max(len(given.Cells), 1) != len(f.Params):
			panic(given.Errorf("the row has %d cells, but the family on line %d has %d parameters", max(len(given.Cells), 1), f.Line(), len(f.Params)))
		case given.Range != nil:
			end := s.constant(given.Range.Y, outer)
			for n := s.constant(given.Range.X, outer); n < end && l.Errors < MostErrors; n++ {
				l.countRow(given.Pos)
				l.declare(s, f.Decls, &row{outer: outer, params: f.Params, number: n})
			}
		default:
			l.declare(s, f.Decls, &row{outer: outer, params: f.Params, cells: given.Cells})
		}
	}
}

// expandNamed is expand for declared rows, or for a parameter whose cell names several.
func (l *Loader) expandNamed(s *Scope, f *syntax.Family, at syntax.Pos, name string, outer *row, depth int) {
	if depth > MaxDepth {
		panic(at.Errorf("%s is defined in terms of itself", name))
	}
	if arg, ok := outer.Lookup(name); ok {
		name = arg.text()
	}
	for name := range strings.FieldsSeq(name) {
		var rows *syntax.Rows
		if sym := s.Names[name]; sym != nil {
			rows, _ = sym.Decl.(*syntax.Rows)
		}
		if rows == nil {
			panic(syntax.Suggest(at.Errorf("%s is not declared by `rows`", name), name, s.KnownNames(outer)).
				Notef("a row of one cell is written (%s)", name))
		}
		l.expand(s, f, rows.Rows, outer, depth+1)
	}
}

func (l *Loader) declareInstr(s *Scope, d *syntax.Instr, r *row) {
	set := l.Set
	if len(set.Instrs) == MaxInstrs {
		l.Errors = MostErrors
		panic(d.Errorf("there are more than the limit of %d instructions", MaxInstrs))
	}
	in := &Instr{Instr: model.Instr{Cost: 1, CostDeclared: d.Cost != nil, Manual: d.Manual, Pinned: d.Pinned}, Scope: s, Decl: d, Row: r}
	s.declareForm(&in.Form, d.Word, d.Header, d.Where, r)
	s.declareEncoding(in)
	// Any one hint is enough, so they are not parted at && as rules are, nor dropped for being always true.
	for _, hint := range d.Hints {
		in.Hints = append(in.Hints, s.rule(hint, &in.Form, r))
	}
	if d.Cost != nil {
		in.Cost = s.ConstantIn(d.Cost, r, "the cost", 0, 1<<16)
	}
	for _, bind := range d.Binds {
		s.declareBind(in, bind)
	}
	if d.Intrinsic.Text != "" {
		if in.Intrinsic = r.fillExact(d.Intrinsic); strings.Contains(in.Intrinsic, ".") {
			panic(d.Intrinsic.Errorf("a name in C cannot hold a dot"))
		}
	}
	if d.Expands.Source != nil || len(d.Replaces) > 0 {
		l.links = append(l.links, link{loader: l, scope: s, row: r, short: in})
	}
	set.AddInstr(&in.Instr)
	l.Instrs, s.Instrs = append(l.Instrs, in), append(s.Instrs, in)
}

func (s *Scope) declareBind(in *Instr, bind syntax.Bind) {
	name := in.Row.fillExact(bind.Word)
	if in.Binds = append(in.Binds, name); bind.With.Source == nil {
		return
	}
	if len(in.Operands) == 0 || !in.Operands[len(in.Operands)-1].Optional {
		panic(bind.With.Errorf("`with` gives the last operand, which must have a default"))
	}
	last, text := in.Operands[len(in.Operands)-1], bind.With.Text
	if arg, ok := in.Row.Lookup(text); ok {
		text = arg.text()
	}
	value, ok := s.Literal(last, text)
	if !ok || !last.Fits(value) {
		panic(bind.With.Errorf("%s must be %s", last.Name, last.Range()))
	}
	if in.BindsWith == nil {
		in.BindsWith = map[string]int64{}
	}
	in.BindsWith[name] = value
}

func (l *Loader) declareAlias(s *Scope, d *syntax.Alias, r *row) {
	if !d.Pseudo && len(d.Body) > 1 {
		panic(d.Body[1].Errorf("an alias stands for one instruction; use `pseudo` for several"))
	}
	a := &model.Alias{Preferred: !d.Pseudo}
	s.declareForm(&a.Form, d.Word, d.Header, d.Where, r)
	l.links = append(l.links, link{loader: l, scope: s, row: r, alias: a, lines: d.Body})
	l.Set.AddAlias(a)
}

func (l *Loader) declareCSR(s *Scope, d *syntax.CSR, r *row) {
	set := l.Set
	csr := &model.CSR{Name: r.fill(d.Word), Number: s.ConstantIn(d.Number, r, "a CSR's number", 0, 0xfff), Bits: set.XLEN}
	if d.Type != nil {
		csr.Bits = s.declaredInt(d.Type, "a CSR", set.XLEN).Bits
	}
	if csr.State = cmp.Or(s.stateNamed(d.Text), s.stateNamed(csr.Name)); csr.State != nil {
		if csr.State.Bits > set.XLEN {
			panic(d.Errorf("a CSR gives access to a state of at most %d bits", set.XLEN))
		}
		csr.Bits = csr.State.Bits
	}
	old := set.CSRAt(csr.Number)
	switch {
	case set.CSRNamed(csr.Name) != nil:
		panic(d.Errorf("there is already a CSR named %s", csr.Name))
	case old != nil && (csr.State != nil || old.State != nil):
		panic(d.Errorf("CSR %#x is already %s", csr.Number, old.Name).Notef("0x800 to 0x8ff are set aside for custom use"))
	}
	set.AddCSR(csr)
}

// avoid marks the instructions that `avoids` lines name.
func (l *Loader) avoid(s *Scope, decls []syntax.Decl) {
	for _, d := range decls {
		switch d := d.(type) {
		case *syntax.If:
			l.avoid(s, s.branch(d, nil))
		case *syntax.Avoids:
			for _, name := range d.Names {
				mnemonic := strings.ToLower(name.Text)
				s.Ext.Avoids = append(s.Ext.Avoids, mnemonic)
				found := l.Set.Lookup(mnemonic)
				for _, in := range found {
					in.Avoided = true
				}
				if aliases := l.Set.LookupAliases(mnemonic); found == nil && aliases != nil {
					panic(name.Errorf("%s is an alias; avoid the instruction %s instead", mnemonic, aliases[0].Body[0].Instr.Mnemonic))
				}
				if found == nil && Provider(64, mnemonic) == nil && Provider(32, mnemonic) == nil {
					panic(syntax.Suggest(name.Errorf("%s is not a known instruction", mnemonic), mnemonic, slices.Collect(l.Set.Mnemonics)))
				}
			}
		}
	}
}

package declare

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"rivet/internal/base/diag"
	"rivet/internal/base/parallel"
	"rivet/internal/isa/bundled"
	"rivet/internal/isa/model"
	"rivet/internal/isa/syntax"
)

// member is an instruction, a trigger, an alias or a CSR, for one row of the families around it. Or else it is the
// inclusion of privilegedCSRs, or a problem.
type member struct {
	scope   *Scope
	decl    syntax.Decl
	row     *row
	problem *diag.Diagnostic

	// One of these is set once it is read.
	instr *Instr
	alias *model.Alias
	csr   *model.CSR
}

// The members of rv64gc and of rv64gcv, with room to spare.
const scalarMembers, membersWithVectors = 500, 1300

// batchSize is how many members a core takes at a time: enough that rows of one family can share their forms.
const batchSize = 64

// declareMembers fills the set. To read a member takes most of the time, and does not depend on the others, so all cores
// do that. One of them also adds the members, in order, as they become ready. Reading stops at an error; that is met again
// when its member is added, and is reported then.
func (l *Loader) declareMembers() {
	expected := scalarMembers
	if l.Set.ELEN() > 0 {
		expected = membersWithVectors
	}
	members := listMembers(l.Scopes, expected)
	batches := slices.Collect(slices.Chunk(members, batchSize))
	ready, added := make([]atomic.Bool, len(batches)), 0
	readers := make([]reader, parallel.Workers(len(batches)))
	addNext := func() {
		if added == 0 {
			l.reserve(members)
		}
		l.addAll(batches[added], &readers[0])
		added++
	}
	_ = parallel.Each(len(batches), func(worker, i int) error {
		problem := syntax.Catch(func() { readers[worker].readAll(batches[i]) })
		ready[i].Store(true)
		for worker == 0 && added < len(batches) && ready[added].Load() {
			addNext()
		}
		if problem != nil {
			return problem
		}
		return nil
	})
	for added < len(batches) {
		addNext()
	}
}

func (l *Loader) addAll(members []member, rd *reader) {
	for i := 0; i < len(members) && l.Errors < MostErrors; i++ {
		if m := &members[i]; m.problem != nil {
			l.Report(m.problem)
		} else {
			l.Try(func() {
				rd.read(m)
				l.add(m)
			})
		}
	}
}

// reserve makes room for the members, which spares the growing of lists and maps.
func (l *Loader) reserve(members []member) {
	var instrs, aliases int
	for i := range members {
		switch members[i].decl.(type) {
		case *syntax.Instr:
			instrs++
		case *syntax.Alias:
			aliases++
		}
	}
	l.Set.Reserve(instrs, aliases)
	l.Instrs, l.links = make([]*Instr, 0, instrs), make([]link, 0, 2*aliases)
}

// reader reads members. It changes nothing but them, and does not look at the members that the set has so far.
type reader struct {
	forms  map[*syntax.Word][]*knownForm // by header
	fields []model.Field                 // of the last encoding, which the next mostly repeats
	spare  []Instr                       // allocated together
}

func (rd *reader) readAll(members []member) {
	for i := range members {
		rd.read(&members[i])
	}
}

// read does nothing to a member that has been read, or to a trigger.
func (rd *reader) read(m *member) {
	switch d := m.decl.(type) {
	case *syntax.Instr:
		if m.instr == nil && d.Trigger == nil {
			m.instr = rd.readInstr(m, d)
		}
	case *syntax.Alias:
		if m.alias == nil {
			m.alias = rd.readAlias(m, d)
		}
	case *syntax.CSR:
		if m.csr == nil {
			m.csr = m.scope.readCSR(d, m.row)
		}
	}
}

func (l *Loader) add(m *member) {
	switch d := m.decl.(type) {
	case *syntax.Instr:
		if d.Trigger != nil {
			l.declareTrigger(m.scope, d, m.row)
		} else {
			l.addInstr(m.instr)
		}
	case *syntax.Alias:
		l.links = append(l.links, link{loader: l, scope: m.scope, row: m.row, alias: m.alias, lines: d.Body})
		l.Set.AddAlias(m.alias)
	case *syntax.CSR:
		l.addCSR(m.csr, d)
	case *syntax.Include:
		l.Set.AddCSRsLater(m.scope.readPrivilegedCSRs)
	}
}

func (rd *reader) readInstr(m *member, d *syntax.Instr) *Instr {
	if len(rd.spare) == 0 {
		rd.spare = make([]Instr, batchSize)
	}
	s, r, in := m.scope, m.row, &rd.spare[0]
	rd.spare = rd.spare[1:]
	in.Scope, in.Decl, in.Row = s, d, r
	in.Cost, in.CostDeclared, in.Manual, in.Pinned = 1, d.Cost != nil, d.Manual, d.Pinned
	if known := rd.readForm(&in.Form, m, &d.Word, &d.Header, d.Where); known == nil {
		rd.readEncoding(in)
	} else if !known.encoding.adapt(in) {
		known.encoding = rd.readEncoding(in)
	}
	// Any one hint is enough, so they are not parted at && as rules are, nor dropped for being always true.
	for _, hint := range d.Hints {
		in.Hints = append(in.Hints, s.rule(hint, &in.Form, &rowUse{row: r}))
	}
	if d.Cost != nil {
		in.Cost = s.ConstantIn(d.Cost, r, "the cost", 0, 1<<16)
	}
	if d.Intrinsic.Text != "" {
		if in.Intrinsic = r.fillExact(d.Intrinsic); strings.Contains(in.Intrinsic, ".") {
			panic(d.Intrinsic.Errorf("a name in C cannot hold a dot"))
		}
	}
	return in
}

func (l *Loader) addInstr(in *Instr) {
	if len(l.Set.Instrs) == MaxInstrs {
		l.Errors = MostErrors
		panic(in.Decl.Errorf("there are more than the limit of %d instructions", MaxInstrs))
	}
	for _, bind := range in.Decl.Binds { // not when it is read, since one may name a CSR
		in.Scope.declareBind(in, bind)
	}
	if in.Decl.Expands.Source != nil || len(in.Decl.Replaces) > 0 {
		l.links = append(l.links, link{loader: l, scope: in.Scope, row: in.Row, short: in})
	}
	l.Set.AddInstr(&in.Instr)
	l.Instrs, in.Scope.Instrs = append(l.Instrs, in), append(in.Scope.Instrs, in)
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

func (rd *reader) readAlias(m *member, d *syntax.Alias) *model.Alias {
	if !d.Pseudo && len(d.Body) > 1 {
		panic(d.Body[1].Errorf("an alias stands for one instruction; use `pseudo` for several"))
	}
	a := &model.Alias{Preferred: !d.Pseudo}
	rd.readForm(&a.Form, m, &d.Word, &d.Header, d.Where)
	return a
}

func (s *Scope) readCSR(d *syntax.CSR, r *row) *model.CSR {
	xlen := s.Set.XLEN
	csr := &model.CSR{Name: r.fill(d.Word), Number: s.ConstantIn(d.Number, r, "a CSR's number", 0, 0xfff), Bits: xlen}
	if d.Type != nil {
		csr.Bits = s.declaredInt(d.Type, "a CSR", xlen).Bits
	}
	if len(s.Ext.States) == 0 {
		return csr
	}
	if csr.State = cmp.Or(s.stateNamed(d.Text), s.stateNamed(csr.Name)); csr.State != nil {
		if csr.State.Bits > xlen {
			panic(d.Errorf("a CSR gives access to a state of at most %d bits", xlen))
		}
		csr.Bits = csr.State.Bits
	}
	return csr
}

// privilegedCSRs would be half of the members of rv64gc. The file declares nothing else, and the tests check it.
const privilegedCSRs = "base/privileged_csrs.isa"

// putsOff reports whether an included file is left unread until something needs it.
func (s *Scope) putsOff(d *syntax.Include) bool { return d.Text == privilegedCSRs && !s.Ext.User }

func (s *Scope) readPrivilegedCSRs() (csrs []*model.CSR) {
	x := expander{scope: s}
	x.list(bundled.File(privilegedCSRs).Decls, nil)
	for _, m := range x.members {
		csrs = append(csrs, s.readCSR(m.decl.(*syntax.CSR), m.row))
	}
	return csrs
}

func (l *Loader) addCSR(csr *model.CSR, d *syntax.CSR) {
	switch old := l.Set.CSRAt(csr.Number); {
	case l.Set.CSRNamed(csr.Name) != nil:
		panic(d.Errorf("there is already a CSR named %s", csr.Name))
	case old != nil && (csr.State != nil || old.State != nil):
		panic(d.Errorf("CSR %#x is already %s", csr.Number, old.Name).Notef("0x800 to 0x8ff are set aside for custom use"))
	}
	l.Set.AddCSR(csr)
}

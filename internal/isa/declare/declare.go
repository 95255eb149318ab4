package declare

import (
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
	l.omitVectors()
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
	if l.declareMembers(); l.Errors > 0 {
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

// omitVectors follows Config.Scalar. A custom extension may refer to the standard's vector instructions or collide with
// them, so with one they are all declared.
func (l *Loader) omitVectors() {
	scalar := l.Set.Config().Scalar
	if scalar == nil || l.Set.ELEN() == 0 || slices.ContainsFunc(l.Scopes, func(s *Scope) bool { return s.Ext.Custom() }) || !scalar() {
		return
	}
	l.Set.OmitVectors()
	for _, s := range l.Scopes {
		if strings.HasPrefix(s.Ext.Name, "zv") {
			s.decls = slices.DeleteFunc(slices.Clone(s.decls), func(d syntax.Decl) bool {
				switch d.(type) {
				case *syntax.Excludes, *syntax.Primitive:
					return false
				}
				return !holdsRequires(d)
			})
		}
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
			if !s.putsOff(d) {
				l.collect(s, s.included(d))
			}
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

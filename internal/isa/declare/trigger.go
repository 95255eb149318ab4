package declare

import (
	"strings"

	"rivet/internal/isa/model"
	"rivet/internal/isa/syntax"
)

// Limits on triggers, each of which every step of a simulator has to look at.
const (
	MaxTriggers  = 16
	maxBodyRule  = 1 << 10
	compressedIs = "compressed"
)

func (l *Loader) declareTrigger(s *Scope, d *syntax.Instr, r *row) {
	if len(l.Set.Triggers) == MaxTriggers {
		panic(d.Errorf("there are more than the limit of %d `at` declarations", MaxTriggers))
	}
	action := &Instr{Scope: s, Decl: d, Row: r}
	t := &model.Trigger{Action: &action.Instr, Address: s.addressState(d.Trigger.Address, r)}
	action.Form = model.Form{Mnemonic: "at " + t.Address.Name, Ext: s.Ext, Source: d.Source, Offset: d.Offset}
	number := func(e *syntax.Expr, what string) int {
		if e == nil {
			return 1
		}
		return s.ConstantIn(e, r, what, 1, maxBodyRule)
	}
	t.Align, t.Least, t.Gap = number(d.Trigger.Align, "the alignment"), number(d.Trigger.Least, "the length"), number(d.Trigger.Gap, "the gap")
	if t.Align&(t.Align-1) != 0 {
		panic(d.Trigger.Align.Start().Errorf("the alignment must be a power of two"))
	}
	for _, e := range d.Trigger.Excludes {
		switch class, isClass := model.ClassNamed(e.Text); {
		case e.Kind == syntax.String:
			t.NoMnemonics = append(t.NoMnemonics, strings.ToLower(e.Text))
		case e.Kind == syntax.Name && e.Text == compressedIs:
			t.NoCompressed = true
		case e.Kind == syntax.Name && isClass:
			t.NoClasses = append(t.NoClasses, class)
		default:
			panic(e.Start().Errorf("expected `compressed`, a class of instructions such as branch, or a mnemonic in quotes"))
		}
	}
	l.Set.AddTrigger(t)
	l.Triggers = append(l.Triggers, action)
}

// addressState returns the state or flag that an expression names.
func (s *Scope) addressState(e *syntax.Expr, r *row) *model.State {
	name := e
	if e.Kind == syntax.Index && len(e.Args) == 1 {
		name = e.X
	}
	var decl *syntax.State
	sym := s.Names[name.Text]
	if sym != nil && name.Kind == syntax.Name {
		decl, _ = sym.Decl.(*syntax.State)
	}
	if decl == nil || (decl.Count != nil) != (name != e) {
		panic(e.Start().Errorf("`at` takes a state or a flag, or one element of an array of them"))
	}
	state := sym.States[0]
	if name != e {
		state = sym.States[s.ConstantIn(e.Args[0], r, "the index", 0, len(sym.States)-1)]
	}
	if state.Bits != s.Set.XLEN || state.Signed {
		panic(e.Start().Errorf("%s must be a ux to hold an address", state.Name))
	}
	return state
}

// stateNamed returns the state that a CSR of some name reaches, or nil. Element 0 of an array acc is named acc0.
func (s *Scope) stateNamed(name string) *model.State {
	if sym := s.Names[name]; sym != nil && len(sym.States) == 1 {
		return sym.States[0]
	}
	array := strings.TrimRight(name, "0123456789")
	if sym := s.Names[array]; sym != nil {
		for _, state := range sym.States {
			if state.File == nil && state.Name == array+"["+name[len(array):]+"]" {
				return state
			}
		}
	}
	return nil
}

package model

import "slices"

// NewSet returns an empty set, which package declare fills by the methods that follow.
func NewSet(config Config) *Set {
	s := &Set{config: config, extensions: map[string]*Extension{}}
	s.allCSRs = func() *csrTable { return &s.firstCSRs }
	return s
}

// Enable makes an extension known to Has. Extensions is filled when their order is known.
func (s *Set) Enable(e *Extension) {
	s.extensions[e.Name] = e
	switch e.Name {
	case "f":
		s.flen = max(s.flen, 32)
	case "d":
		s.flen = 64
	case "zve32x":
		s.elen = max(s.elen, 32)
	case "zve64x":
		s.elen = 64
	}
}

// Disable undoes Enable, for a base.
func (s *Set) Disable(name string) { delete(s.extensions, name) }

// OmitVectors notes that the vector extensions are enabled without their instructions.
func (s *Set) OmitVectors() { s.vectorsOmitted = true }

// Reserve makes room for so many instructions and aliases. It comes before the first is added.
func (s *Set) Reserve(instrs, aliases int) {
	s.Instrs, s.Aliases = make([]*Instr, 0, instrs), make([]*Alias, 0, aliases)
	s.mnemonics, s.aliases = make(map[string][]*Instr, instrs), make(map[string][]*Alias, aliases)
}

// AddInstr gives an instruction its ID, and lists it in the set and in its extension.
func (s *Set) AddInstr(in *Instr) {
	in.ID, in.set = len(s.Instrs), s
	s.Instrs, in.Ext.Instrs = append(s.Instrs, in), append(in.Ext.Instrs, in)
	if same := s.mnemonics[in.Mnemonic]; same != nil {
		s.mnemonics[in.Mnemonic] = append(same, in)
	} else {
		s.mnemonics[in.Mnemonic] = slices.Clip(s.Instrs[in.ID:]) // most are alone, and need no list of their own
	}
}

// AddAlias lists an alias.
func (s *Set) AddAlias(a *Alias) {
	s.Aliases, s.aliases[a.Mnemonic] = append(s.Aliases, a), append(s.aliases[a.Mnemonic], a)
}

// AddShortForm says that a compressed form, with its operands passed on as in e, does what e's instruction does.
func (e Expansion) AddShortForm(short *Instr) {
	e.Instr.shortForms = append(e.Instr.shortForms, rewrite{args: e.Args, short: short})
}

// AddAlias says that a disassembler shows e's instruction as an alias, where its operands are those of e.
func (e Expansion) AddAlias(a *Alias) {
	e.Instr.aliases = append(e.Instr.aliases, rewrite{args: e.Args, alias: a})
}

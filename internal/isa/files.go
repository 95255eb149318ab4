package isa

import (
	"strings"

	"rivet/internal/isa/syntax"
)

// Limits on the register files of extensions' own.
const (
	MaxOwnFiles     = 4
	maxRegisterBits = 64 // what C has a type for on every target
)

// declareStandardFiles reads x, f and v for the enabled extensions.
func (s *Set) declareStandardFiles() {
	prelude := &scope{set: s, ext: new(Extension)}
	for kind, d := range bundledFile(standardRegisters).Decls {
		d, file := d.(*syntax.Registers), standardNames()[kind]
		file.Index, file.Kind, file.Count = kind, OperandKind(kind), int(prelude.constant(d.Count, nil))
		switch {
		case file.Count == 0:
		case d.Type.Text == "vector":
			file.Bits = s.MinVLEN()
		default:
			file.Bits = prelude.declaredType(d.Type).bits
		}
		s.Files = append(s.Files, &file)
	}
}

// declareFile reads a register file of an extension's own. Unlike its other names, the file's is
// known to every extension, as the names of its registers are to assembly.
func (l *loader) declareFile(s *scope, d *syntax.Registers) {
	set := l.set
	t := s.declaredInt(d.Type, "a register", maxRegisterBits)
	count := s.constantIn(d.Count, nil, "the number of registers", 1, MaxRegisters)
	switch old := set.File(d.Text); {
	case old != nil && old.Ext != nil:
		panic(d.Errorf("%s already has a register file named %s", old.Ext.Name, d.Text))
	case old != nil:
		panic(d.Errorf("%s is a standard register file; give yours another name", d.Text))
	case d.Text != strings.ToLower(d.Text) || !isDotted(d.Text):
		panic(d.Errorf("the name of a register file holds lower-case letters, digits and underscores"))
	case len(set.OwnFiles()) == MaxOwnFiles:
		panic(d.Errorf("there are more than the limit of %d register files beside x, f and v", MaxOwnFiles))
	case d.Names != nil && len(d.Names) != count:
		panic(d.Names[0].Errorf("%s has %d registers, but %d are named", d.Text, count, len(d.Names)))
	}
	file := &RegisterFile{
		Index: len(set.Files), Kind: OwnReg, Name: d.Text, Doc: d.Comment(), Count: count, Bits: t.bits, Signed: t.signed(),
		Names: registerNames(d, count), Ext: s.ext,
	}
	set.Files = append(set.Files, file)
	numbered := registerNames(&syntax.Registers{Word: d.Word}, count)
	for n, name := range file.Names {
		for _, name := range [...]string{name, numbered[n]} {
			if r, _ := set.ParseRegister(name); !isDotted(name) || r != (Register{file, n}) {
				panic(d.Errorf("%s cannot name register %d of %s, since assembly would take it for something else", name, n, file.Name))
			}
		}
		state := l.addState(s, d.Pos, &State{Name: name, Doc: file.Doc, Bits: t.bits, Signed: t.signed(), File: file})
		file.States = append(file.States, state)
	}
}

// ownRegister is NAME[...] for a register file of an extension's own.
func (l *lowerer) ownRegister(file *RegisterFile, e *syntax.Expr) place {
	t := intType(file.Bits, file.Signed)
	key := Port{Kind: OwnPort, Type: t.ir(), File: file}
	key.Operand, key.Number = l.register(file, l.only(e))
	return l.portPlace(e.Pos, key, t)
}

// ownFile returns the register file of an extension's own that a name stands for here, or nil.
func (l *lowerer) ownFile(e *syntax.Expr) *RegisterFile {
	if len(l.set.OwnFiles()) == 0 || e.Kind != syntax.Name || l.variable(e.Text) != nil {
		return nil
	}
	_, declaredHere := l.symbol(e.Text).declaration().(*syntax.Registers)
	if file := l.set.File(e.Text); file != nil && file.Kind == OwnReg && (declaredHere || l.isBuiltin(e, e.Text)) {
		return file
	}
	return nil
}

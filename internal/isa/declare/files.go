package declare

import (
	"strings"

	"rivet/internal/isa/bundled"
	"rivet/internal/isa/model"

	"rivet/internal/isa/syntax"
)

// Limits on the register files of extensions' own.
const (
	endOfRegisters  = (int(model.OwnReg) + 1) * model.MaxRegisters // together they are as many as one standard file
	maxRegisterBits = 64                                           // what C has a type for on every target
)

// declareStandardFiles reads x, f and v for the enabled extensions.
func declareStandardFiles(s *model.Set) {
	prelude := &Scope{Set: s, Ext: new(model.Extension)}
	for kind, d := range bundled.File(model.StandardRegisters).Decls {
		d, file := d.(*syntax.Registers), model.StandardNames()[kind]
		file.Index, file.Kind, file.First = kind, model.OperandKind(kind), kind*model.MaxRegisters
		file.Count = int(prelude.constant(d.Count, nil))
		switch {
		case file.Count == 0:
		case d.Type.Text == "vector":
			file.Bits = s.MinVLEN()
		default:
			file.Bits = prelude.declaredType(d.Type).Bits
		}
		s.Files = append(s.Files, &file)
	}
}

// declareFile reads a register file of an extension's own. Unlike its other names, the file's is
// known to every extension, as the names of its registers are to assembly.
func (l *Loader) declareFile(s *Scope, d *syntax.Registers) {
	set := l.Set
	t := s.declaredInt(d.Type, "a register", maxRegisterBits)
	count := s.ConstantIn(d.Count, nil, "the number of registers", 1, model.MaxRegisters)
	last := set.Files[len(set.Files)-1]
	first := last.First + len(last.Names)
	switch old := set.File(d.Text); {
	case old != nil && old.Ext != nil:
		panic(d.Errorf("%s already has a register file named %s", old.Ext.Name, d.Text))
	case old != nil:
		panic(d.Errorf("%s is a standard register file; give yours another name", d.Text))
	case d.Text != strings.ToLower(d.Text) || !isDotted(d.Text):
		panic(d.Errorf("the name of a register file holds lower-case letters, digits and underscores"))
	case first+count > endOfRegisters:
		panic(d.Errorf("there are more than the limit of %d registers in all beside those of x, f and v", model.MaxRegisters))
	case d.Names != nil && len(d.Names) != count:
		panic(d.Names[0].Errorf("%s has %d registers, but %d are named", d.Text, count, len(d.Names)))
	}
	file := &model.RegisterFile{
		Index: len(set.Files), First: first, Kind: model.OwnReg, Name: d.Text, Doc: d.Comment(), Count: count, Bits: t.Bits, Signed: t.Signed(),
		Names: model.RegisterNames(d, count), Ext: s.Ext,
	}
	set.Files = append(set.Files, file)
	numbered := model.RegisterNames(&syntax.Registers{Word: d.Word}, count)
	for n, name := range file.Names {
		for _, name := range [...]string{name, numbered[n]} {
			if r, _ := set.ParseRegister(name); !isDotted(name) || r != (model.Register{File: file, Number: n}) {
				panic(d.Errorf("%s cannot name register %d of %s, since assembly would take it for something else", name, n, file.Name))
			}
		}
		state := l.addState(s, d.Pos, &model.State{Name: name, Doc: file.Doc, Bits: t.Bits, Signed: t.Signed(), File: file})
		file.States = append(file.States, state)
	}
}

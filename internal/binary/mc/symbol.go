package mc

import (
	"debug/elf"
	"strings"

	"rivet/internal/binary/obj"
)

// Symbol is a symbol or an unnamed label of a unit. Zero is none. A detached stream may use any
// numbers, which Stream.Append translates.
type Symbol int32

// SymbolInfo is what the symbol table says of a symbol, besides where it is.
type SymbolInfo struct {
	Name     string
	Size     Value
	Origin   Origin // of its first mention, or of its definition
	Bind     elf.SymBind
	Type     elf.SymType
	Other    uint8
	Declared bool  // Bind was set on purpose
	Common   int64 // the alignment of a common symbol

	retired bool // its name has passed to a later definition
}

type symbol struct {
	*SymbolInfo         // most symbols are bare labels, which share Unit.bare
	stream      *Stream // of a label
	at          position
	formula     int32
	index       obj.SymbolIndex // in the object, once it is there
}

// Named returns the symbol with a name, which is undefined if it is new.
func (u *Unit) Named(name string) Symbol {
	s := u.byName[name]
	if s == 0 {
		s = u.NewLabel()
		u.Info(s).Name, u.byName[name] = name, s
	}
	return s
}

// Lookup returns the symbol with a name, or zero.
func (u *Unit) Lookup(name string) Symbol { return u.byName[name] }

// NewLabel returns a new symbol without a name.
func (u *Unit) NewLabel() Symbol {
	u.symbols = append(u.symbols, symbol{SymbolInfo: &u.bare})
	return Symbol(len(u.symbols) - 1)
}

// Info returns the properties of a symbol, to be read or changed.
func (u *Unit) Info(s Symbol) *SymbolInfo {
	d := &u.symbols[s]
	if d.SymbolInfo == &u.bare {
		d.SymbolInfo = u.infos.add(&u.bare)
	}
	return d.SymbolInfo
}

// Defined reports whether the symbol is a label, has a value or is common.
func (u *Unit) Defined(s Symbol) bool {
	d := &u.symbols[s]
	return d.stream != nil || d.formula != 0 || d.Common != 0
}

// Assigned reports whether the symbol got its value from Assign.
func (u *Unit) Assigned(s Symbol) bool { return u.symbols[s].formula != 0 }

// Assign gives a value to a symbol that is not a label. If it had one, earlier uses keep that, and its
// name now stands for a new symbol.
func (u *Unit) Assign(s Symbol, v Value) {
	v = u.simplify(v) // so that stepping a symbol in a loop builds no chain
	if u.symbols[s].formula != 0 {
		old := s
		s = u.NewLabel()
		*u.Info(s) = *u.Info(old)
		u.Info(old).retired = true
		u.byName[u.symbols[s].Name] = s
	}
	u.define(s, formula{left: v})
}

func (u *Unit) define(s Symbol, f formula) {
	u.symbols[s].formula = int32(len(u.formulas))
	u.formulas = append(u.formulas, f)
}

// Value returns the symbol's value: a constant if it was assigned one, else its address.
func (u *Unit) Value(s Symbol) Value {
	if i := u.symbols[s].formula; i != 0 {
		if f := &u.formulas[i]; f.op == opIdentity && f.left.IsConst() {
			return f.left
		}
	}
	return Address(s)
}

// temporary reports whether the symbol is left out of the object unless a relocation needs it.
func (s *symbol) temporary() bool {
	return s.retired || s.Name == "" || s.Bind == elf.STB_LOCAL && strings.HasPrefix(s.Name, ".L")
}

func (u *Unit) describe(s Symbol) string {
	if name := u.symbols[s].Name; name != "" {
		return name
	}
	return "the expression"
}

// resolveAliases makes a label of each symbol that was assigned a place, so that relocations name
// the alias: it may be weak or global where its target is not.
func (u *Unit) resolveAliases() {
	u.epoch++
	type alias struct {
		name   Symbol
		target Value
	}
	var aliases []alias
	for i := range u.symbols {
		if s := &u.symbols[i]; s.formula != 0 && s.Name != "" {
			v, err := u.evaluate(Address(Symbol(i)), beforeLayout, 0)
			if err == nil && v.Sub == 0 && u.symbols[v.Add].stream != nil {
				aliases = append(aliases, alias{Symbol(i), v})
			}
		}
	}
	for _, a := range aliases {
		s, target := &u.symbols[a.name], &u.symbols[a.target.Add]
		s.formula, s.stream, s.at = 0, target.stream, target.at
		s.at.offset += a.target.Const
		if s.Type == elf.STT_NOTYPE {
			s.Type = target.Type
		}
		if s.Size == (Value{}) {
			s.Size = target.Size
		}
	}
}

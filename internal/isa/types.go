package isa

import (
	"strconv"

	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// MaxBits is the width of the widest type.
const MaxBits = 1024

const maxConstantBits = 4096

// typ is a type of the language.
type typ struct {
	class byte // 'u', 's' or 'f'
	bits  int
}

func unsigned(bits int) typ { return typ{'u', bits} }

func (t typ) signed() bool   { return t.class == 's' }
func (t typ) float() bool    { return t.class == 'f' }
func (t typ) String() string { return string(t.class) + strconv.Itoa(t.bits) }

func (t typ) ir() ir.Type {
	if t.float() {
		return ir.Float(t.bits)
	}
	return ir.Int(t.bits)
}

func intType(bits int, signed bool) typ {
	if signed {
		return typ{'s', bits}
	}
	return unsigned(bits)
}

func isTypeClass(name string) bool { return name == "u" || name == "s" || name == "f" }

// makeType returns the type of a class and width, which at names.
func makeType(at syntax.Pos, class byte, bits int64) typ {
	switch {
	case class == 'f' && bits != 16 && bits != 32 && bits != 64:
		panic(at.Errorf("the float types are f16, f32 and f64"))
	case bits < 1 || bits > MaxBits:
		panic(at.Errorf("a type's width must be from 1 to the limit of %d bits", MaxBits))
	}
	return typ{class, int(bits)}
}

// builtinType reads a name such as u8, sx or f32.
func (s *Set) builtinType(e *syntax.Expr) (typ, bool) {
	name := e.Text
	if len(name) < 2 || !isTypeClass(name[:1]) {
		return typ{}, false
	}
	if name == "ux" || name == "sx" {
		return typ{name[0], s.XLEN}, true
	}
	if bits, rest := leadingNumber(name[1:]); rest == "" {
		return makeType(e.Pos, name[0], int64(bits)), true
	}
	return typ{}, false
}

// declaredType reads the type in a declaration.
func (s *scope) declaredType(e *syntax.Expr) typ {
	for range maxDepth {
		if e.Kind == syntax.Call && len(e.Args) == 1 && isTypeClass(e.X.Text) {
			return makeType(e.Pos, e.X.Text[0], s.constant(e.Args[0], nil))
		}
		if e.Kind != syntax.Name {
			break
		}
		if sym := s.names[e.Text]; sym != nil {
			if c, ok := sym.decl.(*syntax.Constant); ok {
				e = c.Value
				continue
			}
		}
		if t, ok := s.set.builtinType(e); ok {
			return t
		}
		break
	}
	panic(e.Start().Errorf("expected a type such as u8 or s32, found %s", e))
}

// declaredInt is declaredType where a float will not do.
func (s *scope) declaredInt(e *syntax.Expr, what string, widest int) typ {
	t := s.declaredType(e)
	if t.float() || t.bits > widest {
		panic(e.Start().Errorf("%s is an integer of at most %d bits, which %s is not", what, widest, t))
	}
	return t
}

package declare

import (
	"math/big"
	"strconv"

	"rivet/internal/ir"
	"rivet/internal/isa/syntax"
)

// MaxBits is the width of the widest type.
const MaxBits = 1024

// MaxConstantBits bounds an exact constant.
const MaxConstantBits = 4096

// Type is a type of the language.
type Type struct {
	Class byte // 'u', 's' or 'f'
	Bits  int
}

// Unsigned returns the type uN.
func Unsigned(bits int) Type { return Type{Class: 'u', Bits: bits} }

// Signed reports whether it is an sN.
func (t Type) Signed() bool { return t.Class == 's' }

// Float reports whether it is an fN.
func (t Type) Float() bool { return t.Class == 'f' }

func (t Type) String() string { return string(t.Class) + strconv.Itoa(t.Bits) }

// IR returns the type of its values, which have no sign.
func (t Type) IR() ir.Type {
	if t.Float() {
		return ir.Float(t.Bits)
	}
	return ir.Int(t.Bits)
}

// IntType returns the type sN or uN.
func IntType(bits int, signed bool) Type {
	if signed {
		return Type{Class: 's', Bits: bits}
	}
	return Unsigned(bits)
}

func isTypeClass(name string) bool { return name == "u" || name == "s" || name == "f" }

// MakeType returns the type of a class and width, which at names.
func MakeType(at syntax.Pos, class byte, bits int64) Type {
	switch {
	case class == 'f' && bits != 16 && bits != 32 && bits != 64:
		panic(at.Errorf("the float types are f16, f32 and f64"))
	case bits < 1 || bits > MaxBits:
		panic(at.Errorf("a type's width must be from 1 to the limit of %d bits", MaxBits))
	}
	return Type{Class: class, Bits: int(bits)}
}

// BuiltinType reads a name such as u8, sx or f32.
func (s *Scope) BuiltinType(e *syntax.Expr) (Type, bool) {
	name := e.Text
	if len(name) < 2 || !isTypeClass(name[:1]) {
		return Type{}, false
	}
	if name == "ux" || name == "sx" {
		return Type{Class: name[0], Bits: s.Set.XLEN}, true
	}
	if bits, rest := syntax.LeadingNumber(name[1:]); rest == "" {
		return MakeType(e.Pos, name[0], int64(bits)), true
	}
	return Type{}, false
}

// declaredType reads the type in a declaration.
func (s *Scope) declaredType(e *syntax.Expr) Type {
	for range MaxDepth {
		if e.Kind == syntax.Call && len(e.Args) == 1 && isTypeClass(e.X.Text) {
			return MakeType(e.Pos, e.X.Text[0], s.constant(e.Args[0], nil))
		}
		if e.Kind != syntax.Name {
			break
		}
		if sym := s.Names[e.Text]; sym != nil {
			if c, ok := sym.Decl.(*syntax.Constant); ok {
				e = c.Value
				continue
			}
		}
		if t, ok := s.BuiltinType(e); ok {
			return t
		}
		break
	}
	panic(e.Start().Errorf("expected a type such as u8 or s32, found %s", e))
}

// declaredInt is declaredType where a float will not do.
func (s *Scope) declaredInt(e *syntax.Expr, what string, widest int) Type {
	t := s.declaredType(e)
	if t.Float() || t.Bits > widest {
		panic(e.Start().Errorf("%s is an integer of at most %d bits, which %s is not", what, widest, t))
	}
	return t
}

// Fits reports whether a constant fits a width, as a signed or as an unsigned number.
func Fits(n *big.Int, width int) bool {
	if n.Sign() >= 0 {
		return n.BitLen() <= width
	}
	return new(big.Int).Not(n).BitLen() < width
}

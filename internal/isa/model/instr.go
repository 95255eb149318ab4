package model

import (
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// MaxOperands bounds the operands of an instruction.
const MaxOperands = 8

// Values holds the value of each operand of an instruction, in the order of its header.
type Values [MaxOperands]int64

// Form is how an instruction or an alias is written.
type Form struct {
	Mnemonic string     // in lower case
	Operands []*Operand // in the order written
	// Syntax is what follows the mnemonic, a byte for each token: a byte below MaxOperands is an
	// index into Operands, and any other is that punctuation. "lw rd, offset(rs1)" has
	// {0, ',', 1, '(', 2, ')'}.
	Syntax []byte
	Ext    *Extension
	// Source and Offset locate the mnemonic in its declaration.
	Source *diag.Source
	Offset int

	// Where holds the rules that the operands must obey.
	Where []*Rule
}

// Instr is one described instruction.
type Instr struct {
	Form
	ID     int // its index in Set.Instrs
	Length int // in bytes
	// A word is this instruction if word&Mask == Match and its operands are allowed.
	Mask, Match uint64
	Fields      []Field
	// EncodingOffset locates the encoding's first field in Source.
	EncodingOffset int

	Cost         int // 1 unless declared
	CostDeclared bool
	Pinned       bool     // never copied, removed, or moved across a branch
	Manual       bool     // used only by name
	Avoided      bool     // named by `avoids`, or a compressed form of one that is
	Binds        []string // functions and intrinsics whose calls become this instruction
	// BindsWith gives, for some of those, the value that the last operand has in place of its default.
	BindsWith map[string]int64
	Intrinsic string // the name given by `intrinsic`, or ""; see CName

	// Expands is set for a compressed form: the instruction that it is short for.
	Expands *Expansion

	// Hints hold for the operands of a compressed form that are valid but never chosen.
	Hints []*Rule
	Body

	shortForms []rewrite // compressed forms, in order of preference
	aliases    []rewrite // aliases that the disassembler prefers
	set        *Set
	derived
}

// Field says that bits From to From+Len-1 of an operand lie at bit At of the word and up.
type Field struct {
	Operand, From, At, Len uint8
}

// Size returns the length in bytes of the instruction that opens with a 16-bit parcel, or 0 for
// the lengths above 64 bits.
func Size(parcel uint16) int {
	switch {
	case parcel&0b11 != 0b11:
		return 2
	case parcel&0b11111 != 0b11111:
		return 4
	case parcel&0b100000 == 0:
		return 6
	case parcel&0b1000000 == 0:
		return 8
	}
	return 0
}

// Encode returns the word for operand values, which Allows must accept.
func (in *Instr) Encode(values *Values) uint64 {
	word := in.Match
	for _, f := range in.Fields {
		bits := uint64(values[f.Operand] - in.Operands[f.Operand].Bias)
		word |= bits >> f.From & (1<<f.Len - 1) << f.At
	}
	return word
}

// Extract returns the operand values in a word of this instruction.
func (in *Instr) Extract(word uint64) Values {
	var values Values
	for _, f := range in.Fields {
		values[f.Operand] |= int64(word >> f.At & (1<<f.Len - 1) << f.From)
	}
	for i, o := range in.Operands {
		values[i] = o.Value(values[i])
	}
	return values
}

// CName returns the instruction's name in C, after the "__riscv_".
func (in *Instr) CName() string {
	if in.Intrinsic != "" {
		return strings.TrimPrefix(in.Intrinsic, "__riscv_")
	}
	return strings.ReplaceAll(in.Mnemonic, ".", "_")
}

// Selectable reports whether the compiler may use the instruction where a program does not name it.
func (in *Instr) Selectable() bool {
	return !in.Manual && !in.Pinned && !in.Avoided && in.Expands == nil
}

// Searched reports whether the compiler looks for the instruction by its meaning, in any spelling.
func (in *Instr) Searched() bool { return in.Selectable() && !in.Ext.Primitive }

// Allows reports whether every operand fits and every `where` rule holds.
func (f *Form) Allows(values *Values) bool {
	for i, o := range f.Operands {
		if !o.Fits(values[i]) {
			return false
		}
	}
	return f.Broken(values) == nil
}

// Rules returns the `where` rules.
func (f *Form) Rules() []*Rule { return f.Where }

// RuleOn returns the first `where` rule that mentions an operand, or nil.
func (f *Form) RuleOn(operand int) *Rule {
	for _, r := range f.Where {
		if r.Operands>>operand&1 != 0 {
			return r
		}
	}
	return nil
}

// Broken returns the first `where` rule that the values break, or nil.
func (f *Form) Broken(values *Values) *Rule {
	for _, r := range f.Where {
		if !r.Holds(values) {
			return r
		}
	}
	return nil
}

// Registers returns the registers that operand i may be, a bit for each, as far as its kind and
// the rules on it alone decide.
func (f *Form) Registers(i int) uint32 {
	var allowed uint32
	var values Values
candidates:
	for n := range int64(32) {
		values[i] = n
		for _, r := range f.Where {
			if r.Operands == 1<<i && !r.Holds(&values) {
				continue candidates
			}
		}
		if f.Operands[i].Fits(n) {
			allowed |= 1 << n
		}
	}
	return allowed
}

// Role returns the index of the operand that plays a role, or -1.
func (f *Form) Role(role Role) int {
	for i, o := range f.Operands {
		if o.Role == role {
			return i
		}
	}
	return -1
}

// Errorf returns an error at the declaration.
func (f *Form) Errorf(format string, args ...any) *diag.Diagnostic {
	return f.Source.Errorf(f.Offset, format, args...)
}

// Header returns the form as declared, as in "lw rd, offset(rs1)".
func (f *Form) Header() string {
	return f.join(f.Syntax, func(i int) string { return f.Operands[i].Name })
}

// Format returns assembly text, as in "lw a0, 8(sp)". A label is shown as its distance.
func (f *Form) Format(set *Set, values *Values) string {
	return f.join(f.Written(values), func(i int) string { return set.FormatOperand(f.Operands[i], values[i]) })
}

// Written returns Syntax without the optional operands that have their default values.
func (f *Form) Written(values *Values) []byte {
	syntax := f.Syntax
	for i := len(f.Operands) - 1; i >= 0 && f.Operands[i].Optional && values[i] == f.Operands[i].Default; i-- {
		syntax = syntax[:max(len(syntax)-2, 0)]
	}
	return syntax
}

func (f *Form) join(syntax []byte, operand func(i int) string) string {
	var out strings.Builder
	out.WriteString(f.Mnemonic)
	for i, token := range syntax {
		if i == 0 || syntax[i-1] == ',' || token < MaxOperands && syntax[i-1] < MaxOperands {
			out.WriteByte(' ')
		}
		if token < MaxOperands {
			out.WriteString(operand(int(token)))
		} else {
			out.WriteByte(token)
		}
	}
	return out.String()
}

// FormatOperand returns the assembly text of one operand.
func (s *Set) FormatOperand(o *Operand, value int64) string {
	switch o.Kind {
	case XReg, FReg, VReg:
		return RegisterName(o.Kind, value)
	case OwnReg:
		return o.File.Names[value]
	case Enum:
		return o.Names[value]
	case CSRNumber:
		if csr := s.CSRAt(int(value)); csr != nil {
			return csr.Name
		}
	case VTypeImm:
		return VType(value).String()
	}
	return strconv.FormatInt(value, 10)
}

// OperandIndex returns the index of the operand with a name, or -1.
func (f *Form) OperandIndex(name string) int {
	for i, o := range f.Operands {
		if o.Name == name {
			return i
		}
	}
	return -1
}

// OperandNames returns the names of the operands.
func (f *Form) OperandNames() []string {
	var names []string
	for _, o := range f.Operands {
		names = append(names, o.Name)
	}
	return names
}

// NotAnOperand returns the error for a name that was expected to be an operand.
func (f *Form) NotAnOperand(at syntax.Pos, name string) *diag.Diagnostic {
	return syntax.Suggest(at.Errorf("%s is not an operand of %q", name, f.Header()), name, f.OperandNames())
}

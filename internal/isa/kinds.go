package isa

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/isa/syntax"
)

// predeclare makes the operands that every file may use.
func (s *Set) predeclare() {
	s.predeclared = make(map[string]*Operand, 16)
	for kind, names := range [...]string{XReg: "rd rs1 rs2 rs3", FReg: "fd fs1 fs2 fs3", VReg: "vd vs1 vs2 vs3"} {
		for name := range strings.FieldsSeq(names) {
			s.predeclared[name] = registerOperand(name, s.Files[kind], 0, MaxRegisters)
		}
	}
	s.predeclared["v0"] = registerOperand("v0", s.Files[VReg], 0, 1)
	s.predeclared["rm"] = roundingOperand("rm")
	vm := enumOperand("vm", []string{"v0.t", ""})
	vm.Role, vm.Optional, vm.Default = MaskRole, true, 1
	s.predeclared["vm"] = vm
}

// registerOperand returns an operand for the registers from first up to end.
func registerOperand(name string, file *RegisterFile, first, end int) *Operand {
	o := &Operand{Name: name, Kind: file.Kind, File: file, Bits: bits.Len(uint(end - first - 1)), Min: int64(first), Max: int64(end - 1), Align: 1, Bias: int64(first)}
	if file.Kind == XReg {
		o.Max = min(o.Max, int64(file.Count-1))
	}
	return o
}

func enumOperand(name string, names []string) *Operand {
	return &Operand{Name: name, Kind: Enum, Bits: max(bits.Len(uint(len(names)-1)), 1), Max: int64(len(names) - 1), Align: 1, Names: names}
}

func roundingOperand(name string) *Operand {
	o := enumOperand(name, []string{"rne", "rtz", "rdn", "rup", "rmm", "", "", "dyn"})
	o.Role, o.Optional, o.Default = RoundingRole, true, 7
	return o
}

func numberOperand(name string, kind OperandKind, t typ) *Operand {
	o := &Operand{Name: name, Kind: kind, Bits: t.bits, Signed: t.signed(), Align: 1}
	switch {
	case t.bits == 64:
		o.Min, o.Max = math.MinInt64, math.MaxInt64
	case t.signed():
		o.Min, o.Max = -1<<(t.bits-1), 1<<(t.bits-1)-1
	default:
		o.Max = 1<<t.bits - 1
	}
	return o
}

func (o *Operand) alignTo(align int64) { o.Align, o.Max = align, o.Max&^(align-1) }

// declareOperand gives meaning to an `operand` line.
func (s *scope) declareOperand(d *syntax.Operand) *Operand {
	o := s.operandOfKind(d.Text, d.Kind)
	if d.Align != nil {
		align := s.constant(d.Align, nil)
		if o.Kind != Imm && o.Kind != PCRel || align < o.Align || align&(align-1) != 0 || bits.Len64(uint64(align)) > o.Bits || o.Bias%align != 0 {
			panic(d.Align.Errorf("`align` takes a power of two within the range of an immediate"))
		}
		o.alignTo(align)
	}
	if d.As != nil {
		t := s.declaredInt(d.As, "the written form", 32)
		if o.Kind != Imm || !o.Signed || t.signed() || t.bits <= o.Bits {
			panic(d.As.Errorf("`as` gives a wider unsigned type in which a signed immediate is written"))
		}
		o.Wrap = t.bits
	}
	if d.Default != nil {
		value, ok := s.literal(o, d.Default.Text)
		if o.Optional, o.Default = true, value; !ok || !o.Fits(value) {
			panic(d.Default.Errorf("the default must be %s", o.Range()))
		}
	}
	return o
}

func (s *scope) operandOfKind(name string, e *syntax.Expr) *Operand {
	head, args := e.Text, e.Args
	if e.Kind == syntax.Call {
		head = e.X.Text
	}
	file := s.set.File(head)
	switch {
	case s.names[head] != nil && s.names[head].isConstant():
	case file != nil && e.Kind == syntax.Name:
		return registerOperand(name, file, 0, len(file.Names))
	case file != nil && len(args) == 1 && args[0].Kind == syntax.Range:
		first := s.constantIn(args[0].X, nil, "the first register", 0, len(file.Names)-1)
		return registerOperand(name, file, first, s.constantIn(args[0].Y, nil, "the end of the range", first+1, len(file.Names)))
	case file != nil && len(args) == 1:
		n := s.constantIn(args[0], nil, "the register", 0, len(file.Names)-1)
		return registerOperand(name, file, n, n+1)
	case head == "pair" && len(args) == 0:
		o := registerOperand(name, s.set.Files[XReg], 0, MaxRegisters)
		o.Pair, o.Min = true, 2
		o.alignTo(2)
		return o
	case head == "pair" && len(args) == 1 && args[0].Kind == syntax.Range:
		first := s.constantIn(args[0].X, nil, "the first register", 0, MaxRegisters-2)
		end := s.constantIn(args[0].Y, nil, "the end of the range", first+2, MaxRegisters)
		if first%2 != 0 || end%2 != 0 {
			panic(args[0].Errorf("the range of a pair starts and ends at even numbers"))
		}
		o := registerOperand(name, s.set.Files[XReg], first, end)
		o.Pair = true
		o.alignTo(2)
		return o
	case head == "range" && len(args) == 1 && args[0].Kind == syntax.Range:
		const most = 1 << 30
		first := s.constantIn(args[0].X, nil, "the least value", 0, most)
		last := s.constantIn(args[0].Y, nil, "the end of the range", first+2, most) - 1
		return &Operand{Name: name, Kind: Imm, Bits: bits.Len(uint(last - first)), Min: int64(first), Max: int64(last), Align: 1, Bias: int64(first)}
	case head == "pcrel" && len(args) == 1:
		t := s.declaredInt(args[0], "a distance", 32)
		if !t.signed() || t.bits < 2 {
			panic(args[0].Errorf("a distance is signed, as in pcrel(s13)"))
		}
		o := numberOperand(name, PCRel, t)
		o.alignTo(2)
		return o
	case head == "csr" && len(args) == 0:
		return numberOperand(name, CSRNumber, unsigned(12))
	case head == "vtype" && len(args) == 1:
		return numberOperand(name, VTypeImm, unsigned(s.declaredInt(args[0], "a vtype", 16).bits))
	case head == "rounding" && len(args) == 0:
		return roundingOperand(name)
	case head == "enum" && len(args) > 0:
		o := enumOperand(name, enumNames(args))
		o.Floats = slices.ContainsFunc(args, func(arg *syntax.Expr) bool { return arg.Kind == syntax.Float || arg.Kind == syntax.Unary })
		return o
	case head == "" || !isTypeClass(head[:1]):
		panic(suggest(e.Start().Errorf("%s is not a kind of operand", e), head, strings.Fields("pair range pcrel csr rounding enum")).
			Notef("the kinds are x, f, v, a file declared by `registers`, pair, uN, sN, range(a..b), pcrel(sN), enum(...), rounding and csr"))
	}
	o := numberOperand(name, Imm, s.declaredInt(e, "an immediate", 64))
	o.computed = e.Kind == syntax.Call
	return o
}

func enumNames(args []*syntax.Expr) []string {
	const most = 256
	if len(args) > most {
		panic(args[most].Errorf("an enum has more than the limit of %d names", most))
	}
	names := make([]string, len(args))
	for i, arg := range args {
		name := strings.ToLower(arg.Text)
		if isFloat := arg.Kind == syntax.Float || arg.Text == "-" && arg.Kind == syntax.Unary && arg.X.Kind == syntax.Float; isFloat {
			names[i] = strings.ToLower(arg.String())
			continue
		}
		switch {
		case arg.Kind != syntax.Name && arg.Kind != syntax.Int && (arg.Kind != syntax.String || !isDotted(name)):
			panic(arg.Start().Errorf("expected a name, or _ for a value that has none"))
		case slices.Contains(names, name):
			panic(arg.Errorf("%s names two values", name))
		case name != "_":
			names[i] = name
		}
	}
	if strings.Join(names, "") == "" {
		panic(args[0].Errorf("an enum needs at least one name"))
	}
	return names
}

// literal reads a value of an operand as assembly spells it.
func (s *scope) literal(o *Operand, text string) (int64, bool) {
	switch {
	case o.Kind.IsRegister():
		r, ok := s.set.ParseRegister(text)
		return int64(r.Number), ok && r.File == o.File
	case o.Kind == Enum && slices.Contains(o.Names, text):
		return int64(slices.Index(o.Names, text)), true
	case o.Kind == CSRNumber && s.set.CSRNamed(text) != nil:
		return int64(s.set.CSRNamed(text).Number), true
	}
	if n, ok := s.set.parameter(text); ok {
		return int64(n), true
	}
	n, err := strconv.ParseInt(text, 0, 64)
	return n, err == nil
}

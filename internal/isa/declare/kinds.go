package declare

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/isa/model"

	"rivet/internal/isa/syntax"
)

// predeclare makes the operands that every file may use.
func predeclare(set *model.Set) map[string]*model.Operand {
	operands := make(map[string]*model.Operand, 16)
	for kind, names := range [...]string{model.XReg: "rd rs1 rs2 rs3", model.FReg: "fd fs1 fs2 fs3", model.VReg: "vd vs1 vs2 vs3"} {
		for name := range strings.FieldsSeq(names) {
			operands[name] = registerOperand(name, set.Files[kind], 0, model.MaxRegisters)
		}
	}
	operands["v0"] = registerOperand("v0", set.Files[model.VReg], 0, 1)
	operands["rm"] = roundingOperand("rm")
	vm := enumOperand("vm", []string{"v0.t", ""})
	vm.Role, vm.Optional, vm.Default = model.MaskRole, true, 1
	operands["vm"] = vm
	return operands
}

// registerOperand returns an operand for the registers from first up to end.
func registerOperand(name string, file *model.RegisterFile, first, end int) *model.Operand {
	o := &model.Operand{Name: name, Kind: file.Kind, File: file, Bits: bits.Len(uint(end - first - 1)), Min: int64(first), Max: int64(end - 1), Align: 1, Bias: int64(first)}
	if file.Kind == model.XReg {
		o.Max = min(o.Max, int64(file.Count-1))
	}
	return o
}

func enumOperand(name string, names []string) *model.Operand {
	return &model.Operand{Name: name, Kind: model.Enum, Bits: max(bits.Len(uint(len(names)-1)), 1), Max: int64(len(names) - 1), Align: 1, Names: names}
}

func roundingOperand(name string) *model.Operand {
	o := enumOperand(name, []string{"rne", "rtz", "rdn", "rup", "rmm", "", "", "dyn"})
	o.Role, o.Optional, o.Default = model.RoundingRole, true, 7
	return o
}

func numberOperand(name string, kind model.OperandKind, t Type) *model.Operand {
	o := &model.Operand{Name: name, Kind: kind, Bits: t.Bits, Signed: t.Signed(), Align: 1}
	switch {
	case t.Bits == 64:
		o.Min, o.Max = math.MinInt64, math.MaxInt64
	case t.Signed():
		o.Min, o.Max = -1<<(t.Bits-1), 1<<(t.Bits-1)-1
	default:
		o.Max = 1<<t.Bits - 1
	}
	return o
}

func alignTo(o *model.Operand, align int64) { o.Align, o.Max = align, o.Max&^(align-1) }

// declareOperand gives meaning to an `operand` line.
func (s *Scope) declareOperand(d *syntax.Operand) *model.Operand {
	o := s.operandOfKind(d.Text, d.Kind)
	if d.Align != nil {
		align := s.constant(d.Align, nil)
		if o.Kind != model.Imm && o.Kind != model.PCRel || align < o.Align || align&(align-1) != 0 || bits.Len64(uint64(align)) > o.Bits || o.Bias%align != 0 {
			panic(d.Align.Errorf("`align` takes a power of two within the range of an immediate"))
		}
		alignTo(o, align)
	}
	if d.As != nil {
		t := s.declaredInt(d.As, "the written form", 32)
		if o.Kind != model.Imm || !o.Signed || t.Signed() || t.Bits <= o.Bits {
			panic(d.As.Errorf("`as` gives a wider unsigned type in which a signed immediate is written"))
		}
		o.Wrap = t.Bits
	}
	if d.Default != nil {
		value, ok := s.Literal(o, d.Default.Text)
		if o.Optional, o.Default = true, value; !ok || !o.Fits(value) {
			panic(d.Default.Errorf("the default must be %s", o.Range()))
		}
	}
	return o
}

func (s *Scope) operandOfKind(name string, e *syntax.Expr) *model.Operand {
	head, args := e.Text, e.Args
	if e.Kind == syntax.Call {
		head = e.X.Text
	}
	file := s.Set.File(head)
	switch {
	case s.Names[head] != nil && s.Names[head].IsConstant():
	case file != nil && e.Kind == syntax.Name:
		return registerOperand(name, file, 0, len(file.Names))
	case file != nil && len(args) == 1 && args[0].Kind == syntax.Range:
		first := s.ConstantIn(args[0].X, nil, "the first register", 0, len(file.Names)-1)
		return registerOperand(name, file, first, s.ConstantIn(args[0].Y, nil, "the end of the range", first+1, len(file.Names)))
	case file != nil && len(args) == 1:
		n := s.ConstantIn(args[0], nil, "the register", 0, len(file.Names)-1)
		return registerOperand(name, file, n, n+1)
	case head == "pair" && len(args) == 0:
		o := registerOperand(name, s.Set.Files[model.XReg], 0, model.MaxRegisters)
		o.Pair, o.Min = true, 2
		alignTo(o, 2)
		return o
	case head == "pair" && len(args) == 1 && args[0].Kind == syntax.Range:
		first := s.ConstantIn(args[0].X, nil, "the first register", 0, model.MaxRegisters-2)
		end := s.ConstantIn(args[0].Y, nil, "the end of the range", first+2, model.MaxRegisters)
		if first%2 != 0 || end%2 != 0 {
			panic(args[0].Errorf("the range of a pair starts and ends at even numbers"))
		}
		o := registerOperand(name, s.Set.Files[model.XReg], first, end)
		o.Pair = true
		alignTo(o, 2)
		return o
	case head == "range" && len(args) == 1 && args[0].Kind == syntax.Range:
		const most = 1 << 30
		first := s.ConstantIn(args[0].X, nil, "the least value", 0, most)
		last := s.ConstantIn(args[0].Y, nil, "the end of the range", first+2, most) - 1
		return &model.Operand{Name: name, Kind: model.Imm, Bits: bits.Len(uint(last - first)), Min: int64(first), Max: int64(last), Align: 1, Bias: int64(first)}
	case head == "pcrel" && len(args) == 1:
		t := s.declaredInt(args[0], "a distance", 32)
		if t.Bits < 2 {
			panic(args[0].Errorf("a distance has at least two bits, as in pcrel(s13)"))
		}
		o := numberOperand(name, model.PCRel, t)
		alignTo(o, 2)
		return o
	case head == "csr" && len(args) == 0:
		return numberOperand(name, model.CSRNumber, Unsigned(12))
	case head == "vtype" && len(args) == 1:
		return numberOperand(name, model.VTypeImm, Unsigned(s.declaredInt(args[0], "a vtype", 16).Bits))
	case head == "rounding" && len(args) == 0:
		return roundingOperand(name)
	case head == "enum" && len(args) > 0:
		o := enumOperand(name, enumNames(args))
		o.Floats = slices.ContainsFunc(args, func(arg *syntax.Expr) bool { return arg.Kind == syntax.Float || arg.Kind == syntax.Unary })
		return o
	case head == "" || !isTypeClass(head[:1]):
		panic(syntax.Suggest(e.Start().Errorf("%s is not a kind of operand", e), head, strings.Fields("pair range pcrel csr rounding enum")).
			Notef("the kinds are x, f, v, a file declared by `registers`, pair, uN, sN, range(a..b), pcrel(sN), enum(...), rounding and csr"))
	}
	o := numberOperand(name, model.Imm, s.declaredInt(e, "an immediate", 64))
	o.Computed = e.Kind == syntax.Call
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

// Literal reads a value of an operand as assembly spells it.
func (s *Scope) Literal(o *model.Operand, text string) (int64, bool) {
	switch {
	case o.Kind.IsRegister():
		r, ok := s.Set.ParseRegister(text)
		return int64(r.Number), ok && r.File == o.File
	case o.Kind == model.Enum && slices.Contains(o.Names, text):
		return int64(slices.Index(o.Names, text)), true
	case o.Kind == model.CSRNumber && s.Set.CSRNamed(text) != nil:
		return int64(s.Set.CSRNamed(text).Number), true
	}
	if n, ok := s.Parameter(text); ok {
		return int64(n), true
	}
	n, err := strconv.ParseInt(text, 0, 64)
	return n, err == nil
}

package suggest

import (
	"math/bits"
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/ir/analysis"
	"rivet/internal/isa"
)

// Where a vendor has a proposal's instruction already, the file gets the vendor's, with its name, its syntax and its
// encoding, so that the vendor's tools know it. Its source is a family of dozens, so the behaviour is written anew from its IR.

// loan is a vendor's instruction, in the form in which proposals are written.
type loan struct {
	instr *isa.Instr
	*proposal
	operands *operands
}

// borrow returns a vendor's instruction as a loan, or nil if the writer cannot spell it.
func (s *search) borrow(in *isa.Instr) *loan {
	l, known := s.loans[in]
	if !known {
		if r := newReader(in); r.read() && r.agrees() {
			l = &r.loan
		}
		s.loans[in] = l
	}
	return l
}

// reader makes a shape of a behaviour.
type reader struct {
	loan
	f       *ir.Func
	ports   []isa.Port
	numbers map[ir.Value]int
	// These give the operand of each register and of each immediate of the shape.
	inputOperands, immediateOperands []int
	failed                           bool
}

func newReader(in *isa.Instr) *reader {
	b := in.Behaviour()
	p := &proposal{shape: &shape{effect: none}, tie: tie{input: none}}
	return &reader{loan: loan{instr: in, proposal: p}, f: b.Func, ports: b.Ports, numbers: map[ir.Value]int{}}
}

func (r *reader) read() bool {
	in := r.instr
	if len(in.Where) > 0 || len(r.f.Blocks) > 1 || in.CostDeclared {
		return false
	}
	var resultOperands []int
	for v := range r.f.Values(ir.Entry) {
		switch inst := r.f.Inst(v); {
		case inst.Op == ir.OpStore:
			r.effect = r.add(term{op: ir.OpStore, bits: r.f.Type(r.f.Arg(v, 1)).Bits(), args: []int{r.number(r.f.Arg(v, 0)), r.number(r.f.Arg(v, 1))}})
		case inst.Op != ir.OpSet:
		case r.ports[inst.Aux].Kind == isa.PCPort:
			r.branch(r.f.Arg(v, 0))
		default:
			r.results, resultOperands = append(r.results, r.number(r.f.Arg(v, 0))), append(resultOperands, r.ports[inst.Aux].Operand)
		}
	}
	names := make([]string, len(in.Operands))
	var declarations []string
	for i, o := range in.Operands {
		k := slices.Index(r.immediateOperands, i)
		switch _, isPredeclared := registerPlaces[o.Name]; {
		case r.failed:
			return false
		case o.Kind == isa.XReg && isPredeclared:
			names[i] = o.Name
		case o.Kind == isa.PCRel && o.Signed && o.Align == 2:
			names[i] = labelName(o.Bits)
			declarations = append(declarations, labelDeclaration(o.Bits))
		case k >= 0:
			names[i] = r.immediateName(k, names)
			declarations = append(declarations, r.immediates[k].declaration(names[i]))
		default:
			return false
		}
	}
	r.operands = operandsOf(in, names)
	r.operands.declarations, r.operands.fixed = declarations, &opcode{in.Mask, in.Match}
	pick := func(operands []int) (picked []string) {
		for _, i := range operands {
			picked = append(picked, names[i])
		}
		return picked
	}
	r.operands.inputs, r.operands.results, r.operands.immediates = pick(r.inputOperands), pick(resultOperands), pick(r.immediateOperands)
	return true
}

// operandsOf returns the syntax and the fields of an instruction, with some names for its operands.
func operandsOf(in *isa.Instr, names []string) *operands {
	o := new(operands)
	for _, token := range in.Syntax {
		if int(token) < isa.MaxOperands {
			o.header += names[token]
		} else {
			o.header += strings.ReplaceAll(string(rune(token)), ",", ", ")
		}
	}
	for _, f := range in.Fields {
		operand := in.Operands[f.Operand]
		if operand.Kind == isa.PCRel {
			o.label = names[f.Operand]
		}
		for bit := range int(f.Len) {
			o.fields[int(f.At)+bit] = field{names[f.Operand], int(f.From) + bit, bits.Len64(operand.EncodedBits()) - 1}
		}
	}
	return o
}

func (r *reader) add(t term) int {
	r.terms = append(r.terms, t)
	return len(r.terms) - 1
}

func (r *reader) constant(width int, b binding) int {
	r.holes, r.bindings = append(r.holes, len(r.terms)), append(r.bindings, b)
	return r.add(term{op: hole, bits: width, index: len(r.holes) - 1})
}

// branch reads a choice between a label and the next instruction.
func (r *reader) branch(pc ir.Value) {
	if r.f.Op(pc) != ir.OpSelect || r.f.Op(r.f.Arg(pc, 2)) != ir.OpGet {
		r.failed = true
		return
	}
	r.effect = r.add(term{op: ir.OpBr, pred: ir.NE, args: []int{r.number(r.f.Arg(pc, 0))}})
}

func (r *reader) number(v ir.Value) int {
	number, known := r.numbers[v]
	if !known {
		number = r.translate(v)
		r.numbers[v] = number
	}
	return number
}

func (r *reader) translate(v ir.Value) int {
	f, in := r.f, r.f.Inst(v)
	t := term{op: in.Op, bits: in.Type.Bits()}
	_, hasWord := words[in.Op]
	switch {
	case t.bits > 64:
	case in.Op == ir.OpConst:
		return r.constant(t.bits, binding{none, in.Aux})
	case in.Op == ir.OpIntToPtr, in.Op == ir.OpPtrToInt:
		return r.number(f.Arg(v, 0))
	case in.Op == ir.OpGet && r.ports[in.Aux].Kind == isa.XPort:
		r.inputOperands = append(r.inputOperands, r.ports[in.Aux].Operand)
		r.registers++
		return r.add(term{op: register, bits: t.bits, index: r.registers - 1})
	case r.immediateAt(v) != none:
		return r.constant(t.bits, binding{immediate: r.immediateAt(v)})
	case in.Op.IsShift() && analysis.KnownOf(f, f.Arg(v, 1)).Unsigned() > amountBits(t.bits):
		// The writer would drop the high bits of its amount.
	case hasWord, in.Op == ir.OpLoad, in.Op == ir.OpPtrAdd:
		switch in.Op {
		case ir.OpPtrAdd:
			t.op = ir.OpAdd
		case ir.OpICmp:
			t.pred = in.Pred()
		}
		for _, arg := range f.Args(v) {
			t.args = append(t.args, r.number(arg))
		}
		return r.add(t)
	}
	r.failed = true
	return r.constant(1, binding{immediate: none})
}

// immediateAt returns the immediate that a value is, extended as its type says; or none.
func (r *reader) immediateAt(v ir.Value) int {
	extension := r.f.Op(v)
	if extension == ir.OpZExt || extension == ir.OpSExt {
		v = r.f.Arg(v, 0)
	}
	if r.f.Op(v) != ir.OpGet || r.ports[r.f.Inst(v).Aux].Kind != isa.OperandPort {
		return none
	}
	index := r.ports[r.f.Inst(v).Aux].Operand
	o := r.instr.Operands[index]
	m := immediate{bits: o.Bits, signed: o.Signed}
	isPlain := o.Kind == isa.Imm && o.Align == 1 && o.Wrap == 0 && o.Bias == 0 && o.Max-o.Min+1 == 1<<o.Bits
	if !isPlain || extension != ir.OpGet && (extension == ir.OpSExt) != o.Signed {
		return none
	}
	if !slices.Contains(r.immediateOperands, index) {
		r.immediateOperands, r.immediates = append(r.immediateOperands, index), append(r.immediates, m)
	}
	return slices.Index(r.immediateOperands, index)
}

// agrees checks the reading against the vendor's behaviour.
func (r *reader) agrees() bool {
	for n := range numSamples {
		var values isa.Values
		registers, immediates := r.sample(n)
		for i, operand := range r.inputOperands {
			values[operand] = int64(registers[i])
		}
		for i, operand := range r.immediateOperands {
			values[operand] = immediates[i]
		}
		if label := slices.IndexFunc(r.instr.Operands, func(o *isa.Operand) bool { return o.Kind == isa.PCRel }); label >= 0 {
			values[label] = someDistance
		}
		if !r.sameOutcome(r.run(registers, r.constants(immediates)), runInstr(r.instr, &values)) {
			return false
		}
	}
	return true
}

package idiom

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"rivet/internal/codegen/operands"
	"rivet/internal/codegen/ownfiles"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// The limits of what is found by meaning.
const (
	maxLeaves  = 4 // registers that one output depends on
	maxInputs  = isa.MaxOperands
	maxResults = 4
)

// role says what an output of an instruction is, and so which values of a program it is compared with.
type role uint8

const (
	resultRole role = iota
	addressRole
	storedRole
	conditionRole
	numRoles
)

// pattern is an instruction that can be found by meaning.
type pattern struct {
	*isa.Summary
	instr    *isa.Instr
	cost     cost
	replaces cost // the standard accesses and branches whose work it does
	outputs  []*output

	access      ir.Op // OpLoad or OpStore, if it has one
	updates     bool  // it stores where it has loaded
	accessWidth int
	stepping    stepping
	// plainLoad is the result that is just what was loaded, extended as signedLoad says, or -1.
	plainLoad  int
	signedLoad bool
}

// output is one thing that an instruction computes.
type output struct {
	pattern  *pattern
	role     role
	result   int  // which result it is
	inverted bool // a condition that holds when the branch is not taken
	form     *form
	slots    []int // for each input of the form, an index into Summary.Inputs, or loadedSlot
}

const loadedSlot = maxInputs

// form is a function of registers and immediates. Outputs that are alike share one, and so one search.
type form struct {
	term       term.Term
	shared     term.Term // the same without repeats, which is quicker to evaluate
	inputs     []formInput
	registers  []int // indexes into inputs, as immediates has
	immediates []int
	outputs    []*output

	size             int   // in operations
	extensions       int   // see countExtensions
	needs            kinds // those that no immediate can make vanish
	kinds            kinds
	enough, exactly  kindSets // see sortKinds
	narrows          bool     // it reads only the low bits of some register
	hasLanes         bool     // it takes fields out of some register
	lanes, laneWidth int      // of that register, if its last field shows them
	dotProduct       bool     // see isDotProduct
	compares         bool     // it has a comparison, or gives a truth value in some other way
	takesWords       bool     // see mayTakeWords
	xors             int
	everySetting     []setting // of the immediates; nil if they must be solved for
}

type formInput struct {
	width      int
	read       int // how many of its low bits matter
	dependence term.Dependence
	immediate  *isa.Operand // nil for a register
	loaded     bool         // the value from memory, which counts as a register
}

// operations counts the nodes of a term that do more than convert.
func operations(t term.Term) (count int) {
	for _, n := range t {
		if term.Arity(n.Op) > 0 && !isConversion(n.Op) {
			count++
		}
	}
	return count
}

func isConversion(op ir.Op) bool { return op.IsResize() }

func (o *output) key() string {
	key := o.form.term.AppendKey([]byte{byte(o.role)})
	for _, input := range o.form.inputs {
		switch imm := input.immediate; {
		case imm == nil:
			key = fmt.Append(key, input.loaded)
		case imm.Kind != isa.Imm || len(o.pattern.ImmediateRules) > 0:
			key = binary.AppendUvarint(key, uint64(o.pattern.instr.ID))
		default:
			key = fmt.Append(key, imm.Min, imm.Max, imm.Align, imm.Wrap)
		}
	}
	return string(key)
}

// isSimple reports whether the instruction computes one register from others and does nothing else.
func (p *pattern) isSimple() bool { return p.access == ir.OpInvalid && len(p.Results) == 1 }

// absorbsLoad reports whether the instruction computes with what it loads, and does not give that as it is.
func (p *pattern) absorbsLoad() bool { return p.Loads && p.plainLoad < 0 }

func (p *pattern) isTied(input int) bool {
	return slices.ContainsFunc(p.Results, func(result isa.Slot) bool { return result.Index == p.Inputs[input].Index })
}

// obstacle is why an instruction cannot be found by meaning. It follows "it".
type obstacle string

// deriver reads one behaviour.
type deriver struct {
	*pattern
	f      *ir.Func
	ports  []isa.Port
	loaded ir.Value
	why    obstacle

	output *output
	refs   map[ir.Value]term.Ref
}

func derivePattern(in *isa.Instr) (*pattern, obstacle) {
	b := in.Behaviour()
	if why := obstacleOf(in); why != "" {
		return nil, why
	}
	p := &pattern{Summary: in.Summary(), instr: in, plainLoad: -1}
	if len(p.Inputs) > maxInputs || len(p.Results) > maxResults {
		return nil, obstacle(fmt.Sprintf("has more than %d inputs or %d results", maxInputs, maxResults))
	}
	d := deriver{pattern: p, f: b.Func, ports: b.Ports}
	for v := range d.f.Values(ir.Entry) {
		d.effect(v)
	}
	if d.why == "" && !slices.ContainsFunc(p.outputs, func(o *output) bool { return len(o.form.registers) > 0 }) {
		d.why = "computes nothing from a register"
	}
	if d.why != "" {
		return nil, d.why
	}
	return p, ""
}

// obstacleOf looks at what a behaviour touches.
func obstacleOf(in *isa.Instr) obstacle {
	b := in.Behaviour()
	for _, port := range b.Ports {
		switch {
		case port.Kind == isa.StatePort && !port.State.Flag && port.Written:
			return obstacle("writes the state " + port.State.Name + ", which belongs to the program")
		case port.Kind == isa.StatePort && port.Read:
			return obstacle("reads " + port.State.Name + ", which no plain C can name")
		case port.Kind == isa.FPort:
			return "works on floats, and does more than compute one from others"
		case port.Kind == isa.OwnPort:
			return obstacle(cmp.Or(ownfiles.Obstacle(in), "works on the register file "+port.File.Name+", so it is used "+ownfiles.OnlyFor))
		case port.Kind == isa.TrapPort:
			return "can trap"
		case port.Kind == isa.TablePort:
			return "reads a table"
		case port.Kind > isa.StatePort && port.Kind != isa.PCPort && port.Kind != isa.NextPort:
			return "uses a CSR or other state of the machine"
		case port.Kind == isa.XPort && port.Operand < 0, port.Kind == isa.OperandPort && in.Operands[port.Operand].Kind.IsRegister():
			return "uses a fixed register, or the number of one"
		}
	}
	for _, rule := range in.Rules() {
		if registers := in.Constraints().RegisterOperands; rule.Operands&registers != 0 && rule.Operands&^registers != 0 {
			return obstacle("has the rule " + rule.Text + ", which ties a register to an immediate")
		}
	}
	if !operands.Usable(in) {
		return "has rules or ranges that leave it no registers in some functions"
	}
	blocks := 0
	for _, block := range b.Func.Blocks {
		if block.First != ir.None {
			blocks++
		}
	}
	switch {
	case b.Ordered:
		return "has a fence or an atomic access"
	case b.Far:
		return "reaches far memory"
	case blocks > 1:
		return "accesses memory only sometimes"
	}
	return ""
}

func (d *deriver) effect(v ir.Value) {
	switch in := d.f.Inst(v); {
	case in.Op == ir.OpLoad || in.Op == ir.OpStore:
		d.addOutput(&output{role: addressRole}, d.f.Arg(v, 0))
		if d.access != ir.OpInvalid {
			d.secondAccess(v)
		}
		if d.access = in.Op; in.Op == ir.OpLoad {
			d.loaded, d.accessWidth = v, in.Type.Bits()
		} else {
			d.accessWidth = d.f.Type(d.f.Arg(v, 1)).Bits()
			d.addOutput(&output{role: storedRole}, d.f.Arg(v, 1))
		}
	case in.Op != ir.OpSet:
	case d.ports[in.Aux].Kind == isa.PCPort:
		d.branch(d.f.Arg(v, 0))
	case d.ports[in.Aux].Kind == isa.XPort:
		value, result := d.f.Arg(v, 0), slices.IndexFunc(d.Results, func(s isa.Slot) bool { return s.Port == int(in.Aux) })
		if op := d.f.Op(value); value == d.loaded || (op == ir.OpSExt || op == ir.OpZExt) && d.f.Arg(value, 0) == d.loaded {
			d.plainLoad, d.signedLoad = result, op == ir.OpSExt
		} else {
			d.addOutput(&output{role: resultRole, result: result}, value)
		}
	}
}

// secondAccess accepts a store to the cell that was loaded, whose address is the last output so far.
func (d *deriver) secondAccess(v ir.Value) {
	first := d.outputs[slices.IndexFunc(d.outputs, func(o *output) bool { return o.role == addressRole })]
	sameAddress := slices.Equal(first.form.term, d.output.form.term) && slices.Equal(first.slots, d.output.slots)
	d.updates = d.access == ir.OpLoad && d.f.Op(v) == ir.OpStore && sameAddress && d.f.Type(d.f.Arg(v, 1)).Bits() == d.accessWidth
	if d.outputs = d.outputs[:len(d.outputs)-1]; !d.updates {
		d.why = "accesses memory more than once, and not just to update one cell"
	}
}

// branch reads a new pc that is a choice between the next instruction and a label.
func (d *deriver) branch(pc ir.Value) {
	f := d.f
	reads := func(v ir.Value, kind isa.PortKind) bool {
		for isConversion(f.Op(v)) {
			v = f.Arg(v, 0)
		}
		return f.Op(v) == ir.OpGet && d.ports[f.Inst(v).Aux].Kind == kind &&
			(kind != isa.OperandPort || d.instr.Operands[d.ports[f.Inst(v).Aux].Operand].Kind == isa.PCRel)
	}
	for taken := 1; taken <= 2 && f.Op(pc) == ir.OpSelect && len(d.Results) == 0 && d.Flags() == ir.Volatile; taken++ {
		target := f.Arg(pc, taken)
		if reads(f.Arg(pc, 3-taken), isa.NextPort) && f.Op(target) == ir.OpAdd &&
			reads(f.Arg(target, 0), isa.PCPort) && reads(f.Arg(target, 1), isa.OperandPort) {
			d.addOutput(&output{role: conditionRole, inverted: taken == 2}, f.Arg(pc, 0))
			d.addOutput(&output{role: conditionRole, inverted: taken == 1}, f.Arg(pc, 0))
			t := &d.output.form.term
			t.Binary(ir.OpXor, t.Root(), t.Const(1, -1))
			return
		}
	}
	d.why = "jumps, and is not just a conditional branch to a label"
}

func (d *deriver) addOutput(o *output, v ir.Value) {
	o.pattern, o.form = d.pattern, new(form)
	d.outputs, d.output, d.refs = append(d.outputs, o), o, map[ir.Value]term.Ref{}
	f := o.form
	f.term.Finish(d.ref(v))
	switch {
	case d.why != "":
	case len(f.registers) > maxLeaves:
		d.why = obstacle(fmt.Sprintf("computes one value from more than %d registers", maxLeaves))
	case f.term.Width(f.term.Root()) > 64:
		d.why = "stores more than 64 bits"
	default:
		for i, read := range f.term.BitsRead(len(f.inputs)) {
			f.inputs[i].read = read
		}
	}
}

func (d *deriver) ref(v ir.Value) term.Ref {
	r, known := d.refs[v]
	if !known {
		r = d.translate(v)
		d.refs[v] = r
	}
	return r
}

func (d *deriver) translate(v ir.Value) term.Ref {
	in, t := d.f.Inst(v), &d.output.form.term
	width := in.Type.Bits()
	switch {
	case len(*t)+len(d.refs) > term.MaxNodes:
		d.why = obstacle(fmt.Sprintf("has more than %d operations", term.MaxNodes/2))
		return 0
	case v == d.loaded && width <= 64:
		return d.input(loadedSlot, formInput{width: width, loaded: true})
	case in.Op == ir.OpConst:
		return t.Const(width, in.Aux)
	case in.Op == ir.OpWideConst:
		r, value := t.Const(width, 0), d.f.BigValue(v)
		for _, b := range value.Bytes() {
			r = t.Binary(ir.OpOr, t.Binary(ir.OpShl, r, t.Const(width, 8)), t.Const(width, int64(b)))
		}
		return r
	case in.Op == ir.OpIntToPtr || in.Op == ir.OpPtrToInt:
		return t.Resize(d.ref(d.f.Arg(v, 0)), width, false)
	case in.Op == ir.OpPtrAdd:
		return t.Binary(ir.OpAdd, d.ref(d.f.Arg(v, 0)), d.ref(d.f.Arg(v, 1)))
	case in.Op == ir.OpGet:
		i := slices.IndexFunc(d.Inputs, func(s isa.Slot) bool { return s.Port == int(in.Aux) })
		if i >= 0 && d.Inputs[i].Kind.IsRegister() {
			return d.input(i, formInput{width: width})
		}
		if i >= 0 && d.Inputs[i].Kind != isa.PCRel {
			return d.input(i, formInput{width: width, immediate: d.Inputs[i].Operand})
		}
		d.why = "computes with its own address"
	case term.Arity(in.Op) > 0 && in.Type.IsInt():
		n := term.Node{Op: in.Op, Width: int16(width), Pred: in.Pred(), Flags: ir.Total}
		for k, arg := range d.f.Args(v) {
			n.Args[k] = d.ref(arg)
		}
		return t.Add(n)
	default:
		d.why = obstacle("uses the operation " + in.Op.String())
	}
	return t.Const(max(width, 1), 0)
}

func (d *deriver) input(slot int, input formInput) term.Ref {
	o, f := d.output, d.output.form
	i := slices.Index(o.slots, slot)
	if i < 0 {
		i = len(f.inputs)
		o.slots, f.inputs = append(o.slots, slot), append(f.inputs, input)
		if input.immediate == nil {
			f.registers = append(f.registers, i)
		} else {
			f.immediates = append(f.immediates, i)
		}
	}
	return f.term.Input(i, input.width)
}

package specialise

import (
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/timing"
)

// Walking a behaviour is most of what translation costs, and a program has far fewer kinds of instruction than
// instructions. So a Quick lifter walks an integer instruction once for each way that its registers coincide,
// knowing nothing of their values, and from then on copies the result. parameters.go does the same for immediates.

// mostPorts bounds the ports of a behaviour that has templates.
const mostPorts = 6

// shape is all that a template depends on.
type shape struct {
	behaviour *isa.Behaviour
	length    int64
	parameter parameterShape
	// ports holds an operand's value, unless that is the parameter. For a register it has 0 for x0, and else one more than the first port that reaches it.
	ports [mostPorts]int64
}

// template is what an instruction was lifted to. A register in it is one more than the number of its port.
type template struct {
	ops []Op
	// constants begins with room for the parameter.
	constants []int64
	facts     []fact
	// end is a Branch to addresses that count from the instruction's, or a Goto.
	end Block
	// byParameter has a bit for the way, if any, whose address the parameter is added to.
	byParameter int64
}

// fact is what is known of a register that has been written.
type fact struct {
	register Var
	value
}

// instance is an instruction word with its template, if it has one.
type instance struct {
	fetched   *isa.Instr
	template  *template
	word      uint32
	parameter int16
	length    uint8
	// registers holds those of the ports, from index 1.
	registers [mostPorts + 1]uint8
}

// instanceBits keeps the table within the host's nearer caches. A larger one was no faster on the workloads.
const instanceBits = 11

type templates struct {
	byShape   map[shape]*template
	instances *[1 << instanceBits]instance
	// maker lifts into scratch.
	maker   *Lifter
	scratch Unit
}

// canCopy reports whether an instruction's operations depend on nothing but itself.
func (l *Lifter) canCopy() bool {
	h := l.hart
	return l.Quick && l.Timer == nil && !h.Bare && h.Devices == nil && !h.Guarded && len(h.Set.Triggers) == 0
}

// instanceAt returns the instruction at pc if it has a template.
func (l *Lifter) instanceAt(pc uint64) *instance {
	if !l.canCopy() {
		return nil
	}
	word, length, ok := l.hart.FetchWord(pc)
	if !ok || length > 4 {
		return nil
	}
	if l.instances == nil {
		l.byShape, l.instances = map[shape]*template{}, new([1 << instanceBits]instance)
		l.maker = l.With(Options{})
	}
	in := &l.instances[hart.HashWord(word, instanceBits)]
	if in.fetched == nil || in.word != uint32(word) {
		if _, ok := l.hart.Decode(pc, &l.in); !ok {
			return nil
		}
		l.instantiate(in)
	}
	if in.template == nil {
		return nil
	}
	return in
}

// instantiate finds the template for the instruction that has just been decoded.
func (l *Lifter) instantiate(in *instance) {
	if *in = (instance{word: uint32(l.in.Word), fetched: l.in.Fetched, length: uint8(l.in.Length)}); l.in.Base.IsVector() {
		return
	}
	s := shape{behaviour: l.in.Base.Behaviour(), length: int64(l.in.Length)}
	p := l.planFor(s.behaviour)
	if !p.copyable {
		return
	}
	for n := range p.Ports {
		switch port := &p.Ports[n]; port.Kind {
		case isa.XPort:
			in.registers[n+1] = uint8(l.in.Register(port))
			s.ports[n] = int64(slices.Index(in.registers[:], in.registers[n+1]))
		case isa.OperandPort:
			s.ports[n] = l.in.Values[port.Operand]
		}
	}
	// A test of an address's alignment would be folded by its offset.
	if p.parameter >= 0 && !l.hart.TrapsMisaligned {
		generic, k := s, s.ports[p.parameter]
		if known, ok := knownOfParameter(l.in.Base.Operands[p.Ports[p.parameter].Operand], k, p.Jumps); ok {
			generic.parameter, generic.ports[p.parameter], in.parameter = known, 0, int16(k)
			in.template = l.templateFor(generic, p, in)
		}
	}
	if in.template == nil {
		in.template = l.templateFor(s, p, in)
	}
}

func (l *Lifter) templateFor(s shape, p *plan, in *instance) *template {
	t, seen := l.byShape[s]
	if !seen {
		t = l.makeTemplate(p, in, s.parameter)
		l.byShape[s] = t
	}
	return t
}

func (l *Lifter) makeTemplate(p *plan, in *instance, known parameterShape) *template {
	u, pc := &l.scratch, l.in.PC
	u.Reset()
	actual := u.NewConstant(0)
	if l.maker.parameter = (value{}); known != (parameterShape{}) {
		l.maker.parameter = known.value()
	}
	l.maker.Lift(u, Key{PC: pc}, func(uint64) bool { return true })
	if len(u.Blocks) > 1 || u.Blocks[0].Retires != 1 {
		return nil
	}
	t := &template{}
	if way := branchByParameter(u, l.hart, pc); way >= 0 {
		t.byParameter = 1 << way
	}
	end := u.Blocks[0]
	misplaced := end.A == parameter || slices.ContainsFunc(u.Ops, func(op Op) bool { return !op.takesParameter() })
	if misplaced || p.Jumps && end.End != Branch {
		return nil
	}
	t.ops, t.constants, t.end = slices.Clone(u.Ops), slices.Clone(u.constants), end
	toPort := func(v *Var) {
		if v.IsGuest() {
			*v = Var(slices.Index(in.registers[:], uint8(*v)))
		} else if *v == parameter {
			*v = actual
		}
	}
	for n := range t.ops {
		t.ops[n].eachVar(toPort)
	}
	toPort(&t.end.A)
	toPort(&t.end.B)
	t.end.Succs[0].PC, t.end.Succs[1].PC = end.Succs[0].PC-pc, end.Succs[1].PC-pc
	for n := range p.Ports {
		port, r := &p.Ports[n], in.registers[n+1]
		if port.Kind == isa.XPort && port.Written && r != 0 {
			t.facts = append(t.facts, fact{Var(n + 1), l.maker.known[r]})
		}
	}
	return t
}

func (op *Op) eachVar(visit func(v *Var)) {
	visit(&op.Dst)
	for k := range op.Args {
		visit(&op.Args[k])
	}
}

// copyInstance adds the operations of an instruction, and reports whether it ended the block.
func (l *Lifter) copyInstance(in *instance, pc uint64) (ended bool) {
	u, t := l.u, in.template
	l.hart.Mem.NoteCode(pc, uint64(in.length))
	u.Instrs = append(u.Instrs, Instr{Counted: Counted{Site: timing.Site{PC: pc, Fetched: in.fetched}}})
	constants, first := Var(len(u.constants)), int32(len(u.Ops))
	u.constants = append(u.constants, t.constants...)
	u.constants[constants] = int64(in.parameter)
	actual := func(v Var) Var {
		switch {
		case v < 0:
			return v - constants
		case v <= mostPorts:
			return Var(in.registers[v])
		}
		return v
	}
	for n := range t.ops {
		u.Ops = append(u.Ops, t.ops[n])
		op := &u.Ops[len(u.Ops)-1]
		if op.Imm == parameterOffset && op.Code.ReachesGuest() {
			op.Imm = int32(in.parameter)
		}
		op.Rank, op.Dst, op.Args = l.rank, actual(op.Dst), [4]Var{actual(op.Args[0]), actual(op.Args[1]), actual(op.Args[2]), actual(op.Args[3])}
	}
	for n := range t.facts {
		r := actual(t.facts[n].register)
		l.known[r] = t.facts[n].value
		l.known[r].v, l.learned = r, l.learned|1<<r
	}
	if t.end.End != Branch {
		l.joinLast(first)
		return false
	}
	end := t.end
	end.A, end.B = actual(end.A), actual(end.B)
	for n, to := range end.Succs {
		end.Succs[n] = l.target(l.hart.Word(pc+to.PC+uint64(t.byParameter>>n&1*int64(in.parameter))), l.context, Measured)
	}
	l.closeGuest(end)
	return true
}

// isCopyable reports whether a behaviour has only integer registers and operands, and does with its own
// address at most what a branch does: add to it, choose between such sums, and go there.
func isCopyable(p *plan) bool {
	if len(p.order) != 1 || len(p.Ports) > mostPorts || slices.ContainsFunc(p.Ports, func(port isa.Port) bool {
		return !slices.Contains([]isa.PortKind{isa.XPort, isa.OperandPort, isa.PCPort, isa.NextPort}, port.Kind) ||
			p.Jumps && port.Kind == isa.XPort && port.Written
	}) {
		return false
	}
	f := p.f
	relative := make([]bool, len(f.Insts))
	for v := range f.Values(ir.Entry) {
		// The bits of which says which operands are relative.
		in, which := f.Inst(v), 0
		for n, arg := range f.Args(v) {
			if relative[arg] {
				which |= 1 << n
			}
		}
		isAddress := (in.Op == ir.OpGet || in.Op == ir.OpSet) && (p.Ports[in.Aux].Kind == isa.PCPort || p.Ports[in.Aux].Kind == isa.NextPort)
		switch {
		case in.Op.UsesFloats() || in.Type.Space() == ir.FarSpace:
			return false // the engines lift these in different ways
		case isAddress && in.Op == ir.OpSet:
			if which != 1 {
				return false
			}
		case isAddress, in.Op == ir.OpAdd && (which == 0b01 || which == 0b10), in.Op == ir.OpSelect && which == 0b110:
			relative[v] = true
		case which != 0:
			return false
		}
	}
	return true
}

package netlist

import (
	"fmt"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/isa"
)

func (l *lowerer) word() Signal { return l.Input(WordPort, 8*l.Instr.Length, "") }

// decodeOperands finds the operands that the behaviour refers to. Those of a compressed form are its expansion's.
func (l *lowerer) decodeOperands() {
	l.operands = l.Operands(l.Instr, l.word())
	expansion := l.Instr.Expands
	if expansion == nil {
		return
	}
	own := l.operands
	l.operands = nil
	for _, arg := range expansion.Args {
		value := Int(ruleBits, arg.Const)
		if arg.Operand >= 0 {
			o := l.Instr.Operands[arg.Operand]
			value = l.Add(own[arg.Operand].Resize(ruleBits, o.Signed && o.Wrap == 0), value)
		}
		l.operands = append(l.operands, value)
	}
}

// number is isa.Port.Register.
func (l *lowerer) number(p *isa.Port) Signal {
	if p.Operand < 0 {
		return Int(RegisterBits, int64(p.Number))
	}
	number := l.operands[p.Operand][:RegisterBits]
	if p.Number != 0 {
		// The high half of a pair is odd, except that both halves of x0 are x0.
		return Join(Signal{l.isTrue(number)}, number[1:])
	}
	return number
}

// assignPorts gives each integer register that is read or written a port of the unit.
func (l *lowerer) assignPorts() {
	l.Reads, l.readAt = l.assign(ReadFields, func(p *isa.Port) bool { return p.Read })
	l.Writes, l.writeAt = l.assign(WriteFields, func(p *isa.Port) bool { return p.Written })
}

// assign gives a register in a standard field that field's port, and any other the first port that is left.
func (l *lowerer) assign(fields []int, wanted func(*isa.Port) bool) (uses []RegisterUse, at map[int]int) {
	at = map[int]int{}
	place := func(index, port int, use RegisterUse) {
		for len(uses) <= port {
			uses = append(uses, RegisterUse{})
		}
		use.Port = index
		uses[port], at[index] = use, port
	}
	var others []int
	for index := range l.behaviour.Ports {
		p := &l.behaviour.Ports[index]
		if p.Kind != isa.XPort || !wanted(p) {
			continue
		}
		number, word := l.number(p), l.word()
		port := slices.IndexFunc(fields, func(field int) bool {
			return field+RegisterBits <= len(word) && slices.Equal(number, word[field:field+RegisterBits])
		})
		if port < 0 {
			others = append(others, index)
			continue
		}
		place(index, port, RegisterUse{Number: number, Standard: true, Name: l.describe(p)})
	}
	for _, index := range others {
		p := &l.behaviour.Ports[index]
		port := slices.IndexFunc(uses, func(use RegisterUse) bool { return use.Number == nil })
		if port < 0 {
			port = len(uses)
		}
		place(index, port, RegisterUse{Number: l.number(p), Name: l.describe(p)})
	}
	return uses, at
}

func (l *lowerer) describe(p *isa.Port) string {
	if p.Operand < 0 {
		return fmt.Sprintf("x[%d]", p.Number)
	}
	in, _ := l.Instr.Uncompress(new(isa.Values))
	if p.Number != 0 {
		return fmt.Sprintf("the high half of x[%s]", in.Operands[p.Operand].Name)
	}
	return fmt.Sprintf("x[%s]", in.Operands[p.Operand].Name)
}

func (l *lowerer) state(s *isa.State) Signal {
	return l.Intern(Cell{Op: State, State: s, Width: s.Bits})
}

func (l *lowerer) get(v ir.Value) Signal {
	index := int(l.f.Inst(v).Aux)
	p := &l.behaviour.Ports[index]
	width := p.Type.Bits()
	switch p.Kind {
	case isa.XPort:
		return l.Input(ReadPort(l.readAt[index]), l.xlen, "")
	case isa.OperandPort:
		return l.operands[p.Operand].Resize(width, false)
	case isa.StatePort:
		return l.state(p.State)
	case isa.OwnPort:
		var registers []Signal
		for _, s := range p.File.States {
			registers = append(registers, l.state(s))
		}
		return l.Pick(l.number(p), registers)
	case isa.PCPort:
		return l.Input(PCPort, l.xlen, "")
	case isa.NextPort:
		return l.Named("next", l.Add(l.Input(PCPort, l.xlen, ""), Int(l.xlen, int64(l.Instr.Length))))
	case isa.PrivilegePort:
		return l.Input(PrivilegePort, width, "")
	case isa.TablePort:
		return l.Lookup(p.Table, l.arg(v, 0), width)
	}
	l.refusePort(p)
	return nil
}

func (l *lowerer) set(v ir.Value) {
	index := int(l.f.Inst(v).Aux)
	p, value := &l.behaviour.Ports[index], l.arg(v, 0)
	switch p.Kind {
	case isa.XPort:
		l.Writes[l.writeAt[index]].Case = Case{One, value}
		l.written = append(l.written, l.writeAt[index])
	case isa.StatePort:
		l.writeState(p.State, Case{One, value})
	case isa.OwnPort:
		for i, s := range p.File.States {
			l.writeState(s, Case{l.Is(l.number(p), int64(i)), value})
		}
	case isa.PCPort:
		l.Jump, l.Target = l.jump(l.f.Arg(v, 0))
	case isa.TrapPort:
		if l.stored {
			l.refuse("may trap after a store, which cannot be taken back (test before storing)")
		}
		l.causes, l.details = append(l.causes, Case{l.reached, value}), append(l.details, Case{l.reached, l.arg(v, 1)})
	default:
		l.refusePort(p)
	}
}

func (l *lowerer) refusePort(p *isa.Port) {
	switch p.Kind {
	case isa.FPort:
		l.refuse("uses float registers")
	case isa.CSRPort:
		l.refuse("reaches a CSR of the core's")
	case isa.FetchFencePort:
		l.refuse("has a fence")
	case isa.ProbePort:
		l.refuse("asks whether memory is readable")
	}
	l.refuse("works on vectors")
}

// writeState notes an assignment. Of two to one register, the later wins.
func (l *lowerer) writeState(s *isa.State, write Case) {
	i := slices.IndexFunc(l.States, func(w StateWrite) bool { return w.State == s })
	switch {
	case write.When == Zero:
	case i < 0:
		l.States = append(l.States, StateWrite{s, write})
	default:
		earlier := l.States[i]
		l.States[i].Case = Case{l.Any(earlier.When, write.When), l.Mux(write.When, write.Value, earlier.Value)}
	}
}

// jump splits the new pc into whether it is a jump and its target, which is nil if it never is.
func (l *lowerer) jump(v ir.Value) (Bit, Signal) {
	in := l.f.Inst(v)
	if in.Op == ir.OpGet && l.behaviour.Ports[in.Aux].Kind == isa.NextPort {
		return Zero, nil
	}
	if in.Op != ir.OpSelect {
		return One, l.value(v)
	}
	choice := l.arg(v, 0)[0]
	thenJumps, then := l.jump(l.f.Arg(v, 1))
	elseJumps, otherwise := l.jump(l.f.Arg(v, 2))
	jumps := l.Mux(choice, Signal{thenJumps}, Signal{elseJumps})[0]
	switch {
	case then == nil:
		return jumps, otherwise
	case otherwise == nil:
		return jumps, then
	}
	return jumps, l.Mux(choice, then, otherwise)
}

// finishWrites drops what a trap or a later write to the same register overrules.
func (l *lowerer) finishWrites() {
	completes := l.Invert(l.Trap)
	for i, port := range l.written {
		write := &l.Writes[port]
		write.When = completes
		for _, later := range l.written[i+1:] {
			write.When = l.All(write.When, l.Invert(l.Equal(write.Number, l.Writes[later].Number)))
		}
	}
	for i := range l.States {
		l.States[i].When = l.All(l.States[i].When, completes)
	}
	l.Jump = l.All(l.Jump, completes)
}

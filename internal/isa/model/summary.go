package model

import (
	"slices"

	"rivet/internal/ir"
)

// Summary is what an instruction reads, writes and does besides, as its behaviour shows. Selection,
// allocation, scheduling, timing and the exports all read it, so that they cannot disagree.
// Nobody may change it.
//
// A set of operands has a bit for each index into Instr.Operands.
type Summary struct {
	*Constraints
	Effects
	Class Class

	// Read and Written are the operands that name such a register. A scalar register that is written
	// only sometimes is read too.
	Read, Written uint8
	// Inputs are the registers that it reads and all the immediates, and Results the registers that it
	// writes, both in the order of the header. They are the arguments and results of its ir.OpInstr.
	// A vector instruction has neither.
	Inputs, Results []Slot
	// FixedRead and FixedWritten are the registers that it reaches by number, as in x[1].
	FixedRead, FixedWritten []Register

	StatesRead, StatesWritten []*State // flags among them
	// These are the CSRs that it reaches by name. One that it only ORs bits into is in CSRsAccrued alone.
	CSRsRead, CSRsWritten, CSRsAccrued []*CSR
	AnyCSR                             bool // an operand names the CSR
	ReadsFlags, WritesFlags            bool // some `flag`
	ReadsState, WritesState            bool // some `state`
	ReadsPC                            bool // its own address or the next
	// Machine says that it reaches the privilege mode, the vector length, or whether memory is mapped.
	Machine bool
	// Pinned says that it is declared `pinned`: never copied, removed, or moved across a branch.
	Pinned bool

	// The rest follows the flow of values, for timing. A vector instruction has none of it.

	Accesses    int   // loads, stores and atomic operations; those under a condition count too
	AccessBytes int   // the size of the largest
	Address     uint8 // the operands from which an address in memory is computed
	Stored      uint8 // the operands from which a stored value is computed
	Loaded      uint8 // the written operands whose value comes from memory; a stepped pointer is not one
	Target      uint8 // the operands from which the target of a jump is computed
}

// Effects is what a behaviour does beyond its ports' values.
type Effects struct {
	Loads, Stores bool // it reads or writes memory, in either space
	Far           bool // some access is to the far space
	Ordered       bool // it has a fence or an atomic access
	Jumps         bool // it writes pc
	Traps         bool // it has a TrapPort
	// FloatEnv says that it has ir.Strict operations, which accrue exception flags. Their rounding
	// operand is a constant, or the `rm` operand's value. 7 means the mode in frm.
	FloatEnv bool
}

func (e *Effects) add(more Effects) {
	e.Loads, e.Stores, e.Far = e.Loads || more.Loads, e.Stores || more.Stores, e.Far || more.Far
	e.Ordered, e.Jumps = e.Ordered || more.Ordered, e.Jumps || more.Jumps
	e.Traps, e.FloatEnv = e.Traps || more.Traps, e.FloatEnv || more.FloatEnv
}

// Slot is an argument or a result of an ir.OpInstr. A register pair has two, the low half first.
type Slot struct {
	*Operand
	Index int // in Instr.Operands
	Port  int // in Behaviour.Ports, or -1 if the behaviour ignores this immediate or this half of a pair
	Type  ir.Type
}

// Register is one register of a file.
type Register struct {
	File   *RegisterFile
	Number int
}

// Summary returns the instruction's summary, which it works out when first asked. A compressed form
// gives that of the instruction that it expands to, whose operands it refers to. For a vector
// instruction it covers every element width; Vector.Summary is quicker where one will do.
func (in *Instr) Summary() *Summary {
	if in.Expands != nil {
		return in.Expands.Instr.Summary()
	}
	return in.summary.get(func() *Summary { return summarise(in, in.Behaviours()) })
}

// Summary returns the summary of the instruction at this element width.
func (v *Vector) Summary() *Summary {
	return v.summary.get(func() *Summary { return summarise(v.Instr, []*Behaviour{v.Full}) })
}

// Access reports whether the register that an operand names is read and whether it is written.
func (s *Summary) Access(operand int) (read, written bool) {
	return s.Read>>operand&1 != 0, s.Written>>operand&1 != 0
}

// Access is Summary.Access for the instruction's own operands, which differ in a compressed form.
func (in *Instr) Access(operand int) (read, written bool) {
	if in.Expands == nil {
		return in.Summary().Access(operand)
	}
	for i, arg := range in.Expands.Args {
		if arg.Operand == operand {
			r, w := in.Summary().Access(i)
			read, written = read || r, written || w
		}
	}
	return read, written
}

// Volatile reports whether the instruction must keep its order with calls and with others of its
// kind, because it touches something beyond its registers and memory. Flags that it only writes do
// not count, since they are the compiler's scratch.
func (s *Summary) Volatile() bool {
	state := s.ReadsState || s.WritesState || s.ReadsFlags
	csrs := s.AnyCSR || len(s.CSRsRead)+len(s.CSRsWritten)+len(s.CSRsAccrued) > 0
	control := s.Jumps || s.Traps || s.ReadsPC
	// A register that is reached by number holds whatever the program left there. v0 is the mask, and x0 is nothing.
	holdsState := func(r Register) bool { return r.File.Kind != VReg && (r.File.Kind != XReg || r.Number != 0) }
	state = state || slices.ContainsFunc(s.FixedRead, holdsState) || slices.ContainsFunc(s.FixedWritten, holdsState)
	return state || csrs || control || s.Ordered || s.Machine || s.Pinned
}

// Flags returns the flags of its ir.OpInstr, which keep other instructions from moving across it.
func (s *Summary) Flags() (flags ir.Flags) {
	if s.Loads || s.Ordered {
		flags |= ir.ReadsMemory
	}
	if s.Stores || s.Ordered {
		flags |= ir.WritesMemory
	}
	if s.Volatile() {
		flags |= ir.Volatile
	}
	return flags
}

// ResultType returns the type of its ir.OpInstr: void, that of the one result, or a tuple.
func (s *Summary) ResultType() ir.Type {
	switch len(s.Results) {
	case 0:
		return ir.Void
	case 1:
		return s.Results[0].Type
	}
	types := make([]ir.Type, len(s.Results))
	for i, result := range s.Results {
		types[i] = result.Type
	}
	return ir.Tuple(types...)
}

func summarise(in *Instr, behaviours []*Behaviour) *Summary {
	s := &Summary{Constraints: in.Constraints(), Class: VectorClass, Pinned: in.Pinned}
	for _, b := range behaviours {
		s.add(b.Effects)
		for i := range b.Ports {
			s.addPort(in.Set(), &b.Ports[i])
		}
	}
	if !in.IsVector() {
		s.listSlots(in, behaviours[0])
		s.classify(behaviours[0], in.Set().XLEN)
	}
	return s
}

func (s *Summary) addPort(set *Set, p *Port) {
	switch {
	case p.Kind.IsRegister() && p.Operand >= 0:
		if p.Read {
			s.Read |= 1 << p.Operand
		}
		if p.Written {
			s.Written |= 1 << p.Operand
		}
	case p.Kind.IsRegister():
		note(&s.FixedRead, &s.FixedWritten, p, Register{File: p.File, Number: p.Number})
	case p.Kind == StatePort:
		note(&s.StatesRead, &s.StatesWritten, p, p.State)
		if p.State.Flag {
			s.ReadsFlags, s.WritesFlags = s.ReadsFlags || p.Read, s.WritesFlags || p.Written
		} else {
			s.ReadsState, s.WritesState = s.ReadsState || p.Read, s.WritesState || p.Written
		}
	case p.Kind == CSRPort && p.Operand >= 0:
		s.AnyCSR = true
	case p.Kind == CSRPort && p.Sticky:
		note(&s.CSRsRead, &s.CSRsAccrued, p, set.CSRAt(p.Number))
	case p.Kind == CSRPort:
		note(&s.CSRsRead, &s.CSRsWritten, p, set.CSRAt(p.Number))
	case p.Kind == PCPort || p.Kind == NextPort:
		s.ReadsPC = s.ReadsPC || p.Read
	case p.Kind == PrivilegePort || p.Kind == ProbePort || p.Kind == VLMaxPort:
		s.Machine = true
	}
}

// note adds what a port reaches to the lists of what is read and what is written.
func note[T comparable](read, written *[]T, p *Port, item T) {
	if p.Read && !slices.Contains(*read, item) {
		*read = append(*read, item)
	}
	if p.Written && !slices.Contains(*written, item) {
		*written = append(*written, item)
	}
}

func (s *Summary) listSlots(in *Instr, b *Behaviour) {
	word := ir.Int(in.Set().XLEN)
	for i, o := range in.Operands {
		if !o.Kind.IsRegister() {
			slot := Slot{o, i, b.Port(OperandPort, i), word}
			if o.Bits > word.Bits() {
				slot.Type = ir.I64
			}
			s.Inputs = append(s.Inputs, slot)
			continue
		}
		slot := func(half int, written bool) Slot {
			for n, p := range b.Ports {
				used := written && p.Written || !written && p.Read
				if used && p.Kind.IsRegister() && p.Operand == i && p.Number == half {
					return Slot{o, i, n, p.Type}
				}
			}
			return Slot{o, i, -1, word}
		}
		read, written := s.Access(i)
		for half := range o.Span() {
			if read {
				s.Inputs = append(s.Inputs, slot(half, false))
			}
			if written {
				s.Results = append(s.Results, slot(half, true))
			}
		}
	}
}

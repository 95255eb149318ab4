package model

import "rivet/internal/ir"

// Behaviour is what an instruction does, as IR. Nobody may change it.
//
// Func has no parameters and no result. It reaches the machine by ir.OpGet and ir.OpSet, which
// name an index into Ports, and by loads, stores, atomics and fences. An address is an integer
// converted by ir.OpIntToPtr; `far` is address space 1, with 64-bit addresses.
//
// Gets see the values on entry, and Sets come last and unconditionally, at most one for each port:
// a conditional write selects the old value, and a branch is Set pc, select(cond, target, next).
// There is one block unless a memory access or a trap is conditional or a loop runs over vector
// elements. Only traps, and in such a loop the Sets of indexed and sticky ports, stand elsewhere.
type Behaviour struct {
	Func  *ir.Func
	Ports []Port
	// Names are what `let` and `var` call values, in the order of the text. Some of those values are no longer in Func.
	Names []Name

	Effects
}

// Name is a variable's name for a value.
type Name struct {
	Text  string
	Value ir.Value
}

// PortKind says what a port reaches.
type PortKind uint8

// The kinds of port.
const (
	// XPort is an integer register, as wide as XLEN. Whoever runs the behaviour makes x0 read as
	// zero and ignore writes. If two written ports name one register, the later Set wins.
	XPort PortKind = iota
	// FPort is a float register, at a float type. A Set NaN-boxes. A Get gives the canonical NaN if
	// the register is not properly boxed, unless the port is Raw.
	FPort
	// VPort is elements of a vector register group. See Vector.
	VPort
	// OwnPort is a register of a file of an extension's own, at the file's type. See Port.StateAt.
	OwnPort
	// OperandPort is the value of an operand, at its declared width: an immediate, or the number of
	// a register. A pcrel operand is its distance in bytes.
	OperandPort
	// StatePort is a state or a flag.
	StatePort
	// CSRPort is a CSR. Reached by name (Operand < 0) it is Number, at the declared width, with no
	// check of privilege. Otherwise the operand holds the number, the access is XLEN wide, and one
	// that is not allowed is an illegal instruction; a Set's index operand is then an i1, and
	// when it is false there is no write.
	CSRPort
	// PCPort reads as the instruction's address. A Set jumps.
	PCPort
	// NextPort is the address after the instruction. A compressed form shares the behaviour of the
	// instruction that it expands to, so this is pc plus the length of what was fetched.
	NextPort
	// PrivilegePort is the privilege mode, as an i2.
	PrivilegePort
	// TrapPort is only set: the value is the cause and the index is the trap value, both XLEN wide.
	// A return follows, and no register is written.
	TrapPort
	// TablePort is only read: the entry of Table at an XLEN-wide index, or zero past the end.
	TablePort
	// ProbePort is only read: an i1 that says whether the byte at the address in the index can be
	// loaded without a fault.
	ProbePort
	// FetchFencePort is only set, to an i1 true: later fetches see earlier stores.
	FetchFencePort
	// VLMaxPort is only read: VLMAX for the current vtype, XLEN wide.
	VLMaxPort
	// LanePort is only read, and only in Vector.Lane: the lane's number, XLEN wide.
	LanePort
)

// IsRegister reports whether ports of the kind reach a register of some file.
func (k PortKind) IsRegister() bool { return k <= OwnPort }

// Port is one thing outside memory that a behaviour reads or writes, at one type. A float or vector
// register that is read at one type and written at another has two ports.
type Port struct {
	Kind PortKind
	Type ir.Type
	// Operand is an index into Instr.Operands, or -1. A register port's register is the operand's
	// value plus Number (1 for the high half of a pair), or Number alone without an operand.
	Operand       int
	Number        int
	Read, Written bool

	Raw    bool          // FPort: a Get takes the low bits as they are
	Sticky bool          // CSRPort: a Set ORs its value in, as for fflags and vxsat
	File   *RegisterFile // of a register
	State  *State
	Table  *Table

	// The rest describes a VPort.
	Layout Layout
	// Field is the number of the field of a segment, which lies Field groups after the first.
	Field int
	// Indexed says that Gets and Sets have an element number, XLEN wide, as their index. Past the
	// end of the group, reads give zero and writes are dropped.
	Indexed bool
}

// Register returns the number of the register or the CSR that a port reaches, given the operands' values.
func (p *Port) Register(values *Values) int {
	switch {
	case p.Operand < 0:
		return p.Number
	case p.Kind == XPort && values[p.Operand] == 0:
		return 0 // both halves of a pair
	}
	return int(values[p.Operand]) + p.Number
}

// StateAt returns the state that a StatePort or an OwnPort reaches, given the operands' values.
func (p *Port) StateAt(values *Values) *State {
	if p.Kind == StatePort {
		return p.State
	}
	return p.File.States[p.Register(values)]
}

// Layout says which registers a VPort covers.
type Layout uint8

// The layouts.
const (
	// Group is EMUL registers, where EMUL = LMUL * the port's width / (SEW * Vector.GroupSize).
	Group Layout = iota
	// MaskBits is one register, of i1 elements.
	MaskBits
	// First is element 0 alone, whatever LMUL is, as in reductions. It is never Indexed. A Set takes
	// effect at the end, like that of a scalar register. An element wider than VLEN takes several registers.
	First
	// Whole is Vector.Registers registers, whatever vtype is.
	Whole
)

// Table is a constant table.
type Table struct {
	Name   string
	Bits   int // of an entry; at most 64
	Values []uint64
}

// Shape says how a vector instruction's results depend on its sources.
type Shape uint8

// The shapes.
const (
	// General has no lane function: reductions, compress, iota, moves to and from scalars.
	General Shape = iota
	// LaneWise computes element i of its results from element i of its sources, and from scalars.
	LaneWise
	// Gather computes element i of its results from any elements: its Lane has Indexed reads.
	Gather
)

// Vector is the behaviour of a vector instruction at one element width.
//
// Inactive and tail elements are always left undisturbed. Whoever runs the instruction checks Legal
// first and zeroes vstart afterwards. Where Snapshot says so, they also serve reads of vector
// registers from a copy made on entry.
type Vector struct {
	Instr *Instr
	SEW   int
	Shape Shape
	// Full is the whole instruction, with its loop over vstart, vl and the mask in the IR. It is for
	// shape General; to run it in place of a Lane, always take the snapshot.
	Full *Behaviour
	// Lane is the body of that loop, or nil if Shape is General. Running it for each active lane in
	// order does what Full does. Its VPorts, unless Indexed or First, are the lane's own element. It
	// writes nothing but those, memory and sticky CSRs. Lanes run from vstart/GroupSize to
	// Lanes; if Mask >= 0 and that operand is 0, only those whose bit in v0 is set.
	Lane *Behaviour
	// Mask is the index of the `vm` operand, or -1.
	Mask int
	// GroupSize is the number of elements in a lane: 1 except for element groups.
	GroupSize int
	// Fields is the number of fields in a segment, else 1.
	Fields int
	// Registers is the size of the Whole ports, or 0. Such an instruction ignores vtype and vl.
	Registers int
	// UnitStride says that Lane only moves its one vector port's element to or from memory at
	// x[base] + lane * the element's size, where base is the register of its one XPort.
	UnitStride bool

	summary lazy[*Summary]
}

// Port returns the index of the first port of a kind for an operand (or -1), or -1.
func (b *Behaviour) Port(kind PortKind, operand int) int {
	for i, p := range b.Ports {
		if p.Kind == kind && p.Operand == operand {
			return i
		}
	}
	return -1
}

// Access reports whether the register that an operand names is read and whether it is written.
// A register that is written only sometimes is read too; a vector register never is on that account,
// except in Vector.Lane.
func (b *Behaviour) Access(operand int) (read, written bool) {
	for _, p := range b.Ports {
		if p.Operand == operand && p.Kind.IsRegister() {
			read, written = read || p.Read, written || p.Written
		}
	}
	return read, written
}

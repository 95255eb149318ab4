package mir

// Inst indexes [Func.Insts].
type Inst int32

// NoInst ends a block's list of instructions.
const NoInst Inst = 0

// Op is an opcode: a generic one, or a target's from FirstTarget on.
type Op uint16

// The generic opcodes. Of these only Copy, Spill, Reload and Jump are left
// after register allocation, each register operand with its class.
const (
	// Phi (def, then a use and a block for each predecessor) stands at the start
	// of a block. A use may be a reserved register, or NoReg if undefined.
	Phi Op = iota + 1
	// Incoming (fixed defs) names what is in registers on entry to the function
	// or to a landing pad. It is the first instruction after any phis.
	Incoming
	// Undef (def) defines a register without giving it a value.
	Undef
	// Copy (def, use) moves between registers of one bank and width. After
	// allocation the two do not overlap.
	Copy
	// Extract (def, use, immediate) copies the part of a group of registers
	// that starts so many units into it.
	Extract
	// Insert (def tied to 1, use, use, immediate) is the first group with the
	// second in place of the part that starts so many units into it.
	Insert
	// Spill (use, slot) stores a register.
	Spill
	// Reload (def, slot) loads a register.
	Reload
	// Jump (block) is an unconditional terminator.
	Jump

	// FirstTarget is the lowest opcode of a target's.
	FirstTarget Op = 16
)

// Flags are what target-neutral passes know of an instruction.
type Flags uint32

const (
	// Terminator marks the branches, jumps and returns that end a block, and
	// calls that may unwind to a landing pad. The allocator puts nothing
	// between terminators, and only the first may define registers.
	Terminator Flags = 1 << iota
	// Indirect marks a jump to a computed address. Its table lists the possible
	// targets, and changing the table does not change where it goes.
	Indirect
	// Call marks calls.
	Call
	// ReturnsTwice marks a call to setjmp or its like.
	ReturnsTwice
	// Remat marks an instruction that may be repeated anywhere in the function,
	// or dropped if unused: its first operand is its only definition, it reads
	// no virtual register, and it clobbers nothing.
	Remat
	// SideEffects forbids removing, repeating or reordering the instruction.
	SideEffects

	// The next six are the instruction's implicit operands: what it reads and writes that is no
	// register. Listings show them as mem, flags and state. Each is one location as a whole.

	// Loads marks an instruction that reads memory.
	Loads
	// Stores marks an instruction that writes memory.
	Stores
	// ReadsFlags marks an instruction that reads condition flags.
	ReadsFlags
	// WritesFlags marks an instruction that may overwrite condition flags, as any call may.
	WritesFlags
	// ReadsState marks an instruction that reads an extension's own state.
	ReadsState
	// WritesState marks an instruction that writes an extension's own state.
	WritesState
	// Compare marks an instruction that is there only to write flags for what follows it.
	Compare
	// Glued marks an instruction that defines no virtual register, and that the allocator must not
	// part from the next.
	Glued
	// Private marks an access to memory that the program has no pointer to, such as a spill slot.
	Private

	// FirstTargetFlag and the bits above it are the target's.
	FirstTargetFlag Flags = 1 << 20
)

// implicitOperands names the locations that flags stand for.
var implicitOperands = [...]struct {
	name        string
	read, write Flags
}{{"mem", Loads, Stores}, {"flags", ReadsFlags, WritesFlags}, {"state", ReadsState, WritesState}}

// Conflicts reports whether one of two instructions writes an implicit operand that the other reads or writes.
func (f Flags) Conflicts(other Flags) bool {
	for _, o := range implicitOperands {
		if f&o.write != 0 && other&(o.read|o.write) != 0 || f&o.read != 0 && other&o.write != 0 {
			return true
		}
	}
	return false
}

// InstData is an instruction.
type InstData struct {
	Flags Flags
	Op    Op
	// Cost is how many machine instructions a Remat instruction stands for; 0 means 1.
	Cost     uint8
	clobbers uint16
	// Aux is the target's own.
	Aux uint32
	// Line is the source position, as in the IR.
	Line uint32
	// Note is package debuginfo's own. It stays with the instruction, and with copies of it.
	Note       uint32
	Block      Block
	Prev, Next Inst

	first, end uint32 // of its operands
}

// Is reports whether the instruction has any of the flags.
func (d *InstData) Is(flags Flags) bool { return d.Flags&flags != 0 }

// Operands returns the operands of i, which may be changed in place. Adding
// instructions or operands to f invalidates the slice.
func (f *Func) Operands(i Inst) []Operand {
	d := &f.Insts[i]
	return f.operands[d.first:d.end:d.end]
}

// SetOperands replaces the operands of i.
func (f *Func) SetOperands(i Inst, operands ...Operand) {
	d := &f.Insts[i]
	if len(operands) > int(d.end-d.first) {
		d.first = uint32(len(f.operands))
		f.operands = append(f.operands, operands...)
	} else {
		copy(f.operands[d.first:], operands)
	}
	d.end = d.first + uint32(len(operands))
}

// AddOperands appends to the operands of i. It copies those that i has unless
// they were the last to be added to f.
func (f *Func) AddOperands(i Inst, operands ...Operand) {
	d := &f.Insts[i]
	if int(d.end) != len(f.operands) {
		old := f.Operands(i)
		d.first = uint32(len(f.operands))
		f.operands = append(f.operands, old...)
	}
	f.operands = append(f.operands, operands...)
	d.end = uint32(len(f.operands))
}

// Clobbers returns the registers that i overwrites besides its definitions.
func (f *Func) Clobbers(i Inst) RegSet { return f.clobbers[f.Insts[i].clobbers] }

// SetClobbers records that i overwrites regs after reading its operands. The
// set may include registers in which i has fixed definitions.
func (f *Func) SetClobbers(i Inst, regs RegSet) {
	n := 0
	for n < len(f.clobbers) && f.clobbers[n] != regs {
		n++
	}
	if n == len(f.clobbers) {
		f.clobbers = append(f.clobbers, regs)
	}
	f.Insts[i].clobbers = uint16(n)
}

// NewInst makes an instruction that is in no block yet.
func (f *Func) NewInst(op Op, flags Flags, operands ...Operand) Inst {
	i := Inst(len(f.Insts))
	f.Insts = append(f.Insts, InstData{})
	d := &f.Insts[i]
	d.Op, d.Flags, d.Block, d.first, d.end = op, flags, NoBlock, uint32(len(f.operands)), uint32(len(f.operands)+len(operands))
	for _, o := range operands { //nolint:staticcheck // too few for a block copy to pay
		f.operands = append(f.operands, o)
	}
	return i
}

// Clone makes a copy of i that is in no block yet.
func (f *Func) Clone(i Inst) Inst {
	d := f.Insts[i]
	d.Block, d.Prev, d.Next, d.first = NoBlock, NoInst, NoInst, uint32(len(f.operands))
	f.operands = append(f.operands, f.Operands(i)...)
	d.end = uint32(len(f.operands))
	f.Insts = append(f.Insts, d)
	return Inst(len(f.Insts) - 1)
}

// Place puts i, which is in no block, into b before another instruction, or at
// the end if before is NoInst.
func (f *Func) Place(i Inst, b Block, before Inst) {
	d, block := &f.Insts[i], &f.Blocks[b]
	d.Block, d.Next = b, before
	if before == NoInst {
		d.Prev, block.Last = block.Last, i
	} else {
		d.Prev, f.Insts[before].Prev = f.Insts[before].Prev, i
	}
	if d.Prev == NoInst {
		block.First = i
	} else {
		f.Insts[d.Prev].Next = i
	}
}

// Remove takes i out of its block. It may be placed again.
func (f *Func) Remove(i Inst) {
	d := &f.Insts[i]
	block := &f.Blocks[d.Block]
	if d.Prev == NoInst {
		block.First = d.Next
	} else {
		f.Insts[d.Prev].Next = d.Next
	}
	if d.Next == NoInst {
		block.Last = d.Prev
	} else {
		f.Insts[d.Next].Prev = d.Prev
	}
	d.Block = NoBlock
}

// Move takes i out of its block and places it as [Func.Place] does.
func (f *Func) Move(i Inst, b Block, before Inst) {
	f.Remove(i)
	f.Place(i, b, before)
}

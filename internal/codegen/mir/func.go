// Package mir is the machine IR: a target's instructions over virtual and
// physical registers, in flat arrays that a worker reuses from one function to
// the next. It knows no particular target.
//
// Before register allocation a virtual register normally has one definition
// and values merge in [Phi] instructions, but several definitions are allowed
// (a loop that expands an atomic operation, say). Physical registers may then
// be read only if the allocator never hands them out, like the stack pointer;
// an operand that must be in some other register is [Operand.Fixed].
//
// A block ends with zero or more instructions flagged [Terminator]. Their block
// and table operands are its successors; there is no other record of edges.
// Until blocks have their final order nothing falls through, so a conditional
// branch is followed by a [Jump], and a block without a terminator never ends.
package mir

import (
	"iter"
	"slices"
)

// Block indexes [Func.Blocks].
type Block int32

// NoBlock is the absence of a block.
const NoBlock Block = -1

// BlockFlags say how control may enter a block, other than by a branch.
type BlockFlags uint8

const (
	// LandingPad is entered by the unwinder. A call that may unwind to it is a
	// terminator with the pad as an operand, followed by a Jump. Splitting such
	// an edge makes another pad, with the same Action, that jumps to this one.
	LandingPad BlockFlags = 1 << iota
	// AddressTaken may be the target of an Indirect jump.
	AddressTaken
)

// BlockData is a list of instructions.
type BlockData struct {
	First, Last Inst
	// Freq is how often the block runs for each call of the function.
	Freq float32
	// Action identifies a landing pad's clauses, for the exception tables.
	Action int32
	// Label is the target's name for a block whose address is taken.
	Label int32
	Flags BlockFlags
	// Align is the logarithm of the block's alignment.
	Align uint8
}

// Slot indexes [Func.Slots].
type Slot int32

// SlotKind says who owns a piece of the frame.
type SlotKind uint8

const (
	// LocalSlot is a variable of the program's.
	LocalSlot SlotKind = iota
	// SpillSlot was made by the register allocator.
	SpillSlot
	// IncomingSlot lies at a given Offset from the stack pointer on entry.
	IncomingSlot
)

// SlotData is a piece of the stack frame.
type SlotData struct {
	// Size is in bytes, or in vector registers if Scalable.
	Size int64
	// Offset is left to frame layout, except for an IncomingSlot.
	Offset int64
	Align  int32
	// Weight sums the frequencies of a SpillSlot's accesses, so that busy slots
	// can be given short offsets.
	Weight   float32
	Kind     SlotKind
	Scalable bool
}

// Constant is an entry of a function's constant pool.
type Constant struct {
	Data  string
	Align int32
}

// Func is one function's machine code. The zero value needs [Func.Reset].
type Func struct {
	Name    string
	Machine *Machine
	// Reserved registers are not allocated in this function.
	Reserved RegSet
	// Written is set by allocation: the registers that the function defines or
	// that its instructions clobber.
	Written RegSet
	// HasGlue says that some instruction may be Glued.
	HasGlue bool

	// Layout lists the live blocks in order, the entry first. Passes reorder and
	// drop blocks by editing it. The entry has no predecessors.
	Layout []Block
	Blocks []BlockData
	// Insts[0] is unused, so that NoInst is zero.
	Insts     []InstData
	Slots     []SlotData
	Constants []Constant
	// Tables are jump tables. Each belongs to one jump.
	Tables [][]Block
	// Texts holds what text operands refer to, such as inline assembly.
	Texts []string

	operands []Operand
	classes  []Class
	clobbers []RegSet
}

// Reset empties f for another function and keeps its memory.
func (f *Func) Reset(name string, m *Machine) {
	*f = Func{
		Name:      name,
		Machine:   m,
		Layout:    f.Layout[:0],
		Blocks:    f.Blocks[:0],
		Insts:     append(f.Insts[:0], InstData{}),
		Slots:     f.Slots[:0],
		Constants: f.Constants[:0],
		Tables:    f.Tables[:0],
		Texts:     f.Texts[:0],
		operands:  f.operands[:0],
		classes:   f.classes[:0],
		clobbers:  append(f.clobbers[:0], RegSet{}),
	}
}

// Expect makes room for about so many blocks and instructions.
func (f *Func) Expect(blocks, insts int) {
	f.Blocks, f.Layout = slices.Grow(f.Blocks, blocks*3/2), slices.Grow(f.Layout, blocks*3/2)
	f.Insts, f.operands = slices.Grow(f.Insts, insts*5/4), slices.Grow(f.operands, 3*insts)
}

// NewBlock adds an empty block at the end of the layout.
func (f *Func) NewBlock(freq float32) Block {
	b := Block(len(f.Blocks))
	f.Blocks = append(f.Blocks, BlockData{})
	f.Blocks[b].Freq = freq
	f.Layout = append(f.Layout, b)
	return b
}

// NewReg makes a virtual register.
func (f *Func) NewReg(c Class) Reg {
	f.classes = append(f.classes, c)
	return FirstVirtual + Reg(len(f.classes)-1)
}

// NumVirtual bounds [Reg.Index] for the virtual registers of f.
func (f *Func) NumVirtual() int { return len(f.classes) }

// ClassOf returns the class of a virtual register.
func (f *Func) ClassOf(r Reg) Class { return f.classes[r.Index()] }

// NewSlot adds a piece to the frame.
func (f *Func) NewSlot(s SlotData) Slot {
	f.Slots = append(f.Slots, s)
	return Slot(len(f.Slots) - 1)
}

// NewConstant adds an entry to the constant pool and returns an operand for its address.
func (f *Func) NewConstant(data string, align int32) Operand {
	f.Constants = append(f.Constants, Constant{data, align})
	return Refer(KindConstant, int32(len(f.Constants)-1))
}

// NewTable adds a jump table, which keeps targets, and returns an operand for
// it. On a terminator the operand lists successors; elsewhere it is an address.
func (f *Func) NewTable(targets []Block) Operand {
	f.Tables = append(f.Tables, targets)
	return Refer(KindTable, int32(len(f.Tables)-1))
}

// NewText returns an operand that stands for s.
func (f *Func) NewText(s string) Operand {
	f.Texts = append(f.Texts, s)
	return Refer(KindText, int32(len(f.Texts)-1))
}

// In yields the instructions of b in order. The loop's body may remove or move
// the current instruction; what it inserts right after it is not visited.
func (f *Func) In(b Block) iter.Seq[Inst] {
	return func(yield func(Inst) bool) {
		for i := f.Blocks[b].First; i != NoInst; {
			next := f.Insts[i].Next
			if !yield(i) {
				return
			}
			i = next
		}
	}
}

// Backward is like [Func.In], from the last instruction to the first.
func (f *Func) Backward(b Block) iter.Seq[Inst] {
	return func(yield func(Inst) bool) {
		for i := f.Blocks[b].Last; i != NoInst; {
			prev := f.Insts[i].Prev
			if !yield(i) {
				return
			}
			i = prev
		}
	}
}

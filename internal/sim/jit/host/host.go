// Package host is the contract between the JIT and the processor that it generates code for.
//
// The JIT chooses regions, lays out blocks, keeps the guest's registers in the host's, and records the
// exits. An Emitter encodes instructions, and a Machine runs them. For each operation the Emitter asks
// the Allocator for the registers that its instructions need.
package host

import (
	"rivet/internal/ir"
	"rivet/internal/sim/specialise"
)

// Reg is a general register, or from FirstVector on a vector register. A set of them is a uint32.
type Reg uint8

// The ranges of Reg.
const (
	FirstVector Reg = 16
	NumRegs     Reg = 32
	NoReg       Reg = 0xff
)

// IsVector reports whether r is a vector register.
func (r Reg) IsVector() bool { return r >= FirstVector }

// Cond is a condition of the host's flags, numbered so that each lies beside its inverse.
// Moving values between registers and their homes must leave the flags alone.
type Cond uint8

// Always makes a jump unconditional.
const Always Cond = 0xfe

// Inverse returns the condition that holds when c does not.
func (c Cond) Inverse() Cond { return c ^ 1 }

// Link identifies a jump or a call whose target can be changed.
type Link int32

// Place is where an operand is: in a register, else at the home of a variable, else it is a constant.
// The home of a guest register is its slot in the hart.
type Place struct {
	Reg      Reg
	Var      specialise.Var
	Constant int64
}

// In returns the place of what a register holds.
func In(r Reg) Place { return Place{Reg: r} }

// Registers says which registers the JIT may use, and for what.
type Registers struct {
	General, Vector uint32
	// Convention holds what each register has at calls, returns and indirect jumps. Target has the tagged address there.
	Convention [NumRegs]specialise.Var
	Target     Reg
	// A loop gives none of Scratch to its variables, nor any of MoreScratch if it has temporaries or ties registers.
	Scratch, MoreScratch uint32
}

// Routines holds the addresses of the code that all translations share.
type Routines struct {
	// Exit is called to return to Go. Run gives the address after that call.
	Exit int32
	// Lookup goes to the code for the address in Target, or else to Leave, which exits from LeaveSite.
	Lookup, Leave, LeaveSite int32
}

// Area is a part of the memory for code. Each lies below the next.
type Area uint8

// The areas. Code that is kept apart from what seldom runs takes less of the host's caches.
const (
	HotArea Area = iota
	MainArea
	NumAreas
)

// Code is what an Emitter has made, and where it is to run.
type Code struct {
	Address int32
	Bytes   []byte
}

// Machine runs the code of one hart. Addresses are offsets in its memory for code.
type Machine interface {
	// Emitter returns that of an area. It may work on another goroutine, except during Reset.
	Emitter(a Area) Emitter
	// Load makes code ready to run, and returns its area. The Emitter of that must be idle.
	Load(code Code) Area
	Registers() *Registers
	Routines() Routines
	// Run enters code that expects the convention. It returns the address after the call of Exit, or one
	// more than that of an access that faulted, and the fuel that is left.
	Run(code int32, fuel int64) (site int32, left int64)
	// Resume is Run for code that expects the registers of the last exit. Of a vector register it restores 64 bits.
	Resume(code int32, fuel int64) (site int32, left int64)
	// Saved returns the low 64 bits that a register had at the last exit.
	Saved(r Reg) uint64
	// Remember lets indirect jumps to a tagged address go to code.
	Remember(tagged uint64, code int32)
	// Redirect points a jump or a call in finished code at a target.
	Redirect(l Link, target int32)
	// Counter returns the value of a counter that Count increments. Any goroutine may ask.
	Counter(n int32) uint64
	// IsFull reports whether another region might not fit, when so many counters are in use.
	IsFull(counters int) bool
	// Reset drops all code, and zeroes so many counters.
	Reset(counters int)
	Close() error
}

// Emitter makes code for a Machine.
type Emitter interface {
	// Begin starts some code, and Finish returns it. The bytes last until the next Begin.
	Begin(a Allocator)
	Finish() Code
	Here() int32
	AlignLoop()

	Jump(c Cond, target int32) Link
	Call(target int32) Link
	Return()
	// Lookup is Routines.Lookup in line, so that the host's predictor can tell the jumps apart.
	Lookup()
	// Bind points a jump or a call in the code at hand at a target.
	Bind(l Link, target int32)

	// Move copies size bytes to a register. A constant of four bytes is zero-extended.
	Move(to Reg, from Place, size uint8)
	// Store writes a register, or a constant of 32 signed bits, to a variable's home.
	Store(to specialise.Var, from Place)
	Swap(x, y Reg)
	// Tighten extends the low 32 bits of a register: by their sign, or in a vector register to a NaN-boxed single.
	Tighten(r Reg)

	// Compare sets the flags. x is no constant, and at most one of x and y is at its home.
	Compare(pred ir.Pred, size uint8, x, y Place) Cond
	// Doubt returns the condition that an integer lies beyond the guest's memory, or that a float is not NaN-boxed.
	Doubt(x Place, float bool) Cond
	// Strays returns the condition that the guards might not catch an access by the address in a register.
	Strays(address Reg) Cond
	// Exceeds returns the condition that an integer lies further from zero than a limit, on that side. The limit is
	// a multiple of 1<<32, and a positive one may be passed by less than that.
	Exceeds(x Place, limit int64) Cond
	// Spend takes from the fuel, and returns the condition that there was too little.
	Spend(fuel int32) Cond
	Count(counter int32)
	// CountTarget picks one of so many pairs of counters by the address in Target. It increments the first and
	// sets the second to the address. The registers must be as the convention has them.
	CountTarget(first, pairs int32)

	// Operation emits any operation but Move, Box and CheckBox, and returns the register of its result or NoReg.
	Operation(op *specialise.Op) Reg
	// Ties reports whether an operation needs certain registers.
	Ties(op *specialise.Op) bool
}

// Allocator serves the operation at hand. The registers that it gives are the operation's until that ends.
type Allocator interface {
	// InRegister and Arg give size bytes of an operand. Arg leaves it at its home unless it is due in a register anyway.
	InRegister(v specialise.Var, size uint8, float bool) Reg
	Arg(k int, size uint8, float bool) Place
	Constant(v specialise.Var) (int64, bool)
	// CompareArgs compares the first two operands by the operation's predicate.
	CompareArgs(size uint8) Cond
	// Compared notes that the operation has left a comparison in the flags, for those that follow.
	Compared(pred ir.Pred, holds Cond)

	// Result may give the register of an operand that is no longer needed. FreshResult gives one that
	// holds nothing that an exit or the operation needs.
	Result() Reg
	FreshResult() Reg
	Scratch(float bool) Reg
	// UpdatesHome reports whether the result is best made in place, at the home of the first operand. It then has no register.
	UpdatesHome() bool
	// Claim empties certain general registers.
	Claim(regs ...Reg)
	// Deliver moves a result out of a claimed or scratch register, if it has a better place.
	Deliver(r Reg) Reg

	// LeaveIf hands the instruction to a slower engine.
	LeaveIf(c Cond)
	// BeforeAccess comes after all registers have been chosen, and right before the instruction that reaches the
	// guest's memory by the address in a register, or by a constant one.
	BeforeAccess(address Reg)
	// IsChased reports whether the load at hand follows a chain of pointers round a loop, and a register is free to speed that up.
	IsChased() bool
	// IsNaNUnseen reports whether nothing can see the bits of the result if it is a NaN.
	IsNaNUnseen() bool
}

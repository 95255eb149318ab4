// Package debuginfo says in DWARF where a function's variables are at each instruction, and which calls were inlined.
//
// No pass knows of it, so the code is the same with and without -g. A Tracker only watches:
//
//   - Each instruction keeps the line of input that it came from. Which value a variable has at that line is found in
//     the function as it was read (bindings.go), so a debugger shows the variables as of the source line that it shows.
//   - A value is followed through the passes by the notes that they leave when they replace it, as far as the
//     virtual register that holds it (this file).
//   - Which register or spill slot holds that at each place is found in the final code, by data flow (holders.go).
//   - A value that the code never computes is described by how it follows from others (expression.go).
//
// ranges.go puts these together, and unit.go writes the result with the module's types.
package debuginfo

import (
	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// Backend is what a Tracker asks of the code generator.
type Backend interface {
	// RegisterOf returns the virtual register that holds a value, or mir.NoReg.
	RegisterOf(ir.Value) mir.Reg
	// SlotOf returns the stack object that a value points into, if it is such an address.
	SlotOf(ir.Value) (slot mir.Slot, offset int64, ok bool)
	// Arguments yields where each parameter arrives: in a register, or if that is mir.NoReg above the frame.
	Arguments(yield func(parameter ir.Value, at Place) bool)
	// SlotPlace returns how instructions reach a slot, and its offset from the top of the frame if that is fixed.
	SlotPlace(mir.Slot) (at Place, fromTop int64, fixed bool)
	// IsFrameBase reports whether spill slots are reached from a register.
	IsFrameBase(mir.Reg) bool
	// FallsThrough reports whether a final block may go on to the next in the layout.
	FallsThrough(mir.Block) bool
	// IsMove reports whether a final instruction copies its second operand to its first.
	IsMove(mir.Inst) bool
	// IsNote reports whether a final instruction is no code, but only describes it.
	IsNote(mir.Inst) bool
}

// Place is a register, or memory at an offset from one.
type Place struct {
	Reg    mir.Reg
	Offset int64
}

// Tracker follows one function after another. Its methods are called in the order in which they stand here.
type Tracker struct {
	backend Backend
	word    int // bits in a register

	f        *ir.Func
	original ir.Func
	code     *mir.Func
	lost     []bool                  // by value of the original: what now stands for it does not hold all of it
	earlier  []ir.Value              // by value of the original: what stood for it before the pass at hand
	known    int                     // how many values there were then
	parts    map[ir.Value][]ir.Value // of the values that legalisation divided
	widths   map[ir.Value]int        // of those parts

	byScope [][]*variable
	follows bool       // there are variables
	bound   []ir.Value // the values of the original that they are bound to

	homes []home // by value of the original
	holders
}

// NewTracker returns a tracker for a machine with registers of so many bits.
func NewTracker(backend Backend, word int) *Tracker { return &Tracker{backend: backend, word: word} }

// Begin takes a function as it was read. It must have debug information.
func (t *Tracker) Begin(f *ir.Func, code *mir.Func) {
	t.f, t.code, t.parts, t.widths = f, code, map[ir.Value][]ir.Value{}, map[ir.Value]int{}
	t.original.CopyFrom(f)
	t.lost = reuse.Zeroed(t.lost, len(f.Insts))
	var pieces []*piece
	t.byScope, pieces = gatherVariables(f.Debug)
	if t.bound, t.follows = t.bound[:0], len(pieces) > 0; t.follows {
		t.bound = findSpans(f, pieces)
	}
	for _, b := range f.Debug.Bindings {
		for _, operand := range b.Operands {
			t.bound = append(t.bound, operand.Value)
		}
	}
	t.Mark()
}

// Mark notes how things stand before a pass that Copied or Narrowed follows.
func (t *Tracker) Mark() {
	t.earlier, t.known = t.earlier[:0], len(t.f.Insts)
	for v := range ir.Value(len(t.original.Insts)) {
		t.earlier = append(t.earlier, t.f.Resolve(v))
	}
}

// Copied gives up the values of the blocks that a pass has copied, as in unrolling a loop. A line there stands for
// several instructions, and nothing says which of them a variable means.
func (t *Tracker) Copied() {
	type origin struct {
		line int32
		op   ir.Op
	}
	added := map[origin]bool{}
	for _, in := range t.f.Insts[t.known:] {
		if in.Line != 0 && in.Block != ir.NoBlock {
			added[origin{in.Line, in.Op}] = true
		}
	}
	copied := map[ir.Block]bool{}
	for _, in := range t.original.Insts {
		if in.Block != ir.NoBlock && added[origin{in.Line, in.Op}] {
			copied[in.Block] = true
		}
	}
	for v := range t.original.Insts {
		if in := &t.original.Insts[v]; copied[in.Block] && in.Op != ir.OpAlloca {
			t.lost[v], in.Op = true, ir.OpInvalid // so that it is not computed from others either
		}
	}
}

// Divided is for legal.Legalizer.Divided.
func (t *Tracker) Divided(whole ir.Value, parts []ir.Value) {
	t.parts[whole] = append([]ir.Value(nil), parts...)
	for _, part := range parts {
		t.widths[part] = t.f.Type(part).TotalBits()
	}
}

// Narrowed gives up the values of which the code now computes only the low bits, since no more are used.
func (t *Tracker) Narrowed(demanded func(ir.Value) int) {
	for v, now := range t.earlier {
		was := t.original.Type(ir.Value(v))
		if !was.IsInt() && !was.IsPtr() || was.Bits() > t.word || t.f.Op(t.f.Resolve(now)).IsConstant() {
			continue
		}
		bits := demanded(now)
		if bits == 0 {
			bits = demanded(t.f.Resolve(now))
		}
		// What comes from memory or from other code is whole, whatever is used of it.
		op := t.original.Op(ir.Value(v))
		computed := op.IsPure() || op == ir.OpPhi
		t.lost[v] = t.lost[v] || computed && bits < was.Bits()
	}
}

// home is where the code keeps a value.
type home struct {
	kind   homeKind
	name   name   // inRegister
	sym    ir.Sym // constant
	number int64  // a constant, or an offset from slot or from the top of the frame
	slot   mir.Slot
	bits   int
	parts  []home // divided, the lowest first
}

type homeKind uint8

const (
	unvisited homeKind = iota
	nowhere
	inRegister // or spilled: see holders
	constant
	slotAddress
	aboveFrame // an argument on the stack
	divided
)

// Generated is called just before registers are allocated.
func (t *Tracker) Generated() {
	t.nameRegisters()
	arguments := map[ir.Value]home{}
	for parameter, at := range t.backend.Arguments {
		h := home{kind: aboveFrame, number: at.Offset}
		if at.Reg != mir.NoReg {
			h = home{kind: inRegister, name: t.argumentName(t.backend.RegisterOf(parameter), at.Reg)}
		}
		arguments[parameter] = h
	}
	t.homes = reuse.Zeroed(t.homes, len(t.original.Insts))
	for _, v := range t.bound {
		t.findHomes(v, arguments, 0)
	}
}

// findHomes finds the home of a value, and those of the values from which it could be computed.
func (t *Tracker) findHomes(v ir.Value, arguments map[ir.Value]home, depth int) {
	if v == ir.None || depth > deepestRecipe {
		return
	}
	if t.homes[v].kind == unvisited {
		if t.homes[v] = (home{kind: nowhere}); !t.lost[v] {
			t.homes[v] = t.homeOf(v, t.original.Type(v).TotalBits(), arguments)
		}
		if in := t.original.Inst(v); in.Op == ir.OpConst { // passes may reuse a constant at another type
			t.homes[v] = home{kind: constant, number: in.Aux, bits: in.Type.Bits()}
		}
	}
	if t.hasRecipe(v) {
		for _, arg := range t.original.Args(v) {
			t.findHomes(arg, arguments, depth+1)
		}
	}
}

func (t *Tracker) homeOf(v ir.Value, bits int, arguments map[ir.Value]home) (h home) {
	v = t.f.Resolve(v)
	in, reg := t.f.Inst(v), t.backend.RegisterOf(v)
	argument, isArgument := arguments[v]
	switch slot, offset, isSlot := t.backend.SlotOf(v); {
	case t.parts[v] != nil:
		h.kind = divided
		for _, part := range t.parts[v] {
			h.parts = append(h.parts, t.homeOf(part, t.widths[part], arguments))
		}
	case in.Type.IsVector():
		h.kind = nowhere
	case in.Op == ir.OpConst:
		h = home{kind: constant, number: in.Aux}
	case in.Op == ir.OpGlobal:
		h.kind = constant
		h.sym, h.number = in.Symbol()
	case isSlot:
		h = home{kind: slotAddress, slot: slot, number: offset}
	case isArgument:
		h = argument
	case reg != mir.NoReg && !in.Type.IsAggregate():
		h = home{kind: inRegister, name: t.nameOf(reg)}
	default:
		h.kind = nowhere
	}
	if h.bits = bits; h.kind == inRegister {
		t.wanted[h.name] = true
	}
	return h
}

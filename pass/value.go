package pass

import (
	"math"
	"slices"

	"rivet/internal/front/llvm"
	"rivet/internal/ir"
)

// A Value is an instruction, a parameter or a constant. It can be used only in the function that it came from.
// Values can be compared with ==. One that has been replaced goes on standing for its replacement.
type Value struct {
	fn *Function
	v  ir.Value
}

func (v Value) id() ir.Value {
	if v.fn == nil {
		panic("a Value is used that nothing has set")
	}
	id := v.fn.f.Resolve(v.v)
	if v.fn.f.Op(id) == ir.OpInvalid {
		v.fail("an instruction is used after it was erased")
	}
	return id
}

func (v Value) inst() *ir.Inst { return v.fn.f.Inst(v.id()) }

func (v Value) fail(format string, args ...any) { panic(misuse{v.fn.f.Errorf(v.v, format, args...)}) }

// own returns another value, which v is about to use.
func (v Value) own(other Value) ir.Value {
	id := other.id()
	if other.fn != v.fn {
		v.fail("a value of %s is used outside that function", other.fn.Name())
	}
	return id
}

// Opcode returns the name of an LLVM instruction, such as "add" or "shufflevector", or that of a common intrinsic
// without its prefix and types, such as "smin". Other intrinsics are a "call". What is no instruction is a "param",
// a "constant", "undef", or the address of a "global".
func (v Value) Opcode() string {
	switch in := v.inst(); {
	case in.Op == ir.OpConst, in.Op == ir.OpWideConst, in.Op == ir.OpBuild && in.Block == ir.NoBlock:
		return "constant"
	default:
		return llvm.Opcode(in)
	}
}

// Type spells the type of v as LLVM does, as in "<4 x float>".
func (v Value) Type() string { return v.inst().Type.String() }

// Lanes returns the length of a vector, or the least length of a scalable one. For other types it returns 0.
func (v Value) Lanes() int { return v.inst().Type.Lanes() }

// Int returns the value of a constant integer, sign-extended, and whether v is one.
func (v Value) Int() (int64, bool) {
	if in := v.inst(); in.Op == ir.OpConst && in.Type.IsInt() {
		return in.Aux, true
	}
	return 0, false
}

// Float returns the value of a constant float or double, and whether v is one.
func (v Value) Float() (float64, bool) {
	switch in := v.inst(); {
	case in.Op == ir.OpConst && in.Type == ir.F32:
		return float64(math.Float32frombits(uint32(in.Aux))), true
	case in.Op == ir.OpConst && in.Type == ir.F64:
		return math.Float64frombits(uint64(in.Aux)), true
	}
	return 0, false
}

// Name returns the name of the global that v is the address of, or "".
func (v Value) Name() string {
	if in := v.inst(); in.Op == ir.OpGlobal {
		if sym, offset := in.Symbol(); offset == 0 {
			return v.fn.f.Module.Global(sym).Name
		}
	}
	return ""
}

// Predicate returns the predicate of an icmp or an fcmp, such as "slt", or "".
func (v Value) Predicate() string {
	if in := v.inst(); in.Op == ir.OpICmp || in.Op == ir.OpFCmp {
		return in.Pred().String()
	}
	return ""
}

// A Mask says where each lane of a shuffle comes from.
type Mask struct {
	// Lanes counts through both operands, and -1 is a lane that may hold anything. It is nil for scalable vectors.
	Lanes []int
	// Name is that of a named shuffle, such as "zip_low", or "". Offset is the k of ext(k).
	Name   string
	Offset int
}

// Mask returns the mask of a shufflevector. For fixed vectors it has the list, and also the name if the list has one.
func (v Value) Mask() (mask Mask) {
	f, in := v.fn.f, v.inst()
	if in.Op != ir.OpShuffle {
		v.fail("%s has no mask", v.Opcode())
	}
	own, t := f.Masks[in.Aux], f.Type(f.Arg(v.id(), 0))
	if !t.IsScalable() {
		for _, lane := range own.Listed(t.Lanes()).List {
			mask.Lanes = append(mask.Lanes, int(lane))
		}
		own = own.Named(t.Lanes())
	}
	if own.Name != ir.MaskList {
		mask.Name, mask.Offset = own.Name.String(), int(own.K)
	}
	return mask
}

// Operands returns the values that an instruction uses, in the order that LLVM writes them. Those of a constant
// vector are its lanes.
func (v Value) Operands() []Value {
	f, in := v.fn.f, *v.inst()
	operands := v.fn.values(f.Args(v.id()))
	switch {
	case in.Op == ir.OpStore:
		slices.Reverse(operands)
	case in.Op == ir.OpConst && in.Type.IsVector():
		return slices.Repeat([]Value{{v.fn, f.Const(in.Type.Elem(), in.Aux)}}, in.Type.Lanes())
	}
	return operands
}

// Callee returns the name of the function that v calls, or "" if it is no call or an indirect one.
func (v Value) Callee() string {
	if v.inst().Op != ir.OpCall {
		return ""
	}
	return v.Operands()[0].Name()
}

// Args returns the arguments of a call, which are its operands after the first.
func (v Value) Args() []Value {
	if v.inst().Op != ir.OpCall {
		v.fail("%s has no arguments; ask for its operands", v.Opcode())
	}
	return v.Operands()[1:]
}

// Block returns the block that an instruction is in.
func (v Value) Block() Block { return Block{v.fn, v.instruction("has no block").Block} }

// instruction is inst for what only an instruction can do.
func (v Value) instruction(otherwise string) *ir.Inst {
	in := v.inst()
	if in.Block == ir.NoBlock {
		v.fail("a %s is no instruction, and %s", v.Opcode(), otherwise)
	}
	return in
}

// Uses returns the instructions that use v, each once.
func (v Value) Uses() []Value {
	fn, f, id := v.fn, v.fn.f, v.id()
	if fn.users == nil {
		fn.users = map[ir.Value][]ir.Value{}
		for b := range ir.Block(len(f.Blocks)) {
			for user := range f.Values(b) {
				fn.noteUses(user)
			}
		}
	}
	users := slices.DeleteFunc(fn.users[id], func(user ir.Value) bool {
		return f.Inst(user).Block == ir.NoBlock || !slices.Contains(f.Args(user), id)
	})
	slices.Sort(users)
	fn.users[id] = slices.Compact(users)
	return fn.values(fn.users[id])
}

func (fn *Function) noteUses(user ir.Value) {
	for _, arg := range fn.f.Args(user) {
		if fn.users != nil {
			fn.users[arg] = append(fn.users[arg], user)
		}
	}
}

// SetOperand makes operand i of an instruction another value of the same type.
func (v Value) SetOperand(i int, to Value) {
	in, operands := v.instruction("cannot be changed"), v.Operands()
	switch {
	case i < 0 || i >= len(operands):
		v.fail("%s has no operand %d", v.Opcode(), i)
	case operands[i].inst().Type != to.inst().Type:
		v.fail("operand %d has type %s, so a %s cannot take its place", i, operands[i].Type(), to.Type())
	case in.Op == ir.OpStore:
		i = 1 - i
	}
	v.fn.f.SetArg(v.id(), i, v.own(to))
	v.fn.noteUses(v.id())
}

// ReplaceWith makes all uses of an instruction use another value of the same type, and erases the instruction.
func (v Value) ReplaceWith(other Value) {
	fn, old, replacement := v.fn, v.id(), v.own(other)
	if in := v.instruction("cannot be replaced"); in.Type != other.inst().Type {
		v.fail("a %s cannot take the place of a %s", other.Type(), v.Type())
	}
	v.bypass()
	if fn.users != nil && old != replacement {
		fn.users[replacement] = append(fn.users[replacement], fn.users[old]...)
	}
	fn.f.Replace(old, replacement)
}

// Erase removes an instruction. The pass fails if it is still used at the end.
func (v Value) Erase() {
	if v.instruction("cannot be erased").Op.IsTerminator() {
		v.fail("a block cannot do without its %s", v.Opcode())
	}
	v.bypass()
	v.fn.f.Remove(v.id())
}

// bypass notes that a function may no longer need its declaration.
func (v Value) bypass() {
	if m := v.fn.module; v.inst().Op == ir.OpCall {
		m.bypassed = append(m.bypassed, v.fn.f.Callee(v.id()))
	}
}

// Errorf returns an error that points at v in the input, for the pass to return.
func (v Value) Errorf(format string, args ...any) error { return v.fn.f.Errorf(v.v, format, args...) }

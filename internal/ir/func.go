// Package ir is the SSA form that programs, shaders and the behaviours of instructions share.
// It knows nothing of RISC-V.
//
// A function is a few flat arrays. A Value indexes its instructions, which hold no pointers, and a
// Func is reset and reused for one function after another, so compiling allocates almost nothing.
// There are no use lists: Replace leaves a forwarding note that Args follows, and passes that need
// uses count them. Passes walk a block like this, and may replace or remove the instruction at hand:
//
//	for v := range f.Values(b) { ... }
//
// A *Inst or a slice of operands is valid only until the next instruction or constant is added.
package ir

import (
	"iter"
	"math/big"
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/base/reuse"
)

// Value is an instruction, and its result.
type Value int32

// None is the absence of a value.
const None Value = 0

// Block is a basic block.
type Block int32

// The entry block, which has no predecessor, and the absence of a block.
const (
	Entry   Block = 0
	NoBlock Block = -1
)

// Inst is one instruction. What Aux and Sub hold is given with each Op.
type Inst struct {
	Aux    int64
	Type   Type
	Flags  Flags
	Block  Block // NoBlock for constants, parameters and removed instructions
	Prev   Value
	Next   Value
	Line   int32  // in the module's input file; 0 if unknown
	Object Object // of a load or a store
	first  int32  // of its operands, in Func.operands
	count  int32
	Op     Op
	Sub    uint8
	Align  uint8 // log2 of the alignment in bytes
	Order  Ordering
}

// Pred returns the predicate of a comparison.
func (in *Inst) Pred() Pred { return Pred(in.Sub) }

// Has reports whether any of the flags is set.
func (in *Inst) Has(flags Flags) bool { return in.Flags&flags != 0 }

// NumArgs returns the number of operands.
func (in *Inst) NumArgs() int { return int(in.count) }

// Symbol returns the symbol and offset of an OpGlobal.
func (in *Inst) Symbol() (Sym, int64) { return Sym(in.Aux), in.Aux >> 32 }

// HasEffect reports whether the instruction must stay even if its result is unused.
func (in *Inst) HasEffect() bool {
	effect := &effects[in.Op]
	return effect.always || in.Flags&effect.under != 0 || in.Order != NotAtomic && in.Op == OpLoad
}

// effects says of each operation whether it always has an effect, or under which flags.
var effects = func() (table [len(opTable)]struct {
	under  Flags
	always bool
}) {
	for op := range NumOps {
		switch op {
		case OpLoad, OpAlloca, OpStackSave, OpGet:
			table[op].under = Volatile
		case OpInstr, OpAsm:
			table[op].under = Volatile | WritesMemory
		default:
			table[op].under, table[op].always = Strict, op.Class() == ClassEffect || op.IsTerminator()
		}
	}
	return table
}()

// MayWrite reports whether the instruction may change memory, or orders accesses to it.
func (in *Inst) MayWrite() bool {
	return in.Op.Class() == ClassEffect && in.Op != OpSet && in.HasEffect()
}

// MayRead reports whether the result of the instruction, or its effect, may depend on memory.
func (in *Inst) MayRead() bool {
	switch in.Op {
	case OpLoad:
		return true
	case OpStore, OpMemSet, OpLifetimeStart, OpLifetimeEnd:
		return false
	}
	return in.Has(ReadsMemory) || in.MayWrite()
}

// BlockData is what a function holds for each block. A removed block has no instructions.
type BlockData struct {
	First, Last Value
	Label       Sym // set if the block's address is taken
}

// Call holds what an OpCall or OpAsm has beyond its operands. Params has an entry for each argument.
type Call struct {
	Signature
	Asm *InlineAsm
}

// InlineAsm is the text of an OpAsm and its constraints, in LLVM's syntax.
type InlineAsm struct{ Text, Constraints string }

// Pad lists what an OpLandingPad stops for.
type Pad struct {
	Cleanup bool
	Clauses []Clause
}

// Clause catches one type (NoSym for any), or is a filter of the types that may pass.
type Clause struct {
	Filter bool
	Types  []Sym
}

// Func is the body of a function or of a behaviour.
type Func struct {
	Module *Module // nil for a behaviour
	Sym    Sym
	Sig    Signature // its own copy, which lowering may rewrite
	Params []Value

	Insts  []Inst // Insts[None] is a placeholder
	Blocks []BlockData
	Calls  []Call
	Masks  []Mask
	Pads   []Pad
	Debug  *FuncDebug // nil without debug information; it does not change, and copies share it

	operands  []Value
	targets   []Block // successors of terminators and incoming blocks of phis
	params    []Param // backs the signatures of calls
	wide      []*big.Int
	constants constantTable
	lastCFG   *graph.Memo[Block] // nil unless RememberCFG was called
	aliased   bool               // some operand may still name an OpAlias
}

// NewFunc returns a function with an empty entry block.
func NewFunc(m *Module, sym Sym) *Func {
	f := new(Func)
	f.Reset(m, sym)
	return f
}

// Reset empties f, keeping its memory, and gives it an empty entry block.
func (f *Func) Reset(m *Module, sym Sym) {
	f.constants.reset()
	*f = Func{
		Module: m, Sym: sym, Params: f.Params[:0],
		Insts: append(f.Insts[:0], Inst{Block: NoBlock}), Blocks: append(f.Blocks[:0], BlockData{}),
		Calls: f.Calls[:0], Masks: f.Masks[:0], Pads: f.Pads[:0],
		operands: f.operands[:0], targets: f.targets[:0], params: f.params[:0], wide: f.wide[:0],
		constants: f.constants, lastCFG: f.lastCFG,
	}
}

// CopyFrom makes f a copy of g, with the same numbering, that can be changed on its own.
func (f *Func) CopyFrom(g *Func) {
	f.Reset(g.Module, g.Sym)
	f.Sig, f.Debug, f.aliased = g.Sig, g.Debug, g.aliased
	f.Sig.Params = slices.Clone(g.Sig.Params)
	f.Params = append(f.Params, g.Params...)
	f.Insts = append(f.Insts[:0], g.Insts...)
	f.Blocks = append(f.Blocks[:0], g.Blocks...)
	for _, call := range g.Calls {
		f.AddCall(call)
	}
	f.Masks = append(f.Masks, g.Masks...)
	f.Pads = append(f.Pads, g.Pads...)
	f.operands = append(f.operands, g.operands...)
	f.targets = append(f.targets, g.targets...)
	f.wide = append(f.wide, g.wide...)
	f.constants = constantTable{slots: append(f.constants.slots[:0], g.constants.slots...), used: g.constants.used}
}

// Inst returns the instruction that defines v.
func (f *Func) Inst(v Value) *Inst { return &f.Insts[v] }

// Op returns the operation that defines v.
func (f *Func) Op(v Value) Op { return f.Insts[v].Op }

// Type returns the type of v.
func (f *Func) Type(v Value) Type { return f.Insts[v].Type }

// Args returns the operands of v. Assigning to an element changes the operand.
func (f *Func) Args(v Value) []Value {
	args := f.SettledArgs(v)
	if f.aliased {
		f.resolveAll(args)
	}
	return args
}

// SettledArgs is Args for a function in which nothing has been replaced since Settle.
func (f *Func) SettledArgs(v Value) []Value {
	in := &f.Insts[v]
	return f.operands[in.first : in.first+in.count : in.first+in.count]
}

func (f *Func) resolveAll(args []Value) {
	for i, arg := range args {
		if f.Insts[arg].Op == OpAlias {
			args[i] = f.Resolve(arg)
		}
	}
}

// Arg returns operand i of v.
func (f *Func) Arg(v Value, i int) Value {
	arg := f.operands[int(f.Insts[v].first)+i]
	if f.Insts[arg].Op == OpAlias {
		return f.Resolve(arg)
	}
	return arg
}

// Resolve returns what v was replaced by, or v itself.
func (f *Func) Resolve(v Value) Value {
	end := v
	for f.Insts[end].Op == OpAlias {
		end = Value(f.Insts[end].Aux)
	}
	for v != end {
		v, f.Insts[v].Aux = Value(f.Insts[v].Aux), int64(end)
	}
	return end
}

// Settle rewrites every operand that names a replaced value. After it, reading f changes nothing,
// so several goroutines may do so, and Args is quicker.
func (f *Func) Settle() {
	if f.aliased {
		f.resolveAll(f.operands)
		f.aliased = false
	}
}

// Values yields the instructions of b in order. It looks one ahead, so the body may remove, move or
// replace the one at hand; it does not visit what the body puts directly before or after that one.
func (f *Func) Values(b Block) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for v := f.Blocks[b].First; v != None; {
			next := f.Insts[v].Next
			if !yield(v) {
				return
			}
			v = next
		}
	}
}

// Backward is Values in reverse.
func (f *Func) Backward(b Block) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for v := f.Blocks[b].Last; v != None; {
			prev := f.Insts[v].Prev
			if !yield(v) {
				return
			}
			v = prev
		}
	}
}

// Phis yields the phis of b, which come first in it.
func (f *Func) Phis(b Block) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for v := range f.Values(b) {
			if f.Insts[v].Op != OpPhi || !yield(v) {
				return
			}
		}
	}
}

// AfterPhis returns the first instruction of b that others may be put before.
func (f *Func) AfterPhis(b Block) Value {
	v := f.Blocks[b].First
	for f.Insts[v].Op == OpPhi || f.Insts[v].Op == OpLandingPad {
		v = f.Insts[v].Next
	}
	return v
}

// Terminator returns the last instruction of b.
func (f *Func) Terminator(b Block) Value { return f.Blocks[b].Last }

// Succs returns the successors of b, some perhaps several times. Assigning to an element redirects
// the edge, and leaves the phis to the caller.
func (f *Func) Succs(b Block) []Block {
	in := &f.Insts[f.Blocks[b].Last]
	if !in.Op.HasSuccessors() {
		return nil
	}
	return f.targetsOf(in)
}

// Incoming returns the block that each operand of a phi comes from. It may be assigned to.
func (f *Func) Incoming(phi Value) []Block { return f.targetsOf(&f.Insts[phi]) }

// PhiValue returns the operand of a phi for one predecessor, or None.
func (f *Func) PhiValue(phi Value, from Block) Value {
	if i := slices.Index(f.Incoming(phi), from); i >= 0 {
		return f.Arg(phi, i)
	}
	return None
}

// A terminator or phi keeps the start of its blocks in the low half of Aux, and their number above.
func (f *Func) targetsOf(in *Inst) []Block {
	first, count := int32(in.Aux), int32(in.Aux>>32)
	return f.targets[first : first+count : first+count]
}

// SetArg changes operand i of v. Unlike assigning to an element of Args, it takes constant time on a wide phi.
func (f *Func) SetArg(v Value, i int, arg Value) { f.operands[int(f.Insts[v].first)+i] = arg }

// Callee returns the function that an OpCall calls by name, or nil.
func (f *Func) Callee(call Value) *Global {
	if in := f.Inst(f.Arg(call, 0)); in.Op == OpGlobal {
		if sym, offset := in.Symbol(); offset == 0 {
			return f.Module.Global(sym)
		}
	}
	return nil
}

// CountUses returns how often each value is an operand, in the memory of counts.
func (f *Func) CountUses(counts []int32) []int32 {
	counts = reuse.Zeroed(counts, len(f.Insts))
	f.Settle()
	insts, operands := f.Insts, f.operands
	for v := range insts {
		if in := &insts[v]; in.Block != NoBlock || in.Op == OpBuild {
			for i, end := int(in.first), int(in.first+in.count); i < end; i++ {
				counts[operands[i]]++
			}
		}
	}
	return counts
}

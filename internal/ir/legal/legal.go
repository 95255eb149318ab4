// Package legal rewrites a function into the types and operations that a machine has.
//
// Afterwards there are no aggregates but the tuples that OpExtract reads from calls and described
// instructions, no integers or pointers wider than a register, and no float or vector type without
// registers. Loads and stores are of 8, 16, 32 or 64 bits. Calls, parameters and results are
// flattened by the RISC-V psABI's rules. Any other operation remains only if Target.Legal says so.
//
// It takes one walk over the blocks, each after its dominators. An instruction that cannot stay is
// built again through emit, which folds it, keeps it or expands it; expansions call emit in turn,
// so each is written once, in terms of simpler operations of any type. A value of a type without
// registers is stood in for by a bundle of its parts (see parts.go), which its uses take apart.
package legal

import (
	"rivet/internal/base/reuse"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// Legalizer holds the memory that one worker reuses from function to function.
type Legalizer struct {
	// FarAtomics, if not nil, returns the instructions for atomic operations through pointers wider than a register.
	FarAtomics func() []FarAtomic
	// Divided, if not nil, learns the parts that stand for a value of a type without registers, the lowest first.
	Divided func(whole ir.Value, parts []ir.Value)

	target   *Target
	word     ir.Type // the integer as wide as a register
	pointer  ir.Type
	wordPair ir.Type         // made on first use
	multiply bool            // the machine has a multiplier
	atomics  bool            // and atomic instructions
	plain    [ir.NumOps]bool // operations that stay whatever their operands, if the types have registers

	f       *ir.Func
	b       ir.Builder
	current ir.Value // the instruction being rewritten
	depth   int      // of expansions within expansions
	err     error

	returned ir.Param   // the function's result, before flattening
	result   ir.Value   // where to store it, if it is not returned in registers
	incoming []ir.Value // the last flattened parameter for each of the function's own

	cfg     ir.CFG
	ends    []ir.Block // for each block, the last of those that it was cut into
	bundles []ir.Value
	phis    []splitPhi
	recent  [256]ir.Value // pure instructions made lately, by hash
	values  []ir.Value    // a stack of operand lists
	types   []ir.Type
	params  []ir.Param
	dead    opt.DeadCode
}

// New returns a legalizer for a machine.
func New(target *Target) *Legalizer {
	l := &Legalizer{target: target, word: ir.Int(target.RegisterBits), pointer: ir.Ptr(0, target.RegisterBits)}
	l.multiply = l.offers(ir.OpMul, l.word)
	l.atomics = l.offers(ir.OpLoadReserved, ir.I32)
	for _, op := range []ir.Op{
		ir.OpAdd, ir.OpTrunc, ir.OpZExt, ir.OpSExt, ir.OpBitcast, ir.OpICmp, ir.OpSelect, ir.OpSelectCmp,
		ir.OpPtrAdd, ir.OpPhi, ir.OpFence, ir.OpLifetimeStart, ir.OpLifetimeEnd, ir.OpStackSave, ir.OpStackRestore,
		ir.OpVAStart, ir.OpAsm, ir.OpInstr, ir.OpLandingPad, ir.OpGet, ir.OpSet, ir.OpLoadReserved, ir.OpStoreCond,
		ir.OpJump, ir.OpBr, ir.OpBrCmp, ir.OpSwitch, ir.OpIndirectBr, ir.OpTry, ir.OpAsmGoto, ir.OpRet, ir.OpUnreachable,
	} {
		l.plain[op] = true
	}
	for _, op := range []ir.Op{ir.OpSub, ir.OpAnd, ir.OpOr, ir.OpXor} {
		l.plain[op] = l.offers(op, l.word)
	}
	return l
}

// Run legalizes f. It may add blocks, and empties those that cannot be reached.
func (l *Legalizer) Run(f *ir.Func) error {
	l.f, l.err, l.result, l.current = f, nil, ir.None, ir.None
	if l.signatureStays(&f.Sig) && l.everythingStays() {
		return nil
	}
	l.bundles, l.phis = l.bundles[:0], l.phis[:0]
	clear(l.recent[:])
	if len(f.Pads) > 0 { // only a call that unwinds asks for predecessors
		l.cfg.ComputeEdges(f)
	} else {
		l.cfg.ComputeOrder(f)
	}
	l.cfg.RemoveUnreachable(f)
	l.ends = reuse.Zeroed(l.ends, len(f.Blocks))
	l.flattenParameters()
	for _, block := range l.cfg.Order {
		if l.rewriteBlock(block); l.err != nil {
			return l.err
		}
	}
	l.fillPhis()
	f.Settle()
	for _, bundle := range l.bundles {
		if l.Divided != nil {
			l.Divided(bundle, f.Args(bundle))
		}
		f.Remove(bundle)
	}
	l.dead.Run(f) // such as the unused halves of wide values
	return l.err
}

func (l *Legalizer) everythingStays() bool {
	for v := range l.f.Insts {
		if in := &l.f.Insts[v]; in.Block != ir.NoBlock && !l.stays(in, l.f.Args(ir.Value(v))) {
			return false
		}
	}
	return true
}

func (l *Legalizer) rewriteBlock(block ir.Block) {
	f := l.f
	l.b = f.AtEnd(block)
	var next ir.Value
	for v := f.Blocks[block].First; v != ir.None && l.err == nil; v = next {
		in := f.Inst(v)
		in.Block, next = l.b.Block, in.Next // see cut
		if in.Op == ir.OpAlloca && block == ir.Entry && in.Block != block && in.NumArgs() == 0 {
			f.MoveBefore(v, f.Blocks[ir.Entry].First)
		}
		if l.stays(in, f.Args(v)) {
			continue
		}
		l.current, l.b.Before, l.b.Line = v, v, in.Line
		if replacement := l.emit(*in, f.Args(v)...); f.Type(v) == ir.Void {
			f.Remove(v)
		} else {
			f.Replace(v, replacement)
		}
	}
	if l.ends[block] = l.b.Block; l.b.Block != block && l.err == nil {
		for _, succ := range f.Succs(l.b.Block) {
			f.RenameIncoming(succ, block, l.b.Block)
		}
	}
}

// emit builds an instruction of any type from legal ones, and returns its value or a bundle.
// It may reorder args.
func (l *Legalizer) emit(in ir.Inst, args ...ir.Value) ir.Value {
	if l.err != nil {
		return l.f.Undef(in.Type)
	}
	if v := l.fold(&in, args); v != ir.None {
		return v
	}
	if l.stays(&in, args) {
		return l.place(in, args...)
	}
	if l.depth == deepestExpansion {
		return l.fail(in.Type, "%s of %s cannot be built from the instructions that are enabled and not avoided", in.Op, in.Type)
	}
	l.depth++
	v := l.expand(in, args)
	l.depth--
	return v
}

// deepestExpansion stops operations that a machine lacks from being built from each other for ever.
// The deepest nest of types takes a fraction of it.
const deepestExpansion = 2048

func (l *Legalizer) expand(in ir.Inst, args []ir.Value) ir.Value {
	switch op := in.Op; {
	case l.refusesScalable(in.Type, args):
		return l.fail(in.Type, "scalable vectors need the vector extension; add v to -march")
	case op == ir.OpPhi:
		return l.splitPhi(in.Type, args)
	case op == ir.OpFreeze && l.f.Op(args[0]) == ir.OpUndef:
		return l.f.Const(in.Type, 0)
	case op == ir.OpFreeze && l.isWide(in.Type):
		low, high := l.halves(args[0])
		return l.join(l.emit(ir.Inst{Op: op, Type: l.f.Type(low)}, low), l.emit(ir.Inst{Op: op, Type: l.f.Type(high)}, high))
	case op == ir.OpFreeze:
		return args[0]
	case !op.IsPure():
		return l.expandEffect(in, args)
	case op.Class() == ir.ClassStructure:
		return l.expandStructural(in, args)
	case op == ir.OpBitcast:
		return l.bitcast(in.Type, args[0])
	case op == ir.OpSelect && !l.typeOf(args[0]).IsVector():
		return l.selectParts(args[0], args[1], args[2])
	case l.typeOf(args[0]).IsVector():
		return l.laneWise(in, args)
	case op.UsesFloats():
		return l.expandFloat(in, args)
	}
	return l.expandInteger(in, args)
}

func (l *Legalizer) expandEffect(in ir.Inst, args []ir.Value) ir.Value {
	switch in.Op {
	case ir.OpLoad:
		return l.expandLoad(in, args[0])
	case ir.OpStore:
		l.expandStore(in, args[0], args[1])
	case ir.OpAtomicRMW:
		return l.atomicUpdate(in, args[0], args[1])
	case ir.OpCmpXchg:
		return l.compareExchange(in, args[0], args[1], args[2])
	case ir.OpMemCopy, ir.OpMemMove, ir.OpMemSet:
		l.blockOperation(in, args[0], args[1], args[2])
	case ir.OpAlloca:
		if len(args) == 0 || !l.holds(in.Type) {
			return l.fail(in.Type, "the stack is not in address space %d", in.Type.Space())
		}
		return l.place(in, l.zext(l.word, args[0]))
	case ir.OpVAArg:
		return l.nextVariadic(in.Type, args[0])
	case ir.OpCall:
		return l.expandCall(in, args)
	case ir.OpAsm:
		return l.inlineAssembly(in, args)
	case ir.OpRet:
		l.flattenReturn(args)
	case ir.OpResume:
		l.libcall(ir.Void, "_Unwind_Resume", ir.NoReturn, l.member(args[0], 0))
		l.b.Op(ir.OpUnreachable, ir.Void)
	case ir.OpSwitch:
		l.narrowSwitch(in, args)
	default:
		return l.fail(in.Type, "%s is not supported on values that no register holds", in.Op)
	}
	return ir.None
}

// fail records the first error, at the instruction being rewritten, and returns a value of type t.
func (l *Legalizer) fail(t ir.Type, format string, args ...any) ir.Value {
	if l.err == nil {
		l.err = l.f.Errorf(l.current, format, args...)
	}
	return l.f.Undef(t)
}

package suggest

import (
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/codegen/costs"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// opaque is the operation of a value that no proposal can compute: it can only arrive in a register.
const opaque = ir.OpParam

// node is an operation of a hot block. Pointers are integers here.
type node struct {
	id     int32 // among the nodes of all programs
	op     ir.Op
	pred   ir.Pred
	bits   int   // of its result, or of what it stores
	value  int64 // of a constant
	args   []*node
	callee string // of a call

	users   []*node // in the block, once for each operand
	escapes bool    // something else needs it too: another block, a phi, or a later round of a loop
	// A phi of a loop that is this one block has its next value here.
	carried *node
	// steps says that it is the next value of its first operand, a phi, and so can have the same register.
	steps bool
	// isSymbol says that it is the address of a variable, which a standard access reaches with no register of its own.
	isSymbol bool

	cost    float64 // the cycles that it takes without a proposal
	skipped float64 // the share of the runs in which a branch goes round it
	epoch   int     // how many writes to memory come before it in the block
	line    int32
	cuts    []cut
	shape   uint64 // scratch for shaper
	stamp   int    // scratch for walks
}

// block is a hot basic block.
type block struct {
	program  int
	function *ir.Func
	times    float64 // how often it runs, for each cycle of its program
	nodes    []*node // operands first
	// constants is what it costs, as a share of an instruction, to have a constant in a register here.
	constants float64
	loops     bool // it is a loop by itself
	// entries is, if it ends a loop that hardware could count, how often that starts for each run of the block.
	entries float64
}

// place returns the line of source that a node came from.
func (b *block) place(n *node) diag.Pos { return b.function.SourcePos(n.line) }

func (b *block) functionName() string { return b.function.Module.Global(b.function.Sym).Name }

// grapher turns the blocks of one function into graphs.
type grapher struct {
	*search
	f      *ir.Func
	counts []uint64 // by block
	uses   []int32  // by value, with those of copies counted for what they copy
	cfg    ir.CFG
	loops  ir.Loops

	at    ir.Block
	arms  []ir.Block // of the `if` that ends here
	block *block
	nodes map[ir.Value]*node
}

func (s *search) newGrapher(f *ir.Func, counts []uint64) *grapher {
	g := &grapher{search: s, f: f, counts: counts, uses: make([]int32, len(f.Insts))}
	g.cfg.Compute(f)
	g.loops.Compute(f, &g.cfg)
	for b := range f.Blocks {
		for v := range f.Values(ir.Block(b)) {
			if g.source(v) != v {
				continue
			}
			for _, arg := range f.Args(v) {
				g.uses[g.source(arg)]++
			}
		}
	}
	return g
}

// width returns the bits of a value that fits an integer register, or 0.
func (g *grapher) width(t ir.Type) int {
	switch {
	case t.IsPtr() && t.Space() == 0:
		return g.xlen
	case t.IsInt() && t.Bits() <= g.xlen:
		return t.Bits()
	}
	return 0
}

// source looks through the operations that only rename a value.
func (g *grapher) source(v ir.Value) ir.Value {
	for {
		op := g.f.Op(v)
		renames := op == ir.OpFreeze || op == ir.OpPtrToInt || op == ir.OpIntToPtr
		if !renames || g.width(g.f.Type(v)) != g.width(g.f.Type(g.f.Arg(v, 0))) {
			return v
		}
		v = g.f.Arg(v, 0)
	}
}

// smallLoop is the most blocks of a loop whose constants are likely to stay in registers.
const smallLoop = 8

func (g *grapher) graph(at ir.Block, program int, cycles float64) *block {
	f := g.f
	b := &block{program: program, function: f, times: float64(g.counts[at]) / cycles, constants: 0.9}
	if loop := g.loops.Of(at); loop != ir.NoLoop && len(g.loops.OwnBlocks(loop)) <= smallLoop {
		b.constants = 0.1
	}
	g.at, g.arms, g.block, g.nodes = at, nil, b, map[ir.Value]*node{}
	epoch := 0
	for v := range f.Values(at) {
		if g.source(v) != v {
			continue
		}
		n := g.operation(v)
		if n.epoch = epoch; f.Inst(v).MayWrite() {
			epoch++
		}
		g.nodes[v] = n
	}
	g.addSteps()
	for v, n := range g.nodes {
		if op := f.Op(v); (op == ir.OpAdd || op == ir.OpPtrAdd) && n.op == ir.OpAdd {
			old := g.source(f.Arg(v, 0))
			n.steps = f.Op(old) == ir.OpPhi && slices.ContainsFunc(f.Args(old), func(arg ir.Value) bool { return g.source(arg) == v })
		}
		// A value from a colder block must last for the next time round.
		home := max(f.Inst(v).Block, ir.Entry)
		n.escapes = int(g.uses[v]) > len(n.users) || 2*g.counts[home] < g.counts[at] && !slices.Contains(g.arms, home)
	}
	for phi := range f.Phis(at) {
		if next := f.PhiValue(phi, at); next != ir.None {
			b.loops, g.nodes[phi].carried = true, g.nodes[g.source(next)]
		}
	}
	for _, n := range b.nodes {
		n.cost = g.price(n, b) * (1 - n.skipped)
	}
	b.entries = g.entries(at)
	return b
}

// entries returns how often a loop starts for each run of its only exit. It is 0 if the block is not that, or if the
// loop has a call, or plainly has no count.
func (g *grapher) entries(exit ir.Block) float64 {
	f, loop, branch := g.f, g.loops.Of(exit), g.f.Terminator(exit)
	if loop == ir.NoLoop || f.Op(branch) != ir.OpBr || f.Op(f.Arg(branch, 0)) != ir.OpICmp {
		return 0
	}
	steps := func(v ir.Value) bool {
		if v = g.source(v); f.Op(v) == ir.OpAdd || f.Op(v) == ir.OpPtrAdd {
			v = g.source(f.Arg(v, 0))
		}
		return f.Op(v) == ir.OpPhi && f.Inst(v).Block == g.loops.All[loop].Header
	}
	if !slices.ContainsFunc(f.Args(f.Arg(branch, 0)), steps) {
		return 0
	}
	for _, b := range g.loops.Blocks(loop) {
		leaves := slices.ContainsFunc(f.Succs(b), func(next ir.Block) bool { return !g.loops.Contains(loop, next) })
		if leaves != (b == exit) || slices.ContainsFunc(slices.Collect(f.Values(b)), func(v ir.Value) bool { return f.Op(v) == ir.OpCall }) {
			return 0
		}
	}
	starts := uint64(0)
	for _, from := range g.cfg.Preds(g.loops.All[loop].Header) {
		if !g.loops.Contains(loop, from) {
			starts += g.counts[from]
		}
	}
	return float64(starts) / float64(g.counts[exit])
}

func (g *grapher) add(n *node, args ...*node) *node {
	n.id, n.args = g.newID(), args
	for _, arg := range args {
		arg.users = append(arg.users, n)
	}
	g.block.nodes = append(g.block.nodes, n)
	return n
}

func (s *search) newID() int32 {
	s.nodeCount++
	return s.nodeCount - 1
}

// operand returns the node of a value. Each use of a constant gets one of its own.
func (g *grapher) operand(v ir.Value) *node {
	v = g.source(v)
	bits := g.width(g.f.Type(v))
	if value, ok := g.f.ConstValue(v); ok && bits > 0 {
		return g.add(&node{op: ir.OpConst, bits: bits, value: value})
	}
	switch {
	case g.nodes[v] != nil:
	case g.canSink(v):
		g.nodes[v] = g.operation(v)
	default:
		g.nodes[v] = g.add(&node{op: opaque, bits: bits, isSymbol: g.f.Op(v) == ir.OpGlobal})
	}
	return g.nodes[v]
}

// canSink reports whether a value from an earlier block serves only this one. The compiler matches across blocks.
func (g *grapher) canSink(v ir.Value) bool {
	in := g.f.Inst(v)
	if in.Block == ir.NoBlock || !g.isPure(v) {
		return false
	}
	return slices.Contains(g.arms, in.Block) || g.uses[v] == 1 && g.loops.Of(in.Block) == g.loops.Of(g.at) && len(g.block.nodes) < hotOperations
}

// isPure reports whether a proposal may compute a value where the program does not.
func (g *grapher) isPure(v ir.Value) bool {
	_, hasWord := words[g.f.Op(v)]
	return (hasWord || g.f.Op(v) == ir.OpPtrAdd) && g.expressible(v)
}

// addSteps brings in, from the end of a loop, the steps of the pointers that this block goes through. An access here could take them over.
func (g *grapher) addSteps() {
	f, loop := g.f, g.loops.Of(g.at)
	if loop == ir.NoLoop {
		return
	}
	isAddress := func(n *node) bool {
		return slices.ContainsFunc(n.users, func(user *node) bool { return user.isAccess() && user.args[0] == n })
	}
	for phi := range f.Phis(g.loops.All[loop].Header) {
		for _, next := range f.Args(phi) {
			in := f.Inst(next)
			isStep := in.Op == ir.OpPtrAdd && f.Arg(next, 0) == phi && in.Block != g.at && g.loops.Of(in.Block) == loop
			if isStep && g.nodes[phi] != nil && g.nodes[next] == nil && isAddress(g.nodes[phi]) && g.cfg.Dominates(g.at, in.Block) && 2*g.counts[in.Block] > g.counts[g.at] {
				g.nodes[next] = g.operation(next)
			}
		}
	}
}

func (g *grapher) operation(v ir.Value) *node {
	f := g.f
	in := *f.Inst(v)
	if in.Op == ir.OpPhi {
		if n := g.choice(v); n != nil && n.op == ir.OpSelect {
			return n
		}
	}
	n := &node{op: in.Op, bits: g.width(in.Type), line: in.Line, skipped: g.skipped(in.Block)}
	if !g.expressible(v) {
		if n.op = opaque; in.Op == ir.OpCall && f.Callee(v) != nil {
			n.callee = f.Callee(v).Name
		}
		return g.add(n)
	}
	var args []*node
	for _, arg := range f.Args(v) {
		args = append(args, g.operand(arg))
	}
	switch in.Op {
	case ir.OpPtrAdd:
		n.op = ir.OpAdd
	case ir.OpICmp:
		n.pred = in.Pred()
	case ir.OpStore:
		n.bits = args[1].bits
	case ir.OpBr:
		// The instruction must jump where layout will want the jump: back, or to the colder side.
		if n.pred = ir.NE; !g.jumpsTo(f.Succs(g.at)[0], f.Succs(g.at)[1]) {
			n.pred = ir.EQ
		}
	}
	return g.add(n, args...)
}

func (g *grapher) jumpsTo(side, other ir.Block) bool {
	loop := g.loops.Of(g.at)
	if loop != ir.NoLoop {
		if header := g.loops.All[loop].Header; side == header || other == header {
			return side == header
		}
	}
	return g.counts[side] < g.counts[other]
}

// expressible reports whether a proposal may take over an instruction.
func (g *grapher) expressible(v ir.Value) bool {
	in := g.f.Inst(v)
	for _, arg := range g.f.Args(v) {
		if g.width(g.f.Type(arg)) == 0 {
			return false
		}
	}
	// Only hardware in the pipeline reaches memory and the program counter.
	inPipeline := g.core.Attachment.Interface == core.Plain
	switch in.Op {
	case ir.OpBr:
		return inPipeline
	case ir.OpLoad, ir.OpStore:
		plain := !in.Has(ir.Volatile) && in.Order == ir.NotAtomic
		return inPipeline && plain && (in.Op == ir.OpStore || g.width(in.Type) >= 8)
	case ir.OpPtrAdd:
		return true
	}
	_, known := words[in.Op]
	return known && g.width(in.Type) > 0
}

// fitsImmediate reports whether a standard instruction can hold a constant.
func fitsImmediate(value int64) bool { return value == ir.SignExtend(value, 12) }

// onlyServes reports whether a node is needed for nothing but some operand of some operations.
func (n *node) onlyServes(role func(user *node) bool) bool {
	for _, user := range n.users {
		if !role(user) {
			return false
		}
	}
	return !n.escapes && len(n.users) > 0
}

// forks reports whether a node joins two conditions of a branch. The compiler branches on each.
func (n *node) forks() bool {
	joins := n.op == ir.OpAnd || n.op == ir.OpOr || n.op == ir.OpSelect
	return joins && n.bits == 1 && n.onlyServes(func(user *node) bool { return user.op == ir.OpBr || user.forks() })
}

func (n *node) isAccess() bool { return n.op == ir.OpLoad || n.op == ir.OpStore }

// price guesses what the standard instructions for a node take, by the compiler's own costs. A run corrects the guess later.
func (g *grapher) price(n *node, b *block) float64 {
	cycles := func(class isa.Class) float64 { return g.inCycles(g.costs.OfClass(class)) }
	unit := cycles(isa.ALUClass)
	constant := func(i int) bool { return n.args[i].op == ir.OpConst }
	if n.forks() {
		return unit // for the second branch
	}
	switch n.op {
	case opaque, ir.OpTrunc:
		return 0
	case ir.OpConst:
		return unit * b.constants * n.constantCost()
	case ir.OpLoad:
		return cycles(isa.LoadClass)
	case ir.OpStore:
		return cycles(isa.StoreClass)
	case ir.OpAdd:
		isOffset := n.onlyServes(func(user *node) bool { return user.isAccess() && user.args[0] == n })
		if isOffset && constant(1) && fitsImmediate(n.args[1].value) {
			return 0
		}
	case ir.OpICmp:
		if n.onlyServes(func(user *node) bool { return user.op == ir.OpBr || user.op == ir.OpSelect || user.forks() }) {
			return 0
		}
	case ir.OpZExt, ir.OpSExt:
		from := n.args[0]
		wordOnRV64 := n.op == ir.OpSExt && from.bits == 32
		switch {
		case from.op == ir.OpLoad, wordOnRV64, n.op == ir.OpZExt && from.bits == 1:
			return 0
		case from.op == opaque:
			return unit / 2 // it may well be extended already
		case n.op == ir.OpSExt || from.bits > 8:
			return 2 * unit
		}
	case ir.OpSelect:
		return g.inCycles(g.costs.Branch() + costs.Perhaps)
	case ir.OpMul:
		return cycles(isa.ProductClass)
	case ir.OpMulHiS, ir.OpMulHiU, ir.OpMulHiSU:
		return cycles(isa.HighProductClass)
	case ir.OpSDiv, ir.OpUDiv, ir.OpSRem, ir.OpURem:
		return cycles(isa.DivisionClass)
	}
	return unit
}

// constantCost counts the instructions that make a constant, if its user cannot hold it.
func (n *node) constantCost() float64 {
	user := n.users[0]
	holds := user.op == ir.OpAdd || user.op.IsBitwise() || user.op.IsShiftOrRotation()
	switch {
	case n.value == 0, holds && fitsImmediate(n.value):
		return 0
	case fitsImmediate(n.value), n.value&0xfff == 0:
		return 1
	}
	return 2
}

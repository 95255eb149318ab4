package idiom

import (
	"cmp"
	"math/bits"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/costs"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/prove/term"
)

// id is a node of the graph. Each value of the function has the node of its number; later ones are selects that
// stand for parts of a phi.
type id = ir.Value

// node is a value as the matcher sees it. Its fields are ordered so that it fills two cache lines: reading the function
// needs the first, and matching the second.
type node struct {
	op          ir.Op // an operation of package term, copyOp, tableOp, or OpInvalid for a value that can only be a leaf
	pred        ir.Pred
	arity       uint8
	odd         bool // legalisation would take it apart
	forks       bool // it joins conditions of a branch, which becomes a branch on each
	branchStays bool // it is a select that stands for a phi whose branch something else needs
	width       int16
	// As a leaf it may be known to be a byte or a half-word, extended so.
	narrow uint8
	extend extension
	// upperBelow is the fewest upper bits that any of its cuts has. upperAbove counts the node itself as a cut too, as
	// its users do.
	upperBelow, upperAbove upperBits
	cost                   cost
	flags                  ir.Flags
	args                   [3]id
	block                  ir.Block
	order                  int32 // its place among all instructions, in reverse postorder

	lastUse   int32 // see users
	uses      int32
	tests     int32 // how many of the uses are as a condition, which needs no register
	addresses int32 // how many are as the address of a load or a store
	summed    int32 // how many are as a term of a sum
	signs     int32 // how many sign-extend it, less how many zero-extend it

	kinds kinds
	// These sum up all that its cones can hold. Share is its cost plus a share of each operand's, by that one's uses:
	// no match here saves more.
	kindsBelow  kinds
	oddBelow    bool
	accessBelow bool // some node is near an access, or is loaded for an instruction to compute with
	share       cost
	source      id // the lowest node that is a cut of it by itself, or None if it has no cut of one leaf
	// side is that of a select, if nothing else needs the node and so a branch could skip it. sideUses counts the uses
	// from there.
	side     side
	sideUses int32
	// kindsAround is all that the cones of the node and of those that use it can hold.
	kindsAround kinds
	nearOdd     bool     // it may be in one cone with an odd node
	nearAccess  bool     // an access that some instruction with a result could make is at it, or computed from it
	loadedIn    ir.Block // of a constant: the last block that needs it in a register, plus one

	demand   uint8 // of a root: how many of its low bits are read, plus one; 0 until asked for
	surveyed bool
	hasCuts  bool
	numCuts  uint8
	firstCut int32
	stamp    int32 // for walks
	ref      term.Ref
	state    nodeState

	total   cost  // what the best matches save in the code that only this node needs
	best    int32 // the match at this node that saves that, from 1
	partial int32 // the head of the list of sites with this leaf, from 1
	taker   int32 // the chosen instruction that makes it needless, from 1
}

// side is the number of a select, negated for its second value, or 0.
type side int32

func (s side) choice() id { return id(max(s, -s)) }

// copyOp changes only the type.
const copyOp = ir.OpBitcast

type nodeState uint8

const (
	replaced nodeState = 1 << iota // by the result of an instruction
	absorbed                       // only replaced nodes need it
	pinned                         // it is an operand of an instruction that has moved
)

// graph is the integer part of a function.
type graph struct {
	nodes    []node
	ops      []id // the operations, each after its operands
	accesses []id
	branches []id
	calls    []bool // by loop: whether it or one within it has a call
	anyOdd   bool
	cfg      ir.CFG
	loops    ir.Loops
}

func (n *node) operands() []id { return n.args[:n.arity] }

func isScalarInteger(t ir.Type) bool { return t.IsInt() || t.IsPtr() }

// readFunction makes the nodes, and counts their uses.
func (m *Matcher) readFunction() {
	f := m.f
	f.Settle()
	m.cfg.Compute(f)
	m.loops.Compute(f, &m.cfg)
	m.calls = reuse.Zeroed(m.calls, len(m.loops.All))
	m.nodes = reuse.Zeroed(m.nodes, len(f.Insts))
	m.ops, m.accesses, m.branches, m.anyOdd = m.ops[:0], m.accesses[:0], m.branches[:0], false
	m.users.reset(len(f.Insts))
	for v := range f.Insts {
		in, n := &f.Insts[v], &m.nodes[v]
		if n.block = in.Block; isScalarInteger(in.Type) {
			if n.width = int16(in.Type.Bits()); in.Op == ir.OpConst {
				n.op = ir.OpConst
			}
			n.upperAbove = n.upperBitsAsLeaf()
		}
		if in.Op == ir.OpBuild && in.Block == ir.NoBlock { // it stands in no block, and uses its members all the same
			for _, arg := range f.SettledArgs(id(v)) {
				m.users.add(&m.nodes[arg], id(v), 0)
			}
		}
	}
	order := int32(0)
	for _, b := range m.cfg.Order {
		for v := range f.Values(b) {
			order++
			m.nodes[v].order = order
			m.countUses(v)
			if m.nodes[v].width > 0 {
				m.addOperation(v)
			}
		}
	}
}

// priceGraph follows readFunction. It prices the operations, and sums up what lies below and above each.
func (m *Matcher) priceGraph() {
	if m.stage == Early {
		m.keepOddCones()
	}
	for _, branch := range m.branches {
		m.findForks(m.f.Arg(branch, 0), m.nodes[branch].block, maxDiamondBranches)
	}
	if m.several && m.stage == Late {
		m.markAccesses()
	}
	for _, v := range m.ops {
		m.price(v)
		m.sumUp(v)
	}
	for _, v := range slices.Backward(m.ops) {
		m.handDown(v)
	}
}

// keepOddCones drops the operations that are in no cone with an odd one. A large function has only a few.
func (m *Matcher) keepOddCones() {
	for _, v := range m.ops {
		n := &m.nodes[v]
		x, y, z := &m.nodes[n.args[0]], &m.nodes[n.args[1]], &m.nodes[n.args[2]]
		n.nearOdd = x.nearOdd || y.nearOdd || z.nearOdd || m.mayBeOdd(n.op, int(max(n.width, x.width)), y.op == ir.OpConst)
	}
	for _, v := range slices.Backward(m.ops) {
		if n := &m.nodes[v]; n.nearOdd {
			for _, arg := range n.operands() {
				m.nodes[arg].nearOdd = true
			}
		}
	}
	m.ops = slices.DeleteFunc(m.ops, func(v id) bool { return !m.nodes[v].nearOdd })
}

// isInStage reports whether some cone of a node is for this stage to match.
func (m *Matcher) isInStage(n *node) bool { return m.stage == Late || n.oddBelow }

// handDown tells the operands of a node what lies above them. All its own users have done so.
func (m *Matcher) handDown(v id) {
	n := &m.nodes[v]
	if n.kindsAround |= n.kindsBelow; n.sideUses < n.uses {
		n.side = 0
	}
	for k, arg := range n.operands() {
		below, needs := &m.nodes[arg], n.side
		below.kindsAround |= n.kindsAround
		if n.op == ir.OpSelect && k > 0 {
			needs = [...]side{1: side(v), 2: -side(v)}[k]
		}
		if needs != 0 && (below.sideUses == 0 || below.side == needs) {
			below.side = needs
			below.sideUses++
		}
	}
}

func (m *Matcher) markAccesses() {
	var mark func(v id, depth int)
	mark = func(v id, depth int) {
		m.nodes[v].nearAccess, m.nodes[v].accessBelow = true, true
		for _, arg := range m.nodes[v].operands() {
			if depth > 0 {
				mark(arg, depth-1)
			}
		}
	}
	for _, v := range m.accesses {
		for _, p := range m.accessorsFor(v) {
			if hasResult := p.outputs[len(p.outputs)-1].role == resultRole; !hasResult {
				continue
			}
			for _, o := range p.outputs {
				switch o.role {
				case addressRole:
					mark(m.f.Arg(v, 0), min(len(o.form.term)-1, maxAddressDepth))
				case storedRole:
					mark(m.f.Arg(v, 1), min(len(o.form.term)-1, maxAddressDepth))
				}
			}
		}
	}
}

// maxAddressDepth is how far below an address or a stored value the other results of an access look for their operands.
const maxAddressDepth = 4

func (m *Matcher) sumUp(v id) {
	n := &m.nodes[v]
	var constant *int64
	if m.nodes[n.args[1]].op == ir.OpConst {
		constant = &m.f.Inst(n.args[1]).Aux
	}
	n.kinds = kindOf(term.Node{Op: n.op, Pred: n.pred, Flags: n.flags}, int(m.nodes[n.args[0]].width), constant)
	n.kindsBelow, n.oddBelow, n.share = n.kinds, n.odd, n.cost
	upper, source := upperBits(0), ir.None
	for _, arg := range n.operands() {
		below := &m.nodes[arg]
		if below.op == ir.OpConst {
			continue
		}
		n.kindsBelow, n.oddBelow, n.accessBelow = n.kindsBelow|below.kindsBelow, n.oddBelow || below.oddBelow, n.accessBelow || below.accessBelow
		if uses := cost(max(below.uses, 1)); below.share != 0 {
			n.share = min(n.share+(below.share+uses-1)/uses, costs.Impossible)
		}
		upper = max(upper, below.upperAbove)
		if its := cmp.Or(below.source, arg); source == ir.None {
			source = its
		} else if source != its {
			source = v
		}
	}
	if source != v {
		n.source = source
	}
	n.upperBelow = m.upperBitsAfter(n, upper)
	n.upperAbove = min(n.upperBelow, n.upperBitsAsLeaf())
}

// mayBeOdd reports whether an operation could be one that legalisation takes apart, without pricing it.
func (m *Matcher) mayBeOdd(op ir.Op, width int, byConstant bool) bool {
	return width > m.xlen || m.oddOps[op] && (!byConstant || !op.IsShift())
}

// findOddOps notes the operations that may be odd even if they fit a register.
func (t *Table) findOddOps() {
	multiplies := t.options.Machine.Cost(legal.Operation{Op: ir.OpMul, Type: ir.Int(t.xlen)}) != costs.Impossible
	for op := range ir.NumOps {
		isPlain := op == ir.OpAdd || op == ir.OpSub || op.IsBitwise() || op == ir.OpMul && multiplies
		t.oddOps[op] = op.Class() == ir.ClassInteger && !isPlain
	}
}

// mayHaveOdd reports whether that holds for some operation of the function. It is much quicker than building the graph.
func (m *Matcher) mayHaveOdd() bool {
	f := m.f
	for v := range f.Insts {
		in := &f.Insts[v]
		if class := in.Op.Class(); in.Block == ir.NoBlock || class != ir.ClassInteger && class != ir.ClassChoice {
			continue
		}
		width := in.Type.Bits()
		if in.Op == ir.OpICmp {
			width = f.Type(f.Arg(id(v), 0)).Bits()
		}
		if m.mayBeOdd(in.Op, width, in.Op.IsShift() && f.Op(f.Arg(id(v), 1)) == ir.OpConst) {
			return true
		}
	}
	return false
}

func (m *Matcher) findForks(condition id, b ir.Block, depth int) {
	n := &m.nodes[condition]
	op := m.f.Op(condition)
	joins, onlyForBranch := op == ir.OpAnd || op == ir.OpOr || op == ir.OpSelect, n.uses == 1 && n.block == b
	if depth == 0 || !joins || !onlyForBranch {
		return
	}
	n.forks = true
	for k, arg := range n.operands() {
		if k > 0 || n.op != ir.OpSelect {
			m.nodes[arg].tests++
		}
		m.findForks(arg, b, depth-1)
	}
}

func (m *Matcher) countUses(v id) {
	in, args := m.f.Inst(v), m.f.SettledArgs(v)
	for i, arg := range args {
		n := &m.nodes[arg]
		n.uses++
		m.users.add(n, v, i)
	}
	switch in.Op {
	case ir.OpBr:
		m.branches = append(m.branches, v)
		m.nodes[args[0]].tests++
	case ir.OpSelect:
		m.nodes[args[0]].tests++
	case ir.OpAdd, ir.OpPtrAdd:
		m.nodes[args[0]].summed++
		m.nodes[args[1]].summed++
	case ir.OpCall:
		for loop := m.loops.Of(in.Block); loop != ir.NoLoop && !m.calls[loop]; loop = m.loops.All[loop].Parent {
			m.calls[loop] = true
		}
	case ir.OpSExt:
		m.nodes[args[0]].signs++
	case ir.OpICmp:
		if in.Pred().IsSigned() || m.nodes[args[0]].width == wordBits {
			m.nodes[args[0]].signs++
			m.nodes[args[1]].signs++
		}
	case ir.OpZExt:
		m.nodes[args[0]].signs--
	case ir.OpLoad, ir.OpStore:
		m.nodes[args[0]].addresses++
		m.nodes[v].accessBelow = m.loadsOperand
		if in.Order == ir.NotAtomic && m.f.Type(args[0]).Space() == 0 {
			m.accesses = append(m.accesses, v)
		}
	}
}

// addOperation makes the node of an integer an operation, if a term can hold it.
func (m *Matcher) addOperation(v id) {
	f, n := m.f, &m.nodes[v]
	in, args := f.Inst(v), f.SettledArgs(v)
	op, flags := in.Op, in.Flags&(term.Promises|ir.Total)
	switch op {
	case ir.OpPhi:
		m.addDiamond(v)
		return
	case ir.OpLoad:
		if m.readsTables && f.Op(args[0]) == ir.OpPtrAdd && f.Op(f.Arg(args[0], 0)) == ir.OpGlobal {
			m.addTable(v)
		}
		return
	case ir.OpPtrAdd:
		op, flags = ir.OpAdd, 0
	case ir.OpPtrToInt, ir.OpIntToPtr:
		switch from := m.nodes[args[0]].width; {
		case from < n.width:
			op = ir.OpZExt
		case from > n.width:
			op = ir.OpTrunc
		default:
			op = copyOp
		}
	case ir.OpExtract:
		if op = f.Op(args[0]); !op.ChecksOverflow() {
			return
		}
		if args = f.Args(args[0]); in.Aux == 0 {
			op = op.Wrapping()
		}
		m.nodes[args[0]].uses++
		m.nodes[args[1]].uses++
	default:
		if term.Arity(op) <= 0 || m.nodes[args[0]].width == 0 {
			return
		}
	}
	n.op, n.pred, n.flags, n.arity = op, in.Pred(), flags, uint8(copy(n.args[:], args))
	m.ops = append(m.ops, v)
	if c, ok := f.ConstValue(n.args[1]); ok && c > 0 {
		n.findNarrow(c)
	}
}

// findNarrow notes what an operation with a constant leaves of a value. Optimisers drop a later mask on that account,
// which an instruction that takes a byte still has.
func (n *node) findNarrow(c int64) {
	active, extend := int64(n.width)-c, zeroBits
	switch n.op {
	case ir.OpAnd:
		active = int64(bits.Len64(uint64(c)))
	case ir.OpAShr:
		extend = signBits
	case ir.OpLShr:
	default:
		return
	}
	if narrow := (active + 7) &^ 7; narrow > 0 && narrow <= 16 && narrow < int64(n.width) {
		n.narrow, n.extend = uint8(narrow), extend
	}
}

// leafWidth returns how many bits of a node count when it is a leaf.
func (n *node) leafWidth() int { return cmp.Or(int(n.narrow), int(n.width)) }

// The most that may lie between a phi and the branch that it is read as a select of.
const (
	maxDiamondBranches = 4
	maxDiamondJumps    = 8
)

// addDiamond reads a phi as selects on the branches that lead to it from its dominator. Matching then looks through
// the sides, which is safe since it only ever computes their pure operations.
func (m *Matcher) addDiamond(phi id) {
	join := m.nodes[phi].block
	if len(m.cfg.Preds(join)) > maxDiamondBranches+1 || m.loops.IsHeader(join) {
		return
	}
	d := diamond{phi: phi, join: join, branches: maxDiamondBranches, jumps: maxDiamondJumps}
	d.vanishes = m.f.Blocks[join].First == phi && m.f.Op(m.f.Inst(phi).Next) != ir.OpPhi
	first := id(len(m.nodes))
	root := m.valueFrom(&d, m.cfg.Idom(join))
	if root < first {
		m.nodes = m.nodes[:first]
		return
	}
	for _, arg := range m.f.Args(phi) {
		m.nodes[arg].uses--
	}
	last := m.nodes[root]
	m.nodes = m.nodes[:root]
	n := &m.nodes[phi]
	n.op, n.args, n.arity = last.op, last.args, last.arity
	for v := first; v <= root; v++ {
		choice := v
		if v == root {
			choice = phi
		}
		m.ops = append(m.ops, choice)
		for _, arg := range m.nodes[choice].args {
			m.nodes[arg].uses++
		}
		// Either the select takes the branch's use of the condition, or the branch stays and keeps it.
		if m.nodes[m.nodes[choice].args[0]].uses--; !d.vanishes {
			m.nodes[choice].branchStays = true
		}
	}
}

type diamond struct {
	phi             id
	join            ir.Block
	branches, jumps int  // how many more it may have
	vanishes        bool // nothing else needs its branches
}

// valueFrom returns what the phi will be once the end of a block is reached, or None.
func (m *Matcher) valueFrom(d *diamond, b ir.Block) id {
	f, end := m.f, m.f.Terminator(b)
	var values [2]id
	switch f.Op(end) {
	case ir.OpBr:
		d.branches--
	case ir.OpJump:
		d.jumps--
	default:
		return ir.None
	}
	if d.branches < 0 || d.jumps < 0 {
		return ir.None
	}
	for i, succ := range f.Succs(b) {
		if succ == d.join {
			values[i] = f.PhiValue(d.phi, b)
		} else if len(m.cfg.Preds(succ)) == 1 && m.cfg.Index(succ) < m.cfg.Index(d.join) {
			d.vanishes = d.vanishes && m.isShortAndPure(succ)
			values[i] = m.valueFrom(d, succ)
		}
		if values[i] == ir.None {
			return ir.None
		}
	}
	if f.Op(end) == ir.OpJump {
		return values[0]
	}
	phi := m.nodes[d.phi]
	m.nodes = append(m.nodes, node{
		op: ir.OpSelect, arity: 3, args: [3]id{f.Arg(end, 0), values[0], values[1]},
		width: phi.width, block: d.join, order: phi.order,
	})
	return id(len(m.nodes) - 1)
}

func (m *Matcher) isShortAndPure(b ir.Block) bool {
	room := 32
	for v := range m.f.Values(b) {
		if room--; room < 0 || !m.f.Op(v).IsPure() && v != m.f.Terminator(b) {
			return false
		}
	}
	return true
}

// isValue reports whether a node is a value of the function that fits a register.
func (m *Matcher) isValue(v id) bool { return v < m.values && int(m.nodes[v].width) <= m.xlen }

// precedes reports whether a value is computed before an instruction on every path.
func (m *Matcher) precedes(v, user id) bool {
	a, b := &m.nodes[v], &m.nodes[user]
	return a.block == ir.NoBlock || a.order < b.order && m.cfg.Dominates(a.block, b.block)
}

func (m *Matcher) sameLoop(a, b id) bool {
	return m.loops.Of(m.nodes[a].block) == m.loops.Of(m.nodes[b].block)
}

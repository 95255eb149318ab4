package rvv

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/parallel"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
)

// pattern is the expression that an instruction computes in each lane.
type pattern struct {
	*form
	root ir.Value // in Lane.Func
}

type patternKey struct {
	op    ir.Op
	width int
}

// rootIndex holds instructions, a stem together, by the likely last operation in a lane.
type rootIndex struct {
	once   sync.Once
	groups [ir.NumOps][][]*isa.Instr
}

// isStandardFloat and isIntegerOperation never meet as an instruction and its root. So plain integer arithmetic is spared
// the sketches of those instructions.
func isStandardFloat(in *isa.Instr) bool { return in.Ext.Name == "zve32f" && !isOwn(in) }

func isIntegerOperation(op ir.Op) bool {
	return op.Class() == ir.ClassInteger || op == ir.OpICmp
}

// groupsWithRoot returns the stems that are likely to end in an operation, in the order of the set.
func (m *Machine) groupsWithRoot(op ir.Op) [][]*isa.Instr {
	m.otherRoots.once.Do(func() { m.findRoots(&m.otherRoots, false) })
	if isIntegerOperation(op) {
		return m.otherRoots.groups[op]
	}
	m.floatRoots.once.Do(func() { m.findRoots(&m.floatRoots, true) })
	groups := slices.Concat(m.otherRoots.groups[op], m.floatRoots.groups[op])
	slices.SortFunc(groups, func(a, b []*isa.Instr) int { return a[0].ID - b[0].ID })
	return groups
}

// findRoots sorts the primitive instructions by the last operation in a lane, so that patternsFor need read only a
// few. That operation depends neither on the width nor on the kinds of operand, so one variant of each standard stem is
// sketched, at one width. Every worker waits for this, so it runs on all cores.
func (m *Machine) findRoots(index *rootIndex, floats bool) {
	m.indexing.Do(m.index)
	var groups [][]*isa.Instr
	byStem := map[string]int{}
	for _, in := range m.set.Instrs {
		if !in.IsVector() || in.Searched() || !in.Selectable() || m.expands(in) || addressesMemory(in) || in.Operands[0].Kind != isa.VReg {
			continue
		}
		if isStandardFloat(in) != floats {
			continue
		}
		if i, known := byStem[stemOf(in)]; known && !isOwn(in) {
			groups[i] = append(groups[i], in)
			continue
		}
		if groups = append(groups, []*isa.Instr{in}); !isOwn(in) {
			byStem[stemOf(in)] = len(groups) - 1
		}
	}
	roots := make([]ir.Op, len(groups))
	_ = parallel.Each(len(groups), func(_, i int) error {
		roots[i] = m.likelyRoot(groups[i][0])
		return nil
	})
	for i, root := range roots {
		index.groups[root] = append(index.groups[root], groups[i])
	}
}

// likelyRoot is rootOf for a third of the work, except that it may give an operation in place of OpInvalid.
func (m *Machine) likelyRoot(in *isa.Instr) ir.Op {
	if isOwn(in) || in.OnlySEW() != 0 {
		return m.rootOf(in)
	}
	for _, sew := range likelyWidths {
		if lane := in.SketchLane(sew); lane != nil {
			if root := soleResult(lane); root != ir.None {
				return lane.Func.Op(root)
			}
			break
		}
	}
	return ir.OpInvalid
}

// rootOf returns the last operation in a lane of an instruction, or OpInvalid if it is not to be selected for one.
func (m *Machine) rootOf(in *isa.Instr) ir.Op {
	fm := m.someForm(in)
	if fm == nil || fm.Shape != isa.LaneWise || laneResult(fm) == ir.None {
		return ir.OpInvalid
	}
	// No expression of a program is like one that reads a CSR or a table, or that notes saturation.
	root := laneResult(fm)
	beyondOperands := slices.ContainsFunc(fm.Lane.Ports, func(p isa.Port) bool { return p.Operand < 0 })
	if !isOwn(in) && (beyondOperands || truncatesStatically(fm, root)) {
		return ir.OpInvalid
	}
	return fm.Lane.Func.Op(root)
}

// truncatesStatically reports whether a lane converts to an integer in a rounding mode of its own. QEMU 7.2 aborts
// on those instructions of V unless other float instructions happen to precede them, so conversions set frm instead.
func truncatesStatically(fm *form, root ir.Value) bool {
	lane := fm.Lane.Func
	op := lane.Op(root)
	return (op == ir.OpFPToSI || op == ir.OpFPToUI) && lane.IsConst(lane.Arg(root, 1), int64(ir.RoundTowardZero))
}

// patternsFor returns the patterns with an operation at their root, whose result has a width, or
// for a comparison whose operands have.
func (m *Machine) patternsFor(op ir.Op, width int) []pattern {
	key := patternKey{op, width}
	if known, ok := m.patterns.Load(key); ok {
		return known.([]pattern)
	}
	// Reading the forms is most of the time that a small file takes, so it runs on all cores.
	groups := m.groupsWithRoot(op)
	byGroup := make([][]pattern, len(groups))
	_ = parallel.Each(len(groups), func(_, i int) error {
		if m.rootOf(groups[i][0]) == op {
			byGroup[i] = m.patternsAmong(groups[i], key)
		}
		return nil
	})
	found := append(m.patternsAmong(m.searched, key), slices.Concat(byGroup...)...)
	m.patterns.Store(key, found)
	return found
}

func (m *Machine) patternsAmong(instrs []*isa.Instr, key patternKey) (found []pattern) {
	for _, in := range instrs {
		fm := m.form(in, max(key.width, 8))
		if fm == nil || fm.dest.bits > key.width {
			fm = m.form(in, key.width/2)
		}
		if fm != nil {
			if root := laneResult(fm); root != ir.None && fm.Shape == isa.LaneWise && fm.Lane.Func.Op(root) == key.op {
				found = append(found, pattern{fm, root})
			}
		}
	}
	return found
}

// laneResult returns the value that a form writes to a lane, if that is all that it does.
func laneResult(fm *form) ir.Value {
	if fm.Lane == nil || !fm.isPlain() {
		return ir.None
	}
	return soleResult(fm.Lane)
}

// soleResult returns the value that a lane writes, unless it branches or writes more than that and sticky flags.
func soleResult(lane *isa.Behaviour) ir.Value {
	f, result := lane.Func, ir.None
	if f.Op(f.Terminator(ir.Entry)) != ir.OpRet {
		return ir.None
	}
	for v := range f.Values(ir.Entry) {
		if f.Op(v) != ir.OpSet {
			continue
		}
		if port := lane.Ports[f.Inst(v).Aux]; port.Kind == isa.VPort && !port.Indexed {
			result = f.Arg(v, 0)
		} else if !port.Sticky {
			return ir.None
		}
	}
	return result
}

// match is a pattern laid over a program, as far as that has gone.
type match struct {
	pattern
	r        *Lowerer
	bound    [isa.MaxOperands]ir.Value
	rounding ir.Value // to put in frm, or None
	gain     int      // the operations that it saves beyond the root, less its cost
	extends  bool     // its scalars must fill their registers, by their signs
}

// wholeGain is one instruction. Smaller amounts only choose between matches that are otherwise equal.
const wholeGain = 4

// costOf returns the cost of an instruction, where a plain vector operation is one wholeGain.
func (m *Machine) costOf(in *isa.Instr) int {
	model := m.options.Costs
	return int(math.Round(wholeGain * float64(model.Of(in)) / float64(max(model.OfClass(isa.VectorClass), 1))))
}

// bestMatch returns the match for v that leaves the least to do.
func (r *Lowerer) bestMatch(v ir.Value) (best match, ok bool) {
	width := r.typeOf(v).Bits()
	if op := r.f.Op(v); op == ir.OpICmp || op == ir.OpFCmp {
		width = r.typeOf(r.f.Arg(v, 0)).Bits()
	}
	for _, p := range r.patternsFor(r.plainOp(v), width) {
		m := match{pattern: p, r: r, gain: -r.costOf(p.Instr)}
		complete := m.vector(p.root, v) && !slices.ContainsFunc(p.sources, func(s slot) bool { return m.bound[s.index] == ir.None })
		if complete && m.keepsRules() && (!ok || m.beats(&best)) {
			best, ok = m, true
		}
	}
	if m, found := r.bestMeaning(v); found && (!ok || m.gain > best.gain) {
		return m, true
	}
	return best, ok
}

// beats prefers, of two equal matches, one that can be masked: that is the ordinary instruction, where the other is
// a special one that happens to do the same, as a borrow is a comparison.
func (m *match) beats(other *match) bool {
	return m.gain > other.gain || m.gain == other.gain && m.Mask >= 0 && other.Mask < 0 && !isOwn(other.Instr)
}

func (r *Lowerer) plainOp(v ir.Value) ir.Op {
	switch op := r.f.Op(v); op {
	case ir.OpPtrAdd:
		return ir.OpAdd
	case ir.OpFMulAdd:
		return ir.OpFMA
	default:
		return op
	}
}

// shared reports whether v has other uses than the one at hand.
func (r *Lowerer) shared(v ir.Value) bool { return r.usesOf(v) > 1 }

// usesOf takes what an expansion has just added to have one use.
func (r *Lowerer) usesOf(v ir.Value) int32 {
	if int(v) >= len(r.uses) {
		return 1
	}
	return r.uses[v]
}

// port returns the port that a node of the pattern reads, or nil.
func (m *match) port(p ir.Value) *isa.Port {
	if in := m.Lane.Func.Inst(p); in.Op == ir.OpGet {
		return &m.Lane.Ports[in.Aux]
	}
	return nil
}

// leaf returns the one scalar port that a node depends on (None for a constant), or false if there
// are several or one is not scalar.
func (m *match) leaf(p ir.Value) (ir.Value, bool) {
	if port := m.port(p); port != nil {
		return p, port.Operand >= 0 && (port.Kind == isa.XPort || port.Kind == isa.FPort || port.Kind == isa.OperandPort)
	}
	only := ir.None
	for _, arg := range m.Lane.Func.Args(p) {
		leaf, ok := m.leaf(arg)
		if !ok || leaf != ir.None && only != ir.None && leaf != only {
			return ir.None, false
		}
		only = max(only, leaf)
	}
	return only, true
}

func (m *match) bind(port *isa.Port, v ir.Value) bool {
	if port.Operand < 0 || port.Layout == isa.First || m.bound[port.Operand] != ir.None && m.bound[port.Operand] != v {
		return false
	}
	m.bound[port.Operand] = v
	switch r := m.r; {
	case port.Kind == isa.XPort && r.f.Op(v) == ir.OpConst:
		m.gain--
	case port.Kind == isa.VPort && r.splatted(v) != ir.None:
		m.gain -= wholeGain
	}
	// A constant is made afresh for each use.
	if m.dest.index == port.Operand && m.r.f.Op(v) != ir.OpConst && (m.r.shared(v) || m.r.f.Inst(v).Block != m.r.b.Block) {
		m.gain -= wholeGain - 1 // it will be copied first
	}
	return true
}

// vector matches a node of the pattern with a vector of the program.
func (m *match) vector(p, v ir.Value) bool {
	r, want := m.r, m.Lane.Func.Inst(p)
	if t := r.typeOf(v); t.Bits() != want.Type.Bits() || want.Type.IsFloat() && t.Elem() != want.Type || !r.Holds(t) {
		return false
	}
	if leaf, ok := m.leaf(p); ok {
		return r.splatted(v) != ir.None && m.scalar(p, leaf, r.splatted(v))
	}
	if port := m.port(p); port != nil {
		return port.Kind == isa.VPort && m.bind(port, v)
	}
	wanted, args := m.Lane.Func.Args(p), r.f.Args(v)
	if r.plainOp(v) != want.Op || !m.roundsAlike(p, v) {
		return false
	}
	// An inner operation is saved if this is its only use, or if it is a conversion, which its other users may absorb too.
	if p != m.root && (!r.shared(v) || len(args) == 1) {
		m.gain += wholeGain
	} else if p != m.root {
		m.gain--
	}
	in, untouched := r.f.Inst(v), *m
	compares := want.Op == ir.OpICmp || want.Op == ir.OpFCmp
	if in.Sub == want.Sub && m.operands(want.Op, wanted, args) {
		return true
	}
	*m = untouched
	if mirrored := compares && in.Pred().Swapped() == want.Pred(); mirrored || want.Op.IsCommutative() {
		return m.operands(want.Op, wanted, append([]ir.Value{args[1], args[0]}, args[2:]...))
	}
	return false
}

// roundsAlike compares what a node and an instruction of the same operation hold beside operands.
func (m *match) roundsAlike(p, v ir.Value) bool {
	lane, f := m.Lane.Func, m.r.f
	want, in := lane.Inst(p), f.Inst(v)
	if !want.Has(ir.Strict) || !want.Op.Rounds() {
		return want.Aux == in.Aux && (want.Has(ir.Total) || !in.Has(ir.Total))
	}
	mode := int64(ir.RoundDynamic)
	if in.Has(ir.Strict) {
		mode = f.Inst(f.Arg(v, in.NumArgs()-1)).Aux
	} else if want.Op == ir.OpFPToSI || want.Op == ir.OpFPToUI {
		mode = int64(ir.RoundTowardZero)
	}
	own := lane.Arg(p, want.NumArgs()-1)
	if converts := want.Op == ir.OpFPToSI || want.Op == ir.OpFPToUI; converts && p == m.root && lane.IsConst(own, int64(ir.RoundDynamic)) {
		m.rounding = m.r.number(int(mode))
		return true
	}
	return lane.IsConst(own, mode)
}

func (m *match) operands(op ir.Op, wanted, args []ir.Value) bool {
	for i, arg := range args[:min(len(args), len(wanted))] {
		switch t := m.r.typeOf(arg); {
		case !t.IsVector(): // a rounding mode
		case i == 1 && (op.IsShift() || op == ir.OpRotl || op == ir.OpRotr):
			if !m.amount(wanted[i], arg) {
				return false
			}
		case !m.vector(wanted[i], arg):
			return false
		}
	}
	return true
}

// amount matches the amount of a shift, which the program keeps in range, so that the instruction
// may cut it down to any number of bits that hold that range.
func (m *match) amount(p, v ir.Value) bool {
	r, lane := m.r, m.Lane.Func
	width, inner := r.typeOf(v).Bits(), p
	seen := r.word.Bits() // how many low bits of a scalar register count
	for {
		in := lane.Inst(inner)
		masks := in.Op == ir.OpAnd && lane.Op(lane.Arg(inner, 1)) == ir.OpConst && ^lane.Inst(lane.Arg(inner, 1)).Aux&int64(width-1) == 0
		truncates := in.Op == ir.OpTrunc && 1<<min(in.Type.Bits(), 8) >= width
		if !masks && !truncates && in.Op != ir.OpZExt && in.Op != ir.OpSExt {
			break
		}
		if seen = min(seen, in.Type.Bits()); masks {
			seen = min(seen, bits.Len64(uint64(lane.Inst(lane.Arg(inner, 1)).Aux)))
		}
		if inner = lane.Arg(inner, 0); in.Op == ir.OpSExt && lane.Type(inner).Bits() < 8 {
			return m.vector(p, v)
		}
	}
	port, scalar := m.port(inner), r.splatted(v)
	switch {
	case port == nil:
		return m.vector(p, v)
	case port.Kind == isa.XPort:
		// A narrow scalar has garbage above its width.
		return scalar != ir.None && seen <= width && m.bind(port, scalar)
	case port.Kind == isa.OperandPort:
		return r.f.Op(scalar) == ir.OpConst && m.Instr.Operands[port.Operand].Fits(r.f.Inst(scalar).Aux) && m.bind(port, scalar)
	case r.f.Op(v) == ir.OpZExt && port.Type.Bits() < width:
		v = r.f.Arg(v, 0)
	}
	return m.vector(inner, v)
}

// scalar matches a node that is the same in every lane with the scalar of a splat.
func (m *match) scalar(p, leaf, s ir.Value) bool {
	f, lane := m.r.f, m.Lane.Func
	if f.Op(s) == ir.OpConst && (leaf == ir.None || m.port(leaf).Kind != isa.FPort) {
		return m.constant(p, leaf, s)
	}
	want, t := lane.Inst(p), f.Type(s)
	switch {
	case leaf == ir.None || m.port(leaf).Kind == isa.OperandPort || t.IsFloat() != want.Type.IsFloat():
		return false
	case p == leaf:
		return m.bind(m.port(leaf), s)
	case lane.Arg(p, 0) == leaf && (want.Op == ir.OpTrunc || want.Op == ir.OpSExt && m.r.fitsWord(s)):
		return m.bind(m.port(leaf), s)
	case f.Op(s) == ir.OpZExt && want.Op == ir.OpAnd && lane.Arg(p, 0) == leaf:
		narrow := f.Arg(s, 0)
		return lane.IsConst(lane.Arg(p, 1), int64(ir.LowMask(f.Type(narrow).Bits()))) && m.r.fitsWord(narrow) && m.bind(m.port(leaf), narrow)
	}
	return f.Op(s) == want.Op && want.NumArgs() == 1 && f.Type(f.Arg(s, 0)) == lane.Type(lane.Arg(p, 0)) &&
		m.scalar(lane.Arg(p, 0), leaf, f.Arg(s, 0))
}

// constant tries the constant itself as the value of the leaf, and sees whether the node gives it.
func (m *match) constant(p, leaf, s ir.Value) bool {
	want, _ := eval.Const(m.r.f, s)
	var given bitvec.Vec
	if leaf != ir.None {
		given = want.SExt(m.Lane.Func.Type(leaf).Bits())
	}
	if got, ok := m.evaluate(p, given); !ok || !got.Equal(want) {
		return false
	}
	if leaf == ir.None {
		return true
	}
	port, value := m.port(leaf), given.Int64()
	if operand := m.Instr.Operands[port.Operand]; port.Kind == isa.OperandPort {
		if !operand.Signed {
			value = int64(given.Uint64())
		}
		if operand.Kind != isa.Imm || !operand.Fits(value) {
			return false
		}
	}
	return m.bind(port, m.r.f.Const(m.r.word, value))
}

func (m *match) evaluate(p ir.Value, leaf bitvec.Vec) (bitvec.Vec, bool) {
	lane := m.Lane.Func
	if lane.Op(p) == ir.OpGet {
		return leaf, true
	}
	if value, ok := eval.Const(lane, p); ok {
		return value, true
	}
	var args []bitvec.Vec
	for _, arg := range lane.Args(p) {
		value, ok := m.evaluate(arg, leaf)
		if !ok {
			return value, false
		}
		args = append(args, value)
	}
	result, ok := eval.Inst(lane, p, args...)
	return result.Value, ok
}

// keepsRules reports whether the immediates of a complete match are ones that the instruction allows together.
func (m *match) keepsRules() bool {
	var values isa.Values
	for _, s := range m.sources {
		values[s.index], _ = m.r.f.ConstValue(m.bound[s.index])
	}
	return !isOwn(m.Instr) || m.brokenRule(&values) == ""
}

// emit adds the instruction of a complete match.
func (m *match) emit(t ir.Type, c control) ir.Value {
	sources := make([]ir.Value, len(m.sources))
	for i, s := range m.sources {
		if sources[i] = m.bound[s.index]; m.extends && s.Kind == isa.XReg {
			sources[i] = m.r.resize(m.r.word, sources[i], true)
		}
	}
	if c.rounding = m.rounding; m.accumulates {
		c.old = m.bound[m.dest.index]
	}
	return m.r.emitForm(m.form, t, c, sources)
}

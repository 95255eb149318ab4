package riscv

import (
	"math/bits"
	"strings"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/emit"
	"rivet/internal/codegen/mir"
	"rivet/internal/codegen/rvv"
	"rivet/internal/isa"
)

// Each vector instruction needs only some of vl and vtype. A forward dataflow finds what is known of
// them on entry to each block, and a vsetvli goes where that falls short, unless the one before it
// in the block can be changed to serve both. This runs before allocation, where a length is one
// virtual register or a constant.

// The flags of vector instructions. They take the highest bits, away from those in generate.go.
const (
	// configured marks an instruction whose Aux is an rvv.Config and whose last operand is a length.
	configured mir.Flags = 1 << (31 - iota)
	// copiesVectors marks a move of whole registers, which needs only that vtype is valid.
	copiesVectors
)

// vectorLength is a requested length: a register, or else a constant.
type vectorLength struct {
	reg   mir.Reg
	value int64
}

func (l vectorLength) isPositive() bool { return l.reg == zero && l.value != 0 }

// knowledge is how much a vectorState says. It only falls as paths meet.
type knowledge uint8

const (
	unreached knowledge = iota
	knownFully
	knownLength // vl and the ratio of SEW to LMUL
	knownNothing
)

// vectorState is what vl and vtype hold.
type vectorState struct {
	known   knowledge
	vtype   isa.VType
	length  vectorLength
	granted mir.Reg // holds vl, if not zero
}

func (s vectorState) hasLength(length vectorLength, vtype isa.VType) bool {
	return s.known < knownNothing && rvv.LogRatio(s.vtype) == rvv.LogRatio(vtype) &&
		(s.length == length || s.granted != zero && s.granted == length.reg)
}

func (s vectorState) meet(t vectorState) vectorState {
	switch {
	case s.known == unreached:
		return t
	case t.known == unreached:
		return s
	case t.known == knownNothing || s.length != t.length || !s.hasLength(t.length, t.vtype):
		return vectorState{known: knownNothing}
	}
	if s.known = max(s.known, t.known); s.vtype != t.vtype {
		s.known = knownLength
	}
	if s.granted != t.granted {
		s.granted = zero
	}
	return s
}

// vectorDemand is what one instruction needs.
type vectorDemand struct {
	rvv.Config
	length vectorLength
}

const policies = isa.TailAgnostic | isa.MaskAgnostic

// suitsLength reports whether vl will do for an instruction.
func (s vectorState) suitsLength(d vectorDemand) bool {
	switch {
	case s.known == knownNothing:
		return false
	case d.Needs&rvv.NeedLength != 0:
		return s.hasLength(d.length, d.VType)
	}
	return d.Needs&rvv.NeedAnyLength == 0 || s.length == d.length || s.length.isPositive() && d.length.isPositive()
}

// suitsType reports whether the width and the policies will do. Undisturbed always does.
func (s vectorState) suitsType(d vectorDemand) bool {
	if s.known != knownFully {
		return d.Needs&rvv.NeedSEW == 0 && d.VType&policies == policies
	}
	return (d.Needs&rvv.NeedSEW == 0 || s.vtype.SEW() == d.VType.SEW()) && s.vtype&policies&^d.VType == 0
}

// configurer places vsetvli instructions.
type configurer struct {
	*Backend
	graph          mir.Graph
	entries, exits []vectorState
	wanted         []vectorDemand // at the end of a block, for the loop that follows; Needs is 0 for none
	queued         []bool
	queue          []mir.Block

	// These describe the walk through one block.
	commit bool
	state  vectorState
	last   mir.Inst  // the latest vsetvli, if commit is set
	open   bool      // there is one in this block
	used   rvv.Needs // what depends on it
}

func (c *configurer) configure(w *Backend) {
	c.Backend = w
	c.graph.Build(w.code)
	c.wanted = reuse.Zeroed(c.wanted, len(w.code.Blocks))
	if c.solve(); w.optimize && c.anticipate() {
		c.solve()
	}
	c.commit = true
	for _, b := range w.code.Layout {
		c.walk(b)
	}
}

// propagate visits every block, and again the successors of each whose visit reports a change.
func (c *configurer) propagate(visit func(mir.Block) bool) {
	c.queue, c.queued = append(c.queue[:0], c.code.Layout...), reuse.Zeroed(c.queued, len(c.code.Blocks))
	for _, b := range c.queue {
		c.queued[b] = true
	}
	for next := 0; next < len(c.queue); next++ {
		b := c.queue[next]
		if c.queued[b] = false; !visit(b) {
			continue
		}
		for _, succ := range c.graph.Succs(b) {
			if !c.queued[succ] {
				c.queued[succ], c.queue = true, append(c.queue, succ)
			}
		}
	}
}

func (c *configurer) solve() {
	c.entries, c.exits = reuse.Zeroed(c.entries, len(c.code.Blocks)), reuse.Zeroed(c.exits, len(c.code.Blocks))
	c.entries[c.code.Layout[0]].known, c.commit = knownNothing, false
	c.propagate(func(b mir.Block) bool {
		for _, pred := range c.graph.Preds(b) {
			c.entries[b] = c.entries[b].meet(c.exits[pred])
		}
		if c.entries[b].known == unreached {
			return false
		}
		before := c.exits[b]
		c.exits[b] = c.walk(b)
		return c.exits[b] != before
	})
}

// anticipate asks, before each loop that would set the same state every time round, for that state.
func (c *configurer) anticipate() (asked bool) {
	for _, b := range c.code.Layout {
		preds := c.graph.Preds(b)
		if len(preds) != 2 || c.entries[b].known == knownFully {
			continue
		}
		before, latch := preds[0], preds[1]
		if c.code.Blocks[before].Freq > c.code.Blocks[latch].Freq {
			before, latch = latch, before
		}
		s := c.exits[latch]
		d, ok := c.firstDemand(b)
		if !ok || s.known != knownFully || s.length.reg != zero || !s.suitsLength(d) || !s.suitsType(d) ||
			len(c.graph.Succs(before)) != 1 && 2*c.code.Blocks[before].Freq > c.code.Blocks[b].Freq {
			continue
		}
		c.wanted[before] = vectorDemand{rvv.Config{VType: s.vtype, Needs: rvv.NeedLength | rvv.NeedRatio | rvv.NeedSEW}, s.length}
		asked = true
	}
	return asked
}

func (c *configurer) firstDemand(b mir.Block) (vectorDemand, bool) {
	for i := range c.code.In(b) {
		if d := &c.code.Insts[i]; c.forgets(d) || d.Op == c.named("vsetvli") {
			break
		} else if d.Is(configured) && c.demandOf(i).Needs != 0 {
			return c.demandOf(i), true
		}
	}
	return vectorDemand{}, false
}

// forgets reports whether an instruction may leave anything in vl and vtype.
func (c *configurer) forgets(d *mir.InstData) bool { return d.Is(mir.Call) || d.Op == emit.InlineAsm }

func (c *configurer) demandOf(i mir.Inst) vectorDemand {
	operands := c.code.Operands(i)
	d, length := vectorDemand{Config: rvv.UnpackConfig(c.code.Insts[i].Aux)}, operands[len(operands)-1]
	if length.Kind == mir.KindReg {
		d.length.reg = length.Reg()
	} else {
		d.length.value = length.Imm
	}
	return d
}

// walk returns the state at the end of a block, and if commit is set makes the block's vsetvli.
func (c *configurer) walk(b mir.Block) vectorState {
	code, explicit := c.code, c.named("vsetvli")
	if c.state, c.open = c.entries[b], false; c.state.known == unreached {
		c.state.known = knownNothing
	}
	end := code.FirstTerminator(b)
	for i := range code.In(b) {
		if i == end {
			c.satisfy(c.wanted[b], code.Before(i))
		}
		switch d := &code.Insts[i]; {
		case c.forgets(d):
			c.state, c.open = vectorState{known: knownNothing}, false
		case !d.Is(configured):
		case d.Op == explicit:
			demand := c.demandOf(i)
			if c.set(code.Before(i), code.Operands(i)[0].Reg(), demand.length, demand.VType); c.commit {
				code.Remove(i)
			}
		default:
			c.use(i)
		}
	}
	return c.state
}

func (c *configurer) use(i mir.Inst) {
	demand := c.demandOf(i)
	if c.satisfy(demand, c.code.Before(i)); demand.Shortens {
		c.state, c.open = vectorState{known: knownNothing}, false
	}
	if operands := c.code.Operands(i); c.commit {
		c.code.SetOperands(i, operands[:len(operands)-1]...)
		c.code.Insts[i].Flags, c.code.Insts[i].Aux = c.code.Insts[i].Flags&^configured, 0
	}
}

func (c *configurer) satisfy(d vectorDemand, b mir.Builder) {
	if d.Needs == 0 {
		return
	}
	vtype, keeps := d.VType, c.state.suitsLength(d)
	if log := bits.TrailingZeros(uint(vtype.SEW())) - rvv.LogRatio(c.state.vtype); keeps && d.Needs&rvv.NeedRatio == 0 {
		// Any LMUL will do, so take the one that keeps vl, if there is one.
		if keeps = log <= 3; keeps {
			vtype = isa.MakeVType(vtype.SEW(), log) | vtype&policies
		}
	}
	switch {
	case c.state.suitsLength(d) && c.state.suitsType(d):
	case !keeps:
		if d.Needs&(rvv.NeedLength|rvv.NeedAnyLength) == 0 {
			d.length = vectorLength{value: 1}
		}
		if c.open && c.used == rvv.NeedSEW && c.state.granted == zero && c.state.vtype.SEW() == vtype.SEW() && d.length.reg == zero {
			c.replaceLast(d.length, vtype)
		} else {
			c.set(b, zero, d.length, vtype)
		}
	case c.open && (c.used&rvv.NeedSEW == 0 || d.Needs&rvv.NeedSEW == 0 || vtype.SEW() == c.state.vtype.SEW()):
		if d.Needs&rvv.NeedSEW == 0 {
			vtype = c.state.vtype&^policies | vtype&policies
		}
		if c.state.vtype = vtype &^ (policies &^ c.state.vtype); c.commit {
			c.code.Operands(c.last)[2].Imm = int64(c.state.vtype)
		}
	default:
		c.state.known, c.state.vtype = knownFully, vtype
		c.emit(b, "vsetvli", zero, mir.Use(zero))
	}
	c.used |= d.Needs
}

// replaceLast changes the length of the last vsetvli, of which only the element width has been used.
func (c *configurer) replaceLast(length vectorLength, vtype isa.VType) {
	last := c.last
	if c.commit {
		defer c.code.Remove(last)
	} else {
		last = mir.NoInst
	}
	c.set(c.code.Before(last), zero, length, vtype)
	c.used = rvv.NeedSEW
}

// longestImmediateLength is the most that vsetivli can ask for.
const longestImmediateLength = 31

// set makes a vsetvli that asks for a length, and leaves vl in result.
func (c *configurer) set(b mir.Builder, result mir.Reg, length vectorLength, vtype isa.VType) {
	c.state = vectorState{known: knownFully, vtype: vtype, length: length, granted: result}
	switch requested := length.reg; {
	case !c.commit:
		c.emit(b, "", result, mir.Operand{})
	case requested != zero:
		c.emit(b, "vsetvli", result, mir.Use(requested))
	case length.value == rvv.WholeLength:
		if result == zero {
			result = c.code.NewReg(classX) // with x0 on both sides, it would keep vl instead
		}
		c.emit(b, "vsetvli", result, mir.Use(zero))
	case uint64(length.value) <= longestImmediateLength:
		c.emit(b, "vsetivli", result, mir.Imm(length.value))
	default:
		requested = c.code.NewReg(classX)
		b.EmitWith(emit.LoadImmediate, mir.Remat, mir.Def(requested), mir.Imm(length.value))
		c.emit(b, "vsetvli", result, mir.Use(requested))
	}
}

func (c *configurer) emit(b mir.Builder, mnemonic string, result mir.Reg, length mir.Operand) {
	if c.open, c.used = true, 0; c.commit {
		c.last = b.EmitWith(c.named(mnemonic), mir.SideEffects, mir.Def(result), length, mir.Imm(int64(c.state.vtype)))
	}
}

// validateCopies puts a vsetvli before each copy of vector registers that may run with vill set,
// as after a system call. No other instruction can rely on vl or vtype there.
func (c *configurer) validateCopies(w *Backend) {
	code, set, setImmediate := w.code, w.named("vsetvli"), w.named("vsetivli")
	c.exits = reuse.Zeroed(c.exits, len(code.Blocks))
	walk := func(b mir.Block, commit bool) bool {
		doubtful := b == code.Layout[0]
		for _, pred := range c.graph.Preds(b) {
			doubtful = doubtful || c.exits[pred].known == knownNothing
		}
		for i := code.Blocks[b].First; i != mir.NoInst; i = code.Insts[i].Next {
			d := code.Insts[i]
			if doubtful && commit && d.Is(copiesVectors) {
				next := i
				for code.Insts[next].Is(copiesVectors) {
					next = code.Insts[next].Next
				}
				if op := code.Insts[next].Op; op == set || op == setImmediate {
					code.Move(next, b, i)
				} else {
					code.Before(i).EmitWith(setImmediate, mir.SideEffects, mir.Def(zero), mir.Imm(0), mir.Imm(int64(policies)))
				}
			}
			switch text := w.assemblyText(&d); {
			case d.Is(copiesVectors), d.Op == set, d.Op == setImmediate, strings.Contains(text, "vset"):
				doubtful = false // assembly may have set vl for its next statement, too
			case d.Is(mir.Call), strings.Contains(text, "call"):
				doubtful = true
			}
		}
		changed := doubtful && c.exits[b].known != knownNothing
		if changed {
			c.exits[b].known = knownNothing
		}
		return changed
	}
	c.propagate(func(b mir.Block) bool { return walk(b, false) })
	for _, b := range code.Layout {
		walk(b, true)
	}
}

// assemblyText returns the text of inline assembly in lower case, and "" for any other instruction.
func (w *Backend) assemblyText(d *mir.InstData) string {
	if d.Op != emit.InlineAsm || d.Aux == 0 {
		return ""
	}
	statement := w.f.Inst(w.generator.asms[d.Aux-1].inst)
	return strings.ToLower(w.f.Calls[statement.Aux].Asm.Text)
}

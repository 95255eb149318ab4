package core

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"rivet/internal/isa"
	"rivet/internal/isa/bundled"
	"rivet/internal/isa/formula"
)

// Model is a core with the instructions that it runs. It is safe for concurrent use.
type Model struct {
	*Core
	Set *isa.Set
	// Control is what branches and jumps usually cost.
	Control Control

	logicDepth LogicDepth
	timings    []atomic.Pointer[Timing] // by Instr.ID
	straddle   *formula.Formula         // or nil
	seen       uint64                   // the variables that any rule names
	// lead is how many cycles before its start any instruction reads a register, at most.
	lead int
	// drains is Attachment.Drains, or 0 if no instruction is attached.
	drains uint8
}

// LogicDepth returns the gates on the longest path through a custom instruction's hardware, or 0 if
// that is not known.
type LogicDepth func(*isa.Instr) int

// Bind returns the model for a set of instructions. It does little until it is asked.
// Without a depth, an instruction that declares no cost has a cost of 1; hardware.Bind gives the true one.
func (c *Core) Bind(set *isa.Set, depth LogicDepth) *Model {
	m := &Model{Core: c, Set: set, logicDepth: depth, timings: make([]atomic.Pointer[Timing], len(set.Instrs))}
	for _, r := range c.rules {
		m.seen |= r.formula.Uses()
		if r.line.Text == "reads" {
			m.lead = max(m.lead, -int(r.formula.Value))
		}
	}
	if r := c.find("straddle", subject{}); r != nil {
		m.straddle = r.formula
	}
	if c.Attachment.Drains > 0 && slices.ContainsFunc(set.Extensions, isAttached) {
		m.drains = uint8(c.Attachment.Drains)
	}
	m.Control = m.control()
	return m
}

// Timing is how long an instruction takes on a core. Times count from the cycle in which it starts.
// Operands are those of the uncompressed instruction. Nobody may change it.
type Timing struct {
	Class isa.Class
	// Cycles is when the next instruction can start, with Varies and all stalls left out.
	Cycles int
	// Varies, if not nil, gives the further cycles that depend on two registers' values. Its variables
	// 0 and 1 are the integer registers that Sources names (or -1 for a zero), sign-extended.
	Varies  *formula.Formula
	Sources [2]int
	// Usual is Cycles, plus Varies on usual operands. It is what the compiler counts.
	Usual int
	// Work is the cycles that a custom instruction's own hardware has: Cycles, less what the core spends on ports, on
	// its interface, on memory and on jumps.
	Work int

	// Latency is when a result can be read, again without Varies. Late holds the written operands that
	// it applies to; the others, such as a load's stepped pointer, can be read after Cycles.
	Latency int
	Late    uint8
	// Reads is when each operand is read: -1 is a cycle early, as by a jump from the decode stage.
	Reads [isa.MaxOperands]int8

	penalty *formula.Formula // or nil
}

// Ready returns when a written operand can be read.
func (t *Timing) Ready(operand int) int {
	if t.Late>>operand&1 != 0 {
		return t.Latency
	}
	return t.Cycles
}

// Stall returns the cycles that the instruction right after t waits to read one of t's results.
func (t *Timing) Stall(result int, next *Timing, operand int) int {
	return max(t.Ready(result)-t.Cycles-int(next.Reads[operand]), 0)
}

// Cost returns the cycles that the compiler counts for an instruction, stalls aside.
func (m *Model) Cost(in *isa.Instr) int { return m.Timing(in).Usual }

// Timing returns an instruction's timing, which it works out when first asked.
func (m *Model) Timing(in *isa.Instr) *Timing {
	t := m.timings[in.ID].Load()
	if t == nil {
		t = m.derive(in)
		m.timings[in.ID].Store(t)
	}
	return t
}

// ClassTiming returns the timing of a standard instruction of a class that no rule names, for
// estimates that are made before instructions are chosen. All its operands are read at 0.
func (m *Model) ClassTiming(class isa.Class) *Timing {
	return m.time(subject{class: class}, 1, 1, 0)
}

// LogicCycles returns the cycles that logic of some depth needs.
func (c *Core) LogicCycles(depth int) int {
	if c.Depth == 0 {
		return 1
	}
	return max((depth+c.Depth-1)/c.Depth, 1)
}

// ExtraCycles returns what the attachment adds to a custom instruction that reads and writes so many
// integer registers.
func (a Attachment) ExtraCycles(reads, writes int) int {
	beyond := func(used, ports int) int {
		if ports == 0 {
			return 0
		}
		return max(used-ports, 0)
	}
	return a.Adds + beyond(reads, a.Reads) + beyond(writes, a.Writes)
}

// Estimate returns the timing that a custom instruction would have if it were described without a cost.
func (m *Model) Estimate(class isa.Class, depth, accesses, reads, writes int) *Timing {
	return m.timeCustom(subject{class: class, custom: true}, m.LogicCycles(depth), accesses, reads, writes)
}

func (m *Model) derive(written *isa.Instr) *Timing {
	in, cost := written, written.Cost
	if in.Expands != nil {
		in = in.Expands.Instr
	}
	it := subject{class: in.Class(), mnemonic: in.Mnemonic, custom: isAttached(in.Ext), ownTime: in.CostDeclared}
	if in.IsVector() {
		return m.time(it, cost, 0, 0)
	}
	s := in.Summary()
	var t *Timing
	if it.custom {
		if !in.CostDeclared && in.Ext.User && m.Depth != 0 && m.logicDepth != nil {
			cost = m.LogicCycles(m.logicDepth(in))
		}
		t = m.timeCustom(it, cost, s.Accesses, countIntegers(s.Inputs), countIntegers(s.Results))
	} else {
		t = m.time(it, cost, s.Accesses, 0)
	}
	if it.class == isa.LoadClass {
		t.Late = s.Loaded
	}
	sources := t.Sources[:0]
	for _, slot := range s.Inputs {
		if slot.Kind == isa.XReg && len(sources) < cap(sources) {
			sources = append(sources, slot.Index)
		}
	}
	m.timeReads(t, it, s)
	return t
}

// isAttached reports whether an extension is one that the core does not have by itself. A user's copy
// of a standard extension, perhaps with other costs, still describes the core's own instructions.
func isAttached(e *isa.Extension) bool {
	return e.Custom() && (e.Name[0] == 'x' || !bundled.Has(e.Name))
}

func countIntegers(slots []isa.Slot) (n int) {
	for _, slot := range slots {
		if slot.Kind == isa.XReg {
			n++
		}
	}
	return n
}

// timeCustom times an instruction by the core's attachment. Behind an interface it has hardware of its
// own, so the time of the core's multiplier or divider says nothing about it.
func (m *Model) timeCustom(it subject, cost, accesses, reads, writes int) *Timing {
	extra := m.Attachment.ExtraCycles(reads, writes)
	if m.Attachment.Interface == Plain || accesses > 0 || isControl(it.class) {
		return m.time(it, cost, accesses, extra)
	}
	if r := m.find("cycles", it); r != nil && (r.who.custom || r.who.names(it.mnemonic)) {
		return m.time(it, cost, accesses, 0)
	}
	t := &Timing{Class: it.class, Cycles: cost + extra, Usual: cost + extra, Work: cost, Sources: [2]int{-1, -1}}
	it.ownTime = true
	m.timeResults(t, it, &variables{varXLEN: int64(m.Set.XLEN), varCost: int64(cost)})
	return t
}

func isControl(class isa.Class) bool {
	return class == isa.BranchClass || class == isa.JumpClass || class == isa.IndirectJumpClass
}

func (m *Model) time(it subject, cost, accesses, extra int) *Timing {
	t := &Timing{Class: it.class, Work: cost, Sources: [2]int{-1, -1}}
	v := variables{varXLEN: int64(m.Set.XLEN), varCost: int64(cost), varAccesses: int64(accesses)}
	cycles := formula.Number(int64(cost))
	if r := m.find("cycles", it); r != nil {
		cycles = r.formula
		// A class's time is that of the standard instructions. Deeper logic cannot be quicker than its cost.
		if r.who.classes[it.class] && !r.who.names(it.mnemonic) {
			cycles = formula.Apply(formula.Max, cycles, formula.Var(varCost))
		}
		cycles = cycles.Given(v[:], operandVariables)
	}
	if cycles.Op == formula.Constant {
		t.Cycles = clamp(cycles.Value) + extra
		t.Usual = t.Cycles
		if accesses == 0 && !isControl(it.class) {
			t.Work = t.Cycles - extra
		}
	} else {
		t.Cycles = 1 + extra
		beyond := formula.Apply(formula.Max, formula.Apply("-", cycles, formula.Number(1)), formula.Number(0))
		t.Varies = formula.Apply(formula.Min, beyond, formula.Number(MaxCycles))
		t.Usual = t.Cycles + usually(t.Varies)
	}
	// A cost says how long the work takes. When its result is forwarded, and what a jump loses, is still the pipeline's matter.
	it.ownTime = it.ownTime && !isControl(it.class) && accesses == 0
	m.timeResults(t, it, &v)
	if r := m.find("penalty", it); r != nil && (isControl(it.class) || it.class == isa.SystemClass) {
		t.penalty = r.formula
	}
	return t
}

func (m *Model) timeResults(t *Timing, it subject, v *variables) {
	t.Latency, t.Late = t.Cycles, 1<<isa.MaxOperands-1
	if r := m.find("latency", it); r != nil {
		v[varCycles] = int64(t.Cycles)
		t.Latency = max(clamp(r.formula.Eval(v[:])), t.Cycles)
	}
}

// timeReads applies the `reads` rules in order. An operand with two roles is read for the earlier need.
func (m *Model) timeReads(t *Timing, it subject, s *isa.Summary) {
	it.ownTime = false
	for _, r := range m.rules {
		if r.line.Text != "reads" || !r.who.covers(it) {
			continue
		}
		operands := s.Read
		switch r.line.Role.Text {
		case "address":
			operands &= s.Address
		case "target":
			operands &= s.Target
		case "data":
			operands &= s.Stored &^ s.Address
		}
		for ; operands != 0; operands &= operands - 1 {
			t.Reads[bits.TrailingZeros8(operands)] = int8(r.formula.Value)
		}
	}
}

func clamp(cycles int64) int { return int(min(max(cycles, 0), MaxCycles)) }

// usually averages a formula over operands as programs have them: most divisors are short.
func usually(varies *formula.Formula) int {
	samples := [][]int64{{1000, 3}, {123456, 10}, {0x12345678, 1000}, {0x7654321, 0x10001}}
	sum := int64(0)
	for _, operands := range samples {
		sum += varies.Eval(operands)
	}
	return int(sum) / len(samples)
}

package check

import (
	"fmt"
	"math"
	"slices"

	"rivet/internal/isa/declare"
	"rivet/internal/isa/formula"
	"rivet/internal/isa/lower"
	"rivet/internal/isa/model"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa/syntax"
)

// trial runs one `test` line.
type trial struct {
	in   *declare.Instr
	test *syntax.Test
	l    lower.Evaluator // evaluates the constants
	m    *testMachine
}

// cell is something that a test can set and inspect. A vector register has a cell for each element.
type cell struct {
	t   declare.Type
	get func() bitvec.Vec
	set func(bitvec.Vec)
}

// TestLine panics with a diagnostic if the test fails. It returns how many tests it ran: none if
// the test is for the other register width.
func TestLine(in *declare.Instr, test *syntax.Test) int {
	t := &trial{in: in, test: test, l: lower.NewEvaluator(in), m: newTestMachine(&in.Instr)}
	if xlen, ok := t.setting("xlen", 32, 64); ok && xlen != in.Set().XLEN {
		if only := fmt.Sprint("rv", in.Set().XLEN); slices.Contains(in.Ext.Requires, only) && in.Scope.Audit != nil {
			in.Scope.Audit.Report(test.Source.Warningf(test.Offset, "this test never runs, since %s requires %s", in.Ext.Name, only))
		}
		return 0
	}
	if t.m.behaviour = in.Behaviour(); in.IsVector() {
		t.configureVector()
	}
	t.chooseOperands()
	for _, b := range test.Before {
		if !t.isSetting(b.Place) {
			t.each(b, false, func(_ string, c cell, value bitvec.Vec) { c.set(value) })
		}
	}
	if err := t.m.run(); err != nil {
		panic(test.Errorf("the test cannot run: %v", err))
	}
	expectsTrap := false
	var wrong []string
	for _, b := range test.After {
		expectsTrap = expectsTrap || t.l.IsBuiltin(b.Place, "trap")
		t.each(b, true, func(name string, c cell, want bitvec.Vec) {
			if got := c.get(); !got.Equal(want) {
				wrong = append(wrong, fmt.Sprintf("%s is %s, but the test expects %s", name, show(c.t, got), show(c.t, want)))
			}
		})
	}
	switch {
	case t.m.trapped && !expectsTrap:
		wrong = []string{fmt.Sprintf("it traps with cause %d", t.m.cause.Uint64())}
	case !t.m.trapped && expectsTrap:
		wrong = []string{"it does not trap"}
	case wrong == nil:
		return 1
	}
	d := test.Errorf("the test of %s fails on RV%d: %s", in.Mnemonic, in.Set().XLEN, wrong[0])
	for _, more := range wrong[1:min(len(wrong), 8)] {
		d = d.Notef("%s", more)
	}
	panic(d)
}

func show(t declare.Type, v bitvec.Vec) string {
	switch {
	case t.Float():
		wide := v
		if t.Bits < 64 {
			result, _ := eval.Scalar(&ir.Inst{Op: ir.OpFPExt, Type: ir.F64}, t.IR(), v) // f16 and f32 are always evaluated
			wide = result.Value
		}
		return fmt.Sprintf("%v (%#x)", math.Float64frombits(wide.Uint64()), v.Big())
	case v.BitLen() <= 3:
		return v.Big().String()
	case v.IsNegative() && (t.Signed() || t.Bits >= 32):
		return fmt.Sprintf("%s (%#x)", v.SignedBig(), v.Big())
	}
	return fmt.Sprintf("%s (%#x)", v.Big(), v.Big())
}

// isSetting reports whether a binding was taken before the machine's registers were set.
func (t *trial) isSetting(e *syntax.Expr) bool {
	if i := t.in.OperandIndex(t.l.Substitute(e).Text); i >= 0 {
		return !t.in.Operands[i].Kind.IsRegister()
	}
	return t.l.IsBuiltin(e, "xlen") || t.in.IsVector() && (t.l.IsBuiltin(e, "sew") || t.l.IsBuiltin(e, "vlen"))
}

func (t *trial) setting(name string, least, most int) (int, bool) {
	for _, b := range t.test.Before {
		if t.l.IsBuiltin(b.Place, name) {
			n := t.l.Position(b.Value, name, most)
			if n < least || name != "vl" && n&(n-1) != 0 {
				panic(b.Value.Start().Errorf("%s is a power of two from %d to %d", name, least, most))
			}
			return n, true
		}
	}
	return 0, false
}

// configureVector picks SEW, vl and VLEN. LMUL is 1, and vl is the length of the longest list
// unless the test gives it.
func (t *trial) configureVector() {
	m := t.m
	sew, given := t.setting("sew", 8, 64)
	for _, usual := range [...]int{32, 64, 16, 8} {
		if !given && m.vector == nil {
			m.vector = t.in.Vector(usual)
		}
	}
	if given {
		if m.vector = t.in.Vector(sew); m.vector == nil {
			panic(t.test.Errorf("%s is illegal with sew = %d", t.in.Mnemonic, sew))
		}
	}
	longest := 0
	for _, b := range append(t.test.Before[:len(t.test.Before):len(t.test.Before)], t.test.After...) {
		if b.Value.Kind == syntax.List {
			longest = max(longest, len(b.Value.Args))
		}
	}
	vl, given := t.setting("vl", 0, 512)
	if !given {
		vl = min(longest, 512)
	}
	vlen, given := t.setting("vlen", 128, 1<<15)
	for vlen = max(vlen, 128); !given && vlen < max(vl, min(longest, 512))*m.vector.SEW; {
		vlen *= 2
	}
	if vl*m.vector.SEW > vlen {
		panic(t.test.Errorf("%d elements of %d bits do not fit in vlen = %d", vl, m.vector.SEW, vlen))
	}
	m.configure(vl, vlen)
	t.l.UseVector(m.vector)
}

// chooseOperands gives immediates their values, and finds registers that are apart and obey the rules.
func (t *trial) chooseOperands() {
	values, operands := &t.m.values, t.in.Operands
	for i, o := range operands {
		values[i] = o.Bias
		if o.Optional {
			values[i] = o.Default
		}
	}
	for _, b := range t.test.Before {
		name := t.l.Substitute(b.Place).Text
		if i := t.in.OperandIndex(name); i >= 0 && !operands[i].Kind.IsRegister() {
			values[i] = t.immediate(operands[i], b.Value)
		} else if mask := t.in.Role(model.MaskRole); name == "v0" && mask >= 0 {
			values[mask] = 0
		}
	}
	// Numbers that suit groups and pairs come first.
	preferred := [...]int64{8, 16, 24, 4, 12, 20, 28, 10, 14, 18, 22, 26, 30, 6, 2, 9, 11, 13, 15, 5, 7, 3, 1, 17, 19, 21, 23, 25, 27, 29, 31, 0}
	tries := 1 << 16
	var place func(i int, taken [int(model.OwnReg) + 1]uint64, apart bool) bool
	place = func(i int, taken [int(model.OwnReg) + 1]uint64, apart bool) bool {
		if tries--; i == len(operands) || tries < 0 {
			return tries >= 0 && t.in.Broken(values) == nil
		}
		o := operands[i]
		if !o.Kind.IsRegister() {
			return place(i+1, taken, apart)
		}
		allowed := t.in.Registers(i)
		for _, n := range preferred {
			own := uint64(1+2*formula.Truth(o.Pair)) << (n + int64(o.File.First%model.MaxRegisters))
			if next := taken; allowed>>n&1 != 0 && (!apart || taken[o.Kind]&own == 0) {
				if values[i], next[o.Kind] = n, taken[o.Kind]|own; place(i+1, next, apart) {
					return true
				}
			}
		}
		return false
	}
	if !place(0, [int(model.OwnReg) + 1]uint64{}, true) {
		if tries = 1 << 16; !place(0, [int(model.OwnReg) + 1]uint64{}, false) {
			panic(t.test.Errorf("the operands of the test break a `where` rule of %s", t.in.Mnemonic).Notef("an immediate that the test does not give is 0"))
		}
	}
}

func (t *trial) immediate(o *model.Operand, e *syntax.Expr) int64 {
	n, ok := t.in.Scope.Literal(o, e.Text)
	if !ok || e.Kind != syntax.Name {
		x, known := t.l.Integer(e)
		if !known || !declare.Fits(x, 64) {
			panic(e.Start().Errorf("expected a constant for %s", o.Name))
		}
		// Like any constant, it may be given as a signed or as an unsigned number.
		if n = bitvec.FromBig(64, x).Int64(); o.Wrap == 0 && o.Bias == 0 && declare.Fits(x, o.Bits) {
			n = o.Value(int64(bitvec.FromBig(o.Bits, x).Uint64()))
		}
	}
	if !o.Fits(n) {
		panic(e.Start().Errorf("%s must be %s", o.Name, o.Range()))
	}
	return n
}

// each calls do with every cell that a binding names, and the value that it gives for it.
func (t *trial) each(b syntax.Binding, after bool, do func(name string, c cell, value bitvec.Vec)) {
	place := t.l.Substitute(b.Place)
	if element := t.vectorRegister(place, after); element != nil {
		if b.Value.Kind != syntax.List {
			panic(b.Value.Start().Errorf("a vector register takes a list of elements, as in [1, 2, 3]"))
		}
		for i, e := range b.Value.Args {
			c := element(i)
			do(fmt.Sprintf("%s[%d]", place, i), c, t.l.Constant(e, c.t))
		}
		return
	}
	c := t.cell(place, after)
	do(place.String(), c, t.l.Constant(b.Value, c.t))
}

// portType returns the type at which the behaviour reads, or after it has run writes, a register.
func (t *trial) portType(kind model.PortKind, operand int, after bool) (*model.Port, declare.Type) {
	var best *model.Port
	for i := range t.m.behaviour.Ports {
		if p := &t.m.behaviour.Ports[i]; p.Kind == kind && p.Operand == operand && (best == nil || after && p.Written && !best.Written || !after && p.Read && !best.Read) {
			best = p
		}
	}
	switch {
	case best == nil:
		return nil, declare.Type{}
	case best.Type.IsFloat():
		return best, declare.Type{Class: 'f', Bits: best.Type.Bits()}
	}
	return best, declare.Unsigned(best.Type.Bits())
}

func (t *trial) vectorRegister(e *syntax.Expr, after bool) func(i int) cell {
	m, operand := t.m, t.in.OperandIndex(e.Text)
	if m.vector == nil || e.Kind != syntax.Name || operand < 0 && e.Text != "v0" || operand >= 0 && t.in.Operands[operand].Kind != model.VReg {
		return nil
	}
	register, element := 0, declare.Unsigned(1)
	if operand >= 0 {
		var port *model.Port
		register = int(m.values[operand])
		if port, element = t.portType(model.VPort, operand, after); port == nil || m.vector.GroupSize > 1 {
			element = declare.Unsigned(m.vector.SEW)
		}
	}
	return func(i int) cell {
		at := register*m.vlen + i*element.Bits
		if at+element.Bits > 32*m.vlen {
			panic(e.Errorf("the list is longer than the registers from %s on", e))
		}
		return cell{element, func() bitvec.Vec { return readBits(m.v, at, element.Bits) }, func(v bitvec.Vec) { writeBits(m.v, at, v) }}
	}
}

func (t *trial) cell(e *syntax.Expr, after bool) cell {
	m, l := t.m, t.l
	through := func(as declare.Type, p model.Port) cell {
		p.Type = as.IR()
		return cell{as, func() bitvec.Vec { return m.get(&p, nil) }, func(v bitvec.Vec) { m.set(&p, v, nil) }}
	}
	if i := t.in.OperandIndex(e.Text); e.Kind == syntax.Name && i >= 0 {
		switch o := t.in.Operands[i]; {
		case o.Kind == model.FReg:
			_, as := t.portType(model.FPort, i, after)
			return through(declare.Type{Class: 'f', Bits: max(as.Bits, int(32*formula.Truth(as.Bits == 0)))}, model.Port{Kind: model.FPort, Operand: i})
		case o.Pair:
			low, high := through(declare.Unsigned(m.xlen), model.Port{Kind: model.XPort, Operand: i}), through(declare.Unsigned(m.xlen), model.Port{Kind: model.XPort, Operand: i, Number: 1})
			return cell{declare.Unsigned(2 * m.xlen), func() bitvec.Vec { return high.get().Concat(low.get()) }, func(v bitvec.Vec) {
				low.set(v.Trunc(m.xlen))
				high.set(v.Extract(m.xlen, m.xlen))
			}}
		case o.Kind == model.OwnReg:
			return through(declare.IntType(o.File.Bits, o.File.Signed), model.Port{Kind: model.OwnPort, Operand: i, File: o.File})
		case o.Kind == model.XReg:
			return through(declare.Unsigned(m.xlen), model.Port{Kind: model.XPort, Operand: i})
		}
		panic(e.Errorf("%s is an immediate, so it belongs before the arrow", e))
	}
	if l.IsBuiltin(e, "trap") && after {
		return cell{t: declare.Unsigned(m.xlen), get: func() bitvec.Vec { return m.cause }}
	}
	if as, space, address, ok := l.Memory(e); ok {
		return cell{as, func() bitvec.Vec { return syntax.Must(m.memory.Load(space, address, as.Bits/8)) },
			func(v bitvec.Vec) { _ = m.memory.Store(space, address, v) }} // a sparse memory cannot fail
	}
	// Anything else is a place that the behaviour could name, and reading it shows its port.
	as, port, ok := l.Port(e)
	if !ok || !slices.Contains([]model.PortKind{model.XPort, model.FPort, model.OwnPort, model.StatePort, model.CSRPort, model.PCPort, model.PrivilegePort}, port.Kind) {
		panic(e.Start().Errorf("a test gives values to operands, state, CSRs, pc and memory, and %s is none of these", e))
	}
	return through(as, port)
}

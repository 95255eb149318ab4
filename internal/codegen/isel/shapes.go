package isel

import (
	"math/bits"

	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
)

// reshape rewrites v in place if no pattern covers it, or if other operations can do without the
// Constant that its best match needs in a register. It reports whether it did.
func (s *Selector) reshape(v ir.Value, best progress) bool {
	in := s.F.Inst(v)
	switch in.Op {
	case ir.OpSExtIn:
		return best.cost == costs.Impossible && s.extendByShifts(v)
	case ir.OpRotl, ir.OpRotr:
		return (best.cost == costs.Impossible || best.constants > 0) && s.rotateOtherWay(v, best.cost)
	case ir.OpLoad:
		return best.cost == costs.Impossible && s.loadOtherwise(v)
	case ir.OpAdd:
		return best.constants > 0 && !s.hoistsConstants() && s.addTwice(v)
	case ir.OpAnd:
		if best.cost == costs.Impossible {
			return s.maskByShifts(v) || s.doWithout(v, ir.OpOr)
		}
		return best.constants > 0 && s.maskByShifts(v)
	case ir.OpSub:
		return best.cost == costs.Impossible && s.doWithout(v, ir.OpAdd)
	case ir.OpShl, ir.OpLShr, ir.OpAShr:
		return best.cost >= costs.Instruction-1 && s.mergeShifts(v)
	}
	return false
}

// hoistsConstants reports whether the block is in a loop that is likely to have a register to spare.
func (s *Selector) hoistsConstants() bool {
	loop := s.Loops.Of(s.Block)
	return loop != ir.NoLoop && s.Loops.All[loop].Innermost && len(s.Loops.Blocks(loop)) <= smallLoop && !s.Options.Size
}

const smallLoop = 8 // blocks

// shiftTwice makes v the value x shifted one way and then the other.
func (s *Selector) shiftTwice(v, x ir.Value, first ir.Op, by int, second ir.Op, back int) bool {
	b := s.F.Before(v)
	switch {
	case by == 0:
	case back == 0:
		second, back = first, by
	default:
		x = b.BinaryImm(first, x, int64(by))
	}
	s.F.Rewrite(v, second, x, s.Constant(int64(back)))
	return true
}

// isPlainShift reports whether a shift works on the whole register, with its amount modulo the width.
func isPlainShift(in *ir.Inst) bool { return in.Sub == 0 && !in.Has(ir.Total) }

// shiftOf takes v apart if it is a shift by a constant that nothing else uses.
func (s *Selector) shiftOf(v ir.Value, op ir.Op) (x ir.Value, amount int, ok bool) {
	in := s.F.Inst(v)
	if in.Op != op || !isPlainShift(in) || !s.isPrivate(v) {
		return v, 0, false
	}
	by, ok := s.F.ConstValue(s.F.Arg(v, 1))
	if !ok || by <= 0 || by >= int64(s.XLEN) {
		return v, 0, false
	}
	return s.F.Arg(v, 0), int(by), true
}

// fieldOf returns a value and the place in it of the low width bits of v, looking through a right shift.
func (s *Selector) fieldOf(v ir.Value, width int) (x ir.Value, low int) {
	for _, op := range [...]ir.Op{ir.OpLShr, ir.OpAShr} {
		if x, low, ok := s.shiftOf(v, op); ok && low+width <= s.XLEN {
			return x, low
		}
	}
	return v, 0
}

func (s *Selector) extendByShifts(v ir.Value) bool {
	width, x := int(s.F.Inst(v).Aux), s.F.Arg(v, 0)
	if inner, by, ok := s.shiftOf(x, ir.OpShl); ok && by < width {
		return s.shiftTwice(v, inner, ir.OpShl, s.XLEN-width+by, ir.OpAShr, s.XLEN-width)
	}
	x, low := s.fieldOf(x, width)
	return s.shiftTwice(v, x, ir.OpShl, s.XLEN-width-low, ir.OpAShr, s.XLEN-width)
}

// doWithout rewrites x & y as ~(~x | ~y), or x - y as ~(~x + y), for a machine that avoids the operation. Legalisation
// has done so for the program's own, but extensions and masks have made more.
func (s *Selector) doWithout(v ir.Value, other ir.Op) bool {
	f := s.F
	x, y := f.Arg(v, 0), f.Arg(v, 1)
	if f.Type(v) != s.X || s.CostOf(other, s.X, 0, x, x) == costs.Impossible {
		return false
	}
	b := f.Before(v)
	if other == ir.OpOr {
		y = b.BinaryImm(ir.OpXor, y, -1)
	}
	inverse := b.Emit(ir.Inst{Op: other, Type: s.X, Sub: f.Inst(v).Sub}, b.BinaryImm(ir.OpXor, x, -1), y)
	f.Rewrite(v, ir.OpXor, inverse, s.Constant(-1))
	return true
}

// rotateOtherWay turns a rotation by a constant round, if that is cheaper. The canonical form goes right, and a machine
// may rotate only left.
func (s *Selector) rotateOtherWay(v ir.Value, cost costs.Cost) bool {
	f := s.F
	in := *f.Inst(v)
	amount, ok := f.ConstValue(f.Arg(v, 1))
	if !ok {
		return false
	}
	other, width := ir.OpRotl, int64(s.OperationWidth(&in))
	if in.Op == ir.OpRotl {
		other = ir.OpRotr
	}
	back := s.Constant(width - int64(ir.ZeroExtend(amount, int(width))%uint64(width)))
	if s.CostOf(other, in.Type, in.Sub, f.Arg(v, 0), back) >= cost {
		return false
	}
	f.SetArgs(v, f.Arg(v, 0), back)
	f.Inst(v).Op = other
	return true
}

// loadOtherwise loads with the other extension and corrects that, for a memory that offers only one.
func (s *Selector) loadOtherwise(v ir.Value) bool {
	f := s.F
	load := *f.Inst(v)
	if load.Type != s.X || int(load.Aux) == s.XLEN {
		return false
	}
	wantedZeros := regform.ZeroExtends(&load)
	load.Sub ^= regform.SignedLoad
	if s.best(&load, f.Args(v)).pattern == nil {
		return false
	}
	b := f.Before(v)
	loaded := b.Emit(load, f.Arg(v, 0))
	if f.Inst(v).Order = ir.NotAtomic; wantedZeros {
		f.Rewrite(v, ir.OpAnd, loaded, s.Constant(int64(ir.LowMask(int(load.Aux)))))
	} else {
		f.Rewrite(v, ir.OpSExtIn, loaded)
		f.Inst(v).Aux = load.Aux
	}
	return true
}

// addTwice adds a constant that is a little too long for an immediate in two steps.
func (s *Selector) addTwice(v ir.Value) bool {
	f := s.F
	value, ok := f.ConstValue(f.Arg(v, 1))
	step := max(min(value, 2047), -2048)
	if !ok || step == value || !regform.FitsShort(value-step) {
		return false
	}
	b := f.Before(v)
	f.SetArgs(v, b.BinaryImm(ir.OpAdd, f.Arg(v, 0), step), s.Constant(value-step))
	return true
}

// run returns where the one run of set bits in a mask starts and how long it is, or zeros.
func (s *Selector) run(mask int64) (low, length int) {
	unsigned := ir.ZeroExtend(mask, s.XLEN)
	low, length = bits.TrailingZeros64(unsigned), bits.OnesCount64(unsigned)
	if unsigned == 0 || unsigned>>low != ir.LowMask(length) {
		return 0, 0
	}
	return low, length
}

// loadsAtOnce reports whether one base instruction can load a constant.
func loadsAtOnce(value int64) bool {
	return regform.FitsShort(value) || value&0xfff == 0 && value == int64(int32(value))
}

func (s *Selector) maskByShifts(v ir.Value) bool {
	f := s.F
	mask, ok := f.ConstValue(f.Arg(v, 1))
	low, length := s.run(mask)
	if !ok || length == 0 || length == s.XLEN {
		return false
	}
	x, spare := f.Arg(v, 0), s.XLEN-length
	if inner, by, ok := s.shiftOf(x, ir.OpShl); ok && by == low && spare > low {
		return s.shiftTwice(v, inner, ir.OpShl, spare, ir.OpLShr, spare-low)
	}
	if inner, by, ok := s.shiftOf(x, ir.OpLShr); ok && low+length+by == s.XLEN && low > 0 {
		return s.shiftTwice(v, inner, ir.OpLShr, by+low, ir.OpShl, low)
	}
	field, from := s.fieldOf(x, length)
	switch {
	case low == 0 && (from != 0 || !s.hoistsConstants()):
		return s.shiftTwice(v, field, ir.OpShl, spare-from, ir.OpLShr, spare)
	case s.hoistsConstants() || loadsAtOnce(mask):
		return false
	case low == spare:
		return s.shiftTwice(v, x, ir.OpLShr, low, ir.OpShl, low)
	case low+length == regform.WordBits && s.HasWordForm(ir.OpLShr):
		b := f.Before(v)
		word := b.Emit(ir.Inst{Op: ir.OpLShr, Type: s.X, Sub: regform.WordBits}, x, s.Constant(int64(low)))
		f.Rewrite(v, ir.OpShl, word, s.Constant(int64(low)))
		return true
	}
	return false
}

// scaleField rewrites (x >> a & mask) << by, the usual index into a table, as x >> a-by & mask<<by.
func (s *Selector) scaleField(v, masked ir.Value, width, by int) bool {
	f := s.F
	shifted, mask := f.Arg(masked, 0), int64(ir.LowMask(width))<<by
	shift := *f.Inst(shifted)
	if shift.Op != ir.OpLShr && shift.Op != ir.OpAShr || shift.Has(ir.Total) || !s.isPrivate(shifted) || !regform.FitsShort(mask) {
		return false
	}
	low, ok := f.ConstValue(f.Arg(shifted, 1))
	if !ok || low < int64(by) || int(low)+width > s.OperationWidth(&shift) {
		return false
	}
	// An instruction that extracts the field at once is as good.
	if s.best(f.Inst(masked), f.Args(masked)).cost < costs.Instruction {
		return false
	}
	b, x := f.Before(v), f.Arg(shifted, 0)
	if low > int64(by) {
		x = b.BinaryImm(ir.OpLShr, x, low-int64(by))
	}
	f.Rewrite(v, ir.OpAnd, x, s.Constant(mask))
	return true
}

// mergeShifts folds a shift of an extension into the two shifts that the extension would take.
func (s *Selector) mergeShifts(v ir.Value) bool {
	f := s.F
	in, extension := *f.Inst(v), f.Arg(v, 0)
	amount, ok := f.ConstValue(f.Arg(v, 1))
	inner := *f.Inst(extension)
	if extends := inner.Op == ir.OpSExtIn || inner.Op == ir.OpAnd; !ok || amount <= 0 || !isPlainShift(&in) || !extends {
		return false
	}
	x, width, back, by := f.Arg(extension, 0), int(inner.Aux), ir.OpAShr, int(amount)
	if inner.Op == ir.OpAnd {
		mask, ok := f.ConstValue(f.Arg(extension, 1))
		low, length := s.run(mask)
		if width, back = length, ir.OpLShr; !ok || low != 0 {
			return false
		}
	}
	spare := s.XLEN - width
	switch {
	case width == 0 || spare == 0:
		return false
	case in.Op == ir.OpShl && by >= spare:
		f.SetArgs(v, x, f.Arg(v, 1))
		return true
	case in.Op == back && width == regform.WordBits && by < regform.WordBits && s.HasWordForm(back):
		f.SetArgs(v, x, f.Arg(v, 1))
		f.Inst(v).Sub = regform.WordBits
		return true
	case !s.isPrivate(extension):
		return false
	}
	if s.best(&inner, f.Args(extension)).cost <= costs.Instruction {
		return in.Op == ir.OpShl && inner.Op == ir.OpAnd && s.scaleField(v, extension, width, by)
	}
	switch {
	case in.Op == ir.OpShl:
		return s.shiftTwice(v, x, ir.OpShl, spare, back, spare-by)
	case in.Op == back && by < width:
		return s.shiftTwice(v, x, ir.OpShl, spare, back, spare+by)
	}
	return false
}

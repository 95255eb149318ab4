package term

import "rivet/internal/ir"

// field is a value that has not been worked out yet, since it only moves and masks the bits of another: it is that
// one shifted up, shifted down arithmetically, and masked. Any chain of conversions, and of shifts and masks by constants,
// is one field. Most of a behaviour that works on lanes is such chains, and each then takes one pass over the lanes.
type field struct {
	mask     uint64
	of       Ref // constantField if the mask is the value
	up, down uint8
	pending  bool // the node's lanes are yet to be filled from this
}

const constantField Ref = -1

func wholeOf(r Ref, mask uint64) field { return field{mask: mask, of: r} }

func (f *field) shiftRight(amount uint) {
	f.down, f.mask = uint8(min(uint(f.down)+amount, 63)), uint64(int64(f.mask)>>amount)
}

func (f *field) shiftLeft(amount uint) {
	f.mask <<= amount
	if excess := int(amount) - int(f.down); excess <= 0 {
		f.down = uint8(-excess)
	} else if f.up, f.down = f.up+uint8(excess), 0; f.up > 63 && f.of != constantField {
		f.up, f.mask = 0, 0
	}
}

// extendSign fills all 64 bits from the top one of so many.
func (f *field) extendSign(width int) {
	if f.mask>>(width-1)&1 == 0 {
		return
	}
	f.mask |= ^ir.LowMask(width)
	if above := 64 - width - int(f.down); above > 0 && f.of != constantField {
		if f.up, f.down = f.up+uint8(above), f.down+uint8(above); f.up > 63 {
			f.up, f.mask = 0, 0
		}
	}
}

// follow makes the field that of a node, given that it is that of the node's first operand. It reports whether it can.
func (f *field) follow(t Term, n *Node) bool {
	second := &t[n.Args[1]]
	amount := uint(second.Aux)
	shifts := second.Op == ir.OpConst && uint64(second.Aux) < uint64(n.Width)
	switch {
	case n.Op == ir.OpTrunc, n.Op == ir.OpZExt:
	case n.Op == ir.OpSExt:
		f.extendSign(t.Width(n.Args[0]))
	case n.Op == ir.OpAnd && second.Op == ir.OpConst:
		f.mask &= uint64(second.Aux)
	case n.Op == ir.OpShl && shifts:
		f.shiftLeft(amount)
	case n.Op == ir.OpLShr && shifts:
		f.shiftRight(amount)
		f.mask &= ir.LowMask(int(n.Width) - int(amount))
	case n.Op == ir.OpAShr && shifts:
		f.extendSign(int(n.Width))
		f.shiftRight(amount)
	default:
		return false
	}
	f.mask &= ir.LowMask(int(n.Width))
	return true
}

func (f *field) fill(out, from []uint64) {
	mask, up, down := f.mask, f.up&63, f.down&63
	for l, value := range from[:len(out)] {
		out[l] = uint64(int64(value<<up)>>down) & mask
	}
}

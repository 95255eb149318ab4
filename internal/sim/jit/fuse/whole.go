package fuse

import "rivet/internal/sim/specialise"

// RISC-V has an instruction for each half of a product, and the host has one for both.

// productKey names the product of two words, in either order.
func productKey(op Op) Op {
	return binary(specialise.Mul, 4, min(op.Args[0], op.Args[1]), max(op.Args[0], op.Args[1]))
}

// shareProduct has the low half of a product taken from the whole one, which RV32 makes for the high half.
func (f *Fuser) shareProduct(n int) {
	const window = 24 // steps; compilers keep the two halves close
	v := f.steps[n].value
	op, ok := f.definition(v, specialise.Mul)
	if !ok || op.Size != 4 {
		return
	}
	for _, s := range f.steps[max(n-window, 0):min(n+window, len(f.steps))] {
		whole, ok := f.definition(s.value, specialise.Mul)
		// A later one is computed early, and so must not write a register.
		if x := f.value(s.value); ok && productKey(whole) == productKey(op) && whole.Size == 8 && x.uses > 0 && x.dest == specialise.None {
			f.replace(v, lowerOf(s.value))
			return
		}
	}
}

// halvesWith returns both halves of an unsigned product, if v is one and the other is still to come.
func (f *Fuser) halvesWith(v Var) (upper, lower Var, ok bool) {
	op := &f.value(v).op
	if op.Code != specialise.Mul && op.Code != specialise.MulHigh || op.Size != 8 || !isValue(op.Args[0]) || !isValue(op.Args[1]) {
		return v, v, false
	}
	for u := f.value(op.Args[0]).firstUser; u != 0; u = f.users[u-1].next {
		if upper, lower = v, f.users[u-1].value; op.Code == specialise.Mul {
			upper, lower = lower, upper
		}
		high, low := f.value(upper), f.value(lower)
		if high.op.Code == specialise.MulHigh && !high.op.Signed && low.op.Code == specialise.Mul && low.op.Size == 8 && isPure(&low.op) &&
			productKey(high.op) == productKey(low.op) && !high.emitted && !low.emitted && high.segment == low.segment && low.segment <= f.segment {
			return upper, lower, true
		}
	}
	return v, v, false
}

func (f *Fuser) emitProduct(upper, lower Var) {
	op := f.value(upper).op
	f.need(op.Args[0])
	f.need(op.Args[1])
	f.value(op.Args[0]).uses--
	f.value(op.Args[1]).uses--
	// Nothing may come between the two, as making room in a guest's register could.
	op.Tested, f.value(lower).dest = true, specialise.None
	f.emitValue(upper, op)
	f.emitValue(lower, Op{Code: specialise.MulLow, Size: 8, Dst: f.value(lower).op.Dst})
}

package term

import "rivet/internal/ir"

// Dependence says which bytes of one input may change which bytes of a result: bit 8*r + i is for byte r of the result
// and byte i of the input.
type Dependence uint64

// DependenceOf returns the dependence of one byte of a result on one byte of an input.
func DependenceOf(resultByte, inputByte int) Dependence { return 1 << (8*resultByte + inputByte) }

// Dependences returns a bound on the dependence on each of the first eight inputs.
func (t Term) Dependences() (all [8]Dependence) {
	// Each bit of each node has the bytes that it may come from, as bit 8*input + byte.
	starts := make([]int, len(t)+1)
	for r := range t {
		starts[r+1] = starts[r] + t.Width(Ref(r))
	}
	memory := make([]uint64, starts[len(t)])
	origins := func(r Ref) []uint64 { return memory[starts[r]:starts[r+1]] }
	for r := range t {
		t.findOrigins(&t[r], origins(Ref(r)), origins)
	}
	for bit, from := range origins(t.Root()) {
		for input := range all {
			all[input] |= Dependence(from>>(8*input)&0xff) << (bit &^ 7)
		}
	}
	return all
}

func (t Term) findOrigins(n *Node, out []uint64, origins func(Ref) []uint64) {
	x, y, second := origins(n.Args[0]), origins(n.Args[1]), &t[n.Args[1]]
	shiftsByConstant := n.Op.IsShift() && second.Op == ir.OpConst && uint64(second.Aux) < uint64(len(out))
	var sofar uint64 // what all further bits depend on
	switch {
	case n.Op.IsResize(), n.Op.IsRing(), n.Op.IsBitwise(), shiftsByConstant:
	case n.Op == ir.OpSelect:
		sofar = x[0]
	case n.Op == ir.OpShl:
		sofar = joined(y)
	default:
		for _, arg := range n.Operands() {
			sofar |= joined(origins(arg))
		}
	}
	for i := range out {
		switch op := n.Op; {
		case op == ir.OpParam:
			out[i] = 1 << (8*int(n.Aux) + i/8)
		case op.IsResize():
			out[i] = originAt(x, i, op == ir.OpSExt)
		case shiftsByConstant && op == ir.OpShl:
			out[i] = originAt(x, i-int(second.Aux), false)
		case shiftsByConstant:
			out[i] = originAt(x, i+int(second.Aux), op == ir.OpAShr)
		case op == ir.OpAnd && second.Op == ir.OpConst && second.Aux>>min(i, 63)&1 == 0:
		case op.IsBitwise():
			out[i] = x[i] | y[i]
		case op == ir.OpSelect:
			out[i] = sofar | y[i] | origins(n.Args[2])[i]
		case op.IsRing(), op == ir.OpShl:
			sofar |= x[i] | y[i]
			out[i] = sofar
		default:
			out[i] = sofar
		}
	}
}

func originAt(origins []uint64, bit int, signed bool) uint64 {
	if bit < 0 || bit >= len(origins) && !signed {
		return 0
	}
	return origins[min(bit, len(origins)-1)]
}

func joined(origins []uint64) (all uint64) {
	for _, from := range origins {
		all |= from
	}
	return all
}

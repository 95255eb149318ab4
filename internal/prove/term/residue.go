package term

import "rivet/internal/ir"

// Residue is what is left of a term when some of its inputs are zero.
type Residue uint8

// The residues.
const (
	Unknown   Residue = iota
	Zero              // as of a product
	KeptInput         // the one input that was asked about, as of a running total
)

// ResidueOf returns what a term gives if each input is what given says. An input that is Unknown may have any value.
func (t Term) ResidueOf(given func(input int) Residue) Residue {
	all := make([]Residue, len(t))
	for r := range t {
		n := &t[r]
		x, y, z := all[n.Args[0]], all[n.Args[1]], all[n.Args[2]]
		switch op := n.Op; {
		case op == ir.OpParam:
			all[r] = given(int(n.Aux))
		case op == ir.OpConst && n.Aux == 0,
			(op == ir.OpMul || op == ir.OpAnd) && (x == Zero || y == Zero),
			(op.IsShiftOrRotation() || op.IsResize() || op == ir.OpAbs) && x == Zero,
			op.IsExtremum() && x == Zero && y == Zero:
			all[r] = Zero
		case (op == ir.OpAdd || op == ir.OpSub || op == ir.OpOr || op == ir.OpXor) && y == Zero:
			all[r] = x
		case (op == ir.OpAdd || op == ir.OpOr || op == ir.OpXor) && x == Zero, op == ir.OpSelect && y == z:
			all[r] = y
		}
	}
	return all[t.Root()]
}

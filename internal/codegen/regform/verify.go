package regform

import (
	"slices"

	"rivet/internal/ir"
)

// Verify checks a function in register form, whose types the IR's own verifier would refuse:
// that blocks end once, that phis agree with the edges, and that definitions dominate uses.
func Verify(f *ir.Func) error {
	var cfg ir.CFG
	cfg.Compute(f)
	position := make([]int32, len(f.Insts))
	for _, b := range cfg.Order {
		n := int32(0)
		for v := range f.Values(b) {
			n++
			if position[v] = n; f.Op(v).IsTerminator() != (v == f.Terminator(b)) {
				return f.Errorf(v, "block b%d does not end in its one terminator", b)
			}
		}
	}
	for _, b := range cfg.Order {
		for v := range f.Values(b) {
			if f.Op(v) == ir.OpPhi && !slices.Equal(slices.Sorted(slices.Values(f.Incoming(v))), slices.Sorted(slices.Values(cfg.Preds(b)))) {
				return f.Errorf(v, "%s does not list the predecessors of b%d", f.Describe(v), b)
			}
			for i, arg := range f.Args(v) {
				def, use, at := f.Inst(arg), b, position[v]
				if f.Op(v) == ir.OpPhi {
					use = f.Incoming(v)[i]
					at = position[f.Terminator(use)]
				}
				precedes := def.Block == ir.NoBlock || cfg.Dominates(def.Block, use) && (def.Block != use || position[arg] < at)
				if def.Op == ir.OpInvalid || !precedes {
					return f.Errorf(v, "operand %d of %s is not defined before it", i, f.Describe(v))
				}
			}
		}
	}
	return nil
}

package validate

import (
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
)

// described evaluates an OpInstr by the behaviour of its instruction.
func (r *run) described(in *ir.Inst) (datum, error) {
	if slices.ContainsFunc(r.args, datum.isUnknown) {
		return datum{}, errOpaque
	}
	if in.Sub != 0 {
		return r.vector(in)
	}
	instr := r.set.Instrs[in.Aux]
	summary := instr.Summary()
	if len(r.args) != len(summary.Inputs) {
		return datum{}, errOpaque
	}
	if summary.Volatile() && !summary.Jumps {
		return r.withEffects(in, summary)
	}
	ports := instr.Behaviour().Ports
	results, jumped := make([]bitvec.Vec, len(summary.Results)), false
	err := r.behave(instr.Behaviour(),
		func(port int, _ []bitvec.Vec) (bitvec.Vec, bool) {
			p := &ports[port]
			switch i := slotOf(summary.Inputs, p, port); {
			case p.Kind == isa.PCPort:
				return bitvec.Zero(p.Type.Bits()), true
			case p.Kind == isa.NextPort:
				return bitvec.New(p.Type.Bits(), notTaken), true
			case i < 0, r.exacting && r.args[i].Width() < p.Type.Bits():
				return bitvec.Vec{}, false
			case p.Kind == isa.OperandPort && summary.Jumps && summary.Inputs[i].Kind == isa.PCRel:
				return bitvec.Zero(p.Type.Bits()), true
			default:
				return fit(r.args[i].Vec, p.Type.Bits()), true
			}
		},
		func(port int, value bitvec.Vec, _ []bitvec.Vec) bool {
			p := &ports[port]
			i := slotOf(summary.Results, p, port)
			switch {
			case p.Kind == isa.PCPort:
				jumped = value.Uint64() != notTaken
			case i >= 0:
				results[i] = value
			}
			return i >= 0 || p.Kind == isa.PCPort || p.Kind == isa.StatePort // a flag, which is the compiler's scratch
		})
	if summary.Jumps {
		return r.taken(in, jumped, results, err)
	}
	var whole bitvec.Vec
	for i, result := range results {
		whole = fit(result, summary.Results[i].Type.Bits()).Concat(whole)
	}
	if r.exacting && summary.FloatEnv {
		return datum{Vec: whole}.allUnknown(), err // --expand and a description's own instructions may differ in a NaN
	}
	return datum{Vec: whole}, err
}

// notTaken is the address after a described branch. The branch and its label both lie at 0.
const notTaken = 4

// taken returns the value of a described branch that stands in a program, which is whether it jumps.
func (r *run) taken(in *ir.Inst, jumped bool, results []bitvec.Vec, err error) (datum, error) {
	if len(results) > 0 || !in.Type.IsInt() {
		return datum{}, errOpaque
	}
	return datum{Vec: bitvec.FromBool(jumped).ZExt(in.Type.Bits())}, err
}

// slotOf returns which of the slots a port reaches, or -1.
func slotOf(slots []isa.Slot, p *isa.Port, port int) int {
	return slices.IndexFunc(slots, func(s isa.Slot) bool { return s.Port == port || p.Kind == isa.FPort && s.Index == p.Operand })
}

// withEffects treats an instruction that reaches state as a call is treated: it must come in the same order, with the
// same operands, and then gives the same results.
func (r *run) withEffects(in *ir.Inst, summary *isa.Summary) (datum, error) {
	if !r.sites[siteOf(r.f, r.at)] || in.Has(ir.ReadsMemory|ir.WritesMemory) {
		return datum{}, errOpaque
	}
	// A pass may change the bits of an operand that the behaviour does not read, so only their order is compared.
	return r.happen(event{kind: instructionEvent, target: bitvec.New(32, uint64(in.Aux)), resultParam: ir.Param{Type: summary.ResultType()}})
}

// behave evaluates a behaviour in the memory of the run. The callbacks report whether they could serve a port.
func (r *run) behave(b *isa.Behaviour, get func(port int, indices []bitvec.Vec) (bitvec.Vec, bool),
	set func(port int, value bitvec.Vec, indices []bitvec.Vec) bool) error {
	served := true
	machine := eval.Machine{
		MaxSteps: longestBehaviour,
		Get: func(port int, t ir.Type, indices []bitvec.Vec) bitvec.Vec {
			if p := &b.Ports[port]; p.Kind == isa.TablePort {
				return tableValue(p.Table, t, indices[0])
			}
			value, ok := get(port, indices)
			served = served && ok
			return value.ZExt(t.Bits())
		},
		Set: func(port int, value bitvec.Vec, indices []bitvec.Vec) { served = set(port, value, indices) && served },
		Load: func(_ int, address uint64, bytes int) (bitvec.Vec, error) {
			d, err := r.read(address, ir.Int(8*bytes))
			if !served || d.isUnknown() {
				err = errOpaque
			}
			return d.Vec, err
		},
		Store: func(_ int, address uint64, value bitvec.Vec) error {
			if !served {
				return errOpaque
			}
			return r.write(address, datum{Vec: value})
		},
		// The machine asks for what it cannot evaluate, such as an operation in the dynamic rounding mode.
		Other: func(f *ir.Func, v ir.Value, args []bitvec.Vec) (bitvec.Vec, error) {
			if !f.Op(v).IsPure() {
				return bitvec.Vec{}, errOpaque
			}
			settleRounding(f.Inst(v), args)
			return known(eval.Inst(f, v, args...))
		},
	}
	_, err := machine.Run(b.Func)
	if _, differs := err.(*difference); !served || err != nil && !differs {
		return errOpaque
	}
	return err
}

// longestBehaviour is enough steps for a lane-wise instruction on the widest value.
const longestBehaviour = 1 << 16

func tableValue(table *isa.Table, t ir.Type, index bitvec.Vec) bitvec.Vec {
	if i := index.Amount(len(table.Values)); i < len(table.Values) {
		return bitvec.New(t.Bits(), table.Values[i])
	}
	return bitvec.Zero(t.Bits())
}

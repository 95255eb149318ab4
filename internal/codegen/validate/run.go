package validate

import (
	"fmt"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// widestValue bounds the bits of a value that is evaluated, and so the time that a step takes.
const widestValue = 4096

// run is the evaluation of one form in the world of a trial.
type run struct {
	*trial
	f    *ir.Func
	form Form
	// exacting says that f is the original, whose run tracks unknown values and records events.
	exacting bool

	at           ir.Value // the instruction at hand
	steps, limit int
	values       []datum
	args, phis   []datum
	bits         []bitvec.Vec
	memory       map[*object]*contents
	calls        int // so far, which is the present epoch
	met          int // how many of the trial's events a later form has matched
}

func (t *trial) newRun(f *ir.Func, form Form, limit int) *run {
	return &run{trial: t, f: f, form: form, limit: limit, values: make([]datum, len(f.Insts)), memory: map[*object]*contents{}}
}

// undefined ends a run at something that the IR does not allow. That excuses all that follows in the original, and is
// a fault in a later form, which got here before it had done all that the original did.
func (r *run) undefined(format string, args ...any) error {
	if r.exacting {
		return errOpaque
	}
	return &difference{r.at, fmt.Sprintf(format, args...)}
}

// execute runs the function. It always ends in an error, which says how.
func (r *run) execute() (err error) {
	for r.at = r.f.Blocks[ir.Entry].First; err == nil; r.steps++ {
		if r.steps > r.limit {
			if !r.plain {
				return errOpaque
			}
			return r.undefined("it no longer ends")
		}
		if err = r.gather(); err != nil {
			break
		}
		in := r.f.Inst(r.at)
		if in.Op.IsTerminator() {
			err = r.branch(in)
			continue
		}
		r.values[r.at], err = r.instruction(in)
		if err == nil && r.form != Typed {
			r.values[r.at].Vec = r.inRegister(in, r.values[r.at].Vec)
		}
		if err == nil {
			r.at = in.Next
		}
	}
	return err
}

// gather puts the operands of the instruction at hand in r.args.
func (r *run) gather() error {
	if err := r.admit(r.f.Type(r.at)); err != nil {
		return err
	}
	r.args = r.args[:0]
	for _, arg := range r.f.Args(r.at) {
		operand, err := r.operand(arg)
		if err != nil {
			return err
		}
		r.args = append(r.args, operand)
	}
	return nil
}

// admit refuses the types that are not evaluated, and notes those that lowering takes apart.
func (r *run) admit(t ir.Type) error {
	switch {
	case t == ir.Void, (t.IsInt() || t.IsPtr()) && t.Bits() <= 64:
		return nil
	case t.IsAggregate() && (t.Aggregate().Shape == ir.ShapeVectorTuple || 8*t.Aggregate().Size > widestValue):
		return errOpaque
	case t.TotalBits() > widestValue, t.IsScalable() && r.exacting:
		return errOpaque
	}
	r.plain = r.plain && !r.exacting
	return nil
}

func (r *run) operand(v ir.Value) (datum, error) {
	in := r.f.Inst(v)
	if in.Block != ir.NoBlock || in.Op == ir.OpParam || r.values[v].Width() > 0 {
		return r.values[v], nil
	}
	if err := r.admit(in.Type); err != nil {
		return datum{}, err
	}
	var d datum
	switch in.Op {
	case ir.OpUndef:
		if d.Vec = junk(eval.Width(in.Type), uint64(v)); r.exacting {
			d = d.allUnknown()
		}
	case ir.OpGlobal:
		sym, offset := in.Symbol()
		d.Vec = bitvec.New(in.Type.Bits(), r.addressOf(sym)+uint64(offset))
	case ir.OpJumpTable:
		d.Vec = bitvec.New(in.Type.Bits(), jumpTable)
	case ir.OpBuild:
		for _, arg := range r.f.Args(v) {
			part, err := r.operand(arg)
			if err != nil {
				return d, err
			}
			d = part.concat(d)
		}
	default:
		var ok bool
		if d.Vec, ok = eval.Const(r.f, v); !ok {
			return d, errOpaque
		}
	}
	r.values[v] = d
	return d, nil
}

func (r *run) instruction(in *ir.Inst) (datum, error) {
	switch op := in.Op; {
	case op.IsPure() && r.exacting:
		return r.exactly(in)
	case op.IsPure():
		bits, err := r.compute(in)
		return datum{Vec: bits}, err
	case op.IsAccess(), op == ir.OpLoadReserved, op == ir.OpStoreCond:
		return r.access(in)
	case op.IsBlockAccess():
		return datum{}, r.copyOrFill(op, r.args)
	case op == ir.OpAlloca && in.NumArgs() == 0 && in.Block == ir.Entry:
		return datum{Vec: bitvec.New(in.Type.Bits(), r.stackObject(r.f, r.at).start)}, nil
	case op == ir.OpLifetimeStart, op == ir.OpLifetimeEnd:
		r.forget(r.args[0])
		return datum{}, nil
	case op == ir.OpFence:
		return datum{}, nil
	case op == ir.OpCall:
		return r.call(in)
	case op == ir.OpInstr:
		return r.described(in)
	}
	return datum{}, errOpaque
}

// compute evaluates a pure instruction of a later form.
func (r *run) compute(in *ir.Inst) (bitvec.Vec, error) {
	args := r.f.Args(r.at)
	if in.Op == ir.OpSelect && !r.f.Type(args[0]).IsVector() {
		// The sides may be whole vector registers, and wider than their type.
		return choose(!r.args[0].IsZero(), r.args[1].Vec, r.args[2].Vec), nil
	}
	r.bits = r.bits[:0]
	for i, arg := range r.args {
		if t := r.f.Type(args[i]); t.IsVector() && in.Op != ir.OpSelectCmp {
			arg.Vec = fit(arg.Vec, t.TotalBits())
		}
		r.bits = append(r.bits, arg.Vec)
	}
	settleRounding(in, r.bits)
	if r.form != Typed {
		return r.onRegisters(in, r.bits)
	}
	return known(eval.Inst(r.f, r.at, r.bits...))
}

func known(result eval.Result, ok bool) (bitvec.Vec, error) {
	if !ok {
		return result.Value, errOpaque
	}
	return result.Value, nil
}

// settleRounding replaces a dynamic rounding mode by the one that a program starts with.
func settleRounding(in *ir.Inst, args []bitvec.Vec) {
	if last := len(args) - 1; in.Has(ir.Strict) && in.Op.Rounds() && args[last].Uint64() == uint64(ir.RoundDynamic) {
		args[last] = bitvec.New(args[last].Width(), uint64(ir.RoundNearestEven))
	}
}

func choose[T any](condition bool, then, otherwise T) T {
	if condition {
		return then
	}
	return otherwise
}

// branch follows a terminator, and sets the phis of its target.
func (r *run) branch(in *ir.Inst) error {
	taken, err := r.successor(in)
	if err != nil {
		return err
	}
	f := r.f
	to := f.Succs(in.Block)[taken]
	r.phis = r.phis[:0]
	for phi := range f.Phis(to) {
		value, err := r.operand(f.PhiValue(phi, in.Block))
		if err != nil {
			return err
		}
		r.phis = append(r.phis, value)
	}
	r.at = f.Blocks[to].First
	for _, value := range r.phis {
		r.values[r.at], r.at = value, f.Inst(r.at).Next
	}
	return nil
}

func (r *run) successor(in *ir.Inst) (int, error) {
	switch {
	case in.Op == ir.OpRet:
		return 0, r.leave()
	case in.Op == ir.OpUnreachable:
		return 0, r.undefined("it reaches code that is marked unreachable")
	case len(r.args) > 0 && r.args[0].isUnknown():
		return 0, errOpaque
	}
	switch in.Op {
	case ir.OpJump, ir.OpTry:
		return 0, nil
	case ir.OpBr:
		return choose(r.args[0].IsZero(), 1, 0), nil
	case ir.OpBrCmp:
		holds, err := r.compare(in, r.args[0].Vec, r.args[1].Vec)
		return choose(holds, 0, 1), err
	case ir.OpSwitch:
		if len(r.args) == 2 && r.f.Op(r.f.Arg(r.at, 1)) == ir.OpJumpTable {
			return r.tableEntry(len(r.f.Succs(in.Block)))
		}
		for i, value := range r.args[1:] {
			if value.Equal(r.args[0].Vec) {
				return i + 1, nil
			}
		}
		return 0, nil
	}
	return 0, errOpaque
}

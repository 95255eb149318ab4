// Package spmd turns a function that runs one invocation into one that runs many at once, each in a lane of a vector.
// It knows nothing of shaders or of RISC-V.
//
// A value that is the same in all lanes is uniform, and stays a scalar; the others are varying (divergence.go). A
// branch on a uniform condition stays a branch. At any other the lanes may diverge, so both ways are run, one after
// the other, each under a mask of the lanes that took it (control.go, on the graph of shape.go). Accesses become
// strided ones or gathers (memory.go), and what no vector can do is done for one lane after another (values.go).
package spmd

import (
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// Options describe the invocations.
type Options struct {
	Lanes int
	// Number is the parameter, an i32, that rises by one from lane to lane. The others are uniform.
	Number int
	// Barrier names a function that is called once for all lanes.
	Barrier string
	// Across lowers the calls to functions of one argument that read other lanes. It gets a vector and the mask of
	// the lanes that make the call, or None if that is all that were started.
	Across map[string]func(b *ir.Builder, x, mask ir.Value) ir.Value
	// NarrowOffsets promises that a pointer that was loaded is only ever moved forwards, and by less than 4 GiB.
	NarrowOffsets bool
}

// maxPrivate is the most bytes that the copies of one stack object may take, for all lanes together.
const maxPrivate = 1 << 20

// A widener holds the state of one run.
type widener struct {
	Options
	*shape
	*divergence
	from, to *ir.Func
	b        ir.Builder
	args     []ir.Value

	values  []ir.Value              // in to, for each of from: a scalar or a vector
	members map[ir.Value][]ir.Value // the vectors that stand for an aggregate
	private map[ir.Value]ir.Value   // where the copies of a stack object start
	phis    map[ir.Value]phiVariables
	kept    map[escape]variable
	states  []state // by node
	at      node    // the one being built
}

// Widen fills to, which has only its parameters so far, with the work of from for the first count lanes, which is at
// least one, or for all if count is None. Args are values of to, for the parameters of from in the first lane.
// Neither function has a result. If from has something that cannot be widened, it reports false and changes nothing.
func Widen(to, from *ir.Func, args []ir.Value, count ir.Value, o Options) bool {
	w := &widener{
		Options: o, shape: shapeOf(from), from: from, to: to, b: to.AtEnd(ir.Entry), args: args,
		values: make([]ir.Value, len(from.Insts)), members: map[ir.Value][]ir.Value{}, private: map[ir.Value]ir.Value{},
		phis: map[ir.Value]phiVariables{}, kept: map[escape]variable{},
	}
	if w.shape == nil || !w.canWiden() {
		return false
	}
	w.divergence = findDivergence(from, w.shape, w.variesByItself)
	lanes := w.vectorOf(ir.I32)
	for i, param := range from.Params {
		if w.values[param] = args[i]; i == o.Number {
			w.values[param] = w.b.Binary(ir.OpAdd, w.b.Op(ir.OpStepVector, lanes), w.splat(args[i]))
		}
	}
	started := to.Const(w.vectorOf(ir.I1), -1)
	if count != ir.None {
		started = w.b.Cmp(ir.ULT, w.b.Op(ir.OpStepVector, lanes), w.splat(count))
	}
	w.linearise(started)
	tidy(to)
	return true
}

// canWiden reports whether every value is a scalar, or an aggregate of scalars that is taken apart where it is made.
func (w *widener) canWiden() bool {
	f := w.from
	for _, b := range w.cfg.Order {
		for v := range f.Values(b) {
			in := f.Inst(v)
			switch {
			case in.Type.IsVector(), in.Op == ir.OpAsm, in.Op == ir.OpInstr:
				return false
			case in.Op == ir.OpAlloca && (in.NumArgs() > 0 || in.Aux*int64(w.Lanes) > maxPrivate):
				return false
			case in.Op == ir.OpExtract && (f.Inst(f.Arg(v, 0)).Block != b || in.Type.IsAggregate()):
				return false
			}
			for _, arg := range f.Args(v) {
				t := f.Type(arg)
				if t.IsVector() || t.IsAggregate() && in.Op != ir.OpExtract || f.Op(arg) == ir.OpWideConst {
					return false
				}
			}
		}
	}
	return true
}

func (w *widener) calleeName(v ir.Value) string {
	if w.from.Op(v) != ir.OpCall || w.from.Callee(v) == nil {
		return ""
	}
	return w.from.Callee(v).Name
}

// variesByItself reports whether v may differ between lanes although its operands do not.
func (w *widener) variesByItself(v ir.Value) bool {
	switch in := w.from.Inst(v); in.Op {
	case ir.OpParam:
		return int(in.Aux) == w.Number
	case ir.OpAlloca, ir.OpAtomicRMW, ir.OpCmpXchg:
		return true
	case ir.OpCall:
		return w.calleeName(v) != w.Barrier
	default:
		return in.Type.IsAggregate()
	}
}

// tidy turns the variables into values, and then drops what was only there to merge with their first contents.
func tidy(f *ir.Func) {
	var tidier opt.Tidier
	var cfg ir.CFG
	for changed := true; changed; {
		tidier.Run(f)
		cfg.ComputeEdges(f)
		changed = false
		for _, b := range cfg.Order {
			for v := range f.Values(b) {
				if simpler := withoutNeutral(f, v); simpler != ir.None {
					f.Replace(v, simpler)
					changed = true
				}
			}
		}
	}
}

func withoutNeutral(f *ir.Func, v ir.Value) ir.Value {
	switch op, args := f.Op(v), f.Args(v); {
	case !f.Type(v).IsVector():
	case op == ir.OpSelect && (f.Op(args[2]) == ir.OpUndef || f.IsConst(args[0], -1)):
		return args[1]
	case op == ir.OpSelect && f.Op(args[1]) == ir.OpUndef:
		return args[2]
	case op == ir.OpOr && f.IsConst(args[1], 0), op == ir.OpAnd && f.IsConst(args[1], -1):
		return args[0]
	}
	return ir.None
}

package rvv

import (
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// demand is how many lanes of a vector its uses read. The zero value is no use at all.
type demand struct {
	length   ir.Value
	logRatio int  // of the uses: a length means the same number of lanes only at one ratio
	whole    bool // all lanes, or the uses disagree
	position int  // of the vector's own instruction, in the order of the walk
}

// shortenLengths gives lane-wise instructions the length of their uses. A vectorised loop bounds
// only its loads and stores, and would otherwise change vl before and after each.
func (r *Lowerer) shortenLengths() {
	f := r.f
	r.dropLengthCasts()
	r.cfg.Compute(f)
	r.demands = ir.Sized(r.demands, len(f.Insts))
	r.work = r.collect(r.work[:0], func(ir.Value) bool { return true })
	for i, v := range r.work {
		if r.demands[v].position = i; f.Op(v) != ir.OpInstr {
			r.require(demand{whole: true}, f.Args(v)...)
		}
	}
	for i := len(r.work) - 1; i >= 0; i-- {
		switch v := r.work[i]; {
		case r.isKind(v, Described):
			r.shorten(v)
		case (r.isKind(v, Extract) || r.isKind(v, Insert)) && r.keepsLanes(v):
			r.require(r.demands[v], f.Args(v)...)
		case f.Op(v) == ir.OpInstr:
			r.require(demand{whole: true}, f.Args(v)...)
		}
	}
}

// dropLengthCasts looks through the i32 that LLVM gives a length, so that equal lengths are one value.
func (r *Lowerer) dropLengthCasts() {
	f := r.f
	for v := range ir.Value(len(f.Insts)) {
		if op := f.Op(v); op != ir.OpZExt && op != ir.OpSExt || r.typeOf(v) != r.word {
			continue
		}
		if narrow := f.Arg(v, 0); f.Op(narrow) == ir.OpTrunc && r.typeOf(narrow) == ir.I32 && r.isKind(f.Arg(narrow, 0), SetLength) {
			f.Replace(v, f.Arg(narrow, 0))
		}
	}
}

// keepsLanes reports whether an Extract or an Insert leaves each lane its number and width.
func (r *Lowerer) keepsLanes(v ir.Value) bool {
	to, from := r.typeOf(v), r.typeOf(r.f.Arg(v, 0))
	if r.isKind(v, Insert) {
		return IsTuple(to)
	}
	return to.IsVector() && to.AsInt() == from.AsInt()
}

func (r *Lowerer) require(d demand, values ...ir.Value) {
	for _, v := range values {
		known := &r.demands[v]
		a, bothKnown := r.f.ConstValue(known.length)
		b, ok := r.f.ConstValue(d.length)
		switch bothKnown = bothKnown && ok && a >= 0 && b >= 0; {
		case d.whole || r.f.IsConst(d.length, WholeLength):
			known.whole = true
		case d.length == ir.None:
		case known.length == ir.None:
			known.length, known.logRatio = d.length, d.logRatio
		case known.logRatio != d.logRatio || known.length != d.length && !bothKnown:
			known.whole = true
		case b > a:
			known.length = d.length
		}
	}
}

func (r *Lowerer) shorten(v ir.Value) {
	f, parts, d := r.f, PartsOf(r.f, v), r.demands[v]
	if !parts.laneWise {
		r.require(demand{whole: true}, f.Args(v)...)
		return
	}
	ratio := LogRatio(parts.VType)
	if !d.whole && d.length != ir.None && d.logRatio == ratio && f.IsConst(parts.Length, WholeLength) &&
		!f.Inst(v).HasEffect() && r.precedes(d.length, v) {
		args := f.Args(v)
		args[len(args)-lengthOperand], parts.Length = d.length, d.length
	}
	own := demand{length: parts.Length, logRatio: ratio}
	r.require(own, parts.Sources...)
	r.require(own, parts.Mask)
	own.whole = parts.VType&isa.TailAgnostic == 0
	r.require(own, parts.Old)
}

func (r *Lowerer) precedes(a, b ir.Value) bool {
	first, second := r.f.Inst(a).Block, r.f.Inst(b).Block
	if first == second {
		return r.demands[a].position < r.demands[b].position
	}
	return first == ir.NoBlock || r.cfg.Dominates(first, second)
}

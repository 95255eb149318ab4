package rvv

import (
	"maps"
	"slices"

	"rivet/internal/base/reuse"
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
	r.dropLengthCasts()
	r.work = r.collect(r.work[:0], func(ir.Value) bool { return true })
	carried := r.carriedVectors()
	for round := 0; len(carried) > 0; round++ {
		r.findDemands(carried, false)
		count := len(carried)
		maps.DeleteFunc(carried, func(phi ir.Value, c carry) bool {
			d := r.demands[phi]
			return round == maxRounds || d.whole || d.length != c.length || d.logRatio != c.logRatio
		})
		if len(carried) == count {
			break
		}
	}
	r.findDemands(carried, true)
}

// maxRounds bounds the search for the carried vectors that need only their loop's length.
const maxRounds = 3

// carry is what a loop that counts down its elements grants in each round. That never grows, so a vector that
// is read only up to it need not be handed to the next round any longer.
type carry struct {
	demand
	latch ir.Block
}

// carriedVectors returns the vector phis of such loops.
func (r *Lowerer) carriedVectors() map[ir.Value]carry {
	f, carried := r.f, map[ir.Value]carry{}
	for _, length := range r.work {
		if !r.isKind(length, SetLength) {
			continue
		}
		left, header := f.Arg(length, 0), f.Inst(length).Block
		if f.Op(left) != ir.OpPhi || f.Inst(left).Block != header || f.Inst(left).NumArgs() != 2 {
			continue
		}
		for i, next := range f.Args(left) {
			if f.Op(next) != ir.OpSub || f.Arg(next, 0) != left || f.Arg(next, 1) != length {
				continue
			}
			ratio := LogRatio(UnpackConfig(uint32(f.Inst(f.Arg(length, 1)).Aux)).VType)
			for phi := range f.Phis(header) {
				if r.typeOf(phi).IsVector() {
					carried[phi] = carry{demand{length: length, logRatio: ratio}, f.Incoming(left)[i]}
				}
			}
		}
	}
	return carried
}

// findDemands goes from uses to definitions, and with commit shortens the instructions.
func (r *Lowerer) findDemands(carried map[ir.Value]carry, commit bool) {
	f := r.f
	r.demands = reuse.Zeroed(r.demands, len(f.Insts))
	for i, v := range r.work {
		if r.demands[v].position = i; f.Op(v) == ir.OpInstr {
			continue
		}
		c, isCarried := carried[v]
		for k, arg := range f.Args(v) {
			if isCarried && f.Incoming(v)[k] == c.latch {
				r.require(c.demand, arg)
			} else {
				r.require(demand{whole: true}, arg)
			}
		}
	}
	for _, v := range slices.Backward(r.work) {
		switch {
		case r.isKind(v, Described):
			r.shorten(v, commit)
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
		if extends := f.Op(v) == ir.OpZExt || f.Op(v) == ir.OpSExt; !extends || r.typeOf(v) != r.word {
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

// require adds a use to the demands on some values. Of two constant lengths the greater serves both uses; any other
// two that differ leave nothing to shorten to.
func (r *Lowerer) require(d demand, values ...ir.Value) {
	for _, v := range values {
		known := &r.demands[v]
		old, oldIsConstant := r.f.ConstValue(known.length)
		asked, askedIsConstant := r.f.ConstValue(d.length)
		ordered := oldIsConstant && askedIsConstant && old >= 0 && asked >= 0
		switch {
		case d.whole || r.f.IsConst(d.length, WholeLength):
			known.whole = true
		case d.length == ir.None:
		case known.length == ir.None:
			known.length, known.logRatio = d.length, d.logRatio
		case known.logRatio != d.logRatio, known.length != d.length && !ordered:
			known.whole = true
		case ordered && asked > old:
			known.length = d.length
		}
	}
}

func (r *Lowerer) shorten(v ir.Value, commit bool) {
	f, parts, d := r.f, PartsOf(r.f, v), r.demands[v]
	ratio := LogRatio(parts.VType)
	if !parts.laneWise {
		args := f.Args(v)
		if parts.reduces {
			r.require(demand{length: parts.Length, logRatio: ratio}, args[0])
			args = args[1:]
		}
		r.require(demand{whole: true}, args...)
		return
	}
	usesAgree := !d.whole && d.length != ir.None && d.logRatio == ratio
	free := f.IsConst(parts.Length, WholeLength) && !f.Inst(v).HasEffect()
	if usesAgree && free && r.precedes(d.length, v) {
		if parts.Length = d.length; commit {
			f.Args(v)[f.Inst(v).NumArgs()-lengthOperand] = d.length
		}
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

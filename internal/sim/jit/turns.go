package jit

import (
	"cmp"
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/ir"
	"rivet/internal/sim/specialise"
)

// turn is the usual way round a loop, as a function of the registers at its top.
type turn struct {
	legs   []leg
	length int32
	// ops are its operations, but each writes a temporary of its own. More are added for what is computed from those.
	ops []specialise.Op
	// final has the last value of each variable that it writes.
	final map[specialise.Var]specialise.Var
	// Of the integer registers, carried has those whose values at the top it reads, and early those that it writes before any test.
	written, carried, early uint32
	// tests say that each branch goes its usual way.
	tests []test
}

// leg is a block of a turn, and the way that it goes on.
type leg struct {
	block int32
	way   int
}

// test is a comparison of a turn's values, with the odds that it holds.
type test struct {
	pred ir.Pred
	size uint8
	a, b specialise.Var
	odds float32
}

// mostTurnOps keeps the names of a turn's values, with those of its guards, within the range of temporaries.
const mostTurnOps = int(specialise.NumVars) / 8

// usualTurn follows a loop round from its header, by the likelier ways that stay in it.
func (c *compiler) usualTurn(loop graph.Loop) (t turn, ok bool) {
	header := c.loops.All[loop].Header
	stays := func(to specialise.Target) bool { return to.Block != specialise.Outside && c.loops.Of(to.Block) == loop }
	t.final = map[specialise.Var]specialise.Var{}
	for b := header; b != header || len(t.legs) == 0; {
		block, n, way := &c.unit.Blocks[b], &c.nodes[b], 0
		if block.End == specialise.Branch && stays(block.Succs[1]) && (n.flows[1] > n.flows[0] || !stays(block.Succs[0])) {
			way = 1
		}
		isPlain := c.isWhole(b) && !n.weighed && !n.opaque && (block.End == specialise.Goto || block.End == specialise.Branch)
		if t.length += c.length(b); !isPlain || t.length > longestMerged || !stays(block.Succs[way]) {
			return t, false
		}
		if len(t.ops)+len(c.opsOf(b)) > mostTurnOps {
			return t, false
		}
		for _, op := range c.opsOf(b) {
			t.take(op)
		}
		if block.End == specialise.Branch {
			x := test{block.Pred, block.Size, t.read(block.A), t.read(block.B), n.flows[way]}
			if way == 1 {
				x.pred = x.pred.Inverse()
			}
			t.tests = append(t.tests, x)
		}
		t.legs, b = append(t.legs, leg{b, way}), block.Succs[way].Block
	}
	return t, true
}

// unseen returns the registers that are overwritten before anything could read them, whichever way the turn goes.
func (t *turn) unseen() uint32 { return t.early &^ t.carried }

// read returns the present value of a variable.
func (t *turn) read(v specialise.Var) specialise.Var {
	if t.written&bitOf(v) == 0 {
		t.carried |= bitOf(v)
	}
	return cmp.Or(t.final[v], v)
}

func (t *turn) take(op specialise.Op) {
	for k, v := range op.Args {
		op.Args[k] = t.read(v)
	}
	value := op.Args[0]
	if !op.IsCopy() {
		value = t.add(op)
	}
	if op.Dst != specialise.None {
		t.final[op.Dst], t.written = value, t.written|bitOf(op.Dst)
	}
	if len(t.tests) == 0 {
		t.early = t.written
	}
}

// add returns the value of another operation. If that leaves, it does so at the top of the turn.
func (t *turn) add(op specialise.Op) specialise.Var {
	name := specialise.FirstLocal + specialise.Var(len(t.ops))
	if op.Dst != specialise.None {
		op.Dst = name
	}
	op.Rank = 0
	t.ops = append(t.ops, op)
	return name
}

func (t *turn) compute(code specialise.Code, size uint8, a, b specialise.Var) specialise.Var {
	return t.add(specialise.Op{Code: code, Size: size, Dst: specialise.FirstLocal, Args: [4]specialise.Var{a, b}})
}

// definition returns the operation of a value, or nil for a register or a constant.
func (t *turn) definition(v specialise.Var) *specialise.Op {
	if v < specialise.FirstLocal {
		return nil
	}
	return &t.ops[v-specialise.FirstLocal]
}

// excerpt returns the operations that some values need, in order.
func (t *turn) excerpt(values ...specialise.Var) (ops []specialise.Op) {
	needed := make([]bool, len(t.ops))
	need := func(values []specialise.Var) {
		for _, v := range values {
			if v >= specialise.FirstLocal {
				needed[v-specialise.FirstLocal] = true
			}
		}
	}
	need(values)
	for n, op := range slices.Backward(t.ops) {
		if needed[n] {
			need(op.Args[:])
			ops = append(ops, op)
		}
	}
	slices.Reverse(ops)
	return ops
}

// canLead reports whether an operation gives the same at the top of the turn. A load does if it is through a register
// through which the turn makes all its earlier stores, and those miss it.
func (t *turn) canLead(op specialise.Op) bool {
	if op.Code != specialise.Load || op.Float {
		return isSpeculable(op)
	}
	return !slices.ContainsFunc(t.ops[:op.Dst-specialise.FirstLocal], func(earlier specialise.Op) bool {
		misses := earlier.Code == specialise.Store && earlier.Lanes == 0 && earlier.Args[0] == op.Args[0] &&
			(earlier.Imm+int32(earlier.From) <= op.Imm || op.Imm+int32(op.From) <= earlier.Imm)
		return earlier.Code.ChangesGuest() && !misses
	})
}

// lasts reports whether a value is the same on every turn.
func (t *turn) lasts(v specialise.Var) bool {
	read := bitOf(v)
	for _, op := range t.excerpt(v) {
		if read |= readBy(&op); !isSpeculable(op) {
			return false
		}
	}
	return read&t.written == 0
}

// Package term holds small integer functions, cut from a program or from a behaviour. It evaluates them on many
// inputs at once, and proves that one may stand for another.
package term

import (
	"encoding/binary"
	"math/bits"

	"rivet/internal/ir"
)

// Ref is the index of a node in its term.
type Ref int16

// MaxNodes bounds the size of a term.
const MaxNodes = 2048

// Node is an integer operation of package ir, an ir.OpConst, or an ir.OpParam whose Aux is the number of an input.
// An operation that checks for overflow gives only its flag. Pointers are integers.
type Node struct {
	Aux   int64
	Flags ir.Flags
	Args  [3]Ref
	Width int16
	Op    ir.Op
	Pred  ir.Pred
}

// Promises are the flags that a node may have. Where one is broken the node is poison, as it is where a shift or a
// division that is not Total leaves its domain. Any value may stand for poison.
const Promises = ir.NoSignedWrap | ir.NoUnsignedWrap | ir.Disjoint | ir.NonNeg

// Arity returns how many operands a node of op has, or -1 if no node can have op.
func Arity(op ir.Op) int { return int(arities[op]) }

var arities = func() (all [256]int8) {
	for op := range ir.NumOps {
		isInteger := op.Class() == ir.ClassInteger && op != ir.OpSExtIn || op.IsResize() || op == ir.OpICmp || op == ir.OpSelect
		if all[op] = -1; isInteger || op == ir.OpConst || op == ir.OpParam {
			all[op] = int8(op.Arity())
		}
	}
	return all
}()

// Operands returns the part of Args that is in use.
func (n *Node) Operands() []Ref { return n.Args[:Arity(n.Op)] }

// Term is a function: each node comes after its operands, and the last is the result. Inputs and the result have at
// most 64 bits.
type Term []Node

// Root returns the node that gives the result.
func (t Term) Root() Ref { return Ref(len(t) - 1) }

// Width returns the width of a node.
func (t Term) Width(r Ref) int { return int(t[r].Width) }

// inputs returns the highest number of an input, plus one.
func (t Term) inputs() (count int) {
	for _, n := range t {
		if n.Op == ir.OpParam {
			count = max(count, int(n.Aux)+1)
		}
	}
	return count
}

// Add appends a node.
func (t *Term) Add(n Node) Ref {
	*t = append(*t, n)
	return t.Root()
}

// Begin appends a node for the caller to complete. That is quicker than Add, whose copy waits for the fields to be stored.
func (t *Term) Begin(op ir.Op, width int) *Node {
	*t = append(*t, Node{})
	n := &(*t)[len(*t)-1]
	n.Op, n.Width = op, int16(width)
	return n
}

// Input appends a read of input i.
func (t *Term) Input(i, width int) Ref {
	t.Begin(ir.OpParam, width).Aux = int64(i)
	return t.Root()
}

// Const appends a constant, which is sign-extended if the width is above 64.
func (t *Term) Const(width int, value int64) Ref {
	t.Begin(ir.OpConst, width).Aux = ir.SignExtend(value, min(width, 64))
	return t.Root()
}

// Binary appends an operation whose result is as wide as x.
func (t *Term) Binary(op ir.Op, x, y Ref) Ref {
	return t.Add(Node{Op: op, Width: (*t)[x].Width, Args: [3]Ref{x, y}})
}

// Resize returns x truncated or extended.
func (t *Term) Resize(x Ref, width int, signed bool) Ref {
	op := ir.OpZExt
	switch {
	case width == t.Width(x):
		return x
	case width < t.Width(x):
		op = ir.OpTrunc
	case signed:
		op = ir.OpSExt
	}
	t.Begin(op, width).Args[0] = x
	return t.Root()
}

// Apply appends a copy of f whose inputs are the nodes that input returns, and returns its result.
func (t *Term) Apply(f Term, input func(i int) Ref) Ref {
	refs := make([]Ref, 0, 64)
	for _, n := range f {
		if n.Op == ir.OpParam {
			refs = append(refs, input(int(n.Aux)))
			continue
		}
		for k, arg := range n.Operands() {
			n.Args[k] = refs[arg]
		}
		refs = append(refs, t.Add(n))
	}
	return refs[f.Root()]
}

// Shared returns the same function with each of its nodes only once.
func (t Term) Shared() (shared Term) {
	refs, known := make([]Ref, len(t)), map[Node]Ref{}
	for r, n := range t {
		for k, arg := range n.Operands() {
			n.Args[k] = refs[arg]
		}
		ref, ok := known[n]
		if !ok {
			ref = shared.Add(n)
			known[n] = ref
		}
		refs[r] = ref
	}
	shared.Finish(refs[t.Root()])
	return shared
}

// Finish makes r the result.
func (t *Term) Finish(r Ref) {
	if r != t.Root() {
		t.Add((*t)[r])
	}
}

// AppendKey appends bytes that are equal only for equal terms.
func (t Term) AppendKey(key []byte) []byte {
	for i := range t {
		n := &t[i]
		key = append(key, byte(n.Op), byte(n.Width), byte(n.Width>>8))
		if n.Op == ir.OpConst || n.Op == ir.OpParam {
			key = binary.AppendVarint(key, n.Aux)
			continue
		}
		key = binary.AppendUvarint(key, uint64(n.Flags)<<5|uint64(n.Pred))
		for _, arg := range n.Operands() {
			key = binary.AppendUvarint(key, uint64(arg))
		}
	}
	return key
}

// Hash returns a number that differs for different terms or seeds, but for a chance of about one in 2^64.
func (t Term) Hash(seed uint64) uint64 {
	hash := scramble(seed)
	for i := range t {
		n := &t[i]
		shape := uint64(n.Op) | uint64(n.Pred)<<8 | uint64(n.Width)<<16 | uint64(n.Flags)<<32
		operands := uint64(n.Aux) ^ (uint64(n.Args[0]) | uint64(n.Args[1])<<16 | uint64(n.Args[2])<<32)
		high, low := bits.Mul64(hash^shape^0x9e3779b97f4a7c15, operands^0xbf58476d1ce4e5b9)
		hash = high ^ low
	}
	return scramble(hash)
}

// BitsRead returns, for each of so many inputs, a bound on how many of its low bits the result depends on.
func (t Term) BitsRead(inputs int) []int {
	read := make([]int, inputs)
	for r, low := range t.demands() {
		if n := &t[r]; n.Op == ir.OpParam {
			read[n.Aux] = max(read[n.Aux], low)
		}
	}
	return read
}

// demands is BitsRead for each node.
func (t Term) demands() []int {
	needed := make([]int, len(t))
	needed[t.Root()] = t.Width(t.Root())
	for r := t.Root(); r >= 0; r-- {
		n := &t[r]
		for k, arg := range n.Operands() {
			needed[arg] = max(needed[arg], min(t.bitsNeeded(n, k, needed[r]), t.Width(arg)))
		}
	}
	return needed
}

// bitsNeeded returns how many low bits of operand k decide so many low bits of a node.
func (t Term) bitsNeeded(n *Node, k, low int) int {
	second := &t[n.Args[1]]
	switch constant := k == 0 && second.Op == ir.OpConst && second.Aux >= 0; {
	case n.Op == ir.OpAnd && constant:
		for low > 0 && second.Aux>>(low-1)&1 == 0 {
			low--
		}
		return low
	case n.Op.IsRightShift() && constant:
		return low + int(min(second.Aux, ir.MaxIntBits))
	case n.Op == ir.OpShl && k == 0, n.Op == ir.OpSelect && k > 0, n.Op.IsModular(), n.Op.IsResize():
		return low
	}
	return ir.MaxIntBits
}

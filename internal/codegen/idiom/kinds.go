package idiom

import (
	"iter"
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/prove/term"
)

// Looking a cone up takes microseconds, and most cones of a program are nothing like any instruction. So each
// operation is first sorted by the kind of work that it does. However a function is spelt, some kinds cannot be left
// out, and others have no business in it. These rules only spare lookups: they never make a match.

// kinds is a set of the kinds of work.
type kinds uint16

const (
	adds      kinds = 1 << iota
	scales          // shifts to the left by a constant
	masks           // and, or, exclusive or
	mixes           // exclusive or, of which a checksum has many
	movesBits       // other shifts, rotations and reversals
	multiplies
	divides
	orders  // compares by size, or takes a sign
	chooses // any comparison or select
	counts  // bits, which can be spelt with anything

	allKinds kinds = 1<<iota - 1
)

func (k kinds) has(some kinds) bool { return k&some != 0 }

// decides reports whether such work can single out one value.
func (k kinds) decides() bool { return k.has(chooses | counts | divides) }

// kindOf sorts an operation. If its second operand is a constant, that is given.
func kindOf(n term.Node, width int, constant *int64) kinds {
	switch op := n.Op; {
	case op == copyOp, isConversion(op):
		return 0
	case op == tableOp:
		return allKinds &^ (multiplies | divides)
	case op == ir.OpAdd, op == ir.OpSub:
		return adds
	case op == ir.OpOr && n.Flags&ir.Disjoint != 0:
		return adds
	case op == ir.OpAnd && constant != nil && (*constant == 0xff || *constant == 0xffff || *constant == 0xffffffff):
		return 0 // an extension
	case op == ir.OpAnd && constant != nil && isSignBit(*constant):
		return masks | orders | chooses
	case op == ir.OpXor && width == 1 && constant != nil:
		return 0 // the inverse of a condition
	case op == ir.OpXor:
		return masks | mixes
	case op.IsBitwise():
		return masks
	case op == ir.OpShl && constant != nil:
		return scales
	case op.IsRightShift() && constant != nil && *constant == int64(width-1):
		return orders | chooses | movesBits
	case op.IsShiftOrRotation(), op == ir.OpFshl, op == ir.OpFshr, op == ir.OpBswap, op == ir.OpBitReverse:
		return movesBits
	case op == ir.OpMul:
		return multiplies
	case op.IsHighProduct():
		return multiplies | movesBits
	case op.IsDivision():
		return divides
	case op == ir.OpSelect, op == ir.OpICmp && n.Pred.IsEquality():
		return chooses
	case op == ir.OpICmp, op.IsExtremum(), op == ir.OpSCmp, op == ir.OpUCmp:
		return orders | chooses
	case op.CountsOrReverses():
		return counts
	case op == ir.OpSMulOverflow, op == ir.OpUMulOverflow:
		return multiplies | orders | chooses
	}
	return adds | orders | chooses // saturation, overflow and the absolute value
}

// isSignBit reports whether a mask, extended either way, is the top bit of a byte, a half-word or a word.
func isSignBit(mask int64) bool {
	magnitude := uint64(max(mask, -mask))
	return bits.OnesCount64(magnitude) == 1 && slices.Contains([]int{8, 16, 32, 64}, bits.Len64(magnitude))
}

// kindsOf returns the kinds in a term, without what is computed from constants and immediates alone, since a program
// has that folded. Needed also leaves out the sums with an immediate, which may be zero.
func kindsOf(t term.Term, isImmediate func(input int) bool) (all, needed kinds) {
	varies := make([]bool, len(t))
	for i, n := range t {
		varies[i] = n.Op == ir.OpParam && !isImmediate(int(n.Aux))
		for _, arg := range n.Operands() {
			varies[i] = varies[i] || varies[arg]
		}
		if !varies[i] || n.Op == ir.OpParam {
			continue
		}
		var constant *int64
		optional := false
		if second := t[n.Args[1]]; len(n.Operands()) == 2 && !varies[n.Args[1]] {
			if optional = second.Op != ir.OpConst; optional {
				second.Aux = 0
			}
			constant = &second.Aux
		}
		kind := kindOf(n, t.Width(n.Args[0]), constant)
		if all |= kind; !optional || kind != adds {
			needed |= kind
		}
	}
	return all, needed
}

// coneKinds is kindsOf for a term of the program, which has no immediates.
func coneKinds(t term.Term) (all kinds) {
	for i := range t {
		n := &t[i]
		var constant *int64
		if len(n.Operands()) == 2 && t[n.Args[1]].Op == ir.OpConst {
			constant = &t[n.Args[1]].Aux
		}
		if len(n.Operands()) > 0 {
			all |= kindOf(*n, t.Width(n.Args[0]), constant)
		}
	}
	return all
}

// canDoWithout reports whether a cone of some kinds lacks none that every spelling of a form has.
func (f *form) canDoWithout(cone kinds) bool {
	// Tricks on many bits at once can compare lanes, count bits and add, with nothing but these.
	tricks := cone.has(counts) || cone.has(masks) && cone.has(movesBits) && cone.has(adds|multiplies)
	switch mine := f.needs; {
	case mine.has(divides):
		return cone.has(divides | multiplies)
	case mine.has(multiplies): // that rules out enough, and a small factor may have made a clamp needless
		return cone.has(multiplies|divides) || f.dotProduct && mayWeighLanes(cone)
	case f.mixesBits() && !cone.has(mixes|counts):
		return false
	case tricks && (f.size > smallForm || mine.has(counts)):
		return true
	case mine.has(counts):
		return cone.has(chooses) && cone.has(movesBits|scales|masks)
	case mine.has(orders) && !cone.has(orders) && (!cone.has(movesBits) || !mine.has(movesBits)):
		return false
	case mine.has(chooses) && !cone.has(chooses|masks|movesBits|multiplies):
		return false
	case mine.has(adds) && (f.size <= smallForm || !mine.has(masks|movesBits|chooses)) && !cone.has(adds|multiplies):
		return false
	case mine.has(movesBits) && f.size <= smallForm:
		staysInLane := f.hasLanes && mine.has(scales) && cone.has(masks) // a lane that is shifted down and up again
		return staysInLane || cone.has(movesBits|divides|chooses|counts|scales&mine)
	}
	return true
}

// smallForm is the most operations in a form whose sums can only be spelt as sums. A larger one may use them to put
// fields together.
const smallForm = 6

// canDo reports whether a form has some way to do each kind of work in a cone.
func (f *form) canDo(cone kinds, isSelect, givesBoolean bool) bool {
	const onBits = masks | movesBits | chooses | counts | divides
	switch mine := f.kinds; {
	case cone.has(divides) && !mine.has(divides|multiplies|movesBits):
		return false
	case mine == chooses && f.size <= 2: // a plain test of equality
		return !cone.has(movesBits|multiplies|counts) && (isSelect || !cone.has(masks))
	case cone.has(counts) && !mine.has(onBits):
		return false
	case cone.has(masks|chooses) && !mine.has(onBits):
		return false
	case cone.has(multiplies) && f.size <= smallForm && !mine.has(multiplies|divides|counts|scales):
		return false
	case cone.has(chooses) && f.size <= smallForm && !mine.has(chooses|counts|divides|masks) && !givesBoolean:
		return false
	case cone.has(movesBits) && !mine.has(onBits):
		return f.narrows && cone.has(scales) // two shifts that extend a narrow value
	}
	return true
}

// kindSets is a set of sets of kinds.
type kindSets [(allKinds + 1) / 64]uint64

func (s *kindSets) add(k kinds)      { s[k/64] |= 1 << (k % 64) }
func (s *kindSets) has(k kinds) bool { return s[k/64]>>(k%64)&1 != 0 }

func (s *kindSets) all() iter.Seq[kinds] {
	return func(yield func(kinds) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(kinds(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// sortKinds notes which sets of kinds are enough for the form, and which of those have nothing that it cannot do.
func (f *form) sortKinds() {
	isSelect, givesBoolean := count(f.term, ir.OpSelect) > 0, f.givesBoolean()
	for cone := range allKinds + 1 {
		if !f.canDoWithout(cone) {
			continue
		}
		if f.enough.add(cone); f.canDo(cone, isSelect, givesBoolean) {
			f.exactly.add(cone)
		}
	}
}

// limits says how many operations a cone may have and still be worth looking up, by its leaves. Zero means none is.
type limits [maxLeaves + 1]int16

// sieve has the limits of each set of kinds, for one role.
type sieve struct {
	leaves    int // the most of any form
	exact     [allKinds + 1]limits
	within    [allKinds + 1]bool // a cone with some of these kinds may be
	including [allKinds + 1]bool // a cone with these kinds and perhaps more may be
}

func (s *sieve) fill(r role, forms []*form) {
	for _, f := range forms {
		for cone := range f.enough.all() {
			s.within[cone] = true
		}
		s.leaves = max(s.leaves, len(f.registers))
		longest := int16(f.longestSpelling(r))
		for cone := range f.exactly.all() {
			s.including[cone] = true
			for leaves := 1; leaves <= len(f.registers); leaves++ {
				s.exact[cone][leaves] = max(s.exact[cone][leaves], longest)
			}
		}
	}
	for cone := allKinds; cone > 0 && len(forms) > 0; cone-- {
		for rest := cone; rest != 0 && s.including[cone]; rest &= rest - 1 {
			s.including[cone&^(rest&-rest)] = true
		}
	}
}

// admits reports whether some cone of a node could be worth looking up, without finding its cuts.
func (s *sieve) admits(n *node) bool { return s.within[n.kindsBelow] && s.including[n.kinds] }

// admitsWithLeaves is admits, but also knows that a node with several sources has no cut of one leaf.
func (s *sieve) admitsWithLeaves(n *node) bool {
	return s.admits(n) && (s.leaves > 1 || n.source != ir.None)
}

// longestSpelling bounds the operations of a cone that is the form. Another spelling may be much longer than the
// behaviour, but hardly more than this. An operation that C lacks has more slack, since it is spelt out at length.
func (f *form) longestSpelling(r role) int {
	slack := 1
	switch {
	case r != resultRole && r != storedRole:
	case slices.ContainsFunc(f.term, func(n term.Node) bool { return n.Op.CountsOrReverses() }):
		slack = 24
	case slices.ContainsFunc(f.term, func(n term.Node) bool { return n.Op.Class() == ir.ClassInteger && !n.Op.IsOperator() }):
		slack = 9
	default:
		slack = 3
	}
	return min(slack+3*f.size, term.MaxNodes/8)
}

// MayUncover reports whether unrolling some code or packing its lanes could bring an instruction to light. Neither adds
// a product or an exclusive or, so an instruction that needs one is ruled out where there is none.
func (t *Table) MayUncover(code ir.Ops, isLoop bool) bool {
	t.once.Do(t.derive)
	hasProduct, hasXor := code.Has(ir.OpMul), code.Has(ir.OpXor)
	return slices.ContainsFunc(t.joinRounds, func(form *form) bool {
		return (isLoop || form.takesWords) && (hasProduct || !form.needs.has(multiplies)) && (hasXor || !form.mixesBits())
	})
}

// mayJoinRounds reports whether a form could do the work of several rounds of a loop: it is large, or takes words.
func (f *form) mayJoinRounds() bool {
	return f.takesWords || f.size > smallForm || len(f.registers) > 2 && !f.needs.has(multiplies)
}

// mayTakeWords reports whether a form could work on several narrow values in one register.
func (f *form) mayTakeWords() bool {
	rearranges := slices.ContainsFunc(f.term, func(n term.Node) bool { return n.Op.CountsOrReverses() || n.Op == ir.OpOr })
	return f.hasLanes || rearranges || f.kinds.has(masks)
}

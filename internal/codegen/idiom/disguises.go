package idiom

import (
	"cmp"
	"math/bits"
	"slices"

	"rivet/internal/ir"
	"rivet/internal/prove/term"
)

// An optimiser does not leave an instruction's work as it was written. It folds a constant operand into the constants
// around it, and merges the last operation with whatever uses the result. This file sees through both, for the cones
// in which a plain search finds nothing.

// fewestDisguised is the fewest operations in a cone that can pay for an instruction and one more.
const fewestDisguised = 3

// rest is what remains to be done to an instruction's result, if the cone went further: an operation with a constant.
type rest struct {
	op    ir.Op // OpInvalid if nothing does
	value int64
	pred  ir.Pred // of a comparison
	width int     // of the operands
}

// ending returns the last operation of a term, if that takes a constant. A sum may have its constant anywhere.
func ending(t term.Term) rest {
	n := t[t.Root()]
	for isConversion(n.Op) {
		n = t[n.Args[0]]
	}
	if n.Op == ir.OpAdd || n.Op == ir.OpXor {
		return rest{op: n.Op, value: constantTerm(t, n, n.Op, maxTermsAlone), width: int(n.Width)}
	}
	if n.Op.Arity() != 2 || t[n.Args[1]].Op != ir.OpConst {
		return rest{}
	}
	return rest{op: n.Op, value: t[n.Args[1]].Aux, pred: n.Pred, width: t.Width(n.Args[0])}
}

// constantTerm returns a constant among the last few terms of a sum, or 0.
func constantTerm(t term.Term, n term.Node, op ir.Op, depth int) int64 {
	switch {
	case n.Op == ir.OpConst:
		return n.Aux
	case n.Op != op || depth == 0:
		return 0
	}
	return cmp.Or(constantTerm(t, t[n.Args[1]], op, depth-1), constantTerm(t, t[n.Args[0]], op, depth-1))
}

// noteDisguises records how a form could be hidden. Small ones gain nothing if they need another instruction.
func (c *catalogue) noteDisguises(f *form) {
	if f.size < fewestDisguised || !f.outputs[0].pattern.instr.Ext.Custom() {
		return
	}
	f.extensions, c.large = f.countExtensions(), append(c.large, f)
	if end := ending(f.term); end.value != 0 && !slices.Contains(c.endings, end) {
		c.endings = append(c.endings, end)
	}
}

// resembles reports whether a cone could be a form in disguise: they are of a size, and do the same kinds of work.
func (f *form) resembles(size int, cone kinds) bool {
	const telling = divides | counts
	ofASize := 2*size >= f.size-f.extensions && size <= 2*f.size+1
	doesMore := cone&^f.kinds&(multiplies|orders) != 0
	return ofASize && cone&telling == f.kinds&telling && !doesMore && f.exactly.has(cone)
}

// countExtensions counts the masks that only narrow a register. A cone with narrow leaves has none of them.
func (f *form) countExtensions() (count int) {
	for _, n := range f.term {
		x, mask := f.term[n.Args[0]], f.term[n.Args[1]]
		if n.Op == ir.OpAnd && x.Op == ir.OpParam && mask.Op == ir.OpConst && kindOf(n, int(n.Width), &mask.Aux) == 0 {
			count++
		}
	}
	return count
}

func (l *looker) searchDisguised(cone term.Term, leaves widths) {
	size := operations(cone)
	if size < fewestDisguised {
		return
	}
	suspects := l.suspectsFor(outline{size, leaves.count(), l.query.kinds})
	if len(suspects.folded) > 0 && len(l.query.constants) > 0 {
		p := l.probeOf(cone, leaves)
		p.rare = l.query.equates || isFlat(p.lanes[:])
		p.findWord(fewestDisguised)
		atZero, poison := l.evaluator.Run(cone, zeroColumns[:], 1)
		p.atZero, p.definedAtZero = atZero[0], poison == 0
		influences := l.influencesOf(cone, &p)
		for _, f := range suspects.folded {
			l.searchFolded(f, &p, &influences)
		}
	}
	if suspects.merged && len(l.query.found) == 0 {
		l.searchMerged(cone, leaves)
	}
}

// outline is all that decides which forms a cone resembles.
type outline struct {
	size, leaves int
	kinds        kinds
}

// suspects are the forms that a cone could be in disguise.
type suspects struct {
	folded []*form // with a constant in one register
	merged bool    // there is one that could be merged with its user
}

func (l *looker) suspectsFor(cone outline) suspects {
	s, known := l.suspects[cone]
	if known {
		return s
	}
	for _, f := range l.catalogue.large {
		switch {
		case !f.resembles(cone.size, cone.kinds):
		case len(f.registers) == cone.leaves:
			s.merged = true
		case len(f.registers) == cone.leaves+1 && (f.size > fewestDisguised || f.kinds.has(multiplies|orders)):
			s.folded = append(s.folded, f)
		case len(f.registers) == cone.leaves+2 && f.dotProduct && mayWeighLanes(cone.kinds): // its total starts from zero
			s.folded = append(s.folded, f)
		}
	}
	l.suspects[cone] = s
	return s
}

// searchMerged takes back the part of the cone's last operation that belongs to a user, and looks up what is left.
func (l *looker) searchMerged(cone term.Term, leaves widths) {
	root := cone[cone.Root()]
	mine := ending(cone)
	width := mine.width
	if mine.op != root.Op || width > l.xlen {
		return
	}
	for _, theirs := range l.catalogue.endings {
		shorter, after := append(l.varied[:0], cone...), mine
		switch {
		case mine.op == ir.OpICmp && theirs.op.IsRightShift() && theirs.value < int64(width):
			after.value >>= uint64(theirs.value)
			shorter.Binary(theirs.op, root.Args[0], shorter.Const(width, theirs.value))
		case mine.value == theirs.value:
			continue
		case mine.op.IsRightShift() && theirs.op.IsRightShift() && theirs.value < mine.value:
			after.value -= theirs.value
			shorter.Binary(mine.op, root.Args[0], shorter.Const(width, theirs.value))
		case mine.op == ir.OpAdd && theirs.op == ir.OpAdd:
			after.value -= theirs.value
			shorter.Binary(ir.OpSub, cone.Root(), shorter.Const(width, after.value))
		case mine.op == ir.OpXor && theirs.op == ir.OpXor:
			after.value ^= theirs.value
			shorter.Binary(ir.OpXor, cone.Root(), shorter.Const(width, after.value))
		default:
			continue
		}
		l.varied = shorter
		l.search(shorter, leaves, nil, after)
	}

	// A mask or a scale lets the optimiser change anything above the bits that are kept.
	mask, bitsKept := ir.ZeroExtend(mine.value, min(width, 64)), append(l.varied[:0], cone...)
	switch low := bits.TrailingZeros64(mask); {
	case mine.op != ir.OpAnd && mine.op != ir.OpMul || mask == 0:
	case low > 0:
		shifted := bitsKept.Binary(ir.OpLShr, cone.Root(), bitsKept.Const(width, int64(low)))
		bitsKept.Resize(shifted, width-low, false)
		l.search(bitsKept, leaves, nil, rest{op: ir.OpShl, value: int64(low), width: width})
	case mine.op == ir.OpAnd && mask&(mask+1) == 0 && bits.Len64(mask) < width:
		bitsKept.Resize(cone.Root(), bits.Len64(mask), false)
		l.search(bitsKept, leaves, nil, mine)
	}
}

// searchFolded tries a form with one register set to each value that the constants of the cone suggest.
func (l *looker) searchFolded(f *form, p *probe, influences *influences) {
	if !p.admits(f) || !influences.mayFit(f) {
		return
	}
	var guesses []int64
	kept := l.passing.wirings[:0]
	for _, w := range l.foldedWirings(f, p.leaves) {
		if !influences.fit(f, &w.wiring) || w.residue == term.Zero && !p.mayGiveAtZero(0) {
			continue
		}
		if guesses == nil {
			guesses = l.constantsFor(f, p)
		}
		for _, guess := range guesses {
			if constant := ir.SignExtend(guess, l.xlen); guess != 0 && (w.residue != term.KeptInput || p.mayGiveAtZero(constant)) {
				kept = append(kept, w.wiring)
				kept[len(kept)-1].constant = constant // to set it before would stall the copy
			}
		}
	}
	if l.passing.wirings = kept; len(kept) == 0 {
		return
	}
	settings := f.everySetting
	if len(settings) == 0 || len(settings) > fewSettings {
		settings = f.settings(&l.settings, l.guessesFor)
	}
	l.tryPassing(f, settings, p)
}

func (l *looker) constantsFor(f *form, p *probe) []int64 {
	if f.hasLanes {
		return l.wordsFor(f, p)
	}
	return l.guesses()
}

type foldedKey struct {
	form   *form
	leaves widths
}

// foldedWiring has a constant in the place of one more leaf.
type foldedWiring struct {
	wiring
	// residue is what is left of the form if every leaf is zero. With the cone's value there, it rules out most constants.
	residue term.Residue
}

var zeroColumns = [maxLeaves][]uint64{{0}, {0}, {0}, {0}}

func (p *probe) mayGiveAtZero(value int64) bool {
	return !p.definedAtZero || (uint64(value)^p.atZero)&p.mask() == 0
}

func (l *looker) foldedWirings(f *form, leaves widths) []foldedWiring {
	key := foldedKey{f, leaves}
	all, known := l.folded[key]
	if known {
		return all
	}
	extra := int8(leaves.count())
	leaves[extra] = uint8(l.xlen)
	for _, w := range f.wirings(nil, leaves) {
		// A register that is left over must be zero, and not hold a leaf or the constant again.
		if zeros := len(f.registers) - leaves.count(); zeros > 0 && !slices.Contains(w.wires[:len(f.registers)], wire{leaf: noLeaf}) {
			continue
		}
		k := slices.IndexFunc(w.wires[:], func(w wire) bool { return w.leaf == extra })
		w.wires[k], w.constantAt = wire{leaf: noLeaf}, k
		all = append(all, foldedWiring{w, f.residueWith(f.registers[k])})
	}
	l.folded[key] = all
	return all
}

// residueWith returns what is left of a form if all its registers but one are zero.
func (f *form) residueWith(kept int) term.Residue {
	return f.term.ResidueOf(func(i int) term.Residue {
		switch {
		case i == kept:
			return term.KeptInput
		case f.inputs[i].immediate != nil:
			return term.Unknown
		}
		return term.Zero
	})
}

// influences has, for each leaf of a cone, which of its bytes were seen to change which bytes of the result.
type influences [maxLeaves]term.Dependence

// influencesOf changes one byte of one leaf at a time. It spares the top bit of a leaf, which an extension may spread.
func (l *looker) influencesOf(cone term.Term, p *probe) (seen influences) {
	type change struct{ leaf, at int }
	t, count := &l.evaluator, p.leaves.count()
	changes := make([]change, 0, 8*maxLeaves)
	for leaf, width := range p.leaves[:count] {
		for at := range int(width) / 8 {
			changes = append(changes, change{leaf, at})
		}
	}
	for leaf := range count {
		t.inputs[leaf] = t.columns[leaf][:]
		for lane, c := range changes {
			if t.columns[leaf][lane] = keyInputs[leaf][0]; c.leaf == leaf {
				t.columns[leaf][lane] ^= 0x5d << (8 * c.at)
			}
		}
	}
	for lane, result := range t.Values(cone, t.inputs[:], len(changes)) {
		for at, changed := 0, (result^p.lanes[0])&p.mask(); changed != 0; at, changed = at+1, changed>>8 {
			if changed&0xff != 0 {
				seen[changes[lane].leaf] |= term.DependenceOf(at, changes[lane].at)
			}
		}
	}
	return seen
}

// mayFit is a quick test that each leaf by itself fits some register.
func (seen *influences) mayFit(f *form) bool {
	return !slices.ContainsFunc(seen[:], func(leaf term.Dependence) bool {
		return !slices.ContainsFunc(f.registers, func(i int) bool { return leaf&^f.inputs[i].dependence == 0 })
	})
}

// fit reports whether a form could have those influences, if each leaf is in one register.
func (seen *influences) fit(f *form, w *wiring) bool {
	for k, i := range f.registers {
		if leaf := w.wires[k].leaf; leaf != noLeaf && seen[leaf]&^f.inputs[i].dependence != 0 {
			return false
		}
	}
	return true
}

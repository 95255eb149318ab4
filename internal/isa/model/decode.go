package model

import (
	"cmp"
	"math/bits"
	"slices"
)

// Decode returns the instruction that opens word, and its operand values, or nil. Bits past the
// length that Size gives are ignored.
func (s *Set) Decode(word uint64) (*Instr, Values) {
	s.decoderOnce.Do(func() { s.decoder = buildDecoder(slices.Clone(s.Instrs), 0) })
	node := s.decoder
	for node != nil && node.children != nil {
		node = node.children[word>>node.shift&uint64(len(node.children)-1)]
	}
	if node == nil {
		return nil, Values{}
	}
	for _, in := range node.instrs {
		if word&in.Mask == in.Match {
			if values := in.Extract(word); in.Allows(&values) {
				return in, values
			}
		}
	}
	return nil, Values{}
}

// decodeNode switches on a run of bits that all of its instructions fix, or lists a few of them.
type decodeNode struct {
	shift    int
	children []*decodeNode
	instrs   []*Instr
}

const (
	widestSwitch = 7 // in bits
	largestLeaf  = 3
)

func buildDecoder(instrs []*Instr, used uint64) *decodeNode {
	fixed := ^used
	for _, in := range instrs {
		fixed &= in.Mask
	}
	if len(instrs) <= largestLeaf || fixed == 0 {
		// Where the standard carves a special case out of an instruction, the special case wins.
		slices.SortStableFunc(instrs, func(a, b *Instr) int {
			return cmp.Compare(bits.OnesCount64(b.Mask), bits.OnesCount64(a.Mask))
		})
		return &decodeNode{instrs: instrs}
	}
	shift := bits.TrailingZeros64(fixed)
	width := min(bits.TrailingZeros64(^(fixed >> shift)), widestSwitch)
	groups := make([][]*Instr, 1<<width)
	for _, in := range instrs {
		key := in.Match >> shift & (1<<width - 1)
		groups[key] = append(groups[key], in)
	}
	node := &decodeNode{shift: shift, children: make([]*decodeNode, len(groups))}
	for key, group := range groups {
		if group != nil {
			node.children[key] = buildDecoder(group, used|(1<<width-1)<<shift)
		}
	}
	return node
}

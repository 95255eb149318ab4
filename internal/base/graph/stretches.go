package graph

import "rivet/internal/base/reuse"

// Stretch is the nodes from First up to End, in code that lies in a line.
type Stretch struct{ First, End int32 }

// Len returns the number of its nodes.
func (s Stretch) Len() int32 { return s.End - s.First }

// Stretches finds the loops of code that lies in a line, such as laid-out blocks or a disassembly. There a loop is
// the stretch from the target of backward edges to the last of their sources. For a natural loop that is laid out in
// one piece, that is the loop; and no dominators are needed.
type Stretches struct {
	ends   []int32 // by node: the end of the stretch that it starts, or 0
	around []int32 // by node: the start of the innermost stretch that starts before it and holds it, or None
}

// Reset starts on a line of count nodes.
func (s *Stretches) Reset(count int) {
	s.ends, s.around = reuse.Zeroed(s.ends, count), reuse.Zeroed(s.around, count)
}

// AddEdge notes an edge, in either direction.
func (s *Stretches) AddEdge(from, to int32) {
	if to <= from {
		s.ends[to] = max(s.ends[to], from+1)
	}
}

// Nest works out which stretches lie around each node, once all edges are added.
func (s *Stretches) Nest() {
	open := int32(None)
	for n := range int32(len(s.ends)) {
		for open != None && s.ends[open] <= n {
			open = s.around[open]
		}
		if s.around[n] = open; s.ends[n] != 0 {
			open = n
		}
	}
}

// From returns the stretch that starts at n. It is empty if no edge goes back to n.
func (s *Stretches) From(n int32) Stretch { return Stretch{n, max(s.ends[n], n)} }

// Around returns the start of the nearest stretch that starts before n and holds it, or None.
func (s *Stretches) Around(n int32) int32 { return s.around[n] }

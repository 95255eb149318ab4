package graph

import (
	"slices"

	"rivet/internal/base/reuse"
)

// Loop indexes Loops.All.
type Loop int32

// NoLoop is the root of the loop tree, and stands for what lies outside all loops.
const NoLoop Loop = 0

// LoopData describes a natural loop.
type LoopData[N Node] struct {
	Header    N
	Parent    Loop
	Depth     int32
	Innermost bool

	first, count int32 // its span of Loops.blocks
	own          int32 // how many of those are in no inner loop
	outermost    Loop  // while searching: a shortcut towards the outermost loop found so far
}

// Loops is the tree of a graph's natural loops. Cycles with several entries are not in it.
type Loops[N Node] struct {
	// All lists inner loops before the loops that hold them, after a placeholder for NoLoop.
	All []LoopData[N]

	of     []Loop
	blocks []N
	work   []N
}

// Find finds the loops of a graph whose dominators have been found.
func (l *Loops[N]) Find(g *Graph[N]) {
	l.All = append(l.All[:0], LoopData[N]{})
	l.of = reuse.Zeroed(l.of, len(g.nodes))
	for _, header := range slices.Backward(g.Order) {
		for _, pred := range g.Preds(header) {
			if g.Dominates(header, pred) {
				l.work = append(l.work, pred)
			}
		}
		if len(l.work) > 0 {
			l.collect(g, header)
		}
	}
	l.arrange(g)
}

// collect makes a loop of all that lies between a header and the latches in l.work.
func (l *Loops[N]) collect(g *Graph[N], header N) {
	loop := Loop(len(l.All))
	l.All = append(l.All, LoopData[N]{Header: header, Innermost: true, outermost: loop})
	l.of[header] = loop
	for len(l.work) > 0 {
		b := l.work[len(l.work)-1]
		l.work = l.work[:len(l.work)-1]
		if l.of[b] == NoLoop {
			l.of[b] = loop
		} else if inner := l.outermost(l.of[b]); inner != loop {
			l.All[inner].Parent, l.All[inner].outermost = loop, loop
			l.All[loop].Innermost = false
			b = l.All[inner].Header
		} else {
			continue
		}
		l.work = append(l.work, g.Preds(b)...)
	}
}

func (l *Loops[N]) outermost(loop Loop) Loop {
	for l.All[loop].outermost != loop {
		l.All[loop].outermost = l.All[l.All[loop].outermost].outermost
		loop = l.All[loop].outermost
	}
	return loop
}

// arrange lists the blocks so that each loop's own come first in its span, and its inner loops' after.
func (l *Loops[N]) arrange(g *Graph[N]) {
	for _, b := range g.Order {
		l.All[l.of[b]].own++
	}
	for i := range l.All {
		l.All[i].count = l.All[i].own
	}
	for i := 1; i < len(l.All); i++ {
		loop, parent := &l.All[i], &l.All[l.All[i].Parent]
		loop.first = parent.count
		parent.count += loop.count
	}
	for i := len(l.All) - 1; i > 0; i-- {
		loop, parent := &l.All[i], &l.All[l.All[i].Parent]
		loop.first, loop.Depth, loop.own = loop.first+parent.first, parent.Depth+1, 0
	}
	l.All[NoLoop].own = 0
	l.blocks = reuse.Zeroed(l.blocks, len(g.Order))
	for _, b := range g.Order {
		loop := &l.All[l.of[b]]
		l.blocks[loop.first+loop.own] = b
		loop.own++
	}
}

// Of returns the innermost loop that holds b.
func (l *Loops[N]) Of(b N) Loop { return l.of[b] }

// IsHeader reports whether b heads a loop.
func (l *Loops[N]) IsHeader(b N) bool { return l.of[b] != NoLoop && l.All[l.of[b]].Header == b }

// Encloses reports whether inner is outer or lies within it.
func (l *Loops[N]) Encloses(outer, inner Loop) bool {
	return uint32(l.All[inner].first-l.All[outer].first) < uint32(l.All[outer].count)
}

// Contains reports whether b lies in a loop, or in one within it. None lies in none.
func (l *Loops[N]) Contains(loop Loop, b N) bool { return b != None && l.Encloses(loop, l.of[b]) }

// Blocks returns all blocks of a loop, those of inner loops last.
func (l *Loops[N]) Blocks(loop Loop) []N {
	data := &l.All[loop]
	return l.blocks[data.first : data.first+data.count]
}

// OwnBlocks returns the blocks of a loop that are in no inner one, in reverse postorder.
func (l *Loops[N]) OwnBlocks(loop Loop) []N { return l.Blocks(loop)[:l.All[loop].own] }

package ir

import "slices"

// Loop indexes Loops.All. NoLoop stands for the function outside all loops.
type Loop int32

// NoLoop is the root of the loop tree.
const NoLoop Loop = 0

// LoopData describes a natural loop.
type LoopData struct {
	Header    Block
	Parent    Loop
	Depth     int32
	Innermost bool

	first, count int32 // its span of Loops.blocks
	own          int32 // how many of those are in no inner loop
	outermost    Loop  // while searching: a shortcut towards the outermost loop found so far
}

// Loops is the tree of a function's natural loops. Cycles with several entries are not in it.
// Its zero value is ready for Compute, which reuses its memory.
type Loops struct {
	// All lists inner loops before the loops that hold them, after a placeholder for NoLoop.
	All []LoopData

	of     []Loop
	blocks []Block
	work   []Block
}

// Compute finds the loops of f, whose dominators cfg holds.
func (l *Loops) Compute(f *Func, cfg *CFG) {
	l.All = append(l.All[:0], LoopData{})
	l.of = Sized(l.of, len(f.Blocks))
	for _, header := range slices.Backward(cfg.Order) {
		for _, pred := range cfg.Preds(header) {
			if cfg.Dominates(header, pred) {
				l.work = append(l.work, pred)
			}
		}
		if len(l.work) > 0 {
			l.collect(cfg, header)
		}
	}
	l.arrange(cfg)
}

// collect makes a loop of all that lies between a header and the latches in l.work.
func (l *Loops) collect(cfg *CFG, header Block) {
	loop := Loop(len(l.All))
	l.All = append(l.All, LoopData{Header: header, Innermost: true, outermost: loop})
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
		l.work = append(l.work, cfg.Preds(b)...)
	}
}

func (l *Loops) outermost(loop Loop) Loop {
	for l.All[loop].outermost != loop {
		l.All[loop].outermost = l.All[l.All[loop].outermost].outermost
		loop = l.All[loop].outermost
	}
	return loop
}

// arrange lists the blocks so that each loop's own come first in its span, and its inner loops' after.
func (l *Loops) arrange(cfg *CFG) {
	for _, b := range cfg.Order {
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
	l.blocks = Sized(l.blocks, len(cfg.Order))
	for _, b := range cfg.Order {
		loop := &l.All[l.of[b]]
		l.blocks[loop.first+loop.own] = b
		loop.own++
	}
}

// Of returns the innermost loop that holds b.
func (l *Loops) Of(b Block) Loop { return l.of[b] }

// IsHeader reports whether b heads a loop.
func (l *Loops) IsHeader(b Block) bool { return l.of[b] != NoLoop && l.All[l.of[b]].Header == b }

// Encloses reports whether inner is outer or lies within it.
func (l *Loops) Encloses(outer, inner Loop) bool {
	return uint32(l.All[inner].first-l.All[outer].first) < uint32(l.All[outer].count)
}

// Contains reports whether b lies in a loop, or in one within it. NoBlock lies in none.
func (l *Loops) Contains(loop Loop, b Block) bool { return b != NoBlock && l.Encloses(loop, l.of[b]) }

// Blocks returns all blocks of a loop, those of inner loops last.
func (l *Loops) Blocks(loop Loop) []Block {
	data := &l.All[loop]
	return l.blocks[data.first : data.first+data.count]
}

// OwnBlocks returns the blocks of a loop that are in no inner one, in reverse postorder.
func (l *Loops) OwnBlocks(loop Loop) []Block { return l.Blocks(loop)[:l.All[loop].own] }

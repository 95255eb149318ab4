package spmd

import (
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/ir"
)

// A node is a block, the latch of a loop, or the end of the function. No block need be a latch or an end: all edges
// back to the head of a loop lead to its latch instead, and all returns lead to the end. So the graph has no cycles.
type node int32

// A shape is that graph, and an order in which to run its nodes.
type shape struct {
	cfg   ir.CFG
	loops ir.Loops

	blocks int      // the nodes below this are blocks
	succs  [][]node // by node; for a block, in the order of its successors
	exits  [][]node // by loop: where edges out of it lead

	// order has each node after those that lead to it. The nodes of a loop are adjacent, and so are those of a subtree.
	order    []node
	position []int
	// The tree is that of dominators, except that what follows a loop hangs from its header, not from within it.
	parent   []node
	children [][]node
	// reunites says that all lanes that reach the parent reach this node too.
	reunites []bool
}

// end stands where the latch of ir.NoLoop would.
func (s *shape) end() node               { return s.latch(ir.NoLoop) }
func (s *shape) latch(l ir.Loop) node    { return node(s.blocks + int(l)) }
func (s *shape) header(l ir.Loop) node   { return node(s.loops.All[l].Header) }
func (s *shape) isBlock(n node) bool     { return int(n) < s.blocks }
func (s *shape) isLatch(n node) bool     { return n > s.end() }
func (s *shape) isHeader(n node) bool    { return s.isBlock(n) && s.loops.IsHeader(ir.Block(n)) }
func (s *shape) outer(l ir.Loop) ir.Loop { return s.loops.All[l].Parent }

func (s *shape) loopOf(n node) ir.Loop {
	if s.isBlock(n) {
		return s.loops.Of(ir.Block(n))
	}
	return ir.Loop(int(n) - s.blocks)
}

func (s *shape) contains(l ir.Loop, n node) bool { return s.loops.Encloses(l, s.loopOf(n)) }

// leaves returns the outermost loop that holds from but not to, or ir.NoLoop.
func (s *shape) leaves(from, to node) ir.Loop {
	left := ir.NoLoop
	for l := s.loopOf(from); !s.contains(l, to); l = s.outer(l) {
		left = l
	}
	return left
}

// shapeOf returns nil if f has a cycle with several entries, or a way out of a block that is not a plain one.
func shapeOf(f *ir.Func) *shape {
	s := &shape{blocks: len(f.Blocks)}
	s.cfg.Compute(f)
	s.loops.Compute(f, &s.cfg)
	s.succs, s.exits = make([][]node, s.blocks+len(s.loops.All)), make([][]node, len(s.loops.All))
	for _, b := range s.cfg.Order {
		switch f.Op(f.Terminator(b)) {
		case ir.OpRet, ir.OpUnreachable:
			s.addEdge(node(b), s.end())
		case ir.OpJump, ir.OpBr, ir.OpSwitch:
		default:
			return nil
		}
		for _, succ := range f.Succs(b) {
			switch {
			case !s.cfg.Retreats(b, succ):
				s.addEdge(node(b), node(succ))
			case s.cfg.Dominates(succ, b):
				s.addEdge(node(b), s.latch(s.loops.Of(succ)))
			default:
				return nil
			}
		}
	}
	s.buildTree()
	s.position = make([]int, len(s.succs))
	s.arrange(node(ir.Entry))
	s.arrange(s.end())
	s.findReunions()
	return s
}

func (s *shape) addEdge(from, to node) {
	s.succs[from] = append(s.succs[from], to)
	for l := s.loopOf(from); !s.contains(l, to); l = s.outer(l) {
		if !slices.Contains(s.exits[l], to) {
			s.exits[l] = append(s.exits[l], to)
		}
	}
}

func (s *shape) buildTree() {
	var g graph.Graph[node]
	g.Search(len(s.succs), node(ir.Entry), func(n node) []node { return s.succs[n] })
	g.FindDominators()
	s.parent, s.children = make([]node, len(s.succs)), make([][]node, len(s.succs))
	for _, n := range g.Order[1:] {
		parent := g.Idom(n)
		if left := s.leaves(parent, n); left != ir.NoLoop {
			parent = s.header(left)
		}
		if n != s.end() {
			s.parent[n], s.children[parent] = parent, append(s.children[parent], n)
		}
	}
}

// followsLoop reports whether n is a child of a header, but outside its loop.
func (s *shape) followsLoop(n node) bool { return !s.contains(s.loopOf(s.parent[n]), n) }

func (s *shape) arrange(n node) {
	s.position[n], s.order = len(s.order), append(s.order, n)
	for _, after := range [...]bool{false, true} {
		for _, child := range s.children[n] {
			if s.followsLoop(child) == after {
				s.arrange(child)
			}
		}
	}
}

// findReunions asks for post-dominators. A lane that reaches a latch will leave the loop by one of its exits.
func (s *shape) findReunions() {
	preds := make([][]node, len(s.succs))
	for _, n := range s.order {
		succs := s.succs[n]
		if s.isLatch(n) {
			if succs = s.exits[s.loopOf(n)]; len(succs) == 0 {
				succs = []node{s.end()}
			}
		}
		for _, succ := range succs {
			preds[succ] = append(preds[succ], n)
		}
	}
	var backwards graph.Graph[node]
	backwards.Search(len(preds), s.end(), func(n node) []node { return preds[n] })
	backwards.FindDominators()
	s.reunites = make([]bool, len(preds))
	for _, n := range s.order[1 : len(s.order)-1] {
		s.reunites[n] = backwards.Dominates(n, s.parent[n])
	}
}

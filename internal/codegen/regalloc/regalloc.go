// Package regalloc assigns physical registers to a function's machine IR. It
// knows a target only through [mir.Machine].
//
// The method is greedy allocation with eviction and splitting:
//
//   - If values alive across blocks far outnumber the registers, the least used go
//     straight to memory, which keeps all that follows linear (demote.go).
//   - Instructions are numbered along the layout, and each virtual register's
//     liveness becomes a list of segments of that line (liveness.go).
//   - Registers joined by phis, copies or ties merge into webs unless their
//     segments overlap (coalesce.go). A web has at most one spill slot.
//   - Each web starts as one interval. Long intervals go first and take a free
//     register, or evict intervals that are used less densely (assign.go).
//   - An interval that can do neither is split along a cheap cut of the control
//     flow graph, into regions that get a register and a rest (split.go, cut.go).
//     What is left in the end lives in memory, or is recomputed at each use.
//   - Moves join the pieces (resolve.go), stores go to definitions or to where a
//     value leaves its register, whichever runs less often (stores.go), and
//     simultaneous moves are put in order (parallel.go).
//
// Fixed operands never constrain an interval. They are moves next to their
// instruction, which vanish if the interval takes the hint.
package regalloc

import (
	"fmt"
	"slices"

	"rivet/internal/base/graph"
	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// Allocator holds the memory that allocation needs, for reuse from one
// function to the next. The zero value is ready. It serves one goroutine.
type Allocator struct {
	// Verify proves each allocation with the symbolic checker.
	Verify bool
	// Size counts each move by its bytes, and hardly by how often it runs.
	Size bool
	// FreeSaves says that saving one more register takes no more code.
	FreeSaves bool

	f         *mir.Func
	classes   []class
	machine   *mir.Machine // with reserved: what classes was read for
	reserved  mir.RegSet
	graph     mir.Graph
	bundles   []bundle
	extents   []extent
	stretches graph.Stretches

	program
	liveness
	coalescer
	occupancy
	assigner
	splitter
	resolver
	storePlacer
	sequencer
}

// class is a register class as this function may use it. Masks hold one bit
// for each unit of the half of a [mir.RegSet] that the class lies in.
type class struct {
	*mir.ClassInfo
	base   mir.Reg // the unit of bit 0
	width  int
	starts uint64 // the first units of its registers
	units  uint64
}

// cover returns the units of the register r.
func (c *class) cover(r mir.Reg) uint64 { return (1<<c.width - 1) << (r & 63) }

// touching returns the first units of the registers that overlap units.
func (c *class) touching(units uint64) uint64 {
	starts := units
	for k := 1; k < c.width; k++ {
		starts |= units >> k
	}
	return starts
}

// Run rewrites f in place to physical registers. It adds spill slots and blocks
// on edges, drops unreachable blocks, and sets f.Written.
func (a *Allocator) Run(f *mir.Func) error {
	a.f = f
	a.readClasses()
	if err := a.prepareBlocks(); err != nil {
		return err
	}
	a.makeBundles()
	a.demoteCrowd()
	var proof *checker
	if a.Verify {
		proof = newChecker(f, a.funnelled)
	}
	if err := a.prepareValues(); err != nil {
		return err
	}
	a.number()
	a.collectUses()
	a.buildSegments()
	a.coalesce()
	if err := a.assignAll(); err != nil {
		return err
	}
	a.resolve()
	if proof != nil {
		if err := proof.check(); err != nil {
			return fmt.Errorf("faulty register allocation in %s: %w", f.Name, err)
		}
	}
	a.undoBundles()
	return nil
}

func (a *Allocator) readClasses() {
	if a.machine == a.f.Machine && a.reserved == a.f.Reserved {
		return
	}
	a.machine, a.reserved = a.f.Machine, a.f.Reserved
	infos := a.f.Machine.Classes
	a.classes = reuse.Zeroed(a.classes, len(infos))
	for n := 1; n < len(infos); n++ {
		c := &a.classes[n]
		c.ClassInfo, c.width = &infos[n], infos[n].Units()
		if len(c.Order) == 0 {
			continue
		}
		c.base = c.Order[0] &^ 63
		reserved := a.f.Reserved[c.base>>6]
		for _, r := range c.Order {
			if units := c.cover(r); units&reserved == 0 {
				c.starts |= 1 << (r & 63)
				c.units |= units
			}
		}
	}
}

// ConstraintError reports an instruction whose operands cannot all be given
// registers, as may happen with inline assembly.
type ConstraintError struct {
	// Line is the instruction's source position.
	Line   uint32
	Func   string
	Inst   string
	Reason string
}

func (e *ConstraintError) Error() string {
	return fmt.Sprintf("in %s, cannot allocate registers for \"%s\": %s", e.Func, e.Inst, e.Reason)
}

func (a *Allocator) refuse(i mir.Inst, reason string) error {
	return &ConstraintError{a.f.Insts[i].Line, a.f.Name, a.f.InstString(i), reason}
}

// emptied returns no elements, with room for n. Appending would reach a large size by many small steps.
func emptied[T any](s []T, n int) []T { return slices.Grow(s[:0], n) }

// span is a stretch of an array that many lists share.
type span struct{ first, end int32 }

func (s span) len() int { return int(s.end - s.first) }

// unionFind keeps disjoint sets of small integers.
type unionFind []int32

func (u *unionFind) reset(n int) {
	*u = reuse.Resized(*u, n)
	for i := range *u {
		(*u)[i] = int32(i)
	}
}

func (u unionFind) find(x int32) int32 {
	for u[x] != x {
		u[x] = u[u[x]]
		x = u[x]
	}
	return x
}

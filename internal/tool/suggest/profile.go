package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/sim"
	"rivet/internal/tool/compare"
)

// surveyed is the pass after which the search looks at functions. Loops have their stepping pointers
// by then, wide arithmetic is in halves, and the instructions that the target has are in place.
const surveyed = "rematch"

// Each block gets a marker, a hint that writes its number to x0. How often the markers run says how often
// the blocks do, wherever the later passes have put or copied them.
const (
	markerMnemonic = "lui"
	maxMarkers     = 1 << 20
)

// observer collects the functions of one build.
type observer struct {
	sync.Mutex
	functions []*surveyedFunc
	markers   int
}

type surveyedFunc struct {
	*ir.Func
	firstMarker int
}

func (s *observer) observe(pass string, f *ir.Func) {
	if pass != surveyed {
		return
	}
	kept := &surveyedFunc{Func: new(ir.Func)}
	kept.CopyFrom(f)
	kept.Settle()
	s.Lock()
	kept.firstMarker, s.functions = s.markers, append(s.functions, kept)
	s.markers += len(f.Blocks)
	s.Unlock()
	for b := range ir.Block(len(f.Blocks)) {
		if number := kept.firstMarker + int(b); f.Blocks[b].First != ir.None && number < maxMarkers {
			marker := ir.Call{Signature: ir.Signature{Result: ir.Param{Type: ir.Void}}, Asm: &ir.InlineAsm{Text: fmt.Sprint(markerMnemonic, " x0, ", number)}}
			builder := ir.Builder{F: f, Block: b, Before: f.AfterPhis(b)}
			builder.Emit(ir.Inst{Op: ir.OpAsm, Type: ir.Void, Flags: ir.Volatile, Aux: f.AddCall(marker)})
		}
	}
}

// hotBlock is a block before it has a graph.
type hotBlock struct {
	function *surveyedFunc
	counts   []uint64
	block    ir.Block
	size     int
}

// size counts the operations of a block. A call may stand for many, if an instruction can take its place.
func (f *surveyedFunc) size(b ir.Block) (operations int) {
	const call = 8
	for v := range f.Values(b) {
		if operations++; f.Op(v) == ir.OpCall {
			operations += call
		}
	}
	return operations
}

func (h hotBlock) weight() uint64 { return h.counts[h.block] * uint64(h.size) }

// The search leaves out the coldest blocks, which together run this share of the operations, and all
// beyond so many operations.
const (
	coldShare     = 0.01
	hotOperations = 6000
)

// survey returns the proposals for the programs as they are with some instructions, the most promising first.
func (s *search) survey(chosen []*proposal) ([]*proposal, error) {
	description, err := s.describe(chosen, "", nil)
	if err != nil {
		return nil, err
	}
	s.groups = map[string]*group{}
	var all []*block
	for i, p := range s.programs {
		s.progress("profiling %s", p.name)
		blocks, err := s.profile(i, description)
		if err != nil {
			return nil, err
		}
		for _, b := range blocks {
			s.findSites(b)
		}
		if all = append(all, blocks...); len(chosen) > 0 {
			continue
		}
		// Unrolling hides that a loop walks an array one element at a time.
		rolled, err := s.profile(i, description, "unroll")
		if err != nil {
			return nil, err
		}
		for _, b := range rolled {
			s.findLanes(b, blocks)
		}
	}
	s.progress("weighing %d kinds of instruction", len(s.groups))
	return s.propose(s.proposeReadyMade(all)...), nil
}

// profile runs a program with markers, without some passes, and returns its hot blocks.
func (s *search) profile(index int, description *diag.Source, skipped ...string) (hot []*block, err error) {
	p, seen := s.programs[index], new(observer)
	job := p.jobWith(description)
	job.Observe, job.Skip = seen.observe, skipped
	// Only this build has lines, for the comments. Those that are measured must be just what compare builds.
	job.Debug = true
	run, err := s.run(job, p.name)
	if err != nil {
		return nil, err
	}
	if seen.markers > maxMarkers {
		return nil, diag.Errorf(diag.Pos{File: p.name}, "the program has more than the limit of %d basic blocks", maxMarkers)
	}
	counts := markerCounts(run, seen.markers)

	// Functions arrive in the order that the threads finish them.
	slices.SortFunc(seen.functions, func(a, b *surveyedFunc) int {
		return cmp.Or(cmp.Compare(a.Module.SourceName, b.Module.SourceName), cmp.Compare(a.Sym, b.Sym))
	})
	var blocks []hotBlock
	var total uint64
	for _, f := range seen.functions {
		p.own[f.Module.Global(f.Sym).Name] = true
		for b := range ir.Block(len(f.Blocks)) {
			h := hotBlock{f, counts[f.firstMarker:][:len(f.Blocks)], b, f.size(b)}
			if h.weight() > 0 {
				blocks, total = append(blocks, h), total+h.weight()
			}
		}
	}
	if p.routines == nil {
		p.routines, _ = p.timeOutside(p.baseline)
	}
	slices.SortStableFunc(blocks, func(a, b hotBlock) int { return cmp.Compare(b.weight(), a.weight()) })
	graphers := map[*surveyedFunc]*grapher{}
	operations, left := 0, total
	for _, h := range blocks {
		if float64(left) < coldShare*float64(total) || operations > hotOperations {
			break
		}
		if graphers[h.function] == nil {
			graphers[h.function] = s.newGrapher(h.function.Func, h.counts)
		}
		hot = append(hot, graphers[h.function].graph(h.block, index, float64(p.baseline.Cycles())))
		operations, left = operations+h.size, left-h.weight()
	}
	return hot, nil
}

func markerCounts(run *compare.Run, markers int) []uint64 {
	counts := make([]uint64, markers)
	for _, c := range run.Counts {
		if c.Instr.Mnemonic != markerMnemonic || c.Compressed {
			continue
		}
		if values := c.Instr.Extract(run.WordAt(c.PC)); values[0] == 0 && values[1] < int64(markers) {
			counts[values[1]] += c.Times
		}
	}
	return counts
}

// routine is what a function of a library took.
type routine struct{ cycles, calls uint64 }

// timeOutside returns where the time of a run goes that no cut can reach. The shares are of the cycles without suggestions.
func (p *program) timeOutside(run *compare.Run) (map[string]routine, Limits) {
	routines := map[string]routine{}
	var library, floats, division uint64
	for _, c := range run.Counts {
		f, _ := run.Program.FunctionAt(c.PC)
		isWide := func(o *isa.Operand) bool { return o.Kind == isa.FReg || o.Kind == isa.VReg }
		switch name := cmp.Or(f.Name, sim.UnknownFunction); {
		case !p.own[name]:
			r := routines[name]
			library, routines[name] = library+c.Cycles(), routine{r.cycles + c.Cycles(), cmp.Or(r.calls, c.Times)}
		case slices.ContainsFunc(c.Instr.Operands, isWide):
			floats += c.Cycles()
		case c.Instr.Class() == isa.DivisionClass:
			division += c.Cycles()
		}
	}
	names := slices.SortedFunc(maps.Keys(routines), func(a, b string) int {
		return cmp.Or(cmp.Compare(routines[b].cycles, routines[a].cycles), cmp.Compare(a, b))
	})
	share := func(cycles uint64) float64 { return float64(cycles) / float64(p.baseline.Cycles()) }
	return routines, Limits{share(library), names[:min(len(names), 3)], share(floats), share(division)}
}

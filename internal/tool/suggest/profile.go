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

// survey collects the functions of one build.
type survey struct {
	sync.Mutex
	functions []*surveyedFunc
	markers   int
}

type surveyedFunc struct {
	*ir.Func
	firstMarker int
}

func (s *survey) observe(pass string, f *ir.Func) {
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

func (h hotBlock) weight() uint64 { return h.counts[h.block] * uint64(h.size) }

// The search leaves out the coldest blocks, which together run this share of the operations, and all
// beyond so many operations.
const (
	coldShare     = 0.01
	hotOperations = 6000
)

// profile runs a program with markers, and finds the sites in its hot blocks.
func (s *search) profile(index int) error {
	p, seen := s.programs[index], new(survey)
	job := p.jobWith(s.empty)
	// Unrolling would hide that a loop walks an array one element at a time.
	job.Observe, job.Skip = seen.observe, []string{"unroll"}
	// Only this build has lines, for the comments. Those that are measured must be just what compare builds.
	job.Debug = true
	run, err := s.run(job, p.name)
	if err != nil {
		return err
	}
	if seen.markers > maxMarkers {
		return diag.Errorf(diag.Pos{File: p.name}, "the program has more than the limit of %d basic blocks", maxMarkers)
	}
	counts := markerCounts(run, seen.markers)

	// Functions arrive in the order that the threads finish them.
	slices.SortFunc(seen.functions, func(a, b *surveyedFunc) int {
		return cmp.Or(cmp.Compare(a.Module.SourceName, b.Module.SourceName), cmp.Compare(a.Sym, b.Sym))
	})
	var blocks []hotBlock
	var total uint64
	own := map[string]bool{}
	for _, f := range seen.functions {
		own[f.Module.Global(f.Sym).Name] = true
		for b := range ir.Block(len(f.Blocks)) {
			h := hotBlock{f, counts[f.firstMarker:][:len(f.Blocks)], b, len(slices.Collect(f.Values(b)))}
			if h.weight() > 0 {
				blocks, total = append(blocks, h), total+h.weight()
			}
		}
	}
	p.findLimits(own)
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
		s.findSites(graphers[h.function].graph(h.block, index, float64(p.baseline.Cycles())))
		operations, left = operations+h.size, left-h.weight()
	}
	return nil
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

// findLimits notes where the program's time goes that no proposal can reach.
func (p *program) findLimits(own map[string]bool) {
	inLibrary := map[string]uint64{}
	var library, floats, division uint64
	for _, c := range p.baseline.Counts {
		f, _ := p.baseline.Program.FunctionAt(c.PC)
		isWide := func(o *isa.Operand) bool { return o.Kind == isa.FReg || o.Kind == isa.VReg }
		switch name := cmp.Or(f.Name, sim.UnknownFunction); {
		case !own[name]:
			library, inLibrary[name] = library+c.Cycles(), inLibrary[name]+c.Cycles()
		case slices.ContainsFunc(c.Instr.Operands, isWide):
			floats += c.Cycles()
		case c.Instr.Class() == isa.DivisionClass:
			division += c.Cycles()
		}
	}
	names := slices.SortedFunc(maps.Keys(inLibrary), func(a, b string) int { return cmp.Or(cmp.Compare(inLibrary[b], inLibrary[a]), cmp.Compare(a, b)) })
	share := func(cycles uint64) float64 { return float64(cycles) / float64(p.baseline.Cycles()) }
	p.limits = Limits{share(library), names[:min(len(names), 3)], share(floats), share(division)}
}

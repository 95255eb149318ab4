package idiom

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
	"rivet/internal/isa"
)

// Report collects what `rivet why` says of an instruction in one module. It is safe for concurrent use.
type Report struct {
	Mnemonic string

	mu       sync.Mutex
	findings map[place]*Finding
	depths   map[place]int
}

// place is a line of source in a function.
type place struct {
	function ir.Sym
	pos      diag.Pos
}

// Finding is a line of a function where the instruction was used, or nearly was.
type Finding struct {
	Function string
	Pos      diag.Pos // in the source if the IR says where that is, and else in the IR
	Uses     int
	Waste    string // what some use there leaves idle, if anything
	Depth    int    // how many loops are around it
	Miss     string // what differed, if there is no use

	order int32 // the function's line of IR
	rank  rank
}

// rank orders the explanations of one line: the lower is the nearer miss.
type rank uint8

const (
	stopped rank = iota // a loop, by a pass that rewrites loops
	outweighed
	outOfRange
	otherSign
	disagrees
)

// miss is an explanation.
type miss struct {
	rank rank
	text string
}

func (r *Report) isAbout(in *isa.Instr) bool { return in.Mnemonic == r.Mnemonic }

// noteLoops records how deep in loops each line of a function lies, which is all that is known of how hot it is.
func (r *Report) noteLoops(f *ir.Func) {
	var cfg ir.CFG
	var loops ir.Loops
	cfg.Compute(f)
	loops.Compute(f, &cfg)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.depths == nil {
		r.depths = map[place]int{}
	}
	for _, b := range cfg.Order {
		depth := int(loops.All[loops.Of(b)].Depth)
		for v := range f.Values(b) {
			if at := (place{f.Sym, f.SourcePos(f.Inst(v).Line)}); depth > r.depths[at] {
				r.depths[at] = depth
			}
		}
	}
}

func (r *Report) update(f *ir.Func, line int32, change func(*Finding)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := place{f.Sym, f.SourcePos(line)}
	if r.findings == nil {
		r.findings = map[place]*Finding{}
	}
	if r.findings[at] == nil {
		g := f.Module.Global(f.Sym)
		r.findings[at] = &Finding{Function: g.Name, Pos: at.pos, order: g.Line}
	}
	change(r.findings[at])
}

// Use records an instruction of the final code.
func (r *Report) Use(f *ir.Func, in *isa.Instr, line int32) {
	if r.isAbout(in) {
		r.update(f, line, func(finding *Finding) { finding.Uses, finding.Miss = finding.Uses+1, "" })
	}
}

// StoppedLoop records what kept a pass from giving an instruction to the loop that holds a line. A nil report ignores it.
func (r *Report) StoppedLoop(f *ir.Func, line int32, in *isa.Instr, why string) {
	if r != nil && r.isAbout(in) {
		r.missAt(f, line, miss{stopped, why})
	}
}

// Miss records why v, which another package looked at, does not use the instruction.
func (r *Report) Miss(f *ir.Func, v ir.Value, why string) { r.miss(f, v, miss{disagrees, why}) }

func (r *Report) waste(f *ir.Func, v ir.Value, what string) {
	r.update(f, f.Inst(v).Line, func(finding *Finding) { finding.Waste = what })
}

func (r *Report) miss(f *ir.Func, v ir.Value, why miss) { r.missAt(f, f.Inst(v).Line, why) }

func (r *Report) missAt(f *ir.Func, line int32, why miss) {
	if why.text == "" {
		return
	}
	r.update(f, line, func(finding *Finding) {
		if finding.Miss == "" || why.rank < finding.rank {
			finding.Miss, finding.rank = why.text, why.rank
		}
	})
}

// Findings returns them in the order of the module's functions, and then by line.
func (r *Report) Findings() []*Finding {
	// A trial of lanes makes findings before the loops of the function itself are noted.
	for at, finding := range r.findings {
		finding.Depth = r.depths[at]
	}
	findings := slices.SortedFunc(maps.Values(r.findings), func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.Function, b.Function),
			cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line))
	})
	// A later pass may have found a wasteful use to be dead.
	return slices.DeleteFunc(findings, func(f *Finding) bool { return f.Uses == 0 && f.Miss == "" })
}

// HottestFirst puts the functions with the deepest loops first, and likewise the findings within each.
func HottestFirst(findings []*Finding) {
	type function struct{ first, depth int }
	functions := map[string]function{}
	for i, f := range findings {
		known, ok := functions[f.Function]
		if !ok {
			known.first = i
		}
		functions[f.Function] = function{known.first, max(known.depth, f.Depth)}
	}
	slices.SortStableFunc(findings, func(a, b *Finding) int {
		x, y := functions[a.Function], functions[b.Function]
		return cmp.Or(y.depth-x.depth, x.first-y.first, b.Depth-a.Depth)
	})
}

// Obstacle says why an instruction is not found by its meaning, in words that follow "it", or returns "".
func Obstacle(in *isa.Instr) string {
	switch {
	case in.Manual:
		return "is marked manual"
	case in.Avoided:
		return "is avoided"
	case in.IsVector():
		return "works on vectors"
	case deriveFloats(in) != nil:
		return ""
	}
	_, why := derivePattern(in)
	return string(why)
}

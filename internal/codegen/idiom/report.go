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
	Miss     string // what differed, if there is no use

	order int32 // the function's line of IR
	rank  rank
}

// rank orders the explanations of one line: the lower is the nearer miss.
type rank uint8

const (
	outweighed rank = iota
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

// position returns the source line of a line of IR, or that of the function if it has none.
func position(f *ir.Func, line int32) diag.Pos {
	m := f.Module
	at := m.Debug.Loc(line)
	if at.Line == 0 && m.Debug != nil {
		at = m.Debug.Subprograms[f.Sym].At
	}
	if at.Line != 0 {
		return diag.Pos{File: m.Debug.Files[at.File].Name, Line: int(at.Line)}
	}
	if m.Source == nil {
		return diag.Pos{File: m.SourceName}
	}
	return diag.Pos{File: m.Source.Name, Line: int(cmp.Or(line, m.Global(f.Sym).Line))}
}

func (r *Report) update(f *ir.Func, line int32, change func(*Finding)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := place{f.Sym, position(f, line)}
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

func (r *Report) miss(f *ir.Func, v ir.Value, why miss) {
	r.update(f, f.Inst(v).Line, func(finding *Finding) {
		if finding.Miss == "" || why.rank < finding.rank {
			finding.Miss, finding.rank = why.text, why.rank
		}
	})
}

// Findings returns them by function, in the order of the module, and then by line.
func (r *Report) Findings() []*Finding {
	return slices.SortedFunc(maps.Values(r.findings), func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.Function, b.Function),
			cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line))
	})
}

// Obstacle says why an instruction is not found by its meaning, in words that follow "it", or returns "".
func Obstacle(in *isa.Instr, xlen int) string {
	switch {
	case in.Manual:
		return "is marked manual"
	case in.Avoided:
		return "is avoided"
	case in.IsVector():
		return "works on vectors"
	}
	_, why := derivePattern(in, xlen)
	return string(why)
}

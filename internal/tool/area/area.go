// Package area reports what an extension costs in gates, depth and cycles.
package area

import (
	"bytes"
	"fmt"

	"rivet/internal/base/diag"
	"rivet/internal/hardware"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/tool/present"
)

// ReportVersion is the version of a Report's JSON form. Later versions only add members.
const ReportVersion = 1

// Report is the cost of one extension on one core.
type Report struct {
	Version   int    `json:"version"`
	Extension string `json:"extension"`
	XLEN      int    `json:"xlen"`
	Core      string `json:"core"`
	CoreDepth int    `json:"core_depth"` // 0 if any logic fits a cycle
	// Gates is the size of the whole unit, in which instructions share operators and state.
	Gates        int           `json:"gates"`
	Instructions []Instruction `json:"instructions"`

	Warnings diag.List `json:"-"`
}

// Instruction is the cost of a unit that has only one instruction.
type Instruction struct {
	Mnemonic string `json:"mnemonic"`
	Gates    int    `json:"gates"`
	// Depth is the unit's longest path when it is built to be small, as Gates counts it.
	Depth int `json:"depth"`
	// FastDepth is the longest path through all its cycles when it is built to be fast. The cycles follow from it.
	FastDepth int `json:"fast_depth"`
	Cycles    int `json:"cycles"` // as the core's model counts them, with what its interface adds
}

// Measure returns the report for an extension. It refuses one of which any instruction has no hardware, since the
// total would then be too small.
func Measure(set *isa.Set, e *isa.Extension, c *core.Core) (*Report, error) {
	r := &Report{Version: ReportVersion, Extension: e.Name, XLEN: set.XLEN, Core: c.Name, CoreDepth: c.Depth, Instructions: []Instruction{}}
	whole, problems := hardware.PlanExtension(c, set, e)
	if problems != nil {
		return nil, problems
	}
	r.Warnings = whole.Warnings
	for _, in := range whole.Instrs {
		alone, err := in.Alone(whole.Instrs)
		if err != nil {
			return nil, in.Instr.Errorf("%s: %v", in.Instr.Mnemonic, err)
		}
		r.Instructions = append(r.Instructions, Instruction{in.Instr.Mnemonic, alone.Gates, alone.Depth, in.Depth, in.Timing.Usual})
	}
	var err error
	if r.Gates, err = whole.Gates(); err != nil {
		return nil, e.Source.Errorf(e.Offset, "%s: %v", e.Name, err)
	}
	return r, nil
}

// Text returns the report for a terminal.
func (r *Report) Text() []byte {
	var out bytes.Buffer
	rows, apart := []string{"instruction\tgates\tdepth\tfast depth\tcycles\t"}, 0
	for _, in := range r.Instructions {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d\t%d\t%d\t", present.Printable(in.Mnemonic), present.Grouped(uint64(in.Gates)), in.Depth, in.FastDepth, in.Cycles))
		apart += in.Gates
	}
	present.Table(&out, rows)
	fmt.Fprintf(&out, "%s on RV%d: %s gates", r.Extension, r.XLEN, present.Grouped(uint64(r.Gates)))
	if len(r.Instructions) > 1 {
		fmt.Fprintf(&out, " as one unit, %s as separate ones", present.Grouped(uint64(apart)))
	}
	if r.CoreDepth > 0 {
		fmt.Fprintf(&out, ".\nA cycle of %s has room for a fast depth of %d", r.Core, r.CoreDepth)
	}
	out.WriteString(".\n")
	return out.Bytes()
}

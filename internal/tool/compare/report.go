package compare

import (
	"cmp"
	"debug/elf"
	"maps"
	"slices"

	"rivet/internal/hardware"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/sim"
)

// ReportVersion is the version of a Report's JSON form. Later versions only add members.
const ReportVersion = 1

// Report is the result of a comparison.
type Report struct {
	Version      int         `json:"version"`
	Sources      []string    `json:"sources"`
	Arch         string      `json:"arch"`
	BaselineArch string      `json:"baseline_arch"`
	Extensions   []Extension `json:"extensions"`
	Core         string      `json:"core"`
	// Expanded says that the source names the instructions, so the baseline was built with --expand.
	Expanded bool `json:"expanded"`
	// Kept counts the extensions' instructions that the baseline ran all the same, from assembly.
	Kept   uint64 `json:"kept"`
	Status int    `json:"status"`

	Total        Pair          `json:"total"`
	Functions    []Function    `json:"functions"`    // those that ran or changed size, by cycles saved or lost
	Instructions []Instruction `json:"instructions"` // of the extensions, the most executed first
	Cores        []OnCore      `json:"cores"`        // the first is Core

	compared []string // the extensions' names
	loops    []loop
	on       *core.Core
}

// OnCore is the main figures on one of the cores.
type OnCore struct {
	Core         string        `json:"core"`
	Total        Pair          `json:"total"`
	Instructions []Instruction `json:"instructions"`
}

// Extension is one that only the second build has.
type Extension struct {
	Name  string `json:"name"`
	Title string `json:"title"`
}

// Figures measure a program or a part of one.
type Figures struct {
	sim.Totals
	CodeBytes uint64 `json:"code_bytes"`
}

// Pair is the figures of both builds.
type Pair struct {
	Without Figures `json:"without"`
	With    Figures `json:"with"`
}

func (p Pair) cyclesChanged() uint64 {
	return max(p.With.Cycles, p.Without.Cycles) - min(p.With.Cycles, p.Without.Cycles)
}
func (p Pair) mostCycles() uint64 { return max(p.With.Cycles, p.Without.Cycles) }

// Function is the figures of the functions of one name.
type Function struct {
	Name string `json:"name"`
	Pair
}

// Instruction is the use that the program makes of an extension's instruction.
type Instruction struct {
	Mnemonic  string `json:"mnemonic"`
	Extension string `json:"extension"`
	Sites     int    `json:"sites"` // places in the code
	Figures
	// Saved is the cycles that a build without this one instruction takes more, if there is such a build.
	Saved *int64 `json:"saved_cycles"`
	// Gates is the size of its hardware alone, if that is known.
	Gates *int `json:"gates"`
}

// noteTargets takes the extensions that only the second set has, or has in another form.
func (r *Report) noteTargets(without, with *isa.Set, on *core.Core) {
	r.Version, r.Core, r.Arch, r.BaselineArch, r.Extensions = ReportVersion, on.Name, with.Arch(), without.Arch(), []Extension{}
	r.on = on
	for _, e := range with.Extensions {
		if old := without.Extension(e.Name); old == nil || e.User && e.Source.Text != old.Source.Text {
			r.Extensions, r.compared = append(r.Extensions, Extension{e.Name, e.Title}), append(r.compared, e.Name)
		}
	}
}

// measure returns the figures of a run, in all and by function.
func (r *Run) measure() (total Figures, functions map[string]*Figures) {
	functions = map[string]*Figures{}
	of := func(name string) *Figures {
		if functions[name] == nil {
			functions[name] = &Figures{}
		}
		return functions[name]
	}
	for _, s := range r.Program.File.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			total.CodeBytes += s.Size()
		}
	}
	for _, f := range r.Program.Functions() {
		of(f.Name).CodeBytes += f.End - f.Start
	}
	for _, c := range r.Counts {
		f, _ := r.Program.FunctionAt(c.PC)
		of(cmp.Or(f.Name, sim.UnknownFunction)).Add(c)
		total.Add(c)
	}
	return total, functions
}

func (r *Report) fill(without, with *Run) {
	var before, after map[string]*Figures
	r.Total.Without, before = without.measure()
	r.Total.With, after = with.measure()
	r.Status = with.status
	names := maps.Clone(before)
	maps.Copy(names, after)
	for name := range names {
		f := Function{name, Pair{*cmp.Or(before[name], &Figures{}), *cmp.Or(after[name], &Figures{})}}
		if f.mostCycles() > 0 || f.With != f.Without {
			r.Functions = append(r.Functions, f)
		}
	}
	slices.SortFunc(r.Functions, func(a, b Function) int {
		return cmp.Or(cmp.Compare(b.cyclesChanged(), a.cyclesChanged()), cmp.Compare(b.mostCycles(), a.mostCycles()), cmp.Compare(a.Name, b.Name))
	})
	for _, c := range without.Counts {
		if slices.Contains(r.compared, c.Instr.Ext.Name) {
			r.Kept += c.Times
		}
	}
	r.countInstructions(with)
	r.pairLoops(without, with)
}

func (r *Report) countInstructions(with *Run) {
	r.Instructions = []Instruction{}
	index := map[string]int{}
	for _, in := range with.Program.Set.Instrs {
		if _, known := index[in.Mnemonic]; !known && slices.Contains(r.compared, in.Ext.Name) {
			index[in.Mnemonic] = len(r.Instructions)
			r.Instructions = append(r.Instructions, Instruction{Mnemonic: in.Mnemonic, Extension: in.Ext.Name})
		}
	}
	r.countGates(with.Program.Set, index)
	for _, f := range with.Program.Functions() {
		for _, line := range with.decode(f) {
			if line.instr == nil || !slices.Contains(r.compared, line.instr.Ext.Name) {
				continue
			}
			use := &r.Instructions[index[line.instr.Mnemonic]]
			use.Sites++
			use.CodeBytes += uint64(line.instr.Length)
			use.Instructions += line.Times
			use.Cycles += line.cycles
			use.Stalls.Add(&line.stalls, 1)
		}
	}
	slices.SortStableFunc(r.Instructions, func(a, b Instruction) int {
		return cmp.Or(cmp.Compare(b.Instructions, a.Instructions), cmp.Compare(b.Sites, a.Sites))
	})
}

// countGates gives the gates of each custom instruction that has hardware. Where a mnemonic has several forms, it
// gives those of the first.
func (r *Report) countGates(set *isa.Set, index map[string]int) {
	for _, e := range set.Extensions {
		if !e.Custom() || !slices.Contains(r.compared, e.Name) {
			continue
		}
		planned, _ := hardware.PlanAll(r.on, e.Instrs) // floats and vectors keep their dash
		for _, in := range planned {
			use := &r.Instructions[index[in.Instr.Mnemonic]]
			if alone, err := in.Alone(planned); err == nil && use.Gates == nil {
				use.Gates = &alone.Gates
			}
		}
	}
}

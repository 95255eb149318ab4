package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/tool/driver"
	"rivet/internal/tool/present"
)

// ReportVersion is the version of a Report's JSON form. Later versions only add members.
const ReportVersion = 1

// Report is what a search found. All its cycles were counted in runs.
type Report struct {
	Version   int     `json:"version"`
	Core      string  `json:"core"`
	Arch      string  `json:"arch"`
	Extension string  `json:"extension"`
	Gates     int     `json:"gates"`    // of all instructions together, with what they share counted once
	SpeedUp   float64 `json:"speed_up"` // the geometric mean over the programs

	Programs     []Program     `json:"programs"`
	Instructions []Instruction `json:"instructions"` // those that save most first
	Existing     []Existing    `json:"existing"`
	Curve        []Point       `json:"curve"`

	// Description is the file, or "" if there is no instruction to suggest.
	Description string `json:"-"`
	// tooLarge is the gates of the cheapest promising proposal, if even that exceeds the limit.
	tooLarge int
	notes    []string // on ready-made instructions
}

// Program is the cycles of one program.
type Program struct {
	Source  string `json:"source"`
	Without uint64 `json:"cycles_without"`
	With    uint64 `json:"cycles_with"`
	Limits
}

// Limits is the shares of a program's cycles that suggestions can hardly reach.
type Limits struct {
	Library          float64  `json:"library_share"` // in code that the search did not compile
	LibraryFunctions []string `json:"library_functions"`
	Floats           float64  `json:"float_share"` // in float and vector instructions
	Division         float64  `json:"division_share"`
}

// Instruction is a suggested one.
type Instruction struct {
	Mnemonic string `json:"mnemonic"`
	// BorrowedFrom is the bundled extension whose instruction it is, if any.
	BorrowedFrom string `json:"borrowed_from,omitempty"`
	Function     string `json:"function"` // where it is hottest
	Source       string `json:"source"`
	Executed     uint64 `json:"executed"`
	// Saved is the cycles that the programs take more without this one instruction, and Share their mean share.
	Saved  int64   `json:"saved_cycles"`
	Share  float64 `json:"saved_share"`
	Gates  int     `json:"gates"`
	Cycles int     `json:"cycles"`
}

// Existing is a standard or bundled extension that has instructions which would have been suggested.
type Existing struct {
	Extension string   `json:"extension"`
	Mnemonics []string `json:"mnemonics"`
	SpeedUp   float64  `json:"speed_up"` // with the whole extension, and none of the suggestions
}

// Point is what some of the instructions give: those of the point before, and one more.
type Point struct {
	Added   string  `json:"added"`
	Gates   int     `json:"gates"`
	SpeedUp float64 `json:"speed_up"`
}

func (s *search) report(best standing) (_ *Report, err error) {
	if best, err = s.settle(best); err != nil {
		return nil, err
	}
	with, without := best.measurement, best.without
	r := &Report{
		Version: ReportVersion, Core: s.core.Name, Arch: s.set.Arch(), Extension: s.extension, Gates: s.gates(with.proposals), SpeedUp: with.speedUp,
		Instructions: []Instruction{}, Curve: []Point{},
	}
	for i, p := range s.programs {
		_, limits := p.timeOutside(p.baseline)
		if len(with.proposals) > 0 {
			limits = with.limits[i]
		}
		r.Programs = append(r.Programs, Program{p.name, p.baseline.Cycles(), with.cycles[i], limits})
	}
	if r.Existing, err = s.measureExisting(with.proposals); err != nil {
		return nil, err
	}
	if len(with.proposals) == 0 {
		r.tooLarge = s.leastGates()
		return r, nil
	}
	// The file keeps the order in which it was measured, since that can decide a draw between two instructions.
	s.name(with.proposals)
	var comments []string
	for i, p := range with.proposals {
		in := s.instruction(p, with, without[i], with.executed[i])
		r.Instructions, comments = append(r.Instructions, in), append(comments, in.comment())
		if p.ready != nil && !slices.Contains(r.notes, p.ready.remark) {
			r.notes = append(r.notes, p.ready.remark)
		}
	}
	if s.Curve {
		if r.Curve, err = s.curve(with.proposals, r.Instructions); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(r.Instructions, func(a, b Instruction) int { return cmp.Compare(b.Share, a.Share) })
	description, err := s.describe(with.proposals, r.heading(), comments)
	if err != nil {
		return nil, err
	}
	r.Description = description.Text
	return r, nil
}

// settle prices a choice with the encodings that it has in the file. If the decoder then takes it over the limit, the weakest goes.
func (s *search) settle(best standing) (standing, error) {
	for {
		if err := s.priceTogether(best.proposals); err != nil || s.gates(best.proposals) <= s.Gates {
			return best, err
		}
		var err error
		if best, err = s.prune(s.withoutWeakest(best)); err != nil {
			return best, err
		}
	}
}

func (s *search) instruction(p *proposal, with, without *measurement, executed []uint64) Instruction {
	at := p.hottest()
	in := Instruction{
		Mnemonic: p.name, Function: at.block.functionName(), Source: at.block.place(at.root).String(),
		Share: s.saved(without, with) / float64(len(s.programs)), Gates: s.gates([]*proposal{p}), Cycles: p.price.hardware.Timing.Usual,
	}
	if p.loan != nil {
		in.BorrowedFrom = p.loan.instr.Ext.Name
	}
	for i := range s.programs {
		in.Executed, in.Saved = in.Executed+executed[i], in.Saved+int64(without.cycles[i])-int64(with.cycles[i])
	}
	return in
}

func (in *Instruction) comment() string {
	var origin string
	if in.BorrowedFrom != "" {
		origin = in.BorrowedFrom + " already has this instruction. It keeps its name, its encoding and its behaviour.\n"
	}
	return origin + fmt.Sprintf("From %s, in %s.\nSaves %s cycles (%.1f%%) for %s gates.", present.Printable(in.Source), present.Printable(in.Function),
		present.Grouped(uint64(in.Saved)), 100*in.Share, present.Grouped(uint64(in.Gates)))
}

func (r *Report) sources() string {
	var names []string
	for _, p := range r.Programs {
		names = append(names, present.Printable(p.Source))
	}
	return strings.Join(names, ", ")
}

func (r *Report) heading() string {
	return fmt.Sprintf("Instructions for %s.\nOn %s they give %.2f times the speed, for %s gates.\nEach saving is what a build without that one instruction loses.",
		r.sources(), r.Core, r.SpeedUp, present.Grouped(uint64(r.Gates)))
}

// curve adds the instructions one at a time, those that save most for a gate first.
func (s *search) curve(chosen []*proposal, figures []Instruction) (points []Point, err error) {
	s.progress("measuring the curve")
	order := make([]int, len(chosen))
	for i := range order {
		order[i] = i
	}
	yield := func(i int) float64 { return figures[i].Share / float64(max(figures[i].Gates, 1)) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(yield(b), yield(a)) })
	var choices [][]*proposal
	for n := range order {
		later := func(p *proposal) bool { return !slices.Contains(order[:n+1], slices.Index(chosen, p)) }
		choices = append(choices, slices.DeleteFunc(slices.Clone(chosen), later))
	}
	measured, err := s.measureAll(choices...)
	if err != nil {
		return nil, err
	}
	for n, m := range measured {
		points = append(points, Point{figures[order[n]].Mnemonic, s.gates(m.proposals), m.speedUp})
	}
	return points, nil
}

// measureExisting runs the programs with each of the few extensions that have the best of the proposals.
func (s *search) measureExisting(chosen []*proposal) ([]Existing, error) {
	const mostExtensions, leastSpeedUp = 4, 1.005
	found := []Existing{}
	leftOut := slices.DeleteFunc(slices.Clone(s.proposals), func(p *proposal) bool { return p.loan != nil })
	// Those that are left out come first, since the file has nothing in their place.
	for _, p := range slices.Concat(leftOut, chosen, s.proposals) {
		if p.existing == nil || s.set.Has(p.existing.Ext.Name) {
			continue
		}
		i := slices.IndexFunc(found, func(e Existing) bool { return e.Extension == p.existing.Ext.Name })
		if i < 0 {
			i, found = len(found), append(found, Existing{Extension: p.existing.Ext.Name})
		}
		if !slices.Contains(found[i].Mnemonics, p.existing.Mnemonic) {
			found[i].Mnemonics = append(found[i].Mnemonics, p.existing.Mnemonic)
		}
	}
	found = found[:min(len(found), mostExtensions)]
	for i := range found {
		s.progress("measuring %s", found[i].Extension)
		march := s.set.StockArch() + "_" + found[i].Extension
		for _, e := range s.set.Extensions {
			if e.Custom() && !e.User {
				march += "_" + e.Name
			}
		}
		// A vendor's opcodes may be taken by the user's own instructions. Such an extension is no alternative.
		if _, err := isa.Load(isa.Config{March: march, Files: s.set.Config().Files}); err != nil {
			continue
		}
		m, err := s.measure(s.empty, func(job *driver.Job) { job.March = march })
		if err != nil {
			return nil, diag.Errorf(diag.Pos{}, "with %s: %v", found[i].Extension, err)
		}
		found[i].SpeedUp = m.speedUp
	}
	found = slices.DeleteFunc(found, func(e Existing) bool { return e.SpeedUp < leastSpeedUp })
	slices.SortStableFunc(found, func(a, b Existing) int { return cmp.Compare(b.SpeedUp, a.SpeedUp) })
	return found, nil
}

// leastGates returns the size of the smallest proposal that was priced, if that is over the limit, and otherwise 0.
func (s *search) leastGates() (least int) {
	for _, p := range s.proposals {
		if p.price != nil && !p.refused {
			least = min(cmp.Or(least, s.gates([]*proposal{p})), s.gates([]*proposal{p}))
		}
	}
	if least <= s.Gates {
		return 0
	}
	return least
}

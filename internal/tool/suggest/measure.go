package suggest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/parallel"
	"rivet/internal/isa"
	"rivet/internal/tool/compare"
	"rivet/internal/tool/driver"
)

// jobWith returns the job that builds a program with one more description.
func (p *program) jobWith(description *diag.Source) *driver.Job {
	job := p.job.Clone()
	job.Descriptions = append(job.Descriptions, description)
	return job
}

func (s *search) run(job *driver.Job, name string) (*compare.Run, error) {
	image, err := job.Build()
	if err != nil {
		return nil, err
	}
	return compare.Execute(s.ctx, name, image, s.core.Core, s.Setup)
}

// measurement is what the programs took with some proposals.
type measurement struct {
	proposals []*proposal
	cycles    []uint64   // by program
	executed  [][]uint64 // by proposal, then by program
	limits    []Limits   // by program
	speedUp   float64    // the geometric mean
}

// measure builds and runs the programs with a description, and checks that they do what they did without it.
// It counts how often the description's instructions run, in the order that it has them.
func (s *search) measure(description *diag.Source, change func(*driver.Job)) (*measurement, error) {
	m := new(measurement)
	logarithms := 0.0
	for _, p := range s.programs {
		job := p.jobWith(description)
		if change != nil {
			change(job)
		}
		run, err := s.run(job, p.name)
		if err == nil {
			err = compare.SameBehaviour(p.baseline, run)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, with suggested instructions: %w", p.name, err)
		}
		times := map[*isa.Instr]uint64{}
		for _, c := range run.Counts {
			times[c.Instr] += c.Times
		}
		for i, in := range run.Program.Set.Extension(s.extension).Instrs {
			if i == len(m.executed) {
				m.executed = append(m.executed, nil)
			}
			m.executed[i] = append(m.executed[i], times[in])
		}
		_, limits := p.timeOutside(run)
		m.cycles, m.limits = append(m.cycles, run.Cycles()), append(m.limits, limits)
		logarithms += math.Log(float64(p.baseline.Cycles()) / float64(run.Cycles()))
	}
	m.speedUp = math.Exp(logarithms / float64(len(s.programs)))
	return m, nil
}

// measureAll measures some choices side by side. What has been measured before is remembered.
func (s *search) measureAll(choices ...[]*proposal) ([]*measurement, error) {
	keys, results := make([]string, len(choices)), make([]*measurement, len(choices))
	descriptions := make([]*diag.Source, len(choices))
	for i, choice := range choices {
		var key strings.Builder
		for _, p := range choice {
			fmt.Fprintf(&key, "%p", p)
		}
		var err error
		if keys[i], results[i] = key.String(), s.measured[key.String()]; results[i] == nil {
			descriptions[i], err = s.describe(choice, "", nil)
		}
		if err != nil {
			return nil, err
		}
	}
	err := parallel.Each(len(choices), func(_, i int) (err error) {
		if results[i] != nil {
			return nil
		}
		if results[i], err = s.measure(descriptions[i], nil); err == nil {
			results[i].proposals = choices[i]
		}
		return err
	})
	for i, key := range keys {
		s.measured[key] = results[i]
	}
	return results, err
}

// withoutEach measures a choice with each of its proposals left out in turn.
func (s *search) withoutEach(chosen []*proposal) ([]*measurement, error) {
	var choices [][]*proposal
	for i := range chosen {
		choices = append(choices, slices.Concat(chosen[:i], chosen[i+1:]))
	}
	return s.measureAll(choices...)
}

// saved returns the share of each program's cycles that lies between two measurements, summed over the programs.
func (s *search) saved(without, with *measurement) (sum float64) {
	for i, p := range s.programs {
		sum += (float64(without.cycles[i]) - float64(with.cycles[i])) / float64(p.baseline.Cycles())
	}
	return sum
}

// maxRounds bounds how often the search chooses anew by estimates.
const maxRounds = 8

// refine alternates between choosing by the estimates and correcting them by runs, and returns the best that it has measured.
func (s *search) refine() (*measurement, error) {
	best, choices, corrected := s.measured[""], s.openings(), false
	for round := 1; round <= maxRounds; round++ {
		s.progress("round %d; so far %.2f times as fast", round, best.speedUp)
		measured, err := s.measureAll(choices...)
		if err != nil {
			return nil, err
		}
		latest := s.bestOf(measured...)
		best = s.bestOf(best, latest)
		distrusted := false
		for _, m := range measured {
			distrusted = s.distrustUnused(m) || distrusted
		}
		switch {
		case distrusted:
			choices = [][]*proposal{s.inOrder(s.fill(latest.proposals, s.leastCharge()))}
		case corrected:
			return best, nil
		default:
			without, err := s.withoutEach(best.proposals)
			if err != nil {
				return nil, err
			}
			s.correctTrust(best, without)
			best, choices, corrected = s.bestOf(append([]*measurement{best}, without...)...), s.openings(), true
		}
	}
	return best, nil
}

// distrustUnused lowers the trust in proposals that the compiler used far less than expected, and reports whether there were any.
func (s *search) distrustUnused(m *measurement) (found bool) {
	t := s.tile(m.proposals)
	for i, p := range m.proposals {
		runs := 0.0
		for n, program := range s.programs {
			runs += float64(m.executed[i][n]) / float64(program.baseline.Cycles())
		}
		if slices.Contains(m.executed[i], 0) {
			runs = 0
		}
		// Trust that was lowered before already allows for some of the shortfall.
		if expected, _ := t.expected(p); runs < p.trust*expected/2 {
			p.trust, found = runs/expected, true
		}
	}
	return found
}

// correctTrust sets what each proposal really saved against what the tiling says that it adds to the others.
func (s *search) correctTrust(with *measurement, without []*measurement) {
	const mostTrust = 1.5
	all := s.tile(with.proposals).saving
	trust := make([]float64, len(without))
	for i, p := range with.proposals {
		if expected := all - s.tile(without[i].proposals).saving; expected > 0 {
			trust[i] = min(max(p.trust*s.saved(without[i], with)/expected, 0), mostTrust)
		}
	}
	for i, p := range with.proposals {
		p.trust = trust[i]
	}
}

package suggest

import (
	"errors"
	"fmt"
	"slices"

	"rivet/internal/base/diag"
	"rivet/internal/hardware"
	"rivet/internal/isa"
)

// price is what a proposal takes, once it has been described and loaded.
type price struct {
	hardware hardware.Instruction
	cycles   float64
	move     float64 // the cycles of copying a register that it overwrites
}

// appraise gives a proposal its price, and reports whether it is still in the race.
func (s *search) appraise(p *proposal) bool {
	if p.existing = s.findExisting(p); p.existing != nil {
		p.refused = true
		return false
	}
	err := s.priceTogether([]*proposal{p})
	// The user's own instructions may have left no room for this format.
	if p.refused = err != nil; p.refused && !errors.Is(err, errNoRoom) {
		panic(err)
	}
	return !p.refused
}

// priceTogether prices proposals with the encodings that they have in one file.
func (s *search) priceTogether(proposals []*proposal) error {
	description, err := s.describe(proposals, "", nil)
	if err != nil {
		return err
	}
	set, err := isa.Load(isa.Config{March: fmt.Sprintf("rv%di", s.xlen), Files: []*diag.Source{description}})
	if err != nil {
		return fmt.Errorf("a proposal does not load: %w\n%s", err, description.Text)
	}
	for i, in := range set.Extension(s.extension).Instrs {
		plan, err := hardware.Plan(s.core.Core, in)
		if err != nil {
			return fmt.Errorf("a proposal has no hardware: %w\n%s", err, description.Text)
		}
		proposals[i].price = &price{plan, float64(plan.Timing.Usual), float64(s.core.ClassTiming(isa.ALUClass).Usual)}
	}
	return nil
}

// gates returns the size of the unit that has some proposals.
func (s *search) gates(proposals []*proposal) int {
	var plans []hardware.Instruction
	var key []byte
	for _, p := range proposals {
		plans, key = append(plans, p.price.hardware), fmt.Appendf(key, "%p", p.price)
	}
	gates, known := s.sizes[string(key)]
	if !known && len(plans) > 0 {
		var err error
		if gates, err = hardware.Gates(plans...); err != nil {
			panic(err) // each has its hardware, and none has state
		}
		s.sizes[string(key)] = gates
	}
	return gates
}

// withinLimit reports whether some proposals fit the limit of gates. It leaves a little for the decoder,
// which depends on the encodings that they get in the end.
func (s *search) withinLimit(proposals []*proposal) bool {
	const decoderSlack = 6
	return s.gates(proposals)+decoderSlack*(len(proposals)-1) <= s.Gates
}

func plus(chosen []*proposal, more *proposal) []*proposal { return append(slices.Clip(chosen), more) }

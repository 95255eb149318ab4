package suggest

import (
	"errors"
	"fmt"
	"slices"

	"rivet/internal/codegen/costs"
	"rivet/internal/hardware"
	"rivet/internal/isa"
	"rivet/internal/tool/export/rtl"
)

// price is what a proposal takes, once it has been described and loaded.
type price struct {
	hardware hardware.Instruction
	cycles   float64 // as the compiler weighs it
}

// appraise gives a proposal its price, and reports whether it is still in the race.
func (s *search) appraise(p *proposal) bool {
	if p.ready == nil {
		p.existing = s.findExisting(p)
	}
	// A standard instruction comes with its extension, and a vendor's can be had alone.
	if in := p.existing; in != nil && in.Ext.Custom() && s.set.Instr(in.Mnemonic) == nil {
		p.loan = s.borrow(in)
	}
	if p.refused = p.existing != nil && p.loan == nil; p.refused {
		return false
	}
	err := s.priceTogether([]*proposal{p})
	// The user's own instructions may have left no room for this format.
	if p.refused = err != nil; p.refused && !errors.Is(err, errNoRoom) && !errors.Is(err, errNoWires) {
		panic(err)
	}
	if p.refused {
		p.loan = nil
	}
	return !p.refused
}

var errNoWires = errors.New("the core's interface cannot carry the instructions")

// priceTogether prices proposals with the encodings that they have in one file.
func (s *search) priceTogether(proposals []*proposal) error {
	description, err := s.describe(proposals, "", nil)
	if err != nil {
		return err
	}
	set, err := s.load(description)
	if err != nil {
		return fmt.Errorf("a proposal does not load: %w\n%s", err, description.Text)
	}
	if len(proposals) == 0 {
		return nil
	}
	planned, problems := hardware.PlanExtension(s.core.Core, set, set.Extension(s.extension))
	if problems != nil {
		return fmt.Errorf("a proposal has no hardware: %w\n%s", problems, description.Text)
	}
	if !rtl.Carries(s.core.Attachment.Interface, planned) {
		return errNoWires
	}
	model := costs.New(hardware.Bind(s.core.Core, set))
	for i, plan := range planned.Instrs {
		proposals[i].price = &price{hardware: plan, cycles: s.inCycles(model.Of(plan.Instr))}
	}
	return nil
}

// inCycles converts one of the compiler's costs, which count plain instructions.
func (s *search) inCycles(c costs.Cost) float64 {
	return float64(c) / float64(costs.Instruction) * float64(s.core.ClassTiming(isa.ALUClass).Usual)
}

// gates returns the size of the unit that has some proposals.
func (s *search) gates(proposals []*proposal) int {
	var whole hardware.Extension
	var key []byte
	for _, p := range proposals {
		whole.Instrs, whole.Triggers = append(whole.Instrs, p.price.hardware), append(whole.Triggers, p.price.hardware.Triggers...)
		key = fmt.Appendf(key, "%p", p.price)
	}
	gates, known := s.sizes[string(key)]
	if !known && len(proposals) > 0 {
		var err error
		if gates, err = whole.Gates(); err != nil {
			panic(err) // each has its hardware
		}
		s.sizes[string(key)] = gates
	}
	return gates
}

// withinLimit reports whether some proposals fit the limit of gates. It leaves a little for the decoder,
// which depends on the encodings that they get in the end.
func (s *search) withinLimit(proposals []*proposal) bool {
	const decoderSlack = 6
	room := s.Gates - decoderSlack*(len(proposals)-1)
	return s.likelyGates(proposals) <= room-room/unseenSharing || s.gates(proposals) <= room
}

func plus(chosen []*proposal, more *proposal) []*proposal { return append(slices.Clip(chosen), more) }

func minus(chosen []*proposal, less *proposal) []*proposal {
	return slices.DeleteFunc(slices.Clone(chosen), func(p *proposal) bool { return p == less })
}

package codegen

import "rivet/internal/codegen/validate"

// compareMeaning keeps each form of the IR, and once that is final checks that it computes what the first did.
func (w *worker) compareMeaning(p *pass) error {
	if !w.options.Verify {
		return nil
	}
	switch {
	case p.name == "parse", p.result > covered:
	case p.name == "intrinsics": // until here, a call may stand for an instruction
		w.validator.Set = w.target.Patterns().Set
		w.validator.Begin(&w.f)
	case p.name == "routines" && w.intrinsics.BindsRoutines(): // a promise, which need not be exact
		if _, err := w.validator.Check(); err != nil {
			return err
		}
		w.validator.Begin(&w.f)
	case p.result == typedIR:
		w.validator.After(p.name, validate.Typed, &w.f)
	case p.name == "promote":
		w.validator.After(p.name, validate.Promoted, &w.f)
	default:
		w.validator.After(p.name, validate.Registers, &w.f)
	}
	if p.result != covered {
		return nil
	}
	_, err := w.validator.Check()
	return err
}

package codegen

func (w *worker) fuseSteps() {
	// A hardware loop's rules may count the instructions of its body, so none may go once it is made.
	means := w.loops.repeating()
	counts := means.Rules.Align > 1 || means.Rules.Least > 1 || means.Rules.Gap > 1
	if len(means.Steppers) > 0 && !counts {
		w.backend.FuseSteps(means.Steppers)
	}
}

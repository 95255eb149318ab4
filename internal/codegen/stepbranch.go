package codegen

func (w *worker) fuseSteps() {
	// A hardware loop's rules count the instructions of its body, so none may go once it is made.
	if means := w.loops.repeating(); len(means.Steppers) > 0 && len(means.Levels) == 0 {
		w.backend.FuseSteps(means.Steppers)
	}
}

package core

// PredictorKind is how a core guesses the way of a conditional branch.
type PredictorKind uint8

// The kinds, in the order of predictorNames.
const (
	NeverTaken    PredictorKind = iota
	BackwardTaken               // and forward not
	LastLoop                    // it remembers the last backward branch that was taken, until that falls through
	Counters                    // a table of two-bit counters
)

var predictorNames = []string{"none", "backward", "loop", "counters"}

// Prediction is a `predictor` line.
type Prediction struct {
	Kind PredictorKind
	// Blind is 1 if the predictor does not see a branch in the first word that is fetched after a flush.
	Blind int
	// Entries counts the counters. The outcomes of the last History branches go into the index, as in gshare.
	Entries, History int
}

// Dynamic reports whether the guess depends on what the program has done.
func (p Prediction) Dynamic() bool { return p.Kind == LastLoop || p.Kind == Counters }

// Guess reports whether a predictor that is not Dynamic expects a branch to be taken.
func (p Prediction) Guess(backward bool) bool { return p.Kind == BackwardTaken && backward }

// settlesOn returns the guess for a branch that has gone one way for some time.
func (p Prediction) settlesOn(backward, taken bool) bool {
	switch p.Kind {
	case LastLoop:
		return backward && taken
	case Counters:
		return taken
	}
	return p.Guess(backward)
}

// Predictor is what one hart has learnt of a program's branches.
type Predictor struct {
	Prediction
	Loop     uint64  // one more than the address that LastLoop remembers, or 0
	Table    []uint8 // 0 and 1 say not taken, 2 and 3 taken
	Outcomes uint64
}

// NewPredictor returns a predictor that has learnt nothing.
func (p Prediction) NewPredictor() *Predictor {
	return &Predictor{Prediction: p, Table: make([]uint8, p.Entries)}
}

// Resolve returns the guess for a conditional branch, and learns from the way that it went.
// Pipeline.Unseen gives unseen.
func (p *Predictor) Resolve(pc uint64, backward, taken, unseen bool) (predicted bool) {
	switch p.Kind {
	case LastLoop:
		predicted = p.Loop == pc+1 && !unseen
		if predicted && !taken {
			p.Loop = 0
		} else if taken && backward {
			p.Loop = pc + 1
		}
		return predicted
	case Counters:
		const weaklyTaken, stronglyTaken = 2, 3
		counter := &p.Table[(pc>>1^p.Outcomes)&uint64(p.Entries-1)]
		predicted = *counter >= weaklyTaken && !unseen
		if p.Outcomes <<= 1; taken {
			*counter, p.Outcomes = min(*counter+1, stronglyTaken), p.Outcomes|1
		} else {
			*counter = max(*counter, 1) - 1
		}
		p.Outcomes &= 1<<p.History - 1
		return predicted
	}
	return p.Guess(backward)
}

package sim

import (
	"rivet/internal/base/diag"
	"rivet/internal/sim/hart"
)

const (
	deepestBacktrace = 1 << 20
	shownFrames      = 32
)

// Backtrace returns PC and then the return address of each active call, as far as they can be found.
func (m *Machine) Backtrace() []uint64 { return m.backtrace(deepestBacktrace) }

func (m *Machine) backtrace(deepest int) []uint64 {
	trace := []uint64{m.PC}
	sp, fp, size := m.X(hart.SP), m.X(hart.FP), m.Set.XLEN/8
	for len(trace) < deepest {
		pc, innermost := trace[len(trace)-1], len(trace) == 1
		within, ra := pc, m.X(hart.RA)
		if !innermost {
			within, ra = pc-1, 0
		}
		// After a wild jump there is no function, and ra is the best clue.
		if function, ok := m.Program.FunctionAt(within); ok {
			frames := m.framesOf(function)
			f, returning := frames.returning[pc]
			if innermost || !returning {
				f = frames.before[pc]
			}
			switch {
			case f.sp.kind == onStack:
				sp -= uint64(f.sp.value)
			case f.fp.kind == onStack:
				sp = fp - uint64(f.fp.value)
			default:
				return trace
			}
			if f.savedRA != 0 {
				ra, _ = m.Mem.Load(sp+uint64(f.savedRA), size)
			}
			if f.savedFP != 0 {
				fp, _ = m.Mem.Load(sp+uint64(f.savedFP), size)
			}
		}
		if _, ok := m.Program.FunctionAt(ra - 1); !ok || innermost && ra == pc {
			break
		}
		trace = append(trace, ra)
	}
	return trace
}

func (m *Machine) noteBacktrace(report *diag.Diagnostic) {
	trace := m.Backtrace()
	report.Notef("#0 %s", m.Program.Place(trace[0]))
	for i, shown := 1, 1; i < len(trace); i, shown = i+1, shown+1 {
		if shown == shownFrames {
			report.Notef("and %d more frames", len(trace)-i)
			return
		}
		report.Notef("#%d %s", i, m.Program.place(trace[i], trace[i]-1))
		end := i
		for end+1 < len(trace) && trace[end+1] == trace[i] {
			end++
		}
		if end > i+1 {
			report.Notef("and %d more of the same", end-i)
			i = end
		}
	}
}

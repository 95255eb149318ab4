package sim

import (
	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// Most programs have neither frame pointers nor unwind tables, so a frame is found by reading its
// function from the start and following what it does to sp, s0 and ra.

const (
	deepestBacktrace = 1 << 20
	shownFrames      = 32
)

// amount is what is known of a register: nothing, a constant, or an offset from the caller's sp.
type amount struct {
	known, onStack bool
	value          int64
}

// frame is what a function has done to the stack at some instruction.
type frame struct {
	x [32]amount
	// Where ra and the caller's s0 are saved, from the caller's sp; zero while they are in registers.
	savedRA, savedFP int64
}

// apply follows one instruction that may build or take down a frame.
func (f *frame) apply(in *hart.Instruction) {
	v, operands := &in.Values, in.Base.Operands
	if len(operands) == 0 || operands[0].Kind != isa.XReg || in.Base.IsVector() {
		return
	}
	saved := map[hart.Slot]*int64{hart.RA: &f.savedRA, hart.FP: &f.savedFP}[hart.Slot(v[0])]
	var result amount
	switch in.Base.Mnemonic {
	case "sd", "sw":
		if base := f.x[v[2]]; saved != nil && *saved == 0 && base.onStack {
			*saved = base.value + v[1]
		}
		return
	case "ld", "lw":
		if base := f.x[v[2]]; saved != nil && base.onStack && *saved == base.value+v[1] {
			*saved = 0
		}
	case "lui":
		result = amount{known: true, value: int64(int32(v[1] << 12))}
	case "addi", "addiw":
		result = f.x[v[1]]
		result.value += v[2]
	case "add", "sub":
		if a, b := f.x[v[1]], f.x[v[2]]; a.known && b.known && !b.onStack {
			if result = a; in.Base.Mnemonic == "sub" {
				b.value = -b.value
			}
			result.value += b.value
		} else if a.known && !a.onStack && b.onStack && in.Base.Mnemonic == "add" {
			result = amount{true, true, a.value + b.value}
		}
	default:
		if _, written := in.Base.Behaviour().Access(0); !written {
			return
		}
	}
	if v[0] != 0 {
		f.x[v[0]] = result
	}
}

// frameAt reads a function up to pc. Code that follows a jump takes the frame of a branch that
// leads to it or, failing that, the fullest frame so far.
func (m *Machine) frameAt(function Function, pc uint64) frame {
	var f frame
	f.x[0], f.x[hart.SP] = amount{known: true}, amount{known: true, onStack: true}
	body, atTarget := f, map[uint64]frame{}
	var in hart.Instruction
	for at := function.Start; at < pc; at += uint64(max(in.Length, 2)) {
		if _, ok := m.Decode(at, &in); !ok {
			continue
		}
		f.apply(&in)
		if in.Base.IsVector() || !in.Base.Behaviour().Jumps {
			continue
		}
		for i, o := range in.Base.Operands {
			if o.Kind == isa.PCRel {
				atTarget[at+uint64(in.Values[i])] = f
			}
		}
		if f.savedRA != 0 || body.savedRA == 0 && f.x[hart.SP].value < 0 {
			body = f
		}
		known, isTarget := atTarget[at+uint64(in.Length)]
		switch isJump := in.Base.Mnemonic == "jal" || in.Base.Mnemonic == "jalr"; {
		case !isJump || in.Values[0] != 0 && (!isTarget || at+uint64(in.Length) == pc):
		case isTarget:
			f = known
		default:
			f = body
		}
	}
	return f
}

// Backtrace returns PC and then the return address of each active call, as far as they can be found.
func (m *Machine) Backtrace() []uint64 {
	trace := []uint64{m.PC}
	sp, fp, size := m.X(hart.SP), m.X(hart.FP), m.Set.XLEN/8
	frames := map[uint64]frame{}
	for len(trace) < deepestBacktrace {
		pc, innermost := trace[len(trace)-1], len(trace) == 1
		within, ra := pc, m.X(hart.RA)
		if !innermost {
			within, ra = pc-1, 0
		}
		// After a wild jump there is no function, and ra is the best clue.
		if function, ok := m.Program.FunctionAt(within); ok {
			f, seen := frames[pc]
			if !seen {
				f = m.frameAt(function, pc)
				frames[pc] = f
			}
			switch {
			case f.x[hart.SP].onStack:
				sp -= uint64(f.x[hart.SP].value)
			case f.x[hart.FP].onStack:
				sp = fp - uint64(f.x[hart.FP].value)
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

package ownfiles

import (
	"slices"

	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/transfer"
	"rivet/internal/prove/term"
)

// step is an instruction that computes a register of a file from one of that file, integers and immediates.
type step struct {
	*isa.Summary
	instr   *isa.Instr
	file    *isa.RegisterFile
	carried int       // which of the inputs is in the file
	meaning term.Term // of the inputs, by their place in the summary
}

// mostInputs keeps the search for an instruction's operands short.
const mostInputs = 4

// Obstacle says why plain C never gets an instruction that Uses an own file, to follow "it", or returns "".
func Obstacle(in *isa.Instr) string {
	ways := map[ir.Type]*transfer.Ways{}
	for _, file := range in.Set().OwnFiles() {
		ways[TypeOf(file)] = transfer.OfFile(in.Set(), file)
	}
	_, obstacle := stepOf(in, ways)
	return obstacle
}

func stepOf(in *isa.Instr, ways map[ir.Type]*transfer.Ways) (s *step, obstacle string) {
	s = &step{Summary: in.Summary(), instr: in}
	isOwn := func(slot isa.Slot) bool { return slot.Kind == isa.OwnReg }
	s.carried = slices.IndexFunc(s.Inputs, isOwn)
	switch {
	case len(s.Results) != 1 || s.carried < 0 || s.Results[0].File != s.Inputs[s.carried].File || slices.ContainsFunc(s.Inputs[s.carried+1:], isOwn):
		return nil, "does not compute one register of its file from another, as the step of a sum does"
	case s.Flags() != 0 || s.WritesFlags || len(s.FixedRead)+len(s.FixedWritten) > 0:
		return nil, "reaches memory, state or a fixed register beside its file"
	case len(s.Inputs) > mostInputs || !operands.Usable(in):
		return nil, "has more than four inputs, or rules that leave it no registers"
	}
	s.file = s.Results[0].File
	if !movesFreely(ways[TypeOf(s.file)]) {
		return nil, "works on " + s.file.Name + ", which no instructions move to and from any integer register"
	}
	f, ports := in.Behaviour().Func, in.Behaviour().Ports
	t := translator{f: f, most: term.MaxNodes / 2, leaf: func(t *translator, v ir.Value) (term.Ref, bool) {
		n := slices.IndexFunc(s.Inputs, func(slot isa.Slot) bool { return f.Op(v) == ir.OpGet && slot.Port == int(f.Inst(v).Aux) })
		if n < 0 || s.Inputs[n].Pair || !f.Type(v).IsInt() {
			return 0, false
		}
		return t.Input(n, f.Type(v).Bits()), true
	}}
	for v := range f.Values(ir.Entry) {
		if f.Op(v) == ir.OpSet && ports[f.Inst(v).Aux].Kind == isa.OwnPort {
			if root, ok := t.translate(f.Arg(v, 0)); ok {
				t.Finish(root)
				s.meaning = t.Term
				return s, ""
			}
		}
	}
	return nil, "is more than integer arithmetic on single registers and immediates"
}

// movesFreely reports whether a value can enter, leave and be spilt in any function, so that to use the file can
// never keep a program from compiling.
func movesFreely(ways *transfer.Ways) bool {
	if ways.Read == nil || ways.Write == nil {
		return false
	}
	for _, m := range slices.Concat(ways.Read, ways.Write) {
		for _, pair := range transfer.ScratchPairs {
			if _, ok := m.Through(pair); !ok && int(pair) < m.Instr.Set().NumX() || !operands.Usable(m.Instr) {
				return false
			}
		}
	}
	return true
}

// translator turns integer operations of the IR into a term.
type translator struct {
	term.Term
	f    *ir.Func
	most int                 // operations, after which every value is a leaf
	may  func(ir.Value) bool // whether an operation may be looked into; nil for all
	leaf func(t *translator, v ir.Value) (term.Ref, bool)

	refs   map[ir.Value]term.Ref
	order  []ir.Value // every value met, operands first
	opened map[ir.Value]bool
}

func (t *translator) translate(v ir.Value) (r term.Ref, ok bool) {
	if r, ok = t.refs[v]; ok {
		return r, true
	}
	if t.refs == nil {
		t.refs, t.opened = map[ir.Value]term.Ref{}, map[ir.Value]bool{}
	}
	in := t.f.Inst(v)
	onIntegers := in.Type.IsInt() && !slices.ContainsFunc(t.f.Args(v), func(arg ir.Value) bool { return !t.f.Type(arg).IsInt() })
	switch {
	case in.Op == ir.OpConst && in.Type.IsInt():
		r = t.Const(in.Type.Bits(), in.Aux)
	case onIntegers && term.Arity(in.Op) > 0 && len(t.opened) < t.most && (t.may == nil || t.may(v)):
		t.opened[v] = true
		n := term.Node{Op: in.Op, Width: int16(in.Type.Bits()), Pred: in.Pred(), Flags: in.Flags & (term.Promises | ir.Total)}
		for k, arg := range t.f.Args(v) {
			if n.Args[k], ok = t.translate(arg); !ok {
				return 0, false
			}
		}
		r = t.Add(n)
	default:
		if r, ok = t.leaf(t, v); !ok {
			return 0, false
		}
	}
	t.refs[v], t.order = r, append(t.order, v)
	return r, true
}

// OnlyFor says where a step is found in plain C.
const OnlyFor = "only for a value that a loop without calls carries, or for several steps in a row"

// Purpose says where the compiler emits an instruction of its own accord, to follow its mnemonic, or returns "".
func Purpose(in *isa.Instr) string {
	if !Uses(in) {
		return ""
	}
	for _, file := range in.Set().OwnFiles() {
		if transfer.OfFile(in.Set(), file).Include(in) {
			return "is a move for the register file " + file.Name + ", and is used wherever a value needs that"
		}
	}
	if in.Selectable() && Obstacle(in) == "" {
		return "works on a register file of its own, so it is selected " + OnlyFor
	}
	return ""
}

package legal

import (
	"slices"

	"rivet/internal/ir"
)

// Action is what becomes of an operation.
type Action uint8

// The actions.
const (
	Kept        Action = iota // an instruction does it
	Expanded                  // a sequence of others does
	Called                    // the sequence calls a library
	Unsupported               // it is refused
)

func (a Action) String() string {
	return [...]string{"legal", "expanded", "library call", "unsupported"}[a]
}

// Row says what becomes of one operation at one type.
type Row struct {
	Op     ir.Op
	Type   ir.Type // of its operands
	To     ir.Type // of the result of a conversion; else Void
	Action Action
	Calls  []string // the library functions, if Action is Called
}

// Table returns what becomes of the common operations at the common types. It finds out by
// legalizing a function of each, so it cannot disagree with the compiler.
func Table(target *Target) []Row {
	l := New(target)
	integers, floats := []ir.Type{ir.I32, ir.I64, ir.I128}, []ir.Type{ir.F16, ir.F32, ir.F64, ir.F128}
	var rows []Row
	add := func(ops []ir.Op, types []ir.Type, results ...ir.Type) {
		for _, op := range ops {
			for _, t := range types {
				for _, to := range results {
					rows = append(rows, l.probe(Row{Op: op, Type: t, To: to}))
				}
			}
		}
	}
	add(integerOps(), integers, ir.Void)
	add(append(slices.Collect(ir.AllOps(ir.ClassFloat)), ir.OpFCmp), floats, ir.Void)
	for i := 1; i < len(floats); i++ {
		add([]ir.Op{ir.OpFPTrunc}, floats[i:i+1], floats[i-1])
	}
	for i := 1; i < len(floats); i++ {
		add([]ir.Op{ir.OpFPExt}, floats[i-1:i], floats[i])
	}
	add([]ir.Op{ir.OpFPToSI, ir.OpFPToUI}, floats, integers[:2]...)
	add([]ir.Op{ir.OpSIToFP, ir.OpUIToFP}, integers[:2], floats...)
	add([]ir.Op{ir.OpAtomicRMW, ir.OpCmpXchg}, []ir.Type{ir.I8, ir.I32, ir.I64}, ir.Void)
	return rows
}

// integerOps returns the integer arithmetic that a program can arrive with.
func integerOps() []ir.Op {
	return slices.DeleteFunc(slices.Collect(ir.AllOps(ir.ClassInteger)), func(op ir.Op) bool { return op == ir.OpSExtIn })
}

func (l *Legalizer) probe(row Row) Row {
	m := ir.NewModule(nil, ir.LayoutFor(l.target.RegisterBits))
	f := ir.NewFunc(m, ir.NoSym)
	in, operands := sample(row.Op, row.Type, l.pointer)
	if row.To != ir.Void {
		in.Type = row.To
	}
	var args []ir.Value
	for _, t := range operands {
		args = append(args, f.AddParam(ir.Param{Type: t}))
	}
	b := f.AtEnd(ir.Entry)
	v := b.Emit(in, args...)
	f.Sig.Result.Type = in.Type
	b.Ret(v)
	if l.f = f; l.stays(f.Inst(v), args) {
		return row
	}
	if row.Action = Expanded; l.Run(f) != nil {
		row.Action = Unsupported
		return row
	}
	for g := range m.Globals() {
		if g.Kind == ir.GlobalFunc {
			row.Action, row.Calls = Called, append(row.Calls, g.Name)
		}
	}
	return row
}

// sample returns an instruction that carries out op on values of type t, and its operands' types.
func sample(op ir.Op, t, pointer ir.Type) (ir.Inst, []ir.Type) {
	in := ir.Inst{Op: op, Type: t}
	switch {
	case op == ir.OpAtomicRMW, op == ir.OpCmpXchg:
		in.Sub, in.Order, in.Align = ir.RMWAdd, ir.SeqCst, uint8(ir.Log2(t.Bits()/8))
		if op == ir.OpAtomicRMW {
			return in, []ir.Type{pointer, t}
		}
		in.Type = ir.Tuple(t, ir.I1)
		return in, []ir.Type{pointer, t, t}
	case op.ChecksOverflow():
		in.Type = ir.Tuple(t, ir.I1)
	case op == ir.OpFCmp:
		in.Type, in.Sub = ir.I1, uint8(ir.FOLT)
	case op == ir.OpFClass:
		in.Type, in.Aux = ir.I1, 0x108
	case op == ir.OpFRound:
		in.Sub = ir.RoundDown
	}
	return in, slices.Repeat([]ir.Type{t}, op.Arity())
}

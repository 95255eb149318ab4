package intrinsics

import (
	"encoding/binary"
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
)

// inline puts a behaviour, as asFunction gives it, before v and returns its results.
func (l *Lowerer) inline(v ir.Value, c *namedCall, callee *ir.Func) []ir.Value {
	f := l.f
	b := f.Before(v)
	for i := range callee.Insts {
		callee.Insts[i].Line = b.Line
	}
	call := b.Call(callee.Sig, f.Undef(f.Module.Layout.Ptr(0)), c.inputs...)
	results := resultsOf(&b, c.Summary, call)
	opt.InlineCall(f, call, callee)
	for i := range results {
		results[i] = f.Resolve(results[i])
	}
	l.untidy = true
	return results
}

// asFunction turns a behaviour into a function from the inputs of its instruction to its results. Otherwise it says what
// stock hardware lacks.
func (l *Lowerer) asFunction(instr *isa.Instr) (f *ir.Func, missing string) {
	behaviour, s := instr.Behaviour(), instr.Summary()
	f = new(ir.Func)
	f.CopyFrom(behaviour.Func)
	f.Module, f.Sig = l.f.Module, ir.Signature{Result: ir.Param{Type: s.ResultType()}}
	for _, input := range s.Inputs {
		f.AddParam(ir.Param{Type: input.Type})
	}
	results := make([]ir.Value, len(s.Results))
	for i, result := range s.Results {
		results[i] = f.Undef(result.Type)
	}
	var returns []ir.Value
	for block := range ir.Block(len(f.Blocks)) {
		for v := range f.Values(block) {
			switch in := f.Inst(v); {
			case in.Op == ir.OpRet && f.Op(in.Prev) == ir.OpSet: // only a trap is left there
				f.Remove(in.Prev)
				f.Rewrite(v, ir.OpUnreachable)
				in.Sub = 1
			case in.Op == ir.OpRet:
				returns = append(returns, v)
			case in.Op == ir.OpGet || in.Op == ir.OpSet:
				if missing = l.expandPort(f, v, instr, results); missing != "" {
					return nil, missing
				}
			}
		}
	}
	for _, ret := range returns {
		if b := f.Before(ret); len(results) > 1 {
			f.SetArgs(ret, b.Op(ir.OpBuild, s.ResultType(), results...))
		} else {
			f.SetArgs(ret, results...)
		}
	}
	return f, ""
}

// expandPort rewrites an OpGet or OpSet. Since all Gets come before the Sets, state can be loaded and stored in place.
func (l *Lowerer) expandPort(f *ir.Func, v ir.Value, instr *isa.Instr, results []ir.Value) (missing string) {
	in, b := *f.Inst(v), f.Before(v)
	s, port := instr.Summary(), instr.Behaviour().Ports[in.Aux]
	slots := s.Inputs
	if in.Op == ir.OpSet {
		slots = s.Results
	}
	i := slices.IndexFunc(slots, func(s isa.Slot) bool {
		return s.Index == port.Operand && (s.Port == int(in.Aux) || port.Kind == isa.FPort)
	})
	switch {
	case port.Kind <= isa.OperandPort && i < 0:
		return "a fixed register, or the number of one"
	case port.Kind <= isa.OperandPort && in.Op == ir.OpGet:
		f.Replace(v, Convert(&b, f.Params[i], in.Type, slots[i].Signed))
	case port.Kind <= isa.OperandPort:
		results[i] = f.Arg(v, 0)
		f.Remove(v)
	case ExpandStored(f, v, instr.Ext, port), ExpandAccrual(f, v, l.set, port):
	case port.Kind == isa.TrapPort:
	case port.Kind == isa.CSRPort:
		return "a CSR"
	case port.Kind == isa.PCPort || port.Kind == isa.NextPort:
		return "its own address"
	default:
		return "the state of the machine"
	}
	return ""
}

// ExpandStored rewrites an OpGet or OpSet of a state or a table of an extension, and reports whether v was one.
func ExpandStored(f *ir.Func, v ir.Value, e *isa.Extension, port isa.Port) bool {
	in, b := *f.Inst(v), f.Before(v)
	switch {
	case port.Kind == isa.StatePort && in.Op == ir.OpGet:
		address, cell := stateVariable(f, port.State)
		f.Replace(v, b.Resize(in.Type, b.Load(cell, address, min(log2Size(cell), 3)), false))
	case port.Kind == isa.StatePort:
		address, cell := stateVariable(f, port.State)
		b.Store(address, b.Resize(cell, f.Arg(v, 0), false), min(log2Size(cell), 3))
		f.Remove(v)
	case port.Kind == isa.TablePort:
		f.Replace(v, tableEntry(&b, e, port.Table, f.Arg(v, 0)))
	default:
		return false
	}
	return true
}

// ExpandAccrual rewrites an OpSet that ORs bits into a standard CSR of flags, and reports whether v was one.
func ExpandAccrual(f *ir.Func, v ir.Value, set *isa.Set, port isa.Port) bool {
	if !port.Sticky || f.Op(v) != ir.OpSet {
		return false
	}
	csrrs := set.Instr("csrrs")
	if csr := set.CSRAt(port.Number); csrrs == nil || csr.State != nil || !slices.Contains([]string{"fflags", "fcsr", "vxsat", "vcsr"}, csr.Name) {
		return false
	}
	b, word := f.Before(v), ir.Int(set.XLEN)
	Place(&b, csrrs, 0, []ir.Value{f.Const(word, int64(port.Number)), b.Resize(word, f.Arg(v, 0), false)})
	f.Remove(v)
	return true
}

// stateVariable returns the variable that stands for a state. Every object that uses it defines it weakly.
//
// Linux gives each thread its own copy of a hart's state, so there it is thread-local. On a bare machine nothing need
// have set the thread pointer.
func stateVariable(f *ir.Func, state *isa.State) (address ir.Value, cell ir.Type) {
	log, model := log2Size(ir.Int(state.Bits)), ir.NotThreadLocal
	if strings.Contains(f.Module.Triple, "linux") {
		model = ir.LocalExec
	}
	g := f.Module.Declare(ir.Global{
		Name: pairPrefix + "state." + state.Ext.Name + "." + state.Name, Kind: ir.GlobalVar, Linkage: ir.Weak,
		Visibility: ir.Hidden, Defined: true, DSOLocal: true, TLS: model, Size: 1 << log, Align: min(log, 3),
	})
	return f.Address(f.Module.Layout.Ptr(0), g.Sym, 0), ir.Int(8 << log)
}

func tableEntry(b *ir.Builder, e *isa.Extension, table *isa.Table, index ir.Value) ir.Value {
	f, log := b.F, log2Size(ir.Int(table.Bits))
	var data []byte
	for _, value := range table.Values {
		data = binary.LittleEndian.AppendUint64(data, value)[:len(data)+1<<log]
	}
	// One more entry, of zero, serves every index past the end.
	g := f.Module.Declare(ir.Global{
		Name: pairPrefix + "table." + e.Name + "." + table.Name, Kind: ir.GlobalVar, Linkage: ir.Internal,
		Defined: true, DSOLocal: true, Constant: true, Data: data, Size: int64(len(data) + 1<<log), Align: log,
	})
	pointer := f.Module.Layout.Ptr(0)
	offset := b.BinaryImm(ir.OpShl, b.BinaryImm(ir.OpUMin, index, int64(len(table.Values))), int64(log))
	entry := b.Load(ir.Int(8<<log), b.Op(ir.OpPtrAdd, pointer, f.Address(pointer, g.Sym, 0), offset), log)
	return b.Resize(ir.Int(table.Bits), entry, false)
}

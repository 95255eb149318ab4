package spirv

import (
	"maps"

	"rivet/internal/ir"
)

// findTables returns the array variables that are given one constant and otherwise only read, with that constant.
// It is how compilers index a constant array; taken literally, it would copy the array on every use.
func (m *Module) findTables() map[id]id {
	s := tableSearch{Module: m, arrays: map[id]*Type{}, roots: map[id]id{}, tables: map[id]id{}, spoilt: map[id]bool{}}
	for _, v := range m.variables {
		if v.Storage == Private {
			s.declare(v.declaration)
		}
	}
	for _, f := range m.functions {
		// Pointers are defined before they are used, except in phis.
		for _, phis := range [...]bool{false, true} {
			for i := range f.code {
				if in := &f.code[i]; (in.op == opPhi) == phis {
					s.visit(in)
				}
			}
		}
	}
	maps.DeleteFunc(s.tables, func(variable, _ id) bool { return s.spoilt[variable] })
	return s.tables
}

type tableSearch struct {
	*Module
	arrays map[id]*Type // the candidates
	roots  map[id]id    // the candidate that a pointer points into
	tables map[id]id
	spoilt map[id]bool
}

func (s *tableSearch) declare(in *instruction) {
	if t := s.types[in.operands[0]]; t != nil && t.Kind == Pointer && t.Elem.Kind == Array {
		variable := in.operands[1]
		s.arrays[variable], s.roots[variable] = t.Elem, variable
		if len(in.operands) > 3 {
			s.write(variable, in.operands[3])
		}
	}
}

func (s *tableSearch) write(variable, contents id) {
	if known := s.tables[variable]; s.constants[contents].typ != s.arrays[variable] || known != 0 && known != contents {
		s.spoilt[variable] = true
	}
	s.tables[variable] = contents
}

func (s *tableSearch) visit(in *instruction) {
	switch op, words := in.op, in.operands; {
	case op == opLoad:
	case op == opVariable && len(words) >= 3:
		s.declare(in)
	case op == opStore && len(words) >= 2 && s.arrays[words[0]] != nil:
		s.write(words[0], words[1])
	case (op == opAccessChain || op == opInBoundsAccessChain) && len(words) >= 3:
		if root := s.roots[words[2]]; root != 0 {
			s.roots[words[1]] = root
		}
	default:
		for _, pointer := range pointerOperands(in) {
			s.spoilt[s.roots[pointer]] = true
		}
	}
}

// table returns the address of a constant in read-only memory.
func (t *translator) table(n id) ir.Value {
	if t.symbols[n] == nil {
		c := t.constants[n]
		data, bits := make([]byte, c.typ.size), c.bits
		layout{}.walk(c.typ, 0, func(leaf *Type, offset int) {
			for i := range min(leaf.size, 8) {
				data[offset+i] = byte(bits[0] >> (8 * i))
			}
			bits = bits[1:]
		})
		t.symbols[n] = t.newSymbol(ir.Global{
			Name: "shader.table." + t.plainName(n), Kind: ir.GlobalVar, Constant: true, UnnamedAddr: true,
			Size: int64(len(data)), Data: data, Align: log2(c.typ.align),
		})
	}
	return t.f.Address(t.ptr, t.symbols[n].Sym, 0)
}

package llvm

import (
	"debug/dwarf"
	"math"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/ir"
)

// bodyDebug is what is gathered for ir.FuncDebug while a body is read.
type bodyDebug struct {
	scopeIndexes map[scopeKey]int32
	records      []recordPlace
	constants    ir.Func // through which the records' constants pass
}

// scopeKey names a scope of the source in one of the places where it was inlined, or in its own function for 0.
type scopeKey struct {
	entry     *ir.DebugEntry
	inlinedAt int
}

type recordPlace struct {
	at   int
	line int32
}

// maxScopeDepth limits how deep blocks and inlined calls nest.
const maxScopeDepth = 4096

func (p *parser) startDebug(s *symbol) {
	p.records = p.records[:0]
	if entry := p.entries[p.follow(s.subprogram)]; entry != nil {
		p.f.Debug = &ir.FuncDebug{Scopes: []ir.DebugScope{{Entry: entry, Parent: -1}}}
		p.scopeIndexes = map[scopeKey]int32{}
	}
}

// noteBlock records the lines of the block that has just been read.
func (p *parser) noteBlock(first int32) {
	d := p.f.Debug
	d.Blocks = append(d.Blocks, make([]ir.BlockLines, len(p.f.Blocks)-len(d.Blocks))...)
	d.Blocks[p.label] = ir.BlockLines{First: first, Last: p.line}
}

// scopeIndex returns the index in ir.FuncDebug.Scopes of a scope, which it adds if need be.
func (p *parser) scopeIndex(key scopeKey, depth int) int32 {
	if key.entry == nil || key.entry.Tag != dwarf.TagLexDwarfBlock && key.inlinedAt == 0 {
		return 0
	}
	index, known := p.scopeIndexes[key]
	if known {
		return index
	}
	if depth == maxScopeDepth {
		p.failAt(p.pos, "scopes and inlined calls nest deeper than the limit of %d", maxScopeDepth)
	}
	scope := ir.DebugScope{Entry: key.entry}
	if key.entry.Tag == dwarf.TagLexDwarfBlock {
		scope.Parent = p.scopeIndex(scopeKey{key.entry.Parent, key.inlinedAt}, depth+1)
	} else {
		var caller scopeKey
		scope.Call, caller = p.place(key.inlinedAt)
		scope.Parent = p.scopeIndex(caller, depth+1)
	}
	d := p.f.Debug
	d.Scopes, p.scopeIndexes[key] = append(d.Scopes, scope), int32(len(d.Scopes))
	return p.scopeIndexes[key]
}

// finishDebug reads the debug records. That is left until now so that it adds no value to the function,
// whose code must be the same with and without them.
func (p *parser) finishDebug() {
	f, builder := p.f, p.b
	f.Debug.Blocks = append(f.Debug.Blocks, make([]ir.BlockLines, len(f.Blocks)-len(f.Debug.Blocks))...)
	for b := range f.Debug.Blocks {
		f.Debug.Blocks[b].Succs = slices.Clone(f.Succs(ir.Block(b)))
	}
	for _, record := range p.records {
		p.pos = record.at
		if binding, ok := p.record(); ok {
			binding.Line = record.line
			f.Debug.Bindings = append(f.Debug.Bindings, binding)
		}
	}
	p.f, p.b = f, builder
}

// record reads what follows the # of a debug record.
func (p *parser) record() (b ir.Binding, ok bool) {
	kind := p.word()
	if kind != "dbg_value" && kind != "dbg_declare" && kind != "dbg_assign" {
		return b, false
	}
	p.expect('(')
	operands, known := p.debugOperands()
	p.expect(',')
	b.Variable = p.entries[p.reference()]
	p.expect(',')
	expr, understood := p.expression(p.reference())
	p.expect(',')
	b.Address = kind == "dbg_declare"
	if kind == "dbg_assign" {
		// It also names the variable's place in memory. While that exists, it is where a debugger should look.
		p.reference()
		p.expect(',')
		address, exists := p.debugOperands()
		p.expect(',')
		offset, plain := p.expression(p.reference())
		p.expect(',')
		if exists && plain && expr.Size == 0 && p.f.Op(address[0].Value) == ir.OpAlloca {
			operands, expr, known, understood, b.Address = address, offset, true, true, true
		}
	}
	_, key := p.place(p.reference())
	if b.Variable == nil || !b.Variable.Local {
		return b, false
	}
	if b.Expr = expr; known && understood {
		b.Operands = operands
	}
	b.Scope = p.scopeIndex(scopeKey{b.Variable.Parent, key.inlinedAt}, 0)
	return b, true
}

// debugOperands reads a value or a list of them, and reports whether all are known.
func (p *parser) debugOperands() (operands []ir.DebugValue, known bool) {
	if p.peek() != '!' {
		operand, known := p.debugOperand()
		return []ir.DebugValue{operand}, known
	}
	if p.kindOf(p.pos) != "DIArgList" {
		p.reference()
		return nil, false
	}
	p.name('!')
	p.expect('(')
	for known = true; p.more(len(operands), ')'); {
		operand, ok := p.debugOperand()
		operands, known = append(operands, operand), known && ok
	}
	return operands, known && len(operands) > 0
}

func (p *parser) debugOperand() (v ir.DebugValue, known bool) {
	if v.Type = p.typ(); p.peek() == '%' {
		l := p.locals[p.localName(false)]
		v.Value = l.value
		return v, l.kind == valueLocal && l.defined
	}
	function := p.f
	p.constants.Reset(p.module, ir.NoSym)
	p.f, p.b = &p.constants, p.constants.AtEnd(ir.Entry)
	constant := p.value(v.Type)
	value, known := p.evaluate(constant)
	known = known && p.f.Op(constant) != ir.OpUndef && value.Minus == ir.NoSym
	p.f, v.Sym, v.Bits = function, value.Sym, value.Addend
	return v, known
}

// debugOps are the operations that pass to DWARF as they are.
var debugOps = map[string]uint16{
	"deref": ir.DebugDeref, "constu": ir.DebugConstU, "consts": ir.DebugConstS, "dup": 0x12, "over": 0x14, "swap": 0x16, "abs": 0x19,
	"and": 0x1a, "div": 0x1b, "minus": 0x1c, "mod": 0x1d, "mul": 0x1e, "neg": 0x1f, "not": 0x20, "or": 0x21, "plus": 0x22,
	"plus_uconst": ir.DebugPlusConst, "shl": 0x24, "shr": 0x25, "shra": 0x26, "xor": 0x27, "eq": 0x29, "ge": 0x2a, "gt": 0x2b, "le": 0x2c,
	"lt": 0x2d, "ne": 0x2e, "lit0": 0x30, "lit1": 0x31, "deref_size": ir.DebugDerefSize, "stack_value": ir.DebugStackValue,
	"LLVM_arg": ir.DebugOperand,
}

// expression reads a DIExpression, and reports whether all of it is understood. Even if not, it gives the piece.
func (p *parser) expression(node int) (e ir.DebugExpr, understood bool) {
	type step struct {
		name     string
		operands []int64
	}
	var steps []step
	for _, s := range p.items(node) {
		word := s.word()
		n, err := strconv.ParseUint(word, 10, 64)
		if name, isOp := strings.CutPrefix(word, "DW_OP_"); isOp {
			steps = append(steps, step{name: name})
		} else if last := len(steps) - 1; last >= 0 {
			if err != nil && strings.HasPrefix(word, "DW_ATE_signed") {
				n = 1
			}
			steps[last].operands = append(steps[last].operands, int64(n))
		}
	}
	understood = node != 0
	for _, s := range steps {
		a, b := append(s.operands, 0, 0)[0], append(s.operands, 0, 0)[1]
		switch op := debugOps[s.name]; {
		case s.name == "LLVM_fragment":
			e.Offset, e.Size = a&math.MaxUint32, b&math.MaxUint32
		case s.name == "LLVM_convert":
			// A pair of these widens or narrows. Extending from each width in turn does the same.
			e.Steps = append(e.Steps, ir.DebugStep{Op: ir.DebugExtend, A: a, B: b})
		case op != 0:
			e.Steps = append(e.Steps, ir.DebugStep{Op: op, A: a})
		default:
			understood = false
		}
	}
	return e, understood
}

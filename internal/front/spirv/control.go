package spirv

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
)

// A block is a SPIR-V block, which may become several of the IR's.
type block struct {
	first, last ir.Block // last is NoBlock until the block has been translated
}

func (t *translator) findKills() {
	for _, f := range t.functions {
		t.deepKills = t.deepKills || f.id != t.entry.function && slices.ContainsFunc(f.code, func(in instruction) bool {
			return in.op == opKill || in.op == opTerminateInvocation
		})
	}
}

// plainName returns the name that the source gave to n, reduced to letters, digits and underscores.
func (m *Module) plainName(n id) string {
	name, _, _ := strings.Cut(m.names[n], "(") // glslang appends the types of the parameters
	name = strings.Map(func(r rune) rune {
		if r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return -1
	}, name)
	if name == "" {
		return fmt.Sprintf("id%d", n)
	}
	return name
}

// symbol returns the symbol of a function, and sees to it that the function is translated.
func (t *translator) symbol(f *function) *ir.Global {
	if t.symbols[f.id] == nil {
		if t.entry == nil {
			t.symbols[f.id] = t.librarySymbol(f)
		} else {
			t.symbols[f.id] = t.newSymbol(ir.Global{Name: "shader." + t.plainName(f.id)})
		}
		t.queue = append(t.queue, f)
	}
	return t.symbols[f.id]
}

// finishQueue translates the functions that have been called, and those that they call.
func (t *translator) finishQueue() {
	var done []*ir.Func
	for i := 0; i < len(t.queue); i++ {
		if t.symbols[t.queue[i].id].Body == nil {
			t.function(t.queue[i])
			done = append(done, t.f)
		}
	}
	t.refuseRecursion()
	// The checks so far are of single instructions. These are of dominance, and of phis against edges.
	var verifier ir.Verifier
	for _, f := range done {
		if d, bad := errors.AsType[*diag.Diagnostic](verifier.CheckInput(f)); bad {
			refusef("invalid module: in function %s, %s", t.out.Global(f.Sym).Name, d.Message)
		}
	}
}

func (t *translator) refuseRecursion() {
	const visiting, visited = 1, 2
	state := map[id]int{}
	var visit func(n id)
	visit = func(n id) {
		if state[n] == visiting {
			refusef("invalid module: function %s is recursive", t.plainName(n))
		}
		if state[n] != visited {
			state[n] = visiting
			for _, callee := range t.callees[n] {
				visit(callee)
			}
			state[n] = visited
		}
	}
	for _, f := range t.queue {
		visit(f.id)
	}
}

// begin starts the body of g.
func (t *translator) begin(g *ir.Global) {
	t.f = ir.NewFunc(t.out, g.Sym)
	t.b = t.f.AtEnd(ir.Entry)
	t.values, t.blocks, t.phis, t.current = map[id]value{}, map[id]*block{}, nil, nil
	g.Body, g.Attrs = t.f, ir.FuncNoUnwind|t.attrs
}

func (t *translator) end() {
	g := t.out.Global(t.f.Sym)
	g.Sig, g.BodySize = t.f.Sig, len(t.f.Insts)
	t.spend(len(t.f.Insts))
}

func (t *translator) param(typ ir.Type) ir.Value { return t.f.AddParam(ir.Param{Type: typ}) }

func (t *translator) function(f *function) {
	t.begin(t.symbols[f.id])
	t.result = f.typ.Elem
	t.f.Sig.Result.Type = resultType(t.out, t.leafTypes(t.result))
	if t.entry != nil {
		t.receiveContext()
	}
	code := f.code[1:]
	for _, param := range f.typ.Members {
		for len(code) > 0 && isComment(code[0].op) {
			code = code[1:]
		}
		if len(code) == 0 || code[0].op != opFunctionParameter {
			f.code[0].failf("invalid module: the function has fewer parameters than its type")
		}
		var leaves []ir.Value
		for _, typ := range t.leafTypes(param.Type) {
			leaves = append(leaves, t.param(typ))
		}
		t.define(&code[0], leaves...)
		code = code[1:]
	}
	for i := range code {
		if in := &code[i]; in.op == opFunctionCall {
			t.callees[f.id] = append(t.callees[f.id], in.word(2))
		}
		t.instruction(&code[i])
	}
	if t.current != nil || len(t.blocks) == 0 {
		f.code[0].failf("invalid module: the function has no body, or its last block does not end")
	}
	for _, b := range t.blocks {
		if b.last == ir.NoBlock {
			f.code[0].failf("invalid module: the function branches to a block that it does not have")
		}
	}
	for _, in := range t.phis {
		t.fillPhi(in)
	}
	t.end()
}

func (t *translator) block(in *instruction, i int) *block {
	n := in.word(i)
	if t.blocks[n] == nil {
		t.blocks[n] = &block{first: t.f.NewBlock(), last: ir.NoBlock}
	}
	return t.blocks[n]
}

func (t *translator) label(in *instruction) {
	first, b := len(t.blocks) == 0, t.block(in, 0)
	if t.current != nil || b.last != ir.NoBlock {
		in.failf("invalid module: block %%%d is defined twice, or the one before it does not end", in.word(0))
	}
	if first {
		t.b.Jump(b.first)
	}
	t.current = b
	t.b.MoveTo(b.first)
}

func (t *translator) control(in *instruction) {
	switch in.op {
	case opPhi:
		var leaves []ir.Value
		for _, typ := range t.leafTypes(t.valueType(in, 0)) {
			leaves = append(leaves, t.b.Phi(t.current.first, typ, nil, nil))
		}
		t.define(in, leaves...)
		t.phis = append(t.phis, in)
	case opFunctionCall:
		t.call(in)
	case opDemoteToHelperInvocation:
		t.needFragment(in)
		t.b.Store(t.context.helper, t.f.Bool(true), 0)
	case opIsHelperInvocation:
		t.needFragment(in)
		t.define(in, t.b.Load(ir.I1, t.context.helper, 0))
	default:
		t.terminator(in)
		t.current.last, t.current = t.b.Block, nil
	}
}

func (t *translator) needFragment(in *instruction) {
	if t.entry.Stage != Fragment {
		in.failf("invalid module: only a fragment shader can do this")
	}
}

func (t *translator) terminator(in *instruction) {
	switch in.op {
	case opBranch:
		t.b.Jump(t.block(in, 0).first)
	case opBranchConditional:
		t.b.Br(t.scalar(in, 0, Bool), t.block(in, 1).first, t.block(in, 2).first)
	case opSwitch:
		t.switchOn(in)
	case opReturn:
		t.ret(t.fitted(in, t.result, nil))
	case opReturnValue:
		t.ret(t.fitted(in, t.result, t.operand(in, 0).leaves))
	case opKill, opTerminateInvocation:
		t.needFragment(in)
		t.b.Store(t.context.helper, t.f.Bool(true), 0)
		t.b.Store(t.context.killed, t.f.Bool(true), 0)
		t.abandon()
	case opUnreachable:
		t.abandon()
	default:
		unexpected(in)
	}
}

func (t *translator) switchOn(in *instruction) {
	selector := t.scalar(in, 0, Int)
	typ := t.f.Type(selector)
	args, succs := []ir.Value{selector}, []ir.Block{t.block(in, 1).first}
	for i := 2; i < len(in.operands); i += 2 {
		literal := int64(in.word(i))
		if typ == ir.I64 {
			i++
			literal |= int64(in.word(i)) << 32
		}
		args, succs = append(args, t.f.Const(typ, literal)), append(succs, t.block(in, i+1).first)
	}
	t.b.Terminate(ir.OpSwitch, args, succs...)
}

func (t *translator) ret(leaves []ir.Value) {
	if len(leaves) > 1 {
		leaves = []ir.Value{t.b.Op(ir.OpBuild, t.f.Sig.Result.Type, leaves...)}
	}
	t.b.Ret(leaves...)
}

// abandon returns with a result that nobody will use.
func (t *translator) abandon() {
	var leaves []ir.Value
	for _, typ := range t.leafTypes(t.result) {
		leaves = append(leaves, t.f.Undef(typ))
	}
	t.ret(leaves)
}

func (t *translator) fillPhi(in *instruction) {
	phi := t.values[in.word(1)]
	var from []ir.Block
	incoming := make([][]ir.Value, len(phi.leaves))
	for i := 2; i < len(in.operands); i += 2 {
		parent := t.blocks[in.word(i+1)]
		if parent == nil {
			in.failf("invalid module: %%%d is not a block of this function", in.word(i+1))
		}
		from = append(from, parent.last)
		for j, leaf := range t.fitted(in, phi.typ, t.operand(in, i).leaves) {
			incoming[j] = append(incoming[j], leaf)
		}
	}
	for j, leaf := range phi.leaves {
		t.f.SetArgs(leaf, incoming[j]...)
		t.f.SetTargets(leaf, from...)
	}
}

func (t *translator) call(in *instruction) {
	callee := t.functions[in.word(2)]
	if callee == nil {
		in.failf("truncated or invalid module: function %%%d is called but not defined", in.word(2))
	}
	if len(in.from(3)) != len(callee.typ.Members) {
		in.failf("invalid module: the call has the wrong number of arguments")
	}
	var args []ir.Value
	if t.entry != nil {
		args = t.context.arguments()
		t.spend(len(args))
	}
	for i, param := range callee.typ.Members {
		arg := t.operand(in, 3+i)
		if arg.descriptors {
			in.failf("an array of buffers cannot be passed to a function")
		}
		args = append(args, t.fitted(in, param.Type, arg.leaves)...)
	}
	t.define(in, Call(&t.b, t.symbol(callee).Name, t.leafTypes(callee.typ.Elem), args...)...)
	if t.deepKills {
		dead, alive := t.f.NewBlock(), t.f.NewBlock()
		t.b.Br(t.b.Load(ir.I1, t.context.killed, 0), dead, alive)
		t.b.MoveTo(dead)
		t.abandon()
		t.b.MoveTo(alive)
	}
}

// unlessHelper emits an effect on memory, which a helper invocation skips. It returns the effect's value, if any.
func (t *translator) unlessHelper(effect func() ir.Value) ir.Value {
	if t.entry == nil || t.entry.Stage != Fragment {
		return effect()
	}
	before, then, after := t.b.Block, t.f.NewBlock(), t.f.NewBlock()
	t.b.Br(t.b.Load(ir.I1, t.context.helper, 0), after, then)
	t.b.MoveTo(then)
	v := effect()
	t.b.Jump(after)
	t.b.MoveTo(after)
	if v == ir.None {
		return v
	}
	return t.b.Phi(after, t.f.Type(v), []ir.Value{t.f.Const(t.f.Type(v), 0), v}, []ir.Block{before, then})
}

// derivatives returns the differences of each of xs across the quad, along x or y as the function says.
func (t *translator) derivatives(in *instruction, function string, xs []ir.Value) []ir.Value {
	t.needFragment(in)
	return each(xs, func(x ir.Value) ir.Value {
		return t.inSingle(func(args ...ir.Value) ir.Value { return Call(&t.b, function, []ir.Type{ir.F32}, args...)[0] }, x)
	})
}

// derivativeInstruction gives fine derivatives for the coarse ones too, as Vulkan allows.
func (t *translator) derivativeInstruction(in *instruction) {
	xs := t.numbers(in, 2, Float)
	switch in.op {
	case opDPdx, opDPdxFine, opDPdxCoarse:
		t.define(in, t.derivatives(in, DerivativeXFunc, xs)...)
	case opDPdy, opDPdyFine, opDPdyCoarse:
		t.define(in, t.derivatives(in, DerivativeYFunc, xs)...)
	default:
		dx, dy := t.derivatives(in, DerivativeXFunc, xs), t.derivatives(in, DerivativeYFunc, xs)
		t.define(in, zip(dx, dy, func(x, y ir.Value) ir.Value { return t.add(t.abs(x), t.abs(y)) })...)
	}
}

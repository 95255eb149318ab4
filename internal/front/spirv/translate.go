package spirv

import (
	"fmt"
	"slices"

	"rivet/internal/ir"
)

// Target says what the machine can do without help from a C library.
type Target struct {
	FloatBits int  // the widest floats that have square roots, minima and maxima in hardware; 0 for none
	Atomics   bool // without them, a shader is taken to run on one hart at a time
}

// Options guide Translate.
type Options struct {
	Target
	// BaseLevel promises that no image has mipmaps and that every sampler has one filter, so that sampling needs
	// no derivatives.
	BaseLevel bool
	// CheckBounds makes an access outside a buffer trap; see bounds.go.
	CheckBounds bool
	// Lockstep says that invocations may run side by side, one instruction at a time; see IndivisiblePrefix.
	Lockstep bool
}

// An Invocation is a translated entry point.
type Invocation struct {
	// Func runs one invocation. It takes a struct rivet_resources, a launch, an i32 lane and the workgroup's shared
	// memory. The launch is a struct rivet_workgroup, or else an array of struct rivet_invocation that lane indexes.
	Func       *ir.Global
	SharedSize int
	Checks     int // how many accesses Options.CheckBounds has guarded
}

// Translate adds to out the functions of an entry point. They are local, marked for inlining, and not optimised.
// They may call the functions named in abi.go, and those that LinkLibrary defines.
func (m *Module) Translate(e *EntryPoint, out *ir.Module, o Options) (_ Invocation, err error) {
	defer catch(m.File, &err)
	t := m.newTranslator(out, o)
	t.entry, t.attrs = e, ir.FuncAlwaysInline
	t.findKills()
	invocation := t.invocation()
	t.finishQueue()
	invocation.Checks = t.checks
	return invocation, nil
}

type translator struct {
	*Module
	Options
	out       *ir.Module
	entry     *EntryPoint // nil in the library
	attrs     ir.FuncAttr
	ptr       ir.Type
	symbols   map[id]*ir.Global // of functions and constant tables
	queue     []*function
	callees   map[id][]id
	tables    map[id]id // variables that only ever hold one constant, and that constant
	deepKills bool      // some function besides the entry point's can end the invocation
	work      int       // scalars and instructions so far
	checks    int

	// The function at hand.
	f       *ir.Func
	b       ir.Builder
	result  *Type
	values  map[id]value
	context context
	blocks  map[id]*block
	current *block
	phis    []*instruction
}

// A value is the scalars of a SPIR-V value, depth first. Its leaves are shared, so they are never changed.
type value struct {
	typ    *Type
	leaves []ir.Value
	place  // of a pointer
}

// context is what every function of a shader is passed besides its own parameters.
type context struct {
	invocation ir.Value // the struct rivet_invocation or rivet_workgroup
	helper     ir.Value // points to an i1: the invocation runs only for its neighbours' derivatives
	killed     ir.Value // points to an i1: callers must return at once
	variables  []ir.Value
}

func (c *context) arguments() []ir.Value {
	return append([]ir.Value{c.invocation, c.helper, c.killed}, c.variables...)
}

func (m *Module) newTranslator(out *ir.Module, o Options) *translator {
	return &translator{
		Module: m, Options: o, out: out, ptr: out.Layout.Ptr(0),
		symbols: map[id]*ir.Global{}, callees: map[id][]id{}, tables: m.findTables(),
	}
}

func (t *translator) spend(work int) {
	if t.work += work; t.work > maxScalars {
		refusef("the shader is larger than the limit of %d scalar operations", maxScalars)
	}
}

// leafType returns the IR type of a scalar, pointer or handle.
func (t *translator) leafType(leaf *Type) ir.Type {
	switch leaf.Kind {
	case Bool, Int:
		return ir.Int(leaf.Bits)
	case Float:
		return ir.Float(leaf.Bits)
	case Pointer:
		// The library uses such pointers for ordinary memory.
		if leaf.storage == PhysicalStorageBuffer && t.ptr.Bits() < 64 && t.entry != nil {
			return t.out.Layout.Ptr(ir.FarSpace)
		}
		return t.ptr
	}
	return t.out.Layout.Ptr(DescriptorSpace)
}

func (t *translator) leafTypes(typ *Type) []ir.Type {
	if typ.leaves > maxLeaves {
		refusef("a value has no fixed size, or more than the limit of %d scalars", maxLeaves)
	}
	t.spend(typ.leaves)
	types := make([]ir.Type, 0, typ.leaves)
	layout{}.walk(typ, 0, func(leaf *Type, _ int) { types = append(types, t.leafType(leaf)) })
	return types
}

func (t *translator) constantValue(c constant) value {
	v := value{typ: c.typ}
	for i, typ := range t.leafTypes(c.typ) {
		v.leaves = append(v.leaves, t.f.Const(typ, int64(c.bits[i])))
	}
	return v
}

// operand returns the value that operand i names.
func (t *translator) operand(in *instruction, i int) value {
	n := in.word(i)
	if v, ok := t.values[n]; ok {
		return v
	}
	c, ok := t.constants[n]
	if !ok {
		in.failf("invalid module: %%%d is used but not defined", n)
	}
	t.values[n] = t.constantValue(c)
	return t.values[n]
}

// fitted returns leaves after checking that they are those of a typ.
func (t *translator) fitted(in *instruction, typ *Type, leaves []ir.Value) []ir.Value {
	if !slices.EqualFunc(leaves, t.leafTypes(typ), func(v ir.Value, want ir.Type) bool { return t.f.Type(v) == want }) {
		in.failf("invalid module: the types of operands and result do not agree")
	}
	return leaves
}

// numbers returns the scalars of operand i, which must be a scalar, vector or matrix of a kind.
func (t *translator) numbers(in *instruction, i int, kind Kind) []ir.Value {
	v := t.operand(in, i)
	if v.typ.Scalar().Kind != kind {
		in.failf("invalid module: %%%d has the wrong type for this operation", in.word(i))
	}
	return v.leaves
}

// exactly is numbers for an operand of n scalars.
func (t *translator) exactly(in *instruction, i int, kind Kind, n int) []ir.Value {
	leaves := t.numbers(in, i, kind)
	if len(leaves) != n {
		in.failf("invalid module: %%%d has %d components where %d are needed", in.word(i), len(leaves), n)
	}
	return leaves
}

func (t *translator) scalar(in *instruction, i int, kind Kind) ir.Value {
	return t.exactly(in, i, kind, 1)[0]
}

// define gives an instruction its result.
func (t *translator) define(in *instruction, leaves ...ir.Value) {
	typ := t.typeOf(in, 0)
	t.defineAt(in, place{layout: layout{explicit: typ.storage.explicit()}}, leaves...)
}

func (t *translator) defineAt(in *instruction, at place, leaves ...ir.Value) {
	typ, n := t.typeOf(in, 0), in.word(1)
	if _, known := t.values[n]; known || n >= t.bound {
		in.failf("invalid module: id %%%d is defined twice, or is outside the bound of %d", n, t.bound)
	}
	t.values[n] = value{typ, t.fitted(in, typ, leaves), at}
}

// newSymbol adds a local symbol with a name that is like the given one and not taken.
func (t *translator) newSymbol(g ir.Global) *ir.Global {
	for base, n := g.Name, 1; t.out.Lookup(g.Name) != nil; n++ {
		g.Name = fmt.Sprintf("%s.%d", base, n)
	}
	g.Linkage, g.Defined, g.DSOLocal = ir.Internal, true, true
	return t.out.Add(&g)
}

// Call adds a call to the function of that name, declaring it if need be, and returns its results.
func Call(b *ir.Builder, name string, results []ir.Type, args ...ir.Value) []ir.Value {
	m := b.F.Module
	g := m.Lookup(name)
	if g == nil {
		g = m.Add(&ir.Global{Name: name, Attrs: ir.FuncNoUnwind})
		g.Sig.Result.Type, g.Sig.Fixed = resultType(m, results), len(args)
		for _, arg := range args {
			g.Sig.Params = append(g.Sig.Params, ir.Param{Type: b.F.Type(arg)})
		}
	}
	sig := ir.Signature{Result: ir.Param{Type: resultType(m, results)}}
	call := b.Call(sig, b.F.Address(m.Layout.Ptr(0), g.Sym, 0), args...)
	if len(results) == 1 {
		return []ir.Value{call}
	}
	values := make([]ir.Value, len(results))
	for i := range values {
		values[i] = b.Extract(call, i)
	}
	return values
}

// resultType returns the type in which a function returns a list of scalars.
func resultType(m *ir.Module, results []ir.Type) ir.Type {
	switch len(results) {
	case 0:
		return ir.Void
	case 1:
		return results[0]
	}
	return m.Layout.Struct(false, results...)
}

// instruction translates any instruction of a function's body.
func (t *translator) instruction(in *instruction) {
	switch op := in.op; {
	case op == opLine:
		t.locate(in)
	case isComment(op), op == opLoopMerge, op == opSelectionMerge, op == opExtInst && t.isComment(in):
	case op == opLabel:
		t.label(in)
	case t.current == nil:
		in.failf("invalid module: an instruction stands outside a block")
	case op == opExtInst:
		t.extended(in)
	case op >= opSampledImage && op <= opImageQuerySamples,
		op >= opImageSparseSampleImplicitLod && op <= opImageSparseRead, op == opImageTexelPointer:
		t.imageInstruction(in)
	case op >= opVariable && op <= opArrayLength, op >= opPtrEqual && op <= opPtrDiff:
		t.memory(in)
	case op >= opVectorExtractDynamic && op <= opTranspose, op == opCopyLogical, op == opUndef, op == opSelect:
		t.composite(in)
	case op >= opConvertFToU && op <= opBitcast:
		t.conversion(in)
	case op >= opVectorTimesScalar && op <= opDot:
		t.product(in)
	case op >= opSNegate && op <= opBitCount:
		t.arithmetic(in)
	case op >= opDPdx && op <= opFwidthCoarse:
		t.derivativeInstruction(in)
	case op == opControlBarrier, op == opMemoryBarrier:
		t.barrier(in)
	case isAtomic(op):
		t.atomic(in)
	default:
		t.control(in)
	}
}

func unexpected(in *instruction) {
	in.failf("invalid module: %s is unknown, or has no place in a function of a shader", in.op)
}

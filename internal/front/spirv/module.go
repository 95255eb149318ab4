// Package spirv reads SPIR-V modules for Vulkan and translates their entry points to IR.
//
// Parse reads the declarations and fixes the specialisation constants, since the lengths of arrays depend on
// them. Translate then turns one entry point, and what it calls, into IR in which every vector, matrix, array
// and struct is a list of scalars. What is too long to emit in line (the maths of GLSL.std.450 and the texture
// sampler) is written in GLSL under library/, and goes through this same translator when LinkLibrary is called.
//
// The package knows nothing of RISC-V. The layout of what a shader shares with its caller is in abi.go.
package spirv

import (
	"slices"
	"strings"
)

// A Module is a parsed SPIR-V module. It is not changed after Parse, so it is safe for concurrent use.
type Module struct {
	File        string
	EntryPoints []*EntryPoint
	Variables   []*Variable // in order of declaration
	// Specialisable lists the names and numbers by which Parse can be given the values of constants.
	Specialisable []string

	bound       id
	types       map[id]*Type
	constants   map[id]constant
	variables   map[id]*Variable
	functions   map[id]*function
	imports     map[id]string
	names       map[id]string
	strings     map[id]string
	memberNames map[member]string
	decorations map[member]decorations
	scalars     int // in constants, to hold them to maxScalars
}

// Stage is the kind of a shader.
type Stage uint32

// The stages that can be translated.
const (
	Vertex   Stage = 0
	Fragment Stage = 4
	Compute  Stage = 5
	geometry Stage = 3
)

func (s Stage) String() string {
	switch s {
	case Vertex:
		return "vertex"
	case Fragment:
		return "fragment"
	}
	return "compute"
}

// An EntryPoint is one shader of a module.
type EntryPoint struct {
	Name      string
	Stage     Stage
	LocalSize [3]int      // of a compute shader's workgroups
	Uses      []*Variable // the module's variables that it or its callees mention, in order of declaration
	// A fragment shader may ask for the depth test to come before it, or give the depth itself.
	EarlyTests, WritesDepth bool

	function id
}

// MaxWorkgroup is the most invocations that a workgroup may have.
const MaxWorkgroup = 1024

// Storage says where a variable lives.
type Storage uint32

// The storage classes of shaders.
const (
	UniformConstant       Storage = 0
	Input                 Storage = 1
	Uniform               Storage = 2
	Output                Storage = 3
	Workgroup             Storage = 4
	Private               Storage = 6
	Function              Storage = 7
	PushConstant          Storage = 9
	imageTexel            Storage = 11
	StorageBuffer         Storage = 12
	PhysicalStorageBuffer Storage = 5349
)

// explicit reports whether decorations, not Rivet, choose the layout.
func (s Storage) explicit() bool {
	return s == Uniform || s == StorageBuffer || s == PushConstant || s == PhysicalStorageBuffer
}

// A Variable is declared outside functions.
type Variable struct {
	Name         string // its own, else its block's; may be empty
	Storage      Storage
	Type         *Type // of its contents
	Set, Binding int

	id, initial id
	declaration *instruction
}

// IsResource reports whether the caller binds v by set and binding.
func (v *Variable) IsResource() bool {
	return v.Storage == UniformConstant || v.Storage == Uniform || v.Storage == StorageBuffer
}

// Limits on descriptors.
const (
	MaxSets    = 8
	maxBinding = 1 << 16
)

type function struct {
	id   id
	typ  *Type
	code []instruction // from OpFunction up to OpFunctionEnd
}

// Parse reads a module. Constants gives values for specialisation constants, by name or by constant_id.
func Parse(file string, data []byte, constants map[string]string) (m *Module, err error) {
	defer catch(file, &err)
	code, bound := split(data)
	p := parser{overrides: constants, defined: make([]bool, bound), Module: &Module{
		File: file, bound: bound, types: map[id]*Type{}, constants: map[id]constant{}, variables: map[id]*Variable{},
		functions: map[id]*function{}, imports: map[id]string{}, names: map[id]string{}, strings: map[id]string{},
		memberNames: map[member]string{}, decorations: map[member]decorations{},
	}}
	for i := 0; i < len(code); i++ {
		if code[i].op == opFunction {
			i += p.function(code[i:])
		} else {
			p.declaration(&code[i])
		}
	}
	p.finish()
	return p.Module, nil
}

type parser struct {
	*Module
	defined       []bool
	modes         []*instruction
	workgroupSize []uint64 // the constant that overrides every LocalSize
	overrides     map[string]string
	pending       map[id]bool // pointer types declared ahead of their definition
}

// define claims the id in operand i.
func (p *parser) define(in *instruction, i int) id {
	n := in.word(i)
	if n == 0 || n >= p.bound {
		in.failf("invalid module: id %%%d is outside the bound of %d", n, p.bound)
	}
	if p.defined[n] {
		in.failf("invalid module: id %%%d is defined twice", n)
	}
	p.defined[n] = true
	return n
}

func (p *parser) declaration(in *instruction) {
	switch op := in.op; {
	case op == opCapability:
		if lookup(supportedCapabilities[:], in.word(0)) == "" {
			refusef("the shader needs the capability %s, which is not supported", capabilityName(in.word(0)))
		}
	case op == opExtInstImport:
		p.imports[p.define(in, 0)], _ = in.text(1)
	case op == opEntryPoint:
		name, _ := in.text(2)
		p.EntryPoints = append(p.EntryPoints, &EntryPoint{Name: name, Stage: Stage(in.word(0)), function: in.word(1)})
	case op == opExecutionMode, op == opExecutionModeID:
		p.modes = append(p.modes, in)
	case op == opString:
		p.strings[in.word(0)], _ = in.text(1)
	case op == opName:
		p.names[in.word(0)], _ = in.text(1)
	case op == opMemberName:
		p.memberNames[member{in.word(0), in.word(1)}], _ = in.text(2)
	case op >= opDecorate && op <= opGroupMemberDecorate:
		p.decorate(in)
	case op >= opTypeVoid && op <= opTypeForwardPointer:
		p.declareType(in)
	case op >= opConstantTrue && op <= opSpecConstantOp, op == opUndef:
		p.declareConstant(in)
	case op == opVariable:
		p.declareVariable(in)
	case op == opExtInst && p.isComment(in), isComment(op):
	case op == opExtension, op == opMemoryModel, op == opDecorateID, op == opDecorateString, op == opMemberDecorateString:
		// What an extension or a memory model adds is announced by a capability too.
	default:
		in.failf("invalid module: %s is unknown, or stands outside a function", op)
	}
}

func isComment(op opcode) bool {
	switch op {
	case opNop, opSource, opSourceContinued, opSourceExtension, opString, opLine, opNoLine, opModuleProcessed:
		return true
	}
	return false
}

// isComment reports whether an OpExtInst is debug information, which may be dropped.
func (m *Module) isComment(in *instruction) bool {
	set := m.imports[in.word(2)]
	return strings.HasPrefix(set, "NonSemantic.") || strings.Contains(set, "DebugInfo")
}

func (p *parser) declareVariable(in *instruction) {
	pointer := p.typeOf(in, 0)
	v := &Variable{id: p.define(in, 1), Storage: Storage(in.word(2)), Type: pointer.Elem, declaration: in}
	if pointer.Kind != Pointer || pointer.storage != v.Storage || v.Type == nil {
		in.failf("invalid module: the type of variable %%%d is no pointer to its storage class", v.id)
	}
	switch v.Storage {
	case UniformConstant, Input, Uniform, Output, Workgroup, Private, PushConstant, StorageBuffer:
	default:
		in.failf("storage class %d is not supported", v.Storage)
	}
	if len(in.operands) > 3 {
		v.initial = in.word(3)
	}
	if v.Name = p.names[v.id]; v.Name == "" {
		v.Name = v.Type.Name
	}
	d := p.decorations[whole(v.id)]
	if d[decorSet] >= MaxSets || d[decorBinding] >= maxBinding {
		in.failf("set %d, binding %d is past the limit of %d sets of %d bindings", d[decorSet], d[decorBinding], MaxSets, maxBinding)
	}
	v.Set, v.Binding = int(d[decorSet]), int(d[decorBinding])
	p.variables[v.id], p.Variables = v, append(p.Variables, v)
}

// function records the function that code starts with, and returns the index of its OpFunctionEnd.
func (p *parser) function(code []instruction) int {
	in := &code[0]
	end := slices.IndexFunc(code, func(in instruction) bool { return in.op == opFunctionEnd })
	if end < 0 {
		in.failf("truncated module: it ends inside a function")
	}
	f := &function{id: p.define(in, 1), typ: p.typeOf(in, 3), code: code[:end]}
	if f.typ.Kind != signature {
		in.failf("invalid module: the type of function %%%d is no function type", f.id)
	}
	p.functions[f.id] = f
	return end
}

func (p *parser) finish() {
	if len(p.EntryPoints) == 0 {
		refusef("truncated or invalid module: it has no entry point")
	}
	if len(p.pending) > 0 {
		refusef("truncated or invalid module: a pointer type is announced but never defined")
	}
	for _, e := range p.EntryPoints {
		if p.functions[e.function] == nil {
			refusef("truncated or invalid module: the function of entry point %q is missing", e.Name)
		}
		if e.Stage != Vertex && e.Stage != Fragment && e.Stage != Compute {
			p.refuseStage(e)
		}
		e.Uses = p.variablesOf(e.function)
		if e.Stage == Compute {
			p.setLocalSize(e)
		}
		const earlyFragmentTests, depthReplacing = 9, 12
		e.EarlyTests, e.WritesDepth = p.hasMode(e, earlyFragmentTests), p.hasMode(e, depthReplacing)
	}
}

func (p *parser) hasMode(e *EntryPoint, mode uint32) bool {
	for _, in := range p.modes {
		if in.word(0) == e.function && in.word(1) == mode {
			return true
		}
	}
	return false
}

// refuseStage is reached by geometry shaders; the other stages declare a capability that is refused before.
func (p *parser) refuseStage(e *EntryPoint) {
	if e.Stage == geometry {
		refusef("the shader needs the capability Geometry, which is not supported")
	}
	refusef("entry point %q is no vertex, fragment or compute shader", e.Name)
}

func (p *parser) setLocalSize(e *EntryPoint) {
	const localSize, localSizeID = 17, 38
	var size [3]uint64
	for _, in := range p.modes {
		if in.word(0) != e.function {
			continue
		}
		for axis := range size {
			switch in.word(1) {
			case localSize:
				size[axis] = uint64(in.word(2 + axis))
			case localSizeID:
				size[axis] = p.integer(in, 2+axis)
			}
		}
	}
	copy(size[:], p.workgroupSize)
	total := uint64(1)
	for axis, n := range size {
		total *= min(n, MaxWorkgroup+1)
		e.LocalSize[axis] = int(n)
	}
	if total == 0 || total > MaxWorkgroup {
		refusef("a workgroup of %d x %d x %d is outside the limit of 1 to %d invocations", size[0], size[1], size[2], MaxWorkgroup)
	}
}

// variablesOf returns the variables that a function or its callees mention.
func (m *Module) variablesOf(root id) []*Variable {
	var found []*Variable
	seen := map[id]bool{root: true}
	for work := []id{root}; len(work) > 0; work = work[1:] {
		for _, in := range m.functions[work[0]].code {
			for _, n := range pointerOperands(&in) {
				if seen[n] {
					continue
				}
				seen[n] = true
				if v := m.variables[n]; v != nil {
					found = append(found, v)
				} else if m.functions[n] != nil {
					work = append(work, n)
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b *Variable) int { return a.declaration.offset - b.declaration.offset })
	return found
}

// pointerOperands returns the operands of an instruction that may be pointers or functions. None is a literal.
func pointerOperands(in *instruction) []id {
	between := func(from, to int) []id { return in.operands[min(from, len(in.operands)):min(to, len(in.operands))] }
	switch op := in.op; {
	case op == opStore, op == opCopyMemory:
		return between(0, 2)
	case op == opAtomicStore, op == opReturnValue:
		return between(0, 1)
	case op == opLoad, op == opAccessChain, op == opInBoundsAccessChain, op == opPtrAccessChain, op == opArrayLength,
		op == opImageTexelPointer, op == opCopyObject, isAtomic(op):
		return between(2, 3)
	case op == opFunctionCall, op == opPhi, op == opSelect, op >= opPtrEqual && op <= opPtrDiff:
		return between(2, len(in.operands))
	case op == opExtInst:
		return between(4, len(in.operands))
	}
	return nil
}

func isAtomic(op opcode) bool {
	return op >= opAtomicLoad && op <= opAtomicXor || op == opAtomicFAdd || op == opAtomicFMin || op == opAtomicFMax
}

// HasBufferReferences reports whether the module has pointers that may lead anywhere in memory.
func (m *Module) HasBufferReferences() bool {
	for _, t := range m.types {
		if t.Kind == Pointer && t.storage == PhysicalStorageBuffer {
			return true
		}
	}
	return false
}

// HasPointerArithmetic reports whether the module can move a pointer other than into the parts of what it points to.
func (m *Module) HasPointerArithmetic() bool {
	return m.HasBufferReferences() || m.uses(func(op opcode) bool { return op == opPtrAccessChain })
}

// uses reports whether some function has an instruction that passes a test.
func (m *Module) uses(test func(opcode) bool) bool {
	for _, f := range m.functions {
		if slices.ContainsFunc(f.code, func(in instruction) bool { return test(in.op) }) {
			return true
		}
	}
	return false
}

package spirv

// Kind is the sort of a type.
type Kind uint8

// The kinds of types.
const (
	void Kind = iota
	Bool
	Int
	Float
	Vector
	Matrix
	Array
	RuntimeArray
	Struct
	Pointer
	Image
	Sampler
	SampledImage
	signature
)

// A Type is a SPIR-V type.
type Type struct {
	Kind    Kind
	Name    string
	Bits    int   // of a number
	Signed  bool  // of an integer
	Elem    *Type // the component, column, element, pointee, texel, image or result
	Len     int   // of a vector, matrix or array
	Stride  int   // of an array in a buffer, or of a pointer into one
	Members []Member

	Dimension Dimension // of an image
	Storable  bool      // an image that is read and written, not sampled
	Format    uint32    // of an image, as SPIR-V numbers formats

	storage     Storage // of a pointer
	bufferBlock bool    // a storage buffer as SPIR-V 1.0 to 1.2 declare it
	subpass     bool    // an image that is read relative to the fragment
	depth       int
	leaves      int // scalars, pointers and handles; past maxLeaves it is maxLeaves + 1
	size        int // where Rivet chooses the layout; past maxObject it is maxObject + 1
	align       int
}

// A Member is a member of a struct, or a parameter in a function's type.
type Member struct {
	Name string
	Type *Type

	decorations decorations
	firstLeaf   int
	offset      int // where Rivet chooses the layout
}

// Dimension is the shape of an image, numbered as the calls to lgc.create.image.* number it.
type Dimension uint32

// The shapes of images.
const (
	Dim1D Dimension = iota
	Dim2D
	Dim3D
	DimCube
	Dim1DArray
	Dim2DArray
	Dim2DMultisample
	Dim2DArrayMultisample
	DimCubeArray
)

// Axes returns how many coordinates give a place within one layer: for a cube, a direction.
func (d Dimension) Axes() int { return [...]int{1, 2, 3, 3, 1, 2, 2, 2, 3}[d] }

// Arrayed reports whether one more coordinate chooses a layer.
func (d Dimension) Arrayed() bool { return d >= Dim1DArray && d != Dim2DMultisample }

// IsCube reports whether the layers are the faces of cubes.
func (d Dimension) IsCube() bool { return d == DimCube || d == DimCubeArray }

// Scalar returns the type of the components of a vector or matrix, and otherwise t.
func (t *Type) Scalar() *Type {
	for t.Kind == Vector || t.Kind == Matrix {
		t = t.Elem
	}
	return t
}

// IsStorageBuffer reports whether the shader may write to the buffer v.
func (v *Variable) IsStorageBuffer() bool {
	t := v.Type
	for t.isArray() {
		t = t.Elem
	}
	return v.Storage == StorageBuffer || v.Storage == Uniform && t.bufferBlock
}

func (t *Type) isArray() bool  { return t.Kind == Array || t.Kind == RuntimeArray }
func (t *Type) isScalar() bool { return t.Kind == Bool || t.Kind == Int || t.Kind == Float }

// count returns how many parts a composite has, and 0 for anything else.
func (t *Type) count() int {
	if t.Kind == Struct {
		return len(t.Members)
	}
	return t.Len
}

// part returns the type of part i of a composite, and the index of its first leaf.
func (t *Type) part(in *instruction, i uint32) (*Type, int) {
	switch {
	case uint64(i) >= uint64(t.count()):
		in.failf("invalid module: index %d is outside a composite of %d parts", i, t.count())
	case t.Kind == Struct:
		return t.Members[i].Type, t.Members[i].firstLeaf
	}
	return t.Elem, int(i) * t.Elem.leaves
}

// partAt follows a path of indices.
func (t *Type) partAt(in *instruction, path []uint32) (*Type, int) {
	first := 0
	for _, i := range path {
		part, leaf := t.part(in, i)
		t, first = part, first+leaf
	}
	return t, first
}

func (m *Module) typeOf(in *instruction, i int) *Type {
	t := m.types[in.word(i)]
	if t == nil {
		in.failf("invalid module: %%%d is not a type", in.word(i))
	}
	return t
}

// dataType is typeOf where void and function types make no sense.
func (m *Module) dataType(in *instruction, i int) *Type {
	t := m.typeOf(in, i)
	if t.Kind == void || t.Kind == signature {
		in.failf("invalid module: %%%d is not a type of data", in.word(i))
	}
	return t
}

// valueType is dataType for something that is held as a list of scalars.
func (m *Module) valueType(in *instruction, i int) *Type {
	t := m.dataType(in, i)
	if t.leaves > maxLeaves {
		in.failf("a value has no fixed size, or more than the limit of %d scalars", maxLeaves)
	}
	return t
}

// handleSize is the room for a pointer or a handle where Rivet chooses the layout: enough on any target.
const handleSize = 8

func (p *parser) declareType(in *instruction) {
	n, t := in.word(0), &Type{}
	if p.pending[n] && in.op == opTypePointer {
		t = p.types[n]
		delete(p.pending, n)
	} else {
		p.define(in, 0)
	}
	d := p.decorations[whole(n)]
	*t = Type{Name: p.names[n], Stride: int(min(d[decorArrayStride], maxObject)), leaves: 1, size: handleSize, align: handleSize}
	switch in.op {
	case opTypeVoid:
		t.leaves = 0
	case opTypeBool:
		t.Kind, t.Bits, t.size, t.align = Bool, 1, 1, 1
	case opTypeInt, opTypeFloat:
		number(t, in)
	case opTypeVector, opTypeMatrix, opTypeArray, opTypeRuntimeArray:
		p.sequence(t, in)
	case opTypeStruct:
		t.Kind, t.bufferBlock = Struct, d.has(decorBufferBlock)
		p.members(t, in, 1)
	case opTypeFunction:
		t.Kind, t.Elem = signature, p.typeOf(in, 1)
		p.members(t, in, 2)
	case opTypePointer:
		t.Kind, t.storage, t.Elem = Pointer, Storage(in.word(1)), p.dataType(in, 2)
	case opTypeForwardPointer:
		t.Kind, t.storage = Pointer, Storage(in.word(1))
		if p.pending == nil {
			p.pending = map[id]bool{}
		}
		p.pending[n] = true
	case opTypeImage:
		p.image(t, in)
	case opTypeSampler:
		t.Kind = Sampler
	case opTypeSampledImage:
		t.Kind, t.Elem, t.leaves, t.size = SampledImage, p.typeOf(in, 1), 2, 2*handleSize
		if t.Elem.Kind != Image {
			in.failf("invalid module: %%%d is not an image type", in.word(1))
		}
	default:
		in.failf("invalid module: %s is not a type of shaders", in.op)
	}
	if t.depth > maxNesting {
		in.failf("types are nested deeper than the limit of %d", maxNesting)
	}
	p.types[n] = t
}

func number(t *Type, in *instruction) {
	bits := in.word(1)
	if t.Kind = Float; in.op == opTypeInt {
		t.Kind, t.Signed = Int, in.word(2) != 0
	}
	if bits != 16 && bits != 32 && bits != 64 && (bits != 8 || t.Kind != Int) {
		in.failf("invalid module: a number cannot have %d bits", bits)
	}
	t.Bits, t.size, t.align = int(bits), int(bits/8), int(bits/8)
}

func (p *parser) sequence(t *Type, in *instruction) {
	t.Elem = p.dataType(in, 1)
	length, valid := uint64(maxObject+1), true
	switch in.op {
	case opTypeVector:
		t.Kind, length = Vector, uint64(in.word(2))
		valid = t.Elem.isScalar() && length >= 2 && length <= 4
	case opTypeMatrix:
		t.Kind, length = Matrix, uint64(in.word(2))
		valid = t.Elem.Kind == Vector && t.Elem.Elem.Kind == Float && length >= 2 && length <= 4
	case opTypeArray:
		t.Kind, length = Array, p.integer(in, 2)
		if length == 0 || length > maxObject {
			in.failf("an array of %d elements is outside the limit of 1 to %d", length, maxObject)
		}
	default:
		t.Kind = RuntimeArray
	}
	if !valid {
		in.failf("invalid module: a vector or matrix needs 2 to 4 scalars or float columns")
	}
	if t.Kind != RuntimeArray {
		t.Len = int(length)
	}
	t.leaves = int(min(length*uint64(t.Elem.leaves), maxLeaves+1))
	t.size = int(min(length*uint64(t.Elem.size), maxObject+1))
	t.align, t.depth = t.Elem.align, t.Elem.depth+1
}

func (p *parser) members(t *Type, in *instruction, first int) {
	t.leaves, t.size, t.align = 0, 0, 1
	for i := range in.from(first) {
		key, part := member{in.word(0), uint32(i)}, p.dataType(in, first+i)
		offset := alignUp(t.size, part.align)
		t.Members = append(t.Members, Member{p.memberNames[key], part, p.decorations[key], t.leaves, offset})
		t.leaves, t.size = min(t.leaves+part.leaves, maxLeaves+1), min(offset+part.size, maxObject+1)
		t.align, t.depth = max(t.align, part.align), max(t.depth, part.depth+1)
	}
	t.size = alignUp(t.size, t.align)
}

func alignUp(n, align int) int { return (n + align - 1) / align * align }

func (p *parser) image(t *Type, in *instruction) {
	const dim1D, dim2D, dim3D, cube, buffer, subpass = 0, 1, 2, 3, 5, 6
	t.Kind, t.Elem, t.Storable, t.Format = Image, p.typeOf(in, 1), in.word(6) == 2, in.word(7)
	if t.Elem.Bits != 32 {
		in.failf("images of texels that are not 32-bit numbers are not supported")
	}
	plain, arrayed := Dim2D, Dim2DArray
	switch dim := in.word(2); {
	case dim == dim1D, dim == buffer:
		plain, arrayed = Dim1D, Dim1DArray
	case dim == dim3D:
		plain, arrayed = Dim3D, Dim3D
	case dim == cube:
		plain, arrayed = DimCube, DimCubeArray
	case dim != dim2D && dim != subpass:
		in.failf("images of dimension %d are not supported", dim)
	case in.word(5) != 0:
		plain, arrayed = Dim2DMultisample, Dim2DArrayMultisample
	}
	if t.subpass, t.Dimension = in.word(2) == subpass, plain; in.word(4) != 0 {
		t.Dimension = arrayed
	}
}

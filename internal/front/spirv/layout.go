package spirv

import (
	"fmt"
	"iter"
)

// A layout says where the parts of something in memory lie. A matrix has its stride and order from the struct
// member that holds it, not from its type, so those travel with the layout, through arrays and down to columns.
type layout struct {
	explicit     bool
	rowMajor     bool
	matrixStride int
}

// stride returns the distance between the parts of a vector, matrix or array.
func (l layout) stride(t *Type) int {
	switch {
	case !l.explicit:
		return t.Elem.size
	case t.isArray():
		if t.Stride == 0 {
			refusef("invalid module: an array in a buffer has no ArrayStride")
		}
		return t.Stride
	case l.rowMajor == (t.Kind == Matrix):
		return t.Scalar().size
	case l.matrixStride == 0:
		refusef("invalid module: a matrix in a buffer has no MatrixStride")
	}
	return l.matrixStride
}

// member returns the offset and layout of member i of a struct.
func (l layout) member(t *Type, i int) (int, layout) {
	m := &t.Members[i]
	if !l.explicit {
		return m.offset, l
	}
	offset, ok := m.decorations[decorOffset]
	if !ok || offset > maxObject {
		refusef("invalid module: member %d of a struct in a buffer has no Offset, or one past the limit of %d", i, maxObject)
	}
	stride := int(min(m.decorations[decorMatrixStride], maxObject))
	return int(offset), layout{explicit: true, rowMajor: m.decorations.has(decorRowMajor) && stride != 0, matrixStride: stride}
}

// walk visits the leaves of a t at offset, in the order in which a value lists them.
func (l layout) walk(t *Type, offset int, visit func(leaf *Type, offset int)) {
	switch {
	case t.leaves == 0:
	case t.Kind == Struct:
		for i, m := range t.Members {
			at, inner := l.member(t, i)
			inner.walk(m.Type, offset+at, visit)
		}
	case t.Kind == SampledImage:
		visit(t, offset)
		visit(t, offset+handleSize)
	case t.Kind >= Vector && t.Kind <= RuntimeArray:
		for i := range t.Len {
			l.walk(t.Elem, offset+i*l.stride(t), visit)
		}
	default:
		visit(t, offset)
	}
}

// A Field is a named part of a block of uniforms, storage or push constants.
type Field struct {
	Path   string // such as "lights[1].colour"; empty for the block itself
	Type   *Type
	offset int
	layout layout
}

// Block returns the whole of a block of type t, or an error if its layout is not fully given.
func (m *Module) Block(t *Type) (block Field, err error) {
	defer catch(m.File, &err)
	block = Field{Type: t, layout: layout{explicit: true}}
	if block.Size() > maxObject {
		refusef("block %s is larger than the limit of %d bytes", t.Name, maxObject)
	}
	return block, nil
}

// Size returns the offset of the end of f within its block, with no element in a runtime array.
func (f Field) Size() int {
	switch t := f.Type; {
	case t.Kind == RuntimeArray, t.leaves == 0:
		return f.offset
	case t.Kind == Struct:
		end := f.offset
		for part := range f.Parts() {
			end = max(end, part.Size())
		}
		return end
	case t.Len > 0:
		return min(f.element(t.Len-1).Size(), maxObject+1)
	default:
		return f.offset + t.size
	}
}

func (f Field) element(i int) Field {
	return Field{fmt.Sprintf("%s[%d]", f.Path, i), f.Type.Elem, f.offset + i*f.layout.stride(f.Type), f.layout}
}

// Parts yields the members, elements, columns or components of f.
func (f Field) Parts() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for i, m := range f.Type.Members {
			offset, inner := f.layout.member(f.Type, i)
			path := m.Name
			if f.Path != "" {
				path = f.Path + "." + path
			}
			if !yield(Field{path, m.Type, f.offset + offset, inner}) {
				return
			}
		}
		for i := range f.Type.Len {
			if !yield(f.element(i)) {
				return
			}
		}
	}
}

// Set writes numbers, one for each scalar of f and a matrix by columns, into the bytes of its block.
func (f Field) Set(block []byte, numbers []string) (err error) {
	if len(numbers) != f.Type.leaves {
		return fmt.Errorf("it takes %d numbers, not %d", f.Type.leaves, len(numbers))
	}
	f.layout.walk(f.Type, f.offset, func(leaf *Type, offset int) {
		bits, bad := parseScalar(leaf, numbers[0])
		if numbers = numbers[1:]; err == nil {
			err = bad
		}
		for i := range leaf.size {
			block[offset+i] = byte(bits >> (8 * i))
		}
	})
	return err
}

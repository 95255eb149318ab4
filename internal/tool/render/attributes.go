package render

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/front/spirv"
)

// MaxVertices is the most vertices that one run may draw.
const MaxVertices = 1 << 22

// Vertices and indices come from files of bytes, as Vulkan's buffers hold them, or from text.
func isText(path string) bool { return strings.EqualFold(filepath.Ext(path), ".txt") }

// A row is a line of text that has numbers on it.
type row struct {
	line    int
	numbers []string
}

// readRows splits text at spaces and commas. A comment starts with #.
func readRows(source *diag.Source) (rows []row) {
	number := 0
	for line := range strings.Lines(source.Text) {
		line, _, _ = strings.Cut(line, "#")
		number++
		if numbers := strings.Fields(strings.ReplaceAll(line, ",", " ")); len(numbers) > 0 {
			rows = append(rows, row{number, numbers})
		}
	}
	return rows
}

// readIndices returns the vertex numbers in a file: text, or words of 32 bits, or of 16 if the name ends in ",16".
func readIndices(path string) (indices []uint32, err error) {
	if isText(path) {
		source, err := fileio.ReadText(path)
		if err != nil {
			return nil, err
		}
		return parseIndices(source)
	}
	size := 4
	if rest, short := strings.CutSuffix(path, ",16"); short {
		path, size = rest, 2
	}
	data, err := fileio.Read(path)
	if err != nil {
		return nil, err
	}
	if len(data)%size != 0 {
		return nil, diag.Errorf(diag.Pos{File: path}, "%d bytes are not a whole number of %d-bit indices", len(data), 8*size)
	}
	for index := range slices.Chunk(data, size) {
		var word [4]byte
		copy(word[:], index)
		indices = append(indices, binary.LittleEndian.Uint32(word[:]))
	}
	return indices, nil
}

func parseIndices(source *diag.Source) (indices []uint32, err error) {
	for _, r := range readRows(source) {
		for _, number := range r.numbers {
			index, err := strconv.ParseUint(number, 10, 32)
			if err != nil {
				return nil, source.LineErrorf(r.line, "%q is not the number of a vertex", number)
			}
			indices = append(indices, uint32(index))
		}
	}
	return indices, nil
}

// An attribute is one input of a vertex shader, with its value for each vertex.
type attribute struct {
	path           string
	slots          []spirv.Slot
	data           []byte // the scalars of one vertex follow one another
	offset, stride int
}

// size returns the bytes that one vertex has.
func (a *attribute) size() (size int) {
	for _, slot := range a.slots {
		size += slot.Type.Bits / 8
	}
	return size
}

// count returns how many vertices there are.
func (a *attribute) count() int {
	if len(a.data) < a.offset+a.size() {
		return 0
	}
	return (len(a.data)-a.offset-a.size())/a.stride + 1
}

// fetch gives a vertex its value.
func (a *attribute) fetch(v invocation, index uint32) {
	data := a.data[a.offset+int(index)*a.stride:]
	for _, slot := range a.slots {
		data = data[copy(v[spirv.InvocationIn+slot.Offset:], data[:slot.Type.Bits/8]):]
	}
}

// readAttribute takes FILE[,OFFSET[,STRIDE]] for bytes, and FILE[,COLUMN] for text.
func readAttribute(value string, slots []spirv.Slot) (a *attribute, err error) {
	parts := strings.Split(value, ",")
	a = &attribute{path: parts[0], slots: slots}
	a.stride = a.size()
	settings := []*int{&a.offset, &a.stride}
	if isText(a.path) {
		settings = settings[:1]
	}
	for i, part := range parts[1:] {
		n, err := strconv.ParseUint(part, 0, 30)
		if err != nil || i >= len(settings) || i == 1 && n == 0 {
			return nil, diag.Usagef("--attribute takes NAME=FILE[,OFFSET[,STRIDE]] or NAME=FILE.txt[,COLUMN], not %q", value)
		}
		*settings[i] = int(n)
	}
	if !isText(a.path) {
		a.data, err = fileio.Read(a.path)
		return a, err
	}
	source, err := fileio.ReadText(a.path)
	if err != nil {
		return nil, err
	}
	return a, a.parse(source)
}

// parse reads one vertex from each line, from the column that offset gives.
func (a *attribute) parse(source *diag.Source) error {
	first, locations := a.offset, make([]byte, spirv.InvocationSize)
	a.offset = 0
	for _, r := range readRows(source) {
		if len(r.numbers) < first+len(a.slots) {
			return source.LineErrorf(r.line, "a vertex needs %s here, but has %d", plural(first+len(a.slots), "number"), len(r.numbers))
		}
		for i, slot := range a.slots {
			if err := slot.Set(locations, r.numbers[first+i]); err != nil {
				return source.LineErrorf(r.line, "%v", err)
			}
			a.data = append(a.data, locations[slot.Offset:][:slot.Type.Bits/8]...)
		}
	}
	return nil
}

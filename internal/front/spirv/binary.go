package spirv

import (
	"encoding/binary"
	"fmt"
	"strings"

	"rivet/internal/base/diag"
)

// Limits on a module. The first three are SPIR-V's own universal limits or above them.
const (
	maxIDs      = 1 << 22
	maxNesting  = 255     // of types
	MaxFileSize = 1 << 26 // in bytes
	maxLeaves   = 1 << 16 // scalars in one value
	maxObject   = 1 << 28 // bytes in one variable, and offsets and strides in a buffer
	maxScalars  = 1 << 22 // scalars in all constants together, and in all values of one translation
)

const (
	magic       = 0x07230203
	headerWords = 5
)

// An id names a type, a constant, a variable, a value, a block or a function.
type id = uint32

// An instruction is one instruction of a module. Its accessors refuse the module rather than read out of range.
type instruction struct {
	op       opcode
	offset   int // in bytes, as spirv-dis --offsets prints it
	operands []uint32
}

// refusal carries an error from deep inside the reader or the translator up to catch.
type refusal struct {
	at      *instruction
	message string
}

func (in *instruction) failf(format string, args ...any) {
	panic(refusal{in, fmt.Sprintf(format, args...)})
}

// catch, when deferred, turns a refusal into the error of its function.
func catch(file string, err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		d := diag.Errorf(diag.Pos{File: file}, "%s", r.message)
		if r.at != nil {
			d = d.Notef("in the %s at byte %#x", r.at.op, r.at.offset)
		}
		*err = d
	default:
		panic(r)
	}
}

// refusef refuses the module as a whole.
func refusef(format string, args ...any) { (*instruction)(nil).failf(format, args...) }

func (in *instruction) word(i int) uint32 {
	if i >= len(in.operands) {
		in.failf("invalid module: an instruction has too few operands")
	}
	return in.operands[i]
}

// from returns the operands from i on, which may be none.
func (in *instruction) from(i int) []uint32 {
	if i > 0 {
		in.word(i - 1)
	}
	return in.operands[i:]
}

// text returns the string that starts at operand i, and the index of the operand after it.
func (in *instruction) text(i int) (string, int) {
	var s strings.Builder
	for ; ; i++ {
		for shift, w := 0, in.word(i); shift < 32; shift += 8 {
			c := byte(w >> shift)
			if c == 0 {
				return s.String(), i + 1
			}
			s.WriteByte(c)
		}
	}
}

// IsBinary reports whether data starts as a SPIR-V module does, in either byte order.
func IsBinary(data []byte) bool {
	return len(data) >= 4 && (binary.LittleEndian.Uint32(data) == magic || binary.BigEndian.Uint32(data) == magic)
}

// split checks the header and cuts the module into instructions. It also returns the bound on ids.
func split(data []byte) ([]instruction, id) {
	switch {
	case !IsBinary(data):
		refusef("not a SPIR-V module: it does not start with the magic number %#08x", magic)
	case len(data) > MaxFileSize:
		refusef("the module is larger than the limit of %d MiB", MaxFileSize>>20)
	case len(data) < 4*headerWords:
		refusef("truncated module: it ends inside its header")
	case len(data)%4 != 0:
		refusef("truncated module: %d bytes is not a whole number of words", len(data))
	}
	var order binary.ByteOrder = binary.LittleEndian
	if order.Uint32(data) != magic {
		order = binary.BigEndian
	}
	words := make([]uint32, len(data)/4)
	for i := range words {
		words[i] = order.Uint32(data[4*i:])
	}
	if major, minor := words[1]>>16, words[1]>>8&0xff; major != 1 || minor > 6 {
		refusef("SPIR-V %d.%d is not supported; versions 1.0 to 1.6 are", major, minor)
	}
	if words[3] > maxIDs {
		refusef("the module has %d ids, more than the limit of %d", words[3], maxIDs)
	}
	code := make([]instruction, 0, len(words)/4)
	for at := headerWords; at < len(words); {
		in, length := instruction{op: opcode(words[at]), offset: 4 * at}, int(words[at]>>16)
		switch {
		case length == 0:
			in.failf("invalid module: an instruction has a length of zero")
		case at+length > len(words):
			in.failf("truncated module: it ends inside an instruction")
		}
		in.operands = words[at+1 : at+length]
		code = append(code, in)
		at += length
	}
	return code, words[3]
}

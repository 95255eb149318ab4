package asm

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"rivet/internal/base/softfloat"
)

func (a *Assembler) floats(size int) {
	a.markMapping(dataMapping)
	a.list(func() { a.out.Int(size, a.float(size)) })
}

// float reads a number and returns its bits in the IEEE format of 2, 4 or 8 bytes.
func (a *Assembler) float(size int) uint64 {
	a.skipSpace()
	start := a.at
	for isNamePart(a.peek()) || a.peek() == '+' || a.peek() == '-' || a.peek() == ':' {
		a.at++
	}
	text := lower(a.text[start:a.at])
	if len(text) > 2 && text[0] == '0' && strings.IndexByte("fdhr", text[1]) >= 0 { // GNU's prefixes
		text = text[2:]
	}
	if digits, ok := strings.CutPrefix(text, ":"); ok { // the bits themselves, from the most significant digit on
		pattern, err := strconv.ParseUint(digits, 16, 8*size)
		if err != nil || len(digits) > 2*size {
			a.failAt(start, "expected at most %d hexadecimal digits after the colon", 2*size)
		}
		return pattern << (8*size - 4*len(digits))
	}
	if text == "nan" || text == "-nan" {
		return uint64(len(text)-3)<<(8*size-1) | (1<<(8*size-1) - 1)
	}
	f, err := strconv.ParseFloat(text, 8*size)
	half, flags := softfloat.Double.Convert(softfloat.Half, math.Float64bits(f), softfloat.NearestEven)
	switch {
	case errors.Is(err, strconv.ErrRange) || size == 2 && flags&softfloat.Overflow != 0:
		a.failAt(start, "this number is too large for %d bits", 8*size)
	case err != nil:
		a.at = start
		a.expected("a floating-point number")
	case size == 2:
		return half
	case size == 4:
		return uint64(math.Float32bits(float32(f)))
	}
	return math.Float64bits(f)
}

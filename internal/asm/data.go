package asm

import (
	"debug/elf"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"rivet/internal/asm/mc"
	"rivet/internal/obj"
	"rivet/internal/softfloat"
)

// maxAlignment is the largest alignment, as a power of two.
const maxAlignment = 30

// makeRoom refuses to grow the object past its limit by count items of a size.
func (a *Assembler) makeRoom(count int64, size int, zeros bool) {
	a.markMapping(dataMapping)
	if zeros && a.place.section.Type == elf.SHT_NOBITS {
		if count > (mc.MaxZeroSize-a.out.FixedSize())/int64(size) {
			a.failAt(a.start, "the section would be larger than the limit of %d bytes", int64(mc.MaxZeroSize))
		}
		return
	}
	a.fillBy(count, size)
}

func (a *Assembler) fillBy(count int64, size int) {
	if count > (mc.MaxSectionSize-a.filled)/int64(size) {
		a.stopped = true
		a.failAt(a.start, "the object would be larger than the limit of %d GiB", mc.MaxSectionSize>>30)
	}
	a.filled += count * int64(size)
}

func (a *Assembler) integers(size int) {
	a.markMapping(dataMapping)
	a.list(func() {
		if size == 4 && a.next() == '%' {
			a.relativeWord()
		} else {
			a.out.Data(size, a.expression())
		}
	})
}

// relativeWord reads the distance to a function or to a symbol's entry in the GOT.
func (a *Assembler) relativeWord() {
	at, reloc := a.at, obj.RelocPLT32
	a.at++
	switch a.word() {
	case "pltpcrel":
	case "gotpcrel":
		reloc = obj.RelocGOT32PCRel
	default:
		a.failAt(at, "data takes only %%pltpcrel and %%gotpcrel")
	}
	a.out.Reloc(reloc, a.expression())
	a.out.Int(4, 0)
}

// threadOffsets reads the offsets of thread-local variables, for debug information.
func (a *Assembler) threadOffsets(size int, reloc obj.RelocType) {
	a.list(func() {
		a.out.Reloc(reloc, a.expression())
		a.out.Int(size, 0)
	})
}

func (a *Assembler) octa() {
	a.markMapping(dataMapping)
	a.list(func() {
		a.skipSpace()
		start := a.at
		high, low := a.digits()
		if high == 0 && (a.at == start || !a.atEnd() && a.peek() != ',') {
			a.at = start
			n := a.constant()
			high, low = uint64(n>>63), uint64(n)
		}
		a.out.Int(8, low)
		a.out.Int(8, high)
	})
}

func (a *Assembler) leb128(signed bool) {
	a.markMapping(dataMapping)
	a.list(func() {
		v := a.expression()
		if n, ok := a.Unit.Fold(v); ok {
			v = mc.Const(n)
		}
		a.out.LEB128(v, signed)
	})
}

func (a *Assembler) floats(size int) {
	a.markMapping(dataMapping)
	a.list(func() {
		a.skipSpace()
		start := a.at
		for isNamePart(a.peek()) || a.peek() == '+' || a.peek() == '-' || a.peek() == ':' {
			a.at++
		}
		text := lower(a.text[start:a.at])
		if len(text) > 2 && text[0] == '0' && strings.IndexByte("fdhr", text[1]) >= 0 { // GNU's prefixes
			text = text[2:]
		}
		f, err := strconv.ParseFloat(text, 8*size)
		half, flags := softfloat.Double.Convert(softfloat.Half, math.Float64bits(f), softfloat.NearestEven)
		switch {
		case strings.HasPrefix(text, ":"): // the bits themselves, from the most significant digit on
			pattern, err := strconv.ParseUint(text[1:], 16, 8*size)
			if err != nil || len(text)-1 > 2*size {
				a.failAt(start, "expected at most %d hexadecimal digits after the colon", 2*size)
			}
			a.out.Int(size, pattern<<(8*size-4*(len(text)-1)))
		case text == "nan" || text == "-nan":
			a.out.Int(size, uint64(len(text)-3)<<(8*size-1)|(1<<(8*size-1)-1))
		case errors.Is(err, strconv.ErrRange) || size == 2 && flags&softfloat.Overflow != 0:
			a.failAt(start, "this number is too large for %d bits", 8*size)
		case err != nil:
			a.at = start
			a.expected("a floating-point number")
		case size == 2:
			a.out.Int(2, half)
		case size == 4:
			a.out.Int(4, uint64(math.Float32bits(float32(f))))
		default:
			a.out.Int(8, math.Float64bits(f))
		}
	})
}

func (a *Assembler) strings(terminated bool) {
	a.markMapping(dataMapping)
	a.list(func() {
		for a.out.Text(a.quoted()); a.next() == '"'; {
			a.out.Text(a.quoted())
		}
		if terminated {
			a.out.Int(1, 0)
		}
	})
}

func (a *Assembler) fillByte() byte {
	return byte(a.constantIn("the fill", math.MinInt8, math.MaxUint8))
}

// space reads .zero, .space or .skip.
func (a *Assembler) space() {
	count, fill := a.expression(), byte(0)
	if a.accept(',') {
		fill = a.fillByte()
	}
	a.repeatPattern(count, 1, uint64(fill))
}

func (a *Assembler) fill() {
	count, size, pattern := a.expression(), int64(1), int64(0)
	if a.accept(',') {
		size = a.constantIn("the size", 0, 8)
		if a.accept(',') {
			pattern = a.constant()
		}
	}
	if size > 0 {
		a.repeatPattern(count, int(size), uint64(uint32(pattern))) // GNU's pattern has four bytes at most
	}
}

func (a *Assembler) repeatPattern(count mc.Value, size int, pattern uint64) {
	n, known := a.Unit.Fold(count)
	switch {
	case !known:
		a.markMapping(dataMapping)
		a.out.Repeat(count, size, pattern)
	case n < 0:
		a.failAt(a.start, "the size is negative (%d)", n)
	case size == 1 || pattern == 0:
		a.makeRoom(n, size, pattern == 0)
		a.out.Fill(n*int64(size), byte(pattern))
	default:
		a.makeRoom(n, size, false)
		for range n {
			a.out.Int(size, pattern)
		}
	}
}

func (a *Assembler) includeBinary() {
	_, content := a.readNamedFile()
	if a.accept(',') {
		if a.next() != ',' {
			content = content[a.constantIn("the number of bytes to skip", 0, int64(len(content))):]
		}
		if a.accept(',') {
			content = content[:a.constantIn("the number of bytes", 0, int64(len(content)))]
		}
	}
	a.makeRoom(int64(len(content)), 1, false)
	a.out.Bytes(content)
}

func (a *Assembler) org() {
	to, fill := a.expression(), byte(0)
	if a.accept(',') {
		fill = a.fillByte()
	}
	a.out.Org(to, fill)
}

// alignment reads an alignment in bytes.
func (a *Assembler) alignment() int64 {
	a.skipSpace()
	at := a.at
	n := max(a.constantIn("the alignment", 0, 1<<maxAlignment), 1)
	if bits.OnesCount64(uint64(n)) != 1 {
		a.failAt(at, "the alignment %d is not a power of two", n)
	}
	return n
}

// align reads the fill and the limit that may follow an alignment.
func (a *Assembler) align(to int64) {
	fill, filled, limit := byte(0), false, to
	if a.accept(',') {
		if filled = a.next() != ',' && !a.atEnd(); filled {
			fill = a.fillByte()
		}
		if a.accept(',') {
			if n := a.constantIn("the most padding", 0, math.MaxInt64); n > 0 {
				limit = n
			}
		}
	}
	if a.place.section.Type != elf.SHT_NOBITS {
		a.fillBy(-a.out.FixedSize()&(to-1), 1)
	}
	if a.place.section.Flags&elf.SHF_EXECINSTR != 0 && (!filled || a.out.Relaxable()) {
		a.out.AlignCode(a.mode.encoder, to, limit)
	} else {
		a.out.Align(to, fill, limit)
	}
}

func (a *Assembler) reloc() {
	at := a.expression()
	a.expect(',')
	a.skipSpace()
	start := a.at
	name := a.word()
	reloc, ok := obj.RelocByName(strings.Replace(name, "BFD_RELOC_", "R_RISCV_", 1))
	if !ok {
		a.failAt(start, "unknown relocation; their names are like R_RISCV_32")
	}
	var v mc.Value
	if a.accept(',') {
		v = a.expression()
	}
	a.out.RelocAt(at, reloc, v)
}

func (a *Assembler) ident() {
	comment := a.Unit.Section(mc.Strings(".comment", 0))
	if comment.FixedSize() == 0 {
		comment.Int(1, 0)
	}
	comment.Text(a.quoted() + "\x00")
}

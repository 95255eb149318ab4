package asm

import (
	"debug/elf"
	"math"
	"math/bits"
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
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
		// Only a bare literal may have more than 64 bits. Anything else is read again, as an expression.
		isBareLiteral := func() bool { return a.at != start && (a.atEnd() || a.peek() == ',') }
		if high == 0 && !isBareLiteral() {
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

// strings reads strings whose characters take size bytes each.
func (a *Assembler) strings(size int, terminated bool) {
	a.markMapping(dataMapping)
	a.list(func() {
		for more := true; more; more = a.next() == '"' {
			text := a.quoted()
			if size == 1 {
				a.out.Text(text)
				continue
			}
			for _, c := range []byte(text) {
				a.out.Int(size, uint64(c))
			}
		}
		if terminated {
			a.out.Int(size, 0)
		}
	})
}

// fillValue reads a number of up to four bytes.
func (a *Assembler) fillValue(size int) uint64 {
	return uint64(a.constantIn("the fill", -1<<(8*size-1), 1<<(8*size)-1)) & (1<<(8*size) - 1)
}

// block reads the count of .space, .ds or .dcb, and the value that may follow it.
func (a *Assembler) block(size int, float bool) {
	count, fill := a.expression(), uint64(0)
	switch {
	case !a.accept(','):
	case float:
		fill = a.float(size)
	case size == 8:
		fill = uint64(a.constant())
	default:
		fill = a.fillValue(size)
	}
	a.repeatPattern(count, size, fill)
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

// nops reads .nop, which gives at least one, and at least the number of bytes that may follow.
func (a *Assembler) nops() {
	size := int64(1)
	if !a.atEnd() {
		size = max(a.constantIn("the size", 0, mc.MaxSectionSize), 1)
	}
	a.fillBy(size, 1)
	a.markMapping(a.mode.mapping)
	a.out.Nops(a.mode.encoder, size)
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
		fill = byte(a.fillValue(1))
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

// align reads the fill, of a given size, and the limit that may follow an alignment.
func (a *Assembler) align(to int64, size int) {
	fill, filled, limit := uint32(0), false, to
	if a.accept(',') {
		if filled = a.next() != ',' && !a.atEnd(); filled {
			fill = uint32(a.fillValue(size)) * [...]uint32{1: 0x01010101, 2: 0x00010001, 4: 1}[size]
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

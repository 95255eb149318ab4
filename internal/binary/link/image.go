package link

import (
	"fmt"
	"slices"
	"strings"
)

// Format is the kind of file that a link writes.
type Format uint8

// The formats. Those after FormatELF hold the contents of memory alone, at their load addresses.
const (
	FormatDefault Format = iota // the script's OUTPUT_FORMAT, else ELF
	FormatELF
	FormatBinary
	FormatIntelHex
	FormatVerilog
)

func formatNamed(name string) (Format, bool) {
	switch name {
	case "elf", "elf32-littleriscv", "elf64-littleriscv":
		return FormatELF, true
	case "binary":
		return FormatBinary, true
	case "ihex":
		return FormatIntelHex, true
	case "verilog":
		return FormatVerilog, true
	}
	return 0, false
}

// chunk is bytes at a load address.
type chunk struct {
	addr uint64
	data []byte
}

// chunks returns the contents of memory as runs of whole words. Gaps up to maxGap are filled with zeros.
func (l *linker) chunks(word, maxGap uint64) ([]chunk, error) {
	outputs := l.images
	var chunks []chunk
	for i, o := range outputs {
		start := o.loadAddr / word * word
		if n := len(chunks); n == 0 || start-min(start, chunks[n-1].addr+uint64(len(chunks[n-1].data))) > maxGap {
			chunks = append(chunks, chunk{addr: start})
		}
		c := &chunks[len(chunks)-1]
		offset := o.loadAddr - c.addr
		if offset > l.maxOutput-o.size {
			return nil, errorf("the image would be larger than the limit of %d MiB, since %s is loaded at %#x and %s at %#x",
				l.maxOutput>>20, outputs[i-1].Name, outputs[i-1].loadAddr, o.Name, o.loadAddr).
				Notef("AT> in the linker script loads a section beside the others")
		}
		c.data = append(c.data, make([]byte, roundUp(offset+o.size, word)-uint64(len(c.data)))...)
		copy(c.data[offset:], o.data)
	}
	return chunks, nil
}

func (l *linker) encodeImage(format Format) error {
	word, maxGap := uint64(1), uint64(0)
	switch format {
	case FormatBinary:
		maxGap = 1<<64 - 1
	case FormatVerilog:
		word = uint64(max(l.config.VerilogWidth, 1))
	}
	chunks, err := l.chunks(word, maxGap)
	switch {
	case err != nil:
	case format == FormatIntelHex:
		l.result.Image, err = intelHex(chunks, l.entryAddress())
	case format == FormatVerilog:
		l.result.Image = verilogHex(chunks, int(word))
	case len(chunks) > 0:
		l.result.Image = chunks[0].data
	}
	return err
}

const hexLineBytes = 16

func intelHex(chunks []chunk, entry uint64) ([]byte, error) {
	const data, end, upperAddress, startAddress = 0, 1, 4, 5
	var out []byte
	record := func(kind byte, addr uint16, payload ...byte) {
		line := append([]byte{byte(len(payload)), byte(addr >> 8), byte(addr), kind}, payload...)
		var sum byte
		for _, b := range line {
			sum -= b
		}
		out = fmt.Appendf(out, ":%X%02X\r\n", line, sum)
	}
	upper := uint64(0)
	for _, c := range chunks {
		if c.addr+uint64(len(c.data)) > 1<<32 {
			return nil, errorf("Intel hex has 32-bit addresses, but the program is loaded at %#x", c.addr)
		}
		for len(c.data) > 0 {
			if c.addr>>16 != upper {
				upper = c.addr >> 16
				record(upperAddress, 0, byte(upper>>8), byte(upper))
			}
			n := min(len(c.data), hexLineBytes, 1<<16-int(c.addr&0xffff))
			record(data, uint16(c.addr), c.data[:n]...)
			c.addr, c.data = c.addr+uint64(n), c.data[n:]
		}
	}
	record(startAddress, 0, byte(entry>>24), byte(entry>>16), byte(entry>>8), byte(entry))
	record(end, 0)
	return out, nil
}

// verilogHex writes what $readmemh reads. Addresses count words.
func verilogHex(chunks []chunk, word int) (out []byte) {
	for _, c := range chunks {
		out = fmt.Appendf(out, "@%08X\n", c.addr/uint64(word))
		for line := range slices.Chunk(c.data, hexLineBytes) {
			var words []string
			for bytes := range slices.Chunk(line, word) {
				slices.Reverse(bytes)
				words = append(words, fmt.Sprintf("%X", bytes))
			}
			out = append(append(out, strings.Join(words, " ")...), '\n')
		}
	}
	return out
}

package declare

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"rivet/internal/isa/model"

	"rivet/internal/isa/syntax"
)

// encoder reads an `encoding` line, most significant bit first.
type encoder struct {
	in      *Instr
	width   int
	text    int             // how much has been read
	fields  [64]model.Field // At counts from the top until the width is known
	count   int
	encoded [model.MaxOperands]uint64 // the bits of each operand seen so far

	row     rowUse // without the parameters of holes
	holes   []hole
	private bool // it has evaluated a cell, which may name any other
}

// knownEncoding is that of an instruction, for other rows of its families. As a rule those differ only in some holes.
type knownEncoding struct {
	in    *Instr // nil if nothing is known
	used  []usedArgument
	holes []hole
}

// hole is a parameter whose cell is only ones and zeros.
type hole struct {
	param      string
	end, width int // end counts from the top
}

// adapt gives the encoding to another instruction of the same declaration and form, and reports whether it could.
func (k *knownEncoding) adapt(in *Instr) bool {
	if k.in == nil || !in.Row.agrees(k.used) {
		return false
	}
	match := k.in.Match
	for _, h := range k.holes {
		arg, _ := in.Row.Lookup(h.param)
		value, ok := arg.plainBits()
		if !ok || len(arg.Cell.Text) != h.width {
			return false
		}
		at := 8*k.in.Length - h.end
		match = match&^((1<<h.width-1)<<at) | value<<at
	}
	in.Length, in.Mask, in.Match, in.Fields, in.EncodingOffset = k.in.Length, k.in.Mask, match, k.in.Fields, k.in.EncodingOffset
	checkLength(in)
	return true
}

func (a argument) plainBits() (value uint64, ok bool) {
	if a.Cell == nil {
		return 0, false
	}
	value, length := leadingBits(a.Cell.Text)
	return value, length > 0 && length == len(a.Cell.Text)
}

// leadingBits reads the ones and zeros that open text.
func leadingBits(text string) (value uint64, length int) {
	for ; length < len(text) && text[length]-'0' <= 1; length++ {
		value = value<<1 | uint64(text[length]-'0')
	}
	return value, length
}

func (rd *reader) readEncoding(in *Instr) knownEncoding {
	line := in.Decl.Encoding
	if line.Source == nil {
		panic(in.Errorf("%s has no encoding", in.Mnemonic))
	}
	in.EncodingOffset = line.Offset
	e := encoder{in: in, row: rowUse{row: in.Row}}
	e.read(line, 0)
	if e.width%16 != 0 || e.width == 0 || e.width > 64 {
		d := line.Errorf("the encoding of %s has %d bits; it must have 16, 32, 48 or 64", in.Mnemonic, e.width)
		if nearest := min(max((e.width+8)/16*16, 16), 64); nearest > e.width {
			d = d.Notef("it is %d short of %d", nearest-e.width, nearest)
		} else {
			d = d.Notef("it is %d over %d", e.width-nearest, nearest)
		}
		panic(d)
	}
	in.Length = e.width / 8
	for i := range e.count {
		e.fields[i].At = uint8(e.width) - e.fields[i].At
	}
	if !slices.Equal(rd.fields, e.fields[:e.count]) {
		rd.fields = exactCopy(e.fields[:e.count])
	}
	in.Fields = rd.fields
	for i, o := range in.Operands {
		if missing := o.EncodedBits() &^ e.encoded[i]; missing != 0 {
			panic(line.Errorf("%s of %s nowhere in the encoding", describeBits(missing), o.Name+plural(missing, " is", " are")))
		}
	}
	checkLength(in)
	if e.private {
		return knownEncoding{}
	}
	return knownEncoding{in, e.row.used, e.holes}
}

func plural(set uint64, one, several string) string {
	if set&(set-1) == 0 {
		return one
	}
	return several
}

// describeBits spells a set of bits, as in "bits 11:8, 0".
func describeBits(set uint64) string {
	var runs []string
	for rest := set; rest != 0; {
		high := bits.Len64(rest) - 1
		low := high + 1 - bits.LeadingZeros64(^(rest << (63 - high)))
		if rest &= 1<<low - 1; high == low {
			runs = append(runs, fmt.Sprint(high))
		} else {
			runs = append(runs, fmt.Sprintf("%d:%d", high, low))
		}
	}
	return plural(set, "bit ", "bits ") + strings.Join(runs, ", ")
}

// checkLength holds the encoding to the manual's "Base Instruction-Length Encoding".
func checkLength(in *Instr) {
	line := &in.Decl.Encoding
	free := ^uint16(in.Mask)
	least, most := model.Size(uint16(in.Match)), model.Size(uint16(in.Match)|free)
	if least == in.Length && most == in.Length {
		return
	}
	const rule = "the low bits give the length: 16 bits unless they are 11, 32 unless 11111, 48 for 011111 and 64 for 0111111"
	if least != most {
		panic(line.Errorf("an operand lies in the low bits of %s, which announce its length", in.Mnemonic).Notef(rule))
	}
	announced, shown := "an instruction longer than 64 bits", 7
	if least != 0 {
		announced, shown = fmt.Sprintf("a %d-bit instruction", 8*least), [...]int{2: 2, 4: 5, 6: 6, 8: 7}[least]
	}
	d := line.Errorf("wrong length bits: the low bits %0*b announce %s, but %s has %d bits", shown, in.Match&(1<<shown-1), announced, in.Mnemonic, 8*in.Length)
	if custom := model.CustomOpcodes(); in.Length == 4 && slices.Contains(custom[:], in.Match>>25) {
		d = d.Notef("the most significant bit comes first, so the opcode stands last")
	}
	panic(d.Notef(rule))
}

func (e *encoder) read(w syntax.Word, depth int) {
	countText(&e.text, w)
	for i := 0; i < len(w.Text); {
		if syntax.IsSpace(w.Text[i]) {
			i++
			continue
		}
		if value, length := leadingBits(w.Text[i:]); length > 0 && (i+length == len(w.Text) || w.Text[i+length] == ' ') {
			e.fixed(value, length)
			i += length
			continue
		}
		at := w.Plus(i)
		name := w.Text[i : i+syntax.NameLength(w.Text[i:])]
		i += len(name)
		slice := ""
		if rest := w.Text[i:]; name != "" && strings.HasPrefix(rest, "[") {
			slice = rest[:strings.IndexByte(rest, ']')+1]
			i += len(slice)
		}
		if name != "" && syntax.IsLetter(name[0]) {
			e.named(at, name, slice, depth)
			continue
		}
		for j := range max(len(name), 1) {
			switch {
			case name == "" || slice != "" || name[j] != '0' && name[j] != '1' && name[j] != '_':
				panic(encodingMistake(at, w.Text[at.Offset-w.Offset:]))
			case name[j] != '_':
				e.fixed(uint64(name[j]-'0'), 1)
			}
		}
	}
}

func (e *encoder) fixed(value uint64, width int) {
	e.in.Mask, e.in.Match = e.in.Mask<<width|(1<<width-1), e.in.Match<<width|value&(1<<width-1)
	e.width += width
}

// named reads an operand or a family's parameter, whole or in part.
func (e *encoder) named(at syntax.Pos, name, slice string, depth int) {
	in := e.in
	arg, isParam := in.Row.Lookup(name)
	if value, ok := arg.plainBits(); ok && slice == "" && depth <= deepestCell {
		e.fixed(value, len(arg.Cell.Text))
		e.holes = append(e.holes, hole{name, e.width, len(arg.Cell.Text)})
		return
	}
	if isParam {
		e.row.note(name, arg)
	}
	switch {
	case isParam && depth > deepestCell:
		panic(at.Errorf("%s is defined in terms of itself", name))
	case isParam && slice == "" && arg.Cell != nil:
		e.read(arg.Cell.Word, depth+1)
		return
	case isParam && slice == "":
		panic(at.Errorf("say which bits of the number %s are meant, as in %[1]s[2:0]", name))
	case isParam && in.OperandIndex(arg.text()) < 0:
		if arg.Cell != nil {
			e.private = true
			arg.Number = in.Scope.constant(syntax.Must(arg.Cell.Expr()), in.Row)
		}
		eachRun(at, slice, func(high, low int) { e.fixed(uint64(arg.Number>>low), high-low+1) })
		return
	case isParam:
		name = arg.text()
	}
	index := in.OperandIndex(name)
	if index < 0 {
		panic(in.NotAnOperand(at, name))
	}
	switch o := in.Operands[index]; {
	case slice != "":
		eachRun(at, slice, func(high, low int) { e.field(at, index, high, low) })
	case o.Pair:
		if o.Bits > 1 {
			e.field(at, index, o.Bits-1, 1)
		}
		e.fixed(0, 1)
	case o.Bits > 0:
		e.field(at, index, o.Bits-1, bits.TrailingZeros64(uint64(o.Align)))
	}
}

// eachRun reads a list of bit positions in the manual's style, such as "[12|10:5]".
func eachRun(at syntax.Pos, slice string, run func(high, low int)) {
	position := func(text string) int {
		text = strings.TrimSpace(text)
		n, rest := syntax.LeadingNumber(text)
		if text == "" || rest != "" || n > 63 {
			panic(at.Errorf("expected bit positions from 0 to 63, as in [4], [10:5] or [12|10:5]"))
		}
		return n
	}
	for part := range strings.SplitSeq(slice[1:len(slice)-1], "|") {
		first, second, isRange := strings.Cut(part, ":")
		high := position(first)
		low := high
		if isRange {
			low = position(second)
		}
		if low > high {
			panic(at.Errorf("the higher position comes first: write [%d:%d]", low, high))
		}
		run(high, low)
	}
}

func (e *encoder) field(at syntax.Pos, index, high, low int) {
	o := e.in.Operands[index]
	if above := high + 1 - max(o.Bits, low); o.Computed && above > 0 {
		// As with shamt[5] on RV32, the bits that this width lacks are zero.
		e.fixed(0, above)
		if high -= above; high < low {
			return
		}
	}
	width := high - low + 1
	taken := uint64(1<<width-1) << low
	switch doubled := taken & e.encoded[index]; {
	case high >= o.Bits:
		panic(at.Errorf("%s has %d bits, so it has no bit %d", o.Name, o.Bits, high))
	case taken&^o.EncodedBits() != 0:
		panic(at.Errorf("%s is a multiple of %d, so its bit %d is zero and is not encoded", o.Name, o.Align, low))
	case doubled != 0:
		panic(at.Errorf("%s of %s twice in the encoding", describeBits(doubled), o.Name+plural(doubled, " is", " are")))
	}
	e.encoded[index] |= taken
	e.in.Mask, e.in.Match = e.in.Mask<<width, e.in.Match<<width
	if e.width += width; e.width <= 64 {
		e.fields[e.count] = model.Field{Operand: uint8(index), From: uint8(low), At: uint8(e.width), Len: uint8(width)}
		e.count++
	}
}

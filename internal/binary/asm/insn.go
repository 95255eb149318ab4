package asm

import (
	"slices"
	"strconv"
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// insnFormats gives the syntax of each format of .insn. An operand is NAME:KIND@PLACE, where KIND is
// r for any register, c for one of x8 to x15, uN or sN for a number and p for a label; PLACE lists
// the lowest bit in the word of each run of bits, with the run's length unless it is the whole.
var insnFormats = [...]struct{ names, syntax string }{
	{"r", opcode + ",funct3:u3@12,funct7:u7@25,r@7,r@15,r@20"},
	{"r r4", opcode + ",funct3:u3@12,funct2:u2@25,r@7,r@15,r@20,r@27"},
	{"i", opcode + ",funct3:u3@12,r@7,r@15,imm:s12@20"},
	{"i", opcode + ",funct3:u3@12,r@7,offset:s12@20(r@15)"},
	{"s", opcode + ",funct3:u3@12,r@20,offset:s12@7.5+25.7(r@15)"},
	{"b sb", opcode + ",funct3:u3@12,r@15,r@20,target:p13"},
	{"u", opcode + ",r@7,imm:u20@12"},
	{"j uj", opcode + ",r@7,target:p21"},
	{"cr", quadrant + ",funct4:u4@12,r@7,r@2"},
	{"ci", quadrant + ",funct3:u3@13,r@7,imm:s6@2.5+12.1"},
	{"ciw", quadrant + ",funct3:u3@13,c@2,imm:u8@5"},
	{"css", quadrant + ",funct3:u3@13,r@2,imm:u6@7"},
	{"cl cs", quadrant + ",funct3:u3@13,c@2,offset:u5@5.2+10.3(c@7)"},
	{"ca", quadrant + ",funct6:u6@10,funct2:u2@5,c@7,c@2"},
	{"cb", quadrant + ",funct3:u3@13,c@7,target:p9"},
	{"cj", quadrant + ",funct3:u3@13,target:p12"},
}

const (
	opcode   = opcodeOperand + ":u7@0"
	quadrant = opcodeOperand + ":u2@0"

	// No description can give an operand these names.
	anyRegister   = "any register"
	opcodeOperand = "major opcode"
)

// opcodeNames lists the major opcodes in the order of bits 6 to 2.
const opcodeNames = "load load_fp custom_0 misc_mem op_imm auipc op_imm_32 - store store_fp custom_1 amo op lui op_32 - " +
	"madd msub nmsub nmadd op_fp op_v custom_2 - branch jalr - jal system op_ve custom_3"

// opcodeName reads the name of a major opcode, if the operand takes one.
func (a *Assembler) opcodeName(o *isa.Operand) (int64, bool) {
	if o.Name != opcodeOperand {
		return 0, false
	}
	start := a.at
	name := lower(a.word())
	if i := slices.Index(strings.Fields(opcodeNames), name); i >= 0 {
		return int64(i)<<2 | 3, true
	}
	if i := slices.Index([]string{"c0", "c1", "c2"}, name); i >= 0 {
		return int64(i), true
	}
	a.at = start
	return 0, false
}

// insnForm returns an instruction of which every bit is an operand.
func insnForm(name, syntax string) *isa.Instr {
	in := &isa.Instr{Form: isa.Form{Mnemonic: ".insn " + name}, Length: 4}
	if strings.HasPrefix(syntax, quadrant) {
		in.Length = 2
	}
	for syntax != "" {
		length := strings.IndexAny(syntax+",", ",()")
		if length == 0 {
			in.Syntax, syntax = append(in.Syntax, syntax[0]), syntax[1:]
			continue
		}
		in.Syntax = append(in.Syntax, byte(len(in.Operands)))
		addInsnOperand(in, syntax[:length])
		syntax = syntax[length:]
	}
	return in
}

func addInsnOperand(in *isa.Instr, text string) {
	number := func(digits string) uint8 {
		n, _ := strconv.Atoi(digits)
		return uint8(n)
	}
	text, places, _ := strings.Cut(text, "@")
	name, kind, _ := strings.Cut(text, ":")
	o := &isa.Operand{Name: name, Kind: isa.Imm, Align: 1}
	switch {
	case text == "r":
		o.Name, o.Kind, o.Bits, o.Max = anyRegister, isa.XReg, 5, 31
	case text == "c":
		o.Name, o.Kind, o.Bits, o.Min, o.Max = anyRegister, isa.XReg, 3, 8, 15
	case kind[0] == 'u':
		o.Bits = int(number(kind[1:]))
		o.Max = 1<<o.Bits - 1
	default:
		o.Bits, o.Signed = int(number(kind[1:])), true
		o.Min, o.Max = -1<<(o.Bits-1), 1<<(o.Bits-1)-1
	}
	index := uint8(len(in.Operands))
	in.Operands = append(in.Operands, o)
	if places == "" {
		o.Kind, o.Align, o.Max = isa.PCRel, 2, o.Max-1
		reloc := map[int]obj.RelocType{9: obj.RelocRVCBranch, 12: obj.RelocRVCJump, 13: obj.RelocBranch, 21: obj.RelocJAL}[o.Bits]
		for _, run := range reloc.Field() {
			in.Fields = append(in.Fields, isa.Field{Operand: index, From: run.From, At: run.To, Len: run.Width})
		}
		return
	}
	var from uint8
	for run := range strings.SplitSeq(places, "+") {
		at, length, partial := strings.Cut(run, ".")
		field := isa.Field{Operand: index, From: from, At: number(at), Len: uint8(o.Bits)}
		if partial {
			field.Len = number(length)
		}
		in.Fields, from = append(in.Fields, field), from+field.Len
	}
}

func (a *Assembler) formsOfInsn(name string) []*isa.Instr {
	if forms := a.insnForms[name]; forms != nil {
		return forms
	}
	for _, format := range insnFormats {
		if slices.Contains(strings.Fields(format.names), name) {
			a.insnForms[name] = append(a.insnForms[name], insnForm(name, format.syntax))
		}
	}
	return a.insnForms[name]
}

// insn reads an instruction given by its fields or by its bits.
func (a *Assembler) insn() {
	a.startCode()
	start := a.at
	forms := a.formsOfInsn(lower(a.word()))
	if forms == nil || a.atEnd() || a.peek() == ',' {
		a.at = start
		a.rawInsn()
		return
	}
	start = a.at
	var closest mismatch
	for _, in := range forms {
		a.at = start
		m := a.match(&in.Form, &a.operands)
		if m.fault != noFault {
			if closest.fault == noFault || m.closerThan(&closest) {
				closest = m
			}
			continue
		}
		if size := isa.Size(uint16(a.operands.values[0])); size != in.Length || a.operands.symbolic == 0 {
			a.failAt(start, "the opcode is not that of a %d-bit instruction", 8*in.Length)
		}
		// Nothing is known of what the instruction does, so nothing may stand in for it.
		exact, usual := *a.mode.encoder, a.mode.encoder
		exact.Exact, a.mode.encoder = true, &exact
		defer func() { a.mode.encoder = usual }()
		a.put(in, &a.operands)
		return
	}
	a.abandon(a.explain(closest))
}

// rawInsn reads [length,] bits.
func (a *Assembler) rawInsn() {
	a.skipSpace()
	at := a.at
	if name := a.word(); name != "" && !a.Unit.Defined(a.Unit.Lookup(name)) {
		a.failAt(at, "unknown format; the formats are r, r4, i, s, b, u, j, cr, ci, ciw, css, cl, cs, ca, cb and cj")
	}
	a.at = at
	word, length := a.constant(), int64(0)
	if a.accept(',') {
		word, length = a.constant(), word
	}
	switch size := isa.Size(uint16(word)); {
	case size == 0:
		a.failAt(at, "instructions longer than 64 bits are not supported")
	case length != 0 && length != int64(size):
		a.failAt(at, "the low bits of %#x give a length of %d bytes, not %d", uint64(word), size, length)
	case size < 8 && word>>(8*size) != 0:
		a.failAt(at, "%#x does not fit in the %d bytes that its low bits give", uint64(word), size)
	default:
		a.out.Data(size, mc.Const(word))
	}
}

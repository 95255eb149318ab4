package asm

import (
	"math"

	"rivet/internal/binary/mc"
	"rivet/internal/isa"
)

// pseudoMnemonics are the pseudo-instructions that no description can express.
var pseudoMnemonics = [...]string{"li", "la", "lla", "lga", "la.tls.ie", "la.tls.gd", "la.tlsdesc", "call", "tail", "jump"}

// The registers that pseudo-instructions imply.
const (
	zero, ra, t0, t1, a0 = 0, 1, 5, 6, 10
)

// pseudo reads a pseudo-instruction, and reports whether the mnemonic is that of one.
func (a *Assembler) pseudo(mnemonic string) bool {
	e := a.mode.encoder
	switch mnemonic {
	case "li":
		rd := a.firstRegister()
		a.loadConstant(rd, a.constant())
	case "la", "lla", "lga":
		rd, v := a.firstRegister(), a.expression()
		if n, known := a.Unit.Fold(v); known {
			a.loadConstant(rd, n)
		} else if mnemonic == "lga" || mnemonic == "la" && a.mode.pic {
			a.pcRelative(mc.GOTHi, v, e.Load, rd, rd)
		} else {
			a.pcRelative(mc.PCRelHi, v, e.Addi, rd, rd)
		}
	case "la.tls.ie":
		rd := a.firstRegister()
		a.pcRelative(mc.TLSIEHi, a.expression(), e.Load, rd, rd)
	case "la.tls.gd":
		rd := a.firstRegister()
		a.pcRelative(mc.TLSGDHi, a.expression(), e.Addi, rd, rd)
	case "la.tlsdesc":
		a.threadDescriptor(a.firstRegister())
	case "call":
		start := a.at
		if _, _, ok := a.register(); ok && a.next() == ',' {
			a.at = start
			rd := a.firstRegister()
			a.out.Call(e, rd, rd, a.expression())
		} else {
			a.at = start
			a.out.Call(e, ra, ra, a.expression())
		}
	case "tail":
		a.out.Call(e, zero, t1, a.expression())
	case "jump":
		target := a.expression()
		a.expect(',')
		a.out.Call(e, zero, a.integerRegister(), target)
	default:
		return false
	}
	return true
}

func (a *Assembler) integerRegister() int64 {
	start := a.at
	file, n, ok := a.register()
	if !ok || file != isa.XReg || n >= int64(a.set().NumX()) {
		a.at = start
		a.expected("an integer register")
	}
	return n
}

// firstRegister reads an integer register and the comma after it.
func (a *Assembler) firstRegister() int64 {
	n := a.integerRegister()
	a.expect(',')
	return n
}

func (a *Assembler) loadConstant(rd, n int64) {
	if a.Unit.XLEN == 32 && (n < math.MinInt32 || n > math.MaxUint32) {
		// GNU as cuts it in silence, and sources that serve both widths rely on that.
		a.warnAt(a.start, "%#x does not fit in a 32-bit register, which gets %#x", uint64(n), uint32(n))
		n = int64(int32(n))
	}
	if a.constants == nil {
		a.constants = mc.NewConstants(a.mode.encoder)
	}
	a.constants.Load(rd, n, func(in *isa.Instr, values isa.Values) { a.out.Instr(a.mode.encoder, in, &values) })
}

// symbolic appends a standard instruction whose immediate is a part of an address.
func (a *Assembler) symbolic(in *isa.Instr, values isa.Values, m mc.Modifier, v mc.Value) {
	if err := a.out.Symbolic(a.mode.encoder, in, &values, mc.ImmediateIndex(in), m, v); err != nil {
		a.failAt(a.start, "%v", err)
	}
}

// pcRelative appends an auipc into base, and the instruction that completes the address.
func (a *Assembler) pcRelative(high mc.Modifier, v mc.Value, low *isa.Instr, register, base int64) {
	label := a.out.Mark()
	a.symbolic(a.mode.encoder.Auipc, isa.Values{base}, high, v)
	a.symbolic(low, mc.Operands(low, register, base, 0), mc.PCRelLo, mc.Address(label))
}

func (a *Assembler) threadDescriptor(rd int64) {
	e, label := a.mode.encoder, mc.Address(a.out.Mark())
	a.symbolic(e.Auipc, isa.Values{rd}, mc.TLSDescHi, a.expression())
	a.symbolic(e.Load, mc.Operands(e.Load, t0, rd, 0), mc.TLSDescLoadLo, label)
	a.symbolic(e.Addi, isa.Values{a0, rd}, mc.TLSDescAddLo, label)
	call := mc.Operands(e.Jalr, t0, t0, 0)
	a.out.Marked(e, e.Jalr, &call, mc.TLSDescCall, label)
}

// accessSymbol reads a load or a store that names a symbol, as in "lw rd, symbol" or
// "sw rs, symbol, scratch", and reports whether the statement is one.
func (a *Assembler) accessSymbol(in *isa.Instr) bool {
	const syntax = "\x00,\x01(\x02)"
	if string(in.Syntax) != syntax || in.Operands[1].Kind != isa.Imm || in.Operands[1].Bits != 12 || in == a.mode.encoder.Jalr {
		return false
	}
	file, register, ok := a.register()
	if !ok || file != in.Operands[0].Kind || !a.accept(',') || !a.atExpression() {
		return false
	}
	if a.peek() == '(' && a.atRegister(true) {
		return false // an address without an offset, as in "lw a0, (a1)"
	}
	at, bare := a.at, a.atRegister(false)
	v := a.expression()
	if _, known := a.Unit.Fold(v); known || a.next() == '(' {
		return false
	}
	base := register
	switch {
	case a.accept(','):
		base = a.integerRegister()
	case file != isa.XReg || mc.IsStoreShaped(in):
		if bare {
			return false
		}
		a.abandon(a.errorAt(at, "%s needs a scratch register to reach a symbol", in.Mnemonic).
			Notef("the syntax is: %s %s, symbol, t0", in.Mnemonic, in.Operands[0].Name))
	}
	a.pcRelative(mc.PCRelHi, v, in, register, base)
	return true
}

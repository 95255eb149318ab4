package mir

import (
	"fmt"
	"strings"
)

var genericNames = [FirstTarget]string{
	Phi: "phi", Incoming: "incoming", Undef: "undef", Copy: "copy", Extract: "extract",
	Insert: "insert", Spill: "spill", Reload: "reload", Jump: "jump",
}

// String lists the function for people to read.
func (f *Func) String() string { return f.Listing(nil) }

// Listing is like String, with symbols named by symName if that is not nil.
func (f *Func) Listing(symName func(int32) string) string {
	p := printer{f: f, symName: symName}
	p.printf("func %s\n", f.Name)
	for n, s := range f.Slots {
		p.printf("  slot%d: size %d, align %d", n, s.Size, s.Align)
		if s.Offset != 0 {
			p.printf(", at %d", s.Offset)
		}
		if s.Scalable {
			p.printf(", scalable")
		}
		p.printf("\n")
	}
	for _, b := range f.Layout {
		p.printf("b%d: ; freq %.4g", b, f.Blocks[b].Freq)
		if f.Blocks[b].Flags&LandingPad != 0 {
			p.printf(", landing pad")
		}
		if align := f.Blocks[b].Align; align != 0 {
			p.printf(", align %d", 1<<align)
		}
		p.printf("\n")
		for i := range f.In(b) {
			p.printf("  ")
			p.inst(i)
			p.printf("\n")
		}
	}
	return string(p.text)
}

// InstString prints one instruction.
func (f *Func) InstString(i Inst) string {
	p := printer{f: f}
	p.inst(i)
	return string(p.text)
}

type printer struct {
	f       *Func
	symName func(int32) string
	text    []byte
}

func (p *printer) printf(format string, args ...any) {
	p.text = fmt.Appendf(p.text, format, args...)
}

func (p *printer) inst(i Inst) {
	d := &p.f.Insts[i]
	if d.Op < FirstTarget {
		p.printf("%s", genericNames[d.Op])
	} else {
		p.printf("%s", p.f.Machine.OpName(d.Op))
	}
	separator := " "
	for _, o := range p.f.Operands(i) {
		p.printf("%s", separator)
		p.operand(o)
		separator = ", "
	}
	for _, o := range implicitOperands {
		if d.Is(o.read) {
			p.printf(" <%s>", o.name)
		}
		if d.Is(o.write) {
			p.printf(" <=%s>", o.name)
		}
	}
	if n := p.f.Clobbers(i).Len(); n != 0 {
		p.printf(" ; clobbers %d", n)
	}
}

func (p *printer) operand(o Operand) {
	switch o.Kind {
	case KindNone:
		p.printf("_")
		return
	case KindReg:
		p.register(o)
		return
	case KindImm:
		p.printf("%d", o.Imm)
		return
	case KindBlock:
		p.printf("b%d", o.Ref)
	case KindSym:
		if p.symName != nil {
			p.printf("@%s", p.symName(o.Ref))
		} else {
			p.printf("@%d", o.Ref)
		}
	case KindSlot:
		p.printf("slot%d", o.Ref)
	case KindConstant:
		p.printf("const(%x)", p.f.Constants[o.Ref].Data)
	case KindTable:
		p.printf("table%d%s", o.Ref, strings.ReplaceAll(fmt.Sprint(p.f.Tables[o.Ref]), " ", ","))
	case KindText:
		p.printf("%q", p.f.Texts[o.Ref])
	}
	if o.Imm != 0 {
		p.printf("%+d", o.Imm)
	}
	if o.Mod != 0 {
		p.printf(":%d", o.Mod)
	}
}

func (p *printer) register(o Operand) {
	if o.IsDef() {
		p.printf("=")
	}
	if o.IsEarly() || o.IsLate() {
		p.printf("&")
	}
	r := o.Reg()
	switch {
	case r == NoReg:
		p.printf("undef")
	case r.IsVirtual():
		p.printf("%%%d", r.Index())
		if fixed, ok := o.FixedReg(); ok {
			p.printf("{%s}", p.f.Machine.RegName(fixed))
		}
		if use, ok := o.TiedTo(); ok {
			p.printf("{%d}", use)
		}
	default:
		p.printf("%s", p.f.Machine.RegName(r))
		if o.Class != 0 && p.f.Machine.Classes[o.Class].Width > 1 {
			p.printf("*%d", p.f.Machine.Classes[o.Class].Width)
		}
	}
}

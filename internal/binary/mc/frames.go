package mc

import (
	"encoding/binary"

	"rivet/internal/binary/obj"
)

// CFIOp is a step in the description of a call frame.
type CFIOp uint8

// The steps, each like the directive that String names.
const (
	CFIStartProc CFIOp = iota // N is 1 for a frame without the usual initial rules
	CFIEndProc
	CFIPersonality // N is the encoding of Symbol
	CFILSDA        // likewise
	CFISignalFrame
	CFIReturnColumn
	CFIDefCFA
	CFIDefCFARegister
	CFIDefCFAOffset
	CFIAdjustCFAOffset
	CFIOffset
	CFIRelOffset
	CFIValOffset
	CFIRegister // N is the other register
	CFIRestore
	CFIUndefined
	CFISameValue
	CFIRememberState
	CFIRestoreState
	CFIEscape // N is one byte
	NumCFIOps
)

// CFISyntax says which fields of a CFI its directive gives, in this order.
type CFISyntax struct {
	Directive           string
	Register, N, Symbol bool
}

var cfiSyntax = [NumCFIOps]CFISyntax{
	CFIStartProc:       {Directive: ".cfi_startproc"},
	CFIEndProc:         {Directive: ".cfi_endproc"},
	CFIPersonality:     {Directive: ".cfi_personality", N: true, Symbol: true},
	CFILSDA:            {Directive: ".cfi_lsda", N: true, Symbol: true},
	CFISignalFrame:     {Directive: ".cfi_signal_frame"},
	CFIReturnColumn:    {Directive: ".cfi_return_column", Register: true},
	CFIDefCFA:          {Directive: ".cfi_def_cfa", Register: true, N: true},
	CFIDefCFARegister:  {Directive: ".cfi_def_cfa_register", Register: true},
	CFIDefCFAOffset:    {Directive: ".cfi_def_cfa_offset", N: true},
	CFIAdjustCFAOffset: {Directive: ".cfi_adjust_cfa_offset", N: true},
	CFIOffset:          {Directive: ".cfi_offset", Register: true, N: true},
	CFIRelOffset:       {Directive: ".cfi_rel_offset", Register: true, N: true},
	CFIValOffset:       {Directive: ".cfi_val_offset", Register: true, N: true},
	CFIRegister:        {Directive: ".cfi_register", Register: true, N: true},
	CFIRestore:         {Directive: ".cfi_restore", Register: true},
	CFIUndefined:       {Directive: ".cfi_undefined", Register: true},
	CFISameValue:       {Directive: ".cfi_same_value", Register: true},
	CFIRememberState:   {Directive: ".cfi_remember_state"},
	CFIRestoreState:    {Directive: ".cfi_restore_state"},
	CFIEscape:          {Directive: ".cfi_escape", N: true},
}

// Syntax returns how the step is written.
func (op CFIOp) Syntax() CFISyntax { return cfiSyntax[op] }

func (op CFIOp) String() string { return cfiSyntax[op].Directive }

// CFI is one step. Registers have DWARF's numbers: x from 0, f from 32, v from 96.
type CFI struct {
	N        int64
	Symbol   Symbol
	Register uint16
	Op       CFIOp
}

type frameEvent struct {
	CFI
	at     position
	origin Origin
}

// CFI records a step at the current place.
func (s *Stream) CFI(step CFI) { s.frames = append(s.frames, frameEvent{step, s.here(), s.Origin}) }

// The pointer encodings of the exception tables (DW_EH_PE_*).
const (
	PointerUData4   = 0x03
	PointerSData4   = 0x0b
	PointerPCRel    = 0x10
	PointerIndirect = 0x80
	PointerOmitted  = 0xff
)

// PointerSize returns the size of a pointer with an encoding, or 0 if that is not supported.
func (u *Unit) PointerSize(encoding int64) int {
	if encoding&^(PointerIndirect|PointerPCRel|0xf) != 0 {
		return 0
	}
	return [8]int{u.XLEN / 8, 0, 2, 4, 8}[encoding&7]
}

// The call frame instructions of DWARF 5, section 6.4.2.
const (
	cfaAdvance          = 0x40
	cfaOffset           = 0x80
	cfaRestore          = 0xc0
	cfaAdvance1         = 0x02
	cfaAdvance2         = 0x03
	cfaAdvance4         = 0x04
	cfaRestoreExtended  = 0x06
	cfaUndefined        = 0x07
	cfaSameValue        = 0x08
	cfaRegister         = 0x09
	cfaRememberState    = 0x0a
	cfaRestoreState     = 0x0b
	cfaDefCFA           = 0x0c
	cfaDefCFARegister   = 0x0d
	cfaDefCFAOffset     = 0x0e
	cfaOffsetExtendedSF = 0x11
	cfaDefCFASF         = 0x12
	cfaDefCFAOffsetSF   = 0x13
	cfaValOffsetSF      = 0x15
)

const (
	dataAlignment = -4
	returnAddress = 1
	stackPointer  = 2
)

// commonInfo is what frames that share a CIE have in common.
type commonInfo struct {
	personality                       Symbol
	personalityEncoding, lsdaEncoding int64
	returnColumn                      uint16
	signal, simple                    bool
}

// frameWriter fills .eh_frame or .debug_frame.
type frameWriter struct {
	unit    *Unit
	out     *Stream
	eh      bool
	entry   int // where the latest starts
	entries map[commonInfo]Symbol
}

func (u *Unit) writeFrames() {
	var writers []*frameWriter
	if u.EHFrame {
		writers = append(writers, &frameWriter{unit: u, eh: true, entries: map[commonInfo]Symbol{}})
	}
	if u.DebugFrame {
		writers = append(writers, &frameWriter{unit: u, entries: map[commonInfo]Symbol{}})
	}
	for _, s := range u.sections {
		start := -1
		for i, e := range s.frames {
			switch {
			case e.Op == CFIStartProc && start >= 0:
				u.problem(e.origin, "the frame before this one lacks its .cfi_endproc")
			case e.Op == CFIStartProc:
				start = i
			case start < 0:
				u.problem(e.origin, "%s must stand between .cfi_startproc and .cfi_endproc, in the same section", e.Op)
			case e.Op == CFIEndProc:
				for _, w := range writers {
					w.writeFrame(&s.Stream, s.frames[start:i+1])
				}
				start = -1
			}
		}
		if start >= 0 {
			u.problem(s.frames[start].origin, ".cfi_startproc lacks its .cfi_endproc")
		}
	}
	for _, w := range writers {
		if w.out != nil {
			w.closeEntry(true)
		}
	}
}

// openEntry starts a CIE or an FDE.
func (w *frameWriter) openEntry() {
	if w.out == nil {
		name := ".debug_frame"
		if w.eh {
			name = ".eh_frame"
		}
		w.out = &w.unit.Section(Conventional(name)).Stream
		w.out.Require(int64(w.unit.XLEN / 8))
	}
	w.entry = len(w.out.data)
	w.out.Int(4, 0)
}

// closeEntry pads the latest entry and fills in its length. The last one is padded to the alignment
// of the section, since a gap before the next object's entries would read as the end of the table.
func (w *frameWriter) closeEntry(last bool) {
	align := int64(4)
	if last || !w.eh {
		align = w.out.align
	}
	w.out.Fill(-int64(len(w.out.data))&(align-1), 0)
	binary.LittleEndian.PutUint32(w.out.data[w.entry:], uint32(len(w.out.data)-w.entry-4))
}

func (w *frameWriter) pointer(encoding int64, target Symbol) {
	size := w.unit.PointerSize(encoding)
	switch {
	case encoding&PointerPCRel == 0:
		w.out.Data(size, Address(target))
	case size == 4:
		w.out.Reloc(obj.Reloc32PCRel, Address(target))
		w.out.Int(4, 0)
	default:
		w.out.Data(size, Distance(w.out.Mark(), target))
	}
}

func (w *frameWriter) commonEntry(c commonInfo) Symbol {
	if label, ok := w.entries[c]; ok {
		return label
	}
	w.openEntry()
	out := w.out
	start := out.here()
	start.offset -= 4
	w.entries[c] = out.labelAt(start)
	augmentation, size := "", 1
	if w.eh {
		out.Int(4, 0)
		augmentation = "z"
		if c.personality != 0 {
			augmentation, size = augmentation+"P", size+1+w.unit.PointerSize(c.personalityEncoding)
		}
		if c.lsdaEncoding != PointerOmitted {
			augmentation, size = augmentation+"L", size+1
		}
		if augmentation += "R"; c.signal {
			augmentation += "S"
		}
	} else {
		out.Int(4, 0xffffffff)
	}
	out.Int(1, 1) // the version
	out.Text(augmentation + "\x00")
	out.LEB128(Const(1), false)
	out.LEB128(Const(dataAlignment), true)
	out.Int(1, uint64(c.returnColumn))
	if w.eh {
		out.Int(1, uint64(size))
		if c.personality != 0 {
			out.Int(1, uint64(c.personalityEncoding))
			w.pointer(c.personalityEncoding, c.personality)
		}
		if c.lsdaEncoding != PointerOmitted {
			out.Int(1, uint64(c.lsdaEncoding))
		}
		out.Int(1, PointerPCRel|PointerSData4)
	}
	if !c.simple {
		out.Bytes([]byte{cfaDefCFA, stackPointer, 0})
	}
	w.closeEntry(false)
	return w.entries[c]
}

// writeFrame writes the FDE for the events from a CFIStartProc to its CFIEndProc.
func (w *frameWriter) writeFrame(code *Stream, events []frameEvent) {
	c := commonInfo{lsdaEncoding: PointerOmitted, returnColumn: returnAddress, simple: events[0].N != 0}
	var lsda Symbol
	for _, e := range events {
		switch {
		case e.Op == CFIPersonality && w.eh:
			c.personality, c.personalityEncoding = e.Symbol, e.N
		case e.Op == CFILSDA && w.eh:
			lsda, c.lsdaEncoding = e.Symbol, e.N
		case e.Op == CFISignalFrame:
			c.signal = true
		case e.Op == CFIReturnColumn:
			c.returnColumn = e.Register
		}
	}
	common := w.commonEntry(c)
	w.openEntry()
	out := w.out
	out.Origin = events[0].origin
	at := cursor{code: code, at: events[0].at}
	size := w.unit.XLEN / 8
	if w.eh {
		out.Int(4, uint64(out.here().offset-w.unit.symbols[common].at.offset))
		w.pointer(PointerPCRel|PointerSData4, at.label())
		size = 4
	} else {
		out.Data(4, Address(common))
		out.Data(size, Address(at.label()))
	}
	last := at
	_, length := last.advance(events[len(events)-1].at)
	out.Data(size, length)
	switch {
	case lsda != 0:
		out.Int(1, uint64(w.unit.PointerSize(c.lsdaEncoding)))
		w.pointer(c.lsdaEncoding, lsda)
	case w.eh:
		out.Int(1, 0)
	}
	var state frameState
	for _, e := range events {
		if e.Op >= CFIDefCFA {
			w.advance(at.advance(e.at))
			w.writeStep(&state, e)
		}
	}
	w.closeEntry(false)
}

// cursor walks through laid-out code for a table of distances, and makes labels only where the linker
// will need them.
type cursor struct {
	code   *Stream
	at     position
	symbol Symbol
}

func (c *cursor) label() Symbol {
	if c.symbol == 0 {
		c.symbol = c.code.labelAt(c.at)
	}
	return c.symbol
}

// advance moves to a later position. It returns the distance in the object, and the value of the
// distance after linking.
func (c *cursor) advance(to position) (int64, Value) {
	distance := c.code.address(to) - c.code.address(c.at)
	if distance == 0 {
		return 0, Value{}
	}
	if c.code.rigid(c.at, to) {
		c.at, c.symbol = to, 0
		return distance, Const(distance)
	}
	from := c.label()
	c.at, c.symbol = to, 0
	return distance, Distance(from, c.label())
}

func (w *frameWriter) advance(distance int64, v Value) {
	out := w.out
	op, size, set, sub := uint64(cfaAdvance4), 4, obj.RelocSet32, obj.RelocSub32
	switch {
	case distance == 0:
		return
	case distance < 1<<6:
		op, size, set, sub = cfaAdvance|uint64(v.Const), 0, obj.RelocSet6, obj.RelocSub6
	case distance < 1<<8:
		op, size, set, sub = cfaAdvance1, 1, obj.RelocSet8, obj.RelocSub8
	case distance < 1<<16:
		op, size, set, sub = cfaAdvance2, 2, obj.RelocSet16, obj.RelocSub16
	}
	operand := uint64(v.Const)
	if size == 0 {
		operand, size = op, 1
	} else {
		out.Int(1, op)
	}
	if !v.IsConst() {
		out.Reloc(set, Address(v.Add))
		out.Reloc(sub, Address(v.Sub))
	}
	out.Int(size, operand)
}

// frameState follows the offset of the CFA, to which some steps are relative.
type frameState struct {
	offset     int64
	remembered []int64
}

func (w *frameWriter) writeStep(state *frameState, e frameEvent) {
	register := int64(e.Register)
	put := func(op byte, operands ...int64) {
		w.out.data = append(w.out.data, op)
		for _, n := range operands {
			w.out.data = appendLEB128(w.out.data, n, false, 0)
		}
	}
	putFactored := func(n int64) {
		if n%dataAlignment != 0 {
			w.unit.problem(e.origin, "the offset %d is not a multiple of 4", n)
		}
		w.out.data = appendLEB128(w.out.data, n/dataAlignment, true, 0)
	}
	switch e.Op {
	case CFIDefCFA:
		if state.offset = e.N; e.N >= 0 {
			put(cfaDefCFA, register, e.N)
		} else {
			put(cfaDefCFASF, register)
			putFactored(e.N)
		}
	case CFIDefCFARegister:
		put(cfaDefCFARegister, register)
	case CFIDefCFAOffset, CFIAdjustCFAOffset:
		if e.Op == CFIAdjustCFAOffset {
			e.N += state.offset
		}
		if state.offset = e.N; e.N >= 0 {
			put(cfaDefCFAOffset, e.N)
		} else {
			put(cfaDefCFAOffsetSF)
			putFactored(e.N)
		}
	case CFIOffset, CFIRelOffset:
		if e.Op == CFIRelOffset {
			e.N -= state.offset
		}
		if register < 64 && e.N <= 0 && e.N%dataAlignment == 0 {
			put(cfaOffset|byte(register), e.N/dataAlignment)
		} else {
			put(cfaOffsetExtendedSF, register)
			putFactored(e.N)
		}
	case CFIValOffset:
		put(cfaValOffsetSF, register)
		putFactored(e.N)
	case CFIRegister:
		put(cfaRegister, register, e.N)
	case CFIRestore:
		if register < 64 {
			put(cfaRestore | byte(register))
		} else {
			put(cfaRestoreExtended, register)
		}
	case CFIUndefined:
		put(cfaUndefined, register)
	case CFISameValue:
		put(cfaSameValue, register)
	case CFIRememberState:
		state.remembered = append(state.remembered, state.offset)
		put(cfaRememberState)
	case CFIRestoreState:
		if n := len(state.remembered); n > 0 {
			state.offset, state.remembered = state.remembered[n-1], state.remembered[:n-1]
		}
		put(cfaRestoreState)
	case CFIEscape:
		put(byte(e.N))
	}
}

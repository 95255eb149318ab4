package asm

import (
	"debug/elf"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
)

// directive reads a directive that is complete in one statement.
func (a *Assembler) directive(name string) {
	if size := a.integerSize(name); size != 0 {
		a.integers(size)
	} else if !a.debugDirective(name) && !a.dataDirective(name) && !a.paddingDirective(name) &&
		!a.symbolDirective(name) && !a.sectionDirective(name) && !a.controlDirective(name) {
		d := a.errorAt(a.start, "unknown directive %s", name)
		if nearest := diag.Nearest(name, slices.Values(strings.Fields(commonDirectives))); nearest != "" {
			d = d.Notef("did you mean %s?", nearest)
		}
		a.abandon(d)
	}
}

// commonDirectives are those that people write by hand, and so misspell.
const commonDirectives = `.byte .half .word .dword .float .double .ascii .asciz .string .zero .space .fill
	.align .balign .p2align .globl .global .local .weak .type .size .equ .set .comm .text .data .bss .rodata
	.section .pushsection .popsection .option .attribute .insn .macro .endm .rept .irp .endr .ifdef .ifndef
	.else .endif .include .incbin .cfi_startproc .cfi_endproc .cfi_offset .cfi_def_cfa_offset`

func (a *Assembler) integerSize(name string) int {
	switch name {
	case ".byte", ".dc.b":
		return 1
	case ".half", ".2byte", ".short", ".hword", ".dc", ".dc.w":
		return 2
	case ".word", ".4byte", ".long", ".int", ".dc.l":
		return 4
	case ".dword", ".8byte", ".quad":
		return 8
	case ".dc.a":
		return a.Unit.XLEN / 8
	}
	return 0
}

func (a *Assembler) dataDirective(name string) bool {
	switch name {
	case ".uleb128", ".sleb128":
		a.leb128(name == ".sleb128")
	case ".ascii", ".asciz", ".string", ".string8":
		a.strings(1, name != ".ascii")
	case ".string16", ".string32", ".string64":
		bits, _ := strconv.Atoi(name[len(".string"):])
		a.strings(bits/8, true)
	case ".octa":
		a.octa()
	case ".float16":
		a.floats(2)
	case ".float", ".single", ".dc.s":
		a.floats(4)
	case ".double", ".dc.d":
		a.floats(8)
	case ".dtprelword":
		a.threadOffsets(4, obj.RelocDTPRel32)
	case ".dtpreldword":
		a.threadOffsets(8, obj.RelocDTPRel64)
	case ".incbin":
		a.includeBinary()
	case ".reloc":
		a.reloc()
	case ".ident":
		a.ident()
	case ".insn":
		a.insn()
	default:
		return false
	}
	return true
}

func (a *Assembler) paddingDirective(name string) bool {
	switch name {
	case ".zero", ".space", ".skip", ".ds.b", ".dcb.b":
		a.block(1, false)
	case ".ds", ".ds.w", ".dcb", ".dcb.w":
		a.block(2, false)
	case ".ds.l", ".ds.s", ".dcb.l", ".dcb.s":
		a.block(4, name == ".dcb.s")
	case ".ds.d", ".dcb.d":
		a.block(8, name == ".dcb.d")
	case ".fill":
		a.fill()
	case ".org":
		a.org()
	case ".align", ".p2align", ".p2alignw", ".p2alignl":
		a.align(1<<a.constantIn("the power of two", 0, maxAlignment), fillSize(name))
	case ".balign", ".balignw", ".balignl":
		a.align(a.alignment(), fillSize(name))
	case ".nop":
		a.nops()
	default:
		return false
	}
	return true
}

// fillSize goes by the last letter of a directive that aligns.
func fillSize(name string) int { return 1 << (1 + strings.IndexByte("wl", name[len(name)-1])) }

func (a *Assembler) symbolDirective(name string) bool {
	switch name {
	case ".globl", ".global", ".xdef":
		a.bind(elf.STB_GLOBAL)
	case ".weak":
		a.bind(elf.STB_WEAK)
	case ".local":
		a.bind(elf.STB_LOCAL)
	case ".hidden":
		a.visibility(elf.STV_HIDDEN)
	case ".protected":
		a.visibility(elf.STV_PROTECTED)
	case ".internal":
		a.visibility(elf.STV_INTERNAL)
	case ".variant_cc":
		a.Unit.Info(a.namedSymbol()).Other |= obj.VariantCC
	case ".type":
		a.symbolType()
	case ".size":
		a.symbolSize()
	case ".set", ".equ", ".equiv":
		symbol := a.symbolName("a symbol")
		a.expect(',')
		a.assign(symbol, name != ".equiv")
	case ".eqv":
		symbol := a.symbolName("a symbol")
		a.expect(',')
		a.equate(symbol)
	case ".comm", ".common", ".lcomm":
		a.common(name == ".lcomm")
	case ".weakref":
		a.weakReference()
	default:
		return false
	}
	return true
}

func (a *Assembler) sectionDirective(name string) bool {
	switch name {
	case ".text", ".data", ".bss", ".rodata":
		a.switchTo(place{a.Unit.Section(mc.Conventional(name)), a.subsectionNumber()})
	case ".section", ".sect":
		a.switchTo(a.section())
	case ".subsection":
		a.switchTo(place{a.place.section, a.subsectionNumber()})
	case ".pushsection":
		a.placeStack = append(a.placeStack, [2]place{a.place, a.previous})
		a.switchTo(a.section())
	case ".popsection":
		a.popSection()
	case ".previous":
		a.switchTo(a.previous)
	default:
		return false
	}
	return true
}

func (a *Assembler) controlDirective(name string) bool {
	switch name {
	case ".option":
		a.option()
	case ".attribute":
		a.attribute()
	case ".error", ".err":
		a.failAt(a.start, "%s", a.message(name))
	case ".warning":
		a.warnAt(a.start, "%s", a.message(name))
	case ".purgem":
		a.purgeMacro()
	case ".altmacro", ".noaltmacro":
		a.alternate = name == ".altmacro"
	case ".end":
		a.stopped = true
	case ".print":
		d := a.errorAt(a.start, "%s", a.quoted())
		d.Severity = diag.Note
		a.report(d)
	case ".symver":
		a.symbolVersion()
	case ".extern", // whatever is not defined is external
		".addrsig", ".addrsig_sym", ".cg_profile", // hints for optimisations that the linker does not make
		".list", ".nolist", ".title", ".sbttl", ".eject", ".psize", // for listings, which Rivet does not write
		".line", ".func", ".endfunc", ".version": // descriptions in formats that no RISC-V tool reads
		a.restOfStatement()
	default:
		return false
	}
	return true
}

func (a *Assembler) message(directive string) string {
	if a.atEnd() {
		return directive + " was reached"
	}
	return a.quoted()
}

package emit

import (
	"rivet/internal/binary/mc"
	"rivet/internal/codegen/mir"
)

// The pseudo-instructions. Operands after those listed are ignored. Besides these and described
// instructions, a function may hold mir.Jump.
//
// An address is an operand of kind symbol, block, constant or table.
const (
	// Call (symbol) links in ra.
	Call mir.Op = mir.FirstTarget + iota
	// Tail (symbol) jumps through t1.
	Tail
	// CallThroughT0 (symbol) links in t0, for a routine that must leave ra as it is.
	CallThroughT0
	// Address (rd, address) is the whole sequence that starts with the address's modifier:
	// lui and addi for ModHi, ModLowerHi and ModUpperHi; auipc and addi for ModPCRelHi and ModTLSGDHi;
	// auipc and a load for ModGOTHi and ModTLSIEHi; lui, add and addi for ModTPRelHi.
	Address
	// AddThreadPointer (rd, rs, symbol) is the add between ModTPRelHi and ModTPRelLo.
	AddThreadPointer
	// LoadImmediate (rd, immediate) is li: the sequence that package li gives.
	LoadImmediate
	// InlineAsm (text) is assembly whose operands are filled in. BlockLabel names its goto targets.
	InlineAsm
	// BeginFixed (alignment, shortest) and EndFixed () enclose code that starts aligned, has no instruction of fewer
	// bytes than shortest, and loses none to the linker.
	BeginFixed
	EndFixed

	// CFIDefCFA (register, immediate) and the following describe the frame from here on, like the
	// .cfi directives of the same names.
	CFIDefCFA
	CFIDefCFAOffset  // (immediate)
	CFIOffset        // (register, immediate)
	CFIRestore       // (register)
	CFIRememberState // ()
	CFIRestoreState  // ()
	CFIEscape        // (text) holds DWARF call frame instructions as bytes

	// FirstDescribed is the opcode of the described instruction whose ID is zero.
	FirstDescribed
)

// NumPseudos is the number of pseudo-instructions.
const NumPseudos = FirstDescribed - mir.FirstTarget

// PseudoName returns the name of a pseudo-instruction, for listings.
func PseudoName(op mir.Op) string {
	return [NumPseudos]string{
		"call", "tail", "call.t0", "address", "add.tp", "li", "asm", "begin.fixed", "end.fixed",
		"cfi.def_cfa", "cfi.def_cfa_offset", "cfi.offset", "cfi.restore",
		"cfi.remember_state", "cfi.restore_state", "cfi.escape",
	}[op-mir.FirstTarget]
}

// The modifiers of an address, for mir.Operand.With. A described instruction takes them in an
// immediate that lies where lui's, addi's or sw's does; its pcrel operand takes a plain address.
const (
	ModNone    = uint8(mc.Plain)
	ModHi      = uint8(mc.Hi)      // %hi
	ModLo      = uint8(mc.Lo)      // %lo
	ModPCRelHi = uint8(mc.PCRelHi) // %pcrel_hi
	// ModPCRelLo completes the nearest auipc before it in the layout, whatever its own address.
	ModPCRelLo = uint8(mc.PCRelLo)
	ModGOTHi   = uint8(mc.GOTHi)   // %got_pcrel_hi
	ModTLSIEHi = uint8(mc.TLSIEHi) // %tls_ie_pcrel_hi
	ModTLSGDHi = uint8(mc.TLSGDHi) // %tls_gd_pcrel_hi
	ModTPRelHi = uint8(mc.TPRelHi) // %tprel_hi
	ModTPRelLo = uint8(mc.TPRelLo) // %tprel_lo
	ModLowerHi = uint8(mc.LowerHi) // lui for bits 31:0 of a far address
	ModLowerLo = uint8(mc.LowerLo) // the addi that completes it
	ModUpperHi = uint8(mc.UpperHi) // lui for bits 63:32 of a far address
	ModUpperLo = uint8(mc.UpperLo) // the addi that completes it
)

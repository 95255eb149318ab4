package obj

import (
	"slices"
	"strconv"
)

// Reloc asks the linker to patch the bytes at Offset in its section.
type Reloc struct {
	Offset uint64
	Addend int64
	Symbol SymbolIndex
	Type   RelocType
}

// RelocType is a relocation's number in the psABI, or one of Rivet's own.
type RelocType uint16

// The relocations of the psABI.
const (
	RelocNone            RelocType = 0
	Reloc32              RelocType = 1
	Reloc64              RelocType = 2
	RelocRelative        RelocType = 3
	RelocDTPRel32        RelocType = 8
	RelocDTPRel64        RelocType = 9
	RelocBranch          RelocType = 16
	RelocJAL             RelocType = 17
	RelocCall            RelocType = 18
	RelocCallPLT         RelocType = 19
	RelocGOTHi20         RelocType = 20
	RelocTLSGOTHi20      RelocType = 21
	RelocTLSGDHi20       RelocType = 22
	RelocPCRelHi20       RelocType = 23
	RelocPCRelLo12I      RelocType = 24
	RelocPCRelLo12S      RelocType = 25
	RelocHi20            RelocType = 26
	RelocLo12I           RelocType = 27
	RelocLo12S           RelocType = 28
	RelocTPRelHi20       RelocType = 29
	RelocTPRelLo12I      RelocType = 30
	RelocTPRelLo12S      RelocType = 31
	RelocTPRelAdd        RelocType = 32
	RelocAdd8            RelocType = 33
	RelocAdd16           RelocType = 34
	RelocAdd32           RelocType = 35
	RelocAdd64           RelocType = 36
	RelocSub8            RelocType = 37
	RelocSub16           RelocType = 38
	RelocSub32           RelocType = 39
	RelocSub64           RelocType = 40
	RelocGOT32PCRel      RelocType = 41
	RelocAlign           RelocType = 43
	RelocRVCBranch       RelocType = 44
	RelocRVCJump         RelocType = 45
	RelocRVCLUI          RelocType = 46
	RelocRelax           RelocType = 51
	RelocSub6            RelocType = 52
	RelocSet6            RelocType = 53
	RelocSet8            RelocType = 54
	RelocSet16           RelocType = 55
	RelocSet32           RelocType = 56
	Reloc32PCRel         RelocType = 57
	RelocIRelative       RelocType = 58
	RelocPLT32           RelocType = 59
	RelocSetULEB128      RelocType = 60
	RelocSubULEB128      RelocType = 61
	RelocTLSDescHi20     RelocType = 62
	RelocTLSDescLoadLo12 RelocType = 63
	RelocTLSDescAddLo12  RelocType = 64
	RelocTLSDescCall     RelocType = 65
	RelocVendor          RelocType = 191
)

// Rivet's relocations. In a file each is number 192 and up after an R_RISCV_VENDOR that names the
// symbol "rivet"; Encode adds that marker and Parse removes it.
const (
	RelocLowerHi20  RelocType = rivetRelocs + 192 + iota // %lower_hi: lui for bits 31:0 of a 64-bit address
	RelocLowerLo12I                                      // %lower_lo: the addi that completes it
	RelocUpperHi20                                       // %upper_hi: lui for bits 63:32
	RelocUpperLo12I                                      // %upper_lo: the addi that completes it
	RelocFieldBits                                       // one BitRun of the RelocFieldPCRel that follows
	RelocFieldPCRel                                      // a pc-relative operand of a described instruction
)

const (
	rivetRelocs = 0x100 // keeps Rivet's numbers apart from other vendors'
	vendorName  = "rivet"
)

var relocNames = [...]string{
	RelocNone:            "R_RISCV_NONE",
	Reloc32:              "R_RISCV_32",
	Reloc64:              "R_RISCV_64",
	RelocRelative:        "R_RISCV_RELATIVE",
	RelocDTPRel32:        "R_RISCV_TLS_DTPREL32",
	RelocDTPRel64:        "R_RISCV_TLS_DTPREL64",
	RelocBranch:          "R_RISCV_BRANCH",
	RelocJAL:             "R_RISCV_JAL",
	RelocCall:            "R_RISCV_CALL",
	RelocCallPLT:         "R_RISCV_CALL_PLT",
	RelocGOTHi20:         "R_RISCV_GOT_HI20",
	RelocTLSGOTHi20:      "R_RISCV_TLS_GOT_HI20",
	RelocTLSGDHi20:       "R_RISCV_TLS_GD_HI20",
	RelocPCRelHi20:       "R_RISCV_PCREL_HI20",
	RelocPCRelLo12I:      "R_RISCV_PCREL_LO12_I",
	RelocPCRelLo12S:      "R_RISCV_PCREL_LO12_S",
	RelocHi20:            "R_RISCV_HI20",
	RelocLo12I:           "R_RISCV_LO12_I",
	RelocLo12S:           "R_RISCV_LO12_S",
	RelocTPRelHi20:       "R_RISCV_TPREL_HI20",
	RelocTPRelLo12I:      "R_RISCV_TPREL_LO12_I",
	RelocTPRelLo12S:      "R_RISCV_TPREL_LO12_S",
	RelocTPRelAdd:        "R_RISCV_TPREL_ADD",
	RelocAdd8:            "R_RISCV_ADD8",
	RelocAdd16:           "R_RISCV_ADD16",
	RelocAdd32:           "R_RISCV_ADD32",
	RelocAdd64:           "R_RISCV_ADD64",
	RelocSub8:            "R_RISCV_SUB8",
	RelocSub16:           "R_RISCV_SUB16",
	RelocSub32:           "R_RISCV_SUB32",
	RelocSub64:           "R_RISCV_SUB64",
	RelocGOT32PCRel:      "R_RISCV_GOT32_PCREL",
	RelocAlign:           "R_RISCV_ALIGN",
	RelocRVCBranch:       "R_RISCV_RVC_BRANCH",
	RelocRVCJump:         "R_RISCV_RVC_JUMP",
	RelocRVCLUI:          "R_RISCV_RVC_LUI",
	RelocRelax:           "R_RISCV_RELAX",
	RelocSub6:            "R_RISCV_SUB6",
	RelocSet6:            "R_RISCV_SET6",
	RelocSet8:            "R_RISCV_SET8",
	RelocSet16:           "R_RISCV_SET16",
	RelocSet32:           "R_RISCV_SET32",
	Reloc32PCRel:         "R_RISCV_32_PCREL",
	RelocIRelative:       "R_RISCV_IRELATIVE",
	RelocPLT32:           "R_RISCV_PLT32",
	RelocSetULEB128:      "R_RISCV_SET_ULEB128",
	RelocSubULEB128:      "R_RISCV_SUB_ULEB128",
	RelocTLSDescHi20:     "R_RISCV_TLSDESC_HI20",
	RelocTLSDescLoadLo12: "R_RISCV_TLSDESC_LOAD_LO12",
	RelocTLSDescAddLo12:  "R_RISCV_TLSDESC_ADD_LO12",
	RelocTLSDescCall:     "R_RISCV_TLSDESC_CALL",
	RelocVendor:          "R_RISCV_VENDOR",
	RelocLowerHi20:       "R_RISCV_RIVET_LOWER_HI20",
	RelocLowerLo12I:      "R_RISCV_RIVET_LOWER_LO12_I",
	RelocUpperHi20:       "R_RISCV_RIVET_UPPER_HI20",
	RelocUpperLo12I:      "R_RISCV_RIVET_UPPER_LO12_I",
	RelocFieldBits:       "R_RISCV_RIVET_FIELD_BITS",
	RelocFieldPCRel:      "R_RISCV_RIVET_FIELD_PCREL",
}

func (t RelocType) String() string {
	if int(t) < len(relocNames) && relocNames[t] != "" {
		return relocNames[t]
	}
	return "R_RISCV_" + strconv.Itoa(int(t&^rivetRelocs))
}

// RelocByName returns the relocation that String calls name.
func RelocByName(name string) (RelocType, bool) {
	i := slices.Index(relocNames[:], name)
	return RelocType(i), i >= 0 && name != ""
}

// BitRun places Width bits of a value, starting at its bit From, at bit To of an instruction.
type BitRun struct{ From, To, Width uint8 }

// BitRun returns the run that a RelocFieldBits carries.
func (r Reloc) BitRun() BitRun {
	return BitRun{uint8(r.Addend), uint8(r.Addend >> 8), uint8(r.Addend >> 16)}
}

var standardFields = [...]struct {
	reloc RelocType
	runs  []BitRun
}{
	{RelocBranch, []BitRun{{1, 8, 4}, {5, 25, 6}, {11, 7, 1}, {12, 31, 1}}},
	{RelocJAL, []BitRun{{1, 21, 10}, {11, 20, 1}, {12, 12, 8}, {20, 31, 1}}},
	{RelocRVCBranch, []BitRun{{1, 3, 2}, {3, 10, 2}, {5, 2, 1}, {6, 5, 2}, {8, 12, 1}}},
	{RelocRVCJump, []BitRun{{1, 3, 3}, {4, 11, 1}, {5, 2, 1}, {6, 7, 1}, {7, 6, 1}, {8, 9, 2}, {10, 8, 1}, {11, 12, 1}}},
}

// Field returns where a branch or jump relocation puts its distance, and nil for other types.
func (t RelocType) Field() []BitRun {
	for _, field := range standardFields {
		if field.reloc == t {
			return field.runs
		}
	}
	return nil
}

// AppendPCRel appends the relocations for a signed pc-relative operand whose bits lie as runs says, in
// any order. That is one standard relocation, which other linkers know too, if the psABI has one
// with that layout. The Type of r is ignored.
func AppendPCRel(relocs []Reloc, r Reloc, runs []BitRun) []Reloc {
	places := bitPlaces(runs)
	for _, field := range standardFields {
		if bitPlaces(field.runs) == places {
			r.Type = field.reloc
			return append(relocs, r)
		}
	}
	for _, run := range runs {
		packed := int64(run.From) | int64(run.To)<<8 | int64(run.Width)<<16
		relocs = append(relocs, Reloc{Offset: r.Offset, Addend: packed, Type: RelocFieldBits})
	}
	r.Type = RelocFieldPCRel
	return append(relocs, r)
}

// bitPlaces returns, for each bit of a value, one more than its place in the instruction.
func bitPlaces(runs []BitRun) (places [64]uint8) {
	for _, run := range runs {
		for i := range run.Width {
			places[(run.From+i)%64] = run.To + i + 1
		}
	}
	return places
}

package llvm

import (
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/ir"
)

func (t *topLevel) target() {
	m, isTriple := t.module, t.acceptWord("triple")
	if !isTriple {
		t.expectWord("datalayout")
	}
	t.expect('=')
	at, before := t.pos, m.Layout
	if isTriple {
		m.Triple = t.string()
	} else {
		m.DataLayout = t.string()
	}
	// Either may come first, so both are applied each time.
	t.applyDataLayout(t.applyTriple(at), at)
	if t.started && !m.Layout.Equal(before) {
		t.failAt(at, "the target must be given before all variables and functions")
	}
}

// applyTriple returns the width of pointers that the triple demands, or 0.
func (t *topLevel) applyTriple(at int) (pointerBits int) {
	switch arch, _, _ := strings.Cut(t.module.Triple, "-"); {
	case arch == "riscv32":
		return 32
	case arch == "riscv64":
		return 64
	case arch == "":
	case t.options.AnyTarget:
		t.foreign = true
	default:
		panic(t.errorAt(at, "this IR was made for %s, not for RISC-V", arch).
			Notef("give clang --target=riscv64-unknown-elf or --target=riscv32-unknown-elf").
			Notef("IR that assumes nothing of its target, as a shader's, can be converted by rivet opt -march=ISA"))
	}
	return 0
}

// plainLayout is RISC-V's own, in which all address spaces are alike.
func plainLayout(pointerBits int) ir.Layout {
	layout := ir.LayoutFor(pointerBits)
	layout.FarBits = pointerBits
	return layout
}

// layoutSpec is an item of a data layout, such as "p1:64:32".
type layoutSpec struct {
	letter byte
	number int   // what follows the letter: an address space or a width
	fields []int // what follows that, in bits
}

func (t *topLevel) layoutSpecs(at int) (specs []layoutSpec) {
	for item := range strings.SplitSeq(t.module.DataLayout, "-") {
		if item == "E" {
			t.failAt(at, "big-endian data is not supported")
		}
		if item == "" || strings.IndexByte("pifva", item[0]) < 0 {
			continue // mangling, native widths and the like place no data
		}
		spec := layoutSpec{letter: item[0]}
		for i, field := range strings.Split(strings.TrimLeft(item[1:], "ue"), ":") {
			n, err := strconv.ParseUint(field, 10, 24)
			switch {
			case err != nil && (i > 0 || field != ""):
				t.failAt(at, "%q is not an item of a data layout", item)
			case i == 0:
				spec.number = int(n)
			default:
				spec.fields = append(spec.fields, int(n))
			}
		}
		if needed := 1 + strings.Count(item[:1], "p"); len(spec.fields) < needed || bits.OnesCount(uint(spec.fields[needed-1])) > 1 {
			t.failAt(at, "%q needs an alignment that is a power of two", item)
		}
		specs = append(specs, spec)
	}
	return specs
}

// applyDataLayout gives the module the sizes and alignments that it states. The rest are those of RISC-V.
func (t *topLevel) applyDataLayout(demanded, at int) {
	specs, pointerBits := t.layoutSpecs(at), t.options.XLEN
	switch arch, _, _ := strings.Cut(t.module.Triple, "-"); {
	case demanded != 0:
		pointerBits = demanded
	case t.foreign && (arch == "spir" || strings.HasSuffix(arch, "32")):
		pointerBits = 32
	case t.foreign:
		pointerBits = 64
	}
	for _, spec := range specs {
		if spec.letter != 'p' || spec.number != 0 {
			continue
		}
		switch pointerBits = spec.fields[0]; {
		case pointerBits != 32 && pointerBits != 64:
			t.failAt(at, "pointers must have 32 or 64 bits, not %d", pointerBits)
		case demanded != 0 && pointerBits != demanded:
			t.failAt(at, "the data layout has %d-bit pointers, but the target is %s", pointerBits, t.module.Triple)
		}
	}
	layout := plainLayout(pointerBits)
	stated := ir.LayoutExceptions{PointerBits: map[int]int{}, Align: map[ir.Type]int64{}}
	t.oddPointers = map[int]int{}
	align := func(of ir.Type, bits int) {
		if bytes := int64(max(bits/8, 1)); bytes != layout.Align(of) {
			stated.Align[ir.AlignmentClass(of)] = bytes
		}
	}
	for _, spec := range specs {
		switch width := spec.fields[0]; {
		case spec.letter == 'p' && spec.number > ir.MaxSpace:
		case spec.letter == 'p' && width != 32 && width != 64:
			t.oddPointers[spec.number] = width
		case spec.letter == 'p':
			if spec.number == ir.FarSpace {
				layout.FarBits = width
			} else if width != pointerBits {
				stated.PointerBits[spec.number] = width
			}
			align(ir.Ptr(spec.number, width), spec.fields[1])
		case spec.letter == 'a' && width > 8:
			t.failAt(at, "a least alignment for structures is not supported")
		case spec.number == 0 || spec.number > ir.MaxIntBits:
		case spec.letter == 'i' && spec.number == 128:
			layout.MaxIntAlign = int64(max(width/8, 1))
		case spec.letter == 'i':
			align(ir.Int(spec.number), width)
		case spec.letter == 'f' && slices.Contains([]int{16, 32, 64, 128}, spec.number):
			align(ir.Float(spec.number), width)
		case spec.letter == 'v':
			align(ir.Vector(ir.I1, spec.number, false), width)
		}
	}
	if len(stated.PointerBits) > 0 || len(stated.Align) > 0 {
		layout.Exceptions = &stated
	}
	t.module.Layout = layout
}

// NarrowFarPointer returns an error at the first pointer into address space 1, if the module gives those no more
// bits than others. It is for a target that has a far space, where the user must mean 64 bits.
func NarrowFarPointer(m *ir.Module) *diag.Diagnostic {
	const space = "addrspace(1)"
	if m.Layout.FarBits == 64 || m.Source == nil {
		return nil
	}
	s := scanner{source: m.Source, text: m.Source.Text}
	for from := 0; ; {
		i := strings.Index(s.text[from:], space)
		if i < 0 {
			return nil
		}
		at := from + i
		if from = s.endOfQuoted(from+strings.LastIndexByte(s.text[from:at], '\n')+1, at); from <= at {
			return s.errorAt(at, "a pointer into address space 1 has only %d bits here, so it cannot reach the far space", m.Layout.FarBits).
				Notef("in C or C++, use <rivet_far.h>: clang gives pointers 32 bits in every address space").
				Notef("in IR, add p1:64:32 to the data layout")
		}
	}
}

// sharedArch returns the -march of the extensions that all defined functions may use, or "" if none says.
func sharedArch(m *ir.Module) string {
	var shared map[string]bool
	seen := map[string]bool{"": true}
	for g := range m.Globals() {
		if !g.Defined || seen[g.Features] {
			continue
		}
		seen[g.Features] = true
		own := map[string]bool{}
		for feature := range strings.SplitSeq(g.Features, ",") {
			if name, on := strings.CutPrefix(feature, "+"); on && (shared == nil || shared[name]) {
				own[name] = true
			}
		}
		shared = own
	}
	if shared == nil {
		return ""
	}
	arch := "rv" + strconv.Itoa(m.Layout.PointerBits)
	shared["i"] = !shared["e"]
	for _, letter := range "iemafdqcbv" {
		if shared[string(letter)] {
			arch += string(letter)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		if len(name) > 1 && (name[0] == 'z' || name[0] == 'x') && !strings.Contains(name, "-") {
			arch += "_" + name
		}
	}
	return arch
}

// Retarget makes a module that was read for another target into one for RISC-V. Its calling conventions become C's,
// and what was kept only to be printed is dropped.
func Retarget(m *ir.Module, xlen int) error {
	if m.Foreign == nil {
		return nil
	}
	if m.Layout.PointerBits != xlen {
		return diag.Errorf(diag.Pos{File: m.Source.Name}, "this IR has %d-bit pointers, so it cannot be converted for RV%d", m.Layout.PointerBits, xlen)
	}
	if err := m.LoadAll(); err != nil {
		return err
	}
	m.Foreign, m.Triple, m.Arch = nil, "", ""
	for g := range m.Globals() {
		if g.Sig.Conv, g.Features = ir.ConvC, ""; g.Body != nil {
			g.Body.Sig.Conv = ir.ConvC
			for i := range g.Body.Calls {
				g.Body.Calls[i].Conv = ir.ConvC
			}
		}
	}
	return nil
}

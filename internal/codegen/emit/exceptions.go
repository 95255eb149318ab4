package emit

import (
	"encoding/binary"
	"slices"

	"rivet/internal/binary/mc"
	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// The exception table (LSDA) is the one that GCC's personality routines read: call sites, chains of
// actions, a table of types that counts backwards, and lists of types for filters.

// Types returns the types that a function's landing pads name. The selector of a type, which
// llvm.eh.typeid.for gives, is one more than its index.
func Types(pads []ir.Pad) []ir.Sym {
	var types []ir.Sym
	seen := map[ir.Sym]bool{}
	for _, pad := range pads {
		for _, clause := range pad.Clauses {
			for _, t := range clauseTypes(clause) {
				if !seen[t] {
					seen[t], types = true, append(types, t)
				}
			}
		}
	}
	return types
}

func clauseTypes(c ir.Clause) []ir.Sym {
	if !c.Filter && len(c.Types) == 0 {
		return []ir.Sym{ir.NoSym}
	}
	return c.Types
}

// callSite is a run of code, up to the next one, whose calls all unwind to the same pad or to none.
type callSite struct {
	start mc.Symbol
	pad   mir.Block
}

func hasLandingPad(f *mir.Func) bool {
	return slices.ContainsFunc(f.Layout, func(b mir.Block) bool { return f.Blocks[b].Flags&mir.LandingPad != 0 })
}

func (w *Worker) noteCall(operands []mir.Operand) {
	pad := mir.NoBlock
	for _, o := range operands {
		if o.Kind == mir.KindBlock && w.f.Blocks[o.Ref].Flags&mir.LandingPad != 0 {
			pad = o.Block()
		}
	}
	if pad != w.sites[len(w.sites)-1].pad {
		site := callSite{w.out.NewLabel(), pad}
		w.out.Label(site.start)
		w.sites = append(w.sites, site)
	}
}

const indirectPointer = mc.PointerIndirect | mc.PointerPCRel | mc.PointerSData4

// pointerTo returns a variable that holds the address of a symbol. Through it the read-only tables
// reach symbols of any object.
func (e *Emitter) pointerTo(sym ir.Sym) mc.Symbol {
	target, size := e.module.Global(sym), e.options.Set.XLEN/8
	pointer := ir.Global{
		Name: "DW.ref." + symbolName(target), Kind: ir.GlobalVar, Linkage: ir.Private, Defined: true,
		Align: uint8(1 + size/4), Size: int64(size), Relocs: []ir.Reloc{{Sym: sym, Size: uint8(size)}},
	}
	if !target.Linkage.IsLocal() {
		pointer.Linkage, pointer.Visibility, pointer.Comdat = ir.LinkOnceODR, ir.Hidden, pointer.Name
	}
	return mc.Symbol(e.module.Declare(pointer).Sym)
}

func (w *Worker) announceExceptionTable() mc.Symbol {
	table := w.out.NewLabel()
	w.out.cfi(mc.CFI{Op: mc.CFIPersonality, N: indirectPointer, Symbol: w.pointerTo(w.global.Personality)})
	w.out.cfi(mc.CFI{Op: mc.CFILSDA, N: mc.PointerPCRel | mc.PointerSData4, Symbol: table})
	return table
}

// actionTable builds the chains of actions and the filters.
type actionTable struct {
	selectors       map[ir.Sym]int64
	chains, filters []byte
	known           map[string]uint64
	knownFilters    map[string]int64
}

// action returns one more than the offset of a pad's chain, or zero if the pad only cleans up.
func (t *actionTable) action(pad ir.Pad) uint64 {
	if len(pad.Clauses) == 0 {
		return 0
	}
	var chain []byte
	link := func(selector int64) {
		if len(chain) > 0 {
			chain[len(chain)-1] = 1 // the distance to this record
		}
		chain = append(mc.AppendSLEB128(chain, selector), 0)
	}
	for _, clause := range pad.Clauses {
		if clause.Filter {
			link(t.filter(clause.Types))
		} else {
			link(t.selectors[clauseTypes(clause)[0]])
		}
	}
	if pad.Cleanup {
		link(0)
	}
	if t.known[string(chain)] == 0 {
		t.known[string(chain)] = uint64(len(t.chains)) + 1
		t.chains = append(t.chains, chain...)
	}
	return t.known[string(chain)]
}

func (t *actionTable) filter(types []ir.Sym) int64 {
	var list []byte
	for _, sym := range types {
		list = binary.AppendUvarint(list, uint64(t.selectors[sym]))
	}
	if t.knownFilters[string(list)] == 0 {
		t.knownFilters[string(list)] = -1 - int64(len(t.filters))
		t.filters = append(append(t.filters, list...), 0)
	}
	return t.knownFilters[string(list)]
}

func (w *Worker) writeExceptionTable(label mc.Symbol, pads []ir.Pad, code mc.Range) {
	types := Types(pads)
	table := actionTable{selectors: map[ir.Sym]int64{}, known: map[string]uint64{}, knownFilters: map[string]int64{}}
	for i, t := range types {
		table.selectors[t] = int64(i) + 1
	}
	// Places take four bytes each, not a ULEB128, whose relocations not every linker has.
	actions, sitesSize := make([]uint64, len(w.sites)), 0
	for i, site := range w.sites {
		if site.pad != mir.NoBlock {
			actions[i] = table.action(pads[w.f.Blocks[site.pad].Action])
		}
		sitesSize += 3*4 + ulebSize(actions[i])
	}

	out := w.out
	out.Switch(sectionFor(w.global, ".gcc_except_table", w.options.FunctionSections))
	out.Align(4)
	out.Label(label)
	out.Data(1, mc.Const(mc.PointerOmitted)) // pads count from the function's start
	if len(table.chains) == 0 {
		types = nil
		out.Data(1, mc.Const(mc.PointerOmitted))
	} else {
		out.Data(1, mc.Const(indirectPointer))
		out.ULEB128(mc.Const(int64(1 + ulebSize(uint64(sitesSize)) + sitesSize + len(table.chains) + 4*len(types))))
	}
	out.Data(1, mc.Const(mc.PointerUData4))
	out.ULEB128(mc.Const(int64(sitesSize)))
	for i, site := range w.sites {
		end, pad := code.End, mc.Value{}
		if i+1 < len(w.sites) {
			end = w.sites[i+1].start
		}
		if site.pad != mir.NoBlock {
			pad = mc.Distance(code.Start, blockLabel(site.pad))
		}
		out.Data(4, mc.Distance(code.Start, site.start))
		out.Data(4, mc.Distance(site.start, end))
		out.Data(4, pad)
		out.ULEB128(mc.Const(int64(actions[i])))
	}
	out.Text(string(table.chains))
	for _, t := range slices.Backward(types) {
		if t == ir.NoSym {
			out.Data(4, mc.Const(0))
			continue
		}
		here := out.NewLabel()
		out.Label(here)
		out.Data(4, mc.Distance(here, w.pointerTo(t)))
	}
	out.Text(string(table.filters))
}

func ulebSize(n uint64) int {
	var room [binary.MaxVarintLen64]byte
	return binary.PutUvarint(room[:], n)
}

package riscv

import (
	"slices"
	"strings"

	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/transfer"
)

// firstOwn is where the registers of extensions' own files start. A call may overwrite all of them.
const firstOwn = v0 + isa.MaxRegisters

// ownFile is a register file of an extension's own.
type ownFile struct {
	*isa.RegisterFile
	*transfer.Ways
	class mir.Class
	units mir.RegSet
}

// unitOf returns the register that an operand names by a number.
func unitOf(o *isa.Operand, number int64) mir.Reg { return mir.Reg(o.File.First) + mir.Reg(number) }

// describeOwnFiles gives each file a class, and a narrower one for each operand that cannot be all of it.
func (t *Target) describeOwnFiles() {
	for _, file := range t.set.OwnFiles() {
		own := ownFile{file, transfer.OfFile(t.set, file), mir.Class(len(t.machine.Classes)), mir.Span(mir.Reg(file.First), file.Count)}
		free := own.units
		for _, in := range t.set.Instrs {
			if !in.Ext.Custom() {
				continue
			}
			// A register that some behaviour reaches by number holds whatever the program leaves there.
			for _, r := range slices.Concat(in.Summary().FixedRead, in.Summary().FixedWritten) {
				if r.File == file {
					free.Remove(mir.Reg(file.First + r.Number))
				}
			}
		}
		size := int32(transfer.Piece{Bits: file.Bits}.Bytes())
		t.machine.Classes = append(t.machine.Classes, mir.ClassInfo{
			Name: file.Name, Order: slices.Collect(free.All()), Unit: own.class, SpillSize: size, SpillAlign: size,
		})
		t.ownFiles, t.clobbered = append(t.ownFiles, own), t.clobbered.Union(own.units)
		for _, in := range t.set.Instrs {
			for i, o := range in.Operands {
				if o.File == file {
					t.restrict(own.class, in.Registers(i))
				}
			}
		}
	}
}

// ownFileOf returns the file of a register from firstOwn up.
func (t *Target) ownFileOf(r mir.Reg) *ownFile {
	return &t.ownFiles[slices.IndexFunc(t.ownFiles, func(file ownFile) bool { return file.units.Has(r) })]
}

// numberOf returns a register's number within its file.
func (t *Target) numberOf(r mir.Reg) int {
	if r >= firstOwn {
		return int(r) - t.ownFileOf(r).First
	}
	return int(r) % isa.MaxRegisters
}

func (t *Target) nameOf(r mir.Reg) string {
	if r >= firstOwn {
		return t.ownFileOf(r).Names[t.numberOf(r)]
	}
	return registerName(r)
}

// ownRegistersIn returns all the registers of each file that some inline assembly seems to name. No front end
// knows them, so they cannot be listed as clobbers.
func (t *Target) ownRegistersIn(text string) (set mir.RegSet) {
	for _, file := range t.ownFiles {
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(c rune) bool { return c != '_' && (c < 'a' || c > 'z') && (c < '0' || c > '9') }) {
			if _, ok := file.Number(word); ok || word == file.Name {
				set = set.Union(file.units)
			}
		}
	}
	return set
}

// movesOwnRegisters reports whether the function may have to copy, spill or save a register of an extension's own.
func (w *Backend) movesOwnRegisters() bool {
	if len(w.ownFiles) == 0 || w.global.Interrupt != "" {
		return len(w.ownFiles) > 0
	}
	for i := range w.code.NumVirtual() {
		if w.machine.Classes[w.code.ClassOf(mir.FirstVirtual+mir.Reg(i))].Unit >= w.ownFiles[0].class {
			return true
		}
	}
	return false
}

// reserveOwnScratch sets aside a pair of integer registers for those moves, if it finds one that suits them all.
func (w *Backend) reserveOwnScratch(taken *mir.RegSet) {
	for _, first := range transfer.ScratchPairs {
		pair := mir.Span(mir.Reg(first), 2)
		suits := int(first) < w.set.NumX() && taken.Intersect(pair).Empty()
		for _, file := range w.ownFiles {
			for _, m := range slices.Concat(file.Read, file.Write) {
				_, ok := m.Through(first)
				suits = suits && ok
			}
		}
		if suits {
			*taken, w.code.Reserved = taken.Union(pair), w.code.Reserved.Union(pair)
			return
		}
	}
}

// ownScratch returns the first of that pair, or zero.
func (w *Backend) ownScratch() mir.Reg {
	spare := w.code.Reserved.Without(w.reserved).Without(mir.SetOf(w.frame.scratch, w.frame.second))
	for _, first := range transfer.ScratchPairs {
		if mir.Span(mir.Reg(first), 2).Without(spare).Empty() {
			return mir.Reg(first)
		}
	}
	return zero
}

// LowerOwnMoves turns the allocator's copies, spills and reloads of extensions' own registers into described moves.
func (w *Backend) LowerOwnMoves() error {
	if !w.movesOwnRegisters() {
		return nil
	}
	code, between := w.code, map[*ownFile]mir.Operand{}
	if w.global.Interrupt != "" && w.global.Attrs&ir.FuncNaked == 0 {
		w.saveOwnRegisters()
	}
	for _, block := range code.Layout {
		for i := range code.In(block) {
			op := code.Insts[i].Op
			if op != mir.Copy && op != mir.Spill && op != mir.Reload || code.Operands(i)[0].Reg() < firstOwn {
				continue
			}
			b, first, second := code.Before(i), code.Operands(i)[0].Reg(), code.Operands(i)[1]
			file, done := w.ownFileOf(first), false
			switch {
			case op == mir.Spill:
				done = w.storeOwn(b, first, second)
			case op == mir.Reload:
				done = w.loadOwn(b, first, second)
			case file.Copy != nil:
				done = w.emitMove(b, file.Copy, first, second.Reg(), second)
			default:
				if _, made := between[file]; !made {
					between[file] = w.ownSlot(file)
				}
				done = w.storeOwn(b, second.Reg(), between[file]) && w.loadOwn(b, first, between[file])
			}
			if !done {
				return w.f.Errorf(ir.None, "a value in %s must be kept elsewhere here, and no instructions can do that", file.Name).
					Notef("it is alive across a call, in an interrupt handler or beside more values than the file holds").
					Notef("describe a load and a store, or moves to and from any integer registers")
			}
			code.Remove(i)
		}
	}
	return nil
}

func (w *Backend) ownSlot(file *ownFile) mir.Operand {
	class := &w.machine.Classes[file.class]
	return mir.InSlot(w.code.NewSlot(mir.SlotData{Kind: mir.SpillSlot, Size: int64(class.SpillSize), Align: class.SpillAlign}), 0)
}

// saveOwnRegisters has an interrupt handler keep those that it or its callees may write.
func (w *Backend) saveOwnRegisters() {
	code := w.code
	var written mir.RegSet
	var returns []mir.Inst
	for _, block := range code.Layout {
		for i := range code.In(block) {
			if written = written.Union(code.Clobbers(i)); code.Insts[i].Is(leaves) {
				returns = append(returns, i)
			}
		}
	}
	for r := range written.Union(code.Written).Intersect(mir.Span(firstOwn, isa.MaxRegisters)).All() {
		file := w.ownFileOf(r)
		slot := w.ownSlot(file)
		code.Before(code.Blocks[code.Layout[0]].First).Emit(mir.Spill, mir.Use(r).In(file.class), slot)
		for _, ret := range returns {
			code.Before(ret).Emit(mir.Reload, mir.Def(r).In(file.class), slot)
		}
	}
}

func (w *Backend) storeOwn(b mir.Builder, r mir.Reg, slot mir.Operand) bool {
	file := w.ownFileOf(r)
	return w.emitMoves(b, file.Store, file.Read, r, slot)
}

func (w *Backend) loadOwn(b mir.Builder, r mir.Reg, slot mir.Operand) bool {
	file := w.ownFileOf(r)
	return w.emitMoves(b, file.Load, file.Write, r, slot)
}

// emitMoves takes the one instruction that reaches memory, if there is one, and else goes through integer registers.
func (w *Backend) emitMoves(b mir.Builder, whole *transfer.Move, parts []transfer.Move, r mir.Reg, slot mir.Operand) bool {
	if whole != nil && w.emitMove(b, whole, r, mir.NoReg, slot) {
		return true
	}
	return parts != nil && !slices.ContainsFunc(parts, func(m transfer.Move) bool { return !w.emitMove(b, &m, r, mir.NoReg, slot) })
}

// emitMove adds a move of register r with the accesses to a slot that go with it, or a copy from another register.
func (w *Backend) emitMove(b mir.Builder, m *transfer.Move, r, from mir.Reg, slot mir.Operand) bool {
	scratch := w.ownScratch()
	values, ok := m.Through(int64(scratch))
	if !ok || scratch == zero && from == mir.NoReg {
		return false
	}
	s, class := m.Instr.Summary(), w.ownFileOf(r).class
	var operands, further []mir.Operand
	for i, o := range m.Instr.Operands {
		if !o.Kind.IsRegister() {
			operands = append(operands, mir.Imm(values[i]))
			continue
		}
		unit, in := mir.Reg(values[i]), classX
		if o.Kind == isa.OwnReg {
			if unit, in = r, class; i == m.Source {
				unit = from
			}
		}
		read, written := s.Access(i)
		access := mir.Use
		if written {
			access = mir.Def
			w.code.Written = w.code.Written.Union(mir.Span(unit, o.Span()))
		}
		operands = append(operands, access(unit).In(in))
		if o.Pair {
			further = append(further, access(unit+1).In(in))
		}
		if read && written {
			further = append(further, mir.Use(unit).In(in))
		}
	}
	accessPieces := func(stem string, flags mir.Flags, access func(mir.Reg) mir.Operand) {
		for _, p := range m.Pieces {
			unit, place := mir.Reg(values[p.Operand])+mir.Reg(p.Half), mir.InSlot(slot.Slot(), int64(p.Low/8))
			w.code.Written.Add(unit)
			b.EmitWith(w.named(stem+p.SizeLetter()), flags, access(unit).In(classX), place, mir.Use(sp))
		}
	}
	var flags mir.Flags
	switch {
	case s.Loads || s.Stores:
		if flags = mir.Loads; s.Stores {
			flags = mir.Stores
		}
		w.code.Written.Add(scratch)
		b.Emit(w.ops.addi, mir.Def(scratch).In(classX), mir.Use(sp), slot)
	case s.Written>>m.Own&1 != 0:
		accessPieces("l", mir.Loads, mir.Def)
	}
	b.EmitWith(opcode(m.Instr), flags, append(operands, further...)...)
	if s.Written>>m.Own&1 == 0 {
		accessPieces("s", mir.Stores, mir.Use)
	}
	return true
}

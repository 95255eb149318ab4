package opt

import (
	"math/bits"
	"slices"

	"rivet/internal/ir"
)

// ProtectStack does what -fstack-protector asks of a function with stack objects: it copies
// __stack_chk_guard into the frame, and calls __stack_chk_fail if the copy differs on return.
// The copy is the one object flagged Volatile, and belongs above the others.
func ProtectStack(f *ir.Func) {
	always := f.Module.Global(f.Sym).Attrs&ir.FuncStackProtectAlways != 0
	if !always && !slices.ContainsFunc(f.Insts, func(in ir.Inst) bool { return in.Op == ir.OpAlloca }) {
		return
	}
	m := f.Module
	pointer := m.Layout.Ptr(0)
	word, size := pointer.AsInt(), ir.StoreSize(pointer)
	access := ir.Inst{Op: ir.OpLoad, Type: word, Flags: ir.Volatile, Align: uint8(bits.TrailingZeros64(uint64(size)))}
	guard := f.Address(pointer, m.Declare(ir.Global{Name: "__stack_chk_guard", Kind: ir.GlobalVar}).Sym, 0)
	handler := f.Address(pointer, m.Declare(ir.Global{Name: "__stack_chk_fail"}).Sym, 0)

	b := f.Before(f.Blocks[ir.Entry].First)
	canary := b.Alloca(pointer, size, access.Align)
	f.Inst(canary).Flags = ir.Volatile
	b.Emit(ir.Inst{Op: ir.OpStore, Flags: ir.Volatile, Align: access.Align}, canary, b.Emit(access, guard))

	smashed := f.NewBlock()
	b.MoveTo(smashed)
	b.Call(ir.Signature{}, handler)
	b.Op(ir.OpUnreachable, ir.Void)
	for block := range smashed {
		leaving := f.Terminator(block)
		if f.Op(leaving) != ir.OpRet {
			continue
		}
		if call := LastAction(f, leaving); f.Inst(call).Has(ir.MustTail) {
			leaving = call
		}
		b = f.Before(leaving)
		rest := f.SplitBefore(leaving)
		b.MoveTo(block)
		b.Br(b.Cmp(ir.EQ, b.Emit(access, canary), b.Emit(access, guard)), rest, smashed)
	}
}

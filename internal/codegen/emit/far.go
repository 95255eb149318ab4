package emit

import (
	"strings"

	"rivet/internal/binary/mc"
	"rivet/internal/codegen/mir"
	"rivet/internal/isa"
)

// An assembler stretches a branch as far as jal reaches, but has no register with which to go further.
// So in a function that has a scratch register, jumps that might be longer are spelt out here.

// jalReach leaves a margin for the branch's own expansion.
const jalReach = 1<<20 - 64

// sizeBound returns the most bytes that an instruction can become.
func (w *Worker) sizeBound(d *mir.InstData, operands []mir.Operand) int64 {
	const longest, farBranch, constant = 8, 20, 32
	switch {
	case d.Op == InlineAsm:
		text := w.f.Texts[operands[0].Ref]
		return constant * int64(1+strings.Count(text, "\n")+strings.Count(text, ";"))
	case d.Op == LoadImmediate:
		return constant
	case d.Op == Address || d.Is(mir.Terminator):
		return farBranch
	case d.Op >= FirstDescribed:
		return int64(w.options.Set.Instrs[d.Op-FirstDescribed].Length)
	}
	return longest
}

func (w *Worker) estimateOffsets() {
	f := w.f
	if w.frame.Scratch == 0 {
		return
	}
	w.offsets = append(w.offsets[:0], make([]int64, len(f.Blocks))...)
	var offset int64
	for _, b := range f.Layout {
		if align := f.Blocks[b].Align; align > 1 {
			offset += 1 << align
		}
		w.offsets[b] = offset
		for i := range f.In(b) {
			offset += w.sizeBound(&f.Insts[i], f.Operands(i))
		}
	}
}

func (w *Worker) isFar(target mir.Block) bool {
	return w.frame.Scratch != 0 && max(w.offsets[target]-w.offset, w.offset-w.offsets[target]) > jalReach
}

// farBranch sends a branch to a long jump that stands just after it.
func (w *Worker) farBranch(d *mir.InstData, in *isa.Instr, operand int, target mir.Block) {
	taken, next := w.out.NewLabel(), w.out.NewLabel()
	w.symbolic(d, in, operand, mc.Plain, mc.Address(taken))
	w.jump(d, next)
	w.out.Label(taken)
	w.out.call(zero, int64(w.frame.Scratch), mc.Address(blockLabel(target)))
	w.out.Label(next)
}

package mir

// Builder inserts instructions at a place in a function. It is a small value,
// and building allocates nothing once the function's arrays have grown.
type Builder struct {
	F     *Func
	Block Block
	// Before is the instruction that new ones precede; NoInst appends.
	Before Inst
	// Line is given to new instructions.
	Line uint32
}

// AtEnd returns a builder that appends to b.
func (f *Func) AtEnd(b Block) Builder { return Builder{F: f, Block: b} }

// AtStart returns a builder that inserts before all that is now in b.
func (f *Func) AtStart(b Block) Builder { return Builder{F: f, Block: b, Before: f.Blocks[b].First} }

// BeforeTerminators returns a builder that inserts before what ends b.
func (f *Func) BeforeTerminators(b Block) Builder {
	if i := f.FirstTerminator(b); i != NoInst {
		return f.Before(i)
	}
	return f.AtEnd(b)
}

// Before returns a builder that inserts before i, with its line.
func (f *Func) Before(i Inst) Builder {
	d := &f.Insts[i]
	return Builder{F: f, Block: d.Block, Before: i, Line: d.Line}
}

// After returns a builder that inserts after i, with its line.
func (f *Func) After(i Inst) Builder {
	d := &f.Insts[i]
	return Builder{F: f, Block: d.Block, Before: d.Next, Line: d.Line}
}

// Emit inserts an instruction without flags.
func (b Builder) Emit(op Op, operands ...Operand) Inst { return b.EmitWith(op, 0, operands...) }

// EmitWith inserts an instruction with flags.
func (b Builder) EmitWith(op Op, flags Flags, operands ...Operand) Inst {
	i := b.F.NewInst(op, flags, operands...)
	b.F.Insts[i].Line = b.Line
	b.F.Place(i, b.Block, b.Before)
	return i
}

// Copy inserts a copy.
func (b Builder) Copy(dst, src Reg) Inst { return b.Emit(Copy, Def(dst), Use(src)) }

// Jump inserts an unconditional jump.
func (b Builder) Jump(to Block) Inst { return b.EmitWith(Jump, Terminator, To(to)) }

// Phi inserts a phi with room for so many predecessors; see [Func.SetPhiInput].
func (b Builder) Phi(dst Reg, preds int) Inst {
	i := b.Emit(Phi, Def(dst))
	for range preds {
		b.F.AddOperands(i, Use(NoReg), To(NoBlock))
	}
	return i
}

// SetPhiInput sets the nth input of a phi. Inputs left unset are ignored, as
// are repeats and those from blocks that are not predecessors.
func (f *Func) SetPhiInput(phi Inst, n int, src Reg, from Block) {
	operands := f.Operands(phi)
	operands[1+2*n], operands[2+2*n] = Use(src), To(from)
}

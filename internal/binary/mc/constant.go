package mc

import (
	"rivet/internal/binary/li"
	"rivet/internal/isa"
)

// Constants builds constants in registers with the instructions of one set.
type Constants struct {
	target li.Target
	instrs [li.NumOps]*isa.Instr
}

// NewConstants returns the builder for an encoder.
func NewConstants(e *Encoder) *Constants {
	c := &Constants{}
	for op := range li.NumOps {
		c.instrs[op] = e.Set.Instr(op.Mnemonic())
	}
	usable := func(ops ...li.Op) bool {
		for _, op := range ops {
			if in := c.instrs[op]; in == nil || in.Ext.Custom() || e.Compiled && in.Avoided {
				return false
			}
		}
		return true
	}
	c.target = li.Target{
		RV64:  e.Set.XLEN == 64,
		Zba:   usable(li.SlliUW, li.AddUW, li.Sh1Add, li.Sh2Add, li.Sh3Add),
		Zbb:   usable(li.Rori) && e.Set.Has("zbb"),
		Zbs:   usable(li.Bseti, li.Bclri),
		Zbkb:  usable(li.Pack),
		Plain: !usable(li.Srli, li.Xori),
	}
	return c
}

// Load passes to add each instruction of a sequence that leaves n in the register rd.
func (c *Constants) Load(rd, n int64, add func(*isa.Instr, isa.Values)) {
	sequence, source := c.target.For(n), int64(0)
	for _, step := range sequence.Steps() {
		values := isa.Values{rd, source, int64(step.Imm)}
		switch step.Op {
		case li.Lui:
			values = isa.Values{rd, int64(step.Imm)}
		case li.Sh1Add, li.Sh2Add, li.Sh3Add, li.Pack:
			values[2] = source
		}
		add(c.instrs[step.Op], values)
		source = rd
	}
}

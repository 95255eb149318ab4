package ir

import (
	"fmt"
	"slices"

	"rivet/internal/base/reuse"
)

// Verifier checks that a function is well formed: its blocks, the types of its operands, its phis, and that each
// definition dominates its uses. The zero value is ready, and reuses its memory from one function to the next.
type Verifier struct {
	f     *Func
	cfg   CFG
	place []int32 // by value: its position in its block, from 1; 0 if it has not been passed yet
	marks []Value // by block: the last phi of which it is a predecessor, negated once that phi has named it
	cases []int64
}

// Verify returns the first fault in f, as an error at the line of input that it came from.
func Verify(f *Func) error { return new(Verifier).Check(f) }

// Check is Verify. Blocks that the entry does not lead to are not checked.
func (c *Verifier) Check(f *Func) error {
	if err := c.analyse(f); err != nil {
		return err
	}
	return c.checkBlocks()
}

// CheckInput is Check for a function from outside, whose unreachable blocks it first removes: they are exempt from
// dominance, and later passes need not be ready for that.
func (c *Verifier) CheckInput(f *Func) error {
	if err := c.analyse(f); err != nil {
		return err
	}
	c.cfg.RemoveUnreachable(f)
	return c.checkBlocks()
}

func (c *Verifier) analyse(f *Func) error {
	c.f = f
	for b := range Block(len(f.Blocks)) {
		for _, succ := range f.Succs(b) {
			switch {
			case succ == Entry:
				return f.Errorf(f.Terminator(b), "nothing may branch to the entry block")
			case succ < 0 || int(succ) >= len(f.Blocks):
				return f.Errorf(f.Terminator(b), "b%d branches to b%d, which does not exist", b, succ)
			}
		}
	}
	c.cfg.Compute(f)
	return nil
}

func (c *Verifier) checkBlocks() error {
	f := c.f
	c.place, c.marks = reuse.Zeroed(c.place, len(f.Insts)), reuse.Zeroed(c.marks, len(f.Blocks))
	for _, b := range c.cfg.Order {
		if !f.Op(f.Terminator(b)).IsTerminator() {
			return f.Errorf(f.Terminator(b), "b%d has no terminator", b)
		}
		prev, place := None, int32(0)
		for v := f.Blocks[b].First; v != None; prev, v = v, f.Insts[v].Next {
			if fault := c.checkInst(v, prev, b); fault != "" {
				d := f.Errorf(v, "%s", fault)
				if d.Excerpt == "" {
					d.Notef("at %s", f.Describe(v))
				}
				return d
			}
			place++
			c.place[v] = place
		}
	}
	return nil
}

func (c *Verifier) checkInst(v, prev Value, b Block) string {
	f := c.f
	in := f.Inst(v)
	switch {
	case in.Block != b || in.Prev != prev || c.place[v] != 0 || (in.Next == None) != (v == f.Blocks[b].Last):
		return fmt.Sprintf("the list of instructions of b%d is broken", b)
	case in.Op.Class() == ClassRemoved, in.Op == OpParam, in.Op.IsConstant():
		return fmt.Sprintf("%s cannot stand in a block", in.Op)
	case in.Op.IsTerminator() && in.Next != None:
		return "a terminator must be the last instruction of its block"
	case in.Op == OpPhi:
		if prev != None && f.Op(prev) != OpPhi {
			return "a phi must come before all other instructions of its block"
		}
		return c.checkPhi(v, b)
	case in.Op == OpLandingPad && prev != None && f.Op(prev) != OpPhi:
		return "a landingpad must come first in its block, after the phis"
	}
	args := f.Args(v)
	for _, arg := range args {
		def := f.Inst(arg)
		if def.Block == b && c.place[arg] != 0 {
			continue
		}
		if def.Block == b {
			return c.notDominated(arg)
		}
		if fault := c.checkAvailable(arg, b); fault != "" {
			return fault
		}
	}
	if in.Op.IsTerminator() {
		return c.checkTerminator(v, args)
	}
	return checkTypes(f, in, args)
}

// checkAvailable checks that v can be used at the end of b.
func (c *Verifier) checkAvailable(v Value, b Block) string {
	def := c.f.Inst(v)
	switch {
	case def.Block != NoBlock:
		if !c.cfg.Reachable(def.Block) || !c.cfg.Dominates(def.Block, b) {
			return c.notDominated(v)
		}
	case def.Op == OpBuild:
		for _, member := range c.f.Args(v) {
			if in := c.f.Inst(member); !in.Op.IsConstant() && (in.Op != OpBuild || in.Block != NoBlock) {
				return "an operand lies in no block, and is not a constant"
			}
		}
	case def.Op == OpInvalid && v != None:
		return "this uses a value that has been removed"
	case def.Op != OpParam && !def.Op.IsConstant():
		return c.notDominated(v)
	}
	return ""
}

func (c *Verifier) notDominated(v Value) string {
	if line := c.f.Inst(v).Line; line != 0 {
		return fmt.Sprintf("this uses the value defined at line %d, which is not computed first on every path to here", line)
	}
	return "this uses a value that is not computed first on every path to here"
}

func (c *Verifier) checkPhi(phi Value, b Block) string {
	f := c.f
	preds, incoming, args := c.cfg.Preds(b), f.Incoming(phi), f.Args(phi)
	if len(incoming) != len(args) || b == Entry {
		return "this phi does not fit the predecessors of its block"
	}
	for _, pred := range preds {
		c.marks[pred] = phi
	}
	named := 0
	for i, from := range incoming {
		if from >= 0 && int(from) < len(f.Blocks) && !c.cfg.Reachable(from) {
			continue
		}
		if from < 0 || int(from) >= len(f.Blocks) || c.marks[from] != phi {
			return "this phi names a block that is not a predecessor, or names one twice"
		}
		c.marks[from] = -phi
		named++
		if !alike(f.Type(args[i]), f.Type(phi)) {
			return fmt.Sprintf("a phi of type %s has an operand of type %s", f.Type(phi), f.Type(args[i]))
		}
		if fault := c.checkAvailable(args[i], from); fault != "" {
			return fault
		}
	}
	if named != len(preds) {
		return fmt.Sprintf("this phi has values for %d predecessors, but its block has %d", named, len(preds))
	}
	return ""
}

func (c *Verifier) checkTerminator(v Value, args []Value) string {
	f := c.f
	in := f.Inst(v)
	succs := f.Succs(in.Block)
	for i, succ := range succs {
		first := f.Blocks[succ].First
		if len(f.Pads) > 0 {
			for f.Op(first) == OpPhi {
				first = f.Insts[first].Next
			}
		}
		if unwinds := in.Op == OpTry && i == 1; unwinds != (f.Op(first) == OpLandingPad) {
			return "a landing pad must be the target of every unwind edge, and of no other"
		}
	}
	ok := true
	switch in.Op {
	case OpJump:
		ok = len(args) == 0 && len(succs) == 1
	case OpBr:
		ok = len(args) == 1 && len(succs) == 2 && f.Type(args[0]).IsInt()
	case OpBrCmp:
		ok = len(args) == 2 && len(succs) == 2
	case OpSwitch:
		if ok = len(args) > 0 && len(succs) == len(args) && f.Type(args[0]).IsInt(); ok {
			return c.checkCases(args)
		}
	case OpIndirectBr, OpResume:
		ok = len(args) >= 1
	case OpTry:
		ok = len(succs) == 2 && len(c.cfg.Preds(succs[0])) == 1
	case OpAsmGoto:
		ok = len(succs) >= 1
	}
	if !ok {
		return fmt.Sprintf("the operands or successors of this %s do not fit it", in.Op)
	}
	return ""
}

func (c *Verifier) checkCases(args []Value) string {
	c.cases = c.cases[:0]
	for _, key := range args[1:] {
		switch in := c.f.Inst(key); {
		case in.Op != OpConst && in.Op != OpWideConst, in.Type != c.f.Type(args[0]):
			return "the cases of a switch must be constants of the type of its value"
		case in.Op == OpConst:
			c.cases = append(c.cases, in.Aux)
		}
	}
	slices.Sort(c.cases)
	for i := 1; i < len(c.cases); i++ {
		if c.cases[i] == c.cases[i-1] {
			return fmt.Sprintf("this switch has the case %d twice", c.cases[i])
		}
	}
	return ""
}

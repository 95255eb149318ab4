package mir

import (
	"fmt"
	"slices"

	"rivet/internal/base/graph"
)

// Stage says which rules a function must keep.
type Stage uint8

const (
	// Virtual is before register allocation.
	Virtual Stage = iota
	// Allocated has only physical registers. Nothing falls through yet.
	Allocated
	// Final has its blocks in their last order, and each may fall through to the next.
	Final
)

// Verify checks all that the package's comments promise of a function at a stage.
func Verify(f *Func, stage Stage) error {
	v := verifier{Func: f, stage: stage, position: make([]int, len(f.Insts))}
	for _, b := range f.Layout {
		v.checkList(b)
	}
	if v.err != nil {
		return v.err // the rest follows the lists
	}
	listed := make([]bool, len(f.Blocks))
	for _, b := range f.Layout {
		listed[b] = true
	}
	for _, b := range f.Layout {
		for i := range f.In(b) {
			v.checkPlace(i)
			v.checkOperands(i, listed)
			v.checkFlags(i)
		}
	}
	if v.err == nil && stage == Virtual {
		v.checkDefinitions()
	}
	return v.err
}

type verifier struct {
	*Func
	stage    Stage
	position []int // of each instruction in its block, from 1
	err      error
}

func (v *verifier) failf(i Inst, format string, args ...any) {
	if v.err == nil {
		v.err = fmt.Errorf("faulty machine IR in %s: \"%s\" %s", v.Name, v.InstString(i), fmt.Sprintf(format, args...))
	}
}

func (v *verifier) checkList(b Block) {
	previous := NoInst
	for i, n := v.Blocks[b].First, 1; i != NoInst && v.err == nil; i, n = v.Insts[i].Next, n+1 {
		d := &v.Insts[i]
		if v.position[i] != 0 || d.Block != b || d.Prev != previous || d.Next == NoInst && v.Blocks[b].Last != i {
			v.failf(i, "is not linked into b%d once", b)
		}
		previous, v.position[i] = i, n
	}
}

func (v *verifier) leadsOn(i Inst) bool {
	return slices.ContainsFunc(v.Operands(i), func(o Operand) bool { return o.Kind == KindBlock })
}

// checkPlace checks where an instruction stands in its block.
func (v *verifier) checkPlace(i Inst) {
	d := &v.Insts[i]
	afterPhis := d.Prev == NoInst || v.Insts[d.Prev].Op == Phi
	switch {
	case v.stage != Virtual && slices.Contains([]Op{Phi, Incoming, Undef, Extract, Insert}, d.Op):
		v.failf(i, "is left after allocation")
	case (d.Op == Phi || d.Op == Incoming) && !afterPhis:
		v.failf(i, "is not at the start of its block")
	case !d.Is(Terminator) || !v.leadsOn(i):
		// A note for the unwinder may follow a return.
	case d.Next != NoInst && !v.Insts[d.Next].Is(Terminator):
		v.failf(d.Next, "follows a terminator")
	case d.Op == Jump && d.Next != NoInst:
		v.failf(d.Next, "follows a jump")
	case d.Op != Jump && d.Next == NoInst && v.stage != Final:
		v.failf(i, "falls through before blocks have their order")
	}
}

func (v *verifier) checkOperands(i Inst, listed []bool) {
	d, operands := &v.Insts[i], v.Operands(i)
	checkTarget := func(b Block) {
		if d.Is(Terminator) && (b < 0 || int(b) >= len(listed) || !listed[b] || b == v.Layout[0]) {
			v.failf(i, "leads to the entry, or to a block that is not in the layout")
		}
	}
	for _, o := range operands {
		switch o.Kind {
		case KindBlock:
			checkTarget(o.Block())
		case KindTable:
			for _, b := range v.Tables[o.Ref] {
				checkTarget(b)
			}
		case KindSlot:
			if int(o.Ref) >= len(v.Slots) {
				v.failf(i, "names a slot that is not there")
			}
		}
		if use, tied := o.TiedTo(); tied && (use >= len(operands) || !operands[use].IsUse()) {
			v.failf(i, "ties a definition to what is no use")
		} else if tied && v.stage != Virtual && operands[use].Ref != o.Ref {
			v.failf(i, "has tied operands in different registers")
		}
		switch {
		case !o.IsVirtual():
		case v.stage != Virtual:
			v.failf(i, "has a virtual register after allocation")
		case o.Reg().Index() >= v.NumVirtual():
			v.failf(i, "names a register that was never made")
		case o.IsUse() && d.Is(Remat):
			v.failf(i, "may be repeated anywhere, yet reads a virtual register")
		}
	}
	if d.Is(Remat) && d.Is(WritesFlags|Stores|SideEffects) {
		v.failf(i, "may be repeated anywhere, yet has an effect")
	}
}

// checkFlags checks that the flags of a compare reach a user.
func (v *verifier) checkFlags(i Inst) {
	d := &v.Insts[i]
	if next := v.Insts[d.Next].Op; d.Is(Glued) && (next == Copy || next == Spill || next == Reload) {
		v.failf(d.Next, "comes between a compare and its user")
	}
	if !d.Is(Compare) {
		return
	}
	for j := d.Next; j != NoInst && !v.Insts[j].Is(ReadsFlags); j = v.Insts[j].Next {
		if v.Insts[j].Is(WritesFlags) {
			v.failf(j, "overwrites the flags of a compare before they are read")
		}
	}
}

// checkDefinitions checks that each virtual register is defined, and if only once, on every path to each use.
func (v *verifier) checkDefinitions() {
	const several Inst = -1
	definitions := make([]Inst, v.NumVirtual())
	for _, b := range v.Layout {
		for i := range v.In(b) {
			for _, o := range v.Operands(i) {
				if !o.IsVirtual() || !o.IsDef() {
					continue
				}
				if def := &definitions[o.Reg().Index()]; *def == NoInst {
					*def = i
				} else {
					*def = several
				}
			}
		}
	}
	var edges Graph
	var tree graph.Graph[Block]
	edges.Build(v.Func)
	tree.Search(len(v.Blocks), v.Layout[0], edges.Succs)
	tree.FindDominators()
	for _, b := range tree.Order {
		for i := range v.In(b) {
			operands := v.Operands(i)
			for n, o := range operands {
				if !o.IsVirtual() || !o.IsUse() || definitions[o.Reg().Index()] == several {
					continue
				}
				// A phi reads each input at the end of its predecessor.
				def, from, at := definitions[o.Reg().Index()], b, v.position[i]
				if v.Insts[i].Op == Phi {
					if from, at = operands[n+1].Block(), len(v.Insts); from == NoBlock || !tree.Reachable(from) {
						continue
					}
				}
				home := v.Insts[def].Block
				if def == NoInst || !tree.Reachable(home) || !tree.Dominates(home, from) || home == from && v.position[def] >= at {
					v.failf(i, "reads %%%d, which is not defined before it", o.Reg().Index())
				}
			}
		}
	}
}

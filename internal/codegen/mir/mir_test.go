package mir

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	opAdd = FirstTarget + iota
	opCompare
	opPick
	opBranch
	opReturn
)

var machine = &Machine{
	Classes: []ClassInfo{1: {Name: "r", Order: []Reg{1, 2, 3}, Unit: 1, SpillSize: 4, SpillAlign: 4}},
	RegName: func(r Reg) string { return fmt.Sprint("r", r) },
	OpName:  func(op Op) string { return []string{"add", "cmp", "pick", "branch", "return"}[op-FirstTarget] },
}

// sample is a valid function with a loop, a phi and a use of flags.
type sample struct {
	Func
	entry, loop, exit              Block
	phi, add, compare, pick, leave Inst
	counter, next                  Reg
}

func newSample() *sample {
	s := new(sample)
	s.Reset("f", machine)
	s.entry, s.loop, s.exit = s.NewBlock(1), s.NewBlock(8), s.NewBlock(1)
	start, chosen := s.NewReg(1), s.NewReg(1)
	s.counter, s.next = s.NewReg(1), s.NewReg(1)
	b := s.AtEnd(s.entry)
	b.Emit(Incoming, Def(start).Fixed(1))
	b.Jump(s.loop)
	b = s.AtEnd(s.loop)
	s.phi = b.Phi(s.counter, 2)
	s.SetPhiInput(s.phi, 0, start, s.entry)
	s.SetPhiInput(s.phi, 1, s.next, s.loop)
	s.add = b.EmitWith(opAdd, Loads, Def(s.next), Use(s.counter), Imm(1))
	s.compare = b.EmitWith(opCompare, Compare|Glued|WritesFlags, Use(s.next), Use(start))
	s.pick = b.EmitWith(opPick, ReadsFlags, Def(chosen).Tied(1), Use(start))
	b.EmitWith(opBranch, Terminator, Use(chosen), To(s.loop))
	s.leave = b.Jump(s.exit)
	s.AtEnd(s.exit).EmitWith(opReturn, Terminator, Use(chosen).Fixed(1))
	return s
}

func TestListing(t *testing.T) {
	const want = `func f
b0: ; freq 1
  incoming =%0{r1}
  jump b1
b1: ; freq 8
  phi =%2, %0, b0, %3, b1
  add =%3, %2, 1 <mem>
  cmp %3, %0 <=flags>
  pick =%1{1}, %0 <flags>
  branch %1, b1
  jump b2
b2: ; freq 1
  return %1{r1}
`
	if got := newSample().String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestVerifierFindsEachFault(t *testing.T) {
	if err := Verify(&newSample().Func, Virtual); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*sample){
		"comes between a compare and its user": func(s *sample) {
			s.Before(s.pick).Emit(Reload, Def(s.NewReg(1)), InSlot(s.NewSlot(SlotData{}), 0))
		},
		"overwrites the flags":         func(s *sample) { s.Before(s.pick).EmitWith(opAdd, WritesFlags) },
		"is not defined before it":     func(s *sample) { s.Move(s.add, s.loop, s.Insts[s.pick].Next) },
		"reads %3":                     func(s *sample) { s.SetPhiInput(s.phi, 0, s.next, s.entry) },
		"is not at the start":          func(s *sample) { s.Move(s.phi, s.loop, s.compare) },
		"follows a terminator":         func(s *sample) { s.Before(s.leave).Emit(opAdd) },
		"follows a jump":               func(s *sample) { s.AtEnd(s.loop).Jump(s.exit) },
		"falls through":                func(s *sample) { s.Remove(s.leave) },
		"not in the layout":            func(s *sample) { s.Layout = s.Layout[:2] },
		"ties a definition":            func(s *sample) { s.Operands(s.add)[0] = Def(s.next).Tied(2) },
		"names a slot":                 func(s *sample) { s.AddOperands(s.add, InSlot(3, 0)) },
		"never made":                   func(s *sample) { s.AddOperands(s.add, Use(FirstVirtual+9)) },
		"yet reads a virtual register": func(s *sample) { s.Insts[s.add].Flags |= Remat },
		"is not linked":                func(s *sample) { s.Insts[s.pick].Prev = s.add },
	} {
		s := newSample()
		spoil(s)
		if err := Verify(&s.Func, Virtual); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if err := Verify(&newSample().Func, Allocated); err == nil || !strings.Contains(err.Error(), "after allocation") {
		t.Errorf("a function over virtual registers passes as allocated: %v", err)
	}
}

func TestGraph(t *testing.T) {
	s := newSample()
	s.Before(s.leave).EmitWith(opBranch, Terminator, s.NewTable([]Block{s.exit, s.loop, s.exit}))
	var g Graph
	g.Build(&s.Func)
	if got := g.Succs(s.loop); !slices.Equal(got, []Block{s.loop, s.exit}) {
		t.Errorf("the loop's successors are %v", got)
	}
	if got := g.Preds(s.loop); !slices.Equal(got, []Block{s.entry, s.loop}) {
		t.Errorf("the loop's predecessors are %v", got)
	}
	s.Retarget(s.loop, func(Block) Block { return s.exit })
	if g.Build(&s.Func); !slices.Equal(g.Succs(s.loop), []Block{s.exit}) {
		t.Errorf("after retargeting, the successors are %v", g.Succs(s.loop))
	}
}

func TestConflicts(t *testing.T) {
	for _, c := range []struct {
		a, b Flags
		want bool
	}{{Loads, Loads, false}, {Loads, Stores, true}, {Stores, Stores, true}, {Stores, WritesFlags, false}, {ReadsState, WritesState, true}} {
		if c.a.Conflicts(c.b) != c.want || c.b.Conflicts(c.a) != c.want {
			t.Errorf("%b and %b: want %v", c.a, c.b, c.want)
		}
	}
}

// TestEditsAgainstASlice holds the linked list and the shared array of operands to a plain model.
func TestEditsAgainstASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var f Func
		f.Reset("f", machine)
		block := f.NewBlock(1)
		order, operands := []Inst{f.AtEnd(block).Emit(opAdd)}, map[Inst][]Operand{}
		for step := range rapid.IntRange(0, 40).Draw(t, "steps") {
			n := rapid.IntRange(0, len(order)-1).Draw(t, "place")
			switch i, o := order[n], Imm(int64(step)); rapid.IntRange(0, 5).Draw(t, "edit") {
			case 0:
				order = slices.Insert(order, n+1, f.After(i).Emit(opAdd, o))
				operands[order[n+1]] = []Operand{o}
			case 1:
				twin := f.Clone(i)
				f.Place(twin, block, i)
				order, operands[twin] = slices.Insert(order, n, twin), slices.Clone(operands[i])
			case 2:
				f.Move(i, block, NoInst)
				order = append(slices.Delete(order, n, n+1), i)
			case 3:
				f.AddOperands(i, o)
				operands[i] = append(operands[i], o)
			case 4:
				f.SetOperands(i, o, o)
				operands[i] = []Operand{o, o}
			case 5:
				if len(order) > 1 {
					f.Remove(i)
					order = slices.Delete(order, n, n+1)
				}
			}
		}
		if err := Verify(&f, Final); err != nil || !slices.Equal(slices.Collect(f.In(block)), order) {
			t.Fatalf("%v\n%s", err, &f)
		}
		for _, i := range order {
			if !slices.Equal(f.Operands(i), operands[i]) {
				t.Fatalf("%s should have %v", f.InstString(i), operands[i])
			}
		}
	})
}

func TestRegSet(t *testing.T) {
	s := Span(62, 4).Union(SetOf(1, 127)).Without(SetOf(63))
	if got := slices.Collect(s.All()); !slices.Equal(got, []Reg{1, 62, 64, 65, 127}) || s.Len() != 5 || s.Has(63) || !s.Has(64) {
		t.Errorf("got %v", got)
	}
}

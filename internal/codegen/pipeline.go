package codegen

import (
	"fmt"
	"slices"

	"rivet/internal/codegen/idiom"
	"rivet/internal/ir/opt"
)

// pipeline is the way of a function through the compiler. To add a pass, add a row, the rules that
// say why it stands where it does, a file test in testdata/passes and a row in docs/architecture.md.
var pipeline = [...]pass{
	{"parse", required, typedIR, (*worker).load},
	{"intrinsics", required, typedIR, func(w *worker) error { return w.intrinsics.Run(&w.f) }},
	{"simplify", optional, typedIR, do(func(w *worker) { w.simplifier.Run(&w.f) })},
	{"counters", optional, typedIR, do((*worker).widenCounters)},
	{"lanes", optional, typedIR, do((*worker).packLanes)},
	{"accumulate", optional, typedIR, do(func(w *worker) { w.ownFiles.Accumulate(&w.f) })},
	{"match", optional, typedIR, do(func(w *worker) { w.matcher.Select(&w.f, idiom.Early) })},
	{"objects", optional, typedIR, do((*worker).markObjects)},
	{"unroll", optional, typedIR, do((*worker).unroll)},
	{"countdown", optional, typedIR, do((*worker).countDown)},
	{"anchors", optional, typedIR, do(func(w *worker) { opt.UseAnchors(&w.f) })},
	{"roots", optional, typedIR, do((*worker).inlineRoots)},
	{"unspeculate", optional, typedIR, do((*worker).unspeculate)},
	{"protect", required, typedIR, do((*worker).protectStack)},
	{"vectors", required, typedIR, func(w *worker) error { return w.backend.LowerVectors() }},
	{"intfloats", required, typedIR, do(func(w *worker) { w.intFloats.Run(&w.f) })},
	{"files", required, typedIR, func(w *worker) error { return w.ownFiles.Assign(&w.f) }},
	{"legalise", required, typedIR, func(w *worker) error { return w.legaliser.Run(&w.f) }},
	{"routines", optional, typedIR, func(w *worker) error { return w.intrinsics.BindRoutines(&w.f) }},
	{"strength", optional, typedIR, do(func(w *worker) { w.strength.Run(&w.f, w.loopMachine(), w.forSize) })},
	{"rematch", optional, typedIR, do(func(w *worker) { w.matcher.Select(&w.f, idiom.Late) })},
	{"tailcalls", optional, typedIR, do(func(w *worker) { opt.ExposeTailCalls(&w.f) })},
	{"overlay", optional, typedIR, do(func(w *worker) { w.overlay.Run(&w.f) })},
	{"conditions", optional, typedIR, do(func(w *worker) { w.control.SplitConditions(&w.f) })},

	{"promote", required, registerForm, do(func(w *worker) { w.form.Promote(&w.f, w.formOptions()) })},
	{"extensions", required, registerForm, do(func(w *worker) { w.form.DropExtensions() })},
	{"addresses", required, registerForm, do(func(w *worker) { w.form.FoldOffsets() })},
	{"share", optional, registerForm, do(func(w *worker) { w.form.Share() })},
	{"control", required, registerForm, do(func(w *worker) { w.control.Lower() })},
	{"hoist", optional, registerForm, do(func(w *worker) { w.form.Hoist() })},
	{"sink", optional, registerForm, do(func(w *worker) { w.form.Sink() })},
	{"cover", required, covered, do(func(w *worker) { w.selector.Cover() })},

	{"generate", required, virtualCode, func(w *worker) error { return w.backend.Generate() }},
	{"steps", optional, virtualCode, do(func(w *worker) { w.backend.UntangleSteps() })},
	{"vsetvli", required, virtualCode, func(w *worker) error { return w.backend.ConfigureVectors() }},
	{"schedule", optional, virtualCode, do(func(w *worker) { w.backend.Schedule(true) })},
	{"handler", required, virtualCode, func(w *worker) error { return w.backend.KeepInterrupted() }},
	{"allocate", required, allocatedCode, func(w *worker) error { return w.backend.Allocate() }},
	{"filemoves", required, allocatedCode, func(w *worker) error { return w.backend.LowerOwnMoves() }},

	{"frame", required, allocatedCode, func(w *worker) error { return w.backend.LayOutFrame() }},
	{"shrinkwrap", optional, allocatedCode, do(func(w *worker) { w.backend.ShrinkWrap() })},
	{"moves", required, allocatedCode, do(func(w *worker) { w.backend.LowerMoves() })},
	{"redundant", optional, allocatedCode, do(func(w *worker) { w.backend.DropRedundantMoves() })},
	{"tails", optional, allocatedCode, do(func(w *worker) { w.backend.MergeTails() })},
	{"saves", optional, allocatedCode, do(func(w *worker) { w.backend.SaveLate() })},
	{"reschedule", optional, allocatedCode, do(func(w *worker) { w.backend.Schedule(false) })},
	{"prologue", required, allocatedCode, do(func(w *worker) { w.backend.InsertPrologue() })},
	{"vectorcopies", required, allocatedCode, func(w *worker) error { return w.backend.SettleVectorCopies() }},
	{"diamonds", optional, allocatedCode, do(func(w *worker) { w.backend.FlattenDiamonds() })},
	{"compares", optional, allocatedCode, do(func(w *worker) { w.backend.DropCompares() })},
	{"pairs", optional, allocatedCode, do(func(w *worker) { w.backend.PairMoves() })},
	{"doublewords", optional, allocatedCode, do(func(w *worker) { w.backend.PairAccesses() })},
	{"layout", required, finalCode, do(func(w *worker) { w.backend.LayOut() })},
	{"align", optional, finalCode, do(func(w *worker) { w.backend.AlignTargets() })},
	{"atomics", required, finalCode, do(func(w *worker) { w.backend.ExpandAtomics() })},
	{"loops", optional, finalCode, do((*worker).repeatLoops)},
	{"stepbranch", optional, finalCode, do((*worker).fuseSteps)},
	{"assembly", required, finalCode, func(w *worker) error { return w.backend.FillInAssembly() }},
}

// orderRules are the reasons for that order, beyond the one that the forms give.
var orderRules = [...]orderRule{
	{"intrinsics", "simplify", "an inlined behaviour wants folding with its arguments"},
	{"simplify", "match", "behaviours are in the canonical form too"},
	{"simplify", "counters", "it knows a step and a test only in their canonical form"},
	{"counters", "lanes", "a narrow counter gives no count of the rounds"},
	{"lanes", "accumulate", "a step may take the lanes of a word"},
	{"accumulate", "match", "a step's product would else be taken by an instruction that saves less"},
	{"accumulate", "files", "it leaves its values as integers"},
	{"files", "legalise", "a register of an extension's own may be wider than an integer register"},
	{"intfloats", "legalise", "legalisation would call the library for what is left"},
	{"filemoves", "frame", "a copy that goes through memory takes a slot"},
	{"lanes", "match", "it only uncovers instructions"},
	{"match", "unroll", "what a round costs depends on its instructions, and one round is quicker to match"},
	{"objects", "anchors", "an anchor covers several variables"},
	{"objects", "strength", "it computes addresses as integers"},
	{"match", "anchors", "a table is read through its own symbol"},
	{"unroll", "legalise", "working out a count may take operations that the machine lacks"},
	{"unroll", "countdown", "it counts the rounds that are left"},
	{"countdown", "strength", "the old counter may then be dead"},
	{"anchors", "strength", "arrays at fixed distances can then share a pointer"},
	{"match", "legalise", "wide and odd types must still be whole"},
	{"match", "unspeculate", "an instruction may compute a whole select"},
	{"unspeculate", "legalise", "a call of the library can no longer be moved"},
	{"roots", "legalise", "legalisation fixes the operands of the call that is left"},
	{"protect", "legalise", "it adds a call, which needs the calling convention"},
	{"vectors", "legalise", "what the vector unit cannot do is then split into scalars"},
	{"legalise", "routines", "it replaces the calls that legalisation makes"},
	{"legalise", "strength", "it steps pointers of a register's width"},
	{"strength", "rematch", "a pointer that steps may be an instruction's post-increment"},
	{"legalise", "tailcalls", "calls of the runtime library may be tail calls too"},
	{"legalise", "overlay", "legalisation adds stack objects"},
	{"rematch", "conditions", "a described branch may test a whole && or ||"},
	{"extensions", "share", "values that differed only by an extension are then equal"},
	{"addresses", "share", "addresses that differed only by an offset are then equal"},
	{"control", "hoist", "it computes the frequencies that say where is cheaper"},
	{"hoist", "sink", "what did not leave its loop may still move down to its use"},
	{"generate", "vsetvli", "it reads the lengths that generation attaches to instructions"},
	{"steps", "vsetvli", "it takes the blocks to be those of the IR, and a length may be a loop's variable"},
	{"tails", "saves", "blocks with different registers saved must not share an ending"},
	{"saves", "prologue", "the prologue leaves out what is saved later"},
	{"vsetvli", "schedule", "it must see the instructions that it may not cross"},
	{"vsetvli", "handler", "vl and vtype are saved before the first vsetvli, and restored after the last"},
	{"allocate", "frame", "spills take slots, and written registers are saved"},
	{"frame", "shrinkwrap", "a function without a frame has nothing to wrap"},
	{"shrinkwrap", "moves", "it finds the blocks that need the frame by their slots and copies"},
	{"moves", "redundant", "it follows moves and constants as the addi that they are"},
	{"moves", "tails", "endings are compared as the instructions that they will be"},
	{"tails", "reschedule", "endings that are equal would come to differ"},
	{"reschedule", "prologue", "notes for the unwinder would be in its way, and so -g would change the code"},
	{"tails", "prologue", "a shared return needs only one epilogue"},
	{"moves", "vectorcopies", "it works on the moves of whole registers"},
	{"moves", "diamonds", "it looks for an addi on either side"},
	{"reschedule", "pairs", "the scheduler moves single instructions more freely"},
	{"diamonds", "compares", "a move that is put before a branch may overwrite what was compared"},
	{"loops", "stepbranch", "a counter of its own may serve a loop better"},
	{"layout", "align", "it must know which edges fall through"},
	{"align", "loops", "padding would count among the instructions of a hardware loop"},
	{"atomics", "loops", "it must see the branches of a compare-and-swap"},
	{"align", "atomics", "padding would count among the instructions of a reservation"},
	{"layout", "atomics", "nothing may be moved into a reservation, or its blocks be parted"},
	{"layout", "assembly", "a statement that is copied needs a number of its own for its labels"},
}

type pass struct {
	name   string
	need   need
	result form
	run    func(*worker) error
}

// need says whether a pass runs at -O0. No pass may rely on an optional one.
type need bool

const (
	required need = true
	optional need = false
)

// form is what a function is held as after a pass. It never returns to an earlier form.
type form uint8

const (
	typedIR       form = iota // package ir, with the program's types
	registerForm              // package ir, with each integer as wide as a register
	covered                   // the same, and the selector knows an instruction for each value
	virtualCode               // package mir, over virtual registers
	allocatedCode             // package mir, over the machine's registers
	finalCode                 // the same, with blocks in their final order, falling through
)

type orderRule struct{ first, second, why string }

// do makes a row of a pass that cannot fail.
func do(run func(*worker)) func(*worker) error {
	return func(w *worker) error { run(w); return nil }
}

// position returns the row of a pass, or -1.
func position(name string) int { return positionIn(pipeline[:], name) }

func positionIn(passes []pass, name string) int {
	return slices.IndexFunc(passes, func(p pass) bool { return p.name == name })
}

// Passes returns the names that Options.Dump takes.
func Passes() []string {
	names := make([]string, len(pipeline))
	for i, p := range pipeline {
		names[i] = p.name
	}
	return names
}

// checkOrder fails if a table of passes breaks a rule, or takes a function back to an earlier form.
func checkOrder(passes []pass, rules []orderRule) error {
	for n, p := range passes {
		if positionIn(passes, p.name) != n {
			return fmt.Errorf("two passes are named %s", p.name)
		}
		if n == 0 {
			continue
		}
		switch before := passes[n-1]; {
		case p.result < before.result:
			return fmt.Errorf("the pass %s works on an earlier form than %s leaves", p.name, before.name)
		case p.result != before.result && p.need == optional:
			return fmt.Errorf("the pass %s changes the form, so it cannot be optional", p.name)
		}
	}
	for _, rule := range rules {
		first, second := positionIn(passes, rule.first), positionIn(passes, rule.second)
		if first < 0 || second < first {
			return fmt.Errorf("the pass %s must come before %s: %s", rule.first, rule.second, rule.why)
		}
	}
	return nil
}

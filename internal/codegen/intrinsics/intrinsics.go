// Package intrinsics serves the programs that ask for an instruction by name: through the intrinsics that header.go
// declares, or through a function that the description `binds`. calls.go turns each such call into an ir.OpInstr. For
// --expand, expand.go inlines the behaviour instead, and stock.go checks that assembly left no custom instruction.
//
// It works from IR to IR, and knows no instruction by name.
package intrinsics

import (
	"slices"
	"strings"

	"rivet/internal/front/llvm"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
)

// Table holds the names by which programs can ask for the instructions of a set. It is safe for concurrent use.
type Table struct {
	set    *isa.Set
	xlen   int
	expand bool

	byName        map[string][]*isa.Instr // by the name of a function whose calls they replace
	initials      [256]bool               // of those names, which spares looking up most callees
	boundOps      [ir.NumOps]bool         // the operations that stand for such a function
	bindsRoutines bool                    // some such function could be libgcc's
}

// NewTable returns the table for a set. With expand, custom instructions are replaced by their behaviours.
func NewTable(set *isa.Set, expand bool) *Table {
	t := &Table{set: set, xlen: set.XLEN, expand: expand, byName: map[string][]*isa.Instr{}}
	for _, in := range set.Instrs {
		t.addNames(in)
	}
	for name := range t.byName {
		t.initials[name[0]] = true
	}
	return t
}

// addNames records the functions whose calls become an instruction.
func (t *Table) addNames(in *isa.Instr) {
	if hasIntrinsic(in) {
		for _, prefix := range [...]string{Prefix, pairPrefix} {
			t.byName[prefix+in.CName()] = append(t.byName[prefix+in.CName()], in)
		}
	}
	if len(in.Binds) == 0 || in.IsVector() || in.Avoided {
		return
	}
	for _, name := range in.Binds {
		t.bindsRoutines = t.bindsRoutines || strings.HasPrefix(name, "__")
		for _, synonym := range synonyms(name) {
			t.byName[synonym] = append(t.byName[synonym], in)
			if op := llvm.IntrinsicOp(synonym); op != ir.OpInvalid {
				t.boundOps[op] = true
			}
		}
	}
}

// mathFunctions are the functions of the C library that LLVM also has as intrinsics of the same name. Any other
// intrinsic, such as llvm.minimum, shares its name with a function that is the program's own.
var mathFunctions = strings.Fields(`acos asin atan atan2 ceil copysign cos cosh exp exp10 exp2 fabs floor fma log log10
	log2 nearbyint pow rint round roundeven sin sinh sqrt tan tanh trunc`)

// synonyms returns the names that a function may have in IR: clang calls a function of libm either as it is or as
// an intrinsic, as errno requires.
func synonyms(name string) []string {
	for _, base := range mathFunctions {
		for _, names := range [...][]string{{base, "llvm." + base + ".f64"}, {base + "f", "llvm." + base + ".f32"}} {
			if slices.Contains(names, name) {
				return names
			}
		}
	}
	return []string{name}
}

func (t *Table) named(name string) []*isa.Instr {
	if name == "" || !t.initials[name[0]] {
		return nil
	}
	if found := t.byName[name]; found != nil || !strings.HasPrefix(name, "llvm.") {
		return found
	}
	return t.byName["llvm."+ir.IntrinsicName(name)]
}

func (t *Table) expands(in *isa.Instr) bool { return Expands(in, t.expand) }

// Expands reports whether an instruction must give way to its behaviour, with or without --expand. Without, that holds for
// one that the command line does without, unless it shares state with those that stay.
func Expands(in *isa.Instr, expand bool) bool {
	isOwnRegister := func(o *isa.Operand) bool { return o.Kind == isa.OwnReg }
	leftOut := slices.Contains(in.Set().Config().Avoid, in.Mnemonic) && !in.Summary().Volatile() && !slices.ContainsFunc(in.Operands, isOwnRegister)
	return IsOwn(in.Ext) && (expand || leftOut)
}

// Lowerer works on one function after another, reusing its memory.
type Lowerer struct {
	*Table
	f     *ir.Func
	tries map[ir.Block]ir.Block // from the block of a call that may unwind to the block that ends in its OpTry
	// untidy says that a behaviour was inlined, or a landing pad lost an edge.
	untidy bool

	simplifier opt.Simplifier
	flow       opt.Flow
}

// NewLowerer returns a lowerer for one goroutine.
func (t *Table) NewLowerer() *Lowerer { return &Lowerer{Table: t} }

// Run turns the calls to intrinsics and to bound functions into their instructions, or into their behaviours.
func (l *Lowerer) Run(f *ir.Func) error {
	if len(l.byName) == 0 {
		return nil
	}
	l.f, l.tries, l.untidy = f, nil, false
	// Expansion splits blocks, which is cheap from the end.
	for v := ir.Value(len(f.Insts) - 1); v > ir.None; v-- {
		name := l.nameAt(v)
		if name == "" {
			continue
		}
		for _, in := range l.named(name) {
			placed, err := l.placeCall(v, name, in)
			if err != nil {
				return err
			}
			if placed {
				break
			}
		}
	}
	if l.untidy {
		l.flow.Run(f)
		l.simplifier.Run(f)
	}
	return nil
}

// BindsRoutines reports whether BindRoutines may change a function.
func (t *Table) BindsRoutines() bool { return t.bindsRoutines }

// BindRoutines turns the calls that legalisation has made, such as those of soft float, into the instructions that bind
// them. It can split nothing any more, so it takes only a call whose arguments and result each fill one integer register.
func (l *Lowerer) BindRoutines(f *ir.Func) error {
	if !l.bindsRoutines {
		return nil
	}
	l.f = f
	isNoWord := func(v ir.Value) bool { return !f.Type(v).IsInt() || f.Type(v).Bits() > l.xlen }
	for v := ir.Value(len(f.Insts) - 1); v > ir.None; v-- {
		name := l.nameAt(v)
		if name == "" || f.Op(v) != ir.OpCall || f.Inst(v).Has(ir.Unwinds) || isNoWord(v) || slices.ContainsFunc(f.Args(v)[1:], isNoWord) {
			continue
		}
		for _, in := range l.byName[name] {
			isOther := func(o *isa.Operand) bool { return o.Kind.IsRegister() && (o.Kind != isa.XReg || o.Pair) }
			if l.expands(in) || !slices.Contains(in.Binds, name) || slices.ContainsFunc(in.Operands, isOther) {
				continue
			}
			placed, err := l.placeCall(v, name, in)
			if err != nil {
				return err
			}
			if placed {
				break
			}
		}
	}
	return nil
}

// nameAt returns the function that v calls or stands for, if a description could name that, and else "".
func (l *Lowerer) nameAt(v ir.Value) string {
	switch in := l.f.Inst(v); {
	case in.Block == ir.NoBlock:
	case in.Op == ir.OpCall:
		// A static function is not the one that the description means, whatever it is called.
		if callee := l.f.Callee(v); callee != nil && !callee.Linkage.IsLocal() {
			return callee.Name
		}
	case l.boundOps[in.Op] && !in.Has(ir.Strict):
		return llvm.IntrinsicName(l.f, v)
	}
	return ""
}

// stopUnwinding cuts the edge from a call to its landing pad, since an instruction throws nothing.
func (l *Lowerer) stopUnwinding(call ir.Value) {
	f := l.f
	if l.tries == nil {
		l.tries = map[ir.Block]ir.Block{}
		for b := range ir.Block(len(f.Blocks)) {
			if f.Op(f.Terminator(b)) == ir.OpTry {
				l.tries[f.Succs(b)[0]] = b
			}
		}
	}
	guarded := f.Inst(call).Block
	try, ok := l.tries[guarded]
	if !ok {
		return
	}
	for phi := range f.Phis(f.Succs(try)[1]) {
		f.RemoveIncoming(phi, slices.Index(f.Incoming(phi), try))
	}
	f.Remove(f.Terminator(try))
	b := f.AtEnd(try)
	b.Jump(guarded)
	l.untidy = true
}

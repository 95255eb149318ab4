package idiom

import (
	"slices"

	"rivet/internal/base/parallel"
	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/operands"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/prove/term"
)

// catalogue is every pattern of a table.
type catalogue struct {
	patterns         []*pattern
	cheapest         cost // of the patterns
	forms            [numRoles][]*form
	leaves           int                          // the most registers of any form
	leavesOf         [numRoles]int                // likewise, by role
	mostLeaves       [allKinds + 1]uint8          // likewise, of the forms that need no more than some kinds
	sharedOperations int                          // the most in a result that is one of several outputs
	largest          [numRoles][maxLeaves + 1]int // by leaves: the most operations in a cone that is worth looking up

	joinRounds []*form // those that packing lanes may uncover

	large   []*form // results that are worth finding in disguise
	endings []rest  // their last operations
	// rivals has the operations that some custom instruction does and no more. wholeSums has those that end one whose
	// terms are all computed, so that it adds to no running total.
	rivals, wholeSums [ir.NumOps]bool

	accessors []*pattern // those with a load or a store
	// loaders and storers have the same by the bytes that they reach. One that does both is a storer.
	loaders, storers [mostAccessed + 1][]*pattern
	sieves           [numRoles]sieve
	// upperSieves are for the forms that read the upper word of a register.
	upperSieves [numRoles]sieve
	// partners is the sieve for the results of instructions with several outputs, by whether those have an access.
	partners struct{ pure, accessing sieve }

	fixesLowBit   bool // some result may always be even, or always odd
	givesBooleans bool // some result is 0 or 1
	readsTables   bool // some form could stand for a lookup in a table
	mostDying     int  // a chain of operations is followed no further, since no cone is so large

	// Whether any pattern is a custom instruction, has a result besides another output, computes with what it
	// loads, computes what it stores, updates memory, or steps a pointer.
	custom, several, loadsOperand, storesResult, updates, steps bool

	shelves  shelves
	findings findings
}

func (t *Table) derive() {
	t.findOddOps()
	t.catalogue = new(catalogue)
	t.add(t.searched, t.options.Costs)
	for _, in := range t.searched {
		if p := deriveFloats(in); p != nil {
			p.cost = t.options.Costs.Of(in) + operands.Copies(in)
			t.floats = append(t.floats, p)
		}
	}
	if r := t.options.Report; r != nil {
		t.reported = new(catalogue)
		t.reported.add(slices.DeleteFunc(slices.Clone(t.searched), func(in *isa.Instr) bool { return !r.isAbout(in) }), t.options.Costs)
	}
}

func (c *catalogue) add(instrs []*isa.Instr, model *costs.Model) {
	// Every worker waits for the catalogue, so what can be done for one instruction alone is done on all cores.
	patterns := make([]*pattern, len(instrs))
	_ = parallel.Each(len(instrs), func(_, i int) error {
		if patterns[i], _ = derivePattern(instrs[i]); patterns[i] != nil {
			for _, o := range patterns[i].outputs {
				o.form.outputs = []*output{o}
				o.form.study()
			}
		}
		return nil
	})
	known := map[string]*form{}
	for i, p := range patterns {
		if p == nil {
			continue
		}
		in := instrs[i]
		c.patterns, c.custom = append(c.patterns, p), c.custom || in.Ext.Custom()
		p.cost, c.updates = model.Of(in)+operands.Copies(in), c.updates || p.updates
		if len(c.patterns) == 1 || p.cost < c.cheapest {
			c.cheapest = p.cost
		}
		p.replaces = accessCost(p, model)
		if p.access != ir.OpInvalid {
			c.addAccessor(p)
		}
		p.stepping = p.findStepping()
		c.steps = c.steps || p.stepping != neverSteps
		for _, o := range p.outputs {
			if o.role == resultRole && !p.isSimple() {
				c.several, c.sharedOperations = true, max(c.sharedOperations, operations(o.form.term))
			}
			c.loadsOperand = c.loadsOperand || slices.Contains(o.slots, loadedSlot)
			c.storesResult = c.storesResult || o.role == storedRole && operations(o.form.term) > 0
			key := o.key()
			if shared := known[key]; shared != nil {
				o.form, shared.outputs = shared, append(shared.outputs, o)
				continue
			}
			known[key] = o.form
			c.addForm(o.role, o.form)
		}
	}
	for r := range numRoles {
		c.sieves[r].fill(r, c.forms[r])
		c.upperSieves[r].fill(r, slices.DeleteFunc(slices.Clone(c.forms[r]), func(f *form) bool { return !f.readsUpperWord() }))
	}
	servedBy := func(wanted func(*pattern) bool) []*form {
		return slices.DeleteFunc(slices.Clone(c.forms[resultRole]), func(f *form) bool {
			return !slices.ContainsFunc(f.outputs, func(o *output) bool { return wanted(o.pattern) })
		})
	}
	c.partners.pure.fill(resultRole, servedBy(func(p *pattern) bool { return !p.isSimple() && p.access == ir.OpInvalid }))
	c.partners.accessing.fill(resultRole, servedBy(func(p *pattern) bool { return p.access != ir.OpInvalid }))
}

// mostAccessed is the bytes of the widest load or store that a term can hold.
const mostAccessed = 8

func (c *catalogue) addAccessor(p *pattern) {
	c.accessors = append(c.accessors, p)
	byBytes := &c.loaders
	if p.access == ir.OpStore {
		byBytes = &c.storers
	}
	if bytes := p.accessWidth / 8; bytes <= mostAccessed {
		byBytes[bytes] = append(byBytes[bytes], p)
	}
}

// study works out what follows from a form's term.
func (f *form) study() {
	f.size, f.everySetting = operations(f.term), f.settings(new(settingsMemory), everyValue)
	f.shared = f.term.Shared()
	dependences := f.term.Dependences()
	for _, i := range f.registers {
		f.inputs[i].dependence = dependences[i]
	}
	f.kinds, f.needs = kindsOf(f.term, func(i int) bool { return f.inputs[i].immediate != nil })
	f.narrows = slices.ContainsFunc(f.registers, func(i int) bool { return f.inputs[i].read < f.inputs[i].width })
	f.findLanes()
	f.compares = f.givesBoolean() || slices.ContainsFunc(f.term, func(n term.Node) bool { return n.Op == ir.OpICmp || n.Op.IsExtremum() })
	f.xors, f.dotProduct = count(f.term, ir.OpXor), f.isDotProduct()
	f.sortKinds()
}

func (c *catalogue) addForm(r role, f *form) {
	c.leavesOf[r] = max(c.leavesOf[r], len(f.registers))
	for cone := range f.enough.all() {
		c.mostLeaves[cone] = max(c.mostLeaves[cone], uint8(len(f.registers)))
	}
	c.readsTables = c.readsTables || r == resultRole && f.mixesBits()
	c.fixesLowBit = c.fixesLowBit || r == resultRole && f.fixesLowBit()
	c.givesBooleans = c.givesBooleans || r == resultRole && f.givesBoolean()
	if p := f.outputs[0].pattern; r == resultRole && p.isSimple() && p.instr.Ext.Custom() {
		c.noteDisguises(f)
		c.noteLastOperation(f)
	}
	if f.takesWords = f.mayTakeWords(); f.mayJoinRounds() {
		c.joinRounds = append(c.joinRounds, f)
	}
	c.forms[r], c.leaves = append(c.forms[r], f), max(c.leaves, len(f.registers))
	for leaves := range len(f.registers) + 1 {
		c.largest[r][leaves] = max(c.largest[r][leaves], f.longestSpelling(r))
		c.mostDying = max(c.mostDying, 2*maxResults+2*c.largest[r][leaves])
	}
}

func (c *catalogue) noteLastOperation(f *form) {
	beneath := func(r term.Ref) term.Node {
		for isConversion(f.term[r].Op) {
			r = f.term[r].Args[0]
		}
		return f.term[r]
	}
	last := beneath(f.term.Root())
	if f.size == 1 {
		c.rivals[last.Op] = true
	}
	op := sumKind(last.Op)
	var accumulates func(n term.Node) bool
	accumulates = func(n term.Node) bool {
		if sumKind(n.Op) == op {
			return accumulates(beneath(n.Args[0])) || accumulates(beneath(n.Args[1]))
		}
		return n.Op == ir.OpParam && f.inputs[n.Aux].immediate == nil && readers(f.term, n) == 1
	}
	if op != ir.OpInvalid && f.size <= maxTerms && !accumulates(last) {
		c.wholeSums[op] = true
	}
}

// readers counts the operands in a term that are some input.
func readers(t term.Term, input term.Node) (count int) {
	for _, n := range t {
		for _, arg := range n.Operands() {
			if t[arg] == input {
				count++
			}
		}
	}
	return count
}

func (f *form) givesBoolean() bool {
	n := f.term[f.term.Root()]
	for isConversion(n.Op) && n.Width > 1 {
		n = f.term[n.Args[0]]
	}
	end := ending(f.term)
	ofConstants := n.Op == ir.OpSelect && f.term[n.Args[1]].Op == ir.OpConst && f.term[n.Args[2]].Op == ir.OpConst
	lowBit, topBit := end.op == ir.OpAnd && end.value == 1, end.op == ir.OpLShr && end.value == int64(end.width-1)
	return n.Width == 1 || ofConstants || lowBit || topBit
}

// fixesLowBit tries the form with its immediates at a few values.
func (f *form) fixesLowBit() bool {
	var e term.Evaluator
	inputs := make([][]uint64, len(f.inputs))
	for _, value := range [...]int64{0, 1, 2, -1, -2} {
		for i, input := range f.inputs {
			inputs[i] = make([]uint64, term.MaxLanes)
			for lane := range inputs[i] {
				if inputs[i][lane] = uint64(value); input.immediate == nil {
					inputs[i][lane] = term.Sample(i, lane)
				}
			}
		}
		results, _ := e.Run(f.term, inputs, term.MaxLanes)
		if !slices.ContainsFunc(results, func(v uint64) bool { return (v^results[0])&1 != 0 }) {
			return true
		}
	}
	return false
}

func count(t term.Term, op ir.Op) (n int) {
	for i := range t {
		if t[i].Op == op {
			n++
		}
	}
	return n
}

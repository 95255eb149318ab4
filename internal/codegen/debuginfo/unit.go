package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"rivet/internal/binary/mc"
	"rivet/internal/ir"
)

// Code is a function that has been emitted.
type Code struct {
	mc.Range
	*Function                              // nil if the source says nothing of it
	Label     func(position int) mc.Symbol // for the positions that are Marked
}

// node is an entry as it will be written: those of the module, and those that say where their code is.
type node struct {
	tag      dwarf.Tag
	attrs    []ir.DebugAttr
	code     *Code
	ranges   []Range // of a scope
	whole    bool    // it is the function of code, all of it
	variable *Variable
	children []*node

	offset int64
	abbrev int
	list   mc.Symbol // of its ranges or locations, if it has several
}

// treeBuilder joins the module's entries with the functions' scopes.
type treeBuilder struct {
	composer
	nodes   map[*ir.DebugEntry]*node // what a reference to an entry means
	bodies  map[*ir.DebugEntry]*Code
	inlined map[*ir.DebugEntry]bool
	later   []*node // the bodies of functions that were also inlined
}

// deepestEntry bounds the nesting of types and namespaces. What lies deeper is left out.
const deepestEntry = 1024

func buildTree(m *ir.Module, word int, functions []Code) (*node, map[*ir.DebugEntry]*node) {
	t := treeBuilder{composer: composer{m, word}, nodes: map[*ir.DebugEntry]*node{}, bodies: map[*ir.DebugEntry]*Code{}, inlined: map[*ir.DebugEntry]bool{}}
	for i := range functions {
		if code := &functions[i]; code.Function != nil {
			t.bodies[code.Scopes[0].Entry] = code
			for _, scope := range code.Scopes[1:] {
				if scope.Entry.Tag == dwarf.TagSubprogram && len(scope.Ranges) > 0 {
					t.inlined[scope.Entry] = true
				}
			}
		}
	}
	unit := t.copy(m.Debug.Unit, true, 0)
	unit.children = append(unit.children, t.later...)
	return unit, t.nodes
}

// copy returns the node for an entry that no code belongs to, with or without its local variables.
func (t *treeBuilder) copy(e *ir.DebugEntry, locals bool, depth int) *node {
	n := &node{tag: e.Tag, attrs: e.Attrs}
	t.nodes[e] = n
	if len(e.Storage) > 0 {
		n.variable = t.static(e)
	}
	for _, child := range e.Children {
		n.adopt(t.child(child, locals, depth+1))
	}
	return n
}

func (n *node) adopt(child *node) {
	if child != nil {
		n.children = append(n.children, child)
	}
}

// child is copy, but leaves out what says nothing, and gives a function its code.
func (t *treeBuilder) child(e *ir.DebugEntry, locals bool, depth int) *node {
	body := t.bodies[e]
	switch {
	case depth > deepestEntry, e.Local && !locals:
		return nil
	case body != nil && !t.inlined[e]:
		return t.instance(body, t.childrenOf(body), 0, true)
	case e.Defined:
		// A function that was inlined is described once, in the abstract, and each copy refers to that.
		n := t.copy(e, t.inlined[e], depth)
		n.attrs = append(slices.Clip(n.attrs), ir.DebugAttr{Name: dwarf.AttrInline, Form: ir.FormUnsigned, Number: 1})
		if body != nil {
			t.later = append(t.later, t.instance(body, t.childrenOf(body), 0, false))
		}
		if !t.inlined[e] && len(n.children) == 0 {
			delete(t.nodes, e)
			return nil
		}
		return n
	case e.Tag == dwarf.TagLexDwarfBlock:
		if n := t.copy(e, locals, depth); locals || len(n.children) > 0 {
			return n
		}
		return nil
	}
	return t.copy(e, locals, depth)
}

// childrenOf returns, by scope, the scopes just within it that have code.
func (t *treeBuilder) childrenOf(code *Code) [][]int {
	children := make([][]int, len(code.Scopes))
	for i, scope := range code.Scopes {
		if i > 0 && len(scope.Ranges) > 0 {
			children[scope.Parent] = append(children[scope.Parent], i)
		}
	}
	return children
}

// instance returns the node for a scope with code. If it is the only one for its entry, it has the entry's attributes
// itself; otherwise it refers to them.
func (t *treeBuilder) instance(code *Code, children [][]int, index int, only bool) *node {
	scope := &code.Scopes[index]
	describe := func(e *ir.DebugEntry) *node {
		if !only {
			return &node{tag: e.Tag, code: code, attrs: []ir.DebugAttr{{Name: dwarf.AttrAbstractOrigin, Form: ir.FormEntry, Entry: e}}}
		}
		t.nodes[e] = &node{tag: e.Tag, code: code, attrs: e.Attrs}
		return t.nodes[e]
	}
	n := describe(scope.Entry)
	if n.ranges, n.whole = scope.Ranges, index == 0; index > 0 && n.tag == dwarf.TagSubprogram {
		number := func(name dwarf.Attr, n int32) ir.DebugAttr {
			return ir.DebugAttr{Name: name, Form: ir.FormUnsigned, Number: int64(n)}
		}
		n.tag, n.attrs = dwarf.TagInlinedSubroutine, append(n.attrs,
			number(dwarf.AttrCallFile, scope.Call.File+1), number(dwarf.AttrCallLine, scope.Call.Line), number(dwarf.AttrCallColumn, scope.Call.Column))
	}
	located, withCode := map[*ir.DebugEntry]*Variable{}, map[*ir.DebugEntry]bool{}
	for i := range scope.Variables {
		located[scope.Variables[i].Entry] = &scope.Variables[i]
	}
	for _, i := range children[index] {
		withCode[code.Scopes[i].Entry] = true
	}
	for _, e := range scope.Entry.Children {
		if e.Local {
			variable := describe(e)
			variable.variable = located[e]
			n.adopt(variable)
		} else if only && !withCode[e] {
			n.adopt(t.child(e, false, 0))
		}
	}
	for _, i := range children[index] {
		n.adopt(t.instance(code, children, i, only && code.Scopes[i].Entry.Tag == dwarf.TagLexDwarfBlock))
	}
	return n
}

// static describes a global variable, which the optimiser may have divided or replaced by a constant.
func (t *treeBuilder) static(e *ir.DebugEntry) *Variable {
	var expr Expr
	storage := slices.SortedFunc(slices.Values(e.Storage), func(a, b ir.StaticStorage) int { return cmp.Compare(a.Expr.Offset, b.Expr.Offset) })
	describe := func(i int) (ok, inPieces bool) {
		s := storage[i]
		if steps := s.Expr.Steps; s.Sym == ir.NoSym && len(steps) == 2 && steps[0].Op == ir.DebugConstU && t.word < 64 && steps[0].A>>t.word != 0 {
			return t.wholeConstant(&expr, ir.NoSym, steps[0].A, 64), false
		}
		return t.steps(&expr, s.Expr.Steps, func(int) bool { return s.Sym == ir.NoSym || t.pushConstant(&expr, s.Sym, 0) }), false
	}
	var ok bool
	if storage[0].Expr.Size == 0 {
		ok, _ = describe(0)
	} else {
		ok = pieces(&expr, len(storage), func(i int) (int64, int64) { return storage[i].Expr.Offset, storage[i].Expr.Size }, describe)
	}
	if !ok {
		return nil
	}
	return &Variable{e, []Location{{Expr: expr}}}
}

package debuginfo

import (
	"slices"

	"rivet/internal/codegen/mir"
	"rivet/internal/ir"
)

// A position counts the instructions of the final code, in the order of the layout.

// Function is what a Tracker found.
type Function struct {
	Scopes []Scope // by ir.FuncDebug.Scopes
	// Marked says, by position, before which instructions a label is needed. Its last element is for the end.
	Marked []bool
}

// Scope is a scope with the code that is in it.
type Scope struct {
	ir.DebugScope
	Ranges    []Range
	Variables []Variable
}

// Point is a position, or the last byte before one.
type Point struct {
	Position int
	Early    bool
}

// Range is the code from one point up to another.
type Range struct{ From, To Point }

// Variable is a variable with its locations. If it has one for all its scope, the Range of that is empty.
type Variable struct {
	Entry     *ir.DebugEntry
	Locations []Location
}

// Location says where a variable is in some code.
type Location struct {
	Range
	Expr
}

// Finish is called on the final code.
func (t *Tracker) Finish() *Function {
	if t.follows {
		t.findHolders()
	}
	d := t.f.Debug
	r := ranger{Tracker: t, Function: &Function{Scopes: make([]Scope, len(d.Scopes))}}
	for i, scope := range d.Scopes {
		r.Scopes[i].DebugScope = scope
	}
	for _, lines := range d.Blocks {
		r.lastLine = max(r.lastLine, lines.Last)
	}
	for _, b := range t.code.Layout {
		r.block(b)
	}
	r.Scopes[0].Ranges, r.Marked = nil, make([]bool, r.position+1)
	for i := range r.Scopes {
		r.finishScope(&r.Scopes[i], t.byScope[i])
	}
	return r.Function
}

// ranger walks the final code.
type ranger struct {
	*Tracker
	*Function
	lastLine int32

	position int
	line     int32 // of input, by which variables are bound
	scope    int32
	previous int // the position after the last instruction that was code
	scratch  Expr
}

// isOwn reports whether a line is of the function's own body. Others come with what a pass inlined.
func (r *ranger) isOwn(line uint32) bool {
	return int32(line) >= r.f.Debug.Blocks[ir.Entry].First && int32(line) <= r.lastLine
}

func (r *ranger) block(b mir.Block) {
	code := r.code
	if r.follows {
		r.enterBlock(b)
	}
	// What the compiler added at the start of a block belongs with what follows it.
	for i := range code.In(b) {
		if line := code.Insts[i].Line; r.isOwn(line) {
			r.line = int32(line)
			break
		}
	}
	for i := range code.In(b) {
		if !r.backend.IsNote(i) {
			r.instruction(i)
			r.previous = r.position + 1
		}
		r.position++
	}
}

func (r *ranger) instruction(i mir.Inst) {
	d := &r.code.Insts[i]
	if r.isOwn(d.Line) {
		r.line = int32(d.Line)
		// An instruction without a place in the source stays in the row of the line table before it, and so in its scope.
		if at := r.f.Module.Debug.Loc(r.line); at.Line != 0 {
			r.scope = at.Scope
		}
	}
	here, next := Point{Position: r.position}, Point{Position: r.position + 1}
	for s := r.scope; s >= 0; s = r.Scopes[s].Parent {
		if ranges := r.Scopes[s].Ranges; len(ranges) > 0 && ranges[len(ranges)-1].To.Position == r.previous {
			ranges[len(ranges)-1].To = next
		} else {
			r.Scopes[s].Ranges = append(ranges, Range{here, next})
		}
	}
	if !r.follows {
		return
	}
	r.before(i)
	if !d.Is(mir.Call) {
		r.update(here, next)
		r.step(i)
		return
	}
	// For a caller's frame, a debugger asks about the last byte of the call, and must not be sent to a register that
	// the callee has overwritten.
	last := Point{Position: r.position + 1, Early: true}
	r.update(here, last)
	r.clobber(r.written(i))
	r.update(last, next)
	r.step(i)
}

// update gives the variables in scope their locations for some code.
func (r *ranger) update(from, to Point) {
	for s := r.scope; s >= 0; s = r.Scopes[s].Parent {
		for _, v := range r.byScope[s] {
			changed := v.changes != r.changes
			for _, p := range v.pieces {
				changed = p.moveTo(r.line) || changed
			}
			if v.changes = r.changes; changed {
				r.scratch.Code, r.scratch.Addresses = r.scratch.Code[:0], r.scratch.Addresses[:0]
				r.describe(&r.scratch, v)
				if n := len(v.locations); n == 0 || !v.locations[n-1].equal(&r.scratch) {
					v.locations = append(v.locations, Location{Range{From: from}, Expr{slices.Clone(r.scratch.Code), slices.Clone(r.scratch.Addresses)}})
				}
			}
			v.locations[len(v.locations)-1].To = to
		}
	}
}

func (r *ranger) finishScope(scope *Scope, variables []*variable) {
	for _, code := range scope.Ranges {
		r.Marked[code.From.Position], r.Marked[code.To.Position] = true, true
	}
	for _, v := range variables {
		if len(v.locations) == 1 {
			v.locations[0].Range = Range{}
		}
		locations := slices.DeleteFunc(v.locations, func(l Location) bool { return len(l.Code) == 0 })
		for _, l := range locations {
			r.Marked[l.From.Position], r.Marked[l.To.Position] = true, true
		}
		scope.Variables = append(scope.Variables, Variable{v.entry, locations})
	}
}

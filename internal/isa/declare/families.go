package declare

import (
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// expander lists the members of extensions: it follows conditions and includes, and repeats families for their rows.
type expander struct {
	scope   *Scope
	members []member
	spare   []row // allocated together
	rows    int   // and members of families, so far
	errors  int
}

// listMembers returns what the scopes declare, in order. Each error on the way is a member too, so that it keeps its place.
func listMembers(scopes []*Scope, expected int) []member {
	x := expander{members: make([]member, 0, expected)}
	for _, x.scope = range scopes {
		x.list(x.scope.decls, nil)
	}
	return x.members
}

func (x *expander) fail(problem *diag.Diagnostic) {
	if problem != nil {
		x.members = append(x.members, member{problem: problem})
		x.errors++
	}
}

func (x *expander) list(decls []syntax.Decl, r *row) {
	for _, d := range decls {
		if r != nil {
			x.countRow(d.Place())
		}
		if x.errors >= MostErrors {
			return
		}
		switch d := d.(type) {
		case *syntax.Instr, *syntax.Alias, *syntax.CSR:
			x.members = append(x.members, member{scope: x.scope, decl: d, row: r})
		case *syntax.Family:
			x.fail(syntax.Catch(func() { x.expand(d, d.Rows, r, 0) }))
		case *syntax.If:
			x.fail(syntax.Catch(func() { x.list(x.scope.branch(d, r), r) }))
		case *syntax.Include:
			if x.scope.putsOff(d) {
				x.members = append(x.members, member{scope: x.scope, decl: d})
			} else {
				x.fail(syntax.Catch(func() { x.list(x.scope.included(d), r) }))
			}
		default:
			if r != nil {
				x.fail(d.Place().Errorf("a family holds instructions, aliases, CSRs, conditions and families; move this out of it"))
			}
		}
	}
}

func (x *expander) countRow(at syntax.Pos) {
	if x.rows++; x.rows > maxFamilyRows && x.errors < MostErrors {
		x.fail(at.Errorf("families have more than the limit of %d rows and members in all", maxFamilyRows))
		x.errors = MostErrors
	}
}

func (x *expander) listRow(f *syntax.Family, r row) {
	if len(x.spare) == 0 {
		x.spare = make([]row, 128)
	}
	kept := &x.spare[0]
	*kept, x.spare = r, x.spare[1:]
	x.list(f.Decls, kept)
}

// expand lists a family's members for each of the rows.
func (x *expander) expand(f *syntax.Family, rows []syntax.Row, outer *row, depth int) {
	for i := 0; i < len(rows) && x.errors < MostErrors; i++ {
		given := &rows[i]
		x.countRow(given.Pos)
		switch {
		case given.Name != "":
			x.expandNamed(f, given.Pos, given.Name, outer, depth)
		case max(len(given.Cells), 1) != len(f.Params):
			panic(given.Errorf("the row has %d cells, but the family on line %d has %d parameters", max(len(given.Cells), 1), f.Line(), len(f.Params)))
		case given.Range != nil:
			end := x.scope.constant(given.Range.Y, outer)
			for n := x.scope.constant(given.Range.X, outer); n < end && x.errors < MostErrors; n++ {
				x.countRow(given.Pos)
				x.listRow(f, row{outer: outer, params: f.Params, number: n})
			}
		default:
			x.listRow(f, row{outer: outer, params: f.Params, cells: given.Cells})
		}
	}
}

// expandNamed is expand for declared rows, or for a parameter whose cell names several.
func (x *expander) expandNamed(f *syntax.Family, at syntax.Pos, name string, outer *row, depth int) {
	if depth > MaxDepth {
		panic(at.Errorf("%s is defined in terms of itself", name))
	}
	if arg, ok := outer.Lookup(name); ok {
		name = arg.text()
	}
	for name := range strings.FieldsSeq(name) {
		rows, _ := x.scope.Names[name].Declaration().(*syntax.Rows)
		if rows == nil {
			panic(syntax.Suggest(at.Errorf("%s is not declared by `rows`", name), name, x.scope.KnownNames(outer)).
				Notef("a row of one cell is written (%s)", name))
		}
		x.expand(f, rows.Rows, outer, depth+1)
	}
}

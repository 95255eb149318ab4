package programs

import (
	"fmt"
	"strings"
)

const deepestNesting = 3

func (p *program) statements(count int) {
	for range count {
		p.statement()
	}
}

func (p *program) statement() {
	p.nesting++
	defer func() { p.nesting-- }()
	switch choice := p.IntN(20); {
	case choice < 7 && p.nesting < deepestNesting+p.IntN(2)-1:
		pick(p, p.branch, p.branch, p.multiway, p.loop, p.loop, p.loop, p.maze)()
	case choice == 7 && len(p.callees) > 0:
		if result := p.call("", pick(p, p.callees...)); result.typ != void {
			p.keep(result)
		}
	case choice == 8 && p.oneIn(2):
		p.blockOperation()
	case choice == 9 && p.nesting == 1:
		p.crowd()
	case choice < 13:
		p.store(p.expression(p.anyType(), 2), p.address())
	default:
		p.observe(p.expression(p.anyType(), 1+p.IntN(4)))
	}
}

// crowd keeps more values alive than there are registers.
func (p *program) crowd() {
	var alive []value
	for range 8 + p.IntN(32) {
		alive = append(alive, p.keep(p.load(p.anyType(), p.fixedAddress(p.regions[0]))))
	}
	p.statements(3)
	for _, v := range alive {
		p.observe(v)
	}
}

func (p *program) call(marker string, callee signature) value {
	var args []value
	for _, t := range callee.params {
		args = append(args, p.operand(t, 0))
	}
	if callee.result == void {
		p.line("%scall %s", marker, callee.with(args))
		return value{}
	}
	return p.emit(callee.result, "%scall %s", marker, callee.with(args))
}

func (p *program) leave() {
	result, t := value{}, p.signature.result
	if len(p.callees) > 0 && p.oneIn(2) {
		result = p.call("tail ", pick(p, p.callees...))
	}
	switch {
	case t == void && result.typ != void:
		p.observe(result)
		fallthrough
	case t == void:
		p.line("ret void")
	case result.typ == void:
		p.line("ret %s", p.expression(t, 2))
	default:
		p.line("ret %s", p.convert(result, t))
	}
}

// junction is a block with phis. They are written once all edges to it are known.
type junction struct {
	label  string
	phis   []value
	inputs [][]string
	line   int
}

func (p *program) newJunction(types ...typ) *junction {
	j := &junction{label: p.fresh("b"), inputs: make([][]string, len(types))}
	for _, t := range types {
		j.phis = append(j.phis, value{t, p.fresh("%v")})
	}
	return j
}

func (p *program) someTypes() []typ {
	types := make([]typ, p.IntN(4))
	for i := range types {
		types[i] = p.anyType()
	}
	return types
}

// feed adds edges from the current block, which bring the given values to the first phis and any
// to the rest. It returns the label for the branch.
func (p *program) feed(j *junction, edges int, given ...value) string {
	for i, phi := range j.phis {
		if i == len(given) {
			given = append(given, pick(p, p.known(phi.typ), p.operand(phi.typ, 1)))
		}
		for range edges {
			j.inputs[i] = append(j.inputs[i], fmt.Sprintf("[%s, %%%s]", given[i].name, p.block))
		}
	}
	return "label %" + j.label
}

// enter continues in a junction, where the first so many values are known.
func (p *program) enter(j *junction, known int) {
	p.start(j.label)
	j.line, p.values = len(p.lines)-1, append(p.values[:known], j.phis...)
}

func (p *program) seal(j *junction) {
	for i, phi := range j.phis {
		p.lines[j.line] += fmt.Sprintf("\n  %s = phi %s %s", phi.name, phi.typ, strings.Join(j.inputs[i], ", "))
	}
}

func (p *program) finish(j *junction, known int) {
	p.enter(j, known)
	p.seal(j)
	for _, phi := range j.phis {
		if p.oneIn(2) {
			p.observe(phi)
		}
	}
}

func (p *program) likelihood(condition value) value {
	if p.oneIn(6) {
		return p.intrinsic("expect", condition, constant(1, p.Int64N(2)))
	}
	return condition
}

func (p *program) branch() {
	join, then, otherwise := p.newJunction(p.someTypes()...), p.newJunction(), p.newJunction()
	condition, triangle := p.likelihood(p.expression(1, 3)), p.oneIn(2)
	if triangle {
		otherwise = join
	}
	p.line("br %s, %s, %s", condition, p.feed(then, 1), p.feed(otherwise, 1))
	known := len(p.values)
	p.enter(then, known)
	if p.statements(p.IntN(3)); p.oneIn(6) {
		p.leave()
	} else {
		p.line("br %s", p.feed(join, 1))
	}
	if !triangle {
		p.enter(otherwise, known)
		p.statements(p.IntN(3))
		p.line("br %s", p.feed(join, 1))
	}
	p.finish(join, known)
}

// multiway draws a switch whose value often hits a case or lies next to one.
func (p *program) multiway() {
	t := p.integerType()
	span := int64(1) << min(pick(p, 2, 3, 4, 5, 6, 7), int(t))
	base, stride := pick(p, 0, 0, 1, 2, -3, 30, 2040, 1<<(t-1)-span/2, p.Int64()), pick[int64](p, 1, 1, 1, 1, 3, 20, 1000, 1<<30+1)
	selector := p.binary("and", p.expression(t, 2), constant(t, span-1))
	selector = p.binary("add", p.binary("mul", selector, constant(t, stride)), constant(t, base))
	if p.oneIn(4) {
		selector = p.choose(p.expression(1, 1), selector, p.known(t))
	}
	targets := []*junction{p.newJunction(append(p.someTypes(), 8)...)}
	for range pick(p, 1, 2, 3, 8) {
		targets = append(targets, p.newJunction(p.someTypes()...))
	}
	edges, seen, cases := make([]int, len(targets)), map[value]bool{}, ""
	density, target := 1+p.IntN(4), 0
	for i := range span {
		if c := constant(t, base+i*stride); p.oneIn(density) && !seen[c] {
			target = pick(p, target, p.IntN(len(targets)), p.IntN(len(targets)))
			seen[c], edges[target] = true, edges[target]+1
			cases += fmt.Sprintf("\n    %s, label %%%s", c, targets[target].label)
		}
	}
	otherwise := p.IntN(len(targets))
	edges[otherwise]++
	for i, j := range targets {
		p.feed(j, edges[i])
	}
	p.line("switch %s, label %%%s [%s\n  ]", selector, targets[otherwise].label, cases)
	known := len(p.values)
	for i := len(targets) - 1; i > 0; i-- {
		if edges[i] > 0 {
			p.finish(targets[i], known)
			p.observe(constant(8, int64(i)))
			p.statements(p.IntN(2))
			next := pick(p, 0, 0, i-1)
			edges[next]++
			p.line("br %s", p.feed(targets[next], 1))
		}
	}
	p.finish(targets[0], known)
}

// maze draws a graph of any shape, irreducible ones too, and walks it for some steps.
func (p *program) maze() {
	types := append([]typ{32}, p.someTypes()...)
	exit, rooms := p.newJunction(types...), make([]*junction, 2+p.IntN(4))
	for i := range rooms {
		rooms[i] = p.newJunction(types...)
	}
	fork := func(first *junction, steps value) {
		if second := pick(p, rooms...); second != first {
			p.line("br %s, %s, %s", p.expression(1, 2), p.feed(first, 1, steps), p.feed(second, 1, steps))
		} else {
			p.line("br %s", p.feed(first, 1, steps))
		}
	}
	fork(rooms[0], constant(32, 1+p.Int64N(12)))
	known := len(p.values)
	for i, room := range rooms {
		p.enter(room, known)
		p.statements(p.IntN(2))
		steps, onward := p.binary("add", room.phis[0], constant(32, -1)), p.newJunction()
		p.line("br %s, %s, %s", p.compare("eq", steps, constant(32, 0)), p.feed(exit, 1), p.feed(onward, 1))
		p.enter(onward, len(p.values))
		fork(rooms[(i+1)%len(rooms)], steps)
	}
	for _, room := range rooms {
		p.seal(room)
	}
	p.finish(exit, known)
}

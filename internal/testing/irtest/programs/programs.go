// Package programs draws random programs, as LLVM IR text, for tests of the back end. Each is
// defined for every input, and only its stores to the memory that it is given can be observed.
// Only tests import it.
package programs

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"rivet/internal/testing/irtest"
)

// MemorySize is how many bytes the one argument of a program points to, at an alignment of 64.
const MemorySize = 1 << 14

// Name returns the function that a program starts at. Its other symbols start with that too, so
// that several programs make one module.
func Name(seed uint64) string { return fmt.Sprintf("p%d", seed) }

// Draw returns the program of a seed, for pointers of a width.
func Draw(seed uint64, xlen int) string {
	p := &program{Rand: rand.New(rand.NewPCG(seed, uint64(xlen))), name: Name(seed), word: integer(xlen)}
	// Few types in a program make its operations meet.
	p.types = []typ{p.word, 32}
	for range p.IntN(4) {
		p.types = append(p.types, pick(p, 1, 8, 8, 16, 16, 32, 64, 64, 128, integer(2+p.IntN(30)), integer(33+p.IntN(40))))
	}
	if p.oneIn(4) {
		p.types = append(p.types, pick(p, float, double), pick(p, float, double, half))
	}
	fmt.Fprintf(&p.text, "@%s.data = dso_local global [%d x i8] zeroinitializer, align %d\n", p.name, globalSize, pick(p, 16, 64, 4096))
	for i := range p.IntN(3) {
		p.callees = append(p.callees, p.define(p.drawSignature(fmt.Sprintf("%s.%d", p.name, i)), p.IntN(3)))
	}
	p.define(signature{name: p.name}, pick(p, 1, 1, 2, 4, 8, 16))
	return p.text.String()
}

const globalSize = 6000

// typ is the width of an integer, or the negated width of a float.
type typ int

const (
	void   typ = 0
	half   typ = -16
	float  typ = -32
	double typ = -64
)

func integer(bits int) typ  { return typ(bits) }
func (t typ) isFloat() bool { return t < 0 }
func (t typ) bits() int     { return int(max(t, -t)) }

func (t typ) String() string {
	switch t {
	case void:
		return "void"
	case half:
		return "half"
	case float:
		return "float"
	case double:
		return "double"
	}
	return fmt.Sprintf("i%d", int(t))
}

// value prints with its type.
type value struct {
	typ  typ
	name string
}

func (v value) String() string { return v.typ.String() + " " + v.name }

func constant(t typ, n int64) value {
	if shift := 64 - t.bits(); shift > 0 {
		n = n << shift >> shift
	}
	return value{t, fmt.Sprint(n)}
}

type program struct {
	*rand.Rand
	name    string
	word    typ
	types   []typ
	callees []signature
	text    strings.Builder

	// The rest is about the function being drawn.
	signature signature
	names     int
	lines     []string
	block     string
	values    []value // those that dominate the end of block
	regions   []region
	nesting   int
}

func pick[T any](p *program, from ...T) T { return from[p.IntN(len(from))] }
func (p *program) oneIn(n int) bool       { return p.IntN(n) == 0 }
func (p *program) anyType() typ           { return pick(p, p.types...) }

func (p *program) integerType() typ {
	if t := p.anyType(); !t.isFloat() {
		return t
	}
	return 32
}

func (p *program) awkward(t typ) value {
	switch {
	case t.isFloat():
		return p.real(t, pick(p, "0.0", "-0.0", "1.0", "-1.5", "0.375", "16777215.0", "4294967296.0", "-1234.5625", "0x7FF0000000000000"))
	case p.oneIn(4):
		// A run of ones, as masks are.
		return constant(t, (1<<(1+p.IntN(t.bits()))-1)<<(p.IntN(2)*p.IntN(t.bits())))
	case p.oneIn(4):
		return constant(t, pick[int64](p, 255, 0xffff, 0xffffffff, 2047, 2048, -2048, -2049, 4094, 4096, 3, 5, 9, 10, 24, 1000, 0x7ffff800))
	}
	return value{t, irtest.Awkward(p.Rand, t.bits()).SignedBig().String()}
}

// real returns a number that a float holds exactly, in a type of any precision.
func (p *program) real(t typ, number string) value {
	if t == double {
		return value{t, number}
	}
	return p.convert(value{float, number}, t)
}

func (p *program) fresh(prefix string) string {
	p.names++
	return fmt.Sprint(prefix, p.names)
}

func (p *program) line(format string, args ...any) {
	p.lines = append(p.lines, "  "+fmt.Sprintf(format, args...))
}

// emit adds an instruction and returns its result, which it offers to nothing else.
func (p *program) emit(t typ, format string, args ...any) value {
	return value{t, p.untyped(format, args...)}
}

func (p *program) untyped(format string, args ...any) string {
	name := p.fresh("%v")
	p.line("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

// keep offers a value to later code, which is defined whatever the value is. The comment says so to Shrink.
func (p *program) keep(v value) value {
	if last := len(p.lines) - 1; last >= 0 && strings.HasPrefix(p.lines[last], "  "+v.name+" = ") {
		p.lines[last] += anyValue + v.typ.String()
	}
	p.values = append(p.values, v)
	return v
}

func (p *program) start(block string) { p.lines, p.block = append(p.lines, block+":"), block }

// signature is that of a function whose first parameter is the memory.
type signature struct {
	name       string
	result     typ
	resultAttr string
	params     []typ
	attrs      []string
}

func (p *program) drawSignature(name string) signature {
	extension := func(t typ) string {
		if t.isFloat() || t == void || t >= p.word {
			return ""
		}
		return pick(p, "", "signext ", "zeroext ")
	}
	s := signature{name: name, result: pick(p, void, p.anyType(), p.anyType(), p.anyType())}
	s.resultAttr = extension(s.result)
	for range pick(p, 0, 1, 2, 3, 7, 12, 24) {
		t := p.anyType()
		s.params, s.attrs = append(s.params, t), append(s.attrs, extension(t))
	}
	return s
}

func (s signature) with(args []value) string {
	list := []string{"ptr %memory"}
	for i, arg := range args {
		list = append(list, fmt.Sprintf("%s %s%s", arg.typ, s.attrs[i], arg.name))
	}
	return fmt.Sprintf("%s%s @%s(%s)", s.resultAttr, s.result, s.name, strings.Join(list, ", "))
}

func (p *program) define(s signature, statements int) signature {
	p.signature, p.names, p.lines, p.values = s, 0, nil, nil
	for _, t := range s.params {
		p.keep(value{t, p.fresh("%a")})
	}
	header := s.with(slices.Clone(p.values))
	p.start("entry")
	p.regions = []region{{"%memory", MemorySize}, {"%memory", MemorySize}, {"@" + p.name + ".data", globalSize}}
	if p.oneIn(3) {
		p.stackObjects()
	}
	for range 1 + p.IntN(3) {
		p.keep(p.load(p.anyType(), p.fixedAddress(p.regions[0])))
	}
	p.statements(statements)
	p.leave()
	fmt.Fprintf(&p.text, "define dso_local %s %s {\n%s\n}\n", header,
		pick(p, "", "nounwind", "nounwind", "optsize", `"frame-pointer"="all"`), strings.Join(p.lines, "\n"))
	return s
}

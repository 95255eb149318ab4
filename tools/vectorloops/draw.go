package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A number is a type of C. The prelude defines each name, and an array of inputs for it.
type number struct {
	name          string
	bits          int
	signed, float bool
}

var numbers = []number{
	{"i8", 8, true, false}, {"u8", 8, false, false}, {"i16", 16, true, false}, {"u16", 16, false, false},
	{"i32", 32, true, false}, {"u32", 32, false, false}, {"i64", 64, true, false}, {"u64", 64, false, false},
	{"f32", 32, true, true}, {"f64", 64, true, true},
}

// wrapping names the type in which arithmetic on n cannot overflow.
func (n number) wrapping() string { return fmt.Sprint("u", max(n.bits, 32)) }

// A drawer makes one function, whose behaviour C defines for every input. It has the parameters of `kernel` in the
// prelude: two arrays to fill, a count, and a scalar that the compiler does not know.
type drawer struct {
	*rand.Rand
	types []number // the few that this function mixes
	local []string // variables of types[0] that expressions may read
	inner bool     // j counts an inner loop
}

func pick[T any](d *drawer, choices ...T) T { return choices[d.IntN(len(choices))] }

// draw returns the function for a seed, and the types of the two arrays that it fills.
func draw(seed int) (text string, outputs [2]number) {
	d := &drawer{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	for range 1 + d.IntN(3) {
		d.types = append(d.types, pick(d, numbers...))
	}
	outputs = [2]number{d.types[0], pick(d, d.types...)}
	body := pick(d, d.loop, d.loop, d.gnuVectors)(outputs)
	return fmt.Sprintf("__attribute__((noinline)) u64 kernel%d(void *restrict first, void *restrict second, int n, i64 s) {\n"+
		"%s *x = first; %s *y = second;\n%s}\n", seed, outputs[0].name, outputs[1].name, body), outputs
}

func (d *drawer) loop(outputs [2]number) string {
	t, before, after := d.types[0], "", "return 0;"
	var statements []string
	if d.IntN(3) == 0 {
		before, after = fmt.Sprintf("%s r = %s;", t.name, d.constant(t)), fmt.Sprintf("return bits_%s(r);", t.name)
		statements = append(statements, d.reduction(t))
	}
	if d.IntN(6) == 0 {
		before, d.local = before+fmt.Sprintf(" %s previous = s;", t.name), []string{"previous"}
	}
	for i, array := range []string{"x", "y"}[:1+d.IntN(2)] {
		statements = append(statements, d.store(array, outputs[i]))
	}
	if d.local != nil {
		statements = append(statements, fmt.Sprintf("previous = in_%s[i + 1];", t.name))
	}
	head := pick(d, "int i = 0; i < n; i++", "int i = 0; i < n; i++", "long i = 1; i <= n; i++", "int i = n - 1; i >= 0; i--",
		"unsigned i = 0; i < n; i += 2", fmt.Sprintf("int i = 0; i < %d; i++", pick(d, 2, 3, 4, 7, 8, 12, 16, 33, 64)))
	return fmt.Sprintf("%s\nfor (%s) {\n%s\n}\n%s\n", before, head, strings.Join(statements, "\n"), after)
}

func (d *drawer) store(array string, t number) string {
	assign := func(index string) string { return fmt.Sprintf("%s[%s] = %s;", array, index, d.value(t, 1+d.IntN(3))) }
	switch d.IntN(10) {
	case 0:
		return fmt.Sprintf("if (%s) %s", d.condition(1), assign("i"))
	case 1:
		return assign("2 * i") + assign("2 * i + 1")
	case 2:
		return assign(pick(d, "3 * i", "100 - i", "in_u8[i]"))
	case 3:
		d.inner = true
		defer func() { d.inner = false }()
		return fmt.Sprintf("for (int j = 0; j < %d; j++) %s", 2+d.IntN(3), assign("4 * i + j"))
	}
	return assign("i")
}

func (d *drawer) reduction(t number) string {
	x := d.value(t, 2)
	switch kind := d.IntN(6); {
	case kind == 0:
		return fmt.Sprintf("if (%s) r = %s;", d.condition(1), pick(d, "i", d.constant(t)))
	case t.float:
		return fmt.Sprintf("r += %s;", x)
	case kind == 1:
		return fmt.Sprintf("{ %s e = %s; r = e %s r ? e : r; }", t.name, x, pick(d, "<", ">"))
	case kind == 2:
		return fmt.Sprintf("if (%s) r = (%s)r + %s;", d.condition(1), t.wrapping(), x)
	}
	return fmt.Sprintf("r = (%s)r %s %s;", t.wrapping(), pick(d, "+", "+", "^", "|", "&", "*"), x)
}

func (d *drawer) constant(t number) string {
	if t.float {
		return fmt.Sprintf("(%s)%s", t.name, pick(d, "0", "1", "-2.5", "0.1", "100"))
	}
	return fmt.Sprintf("(%s)%d", t.name, pick(d, 0, 1, -1, 3, 15, -16, 17, 127, 255, 0x8000, 0x7fffffff, int64(d.Uint64()>>1)))
}

func (d *drawer) leaf(t number) string {
	switch kind := d.IntN(12); {
	case kind == 0:
		return d.constant(t)
	case kind == 1:
		return fmt.Sprintf("(%s)s", t.name)
	case kind == 2:
		return fmt.Sprintf("(%s)i", t.name)
	case kind < 6 && d.local != nil && t == d.types[0]:
		return pick(d, d.local...)
	case d.inner:
		return fmt.Sprintf("in_%s[%s]", t.name, pick(d, "4 * i + j", "i", "j", "4 * i + 3 - j"))
	}
	return fmt.Sprintf("in_%s[%s]", t.name, pick(d, "i", "i", "i + 7", "i + 80", "2 * i", "2 * i + 1", "3 * i + 2", "200 - i", "in_u8[i]"))
}

func (d *drawer) condition(depth int) string {
	t := pick(d, d.types...)
	compare := fmt.Sprintf("%s %s %s", d.value(t, depth-1), pick(d, "<", "<=", ">", ">=", "==", "!="), d.value(t, depth-1))
	if d.IntN(5) == 0 {
		return fmt.Sprintf("(%s) %s (%s)", compare, pick(d, "&", "|", "^", "&&"), d.condition(depth))
	}
	return compare
}

// value returns an expression of type t.
func (d *drawer) value(t number, depth int) string {
	if depth <= 0 {
		return d.leaf(t)
	}
	var text string
	switch kind, from := d.IntN(10), pick(d, d.types...); {
	case kind < 4 && from.float && !t.float:
		text = fmt.Sprintf("%s(%s)", map[bool]string{true: "SMALL", false: "SMALL_UNSIGNED"}[t.signed], d.value(from, depth-1))
	case kind < 4 && from != t:
		text = d.value(from, depth-1)
	case kind == 4:
		text = fmt.Sprintf("%s ? %s : %s", d.condition(depth), d.value(t, depth-1), d.value(t, depth-1))
	default:
		text = strings.NewReplacer("$a", d.value(t, depth-1), "$b", d.value(t, depth-1), "$c", d.leaf(t)).Replace(d.operation(t))
	}
	return fmt.Sprintf("(%s)(%s)", t.name, text)
}

// operation returns an expression in $a, $b and $c.
func (d *drawer) operation(t number) string {
	if t.float {
		suffix := map[int]string{32: "f"}[t.bits]
		// Adding zero hides the sign of a zero, which fmin and fmax leave open.
		return strings.ReplaceAll(pick(d, "$a + $b", "$a - $b", "$a * $b", "$a / $b", "-$a", "__builtin_fabs#($a)",
			"__builtin_sqrt#(__builtin_fabs#($a))", "__builtin_fmin#($a, $b) + 0", "__builtin_fmax#($a, $b) + 0",
			"__builtin_copysign#($a, $c)", "__builtin_floor#($a)", "__builtin_trunc#($a)", "__builtin_fma#($a, $b, $c)"), "#", suffix)
	}
	choices := []string{
		"(W)$a + $b", "(W)$a - $b", "(W)$a * $b", "(W)$a * $b + $c", "$a & $b", "$a | $b", "$a ^ $b", "~$a & $b", "-(W)$a",
		"(W)$a << ($b & LAST)", "$a >> ($b & LAST)", "(W)$a << K", "$a >> K", "$a / (($b & 63) + 1)", "$a % (($b & 63) + 1)",
		"$a / (K + 2)", "$a % (K + 2)", "MIN($a, $b)", "MAX($a, $b)", "(W)MAX($a, $c) - MIN($a, $c)",
		"(W)(U)$c << K | (U)$c >> (-K & LAST)", "__builtin_popcountll((U)$a)", "__builtin_clzll((U)$a | 1)", "__builtin_bswap32($a)",
	}
	if t.bits < 64 {
		choices = append(choices, "((i64)$a + $b + 1) >> 1", "(i64)((u64)$a * $b) >> (LAST + 1)",
			"MIN((i64)$a + $b, MOST)", "MAX((i64)$a - $b, 0)", "MAX(MIN((i64)$a + $b, MOST), -MOST - 1)")
	}
	most := uint64(1)<<t.bits - 1
	if t.signed {
		most >>= 1
	}
	return strings.NewReplacer("(W)", "("+t.wrapping()+")", "(U)", fmt.Sprintf("(u%d)", t.bits), "LAST", fmt.Sprint(t.bits-1),
		"MOST", fmt.Sprint(most, "ll"), "K", fmt.Sprint(d.IntN(t.bits))).Replace(pick(d, choices...))
}

// gnuVectors returns straight code and small loops on variables of GNU vector types, all with one number of lanes.
func (d *drawer) gnuVectors(outputs [2]number) string {
	lanes := pick(d, 2, 4, 4, 8, 8, 16, 32)
	var text strings.Builder
	for _, t := range numbers {
		fmt.Fprintf(&text, "typedef %s v%[1]s __attribute__((vector_size(%d))); ", t.name, lanes*t.bits/8)
	}
	var declared []number
	for _, t := range d.types {
		for i := 0; i < 3 && !slices.Contains(declared, t); i++ {
			fmt.Fprintf(&text, "\nv%s %[1]s_%d; __builtin_memcpy(&%[1]s_%[2]d, in_%[1]s + %d, sizeof %[1]s_%[2]d);", t.name, i, d.IntN(200))
		}
		declared = append(declared, t)
	}
	for range 2 + d.IntN(5) {
		statement := d.vectorStatement(pick(d, d.types...), lanes)
		if d.IntN(5) == 0 {
			statement = fmt.Sprintf("for (int i = 0; i < n %% 5; i++) { %s %s }", statement, d.vectorStatement(pick(d, d.types...), lanes))
		}
		text.WriteString("\n" + statement)
	}
	for i := range 3 {
		fmt.Fprintf(&text, "\n__builtin_memcpy(x + %d, &%s_%d, sizeof %[2]s_0);", i*lanes, outputs[0].name, i)
	}
	fmt.Fprintf(&text, "\n__builtin_memcpy(y, &%s_0, sizeof %[1]s_0);\nreturn bits_%[1]s(%[1]s_1[n & %d]);\n", outputs[1].name, lanes-1)
	return text.String()
}

func (d *drawer) vectorStatement(t number, lanes int) string {
	choices := []string{
		"$r = __builtin_shufflevector($a, $b, SHUFFLE);", "$r = __builtin_shufflevector($a, $b, SHUFFLE);",
		"$r = in_i32[n] < (i32)s ? $a : $b;", "$r = in_u8[n] > (u8)s ? $a : $b;", "$r[LANE] = $a[LANE];", "$r[n & ENDLANE] = $a[s & ENDLANE];",
		"{ vM m = (vM)($a COMPARE $b); $r = (vT)((vM)$a & m | (vM)$r & ~m); }",
	}
	from := pick(d, d.types...)
	if t.float || !from.float {
		choices = append(choices, fmt.Sprintf("$r = __builtin_convertvector(%s_%d, vT);", from.name, d.IntN(3)))
	}
	if t.float {
		choices = append(choices, "$r = $a + $b;", "$r = $a * $b;", "$r = $a / $b;", "$r = (T)s - $a;", "$r = -$a;")
	} else {
		choices = append(choices, "$r = (vT)((vU)$a + (vU)$b);", "$r = (vT)((vU)$a * (vU)$b - (vU)$r);", "$r = (vT)((U)s - (vU)$a);",
			"$r = $a & ~$b;", "$r = $a ^ (T)s;", "$r = $a >> ($b & ENDBIT);", "$r = (vT)((vU)$a << (U)(s & ENDBIT));",
			"$r = $a / (($b & 63) + 1);", "$r = $a % 7;", "$r = (vT)($a COMPARE (T)s);", "$r = (vT)((vU)$a << 3 | (vU)$a >> (ENDBIT - 2));")
	}
	variable := func() string { return fmt.Sprintf("%s_%d", t.name, d.IntN(3)) }
	return strings.NewReplacer("$r", variable(), "$a", variable(), "$b", variable(), "SHUFFLE", d.shuffle(lanes),
		"ENDLANE", fmt.Sprint(lanes-1), "ENDBIT", fmt.Sprint(t.bits-1), "LANE", fmt.Sprint(d.IntN(lanes)),
		"COMPARE", pick(d, "<", "<=", ">", "==", "!="), "T", t.name, "U", fmt.Sprint("u", t.bits), "M", fmt.Sprint("i", t.bits),
	).Replace(pick(d, choices...))
}

// shuffle returns the lanes of a regular shuffle, or of a random one.
func (d *drawer) shuffle(n int) string {
	k := d.IntN(n)
	source := pick(d,
		func(int) int { return d.IntN(2 * n) }, func(int) int { return k }, func(i int) int { return n - 1 - i },
		func(i int) int { return i + k }, func(i int) int { return 2*i + k%2 }, func(i int) int { return k%2*n/2 + i/2 + i%2*n },
		func(i int) int { return i&^1 + k%2 + i%2*n }, func(i int) int { return i + n*d.IntN(2) }, func(i int) int { return i ^ k })
	lanes := make([]string, n)
	for i := range lanes {
		lanes[i] = fmt.Sprint(source(i))
	}
	return strings.Join(lanes, ", ")
}

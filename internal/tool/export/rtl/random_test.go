package rtl

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// writer makes up behaviours.
type writer struct {
	*rand.Rand
	names []string // the values so far
}

func (w *writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// leaf is a recent value, or now and then a constant, at a type.
func (w *writer) leaf(t string) string {
	name := w.names[len(w.names)-1-w.IntN(min(len(w.names), 4))]
	return fmt.Sprintf("%s(%s >> %s)", t, name, w.pick("0", "0", "0", "1", "5"))
}

func (w *writer) expression() string {
	sign := w.pick("u", "s")
	t := sign + w.pick("7", "8", "16", "24", "32", "32", "x")
	narrow := sign + w.pick("5", "8", "12") // multipliers and dividers take synthesis long
	a, b, constant := w.leaf(t), w.leaf(t), w.pick("1", "3", "7", "10", "45", "63")
	switch w.IntN(12) {
	case 0, 1, 2:
		return fmt.Sprintf("%s %s %s", a, w.pick("+", "-", "+", "^", "&", "|"), b)
	case 3:
		return fmt.Sprintf("%s %s %s", a, w.pick("+", "*", "^", "<<"), constant)
	case 4:
		return fmt.Sprintf("%s(%s) * %[1]s(%[3]s)", sign+"24", w.leaf(narrow), w.leaf(w.pick("u", "s")+"8"))
	case 5:
		return fmt.Sprintf("%s %s %s", w.leaf(narrow), w.pick("/", "%"), w.pick(w.leaf(narrow), "3", "4"))
	case 6:
		return fmt.Sprintf("%s %s %s", a, w.pick("<<", ">>"), w.leaf(w.pick("u3", "u5", "u8")))
	case 7:
		return fmt.Sprintf("%s(%s, %s)", w.pick("min", "max"), a, b)
	case 8:
		return fmt.Sprintf("%s(%s, %s)", w.pick("rotl", "rotr"), a, w.pick(w.leaf("u5"), "3"))
	case 9:
		return fmt.Sprintf("%s(%s)", w.pick("abs", "clz", "ctz", "popcount", "reverse_bits"), a)
	case 10:
		return fmt.Sprintf("concat(%s, ~%s)", w.leaf("u12"), w.leaf("u9"))
	}
	return fmt.Sprintf("%s %s %s ? %s : -%s", a, w.pick("<", "<=", "==", "!=", ">"), w.pick(b, constant), w.leaf(t), w.leaf(t))
}

// randomDescription returns an extension of instructions that each have a few random operators.
func randomDescription(seed uint64, count int) string {
	w := &writer{Rand: rand.New(rand.NewPCG(seed, 0))}
	var out strings.Builder
	fmt.Fprintf(&out, "extension xrandom%d 1.0 \"Random\"\n", seed)
	for i := range count {
		fmt.Fprintf(&out, "instr random%d.%d rd, rs1, rs2 {\n    encoding %07b rs2 rs1 000 rd 0001011\n", seed, i, i)
		w.names = []string{"x[rs1]", "x[rs2]"}
		for n := range 2 + w.IntN(4) {
			fmt.Fprintf(&out, "    let v%d = %s\n", n, w.expression())
			w.names = append(w.names, fmt.Sprint("v", n))
		}
		last := w.names[len(w.names)-2:]
		fmt.Fprintf(&out, "    x[rd] = ux(%s) %s ux(%s)\n}\n", last[0], w.pick("^", "+"), last[1])
	}
	return out.String()
}

// Package cgen turns behaviours into statements that are both C99 and C++. A value is a uint64_t,
// or a struct of limbs if it is wider, and a float is its bits. What reaches outside the behaviour
// is left to a Machine.
package cgen

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
)

var (
	//go:embed narrow.h
	narrowLibrary string
	//go:embed wide.h
	wideLibrary string
)

// Machine spells what a behaviour does outside itself. A method gives "" for what it cannot do.
// In all text, $ stands for the prefix of the generated names.
type Machine interface {
	// Get gives an expression, and Set a statement. The index is "" if there is none.
	Get(port *isa.Port, index string) string
	Set(port *isa.Port, value, index string) string
	// Load and Store move up to eight bytes.
	Load(address string, bytes int, far bool) string
	Store(address, value string, bytes int, far bool) string
	// CompareSwap gives an expression for the old value, which it replaces in one step if that is the expected one.
	CompareSwap(address, expected, value string, bytes int, far bool) string
	// Float gives an expression for an operation that takes or gives a float, other than one on its sign.
	Float(in *ir.Inst, from ir.Type, args []string) string
	// Return gives the statement that ends the behaviour.
	Return() string
}

// Unit collects what the behaviours of one file need before them.
type Unit struct {
	limbs  int
	tables []string // the text of each
}

// Library returns the helpers and the tables that the bodies so far use.
func (u *Unit) Library() string {
	text := narrowLibrary
	if u.limbs > 1 {
		text += fmt.Sprintf("\nenum { $limbs = %d };\n%s", u.limbs, wideLibrary)
	}
	for i, table := range u.tables {
		text += fmt.Sprintf("\nstatic inline uint64_t $table%d(uint64_t i) {\n%s}\n", i, table)
	}
	return text
}

// Type returns the C type of a value.
func (u *Unit) Type(width int) string {
	if width <= 64 {
		return "uint64_t"
	}
	u.limbs = max(u.limbs, (width+63)/64)
	return "$wide"
}

func (u *Unit) table(t *isa.Table) string {
	var text strings.Builder
	fmt.Fprintf(&text, "    static const uint%d_t entries[] = {", map[bool]int{true: 8, false: 64}[t.Bits <= 8])
	for i, value := range t.Values {
		if i%12 == 0 {
			text.WriteString("\n       ")
		}
		fmt.Fprintf(&text, " %#xu,", value)
	}
	fmt.Fprintf(&text, "\n    };\n    return i < %d ? entries[i] : 0;\n", len(t.Values))
	if !slices.Contains(u.tables, text.String()) {
		u.tables = append(u.tables, text.String())
	}
	return fmt.Sprint("$table", slices.Index(u.tables, text.String()))
}

// Unsupported is the error for a behaviour that cannot be spelt. It names what it does.
type Unsupported string

func (u Unsupported) Error() string { return string(u) }

type writer struct {
	*Unit
	machine   Machine
	behaviour *isa.Behaviour
	f         *ir.Func
	numbers   map[ir.Value]int
	branches  bool // variables are declared first, since C++ cannot jump past an initialiser
	declared  strings.Builder
	out       strings.Builder
	failure   error
}

// Body returns the statements of a behaviour, indented once.
func (u *Unit) Body(b *isa.Behaviour, m Machine) (string, error) {
	var cfg ir.CFG
	cfg.Compute(b.Func)
	w := &writer{Unit: u, machine: m, behaviour: b, f: b.Func, numbers: map[ir.Value]int{}, branches: len(cfg.Order) > 1}
	for _, block := range cfg.Order {
		if block != ir.Entry {
			fmt.Fprintf(&w.out, "block%d:\n", block)
		}
		for _, v := range slices.SortedStableFunc(w.f.Values(block), func(a, b ir.Value) int { return w.stage(a) - w.stage(b) }) {
			w.statement(v)
		}
	}
	return w.declared.String() + w.out.String(), w.failure
}

// stage orders the statements of a block. Writes that can trap come before the others, which must then have no effect.
func (w *writer) stage(v ir.Value) int {
	switch in := w.f.Inst(v); {
	case in.Op.IsTerminator():
		return 4
	case in.Op != ir.OpSet:
		return 0
	case w.behaviour.Ports[in.Aux].Kind == isa.PCPort:
		return 1
	case w.behaviour.Ports[in.Aux].Kind == isa.CSRPort && w.behaviour.Ports[in.Aux].Operand >= 0:
		return 2
	}
	return 3
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(&w.out, "    "+format+"\n", args...) }

func (w *writer) width(v ir.Value) int { return eval.Width(w.f.Type(v)) }

// need passes on what a Machine gave, and notes a failure if that is nothing.
func (w *writer) need(text, what string) string {
	if text == "" && w.failure == nil {
		w.failure = Unsupported(what)
	}
	return text
}

func (w *writer) name(v ir.Value) string {
	if literal, ok := eval.Const(w.f, v); ok || w.f.Op(v) == ir.OpUndef {
		if !ok {
			return w.widened("0", 64, w.width(v))
		}
		text := w.widened(fmt.Sprintf("UINT64_C(%#x)", literal.Word(0)), 64, w.width(v))
		for i := 1; 64*i < literal.BitLen(); i++ {
			text = fmt.Sprintf("$wide_or(%s, $wide_left($widen(%#xu), %d, %d), %[4]d)", text, literal.Word(i), 64*i, w.width(v))
		}
		return text
	}
	if _, ok := w.numbers[v]; !ok {
		w.numbers[v] = len(w.numbers)
		if w.branches {
			fmt.Fprintf(&w.declared, "    %s v%d;\n", w.Type(w.width(v)), w.numbers[v])
		}
	}
	return fmt.Sprint("v", w.numbers[v])
}

// widened returns a value as the C type of a width that is no less than its own.
func (w *writer) widened(text string, from, to int) string {
	if w.Type(from) != w.Type(to) {
		return "$widen(" + text + ")"
	}
	return text
}

func (w *writer) args(v ir.Value) (names []string) {
	for _, arg := range w.f.Args(v) {
		names = append(names, w.name(arg))
	}
	return names
}

func (w *writer) define(v ir.Value, expression string) {
	if w.branches {
		w.line("%s = %s;", w.name(v), expression)
	} else {
		w.line("%s %s = %s;", w.Type(w.width(v)), w.name(v), expression)
	}
}

func (w *writer) statement(v ir.Value) {
	in, args := w.f.Inst(v), append(w.args(v), "", "")
	switch in.Op {
	case ir.OpPhi:
	case ir.OpFence:
		w.line("__atomic_thread_fence(__ATOMIC_SEQ_CST);")
	case ir.OpGet:
		port := &w.behaviour.Ports[in.Aux]
		if port.Kind == isa.TablePort {
			w.define(v, fmt.Sprintf("%s(%s)", w.table(port.Table), args[0]))
		} else {
			w.define(v, w.need(w.machine.Get(port, args[0]), "reads "+portNames[port.Kind]))
		}
	case ir.OpSet:
		port := &w.behaviour.Ports[in.Aux]
		w.line("%s", w.need(w.machine.Set(port, args[0], args[1]), "writes "+portNames[port.Kind]))
	case ir.OpLoad:
		w.define(v, w.load(v, w.width(v)))
	case ir.OpStore:
		w.store(v, args[1])
	case ir.OpAtomicRMW, ir.OpCmpXchg:
		w.update(v, args)
	case ir.OpJump:
		w.line("%s", w.edge(in.Block, w.f.Succs(in.Block)[0]))
	case ir.OpBr:
		w.line("if (%s) %s", args[0], w.edge(in.Block, w.f.Succs(in.Block)[0]))
		w.line("%s", w.edge(in.Block, w.f.Succs(in.Block)[1]))
	case ir.OpRet:
		w.line("%s", w.machine.Return())
	default:
		w.define(v, w.need(w.expression(v), "uses the operation "+in.Op.String()))
	}
}

var portNames = map[isa.PortKind]string{
	isa.XPort: "a register that is no operand", isa.FPort: "a float register that is no operand", isa.VPort: "vector elements",
	isa.OwnPort:     "a register of the extension's own that is no operand",
	isa.OperandPort: "a register's number", isa.StatePort: "another extension's state", isa.CSRPort: "a CSR", isa.PCPort: "pc",
	isa.NextPort: "pc", isa.PrivilegePort: "the privilege mode", isa.TrapPort: "a trap's cause",
	isa.ProbePort: "whether memory can be loaded", isa.FetchFencePort: "a fence for instruction fetch", isa.VLMaxPort: "VLMAX",
}

func (w *writer) edge(from, to ir.Block) string {
	var reads, writes string
	for phi := range w.f.Phis(to) {
		reads += fmt.Sprintf("%s next_%s = %s; ", w.Type(w.width(phi)), w.name(phi), w.name(w.f.PhiValue(phi, from)))
		writes += fmt.Sprintf("%s = next_%[1]s; ", w.name(phi))
	}
	if reads == "" {
		return fmt.Sprintf("goto block%d;", to)
	}
	return fmt.Sprintf("{ %s%sgoto block%d; }", reads, writes, to)
}

// pieces calls visit for each run of up to eight bytes of an access by v.
func (w *writer) pieces(v ir.Value, width int, visit func(address string, low, bytes int, far bool)) {
	pointer := w.f.Arg(v, 0)
	for low := 0; low < width; low += 64 {
		address := w.name(pointer)
		if low > 0 {
			address = cut(fmt.Sprintf("%s + %d", address, low/8), w.width(pointer))
		}
		visit(address, low, (min(width-low, 64)+7)/8, w.f.Type(pointer).Space() == ir.FarSpace)
	}
}

func (w *writer) load(v ir.Value, width int) (text string) {
	w.pieces(v, width, func(address string, low, bytes int, far bool) {
		piece := w.widened(w.need(w.machine.Load(address, bytes, far), "loads from the far space"), 64, width)
		if low > 0 {
			piece = fmt.Sprintf("$wide_or(%s, $wide_left(%s, %d, %d), %[4]d)", text, piece, low, width)
		}
		text = piece
	})
	return text
}

func (w *writer) store(v ir.Value, value string) {
	width := w.width(w.f.Arg(v, 1))
	w.pieces(v, width, func(address string, low, bytes int, far bool) {
		piece := value
		if width > 64 {
			piece = fmt.Sprintf("%s.limb[%d]", value, low/64)
		}
		w.line("%s", w.need(w.machine.Store(address, piece, bytes, far), "stores to the far space"))
	})
}

// update makes an atomic access of compare-and-swaps.
func (w *writer) update(v ir.Value, args []string) {
	in, width := w.f.Inst(v), w.width(w.f.Arg(v, 1))
	if width > 64 {
		w.need("", "has an atomic access of more than 64 bits")
		return
	}
	swap := func(expected, value string) string {
		return w.machine.CompareSwap(args[0], expected, value, width/8, w.f.Type(w.f.Arg(v, 0)).Space() == ir.FarSpace)
	}
	if in.Op == ir.OpCmpXchg {
		// The result is the old value, and above it whether that was the expected one.
		w.define(v, w.widened(swap(args[1], args[2]), width, width+1))
		succeeded := binary(ir.OpShl, w.widened("1", 64, width+1), w.widened(fmt.Sprint(width), 64, width+1), width+1)
		w.line("if (%s == %s) %s = %s;", narrowed(w.name(v), width+1, width), args[1], w.name(v), binary(ir.OpOr, w.name(v), succeeded, width+1))
		return
	}
	old, value := w.name(v), args[1]
	if in.Sub != ir.RMWXchg {
		value = binary(ir.RMWOp(in.Sub), old, value, width)
	}
	w.define(v, w.load(v, width))
	w.line("for (uint64_t seen; (seen = %s) != %s;) %[2]s = seen;", swap(old, value), old)
}

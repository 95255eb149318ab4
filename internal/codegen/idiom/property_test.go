package idiom

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/diag"
	"rivet/internal/codegen/costs"
	"rivet/internal/codegen/intrinsics"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/ir/legal"
	"rivet/internal/ir/opt"
	"rivet/internal/isa"
	"rivet/internal/testing/irtest"
)

var descriptions = flag.Int("descriptions", 60, "how many random descriptions the property test draws")

func oneOf[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// expression returns random text of a type, in the description language.
func expression(random *rand.Rand, t string, leaves []string, depth int) string {
	if depth == 0 {
		return fmt.Sprintf("%s(%s)", t, oneOf(random, leaves...))
	}
	x, y := expression(random, t, leaves, depth-1), expression(random, t, leaves, random.IntN(depth))
	switch random.IntN(9) {
	case 0:
		return fmt.Sprintf("%s(%s)", t, expression(random, oneOf(random, "u8", "s16", "s32", "u33", "u64"), leaves, depth))
	case 1:
		return fmt.Sprintf("%s(%s, %s)", oneOf(random, "min", "max", "rotl"), x, y)
	case 2:
		return fmt.Sprintf("(%s %s %s ? %s : %[3]s)", x, oneOf(random, "<", ">=", "=="), y, expression(random, t, leaves, 0))
	case 3, 4:
		return fmt.Sprintf("(%s %s %s)", x, oneOf(random, "<<", ">>"), oneOf(random, "1", "3", "7", "amount", "amount"))
	case 5:
		return fmt.Sprintf("(%s %s %s)", x, oneOf(random, "+", "&", "^", "*"), oneOf(random, "3", "15", "100"))
	}
	return fmt.Sprintf("(%s %s %s)", x, oneOf(random, "+", "+", "-", "*", "&", "|", "^", "/"), y)
}

// description returns an extension with an instruction of each shape.
func description(random *rand.Rand) string {
	value := func(leaves ...string) string {
		t := oneOf(random, "u32", "s32", "ux", "sx", "s16")
		return fmt.Sprintf("%s(%s)", t, expression(random, t, append(leaves, "x[rs1]", "x[rs2]"), 1+random.IntN(3)))
	}
	address := oneOf(random, "x[rs1]", "x[rs1] + ux(amount)", "x[rs1] + (x[rs2] << 2)")
	cell := fmt.Sprintf("mem.%s[%s]", oneOf(random, "u8", "s16", "u32"), address)
	bodies := []string{
		"x[rd] = " + value(),
		"x[rd] = " + value("x[rd]"),
		"x[rd] = " + value() + "\nx[rs3] = " + value(),
		"let loaded = " + cell + "\nx[rd] = " + oneOf(random, "loaded", value("loaded", "loaded")) + oneOf(random, "", "\nx[rs1] = x[rs1] + ux(amount)"),
		cell + " = u8(" + oneOf(random, "x[rd]", value("x[rd]")) + ")\nx[rs1] = x[rs1] + " + oneOf(random, "ux(amount)", "x[rs2]"),
	}
	text := "extension xrandom 1.0 \"Random\"\noperand amount: u3\n"
	for i, body := range bodies {
		text += fmt.Sprintf("instr random%d rd, rs3, rs1, rs2, amount {\nencoding rs3 %02b rs2 rs1 amount rd 0%d01011\n%s\n}\n", i, i%4, i/4, body)
	}
	return text
}

// programmer writes programs that do what instructions do, or nearly, amid other code.
type programmer struct {
	irtest.Generator
	set     *isa.Set
	results []ir.Value
}

func (p *programmer) imitate(in *isa.Instr) {
	behaviour, random := in.Behaviour(), p.Random
	from, f := behaviour.Func, p.B.F
	copies, ports := map[ir.Value]ir.Value{}, map[int64]ir.Value{}
	for v := range from.Values(ir.Entry) {
		inst := *from.Inst(v)
		var args []ir.Value
		for _, arg := range from.Args(v) {
			if from.Op(arg).IsConstant() {
				copies[arg] = f.BigConst(from.Type(arg), from.BigValue(arg))
			}
			args = append(args, copies[arg])
		}
		switch {
		case inst.Op == ir.OpRet:
		case inst.Op == ir.OpSet:
			p.results = append(p.results, p.B.Resize(oneOf(random, ir.I32, f.Type(args[0])), args[0], false))
			p.Values = append(p.Values, args[0])
		case inst.Op != ir.OpGet:
			copies[v] = p.operation(inst, args)
		case ports[inst.Aux] != ir.None:
			copies[v] = ports[inst.Aux]
		case behaviour.Ports[inst.Aux].Kind == isa.OperandPort:
			ports[inst.Aux] = f.Const(inst.Type, random.Int64())
			copies[v] = ports[inst.Aux]
		default:
			ports[inst.Aux] = p.Expression(inst.Type, random.IntN(3)/2)
			copies[v] = ports[inst.Aux]
		}
	}
}

func (p *programmer) operation(in ir.Inst, args []ir.Value) ir.Value {
	random, b, f := p.Random, &p.B, p.B.F
	if in.Op.IsCommutative() && random.IntN(2) == 0 {
		slices.Reverse(args)
	}
	switch random.IntN(24) {
	case 0: // something else needs an intermediate
		p.results = append(p.results, intrinsics.Convert(b, args[0], ir.I32, false))
	case 1: // memory changes in between
		b.Store(b.Op(ir.OpIntToPtr, ir.Ptr(0, p.set.XLEN), f.Params[random.IntN(2)]), b.Resize(ir.I32, f.Params[2], false), 0)
	case 2:
		if plain := slices.DeleteFunc(slices.Collect(ir.AllOps(ir.ClassInteger)), func(op ir.Op) bool {
			return !op.IsOperator() && !op.IsRotation() && !op.IsExtremum()
		}); slices.Contains(plain, in.Op) {
			in.Op, in.Flags = plain[(slices.Index(plain, in.Op)+1)%len(plain)], ir.Total
		}
	case 3: // a difference for one value, which no test would try and only a proof can find
		if t := f.Type(args[0]); t.IsInt() && t.Bits() >= 16 {
			hit := b.CmpImm(ir.EQ, b.BinaryImm(ir.OpXor, args[0], rareValue^0x1111), 0x1111)
			args[0] = b.Binary(ir.OpAdd, args[0], b.Op(ir.OpZExt, t, hit))
		}
	}
	if in.Op != ir.OpSelect || random.IntN(2) == 0 {
		return b.Emit(in, args...)
	}
	head, side, join := b.Block, f.NewBlock(), f.NewBlock()
	b.Br(args[0], side, join)
	b.MoveTo(side)
	b.Jump(join)
	b.MoveTo(join)
	return b.Phi(join, in.Type, args[1:], []ir.Block{side, head})
}

const rareValue = 0x5eed1234

func program(random *rand.Rand, set *isa.Set) *ir.Func {
	f := ir.NewFunc(nil, ir.NoSym)
	x := ir.Int(set.XLEN)
	p := programmer{Generator: irtest.Generator{Random: random, B: f.AtEnd(ir.Entry), Types: []ir.Type{ir.I16, ir.I32, x}}, set: set}
	for _, t := range []ir.Type{x, x, x, oneOf(random, ir.I8, ir.I16, ir.I32)} {
		p.Values = append(p.Values, f.AddParam(ir.Param{Type: t}))
	}
	for range 1 + random.IntN(3) {
		p.imitate(oneOf(random, set.Extension("xrandom").Instrs...))
	}
	if sum := f.Const(ir.I32, 0); random.IntN(3) == 0 { // the results become terms of one sum
		for _, result := range p.results {
			sum = p.B.Binary(oneOf(random, ir.OpAdd, ir.OpAdd, ir.OpSub), sum, p.B.Resize(ir.I32, result, false))
		}
		p.results = []ir.Value{sum}
	}
	p.B.Ret(p.results...)
	return f
}

// core runs programs, with garbage above every narrow operand of an instruction.
type core struct {
	set    *isa.Set
	random *rand.Rand
	memory eval.Memory
}

// load gives bytes that were never written a value that depends on their address.
func (c *core) load(space int, address uint64, bytes int) (bitvec.Vec, error) {
	for at := address; at != address+uint64(bytes); at++ {
		if _, written := c.memory[at]; !written {
			c.memory[at] = byte(at * 0x9e3779b97f4a7c15 >> 56)
		}
	}
	return c.memory.Load(space, address, bytes)
}

func (c *core) instruction(f *ir.Func, v ir.Value, args []bitvec.Vec) (all bitvec.Vec, err error) {
	in := c.set.Instrs[f.Inst(v).Aux]
	s := in.Summary()
	ports := map[int]bitvec.Vec{}
	for i, input := range s.Inputs {
		ports[input.Port] = bitvec.New(64, c.random.Uint64()).Concat(args[i])
	}
	written := map[int]bitvec.Vec{}
	machine := eval.Machine{
		Load: c.load, Store: c.memory.Store,
		Get: func(port int, t ir.Type, _ []bitvec.Vec) bitvec.Vec { return ports[port].Trunc(t.Bits()) },
		Set: func(port int, value bitvec.Vec, _ []bitvec.Vec) { written[port] = value },
	}
	_, err = machine.Run(in.Behaviour().Func)
	for _, result := range s.Results {
		all = written[result.Port].Concat(all)
	}
	return all, err
}

func (c *core) run(t *testing.T, f *ir.Func, args []bitvec.Vec) (results string, stored map[uint64]byte) {
	t.Helper()
	c.memory = eval.Memory{}
	values, err := (&eval.Machine{Load: c.load, Store: c.memory.Store, Other: c.instruction}).Run(f, args...)
	if err != nil {
		t.Fatal(err)
	}
	maps.DeleteFunc(c.memory, func(at uint64, value byte) bool { return value == byte(at*0x9e3779b97f4a7c15>>56) })
	return fmt.Sprint(values), c.memory
}

// machine has the operators, and nothing else.
var machine = &legal.Target{
	Cost: func(o legal.Operation) costs.Cost {
		if o.Op.IsOperator() {
			return costs.Instruction
		}
		return costs.Impossible
	},
	ExtendsAtOnce: func(int, bool) bool { return false },
}

func TestSelectedCodeAgreesWithPlain(t *testing.T) {
	placed := map[string]int{}
	for seed := range uint64(*descriptions) {
		random := rand.New(rand.NewPCG(seed, 7))
		text := description(random)
		set, err := isa.Load(isa.Config{March: oneOf(random, "rv32im", "rv64im"), Files: []*diag.Source{diag.NewSource("xrandom.isa", text)}})
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		matcher := NewTable(set, Options{Machine: machine, Costs: costs.Default(set)}).NewMatcher()
		c := core{set: set, random: random}
		for range 12 {
			plain, selected := program(random, set), new(ir.Func)
			selected.CopyFrom(plain)
			opt.Simplify(selected)
			matcher.Select(selected, Early)
			matcher.Select(selected, Late)
			context := func() string { return fmt.Sprintf("seed %d, RV%d\n%s\n%s\n%s", seed, set.XLEN, text, plain, selected) }
			if err := ir.Verify(selected); err != nil {
				t.Fatalf("%v\n%s", err, context())
			}
			for _, in := range selected.Insts {
				if in.Op == ir.OpInstr {
					placed[set.Instrs[in.Aux].Mnemonic]++
				}
			}
			for range 24 {
				var args []bitvec.Vec
				for _, param := range plain.Params {
					width := plain.Type(param).Bits()
					args = append(args, oneOf(random, irtest.Awkward(random, width), irtest.Awkward(random, width), bitvec.New(width, rareValue)))
				}
				want, wantStored := c.run(t, plain, args)
				if got, stored := c.run(t, selected, args); got != want || !maps.Equal(stored, wantStored) {
					t.Fatalf("on %v: got %s and %v, want %s and %v\n%s", args, got, stored, want, wantStored, context())
				}
			}
		}
	}
	t.Log(placed)
	for _, shape := range []string{"random0", "random1", "random2", "random3", "random4"} {
		if placed[shape] < *descriptions/4 {
			t.Errorf("%s was placed only %d times", shape, placed[shape])
		}
	}
}

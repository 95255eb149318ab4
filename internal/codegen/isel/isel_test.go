package isel

import (
	"fmt"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/codegen/costs"
	"rivet/internal/ir"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
)

const description = `extension xtest 1.0 "One instruction of each shape"
operand bit: u5
operand words: u12
operand target: pcrel(s13)
instr mac rd, rs1, rs2 { encoding 0000000 rs2 rs1 000 rd 0001011; x[rd] = x[rd] + x[rs1] * x[rs2] }
instr square rd, rs1 { encoding 0000001 00000 rs1 000 rd 0001011; x[rd] = x[rs1] * x[rs1] }
instr flip rd, rs1, bit { encoding 0000010 bit rs1 000 rd 0001011; where bit != 20; x[rd] = x[rs1] ^ ux(1) << bit }
instr zeros rd, rs1, bit { encoding 0000011 bit rs1 000 rd 0001011; where bit > 2; x[rd] = clz(x[rs1]) }
instr least rd, rs1, rs2 { encoding 0000100 rs2 rs1 000 rd 0001011; where rs1 == rs2; x[rd] = min(x[rs1], x[rs2]) }
instr both rd, rs1, rs2 { encoding 0000101 rs2 rs1 000 rd 0001011; x[rd] = x[rs1] + 1; x[rs2] = x[rs1] - 1 }
instr loadnot rd, rs1 { encoding 0000110 00000 rs1 000 rd 0001011; x[rd] = ~mem.u32[x[rs1]] }
instr far rd, rs1, words { encoding words rs1 001 rd 0001011; x[rd] = mem.u32[x[rs1] + ux(words) * 4] }
instr bodd rs1, target {
    encoding target[12|10:5] 00000 rs1 010 target[4:1|11] 0001011
    if x[rs1][0] { pc = pc + target }
}
`

func newTable(t *testing.T, march string, descriptions ...string) *Table {
	t.Helper()
	config := isa.Config{March: march}
	for _, text := range descriptions {
		config.Files = append(config.Files, diag.NewSource("x.isa", text))
	}
	set, err := isa.Load(config)
	if err != nil {
		t.Fatal(err)
	}
	table, err := NewTable(set, costs.Default(set), false)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// tree writes a node with the names of the instruction's operands.
func tree(p *Pattern, n *node) string {
	switch n.kind {
	case literalNode:
		return fmt.Sprint(n.aux)
	case immediateNode:
		if !n.imm.isDirect() {
			return "f(" + n.imm.operand.Name + ")"
		}
		return n.imm.operand.Name
	case registerNode:
		return p.Steps[0].Instr.Operands[n.slot].Name
	}
	var args []string
	for i := range int(n.count) {
		args = append(args, tree(p, p.arg(n, i)))
	}
	return fmt.Sprintf("%s(%s)", n.op, strings.Join(args, " "))
}

func TestBehavioursBecomePatterns(t *testing.T) {
	table := newTable(t, "rv32im_zbb", description)
	for mnemonic, want := range map[string]string{
		"addi": "add(rs1 imm)", "andn": "and(rs1 xor(rs2 -1))", "mulhu": "mulhiu(rs1 rs2)", "lw": "load(add(rs1 offset))",
		"mac": "add(rd mul(rs1 rs2))", "square": "mul(rs1 rs1)", "flip": "xor(rs1 f(bit))", "zeros": "clz(rs1)",
		"far": "load(add(rs1 f(words)))", "bodd": "brcmp(and(rs1 1) 0)",
		// No registers suit the first. The others are no tree, and are left to package idiom.
		"least": "", "both": "", "loadnot": "",
	} {
		in, got := table.Set.Instr(mnemonic), ""
		if table.HasPatternFor(in) {
			p := table.newDeriver().derive(asWritten(in))
			got = tree(p, p.root())
		}
		if got != want {
			t.Errorf("%s has the pattern %q, want %q", mnemonic, got, want)
		}
	}
}

func TestLegalMeansOnAnyOperands(t *testing.T) {
	for _, c := range []struct {
		march string
		op    ir.Op
		typ   ir.Type
		want  bool
	}{
		{"rv32i", ir.OpMul, ir.I32, false}, // square and mac multiply, but not any two registers alone
		{"rv32im", ir.OpMul, ir.I32, true},
		{"rv32im", ir.OpMul, ir.I64, false},
		{"rv32i", ir.OpClz, ir.I32, true},
		{"rv32i", ir.OpClz, ir.I16, false},
		{"rv32i", ir.OpUMin, ir.I32, false},
		{"rv64i_zbb", ir.OpRotr, ir.I32, true},
		{"rv32if", ir.OpFSqrt, ir.F32, true},
		{"rv32if", ir.OpFSqrt, ir.F64, false},
	} {
		if got := newTable(t, c.march, description).Legal(legal.Operation{Op: c.op, Type: c.typ}); got != c.want {
			t.Errorf("on %s, %s of %s is legal: %t", c.march, c.op, c.typ, got)
		}
	}
}

func TestBranchesHaveInverses(t *testing.T) {
	table := newTable(t, "rv32i", description)
	for mnemonic, want := range map[string]string{"beq": "bne", "bge": "blt", "bltu": "bgeu", "bodd": ""} {
		got := ""
		if inverse, ok := table.Inverse(Variant{Instr: table.Set.Instr(mnemonic)}); ok {
			got = inverse.Instr.Mnemonic
		}
		if got != want {
			t.Errorf("the inverse of %s is %q, want %q", mnemonic, got, want)
		}
	}
}

func TestCoverChoosesTheCheapest(t *testing.T) {
	table := newTable(t, "rv32im", description)
	load := func(b *ir.Builder, x ir.Value, offset int64) ir.Value {
		return b.Emit(ir.Inst{Op: ir.OpLoad, Type: ir.I32, Aux: 32}, b.BinaryImm(ir.OpAdd, x, offset))
	}
	for want, build := range map[string]func(b *ir.Builder, x, y ir.Value) ir.Value{
		"mac":    func(b *ir.Builder, x, y ir.Value) ir.Value { return b.Binary(ir.OpAdd, b.Binary(ir.OpMul, x, y), y) },
		"square": func(b *ir.Builder, x, _ ir.Value) ir.Value { return b.Binary(ir.OpMul, x, x) },
		"mul add": func(b *ir.Builder, x, y ir.Value) ir.Value { // the product is needed anyway
			product := b.Binary(ir.OpMul, x, y)
			return b.Binary(ir.OpAdd, product, product)
		},
		"flip 19":  func(b *ir.Builder, x, _ ir.Value) ir.Value { return b.BinaryImm(ir.OpXor, x, 1<<19) },
		"xor":      func(b *ir.Builder, x, _ ir.Value) ir.Value { return b.BinaryImm(ir.OpXor, x, 1<<20) },
		"zeros 3":  func(b *ir.Builder, x, _ ir.Value) ir.Value { return b.Unary(ir.OpClz, x) },
		"far 3000": func(b *ir.Builder, x, _ ir.Value) ir.Value { return load(b, x, 12000) },
		"lw -8":    func(b *ir.Builder, x, _ ir.Value) ir.Value { return load(b, x, -8) },
	} {
		f := ir.NewFunc(nil, ir.NoSym)
		b := f.AtEnd(ir.Entry)
		b.Ret(build(&b, f.AddParam(ir.Param{Type: ir.I32}), f.AddParam(ir.Param{Type: ir.I32})))
		s := table.NewSelector()
		s.F = f
		s.Analyse()
		s.Cover()
		if got := chosen(s); got != want {
			t.Errorf("the cover is %q, want %q, of\n%s", got, want, f)
		}
	}
}

// chosen lists the instructions of the entry block, with their immediates.
func chosen(s *Selector) string {
	var words []string
	for v := range s.F.Values(ir.Entry) {
		p, bindings := s.Match(v)
		if !s.Needed(v) || p == nil {
			continue
		}
		step := p.Steps[0]
		words = append(words, step.Instr.Mnemonic)
		for i, source := range step.Operands {
			switch {
			case step.Instr.Operands[i].Kind.IsRegister():
			case source.Slot == NoSlot:
				words = append(words, fmt.Sprint(source.Const))
			default:
				words = append(words, fmt.Sprint(bindings[source.Slot].Imm))
			}
		}
	}
	return strings.Join(words, " ")
}

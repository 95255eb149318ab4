package isa

import (
	"fmt"
	"strings"
	"testing"
)

func TestClasses(t *testing.T) {
	set := mustLoad(t, "rv64gcv_zba_zbb_zbs")
	for class, mnemonics := range map[string]string{
		"alu": "add addi lui auipc sltu sh2add bset orc.b max c.add", "shift": "sll srai sraiw rori bext",
		"product": "mul mulw", "high_product": "mulh mulhu mulhsu", "division": "div remuw",
		"load": "lw fld c.lw", "store": "sb fsw", "atomic": "amoadd.w sc.d",
		"branch": "beq bgeu c.bnez", "jump": "jal c.j", "indirect_jump": "jalr c.jr",
		"csr": "csrrs csrrwi vsetvli", "system": "ecall fence fence.i mret wfi", "vector": "vadd.vv vle8.v",
		"float_move": "fsgnj.s fmv.x.d fclass.d", "float_compare": "feq.s fmin.d", "float_convert": "fcvt.w.s fcvt.d.s",
		"float_add": "fsub.s", "float_product": "fmul.d", "float_fused": "fnmadd.s", "float_division": "fdiv.s", "float_sqrt": "fsqrt.d",
	} {
		want, ok := ClassNamed(class)
		for mnemonic := range strings.FieldsSeq(mnemonics) {
			if got := set.Instr(mnemonic).Class(); !ok || got != want {
				t.Errorf("%s is of class %s, want %s", mnemonic, got, class)
			}
		}
	}
}

func TestSummary(t *testing.T) {
	set, err := loadText("rv32gcv", opening+`
state total: u32
flag carry: u1
registers acc[4]: s64
operand ad: acc
operand step: s5
instr pop rd, step, (rs1) {
    encoding 0000000 step rs1 000 rd 0001011
    where rd != rs1, step != 0
    x[rd] = mem.u16[x[rs1]]
    x[rs1] += step
}
instr mac ad, rs1, rs2 {
    encoding 0000000 rs2 rs1 001 000 ad 0001011
    cost 1
    acc[ad] += s64(s32(x[rs1])) * s64(s32(x[rs2]))
    carry = 1
    test ad=5, rs1=-2, rs2=4 => ad=-3
}
instr tally rs1 {
    encoding 0000000 00000 rs1 010 00000 0001011
    total += x[rs1] + x[3]
    fflags |= 1
}
instr vote rd, rs1 {
    encoding 0000000 00000 rs1 011 rd 0001011
    pinned
    x[rd] = x[rs1]
}`)
	if err != nil {
		t.Fatal(err)
	}
	pop, mac, tally := set.Instr("pop").Summary(), set.Instr("mac").Summary(), set.Instr("tally").Summary()
	for _, c := range [...]struct{ got, want string }{
		{fmt.Sprintf("%03b %03b %03b %03b %d", pop.Read, pop.Written, pop.Loaded, pop.Address, pop.AccessBytes), "100 101 001 100 2"},
		{fmt.Sprintf("%03b %d %v %v", pop.Differs[0], len(pop.ImmediateRules), pop.Entangled, pop.Volatile()), "100 1 false false"},
		{fmt.Sprint(len(mac.Inputs), mac.ResultType(), mac.Class, mac.WritesFlags, mac.Volatile()), "3 i64 high_product true false"},
		{fmt.Sprintf("%v %s %s %v", tally.FixedRead, tally.StatesWritten[0].Name, tally.CSRsAccrued[0].Name, tally.Volatile()), "[gp] total fflags true"},
		{fmt.Sprint(set.Instr("mac").CostDeclared, set.Instr("pop").CostDeclared, set.Instr("vote").Summary().Volatile()), "true false true"},
		{fmt.Sprintf("%03b %03b", set.Instr("vmacc.vv").Summary().Read, set.Instr("vmacc.vv").Vector(8).Summary().Written), "111 001"},
		{fmt.Sprint(set.Instr("c.add").Access(0)), "true true"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

addi a0, a0, 2048
#! 1: 2048 is out of range: the imm of addi must be from -2048 to 2047

nop
adii a0, a0, 1
#! 2: did you mean addi?

clz a0, a1
#! 1: clz needs the extension zbb

vadd.vv v1, v2, v3
#! 1: add v to -march

vaese128.vv v1, v2
#! 1: give -menable-experimental-extensions, and add zvknf0p1

c.jal 1f
#! 1: only on RV32

frobnicate.now a0
#! 1: --ext

dsp.lwpi a0, 4(a0)
#! 1: dsp.lwpi requires rd != rs1

add a0, a1
#! 1: too few operands for add

add a0, a1, a2, a3
#! 1: expected the end of the statement

add a0, a1, fa2
#! 1: expected an integer register, found "fa2"

c.lw a0, 2(a1)
#! 1: a multiple of 4 from 0 to 124

c.lw a6, 0(a1)
#! 1: from x8 to x15

csrr a0, mstatsu
#! 1: did you mean mstatus?

fadd.s fa0, fa1, fa2, up
#! 1: one of rne

sw a0, somewhere
#! 1: needs a scratch register

addi a0, a0, %hi(x)
#! 1: %hi cannot be the imm of addi

addi a0, a0, %low(x)
#! 1: did you mean %lo?

addi a0, a0, x
#! 1: x is not defined

addi a0, a0, x
x = 5000
#! 1: 5000 is out of range

li a0, 2f - 1f
1: call f
2:
#! 1: .option norelax

x: addi a0, a0, %pcrel_lo(x)
#! 1: must name the label of an auipc

j far
.zero 1 << 20
far:
#! 1: beyond the 1 MiB that jal reaches

j odd
.byte 0
odd:
#! 1: a multiple of 2

.insn r 0x33, 8, 0, a0, a1, a2
#! 1: the funct3 of .insn r must be from 0 to 7

.insn 4, 0x0001
#! 1: a length of 2 bytes, not 4

.option arch, -c
c.nop
#! 2: needs the extension

.attribute arch, "rv32i"
#! 1: give -march=rv32i

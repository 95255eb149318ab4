# Every format of .insn.
back:	.insn r 0x33, 0, 0, a0, a1, a2
	.insn r OP_V, 0, 1, v1, v2, v3
	.insn r CUSTOM_3, 7, 127, fa0, a1, v31
	.insn r MADD, 0, 1, fa0, fa1, fa2, fa3
	.insn r4 NMSUB, 1, 2, fa0, fa1, fa2, fa3
	.insn i OP_IMM, 0, a0, a1, -13
	.insn i LOAD, 2, a0, 4(a1)
	.insn i JALR, 0, a0, (a1)
	.insn i 0x13, 0, a0, a1, %lo(elsewhere)
	.insn s STORE, 3, a0, -8(sp)
	.insn s STORE_FP, 3, fa0, %lo(elsewhere)(a0)
	.insn b BRANCH, 1, a0, a1, back
	.insn sb BRANCH, 4, a0, a1, ahead
	.insn u LUI, a0, 0xfffff
	.insn u 0x37, a0, %hi(elsewhere)
	.insn j JAL, ra, elsewhere
	.insn uj JAL, zero, back
	.insn cr C2, 9, a0, a1
	.insn ci C1, 0, a0, -13
	.insn ciw C0, 0, a0, 13
	.insn css C2, 6, a0, 13
	.insn cl C0, 2, a0, 13(a1)
	.insn cs C0, 6, a0, 13(a1)
	.insn ca C1, 0x23, 3, a0, a1
	.insn cb C1, 6, a0, ahead
	.insn cj C1, 5, back
ahead:	.insn 0x00000013
	.insn 2, 0x0001
	.insn 6, 0x12345678051f
	.insn 8, 0x123456789abc003f

# Pseudo-instructions and modifiers that need relocations.
	.globl entry
	.type entry, @function
entry:	call local
	call elsewhere@plt
	call t0, local
	tail elsewhere
	jump local, t2
	la a0, variable
	lla a1, variable + 4
	lla a1, local
	lga a2, variable
	la a3, 0x12345678
	.option push
	.option pic
	la a0, variable
	.option pop
	lw a0, variable
	ld a0, local
	sw a0, variable, t0
	fld fa0, variable, t1
	fsd fa0, variable, t1
	lui a0, %hi(variable)
	addi a0, a0, %lo(variable)
	sw a1, %lo(variable + 8)(a0)
	lui a0, %hi(0x12345fff)
	lw a0, %lo(0x12345fff)(a0)
	lui a0, %hi(late)
	addi a0, a0, %lo(late)
1:	auipc a0, %pcrel_hi(variable)
	sd a1, %pcrel_lo(1b)(a0)
2:	auipc a0, %got_pcrel_hi(elsewhere)
	ld a0, %pcrel_lo(2b)(a0)
	lui a0, %tprel_hi(private)
	add a0, a0, tp, %tprel_add(private)
	lw a1, %tprel_lo(private)(a0)
	la.tls.ie a0, private
	la.tls.gd a0, private
	lw a0, (a1)
	lw a0, (4 + 4)(a1)
	amoadd.w.aqrl a0, a1, 0(a2)
	ADDI a0, a0, 1
	.p2align 4
local:	ret
	.size entry, . - entry
	.equ late, 0x7654321

	.data
variable: .quad local - entry
	.uleb128 local - entry
	.half local - entry
	.reloc ., R_RISCV_32, entry
	.word 0
	.section .tdata, "awT", @progbits
	.word 0
private: .word 1

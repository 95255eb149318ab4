# Call frames and line tables, across code that the linker shortens.
	.file 0 "/src" "a.c" md5 0x00112233445566778899aabbccddeeff
	.file 1 "/usr/include" "b.h" md5 0xffeeddccbbaa99887766554433221100
f:	.cfi_startproc
	.loc 0 3 0
	addi sp, sp, -32
	.cfi_def_cfa_offset 32
	sd ra, 24(sp)
	.cfi_offset ra, -8
	.cfi_rel_offset fs0, 8
	.loc 0 4 7 prologue_end
	call g
	.cfi_remember_state
	.cfi_def_cfa s0, 0
	.loc 1 900 1 is_stmt 0 discriminator 300
	.rept 40
	call g
	.endr
	.cfi_restore_state
	.loc 0 2 1
	nop
	.cfi_register 9, 10
	.cfi_undefined a0
	.cfi_same_value a1
	.loc 0 5 1 is_stmt 1 epilogue_begin
	ld ra, 24(sp)
	.cfi_restore ra
	.cfi_escape 0x0e, 0x10
	ret
	.cfi_endproc

	.section .text.g, "ax"
g:	.cfi_startproc
	.cfi_signal_frame
	.cfi_personality 0x1b, f
	.cfi_lsda 0x1b, table
	.loc 1 7 0
	addi sp, sp, -16
	.cfi_adjust_cfa_offset 16
	ret
	.cfi_endproc
	.section .gcc_except_table, "a"
table:	.byte 0xff

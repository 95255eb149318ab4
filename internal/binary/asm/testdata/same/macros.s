# Macros, repetition and conditions.
	.include "included.inc"
	.macro push reg, by=16
	addi sp, sp, -\by
	sd \reg, 0(sp)
	.endm
	.macro words first:req, rest:vararg
	.word \first
	.ifnb \rest
	words \rest
	.endif
	.endm
	.macro define name value
\name\()_value = \value
	.macro get_\name
	.word \name\()_value
	.endm
	.endm
	.macro countdown n
	.if \n == 0
	.exitm
	.endif
.Lunique\@: .byte \n
	countdown (\n - 1)
	.endm
	.macro run code
	\code
	.endm

	push ra
	push a0, 32
	push by=8, reg=s1
	push a1 48
	run "addi a0, a0, 1"
	.irp r, a0, a1, t6
	mv \r, zero
	.endr
	.irpc n, 012
	li s\n, \n
	.endr

	.data
	words 1, 2 + 3, included
	define x 5
	get_x
	countdown 3
	.purgem countdown
	i = 0
	.rept 3
	.rept 2
	.byte i
	i = i + 1
	.endr
	.endr
	.rept 0
	not assembled
	.endr
	.if 0
	.if 1
	not assembled
	.else
	nor this
	.endif
	.elseif i == 6
	.byte 0xaa
	.else
	.byte 0xbb
	.endif
	.ifdef i; .byte 1; .endif
	.ifndef nothing; .byte 2; .endif
	.ifc a,a
	.byte 3
	.endif
	.ifnc a, b
	.byte 4
	.endif
	.ifeqs "x", "y"; .byte 5; .endif
	.ifgt 1; .byte 6; .endif
	.ifle 1; .byte 7; .endif

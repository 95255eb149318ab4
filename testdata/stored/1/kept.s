# Exits with 42.
	.globl	_start
_start:	li	a1, 21
	kept.add a0, a1
	kept.odd a1, again
	unimp

	.section .text.again, "ax"
again:	kept.add a0, a1
	li	a7, 93
	ecall

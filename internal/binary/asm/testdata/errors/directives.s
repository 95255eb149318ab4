x: nop
x: nop
#! 2: the first definition is at t.s:1:1

j .Lmissing
j 1f
#! 2: no label 1: comes after this

j .Lmissing
#! 1: the local label .Lmissing is not defined

.wrod 1
#! 1: did you mean .word?

.byte 256
#! 1: 256 does not fit in 8 bits

.word 1/0
.word 09
.word 0x1ffffffffffffffff
.ascii "open
#! 1: division by zero
#! 2: "09" is not a number
#! 3: more than 64 bits
#! 4: not closed

a = b
b = a
.word a
#! 3: is defined in terms of itself

.word a * b
#! 1: neither a constant

.zero 8
.org 4
#! 2: cannot move back

1: .zero 2f - 1b + 1
2:
#! 1: depends on itself

.bss
.word 1
#! 2: can hold only zeros

.balign 3
#! 1: not a power of two

.if 1
nop
#! 1: lacks its .endif

.else
#! 1: no .if comes before

.macro m
nop
#! 1: lacks its .endm

.macro m x
addi a0, a0, \x
.endm
m 9999
#! 4: in this line of macro m: addi a0, a0, 9999

.macro m
m
.endm
m
#! 4: nest more than 256 deep

.rept 1 << 40
nop
.endr
#! 1: more than the limit of 256 MiB

.zero 1 << 40
#! 1: larger than the limit of 1 GiB

.include "absent.s"
#! 1: cannot find "absent.s"

.cfi_startproc
#! 1: lacks its .cfi_endproc

.cfi_offset ra, 8
#! 1: must stand between

.loc 1 1
#! 1: no .file directive has the number 1

.option pop
#! 1: no .option push

.error "stop here"
#! 1: stop here

# 40 "original.S"
nop
nop a0
#! 41: expected the end of the statement

/* open
#! 1: never closed

.eqv a, a + 1
.word a
#! 2: a is defined in terms of itself

.altmacro
.irp a, <open
.endr
#! 2: is not closed

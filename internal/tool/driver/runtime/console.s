# picolibc's standard streams. Output is written a line at a time, and errors at once.
# exports: stdin stdout stderr __rivet_flush

.equ BUFFER, 1024

# A struct __file, and the pointer to it.
.macro stream name, flags, put, get, flush
    .section .data.\name, "aw"
    .p2align 3
.L\name:
    .4byte 0, \flags
    word \put
    word \get
    word \flush
    .weak \name
    .type \name, @object
    .size \name, WORD
\name:
    word .L\name
.endm

stream stdin, 1, 0, __rivet_get, 0
stream stdout, 2, __rivet_put, 0, __rivet_flush
stream stderr, 2, __rivet_put_error, 0, __rivet_flush

.section .bss.__rivet_output, "aw", @nobits
.p2align 2
.Loutput: # the length, then the bytes
    .zero 4 + BUFFER

.section .bss.__rivet_input, "aw", @nobits
.p2align 2
.Linput: # the next index and the length, then the bytes
    .zero 8 + BUFFER

function __rivet_put
    lla a3, .Loutput
    lw a2, 0(a3)
    add a1, a3, a2
    sb a0, 4(a1)
    addi a2, a2, 1
    sw a2, 0(a3)
    addi a1, a0, -10
    beqz a1, 1f
    addi a2, a2, -BUFFER
    beqz a2, 1f
    ret
1:  tail __rivet_flush
endfunction __rivet_put

# Returns 0, or -1 if the bytes could not be written. It leaves a4 and a5 alone.
function __rivet_flush
    lla a1, .Loutput
    lw a2, 0(a1)
    sw zero, 0(a1)
    addi a1, a1, 4
    j 2f
1:  li a0, 1
    syscall 64 # write
    blez a0, 3f
    add a1, a1, a0
    sub a2, a2, a0
2:  bnez a2, 1b
    li a0, 0
    ret
3:  li a0, -1
    ret
endfunction __rivet_flush

function __rivet_put_error
    addi sp, sp, -16
    sb a0, 0(sp)
    li a0, 2
    mv a1, sp
    li a2, 1
    syscall 64 # write
    addi sp, sp, 16
    slti a0, a0, 1
    neg a0, a0
    ret
endfunction __rivet_put_error

# Returns the next byte, -2 at the end of the input, or -1 on an error.
function __rivet_get
    lla a4, .Linput
    lw a3, 0(a4)
    lw a0, 4(a4)
    bltu a3, a0, 1f
    mv a5, ra
    call __rivet_flush # the prompt
    mv ra, a5
    li a0, 0
    addi a1, a4, 8
    li a2, BUFFER
    syscall 63 # read
    blez a0, 2f
    sw a0, 4(a4)
    li a3, 0
1:  add a1, a4, a3
    lbu a0, 8(a1)
    addi a3, a3, 1
    sw a3, 0(a4)
    ret
2:  snez a0, a0
    addi a0, a0, -2
    ret
endfunction __rivet_get

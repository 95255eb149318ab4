# picolibc's standard streams over newlib's _read and _write, a byte at a time.
# exports: stdin stdout stderr

# A struct __file, and the pointer to it.
.macro stream name, flags, put, get
    .section .data.\name, "aw"
    .p2align 3
.L\name:
    .4byte 0, \flags
    word \put
    word \get
    word 0
    .weak \name
    .type \name, @object
    .size \name, WORD
\name:
    word .L\name
.endm

stream stdin, 1, 0, __rivet_hook_get
stream stdout, 2, __rivet_hook_put, 0
stream stderr, 2, __rivet_hook_put_error, 0

# Calls a hook for the byte in a0. That is then in a1, and the hook's result in a0.
.macro transfer hook, descriptor
    addi sp, sp, -16
    sx ra, 8(sp)
    sb a0, 0(sp)
    li a0, \descriptor
    mv a1, sp
    li a2, 1
    call \hook
    lbu a1, 0(sp)
    lx ra, 8(sp)
    addi sp, sp, 16
.endm

.macro put name, descriptor
function \name
    transfer _write, \descriptor
    slti a0, a0, 1
    neg a0, a0
    ret
endfunction \name
.endm

put __rivet_hook_put, 1
put __rivet_hook_put_error, 2

# Returns the next byte, -2 at the end of the input, or -1 on an error.
function __rivet_hook_get
    transfer _read, 0
    blez a0, 1f
    mv a0, a1
    ret
1:  snez a0, a0
    addi a0, a0, -2
    ret
endfunction __rivet_hook_get

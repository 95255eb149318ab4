# picolibc's standard streams. Output is written a line at a time, and errors at once.
# exports: stdin stdout stderr __rivet_flush

.equ BUFFER, 1024

# A stream, and the pointer to it.
.macro stream name, descriptor, flags, put, get, flush
    .section .data.\name, "aw"
    .p2align 3
.L\name:
    .4byte 0, \flags | HAS_METHODS | HAS_DESCRIPTOR
    word \put
    word \get
    word \flush
    word __rivet_close
    word __rivet_seek
    word __rivet_setvbuf
    .4byte \descriptor
    .p2align 3
    .weak \name
    .type \name, @object
    .size \name, WORD
\name:
    word .L\name
.endm

stream stdin, 0, READABLE, 0, __rivet_get, 0
stream stdout, 1, WRITABLE, __rivet_put, 0, __rivet_flush
stream stderr, 2, WRITABLE, __rivet_put_now, 0, __rivet_flush

.section .bss.__rivet_output, "aw", @nobits
.p2align 2
.Loutput: # the length, then the bytes
    .zero 4 + BUFFER

.section .bss.__rivet_unread, "aw", @nobits
.p2align 2
.Lunread: # the next index into the input, its length, and whether it is read a byte at a time
    .zero 12

.section .bss.__rivet_input, "aw", @nobits
.Linput:
    .zero BUFFER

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

function __rivet_put_now
    addi sp, sp, -16
    sb a0, 0(sp)
    lw a0, FILE_DESCRIPTOR(a1)
    mv a1, sp
    li a2, 1
    syscall 64 # write
    addi sp, sp, 16
    slti a0, a0, 1
    neg a0, a0
    ret
endfunction __rivet_put_now

# Returns the next byte, -2 at the end of the input, or -1 on an error.
function __rivet_get
    lla a4, .Lunread
    lw a3, 0(a4)
    lw a0, 4(a4)
    bltu a3, a0, 1f
    mv a5, ra
    call __rivet_flush # the prompt
    mv ra, a5
    li a0, 0
    lla a1, .Linput
    lw a2, 8(a4)
    bnez a2, 3f
    li a2, BUFFER
3:  syscall 63 # read
    blez a0, 2f
    sw a0, 4(a4)
    li a3, 0
1:  lla a1, .Linput
    add a1, a1, a3
    lbu a0, 0(a1)
    addi a3, a3, 1
    sw a3, 0(a4)
    ret
2:  snez a0, a0
    addi a0, a0, -2
    ret
endfunction __rivet_get

function __rivet_close
    lw a4, FILE_DESCRIPTOR(a0)
    mv a5, ra
    call __rivet_flush
    mv ra, a5
    mv a5, a0
    mv a0, a4
    syscall 57 # close
    or a0, a0, a5
    snez a0, a0
    neg a0, a0
    ret
endfunction __rivet_close

function __rivet_seek
    addi sp, sp, -16
    sx a1, 0(sp)
    sx a2, WORD(sp)
    lw a4, FILE_DESCRIPTOR(a0)
    mv a5, ra
    call __rivet_flush
    mv ra, a5
    lx a1, 0(sp)
    lx a2, WORD(sp)
    bnez a4, 2f
    # The file is ahead of the stream by what has not been taken of the input.
    lla a3, .Lunread
    addi a0, a2, -1 # SEEK_CUR
    bnez a0, 2f
    lw a0, 0(a3)
    add a1, a1, a0
    lw a0, 4(a3)
    sub a1, a1, a0
2:  sx ra, 0(sp)
    sx a4, WORD(sp)
    mv a0, a4
    call lseek
    lx a4, WORD(sp)
    bltz a0, 3f
    bnez a4, 3f
    lla a3, .Lunread
    sw zero, 0(a3)
    sw zero, 4(a3)
3:  lx ra, 0(sp)
    addi sp, sp, 16
    ret
endfunction __rivet_seek

# Only _IONBF changes anything: a stream may always write sooner than it was asked to.
function __rivet_setvbuf
    addi a2, a2, -2
    bnez a2, 2f
    lx a1, FILE_PUT(a0)
    beqz a1, 1f
    lla a1, __rivet_put_now
    sx a1, FILE_PUT(a0)
    tail __rivet_flush
1:  lla a1, .Lunread
    li a0, 1
    sw a0, 8(a1)
2:  li a0, 0
    ret
endfunction __rivet_setvbuf

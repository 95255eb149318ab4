# These replace picolibc's, which know only the streams that fopen makes, and take no null stream.
# exports: fflush fileno freopen

.weak stdout, stderr, __rivet_flush_streams

.equ EBADF, 9
.equ EINVAL, 22

function fflush
    beqz a0, 2f
    lx a1, FILE_FLUSH(a0)
    beqz a1, 1f
    jr a1
1:  li a0, 0
    ret

2:  addi sp, sp, -16
    sx ra, 0(sp)
    sx s0, WORD(sp)
    lla a0, __rivet_flush_streams
    beqz a0, 3f
    jalr a0
3:  mv s0, a0
    lla a0, stdout
    call .Lflush_standard
    or s0, s0, a0
    lla a0, stderr
    call .Lflush_standard
    or a0, s0, a0
    lx ra, 0(sp)
    lx s0, WORD(sp)
    addi sp, sp, 16
    ret

# Flushes the stream that a0 points to, if the program has it.
.Lflush_standard:
    beqz a0, 1b
    lx a0, 0(a0)
    beqz a0, 1b
    j fflush
endfunction fflush

function fileno
    lbu a1, FILE_FLAGS(a0)
    andi a1, a1, HAS_DESCRIPTOR
    beqz a1, 1f
    lw a0, FILE_DESCRIPTOR(a0)
    ret
1:  li a0, -EBADF
    tail __rivet_result
endfunction fileno

# The new file takes the number of the old, so that the stream needs no other change.
function freopen
    addi sp, sp, -32
    sx ra, 0(sp)
    sx s0, 8(sp)
    sx s1, 16(sp)
    mv s0, a2
    mv s1, a0
    mv a0, a1
    addi a1, sp, 24 # gets the flags for open
    call __posix_sflags
    # A standard stream goes one way only.
    lx a1, FILE_PUT(s0)
    bnez a1, 1f
    andi a0, a0, ~WRITABLE
1:  lx a1, FILE_GET(s0)
    bnez a1, 1f
    andi a0, a0, ~READABLE
1:  lbu a1, FILE_FLAGS(s0)
    andi a2, a1, HAS_DESCRIPTOR
    beqz a0, 7f
    beqz a2, 7f
    sw a0, 28(sp)
    bnez s1, 2f
    # Without a name, the mode may change to one that the stream allows already.
    and a1, a1, a0
    beq a1, a0, 5f
    j 7f

2:  mv a0, s0
    call fflush
    mv a0, s1
    lw a1, 24(sp)
    li a2, 0666
    call open
    bltz a0, 8f
    mv s1, a0
    lw a1, FILE_DESCRIPTOR(s0)
    beq a0, a1, 3f
    li a2, 0
    syscall 24 # dup3
    mv a0, s1
    syscall 57 # close
    # A seek drops what was read ahead, and tells the stream where it is.
3:  lw a2, 24(sp)
    andi a2, a2, 0x400 # O_APPEND
    srli a2, a2, 9     # SEEK_END
    mv a0, s0
    li a1, 0
    call fseek
    sw zero, FILE_UNGET(s0)

5:  lbu a0, FILE_FLAGS(s0)
    andi a0, a0, ~(READABLE | WRITABLE | FAILED | ENDED)
    lw a1, 28(sp)
    or a0, a0, a1
    sb a0, FILE_FLAGS(s0)
    mv a0, s0
    j 9f
7:  li a0, -EINVAL
    call __rivet_result
8:  li a0, 0
9:  lx ra, 0(sp)
    lx s0, 8(sp)
    lx s1, 16(sp)
    addi sp, sp, 32
    ret
endfunction freopen

# C has exit flush every open stream, but picolibc keeps no list of them. So the link wraps the two
# functions through which all streams open and close. A node of the list is the next node and a stream.
# exports: __wrap_fdopen __wrap_fclose

.section .bss.__rivet_streams, "aw", @nobits
.p2align 3
.Lstreams:
    .zero WORD

function __wrap_fdopen
    addi sp, sp, -16
    sx ra, 0(sp)
    call __real_fdopen
    beqz a0, 2f
    sx a0, WORD(sp)
    li a0, 2*WORD
    call malloc
    lx a1, WORD(sp)
    beqz a0, 1f
    lla a2, .Lstreams
    lx a3, 0(a2)
    sx a3, 0(a0)
    sx a1, WORD(a0)
    sx a0, 0(a2)
1:  mv a0, a1
2:  lx ra, 0(sp)
    addi sp, sp, 16
    ret
endfunction __wrap_fdopen

function __wrap_fclose
    lla a2, .Lstreams
1:  mv a1, a2
    lx a2, 0(a1)
    beqz a2, 2f
    lx a3, WORD(a2)
    bne a3, a0, 1b
    lx a3, 0(a2)
    sx a3, 0(a1)
    addi sp, sp, -16
    sx ra, 0(sp)
    sx a0, WORD(sp)
    mv a0, a2
    call free
    lx ra, 0(sp)
    lx a0, WORD(sp)
    addi sp, sp, 16
2:  tail __real_fclose
endfunction __wrap_fclose

# Returns 0, or -1 if some stream could not be written. Streams that are read are left as they are.
function __rivet_flush_streams
    addi sp, sp, -32
    sx ra, 0(sp)
    sx s0, 8(sp)
    sx s1, 16(sp)
    lla s0, .Lstreams
    li s1, 0
    j 2f
1:  lx a0, WORD(s0)
    lbu a1, FILE_FLAGS(a0)
    andi a1, a1, WRITABLE
    beqz a1, 2f
    call fflush
    or s1, s1, a0
2:  lx s0, 0(s0)
    bnez s0, 1b
    mv a0, s1
    lx ra, 0(sp)
    lx s0, 8(sp)
    lx s1, 16(sp)
    addi sp, sp, 32
    ret
endfunction __rivet_flush_streams

# The lowest priority runs after every other destructor.
.section .fini_array.00000, "aw", @fini_array
.balign WORD
    word __rivet_flush_streams

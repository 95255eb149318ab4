# exports: __rivet_result

# Turns the result of a system call into that of a C function, and sets errno.
function __rivet_result
    li a1, -4096
    bgtu a0, a1, 1f
    ret
1:  neg a0, a0
    # picolibc's numbers are Linux's up to 34. Of the rest, a table has the five that follow.
    addi a1, a0, -36
    li a2, 5
    bgeu a1, a2, 2f
    lla a2, .Lnumbers
    add a2, a2, a1
    lbu a0, 0(a2)
2:  lui a1, %tprel_hi(errno)
    add a1, a1, tp, %tprel_add(errno)
    sw a0, %tprel_lo(errno)(a1)
    li a0, -1
    ret
endfunction __rivet_result

.section .rodata.__rivet_result, "a"
.Lnumbers: # ENAMETOOLONG, ENOLCK, ENOSYS, ENOTEMPTY, ELOOP
    .byte 91, 46, 88, 90, 92

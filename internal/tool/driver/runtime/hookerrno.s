# A hook that was written for newlib says why it failed in a plain variable named errno. picolibc's is thread-local,
# so the driver gives the hook's another name, and it is copied here.
# exports: __rivet_hook_errno __rivet_pass_errno

function __rivet_pass_errno
    li a1, -1
    bne a0, a1, 1f
    beqz tp, 1f # the firmware has no thread-local data
    lla a2, __rivet_hook_errno
    lw a1, 0(a2)
    beqz a1, 1f
    sw zero, 0(a2)
    lui a2, %tprel_hi(errno)
    add a2, a2, tp, %tprel_add(errno)
    sw a1, %tprel_lo(errno)(a2)
1:  ret
endfunction __rivet_pass_errno

.section .bss.__rivet_hook_errno, "aw", @nobits
.p2align 2
.weak __rivet_hook_errno
__rivet_hook_errno:
    .zero 4

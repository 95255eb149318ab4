# exports: sbrk

.section .bss.sbrk, "aw", @nobits
.p2align 3
.Lheap: # the end that the program has asked for, and the end that the kernel has granted
    .zero 2*WORD

# malloc asks for a few bytes at a time, so the kernel is asked for 256 KiB more than that.
function sbrk
    mv a3, a0
    lla a4, .Lheap
    lx a5, 0(a4)
    bnez a5, 1f
    li a0, 0
    syscall 214 # brk
    sx a0, WORD(a4)
    addi a5, a0, 15
    andi a5, a5, -16
1:  add a2, a5, a3
    bltz a3, 2f
    bltu a2, a5, 3f
    lx a0, WORD(a4)
    bgeu a0, a2, 2f
    li a0, 256 << 10
    add a0, a0, a2
    bltu a0, a2, 3f
    syscall 214 # brk
    bltu a0, a2, 3f
    sx a0, WORD(a4)
2:  sx a2, 0(a4)
    mv a0, a5
    ret
3:  li a0, -12 # ENOMEM
    tail __rivet_result
endfunction sbrk

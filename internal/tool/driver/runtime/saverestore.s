# The prologues and epilogues of -msave-restore, for a program without libgcc. Routine N saves ra and
# N registers from s0 on, in a frame that is rounded up to 16 bytes; it is called with its return in t0.
# each: N=0
# each: N=1
# each: N=2
# each: N=3
# each: N=4
# each: N=5
# each: N=6
# each: N=7
# each: N=8
# each: N=9
# each: N=10
# each: N=11
# each: N=12
# exports: __riscv_save_$N __riscv_restore_$N

.equ FRAME, (($N + 1) * WORD + 15) & -16

.macro each_register access
    .set index, 0
    .irp register, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
        .if index <= $N
            \access \register, FRAME-WORD-index*WORD(sp)
        .endif
        .set index, index + 1
    .endr
.endm

function __riscv_save_$N
    addi sp, sp, -FRAME
    each_register sx
    jr t0
endfunction __riscv_save_$N

function __riscv_restore_$N
    each_register lx
    addi sp, sp, FRAME
    ret
endfunction __riscv_restore_$N

# What the glue takes from picolibc, for a machine that lacks it.
# exports: exit abort errno

function exit
    mv s0, a0
    lla s1, __fini_array_end
    j 2f
1:  addi s1, s1, -WORD
    lx a0, 0(s1)
    jalr a0
2:  lla a0, __fini_array_start
    bltu a0, s1, 1b
    mv a0, s0
    tail _exit
endfunction exit

function abort
    li a0, 128 + 6
    tail _exit
endfunction abort

.section .tbss.errno, "awT", @nobits
.p2align 2
.weak errno
.type errno, @object
.size errno, 4
errno:
    .zero 4

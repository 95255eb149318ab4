# Firmware that was written for newlib connects it to the board by defining _write, _sbrk and their kin. When picolibc
# stands in for newlib, each of its system functions goes to that hook. nosys.s has those that the firmware leaves out.
# each: NAME=read
# each: NAME=write
# each: NAME=open
# each: NAME=close
# each: NAME=lseek
# each: NAME=fstat
# each: NAME=isatty
# each: NAME=sbrk
# each: NAME=getpid
# each: NAME=kill
# exports: $NAME

.weak __rivet_pass_errno # hookerrno.s, if some hook needs it

function $NAME
    addi sp, sp, -16
    sx ra, 0(sp)
    call _$NAME
    lx ra, 0(sp)
    addi sp, sp, 16
    lla a1, 1f
    lx a1, 0(a1)
    bnez a1, 2f
    ret
2:  jr a1
    .p2align 3
1:  word __rivet_pass_errno
endfunction $NAME

# exports: _exit

.weak __rivet_flush

function _exit
    mv s0, a0
    lla a0, __rivet_flush
    beqz a0, 1f
    jalr a0
1:  mv a0, s0
    syscall 94 # exit_group
    j 1b
endfunction _exit

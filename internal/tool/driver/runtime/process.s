# exports: getpid kill sigprocmask getentropy

function getpid
    syscall 172
    ret
endfunction getpid

# picolibc calls this for a signal that has no handler, as in abort. The status is the one a shell would show.
function kill
    bnez a1, 1f
    li a0, 0
    ret
1:  addi a0, a1, 128
    tail _exit
endfunction kill

# No signal ever arrives from outside, so there is nothing to block.
function sigprocmask
    li a0, 0
    ret
endfunction sigprocmask

function getentropy
    li a2, 0
    syscall 278 # getrandom
    bltz a0, 1f
    li a0, 0
1:  tail __rivet_result
endfunction getentropy

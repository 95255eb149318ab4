# exports: getpid kill sigprocmask getentropy

function getpid
    syscall 172
    ret
endfunction getpid

# picolibc calls this for a signal that has no handler, as in abort. The status is the one a shell would show.
function kill
    mv a3, a0
    syscall 172 # getpid
    beqz a3, 1f
    beq a3, a0, 1f
    li a0, -3 # ESRCH
    tail __rivet_result
1:  sltiu a2, a1, 32
    bnez a2, 2f
    li a0, -22 # EINVAL
    tail __rivet_result
2:  li a2, 1 | 1 << 16 | 1 << 19 | 1 << 20 | 1 << 28 # none, and SIGURG, SIGCONT, SIGCHLD and SIGWINCH, which are ignored
    srl a2, a2, a1
    andi a2, a2, 1
    beqz a2, 3f
    li a0, 0
    ret
3:  addi a0, a1, 128
    tail _exit
endfunction kill

# picolibc's raise calls a handler at once, so no signal can be blocked.
function sigprocmask
    li a0, -38 # ENOSYS
    tail __rivet_result
endfunction sigprocmask

function getentropy
    li a2, 0
    syscall 278 # getrandom
    bltz a0, 1f
    li a0, 0
1:  tail __rivet_result
endfunction getentropy

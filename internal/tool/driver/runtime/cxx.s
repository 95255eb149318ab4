# Enough of the C++ run time for classes without exceptions, on picolibc: new, delete and local statics.
# exports: _Znwj _Znwm _Znaj _Znam _ZdlPv _ZdaPv _ZdlPvj _ZdlPvm _ZdaPvj _ZdaPvm
# exports: __cxa_pure_virtual __cxa_guard_acquire __cxa_guard_release

.irp name, _Znwj, _Znwm, _Znaj, _Znam
function \name
    addi sp, sp, -16
    sx ra, 0(sp)
    seqz a1, a0
    add a0, a0, a1
    call malloc
    bnez a0, 1f
    call abort
1:  lx ra, 0(sp)
    addi sp, sp, 16
    ret
endfunction \name
.endr

.irp name, _ZdlPv, _ZdaPv, _ZdlPvj, _ZdlPvm, _ZdaPvj, _ZdaPvm
function \name
    tail free
endfunction \name
.endr

function __cxa_pure_virtual
    tail abort
endfunction __cxa_pure_virtual

function __cxa_guard_acquire
    lbu a0, 0(a0)
    seqz a0, a0
    ret
endfunction __cxa_guard_acquire

function __cxa_guard_release
    li a1, 1
    sb a1, 0(a0)
    ret
endfunction __cxa_guard_release

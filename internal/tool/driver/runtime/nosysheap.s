# The heap of newlib's libnosys, which grows from the symbol "end" upwards.
# exports: _sbrk

.section .data._sbrk, "aw"
.p2align 3
.Lheap:
    word end

function _sbrk
    lla a1, .Lheap
    lx a2, 0(a1)
    add a0, a0, a2
    sx a0, 0(a1)
    mv a0, a2
    ret
endfunction _sbrk

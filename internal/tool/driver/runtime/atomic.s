# Atomic operations on objects of any size, which is the first argument. See atomic.ll.
# exports: __atomic_load __atomic_store __atomic_exchange __atomic_compare_exchange __atomic_is_lock_free

function __atomic_load
    mv a3, a0
    mv a0, a2
    mv a2, a3
    tail memcpy
endfunction __atomic_load

function __atomic_store
    mv a3, a0
    mv a0, a1
    mv a1, a2
    mv a2, a3
    tail memcpy
endfunction __atomic_store

function __atomic_exchange
    add a0, a0, a1
    j 2f
1:  lbu a4, 0(a1)
    lbu a5, 0(a2)
    sb a5, 0(a1)
    sb a4, 0(a3)
    addi a1, a1, 1
    addi a2, a2, 1
    addi a3, a3, 1
2:  bne a1, a0, 1b
    ret
endfunction __atomic_exchange

function __atomic_compare_exchange
    li t1, 0
1:  beq t1, a0, 2f
    add a4, a1, t1
    add a5, a2, t1
    lbu a4, 0(a4)
    lbu a5, 0(a5)
    addi t1, t1, 1
    beq a4, a5, 1b
    mv a3, a1 # the object is copied to the expected value instead
    mv a1, a2
    li t1, 0
    j 4f
2:  li t1, 1
    j 4f
3:  addi a0, a0, -1
    add a4, a3, a0
    add a5, a1, a0
    lbu a4, 0(a4)
    sb a4, 0(a5)
4:  bnez a0, 3b
    mv a0, t1
    ret
endfunction __atomic_compare_exchange

function __atomic_is_lock_free
    li a0, 1
    ret
endfunction __atomic_is_lock_free

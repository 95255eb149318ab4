# The string functions that compiled code calls by itself, for programs without a C library.
# exports: memcpy memmove memset memcmp bcmp strlen

function memcpy
    mv a3, a0
    or a4, a0, a1
    andi a4, a4, WORD - 1
    bnez a4, 3f
    li a5, WORD
    j 2f
1:  lx a4, 0(a1)
    sx a4, 0(a3)
    addi a1, a1, WORD
    addi a3, a3, WORD
    addi a2, a2, -WORD
2:  bgeu a2, a5, 1b
3:  add a2, a2, a3
    j 5f
4:  lbu a4, 0(a1)
    sb a4, 0(a3)
    addi a1, a1, 1
    addi a3, a3, 1
5:  bne a3, a2, 4b
    ret
endfunction memcpy

function memmove
    mv a3, a0
    add a4, a0, a2
    bgtu a0, a1, 2f
    j 1f
0:  lbu a5, 0(a1)
    sb a5, 0(a3)
    addi a1, a1, 1
    addi a3, a3, 1
1:  bne a3, a4, 0b
    ret
2:  add a1, a1, a2
    j 4f
3:  addi a1, a1, -1
    addi a4, a4, -1
    lbu a5, 0(a1)
    sb a5, 0(a4)
4:  bne a4, a0, 3b
    ret
endfunction memmove

function memset
    mv a3, a0
    add a2, a2, a0
    j 2f
1:  sb a1, 0(a3)
    addi a3, a3, 1
2:  bne a3, a2, 1b
    ret
endfunction memset

.irp name, memcmp, bcmp
function \name
    add a2, a2, a0
    li a3, 0
1:  beq a0, a2, 2f
    lbu a3, 0(a0)
    lbu a4, 0(a1)
    addi a0, a0, 1
    addi a1, a1, 1
    sub a3, a3, a4
    beqz a3, 1b
2:  mv a0, a3
    ret
endfunction \name
.endr

function strlen
    addi a1, a0, -1
1:  addi a1, a1, 1
    lbu a2, 0(a1)
    bnez a2, 1b
    sub a0, a1, a0
    ret
endfunction strlen

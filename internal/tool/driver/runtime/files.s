# exports: read write close open lseek unlink rmdir mkdir rename access fstat stat isatty

.equ AT_FDCWD, -100

.macro direct name, number
function \name
    syscall \number
    tail __rivet_result
endfunction \name
.endm

# For the calls that take a directory before the path.
.macro relative name, number, third
function \name
    \third
    mv a1, a0
    li a0, AT_FDCWD
    syscall \number
    tail __rivet_result
endfunction \name
.endm

direct read, 63
direct write, 64
direct close, 57
relative unlink, 35, "li a2, 0"
relative rmdir, 35, "li a2, 0x200"
relative mkdir, 34, "mv a2, a1"
relative access, 48, "mv a2, a1"

function open
    mv a3, a2
    # The access mode, O_CREAT, O_TRUNC and O_APPEND have Linux's values; O_EXCL moves from 0x800 to 0x80.
    andi a2, a1, 0x643
    srli a1, a1, 4
    andi a1, a1, 0x80
    or a2, a2, a1
    mv a1, a0
    li a0, AT_FDCWD
    syscall 56 # openat
    tail __rivet_result
endfunction open

function rename
    mv a3, a1
    mv a1, a0
    li a0, AT_FDCWD
    li a2, AT_FDCWD
    li a4, 0
    syscall 276 # renameat2
    tail __rivet_result
endfunction rename

function lseek
.if WORD == 8
    syscall 62
.else
    addi sp, sp, -16
    mv a4, a2
    mv a2, a1
    srai a1, a1, 31
    mv a3, sp
    syscall 62 # llseek
    bnez a0, 1f
    lw a0, 0(sp)
1:  addi sp, sp, 16
.endif
    tail __rivet_result
endfunction lseek

function isatty
    addi sp, sp, -64
    li a1, 0x5401 # TCGETS
    mv a2, sp
    syscall 29 # ioctl
    addi sp, sp, 64
    seqz a0, a0
    ret
endfunction isatty

function fstat
    mv a5, a1
    lla a1, .Lempty
    li a2, 0x1000 # AT_EMPTY_PATH
    tail __rivet_stat
endfunction fstat

function stat
    mv a5, a1
    mv a1, a0
    li a0, AT_FDCWD
    li a2, 0
    tail __rivet_stat
endfunction stat

# Calls statx, and fills in the mode, links, size and modification time of the struct stat at a5.
function __rivet_stat
    addi sp, sp, -256
    li a3, 0x7ff
    mv a4, sp
    syscall 291 # statx
    bnez a0, 2f
    addi a1, a5, 72 + 4*WORD
1:  addi a1, a1, -4
    sw zero, 0(a1)
    bne a1, a5, 1b
    lhu a1, 28(sp)
    sw a1, 4(a5)
    lw a1, 16(sp)
    sh a1, 8(a5)
    lx a1, 40(sp)
    sx a1, 16(a5)
    lw a1, 112(sp)
    sw a1, 40(a5)
    lw a1, 116(sp)
    sw a1, 44(a5)
    lw a1, 120(sp)
    sx a1, 48(a5)
2:  addi sp, sp, 256
    tail __rivet_result
endfunction __rivet_stat

.section .rodata.fstat, "a"
.Lempty:
    .byte 0

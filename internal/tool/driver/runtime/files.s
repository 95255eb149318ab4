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

# Moves one of picolibc's flags in a1 to Linux's place for it in a2.
.macro flag from, to
    li a4, \from
    and a5, a1, a4
    beqz a5, 1f
    xor a1, a1, a4
    li a4, \to
    or a2, a2, a4
1:
.endm

function open
    mv a3, a2
    # The access mode, O_CREAT, O_TRUNC and O_APPEND have Linux's values.
    andi a2, a1, 0x643
    xor a1, a1, a2
    flag 0x800, 0x80        # O_EXCL
    flag 0x2000, 0x101000   # O_SYNC
    flag 0x4000, 0x800      # O_NONBLOCK
    flag 0x8000, 0x100      # O_NOCTTY
    flag 0x40000, 0x80000   # O_CLOEXEC
    flag 0x100000, 0x20000  # O_NOFOLLOW
    flag 0x200000, 0x10000  # O_DIRECTORY
    beqz a1, 2f
    li a0, -22 # EINVAL
    tail __rivet_result
2:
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

# Copies a time from statx's result to the struct stat.
.macro time from, to
    lw a1, \from(sp)
    sw a1, \to(a5)
    lw a1, \from + 4(sp)
    sw a1, \to + 4(a5)
    lw a1, \from + 8(sp)
    sx a1, \to + 8(a5)
.endm

# Calls statx, and fills in the struct stat at a5, whose identifiers have only 16 bits.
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
    lw a1, 140(sp) # the device
    sh a1, 0(a5)
    lw a1, 32(sp)  # the inode
    sh a1, 2(a5)
    lw a1, 20(sp)  # the user
    sh a1, 10(a5)
    lw a1, 24(sp)  # the group
    sh a1, 12(a5)
    time 64, 24
    time 112, 40
    time 96, 56
    lw a1, 4(sp)   # the size of a block
    sx a1, 72(a5)
    lx a1, 48(sp)  # the blocks
    sx a1, 72 + WORD(a5)
2:  addi sp, sp, 256
    tail __rivet_result
endfunction __rivet_stat

.section .rodata.fstat, "a"
.Lempty:
    .byte 0

# Opens every member. The driver defines WORD, the size of a register, and EMBEDDED for the E ABIs.
# The glue keeps to the base instructions and to the 16 registers of RV32E.

.macro function name
    .section .text.\name, "ax", @progbits
    .p2align 2
    .weak \name
    .type \name, @function
\name:
.endm

.macro endfunction name
    .size \name, . - \name
.endm

.if WORD == 8
.macro lx register, address
    ld \register, \address
.endm
.macro sx register, address
    sd \register, \address
.endm
.macro word value
    .8byte \value
.endm
.else
.macro lx register, address
    lw \register, \address
.endm
.macro sx register, address
    sw \register, \address
.endm
.macro word value
    .4byte \value
.endm
.endif

# An E core has no a7, so the number goes in t0.
.macro syscall number
.if EMBEDDED
    li t0, \number
.else
    li a7, \number
.endif
    ecall
.endm

# picolibc's struct __file_bufio, as far as its descriptor, and the bits of its flags.
.equ FILE_UNGET, 0
.equ FILE_FLAGS, 4
.equ FILE_PUT, 8
.equ FILE_GET, 8 + WORD
.equ FILE_FLUSH, 8 + 2*WORD
.equ FILE_DESCRIPTOR, 8 + 6*WORD
.equ READABLE, 0x01
.equ WRITABLE, 0x02
.equ FAILED, 0x04
.equ ENDED, 0x08
.equ HAS_METHODS, 0x30 # to close, seek and set the buffer
.equ HAS_DESCRIPTOR, 0x40

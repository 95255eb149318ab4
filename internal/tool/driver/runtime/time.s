# exports: clock_gettime gettimeofday times

# A timespec of the kernel's has the layout of picolibc's, padding included.
.if WORD == 8
.equ CLOCK_GETTIME, 113
.else
.equ CLOCK_GETTIME, 403
.endif

function clock_gettime
    # picolibc numbers the real-time clock 1, the CPU-time clocks 2 and 3, and monotonic ones from 4 to 7.
    li a2, 8
    bgeu a0, a2, 2f
    li a2, 4
    bltu a0, a2, 1f
    li a0, 1
    j 2f
1:  addi a2, a0, -1
    bgtz a2, 2f
    li a0, 0
2:  syscall CLOCK_GETTIME
    tail __rivet_result
endfunction clock_gettime

# Reads the clock a0. Leaves the seconds in a1 and, on RV32, a2; and the microseconds in a0. Keeps a5.
function __rivet_clock
    addi sp, sp, -16
    mv a1, sp
    syscall CLOCK_GETTIME
    # Long division of the nanoseconds by 1000.
    lw a1, 8(sp)
    li a0, 0
    li a2, 1000 << 19
    li a3, 1 << 19
1:  bltu a1, a2, 2f
    sub a1, a1, a2
    or a0, a0, a3
2:  srli a2, a2, 1
    srli a3, a3, 1
    bnez a3, 1b
    lx a1, 0(sp)
    lw a2, 4(sp)
    addi sp, sp, 16
    ret
endfunction __rivet_clock

function gettimeofday
    beqz a0, 1f
    mv a5, a0
    mv a4, ra
    li a0, 0 # CLOCK_REALTIME
    call __rivet_clock
    mv ra, a4
    sx a1, 0(a5)
    sw a2, 4(a5)
    sx a0, 8(a5)
    li a0, 0
1:  ret
endfunction gettimeofday

# picolibc's clock() adds up the four fields, and counts in microseconds.
function times
    mv a5, a0
    mv a4, ra
    li a0, 2 # CLOCK_PROCESS_CPUTIME_ID
    call __rivet_clock
    mv ra, a4
    li a2, 1000000
    j 2f
1:  add a0, a0, a2
    addi a1, a1, -1
2:  bnez a1, 1b
    sx a0, 0(a5)
    sx zero, WORD(a5)
    sx zero, 2*WORD(a5)
    sx zero, 3*WORD(a5)
    ret
endfunction times

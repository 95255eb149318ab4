; Rounding to the 16-bit float formats, which libgcc 12 lacks on RISC-V. Ties go to even.
; WIDE and NARROW count the bits of each fraction, and REBIAS is the difference of the exponents' biases.
; each: NAME=sfhf FROM=float BITS=i32 WIDE=23 TO=half NARROW=10 REBIAS=112
; each: NAME=dfhf FROM=double BITS=i64 WIDE=52 TO=half NARROW=10 REBIAS=1008
; each: NAME=tfhf FROM=fp128 BITS=i128 WIDE=112 TO=half NARROW=10 REBIAS=16368
; each: NAME=sfbf FROM=float BITS=i32 WIDE=23 TO=bfloat NARROW=7 REBIAS=0
; each: NAME=dfbf FROM=double BITS=i64 WIDE=52 TO=bfloat NARROW=7 REBIAS=896
; each: NAME=tfbf FROM=fp128 BITS=i128 WIDE=112 TO=bfloat NARROW=7 REBIAS=16256
; exports: __trunc${NAME}2

define weak $TO @__trunc${NAME}2($FROM %value) nounwind {
  %bits = bitcast $FROM %value to $BITS
  %all = lshr $BITS -1, 1
  %size = and $BITS %bits, %all
  %one = shl $BITS 1, $WIDE
  %fraction.mask = sub $BITS %one, 1
  %fraction = and $BITS %size, %fraction.mask
  %field = lshr $BITS %size, $WIDE
  %subnormal = icmp eq $BITS %field, 0
  %hidden = select i1 %subnormal, $BITS 0, $BITS %one
  %significand = or $BITS %fraction, %hidden
  %exponent = select i1 %subnormal, $BITS 1, $BITS %field

  ; Below the least normal exponent, the significand shifts further instead.
  %rebiased = sub $BITS %exponent, $REBIAS
  %kept = call $BITS @llvm.smax.$BITS($BITS %rebiased, $BITS 1)
  %extra = sub $BITS %kept, %rebiased
  %dropped = sub $BITS $WIDE, $NARROW
  %wanted = add $BITS %dropped, %extra
  %most = add $BITS $WIDE, 2
  %shift = call $BITS @llvm.umin.$BITS($BITS %wanted, $BITS %most)
  %unit = shl $BITS 1, %shift
  %half = lshr $BITS %unit, 1
  %below.half = sub $BITS %half, 1
  %truncated = lshr $BITS %significand, %shift
  %odd = and $BITS %truncated, 1
  %nudge = add $BITS %below.half, %odd
  %nudged = add $BITS %significand, %nudge
  %rounded = lshr $BITS %nudged, %shift

  ; The hidden bit, and any carry out of it, add to the exponent.
  %base = sub $BITS %kept, 1
  %placed = shl $BITS %base, $NARROW
  %sum = add $BITS %placed, %rounded
  %top = lshr $BITS 32767, $NARROW
  %infinity = shl $BITS %top, $NARROW
  %number = call $BITS @llvm.umin.$BITS($BITS %sum, $BITS %infinity)
  %negative = icmp slt $BITS %bits, 0
  %sign = select i1 %negative, $BITS 32768, $BITS 0
  %signed = or $BITS %number, %sign

  %wide.infinity = xor $BITS %all, %fraction.mask
  %is.nan = icmp ugt $BITS %size, %wide.infinity
  %quiet = lshr $BITS %infinity, 1
  %nan = or $BITS %infinity, %quiet
  %chosen = select i1 %is.nan, $BITS %nan, $BITS %signed
  %short = trunc $BITS %chosen to i16
  %result = bitcast i16 %short to $TO
  ret $TO %result
}

declare $BITS @llvm.smax.$BITS($BITS, $BITS)
declare $BITS @llvm.umin.$BITS($BITS, $BITS)

; Conversion from half, which libgcc 12 lacks on RISC-V.
; exports: __extendhfsf2

define weak float @__extendhfsf2(half %value) nounwind {
  %short = bitcast half %value to i16
  %bits = zext i16 %short to i32
  %size = and i32 %bits, 32767
  %moved = shl i32 %size, 13
  ; Multiplying by 2^112 corrects the exponent's bias, and makes a subnormal normal.
  %unscaled = bitcast i32 %moved to float
  %scaled = fmul float %unscaled, 0x46F0000000000000
  %finite = bitcast float %scaled to i32
  %special = or i32 %moved, 2139095040
  %is.finite = icmp ult i32 %size, 31744
  %number = select i1 %is.finite, i32 %finite, i32 %special
  %sign = and i32 %bits, 32768
  %high.sign = shl i32 %sign, 16
  %signed = or i32 %number, %high.sign
  %result = bitcast i32 %signed to float
  ret float %result
}

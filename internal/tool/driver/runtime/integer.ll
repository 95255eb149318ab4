; Multiplication and division a bit at a time, for programs linked without libgcc.
; each: MODE=si TYPE=i32 TOP=31 EXTEND=signext
; each: MODE=di TYPE=i64 TOP=63 EXTEND=
; each: MODE=ti TYPE=i128 TOP=127 EXTEND=
; exports: __mul${MODE}3 __udiv${MODE}3 __umod${MODE}3 __div${MODE}3 __mod${MODE}3

define weak $EXTEND $TYPE @__mul${MODE}3($TYPE %a, $TYPE %b) nounwind {
entry:
  br label %loop
loop:
  %sum = phi $TYPE [ 0, %entry ], [ %next.sum, %loop ]
  %x = phi $TYPE [ %a, %entry ], [ %next.x, %loop ]
  %y = phi $TYPE [ %b, %entry ], [ %next.y, %loop ]
  %bit = and $TYPE %y, 1
  %mask = sub $TYPE 0, %bit
  %term = and $TYPE %x, %mask
  %next.sum = add $TYPE %sum, %term
  %next.x = shl $TYPE %x, 1
  %next.y = lshr $TYPE %y, 1
  %more = icmp ne $TYPE %next.y, 0
  br i1 %more, label %loop, label %done
done:
  ret $TYPE %next.sum
}

; The dividend leaves %bits at the top as the quotient enters at the bottom.
define internal $TYPE @divide($TYPE %a, $TYPE %b, i1 %want.remainder) nounwind {
entry:
  br label %loop
loop:
  %left = phi i32 [ $TOP, %entry ], [ %next.left, %loop ]
  %bits = phi $TYPE [ %a, %entry ], [ %next.bits, %loop ]
  %rest = phi $TYPE [ 0, %entry ], [ %next.rest, %loop ]
  %top = lshr $TYPE %bits, $TOP
  %doubled = shl $TYPE %rest, 1
  %trial = or $TYPE %doubled, %top
  %fits = icmp uge $TYPE %trial, %b
  %less = sub $TYPE %trial, %b
  %next.rest = select i1 %fits, $TYPE %less, $TYPE %trial
  %digit = zext i1 %fits to $TYPE
  %moved = shl $TYPE %bits, 1
  %next.bits = or $TYPE %moved, %digit
  %next.left = add i32 %left, -1
  %more = icmp ne i32 %left, 0
  br i1 %more, label %loop, label %done
done:
  %result = select i1 %want.remainder, $TYPE %next.rest, $TYPE %next.bits
  ret $TYPE %result
}

; Negates %n if %sign is negative.
define internal $TYPE @apply.sign($TYPE %n, $TYPE %sign) nounwind {
  %mask = ashr $TYPE %sign, $TOP
  %flipped = xor $TYPE %n, %mask
  %result = sub $TYPE %flipped, %mask
  ret $TYPE %result
}

define weak $EXTEND $TYPE @__udiv${MODE}3($TYPE %a, $TYPE %b) nounwind {
  %result = call $TYPE @divide($TYPE %a, $TYPE %b, i1 false)
  ret $TYPE %result
}

define weak $EXTEND $TYPE @__umod${MODE}3($TYPE %a, $TYPE %b) nounwind {
  %result = call $TYPE @divide($TYPE %a, $TYPE %b, i1 true)
  ret $TYPE %result
}

define weak $EXTEND $TYPE @__div${MODE}3($TYPE %a, $TYPE %b) nounwind {
  %x = call $TYPE @apply.sign($TYPE %a, $TYPE %a)
  %y = call $TYPE @apply.sign($TYPE %b, $TYPE %b)
  %size = call $TYPE @divide($TYPE %x, $TYPE %y, i1 false)
  %sign = xor $TYPE %a, %b
  %result = call $TYPE @apply.sign($TYPE %size, $TYPE %sign)
  ret $TYPE %result
}

define weak $EXTEND $TYPE @__mod${MODE}3($TYPE %a, $TYPE %b) nounwind {
  %x = call $TYPE @apply.sign($TYPE %a, $TYPE %a)
  %y = call $TYPE @apply.sign($TYPE %b, $TYPE %b)
  %size = call $TYPE @divide($TYPE %x, $TYPE %y, i1 true)
  %result = call $TYPE @apply.sign($TYPE %size, $TYPE %a)
  ret $TYPE %result
}

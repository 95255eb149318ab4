declare void @clobber()

; The sums are one, which keeps only the flags of both. The store feeds the first load but not the one after the call.
define i32 @f(i32 %a, i32 %b, ptr %p, i1 %c) {
entry:
  %x = add nsw nuw i32 %a, %b
  store i32 %x, ptr %p
  br i1 %c, label %then, label %else
then:
  %m = mul i32 %a, %b
  %y = add nsw i32 %b, %a
  %stored = load i32, ptr %p
  %s = xor i32 %y, %m
  %t = sub i32 %s, %stored
  ret i32 %t
else:
  %n = mul i32 %a, %b
  call void @clobber()
  %first = load i32, ptr %p
  %again = load i32, ptr %p
  %u = sub i32 %first, %again
  %v = or i32 %u, %n
  ret i32 %v
}

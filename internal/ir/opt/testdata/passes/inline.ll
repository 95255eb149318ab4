define i32 @small(i32 %x) {
  %r = add i32 %x, 1
  ret i32 %r
}

define weak i32 @replaceable() {
  ret i32 1
}

define i32 @pinned() noinline {
  ret i32 2
}

; Only the call to small goes.
define i32 @recursive(i32 %x) {
  %a = call i32 @replaceable()
  %b = call i32 @pinned()
  %c = call i32 @small(i32 %a)
  %d = call i32 @recursive(i32 %b)
  %r = add i32 %c, %d
  ret i32 %r
}

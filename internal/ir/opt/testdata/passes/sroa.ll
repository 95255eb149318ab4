declare void @keep(ptr)

; Both members become values, and the float is read back as its bits.
define i32 @pair(i1 %c, float %x) {
entry:
  %p = alloca { i32, float }
  %second = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %p
  store float %x, ptr %second
  br i1 %c, label %then, label %join
then:
  %bits = load i32, ptr %second
  store i32 %bits, ptr %p
  br label %join
join:
  %r = load i32, ptr %p
  ret i32 %r
}

; An object stays if its address escapes, its pieces overlap, or an access is volatile.
define i8 @kept() {
  %escapes = alloca i32
  %overlaps = alloca i32
  %volatile = alloca i32
  call void @keep(ptr %escapes)
  store volatile i32 1, ptr %volatile
  store i32 258, ptr %overlaps
  %byte = getelementptr i8, ptr %overlaps, i64 1
  %r = load i8, ptr %byte
  ret i8 %r
}

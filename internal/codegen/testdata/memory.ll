; The functions of the C library that compiled code may call. Sizes fit in 32 bits.

define ptr @memcpy(ptr %to, ptr %from, i32 %size) {
  %result = tail call ptr @memmove(ptr %to, ptr %from, i32 %size)
  ret ptr %result
}

define ptr @memmove(ptr %to, ptr %from, i32 %size) {
entry:
  %down = icmp ugt ptr %to, %from
  %last = add i32 %size, -1
  %first = select i1 %down, i32 %last, i32 0
  %end = select i1 %down, i32 -1, i32 %size
  %step = select i1 %down, i32 -1, i32 1
  br label %test
test:
  %i = phi i32 [%first, %entry], [%next, %copy]
  %done = icmp eq i32 %i, %end
  br i1 %done, label %exit, label %copy
copy:
  %source = getelementptr i8, ptr %from, i32 %i
  %target = getelementptr i8, ptr %to, i32 %i
  %byte = load i8, ptr %source
  store i8 %byte, ptr %target
  %next = add i32 %i, %step
  br label %test
exit:
  ret ptr %to
}

define ptr @memset(ptr %to, i8 %byte, i32 %size) {
entry:
  br label %test
test:
  %i = phi i32 [0, %entry], [%next, %set]
  %done = icmp eq i32 %i, %size
  br i1 %done, label %exit, label %set
set:
  %target = getelementptr i8, ptr %to, i32 %i
  store i8 %byte, ptr %target
  %next = add i32 %i, 1
  br label %test
exit:
  ret ptr %to
}

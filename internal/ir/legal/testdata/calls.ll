; Each function named check_* returns true, before and after legalizing.
target triple = "riscv32"

%mixed = type { i8, double, [2 x i64] }

define i128 @wide(i32 %pad, i128 %a, i64 %b) {
  %c = sext i64 %b to i128
  %r = add i128 %a, %c
  ret i128 %r
}

define i1 @check_wide() {
  %r = call i128 @wide(i32 0, i128 18446744073709551616, i64 -1)
  %ok = icmp eq i128 %r, 18446744073709551615
  ret i1 %ok
}

define %mixed @swap(%mixed %in, half %h) {
  %a = extractvalue %mixed %in, 2, 0
  %d = fpext half %h to double
  %x = insertvalue %mixed %in, i64 %a, 2, 1
  %y = insertvalue %mixed %x, double %d, 1
  ret %mixed %y
}

define i1 @check_aggregate() {
  %r = call %mixed @swap(%mixed { i8 1, double 2.0, [2 x i64] [i64 30000000000, i64 4] }, half 1.5)
  %a = extractvalue %mixed %r, 2, 1
  %d = extractvalue %mixed %r, 1
  %p = icmp eq i64 %a, 30000000000
  %q = fcmp oeq double %d, 1.5
  %ok = and i1 %p, %q
  ret i1 %ok
}

define void @spoil(ptr byval([3 x i32]) align 4 %p) {
  store i32 9, ptr %p
  ret void
}

define i1 @check_byval() {
  %p = alloca [3 x i32]
  store i32 5, ptr %p
  call void @spoil(ptr byval([3 x i32]) align 4 %p)
  %v = load i32, ptr %p
  %ok = icmp eq i32 %v, 5
  ret i1 %ok
}

define signext i40 @classify(i64 %x) {
entry:
  switch i64 %x, label %other [ i64 0, label %done
                                i64 -1, label %minus
                                i64 4294967296, label %minus ]
minus:
  br label %done
other:
  br label %done
done:
  %r = phi i40 [ 10, %entry ], [ -1, %minus ], [ 30, %other ]
  ret i40 %r
}

define i1 @check_switch() {
entry:
  br label %loop
loop:
  %x = phi i64 [ -2, %entry ], [ %next, %loop ]
  %sum = phi i40 [ 0, %entry ], [ %more, %loop ]
  %low = call signext i40 @classify(i64 %x)
  %n = and i64 %x, 63
  %shifted = shl i64 1073741824, %n
  %high = call signext i40 @classify(i64 %shifted)
  %both = add i40 %low, %high
  %more = add i40 %sum, %both
  %next = add i64 %x, 1
  %again = icmp slt i64 %next, 5
  br i1 %again, label %loop, label %done
done:
  %ok = icmp eq i40 %more, 298
  ret i1 %ok
}

define i1 @check_variadic() {
  %area = alloca [4 x i64], align 16
  %list = alloca ptr
  store [4 x i64] [i64 7, i64 7, i64 7, i64 7], ptr %area
  store ptr %area, ptr %list
  %a = va_arg ptr %list, i32
  %b = va_arg ptr %list, i64
  %c = trunc i64 %b to i32
  %ok = icmp eq i32 %a, %c
  ret i1 %ok
}

define i1 @check_masked() {
  %p = alloca <4 x i16>
  store <4 x i16> <i16 1, i16 2, i16 3, i16 4>, ptr %p
  call void @llvm.masked.compressstore.v4i16(<4 x i16> <i16 5, i16 6, i16 7, i16 8>, ptr %p, <4 x i1> <i1 0, i1 1, i1 0, i1 1>)
  %v = call <4 x i16> @llvm.masked.load.v4i16.p0(ptr align 2 %p, <4 x i1> <i1 1, i1 1, i1 0, i1 1>, <4 x i16> splat (i16 9))
  %r = call <4 x i16> @llvm.vector.reverse.v4i16(<4 x i16> %v)
  %s = call <4 x i16> @llvm.sshl.sat.v4i16(<4 x i16> %r, <4 x i16> <i16 0, i16 1, i16 12, i16 0>)
  %bits = bitcast <4 x i16> %s to i64
  %ok = icmp eq i64 %bits, u0x00067fff00120004
  ret i1 %ok
}

declare void @llvm.masked.compressstore.v4i16(<4 x i16>, ptr, <4 x i1>)
declare <4 x i16> @llvm.masked.load.v4i16.p0(ptr, <4 x i1>, <4 x i16>)
declare <4 x i16> @llvm.vector.reverse.v4i16(<4 x i16>)
declare <4 x i16> @llvm.sshl.sat.v4i16(<4 x i16>, <4 x i16>)

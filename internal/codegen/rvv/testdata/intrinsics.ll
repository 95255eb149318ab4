; The intrinsics that clang's vectoriser seldom emits, and vectors larger than a register group.
; The program prints a checksum after each, which must be what llc's build prints.
@in = global [8192 x i8] zeroinitializer, align 16
@out = global [8192 x i8] zeroinitializer, align 16
@format = constant [6 x i8] c"%08x\0A\00"

declare i32 @printf(ptr, ...)

define void @report() noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %hash = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %at = getelementptr i32, ptr @out, i32 %i
  %word = load i32, ptr %at
  %scaled = mul i32 %hash, 31
  %sum = add i32 %scaled, %word
  %mixed = mul i32 %i, 2654435761
  %source = getelementptr i32, ptr @in, i32 %i
  store i32 %mixed, ptr %source
  store i32 0, ptr %at
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 2048
  br i1 %more, label %loop, label %done
done:
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
  ret void
}

define void @predicated(i32 %n) noinline {
  %a = load <vscale x 4 x i32>, ptr @in
  %m = icmp slt <vscale x 4 x i32> %a, zeroinitializer
  %b = call <vscale x 4 x i32> @llvm.experimental.vp.strided.load.nxv4i32.p0.i32(ptr @in, i32 12, <vscale x 4 x i1> splat (i1 true), i32 %n)
  %c = call <vscale x 4 x i32> @llvm.vp.umax.nxv4i32(<vscale x 4 x i32> %a, <vscale x 4 x i32> %b, <vscale x 4 x i1> splat (i1 true), i32 %n)
  %k = call <vscale x 4 x i1> @llvm.vp.icmp.nxv4i32(<vscale x 4 x i32> %a, <vscale x 4 x i32> %b, metadata !"sgt", <vscale x 4 x i1> splat (i1 true), i32 %n)
  %d = call <vscale x 4 x i32> @llvm.experimental.vp.reverse.nxv4i32(<vscale x 4 x i32> %c, <vscale x 4 x i1> splat (i1 true), i32 %n)
  %e = call <vscale x 4 x i32> @llvm.vp.merge.nxv4i32(<vscale x 4 x i1> %k, <vscale x 4 x i32> %d, <vscale x 4 x i32> %a, i32 %n)
  store <vscale x 4 x i32> %e, ptr @out
  %r = call i32 @llvm.vp.reduce.add.nxv4i32(i32 5, <vscale x 4 x i32> %c, <vscale x 4 x i1> %m, i32 %n)
  store i32 %r, ptr getelementptr (i8, ptr @out, i32 1024)
  %none = call i32 @llvm.vp.reduce.smax.nxv4i32(i32 7, <vscale x 4 x i32> %c, <vscale x 4 x i1> %m, i32 0)
  store i32 %none, ptr getelementptr (i8, ptr @out, i32 1028)
  %first = call i32 @llvm.experimental.cttz.elts.i32.nxv4i1(<vscale x 4 x i1> %m, i1 false)
  store i32 %first, ptr getelementptr (i8, ptr @out, i32 1032)
  %lanes = call <vscale x 4 x i1> @llvm.get.active.lane.mask.nxv4i1.i32(i32 2, i32 %n)
  call void @llvm.experimental.vp.strided.store.nxv4i32.p0.i32(<vscale x 4 x i32> %a, ptr getelementptr (i8, ptr @out, i32 4096), i32 -8, <vscale x 4 x i1> %lanes, i32 %n)
  ret void
}

define <vscale x 16 x i64> @twice(<vscale x 16 x i64> %a) noinline {
  %r = shl <vscale x 16 x i64> %a, splat (i64 1)
  ret <vscale x 16 x i64> %r
}

define void @oversized(i32 %n) noinline {
entry:
  %steps = call <vscale x 16 x i64> @llvm.stepvector.nxv16i64()
  %bytes = load <vscale x 16 x i8>, ptr @in
  %m = icmp ugt <vscale x 16 x i8> %bytes, splat (i8 90)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi <vscale x 16 x i64> [ %steps, %entry ], [ %more, %loop ]
  %a = call <vscale x 16 x i64> @llvm.masked.load.nxv16i64.p0(ptr align 8 @in, <vscale x 16 x i1> %m, <vscale x 16 x i64> %sum)
  %b = call <vscale x 16 x i64> @twice(<vscale x 16 x i64> %a)
  %more = add <vscale x 16 x i64> %sum, %b
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  %length = mul i32 %n, 4
  call void @llvm.vp.store.nxv16i64.p0(<vscale x 16 x i64> %more, ptr align 8 @out, <vscale x 16 x i1> splat (i1 true), i32 %length)
  ret void
}

define void @interleaved() noinline {
  %all = load <vscale x 6 x i16>, ptr @in
  %less = sub <vscale x 6 x i16> %all, splat (i16 1)
  %parts = call {<vscale x 2 x i16>, <vscale x 2 x i16>, <vscale x 2 x i16>} @llvm.vector.deinterleave3.nxv6i16(<vscale x 6 x i16> %less)
  %a = extractvalue {<vscale x 2 x i16>, <vscale x 2 x i16>, <vscale x 2 x i16>} %parts, 0
  %b = extractvalue {<vscale x 2 x i16>, <vscale x 2 x i16>, <vscale x 2 x i16>} %parts, 2
  %four = call <vscale x 8 x i16> @llvm.vector.interleave4.nxv8i16(<vscale x 2 x i16> %b, <vscale x 2 x i16> %a, <vscale x 2 x i16> %a, <vscale x 2 x i16> splat (i16 3))
  %fixed = call <4 x i16> @llvm.vector.extract.v4i16.nxv8i16(<vscale x 8 x i16> %four, i64 4)
  %x = call <vscale x 8 x i16> @llvm.vector.insert.nxv8i16.v4i16(<vscale x 8 x i16> %four, <4 x i16> %fixed, i64 8)
  %y = call <vscale x 8 x i16> @llvm.vector.insert.nxv8i16.nxv2i16(<vscale x 8 x i16> %x, <vscale x 2 x i16> %b, i64 6)
  store <vscale x 8 x i16> %y, ptr @out
  ret void
}

define void @compressed() noinline {
  %a = load <8 x i32>, ptr @in
  %m = icmp slt <8 x i32> %a, zeroinitializer
  call void @llvm.masked.compressstore.v8i32(<8 x i32> %a, ptr align 4 @out, <8 x i1> %m)
  %b = call <8 x i32> @llvm.masked.expandload.v8i32(ptr align 4 @in, <8 x i1> %m, <8 x i32> splat (i32 9))
  store <8 x i32> %b, ptr getelementptr (i8, ptr @out, i32 65), align 1
  %few = shufflevector <8 x i1> %m, <8 x i1> poison, <3 x i32> <i32 1, i32 2, i32 3>
  store <3 x i1> %few, ptr getelementptr (i8, ptr @out, i32 200)
  ret void
}

define i32 @main() {
  call void @report()
  call void @predicated(i32 7)
  call void @report()
  call void @oversized(i32 5)
  call void @report()
  call void @interleaved()
  call void @report()
  call void @compressed()
  call void @report()
  ret i32 0
}

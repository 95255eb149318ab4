; One of each construct, some as people write them by hand. It is printed and compared with everything.golden.
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "riscv64-unknown-linux-gnu"
module asm ".globl marker"
module asm "marker:"

%outer = type { i8, %inner, [2 x i16] }
%inner = type <{ i8, i32 }>
%hidden = type opaque
$shared = comdat any

@text = private unnamed_addr constant [6 x i8] c"a;\22}\\\00", align 1
@record = dso_local global %outer { i8 -1, %inner <{ i8 2, i32 3 }>, [2 x i16] [i16 4, i16 5] }, section ".mine"
@sparse = internal global { i32, [1000 x i8] } { i32 1, [1000 x i8] zeroinitializer }
@floats = global { half, bfloat, float, float, double, fp128 } {
  half 0xH3C00, bfloat 1.0, float 0x7FF4000000000000, float 0x36A0000000000000, double -2.5e+00,
  fp128 0xL00000000000000013FFF000000000000 }
@wide = global i128 -170141183460469231731687303715884105727
@lanes = global { <4 x i1>, <2 x i16>, <2 x ptr> } { <4 x i1> <i1 true, i1 false, i1 true, i1 true>, <2 x i16> splat (i16 7), <2 x ptr> <ptr @text, ptr null> }
@links = global { ptr, i32, i64, ptr } { ptr getelementptr inbounds (%outer, ptr @record, i64 0, i32 2, i64 1), i32 trunc (i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @links to i64)) to i32), i64 add (i64 ptrtoint (ptr @0 to i64), i64 8), ptr inttoptr (i32 -1 to ptr) }
@0 = external global %hidden
@"odd name" = weak hidden thread_local(initialexec) global %late zeroinitializer, comdat($shared), align 16
@second = alias i8, getelementptr (i8, ptr @first, i64 1)
@first = internal alias i8, getelementptr (i8, ptr @record, i64 2)
@targets = constant [1 x ptr] [ptr blockaddress(@jumps, %far)] ; not blockaddress(@jumps, %nowhere)
@llvm.used = appending global [1 x ptr] [ptr @sparse], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @brief, ptr null }]
%late = type { i32 }

define void @brief() { ret void }

define signext i32 @numbers(i32 signext, i32 %b) #0 {
  add nsw i32 %0, %b ; a } in a comment
  %3 = call i32 @llvm.smin.i32(i32 %2, i32 u0x10)
  %10 = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %3, i32 1)
  %11 = extractvalue { i32, i1 } %10, 0
  %rotated = call i32 @llvm.fshl.i32(i32 %11, i32 %11, i32 %b)
  %likely = call i32 @llvm.expect.i32(i32 %rotated, i32 0)
  %zeros = call i32 @llvm.ctlz.i32(i32 %likely, i1 true)
  %c = icmp samesign ult i32 %zeros, 3
  call void @llvm.assume(i1 true) [ "align"(ptr @text, i64 1) ]
  br i1 %c, label %cold, label %"the end", !prof !0
cold:
  call void @llvm.trap()
  br label %"the end"
dead:
  %self = add i32 %self, 1
  br label %"the end"
"the end":
  %r = phi i32 [ 1, %cold ], [ %self, %dead ], [ ptrtoint (ptr @text to i32), %1 ]
  ret i32 %r
}

define void @memory(ptr sret(%outer) %out, ptr byval(%outer) align 8 %in, i32 %i, <2 x i64> %v) {
  %slot = alloca %outer, i32 3, align 8
  %dynamic = alloca i16, i32 %i
  call void @llvm.lifetime.start.p0(ptr %slot)
  %p = getelementptr inbounds %outer, ptr %slot, i32 %i, i32 2, i32 %i
  %many = getelementptr i32, ptr %p, <2 x i64> %v
  %x = load atomic volatile i32, ptr %p acquire, align 4
  %old = atomicrmw nand ptr %p, i32 %x syncscope("singlethread") seq_cst
  %pair = cmpxchg weak ptr %p, i32 %old, i32 0 release acquire, align 4
  fence acq_rel
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %out, ptr align 2 %in, i64 10, i1 true)
  %nested = insertvalue %outer poison, i32 %x, 1, 1
  store %outer %nested, ptr %dynamic
  %sp = call i64 @llvm.read_register.i64(metadata !1)
  call void asm sideeffect "sd $1, $0", "=*m,r"(ptr elementtype(i64) %p, i64 %sp)
  %n = tail call i32 (ptr, ...) @printf(ptr @text, double 1.0)
  unreachable
}

define <4 x float> @vectors(<4 x float> %a, <vscale x 2 x i32> %s, ptr %p) {
  %b = shufflevector <4 x float> %a, <4 x float> poison, <4 x i32> <i32 1, i32 poison, i32 0, i32 7>
  %c = fmul nnan contract <4 x float> %b, <float 1.0, float 2.0, float 1.0, float 1.0>
  %sum = call reassoc float @llvm.vector.reduce.fadd.v4f32(float 0.0, <4 x float> %c)
  %d = insertelement <4 x float> %c, float %sum, i64 2
  %e = call <4 x float> @llvm.floor.v4f32(<4 x float> %d)
  %splat = shufflevector <vscale x 2 x i32> %s, <vscale x 2 x i32> poison, <vscale x 4 x i32> zeroinitializer
  %next = getelementptr <vscale x 4 x i32>, ptr %p, i64 1
  store <vscale x 4 x i32> %splat, ptr %next
  store target("riscv.vector.tuple", <vscale x 8 x i8>, 2) zeroinitializer, ptr %p
  ret <4 x float> %e
}

define i32 @jumps(i32 %x, ptr %to) personality ptr @printf {
entry:
  switch i32 %x, label %call [ i32 1, label %done
                               i32 2, label %done ]
call:
  %y = invoke i32 @numbers(i32 %x, i32 1) to label %done unwind label %pad
pad:
  %why = phi i32 [ 7, %call ]
  %caught = landingpad { ptr, i32 } cleanup
      catch ptr @text
      filter [0 x ptr] zeroinitializer
  callbr void asm "j ${0:l}", "!i"() to label %onward [label %far]
onward:
  indirectbr ptr %to, [label %far]
far:
  resume { ptr, i32 } %caught
done:
  %r = phi i32 [ 0, %entry ], [ 0, %entry ], [ %y, %call ]
  ret i32 %r
}

declare i32 @printf(ptr noundef, ...) nounwind

attributes #0 = { noinline memory(argmem: read) "frame-pointer"="all" "target-features"="+m,-c,+zba,+relax" }
!llvm.module.flags = !{!2}
!0 = !{!"branch_weights", !"expected", i32 1, i32 2000}
!1 = !{!"sp"}
!2 = !{i32 1, !"target-abi", !"lp64"}

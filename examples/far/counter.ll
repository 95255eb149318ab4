; A global above 4 GiB, from a 32-bit core. The data layout's p1:64:32 gives pointers into address space 1 their 64 bits.
;
;   rivet run -march=rv32imac_xfar --ext examples/far/xfaratomic.isa examples/far/counter.ll
target datalayout = "e-m:e-p:32:32-p1:64:32-i64:64-n32-S128"
target triple = "riscv32-unknown-elf"

@counters = addrspace(1) global [2 x i32] [i32 40, i32 7]
@format = private constant [16 x i8] c"%d %d at %#llx\0A\00"

define i32 @main() {
  %second = getelementptr i32, ptr addrspace(1) @counters, i64 1
  atomicrmw add ptr addrspace(1) @counters, i32 2 seq_cst ; one amoaddw
  atomicrmw max ptr addrspace(1) %second, i32 9 seq_cst   ; a loop around casw
  %sum = load i32, ptr addrspace(1) @counters
  %most = load i32, ptr addrspace(1) %second
  %address = ptrtoint ptr addrspace(1) @counters to i64
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum, i32 %most, i64 %address)
  ret i32 0
}

declare i32 @printf(ptr, ...)

; One global of each kind. The functions' bodies are supplied by the test, as machine IR.
source_filename = "globals.c"
target triple = "riscv64-unknown-elf"

module asm ".macro twice"
module asm "add a0, a0, a0"
module asm ".endm"

$shared = comdat any

@counter = global i32 5
@zeros = internal global [1000 x i64] zeroinitializer, align 16
@tentative = common global i64 0, align 8
@text = private unnamed_addr constant [4 x i8] c"a\22\0A\00"
@table = constant { ptr, i32, ptr, [9 x i8] } { ptr @text, i32 7, ptr getelementptr (i8, ptr @counter, i64 2), [9 x i8] zeroinitializer }
@offset = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @main to i64), i64 ptrtoint (ptr @offset to i64)) to i32)
@"odd name" = hidden global ptr @missing, section ".mine"
@shared = linkonce_odr global i16 3, comdat
@own = thread_local global i32 9
@other = alias i32, ptr @counter
@missing = extern_weak global i8
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @main, ptr null }]

define i32 @main() {
  ret i32 0
}

; Encrypts the example block of FIPS 197, appendix C.1, with one instruction, and prints the ciphertext.
; It needs neither clang nor a C library:
;
;   rivet run -menable-experimental-extensions -march=rv64gcv_zvknf0p1 examples/aes/aes.ll

@key = constant [16 x i8] c"\00\01\02\03\04\05\06\07\08\09\0A\0B\0C\0D\0E\0F", align 4
@plaintext = constant [16 x i8] c"\00\11\22\33\44\55\66\77\88\99\AA\BB\CC\DD\EE\FF", align 4
@digits = constant [16 x i8] c"0123456789abcdef"

define void @encrypt(ptr %out, ptr %block, ptr %secret) {
  call void asm sideeffect "vsetivli zero, 4, e32, m1, ta, ma; vle32.v v17, ($1); vle32.v v23, ($2); vaese128.vv v17, v23; vse32.v v17, ($0)",
      "r,r,r,~{v17},~{v23},~{vl},~{vtype},~{memory}"(ptr %out, ptr %block, ptr %secret)
  ret void
}

define i32 @main() {
entry:
  %ciphertext = alloca [16 x i8], align 4
  %line = alloca [33 x i8]
  call void @encrypt(ptr %ciphertext, ptr @plaintext, ptr @key)
  br label %digit

digit:
  %i = phi i32 [ 0, %entry ], [ %next, %digit ]
  %index = lshr i32 %i, 1
  %from = getelementptr i8, ptr %ciphertext, i32 %index
  %byte = load i8, ptr %from
  %high = lshr i8 %byte, 4
  %low = and i8 %byte, 15
  %odd = trunc i32 %i to i1
  %nibble = select i1 %odd, i8 %low, i8 %high
  %entry.of.table = getelementptr i8, ptr @digits, i8 %nibble
  %character = load i8, ptr %entry.of.table
  %to = getelementptr i8, ptr %line, i32 %i
  store i8 %character, ptr %to
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 32
  br i1 %more, label %digit, label %print

print:
  %end = getelementptr i8, ptr %line, i32 32
  store i8 10, ptr %end
  %written = call i32 @write(i32 signext 1, ptr %line, i32 signext 33)
  ret i32 0
}

; Rivet's own glue supplies this system call.
declare i32 @write(i32 signext, ptr, i32 signext)

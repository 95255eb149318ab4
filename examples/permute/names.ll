; Prints what each named shuffle makes of abcd... and ABCD..., at whatever length the machine has.
;
;   rivet run -march=rv64gcv examples/permute/names.ll
;
; With --vlen 256 the same code shuffles eight letters. With --ext examples/permute/xpermute.isa it uses new instructions.

@reverse = private constant [13 x i8] c"reverse     \00"
@concat = private constant [13 x i8] c"concat      \00"
@split_low = private constant [13 x i8] c"split_low   \00"
@split_high = private constant [13 x i8] c"split_high  \00"
@zip_low = private constant [13 x i8] c"zip_low     \00"
@zip_high = private constant [13 x i8] c"zip_high    \00"
@unzip_even = private constant [13 x i8] c"unzip_even  \00"
@unzip_odd = private constant [13 x i8] c"unzip_odd   \00"
@trn_even = private constant [13 x i8] c"trn_even    \00"
@trn_odd = private constant [13 x i8] c"trn_odd     \00"
@ext = private constant [13 x i8] c"ext(1)      \00"
@line = private constant [8 x i8] c"%s%.*s\0A\00"
@letters = private global [4096 x i8] zeroinitializer

define i32 @main() {
  %steps = call <vscale x 2 x i8> @llvm.stepvector.nxv2i8()
  %alphabet = urem <vscale x 2 x i8> %steps, splat (i8 26)
  %a = add <vscale x 2 x i8> %alphabet, splat (i8 97)
  %b = add <vscale x 2 x i8> %alphabet, splat (i8 65)

  %reverse = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, reverse
  store <vscale x 2 x i8> %reverse, ptr @letters
  call void @show(ptr @reverse, i32 2)

  %concat = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, concat
  store <vscale x 4 x i8> %concat, ptr @letters
  call void @show(ptr @concat, i32 4)

  %split_low = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, split_low
  store <vscale x 1 x i8> %split_low, ptr @letters
  call void @show(ptr @split_low, i32 1)

  %split_high = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, split_high
  store <vscale x 1 x i8> %split_high, ptr @letters
  call void @show(ptr @split_high, i32 1)

  %zip_low = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, zip_low
  store <vscale x 2 x i8> %zip_low, ptr @letters
  call void @show(ptr @zip_low, i32 2)

  %zip_high = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, zip_high
  store <vscale x 2 x i8> %zip_high, ptr @letters
  call void @show(ptr @zip_high, i32 2)

  %unzip_even = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, unzip_even
  store <vscale x 2 x i8> %unzip_even, ptr @letters
  call void @show(ptr @unzip_even, i32 2)

  %unzip_odd = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, unzip_odd
  store <vscale x 2 x i8> %unzip_odd, ptr @letters
  call void @show(ptr @unzip_odd, i32 2)

  %trn_even = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, trn_even
  store <vscale x 2 x i8> %trn_even, ptr @letters
  call void @show(ptr @trn_even, i32 2)

  %trn_odd = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, trn_odd
  store <vscale x 2 x i8> %trn_odd, ptr @letters
  call void @show(ptr @trn_odd, i32 2)

  %ext = shufflevector <vscale x 2 x i8> %a, <vscale x 2 x i8> %b, ext(1)
  store <vscale x 2 x i8> %ext, ptr @letters
  call void @show(ptr @ext, i32 2)
  ret i32 0
}

; Prints a name, and so many letters for each unit of vscale.
define void @show(ptr %name, i32 %lanes) {
  %vscale = call i32 @llvm.vscale.i32()
  %count = mul i32 %vscale, %lanes
  %printed = call i32 (ptr, ...) @printf(ptr @line, ptr %name, i32 signext %count, ptr @letters)
  ret void
}

declare i32 @printf(ptr, ...)

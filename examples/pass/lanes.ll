define float @f(<4 x float> %a, <4 x float> %b) {
  %zipped = shufflevector <4 x float> %a, <4 x float> %b, zip_high
  %x = extractelement <4 x float> %zipped, i32 0
  %y = extractelement <4 x float> %zipped, i32 3
  %sum = fadd float %x, %y
  ret float %sum
}

# Random dependent instructions, with short loops, jumps and calls.
  .globl main
main:
  mv s4, ra
  li s0, 0x10000
  li s1, 8
  li a0, 511025150
  li a1, 1272686665
  li a2, 1168723365
  li a3, 280080820
  li a4, 794472658
  li a5, 1966976506
  li t1, 1296908414
  li t2, 1018022223
loop:
  j 1f
  lui t2, 271952
1:
  bgeu t2, t1, 1f
  srai a0, a0, 1
  mulh a0, t2, t1
  xor t1, t1, a5
1:
  addi a4, a4, 1200
  srli a4, t1, 7
  bgeu a4, a2, 1f
  sub a4, a4, t2
  add t2, t2, t1
  sub a0, a0, a1
1:
  srai a5, a5, 1
  lw a0, 24(s0)
  lb a0, 20(s0)
  srli a2, t1, 7
  or a1, a1, a3
  li s2, 5
2:
  mul a5, t1, a5
  lw a2, 20(s0)
  addi a5, a5, 1200
  add t2, a0, a0
  addi s2, s2, -1
  sw t2, 20(s0)
  bnez s2, 2b
  mulh a5, a4, t1
  lw a0, 16(s0)
  blt a4, a3, 1f
  mul a5, t2, a2
  lhu a3, 16(s0)
  sw a1, 12(s0)
1:
  add a5, a5, a2
  srli a4, a5, 5
  beqz a0, 1f
  or t1, t1, t2
  or a4, a4, a1
  add a4, a4, a0
1:
  li s2, 7
2:
  lw t2, 8(s0)
  addi a3, a3, 1200
  lw t1, 4(s0)
  mulhu a4, a0, a5
  addi s2, s2, -1
  bnez s2, 2b
  lw a4, 0(s0)
  blt t1, a0, 1f
  mul a0, a2, a0
  lhu a1, 0(s0)
1:
  li s2, 9
2:
  addi a2, a2, 17
  lhu t1, 16(s0)
  srli a3, a3, 3
  addi t1, t1, 3
  addi s2, s2, -1
  lhu a5, 24(s0)
  or a0, a0, a5
  bnez s2, 2b
  j 1f
  srli t1, t1, 4
  addi a1, a1, 17
1:
  sub a5, a5, t2
  add t1, a5, a1
  li s2, 8
2:
  sw t1, 4(s0)
  addi s2, s2, -1
  lw t1, 0(s0)
  mul a1, a1, t2
  bnez s2, 2b
  li s2, 5
2:
  addi s2, s2, -1
  bnez s2, 2b
  li s2, 2
2:
  or a0, a5, a2
  xor a3, a3, t1
  sw t1, 24(s0)
  or t1, t1, a2
  addi s2, s2, -1
  xor t2, t2, a2
  bnez s2, 2b
  or t2, t2, a4
  or a2, a2, a4
  or t1, t1, a4
  lhu t2, 12(s0)
  sw t2, 24(s0)
  or t2, t2, a0
  addi a1, a1, 17
  la t0, f0
  sw t0, 64(s0)
  lw t0, 64(s0)
  jalr t0
  li s2, 4
2:
  sw a3, 8(s0)
  lb a0, 8(s0)
  addi s2, s2, -1
  bnez s2, 2b
  lw a1, 4(s0)
  sw a4, 20(s0)
  addi a5, a5, 3
  lhu a5, 24(s0)
  bnez a5, 1f
  xor a1, a1, a5
1:
  j 1f
  sub a4, a4, a1
  add a5, a4, a2
1:
  j 1f
  lw t2, 4(s0)
1:
  li s2, 6
2:
  or t1, a4, a2
  addi a4, a4, 3
  xor a1, a1, a1
  sw t1, 8(s0)
  lw a4, 20(s0)
  addi s2, s2, -1
  or t2, t2, t2
  bnez s2, 2b
  li s2, 3
2:
  addi a1, a1, 1200
  xor a1, a3, t1
  addi s2, s2, -1
  or a2, a2, a3
  addi a2, a2, 1200
  bnez s2, 2b
  slli a4, t2, 7
  mulhu a4, a4, t2
  lw a3, 4(s0)
  la t0, f3
  sw t0, 64(s0)
  lw t0, 64(s0)
  jalr t0
  blt t2, a3, 1f
  sw a2, 28(s0)
  add a0, a5, a3
  addi t2, t2, 1200
1:
  mul a5, a1, a0
  xor a5, a5, t1
  xor a3, a3, a0
  beqz a1, 1f
  add a4, a4, t1
1:
  bnez a5, 1f
  slli a0, a4, 3
  xor a3, a3, a2
  addi a2, a2, 1200
1:
  lui t2, 514090
  srli a5, a5, 4
  beqz a1, 1f
  lw a5, 20(s0)
  sub a0, a0, a4
1:
  blt a4, a0, 1f
  srai a1, a1, 1
  xor a0, a0, a0
  lw a5, 28(s0)
1:
  xor a0, a4, t1
  lw a4, 24(s0)
  lb t1, 24(s0)
  lb t1, 8(s0)
  srai t2, t2, 5
  xor t1, t1, a2
  xor a0, a1, a1
  mul a0, t2, t2
  li s2, 6
2:
  addi s2, s2, -1
  bnez s2, 2b
  mul a4, t2, a1
  li s2, 4
2:
  lw a2, 0(s0)
  lw a4, 12(s0)
  or t1, a5, a3
  addi a1, a1, 3
  or a1, a1, a3
  addi s2, s2, -1
  lhu t2, 12(s0)
  bnez s2, 2b
  li s2, 8
2:
  xor a5, a5, a4
  xor t2, t2, a0
  addi a1, a1, 17
  mul t2, a5, t1
  or a1, a1, a5
  addi s2, s2, -1
  bnez s2, 2b
  slli a4, a4, 4
  or t2, t2, a3
  xor t1, t1, a0
  sw a0, 4(s0)
  sb a0, 28(s0)
  lb a3, 28(s0)
  beqz a1, 1f
  add t2, t2, t2
  xor a4, a4, t1
1:
  addi a3, a3, 17
  sub a4, a4, a5
  xor a4, a4, a2
  or a2, a2, a0
  div a5, t2, a2
  sw a4, 20(s0)
  xor a1, a1, a3
  xor t2, t2, a0
  or a2, a2, t1
  blt a5, a2, 1f
  xor t2, t2, a2
  sb a1, 8(s0)
1:
  li s2, 7
2:
  srli a4, t2, 3
  addi a2, a2, 1200
  addi s2, s2, -1
  bnez s2, 2b
  beqz a1, 1f
  sw a4, 24(s0)
1:
  j 1f
  lhu t2, 12(s0)
  mul a5, t1, t1
1:
  sw a0, 20(s0)
  lui a4, 37278
  lhu a4, 4(s0)
  blt a3, a1, 1f
  sw t2, 16(s0)
  sw a0, 12(s0)
1:
  blt a2, a2, 1f
  srai a2, a2, 4
1:
  j 1f
  or a0, a2, a3
1:
  slli a2, a2, 3
  lw a5, 12(s0)
  lw a5, 28(s0)
  sb a5, 28(s0)
  addi a5, a5, 1200
  or t2, t2, a4
  srli t2, a3, 3
  mul a3, a0, a0
  slli a2, a2, 2
  la t0, f5
  sw t0, 64(s0)
  lw t0, 64(s0)
  jalr t0
  bnez a5, 1f
  mulh a5, a5, a4
  sub a4, a4, a3
  xor a5, a5, a4
1:
  beqz a1, 1f
  addi a4, a4, 3
  sw t1, 12(s0)
1:
  li s2, 9
2:
  lw t2, 24(s0)
  addi s2, s2, -1
  add a5, a5, a5
  srai a5, a1, 3
  bnez s2, 2b
  slli a0, a0, 6
  bgeu a0, a5, 1f
  mulhu a1, a3, t2
  lb a4, 12(s0)
1:
  addi a1, a1, 17
  lhu a5, 0(s0)
  beqz a3, 1f
  xor a4, a4, a1
  lw a5, 0(s0)
  mul t1, a5, t1
1:
  li s2, 6
2:
  add a1, a0, a3
  addi s2, s2, -1
  xor a2, t2, t1
  sb t2, 12(s0)
  bnez s2, 2b
  mulh a2, a5, a5
  xor a3, a0, t1
  xor a3, a3, a1
  li s2, 9
2:
  xor a5, a5, t2
  sw a0, 24(s0)
  slli a3, a4, 6
  addi s2, s2, -1
  lw a5, 12(s0)
  bnez s2, 2b
  lw a2, 28(s0)
  sub a3, a3, t1
  addi t1, t1, 1200
  lhu a4, 20(s0)
  addi a2, a2, 17
  addi t1, t1, 1200
  addi t1, t1, 1200
  xor a5, a5, a1
  jal f5
  li s2, 6
2:
  addi s2, s2, -1
  addi a4, a4, 17
  bnez s2, 2b
  j 1f
  sub t2, t2, a5
1:
  li s2, 2
2:
  or a4, a4, a5
  add a4, t1, a5
  srai a5, a5, 5
  add t1, a5, a2
  mul t2, t1, t2
  addi s2, s2, -1
  bnez s2, 2b
  li s2, 2
2:
  lw t2, 8(s0)
  addi a2, a2, 3
  lhu a1, 20(s0)
  srli a1, a4, 4
  xor a1, a1, a5
  addi s2, s2, -1
  lw a5, 16(s0)
  bnez s2, 2b
  blt a3, a3, 1f
  add a2, a2, a5
1:
  li s2, 3
2:
  lb t2, 8(s0)
  addi s2, s2, -1
  xor t2, t2, a4
  bnez s2, 2b
  addi t1, t1, 3
  lhu a2, 0(s0)
  sb a2, 12(s0)
  li s2, 5
2:
  addi s2, s2, -1
  addi a5, a5, 3
  lw a3, 28(s0)
  bnez s2, 2b
  bgeu a1, a5, 1f
  add a2, a0, a1
1:
  j 1f
  sub t2, a2, a0
  lw t1, 0(s0)
1:
  add a5, a5, t1
  lb t2, 12(s0)
  slli a3, a3, 4
  lw a5, 12(s0)
  sw a0, 0(s0)
  addi a3, a3, 3
  addi a4, a4, 1200
  la t0, f6
  addi a4, a4, 3
  lw t2, 16(s0)
  jalr t0
  li s2, 8
2:
  lw a2, 20(s0)
  addi a4, a4, 3
  lhu a1, 12(s0)
  add t1, t1, t2
  addi s2, s2, -1
  lw t2, 0(s0)
  mulh a4, t2, t2
  bnez s2, 2b
  or a4, a4, a0
  lw a3, 4(s0)
  lw t1, 8(s0)
  addi a0, a0, 17
  lw t2, 24(s0)
  or a5, a5, t2
  mulh t2, t2, a4
  xor t2, t2, a5
  bnez t1, 1f
  sub t2, t2, a5
1:
  srli t1, t1, 4
  xor a0, a1, t1
  addi t1, t1, 1200
  blt t1, a3, 1f
  addi a1, a1, 3
1:
  lb a3, 8(s0)
  li s2, 3
2:
  sw t1, 20(s0)
  addi s2, s2, -1
  srli a0, a0, 6
  addi a3, a3, 3
  bnez s2, 2b
  sw t1, 12(s0)
  li s2, 4
2:
  or a5, a5, a3
  addi t1, t1, 3
  addi a4, a4, 3
  or a4, a4, a5
  sw a2, 12(s0)
  addi s2, s2, -1
  bnez s2, 2b
  li s2, 8
2:
  sw t1, 16(s0)
  xor a3, a3, a5
  xor a1, t1, a5
  addi s2, s2, -1
  sub a3, a1, a1
  lb a5, 8(s0)
  bnez s2, 2b
  lw a5, 24(s0)
  li s2, 1
2:
  slli t2, t2, 2
  xor a5, a5, a3
  xor t1, a5, a5
  addi s2, s2, -1
  lhu a5, 28(s0)
  addi a0, a0, 17
  bnez s2, 2b
  lw a1, 8(s0)
  sub a4, a4, a0
  add a5, a5, a2
  mul t2, t2, t1
  add a1, a1, a1
  sw a1, 4(s0)
  xor a0, a0, t2
  mulh t2, a5, a0
  xor a0, a0, a5
  bgeu a2, a4, 1f
  addi a5, a5, 17
1:
  li s2, 9
2:
  addi a4, a4, 17
  mulh a2, a5, a1
  lb t1, 28(s0)
  slli t1, a1, 1
  lui a5, 462095
  addi s2, s2, -1
  bnez s2, 2b
  j 1f
  addi a4, a4, 1200
  xor t2, t2, a1
1:
  li s2, 7
2:
  lw a4, 16(s0)
  lw a2, 12(s0)
  addi a1, a1, 17
  srai a3, a3, 6
  srai t2, a0, 5
  addi s2, s2, -1
  bnez s2, 2b
  j 1f
  mulh t2, a3, a1
  sw a0, 4(s0)
1:
  lw t2, 20(s0)
  addi a3, a3, 17
  add a0, a3, a5
  lw a4, 20(s0)
  li s2, 7
2:
  addi t1, t1, 3
  addi s2, s2, -1
  or a0, a0, t1
  bnez s2, 2b
  lhu a1, 0(s0)
  xor a1, a1, a5
  lhu a5, 0(s0)
  or a5, a3, t1
  srli a5, a5, 6
  li s2, 4
2:
  lw a4, 8(s0)
  addi t2, t2, 1200
  addi t2, t2, 3
  sub t1, t1, t1
  lw t1, 12(s0)
  addi s2, s2, -1
  addi a5, a5, 17
  mulhu t1, a2, a5
  bnez s2, 2b
  bgeu a4, a3, 1f
  sub a3, a3, a3
  add a1, a0, t1
  or a0, a0, a5
1:
  sw a2, 24(s0)
  sw a3, 28(s0)
  lw t2, 24(s0)
  srai a1, t1, 7
  or a5, a5, t2
  li s2, 5
2:
  sub a1, a1, a5
  sb a3, 20(s0)
  add a0, a0, a3
  addi s2, s2, -1
  sw a1, 20(s0)
  lw a1, 24(s0)
  bnez s2, 2b
  li s2, 1
2:
  addi s2, s2, -1
  sw t1, 4(s0)
  bnez s2, 2b
  addi a4, a4, 1200
  li s2, 3
2:
  lw a5, 28(s0)
  addi a2, a2, 3
  sw t2, 24(s0)
  addi s2, s2, -1
  lb a3, 20(s0)
  xor a2, a2, a1
  bnez s2, 2b
  la t0, f3
  jalr t0
  li s2, 4
2:
  sub a0, a0, a3
  addi a3, a3, 3
  slli a2, a2, 3
  addi t1, t1, 3
  addi s2, s2, -1
  srai a3, a3, 2
  lw t2, 8(s0)
  bnez s2, 2b
  addi t2, t2, 17
  lb a1, 0(s0)
  lb a5, 0(s0)
  lhu a4, 0(s0)
  xor t1, t1, a5
  lw a5, 4(s0)
  addi t1, t1, 3
  srai a1, a3, 2
  srai a1, a1, 4
  addi a4, a4, 1200
  xor a2, a2, a2
  addi t2, t2, 17
  or t1, t1, t2
  blt a4, t1, 1f
  or t1, t1, t2
1:
  addi t2, t2, 3
  xor t1, a3, t2
  add a4, a2, a3
  xor a0, t1, t1
  lui t1, 903379
  li s2, 3
2:
  addi s2, s2, -1
  xor t1, t1, a2
  bnez s2, 2b
  li s2, 6
2:
  addi s2, s2, -1
  addi a5, a5, 1200
  lw a5, 16(s0)
  bnez s2, 2b
  blt a0, a3, 1f
  add t2, t2, t1
1:
  mulhu a2, a3, a2
  bgeu a1, a1, 1f
  mul t2, t1, a3
  add a5, t2, a3
  slli a5, a5, 6
1:
  li s2, 8
2:
  addi s2, s2, -1
  xor a5, a5, t2
  bnez s2, 2b
  blt t2, a4, 1f
  sub a3, a5, a3
1:
  xor a2, a5, a5
  la t0, f3
  add t1, t1, a4
  lb t2, 20(s0)
  jalr t0
  beqz a4, 1f
  addi a4, a4, 1200
1:
  add t2, t2, a2
  mul a2, a5, a0
  add a4, a4, a5
  li s2, 8
2:
  lb a2, 20(s0)
  addi a3, a3, 1200
  mulhu a5, a1, t1
  sw a1, 4(s0)
  xor a0, a0, a5
  addi s2, s2, -1
  sb t1, 4(s0)
  bnez s2, 2b
  li s2, 7
2:
  addi s2, s2, -1
  or a2, a2, a4
  mul t1, t1, a3
  bnez s2, 2b
  sw a4, 20(s0)
  lw a1, 8(s0)
  xor a1, a1, t1
  li s2, 4
2:
  addi s2, s2, -1
  or a4, a4, a3
  bnez s2, 2b
  bgeu a0, t2, 1f
  add a5, a5, t2
  mul a1, a4, a2
1:
  la t0, f1
  sw t0, 64(s0)
  lw t0, 64(s0)
  xor t2, a1, a4
  jalr t0
  srai a3, a3, 4
  addi a5, a5, 3
  or a0, t2, t1
  sub t1, t1, a0
  or t1, t1, a3
  lb a5, 4(s0)
  lhu a4, 16(s0)
  or a0, a0, t2
  lhu a4, 4(s0)
  lb a1, 4(s0)
  or a3, a3, t2
  sub t2, a3, a5
  bnez a5, 1f
  xor a3, a3, t2
  lhu a0, 28(s0)
  addi t2, t2, 17
1:
  slli a4, a4, 2
  lb a4, 28(s0)
  addi a5, a5, 3
  xor a0, a4, t2
  sw a5, 20(s0)
  xor a3, a3, a3
  lb a1, 28(s0)
  sb a2, 28(s0)
  li s2, 7
2:
  addi a3, a3, 3
  addi a4, a4, 3
  add t1, t1, t1
  add a0, a0, t1
  mul a4, a0, a4
  addi s2, s2, -1
  addi a4, a4, 3
  or a5, a5, a4
  bnez s2, 2b
  bnez a4, 1f
  mulh a2, a5, a4
  lui t2, 117414
  lw a5, 20(s0)
1:
  li s2, 6
2:
  mul a3, a0, a1
  addi s2, s2, -1
  or t1, a1, a0
  or a3, a3, a5
  bnez s2, 2b
  lhu t1, 12(s0)
  xor t1, t1, a5
  add a0, a0, a1
  sw t2, 16(s0)
  beqz a2, 1f
  xor t1, t1, a1
  slli a1, a1, 8
1:
  li s2, 4
2:
  or t2, t2, a4
  or t2, t2, a3
  sw t1, 28(s0)
  sub a2, a4, a5
  addi s2, s2, -1
  bnez s2, 2b
  li s2, 1
2:
  slli a1, a2, 6
  sw t1, 0(s0)
  sb a3, 0(s0)
  lui a1, 78834
  addi s2, s2, -1
  lui a5, 223148
  bnez s2, 2b
  bgeu a4, a1, 1f
  addi t1, t1, 3
1:
  li s2, 1
2:
  srli a4, a4, 6
  sub t2, t2, a4
  xor a5, a5, t1
  addi s2, s2, -1
  addi a1, a1, 1200
  bnez s2, 2b
  lw a3, 4(s0)
  xor a4, a4, a4
  or a4, a2, a0
  addi t2, t2, 1200
  addi a3, a3, 17
  bnez t2, 1f
  add a1, a1, t1
1:
  li s2, 4
2:
  sub a2, a2, a4
  mulhu a2, a5, a0
  or a3, a5, t2
  mulhu a4, a0, a0
  addi s2, s2, -1
  xor t1, t1, a2
  bnez s2, 2b
  j 1f
  srai a1, a1, 8
1:
  lb a0, 12(s0)
  or t2, a4, a0
  xor a4, a4, a5
  or a2, a3, t1
  addi t2, t2, 17
  jal f3
  add a3, a3, t1
  sw a4, 12(s0)
  lb a3, 20(s0)
  addi t1, t1, 17
  bgeu t2, t1, 1f
  lw a4, 16(s0)
  add t2, a1, a3
1:
  lw a3, 16(s0)
  mul a3, t1, a2
  lb a4, 20(s0)
  xor a4, a4, a1
  lb t2, 20(s0)
  xor t1, t1, a5
  mul a2, t1, t2
  jal f4
  lw t2, 4(s0)
  sw a4, 16(s0)
  sub a4, a4, a5
  lb a5, 0(s0)
  beqz a0, 1f
  addi t1, t1, 17
1:
  addi a3, a3, 1200
  slli a4, a4, 5
  xor a1, a1, a3
  lw t1, 16(s0)
  sw a4, 20(s0)
  jal f3
  addi a0, a0, 1200
  sub a2, a2, t1
  xor a1, a1, a4
  or a3, a3, a2
  mul a1, a2, a3
  li s2, 7
2:
  addi a3, a3, 3
  addi a3, a3, 1200
  addi s2, s2, -1
  lhu a1, 12(s0)
  addi a1, a1, 17
  bnez s2, 2b
  add a2, a2, a0
  lw a0, 12(s0)
  or a0, a0, t2
  xor a1, t1, a0
  add t1, t2, a0
  sw a4, 20(s0)
  addi t2, t2, 1200
  xor a0, a0, t2
  bgeu a1, a5, 1f
  or a4, a4, a5
1:
  bgeu a1, a3, 1f
  addi a2, a2, 3
1:
  j 1f
  sb a4, 8(s0)
1:
  li s2, 9
2:
  or a0, a3, a3
  addi s2, s2, -1
  bnez s2, 2b
  addi a0, a0, 1200
  add a1, a1, t1
  xor a4, a4, t2
  jal f5
  lhu a3, 0(s0)
  lhu a2, 12(s0)
  or a1, a1, a1
  slli t2, t2, 3
  beqz t1, 1f
  slli a5, a5, 8
1:
  xor a2, a2, t2
  lw a5, 28(s0)
  srli t2, a0, 5
  sub a4, a4, a1
  srli a3, a3, 7
  lw a4, 24(s0)
  xor a5, a5, a3
  sw a4, 4(s0)
  srai a4, a4, 4
  lw t1, 4(s0)
  lb a0, 16(s0)
  jal f7
  beqz a4, 1f
  addi a3, a3, 3
  srai a1, a4, 8
  addi a2, a2, 1200
1:
  bgeu t2, a5, 1f
  sb a3, 28(s0)
  lw a5, 16(s0)
1:
  li s2, 1
2:
  addi s2, s2, -1
  bnez s2, 2b
  bgeu a4, a4, 1f
  addi a4, a4, 1200
1:
  slli a4, t2, 5
  or t1, t1, a2
  addi t2, t2, 17
  or a3, a3, a5
  la t0, f6
  jalr t0
  blt a4, a3, 1f
  sw t1, 8(s0)
1:
  bnez a3, 1f
  lb a3, 12(s0)
1:
  lw a3, 20(s0)
  slli a0, a0, 2
  li s2, 5
2:
  addi s2, s2, -1
  sub a0, a1, t2
  bnez s2, 2b
  mulh a0, a1, a5
  mulh t1, a5, a5
  addi a3, a3, 3
  lw a1, 20(s0)
  j 1f
  xor a2, a2, a4
1:
  jal f1
  beqz t2, 1f
  add a4, a4, a5
  xor a2, a1, a1
1:
  li s2, 5
2:
  mul t2, a1, a0
  add a2, a2, a1
  srli a1, t1, 8
  addi s2, s2, -1
  mulhu a0, a4, a2
  lw a0, 16(s0)
  bnez s2, 2b
  li s2, 3
2:
  sub a5, a5, t1
  remu a1, a2, a5
  addi s2, s2, -1
  addi a0, a0, 17
  addi a3, a3, 1200
  bnez s2, 2b
  addi a2, a2, 3
  xor t2, t2, a0
  addi a1, a1, 3
  li s2, 4
2:
  addi s2, s2, -1
  mulhu t1, a1, a1
  bnez s2, 2b
  xor a4, a4, a2
  lw a5, 0(s0)
  lb a2, 24(s0)
  sb a5, 4(s0)
  lhu t1, 28(s0)
  addi a4, a4, 17
  xor a2, a2, a0
  srli a5, a5, 8
  sw a4, 0(s0)
  or a5, a5, a3
  sub a0, a0, t2
  sub t1, t1, t1
  lui t1, 473275
  mul a3, t1, a2
  blt t2, a3, 1f
  addi t1, t1, 1200
1:
  xor a3, a2, t1
  sw a5, 16(s0)
  lb a4, 4(s0)
  li s2, 5
2:
  add a3, a3, a4
  mul a1, t2, t2
  addi s2, s2, -1
  bnez s2, 2b
  li s2, 7
2:
  xor a3, a3, a5
  sw a5, 8(s0)
  or a4, a4, a2
  addi s2, s2, -1
  bnez s2, 2b
  sub a5, a5, a1
  sub a5, a5, a4
  lw a5, 0(s0)
  lb t1, 20(s0)
  lui a3, 681565
  xor t1, t1, a3
  blt t2, a4, 1f
  xor a5, a3, a4
  add a5, a5, a3
1:
  li s2, 2
2:
  addi t2, t2, 3
  addi s2, s2, -1
  lhu a5, 28(s0)
  bnez s2, 2b
  j 1f
  lw a2, 12(s0)
  mul a3, t1, a3
1:
  blt a1, a0, 1f
  lb a4, 8(s0)
1:
  li s2, 6
2:
  addi s2, s2, -1
  xor a4, a4, t2
  bnez s2, 2b
  blt t1, t1, 1f
  lw a5, 4(s0)
  sw t1, 12(s0)
1:
  addi s1, s1, -1
  bnez s1, loop
  li a0, 0
  jr s4
f0:
  xor a5, a5, a1
  sw t2, 24(s0)
  ret
f1:
  xor t1, t1, a3
  lhu a1, 8(s0)
  xor t2, a4, t1
  sub a4, a4, a4
  ret
f2:
  addi a5, a5, 3
  ret
f3:
  sw a2, 24(s0)
  lb a0, 0(s0)
  sb a3, 0(s0)
  sub a4, a4, t1
  ret
f4:
  ret
f5:
  xor a5, a5, t1
  lw a4, 20(s0)
  lui a5, 21438
  ret
f6:
  addi a1, a1, 17
  ret
f7:
  ret

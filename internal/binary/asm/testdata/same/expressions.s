# Numbers, operators, symbols and data.
	.data
	.byte 1, -1, 255, 'a', '\n', 0b101, 017, 0X1f
	.half 1+2*3, (1+2)*3, 7/2, -7/2, 7%4, 1<<4, 256>>2
	.word 1|2+4, 6&3+1, 5^1, ~0, !0, !5, 1!2, -(-3)
	.word 1==1, 1!=1, 1<>2, 1<2, 2<=1, 3>2, 3>=4, 1&&2, 0||0, 1+1==2
	.quad 0xffffffffffffffff, -1>>1, 10U, 10ULL
	.octa 0x0102030405060708090a0b0c0d0e0f10, 7
	.float 1.5, -0.1, 1e10, inf, nan
	.double 3.141592653589793, 0x1.8p1, -0.0
	.ascii "a\tb\\\"\101\x41", "next" "joined"
	.asciz "zero"; .string "one", "two" // a comment
	.uleb128 0, 127, 128, 1<<40 /* another
	comment */
	.sleb128 -1, 63, 64, -65

	.equ size, end - start
	counter = 1
	.word counter, later, size, size*2+1
	counter = counter + 1
	.word counter
	.set later, 42
start:	.zero 3
	.balign 8, 0xee
	.space 2, 7
	.fill 3, 2, 0x1234
	.p2align 4,,3
	.p2align 4
	.skip end2 - end
	.uleb128 end2 - start
end:	.fill 200
end2:	.org . + 5, 1
	.quad start, end + 8, elsewhere, .
	.word elsewhere - .
"a name":
	.quad "a name"
1:	.word 1f - 1b
1:	.word . - 1b
	.incbin "included.inc", 2, 5

# The alternate macro syntax, as trap handlers use it.
	.altmacro
	.macro save n
	sd x\n, \n*8(sp)
	.endm
	.set n, 5
	.rept 3
	save %n
	.set n, n + 1
	.endr
	.macro text s
	.ascii "\s"
	.endm
	.data
	text <a, b!> c>
	.noaltmacro
	.byte 1, 2, 3
	.balignw 4, 0x1234
	.dcb.b 8, 7
	.balignl 16, 0x11223344
	.dcb.l 2, 9
	.dcb.d 1, 2.5
	.ds.w 3
	.dc 1

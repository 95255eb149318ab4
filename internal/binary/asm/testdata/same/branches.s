# Branches take the shortest form that reaches.
top:	beqz a0, top
	beqz a0, 1f
	bnez a0, 2f
	c.beqz a0, 2f
	blt a0, a1, 2f
	bgtu a0, a1, 3f
	beqz a0, 3f
	beq a0, a1, elsewhere
	j 1f
	j 3f
	jal 3f
	j elsewhere
	call elsewhere
1:	.rept 200
	nop
	.endr
2:	.rept 2100
	nop
	.endr
	.balign 8
3:	bge a0, a1, top
	bne a0, a1, . + 8
	bne a0, a1, 8
	.option norvc
	beqz a0, 3b
	.option rvc
	.option arch, +zbb
	clz a0, a0
	sext.b a0, a1
	.option arch, -zbb
	sext.b a0, a1

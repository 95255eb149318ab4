# Sections, groups and kinds of symbol.
	.file "sections.c"
	.text 1
	li a0, 2
	.text
	.weak weak_one, missing
	.hidden hidden_one
	.globl hidden_one, alias
weak_one: li a0, 1
	.pushsection .rodata.str, "aMS", @progbits, 1
	.asciz "text"
	.section .mine, "aw"
hidden_one: .word 1
	.type hidden_one, %object
	.size hidden_one, 4
	.previous
	.asciz "more"
	.popsection
	ret
	.subsection 1
	ret
	.section .text.inline, "axG", @progbits, inline, comdat
	.weak inline
inline:	ret
	.section .mine, "aw", @progbits, unique, 1
	.quad missing, shared, own, alias
	.set alias, hidden_one + 2
	.comm shared, 24, 8
	.local own
	.comm own, 100, 16
	.bss
	.zero 1000
	.section .init_array, "aw"
	.quad weak_one

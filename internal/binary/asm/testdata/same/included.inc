	.equ included, 77

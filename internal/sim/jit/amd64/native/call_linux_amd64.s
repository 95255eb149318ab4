#include "go_asm.h"
#include "textflag.h"

// Offsets in the kernel's ucontext_t.
#define CONTEXT_RSP 160
#define CONTEXT_RIP 168

// func call(code uint64)
TEXT ·call(SB), NOSPLIT, $16-8
	MOVQ code+0(FP), AX
	CALL AX
	RET

// func faultHandlerAddress() uintptr
TEXT ·faultHandlerAddress(SB), NOSPLIT, $0-8
	LEAQ faultHandler<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET

// faultHandler is called by the kernel, with the context in DX. It turns a
// fault in an arena into a call of that arena's fault routine.
TEXT faultHandler<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ CONTEXT_RIP(DX), AX
	MOVQ AX, CX
	SUBQ ·reservationStart(SB), CX
	CMPQ CX, ·reservationSize(SB)
	JAE  foreign
	SUBQ $8, CONTEXT_RSP(DX)
	MOVQ CONTEXT_RSP(DX), CX
	LEAQ 1(AX), R8
	MOVQ R8, (CX)
	ANDQ $-const_ArenaSize, AX
	ADDQ $const_FaultRoutine, AX
	MOVQ AX, CONTEXT_RIP(DX)
	RET

foreign:
	MOVQ ·goHandler(SB), AX
	JMP  AX

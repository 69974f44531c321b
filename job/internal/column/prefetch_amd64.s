#include "textflag.h"

// func prefetch(values unsafe.Pointer, width int, rows []uint32)
TEXT ·prefetch(SB), NOSPLIT, $0-40
	MOVQ  values+0(FP), AX
	MOVQ  width+8(FP), BX
	MOVQ  rows_base+16(FP), SI
	MOVQ  rows_len+24(FP), CX
	TESTQ CX, CX
	JEQ   done

next:
	MOVL       (SI), DX
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNE        next

done:
	RET

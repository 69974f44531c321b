#include "textflag.h"

// AX the tag    CX its length     DX its distance    BX where its bytes come from
// DI output     R8 its start      R10 its last safe position
// SI input      R11 tags          R9 its last safe position
//
// func expandCommonSSE2(dst []byte, d int, src []byte, s int, tags *[256]snappyTag) (newD, newS int)
TEXT ·expandCommonSSE2(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), R8
	MOVQ dst_len+8(FP), R10
	LEAQ -64(R8)(R10*1), R10
	MOVQ d+24(FP), DI
	ADDQ R8, DI
	MOVQ src_base+32(FP), SI
	MOVQ src_len+40(FP), R9
	LEAQ -66(SI)(R9*1), R9
	ADDQ s+56(FP), SI
	MOVQ tags+64(FP), R11

next:
	CMPQ    SI, R9
	JGT     done
	CMPQ    DI, R10
	JGT     done
	MOVBLZX (SI), AX
	PCALIGN $64

element:
	MOVL    1(SI), DX
	ANDL    (R11)(AX*8), DX
	MOVWLZX 4(R11)(AX*8), BX
	MOVWLZX 6(R11)(AX*8), CX
	ADDL    BX, DX
	MOVQ    DI, BX
	SUBQ    DX, BX
	CMPQ    BX, R8
	JLT     done
	CMPL    DX, CX
	JCS     uncommon

	// Load the next tag as if this were a literal, and as if it were a copy, before choosing.
	INCQ    SI
	MOVL    AX, R12
	SHRL    $2, R12
	MOVBLZX 1(SI)(R12*1), R13
	LEAQ    1(SI)(R12*1), R12
	ANDL    $3, AX
	CMPL    AX, $3
	SBBL    $-1, AX // the bytes of a copy's distance: 1, 2 or 4
	CMOVQEQ SI, BX
	LEAQ    (SI)(AX*1), DX
	MOVBLZX (SI)(AX*1), AX
	CMOVLEQ R13, AX
	CMOVQEQ R12, DX
	MOVQ    DX, SI

	MOVOU (BX), X0
	MOVOU X0, (DI)
	CMPL  CX, $16
	JHI   longer

copied:
	ADDQ CX, DI
	CMPQ SI, R9
	JGT  done
	CMPQ DI, R10
	JLE  element

done:
	SUBQ R8, DI
	SUBQ src_base+32(FP), SI
	MOVQ DI, newD+72(FP)
	MOVQ SI, newS+80(FP)
	RET

longer:
	MOVOU 16(BX), X0
	MOVOU 32(BX), X1
	MOVOU 48(BX), X2
	MOVOU X0, 16(DI)
	MOVOU X1, 32(DI)
	MOVOU X2, 48(DI)
	JMP   copied

uncommon:
	CMPL  AX, $(60<<2)
	JEQ   literal
	ANDL  $3, AX
	JEQ   done
	TESTL DX, DX
	JEQ   done
	CMPL  AX, $3
	SBBL  $-1, AX
	LEAQ  1(SI)(AX*1), SI
	XORL  AX, AX
	CMPL  DX, $8
	JCS   overlapBytes

overlapWords:
	MOVQ (BX)(AX*1), DX
	MOVQ DX, (DI)(AX*1)
	ADDL $8, AX
	CMPL AX, CX
	JCS  overlapWords
	ADDQ CX, DI
	JMP  next

overlapBytes:
	MOVBLZX (BX)(AX*1), DX
	MOVB    DX, (DI)(AX*1)
	INCL    AX
	CMPL    AX, CX
	JCS     overlapBytes
	ADDQ    CX, DI
	JMP     next

	// A literal whose length is in the next byte.
literal:
	MOVBLZX 1(SI), CX
	INCL    CX
	LEAQ    2(SI), BX
	LEAQ    (BX)(CX*1), R12
	LEAQ    (DI)(CX*1), R13
	CMPQ    R12, R9
	JGT     done
	CMPQ    R13, R10
	JGT     done

literalBytes:
	MOVOU (BX), X0
	MOVOU 16(BX), X1
	MOVOU 32(BX), X2
	MOVOU 48(BX), X3
	MOVOU X0, (DI)
	MOVOU X1, 16(DI)
	MOVOU X2, 32(DI)
	MOVOU X3, 48(DI)
	ADDQ  $64, BX
	ADDQ  $64, DI
	CMPQ  DI, R13
	JLT   literalBytes
	MOVQ  R12, SI
	MOVQ  R13, DI
	JMP   next

#include "textflag.h"

TEXT ·candidateAVX2(SB), NOSPLIT, $0-56
	MOVQ         data_base+0(FP), SI
	MOVQ         data_len+8(FP), CX
	MOVQ         needle_base+24(FP), BX
	MOVQ         needle_len+32(FP), R9
	DECQ         R9
	MOVQ         R9, R8
	SHRQ         $1, R8
	VPBROADCASTB (BX), Y1
	VPBROADCASTB (BX)(R8*1), Y2
	VPBROADCASTB (BX)(R9*1), Y3
	SUBQ         R9, CX
	SUBQ         $32, CX
	ADDQ         SI, R8
	ADDQ         SI, R9
	XORL         DI, DI

next:
	CMPQ      DI, CX
	JGT       done
	VPCMPEQB  (SI)(DI*1), Y1, Y4
	VPCMPEQB  (R8)(DI*1), Y2, Y5
	VPCMPEQB  (R9)(DI*1), Y3, Y6
	VPAND     Y4, Y5, Y5
	VPAND     Y5, Y6, Y6
	VPMOVMSKB Y6, AX
	ADDQ      $32, DI
	TESTL     AX, AX
	JEQ       next
	BSFL      AX, AX
	LEAQ      -32(DI)(AX*1), DI

done:
	MOVQ DI, ret+48(FP)
	VZEROUPPER
	RET

#include "go_asm.h"
#include "textflag.h"

// The input is taken a window at a time. The frame holds, for each position in it, the size of a step that starts there.
#define WINDOW 1024

#define BYTES(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTB x, y

// DI output    R8 its start    R10 its last safe position    R11 tags
// SI input     R9 the end of the window    R12 from the input to its sizes
// AX the step's first byte    CX its length    DX its distance    BX where its copy comes from
//
// func expandStepsAVX2(dst []byte, d int, src []byte, s int, tags *stepTags) (newD, newS int)
TEXT ·expandStepsAVX2(SB), 0, $1024-88
	MOVQ dst_base+0(FP), R8
	MOVQ dst_len+8(FP), R10
	LEAQ -72(R8)(R10*1), R10
	MOVQ d+24(FP), DI
	ADDQ R8, DI
	MOVQ src_base+32(FP), SI
	ADDQ s+56(FP), SI
	MOVQ tags+64(FP), R11
	VBROADCASTI128 stepTags_skips(R11), Y12
	BYTES(1, X13, Y13)
	BYTES(3, X14, Y14)

window:
	MOVQ    src_base+32(FP), R9
	ADDQ    src_len+40(FP), R9
	SUBQ    $40, R9
	CMPQ    SI, R9
	JGE     done
	LEAQ    WINDOW(SI), AX
	CMPQ    AX, R9
	CMOVQLT AX, R9
	LEAQ    0(SP), R12
	SUBQ    SI, R12
	MOVQ    SI, AX

sizes:
	// Bits 2 and 3 of a literal's tag say where the copy's tag is.
	VMOVDQU   (AX), Y0
	VPSLLW    $5, Y0, Y1
	VPSLLW    $4, Y0, Y2
	VMOVDQU   2(AX), Y3
	VMOVDQU   4(AX), Y4
	VPBLENDVB Y1, 3(AX), Y3, Y3
	VPBLENDVB Y1, 5(AX), Y4, Y4
	VPBLENDVB Y2, Y4, Y3, Y3
	VPSHUFB   Y0, Y12, Y1
	VPCMPGTB  Y13, Y1, Y2
	VPBLENDVB Y2, Y3, Y0, Y0
	VPAND     Y14, Y0, Y0
	VPADDB    Y13, Y1, Y1
	VPADDB    Y1, Y0, Y0
	VMOVDQU   Y0, (AX)(R12*1)
	ADDQ      $32, AX
	CMPQ      AX, R9
	JLT       sizes
	PCALIGN   $64

step:
	CMPQ    DI, R10
	JGT     done
	MOVBLZX (SI), AX
	MOVBLZX stepTags_skips(R11)(AX*1), BX
	MOVL    1(SI)(BX*1), DX
	MOVBLZX (SI)(BX*1), BX
	ANDL    stepTags_distanceMasks(R11)(BX*4), DX
	ADDL    stepTags_distances(R11)(BX*4), DX
	MOVBLZX stepTags_lengths(R11)(BX*1), CX
	MOVQ    DI, BX
	SUBQ    DX, BX
	CMPL    DX, $8
	JCS     done
	CMPQ    BX, R8
	JLT     done
	MOVQ    (BX), R14
	MOVQ    1(SI), R13
	XORQ    R14, R13
	ANDQ    stepTags_literalMasks(R11)(AX*8), R13
	XORQ    R14, R13
	MOVQ    R13, (DI)
	MOVBLZX (SI)(R12*1), R14
	ADDQ    R14, SI
	ADDB    stepTags_literals(R11)(AX*1), CX
	CMPB    CX, $8
	JNE     otherLength
	ADDQ    $8, DI
	CMPQ    SI, R9
	JLT     step
	JMP     window

otherLength:
	CMPL         DX, $8
	JNE          farther
	VMOVQ        R13, X0
	VPBROADCASTQ X0, Y0
	VMOVDQU      Y0, 8(DI)
	VMOVDQU      Y0, 40(DI)

stepped:
	ADDQ CX, DI
	CMPQ SI, R9
	JLT  step
	JMP  window

farther:
	MOVL $8, AX

word:
	MOVQ (BX)(AX*1), DX
	MOVQ DX, (DI)(AX*1)
	ADDL $8, AX
	CMPL AX, CX
	JCS  word
	JMP  stepped

done:
	SUBQ R8, DI
	SUBQ src_base+32(FP), SI
	MOVQ DI, newD+72(FP)
	MOVQ SI, newS+80(FP)
	VZEROUPPER
	RET

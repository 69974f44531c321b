#include "textflag.h"

// Each kernel takes a positive multiple of 16 values.

// func greatestAVX2(values []uint32) uint32
TEXT ·greatestAVX2(SB), NOSPLIT, $0-28
	MOVQ  values_base+0(FP), SI
	MOVQ  values_len+8(FP), CX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1

block:
	VPMAXUD (SI), Y0, Y0
	VPMAXUD 32(SI), Y1, Y1
	ADDQ    $64, SI
	SUBQ    $16, CX
	JNE     block

	VPMAXUD      Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4E, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xB1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+24(FP)
	VZEROUPPER
	RET

// AVX2 compares only signed words, so the sum of a value and the greatest has its sign flipped.
#define OUTSIDE(offset) \
	VPADDQ   offset(SI), Y2, Y1 \
	VPCMPGTQ Y3, Y1, Y1         \
	VPOR     Y1, Y0, Y0

// func withinAVX2(values []int64, greatest int64) bool
TEXT ·withinAVX2(SB), NOSPLIT, $0-33
	MOVQ         values_base+0(FP), SI
	MOVQ         values_len+8(FP), CX
	VPBROADCASTQ greatest+24(FP), Y3
	VPCMPEQQ     Y2, Y2, Y2
	VPSLLQ       $63, Y2, Y2
	VPADDQ       Y3, Y2, Y2
	VPADDQ       Y2, Y3, Y3
	VPXOR        Y0, Y0, Y0

block:
	OUTSIDE(0)
	OUTSIDE(32)
	OUTSIDE(64)
	OUTSIDE(96)
	ADDQ $128, SI
	SUBQ $16, CX
	JNE  block

	VPTEST Y0, Y0
	SETEQ  ret+32(FP)
	VZEROUPPER
	RET

// func signExtendAVX2(dst []int64, src []int32)
TEXT ·signExtendAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ src_base+24(FP), SI

block:
	VPMOVSXDQ (SI), Y0
	VPMOVSXDQ 16(SI), Y1
	VPMOVSXDQ 32(SI), Y2
	VPMOVSXDQ 48(SI), Y3
	VMOVDQU   Y0, (DI)
	VMOVDQU   Y1, 32(DI)
	VMOVDQU   Y2, 64(DI)
	VMOVDQU   Y3, 96(DI)
	ADDQ      $64, SI
	ADDQ      $128, DI
	SUBQ      $16, CX
	JNE       block
	VZEROUPPER
	RET

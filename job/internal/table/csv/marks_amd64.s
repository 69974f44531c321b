//go:build !purego

#include "textflag.h"

#define BROADCAST(x, y) \
	VMOVD        AX, x; \
	VPBROADCASTB x, y

// MASK packs the comparisons in Y6 and Y7 into 64 bits.
#define MASK(out) \
	VPMOVMSKB Y6, out; \
	VPMOVMSKB Y7, DX;  \
	SHLQ      $32, DX; \
	ORQ       DX, out

// func markAVX2(dst []marks, data []byte, delimiter, quote byte)
TEXT ·markAVX2(SB), NOSPLIT, $0-50
	MOVQ  dst_base+0(FP), DI
	MOVQ  dst_len+8(FP), CX
	MOVQ  data_base+24(FP), SI
	TESTQ CX, CX
	JZ    done

	MOVBLZX delimiter+48(FP), AX
	BROADCAST(X0, Y0)
	MOVBLZX quote+49(FP), AX
	BROADCAST(X1, Y1)
	MOVL    $10, AX
	BROADCAST(X2, Y2)
	MOVL    $13, AX
	BROADCAST(X3, Y3)

block:
	VMOVDQU (SI), Y4
	VMOVDQU 32(SI), Y5

	VPCMPEQB Y4, Y2, Y6
	VPCMPEQB Y5, Y2, Y7
	VPCMPEQB Y4, Y3, Y8
	VPCMPEQB Y5, Y3, Y9
	VPOR     Y8, Y6, Y6
	VPOR     Y9, Y7, Y7
	MASK(BX)
	MOVQ     BX, 8(DI)

	VPCMPEQB Y4, Y0, Y6
	VPCMPEQB Y5, Y0, Y7
	MASK(AX)
	ORQ      BX, AX
	MOVQ     AX, (DI)

	VPCMPEQB Y4, Y1, Y6
	VPCMPEQB Y5, Y1, Y7
	MASK(AX)
	MOVQ     AX, 16(DI)

	ADDQ $64, SI
	ADDQ $24, DI
	DECQ CX
	JNZ  block
	VZEROUPPER

done:
	RET

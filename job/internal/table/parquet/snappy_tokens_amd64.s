#include "textflag.h"

#define BROADCAST(value, X, Y) \
	MOVL         $value, AX \
	VMOVD        AX, X      \
	VPBROADCASTB X, Y

// SEPARATORS sets a bit of AX for each byte that is below 'A', and whose distance from '0' is over 9.
#define SEPARATORS(bytes, a, b, at, zero, nine) \
	VPMINUB   bytes, at, a   \
	VPCMPEQB  bytes, a, a    \
	VPSUBB    zero, bytes, bytes \
	VPMINUB   bytes, nine, b \
	VPCMPEQB  bytes, b, b    \
	VPANDN    a, b, a        \
	VPMOVMSKB a, AX

// func findDistancesAVX2(distances []uint16, recent *[1 << 14]uint16, src []byte, starts []uint32)
TEXT ·findDistancesAVX2(SB), NOSPLIT, $0-80
	MOVQ         distances_base+0(FP), DI
	MOVQ         recent+24(FP), BX
	MOVQ         src_base+32(FP), SI
	MOVQ         starts_base+56(FP), R9
	MOVQ         starts_len+64(FP), R10
	MOVQ         $0x9E3779B97F4A7C15, R13
	BROADCAST(0x40, X3, X3)
	BROADCAST(0x30, X4, X4)
	BROADCAST(9, X5, X5)
	XORL         CX, CX
	PCALIGN      $32

hash:
	MOVL      (R9)(CX*4), R11
	VMOVQ     (SI)(R11*1), X0
	SEPARATORS(X0, X1, X2, X3, X4, X5)
	TZCNTL    AX, AX
	SHLL      $3, AX
	BZHIQ     AX, (SI)(R11*1), AX
	IMULQ     R13, AX
	SHRQ      $50, AX
	MOVW      AX, (DI)(CX*2)
	INCQ      CX
	CMPQ      CX, R10
	JLT       hash

	XORL    CX, CX
	PCALIGN $32

swap:
	MOVL    (R9)(CX*4), R11
	MOVWLZX (DI)(CX*2), AX
	MOVWLZX (BX)(AX*2), DX
	MOVW    R11, (BX)(AX*2)
	SUBL    DX, R11
	MOVW    R11, (DI)(CX*2)
	INCQ    CX
	CMPQ    CX, R10
	JLT     swap
	RET

// BX distances     SI the text      DI output    R8 coded
// R9 next start    R10 their end    R11 s        R12 distance
//
// func codeTokensAVX2(coded *int, dst, src []byte, starts []uint32, distances []uint16) (written, done int)
TEXT ·codeTokensAVX2(SB), NOSPLIT, $0-120
	MOVQ    coded+0(FP), R15
	MOVQ    dst_base+8(FP), DI
	MOVQ    src_base+32(FP), SI
	MOVQ    starts_base+56(FP), R9
	MOVQ    starts_len+64(FP), R10
	MOVQ    distances_base+80(FP), BX
	LEAQ    (R9)(R10*4), R10
	MOVQ    (R15), R8
	PCALIGN $32

token:
	MOVL    (R9), R11
	MOVWLZX (BX), R12
	VMOVDQU (SI)(R11*1), X0

	// A distance that reaches before the text counts as 0, which matches nothing.
	LEAQ    -16(R11), AX
	XORL    CX, CX
	CMPQ    R12, AX
	CMOVQGT CX, R12
	MOVQ    R11, DX
	SUBQ    R12, DX

	// R14 is where the match ends, and AX where it starts.
	VPCMPEQB  (SI)(DX*1), X0, X1
	VPMOVMSKB X1, R14
	NOTL      R14
	TZCNTL    R14, R14
	ADDQ      R11, R14
	TESTL     R12, R12
	CMOVQEQ   CX, R14
	MOVQ      -8(SI)(DX*1), DX
	XORQ      -8(SI)(R11*1), DX
	LZCNTQ    DX, DX
	SHRL      $3, DX
	MOVQ      R11, AX
	SUBQ      DX, AX
	CMPQ      AX, R8
	CMOVQLT   R8, AX

	// DX is the match's length, and AX the literal's. Without a match, both are 0.
	MOVQ    R14, DX
	SUBQ    AX, DX
	SUBQ    R8, AX
	CMPQ    DX, $4
	CMOVQLT CX, AX
	CMOVQLT CX, DX
	CMOVQLT R8, R14
	CMPQ    AX, $32
	JGT     done
	VMOVDQU (SI)(R8*1), Y1
	LEAL    -4(AX*4), CX
	MOVB    CX, (DI)
	VMOVDQU Y1, 1(DI)
	CMPL    AX, $1
	SBBQ    $-1, AX
	ADDQ    AX, DI
	MOVQ    R14, R8

	// CX is all ones if the copy can take two bytes.
	LEAL    -2048(R12), CX
	LEAL    -12(DX), AX
	ANDL    AX, CX
	SARL    $31, CX
	MOVL    R12, AX
	SHRL    $8, AX
	SHLL    $5, AX
	LEAL    -15(AX)(DX*4), AX
	LEAL    -2(DX*4), R14
	TESTL   CX, CX
	CMOVLEQ R14, AX
	SHLL    $8, R12
	MOVB    AX, R12
	MOVL    R12, (DI)
	ADDL    $3, CX
	TESTL   DX, DX
	CMOVLEQ DX, CX
	ADDQ    CX, DI

	ADDQ $2, BX
	ADDQ $4, R9
	CMPQ R9, R10
	JNE  token

done:
	VZEROUPPER
	MOVQ R8, (R15)
	SUBQ dst_base+8(FP), DI
	SUBQ starts_base+56(FP), R9
	SHRQ $2, R9
	MOVQ DI, written+104(FP)
	MOVQ R9, done+112(FP)
	RET

// func separatorsAVX2(flags []uint64, src []byte)
TEXT ·separatorsAVX2(SB), NOSPLIT, $0-48
	MOVQ         flags_base+0(FP), DI
	MOVQ         flags_len+8(FP), CX
	MOVQ         src_base+24(FP), SI
	BROADCAST(0x40, X3, Y3)
	BROADCAST(0x30, X4, Y4)
	BROADCAST(9, X5, Y5)
	ADDQ         CX, CX

block:
	VMOVDQU   (SI), Y0
	SEPARATORS(Y0, Y1, Y2, Y3, Y4, Y5)
	MOVL      AX, (DI)
	ADDQ      $32, SI
	ADDQ      $4, DI
	DECQ      CX
	JNE       block
	VZEROUPPER
	RET

#include "go_asm.h"
#include "textflag.h"

// A sieve has its arguments at BX. SI and DX point to the left and right values, and R10 is a place in both.
#define ARGUMENTS \
	MOVQ sieve_rows(BX), DI;     \
	MOVQ (sieve_rows+8)(BX), CX; \
	MOVQ sieve_left(BX), SI;     \
	MOVQ sieve_right(BX), DX;    \
	MOVQ sieve_flip(BX), R11;    \
	XORL R10, R10

// STEP tests the rows at an offset from R10, and rotates the bits that TEST leaves in AX into R9.
#define STEP(TEST, offset, rows) \
	TEST(offset); \
	ORQ  AX, R9;  \
	RORQ $rows, R9

// SIEVE tests each block that has rows. Two steps take twice the given bytes, and a block 64 times the width.
#define SIEVE(TEST, width, bytes, rows) \
block:                       \
	LEAQ  (64*width)(R10), R12; \
	MOVQ  (DI), R8;          \
	TESTQ R8, R8;            \
	JEQ   next;              \
	XORL  R9, R9;            \
steps:                       \
	STEP(TEST, 0, rows);     \
	STEP(TEST, bytes, rows); \
	ADDQ  $(2*bytes), R10;   \
	CMPQ  R10, R12;          \
	JNE   steps;             \
	XORQ  R11, R9;           \
	ANDQ  R9, R8;            \
	MOVQ  R8, (DI);          \
next:                        \
	MOVQ  R12, R10;          \
	ADDQ  $8, DI;            \
	DECQ  CX;                \
	JNE   block;             \
	VZEROUPPER;              \
	RET

#define BOUNDS(BROADCAST) \
	BROADCAST sieve_low(BX), Y14; \
	BROADCAST sieve_high(BX), Y13

#define BEYOND(offset, SUBTRACT, GREATER, Y) \
	VMOVDQU  (offset)(SI)(R10*1), Y; \
	SUBTRACT Y14, Y, Y;              \
	GREATER  Y13, Y, Y

#define BEYOND8(offset) BEYOND(offset, VPSUBB, VPCMPGTB, Y0); VPMOVMSKB Y0, AX
#define BEYOND32(offset) BEYOND(offset, VPSUBD, VPCMPGTD, Y0); VMOVMSKPS Y0, AX
#define BEYOND64(offset) BEYOND(offset, VPSUBQ, VPCMPGTQ, Y0); VMOVMSKPD Y0, AX

#define BEYOND16(offset) \
	BEYOND(offset, VPSUBW, VPCMPGTW, Y0);    \
	BEYOND(offset+32, VPSUBW, VPCMPGTW, Y1); \
	VPACKSSWB Y1, Y0, Y0;                    \
	VPERMQ    $0xD8, Y0, Y0;                 \
	VPMOVMSKB Y0, AX

#define AT_LEAST $0x1D
#define AT_MOST $0x12

#define BETWEEN(offset) \
	VMOVUPD   (offset)(SI)(R10*1), Y0; \
	VCMPPD    AT_LEAST, Y14, Y0, Y1;   \
	VCMPPD    AT_MOST, Y13, Y0, Y0;    \
	VANDPD    Y1, Y0, Y0;              \
	VMOVMSKPD Y0, AX

#define PAIR(offset, COMPARE, SIGNS) \
	VMOVDQU (offset)(DX)(R10*1), Y0;     \
	COMPARE (offset)(SI)(R10*1), Y0, Y0; \
	SIGNS   Y0, AX

#define LESS32(offset) PAIR(offset, VPCMPGTD, VMOVMSKPS)
#define LESS64(offset) PAIR(offset, VPCMPGTQ, VMOVMSKPD)
#define EQUAL32(offset) PAIR(offset, VPCMPEQD, VMOVMSKPS)
#define EQUAL64(offset) PAIR(offset, VPCMPEQQ, VMOVMSKPD)

// AMONG fetches the 32 bits of the set that hold each index, and shifts its bit into the sign. Y14 holds 31s.
#define AMONG(offset, FETCH) \
	VMOVDQU   (offset)(SI)(R10*1), Y0; \
	VPSRLD    $5, Y0, Y1;              \
	FETCH;                             \
	VPANDN    Y14, Y0, Y0;             \
	VPSLLVD   Y0, Y2, Y2;              \
	VMOVMSKPS Y2, AX

#define FROM_REGISTER VPERMD Y13, Y1, Y2
#define FROM_MEMORY VPCMPEQD Y3, Y3, Y3; VPXOR Y2, Y2, Y2; VPGATHERDD Y3, (DX)(Y1*4), Y2
#define AMONG_FEW(offset) AMONG(offset, FROM_REGISTER)
#define AMONG_MANY(offset) AMONG(offset, FROM_MEMORY)

TEXT ·beyond8AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	ARGUMENTS
	BOUNDS(VPBROADCASTB)
	SIEVE(BEYOND8, 1, 32, 32)

TEXT ·beyond16AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	ARGUMENTS
	BOUNDS(VPBROADCASTW)
	SIEVE(BEYOND16, 2, 64, 32)

TEXT ·beyond32AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	ARGUMENTS
	BOUNDS(VPBROADCASTD)
	SIEVE(BEYOND32, 4, 32, 8)

TEXT ·beyond64AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	ARGUMENTS
	BOUNDS(VPBROADCASTQ)
	SIEVE(BEYOND64, 8, 32, 4)

TEXT ·betweenAVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	ARGUMENTS
	BOUNDS(VPBROADCASTQ)
	SIEVE(BETWEEN, 8, 32, 4)

TEXT ·less32AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	ARGUMENTS
	SIEVE(LESS32, 4, 32, 8)

TEXT ·less64AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	ARGUMENTS
	SIEVE(LESS64, 8, 32, 4)

TEXT ·equal32AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	ARGUMENTS
	SIEVE(EQUAL32, 4, 32, 8)

TEXT ·equal64AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	ARGUMENTS
	SIEVE(EQUAL64, 8, 32, 4)

TEXT ·amongFewAVX2(SB), NOSPLIT, $0-8
	MOVQ     args+0(FP), BX
	ARGUMENTS
	VPCMPEQD Y14, Y14, Y14
	VPSRLD   $27, Y14, Y14
	VMOVDQU  (DX), Y13
	SIEVE(AMONG_FEW, 4, 32, 8)

TEXT ·amongManyAVX2(SB), NOSPLIT, $0-8
	MOVQ     args+0(FP), BX
	ARGUMENTS
	VPCMPEQD Y14, Y14, Y14
	VPSRLD   $27, Y14, Y14
	SIEVE(AMONG_MANY, 4, 32, 8)

// LIST writes eight rows for a byte of the set, and moves past those that count. Y1 holds the byte's first row.
#define LIST(offset) \
	MOVBLZX   offset(SI), AX; \
	VPMOVZXBD (BX)(AX*8), Y0; \
	VPADDD    Y1, Y0, Y0;     \
	VMOVDQU   Y0, (DI);       \
	POPCNTL   AX, AX;         \
	LEAQ      (DI)(AX*4), DI; \
	VPADDD    Y2, Y1, Y1

TEXT ·listRowsAVX2(SB), NOSPLIT, $0-56
	MOVQ     dst_base+0(FP), DI
	MOVQ     s_base+24(FP), SI
	MOVQ     s_len+32(FP), CX
	MOVQ     positions+48(FP), BX
	SHLQ     $1, CX
	VPXOR    Y1, Y1, Y1
	VPCMPEQD Y2, Y2, Y2
	VPSRLD   $31, Y2, Y2
	VPSLLD   $3, Y2, Y2

half:
	LIST(0)
	LIST(1)
	LIST(2)
	LIST(3)
	ADDQ $4, SI
	DECQ CX
	JNE  half
	VZEROUPPER
	RET

#include "go_asm.h"
#include "textflag.h"

// SIZE adds to a bound the sizes of some words. Y12 is zero.
#define SIZE(GREATER, words, bound) \
	GREATER  words, Y12, Y3; \
	VPXOR    words, Y3, Y3;  \
	VPOR     Y3, bound, bound

#define STORE_SIZE(Y, X, field) \
	VEXTRACTI128 $1, Y, X0;    \
	VPOR         X0, X, X;     \
	VPSRLDQ      $8, X, X0;    \
	VPOR         X0, X, X;     \
	VMOVQ        X, field(BX)

// WORDS has its arguments at BX. OPERATE makes Y2 of Y0 and Y1.
#define WORDS(OPERATE, GREATER) \
	MOVQ  wordLoop_out(BX), DI;       \
	MOVQ  (wordLoop_out+8)(BX), CX;   \
	MOVQ  wordLoop_left(BX), SI;      \
	MOVQ  wordLoop_right(BX), DX;     \
	MOVQ  wordLoop_leftStep(BX), R8;  \
	MOVQ  wordLoop_rightStep(BX), R9; \
	VPXOR Y12, Y12, Y12;              \
	VPXOR Y10, Y10, Y10;              \
	VPXOR Y11, Y11, Y11;              \
next:                                 \
	VMOVDQU (SI), Y0;                 \
	VMOVDQU (DX), Y1;                 \
	OPERATE;                          \
	VMOVDQU Y2, (DI);                 \
	SIZE(GREATER, Y0, Y10);           \
	SIZE(GREATER, Y1, Y11);           \
	ADDQ    R8, SI;                   \
	ADDQ    R9, DX;                   \
	ADDQ    $32, DI;                  \
	SUBQ    $32, CX;                  \
	JNE     next;                     \
	STORE_SIZE(Y10, X10, wordLoop_leftSize);  \
	STORE_SIZE(Y11, X11, wordLoop_rightSize); \
	VZEROUPPER;                       \
	RET

#define SIMPLY(OPERATION) OPERATION Y1, Y0, Y2

#define MULTIPLY64 \
	VPSHUFD  $0xB1, Y1, Y3; \
	VPMULLD  Y0, Y3, Y3;    \
	VPSRLQ   $32, Y3, Y4;   \
	VPADDD   Y4, Y3, Y3;    \
	VPSLLQ   $32, Y3, Y3;   \
	VPMULUDQ Y0, Y1, Y2;    \
	VPADDQ   Y3, Y2, Y2

// A word below 2^51 that is added to the bits of 1.5 * 2^52, in Y13, adds its value to that number.
#define TO_DOUBLE_AND_DIVIDE \
	VPADDQ Y13, Y0, Y2; \
	VSUBPD Y13, Y2, Y2; \
	VDIVPD Y1, Y2, Y2

TEXT ·add16AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WORDS(SIMPLY(VPADDW), VPCMPGTW)

TEXT ·add32AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WORDS(SIMPLY(VPADDD), VPCMPGTD)

TEXT ·add64AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WORDS(SIMPLY(VPADDQ), VPCMPGTQ)

TEXT ·subtract16AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WORDS(SIMPLY(VPSUBW), VPCMPGTW)

TEXT ·subtract32AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WORDS(SIMPLY(VPSUBD), VPCMPGTD)

TEXT ·subtract64AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WORDS(SIMPLY(VPSUBQ), VPCMPGTQ)

TEXT ·multiply16AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WORDS(SIMPLY(VPMULLW), VPCMPGTW)

TEXT ·multiply32AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WORDS(SIMPLY(VPMULLD), VPCMPGTD)

TEXT ·multiply64AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WORDS(MULTIPLY64, VPCMPGTQ)

TEXT ·quotientsAVX2(SB), NOSPLIT, $0-8
	MOVQ         args+0(FP), BX
	MOVQ         $0x4338000000000000, AX
	VMOVQ        AX, X13
	VPBROADCASTQ X13, Y13
	WORDS(TO_DOUBLE_AND_DIVIDE, VPCMPGTQ)

// WIDEN extends the signs of the left words, four at a time.
#define WIDEN(EXTEND, bytes) \
	MOVQ wordLoop_out(BX), DI;     \
	MOVQ (wordLoop_out+8)(BX), CX; \
	MOVQ wordLoop_left(BX), SI;    \
next:                              \
	EXTEND  (SI), Y0;              \
	VMOVDQU Y0, (DI);              \
	ADDQ    $bytes, SI;            \
	ADDQ    $32, DI;               \
	SUBQ    $32, CX;               \
	JNE     next;                  \
	VZEROUPPER;                    \
	RET

TEXT ·widen16AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WIDEN(VPMOVSXWQ, 8)

TEXT ·widen32AVX2(SB), NOSPLIT, $0-8
	MOVQ args+0(FP), BX
	WIDEN(VPMOVSXDQ, 16)

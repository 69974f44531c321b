#include "textflag.h"

// The kernels go from the last rows to the first, so they overwrite no value that is yet to be moved. Multiplying
// gathers the rows' flags into a mask.
//
// DI values    BX how many are yet to be moved    SI flags    CX the rows that are left    R8 orders

// func spread32AVX2(values []uint32, count int, nulls []bool, blank uint32, orders *[256][8]int8)
TEXT ·spread32AVX2(SB), NOSPLIT, $0-72
	MOVQ         values_base+0(FP), DI
	MOVQ         count+24(FP), BX
	MOVQ         nulls_base+32(FP), SI
	MOVQ         nulls_len+40(FP), CX
	MOVL         blank+56(FP), AX
	VMOVD        AX, X2
	VPBROADCASTD X2, Y2
	MOVQ         orders+64(FP), R8
	MOVQ         $0x0102040810204080, R9
	PCALIGN      $64

rows:
	MOVQ      -8(SI)(CX*1), AX
	POPCNTQ   AX, DX
	IMULQ     R9, AX
	SHRQ      $56, AX
	LEAQ      -8(BX)(DX*1), BX
	VPMOVSXBD (R8)(AX*8), Y1
	VPERMD    (DI)(BX*4), Y1, Y0
	VBLENDVPS Y1, Y2, Y0, Y0
	VMOVDQU   Y0, -32(DI)(CX*4)
	SUBQ      $8, CX
	JNE       rows
	VZEROUPPER
	RET

// func spread64AVX2(values []uint64, count int, nulls []bool, orders *[16][8]int8)
TEXT ·spread64AVX2(SB), NOSPLIT, $0-64
	MOVQ    values_base+0(FP), DI
	MOVQ    count+24(FP), BX
	MOVQ    nulls_base+32(FP), SI
	MOVQ    nulls_len+40(FP), CX
	MOVQ    orders+56(FP), R8
	VPXOR   Y2, Y2, Y2
	PCALIGN $64

rows:
	MOVL      -4(SI)(CX*1), AX
	POPCNTL   AX, DX
	IMUL3L    $0x10204080, AX, AX
	SHRL      $28, AX
	LEAQ      -4(BX)(DX*1), BX
	VPMOVSXBD (R8)(AX*8), Y1
	VPERMD    (DI)(BX*8), Y1, Y0
	VBLENDVPS Y1, Y2, Y0, Y0
	VMOVDQU   Y0, -32(DI)(CX*8)
	SUBQ      $4, CX
	JNE       rows
	VZEROUPPER
	RET

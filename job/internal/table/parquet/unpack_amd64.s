#include "go_asm.h"
#include "textflag.h"

// The kernels have DI output and SI input. Those for numbers have R10 the width, and R11 the start of a group's
// second half.
#define LOAD_PACKING(p) \
	VMOVDQU      packing_bytes(p), Y13  \
	VMOVDQU      packing_shifts(p), Y14 \
	VPBROADCASTD packing_mask(p), Y15   \
	MOVQ         packing_width(p), R10  \
	MOVQ         packing_half(p), R11

#define UNPACK_GROUP \
	VMOVDQU     (SI), X0                \
	VINSERTI128 $1, (SI)(R11*1), Y0, Y0 \
	VPSHUFB     Y13, Y0, Y0             \
	VPSRLVD     Y14, Y0, Y0             \
	VPAND       Y15, Y0, Y0             \
	VMOVDQU     Y0, (DI)                \
	ADDQ        R10, SI                 \
	ADDQ        $32, DI

// RUN_HEADER puts a header of one or two bytes in CX, and its end in BX. R9 is the end of the input.
#define RUN_HEADER \
	CMPQ    SI, R9              \
	JCC     done                \
	MOVBLZX (SI), CX            \
	LEAQ    1(SI), BX           \
	CMPL    CX, $0x80           \
	JCS     counted             \
	MOVBLZX (BX), AX            \
	CMPL    AX, $0x80           \
	JCC     done                \
	SHLL    $7, AX              \
	LEAL    -0x80(CX)(AX*1), CX \
	INCQ    BX                  \
counted:

// func unpackAVX2(dst []uint32, data []byte, p *packing)
TEXT ·unpackAVX2(SB), NOSPLIT, $0-56
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ data_base+24(FP), SI
	MOVQ p+48(FP), AX
	LOAD_PACKING(AX)
	SHRQ $3, CX
	JEQ  done
	PCALIGN $64

group:
	UNPACK_GROUP
	DECQ CX
	JNE  group

done:
	VZEROUPPER
	RET

// R8 the end of the output, less the 32 values that a short run writes    DX where a run's output ends
//
// func expandRunsAVX2(dst []uint32, data []byte, p *packing) (values, used int)
TEXT ·expandRunsAVX2(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	LEAQ -128(DI)(R8*4), R8
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), R9
	ADDQ SI, R9
	MOVQ p+48(FP), AX
	LOAD_PACKING(AX)
	MOVQ packing_valueSize(AX), R12
	VPBROADCASTD packing_valueMask(AX), Y12

run:
	RUN_HEADER
	SHRL $1, CX
	JCS  packed
	LEAQ (DI)(CX*4), DX
	LEAQ (BX)(R12*1), AX
	CMPQ DX, R8
	JGT  done
	CMPQ AX, R9
	JHI  done
	MOVQ AX, SI
	VPBROADCASTD (BX), Y0
	VPAND Y12, Y0, Y0

repeat:
	VMOVDQU Y0, (DI)
	VMOVDQU Y0, 32(DI)
	VMOVDQU Y0, 64(DI)
	VMOVDQU Y0, 96(DI)
	ADDQ    $128, DI
	CMPQ    DI, DX
	JCS     repeat
	MOVQ    DX, DI
	JMP     run

packed:
	JEQ   done
	MOVQ  CX, DX
	SHLQ  $5, DX
	ADDQ  DI, DX
	IMULQ R10, CX
	ADDQ  BX, CX
	CMPQ  DX, R8
	JGT   done
	CMPQ  CX, R9
	JHI   done
	MOVQ  BX, SI
	PCALIGN $64

group:
	UNPACK_GROUP
	CMPQ DI, DX
	JCS  group
	JMP  run

done:
	SUBQ dst_base+0(FP), DI
	SHRQ $2, DI
	SUBQ data_base+24(FP), SI
	MOVQ DI, values+56(FP)
	MOVQ SI, used+64(FP)
	VZEROUPPER
	RET

// For each of 32 flags, the byte that holds its bit.
DATA flagBytes<>+0(SB)/8, $0x0000000000000000
DATA flagBytes<>+8(SB)/8, $0x0101010101010101
DATA flagBytes<>+16(SB)/8, $0x0202020202020202
DATA flagBytes<>+24(SB)/8, $0x0303030303030303
GLOBL flagBytes<>(SB), RODATA|NOPTR, $32

// R8 the end of the output, less the 64 flags that a short run writes    DX where a run's output ends
//
// func expandFlagRunsAVX2(dst, data []byte, flip uint8) (values, used int)
TEXT ·expandFlagRunsAVX2(SB), NOSPLIT, $0-72
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), R8
	LEAQ         -64(DI)(R8*1), R8
	MOVQ         data_base+24(FP), SI
	MOVQ         data_len+32(FP), R9
	ADDQ         SI, R9
	VMOVDQU      flagBytes<>(SB), Y11
	VPBROADCASTB flagBytes<>+8(SB), Y12
	MOVQ         $0x8040201008040201, AX
	VMOVQ        AX, X13
	VPBROADCASTQ X13, Y13
	MOVBLZX      flip+48(FP), AX
	VMOVD        AX, X14
	VPBROADCASTB X14, Y14

run:
	RUN_HEADER
	SHRL         $1, CX
	JCS          packed
	LEAQ         (DI)(CX*1), DX
	CMPQ         DX, R8
	JGT          done
	CMPQ         BX, R9
	JCC          done
	CMPB         (BX), $1
	JHI          done
	LEAQ         1(BX), SI
	VPBROADCASTB (BX), Y0
	VPXOR        Y14, Y0, Y0

repeat:
	VMOVDQU Y0, (DI)
	VMOVDQU Y0, 32(DI)
	ADDQ    $64, DI
	CMPQ    DI, DX
	JCS     repeat
	MOVQ    DX, DI
	JMP     run

packed:
	LEAQ (DI)(CX*8), DX
	ADDQ BX, CX
	CMPQ DX, R8
	JGT  done
	CMPQ CX, R9
	JHI  done
	MOVQ CX, SI

flags:
	VPBROADCASTD (BX), Y0
	VPSHUFB      Y11, Y0, Y0
	VPAND        Y13, Y0, Y0
	VPMINUB      Y12, Y0, Y0
	VPXOR        Y14, Y0, Y0
	VMOVDQU      Y0, (DI)
	ADDQ         $4, BX
	ADDQ         $32, DI
	CMPQ         DI, DX
	JCS          flags
	MOVQ         DX, DI
	JMP          run

done:
	SUBQ dst_base+0(FP), DI
	SUBQ data_base+24(FP), SI
	MOVQ DI, values+56(FP)
	MOVQ SI, used+64(FP)
	VZEROUPPER
	RET

#include "go_asm.h"
#include "textflag.h"

// Decoding element by element waits for each tag to find the next, and can't predict its kind. So this goes in steps:
// a copy, with the literal before it if there is one of up to 15 bytes. For a window of the input, it first works out
// the step that would start at each position, 32 at a time. Then a step waits only for one load.
//
// The frame has these arrays, with an entry for each position. Where no step can start, the distance is 0.
#define WINDOW 768
#define SIZES 0
#define LITERALS 768
#define LENGTHS 1536
#define DISTANCES 2304 // of two bytes
#define WORD_SIZES 3840 // as SIZES for a step that is known to make exactly one word, and else 0
#define REACH 4640(SP) // 32 times: how many 256 bytes there are before the window's output

// It gives up in a window with more long literals and far copies than this, as those are quicker one by one.
#define PATIENCE 16
#define PATIENCE_LEFT 4672(SP)

#define BYTES(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTB x, y

// COPY_BYTE loads a byte of each position's copy. Y2 and Y3 say where that lies, in these 16 bytes or the next.
#define COPY_BYTE(offset, y) \
	VMOVDQU offset(AX), y       \
	VMOVDQU (offset+16)(AX), Y6 \
	VPSHUFB Y2, y, y            \
	VPSHUFB Y3, Y6, Y6          \
	VPOR    Y6, y, y

#define LOAD_COPY \
	MOVWLZX DISTANCES(R15)(SI*2), DX \
	MOVBLZX LENGTHS(SI), CX

// JOIN_WORD stores the literal and the start of the copy as one word, and leaves that in R13.
#define JOIN_WORD \
	MOVQ (BX), R14                              \
	MOVQ 1(SI)(R12*1), R13                      \
	XORQ R14, R13                               \
	ANDQ stepTables_literalMasks(R11)(AX*8), R13 \
	XORQ R14, R13                               \
	MOVQ R13, (DI)

#define NEXT_STEP(label) \
	MOVBLZX SIZES(SI), AX \
	ADDQ    AX, SI        \
	CMPQ    SI, R9        \
	JLT     label         \
	JMP     window

// DI output    R8 its start    R10 its last safe position    R11 tables
// SI the position in SIZES    R9 the end of the window there    R12 from there to the input    R15 minus the frame
// AX the literal's length    CX the copy's    DX its distance    BX where its bytes come from
//
// func expandStepsAVX2(dst []byte, d int, src []byte, s int, tables *stepTables, ofWords bool) (newD, newS int)
TEXT ·expandStepsAVX2(SB), 0, $4680-96
	MOVQ dst_base+0(FP), R8
	MOVQ dst_len+8(FP), R10
	LEAQ -80(R8)(R10*1), R10
	MOVQ d+24(FP), DI
	ADDQ R8, DI
	MOVQ src_base+32(FP), SI
	ADDQ s+56(FP), SI
	XORL R12, R12
	LEAQ 0(SP), R15
	NEGQ R15
	MOVQ tables+64(FP), R11
	VBROADCASTI128 stepTables_positions(R11), Y7
	BYTES(0x70, X8, Y8)
	VPADDB Y8, Y7, Y7
	BYTES(1, X9, Y9)
	BYTES(3, X10, Y10)
	BYTES(7, X11, Y11)
	BYTES(15, X12, Y12)
	BYTES(63, X13, Y13)
	BYTES(0x80, X14, Y14)
	VPXOR Y15, Y15, Y15

window:
	MOVQ    src_base+32(FP), CX
	ADDQ    src_len+40(FP), CX
	SUBQ    $66, CX
	LEAQ    (SI)(R12*1), AX
	SUBQ    AX, CX
	JLE     done
	CMPQ    DI, R10
	JGT     done
	MOVL    $WINDOW, DX
	CMPQ    CX, DX
	CMOVQGT DX, CX
	LEAQ    0(SP), SI
	LEAQ    (SI)(CX*1), R9
	MOVQ    AX, R12
	SUBQ    SI, R12
	MOVQ    SI, BX
	MOVQ    $PATIENCE, PATIENCE_LEFT
	MOVQ    DI, CX
	SUBQ    R8, CX
	SHRQ    $8, CX
	MOVL    $255, DX
	CMPQ    CX, DX
	CMOVQGT DX, CX
	VMOVD   CX, X0
	VPBROADCASTB X0, Y0
	VMOVDQU Y0, REACH

positions:
	VMOVDQU  (AX), Y0
	VPSRLW   $2, Y0, Y1
	VPAND    Y13, Y1, Y1
	VPAND    Y10, Y0, Y0
	VPCMPEQB Y15, Y0, Y0
	VPCMPGTB Y1, Y12, Y2
	VPAND    Y2, Y0, Y0  // -1 for a short literal
	VPAND    Y0, Y1, Y1
	VPSUBB   Y0, Y1, Y1
	VMOVDQU  Y1, LITERALS(BX)
	VPSUBB   Y0, Y1, Y1  // the bytes before the copy
	VPADDB   Y7, Y1, Y2
	VPXOR    Y14, Y2, Y3
	COPY_BYTE(0, Y0)
	COPY_BYTE(1, Y4)
	COPY_BYTE(2, Y5)

	VPAND     Y10, Y0, Y2
	VPADDB    Y9, Y2, Y3
	VPADDB    Y3, Y1, Y1
	VMOVDQU   Y1, SIZES(BX)
	VPCMPEQB  Y10, Y3, Y3 // -1 for a copy with two bytes of distance
	VPCMPEQB  Y9, Y2, Y2  // and with one
	VPAND     Y3, Y5, Y5
	VPOR      Y2, Y3, Y3
	VPAND     Y3, Y4, Y4
	VPSRLW    $5, Y0, Y1
	VPAND     Y11, Y1, Y1
	VPBLENDVB Y2, Y1, Y5, Y5
	VPUNPCKLBW   Y5, Y4, Y1
	VPUNPCKHBW   Y5, Y4, Y6
	VMOVDQU      X1, DISTANCES(R15)(BX*2)
	VMOVDQU      X6, (DISTANCES+16)(R15)(BX*2)
	VEXTRACTI128 $1, Y1, (DISTANCES+32)(R15)(BX*2)
	VEXTRACTI128 $1, Y6, (DISTANCES+48)(R15)(BX*2)
	VPSRLW    $2, Y0, Y0
	VPAND     Y11, Y0, Y1
	VPAND     Y13, Y0, Y0
	VPADDB    Y10, Y1, Y1
	VPBLENDVB Y2, Y1, Y0, Y0
	VPADDB    Y9, Y0, Y1
	VMOVDQU   Y1, LENGTHS(BX)
	CMPB      ofWords+72(FP), $0
	JEQ       nextPositions

	VPADDB   LITERALS(BX), Y0, Y0
	VPCMPEQB Y11, Y0, Y0
	VPANDN   Y4, Y11, Y4
	VPOR     Y5, Y4, Y4
	VMOVDQU  REACH, Y1
	VPSUBUSB Y5, Y1, Y1
	VPMINUB  Y1, Y4, Y4
	VPCMPEQB Y15, Y4, Y4 // -1 for a distance that is under 8, or may be too long
	VPANDN   Y0, Y4, Y0
	VPAND    SIZES(BX), Y0, Y0
	VMOVDQU  Y0, WORD_SIZES(BX)

nextPositions:
	ADDQ    $32, AX
	ADDQ    $32, BX
	CMPQ    BX, R9
	JLT     positions
	VMOVDQU Y15, WORD_SIZES(R9)

resume:
	CMPQ    SI, R9
	JGE     window
	CMPB    ofWords+72(FP), $0
	JNE     words
	JMP     step
	PCALIGN $64

step:
	CMPQ    DI, R10
	JGT     done
	LOAD_COPY
	MOVBLZX LITERALS(SI), AX
	ADDQ    DI, AX
	MOVQ    AX, BX
	SUBQ    DX, BX
	CMPL    DX, CX
	JCS     element
	CMPQ    BX, R8
	JLT     element
	VMOVDQU 1(SI)(R12*1), X0
	VMOVDQU X0, (DI)
	VMOVDQU (BX), X0
	VMOVDQU X0, (AX)
	LEAQ    (AX)(CX*1), DI
	CMPL    CX, $16
	JHI     longCopy
	NEXT_STEP(step)

longCopy:
	VMOVDQU 16(BX), X0
	VMOVDQU 32(BX), Y1
	VMOVDQU X0, 16(AX)
	VMOVDQU Y1, 32(AX)
	NEXT_STEP(step)

	// Most 8-byte numbers are a step: their low bytes, and the others of an earlier number. Storing each whole lets a
	// later copy load it before it has reached the cache. The first loop is for the steps that need no check.
words:
	LEAQ    (4*WINDOW)(DI), AX // as a step has at least two bytes
	CMPQ    AX, R10
	JGT     wordStep
	MOVBLZX WORD_SIZES(SI), CX
	TESTL   CX, CX
	JEQ     wordStep
	JMP     wholeWord
	PCALIGN $64

wholeWord:
	MOVWLZX DISTANCES(R15)(SI*2), DX
	MOVBLZX LITERALS(SI), AX
	MOVQ    1(SI)(R12*1), R13
	ADDQ    CX, SI
	MOVBLZX WORD_SIZES(SI), CX
	NEGQ    DX
	XORQ    (DI)(DX*1), R13
	ANDQ    stepTables_literalMasks(R11)(AX*8), R13
	XORQ    (DI)(DX*1), R13
	MOVQ    R13, (DI)
	ADDQ    $8, DI
	TESTL   CX, CX
	JNE     wholeWord
	CMPQ    SI, R9
	JGE     window

wordStep:
	CMPQ    DI, R10
	JGT     done
	LOAD_COPY
	MOVBLZX LITERALS(SI), AX
	MOVQ    DI, BX
	SUBQ    DX, BX
	CMPL    DX, $8
	JCS     element
	CMPQ    BX, R8
	JLT     element
	ADDL    AX, CX
	CMPL         AX, $8
	JCC          element
	JOIN_WORD
	CMPL         DX, $8
	JNE          otherDistance
	VMOVQ        R13, X0
	VPBROADCASTQ X0, Y0
	VMOVDQU      Y0, 8(DI)
	VMOVDQU      Y0, 40(DI)
	ADDQ         CX, DI
	NEXT_STEP(words)

otherDistance:
	MOVL $8, AX

copyWords:
	MOVQ (BX)(AX*1), DX
	MOVQ DX, (DI)(AX*1)
	ADDL $8, AX
	CMPL AX, CX
	JCS  copyWords
	ADDQ CX, DI
	NEXT_STEP(words)

	// One element of any other kind. R13 is its size.
element:
	MOVBLZX (SI)(R12*1), AX
	TESTL   $3, AX
	JEQ     literal
	LOAD_COPY
	MOVBLZX SIZES(SI), R13
	CMPL    R13, $4
	JNE     haveDistance
	MOVL    1(SI)(R12*1), DX
	INCL    R13
	DECQ    PATIENCE_LEFT
	JLT     done

haveDistance:
	MOVQ  DI, BX
	SUBQ  DX, BX
	TESTL DX, DX
	JEQ   done
	CMPQ  BX, R8
	JLT   done
	ADDQ  R13, SI
	ADDQ  DI, CX
	CMPL  DX, $16
	JCS   overlap

copyBytes:
	VMOVDQU (BX), X0
	VMOVDQU X0, (DI)
	ADDQ    $16, BX
	ADDQ    $16, DI
	CMPQ    DI, CX
	JLT     copyBytes
	MOVQ    CX, DI
	JMP     resume

overlap:
	MOVBLZX stepTables_strides(R11)(DX*1), AX
	SHLL    $4, DX
	VMOVDQU (BX), X0
	VPSHUFB stepTables_patterns(R11)(DX*1), X0, X0

repeat:
	VMOVDQU X0, (DI)
	ADDQ    AX, DI
	CMPQ    DI, CX
	JLT     repeat
	MOVQ    CX, DI
	JMP     resume

literal:
	DECQ    PATIENCE_LEFT
	JLT     done
	LEAQ    1(SI)(R12*1), BX
	SHRL    $2, AX
	CMPL    AX, $60
	JCC     longLiteral
	VMOVDQU (BX), Y0
	VMOVDQU 32(BX), Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	LEAQ    2(SI)(AX*1), SI
	LEAQ    1(DI)(AX*1), DI
	JMP     resume

	// Only if its length is in one more byte.
longLiteral:
	JNE     done
	MOVBLZX (BX), AX
	INCQ    BX
	LEAQ    1(DI)(AX*1), CX
	LEAQ    17(BX)(AX*1), DX
	SUBQ    src_base+32(FP), DX
	CMPQ    DX, src_len+40(FP)
	JGT     done
	CMPQ    CX, R10
	JGT     done
	LEAQ    3(SI)(AX*1), SI
	JMP     copyBytes

done:
	ADDQ R12, SI
	SUBQ R8, DI
	SUBQ src_base+32(FP), SI
	MOVQ DI, newD+80(FP)
	MOVQ SI, newS+88(FP)
	VZEROUPPER
	RET

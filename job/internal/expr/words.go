package expr

import (
	"math"
	"unsafe"

	"github.com/tenon/tenon/job/internal/column"
)

// The loops here compute without checks, and return bounds of their operands' sizes. An operand has a value for each
// row, or is a constant, of which they read just one vector of copies.

const vectorBytes = 32

// wordLoop is the arguments and results of a loop in AVX2. Its layout is known to the assembly.
type wordLoop struct {
	out                 []byte
	left, right         unsafe.Pointer
	leftStep, rightStep int   // in bytes
	leftSize, rightSize int64 // with a bound in each lane
}

// words is an operand. Row i has values[i&mask].
type words[T signed] struct {
	values []T
	mask   int
}

func wordsOf[T signed](values []T, isConstant bool) words[T] {
	if isConstant {
		return words[T]{values, 0}
	}
	return words[T]{values, -1}
}

func (w words[T]) at(row int) T { return w.values[row&w.mask] }

// size is |n|, or one less if n is negative.
func size[T signed](n T) int64 { return int64(n) ^ int64(n)>>63 }

// startLoop returns the arguments for as many rows as AVX2 can take, which may be none.
func startLoop[T signed](out []T, a, b words[T]) wordLoop {
	whole := column.Cast[byte](out)
	if !hasAVX2 || unsafe.Sizeof(out[0]) == 1 {
		whole = nil
	}
	return wordLoop{
		out: whole[:len(whole)&^(vectorBytes-1)], left: addressOf(a.values), right: addressOf(b.values),
		leftStep: vectorBytes & a.mask, rightStep: vectorBytes & b.mask,
	}
}

// outcome returns the rows that a loop took, and its bounds.
func (l *wordLoop) outcome(width uintptr) (rows int, sizeA, sizeB int64) {
	sizeA, sizeB = l.leftSize, l.rightSize
	for half := uintptr(32); half >= 8*width; half /= 2 {
		sizeA, sizeB = (sizeA|sizeA>>half)&(1<<half-1), (sizeB|sizeB>>half)&(1<<half-1)
	}
	return len(l.out) / int(width), sizeA, sizeB
}

// wordOperation is +, - or *.
type wordOperation byte

func (l *wordLoop) run(op wordOperation, width uintptr) {
	switch {
	case len(l.out) == 0:
	case op == '+' && width == 2:
		add16AVX2(l)
	case op == '+' && width == 4:
		add32AVX2(l)
	case op == '+':
		add64AVX2(l)
	case op == '-' && width == 2:
		subtract16AVX2(l)
	case op == '-' && width == 4:
		subtract32AVX2(l)
	case op == '-':
		subtract64AVX2(l)
	case width == 2:
		multiply16AVX2(l)
	case width == 4:
		multiply32AVX2(l)
	default:
		multiply64AVX2(l)
	}
}

func operateOnWords[T signed](op wordOperation, out []T, a, b words[T]) (sizeA, sizeB int64) {
	loop := startLoop(out, a, b)
	loop.run(op, unsafe.Sizeof(out[0]))
	row, sizeA, sizeB := loop.outcome(unsafe.Sizeof(out[0]))
	for ; row < len(out); row++ {
		x, y := a.at(row), b.at(row)
		switch op {
		case '+':
			out[row] = x + y
		case '-':
			out[row] = x - y
		default:
			out[row] = x * y
		}
		sizeA, sizeB = sizeA|size(x), sizeB|size(y)
	}
	return sizeA, sizeB
}

// scaleWords multiplies by a constant.
func scaleWords(out, values []int64, by int64) (valuesSize int64) {
	valuesSize, _ = operateOnWords('*', out, wordsOf(values, false), wordsOf([]int64{by, by, by, by}, true))
	return valuesSize
}

// quotients converts words to doubles and divides them. It reports false if any is too large for that to be right.
func quotients(out []float64, values []int64, divisor float64) bool {
	by := int64(math.Float64bits(divisor))
	loop := startLoop(column.Cast[int64](out), wordsOf(values, false), wordsOf([]int64{by, by, by, by}, true))
	if len(loop.out) > 0 {
		quotientsAVX2(&loop)
	}
	row, valuesSize, _ := loop.outcome(8)
	for ; row < len(out); row++ {
		out[row], valuesSize = float64(values[row])/divisor, valuesSize|size(values[row])
	}
	return valuesSize < 1<<51
}

// loadWords is load for words.
func loadWords(out []int64, v *column.Vector) {
	loop, width := startLoop(out, words[int64]{}, words[int64]{}), v.Type.Width()
	loop.left = addressOf(column.Values[byte](v))
	switch {
	case len(loop.out) == 0 || v.Type.Kind.IsUnsigned() || v.Type.Kind.IsFloat() || width != 2 && width != 4:
		loop.out = nil
	case width == 2:
		widen16AVX2(&loop)
	default:
		widen32AVX2(&loop)
	}
	done, _, _ := loop.outcome(8)
	load(out[done:], &column.Vector{Type: v.Type, Data: v.Data[done*width:]})
}

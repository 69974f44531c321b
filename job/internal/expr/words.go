package expr

import (
	"math"
	"unsafe"

	"github.com/tenon/tenon/job/internal/column"
)

// The loops here compute without checks, and return bounds of their operands' sizes. An operand has a value for each
// row, or is a constant, of which they read just vectorWords copies.

const vectorWords = 4

// wordLoop is the arguments and results of a loop in AVX2. Its layout is known to the assembly.
type wordLoop struct {
	out                 []int64
	left, right         unsafe.Pointer
	leftStep, rightStep int // in bytes
	leftSize, rightSize int64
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
	if !hasAVX2 || unsafe.Sizeof(out[0]) != 8 {
		return wordLoop{}
	}
	const step = 8 * vectorWords
	return wordLoop{
		out: column.Cast[int64](out[:len(out)&^(vectorWords-1)]), left: addressOf(a.values), right: addressOf(b.values),
		leftStep: step & a.mask, rightStep: step & b.mask,
	}
}

func addWords[T signed](out []T, a, b words[T]) (sizeA, sizeB int64) {
	loop := startLoop(out, a, b)
	if len(loop.out) > 0 {
		addAVX2(&loop)
	}
	sizeA, sizeB = loop.leftSize, loop.rightSize
	for i := len(loop.out); i < len(out); i++ {
		x, y := a.at(i), b.at(i)
		out[i], sizeA, sizeB = x+y, sizeA|size(x), sizeB|size(y)
	}
	return sizeA, sizeB
}

func subtractWords[T signed](out []T, a, b words[T]) (sizeA, sizeB int64) {
	loop := startLoop(out, a, b)
	if len(loop.out) > 0 {
		subtractAVX2(&loop)
	}
	sizeA, sizeB = loop.leftSize, loop.rightSize
	for i := len(loop.out); i < len(out); i++ {
		x, y := a.at(i), b.at(i)
		out[i], sizeA, sizeB = x-y, sizeA|size(x), sizeB|size(y)
	}
	return sizeA, sizeB
}

func multiplyWords[T signed](out []T, a, b words[T]) (sizeA, sizeB int64) {
	loop := startLoop(out, a, b)
	if len(loop.out) > 0 {
		multiplyAVX2(&loop)
	}
	sizeA, sizeB = loop.leftSize, loop.rightSize
	for i := len(loop.out); i < len(out); i++ {
		x, y := a.at(i), b.at(i)
		out[i], sizeA, sizeB = x*y, sizeA|size(x), sizeB|size(y)
	}
	return sizeA, sizeB
}

// scaleWords multiplies by a constant.
func scaleWords(out, values []int64, by int64) (valuesSize int64) {
	valuesSize, _ = multiplyWords(out, wordsOf(values, false), wordsOf([]int64{by, by, by, by}, true))
	return valuesSize
}

// quotients converts words to doubles and divides them. It reports false if any is too large for that to be right.
func quotients(out []float64, values []int64, divisor float64) bool {
	by := int64(math.Float64bits(divisor))
	loop := startLoop(column.Cast[int64](out), wordsOf(values, false), wordsOf([]int64{by, by, by, by}, true))
	if len(loop.out) > 0 {
		quotientsAVX2(&loop)
	}
	valuesSize := loop.leftSize
	for i := len(loop.out); i < len(out); i++ {
		out[i], valuesSize = float64(values[i])/divisor, valuesSize|size(values[i])
	}
	return valuesSize < 1<<51
}

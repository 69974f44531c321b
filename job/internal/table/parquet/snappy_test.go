package parquet

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// repetitive returns bytes with literals and copies of every length, from up to reach bytes back.
func repetitive(rng *rand.Rand, size, reach int) []byte {
	data := []byte{0}
	for len(data) < size {
		for range rng.IntN(1 << rng.IntN(10)) {
			data = append(data, byte(rng.Uint32()))
		}
		distance := 1 + rng.IntN(min(len(data), reach, 1<<rng.IntN(24)))
		for range rng.IntN(1 << rng.IntN(8)) {
			data = append(data, data[len(data)-distance])
		}
	}
	return data
}

// similarWords returns 8-byte numbers that differ in their low bytes, some of them in runs.
func similarWords(rng *rand.Rand, count int) (data []byte) {
	high, varying, longestRun := rng.Uint64(), uint64(2)<<rng.IntN(40), 1<<(rng.IntN(3)*2)
	for len(data) < 8*count {
		word := high + rng.Uint64N(varying)
		for range 1 + rng.IntN(longestRun) {
			data = binary.LittleEndian.AppendUint64(data, word)
		}
	}
	return data
}

// streamSnappy decodes a block in small pieces, as a page.
func streamSnappy(block []byte, size, step int, ofWords bool) (out []byte, held int, err error) {
	b := newScanner(0).newChunkReader().body
	b.open(bytes.NewReader(block), 0, int64(len(block)), step)
	b.pageLeft, b.ofWords = len(block), ofWords
	for err = b.begin(format.Snappy, size); err == nil && b.unread() > 0; {
		var piece []byte
		piece, err = b.take(min(b.unread(), 1000))
		out = append(out, piece...)
	}
	return out, cap(b.data), err
}

func TestSnappyStreams(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		data := repetitive(rng, 1<<rng.IntN(21), 1<<20)
		near, block := i%2 == 0, s2.EncodeSnappyBetter(nil, data)
		if near {
			block = binary.AppendUvarint(nil, uint64(len(data)))
			for piece := range slices.Chunk(data, snappyHistory) {
				block = appendSearched(block, piece)
			}
		}
		got, held, err := streamSnappy(block, len(data), 1<<(7+rng.IntN(8)), i%4 < 2)
		must(t, err)
		if !bytes.Equal(got, data) {
			t.Fatalf("case %d: the bytes differ", i)
		}
		if near && held > 4*snappyHistory {
			t.Fatalf("case %d: held %d bytes of %d", i, held, len(data))
		}
	}
}

func TestSnappyOfWordsIsDecodedAlikeInSteps(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for i := range 300 {
		data := similarWords(rng, 2+rng.IntN(1<<rng.IntN(16)))
		block := [][]byte{
			s2.EncodeSnappy(nil, data), s2.EncodeSnappyBetter(nil, data),
			fitWordCoder(nil, data).append(binary.AppendUvarint(nil, uint64(len(data))), data),
		}[i%3]
		for _, ofWords := range []bool{true, false} {
			got, _, err := streamSnappy(block, len(data), 1<<(7+rng.IntN(10)), ofWords)
			if err != nil || !bytes.Equal(got, data) {
				t.Fatalf("case %d, in steps %t: the bytes differ, with the error %v", i, ofWords, err)
			}
		}
	}
}

func TestDamagedSnappyIsJudgedAsTheLibraryDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 5000 {
		data := repetitive(rng, 2000, 2000)
		if i%4 == 0 {
			data = similarWords(rng, 250)
		}
		block := s2.EncodeSnappy(nil, data)
		block[2+rng.IntN(len(block)-2)] = byte(rng.Uint32())
		got, _, err := streamSnappy(block, len(data), 256, i%2 == 0)
		if err != nil && !fault.IsInvalid(err) {
			t.Fatalf("case %d: %v", i, err)
		}
		// The library also takes S2's repeats, so it may accept more.
		if want, wantErr := s2.Decode(nil, block); err == nil && (wantErr != nil || !bytes.Equal(got, want)) {
			t.Fatalf("case %d: accepted with other bytes than the library's, whose error is %v", i, wantErr)
		}
	}
}

func TestSnappyKernelsDecodeAlike(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	data := repetitive(rng, 1<<20, 1<<20)
	block := s2.EncodeSnappyBetter(nil, data)
	_, header := binary.Uvarint(block)
	for _, kernel := range []func([]byte, int, []byte, int) (int, int){
		expandCommon, expandCommonPortable, new(stepper).expand, (&stepper{ofWords: true}).expand,
	} {
		out, decoded := make([]byte, len(data)), 0
		for d, s := 0, header; s < len(block); {
			from := d
			d, s = kernel(out, d, block, s)
			if !bytes.Equal(out[from:d], data[from:d]) {
				t.Fatalf("the bytes from %d to %d differ", from, d)
			}
			decoded += d - from
			length, distance, size := parseElement(block[s:])
			s += size
			if distance == 0 {
				s += length
			}
			d += copy(out[d:d+length], data[d:])
		}
		if decoded < len(data)/8 {
			t.Fatalf("the kernel decoded only %d bytes", decoded)
		}
	}
}

// The bytes around the output would show a write beyond it, and a copy from before it.
func TestStepsStayWithinTheirOutput(t *testing.T) {
	const margin, untouched = 8 << 10, 0xA5
	rng := rand.New(rand.NewPCG(11, 12))
	for i := range 2000 {
		data := [][]byte{similarWords(rng, 2000), repetitive(rng, 4000, 4000)}[i%2]
		block := s2.EncodeSnappy(nil, data)
		_, header := binary.Uvarint(block)
		for range rng.IntN(3) {
			block[rng.IntN(len(block))] = byte(rng.Uint32())
		}
		size := rng.IntN(len(data))
		all := bytes.Repeat([]byte{untouched}, size+2*margin)
		d, s := (&stepper{ofWords: i%4 < 2}).expand(all[margin:][:size], 0, block, header)
		if bytes.Count(all[:margin], []byte{untouched})+bytes.Count(all[margin+size:], []byte{untouched}) < 2*margin {
			t.Fatalf("case %d: it wrote outside its output", i)
		}
		want, err := s2.Decode(nil, append(binary.AppendUvarint(nil, uint64(d)), block[header:s]...))
		if err != nil || !bytes.Equal(all[margin:][:d], want) {
			t.Fatalf("case %d: the %d bytes differ from the library's, whose error is %v", i, d, err)
		}
	}
}

func TestEverySnappyMethodIsValid(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for i := range 300 {
		kind := []column.Kind{column.Int64, column.Text, column.Binary}[i%3]
		v := randomTable(rng, []column.Type{kind.Type()}, 3+rng.IntN(1<<rng.IntN(14))).rows.Columns[0]
		data := append(appendPlain(nil, v, &node{}), make([]byte, 16)...)
		chooser := snappyChooser{words: wordCoder{skip: rng.IntN(8), low: 8 * rng.UintN(4)}}
		for method := asLiteral; method <= bySearch; method++ {
			got, err := s2.Decode(nil, chooser.append(binary.AppendUvarint(nil, uint64(len(data))), data, method))
			if err != nil || !bytes.Equal(got, data) {
				t.Fatalf("case %d, method %d: the bytes differ, with the error %v", i, method, err)
			}
		}
	}
}

// prose returns words of a small vocabulary between separators, and now and then a long stretch of any bytes.
func prose(rng *rand.Rand, size int) (data []byte) {
	words := make([][]byte, 1+rng.IntN(1<<rng.IntN(13)))
	for i := range words {
		for range 1 + rng.IntN(14) {
			words[i] = append(words[i], byte('0'+rng.IntN(200)))
		}
	}
	for len(data) < size {
		data = append(append(data, words[rng.IntN(len(words))]...), " ,. \x00 "[rng.IntN(6)])
		for i := 0; rng.IntN(100) == 0 || i > 0 && i < 90; i++ {
			data = append(data, byte(rng.Uint32()))
		}
	}
	return data[:size:size]
}

func TestTokensAreCodedAlikeByEveryKernel(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	raw, coded := 0, 0
	for i := range 200 {
		data := prose(rng, rng.IntN(1<<(5+rng.IntN(14))))
		block := appendByTokens(binary.AppendUvarint(nil, uint64(len(data))), data)
		if got, err := s2.Decode(nil, block); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("case %d: the bytes differ, with the error %v", i, err)
		}
		raw, coded = raw+len(data), coded+len(block)
		var a, b tokenCoder
		words := min(len(data)-2*tokenReach-tokenLiteral, tokenBlock) / 64
		if words <= 0 {
			continue
		}
		flags, twins := make([]uint64, words), make([]uint64, words)
		findSeparators(flags, data)
		findSeparatorsPortable(twins, data)
		starts := a.findStarts(data, tokenReach, words)
		a.findDistances(data, starts)
		b.findDistancesPortable(data, starts)
		first, second := make([]byte, 2*tokenBlock), make([]byte, 2*tokenBlock)
		written, done := a.code(first, data, starts, a.distances[:])
		twinWritten, twinDone := b.codePortable(second, data, starts, b.distances[:])
		if !slices.Equal(flags, twins) || done != twinDone || !bytes.Equal(first[:written], second[:twinWritten]) {
			t.Fatalf("case %d: the kernels differ", i)
		}
	}
	if coded > raw*3/4 {
		t.Errorf("%d bytes became %d", raw, coded)
	}
}

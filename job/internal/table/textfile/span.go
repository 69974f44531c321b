package textfile

import "iter"

// Span is the records of a file that start in [From, To). A file that is read whole has one span, whose From is
// where its first record is.
type Span struct {
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	Guess bool  `json:"guess,omitempty"` // From is any byte, and not known to start a record
}

// Spans cuts a file whose first record is at start into spans of about size bytes. It yields the stored bytes that each
// stands for too.
func Spans(start, end, size int64) iter.Seq2[Span, int64] {
	return func(yield func(Span, int64) bool) {
		if end <= start {
			return
		}
		// Equal parts leave no small one at the end.
		for from, counted, left := start, int64(0), (end-start-1)/size+1; left > 0; left-- {
			to := from + (end-from)/left
			if !yield(Span{From: from, To: to, Guess: from > start}, to-counted) {
				return
			}
			from, counted = to, to
		}
	}
}

// A table's types come from sampleSize bytes of at most sampledFiles files, and the first rows of the others.
const (
	sampleSize   = 2 << 20
	sampledFiles = 8
	// SamplePlaces is how many stretches after a file's head are sampled. The last is the end of the file.
	SamplePlaces = 8
)

// SampleSize returns how many bytes to sample of one of a table's files, or 0 for just its first rows.
func SampleSize(index, files int) int {
	if stride := (files + sampledFiles - 1) / sampledFiles; index%stride != 0 {
		return 0
	}
	return sampleSize / min(files, sampledFiles)
}

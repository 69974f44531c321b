package csv

import "github.com/tenon/tenon/job/internal/table/textfile"

// examinedValues is how many of a sampled column's values are matched against the spellings of dates and amounts.
const examinedValues = 256

// sample gathers evidence from the head of the file and, as a late widening repeats the job, from other places too.
func (in *inspector) sample(size int) error {
	head := &in.head
	head.Profiles, in.examined = make([]Profile, head.Layout.Width), fewRows
	if size > 0 {
		in.examined = examinedValues
	}
	spread := head.Layout.Splittable() && in.source.Size > int64(size) && size > 0
	headBytes := int64(size)
	if spread {
		headBytes /= 2
	}
	whole, err := in.sampleHead(headBytes)
	if err != nil {
		return err
	}
	total := in.source.Size - head.Layout.Start
	switch {
	case whole:
		total = in.sampledBytes
	case head.Layout.Compression != "":
		total = in.stream.TextSize(in.feed.offset + int64(len(in.feed.buffer)))
	case spread:
		from, length := in.feed.position(), int64(size/2/textfile.SamplePlaces)
		for place := range int64(textfile.SamplePlaces) {
			at := from + (in.source.Size-from)*(place+1)/textfile.SamplePlaces - length
			if err := in.samplePlace(max(at, from), length); err != nil {
				return err
			}
		}
	}
	if in.endsInTotals && (whole || spread) {
		head.Oddities |= totalsRow
	}
	scale := float64(total) / float64(max(in.sampledBytes, 1))
	head.Rows = int64(float64(in.sampledRows) * scale)
	for i := range head.Profiles {
		p := &head.Profiles[i]
		p.Bytes = int64(float64(p.Bytes) * scale)
		if p.backslashN && p.Evidence&seenText != 0 && in.options.Nulls == nil && head.Oddities&escapesIgnored == 0 {
			head.Oddities |= backslashNAsText
		}
	}
	return nil
}

// sampleHead reports whether it reached the end of the file.
func (in *inspector) sampleHead(size int64) (bool, error) {
	for {
		ok, err := in.feed.next(&in.index)
		if isUnbounded(err) {
			return false, nil // the scan will tell the line
		}
		if !ok {
			return true, err
		}
		if size == 0 && len(in.records) > firstRows {
			in.cutAt(int64(in.start(in.records[firstRows])))
		}
		in.sampleRecords()
		in.feed.consume(in.end)
		if in.sampledBytes >= size {
			return in.feed.ended && len(in.feed.lines()) == 0, nil
		}
	}
}

// samplePlace guesses where records start, so it trusts them only as long as nothing looks wrong.
func (in *inspector) samplePlace(at, length int64) error {
	text := make([]byte, min(length, in.source.Size-at))
	if err := in.source.ReadFull(text, at); err != nil {
		return err
	}
	for len(text) > 0 && !isLineEnd(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	if len(text) == 0 {
		return nil
	}
	for ended := false; !ended && len(text) > 0; {
		length := firstLine(text)
		ended, text = in.layout.endsRecord(text[:length]), text[length:]
	}
	for text = text[in.guessStart(text):]; ; text = text[in.end:] {
		in.scan(text, 1, false)
		if len(in.records) == 0 || in.suspicion(in.records) > 0 {
			return nil
		}
		in.sampleRecords()
	}
}

func (in *inspector) sampleRecords() {
	head := &in.head
	text := in.data[:in.end]
	in.sampledBytes += int64(len(text))
	head.Layout.Multiline = head.Layout.Multiline || in.hasQuotes && countLines(text) > int64(len(in.records))
	in.layout.Multiline = head.Layout.Multiline
	in.noticeRows()
	validText := textfile.FirstInvalid(text, head.Layout.Transcoded) < 0
	for _, row := range in.records {
		if isData, _ := in.classify(row); !isData || in.flaw(row, validText) != "" {
			continue
		}
		in.sampledRows++
		for field := range min(int(row.fields), head.Layout.Width) {
			raw, p := in.raw(row, field), &head.Profiles[field]
			p.Bytes += int64(len(raw))
			switch {
			case p.isSettled(in.examined):
			case p.Evidence&seenInteger != 0 && len(raw) <= textfile.SureDigits && isInteger(raw):
				p.numbers++
			default:
				class := in.evidence(row, field)
				value, _ := in.value(row, field)
				p.add(trimSpaces(value), class, in.examined)
			}
		}
	}
}

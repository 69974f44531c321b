package jsonl

import (
	"bytes"
	"fmt"

	"github.com/tenon/tenon/job/internal/jsontext"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// skipGap passes what may stand between records: white space, commas, and the byte-order marks of joined files.
func skipGap(data []byte, at int) int {
	for {
		switch at = jsontext.SkipSpace(data, at); {
		case jsontext.Peek(data, at) == ',':
			at++
		case bytes.HasPrefix(data[at:], []byte(textfile.ByteOrderMark)):
			at += len(textfile.ByteOrderMark)
		default:
			return at
		}
	}
}

// afterRecord returns where a line goes on after a record, and whether that is at its end or at another record.
func afterRecord(line []byte, end int) (next int, ok bool) {
	next = skipGap(line, end)
	return next, next == len(line) || line[next] == '{'
}

// checkRecord says what is wrong with the form of the record that some text starts with. A fault spoils the whole text.
func checkRecord(line []byte) (next int, reason string) {
	end, ok := jsontext.Skip(line, 0, 0)
	if line[0] != '{' {
		return len(line), fmt.Sprintf("a record must be a JSON object, but starts with %q", textfile.Excerpt(line, 20))
	}
	if ok {
		end, ok = afterRecord(line, end)
	}
	if !ok {
		return len(line), explainSyntax(line, end)
	}
	return end, ""
}

// checkEncoding says why some text is not valid, if it isn't.
func checkEncoding(line []byte, p textfile.Packing) (reason string) {
	if at := textfile.FirstInvalid(line, p.Transcoded); at >= 0 {
		return fmt.Sprintf("byte %d of the record is not valid text: %s", at+1, textfile.EncodingRemedy)
	}
	return ""
}

// explainSyntax describes the fault at a position of a record.
func explainSyntax(record []byte, at int) string {
	if at == len(record) {
		return "the record ends too early: it may be cut off, or go on in the next line"
	}
	if c := record[at]; c == '{' || c == '[' {
		if before, _ := jsontext.Skip(record, 0, -1); before > at {
			return fmt.Sprintf("the record is nested deeper than the limit of %d", jsontext.MaxDepth)
		}
	}
	return fmt.Sprintf("the record is not valid JSON at its byte %d, %q", at+1, textfile.Excerpt(record[at:], 20))
}

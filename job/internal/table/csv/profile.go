package csv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/lazy"
	"github.com/tenon/tenon/job/internal/table/textfile"
)

// Profile is what a sample shows of one column.
type Profile struct {
	Evidence Evidence
	Bytes    int64 // of its text

	// How many values are, or look like, each of these. Words for a missing value count as none.
	numbers, moments, words int
	examined                int // the values of text that were looked at closely

	// Examples.
	first   string   // of the moments
	moment  string   // of those that fit the fewest formats, the longest
	formats []string // that read it
	amount  string   // a number with separators or a unit
	word    string
	zone    string

	unparsed     bool // a moment is in a spelling that needs a format
	unsortable   bool // the order of the moments' text is not theirs
	leadingZeros bool
	backslashN   bool
}

var (
	missingWord = lazy.Regexp(`(?i)^(#?n/?a|nan|nat|nil|none|null|missing|unknown|\\n|[-.?*]+|0000-00-00.*)$`)
	amount      = lazy.Regexp(`^[-(]?(?:[$€£¥] ?)?-?\d{1,3}(?:\d*|(?:[,.' ]\d{3})+)` +
		`(?:[.,]\d+)?(?: ?[%€])?[-)]?$`)
	sortable   = lazy.Regexp(`^(?:\d{4}\D?\d\d\D?\d\d(?:$|\D?\d\d)|\d\d:)[^Mm]*$`)
	zoneSuffix = lazy.Regexp(`:\d\d(?:[.,]\d+)? ?([A-Z]+|[+-][\d:]+)$`)
)

// isSettled reports whether more values can't change what the profile says. limit bounds the costly part of add.
func (p *Profile) isSettled(limit int) bool {
	const fewWords = 8
	return p.Evidence&seenText != 0 && (p.examined >= limit || p.words >= fewWords+p.numbers+p.moments)
}

// add takes a value without spaces around it, and its class.
func (p *Profile) add(value []byte, class Evidence, limit int) {
	novel := class&^p.Evidence != 0
	p.Evidence |= class
	switch {
	case class == 0, class == seenBoolean:
	case class == seenBlank:
		p.backslashN = p.backslashN || string(value) == backslashN
	case class == seenText:
		p.examined++
		p.addText(value)
	case class&(calendars|seenTime) != 0:
		p.moments++
		if novel || p.moments <= limit {
			p.noteSpelling(value)
		}
		if novel && class&orders != 0 {
			p.noteMoment(string(value), guessFormats(value))
		}
	default:
		p.numbers++
		p.leadingZeros = p.leadingZeros || class == seenCode && (value[0] == '0' || value[0] == '+')
		if class == seenCommaFraction && slices.Contains(value, '.') {
			p.amount = string(value)
		}
	}
}

func (p *Profile) addText(value []byte) {
	if formats := guessFormats(value); formats != nil {
		p.moments, p.unparsed = p.moments+1, true
		p.noteSpelling(value)
		p.noteMoment(string(value), formats)
		return
	}
	if amount().Match(value) {
		p.numbers, p.amount = p.numbers+1, string(value)
		return
	}
	if !missingWord().Match(value) {
		p.words++
	}
	if p.word == "" {
		p.word = textfile.Excerpt(value, 40)
	}
}

func (p *Profile) noteSpelling(value []byte) {
	if p.first == "" {
		p.first = string(value)
	}
	p.unsortable = p.unsortable || !sortable().Match(value)
	if zone := zoneSuffix().FindSubmatch(value); zone != nil {
		p.noteZone(string(zone[1]))
	}
}

func (p *Profile) noteZone(zone string) {
	p.unsortable = p.unsortable || p.zone != "" && zone != "" && zone != p.zone
	p.zone = cmp.Or(p.zone, zone)
}

func (p *Profile) noteMoment(value string, formats []string) {
	better := cmp.Or(len(p.formats)-len(formats), len(value)-len(p.moment)) > 0
	if formats != nil && (p.formats == nil || better) {
		p.moment, p.formats = value, formats
	}
}

// Merge adds the profile of the same column in another file.
func (p *Profile) Merge(other Profile) {
	p.Evidence, p.Bytes = p.Evidence|other.Evidence, p.Bytes+other.Bytes
	p.numbers, p.moments, p.words = p.numbers+other.numbers, p.moments+other.moments, p.words+other.words
	p.first, p.amount, p.word = cmp.Or(p.first, other.first), cmp.Or(p.amount, other.amount), cmp.Or(p.word, other.word)
	p.unparsed, p.unsortable = p.unparsed || other.unparsed, p.unsortable || other.unsortable
	p.leadingZeros = p.leadingZeros || other.leadingZeros
	p.noteMoment(other.moment, other.formats)
	p.noteZone(other.zone)
}

// Ambiguity says why the values can't be read as their evidence's type without a setting, or is empty.
func (p *Profile) Ambiguity() string {
	const grouped = "set `decimal: \",\"` and make it DOUBLE in `types`"
	switch e := p.Evidence; {
	case !e.isAmbiguous():
		return ""
	case e&seenCommaFraction != 0 && (p.amount != "" || e&seenThousands != 0):
		return "has numbers like 1.234,5: if that comma is a decimal mark, " + grouped
	case e&seenCommaFraction != 0:
		return "has numbers like 12,5: set `decimal: \",\"` if that comma is a decimal mark"
	case e&seenThousands != 0:
		return "has numbers like 1.200: if that point separates thousands, " + grouped +
			"; if not, set `decimal: \".\"`"
	}
	return fmt.Sprintf("has dates like %q, which could be day-first or month-first: %s", p.moment, p.formatAdvice())
}

func (p *Profile) formatAdvice() string {
	if p.formats == nil {
		return "set `dateFormat` or `timestampFormat`"
	}
	return adviseFormat(p.formats)
}

// Spelling says how a column's text relates to its values.
func (p *Profile) Spelling() column.Spelling {
	s := column.Spelling{HasNullWords: p.Evidence&seenBlank != 0}
	if p.words+p.numbers == 0 && p.Evidence&seenBoolean == 0 {
		s.Example, s.Unsortable = p.first, p.unsortable
	}
	switch {
	case p.Evidence.Type().Kind != column.Text:
	case p.moments > p.numbers+p.words:
		s.Lookalike = p.describeMoments()
	case p.numbers > p.moments+p.words && !p.leadingZeros && p.Evidence&^seenBlank != seenNonFinite:
		s.Lookalike = p.describeNumbers()
	}
	return s
}

func (p *Profile) describeMoments() string {
	const both = seenDayFirst | seenMonthFirst
	switch e := p.Evidence; {
	case e&both == both:
		return "has both day-first and month-first dates: convert them with strptime"
	case p.unparsed, e&orders == seenEitherFirst:
		advice := p.formatAdvice()
		if p.word != "" {
			advice += fmt.Sprintf(", and list %q in `nulls`", p.word)
		}
		return fmt.Sprintf("has dates like %q: %s", p.moment, advice)
	case p.word != "":
		return fmt.Sprintf("has %q among its dates or times: if that means NULL, list it in `nulls`", p.word)
	case e&calendars == seenZoned:
		return "has timestamps with a zone and nanoseconds: make it TIMESTAMPTZ in `types`, which keeps microseconds"
	case e&seenZoned != 0:
		return "has timestamps with a zone and without: if those are in UTC, make it TIMESTAMPTZ in `types`"
	case e&(seenTime|integers|floats) != 0:
		return "has dates, times or numbers mixed: convert them with TRY_CAST"
	}
	return "has dates beyond the range of TIMESTAMP_NS: make it TIMESTAMP in `types`, which keeps microseconds"
}

func (p *Profile) describeNumbers() string {
	switch {
	case p.amount != "":
		return fmt.Sprintf("has numbers like %q: convert them with replace and CAST", p.amount)
	case p.word != "":
		return fmt.Sprintf("has %q among its numbers: if that means NULL, list it in `nulls`", p.word)
	}
	return "has numbers that neither BIGINT nor DOUBLE keeps as they are: make it a DECIMAL in `types`"
}

package expr

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/tenon/tenon/job/internal/text"
)

// difference is one row's outcome, or else the result's type, here and in DuckDB. A refusal has the empty type.
type difference struct {
	trial, inputs string
	typ           string // empty if got and want are the types
	got, want     string
}

// deliberate lists the differences that docs/functions.md states, then those where DuckDB 1.5.1 is at fault. Each
// pattern is matched against "trial of inputs: got, want".
var deliberate = []struct {
	reason  string
	pattern *regexp.Regexp
}{
	{"refused before any row", regexp.MustCompile(`: , error$|^TRY_CAST\((DOUBLE|DECIMAL\(15,2\)) AS (DATE|TIME|INTERVAL|BLOB).*: , `)},
	{"text against a number", regexp.MustCompile(`^(VARCHAR = ` + aNumber + `|` + aNumber + ` = VARCHAR|"nullif"\((` + aNumber + `, VARCHAR|VARCHAR, ` + aNumber + `)\)) of : , `)},
	{"nanoseconds against a zone", regexp.MustCompile(`^(TIMESTAMP_NS = TIMESTAMPTZ|TIMESTAMPTZ = TIMESTAMP_NS) of : , `)},
	{"38 digits", regexp.MustCompile(`: error, '-?1\d{38}'$`)},
	{"HUGEINT is a decimal", regexp.MustCompile(`^"(floor|ceil|ceiling)"\(HUGEINT\)`)},
	{"no wrapping", regexp.MustCompile(`^-U.*: error, |^"round".*INT.*: (error|'-?9223372036854775800'), '|^DATE [-+] INTEGER.*: error, '5877642|^INTEGER \+ DATE.*: error, '5877642`)},
	{"no rounding to a common type", regexp.MustCompile(`^coalesce\((DECIMAL\(25,4\), DECIMAL\(38,20\)|DECIMAL\(38,20\), DECIMAL\(25,4\))\)`)},
	{"a string is read as a numeral", regexp.MustCompile(`^(DECIMAL\S+ \+ '2' |\S+ [+*] '2' of : \S+, $)`)},
	{"NULL keeps a type", regexp.MustCompile(`NULL.* of : \w[^']*, (NULL)?$`)},
	{"more is accepted", regexp.MustCompile(`'1 day'.* of : \w.*, $|^(TIMESTAMP_NS - TIMESTAMPTZ|TIMESTAMPTZ - TIMESTAMP_NS) of : INTERVAL, $|^CAST\(TIMESTAMPTZ AS TIME(STAMP_NS)?\).*, error$`)},
	{"a bare number is seconds", regexp.MustCompile(`VARCHAR AS INTERVAL\) of '-?\d+' : '[-\d:]+', (error|NULL)$|^(INTERVAL = VARCHAR|VARCHAR = INTERVAL) of .*'1' .*: ('false'|NULL), error$`)},
	{"no needless overflow", regexp.MustCompile(`(%|"mod").* '-1' : '0', error$|\(1\.0\).* '9{38}' : '(true|false)', error$`)},
	{"one NaN", regexp.MustCompile(`: 'nan', '-nan'$`)},
	{"an invalid pattern fails", regexp.MustCompile(`^"regexp_extract".* '\(' : error, ''$`)},
	{"either of two equal values", regexp.MustCompile(`^"(greatest|least)".*: ('-0\.0', '0\.0'|'1 month', '30 days'|'30 days', '1 month')$`)},

	{"DuckDB's fault", regexp.MustCompile(strings.Join([]string{
		`AS DECIMAL\(3,3\)\) of ('1e-400' : '.000'|'-0.50+' : '-.500'|'true' : error)`,
		`AS TIME\) of 'epoch'`,
		`^"date_diff"\('quarter'.*\(BC\)`,
		`^"(round|trunc)".*\(-\d+\)\) of NULL : NULL, '0'$`,
		`^"round".* '(-?inf|nan)' .*: '(-?inf|nan)', '0.0'$`,
		`^"trunc"\((U?BIGINT|HUGEINT), \(-19\)\).*, '0'$`,
		`^"(greatest|least)"\(INTERVAL.*('2147483647 days'|'1 month -1 day')`,
		`^TIMESTAMP(TZ)? - TIMESTAMP(TZ)? .*'294247-.*57.211', .*57.212'$`,
	}, "|"))},
}

const aNumber = `(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\))`

var transcendental = regexp.MustCompile(`^"(pow|power|exp|ln|log10)"`)

// reason returns "" for a difference that is a bug.
func (d difference) reason() string {
	summary := fmt.Sprintf("%s of %s: %s, %s", d.trial, d.inputs, d.got, d.want)
	for _, known := range deliberate {
		if known.pattern.MatchString(summary) {
			return known.reason
		}
	}
	got, isNumber := text.ParseFloat([]byte(strings.Trim(d.got, "'")), 64)
	want, wantsNumber := text.ParseFloat([]byte(strings.Trim(d.want, "'")), 64)
	switch {
	case !isNumber || !wantsNumber || got == want:
	case d.typ == "FLOAT" && float32(got) == float32(want):
		return "the shortest spelling of a FLOAT"
	case transcendental.MatchString(d.trial) && math.Abs(got/want-1) < 1e-14:
		return "last digits of a transcendental function"
	}
	return ""
}

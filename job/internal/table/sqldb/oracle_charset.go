package sqldb

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	ora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/converters"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/lazy"
)

// go-ora converts text itself, and writes another character for one that the set lacks. It sends SQL and plain strings
// in the database's set, and only its own types NVarChar and NClob in the national one.

// Oracle's numbers for the sets that have all of Unicode.
const (
	al32UTF8  = 873
	al16UTF16 = 2000
)

// oracleCharset is one of a database's two character sets.
type oracleCharset struct {
	name string
	id   int
}

func oracleCharsets(ctx context.Context, s *session) (database, national oracleCharset, err error) {
	rows, err := s.query(ctx, `SELECT "VALUE", NLS_CHARSET_ID("VALUE") FROM NLS_DATABASE_PARAMETERS
		WHERE PARAMETER IN ('NLS_CHARACTERSET', 'NLS_NCHAR_CHARACTERSET') ORDER BY PARAMETER`)
	if err != nil {
		return database, national, fmt.Errorf("look up the character sets: %w", err)
	}
	if len(rows) != 2 {
		return database, national, fault.Invalidf("NLS_DATABASE_PARAMETERS doesn't name the character sets")
	}
	database.name, national.name = rows[0][0], rows[1][0]
	database.id, _ = strconv.Atoi(rows[0][1])
	national.id, _ = strconv.Atoi(rows[1][1])
	return database, national, nil
}

// clientCharset returns the set that the URL has the driver use for SQL and for what it reads, or else the database's.
func clientCharset(s *session, database oracleCharset) oracleCharset {
	config, err := ora.ParseConfig(oracleURL(s.url))
	if err != nil || config.CharsetID == 0 || config.CharsetID == database.id {
		return database
	}
	return oracleCharset{database.name + " with the URL's charset", config.CharsetID}
}

// roundTrip returns a test of whether text that the driver writes in one set is the same when it is read in another.
func roundTrip(written, read int) func(text string) bool {
	encoder, decoder := converters.NewStringConverter(written), converters.NewStringConverter(read)
	// Oracle's other sets spell these as two surrogates, if at all, but the driver sends UTF-8's four bytes.
	hasAllPlanes := written == al32UTF8 || written == al16UTF16
	return func(text string) bool {
		if !hasAllPlanes && strings.ContainsFunc(text, func(r rune) bool { return utf16.RuneLen(r) > 1 }) {
			return false
		}
		return encoder != nil && decoder != nil && decoder.Decode(encoder.Encode(text)) == text
	}
}

func isNational(c Column) bool {
	name := parseDeclaration(c.Declared).name
	return name == "nchar" || name == "nvarchar2" || name == "nclob"
}

func (oracle) charsets(ctx context.Context, s *session, columns []Column) ([]*charset, error) {
	database, national, err := oracleCharsets(ctx, s)
	if err != nil {
		return nil, err
	}
	limited := func(written, read oracleCharset, remedy string) *charset {
		if written == read && (written.id == al32UTF8 || written.id == al16UTF16) {
			return nil
		}
		keeps := roundTrip(written.id, read.id)
		return &charset{name: read.name, remedy: remedy, keeps: func(_ context.Context, text string) (bool, error) {
			return keeps(text), nil
		}}
	}
	ofPlain := limited(database, clientCharset(s, database),
		"create the table yourself, with that column as NVARCHAR2 or NCLOB")
	ofNational := limited(national, national, "write to a database whose national set is AL16UTF16")
	sets := make([]*charset, len(columns))
	for i, c := range columns {
		switch {
		case isNational(c):
			sets[i] = ofNational
		case c.Type.Kind == column.Text:
			sets[i] = ofPlain
		}
	}
	return sets, nil
}

var oracleToken = lazy.Regexp(`(?s)--[^\n]*|/\*.*?\*/|"[^"]*"|(?i:n)?(?:'[^']*')+|` +
	`(?i:n?q)'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|!.*?!|#.*?#|\|.*?\|)'|[\w$#[:^ascii:]]+`)

func (oracle) checkText(ctx context.Context, s *session, text string) error {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		return nil
	}
	database, _, err := oracleCharsets(ctx, s)
	if err != nil {
		return err
	}
	set := clientCharset(s, database)
	keeps := roundTrip(set.id, set.id)
	for _, token := range oracleToken().FindAllString(text, -1) {
		switch {
		case strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") || keeps(token):
		case strings.HasSuffix(token, "'"):
			return fault.Invalidf("SQL is sent in the character set %s, which can't hold %.80s; write %s in its place",
				set.name, token, unistr(token))
		default:
			return fault.Invalidf("the character set %s can't hold the name %s; choose another", set.name, token)
		}
	}
	return nil
}

// unistr spells a literal in ASCII.
func unistr(literal string) string {
	prefix, text, _ := strings.Cut(literal[:len(literal)-1], "'")
	if strings.ContainsAny(prefix, "qQ") { // q'[...]'
		text = strings.ReplaceAll(text[1:len(text)-1], "'", "''")
	}
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit > '~' || unit < ' ' || unit == '\\' {
			fmt.Fprintf(&b, `\%04X`, unit)
		} else {
			b.WriteByte(byte(unit))
		}
	}
	return "UNISTR('" + b.String() + "')"
}

package sqldb

import (
	"strconv"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/lazy"
)

// Column is a column in a database, and the values that it holds without changing them.
type Column struct {
	Name     string      `json:"name"`
	Declared string      `json:"declared"` // its type, in the database's SQL
	Type     column.Type `json:"type"`     // Null if each value has a type of its own

	Wide    bool  `json:"wide,omitempty"`    // it has room for over 38 digits; Type has its scale, or else 38
	Length  int   `json:"length,omitempty"`  // the most characters, if above 0
	Step    int64 `json:"step,omitempty"`    // if above 1, a time is kept only to multiples of this
	Finite  bool  `json:"finite,omitempty"`  // it has no NaN or infinity, and no year outside 1 to 9999
	Inexact bool  `json:"inexact,omitempty"` // it keeps a decimal as a 64-bit integer or float
	Opaque  bool  `json:"opaque,omitempty"`  // its values are read as Type, but don't compare as those of Type do

	Cast      string `json:"cast,omitempty"`      // the type that staged values must be cast to, if any
	Required  bool   `json:"required,omitempty"`  // it is NOT NULL and has no default
	Unindexed bool   `json:"unindexed,omitempty"` // so a join would read the whole table for each row
	Refusal   string `json:"refusal,omitempty"`   // why it can't be written, if it can't
}

// declaration is a type in a database's SQL, such as "numeric(9, 2)".
type declaration struct {
	name        string // in lower case, without what was in brackets
	sized       bool
	size, scale int
}

var brackets = lazy.Regexp(`(?s)\((?:\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\)|.*\))`)

func parseDeclaration(text string) (d declaration) {
	if found := brackets().FindStringSubmatch(text); found != nil && found[1] != "" {
		d.sized = true
		d.size, _ = strconv.Atoi(found[1])
		d.scale, _ = strconv.Atoi(found[2])
	}
	d.name = strings.Join(strings.Fields(strings.ToLower(brackets().ReplaceAllString(text, " "))), " ")
	return d
}

// declared describes a column by the text of its type.
func declared(d dialect, name, text string) Column {
	c := d.describe(parseDeclaration(text))
	c.Name, c.Declared = name, text
	return c
}

// decimalColumn describes NUMERIC, with or without its sizes.
func decimalColumn(d declaration) Column {
	const most = column.MaxPrecision
	switch {
	case !d.sized:
		return Column{Type: column.DecimalType(most, most), Wide: true}
	case d.scale < 0:
		return Column{Type: column.DecimalType(most, 0), Refusal: "its negative scale would round values"}
	case d.size > most || d.scale > most:
		return Column{Type: column.DecimalType(most, min(d.scale, most)), Wide: true}
	}
	return Column{Type: column.DecimalType(max(d.size, d.scale, 1), d.scale)}
}

// clockColumn describes a time or timestamp that keeps so many digits of a second.
func clockColumn(kind column.Kind, digits int) Column {
	finest := 6
	if kind == column.TimestampNS {
		finest = 9
	}
	return Column{Type: kind.Type(), Step: int64(column.PowerOfTen(max(finest-digits, 0)).Lo)}
}

// sizeOr returns the declared size, or else a default.
func (d declaration) sizeOr(fallback int) int {
	if d.sized {
		return d.size
	}
	return fallback
}

func isTimestamp(k column.Kind) bool {
	return k == column.Timestamp || k == column.TimestampNS || k == column.TimestampTZ
}

func isDated(k column.Kind) bool { return k == column.Date || isTimestamp(k) }

func isExact(k column.Kind) bool { return k.IsInteger() || k == column.Decimal }

func namesOf(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// quoted returns the columns' names as SQL.
func (s *session) quoted(columns []Column) []string {
	names := namesOf(columns)
	for i, name := range names {
		names[i] = s.quote(name)
	}
	return names
}

// definitions returns the columns as CREATE TABLE lists them.
func (s *session) definitions(columns []Column) string {
	definitions := s.quoted(columns)
	for i, c := range columns {
		definitions[i] += " " + c.Declared
	}
	return strings.Join(definitions, ", ")
}

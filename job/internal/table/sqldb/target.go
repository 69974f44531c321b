package sqldb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

// The modes of a Target.
const (
	modeError     = "error"
	modeOverwrite = "overwrite"
	modeUpsert    = "upsert"
)

// Target is a table to write.
type Target struct {
	Table       string         `json:"table"`
	Mode        string         `json:"mode,omitempty"` // error (the default), append, overwrite or upsert
	Key         []string       `json:"key,omitempty"`
	Connections int            `json:"connections,omitempty"`
	Fields      []column.Field `json:"fields"`

	// Resolve sets the rest.
	Writers  int       `json:"writers"` // the most Writers at once
	Warnings []string  `json:"warnings,omitempty"`
	Name     tableName `json:"name"`
	Absent   bool      `json:"absent,omitempty"` // it is yet to be created
	Columns  []Column  `json:"columns"`          // for each field
}

// Resolve makes every check that can come before the work, and changes nothing.
func (t Target) Resolve(ctx context.Context, url string) (Target, error) {
	s, err := connect(ctx, url, toManage)
	if err != nil {
		return t, err
	}
	defer s.close()
	if err := t.resolve(ctx, s); err != nil {
		return t, fmt.Errorf("output table %s: %w", t.Table, err)
	}
	return t, nil
}

func (t *Target) resolve(ctx context.Context, s *session) error {
	t.Mode, t.Writers, t.Warnings = cmp.Or(t.Mode, modeError), cmp.Or(t.Connections, defaultConnections), nil
	if s.traits().singleWriter {
		t.Writers = 1
	}
	if err := t.checkFields(); err != nil {
		return err
	}
	existing, err := t.locate(ctx, s)
	if err != nil {
		return err
	}
	if _, err := s.columns(ctx, s, ledgerOf(s, t.Name).table); err != nil {
		return err
	}
	t.Absent = len(existing) == 0
	if t.Absent {
		t.Columns, err = t.newColumns(ctx, s)
		if err == nil {
			err = t.checkNewTable(ctx, s)
		}
	} else {
		t.Columns, err = t.match(s, existing)
		if err == nil {
			err = t.checkMode(ctx, s)
		}
	}
	if s.traits().emptyIsNull &&
		slices.ContainsFunc(t.Fields, func(f column.Field) bool { return f.Type.Width() == 0 }) {
		t.Warnings = append(t.Warnings, "this database stores empty text and empty BLOBs as NULL")
	}
	if err == nil && t.Mode == modeUpsert &&
		!slices.ContainsFunc(t.keyFields(), func(i int) bool { return !t.Columns[i].Unindexed }) {
		t.Warnings = append(t.Warnings, fmt.Sprintf("the table has no index on (%s), "+
			"so the upsert may read all of it for each new row; create one", strings.Join(t.Key, ", ")))
	}
	return err
}

func (t *Target) fieldNames() []string {
	names := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		names[i] = field.Name
	}
	return names
}

// keyFields returns the positions of the key's fields.
func (t *Target) keyFields() []int {
	fields := make([]int, len(t.Key))
	for i, name := range t.Key {
		fields[i] = findName(t.fieldNames(), name)
	}
	return fields
}

func (t *Target) checkFields() error {
	names := t.fieldNames()
	for i, field := range t.Fields {
		if findName(names[:i], field.Name) >= 0 {
			return fault.Invalidf("the query has two columns named %q; give one another name with AS", field.Name)
		}
	}
	keys := t.keyFields()
	for i, field := range keys {
		if field < 0 {
			return fault.Invalidf("key names %q, which the query doesn't return%s",
				t.Key[i], fault.Suggest(t.Key[i], names))
		}
		if slices.Contains(keys[:i], field) {
			return fault.Invalidf("key names %q twice", t.Key[i])
		}
	}
	return nil
}

// locate sets Name, and returns the table's columns if it exists.
func (t *Target) locate(ctx context.Context, s *session) ([]Column, error) {
	names, err := s.spellings(t.Table)
	if err != nil {
		return nil, err
	}
	t.Name = names[0]
	if strings.EqualFold(t.Name.Table, ledgerTable) {
		return nil, fault.Invalidf("tenon keeps its record of runs under that name; choose another")
	}
	if err := s.checkText(ctx, s, s.name(t.Name)); err != nil {
		return nil, err
	}
	for _, name := range names {
		if columns, err := s.columns(ctx, s, name); err != nil || len(columns) > 0 {
			t.Name = name
			return columns, err
		}
	}
	return nil, nil
}

// newColumns returns the columns of a new table.
func (t *Target) newColumns(ctx context.Context, s *session) (columns []Column, err error) {
	for i, field := range t.Fields {
		name, keyColumns := field.Name, 0
		if s.traits().foldsColumns {
			name = s.foldWord(name)
		}
		if err := s.checkLength(name); err != nil {
			return nil, err
		}
		if slices.Contains(t.keyFields(), i) {
			keyColumns = len(t.Key)
		}
		columns = append(columns, withSendType(s, declared(s.dialect, name, s.declare(field.Type, keyColumns)),
			field.Type))
	}
	return columns, s.checkText(ctx, s, s.definitions(columns))
}

// body returns what follows a new table's name in CREATE TABLE.
func (t *Target) body(ctx context.Context, s *session) (_ string, err error) {
	var key string
	if len(t.Key) == 0 {
		key, err = s.addedKey(ctx, s)
	} else {
		var names []string
		for _, field := range t.keyFields() {
			names = append(names, s.quote(t.Columns[field].Name))
		}
		key = "PRIMARY KEY (" + strings.Join(names, ", ") + ")"
	}
	return " (" + strings.TrimSuffix(s.definitions(t.Columns)+", "+key, ", ") + ")" + s.traits().tableOptions, err
}

func (t *Target) checkNewTable(ctx context.Context, s *session) error {
	body, err := t.body(ctx, s)
	if err != nil {
		return err
	}
	return s.checkCreation(ctx, s, t.Name, t.Columns, body)
}

// match returns the column of an existing table for each field.
func (t *Target) match(s *session, existing []Column) (columns []Column, err error) {
	names := namesOf(existing)
	for _, field := range t.Fields {
		i := findName(names, field.Name)
		if i < 0 {
			return nil, fault.Invalidf("it has no column %q%s", field.Name, fault.Suggest(field.Name, names))
		}
		c := withSendType(s, existing[i], field.Type)
		if c.Refusal != "" {
			return nil, fault.Invalidf("column %q can't be written, as %s; %s",
				c.Name, c.Refusal, t.unwritableAdvice(c))
		}
		if !converts(field.Type.Kind, c.Type.Kind) {
			return nil, fault.Invalidf("column %q is %s, but the query gives it %s; "+
				"have the query compute a %s, or change the column's type", c.Name, c.Declared, field.Type, c.Type)
		}
		columns = append(columns, c)
	}
	for _, c := range existing {
		// An upsert that only updates rows needs no value for it.
		if c.Required && t.Mode != modeUpsert && !slices.Contains(namesOf(columns), c.Name) {
			return nil, fault.Invalidf("column %q is NOT NULL and has no default, but the query doesn't return it; "+
				"add it to the query, or give it a default", c.Name)
		}
	}
	return columns, nil
}

// unwritableAdvice suggests leaving a column out only if the job can do without it.
func (t *Target) unwritableAdvice(c Column) string {
	switch {
	case findName(t.Key, c.Name) >= 0 && c.Refusal == generatedColumn:
		return "leave it out of the query, and choose another key"
	case findName(t.Key, c.Name) >= 0 || c.Required:
		return "change its type"
	}
	return "leave it out of the query"
}

// withSendType chooses, for a column that takes more than one type, the one to send a field's values in.
func withSendType(s *session, c Column, from column.Type) Column {
	const most = column.MaxPrecision
	switch {
	case c.Type.Kind == column.Null:
		own := s.describe(parseDeclaration(s.declare(from, 0)))
		c.Type, c.Finite = own.Type, own.Finite
	case c.Wide && (isExact(from.Kind) || from.Kind == column.Boolean):
		c.Type = column.DecimalType(most, int(min(c.Type.Scale, from.Scale)))
	case c.Wide && c.Type.Scale == most && (from.Kind.IsFloat() || from.Kind == column.Text):
		c.Type = column.Text.Type()
	case c.Wide:
		c.Type = column.DecimalType(most, min(int(c.Type.Scale), most-wholeDigits))
	case c.Type.Kind == column.TimestampNS && from.Kind != column.TimestampNS:
		c.Type, c.Step = column.Timestamp.Type(), 1
	}
	return c
}

// converts reports whether any value of one kind can be a value of another.
func converts(from, to column.Kind) bool {
	isNumeric := func(k column.Kind) bool { return k.IsNumber() || k == column.Boolean }
	return from == to || from == column.Null || from == column.Text || to == column.Text && from != column.Binary ||
		isNumeric(from) && isNumeric(to) || isDated(from) && isDated(to)
}

// checkMode needs the table to exist.
func (t *Target) checkMode(ctx context.Context, s *session) error {
	if t.Mode == modeOverwrite {
		return t.checkCascades(ctx, s)
	}
	if t.Mode != modeError {
		return nil
	}
	found, err := s.hasRows(ctx, s.name(t.Name))
	if found {
		return fault.Invalidf("it already has rows; set output.mode to append or overwrite, " +
			"or to upsert with output.key")
	}
	return err
}

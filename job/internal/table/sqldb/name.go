package sqldb

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/lazy"
)

// tableName is a table's exact name, without quotes. The schema is empty for the connection's default.
type tableName struct {
	Schema string `json:"schema,omitempty"`
	Table  string `json:"table"`
}

// sibling returns another table in the same schema.
func (n tableName) sibling(table string) tableName { return tableName{n.Schema, table} }

// seenFrom returns the name for a message about another table.
func (n tableName) seenFrom(other tableName) string {
	if n.Schema == other.Schema {
		return n.Table
	}
	return n.Schema + "." + n.Table
}

func (s *session) name(n tableName) string {
	if n.Schema == "" {
		return s.quote(n.Table)
	}
	return s.quote(n.Schema) + "." + s.quote(n.Table)
}

const namePart = `("(?:[^"\x00]|"")+"|` + "`[^`\\x00]+`|[^.\"`\\x00]+)"

var (
	qualifiedName = lazy.Regexp(`^(?:` + namePart + `\.)?` + namePart + `$`)
	plainWord     = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_$#]*$`)
)

// spellings returns the tables that a job's text may mean: first as the database's SQL would read it, then letter
// for letter, if that differs.
func (s *session) spellings(text string) ([]tableName, error) {
	parts := qualifiedName().FindStringSubmatch(text)
	if parts == nil {
		return nil, fault.Invalidf("%q is not a table's name: write table or schema.table. %s",
			text, dottedNameAdvice(text))
	}
	var folded, exact [2]string
	for i, part := range parts[1:] {
		folded[i], exact[i] = s.foldWord(part), part
		if strings.HasPrefix(part, `"`) {
			exact[i] = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
			folded[i] = exact[i]
		} else if strings.HasPrefix(part, "`") {
			exact[i] = strings.Trim(part, "`")
			folded[i] = exact[i]
		}
		if err := s.checkLength(exact[i]); err != nil {
			return nil, err
		}
	}
	return slices.Compact([]tableName{{folded[0], folded[1]}, {exact[0], exact[1]}}), nil
}

// dottedNameAdvice shows two pairs of quotes, since YAML takes one for itself.
func dottedNameAdvice(name string) string {
	quoted := strings.ReplaceAll(standard{}.quote(name), "'", "''")
	return "A part that has a dot or a quote needs quotes, as in table: '" + quoted + "'"
}

// foldWord folds a name that could be written without quotes.
func (s *session) foldWord(name string) string {
	if plainWord().MatchString(name) {
		return s.fold(name)
	}
	return name
}

func (s *session) checkLength(name string) error {
	if longest := s.traits().longestName; longest > 0 && len(name) > longest {
		return fault.Invalidf("the name %q is longer than the %d bytes that this database allows; choose a shorter one",
			name, longest)
	}
	return nil
}

// findName returns the position of a name, in its own letter case or else in any, or -1.
func findName(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

var (
	yamlWord    = lazy.Regexp(`^\pL[\pL\d_]*$`)
	yamlKeyword = lazy.Regexp(`(?i)^(null|true|false)$`)
)

// inYAML returns a name as advice must spell it, to be pasted into a job file.
func inYAML(name string) string {
	if yamlWord().MatchString(name) && !yamlKeyword().MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

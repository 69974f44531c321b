package text

import (
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

const nestedExamples = "INTEGER[], STRUCT(a INTEGER, b VARCHAR) or MAP(VARCHAR, INTEGER)"

// ParseType reads a type's name in any letter case. HUGEINT is DECIMAL(38,0), and VARCHAR's length is ignored.
// Lists, structs and maps may be column.MaxDepth deep.
func ParseType(name string) (column.Type, error) { return parseType(name, 0) }

func parseType(name string, depth int) (column.Type, error) {
	if depth > column.MaxDepth {
		return column.Type{}, fault.Invalidf("a type may have at most %d lists, structs and maps within each other",
			column.MaxDepth)
	}
	name = strings.TrimSpace(name)
	element, isList, err := cutList(name)
	if err != nil {
		return column.Type{}, err
	}
	if isList {
		t, err := parseType(element, depth+1)
		return column.ListOf(t), err
	}
	word, rest, _ := strings.Cut(name, "(")
	if inner, closed := strings.CutSuffix(rest, ")"); closed {
		switch strings.ToLower(strings.TrimSpace(word)) {
		case "struct", "row":
			return parseStruct(splitParts(inner), depth+1)
		case "map":
			return parseMap(splitParts(inner), depth+1)
		}
	}
	return parsePlainType(name)
}

// cutList takes [] or ARRAY off the end of a type's name.
func cutList(name string) (element string, isList bool, err error) {
	if space := strings.LastIndexAny(name, " \t\r\n"); space > 0 && strings.EqualFold(name[space+1:], "array") {
		return name[:space], true, nil
	}
	open := strings.LastIndexByte(name, '[')
	if open <= 0 || !strings.HasSuffix(name, "]") {
		return "", false, nil
	}
	if strings.TrimSpace(name[open+1:len(name)-1]) != "" {
		return "", false, fault.Invalidf("arrays of a fixed size are not supported; write %s[]", name[:open])
	}
	return name[:open], true, nil
}

// splitParts cuts at the commas that are in neither brackets nor quotes. One may follow the last part.
func splitParts(s string) (parts []string) {
	start, open, quoted := 0, 0, false
	for i, c := range s {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(':
			open++
		case c == ')':
			open--
		case c == ',' && open == 0:
			parts, start = append(parts, s[start:i]), i+1
		}
	}
	if len(parts) > 0 && strings.TrimSpace(s[start:]) == "" {
		return parts
	}
	return append(parts, s[start:])
}

func parseMap(parts []string, depth int) (column.Type, error) {
	if len(parts) != 2 {
		return column.Type{}, fault.Invalidf("MAP takes the types of a key and a value, as in MAP(VARCHAR, INTEGER)")
	}
	key, err := parseType(parts[0], depth)
	if err != nil {
		return key, err
	}
	value, err := parseType(parts[1], depth)
	return column.MapOf(key, value), err
}

func parseStruct(parts []string, depth int) (column.Type, error) {
	fields, seen := make([]column.Field, len(parts)), map[string]bool{}
	for i, part := range parts {
		name, typeName := cutFieldName(strings.TrimSpace(part))
		if name == "" || typeName == "" {
			return column.Type{}, fault.Invalidf("a field of a STRUCT is a name and a type, not %q", part)
		}
		if seen[strings.ToLower(name)] {
			return column.Type{}, fault.Invalidf("a STRUCT has the field %q twice", name)
		}
		seen[strings.ToLower(name)] = true
		t, err := parseType(typeName, depth)
		if err != nil {
			return t, err
		}
		fields[i] = column.Field{Name: name, Type: t}
	}
	return column.StructOf(fields...), nil
}

func cutFieldName(part string) (name, rest string) {
	if !strings.HasPrefix(part, `"`) {
		end := max(strings.IndexAny(part, " \t\r\n"), 0)
		return part[:end], part[end:]
	}
	for end := 1; end < len(part); end++ {
		if strings.HasPrefix(part[end:], `""`) {
			end++
		} else if part[end] == '"' {
			return strings.ReplaceAll(part[1:end], `""`, `"`), part[end+1:]
		}
	}
	return "", ""
}

package jobfile

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/fault"
)

var freeForm = reflect.TypeFor[json.RawMessage]()

// Keys returns a struct's keys, by field. Unexported fields have none, and must come last.
func Keys(t reflect.Type) (keys []string) {
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() {
			keys = append(keys, key)
		}
	}
	return keys
}

// field finds the field of a struct that a key names. path is the struct's own.
func (d *Document) field(t reflect.Type, path, key string, at position) (reflect.StructField, error) {
	keys := Keys(t)
	if i := slices.Index(keys, key); i >= 0 {
		return t.Field(i), nil
	}
	if path != "" {
		path = " in " + path
	}
	return reflect.StructField{}, d.errorAt(at, "unknown key %q%s%s", key, path, fault.Suggest(key, keys))
}

// hasShorthand reports whether a URL alone may stand for a value of type t.
func hasShorthand(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.Contains(Keys(t), "url")
}

// spellOut turns the shorthand for a struct into its map.
func (n *node) spellOut() {
	url := *n
	*n = node{kind: mapping, at: url.at, added: url.added, entries: []entry{{"url", url.at, &url}}}
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

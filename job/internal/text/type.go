// Package text turns values into text and back, as DuckDB spells them. The time zone is always UTC.
//
// The parsers accept only text that is wholly a value of their type, so that a reader can infer types with them:
// "1.5" is no integer, and "2020-01-02 10:00" is no date.
package text

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon/tenon/job/internal/column"
	"github.com/tenon/tenon/job/internal/fault"
)

var typeNames = func() map[string]column.Type {
	names := map[string]column.Type{}
	for t, aliases := range map[column.Type]string{
		column.Boolean.Type():     "boolean,bool,logical",
		column.Int8.Type():        "tinyint,int1",
		column.Int16.Type():       "smallint,int2,int16,short",
		column.Int32.Type():       "integer,int,int4,int32,signed",
		column.Int64.Type():       "bigint,int8,int64,long",
		column.Uint8.Type():       "utinyint,uint8",
		column.Uint16.Type():      "usmallint,uint16",
		column.Uint32.Type():      "uinteger,uint32",
		column.Uint64.Type():      "ubigint,uint64",
		column.DecimalType(38, 0): "hugeint,int128",
		column.DecimalType(18, 3): "decimal,numeric,dec",
		column.Float32.Type():     "float,real,float4",
		column.Float64.Type():     "double,double precision,float8",
		column.Text.Type():        "varchar,text,string,char,bpchar,nvarchar,character,character varying",
		column.JSONType():         "json",
		column.Binary.Type():      "blob,bytea,binary,varbinary",
		column.Date.Type():        "date",
		column.Time.Type():        "time,time without time zone",
		column.Timestamp.Type():   "timestamp,datetime,timestamp_us,timestamp without time zone",
		column.TimestampNS.Type(): "timestamp_ns",
		column.TimestampTZ.Type(): "timestamptz,timestamp with time zone",
		column.Interval.Type():    "interval",
	} {
		for alias := range strings.SplitSeq(aliases, ",") {
			names[alias] = t
		}
	}
	return names
}()

var typeWithSize = regexp.MustCompile(`^([a-z ]+?) ?\( ?(\d{1,9}) ?(?:, ?(\d{1,9}) ?)?\)$`)

// otherTypes are DuckDB's, so they are no misspellings.
var otherTypes = []string{
	"uuid", "guid", "bit", "bitstring", "bignum", "varint", "uhugeint", "uint128", "timetz", "time_ns",
	"time with time zone", "timestamp_s", "timestamp_ms", "enum", "union", "variant", "geometry",
}

// parsePlainType reads the name of a type that is not nested.
func parsePlainType(name string) (column.Type, error) {
	plain := strings.ToLower(strings.Join(strings.Fields(name), " "))
	if t, ok := typeNames[plain]; ok {
		return t, nil
	}
	if parts := typeWithSize.FindStringSubmatch(plain); parts != nil {
		size, _ := strconv.Atoi(parts[2])
		scale, _ := strconv.Atoi(parts[3])
		switch t := typeNames[parts[1]]; {
		case t == typeNames["decimal"]:
			if size < 1 || size > column.MaxPrecision || scale > size {
				return column.Type{}, fault.Invalidf("%s needs 1 to %d digits, and a scale no larger than that", name,
					column.MaxPrecision)
			}
			return column.DecimalType(size, scale), nil
		case parts[3] != "":
		case t == column.Text.Type(), t.Kind == column.Timestamp && size > 3 && size <= 6:
			return t, nil
		case t.Kind == column.Timestamp && size > 6 && size <= 9:
			return column.TimestampNS.Type(), nil
		}
	}
	if slices.Contains([]string{"list", "array", "map", "struct", "row"}, plain) {
		return column.Type{}, fault.Invalidf("the type %s needs its parts, as in %s", name, nestedExamples)
	}
	if word, _, _ := strings.Cut(plain, "("); slices.Contains(otherTypes, word) {
		return column.Type{}, fault.Invalidf("the type %s is not supported", name)
	}
	suggestion := fault.Suggest(plain, slices.Collect(maps.Keys(typeNames)))
	return column.Type{}, fault.Invalidf("unknown type %q%s", name, suggestion)
}

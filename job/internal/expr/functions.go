package expr

import (
	"bytes"
	"maps"
	"math"

	"github.com/tenon/tenon/job/internal/column"
)

// functions holds every operator and function. It is filled by init because binders call one another through it.
var functions map[string]function

var aliases = map[string]string{
	"substr": "substring", "len": "length", "char_length": "length", "character_length": "length",
	"lcase": "lower", "ucase": "upper", "instr": "strpos", "prefix": "starts_with", "suffix": "ends_with",
	"ceiling": "ceil", "pow": "power", "datepart": "date_part", "datetrunc": "date_trunc", "datediff": "date_diff",
	"dayofmonth": "day", "weekday": "dayofweek", "weekofyear": "week", "datesub": "date_sub",
	"to_hex": "hex", "from_hex": "unhex", "to_binary": "bin", "to_base64": "base64", "ord": "unicode",
	"editdist3": "levenshtein", "mismatches": "hamming", "position": "strpos", "roundbankers": "round_even",
	"greatest_common_divisor": "gcd", "least_common_multiple": "lcm", "gen_random_uuid": "uuid", "uuidv4": "uuid",

	"list_pack": opList, "array_extract": "list_extract", "list_element": "list_extract", "array_slice": "list_slice",
	"list_cat": "list_concat", "array_concat": "list_concat", "array_cat": "list_concat",
	"array_append": "list_append", "array_push_back": "list_append", "array_prepend": "list_prepend",
	"array_reverse": "list_reverse", "list_has": "list_contains", "array_contains": "list_contains",
	"array_has": "list_contains", "list_indexof": "list_position", "array_position": "list_position",
	"array_indexof": "list_position", "array_sort": "list_sort", "array_reverse_sort": "list_reverse_sort",
	"array_distinct": "list_distinct", "array_unique": "list_unique", "array_has_any": "list_has_any",
	"array_has_all": "list_has_all", "array_intersect": "list_intersect", "list_aggr": opListAggregate,
	"array_aggregate": opListAggregate, "array_aggr": opListAggregate, "list_apply": opTransform, "apply": opTransform,
	"array_transform": opTransform, "array_apply": opTransform, "array_filter": opFilter, "filter": opFilter,
	"element_at": "map_extract", "str_split": "string_split", "string_to_array": "string_split",
	"split": "string_split", "str_split_regex": "string_split_regex", "regexp_split_to_array": "string_split_regex",
	"json_extract_path": "json_extract", "json_extract_path_text": "json_extract_string",
	"json_transform": "from_json", "json_quote": "to_json", "array_to_json": "to_json", "row_to_json": "to_json",
}

func init() {
	functions = map[string]function{
		OpCast:    {syntax: true, kernel: compileCast},
		opTryCast: {syntax: true, kernel: compileCast, total: true},
		OpAnd: {
			syntax: true, least: 1, most: many, bind: bindConnective(OpAnd), special: compileConnective,
			seesNulls: true, total: true,
		},
		OpOr: {
			syntax: true, least: 1, most: many, bind: bindConnective(OpOr), special: compileConnective, seesNulls: true,
			total: true,
		},
		OpNot: {syntax: true, least: 1, most: 1, bind: bindNot, kernel: always(not), total: true},
		OpIsNull: {
			syntax: true, least: 1, most: 1, bind: bindNullTest, kernel: always(nullTest(true)), seesNulls: true,
			total: true,
		},
		OpIsNotNull: {
			syntax: true, least: 1, most: 1, bind: bindNullTest, kernel: always(nullTest(false)), seesNulls: true,
			total: true,
		},
		OpNotDistinct: {
			syntax: true, least: 2, most: 2, bind: bindComparison(OpNotDistinct), kernel: distinctKernel,
			seesNulls: true, total: true,
		},
		opDistinct: {
			syntax: true, least: 2, most: 2, bind: bindComparison(opDistinct), kernel: distinctKernel, seesNulls: true,
			total: true,
		},
		OpIn: {
			syntax: true, least: 2, most: many, bind: bindIn, special: compileIn, seesNulls: true, total: true,
		},
		opInSet: {syntax: true, kernel: inSetKernel, total: true},
		opCase: {
			syntax: true, least: 3, most: many, bind: bindCase, special: compileChoice, seesNulls: true, total: true,
		},
		"+":  {syntax: true, least: 1, most: 2, bind: bindArithmetic("+"), kernel: arithmeticKernel},
		"-":  {syntax: true, least: 1, most: 2, bind: bindArithmetic("-"), kernel: arithmeticKernel},
		"*":  {syntax: true, least: 2, most: 2, bind: bindArithmetic("*"), kernel: arithmeticKernel},
		"/":  {syntax: true, least: 2, most: 2, bind: bindArithmetic("/"), kernel: arithmeticKernel},
		"//": {syntax: true, least: 2, most: 2, bind: bindArithmetic("//"), kernel: arithmeticKernel},
		"%":  {syntax: true, least: 2, most: 2, bind: bindArithmetic("%"), kernel: arithmeticKernel},
		"||": {
			syntax: true, least: 2, most: 2, bind: orOfLists(opJoinLists, bindConcatOperator),
			kernel: always(concatenation(false)),
		},
		"^":     {syntax: true, least: 2, most: 2, bind: sameAs("power")},
		"**":    {syntax: true, least: 2, most: 2, bind: sameAs("power")},
		"^@":    {syntax: true, least: 2, most: 2, bind: sameAs("starts_with")},
		"like":  {syntax: true, least: 2, most: 3, bind: takes(boolean, varchar), kernel: likeKernel},
		"ilike": {syntax: true, least: 2, most: 3, bind: takes(boolean, varchar), kernel: likeKernel},

		opCoalesce: {least: 1, most: many, bind: bindAlike, special: compileChoice, seesNulls: true, total: true},
		"ifnull":   {least: 2, most: 2, bind: sameAs(opCoalesce)},
		"if":       {least: 3, most: 3, bind: sameAs(opCase)},
		"nullif":   {least: 2, most: 2, bind: bindNullIf, special: compileNullIf, seesNulls: true},
		"greatest": {least: 1, most: many, bind: bindExtreme, kernel: extreme(true), seesNulls: true, total: true},
		"least":    {least: 1, most: many, bind: bindExtreme, kernel: extreme(false), seesNulls: true, total: true},

		"abs": {least: 1, most: 1, bind: bindAbs, kernel: absKernel},
		"sign": {
			least: 1, most: 1, bind: takes(column.Int8.Type(), double), kernel: always(unary(yieldsNull, signOf)),
			total: true,
		},
		"round": rounder{halfAway, math.Round, asSigned}.function(2),
		"trunc": rounder{towardZero, math.Trunc, asItself}.function(2),
		"floor": rounder{downward, math.Floor, asDouble}.function(1),
		"ceil":  rounder{upward, math.Ceil, asDouble}.function(1),
		"mod":   {least: 2, most: 2, bind: sameAs("%")},
		"sqrt": {
			least: 1, most: 1, bind: takes(double, double),
			kernel: always(unary("needs a number that is not negative", squareRoot)),
		},
		"power": {
			least: 2, most: 2, bind: takes(double, double), kernel: always(binary(yieldsNull, power)), total: true,
		},
		"exp": {
			least: 1, most: 1, bind: takes(double, double), kernel: always(floatFunction(double, math.Exp)),
			total: true,
		},
		"ln":    {least: 1, most: 1, bind: takes(double, double), kernel: logarithm(math.Log)},
		"log10": {least: 1, most: 1, bind: takes(double, double), kernel: logarithm(log10)},
		"isnan": {
			least: 1, most: 1, bind: takes(boolean, double), kernel: always(unary(yieldsNull, isNotANumber)),
			total: true,
		},

		"lower": {
			least: 1, most: 1, bind: takes(varchar, varchar), kernel: always(lowerCase.kernel), total: true,
		},
		"upper": {
			least: 1, most: 1, bind: takes(varchar, varchar), kernel: always(upperCase.kernel), total: true,
		},
		"length": infallible(1, orOfLists("array_length", takes(bigint, varchar)), length),
		"trim": {
			least: 1, most: 2, bind: takes(varchar, varchar), kernel: trimming(bytes.TrimFunc), total: true,
		},
		"ltrim": {
			least: 1, most: 2, bind: takes(varchar, varchar), kernel: trimming(bytes.TrimLeftFunc), total: true,
		},
		"rtrim": {
			least: 1, most: 2, bind: takes(varchar, varchar), kernel: trimming(bytes.TrimRightFunc), total: true,
		},
		"substring": {
			least: 2, most: 3, bind: takes(varchar, varchar, bigint), kernel: substringKernel, total: true,
		},
		"left":  {least: 2, most: 2, bind: takes(varchar, varchar, bigint), kernel: slicing(left), total: true},
		"right": {least: 2, most: 2, bind: takes(varchar, varchar, bigint), kernel: slicing(right), total: true},
		"split_part": {
			least: 3, most: 3, bind: takes(varchar, varchar, varchar, bigint), kernel: slicing(splitPart), total: true,
		},
		"contains": {
			least: 2, most: 2, bind: either(bindContainsPart, takes(boolean, varchar)), kernel: containsKernel,
			total: true,
		},
		"starts_with": {
			least: 2, most: 2, bind: takes(boolean, varchar), kernel: ofTwoStrings(bytes.HasPrefix), total: true,
		},
		"ends_with": {
			least: 2, most: 2, bind: takes(boolean, varchar), kernel: ofTwoStrings(bytes.HasSuffix), total: true,
		},
		"strpos":  {least: 2, most: 2, bind: takes(bigint, varchar), kernel: ofTwoStrings(position), total: true},
		"replace": {least: 3, most: 3, bind: takes(varchar, varchar), kernel: always(replace)},
		"lpad": {
			least: 3, most: 3, bind: takes(varchar, varchar, bigint, varchar), kernel: always(padding(true)),
		},
		"rpad": {
			least: 3, most: 3, bind: takes(varchar, varchar, bigint, varchar), kernel: always(padding(false)),
		},
		"concat": {
			least: 1, most: many, bind: orOfLists("list_concat", bindConcat), kernel: always(concatenation(false)),
			seesNulls: true,
		},
		"concat_ws": {least: 2, most: many, bind: bindConcat, kernel: always(concatenation(true)), seesNulls: true},

		"format": formatting("{}", parseBraceField),
		"printf": formatting("%", parsePercentField),

		"regexp_full_match": {least: 2, most: 3, bind: takes(boolean, varchar), kernel: regexpMatchesKernel},
		"regexp_matches":    {least: 2, most: 3, bind: takes(boolean, varchar), kernel: regexpMatchesKernel},
		"regexp_extract":    {least: 2, most: 4, bind: bindRegexpExtract, kernel: regexpExtractKernel},
		"regexp_replace":    {least: 3, most: 4, bind: takes(varchar, varchar), kernel: regexpReplaceKernel},

		"date_part":  {least: 2, most: 2, bind: bindDatePart},
		"date_trunc": {least: 2, most: 2, bind: bindDateTrunc, kernel: dateTruncKernel},
		"date_diff":  {least: 3, most: 3, bind: bindDateDiff, kernel: dateDiffKernel},
		"make_date":  {least: 3, most: 3, bind: takes(date, bigint), kernel: always(makeDate)},
		"last_day":   {least: 1, most: 1, bind: bindLastDay, kernel: always(lastDay)},
		"epoch":      {least: 1, most: 1, bind: bindEpoch, kernel: epochKernel, total: true},
		"epoch_ms":   {least: 1, most: 1, bind: bindEpochMillis, kernel: epochMillisKernel},
		"to_timestamp": {
			least: 1, most: 1, bind: takes(column.TimestampTZ.Type(), double),
			kernel: always(unary(outOfRange, toTimestamp)),
		},
		"strftime": {least: 2, most: 2, bind: bindStrftime, kernel: strftimeKernel},
		"strptime": {
			least: 2, most: 2, bind: bindStrptime,
			kernel: strptimeKernel("fails: the text is not in that format; use try_strptime to get NULL"),
		},
		"try_strptime": {least: 2, most: 2, bind: bindStrptime, kernel: strptimeKernel(yieldsNull), total: true},
	}
	for _, family := range []map[string]function{
		encodingFunctions(), characterFunctions(), similarityFunctions(), floatFunctions(), integerFunctions(),
		timeFunctions(), volatileFunctions(), loweredFunctions(), structFunctions(), listFunctions(),
		listSetFunctions(), listAggregateFunctions(), lambdaFunctions(), mapFunctions(), splitFunctions(),
		jsonFunctions(),
	} {
		maps.Copy(functions, family)
	}
	for op := range comparisons {
		functions[op] = function{
			syntax: true, least: 2, most: 2, bind: bindComparison(op), kernel: compareKernel, total: true,
		}
	}
	for name, p := range parts {
		functions[name] = function{least: 1, most: 1, bind: p.bind, kernel: p.kernel, total: true}
	}
}

func sameAs(op string) binder {
	return func(args []*Expr) (*Expr, error) { return Call(op, args...) }
}

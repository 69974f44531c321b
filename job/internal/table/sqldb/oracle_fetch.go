package sqldb

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Left alone, go-ora fetches 128 KiB of declared width at a time, and counts a LOB as 86 bytes, though it fetches all
// of it. So wide rows come four at a time, and large LOBs by the thousand. It takes a number of rows only in the URL.
const (
	fetchParameter = "PREFETCH_ROWS"
	mostFetchRows  = 10_000
	leftToDriver   = 25 // the number of rows that it takes for no setting

	valueOverhead = 64       // bytes, which also hold a number or a time
	smallLOB      = 64 << 10 // the least that one is taken for, as the sample may have missed the large ones
	unknownLOB    = 1 << 20
)

// fetching leaves a URL that has its own setting as it is.
func (oracle) fetching(url string, columns []origin, bytes int) string {
	u, err := cutURL(url)
	isSetting := func(parameter string) bool { return strings.EqualFold(parameterName(parameter), fetchParameter) }
	if err != nil || slices.ContainsFunc(u.parameters, isSetting) {
		return url
	}
	width := valueOverhead
	for _, o := range columns {
		width += valueOverhead + fetchedWidth(o)
	}
	rows := min(max(bytes/width, 1), mostFetchRows)
	if rows == leftToDriver {
		rows--
	}
	place, _, _ := strings.Cut(url, "?")
	return place + "?" + strings.Join(append(u.parameters, fetchParameter+"="+strconv.Itoa(rows)), "&")
}

func fetchedWidth(o origin) int {
	switch o.TypeName {
	case "clob", "blob":
		return max(cmp.Or(2*o.Length, unknownLOB), smallLOB)
	case "raw":
		return max(o.Length, longestRaw)
	case "varchar2", "char":
		return cmp.Or(o.Length, longestVarchar)
	}
	return 0
}

package report

import (
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/tenon/tenon/storage"
)

var formats = template.FuncMap{
	"number": humanize.Comma, "count": count, "rows": rows, "size": size, "span": span, "dollars": dollars,
	"int64":    func(n int) int64 { return int64(n) },
	"between":  func(from, to time.Time) string { return span(to.Sub(from)) },
	"requests": func(r storage.Requests) int64 { return r.Get + r.Put + r.List + r.Delete + r.Other },
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// rows is exact for as long as it is short.
func rows(n int64) string {
	if n < 1e6 {
		return count(int(n), "row")
	}
	value, prefix := humanize.ComputeSI(float64(n))
	return fmt.Sprintf("%.1f%s rows", value, strings.Replace(prefix, "G", "B", 1))
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + " s"
	case d < time.Hour:
		return strings.TrimSuffix(fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second), " 0 s")
	}
	return strings.TrimSuffix(fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute), " 0 min")
}

func dollars(r storage.Requests) string {
	switch d := r.Dollars(); {
	case d == 0:
		return "$0"
	case d < 0.0001:
		return "< $0.0001"
	case d < 1:
		return fmt.Sprintf("$%.4f", d)
	default:
		return "$" + humanize.FormatFloat("#,###.##", d)
	}
}

// clip shortens text for a drawing, where nothing wraps.
func clip(text string, width int) string { return runewidth.Truncate(text, width, "…") }

// pixels rounds a coordinate, to keep the page small.
func pixels(x float64) float64 { return math.Round(x*10) / 10 }

package expr

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon/tenon/job/internal/column"
)

// workload returns a full batch of orders, and everyday expressions over it.
func workload() (*column.Batch, []ID, map[string]*Expr) {
	random := rand.New(rand.NewPCG(7, 8))
	lists := make([][]string, 5)
	for range column.BatchRows {
		for i, value := range []string{
			fmt.Sprintf("%.2f", random.Float64()*1e5), fmt.Sprintf("0.0%d", random.IntN(10)),
			fmt.Sprintf("199%d-%d-15", random.IntN(10), 1+random.IntN(12)), fmt.Sprint(random.IntN(50)),
			fmt.Sprint("Order ", random.Uint32()),
		} {
			lists[i] = append(lists[i], value)
		}
	}
	money := column.DecimalType(15, 2)
	b, columns, layout := batchOf([]column.Type{money, money, date, bigint, varchar}, lists...)
	price, discount, day, quantity, name := columns[0], columns[1], columns[2], columns[3], columns[4]
	late := op(">", day, Literal("1995-03-15"))
	list := []*Expr{quantity}
	for i := range 20 {
		list = append(list, num(fmt.Sprint(2*i)))
	}
	return b, layout, map[string]*Expr{
		"revenue":      op("*", price, op("-", num("1"), discount)),
		"wide product": op("*", price, quantity),
		"date filter":  late,
		"conjunction":  op("and", late, op("<", quantity, num("24")), op("<", discount, price)),
		"text filter":  op("=", name, Literal("Order 12")),
		"in list":      op("in", list...),
		"like":         op("like", name, Literal("%12%")),
		"ilike":        op("ilike", name, Literal("order 1%")),
		"case":         op("case", late, price, num("0")),
		"year":         op("year", day),
		"remainder":    op("%", quantity, num("7")),
		"lower":        op("lower", name),
		"substring":    op("substring", name, num("7"), num("3")),
		"regexp":       op("regexp_matches", name, Literal(`(?i)(bot|crawl|der \d*77)`)),
		"regexp group": op("regexp_replace", name, Literal(`^O(?:rd)?(\w+) .*$`), Literal(`\1`)),
		"text list":    op("in", name, Literal("Order 1"), Literal("Order 2"), Literal("Order 3")),
		"as double":    must(Cast(price, double)),
		"print price":  must(Cast(price, varchar)),
		"print date":   must(Cast(day, varchar)),
		"print number": must(Cast(quantity, varchar)),
	}
}

func runner(e *Expr, layout []ID, b *column.Batch) func() {
	if e.Type == boolean {
		p := must(CompilePredicate(e, layout))
		return func() { must(p.Select(b)) }
	}
	p := must(Compile([]*Expr{e}, layout))
	return func() { must(p.Eval(b)) }
}

func TestNothingIsAllocatedPerRow(t *testing.T) {
	b, layout, exprs := workload()
	for name, e := range exprs {
		if allocations := testing.AllocsPerRun(5, runner(e, layout, b)); allocations > 2 {
			t.Errorf("%s allocates %v times a batch", name, allocations)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	batch, layout, exprs := workload()
	for _, name := range slices.Sorted(maps.Keys(exprs)) {
		run := runner(exprs[name], layout, batch)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Rows), "ns/row")
		})
	}
}

package sql

import (
	"path/filepath"
	"testing"

	"github.com/tenon/tenon/job"
)

func TestFootersGiveEstimatesNearTheRealRows(t *testing.T) {
	t.Parallel()
	_, tables := writeSnowflake(t, "parquet")
	for _, query := range []string{
		"FROM sales WHERE day_id BETWEEN 100 AND 199",
		"FROM sales WHERE shop_code IN ('shop 1', 'shop 2') AND quantity > 14",
		"FROM sales WHERE quantity IS NULL",
		"SELECT DISTINCT shop_code, quantity FROM sales",
		"SELECT s.id FROM sales s JOIN days d ON d.id = day_id WHERE d.weekday = 3",
		"SELECT s.id FROM sales s JOIN items i ON i.id = item_id WHERE brand = 'brand 4'",
		"SELECT c.id FROM customers c JOIN makers m USING (country_id)",
		"SELECT id FROM sales WHERE item_id IN (SELECT id FROM items WHERE maker_id < 11)",
	} {
		_, result, err := runForResult(t, job.Spec{Tables: tables, Query: query}, job.Output{}, t.TempDir())
		check(t, err)
		last := result.Stages[len(result.Stages)-1]
		if ratio := float64(*last.EstimatedRows) / float64(last.RowsOut); ratio < 0.6 || ratio > 1/0.6 {
			t.Errorf("%s: %d rows were expected, and %d came", query, *last.EstimatedRows, last.RowsOut)
		}
	}
}

func TestEstimatesStayFiniteForAnyBounds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const rows = "FROM (VALUES (1, -1.7e308, 5e0), (2, 1.7e308, 5e0), (3, 0, 5e0)) t(k, wide, single)"
	if problems := runDuckDB(t, dir, "COPY ("+rows+") TO 't.parquet';"); problems != "" {
		t.Fatal(problems)
	}
	tables := map[string]job.Table{"t": {URL: []string{filepath.Join(dir, "t.parquet")}}}
	for condition, want := range map[string]int64{
		"wide < 1.6e308": 2, "wide < 'inf'::DOUBLE": 3, "wide < 'nan'::DOUBLE": 3, "single >= 5": 3, "single < 5": 0,
	} {
		spec := job.Spec{Tables: tables, Query: "SELECT k FROM t JOIN (SELECT k FROM t) USING (k) WHERE " + condition}
		_, result, err := runForResult(t, spec, job.Output{}, t.TempDir())
		if err != nil || result.Output.Rows != want {
			t.Errorf("%s gives %d rows, with the error %v", condition, result.Output.Rows, err)
		}
	}
}

// Nothing tells of CSV files that the countries are few, until one side has been written.
func TestAMeasurementChangesTheOrderOfJoins(t *testing.T) {
	t.Parallel()
	_, tables := writeSnowflake(t, "csv")
	const query = `SELECT count(*) FROM customers a, customers b, sales s
		WHERE a.country_id = b.country_id AND a.id = s.customer_id AND b.id = s.item_id << 33`
	_, result, err := runForResult(t, job.Spec{Tables: tables, Query: query}, job.Output{}, t.TempDir())
	check(t, err)
	const sales = 120_000
	for _, join := range result.Joins {
		if join.RowsOut > sales {
			t.Errorf("the join of %s gave %d rows", join.Name, join.RowsOut)
		}
	}
	if len(result.Joins) != 2 {
		t.Errorf("there were %d joins", len(result.Joins))
	}
}

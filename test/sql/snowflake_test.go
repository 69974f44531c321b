package sql

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon/tenon/job"
)

// snowflake has tables large enough for the planner to order joins and sieve scans. Its keys are of several types,
// dense and sparse, with NULLs and with values that match nothing.
var snowflake = map[string]string{
	"sales": `i id, nullif(i // 130 + hash(i, 1) % 9, 40)::INTEGER day_id, (hash(i, 2) % 3100)::BIGINT item_id,
		'shop ' || nullif(hash(i // 5, 3) % 42, 7) shop_code, (hash(i // 5, 4) % 20500)::BIGINT << 33 customer_id,
		nullif(hash(i, 5) % 20, 0)::INTEGER quantity FROM range(120000) r(i)`,
	"refunds":   `i * 7 sale_id, hash(i, 6) % 5 reason FROM range(15000) r(i)`,
	"days":      `i id, i // 30 AS month, i % 7 weekday FROM range(-500, 1500) r(i)`,
	"items":     `i::INTEGER id, 'brand ' || nullif(hash(i, 7) % 30, 3) brand, i % 110 maker_id FROM range(3000) r(i)`,
	"makers":    `i::SMALLINT id, i % 23 country_id FROM range(100) r(i)`,
	"shops":     `'shop ' || i code, i % 20 country_id, i % 4 floors FROM range(40) r(i)`,
	"customers": `i << 33 id, (hash(i, 8) % 21)::BIGINT country_id, 'name ' || i % 9000 AS name FROM range(20000) r(i)`,
	"countries": `i id, 'country ' || i AS name, i % 3 region FROM range(20) r(i)`,
}

func writeSnowflake(t *testing.T, format string) (dir string, tables map[string]job.Table) {
	dir, tables = t.TempDir(), map[string]job.Table{}
	script, options := attach, map[string]string{"parquet": "(ROW_GROUP_SIZE 20000)"}[format]
	for name, rows := range snowflake {
		path := filepath.Join(dir, name+"."+format)
		tables[name] = job.Table{URL: []string{path}}
		script += fmt.Sprintf("CREATE TABLE %[1]s AS SELECT %s; COPY %[1]s TO %[3]s %s;\n",
			name, rows, quoted(path), options)
	}
	if problems := runDuckDB(t, dir, script); problems != "" {
		t.Fatal(problems)
	}
	return dir, tables
}

// branch is a table that can be joined to the sales, or to an earlier branch.
type branch struct {
	from, needs, on string
	filters         []string
	key             string // to group by
}

var branches = []branch{
	{"days d", "s", "d.id = s.day_id", []string{"d.month = 9", "d.weekday < 2", "d.month > 25"}, "d.month"},
	{"items i", "s", "i.id = s.item_id", []string{"i.brand = 'brand 4'", "i.id % 9 = 0", "i.id < 0"}, "i.brand"},
	{"makers m", "i", "m.id = i.maker_id", []string{"m.country_id IN (1, 2)"}, "m.country_id"},
	{"shops h", "s", "h.code = s.shop_code", []string{"h.floors = 1", "h.code LIKE '%1%'"}, "h.floors"},
	{"customers c", "s", "c.id = s.customer_id", []string{"c.name LIKE '%77%'", "c.country_id < 4"}, "c.name"},
	{"countries n", "c", "n.id = c.country_id", []string{"n.region = 2", "n.name = 'country 5'"}, "n.name"},
	{"shops g", "c", "g.country_id = c.country_id AND g.code = s.shop_code", []string{"g.floors > 0"}, "g.floors"},
	{"refunds r", "s", "r.sale_id = s.id", []string{"r.reason = 1"}, "r.reason"},
	{"(SELECT item_id, max(quantity) top FROM sales GROUP BY ALL) t", "s", "t.item_id = s.item_id",
		[]string{"t.top = s.quantity"}, "t.top"},
	{"(SELECT id, rank() OVER (PARTITION BY day_id ORDER BY quantity) place, day_id FROM sales) w", "s",
		"w.id = s.id AND w.day_id = s.day_id", []string{"w.place < 30"}, "w.place"},
	{"(SELECT id, item_id FROM sales LEFT JOIN refunds ON id = sale_id WHERE reason IS NULL " +
		"UNION ALL SELECT sale_id, NULL FROM refunds) u", "s", "u.id = s.id",
		[]string{"u.item_id < 900"}, "u.item_id % 3"},
	{"(FROM sales ORDER BY quantity, id LIMIT 9000) l", "s", "l.id = s.id", []string{"l.id > 5"}, "l.quantity"},
}

var salesFilters = []string{
	"s.quantity > 15", "s.id < 3000",
	"s.customer_id IN (SELECT customer_id FROM sales GROUP BY ALL HAVING count(*) > 20)",
	"s.item_id NOT IN (SELECT id FROM items WHERE maker_id > 9)",
	"EXISTS (FROM sales o WHERE o.customer_id = s.customer_id AND o.shop_code <> s.shop_code AND o.quantity = 1)",
	"NOT EXISTS (FROM refunds o WHERE o.sale_id = s.id)",
	"s.quantity < (SELECT avg(quantity) FROM sales o WHERE o.day_id = s.day_id)",
}

// snowflakeQuery is a query whose tables and conditions can be written in any order.
type snowflakeQuery struct {
	tables, conditions []string
	around             string
}

func newSnowflakeQuery(d dice) snowflakeQuery {
	q := snowflakeQuery{tables: []string{"sales s"}}
	present, keys := "s", []string{pick(d, "s.quantity", "s.shop_code", "'all'")}
	for i, b := range branches {
		if !strings.Contains(present, b.needs) || !d.chance(60-4*i) {
			continue
		}
		present += b.from[len(b.from)-1:]
		q.tables, q.conditions = append(q.tables, b.from), append(q.conditions, strings.Split(b.on, " AND ")...)
		if d.chance(50) {
			q.conditions = append(q.conditions, pick(d, b.filters...))
		}
		if d.chance(50) {
			keys = append(keys, b.key)
		}
	}
	q.conditions = append(q.conditions, pick(d, salesFilters...))
	list := strings.Join(keys, ", ")
	place := pick(d, "rank", "dense_rank") + "() OVER (PARTITION BY " + list + " ORDER BY s.day_id DESC) <= 3"
	q.around = pick(d,
		"SELECT "+list+", count(*) n, sum(s.quantity) q <> GROUP BY ALL",
		"SELECT "+list+", count(s.day_id) n <> GROUP BY ROLLUP (s.day_id // 400, "+list+")",
		"SELECT s.id, "+list+" <> QUALIFY "+place,
		"SELECT x.id, count(y.quantity) n FROM (FROM days WHERE weekday = 3) x "+pick(d, "LEFT", "FULL")+
			" JOIN (SELECT s.day_id, s.quantity <>) y ON x.id = y.day_id GROUP BY ALL")
	return q
}

func (q snowflakeQuery) shuffled(d dice) string {
	for _, list := range [][]string{q.tables, q.conditions} {
		d.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
	return strings.Replace(q.around, "<>",
		"FROM "+strings.Join(q.tables, ", ")+" WHERE "+strings.Join(q.conditions, " AND "), 1)
}

// work counts the rows that a run read, wrote, looked up and paired.
func work(r *job.Result) (rows int64) {
	for _, s := range r.Stages {
		rows += s.RowsIn + s.RowsOut
	}
	for _, j := range r.Joins {
		rows += j.LeftRows + j.RightRows + j.RowsOut
	}
	return rows
}

// isSieved reports whether a scan read a result that it was not joined with.
func isSieved(s job.StageResult) bool { return s.Table != "" && len(s.Reads) > len(s.Joins) }

func TestTheOrderOfFromAndWhereChangesNeitherRowsNorWork(t *testing.T) {
	t.Parallel()
	const orders = 3
	dir, tables := writeSnowflake(t, "parquet")
	var trials []trial
	sieved := 0
	for number := range *queries / 6 {
		d := dice{rand.New(rand.NewPCG(*seed, uint64(number)))}
		q, spec := newSnowflakeQuery(d), job.Spec{Tables: tables, Tuning: job.Tuning{SplitSize: 100_000}}
		spec.Resources.Memory = pick[int64](d, 64, 1024) << 20
		var works []int64
		for range orders {
			spec.Query = q.shuffled(d)
			tr := trial{number: len(trials), spec: spec}
			var result *job.Result
			tr.folder, result, tr.err = runForResult(t, spec, job.Output{Format: "parquet"},
				filepath.Join(dir, strconv.Itoa(tr.number)))
			if trials = append(trials, tr); tr.err != nil {
				continue
			}
			works = append(works, work(result))
			if slices.ContainsFunc(result.Stages, isSieved) {
				sieved++
			}
		}
		if len(works) == orders && slices.Max(works) > 2*slices.Min(works) {
			t.Errorf("the orders of this query took %v rows of work:\n%s", works, spec.Query)
		}
	}
	compareTrials(t, dir, trials)
	if sieved < len(trials)/3 {
		t.Errorf("only %d of %d runs sieved a scan", sieved, len(trials))
	}
}

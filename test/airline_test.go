package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon/tenon/job"
	"github.com/tenon/tenon/test/testenv"
)

var manyTasks = []string{
	"--set=tuning.join=sort-merge", "--set=tuning.splitSize=100Ki", "--set=tuning.partitionSize=400Ki",
}

// tooManyToHold, after manyTasks, has a run write each of its records at once.
const tooManyToHold = "--set=tuning.splitSize=30Ki"

func checkFlights(t *testing.T, result *job.Result, folder string) {
	t.Helper()
	tasks := 0
	for _, stage := range result.Stages {
		tasks += stage.Tasks
	}
	got := duckDB(t, `SELECT count(*), count(*) FILTER (Description LIKE 'AirTran%'), count(ArrDelay), sum(ArrDelay)
		FROM '`+folder+`/*.csv'`)
	if want := "50000,22765,49660,215126"; got != want || result.Output.Rows != 50_000 || tasks < 48 {
		t.Errorf("%d tasks wrote %d rows that give %s, want %s", tasks, result.Output.Rows, got, want)
	}
}

func testAirline(t *testing.T, tenon program) {
	out := filepath.Join(t.TempDir(), "out")
	result, _ := tenon.with("OUT="+out).result(t, "run", append(manyTasks, testenv.Data(t, "airline/job.yaml"))...)
	checkFlights(t, result, out)
}

// airlineInS3 returns the arguments of a run that has everything in a bucket, given that OUT is its folder "out/".
func airlineInS3(t *testing.T, server *testenv.S3, bucket string) []string {
	upload(t, server, testenv.Data(t, "airline"), bucket+"in/")
	return append(manyTasks, testenv.Data(t, "airline/job.yaml"), "--set=work="+bucket+"work/",
		"--set=tables.carriers.url="+bucket+"in/carriers.csv", "--set=tables.flights.url="+bucket+"in/flights/")
}

func checkFlightsInS3(t *testing.T, result *job.Result, server *testenv.S3, bucket string) {
	t.Helper()
	out := t.TempDir()
	download(t, server, bucket+"out/", out)
	checkFlights(t, result, out)
	marker, err := os.ReadFile(filepath.Join(out, "_SUCCESS"))
	if err != nil || len(marker) > 0 || result.Requests.Get == 0 {
		t.Errorf("_SUCCESS holds %q (%v), after the requests %+v", marker, err, result.Requests)
	}
}

func testAirlineInS3(t *testing.T, tenon program) {
	server := testenv.MinIO(t)
	bucket := server.Bucket(t)
	result, _ := tenon.with("OUT="+bucket+"out/").result(t, "run", airlineInS3(t, server, bucket)...)
	checkFlightsInS3(t, result, server, bucket)
}

func testKilledAndResumed(t *testing.T, tenon program) {
	killAndResume(t, tenon, testenv.MinIO(t))
	killAndResume(t, tenon, testenv.MinIO(t), tooManyToHold)
}

func killAndResume(t *testing.T, tenon program, server *testenv.S3, settings ...string) {
	bucket := server.Bucket(t)
	tenon = tenon.with("OUT=" + bucket + "out/")
	args := append(airlineInS3(t, server, bucket), append(settings, "--run=night")...)
	for _, stage := range []string{"map-", "reduce"} {
		tenon.interrupt(t, stage, args...)
	}
	result, _ := tenon.result(t, "run", args...)
	checkFlightsInS3(t, result, server, bucket)
	if left := keysBelow(t, server, bucket+"work/airline/"); len(left) != 3 {
		t.Errorf("the run left %q, not just its decision, its result and its timeline", left)
	}
}

func testPlanes(t *testing.T, tenon program) {
	data := testenv.Data(t, "airline")
	out := filepath.Join(t.TempDir(), "planes.csv")
	tenon.with("OUT="+out).result(t, "run", data+"/job.yaml", "--set=tables.planes.url="+data+"/plane-data.csv",
		"--set=query=SELECT count(*), count(manufacturer), count(DISTINCT model), "+
			"sum(Distance) FROM flights f JOIN planes p ON f.TailNum = p.tailnum")
	got := tenon.row(t, out, "SELECT * FROM t")
	want := duckDB(t, `SELECT count(*), count(manufacturer), count(DISTINCT model), sum(column18::INT)
		FROM read_csv('`+data+`/flights/*', header = false, all_varchar = true)
		JOIN read_csv('`+data+`/plane-data.csv', null_padding = true) ON column10 = tailnum`)
	if got != want || strings.HasPrefix(want, "0,") {
		t.Errorf("got %s, want %s", got, want)
	}
}

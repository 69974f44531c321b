package job_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tenon/tenon/job"
)

// A job can be filled in, as here, or loaded from a job file with job.Load.
func Example() {
	work, err := os.MkdirTemp("", "tenon")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(work)

	spec := &job.Spec{
		Tables: map[string]job.Table{
			"carriers": {URL: []string{"../examples/airline/carriers.csv"}},
			"flights":  {URL: []string{"../examples/airline/flights.csv"}, Nulls: []string{"NA"}},
		},
		Params: map[string]string{"origin": "ORD"},
		Query: `SELECT c.Description AS carrier, count(*) AS flights
			FROM flights f JOIN carriers c ON f.UniqueCarrier = c.Code
			WHERE f.Origin = $origin GROUP BY carrier ORDER BY carrier`,
		Work: work, // Without an Output, the rows go to standard output.
	}
	result, err := job.Run(context.Background(), spec, job.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(result.State, "with", result.Output.Rows, "rows")
	// Output:
	// carrier,flights
	// Example Air,2
	// "Sample Airways, Inc.",2
	// succeeded with 2 rows
}

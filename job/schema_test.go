package job

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/tenon/tenon/job/internal/jobfile"
)

// schemaValidator returns what an editor does with a job file. Compiling checks the schema against its dialect.
func schemaValidator(t *testing.T) func(text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("job.schema.json", document) != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("job.schema.json")
	return func(text string) error {
		var tree any
		if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
			return err
		}
		data, _ := json.Marshal(tree)
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			return err
		}
		return schema.Validate(instance)
	}
}

func TestSchemaInTheDocsIsCurrent(t *testing.T) {
	if stored, err := os.ReadFile("../docs/job.schema.json"); err != nil || !bytes.Equal(stored, Schema()) {
		t.Errorf("run: go run ./cmd/tenon schema > docs/job.schema.json (%v)", err)
	}
}

func TestSchemaTakesTheExamples(t *testing.T) {
	validate, yamlBlock, jobs := schemaValidator(t), regexp.MustCompile("(?s)```yaml\n(.*?)```"), 0
	for _, pattern := range []string{
		"../examples/*/*.yaml", "../k8s/examples/job.yaml", "../README.md", "../docs/*.md",
	} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			blocks := [][][]byte{{nil, data}}
			if strings.HasSuffix(path, ".md") {
				blocks = yamlBlock.FindAllSubmatch(data, -1)
			}
			for _, block := range blocks {
				text := "\n" + string(block[1])
				if strings.Contains(text, "\ntables:") && strings.Contains(text, "\nquery:") {
					jobs++
					if err := validate(text); err != nil {
						t.Errorf("%s: %v", path, err)
					}
				}
			}
		}
	}
	if jobs < 7 {
		t.Errorf("found only %d jobs", jobs)
	}
}

func TestSchemaAgreesWithLoad(t *testing.T) {
	t.Setenv("N", "2")
	validate := schemaValidator(t)
	const job = "query: SELECT 1\ntables: {t: t.csv}\n"
	for text, valid := range map[string]bool{
		job: true,
		"query: SELECT 1\ntables: {t: [a.csv, b.csv]}":                                   true,
		"query: SELECT 1\ntables: {t: {url: a.csv, nulls: NA, header: no, skip: '1'}}":   true,
		"query: SELECT 1\ntables: {t: {url: [a.csv], nulls: [NULL, -1], names: [1, a]}}": true,
		job + "output:": true,
		job + "s3: {a.b: {endpoint: 'minio:9000', anonymous: yes}}":                            true,
		job + "s3: {a: {anonymous: maybe}}":                                                    false,
		job + "s3: {endpoint: 'minio:9000'}":                                                   false,
		job + "kubernetes: {timeout: 1h30m, smallStageSize: 0}\nresources: {disk: 20Gi}":       true,
		job + "kubernetes: {timeout: 7200}":                                                    false,
		job + "kubernetes: {timeout: 2 hours}":                                                 false,
		job + "output: o.csv":                                                                  true,
		job + "params: {year: 2008, flag: true}\nexpect: {minRows: 1_000, maxRows: '${N}000'}": true,
		job + "resources: {memory: 1.5Gi, cpu: 500m}\ntuning: {splitSize: 1e6}":                true,
		job + "resources: {memory: 100000000, cpu: 0.5}\ntuning: {join: '${J:-auto}'}":         true,
		job + "kubernetes: {podTemplate: {spec: {anything: [1]}}}":                             true,

		"tables: {t: t.csv}":                                   false,
		"query: SELECT 1\ntables: {t: {format: csv}}":          false,
		"query: SELECT 1\ntables: {t: {url: a, header: oui}}":  false,
		"query: SELECT 1\ntables: {t: {url: a, delimeter: x}}": false,
		job + "ouptut: o.csv":                                  false,
		job + "output: [a.csv, b.csv]":                         false,
		job + "output: {url: o.csv, mode: replace}":            false,
		job + "resources: {memory: 2GB}":                       false,
		job + "resources: {memory: 512m}":                      false,
		job + "resources: {parallelism: 1.5}":                  false,
		job + "params: {a: [1]}":                               false,
	} {
		_, err := Load(saveJobFile(t, text))
		if refusal := validate(text); (refusal == nil) != valid || (err == nil) != valid {
			t.Errorf("%s\nvalid is %v, but the schema says %v and Load %v", text, valid, refusal, err)
		}
	}
}

// The schema's choices are a copy of those that Load knows, and lists when it refuses a value.
func TestSchemaOffersTheChoicesOfLoad(t *testing.T) {
	validate, compared := schemaValidator(t), 0
	for section, fields := range map[string]reflect.Type{
		"tables: {t: {url: t.csv, %}}":                                  reflect.TypeFor[Table](),
		"tables: {t: t.csv}\noutput: {url: o/, %}":                      reflect.TypeFor[Output](),
		"tables: {t: t.csv}\noutput: {url: 'sqlite:o.db', table: o, %}": reflect.TypeFor[Output](),
		"tables: {t: t.csv}\ntuning: {%}":                               reflect.TypeFor[Tuning](),
		"tables: {t: t.csv}\nkubernetes: {%}":                           reflect.TypeFor[Kubernetes](),
	} {
		for _, key := range jobfile.Keys(fields) {
			with := func(value string) string {
				return "query: SELECT 1\n" + strings.Replace(section, "%", key+": "+value, 1)
			}
			_, err := Load(saveJobFile(t, with("bogus")))
			if err == nil || !strings.Contains(err.Error(), "must be one of: ") {
				continue
			}
			compared++
			if validate(with("bogus")) == nil {
				t.Errorf("the schema takes any %s", key)
			}
			_, choices, _ := strings.Cut(strings.Split(err.Error(), "\n")[0], "must be one of: ")
			for choice := range strings.SplitSeq(choices, ", ") {
				if err := validate(with(choice)); err != nil {
					t.Errorf("%s: %v", with(choice), err)
				}
			}
		}
	}
	if compared < 6 {
		t.Errorf("compared the choices of only %d keys", compared)
	}
}

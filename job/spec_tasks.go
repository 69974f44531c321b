package job

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/jobfile"
	"github.com/tenon/tenon/job/internal/table/kinds"
)

// noteWritten keeps the databases' URLs of the same job as a template.
func (s *Spec) noteWritten(template *Spec) {
	written := maps.Collect(template.urls())
	for key, url := range s.urls() {
		if isDatabase(*url) && written[key] != nil && *written[key] != *url {
			if s.written == nil {
				s.written = map[string]string{}
			}
			s.written[key+" "+*url] = *written[key] // A URL that is changed after Load then finds none.
		}
	}
}

// taskConfig is what RunTask needs of a Spec.
type taskConfig struct {
	Memory int64   `json:"memory,omitempty"`
	CPU    float64 `json:"cpu,omitempty"`
	Disk   int64   `json:"disk,omitempty"`
	// The URLs of databases, with the environment's variables unexpanded.
	Tables map[string]string `json:"tables,omitempty"`
	Output string            `json:"output,omitempty"`
}

// TaskConfig returns one line from which LoadTaskConfig makes, in another process of the same version of tenon, the
// Spec that RunTask needs there. The variables in the databases' URLs are left for that process to expand, so the line
// may be shown. It is an error if a password is written in such a URL, or in Kubernetes.Env.
func (s *Spec) TaskConfig() (string, error) {
	config, err := s.taskConfig()
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(config)
	return string(text), err
}

// LoadTaskConfig expands the variables in what TaskConfig returned. The Spec serves only RunTask and LimitMemory.
func LoadTaskConfig(text string) (*Spec, error) {
	var config taskConfig
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return nil, fault.Invalidf("the task's configuration is not from this version of tenon: %w", err)
	}
	spec := &Spec{
		Resources: Resources{Memory: config.Memory, CPU: config.CPU, Disk: config.Disk}, Tables: map[string]Table{},
	}
	for name, url := range config.Tables {
		spec.Tables[name] = Table{URL: []string{url}}
	}
	if config.Output != "" {
		spec.Output = &Output{URL: config.Output}
	}
	for key, url := range spec.urls() {
		expanded, err := jobfile.ExpandURL(*url)
		if err != nil {
			return nil, fault.Invalidf("%s: %w", strings.TrimSuffix(key, "[0]"), err)
		}
		*url, err = absolute(expanded, ".")
		if err != nil {
			return nil, err
		}
	}
	return spec, nil
}

func (s *Spec) taskConfig() (taskConfig, error) {
	var faults problems
	shown := func(key, url string) string {
		url = cmp.Or(s.written[key+" "+url], url)
		if showsPassword(url, nil) || showsPassword(url, s.Kubernetes.Env) {
			faults.add(strings.TrimSuffix(key, "[0]"), "has a password that would be in a manifest; "+
				"write the password or the whole URL as a ${VARIABLE}, and set that in one of kubernetes.secrets")
		}
		return url
	}
	config := taskConfig{
		Memory: s.Resources.Memory, CPU: s.Resources.CPU, Disk: s.Resources.Disk, Tables: map[string]string{},
	}
	for _, name := range slices.Sorted(maps.Keys(s.Tables)) {
		if t := s.Tables[name]; len(t.URL) == 1 && (t.isDatabase() || t.Table+t.Query != "") {
			config.Tables[name] = shown("tables."+name+".url[0]", t.URL[0])
		}
	}
	if o := s.Output; o != nil && (isDatabase(o.URL) || o.Table != "") {
		config.Output = shown("output.url", o.URL)
	}
	switch {
	case len(faults) > 0:
		return taskConfig{}, fault.Invalidf("%s", faults[0].message)
	case config.hasDatabase() && s.Kubernetes.Env["PGPASSWORD"] != "":
		return taskConfig{}, fault.Invalidf(
			"kubernetes.env.PGPASSWORD would be in a manifest; set it in one of kubernetes.secrets")
	}
	return config, nil
}

func (c taskConfig) hasDatabase() bool { return len(c.Tables) > 0 || c.Output != "" }

// TaskSettings is an older form of TaskConfig, as settings for Load. They leave out the resources, and a job without a
// database needs none.
func (s *Spec) TaskSettings() ([]string, error) {
	config, err := s.taskConfig()
	if err != nil || !config.hasDatabase() {
		return nil, err
	}
	// Only the URLs count. The rest is there because Load takes nothing less than a job.
	var settings []string
	if config.Output != "" {
		settings = []string{"output.url=" + config.Output, "output.table=-"}
	}
	tables := map[string]Table{}
	for name, url := range config.Tables {
		tables[name] = Table{URL: []string{url}, Table: "-"}
	}
	if len(tables) == 0 {
		tables["none"] = Table{URL: []string{"/"}}
	}
	text, err := json.Marshal(tables)
	return append(settings, "tables="+string(text), "query=SELECT 1"), err
}

var innermostVariable = regexp.MustCompile(`\$\{([^{}:]*)(?::-([^{}]*))?\}`)

// showsPassword reports whether a URL has a password once its variables have the given values, their defaults, or none.
func showsPassword(url string, values map[string]string) bool {
	for range strings.Count(url, "${") {
		url = innermostVariable.ReplaceAllStringFunc(url, func(found string) string {
			parts := innermostVariable.FindStringSubmatch(found)
			return cmp.Or(values[parts[1]], parts[2])
		})
	}
	return kinds.HasPassword(url)
}

package job

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/fault"
	"github.com/tenon/tenon/job/internal/table/sqldb"
)

// noteWritten keeps the databases' URLs of the same job as a template.
func (s *Spec) noteWritten(template *Spec) {
	written := maps.Collect(template.urls())
	for key, url := range s.urls() {
		if sqldb.IsURL(*url) && written[key] != nil && *written[key] != *url {
			if s.written == nil {
				s.written = map[string]string{}
			}
			s.written[key+" "+*url] = *written[key] // A URL that is changed after Load then finds none.
		}
	}
}

// TaskSettings returns settings from which Load makes, in another process, the Spec that RunTask needs there. A job
// without a database needs none. The variables in the databases' URLs are left for that process to expand, so the
// settings may be shown. It is an error if a password is written in such a URL, or in Kubernetes.Env.
func (s *Spec) TaskSettings() ([]string, error) {
	var faults problems
	shown := func(key, url string) string {
		url = cmp.Or(s.written[key+" "+url], url)
		if showsPassword(url, nil) || showsPassword(url, s.Kubernetes.Env) {
			faults.add(strings.TrimSuffix(key, "[0]"), "has a password that would be in a manifest; "+
				"write the password or the whole URL as a ${VARIABLE}, and set that in one of kubernetes.secrets")
		}
		return url
	}
	// Only the URLs count. The rest is there to pass for a job.
	tables, settings := map[string]Table{}, []string(nil)
	for _, name := range slices.Sorted(maps.Keys(s.Tables)) {
		if t := s.Tables[name]; len(t.URL) == 1 && (t.isDatabase() || t.Table+t.Query != "") {
			tables[name] = Table{URL: []string{shown("tables."+name+".url[0]", t.URL[0])}, Table: "-"}
		}
	}
	if o := s.Output; o != nil && (sqldb.IsURL(o.URL) || o.Table != "") {
		settings = []string{"output.url=" + shown("output.url", o.URL), "output.table=-"}
	}
	switch {
	case len(tables) == 0 && len(settings) == 0:
		return nil, nil
	case len(faults) > 0:
		return nil, fault.Invalidf("%s", faults[0].message)
	case s.Kubernetes.Env["PGPASSWORD"] != "":
		return nil, fault.Invalidf("kubernetes.env.PGPASSWORD would be in a manifest; set it in one of kubernetes.secrets")
	case len(tables) == 0:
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
	if strings.HasPrefix(url, sqldb.SQLitePrefix) {
		return false
	}
	if !strings.Contains(url, "://") { // A variable held the scheme.
		url = "://" + url
	}
	return sqldb.HasPassword(url)
}

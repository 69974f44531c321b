package sqldb

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/tenon/tenon/job/internal/lazy"
)

// SQLitePrefix starts the URL of a SQLite file, whose path follows as it is.
const SQLitePrefix = "sqlite:"

// IsURL reports whether a URL names a database.
func IsURL(url string) bool {
	scheme, _, found := strings.Cut(url, "://")
	return strings.HasPrefix(url, SQLitePrefix) || found && dialects[scheme] != nil
}

var (
	secretParameter     = lazy.Regexp(`(?i)pass(word)?$|passwd|pass(word )?hash|pwd|secret|token$`)
	credentialParameter = lazy.Regexp(`(?i)user|pass|pwd|secret|token|key|cert|wallet`)
)

// serverURL is a URL cut into its parts, which are still percent-encoded.
type serverURL struct {
	scheme, credentials, place string
	parameters                 []string
}

// cutURL refuses a URL in which a password may have run over into another part, where it would be shown.
func cutURL(text string) (u serverURL, err error) {
	var rest string
	u.scheme, rest, _ = strings.Cut(text, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		u.credentials, rest = rest[:at], rest[at+1:]
	}
	var query string
	u.place, query, _ = strings.Cut(rest, "?")
	if query != "" {
		u.parameters = strings.Split(query, "&")
	}
	_, err = url.PathUnescape(text)
	unnamed := slices.ContainsFunc(u.parameters, func(p string) bool { return !strings.Contains(p, "=") })
	if err != nil || unnamed || strings.ContainsAny(u.credentials, "/?") || strings.Contains(text, "#") ||
		strings.ContainsAny(u.place, ";=") {
		// A whole URL here would be starred out of a job file's error, and the advice with it.
		return u, errors.New("is malformed: in a password or a value, write @ as %40, / as %2F, ? as %3F, # as %23, " +
			"& as %26 and % as %25. The form is user:password@host:port/database?name=value, after the scheme")
	}
	return u, nil
}

func parameterName(parameter string) string {
	name, _, _ := strings.Cut(parameter, "=")
	name, _ = url.QueryUnescape(name)
	return name
}

// CheckURL says what is wrong with the form of a database's URL, without repeating it.
func CheckURL(url string) error {
	if path, ok := strings.CutPrefix(url, SQLitePrefix); ok {
		if strings.Trim(path, "/") == "" || path == ":memory:" {
			return errors.New("needs the path of a file: write sqlite:path/to/file.db")
		}
		return nil
	}
	_, err := cutURL(url)
	return err
}

// Redact returns a URL without its user, its password and the parameters that hold or name credentials.
func Redact(url string) string {
	if strings.HasPrefix(url, SQLitePrefix) {
		return url
	}
	u, err := cutURL(url)
	if err != nil {
		return u.scheme + "://..."
	}
	kept := slices.DeleteFunc(u.parameters, func(p string) bool {
		return credentialParameter().MatchString(parameterName(p))
	})
	return strings.TrimSuffix(u.scheme+"://"+u.place+"?"+strings.Join(kept, "&"), "?")
}

// HasPassword reports whether a server's URL holds a password, or is so malformed that it may.
func HasPassword(url string) bool {
	u, err := cutURL(url)
	_, password, _ := strings.Cut(u.credentials, ":")
	return err != nil || password != "" || slices.ContainsFunc(u.parameters, func(p string) bool {
		_, value, _ := strings.Cut(p, "=")
		return value != "" && secretParameter().MatchString(parameterName(p))
	})
}

// URLs is the kinds.URLRules of databases.
type URLs struct{}

// Check is CheckURL.
func (URLs) Check(url string) error { return CheckURL(url) }

// Redact is the package's Redact.
func (URLs) Redact(url string) string { return Redact(url) }

// HasPassword is the package's HasPassword, which also takes a SQLite file's URL.
func (URLs) HasPassword(url string) bool {
	return !strings.HasPrefix(url, SQLitePrefix) && HasPassword(url)
}

// CutPath cuts the URL of a SQLite file before its path.
func (URLs) CutPath(url string) (prefix, path string, found bool) {
	path, found = strings.CutPrefix(url, SQLitePrefix)
	return SQLitePrefix, strings.TrimPrefix(path, "//"), found
}

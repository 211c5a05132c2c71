package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/exhibit"
)

// Artifacts is a folder for what a run leaves behind.
type Artifacts string

const logFile, requestsFile = "controller.log", "requests.jsonl"

var artifactName = regexp.MustCompile(`^(controller\.log|requests\.jsonl|report\.(json|html)|findings(/[0-9a-f]{12}(/README\.md|/\d{2,}-(create|update|patch)\.yaml)?)?)$`)

// Check makes sure that the folder can be written, and has nothing but an earlier run's artifacts.
func (a Artifacts) Check() error {
	if err := os.MkdirAll(string(a), 0o777); err != nil {
		return err
	}
	if _, err := a.contents(); err != nil {
		return err
	}
	probe, err := os.CreateTemp(string(a), "")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", a, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// contents lists the deepest first.
func (a Artifacts) contents() (paths []string, err error) {
	_, noLog := os.Stat(filepath.Join(string(a), requestsFile))
	err = fs.WalkDir(os.DirFS(string(a)), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if paths = append([]string{filepath.Join(string(a), name)}, paths...); noLog != nil || !artifactName.MatchString(name) {
			return fmt.Errorf("%s is not from an earlier run; name a new or empty folder", paths[0])
		}
		return nil
	})
	return paths, err
}

// SaveTraces replaces an earlier run's artifacts with the controller's log and requests.
func (a Artifacts) SaveTraces(log []string, requests []evidence.Request, secrets *evidence.Secrets) error {
	old, err := a.contents()
	if err != nil {
		return err
	}
	for _, path := range old {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	var text, lines bytes.Buffer
	for line := range strings.Lines(secrets.Redact(strings.Join(log, "\n"))) {
		text.WriteString(Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	for _, q := range requests {
		if err := json.NewEncoder(&lines).Encode(savedRequest{
			q.Time, q.User, q.Verb, q.Resource.GroupVersion().String(), q.RBACResource(), q.Namespace, q.Name,
			secrets.Redact(q.LabelSelector), secrets.Redact(q.FieldSelector), q.Code, secrets.Redact(q.Message),
		}); err != nil {
			return err
		}
	}
	return errors.Join(a.write(requestsFile, lines.String()), a.write(logFile, text.String()))
}

type savedRequest struct {
	Time          time.Time `json:"time"`
	User          string    `json:"user"`
	Verb          string    `json:"verb"`
	APIVersion    string    `json:"apiVersion,omitempty"`
	Resource      string    `json:"resource,omitempty"`
	Namespace     string    `json:"namespace,omitempty"`
	Name          string    `json:"name,omitempty"`
	LabelSelector string    `json:"labelSelector,omitempty"`
	FieldSelector string    `json:"fieldSelector,omitempty"`
	Code          int       `json:"code"`
	Message       string    `json:"message,omitempty"`
}

// SaveReport adds the report, and for each finding what reproduces it.
func (a Artifacts) SaveReport(r *Report) error {
	var errs []error
	for _, name := range []string{"json", "html"} {
		var text strings.Builder
		errs = append(errs, formats[name](&text, r), a.write("report."+name, text.String()))
	}
	for _, f := range r.Findings {
		recipe := exhibit.RecipeOf(f)
		errs = append(errs, a.write(filepath.Join("findings", f.ID, "README.md"), bugReport(r, f, recipe)))
		for _, in := range recipe {
			if in.File != "" {
				errs = append(errs, a.write(filepath.Join("findings", f.ID, in.File), in.Content))
			}
		}
	}
	return errors.Join(errs...)
}

func (a Artifacts) write(name, content string) error {
	path := filepath.Join(string(a), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o666)
}

package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Logs is a folder for the controller's log and requests. A controller can log a secret in any form, so only the user
// may read the files.
type Logs string

const logFile, requestsFile = "controller.log", "requests.jsonl"

// Check makes sure that the files can be written, and would replace only the files of an earlier run.
func (l Logs) Check() error { return errors.Join(checkWritable(string(l), 0o700), l.checkOwn()) }

// checkOwn recognises daytwo's log by the requests file next to it, because any text could be a log.
func (l Logs) checkOwn() error {
	requests, err := os.Open(filepath.Join(string(l), requestsFile))
	if _, noLog := os.Lstat(filepath.Join(string(l), logFile)); err != nil && noLog != nil {
		return nil
	} else if err == nil {
		defer func() { _ = requests.Close() }()
		var first savedRequest
		decoder := json.NewDecoder(requests)
		decoder.DisallowUnknownFields()
		if !decoder.More() || decoder.Decode(&first) == nil && first.Verb != "" {
			return nil
		}
	}
	return fmt.Errorf("%s or %s in %s is not from an earlier run; name a new or empty folder", logFile, requestsFile, l)
}

// Save replaces the files of an earlier run.
func (l Logs) Save(log []string, requests []evidence.Request, secrets *evidence.Secrets) error {
	if err := l.checkOwn(); err != nil {
		return err
	}
	var text, lines bytes.Buffer
	for line := range strings.Lines(secrets.Redact(strings.Join(log, "\n"))) {
		text.WriteString(Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	for _, q := range requests {
		if err := json.NewEncoder(&lines).Encode(savedRequest{
			q.Time, q.User, q.Verb, q.Resource.GroupVersion().String(), q.RBACResource(), q.Namespace, secrets.RedactNames(q.Name),
			secrets.RedactNames(q.LabelSelector), secrets.RedactNames(q.FieldSelector), q.Code, secrets.Redact(q.Message),
		}); err != nil {
			return err
		}
	}
	if err := replaceFile(filepath.Join(string(l), requestsFile), lines.Bytes(), 0o600); err != nil {
		return err
	}
	return replaceFile(filepath.Join(string(l), logFile), text.Bytes(), 0o600)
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

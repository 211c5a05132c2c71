package daytwotest

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

// Case is one line of a test's result: one of your scenarios, a finding, or a rule that has found nothing.
type Case struct {
	// Group is "scenario", a rule's id, or "run".
	Group, Name string
	// Failure explains why the case fails, and Skipped why it is not counted. At most one of them is set.
	Failure, Skipped string
	// Output has the findings that do not fail the run.
	Output string
}

// Test runs `daytwo test` with some arguments, in the working directory. It returns an error only if daytwo gives no report.
// When the context ends, daytwo reports what it has found so far, and a case fails for that reason.
func Test(ctx context.Context, args ...string) ([]Case, error) {
	p, err := newProgram(append([]string{"test", "--control", "--output=junit"}, args...)...)
	if err != nil {
		return nil, fmt.Errorf("daytwotest: %w", err)
	}
	var report bytes.Buffer
	p.Stdout = &report
	defer context.AfterFunc(ctx, func() { _ = p.input.Close() })()
	ended := p.Run()
	cases, err := parseJUnit(report.Bytes())
	switch {
	case err != nil && ended != nil:
		return nil, fmt.Errorf("daytwotest: %w", p.explain(ended))
	case err != nil:
		return nil, fmt.Errorf("daytwotest: reading the report; do not pass --output: %w", err)
	case ended != nil && p.ProcessState.ExitCode() != exitFindings: // a report does not have every reason, such as a full disk
		cases = append(cases, Case{Group: "run", Name: "exit status", Failure: p.explain(ended).Error()})
	}
	return cases, nil
}

func parseJUnit(report []byte) (cases []Case, err error) {
	type outcome struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	var suites struct {
		Cases []struct {
			Class   string  `xml:"classname,attr"`
			Name    string  `xml:"name,attr"`
			Failure outcome `xml:"failure"`
			Error   outcome `xml:"error"`
			Skipped outcome `xml:"skipped"`
			Output  string  `xml:"system-out"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal(report, &suites); err != nil {
		return nil, err
	} else if len(suites.Cases) == 0 {
		return nil, errors.New("it has no case")
	}
	for _, c := range suites.Cases {
		cases = append(cases, Case{
			Group: strings.TrimPrefix(c.Class, "daytwo."), Name: c.Name, Skipped: c.Skipped.Message, Output: c.Output,
			Failure: strings.TrimSpace(c.Error.Message + c.Failure.Message + "\n" + c.Failure.Text),
		})
	}
	return cases, nil
}

// RunTest runs `daytwo test` with some arguments, and makes a subtest of each [Case]. What was not checked is a skipped subtest.
// daytwo stops shortly before the deadline of `go test -timeout`, so that the findings so far are reported.
func RunTest(t *testing.T, args ...string) {
	t.Helper()
	ctx, cancel := context.Background(), func() {}
	if deadline, exists := t.Deadline(); exists {
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*19/20)
	}
	defer cancel()
	cases, err := Test(ctx, args...)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		name, _, _ := strings.Cut(c.Name, ": ") // a reason follows
		if c.Group == "scenario" {
			name = c.Name
		}
		t.Run(c.Group+"/"+name, c.report)
	}
}

func (c Case) report(t *testing.T) {
	if c.Output != "" {
		t.Log(c.Output)
	}
	if c.Failure != "" {
		t.Error(c.Failure)
	} else if c.Skipped != "" {
		t.Skip(c.Skipped)
	}
}

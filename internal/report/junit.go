package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/finding"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

func (s *junitSuite) add(c junitCase) {
	c.Class, c.Name = "daytwo."+Printable(c.Class), Printable(c.Name)
	for outcome, count := range map[*junitOutcome]*int{c.Failure: &s.Failures, c.Error: &s.Errors, c.Skipped: &s.Skipped} {
		if outcome != nil {
			outcome.Message = Printable(outcome.Message)
			*count++
		}
	}
	s.Tests, s.Cases = s.Tests+1, append(s.Cases, c)
}

// writeJUnit reports a failure or an error exactly when the exit status is not 0.
func writeJUnit(w io.Writer, r *Report) error {
	suite := junitSuite{junitCounts: junitCounts{Name: "daytwo"}}
	caseOf := func(f finding.Finding) junitCase {
		at := locationOf(f)
		return junitCase{Class: f.Rule, Name: columns(f.Object.Qualified(), f.Field, unitOf(f)), File: Printable(at.File), Line: at.Line}
	}
	for _, s := range r.Scenarios {
		suite.add(r.junitCaseOf(s))
	}
	for _, f := range r.Findings {
		if f.Replay.UserScenario != "" && !f.Known && len(r.Scenarios) > 0 { // its scenario's case has it
			continue
		}
		c := caseOf(f)
		switch {
		case r.Fails(f):
			c.Failure = &junitOutcome{Message: f.Message, Type: string(f.Severity), Text: detailLines(f)}
		case f.Known:
			c.Skipped, c.Output = &junitOutcome{Message: "in " + r.knownFrom() + ": " + f.Message}, detailLines(f)
		default:
			c.Output = string(f.Severity) + ": " + Printable(f.Message) + "\n" + detailLines(f)
		}
		suite.add(c)
	}
	for _, a := range r.Accepted {
		c := caseOf(a.Finding)
		c.Skipped = &junitOutcome{Message: "accepted: " + a.By.Reason}
		suite.add(c)
	}
	for _, id := range r.Summary.Checked {
		if !slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Rule == id }) {
			suite.add(junitCase{Class: id, Name: "no finding"})
		}
	}
	for _, n := range r.NotChecked {
		class := map[string]string{finding.AnyRule: "run"}[n.Rule]
		suite.add(junitCase{
			Class:   cmp.Or(class, n.Rule),
			Name:    "not checked: " + columns(n.Object.Qualified(), n.Field, n.Reason),
			Skipped: &junitOutcome{Message: n.Reason},
		})
	}
	for _, reason := range r.Incomplete {
		suite.add(junitCase{Class: "run", Name: reason, Error: &junitOutcome{Message: reason}})
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suite junitSuite `xml:"testsuite"`
	}{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}

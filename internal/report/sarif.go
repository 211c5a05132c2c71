package report

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

// object is a part of a SARIF log. The tests validate the whole log against the standard's schema.
type object = map[string]any

// In a message, brackets make a link and braces a placeholder (SARIF 2.1.0, 3.11.5 and 3.11.6).
var sarifText = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifMessage(text string) object { return object{"text": sarifText.Replace(text)} }

func writeSARIF(w io.Writer, r *Report) error {
	rules, results, notifications := []object{}, []object{}, []object{}
	for _, rule := range r.Rules {
		rules = append(rules, object{
			"id": rule.ID, "shortDescription": sarifMessage(rule.Meaning), "fullDescription": sarifMessage(rule.Meaning),
			"help":                 sarifMessage(rule.Remedy),
			"defaultConfiguration": object{"level": rule.Severity},
		})
	}
	// Accepted findings are left out, because GitHub ignores suppressions and would open an alert for each.
	occurrences := map[string]int{}
	for _, f := range r.Findings {
		occurrences[f.ID]++
		results = append(results, r.sarifResult(f, occurrences[f.ID]))
	}
	for _, n := range r.NotChecked {
		label := columns(strings.TrimPrefix(n.Rule, finding.AnyRule), n.Object.Qualified(), n.Field)
		text := Printable(strings.TrimSpace("Not checked: "+label) + ": " + n.Reason)
		notifications = append(notifications, object{"level": "warning", "message": sarifMessage(text)})
	}
	for _, reason := range r.Incomplete {
		notifications = append(notifications, object{"level": "error", "message": sarifMessage(Printable(reason))})
	}
	return encodeJSON(w, object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json", "version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "daytwo", "version": r.Version, "rules": rules}},
			"invocations": []object{{"executionSuccessful": len(r.Incomplete) == 0, "toolExecutionNotifications": notifications}},
			"results":     results,
		}},
	})
}

// sarifResult's occurrence tells apart the findings that several units have under one id.
func (r *Report) sarifResult(f finding.Finding, occurrence int) object {
	result := object{
		"ruleId": f.Rule, "level": f.Severity,
		"message":   sarifMessage(Printable(f.Message) + "\n" + strings.TrimSuffix(detailLines(f), "\n")),
		"locations": []object{sarifLocation(cmp.Or(locationOf(f), placeholder()), f.Object, f.Field)},
		// GitHub reads only the second key. Without that key, GitHub would hash the text of the line.
		"partialFingerprints": object{"daytwo/v1": f.ID, "primaryLocationLineHash": fmt.Sprint(f.ID, ":", occurrence)},
		"fingerprints":        object{"daytwo/v1": f.ID},
		"properties":          object{"cause": f.Cause, "unit": f.Unit},
	}
	if i := slices.IndexFunc(r.Rules, func(rule Rule) bool { return rule.ID == f.Rule }); i >= 0 {
		result["ruleIndex"] = i
	}
	if r.Summary.Baseline != nil || r.Summary.Base != nil {
		result["baselineState"] = map[bool]string{true: "unchanged", false: "new"}[f.Known]
	}
	var related []object
	for _, end := range f.Related {
		if at := inRepository(end.Location); at.File != "" {
			location := sarifLocation(at, end.Object, end.Field)
			location["id"], location["message"] = len(related)+1, sarifMessage(Printable(end.Relation+": "+end.Object.Qualified()))
			related = append(related, location)
		}
	}
	if related != nil {
		result["relatedLocations"] = related
	}
	return result
}

func sarifLocation(at evidence.Location, ref evidence.Ref, field string) object {
	location := object{"logicalLocations": []object{{
		"kind": "resource", "name": ref.Name, "fullyQualifiedName": path.Join(ref.Namespace, ref.GroupKind(), ref.Name, field),
	}}}
	address := url.URL{Path: at.File}
	if path.IsAbs(at.File) {
		address.Scheme = "file"
	}
	location["physicalLocation"] = object{
		"artifactLocation": object{"uri": address.String()}, "region": object{"startLine": max(at.Line, 1)},
	}
	return location
}

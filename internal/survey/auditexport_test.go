package survey_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/daytwo-k8s/daytwo/internal/survey"
)

// timed gives each line of a log its own id and second.
func timed(log string) (lines []string) {
	for i, line := range strings.Split(strings.TrimSpace(log), "\n") {
		line = strings.Replace(line, "T00:00:00.", fmt.Sprintf("T00:00:%02d.", i), 1)
		lines = append(lines, strings.Replace(line, "{", fmt.Sprintf(`{"auditID":"%d",`, i), 1))
	}
	return lines
}

func asGKE(line string) string {
	var e auditv1.Event
	_ = json.Unmarshal([]byte(line), &e) // a wrong line fails the test through its verdict
	response := []byte("null")
	if e.ResponseObject != nil {
		response = bytes.Replace(e.ResponseObject.Raw, []byte("{"), []byte(`{"@type":"core.k8s.io/v1.Service",`), 1)
	}
	group := map[string]string{"": "core", "apps": "apps"}[e.ObjectRef.APIGroup]
	return fmt.Sprintf(`{"insertId":%q,"timestamp":%q,"labels":{"authorization.k8s.io/decision":%q},`+
		`"protoPayload":{"serviceName":"k8s.io",`+
		`"authenticationInfo":{"principalEmail":%q},"methodName":"io.k8s.%s.v1.%s.%s","resourceName":"%[5]s/v1/namespaces/shop/%[6]s/db",`+
		`"status":{"code":%[8]d},"response":%s}}`, e.AuditID, e.StageTimestamp.UTC().Format("2006-01-02T15:04:05Z"),
		e.Annotations["authorization.k8s.io/decision"], e.User.Username, group, e.ObjectRef.Resource, e.Verb,
		map[int32]int{403: 7, 409: 10}[e.ResponseStatus.Code], response)
}

func TestAuditExports(t *testing.T) {
	each := func(lines []string, wrap func(string) string) (wrapped []string) {
		for _, line := range lines {
			wrapped = append(wrapped, wrap(line))
		}
		return wrapped
	}
	quoted := func(format string) func(string) string {
		return func(line string) string { return fmt.Sprintf(format, strconv.Quote(line)) }
	}
	list := func(format string, lines []string) string { return fmt.Sprintf(format, strings.Join(lines, ",")) }
	indented := func(text string) string {
		var out bytes.Buffer
		must(t, json.Indent(&out, []byte(text), "", "  "))
		return out.String() + "\n"
	}
	byLine := func(lines []string) string { return strings.Join(lines, "\n") }
	forms := map[string]func(lines []string) string{
		"lines":              byLine,
		"overlapping parts":  func(l []string) string { return byLine(slices.Concat(l, l)) },
		"an EventList":       func(l []string) string { return list(`{"kind":"EventList","items":[%s]}`, l) },
		"an indented list":   func(l []string) string { return indented(list(`{"kind":"EventList","items":[%s]}`, l)) },
		"indented events":    func(l []string) string { return strings.Join(each(l, indented), "") },
		"GKE, by gcloud":     func(l []string) string { return indented(list("[%s]", each(l, asGKE))) },
		"GKE, by a log sink": func(l []string) string { return byLine(each(l, asGKE)) },
		"EKS, from S3": func(l []string) string {
			return byLine(each(l, func(line string) string { return "2026-01-01T00:00:00.000Z " + line }))
		},
		"EKS, by aws logs": func(l []string) string {
			return indented(list(`{"events":[%s],"searchedLogStreams":[]}`, each(l, quoted(`{"timestamp":1767225600000,"message":%s}`))))
		},
		"AKS, from storage": func(l []string) string {
			return byLine(each(l, quoted(`{"category":"kube-audit","properties":{"log":%s}}`)))
		},
		"AKS, from Event Hubs": func(l []string) string { return list(`{"records":[%s]}`, each(l, quoted(`{"properties":{"log":%s}}`))) },
	}
	for _, c := range []struct {
		log  string
		want []string
	}{
		{rejectedRequests, []string{"error forbidden-request statefulsets db"}},
		{strings.Repeat(event("patch", "db", "", 403), 2), nil},
		{rejectedRequests + event("patch", "db", "", 200), nil},
		{byTwo(flipping), []string{"error controller-fight Service db"}},
	} {
		newestFirst := timed(c.log)
		slices.Reverse(newestFirst)
		for name, form := range forms {
			t.Run(name, func(t *testing.T) {
				folder(t, map[string]string{"dump.yaml": dump})
				for _, lines := range [][]string{timed(c.log), newestFirst} {
					options := survey.Options{Paths: []string{"dump.yaml"}, AuditLog: survey.StdinPath,
						Stdin: strings.NewReader(form(lines))}
					wantVerdict(t, inspect(t, options), c.want...)
				}
			})
		}
	}
}

func TestCutAuditEventsStillCount(t *testing.T) {
	success, _, _ := strings.Cut(event("patch", "db", "", 200), `,"stageTimestamp"`)
	cut := success + `,"requestObject":{"spec":{"templ` + "\n"
	for log, want := range map[string][]string{
		rejectedRequests + cut + event("get", "other", "", 200):    nil,
		rejectedRequests + "{\"kind\n" + event("get", "", "", 200): {"error forbidden-request statefulsets db"},
	} {
		v := manifestCase{now: dump, log: log}.verdict(t)
		wantVerdict(t, v, want...)
		wantSaid(t, v, "1 of its entries are cut short", "the first is entry 4")
	}
	// In an export that begins with the newest event, only the wrapper says that the success came last.
	for _, wrapped := range []string{
		"2026-01-01T00:01:00.000Z " + cut,
		fmt.Sprintf(`{"timestamp":1767225660000,"message":%q}`+"\n", cut),
		fmt.Sprintf(`{"time":"2026-01-01T00:01:00.0000000Z","properties":{"log":%q}}`+"\n", cut),
	} {
		wantVerdict(t, manifestCase{now: dump, log: wrapped + rejectedRequests}.verdict(t))
	}
}

package survey_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/survey"
)

const operator = "system:serviceaccount:system:operator"

// event is one line of an audit log, about StatefulSets.
func event(verb, name, query string, code int) string {
	stage, decision := "ResponseComplete", "allow"
	if verb == "watch" {
		stage = "ResponseStarted"
	}
	if code == 403 {
		decision = "forbid"
	}
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","stage":%q,`+
		`"requestURI":"/apis/apps/v1/namespaces/shop/statefulsets?%s","verb":%q,"user":{"username":%q},`+
		`"objectRef":{"resource":"statefulsets","namespace":"shop","name":%q,"apiGroup":"apps","apiVersion":"v1"},`+
		`"responseStatus":{"code":%d},`+
		`"stageTimestamp":"2026-01-01T00:00:00.000000Z","annotations":{"authorization.k8s.io/decision":%q}}`+"\n",
		stage, query, verb, operator, name, code, decision)
}

func watching(selector string) string {
	return event("watch", "", "sendInitialEvents=true&labelSelector="+strings.ReplaceAll(selector, "=", "%3D"), 200)
}

var (
	conflicts        = strings.Repeat(event("create", "db", "", 409), 3)
	rejectedRequests = strings.Repeat(event("patch", "db", "", 403), 3)
	dump             = workload("StatefulSet", "db, namespace: shop, labels: {app: db, v: two}", "app: db", "")
)

// rewrites logs changes of a Service's selector, ten seconds apart. turn gives the writer and the value of each change.
func rewrites(n int, turn func(i int) (account string, value int)) (log []string) {
	for i := range n {
		account, value := turn(i)
		log = append(log, fmt.Sprintf(`{"stage":"ResponseComplete","verb":"update",`+
			`"user":{"username":"system:serviceaccount:system:%s"},"responseStatus":{"code":200},`+
			`"objectRef":{"resource":"services","namespace":"shop","name":"db"},"stageTimestamp":"2026-01-01T00:%02d:%d0.000000Z",`+
			`"responseObject":{"apiVersion":"v1","kind":"Service",`+
			`"metadata":{"name":"db","namespace":"shop","resourceVersion":"%d",`+
			`"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Proxy","name":"db","controller":true}]},`+
			`"spec":{"selector":{"app":"v%d"}}}}`+"\n", account, i/6, i%6, i, value))
	}
	return log
}

func byOne(n int, value func(i int) int) string {
	return strings.Join(rewrites(n, func(i int) (string, int) { return "operator", value(i) }), "")
}

func byTwo(value func(i int) int) string {
	return strings.Join(rewrites(8, func(i int) (string, int) { return []string{"operator", "mesh"}[i%2], value(i) }), "")
}

// askedFor puts a write to the Service's owner before each write in the log.
func askedFor(log string) (both string) {
	for line := range strings.Lines(log) {
		request, _, _ := strings.Cut(strings.Replace(line, `"services"`, `"proxies"`, 1), `,"responseObject"`)
		both += request + "}\n" + line
	}
	return both
}

// scaling logs an operator that writes a Deployment's replicas, in turns with an autoscaler that writes its scale.
func scaling(byOperator, byAutoscaler func(i int) int) (log string) {
	const line = `{"stage":"ResponseComplete","verb":"update","user":{"username":%q},"responseStatus":{"code":200},` +
		`"objectRef":{"resource":"deployments","apiGroup":"apps","namespace":"shop","name":"db","subresource":%q},` +
		`"stageTimestamp":"2026-01-01T00:0%d:%d0.000000Z","responseObject":{%s,"metadata":{"name":"db","namespace":"shop"},` +
		`"spec":{"replicas":%d%s}}}` + "\n"
	for i := range 5 {
		log += fmt.Sprintf(line, operator, "", i, 0, `"apiVersion":"apps/v1","kind":"Deployment"`, byOperator(i), `,"paused":false`)
		log += fmt.Sprintf(line, "system:serviceaccount:kube-system:horizontal-pod-autoscaler", "scale", i, 3,
			`"apiVersion":"autoscaling/v1","kind":"Scale"`, byAutoscaler(i), "")
	}
	return log
}

func flipping(i int) int { return i % 2 }
func counting(i int) int { return i }

var auditCases = []manifestCase{
	{
		name: "two writers undo each other",
		now:  dump,
		log:  byTwo(flipping),
		want: []string{"error controller-fight Service db"},
		says: []string{"mesh and operator keep changing spec.selector"},
	},
	{name: "two writers hand over to each other", now: dump, log: byTwo(counting)},
	{
		name: "an operator undoes an autoscaler", now: dump, log: scaling(func(int) int { return 2 }, func(i int) int { return 5 + i%3 }),
		want: []string{"error controller-fight Deployment db"},
		says: []string{"horizontal-pod-autoscaler and operator keep changing spec.replicas"},
	},
	{
		name: "a custom resource whose scale is another field", now: dump,
		log: strings.ReplaceAll(scaling(func(int) int { return 2 }, counting), `"apiGroup":"apps"`, `"apiGroup":"example.com"`),
	},
	{name: "an operator keeps an autoscaler's replicas", now: dump,
		log: scaling(func(i int) int { return 2 + i }, func(i int) int { return 3 + i })},
	{
		name: "a kind whose plural is easy to misspell",
		now:  "{apiVersion: apps/v1, kind: Gateway, metadata: {name: db, namespace: shop, labels: {app: db}}}",
		log:  strings.ReplaceAll(watching("by=us")+conflicts, "statefulsets", "gateways"),
		want: []string{"error blind-watch Gateway db"},
	},
	{name: "one writer flips a value", now: dump, log: byOne(22, flipping), want: []string{"error hot-loop Service db"}},
	{name: "one writer never stops", now: dump, log: byOne(40, counting), want: []string{"error hot-loop Service db"}},
	{name: "one writer works in many steps", now: dump, log: byOne(25, counting)},
	{name: "one writer changes nothing", now: dump, log: byOne(40, func(int) int { return 0 })},
	{name: "one writer follows the owner", now: dump, log: askedFor(byOne(22, flipping))},
	{
		name: "the log has no results",
		now:  dump,
		log:  event("update", "db", "", 200),
		says: []string{"hot-loop: the audit log does not show what its writes changed"},
	},
	{
		name: "a child that no watch shows", now: dump, log: watching("by=us") + conflicts,
		want: []string{"error blind-watch StatefulSet db"},
		says: []string{"selects by=us, and StatefulSet db has the labels app=db,v=two", "409"},
	},
	{
		name: "a create that is followed by an update",
		now:  dump,
		log:  watching("by=us") + conflicts + event("update", "db", "", 200) + conflicts,
	},
	{name: "a second watch shows it", now: dump, log: watching("by=us") + watching("app=db") + conflicts},
	{name: "a person's mistakes", now: dump, log: watching("by=us") + strings.ReplaceAll(conflicts+rejectedRequests, operator, "admin")},
	{
		name: "the object is not in the dump",
		now:  web,
		log:  watching("by=us") + conflicts,
		want: []string{"unchecked blind-watch statefulsets db"},
	},
	{name: "the log has no watches", now: dump, log: conflicts, want: []string{"unchecked blind-watch StatefulSet db"}},
	{
		name: "a watch on labels that have changed",
		now:  dump,
		log:  event("get", "db", "", 200) + watching("v=one,app=db"),
		want: []string{"error blind-watch StatefulSet db"},
		says: []string{"selects app=db,v=one"},
	},
	{name: "a watch on labels that still hold", now: dump, log: event("get", "db", "", 200) + watching("app=db,v=two")},
	{
		name: "a write that is always refused",
		now:  dump,
		log:  rejectedRequests,
		want: []string{"error forbidden-request statefulsets db"},
		says: []string{`verbs: ["patch"]`},
	},
	{
		name: "a role that was mended, in a log that is still being written",
		now:  dump,
		log:  rejectedRequests + event("patch", "db", "", 200) + `{"kind":"Ev`,
		says: []string{"cut short"},
	},
}

func TestAuditLogFiles(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	crlf := strings.ReplaceAll(watching("by=us")+"\n"+conflicts, "\n", "\r\n")
	if _, err := writer.Write([]byte(crlf)); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	folder(t, map[string]string{
		"dump.yaml": dump, "zipped": zipped.String(), "half": zipped.String()[:zipped.Len()/2],
		"empty": "", "other": "password=hunter2\n", "broken": "[\n" + strings.TrimSpace(event("get", "db", "", 200)) + ",\n{hunter2}]",
	})
	wantVerdict(t, inspect(t, survey.Options{Paths: []string{"dump.yaml"}, AuditLog: "zipped"}), "error blind-watch StatefulSet db")
	for file, want := range map[string]string{
		"half":   "unexpected EOF",
		"empty":  "empty: holds no request with a response",
		"other":  "other: not an audit log",
		"broken": "broken: entry 2: not valid JSON",
		"absent": "absent: no such file",
	} {
		_, err := survey.Gather(t.Context(), survey.Options{Paths: []string{"dump.yaml"}, AuditLog: file})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", file, err)
		}
	}
}

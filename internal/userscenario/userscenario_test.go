package userscenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// What the steps do is tested on real controllers, in internal/e2e.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var project = Project{
	Install: must(source.Load("../../examples/database/config/crd.yaml")),
	Samples: must(source.Load("../../examples/database/config/sample.yaml")),
}

func readFile(t *testing.T, text string) ([]*Scenario, error) {
	file := filepath.Join(t.TempDir(), "a.yaml")
	must(0, os.WriteFile(file, []byte(text), 0o600))
	written, err := config.LoadScenarios(file)
	if err != nil {
		return nil, err
	}
	scenarios, err := Read(written, func(path string) ([]source.Manifest, error) { return source.Load(path) })
	if err != nil {
		return nil, err
	}
	return scenarios, Validate(scenarios, project)
}

// withSteps begins the steps at line 4.
func withSteps(steps string) string {
	return "scenarios:\n- name: a\n  steps:\n  - " + strings.ReplaceAll(steps, "\n", "\n  ")
}

func TestBadStepsAreRefusedWithTheirLine(t *testing.T) {
	for steps, want := range map[string]string{
		"expcet: {spec: {replicas: 1}}":                         `line 4: unknown key "expcet"`,
		"restart":                                               "line 4: a step must be a map",
		"wait: 1s\n-":                                           "line 5: an item of steps is empty",
		"within: 1s":                                            "line 4: a step needs one of the keys",
		"operator: stop\n  wait: 1s":                            "line 4: a step does one thing",
		"operator: reboot":                                      "operator must be one of stop, start",
		"wait: 5":                                               "wait must be a duration",
		"wait: -1s":                                             "wait must not be negative",
		"expect:":                                               "expect needs a value",
		"expect: true":                                          "expect must be a map or a string",
		"{wait: 1s, for: 1s}":                                   "for goes only with expect, expectAbsent",
		"{delete: Pod/a, expectRefusal: ''}":                    "expectRefusal needs a value",
		"expect: {}":                                            "checks nothing",
		"expect: {status: {}}":                                  "checks nothing",
		"expect: 1 + 1 == 2":                                    "checks nothing",
		"expect: self.spec.replicas ==":                         "does not compile",
		"expect: slef.spec.replicas == 1":                       "undeclared reference to 'slef'",
		"expect: size(objects.Pod)":                             "must be true or false",
		"expect: has(objects.Pod)":                              "objects needs a kind",
		"expect: objects.Pods.all(p, p.spec != null)":           "line 4: there is no kind Pods; the kind is spelled Pod",
		"expect: Service/web":                                   "write {kind: Service, metadata: {name: web}}",
		"expectAbsent: Servcie/web":                             "there is no kind Servcie",
		"expectAbsent: Pod/web-*":                               "not of the form KIND/NAME",
		"expectAbsent: {apiVersion: v2, kind: Pod}":             "there is no kind Pod in v2",
		"expectAbsent:\n    spec:\n      replcas: 1":            "line 6: this does not fit the kind Database",
		"expectAbsent: {metadata: {label: {a: b}}}":             `unknown field "metadata.label"`,
		"expectAbsent: {kind: Pod, status: {phas: a}}":          `unknown field "status.phas"`,
		"expectAbsent: {kind: ConfigMap, data: {a: 1}}":         "a value has the wrong type",
		"expect: {spec: {a: 1, a: 2}}":                          "already defined",
		"patch: {metadata: {name: a}, spec: {a: 1}}":            "needs a kind",
		"patch: {kind: Pod, metadata: {name: a}}":               "changes nothing",
		"patch: {status: {phase: a}}":                           "cannot write a status",
		"apply: {spec: {replicas: 1}}":                          "apply needs whole objects",
		"apply: absent.yaml":                                    "absent.yaml",
		"{install: {}, without: [Secret/absent]}":               "Secret absent is not among the samples",
		"failWrite: {verb: update}":                             "object needs a value",
		"failWrite: {object: Pod, verb: patch}":                 "verb must be one of",
		"failWrite: {object: Pod, verb: create, how: conflict}": "only an update can conflict",
		"patch: {kind: Secret, metadata: {name: a}, stringdata: {a: b}}":   `unknown field "stringdata"`,
		"install: {spec: {replica: 1}}":                                    `unknown field "spec.replica"`,
		"apply: {kind: Pod, metadata: {name: a}, status: {phase: Failed}}": "cannot write a status",
		"expectAbsent: {spec: {replicas: '3'}}":                            "spec.replicas has the wrong type",
		"expectAbsent: {kind: Pod, metadata: {namespace: shpo}}":           "nothing else names the namespace shpo",
		"expect: self.spec.password == hunter2":                            "at its column 23: undeclared reference",
		"pods: ready":                                                      "no earlier step keeps the pods from being ready",
		"operator: stop\n- operator: stop":                                 "line 5: the operator is already stopped",
		"wait: 1s\n- {operator: restart, afterWrite: Pod/a}":               "must follow an install",
		"patch: &a {spec: {a: *a}}":                                        "aliases",
		"wait: 1s" + strings.Repeat("\n- wait: 1s", 200):                   "at most 200 steps",
		"wait: 1s\nsample: Database/other":                                 "line 2: Database other is not among the samples",
	} {
		_, err := readFile(t, withSteps(steps))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "a.yaml: ") ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q gives the error %v, want one with the file and %q", steps, err, want)
		}
	}
	if _, err := readFile(t, withSteps("wait: 1s")+"\n- {name: a, steps: [{wait: 1s}]}"); err == nil {
		t.Error("two scenarios may have one name")
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	clean := withSteps("patch: &p {spec: {image: 2027-01-02, metrics: }, metadata: {deletionGracePeriodSeconds: 010}}\n" +
		"- patch: *p\n- patch: {<<: *p}")
	const want = `{"metadata":{"deletionGracePeriodSeconds":8},"spec":{"image":"2027-01-02","metrics":null}}`
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean))
	for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), utf16, clean + "\n---\n"} {
		steps := must(readFile(t, text))[0].Steps
		for i, step := range steps[1:] {
			if got := string(step.Patch); got != want || step.User.At.Line != 4+i {
				t.Errorf("got %s at %s from %q", got, step.User.At, text)
			}
		}
	}
}

func TestExpectations(t *testing.T) {
	var pod map[string]any
	must(0, yaml.Unmarshal([]byte(`{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}},
	  spec: {priority: 3, containers: [{name: a, image: "a:1", env: [{name: PASSWORD, value: hunter2}]},
	    {name: b, image: "b:1"}]}}`), &pod))
	for expectation, want := range map[string]string{
		"expect: {kind: Pod, spec: {priority: 3.0, containers: [{name: b}, {name: a}], volumes: []}}": "",
		"expect: {kind: Pod, metadata: {labels: {team: null}, annotations: {a: null}}}":               "",
		"expect: {kind: Pod, metadata: {labels: {app: null}}}":                                        `web is not set|is "web"`,
		"expect: {kind: Pod, spec: {securityContext: {}}}":                                            "is not set",
		"expect: {kind: Pod, spec: {containers: []}}":                                                 "has another value",
		`expect: {kind: Pod, spec: {containers: [{name: b, image: "a:1"}]}}`:                          `[*].image|"a:1"|is "b:1"`,
		"expect: {kind: Pod, spec: {containers: [{env: [{name: PASSWORD, value: other}], name: a}]}}": "has another value",
		"expectAbsent: {kind: Pod, spec: {priority: 4}}":                                              "",
		"expect: objects.Pod.all(p, p.metadata.labels.?password.orValue('') == 'hunter2')":            "orValue([redacted]) == [redacted])",
		"expectAbsent: Pod": "Pod web exists",
		"expect: objects.Pod.exists(p, p.spec.priority == 3)":                 "",
		"expect: size(objects.Pod) == 1 && objects.Pod[0].spec.priority > 5":  "objects.Pod[0].spec.priority is 3",
		"expect: size(objects.Pod) == 1 && objects.Pod.all(p, has(p.status))": "This part is false: objects.Pod.all(p, has(p.status))",
		"expect: objects.Pod[0].status.ready":                                 "no such key: status",
		"expect: objects.Pod[0].spec.priority":                                "gives a value of the type int",
		"expect: objects.Pod[0].spec.containers[0].env[0].value == 'other'":   "The expression is false",
	} {
		check := must(readFile(t, withSteps(expectation)))[0].Steps[1].User.Check
		var got string
		if mismatch := check.Compare(check.Reads, [][]*evidence.Object{{evidence.NewObject(pod)}}); mismatch != nil {
			got = check.Text + " " + mismatch.Expected + " " + mismatch.Found
		}
		for phrase := range strings.SplitSeq(want, "|") {
			if !strings.Contains(got, phrase) || (want == "") != (got == "") || strings.Contains(got, "hunter2") {
				t.Errorf("%s gives %q, want %q", expectation, got, want)
			}
		}
	}
}

func TestExamplesAreValidAndShort(t *testing.T) {
	files := must(filepath.Glob("../../examples/*/scenarios/*.yaml"))
	for _, file := range files {
		must(Read(must(config.LoadScenarios(file)), nil))
		if lines := strings.Count(string(must(os.ReadFile(file))), "\n"); lines > 15 {
			t.Errorf("%s has %d lines", file, lines)
		}
	}
	if len(files) == 0 {
		t.Error("there is no example")
	}
}

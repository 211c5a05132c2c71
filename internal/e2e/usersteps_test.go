//go:build linux

package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/config"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
	"github.com/daytwo-k8s/daytwo/internal/userscenario"
)

// stepCase runs a user's steps, and no built-in scenario, on the operator of another case.
type stepCase struct {
	name, operator string
	// steps is a YAML list, which begins at line 4 of its file.
	steps             string
	want, says, hides []string
	silent            []string
	causes            int
	// code is why the scenario is not judged to its end.
	code evidence.Reason
}

// withDefaults has defaults from its schema, and one that it writes into the spec itself.
var withDefaults = operatorCase{
	name: "has a block with a default", sample: "mode: a",
	schema: "mode: {type: string}, firstMode: {type: string}, " +
		"limits: {type: object, additionalProperties: {type: string}, default: {cpu: some}}",
	reconcile: func(p *reconciliation) {
		if p.value("firstMode") == nil {
			_, err := p.objects(p.Unstructured).Update(context.Background(), with(p.Unstructured, "spec.firstMode", p.value("mode")),
				metav1.UpdateOptions{})
			p.check(err)
		}
		p.apply(p.configMap("settings", union(p.spec("limits"), set{"first": p.value("firstMode").(string)})))
	},
}

const addLabel = "- patch: {metadata: {labels: {team: books}}}\n"

var stepCases = []stepCase{
	{
		name: "a label that a later step takes back", operator: "selectors move before the pods",
		steps: addLabel + "- patch: {metadata: {labels: null}}",
		want: []string{
			"error selector-outage Service web spec.selector", "warning volatile-selector Service web spec.selector",
			"error selector-outage PodDisruptionBudget web spec.selector",
			"warning volatile-selector PodDisruptionBudget web spec.selector",
		},
		says: []string{"steps.yaml:4", "patched metadata.labels of Widget one. Expected", "2 endpoints became 0"},
	},
	{
		name: "an update that only a restart applies", operator: "metadata changes are filtered out",
		steps: addLabel + "- operator: restart", want: []string{"warning late-update ConfigMap config metadata.labels"},
	},
	{
		name: "an update that waits for a timer", operator: "metadata changes wait for a timer", steps: addLabel,
		silent: []string{"late-update", "stale-field", "sticky-field"},
	},
	{
		name: "an update while the operator is down", operator: "takes what it first sees as done",
		steps: "- operator: stop\n- patch: {spec: {extraLabels: {a: b}}}\n- wait: 1s",
		want:  []string{"error stale-field ConfigMap config data.labels"}, says: []string{"while the controller was down"},
	},
	{
		name: "a kill between two writes", operator: "takes one child as proof of the other",
		steps: "- patch: {spec: {podAnnotations: {a: b}}}\n- {operator: restart, afterWrite: ConfigMap/config}",
		want:  []string{"error stale-field Deployment web spec.template.metadata.annotations"},
	},
	{
		name: "a child that stays", operator: "optional child is never deleted",
		steps: "- install: {spec: {routeLabels: {a: b}}}\n- patch: {spec: {routeLabels: null}}",
		want:  []string{"error stale-child ConfigMap route"},
	},
	{
		name: "a backup that an update leaves", operator: "optional child comes and goes, and an update leaves a backup",
		steps: `- patch: {spec: {routeLabels: {a: b}}}
- expect: {kind: ConfigMap, metadata: {labels: {a: b}}}
- patch: {spec: {routeLabels: null}}
- {expectAbsent: ConfigMap/route, for: 1s}
- expect: objects.ConfigMap.exists(c, c.metadata.name == "backup") && self.metadata.generation == 3`,
		silent: []string{"failed-expectation"},
	},
	{
		name: "a paused resource", operator: "can be paused",
		steps: "- patch: {spec: {paused: true}}\n- patch: {spec: {level: 2}}\n" +
			"- delete: ConfigMap/settings\n- patch: {spec: {paused: false}}",
		silent: []string{"stale-field"}, says: []string{"was not compared with a fresh install after the step at"},
	},
	{
		name: "a patch that keeps a default", operator: "has a block with a default", steps: "- patch: {spec: {limits: {memory: much}}}",
		silent: []string{"sticky-field"},
	},
	{
		name: "a spec that a fresh install does not get", operator: "has a block with a default",
		steps: "- patch: {spec: {limits: {memory: much}}}\n- patch: {spec: {mode: b}}",
		says:  []string{"a fresh install gets another value in spec.firstMode"},
	},
	{
		name: "scaling down", operator: "prunes one volume too many",
		steps: "- install: {spec: {replicas: 3}}\n- patch: {spec: {replicas: 1}}",
		want:  []string{"error lost-volume PersistentVolumeClaim data-web-0"},
	},
	{
		name: "a restart with a password in memory", operator: "keeps its password in memory", steps: "- operator: restart",
		want: []string{"error regenerated-secret Secret admin data"},
	},
	{
		name: "a password that the user deletes", operator: "lets its password go before its volumes",
		steps: "- delete: Secret/admin\n- operator: restart\n- expect: {kind: Secret, metadata: {name: admin}}",
	},
	{
		name: "a second install", operator: "lets its password go before its volumes", steps: "- delete: Widget/one\n- install: {}",
		want: []string{"warning regenerated-secret Secret admin metadata.ownerReferences"},
	},
	{
		name: "pods that crash", operator: "has a phase that always says ready", steps: "- pods: crashing",
		want: []string{"warning wrong-status Widget one status.phase"},
	},
	{
		name: "pods that fail in every way", operator: "reports what its pods do",
		steps: `- pods: unready
- expect: {status: {conditions: [{type: Ready, status: "False"}]}}
- pods: ready
- pods: evicted
- {pods: unpullable, named: web-}
- patch: {spec: {image: "db:2"}}
- expect: objects.Pod.exists(p, p.status.phase == "Pending")
- pods: ready
- patch: {spec: {image: "db:1"}}`,
		silent: []string{"wrong-status", "stuck-rollout"},
	},
	{
		name: "a state that does not last", operator: "reports what its pods do",
		steps: `- patch: {spec: {image: "db:2"}}
- expect: size(objects.Pod) == 2
- expect: size(objects.Pod) == 1 && objects.Pod[0].spec.containers[0].image == "db:2"
- patch: {spec: {image: "db:3"}}
- {expect: 'objects.Pod.all(p, p.spec.containers[0].image == "db:2")', within: 1s}`,
		want: []string{"error failed-expectation Widget one steps, step 5"},
	},
	{
		name: "a revert", operator: "applies nothing until the last rollout is done",
		steps: "- pods: unpullable\n- patch: {spec: {image: 'db:2'}}\n- pods: ready\n- patch: {spec: {image: 'db:1'}}",
		want:  []string{"error stuck-rollout Deployment web spec.template"},
	},
	{
		name: "a failed write", operator: "records an update before it makes it",
		steps: "- failWrite: {object: ConfigMap/settings}\n- patch: {spec: {level: 2}}",
		want:  []string{"error stale-field ConfigMap settings data.level"}, says: []string{"after a failed write"},
	},
	{
		name: "a write that is never made", operator: "returns every error", code: evidence.NotTriggered,
		steps: "- failWrite: {object: ConfigMap/other, how: conflict}\n- patch: {spec: {level: 2}}",
		says:  []string{"the controller made no request to update ConfigMap other"},
	},
	{
		name: "a fault that no pod gets", operator: "reports what its pods do", code: evidence.NotTriggered,
		steps: "- {pods: crashing, named: other}", says: []string{"there was no pod to make fail"},
	},
	{
		name: "a new instance in the place of one that stays", operator: "can be paused",
		steps: "- install: {metadata: {finalizers: [example.com/hold]}}\n- delete: Widget/one\n- install: {}",
		want:  []string{"error failed-expectation Widget one steps, step 3"}, says: []string{"Widget one is still being deleted"},
	},
	{
		name: "a deletion without a Secret", operator: "needs a Secret to clean up", steps: "- delete: Secret/login\n- delete: Widget/one",
		want: []string{"error stuck-deletion Widget one metadata.finalizers"},
	},
	{
		name: "other writers", operator: "replaces its child's metadata, and makes the other once", causes: 2,
		steps: "- patch: {kind: ConfigMap, metadata: {name: config, labels: {mesh: in}}}\n" + addLabel + "- delete: Service/web",
		want:  []string{"warning foreign-metadata-lost ConfigMap config metadata.labels", "warning unrepaired-drift Service web"},
	},
	{
		name: "an upgrade", operator: "new release relabels the pods, and drops a child", steps: "- operator: upgrade", causes: 3,
		want: []string{
			"error selector-outage Service web spec.selector", "warning stale-child ConfigMap old",
			"warning needless-rollout Deployment web spec.template",
		},
	},
	{
		name: "a crash", operator: "exits when a map is emptied", code: evidence.Crashed,
		steps: "- patch: {spec: {extraLabels: {a: b}}}\n- patch: {spec: {extraLabels: null}}",
		want:  []string{"error controller-crash Widget one"},
	},
	{
		name: "a refusal, and then an unexpected one", operator: "schema says that the field is fixed",
		steps: "- {patch: {spec: {fixed: {labels: {a: b}}}}, expectRefusal: is fixed}\n- delete: Service/absent\n- delete: Widget/one",
		want:  []string{"error failed-expectation Widget one steps, step 2"}, says: []string{"steps.yaml:5", `services "absent" not found`},
	},
	{
		name: "a Secret that comes late, and a wrong guess at it", operator: "watches all that it reads and writes",
		steps: `- {install: {}, without: [Secret/login]}
- apply: {kind: Secret, metadata: {name: login, resourceVersion: "12"}, stringData: {password: swordfish, user: someone}}
- patch: {kind: Secret, metadata: {name: login}, stringData: {password: marlin, user: null}}
- expect: {kind: Secret, metadata: {name: login}, data: {user: null}}
- within: 1s
  expect:
    kind: Secret
    metadata: {name: login}
    stringData:
      password: barracuda`,
		want:  []string{"error failed-expectation Widget one steps, step 5"},
		hides: []string{"swordfish", "marlin", "barracuda", "bWFybGlu"},
		says:  []string{"data.password of Secret login has the value that the scenario gives", "has another value"},
	},
}

func (c stepCase) run(t *testing.T) {
	operator := caseNamed(c.operator)
	operator.steps, operator.retryPeriod = &c, max(time.Second, min(operator.period*3/2, 3*time.Second))
	operator.want, operator.says, operator.hides, operator.silent, operator.causes = c.want, c.says, c.hides, c.silent, c.causes
	operator.noPass, operator.err = "", ""
	if c.code != "" && c.want == nil {
		operator.noPass = "no case could be judged"
	}
	operator.run(t)
}

// addTo makes the steps the only scenario of a run.
func (c *stepCase) addTo(t *testing.T, s *testrun.Settings) {
	file := filepath.Join(t.TempDir(), "steps.yaml")
	check(t, os.WriteFile(file, []byte("scenarios:\n- name: steps\n  steps:\n  "+strings.ReplaceAll(c.steps, "\n", "\n  ")), 0o600))
	scenarios := must(userscenario.Read(must(config.LoadScenarios(file)), nil))
	check(t, userscenario.Validate(scenarios, userscenario.Project{Samples: s.Engine.Samples, Install: s.Local.Release.Manifests}))
	userscenario.LearnSecrets(scenarios, s.Local.Secrets)
	s.Engine.Scope.Only, s.Engine.Scope.Fields = []evidence.Scenario{evidence.UserSteps}, nil
	s.Engine.Scope.User = []*evidence.UserScenario{scenarios[0].UserScenario}
}

func (c *stepCase) checkOutcome(t *testing.T, result *testrun.Result) {
	if got := result.Scenarios; len(got) != 1 || got[0].Code != c.code || len(got[0].Findings) != len(c.want) {
		t.Errorf("got the outcomes %+v, want one with %d findings and the code %q", got, len(c.want), c.code)
	}
}

func TestUserSteps(t *testing.T) {
	t.Parallel()
	for _, c := range stepCases {
		t.Run(c.name, c.run)
	}
}

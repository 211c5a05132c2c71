//go:build linux

package e2e

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/exhibit"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
)

// operatorCase is an operator, and what daytwo must say of it.
type operatorCase struct {
	name string
	// schema is the properties of the spec, in which MAP is a map of strings.
	schema string
	// sample is the Widget's spec, and companions are more objects in its file.
	sample, companions string
	// verbs are those that the operator may use on its children.
	verbs      string
	noWorkload bool
	// clusterScoped is for the Widget, and ownNamespace makes the operator watch no other.
	clusterScoped, ownNamespace bool
	// install, if set, rewrites the operator's manifests.
	install func(string) string

	reconcile        func(*pass)
	generationFilter bool
	// start runs once, in the operator's own namespace. cacheLabels make it watch ConfigMaps.
	start       func(*pass)
	cacheLabels set
	// beside is a second controller, and previous the release to upgrade from.
	beside, previous func(*pass)
	// builtIn makes the companions the whole sample, and the operator watch Services.
	builtIn bool
	// only are the scenarios to run besides the updates.
	only                 []evidence.Scenario
	allFields            bool
	fields               []string
	budget, startTimeout time.Duration
	// period makes the operator come back to each Widget on a timer.
	period time.Duration

	// want is every finding, as "severity rule Kind name field". No other may appear.
	want   []string
	causes int
	// silent are rules that must be checked, though they find nothing.
	silent []string
	// says are phrases of the text report, and hides may be in no report.
	says, hides []string
	// err is a phrase of the error, if the run must fail.
	err string
}

func caseNamed(name string) operatorCase {
	all := slices.Concat(ruleCases, lifeCases, hardCases, fieldCases, placementCases, loneCases, webhookCases)
	return all[slices.IndexFunc(all, func(c operatorCase) bool { return c.name == name })]
}

func widgetInstall(c operatorCase) string {
	crd := `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.UNIQUE.example.com}
spec:
  group: UNIQUE.example.com
  scope: ` + map[bool]string{false: "Namespaced", true: "Cluster"}[c.clusterScoped] + `
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {` +
		strings.ReplaceAll(c.schema, "MAP", "{type: object, additionalProperties: {type: string}}") + `}}}}}}
`
	if c.noWorkload {
		return crd
	}
	return crd + `---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: UNIQUE}
rules:
  - {apiGroups: [UNIQUE.example.com], resources: [widgets], verbs: [list, watch, update]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [patch]}
  - {apiGroups: ["", apps, policy, batch], resources: [pods, services, configmaps, secrets, events, deployments, statefulsets, poddisruptionbudgets, jobs], verbs: [` + cmp.Or(c.verbs, `"*"`) + `]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: UNIQUE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: UNIQUE}
subjects: [{kind: ServiceAccount, name: operator, namespace: UNIQUE}, {kind: ServiceAccount, name: beside, namespace: UNIQUE}]
` + operatorWorkload
}

const operatorWorkload = `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator, namespace: UNIQUE}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: UNIQUE}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec: {serviceAccountName: operator, containers: [{name: operator, image: none}]}
`

// company is the operator with another controller beside it, or before it. Only the first's log is read.
type company struct {
	*launched
	beside *launched
}

func (c *company) Restart(ctx context.Context) error {
	if c.beside == nil {
		return c.launched.Restart(ctx)
	}
	return cmp.Or(c.beside.Restart(ctx), c.launched.Restart(ctx))
}

func (c *company) Stop(ctx context.Context) error {
	if c.beside == nil {
		return c.launched.Stop(ctx)
	}
	return cmp.Or(c.beside.Stop(ctx), c.launched.Stop(ctx))
}

func (c operatorCase) run(t *testing.T) {
	t.Parallel()
	c.runAlone(t)
}

func (c operatorCase) runAlone(t *testing.T) {
	name, operator := uniqueName(), widgetInstall(c)
	if c.install != nil {
		operator = c.install(operator)
	}
	installation, command := apply(t, name, operator), []string{self(), "operator", name + ".example.com", c.name}
	l := prepare(t, installation, command...)
	running := &company{launched: l}
	var upgrade func(context.Context) (evidence.Ref, bool, error)
	if c.beside != nil {
		running.beside = prepareWith(t, l.requests, apply(t, name, strings.ReplaceAll(operatorWorkload, "operator", "beside")), append(command, "beside")...)
	}
	if c.previous != nil {
		running.launched = prepareWith(t, l.requests, installation, append(command, "previous")...)
		upgrade = func(context.Context) (evidence.Ref, bool, error) {
			running.launched = l
			return l.seat.Ref, true, nil
		}
	}
	sample := fmt.Sprintf("{apiVersion: UNIQUE.example.com/v1, kind: Widget, metadata: {name: one}, spec: {%s}}\n---\n%s", c.sample, c.companions)
	if c.builtIn {
		sample = c.companions
	}
	experiments, err := scenario.Run(t.Context(), scenario.Options{
		Cluster: box.Config(), Janitor: box.CleanupConfig(), Controller: running, Requests: l.requests, HoldPods: box.HoldPods, RealRBAC: l.seat.RealRBAC,
		Samples: manifests(t, name, sample), Secrets: l.secrets, StartTimeout: cmp.Or(c.startTimeout, 15*time.Second), RetryPeriod: 3 * time.Second,
		Workload: l.seat.Ref, Several: c.beside != nil, Upgrade: upgrade, Only: append([]evidence.Scenario{evidence.Updating}, c.only...),
		Webhooks: must(installation.ConnectWebhooks(t.Context(), box.DialService, l.seat)), AllFields: c.allFields, Fields: c.fields, Budget: c.budget,
		Progress: func(step string) {
			if t.Log(step); strings.Contains(step, "a sandbox to itself") && !slices.ContainsFunc(loneCases, func(lone operatorCase) bool { return lone.name == c.name }) {
				t.Fatal("this would remove the other tests' objects")
			}
		},
	})
	if c.err != "" {
		wantContains(t, "the error", fmt.Sprint(err), c.err)
		return
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, l.log())
	}

	experiments[0].NotChecked = append(experiments[0].NotChecked, installation.NotChecked...)
	verdict := rule.Judge(experiments)
	var text, inJSON bytes.Buffer
	result := report.New(verdict.Findings, verdict.NotChecked, verdict.Checked, experiments)
	check(t, must(report.FormatNamed("text"))(&text, result))
	check(t, must(report.FormatNamed("json"))(&inJSON, result))
	t.Log("\n" + text.String())

	c.checkVerdict(t, verdict, name)
	wantContains(t, "the report", strings.Join(strings.Fields(text.String()), " "), c.says...)
	for _, secret := range append(c.hides, "daytwo-") { // no scratch namespace may show either
		if strings.Contains(text.String()+inJSON.String(), secret) {
			t.Errorf("a report shows %q", secret)
		}
	}

	// A recipe has the whole sample, and hides only what a Secret holds.
	var exhibits bytes.Buffer
	check(t, must(report.FormatNamed("html"))(&exhibits, result))
	for _, f := range verdict.Findings {
		recipe := fmt.Sprint(exhibit.RecipeOf(f))
		if exhibits.WriteString(recipe); !strings.Contains(recipe, ".yaml") || strings.Contains(recipe, "daytwo-") || f.Replay.Scenario == "" {
			t.Errorf("%s cannot be done again: %s", f.Message, recipe)
		}
		if patches := strings.Count(recipe, "{Patch "); f.Rule == "foreign-metadata-lost" && (patches == 0 || patches != strings.Count(recipe, "{Patch "+f.Object.Qualified()+" ")) {
			t.Errorf("the steps of %s should patch that object and no other: %s", f.Message, recipe)
		}
	}
	for _, secret := range c.hides {
		if l.secrets.Redact(secret) != secret && strings.Contains(exhibits.String(), secret) {
			t.Errorf("an exhibit shows %q", secret)
		}
	}
}

func (c operatorCase) checkVerdict(t *testing.T, verdict rule.Verdict, namespace string) {
	var got []string
	for _, f := range verdict.Findings {
		got = append(got, strings.TrimSpace(fmt.Sprintln(f.Severity, f.Rule, f.Object, f.Field)))
		if f.Message == "" || f.Action == "" || f.Fresh == "" || f.Impact == "" || f.Remedy == "" || f.Object.Namespace != "default" && f.Object.Namespace != namespace {
			t.Errorf("a finding is not explained in full: %+v", f)
		}
	}
	if diff := gocmp.Diff(slices.Sorted(slices.Values(c.want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	if got, want := len(finding.ByCause(verdict.Findings)), cmp.Or(c.causes, min(len(c.want), 1)); got != want {
		t.Errorf("got %d causes, want %d", got, want)
	}
	for _, id := range c.silent {
		if !slices.Contains(verdict.Checked, id) {
			t.Errorf("%s was not checked, so its silence means nothing", id)
		}
	}
}

func TestRules(t *testing.T) {
	t.Parallel()
	for _, c := range ruleCases {
		t.Run(c.name, c.run)
	}
}

func TestLifeOfAnOperator(t *testing.T) {
	t.Parallel()
	for _, c := range lifeCases {
		t.Run(c.name, c.run)
	}
}

func TestHardOperators(t *testing.T) {
	t.Parallel()
	for _, c := range hardCases {
		t.Run(c.name, c.run)
	}
}

func TestEveryRuleHasACaseThatFiresAndOneThatDoesNot(t *testing.T) {
	cases := slices.Concat(ruleCases, lifeCases)
	for _, id := range rule.IDsOf(rule.Rule.InTest) {
		fires := slices.ContainsFunc(cases, func(c operatorCase) bool { return strings.Contains(strings.Join(c.want, "\n"), " "+id+" ") })
		silent := slices.ContainsFunc(cases, func(c operatorCase) bool { return slices.Contains(c.silent, id) })
		if !fires || !silent {
			t.Errorf("%s: fires %t, has a look-alike %t", id, fires, silent)
		}
	}
}

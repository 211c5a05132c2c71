//go:build linux

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/engine"
	"github.com/daytwo-k8s/daytwo/internal/env/local"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/exhibit"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/launch"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
	"github.com/daytwo-k8s/daytwo/internal/timing"
)

// operatorCase is an operator, and what daytwo must say of it.
type operatorCase struct {
	name string
	// schema is the properties of the spec, in which MAP is a map of strings.
	schema string
	// sample is the Widget's spec, and companions are more objects in its file.
	sample, companions string
	// verbs are the RBAC verbs that the operator may use on its children.
	verbs      string
	noWorkload bool
	// clusterScoped makes the Widget cluster-scoped. ownNamespace makes the operator watch only its own namespace.
	clusterScoped, ownNamespace bool
	// install, if set, rewrites the operator's manifests.
	install func(string) string

	reconcile        func(*reconciliation)
	generationFilter bool
	// start runs once, in the operator's own namespace. cacheLabels make it watch ConfigMaps.
	start       func(*reconciliation)
	cacheLabels set
	// beside is a second controller, and previous the release to upgrade from.
	beside, previous func(*reconciliation)
	// builtIn makes the companions the whole sample, and the operator watch Services.
	builtIn bool
	// only are the scenarios to run besides the updates.
	only                                            []evidence.Scenario
	allFields                                       bool
	fields                                          []string
	timeLimit, fieldTime, startTimeout, retryPeriod time.Duration
	skipsUpdates                                    bool
	// ownSandbox is for an operator whose instances run one at a time. Such an instance counts every new object as its child.
	ownSandbox bool
	// jobs is how many sandboxes may run cases at once. ready is the condition of --ready.
	jobs  int
	ready string
	// watches are resources, such as "secrets", whose events make the operator reconcile the Widgets of their namespace.
	watches []string
	// period makes the operator reconcile each Widget on a timer.
	period time.Duration

	// steps, if set, is a user's scenario that runs in the place of the built-in scenarios.
	steps *stepCase

	// want is every finding, as "severity rule Kind name field". No other may appear.
	want   []string
	causes int
	// silent are rules that must be checked, though they find nothing.
	silent []string
	// says lists phrases that the text report must contain. hides lists phrases that no report may contain.
	says, hides []string
	// err is a phrase of the error, if the run must fail.
	err string
	// noPass is a phrase of the reason why a run with no finding does not pass.
	noPass string
}

func caseNamed(name string) operatorCase {
	all := slices.Concat(
		ruleCases, lifeCases, hardCases, fieldCases, placementCases, loneCases, webhookCases, verdictCases, engineCases, deletionCases,
		referenceCases, dataCases, statusCases, faultCases, nameCases, scheduleCases,
		[]operatorCase{faultForEachScenario, withDefaults},
	)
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
    - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
       status: {type: object, x-kubernetes-preserve-unknown-fields: true}, spec: {type: object, properties: {` +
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
  - {apiGroups: [UNIQUE.example.com], resources: [widgets, widgets/status, restores], verbs: ["*"]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: ["*"]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: ["*"]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [patch]}
  - apiGroups: ["", apps, policy, batch]
    resources: [pods, services, configmaps, secrets, events, deployments, statefulsets, poddisruptionbudgets, jobs]
    verbs: [` + cmp.Or(c.verbs, `"*"`) + `]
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

// settings wires a case up as the command line does. name keeps it apart from the other cases.
func (c operatorCase) settings(t *testing.T, name string) testrun.Settings {
	operator := widgetInstall(c)
	if c.install != nil {
		operator = c.install(operator)
	}
	command := func(workload string, more ...string) local.Command {
		return local.Command{
			Words: append([]string{self(), "operator", name + ".example.com", c.name}, more...), Dir: ".", Workload: workload,
		}
	}
	commands := []local.Command{command("")}
	if c.beside != nil {
		operator += strings.ReplaceAll(operatorWorkload, "operator", "beside")
		commands = []local.Command{command("operator"), command("beside", "beside")}
	}
	step := func(step string) {
		if t.Log(step); strings.Contains(step, "a sandbox to itself") && !c.ownSandbox {
			panic("this would remove the other tests' objects")
		}
	}
	s := testrun.Settings{Local: local.Options{
		Release:   local.Release{Manifests: manifests(t, name, operator), Commands: commands},
		Isolation: launch.Namespaces, Project: t.TempDir(), Secrets: &evidence.Secrets{}, Step: step, Notice: func(string) {},
	}}
	if s.Local.Jobs = cmp.Or(c.jobs, *jobs); c.ownSandbox {
		s.Local.Jobs = max(s.Local.Jobs, 4)
	} else {
		s.Local.Sandbox = box
	}
	scope := scenario.Scope{Only: append([]evidence.Scenario{evidence.Updating}, c.only...), AllFields: c.allFields, Fields: c.fields}
	if c.skipsUpdates {
		scope.Only = c.only
	}
	if c.previous != nil {
		s.Local.Previous = &local.Release{Manifests: s.Local.Release.Manifests, Commands: []local.Command{command("", "previous")}}
		scope.Only = append(scope.Only, evidence.Upgrading)
	}
	sample := fmt.Sprintf("{apiVersion: UNIQUE.example.com/v1, kind: Widget, metadata: {name: one}, spec: {%s}}\n---\n%s",
		c.sample, c.companions)
	if c.builtIn {
		sample = c.companions
	}
	s.Engine = engine.Options{
		Samples: manifests(t, name, sample), Scope: scope,
		Ready: c.ready, TimeLimit: c.timeLimit, FieldTime: c.fieldTime,
		StartTimeout: cmp.Or(c.startTimeout, 15*time.Second), RetryPeriod: cmp.Or(c.retryPeriod, 3*time.Second),
	}
	testrun.LearnManifests(s)
	if c.steps != nil {
		c.steps.addTo(t, &s)
	}
	return s
}

func (c operatorCase) run(t *testing.T) {
	t.Parallel()
	name := uniqueName()
	settings := c.settings(t, name)
	ctx, timings := timing.Start(t.Context())
	result := testrun.Run(ctx, settings)
	var table strings.Builder
	check(t, timings.Print(&table))
	t.Log("\n" + table.String())
	if c.ready != "" && timings.Sum(timing.ForReady) > scenario.ReadyLimit/2 {
		t.Errorf("daytwo has waited for a condition that could not come")
	}
	if c.err != "" {
		wantContains(t, "the error", fmt.Sprint(result.CutOff), c.err)
	} else if result.CutOff != nil {
		t.Errorf("the run was cut off: %v", result.CutOff)
	}
	if c.err != "" && c.want == nil {
		return
	}
	r := report.New(result.Findings, result.NotChecked, result.Checked)
	r.SetExtent(result.Extent, scenario.Names())
	r.Verbose = true
	text := formatted(t, r, "text")
	t.Log("\n" + text)
	c.checkVerdict(t, result.Verdict, name)
	if c.steps != nil {
		c.steps.checkOutcome(t, result)
	} else {
		c.checkNotChecked(t, result.NotChecked)
	}
	noPass := cmp.Or(result.PodsFail, result.NothingJudged)
	if !strings.Contains(noPass, c.noPass) || c.noPass == "" && noPass != "" && c.want == nil {
		t.Errorf("the run does not pass because %q, want %q", noPass, c.noPass)
	}
	wantContains(t, "the report", strings.Join(strings.Fields(text), " "), c.says...)
	for _, secret := range append(c.hides, "daytwo-") { // no scratch namespace may show either
		if strings.Contains(text+formatted(t, r, "json"), secret) {
			t.Errorf("a report shows %q", secret)
		}
	}
	c.checkExhibits(t, r, settings.Local.Secrets)
}

func formatted(t *testing.T, r *report.Report, format string) string {
	var out bytes.Buffer
	check(t, must(report.FormatNamed(format))(&out, r))
	return out.String()
}

// checkExhibits allows for a recipe containing the whole sample. A recipe hides only the contents of Secrets.
func (c operatorCase) checkExhibits(t *testing.T, r *report.Report, secrets *evidence.Secrets) {
	exhibits := formatted(t, r, "html")
	for _, f := range r.Findings {
		recipe := fmt.Sprint(exhibit.RecipeOf(f))
		exhibits += recipe
		if !strings.Contains(recipe, ".yaml") || strings.Contains(recipe, "daytwo-") || f.Replay.Scenario == "" {
			t.Errorf("%s cannot be done again: %s", f.Message, recipe)
		}
		patches, ownPatches := strings.Count(recipe, "{Patch "), strings.Count(recipe, "{Patch "+f.Object.Qualified()+" ")
		if f.Rule == "foreign-metadata-lost" && c.steps == nil && (patches == 0 || patches != ownPatches) {
			t.Errorf("the steps of %s should patch that object and no other: %s", f.Message, recipe)
		}
	}
	for _, secret := range c.hides {
		if secrets.Redact(secret) != secret && strings.Contains(exhibits, secret) {
			at := strings.Index(exhibits, secret)
			t.Errorf("an exhibit shows %q after %q", secret, exhibits[max(0, at-200):at])
		}
	}
}

func describe(f finding.Finding) string {
	return strings.TrimSpace(fmt.Sprintln(f.Severity, f.Rule, f.Object, f.Field))
}

func (c operatorCase) checkVerdict(t *testing.T, verdict rule.Verdict, namespace string) {
	var got []string
	for _, f := range verdict.Findings {
		got = append(got, strings.ReplaceAll(describe(f), namespace, "UNIQUE"))
		isInSampleNamespace := slices.Contains([]string{"", "default", namespace}, f.Object.Namespace)
		if slices.Contains([]string{f.Message, f.Action, f.Fresh, f.Impact, f.Remedy}, "") || !isInSampleNamespace {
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

func runInParallel(t *testing.T, cases []operatorCase) {
	t.Parallel()
	for _, c := range cases {
		t.Run(c.name, c.run)
	}
}

func TestRules(t *testing.T) {
	runInParallel(t, ruleCases)
}

func TestLifeOfAnOperator(t *testing.T) {
	runInParallel(t, lifeCases)
}

func TestHardOperators(t *testing.T) {
	runInParallel(t, hardCases)
}

func TestEveryRuleHasACaseThatFiresAndOneThatDoesNot(t *testing.T) {
	cases := slices.Concat(ruleCases, lifeCases, deletionCases, referenceCases, dataCases, statusCases, faultCases, nameCases)
	for _, c := range stepCases {
		cases = append(cases, operatorCase{want: c.want, silent: c.silent})
	}
	for _, id := range rule.IDsOf(rule.Rule.InTest) {
		fires := slices.ContainsFunc(cases, func(c operatorCase) bool { return strings.Contains(strings.Join(c.want, "\n"), " "+id+" ") })
		silent := slices.ContainsFunc(cases, func(c operatorCase) bool { return slices.Contains(c.silent, id) })
		if !fires || !silent {
			t.Errorf("%s: fires %t, has a look-alike %t", id, fires, silent)
		}
	}
}

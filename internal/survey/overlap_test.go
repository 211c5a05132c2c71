package survey_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/daytwo-k8s/daytwo/internal/survey"
)

const instance = "app.kubernetes.io/instance"

func overlaps(severity string, objects ...string) (want []string) {
	for _, name := range objects {
		want = append(want, severity+" selector-overlap "+name)
	}
	return want
}

var twoWikis = deployment("a-wiki", "app: wiki, "+instance+": a") + deployment("b-wiki", "app: wiki, "+instance+": b")

var overlapCases = []manifestCase{
	{
		name: "one instance's selectors match another instance's pods",
		now: twoWikis + service("a-wiki, labels: {"+instance+": a}", "app: wiki") +
			selecting("PodDisruptionBudget", "a-wiki, labels: {"+instance+": a}", "app: wiki") +
			policy("a-wiki, labels: {"+instance+": a}", "app: wiki", "") +
			selecting("PodMonitor", "a-wiki, labels: {"+instance+": a}", "app: wiki"),
		want: overlaps("error", "Service a-wiki", "PodDisruptionBudget a-wiki", "NetworkPolicy a-wiki", "PodMonitor a-wiki"),
		says: []string{"Captured new.yaml:2 Deployment b-wiki", instance + "=a would tell them apart."},
	},
	{
		name: "selectors that span instances on purpose",
		now: twoWikis + service("wiki", "app: wiki") + service("wiki-headless", "app: wiki") +
			service("to-b, labels: {"+instance+": a}", instance+": b") +
			object("PodMonitor", "both, labels: {"+instance+": a}",
				"selector: {matchExpressions: [{key: "+instance+", operator: In, values: [a, b]}]}"),
	},
	{
		name: "a holder with no labels, named after one instance",
		now:  twoWikis + service("a-wiki", "app: wiki"),
		want: overlaps("error", "Service a-wiki"),
	},
	{
		name: "a holder that has the other instance alone",
		now:  twoWikis + service("a-wiki", instance+": b"),
		want: overlaps("error", "Service a-wiki"),
	},
	{
		name: "a policy for several applications",
		now: deployment("a", "app: a, tier: back, "+instance+": a") +
			deployment("b", "app: b, tier: back, "+instance+": b") +
			policy("back, labels: {"+instance+": a}", "tier: back", ""),
	},
	{
		name: "a PDB for all pods and a PDB for the first pod",
		now: db + selecting("PodDisruptionBudget", "all", "app: db") +
			selecting("PodDisruptionBudget", "first", "statefulset.kubernetes.io/pod-name: db-0"),
		want: overlaps("error", "PodDisruptionBudget all", "PodDisruptionBudget first"),
	},
	{
		name: "a canary behind the same Service",
		now: deployment("web", "app: web, track: stable") + deployment("web-canary", "app: web, track: canary") +
			service("web", "app: web") + service("web-canary", "app: web, track: canary"),
	},
	{
		name: "instances that only their names tell apart",
		now: deployment("red-wiki", "app: wiki") + service("red-wiki", "app: wiki") + deployment("blue-wiki", "app: wiki") +
			service("blue-wiki", "app: wiki"),
		want: append(
			overlaps("error", "Service red-wiki", "Service blue-wiki"),
			overlaps("warning", "Deployment red-wiki", "Deployment blue-wiki")...,
		),
	},
	{
		name: "the same labels in two namespaces",
		now: deployment("a, namespace: a", "app: wiki") + service("a, namespace: a", "app: wiki") +
			deployment("b, namespace: b", "app: wiki") + service("b, namespace: b", "app: wiki"),
	},
	{
		name: "a workload captures its own instance's worker",
		now:  deployment("web", instance+": a") + deployment("worker", instance+": a, part: worker"),
		want: overlaps("note", "Deployment web"),
	},
	{
		name: "a hook's pods count",
		now: web + job("migrate"+hook, "app: web") + service("web", "app: web") +
			selecting("PodDisruptionBudget", "web", "app: web") + policy("web", "app: web", "") +
			object("Service", "named", "selector: {app: web}, ports: [{port: 80, targetPort: http}]"),
		want: slices.Concat(
			refers("error", "Service named"),
			overlaps("error", "Service web", "PodDisruptionBudget web"),
			overlaps("warning", "Deployment web", "Service named"),
		),
	},
	{
		name: "a CronJob's pods count",
		now: deployment("web", "app: web, part: server") +
			object("CronJob", "sweep", "jobTemplate: {spec: {"+template("app: web", "")+"}}") + service("web", "app: web"),
		want: overlaps("error", "Service web"),
	},
	{
		name: "a test's pods do not",
		now: web + job("probe"+helmTest, "app: web") + object("Pod", "probe, labels: {app: web}"+helmTest, "") +
			service("web", "app: web"),
	},
	{name: "a Service for a Job", now: job("train", "app: train") + job("serve", "app: train") + service("train", "app: train")},
	{
		name: "two PDBs on one pod",
		now:  web + selecting("PodDisruptionBudget", "web", "app: web") + object("PodDisruptionBudget", "all", "selector: {}"),
		want: overlaps("error", "PodDisruptionBudget web", "PodDisruptionBudget all"), says: []string{"a node drain never ends"},
	},
	{
		name: "a PDB for each pod of one workload",
		now: db + selecting("PodDisruptionBudget", "first", "statefulset.kubernetes.io/pod-name: db-0") +
			selecting("PodDisruptionBudget", "second", "statefulset.kubernetes.io/pod-name: db-1"),
	},
	{
		name: "a dump of a Deployment and its pods, without the ReplicaSet",
		now: deployment("web, uid: a", "app: web") + service("web, uid: b", "app: web") +
			object("Pod", "web-abc-1, uid: c, labels: {app: web, pod-template-hash: abc}, "+
				"ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-abc, controller: true}]", ""),
	},
}

// When hundreds of workloads share a label, a selector is compared with only a sample of them. The sample must
// include the workload that differs from the rest.
func TestOddWorkloadInACrowdIsFound(t *testing.T) {
	crowd := func(labels string) (text string) {
		for i := range 300 {
			text += object("Deployment", fmt.Sprint("part-", i), "selector: "+matching(fmt.Sprint("part: p", i))+", "+
				template(fmt.Sprint("part: p", i, ", tier: web", labels), ""))
		}
		return text
	}
	const ours = ", app.kubernetes.io/instance: ours"
	front := service("front, labels: {app.kubernetes.io/instance: ours}", "tier: web")
	for _, c := range []struct{ text, said string }{
		{crowd(ours) + front, ""},
		{crowd(ours) + front + job("last", "tier: web"), "also selects the pods of Job last"},
		{
			crowd(ours) + front + deployment("last", "tier: web, app.kubernetes.io/instance: theirs"),
			"matches Deployment last as well as Deployment part-0",
		},
		{
			crowd(", app.kubernetes.io/instance: theirs") + front + deployment("last", "tier: web"+ours),
			"and many more as well as Deployment last",
		},
	} {
		folder(t, map[string]string{"all.yaml": c.text})
		if v := inspect(t, survey.Options{Paths: []string{"all.yaml"}}); c.said == "" {
			wantVerdict(t, v)
		} else {
			wantVerdict(t, v, "error selector-overlap Service front")
			wantSaid(t, v, c.said)
		}
	}
}

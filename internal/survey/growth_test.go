package survey_test

import (
	"bytes"
	"io"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/survey"
)

func tenant(labels, peer string) string {
	const web = "web, namespace: t#"
	return object("Namespace", "t#, labels: {"+labels+"}", "") + deployment(web, "app: web") + service(web, "app: web") +
		policy(web, "", "ingress: [{from: [{"+peer+"}]}]")
}

// shapes are what one application adds to an input, with # for its number. Most would make a naive check compare
// every object with every other object.
var shapes = map[string]string{
	"fleet":      deployment("app#", "app: app#") + service("app#", "app: app#") + selecting("PodDisruptionBudget", "app#", "app: app#"),
	"sharedsvc":  deployment("app#", "app: app#, tier: web") + service("app#", "tier: web"),
	"sharedpdb":  deployment("app#", "app: app#, tier: web") + selecting("PodDisruptionBudget", "app#", "tier: web"),
	"samelabels": deployment("app#", "app: web"),
	"npall":      deployment("app#", "app: app#") + policy("app#", "", ""),
	"nptier": deployment("app#", "app: app#, tier: web") +
		policy("app#", "app: app#", "ingress: [{from: [{podSelector: "+matching("tier: web")+"}]}]"),
	"tenants":    tenant("tenant: x", "namespaceSelector: {}, podSelector: "+matching("app: web")),
	"tenantsmon": tenant("tenant: x", "namespaceSelector: "+matching("team: mon")+", podSelector: "+matching("app: prometheus")),
	"tenantsweb": tenant("tenant: t#", "namespaceSelector: "+matching("tenant: t#")+", podSelector: "+matching("app: web")),

	"tenantsdangle": deployment("web, namespace: t#", "app: web") + service("web, namespace: t#", "app: wbe"),
	"notin": deployment("app#", "app: app#") +
		object("NetworkPolicy", "app#", "podSelector: {matchExpressions: [{key: k#, operator: Exists}]}"),
	"allbutone": deployment("app#", "app: app#") +
		object("NetworkPolicy", "app#", "podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [app#]}]}"),
	"versions": deployment("app#", "app: app#, tier: web, version: v1.2.3") + service("app#", "tier: web, version: v1.2.3"),
	"operated": object("Database", "db#", "replicas: 1") + service("app#", "app: other#"),
	"anti": workload("Deployment", "app#", "app: app#, tier: web",
		"affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: ["+
			"{weight: 1, podAffinityTerm: {topologyKey: z, labelSelector: "+matching("tier: web")+"}}]}}"),
}

// BenchmarkGrowth reports how many times as long 10,000 applications take as 1,000, up to the text report.
// It compares the fastest runs, since a shared machine only ever adds time.
func BenchmarkGrowth(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // the same setting as in the command
	format, _ := report.FormatNamed("text")
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		timeOf := func(b *testing.B, apps int) time.Duration {
			var text bytes.Buffer
			for i := range apps {
				text.WriteString(strings.ReplaceAll(shapes[name], "#", strconv.Itoa(i)))
			}
			runtime.GC()
			began := time.Now()
			seen, err := survey.Gather(b.Context(), survey.Options{Paths: []string{survey.StdinPath}, Stdin: &text})
			if err != nil || seen.Surveys[0].Objects < apps {
				b.Fatal("not all was read: ", err)
			}
			v := rule.Inspect(seen.Surveys)
			if err := format(io.Discard, report.New(v.Findings, v.NotChecked, v.Checked)); err != nil {
				b.Fatal(err)
			}
			return time.Since(began)
		}
		b.Run(name, func(b *testing.B) {
			var small, large []time.Duration
			for b.Loop() {
				small = append(small, timeOf(b, 1000))
				large = append(large, timeOf(b, 10000))
			}
			b.ReportMetric(slices.Min(large).Seconds()/slices.Min(small).Seconds(), "times")
		})
	}
}

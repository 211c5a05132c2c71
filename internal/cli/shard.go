package cli

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/cli/cmdline"
	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/report"
	"github.com/daytwo-k8s/daytwo/internal/scenario"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
)

func parseShard(text string) (scenario.Shard, error) {
	if text == "" {
		return scenario.Shard{}, nil
	}
	index, of, _ := strings.Cut(text, "/")
	i, badIndex := strconv.Atoi(index)
	n, badCount := strconv.ParseInt(of, 10, 16)
	if badIndex != nil || badCount != nil || i < 1 || i > int(n) {
		return scenario.Shard{}, fmt.Errorf("--shard: must be I/N with I from 1 to N, such as 1/3, not %q", text)
	}
	return scenario.Shard{Index: i, Of: int(n)}, nil
}

// asShard marks the report as a shard's, and leaves to merge the decisions that need all shards.
func (t *test) asShard(r *report.Report, result *testrun.Result) {
	o, samples, manifests := t.scope, t.loaded.Engine.Samples, t.loaded.Local.Release.Manifests
	plan := []string{cmdline.Release(), fmt.Sprint(o.Only, o.Fields, o.AllFields, o.Seed, t.Ready, t.cluster != nil)}
	for _, u := range o.User {
		plan = append(plan, u.Name, fmt.Sprint(len(u.Steps)))
	}
	for _, m := range samples {
		content, _ := json.Marshal(m.Object) // it came from JSON
		if m.GetKind() != "Secret" {
			plan = append(plan, string(content))
		}
	}
	for _, m := range manifests { // skip most content: a chart may generate a new certificate on every rendering
		versions, _ := json.Marshal(evidence.NewObject(m.Object).Value("spec", "versions")) // a CRD's schemas
		plan = append(plan, m.GetKind(), m.GetName(), string(versions))
	}
	r.Shard = &report.Shard{
		Index: o.Shard.Index, Of: o.Shard.Of, Plan: evidence.Digest(plan...),
		Lacking: result.Lacking, Stale: r.Stale, Vacuous: result.NothingJudged,
		PodsFail: result.PodsFail, TriedFields: result.Extent.TriedFields,
	}
	r.Stale, t.out.Require = nil, nil
}

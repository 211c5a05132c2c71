//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/testrun"
)

// faultForEachScenario also has a Service that selects nothing at first, which a run must not report before it has waited.
var faultForEachScenario = operatorCase{
	name: "has a fault for each scenario", only: []evidence.Scenario{"restarts", "neighbours", evidence.Install},
	fields: []string{"metadata.labels"},
	period: 500 * time.Millisecond,
	reconcile: func(p *reconciliation) {
		p.createOnly(p.settings(p.labels()))
		p.createOnly(p.named(p.service(p.instance())))
		pods := p.instance()
		if p.age() < 1500*time.Millisecond {
			pods["instance"] = "starting"
		}
		p.apply(with(p.named(p.deployment(pods)), "spec.template.metadata.annotations", set{"since": started}))
	},
	want: append([]string{
		"warning unrepaired-drift Service one spec.selector", "warning needless-rollout Deployment one spec.template",
		"error selector-overlap Deployment one spec.selector",
	}, staleConfig...),
	causes: 4,
}

// A run that is cut off must report every finding that it had confirmed
// by then, and no finding that a complete run does not report.
func TestRunThatIsCutOff(t *testing.T) {
	t.Parallel()
	c := faultForEachScenario
	run := func(t *testing.T, cutAfter time.Duration) (result *testrun.Result, confirmed []string) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), cutAfter, errors.New("time is up"))
		defer cancel()
		settings := c.settings(t, uniqueName())
		settings.Confirmed = func(f finding.Finding) { confirmed = append(confirmed, describe(f)) }
		return testrun.Run(ctx, settings), confirmed
	}
	began := time.Now()
	whole, _ := run(t, time.Hour)
	length := time.Since(began)
	c.checkVerdict(t, whole.Verdict, "no other namespace")

	// The machine's speed decides where in the run each moment falls, and any moment will do.
	const moments = 10
	random := rand.New(rand.NewPCG(14, 1))
	for i := range moments {
		cutAfter := time.Duration((float64(i) + random.Float64()) / moments * float64(length))
		t.Run(fmt.Sprint("moment ", i), func(t *testing.T) {
			t.Parallel()
			result, confirmed := run(t, cutAfter)
			var reported []string
			for _, f := range result.Findings {
				if reported = append(reported, describe(f)); !slices.Contains(c.want, describe(f)) {
					t.Errorf("a whole run does not have %s", describe(f))
				}
			}
			t.Logf("cut off after %s of %s with %d findings", cutAfter, length, len(reported))
			isListed := slices.ContainsFunc(result.NotChecked, func(n finding.NotChecked) bool { return n.Code == evidence.CutOff })
			if len(reported) < len(c.want) && (result.CutOff == nil || !isListed || result.IsSetUpFailure) {
				t.Errorf("the run has %v, ends with %v, and lists %v", reported, result.CutOff, result.NotChecked)
			}
			for _, f := range confirmed {
				if !slices.Contains(reported, f) {
					t.Errorf("%s was confirmed, and is not reported", f)
				}
			}
		})
	}
}

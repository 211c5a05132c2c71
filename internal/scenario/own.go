package scenario

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// ownMark is a label of the controller's own workload. It is no token, since a
// controller may rightly copy its own labels to every instance.
var ownMark = evidence.Mark{Source: "metadata.labels", Kind: evidence.Labels, Key: "example.com/release", Old: "first", New: "second"}

func labelOwnWorkload(ctx context.Context, c *cluster, workload evidence.Ref, value string) (*evidence.Object, error) {
	workloads, err := c.resourceOf(c.janitor, workload)
	if err != nil {
		return nil, err
	}
	stored, err := workloads.Patch(ctx, workload.Name, types.MergePatchType, entryPatch(ownMark.Source, ownMark.Key, value), metav1.PatchOptions{})
	if err != nil {
		return nil, err
	}
	return evidence.NewObject(stored.Object), nil
}

// probeOwnWorkload changes the label that the workload was given before the controller
// started, if a watch has taken it up, and waits for the watch to follow.
func (r *runner) probeOwnWorkload(ctx context.Context) error {
	if r.Workload.Name == "" {
		return nil
	}
	r.experiment.OwnProbed = true
	i := r.selectingOn(ownMark.Old)
	if i < 0 {
		return nil
	}
	r.Progress("changing a label of " + r.Workload.String() + ", on which a watch selects")
	watch := r.watcher.views[i].Watch
	changed, err := labelOwnWorkload(ctx, r.cluster, r.Workload, ownMark.New)
	for waited := time.Duration(0); err == nil && r.selectingOn(ownMark.New) < 0 && waited < r.RetryPeriod*11/10; waited += tick {
		err = r.despitePanics(func() error { return r.step(ctx) })
	}
	// To exit and be started again is one way to follow.
	if _, crashed := errors.AsType[*crashError](err); crashed {
		return r.restart(ctx)
	}
	if err == nil && r.selectingOn(ownMark.New) < 0 {
		r.experiment.OwnCapture = &evidence.Capture{Watch: watch, Object: changed, Mark: ownMark}
		label := func(value string) evidence.Step {
			return evidence.Step{Act: evidence.Patches, Target: r.Workload, Patch: entryPatch(ownMark.Source, ownMark.Key, value)}
		}
		steps := []evidence.Step{label(ownMark.Old), {Act: evidence.Restarts}, label(ownMark.New)}
		r.experiment.OwnState = &evidence.State{Others: []*evidence.Object{changed}, Timeline: evidence.Timeline{Scenario: evidence.Install, Steps: steps}}
	}
	return err
}

// selectingOn finds a watch that has taken up a value of the own workload's label, or is -1.
func (r *runner) selectingOn(value string) int {
	return slices.IndexFunc(r.watcher.views, func(v view) bool {
		return !v.Polled && v.Kind == r.Workload.GroupKind() && strings.Contains(v.Labels, ownMark.Key+"="+value)
	})
}

// runAlone is the experiment on a controller that has no sample.
func (r *runner) runAlone(ctx context.Context) error {
	r.experiment.Baseline, r.experiment.LastBaseline = &evidence.State{}, &evidence.State{}
	r.Progress("starting the controller")
	if err := r.restart(ctx); err != nil {
		return err
	}
	// With no child to wait for, only the full wait shows that no such watch is still to come.
	err := r.settle(ctx, func() time.Duration {
		if r.selectingOn(ownMark.Old) < 0 {
			return r.RetryPeriod
		}
		return 0
	})
	if err != nil {
		return err
	}
	r.limit("there is no sample, so only the controller's own workload was probed", "")
	return r.probeOwnWorkload(ctx)
}

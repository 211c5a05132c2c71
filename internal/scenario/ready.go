package scenario

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// readyLimit is how long nothing may change while an owner is not ready.
const readyLimit = time.Minute

// watchSubject lets isReady see the owners.
func (r *runner) watchSubject(ctx context.Context) error {
	if r.Ready == "" || r.subject.resource.Empty() || r.watcher.watched[r.subject.resource.GroupResource()] != "" {
		return nil
	}
	return r.watcher.watch(ctx, r.subject.resource)
}

// isReady reports whether the owner has the condition that the user has named, if any.
func (r *runner) isReady(in *instance) bool {
	return r.Ready == "" || slices.ContainsFunc(r.snapshot(in).Others, func(o *evidence.Object) bool {
		observed := o.Int("status", "observedGeneration")
		return o.Ref == r.subject.ref && o.Condition(r.Ready) && (observed == 0 || observed >= o.GetGeneration())
	})
}

// tryRelease rolls out a new version of the workloads in the sample. A controller
// that manages releases acts on nothing else.
func (r *runner) tryRelease(ctx context.Context) error {
	workloads := slices.DeleteFunc(slices.Clone(r.subject.companions), func(s sample) bool { return !evidence.NewObject(s.Object).IsWorkload() })
	if len(workloads) == 0 {
		return nil
	}
	r.Progress(fmt.Sprintf("rolling out a new version of %s %s", workloads[0].GetKind(), workloads[0].GetName()))
	return r.wave(ctx, func() error {
		instances, err := r.installPlain(ctx, 1)
		if err != nil {
			return err
		}
		in := instances[0]
		episode := &evidence.Episode{Before: r.snapshot(in)}
		r.watcher.expectChanges(in.id)
		for _, w := range workloads {
			patch := entryPatch("spec.template.metadata.annotations", ownMark.Key, ownMark.New)
			target := evidence.NewObject(w.Object).Ref
			target.Namespace = r.unscratch(companionNamespace(w, in))
			in.note(evidence.Step{Act: evidence.Patches, Target: target, Patch: patch})
			if _, err := r.cluster.dynamic.Resource(w.resource).Namespace(companionNamespace(w, in)).Patch(ctx, w.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
				return err
			}
		}
		noticed := r.Ready == ""
		err = r.despitePanics(func() error {
			return r.settle(ctx, func() time.Duration {
				switch {
				case !r.isReady(in):
					noticed = true
					return readyLimit
				case !noticed:
					return 2 * r.longWait()
				default:
					return r.shortWait()
				}
			})
		})
		if episode.After = r.snapshot(in); r.isReady(in) {
			r.experiment.Release = episode
		} else {
			r.abandon(fmt.Sprintf("%s did not become %s again after a new version of its workload, so that was not judged", r.subject.ref, r.Ready), "")
		}
		return err
	})
}

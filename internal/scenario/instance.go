package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// instance is one copy of the sample, in a namespace of its own.
type instance struct {
	namespace string
	// pair says whose tokens belong here; nil for an instance that has none.
	pair *pair
	// written is the owner as its user wrote it, without the controller's additions.
	written *unstructured.Unstructured
	// since is the number of requests that came before the last write.
	since int
	// probed says that the instance has had a token, and panic is the first that
	// the controller has logged for it since the last write.
	probed bool
	panic  string
	// release, if set, ends the hold on new pods.
	release func()
	// second names another owner in the same namespace.
	second string
}

func oldValue(m issuedMark) string { return m.Old }
func newValue(m issuedMark) string { return m.New }

// edit writes the marks' old or new values into an owner.
func (r *runner) edit(owner *unstructured.Unstructured, marks []issuedMark, value func(issuedMark) string) *unstructured.Unstructured {
	for _, m := range marks {
		m.slot.path.write(owner.Object, r.subject.Object, m.Key, value(m))
	}
	return owner
}

func (r *runner) hasToken(owner *unstructured.Unstructured) bool {
	return slices.ContainsFunc(evidence.FindTokens(fmt.Sprint(owner.Object)), func(token string) bool { return r.marks[token].slot != nil })
}

func (r *runner) owners(namespace string) dynamic.ResourceInterface {
	return r.cluster.dynamic.Resource(r.subject.resource).Namespace(namespace)
}

// create makes an instance and adds it to the live ones.
func (r *runner) create(ctx context.Context, owner *unstructured.Unstructured, of *pair) (*instance, error) {
	namespace, err := r.cluster.newNamespace(ctx)
	if err != nil {
		return nil, err
	}
	in := &instance{namespace: namespace, pair: of, written: owner, since: r.Requests.Len(), probed: r.hasToken(owner)}
	r.watcher.open(namespace)
	r.live = append(r.live, in)
	for _, companion := range r.subject.companions {
		if err := r.cluster.create(ctx, companion.resource, namespace, companion.Unstructured); err != nil {
			return nil, fmt.Errorf("%s: %w", companion.Where(), err)
		}
	}
	return in, r.cluster.create(ctx, r.subject.resource, namespace, owner)
}

// update changes the marks from old to new, and holds the pods that it may bring.
func (r *runner) update(ctx context.Context, in *instance, marks []issuedMark) error {
	in.since, in.probed, in.panic = r.Requests.Len(), true, ""
	in.release = r.HoldPods(in.namespace)
	r.watcher.expectChanges(in.namespace)
	// The controller writes to the owner too, often several times in a row.
	backoff := retry.DefaultRetry
	backoff.Steps = 50
	err := retry.RetryOnConflict(backoff, func() error {
		stored, err := r.owners(in.namespace).Get(ctx, r.subject.GetName(), metav1.GetOptions{})
		if err == nil {
			_, err = r.owners(in.namespace).Update(ctx, r.edit(stored, marks, newValue), metav1.UpdateOptions{})
		}
		return err
	})
	if err == nil {
		r.edit(in.written, marks, newValue)
	}
	return err
}

// createTwin makes a fresh install of what an instance has become. The spec is the
// stored one, with any defaults. The metadata is the user's alone: a controller's
// own notes there could make the twin look already handled.
func (r *runner) createTwin(ctx context.Context, in *instance) (*instance, error) {
	if r.subject.schema == nil { // Kubernetes' own defaults, such as an address, cannot be had twice
		return r.create(ctx, in.written.DeepCopy(), in.pair)
	}
	stored, err := r.owners(in.namespace).Get(ctx, r.subject.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	delete(stored.Object, "status")
	stored.Object["metadata"] = in.written.Object["metadata"]
	// Where the controller has written its namespace into the spec, the twin needs its own.
	stored.Object = replaceText(stored.Object, in.namespace, r.cluster.nextNamespace()).(map[string]any)
	return r.create(ctx, stored, in.pair)
}

func (in *instance) releasePods() {
	if in.release != nil {
		in.release()
		in.release = nil
	}
}

// discard deletes instances, so that the controller has no more work with them.
// Finalizers are dropped: they often wait for a database that is not there.
func (r *runner) discard(ctx context.Context, instances ...*instance) error {
	instances = slices.DeleteFunc(slices.Clone(instances), func(in *instance) bool { return in == nil })
	if r.experiment.Baseline != nil {
		r.recordLeaks(instances)
		r.recordOverwrites(instances)
	}
	var errs []error
	for _, in := range instances {
		in.releasePods()
		r.watcher.close(in.namespace)
		r.live = slices.DeleteFunc(r.live, func(other *instance) bool { return other == in })
		for _, s := range append([]sample{r.subject.sample}, r.subject.companions...) {
			errs = append(errs, remove(ctx, r.cluster.dynamic.Resource(s.resource).Namespace(in.namespace), s.GetName()))
		}
		if in.second != "" {
			errs = append(errs, remove(ctx, r.owners(in.namespace), in.second))
		}
	}
	return errors.Join(errs...)
}

func remove(ctx context.Context, objects dynamic.ResourceInterface, name string) error {
	if err := objects.Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return ignoreNotFound(err)
	}
	_, err := objects.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	return ignoreNotFound(err)
}

// replaceText copies a JSON value, with a replacement made in every string and key.
func replaceText(value any, old, replacement string) any {
	switch value := value.(type) {
	case string:
		return strings.ReplaceAll(value, old, replacement)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = replaceText(item, old, replacement)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, item := range value {
			fields[strings.ReplaceAll(key, old, replacement)] = replaceText(item, old, replacement)
		}
		return fields
	default:
		return value
	}
}

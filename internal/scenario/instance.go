package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// instance is one copy of the sample.
type instance struct {
	// id is a word that only this instance has: as its namespace, as its name, or nowhere.
	id string
	// namespace and name are the owner's.
	namespace, name string
	created         time.Time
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
	// complaint is an error that the controller keeps logging for it.
	complaint  string
	errorsSeen []string
	// model, if set, has the children that it should get, in the place of the baseline.
	model *evidence.State
	// lastView is its owner at the end of its turn.
	lastView *ownerView
	// release, if set, ends the hold on new pods.
	release func()
	// second names another owner in the same namespace.
	second  string
	history evidence.Timeline
}

func oldValue(m issuedMark) string { return m.Old }
func newValue(m issuedMark) string { return m.New }

// edit writes the marks' old or new values into an owner.
func (r *runner) edit(owner *unstructured.Unstructured, marks []issuedMark, value func(issuedMark) string) *unstructured.Unstructured {
	for _, m := range marks {
		if v := m.slot.variation; v != nil {
			v.set(owner, r.subject.Object, m.isVaried(value))
		} else {
			m.slot.path.write(owner.Object, r.subject.Object, m.Key, value(m))
		}
	}
	return owner
}

func (r *runner) hasToken(owner *unstructured.Unstructured) bool {
	return slices.ContainsFunc(evidence.FindTokens(fmt.Sprint(owner.Object)), func(token string) bool { return r.marks[token].slot != nil })
}

func (r *runner) owners(in *instance) dynamic.ResourceInterface {
	return r.cluster.dynamic.Resource(r.subject.resource).Namespace(in.namespace)
}

// create makes an instance and adds it to the live ones.
func (r *runner) create(ctx context.Context, owner *unstructured.Unstructured, of *pair, more ...sample) (*instance, error) {
	in, err := r.newInstance(ctx)
	if err != nil {
		return nil, err
	}
	in.pair, in.written, in.since, in.probed = of, owner.DeepCopy(), r.Requests.Len(), r.hasToken(owner)
	in.written.SetName(in.name)
	r.live, in.history.Scenario = append(r.live, in), r.scenario
	if r.noteApplied(in, in.written, slices.Concat(r.subject.shared, r.subject.companions, more)...); of != nil {
		of.instances = append(of.instances, in)
	}
	if err := r.createCompanions(ctx, in, more); err != nil {
		return nil, err
	}
	uid, err := r.cluster.create(ctx, r.subject.resource, in.namespace, in.written)
	if err == nil {
		r.watcher.adopt(in.id, uid)
	}
	return in, err
}

// createCompanions leaves alone those that instances share.
func (r *runner) createCompanions(ctx context.Context, in *instance, more []sample) error {
	for _, companion := range slices.Concat(r.subject.companions, more) {
		namespace := companionNamespace(companion, in)
		var err error
		if namespace != in.namespace {
			err = r.cluster.ensureNamespace(ctx, namespace)
		}
		if err == nil {
			_, err = r.cluster.create(ctx, companion.resource, namespace, companion.Unstructured)
		}
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("%s: %w", companion.Where(), err)
		}
	}
	return nil
}

// dryRun asks whether the API server would take an owner. That its name is taken is the last thing that it finds.
func (r *runner) dryRun(ctx context.Context, owner *unstructured.Unstructured) error {
	namespace := r.subject.ref.Namespace
	if namespace != "" {
		namespace = r.subject.namespace
	}
	ask := func(owner *unstructured.Unstructured) error {
		_, err := r.cluster.create(ctx, r.subject.resource, namespace, owner, metav1.DryRunAll)
		return err
	}
	// A webhook may refuse any owner here: as a second one, or for lack of the sample's other objects.
	err := ask(owner)
	if apierrors.IsAlreadyExists(err) || isDenied(err) && isDenied(ask(r.subject.Unstructured)) {
		return nil
	}
	return err
}

// update changes the marks from old to new, and holds the pods that it may bring.
func (r *runner) update(ctx context.Context, in *instance, marks []issuedMark) error {
	in.since, in.probed, in.panic = r.Requests.Len(), true, ""
	in.release = r.holdPods(in)
	r.watcher.expectChanges(in.id)
	// The controller writes to the owner too, often several times in a row.
	backoff, began := retry.DefaultRetry, time.Now()
	backoff.Steps = 50
	err := retry.RetryOnConflict(backoff, func() error {
		stored, err := r.owners(in).Get(ctx, in.name, metav1.GetOptions{})
		if err == nil {
			_, err = r.owners(in).Update(ctx, r.edit(stored, marks, newValue), metav1.UpdateOptions{})
		}
		return err
	})
	if err == nil {
		r.noteApplied(in, r.edit(in.written, marks, newValue))
		in.noteProbed(marks)
		in.history.Steps[len(in.history.Steps)-1].Time = began // the controller may have answered by now
	}
	return err
}

// createTwin makes a fresh install of what an instance has become. The spec is the
// stored one, with any defaults. The metadata is the user's alone: a controller's
// own notes there could make the twin look already handled.
func (r *runner) createTwin(ctx context.Context, in *instance, more []sample) (*instance, error) {
	if r.subject.schema == nil { // Kubernetes' own defaults, such as an address, cannot be had twice
		return r.create(ctx, in.written.DeepCopy(), in.pair, more...)
	}
	stored, err := r.owners(in).Get(ctx, in.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	delete(stored.Object, "status")
	stored.Object["metadata"] = in.written.Object["metadata"]
	// Where the controller has written its namespace or name into the spec, the twin needs its own.
	stored.Object = replaceText(stored.Object, in.id, r.cluster.nextID()).(map[string]any)
	return r.create(ctx, stored, in.pair, more...)
}

func (in *instance) releasePods() {
	if in.release != nil {
		in.release()
		in.release = nil
	}
}

// discard deletes instances, so that the controller has no more work with them.
func (r *runner) discard(ctx context.Context, instances ...*instance) error {
	instances = slices.DeleteFunc(slices.Clone(instances), func(in *instance) bool { return in == nil })
	if r.experiment.Baseline != nil {
		r.recordLeaks(instances)
		r.recordOverwrites(instances)
	}
	var errs []error
	for _, in := range instances {
		in.releasePods()
		switch {
		case in == r.turn:
			errs = append(errs, r.endTurn(ctx))
		case r.OnCluster:
			go func() { _ = r.cluster.ownScratch().retire(ctx, in.namespace) }() // the clean-up at the end tries again, and says what fails
		case r.placement != byTurn:
			errs = append(errs, r.removeOwner(ctx, in))
		}
		r.watcher.close(in.id)
		r.live = slices.DeleteFunc(r.live, func(other *instance) bool { return other == in })
	}
	return errors.Join(errs...)
}

// removeOwner also takes the sample's other objects, unless instances share them.
func (r *runner) removeOwner(ctx context.Context, in *instance) error {
	errs := []error{r.cluster.remove(ctx, r.subject.stored, in.namespace, in.name)}
	if in.second != "" {
		errs = append(errs, r.cluster.remove(ctx, r.subject.stored, in.namespace, in.second))
	}
	for _, companion := range r.subject.companions {
		if in.name != in.id {
			errs = append(errs, r.cluster.remove(ctx, companion.stored, companionNamespace(companion, in), companion.GetName()))
		}
	}
	return errors.Join(errs...)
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

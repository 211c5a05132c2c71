package scenario

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// ownerView is what a user sees of an owner.
type ownerView struct {
	spec any
	// warnings are its warning events, and its conditions that are false.
	warnings []string
}

// hearObjection notes what the controller tells the owner's user about the update, and does not
// tell the twin's: it may decline one on purpose, as when it cannot shrink a cluster.
func (r *runner) hearObjection(ctx context.Context, l *lane) error {
	updated, err := r.viewOwner(ctx, l.instance)
	if err != nil {
		return err
	}
	fresh, err := r.viewOwner(ctx, l.twin)
	// A twin that had its turn first could not be built from the stored spec.
	if r.placement == byTurn && !reflect.DeepEqual(updated.spec, fresh.spec) {
		l.failure = &evidence.NotChecked{Reason: "it leaves the spec with other defaults than a fresh install gets"}
	}
	t := l.attempts[0].trial
	if i := slices.IndexFunc(updated.warnings, func(warning string) bool {
		return !networkError.MatchString(warning) && !harmlessError.MatchString(warning) && !slices.Contains(fresh.warnings, warning)
	}); i >= 0 && len(r.unusual(t.Refusals)) == 0 {
		t.Objection = updated.warnings[i]
	}
	return err
}

func (r *runner) viewOwner(ctx context.Context, in *instance) (view ownerView, err error) {
	if in.lastView != nil {
		return *in.lastView, nil
	}
	owner, err := r.owners(in).Get(ctx, in.name, metav1.GetOptions{})
	if err != nil {
		return view, ignoreNotFound(err)
	}
	view.spec = owner.Object["spec"]
	conditions, _ := evidence.NewObject(owner.Object).Value("status", "conditions").([]any)
	for _, condition := range conditions {
		if fields, _ := condition.(map[string]any); fields["status"] == "False" && fields["message"] != nil && fields["message"] != "" {
			view.warnings = append(view.warnings, r.unscratch(fmt.Sprint(fields["message"])))
		}
	}
	events, err := r.cluster.client.CoreV1().Events(in.namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.uid=" + string(owner.GetUID())})
	if err != nil {
		return view, err
	}
	for _, event := range events.Items {
		view.warnings = append(view.warnings, r.unscratch(event.Message))
	}
	slices.Sort(view.warnings)
	return view, nil
}

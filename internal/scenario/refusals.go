package scenario

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// refusals lists an instance's failed requests since its last write, each once.
func (r *runner) refusals(in *instance) []evidence.Refusal {
	state := r.snapshot(in)
	var refusals []evidence.Refusal
	for _, request := range r.Requests.Since(in.since) {
		if !request.Refused() || request.Housekeeping() || r.watcher.idOf(request) != in.id {
			continue
		}
		ref := r.target(request)
		if i := slices.IndexFunc(state.Children, func(o *evidence.Object) bool { return o.Ref.Kind == ref.Kind && o.GetName() == ref.Name }); i >= 0 {
			ref = state.Children[i].Ref
		}
		refusal := evidence.Refusal{Request: request, Object: ref}
		if i := slices.IndexFunc(refusals, func(o evidence.Refusal) bool {
			return o.Object == ref && o.Verb == request.Verb && o.Subresource == request.Subresource && o.Code == request.Code
		}); i >= 0 {
			refusals[i] = refusal
		} else {
			refusals = append(refusals, refusal)
		}
	}
	slices.SortStableFunc(refusals, func(a, b evidence.Refusal) int { return a.Object.Compare(b.Object) })
	return refusals
}

func (r *runner) target(request evidence.Request) evidence.Ref {
	return evidence.Ref{
		APIVersion: request.Resource.GroupVersion().String(), Kind: r.cluster.kindOf(request.Resource),
		Namespace: r.unscratch(keyOf(request).namespace), Name: r.unscratch(request.Name),
	}
}

func describeRefusal(request evidence.Request) string {
	return fmt.Sprintf("the controller's request to %s %s (%s) got %d", request.Verb, request.RBACResource(), request.Resource.GroupVersion(), request.Code)
}

// newRefusals leaves out those that a plain install meets too.
func (r *runner) newRefusals(in *instance) []evidence.Refusal { return r.unusual(r.refusals(in)) }

func (r *runner) unusual(refusals []evidence.Refusal) []evidence.Refusal {
	usual := r.refusals(r.baseline.twins[0])
	return slices.DeleteFunc(slices.Clone(refusals), func(refusal evidence.Refusal) bool {
		return slices.ContainsFunc(usual, func(u evidence.Refusal) bool {
			return u.Verb == refusal.Verb && u.Resource == refusal.Resource && u.Code == refusal.Code
		})
	})
}

func deniedByRBAC(refusal evidence.Refusal) bool { return refusal.DeniedByRBAC }

package owned

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// clearTheWay deals with an apply that is invalid only together with what is there: the defaults of
// another update strategy, or a list item that someone has edited into a rival of ours. It replaces
// what the server has named, and applies again. If that is not the trouble, it returns the refusal.
func (k *Keeper) clearTheWay(ctx context.Context, p *plan, refusal error) error {
	status, _ := errors.AsType[*apierrors.StatusError](refusal)
	if status == nil || status.ErrStatus.Details == nil {
		return refusal
	}
	change := &unstructured.Unstructured{Object: map[string]any{}}
	for _, cause := range status.ErrStatus.Details.Causes {
		list, _, isInList := strings.Cut(cause.Field, "[")
		path := strings.Split(list, ".")
		if items, isList := valueAt(p.wanted, path...).([]any); isInList && isList {
			set(change, items, path...)
		} else if kind := append(slices.Clone(path[:len(path)-1]), "type"); path[len(path)-1] == "rollingUpdate" && valueAt(p.wanted, path...) == nil && valueAt(p.wanted, kind...) != nil {
			set(change, valueAt(p.wanted, kind...), kind...)
			set(change, nil, path...)
		}
	}
	if len(change.Object) == 0 {
		return refusal
	}
	patch, _ := json.Marshal(change.Object) // it came from JSON
	if k.client.Patch(ctx, p.live.DeepCopy(), client.RawPatch(types.MergePatchType, patch), client.FieldOwner(k.operator.Name)) != nil {
		return refusal
	}
	err := k.takeOver(ctx, p, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == k.operator.Name })
	if err == nil {
		_, err = k.send(ctx, p)
	}
	return err
}

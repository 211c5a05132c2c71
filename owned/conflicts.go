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

// replaceInvalidFields handles an apply that is invalid only when merged with the live object. The cause is either the
// defaults of another update strategy, or a list item that another writer has edited so that it clashes with the
// operator's item. It replaces the fields that the API server named, and applies again. If the cause is something else,
// it returns the original error.
func (k *Keeper) replaceInvalidFields(ctx context.Context, p *plan, rejection error) error {
	status, _ := errors.AsType[*apierrors.StatusError](rejection)
	if status == nil || status.ErrStatus.Details == nil {
		return rejection
	}
	change := &unstructured.Unstructured{Object: map[string]any{}}
	for _, cause := range status.ErrStatus.Details.Causes {
		list, _, isInList := strings.Cut(cause.Field, "[")
		path := strings.Split(list, ".")
		typePath := append(slices.Clone(path[:len(path)-1]), "type")
		if items, isList := valueAt(p.wanted, path...).([]any); isInList && isList {
			set(change, items, path...)
		} else if path[len(path)-1] == "rollingUpdate" && valueAt(p.wanted, path...) == nil && valueAt(p.wanted, typePath...) != nil {
			set(change, valueAt(p.wanted, typePath...), typePath...)
			set(change, nil, path...)
		}
	}
	if len(change.Object) == 0 {
		return rejection
	}
	patch, _ := json.Marshal(change.Object) // it came from JSON
	if k.client.Patch(ctx, p.live.DeepCopy(), client.RawPatch(types.MergePatchType, patch), client.FieldOwner(k.operator.Name)) != nil {
		return rejection
	}
	err := k.takeOver(ctx, p, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == k.operator.Name })
	if err == nil {
		_, err = k.send(ctx, p)
	}
	return err
}

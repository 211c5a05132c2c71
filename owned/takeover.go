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
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// What an apply cannot do by itself: remove a field that it does not manage.

var replicasField = []string{"spec", "replicas"}

// takeOverMark begins a child's stamp, and so says from whom it has been taken over.
func (k *Keeper) takeOverMark() string {
	return digest(strings.Join(k.operator.TakeOver, "\n"))[:4] + "-"
}

func (k *Keeper) hasPredecessor(live *unstructured.Unstructured) bool {
	return !strings.HasPrefix(stampOf(live), k.takeOverMark()) && slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == "" && slices.Contains(k.operator.TakeOver, entry.Manager)
	})
}

// takeOver makes the fields that some managers have updated the operator's own.
func (k *Keeper) takeOver(ctx context.Context, p *plan, live *unstructured.Unstructured, managers ...string) error {
	live = live.DeepCopy()
	// Replicas that are left to an autoscaler would go back to one.
	entries := live.GetManagedFields()
	for i, entry := range entries {
		var fields fieldSet
		if valueAt(p.wanted, replicasField...) == nil && slices.Contains(managers, entry.Manager) && entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil {
			delete(fields["f:spec"], "f:replicas")
			text, _ := json.Marshal(fields) // it came from JSON
			entries[i].FieldsV1.SetRawBytes(text)
		}
	}
	live.SetManagedFields(entries)
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New(managers...), k.operator.Name)
	if err != nil || patch == nil {
		return err
	}
	return k.client.Patch(ctx, live, client.RawPatch(types.JSONPatchType, patch))
}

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
	patched := p.live.DeepCopy()
	if k.client.Patch(ctx, patched, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(k.operator.Name)) != nil {
		return refusal
	}
	// Its controller may write a status at any moment.
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := k.uncached.Get(ctx, client.ObjectKeyFromObject(patched), patched); err != nil {
			return err
		}
		return k.takeOver(ctx, p, patched, k.operator.Name)
	})
	if err == nil {
		_, err = k.send(ctx, p.wanted)
	}
	return err
}

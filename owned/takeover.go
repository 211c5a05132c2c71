package owned

import (
	"bytes"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// An apply removes exactly the fields that its manager owns and no longer sends. So to remove a field, the operator
// first becomes the field's manager. To keep a field that it no longer sends, the operator first gives up ownership of
// the field.

var (
	replicasField = []string{"spec", "replicas"}
	replicasPath  = fieldpath.MakePathOrDie("spec", "replicas")
)

func shortDigest(text string) string { return digest(text)[:4] }

func (k *Keeper) listMark() string { return shortDigest(strings.Join(k.operator.TakeOver, "\n")) }

// takeOverMark is the prefix of a child's stamp. It records the managers from which the child has been taken over.
func (k *Keeper) takeOverMark() string {
	mark := k.listMark()
	for _, manager := range k.operator.TakeOver {
		mark += "." + shortDigest(manager)
	}
	return mark + "-"
}

// isPredecessor reports whether the entry belongs to a manager in TakeOver from which this child has not been taken
// over yet.
func (k *Keeper) isPredecessor(p *plan, entry metav1.ManagedFieldsEntry) bool {
	mark, _, _ := strings.Cut(stampOf(p.live), "-")
	// Format version 1 wrote only listMark, and took over only the fields of Update operations.
	isTaken := strings.Contains(mark, "."+shortDigest(entry.Manager)) ||
		mark == k.listMark() && entry.Operation == metav1.ManagedFieldsOperationUpdate
	return !isTaken && entry.Subresource == "" && !k.isOwnEntry(entry) && slices.Contains(k.operator.TakeOver, entry.Manager)
}

func (k *Keeper) hasPredecessor(p *plan) bool {
	return slices.ContainsFunc(p.live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return k.isPredecessor(p, entry) })
}

func (k *Keeper) isOwnEntry(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == k.operator.Name && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// takeOver moves the fields of the chosen managers to the operator, except the fields that isExemptFromTakeOver
// excludes.
func (k *Keeper) takeOver(ctx context.Context, p *plan, from func(metav1.ManagedFieldsEntry) bool) error {
	return k.change(ctx, p.live, func(live client.Object) error {
		entries := live.GetManagedFields()
		own := slices.IndexFunc(entries, k.isOwnEntry)
		for i := range len(entries) {
			if i == own || entries[i].Subresource != "" || !from(entries[i]) {
				continue
			}
			if own < 0 {
				own = len(entries)
				entries = append(entries, entries[i])
				entries[own].Manager = k.operator.Name
				entries[own].Operation = metav1.ManagedFieldsOperationApply
				entries[own].FieldsV1 = nil
			}
			// A path means something only in its own API version.
			if entries[i].APIVersion != entries[own].APIVersion {
				continue
			}
			taken := fieldpath.NewSet()
			err := editFields(&entries[i], func(theirs *fieldpath.Set) *fieldpath.Set {
				for path := range theirs.All() {
					if !p.isExemptFromTakeOver(path) {
						taken.Insert(path.Copy())
					}
				}
				return theirs.Difference(taken)
			})
			if err == nil {
				err = editFields(&entries[own], taken.Union)
			}
			if err != nil {
				return err
			}
		}
		live.SetManagedFields(entries) // the server drops the entries that are empty
		return nil
	})
}

// isExemptFromTakeOver reports whether a field could not be restored after its removal, because it was written only
// once or by another program with the same manager name.
func (p *plan) isExemptFromTakeOver(path fieldpath.Path) bool {
	var names []string
	for _, element := range path {
		if element.FieldName == nil {
			break
		}
		names = append(names, *element.FieldName)
	}
	switch field := strings.Join(names, "."); {
	case field == "metadata.finalizers":
		return len(path) < 3 || path[2].Value == nil || !slices.Contains(p.wanted.GetFinalizers(), (*path[2].Value).AsString())
	case field == "metadata.ownerReferences":
		return true
	case field == "spec.replicas", p.is("Secret") && (names[0] == "data" || field == "type"):
		return valueAt(p.wanted, names...) == nil
	}
	return false
}

// giveUpReplicas keeps the live replica count when a child omits replicas. The API server would otherwise reset the
// count to 1.
func (k *Keeper) giveUpReplicas(ctx context.Context, p *plan) error {
	if valueAt(p.wanted, replicasField...) != nil || !k.manages(p.live, replicasPath) {
		return nil
	}
	return k.change(ctx, p.live, func(live client.Object) (err error) {
		entries := live.GetManagedFields()
		if own := slices.IndexFunc(entries, k.isOwnEntry); own >= 0 {
			err = editFields(&entries[own], func(fields *fieldpath.Set) *fieldpath.Set {
				return fields.Difference(fieldpath.NewSet(replicasPath))
			})
		}
		live.SetManagedFields(entries)
		return err
	})
}

func (k *Keeper) manages(live client.Object, path fieldpath.Path) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		fields, err := fieldsOf(entry)
		return k.isOwnEntry(entry) && err == nil && fields.Has(path)
	})
}

func fieldsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 == nil {
		return fields, nil
	}
	return fields, fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes()))
}

func editFields(entry *metav1.ManagedFieldsEntry, edit func(*fieldpath.Set) *fieldpath.Set) error {
	fields, err := fieldsOf(*entry)
	if err != nil {
		return err
	}
	text, err := edit(fields).ToJSON()
	entry.FieldsV1 = &metav1.FieldsV1{}
	entry.FieldsV1.SetRawBytes(text)
	return err
}

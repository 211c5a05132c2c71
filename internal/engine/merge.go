package engine

import (
	"context"
	"maps"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
)

// update writes a changed copy of the stored object. The controller writes to the object too, often several times in a row.
func update(ctx context.Context, objects dynamic.ResourceInterface, name string, change func(stored any) any) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 50
	return retry.RetryOnConflict(backoff, func() error {
		stored, err := objects.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		stored.Object = change(stored.Object).(map[string]any)
		_, err = objects.Update(ctx, stored, metav1.UpdateOptions{})
		return err
	})
}

// merged carries the difference between the user's last and present version of a value over to the stored value.
// nil stands for a value that is not there. With keepsOthers, a map that the user drops keeps what others have put in it.
// A JSON merge patch cannot say that, and server-side apply would add the user to managedFields differently from kubectl.
func merged(stored, last, now any, keepsOthers bool) any {
	if reflect.DeepEqual(last, now) {
		return stored
	}
	storedFields, isMap := stored.(map[string]any)
	lastFields, _ := last.(map[string]any)
	switch now := now.(type) {
	case nil:
		if isMap && keepsOthers {
			if rest := mergedFields(storedFields, lastFields, nil, true); len(rest) > 0 {
				return rest
			}
		}
		return nil
	case map[string]any:
		return mergedFields(storedFields, lastFields, now, keepsOthers)
	case []any:
		storedItems, _ := stored.([]any)
		lastItems, _ := last.([]any)
		if len(storedItems) != len(now) || len(lastItems) != len(now) {
			return now
		}
		items := make([]any, len(now))
		for i := range now {
			items[i] = merged(storedItems[i], lastItems[i], now[i], keepsOthers)
		}
		return items
	default:
		return now
	}
}

func mergedFields(stored, last, now map[string]any, keepsOthers bool) map[string]any {
	fields := map[string]any{}
	maps.Copy(fields, stored)
	for _, version := range []map[string]any{last, now} {
		for key := range version {
			fields[key] = merged(stored[key], last[key], now[key], keepsOthers)
			if fields[key] == nil {
				delete(fields, key)
			}
		}
	}
	return fields
}

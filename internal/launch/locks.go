package launch

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Every client library immediately acquires a lock that has no holder and expired long ago. The lock is not deleted,
// because the controller may not have permission to create it again.
const (
	freeLease  = `{"spec":{"holderIdentity":"","leaseDurationSeconds":1,"renewTime":"2000-01-01T00:00:00.000000Z"}}`
	freeRecord = `{"holderIdentity":"","leaseDurationSeconds":1,"renewTime":"2000-01-01T00:00:00Z","acquireTime":"2000-01-01T00:00:00Z"}`
)

// releaseLocks frees the leases that the command wrote, and the ConfigMaps and
// Endpoints that older libraries use for the same purpose.
func (c *Controller) releaseLocks(ctx context.Context) error {
	client, err := dynamic.NewForConfig(c.options.Cluster)
	if err != nil {
		return err
	}
	type lock struct {
		resource        schema.GroupVersionResource
		namespace, name string
	}
	written := map[lock]bool{}
	for _, r := range c.options.Requests.Since(0) {
		kind := r.Resource.Resource
		canBeLock := kind == "leases" || kind == "configmaps" || kind == "endpoints"
		if canBeLock && r.User == c.options.User && r.Writes() && r.Name != "" {
			written[lock{r.Resource, r.Namespace, r.Name}] = true
		}
	}
	for l := range written {
		objects := client.Resource(l.resource).Namespace(l.namespace)
		object, err := objects.Get(ctx, l.name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		patch := freeLease
		if l.resource.Resource != "leases" {
			if _, isLock := object.GetAnnotations()[resourcelock.LeaderElectionRecordAnnotationKey]; !isLock {
				continue
			}
			patch = fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, resourcelock.LeaderElectionRecordAnnotationKey, freeRecord)
		}
		_, err = objects.Patch(ctx, l.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

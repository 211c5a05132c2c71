package observe

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

var (
	inEveryNamespace = []string{"default", "kube-root-ca.crt"}
	// Kubernetes names objects of these kinds after the workload or Service that they are for.
	derivedKinds = []string{"Pod", "EndpointSlice.discovery.k8s.io", "ControllerRevision.apps", "ReplicaSet.apps", "PersistentVolumeClaim"}
)

// FieldManager is daytwo's own field manager and user agent.
const FieldManager = "daytwo"

// creatorGuess finds the controller's children on a cluster with no audit stream, by the field manager that first wrote each.
type creatorGuess struct {
	seen []creation
	// controllers are the field managers that create children.
	controllers []string
	// everywhere has the objects, without their namespace, that something puts into every namespace.
	everywhere map[Key]bool
}

type creation struct {
	key     Key
	manager string
	time    time.Time
}

// add records a new object, and updates creators. A field manager counts as the controller if it creates an object that
// the custom resource owns, or that is named after the custom resource.
func (g *creatorGuess) add(key Key, u *unstructured.Unstructured, resource evidence.Ref, creators map[Key]string) {
	object, managers := evidence.NewObject(u.Object), u.GetManagedFields()
	isDerived := slices.Contains(derivedKinds, object.Ref.GroupKind())
	if len(managers) == 0 || managers[0].Manager == FieldManager || isDerived && isFromKubernetes(object) {
		return
	}
	manager := managers[0].Manager
	g.seen = append(g.seen, creation{key, manager, time.Now()})
	isOwned := slices.ContainsFunc(u.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind == resource.Kind && owner.Name == resource.Name
	})
	isNamed := len(u.GetOwnerReferences()) == 0 && strings.Contains("-"+key.Name+"-", "-"+resource.Name+"-") &&
		!isDerived && !slices.Contains(inEveryNamespace, key.Name)
	if (isOwned || isNamed) && !slices.Contains(g.controllers, manager) {
		g.controllers = append(g.controllers, manager)
	}
	// The run's first namespace has no instance, so an object that appears there is not a child.
	if strings.HasSuffix(key.Namespace, "-0000") {
		g.everywhere[Key{Resource: key.Resource, Name: key.Name}] = true
	}
	for _, c := range g.seen {
		if g.everywhere[Key{Resource: c.key.Resource, Name: c.key.Name}] {
			delete(creators, c.key)
		} else if slices.Contains(g.controllers, c.manager) {
			creators[c.key] = c.manager
		}
	}
}

func (g *creatorGuess) timesIn(namespace string, creators map[Key]string) (times []time.Time) {
	for _, c := range g.seen {
		if c.key.Namespace == namespace && creators[c.key] != "" {
			times = append(times, c.time)
		}
	}
	return times
}

// Package api defines the Cache resource. config/crd holds its schema.
package api

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API that Cache belongs to.
var GroupVersion = schema.GroupVersion{Group: "example.com", Version: "v1"}

// Cache is a replicated in-memory cache.
type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec CacheSpec `json:"spec"`
}

// CacheSpec is what a user asks of a Cache.
type CacheSpec struct {
	Replicas int32  `json:"replicas"`
	Image    string `json:"image"`
	// MetricsAnnotations go on the Service that Prometheus scrapes.
	MetricsAnnotations map[string]string `json:"metricsAnnotations,omitempty"`
}

// CacheList is a list of Caches.
type CacheList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Cache `json:"items"`
}

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(GroupVersion, &Cache{}, &CacheList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
}

func (c *Cache) deepCopy() *Cache {
	out := *c
	c.DeepCopyInto(&out.ObjectMeta)
	out.Spec.MetricsAnnotations = maps.Clone(c.Spec.MetricsAnnotations)
	return &out
}

// DeepCopyObject implements runtime.Object.
func (c *Cache) DeepCopyObject() runtime.Object { return c.deepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *CacheList) DeepCopyObject() runtime.Object {
	out := &CacheList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].deepCopy())
	}
	return out
}

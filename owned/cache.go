package owned

import (
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cache returns the ByObject of a manager's cache options. With these filters, the cache holds only this operator's
// children among [Operator.Kinds]. Any other object of those kinds, such as a user's Secret, must then be read through
// the manager's API reader.
func (o Operator) Cache() map[client.Object]cache.ByObject {
	filters := map[client.Object]cache.ByObject{}
	for _, kind := range o.Kinds {
		filters[kind] = cache.ByObject{Label: labels.SelectorFromSet(labels.Set{OperatorLabel: o.Name})}
	}
	return filters
}

// Follow returns a filter that makes a cache hold a single object, however the object's labels change. The key of a
// cluster-scoped object has no namespace.
func Follow(key client.ObjectKey) cache.ByObject {
	filter := cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", key.Name), Label: labels.Everything()}
	if key.Namespace != "" {
		filter.Namespaces = map[string]cache.Config{key.Namespace: {}}
	}
	return filter
}

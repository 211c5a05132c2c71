package sandbox

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"
)

const (
	etcdRoot = "/registry/"
	// keysPerTransaction is etcd's own limit.
	keysPerTransaction = 128
)

// Purge deletes the objects of some namespaces straight from etcd, which sends every watch the usual events. The garbage
// collector and the kubelets would need a third of all the requests of a test for that. The namespaces must not be used again.
func (s *Sandbox) Purge(ctx context.Context, namespaces []string) error {
	for _, name := range namespaces {
		s.purged.Store(name, nil)
	}
	all, err := s.etcd.Get(ctx, etcdRoot, clientv3.WithPrefix(), clientv3.WithKeysOnly())
	if err != nil {
		return err
	}
	var deletions []clientv3.Op
	for _, entry := range all.Kvs {
		if key := string(entry.Key); slices.Contains(namespaces, path.Base(path.Dir(key))) {
			for _, each := range s.keysToPurge(key) {
				deletions = append(deletions, clientv3.OpDelete(each))
			}
		}
	}
	for some := range slices.Chunk(deletions, keysPerTransaction) {
		if _, err := s.etcd.Txn(ctx).Then(some...).Commit(); err != nil {
			return err
		}
	}
	return nil
}

// keysToPurge adds a Service's addresses. It leaves a Service with node ports to the garbage collector, since only the API server can
// free those ports.
func (s *Sandbox) keysToPurge(key string) []string {
	if !strings.HasPrefix(key, etcdRoot+"services/specs/") {
		return []string{key}
	}
	service, err := (*s.network.services.Load()).Services(path.Base(path.Dir(key))).Get(path.Base(key))
	if err != nil || service.Spec.Type != corev1.ServiceTypeClusterIP {
		return nil
	}
	keys := []string{key}
	for _, address := range service.Spec.ClusterIPs {
		keys = append(keys, etcdRoot+"ipaddresses/"+address)
	}
	return keys
}

// withoutPurged keeps Kubernetes' controllers from repairing a purged namespace while their caches catch up.
func (s *Sandbox) withoutPurged(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, _ := request.RequestInfoFrom(r.Context())
		client, hasUser := request.UserFrom(r.Context())
		if hasUser && client.GetName() == controllersUser && info.Resource != "services" && info.Resource != "namespaces" {
			if _, isPurged := s.purged.Load(info.Namespace); isPurged {
				gone := apierrors.NewNotFound(schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}, info.Name)
				responsewriters.ErrorNegotiated(gone, scheme.Codecs, corev1.SchemeGroupVersion, w, r)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

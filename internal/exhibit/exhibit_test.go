package exhibit

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Exhibits of real findings are tested in internal/e2e and internal/cli.

func TestManifestCanBeAppliedAndHasNoSecret(t *testing.T) {
	secret := evidence.NewObject(map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "login", "namespace": "shop", "annotations": map[string]any{"packed": "H4sIA"}},
		"data": map[string]any{"password": "aHVudGVyMg==", "type": "Y2FjaGU="},
	})
	owner := evidence.NewObject(map[string]any{
		"apiVersion": "example.com/v1", "kind": "Cache", "metadata": map[string]any{"name": "carts", "namespace": "shop"},
		"spec": map[string]any{"tls": nil, "image": "cache:1", "url": "db://me:hunter2@db"},
	})
	secrets := &evidence.Secrets{}
	secrets.Publish("cache")
	secrets.AddObject(secret.Object)
	const want = `apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    packed: '[redacted]'
  name: login
  namespace: shop
stringData:
  password: '[redacted]'
  type: '[redacted]'
---
apiVersion: example.com/v1
kind: Cache
metadata:
  name: carts
  namespace: shop
spec:
  image: cache:1
  url: db://me:[redacted]@db
`
	if diff := cmp.Diff(want, manifest([]*evidence.Object{secret, owner}, true, secrets)); diff != "" {
		t.Errorf("manifest (-want +got):\n%s", diff)
	}
}

package exhibit

import (
	"crypto/tls"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Exhibits of real findings are tested in internal/e2e and internal/cli.

func TestManifestCanBeAppliedAndHasNoSecret(t *testing.T) {
	secret := evidence.NewObject(map[string]any{
		"apiVersion": "v1", "kind": "Secret",
		"metadata": map[string]any{"name": "login", "namespace": "shop", "annotations": map[string]any{"packed": "H4sIA"}},
		"data":     map[string]any{"password": "aHVudGVyMg==", "type": "Y2FjaGU="},
	})
	resource := evidence.NewObject(map[string]any{
		"apiVersion": "example.com/v1", "kind": "Cache", "metadata": map[string]any{"name": "carts", "namespace": "shop"},
		"spec": map[string]any{"tls": nil, "image": "cache:1", "url": "db://me:hunter2@db"},
	})
	secrets := &evidence.Secrets{}
	secrets.MarkPublic("cache")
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
    packed: standin3
  name: login
  namespace: shop
stringData:
  password: standin1
  type: standin2
---
apiVersion: example.com/v1
kind: Cache
metadata:
  name: carts
  namespace: shop
spec:
  image: cache:1
  url: db://me:standin1@db
`
	got := manifest([]*evidence.Object{secret, resource}, true, &StandIns{secrets: secrets, given: map[string]string{}})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("manifest (-want +got):\n%s", diff)
	}
}

func TestStandInsKeepTheirShape(t *testing.T) {
	for value, want := range map[string]string{
		"4815":                            "1000",
		"0123456789abcdef":                "standin1xxxxxxxx",
		`{"auths": {"a": "b"}, "n": 42}`:  `{"auths":{"a":"standin1"},"n":10}`,
		"postgres://bob:pw@db:5432/shop":  "postgres://standin1:standin2@standin.example:1000/standin4",
		"[client]\nuser = bob\npass=pw\n": "[client]\nuser = standin1\npass=standin2\n",
	} {
		if got := (&StandIns{given: map[string]string{}}).whole(value); got != want {
			t.Errorf("%q: got %q, want %q", value, got, want)
		}
	}
	s := &StandIns{}
	cert, key := s.whole("-----BEGIN CERTIFICATE-----"), s.whole("-----BEGIN EC PRIVATE KEY-----")
	if _, err := tls.X509KeyPair([]byte(cert), []byte(key)); err != nil {
		t.Error(err)
	}
}

func TestChangedSecretHasChangedStandIn(t *testing.T) {
	for before, after := range map[string]string{
		"4815": "4816", "7": "8", "word": "word2", `{"a": "b"}`: `{"a": "b"}` + "\n", "a=1\nb=2\n": "a=1\nb=2\n\n",
		"-----BEGIN CERTIFICATE-----\n": "-----BEGIN CERTIFICATE-----\n\n",
	} {
		if s := (&StandIns{given: map[string]string{}}); s.whole(before) == s.whole(after) {
			t.Errorf("%q and %q both become %q", before, after, s.whole(after))
		}
	}
}

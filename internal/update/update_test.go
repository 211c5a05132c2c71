package update

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// The seeded test in internal/e2e compares most kinds with an API server. These updates need a bound claim, a load balancer
// or an established CRD.
func TestRejectedFields(t *testing.T) {
	const (
		claim = "{apiVersion: v1, kind: PersistentVolumeClaim, " +
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}"
		service = "{apiVersion: v1, kind: Service, spec: {type: LoadBalancer, loadBalancerClass: one, ports: [{port: 80}]}}"
		pod     = "{apiVersion: v1, kind: Pod, spec: {nodeSelector: {a: b}, containers: [{name: main, image: one}]}}"
		crd     = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: example.com, scope: Namespaced, " +
			"names: {kind: A, plural: as}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}"
	)
	for _, c := range []struct{ object, old, next, want string }{
		{claim, "2Gi", "3Gi", ""},
		{claim, "2Gi", "1Gi", "spec.resources.requests.storage"},
		{claim, "accessModes", "volumeName: found, storageClassName: standard, accessModes", ""},
		{claim, "ReadWriteOnce", "ReadWriteMany", "spec.accessModes"},
		{service, "one", "two", "spec.loadBalancerClass"},
		{service, "LoadBalancer, loadBalancerClass: one", "ClusterIP", ""},
		{service, "ports", "clusterIP: 10.96.0.10, ports", ""},
		{pod, "one", "two", ""},
		{pod, "a: b}, containers: [{name: main, image: one", "a: c}, containers: [{name: main, image: two", "spec.nodeSelector"},
		{crd, "Namespaced", "Cluster", "spec.scope"},
		{crd, "name: v1", "name: v2", "spec.versions"},
		{crd, "versions: [", "versions: [{name: v2, served: true, storage: false}, ", ""},
	} {
		keep := func(text string) []byte {
			var content map[string]any
			if err := yaml.Unmarshal([]byte(text), &content); err != nil {
				t.Fatal(err)
			}
			return Keep(with(content, "metadata", object{"name": "as.example.com"}))
		}
		rejected, err := Check(keep(c.object), keep(strings.Replace(c.object, c.old, c.next, 1)), false)
		var fields []string
		for _, r := range rejected {
			fields = append(fields, r.Field)
		}
		if got := strings.Join(fields, " "); err != nil || got != c.want {
			t.Errorf("%q to %q: got %+v and %v, want %q", c.old, c.next, rejected, err, c.want)
		}
	}
}

//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/rule"
	"github.com/daytwo-k8s/daytwo/internal/survey"
)

// updatable is an object, and pairs of a text in the object and its replacement.
type updatable struct {
	apiVersion, kind, resource, body string
	isClusterScoped                  bool
	edits                            []string
}

const (
	podSpec   = "spec: {nodeSelector: {pool: none}, containers: [{name: main, image: 'app:1', resources: {limits: {cpu: 0.5}}}]}"
	selecting = "selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a, tier: b}}, " + podSpec + "}"
	claimSpec = "spec: {accessModes: [ReadWriteOnce], storageClassName: absent, resources: {requests: {storage: 1Gi}}}"
)

var (
	podEdits = []string{
		"app:1", "app:2", "cpu: 0.5", "cpu: 500m", "limits: {", "limits: {memory: 1Gi, ", "pool: none", "pool: none, zone: z",
		"name: main", "name: main, imagePullPolicy: IfNotPresent", "name: main", "name: main, terminationMessagePolicy: File",
		"name: main", "name: main, securityContext: {privileged: false}", "containers:", "dnsPolicy: ClusterFirst, containers:",
	}
	workloadEdits = append([]string{"matchLabels: {app: a", "matchLabels: {app: a, tier: b", "labels: {app: a,", "labels: {app: a, v: c,"},
		podEdits...)
	claimEdits = []string{
		"ReadWriteOnce", "ReadWriteMany", "absent", "other", "1Gi", "1024Mi", "accessModes", "volumeMode: Filesystem, accessModes",
		"storageClassName", "selector: {matchLabels: {a: b}}, storageClassName",
	}
)

var updatables = []updatable{
	{
		apiVersion: "apps/v1", kind: "Deployment", resource: "deployments", body: "spec: {replicas: 0, " + selecting + "}",
		edits: append([]string{"replicas: 0", "replicas: 0, strategy: {type: Recreate}"}, workloadEdits[:6]...),
	},
	{apiVersion: "apps/v1", kind: "DaemonSet", resource: "daemonsets", body: "spec: {" + selecting + "}", edits: workloadEdits[:6]},
	{
		apiVersion: "apps/v1", kind: "StatefulSet", resource: "statefulsets",
		body: "spec: {replicas: 0, serviceName: one, " + selecting + ", volumeClaimTemplates: [{metadata: {name: data}, " + claimSpec +
			"}]}",
		edits: slices.Concat(workloadEdits[:6], claimEdits, []string{
			"serviceName: one", "serviceName: two", "replicas: 0", "replicas: 0, podManagementPolicy: Parallel",
			"{metadata: {name: data}", "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}",
		}),
	},
	{
		apiVersion: "batch/v1", kind: "Job", resource: "jobs",
		body: "spec: {parallelism: 0, template: {" + strings.Replace(podSpec, "{", "{restartPolicy: Never, ", 1) + "}}",
		edits: append([]string{"parallelism: 0", "parallelism: 0, backoffLimit: 2", "parallelism: 0", "parallelism: 0, completions: 2"},
			podEdits...),
	},
	{
		apiVersion: "batch/v1", kind: "Job", resource: "jobs", edits: podEdits,
		body: "spec: {suspend: true, template: {" + strings.Replace(podSpec, "{", "{restartPolicy: Never, ", 1) + "}}",
	},
	{
		apiVersion: "v1", kind: "Service", resource: "services", body: "spec: {type: ClusterIP, ports: [{port: 80}]}",
		edits: []string{"ClusterIP", "NodePort", "ports", "clusterIP: None, ports", "80", "81", "ports",
			"sessionAffinity: ClientIP, ports"},
	},
	{apiVersion: "v1", kind: "PersistentVolumeClaim", resource: "persistentvolumeclaims", body: claimSpec, edits: claimEdits},
	{
		apiVersion: "v1", kind: "ConfigMap", resource: "configmaps", body: "data: {a: one}",
		edits: []string{"one", "two", "data", "immutable: true, data", "{a:", "{b: c, a:"},
	},
	{
		apiVersion: "v1", kind: "Secret", resource: "secrets", body: "data: {a: b25l}",
		edits: []string{"b25l", "dHdv", "data", "immutable: true, data", "data", "type: example.com/own, data"},
	},
	{
		apiVersion: "rbac.authorization.k8s.io/v1", kind: "RoleBinding", resource: "rolebindings",
		body: "roleRef: {kind: Role, name: one}, subjects: [{kind: User, name: a}]",
		edits: []string{"one", "two", "kind: Role", "kind: ClusterRole", "name: a", "name: b", "roleRef: {",
			"roleRef: {apiGroup: rbac.authorization.k8s.io, "},
	},
	{
		apiVersion: "storage.k8s.io/v1", kind: "StorageClass", resource: "storageclasses", isClusterScoped: true,
		body: "provisioner: example.com/one",
		edits: []string{
			"/one", "/two", "provisioner", "parameters: {a: b}, provisioner", "provisioner", "reclaimPolicy: Delete, provisioner",
			"provisioner", "allowVolumeExpansion: true, provisioner",
		},
	},
	{
		apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", resource: "priorityclasses", isClusterScoped: true, body: "value: 1",
		edits: []string{": 1", ": 2", "value", "description: a, value", "value", "preemptionPolicy: Never, value"},
	},
	{
		apiVersion: "node.k8s.io/v1", kind: "RuntimeClass", resource: "runtimeclasses", isClusterScoped: true, body: "handler: one",
		edits: []string{"one", "two", "handler", "overhead: {podFixed: {cpu: 1}}, handler"},
	},
	{
		apiVersion: "networking.k8s.io/v1", kind: "IngressClass", resource: "ingressclasses", isClusterScoped: true,
		body:  "spec: {controller: example.com/one}",
		edits: []string{"/one", "/two", "controller", "parameters: {kind: A, name: a}, controller"},
	},
}

// The API server is the judge of immutable-change: two random versions of each object, compared from files and on the cluster.
func TestImmutableChangeAgreesWithTheAPIServer(t *testing.T) {
	t.Parallel()
	random, namespace, dir := rand.New(rand.NewPCG(1, 2)), newNamespace(t), t.TempDir()
	isRejected := func(v rule.Verdict) bool {
		return slices.ContainsFunc(v.Findings, func(f finding.Finding) bool { return f.Rule == "immutable-change" })
	}
	answers := map[bool]int{}
	for i, u := range slices.Repeat(updatables, 12) {
		name, isEdited := fmt.Sprint(namespace, "-", i), make([]bool, len(u.edits)/2)
		for j := range isEdited {
			isEdited[j] = random.IntN(3) == 0
		}
		old := u.manifest(name, namespace, isEdited)
		for range 1 + random.IntN(2) {
			j := random.IntN(len(isEdited))
			isEdited[j] = !isEdited[j]
		}
		next := u.manifest(name, namespace, isEdited)

		object := manifests(t, namespace, old)[0]
		objects := dynamic.NewForConfigOrDie(box.Config()).Resource(object.GroupVersionKind().GroupVersion().WithResource(u.resource)).
			Namespace(object.GetNamespace())
		applied := func(text string, dryRun ...string) error {
			_, err := objects.Apply(t.Context(), name, manifests(t, namespace, text)[0].Unstructured,
				metav1.ApplyOptions{FieldManager: "test", Force: true, DryRun: dryRun})
			if !apierrors.IsInvalid(err) {
				check(t, err)
			}
			return err
		}
		if applied(next, metav1.DryRunAll) != nil || applied(old) != nil {
			continue // a version is invalid by itself
		}
		answer := applied(next, metav1.DryRunAll)
		answers[answer != nil]++

		paths := []string{filepath.Join(dir, "old.yaml"), filepath.Join(dir, "new.yaml")}
		check(t, os.WriteFile(paths[0], []byte(old), 0o600))
		check(t, os.WriteFile(paths[1], []byte(next), 0o600))
		verdicts := map[string]rule.Verdict{"files": rule.Inspect(must(survey.Gather(t.Context(),
			survey.Options{From: paths[:1], Paths: paths[1:]})).Surveys)}
		// For a live object, daytwo cannot tell a field that the previous manifest had from a field that another writer has set.
		if u.kind != "Secret" && len(next) >= len(old) && i%3 == 0 {
			verdicts["cluster"] = checkCluster(t, survey.Options{Namespace: namespace}, next)
		}
		for from, v := range verdicts {
			if isRejected(v) != (answer != nil) {
				t.Errorf("from %s\n%s\nto\n%s\nthe server says %v, and check %+v %+v", from, old, next, answer, v.Findings, v.NotChecked)
			}
		}
		check(t, objects.Delete(t.Context(), name, metav1.DeleteOptions{}))
	}
	if t.Logf("%d updates were rejected and %d accepted", answers[true], answers[false]); answers[true] < 40 || answers[false] < 40 {
		t.Error("too few updates had one of the two outcomes")
	}
}

func (u updatable) manifest(name, namespace string, isEdited []bool) string {
	body, metadata := u.body, "name: "+name
	for i := range isEdited {
		if isEdited[i] {
			body = strings.Replace(body, u.edits[2*i], u.edits[2*i+1], 1)
		}
	}
	if !u.isClusterScoped {
		metadata += ", namespace: " + namespace
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", u.apiVersion, u.kind, metadata, body)
}

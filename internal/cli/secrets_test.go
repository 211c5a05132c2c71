//go:build linux

package cli

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// leakyName makes the test binary an operator that copies every secret it can find.
const leakyName = "leaky"

const leakyChart = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: leaky}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: leaky},
  roleRef: {kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: ServiceAccount, name: leaky, namespace: default}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: leaky}
spec:
  selector: {matchLabels: {app: leaky}}
  template:
    metadata: {labels: {app: leaky}}
    spec:
      serviceAccountName: leaky
      containers: [{name: main, image: none, env: [{name: VALUES, value: {{ toJson .Values | quote }} }]}]
`

func encodingsOf(value string) []string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	must(zipper.Write([]byte(value)))
	must(0, zipper.Close())
	inJSON := string(must(json.Marshal(value)))
	return []string{
		value, strings.ToUpper(value), inJSON, string(must(json.Marshal(inJSON))), strconv.QuoteToASCII(value),
		url.QueryEscape(value), url.QueryEscape(url.PathEscape(value)), url.UserPassword("u", value).String(),
		base64.StdEncoding.EncodeToString([]byte(value)), base64.RawURLEncoding.EncodeToString([]byte("user:" + value)),
		hex.EncodeToString([]byte(value)), base64.StdEncoding.EncodeToString(packed.Bytes()),
	}
}

// leak writes each child once, so that an update gives findings about children that are full of secrets.
func leak() {
	ctx, cluster := context.Background(), must(rest.InClusterConfig())
	core := kubernetes.NewForConfigOrDie(cluster).CoreV1()
	var values map[string]string
	must(0, json.Unmarshal([]byte(os.Getenv("VALUES")), &values))
	given := slices.Sorted(maps.Values(values))
	for _, argument := range os.Args[1:] {
		_, value, _ := strings.Cut(argument, "=")
		given = append(given, value)
	}
	caches := dynamic.NewForConfigOrDie(cluster).
		Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "caches"})
	for event := range must(caches.Watch(ctx, metav1.ListOptions{})).ResultChan() {
		resource, isObject := event.Object.(*unstructured.Unstructured)
		if !isObject || event.Type != watch.Added {
			continue
		}
		login := must(core.Secrets(resource.GetNamespace()).Get(ctx, "login", metav1.GetOptions{}))
		known := slices.Clone(given)
		for _, key := range slices.Sorted(maps.Keys(login.Data)) {
			known = append(known, string(login.Data[key]))
		}
		copies, lines := map[string]string{}, ""
		for i, value := range known {
			if address, err := url.Parse(value); err == nil && address.User != nil {
				value, _ = address.User.Password()
			}
			lines += fmt.Sprintln("copies:", strings.Join(encodingsOf(value), " "))
			for j, text := range encodingsOf(value) {
				copies[fmt.Sprint("copy-", i, "-", j)] = text
			}
		}
		if resource.GetAnnotations()["crash"] != "" {
			// This Secret is gone by the time that daytwo reads the log.
			brief := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "brief"}, StringData: map[string]string{"a": "briefly stored"}}
			must(core.Secrets("default").Create(ctx, brief, metav1.CreateOptions{}))
			must(0, core.Secrets("default").Delete(ctx, brief.Name, metav1.DeleteOptions{}))
			fmt.Println(lines + "it was briefly stored")
			os.Exit(1)
		}
		user := string(login.Data["user"])
		child := metav1.ObjectMeta{
			Name: resource.GetName() + "-" + user, Labels: map[string]string{"user": hex.EncodeToString([]byte(user))}, Annotations: copies,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(resource, resource.GroupVersionKind())},
		}
		maps.Copy(child.Labels, resource.GetLabels())
		data := maps.Clone(copies)
		data[user+".conf"] = "x"
		// The error is ignored, because the ConfigMap already exists after a restart.
		configMap := &corev1.ConfigMap{ObjectMeta: child, Data: data}
		_, _ = core.ConfigMaps(resource.GetNamespace()).Create(ctx, configMap, metav1.CreateOptions{})
	}
	os.Exit(1)
}

func TestPlantedSecretsReachNoOutput(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(13, 1))
	var planted, needles []string
	plant := func(alphabet, infix string) string {
		half := func() string {
			text := make([]byte, 10)
			for i := range text {
				text[i] = alphabet[random.IntN(len(alphabet))]
			}
			needles = append(needles, string(text))
			return string(text)
		}
		planted = append(planted, half()+infix+half())
		return planted[len(planted)-1]
	}
	const lower, mixed = "abcdefghijklmnopqrstuvwxyz0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	secret := must(json.Marshal(map[string]string{
		"user": plant(lower, ""), "password": plant(mixed, ` "ä/&$ `), "number": plant("123456789", ""),
		"dsn": "postgres://u:" + plant(mixed, "") + "@db/shop",
	}))
	sample := "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: " + string(secret) + "}\n---\n" +
		"{apiVersion: example.com/v1, kind: Cache, metadata: {name: carts, annotations: {ANNOTATIONS}}, " +
		"spec: {image: 'i', metricsAnnotations: {token: " + plant(mixed, "") + "}}}"
	values := fmt.Sprintf("{anything: %q, url: 'https://u:%s@example.com'}", plant(mixed, "\t+"), plant(lower, ""))
	flags := []string{
		"test", "--install", example + "/config/crd", "--install", "chart", "--values", "values.yaml",
		"--set", "other=" + plant(mixed, "-"), "--sample", "sample.yaml",
		"--only", "metadata.labels", "--retry-period", "1s", "--artifacts", "out",
		"--report", "sarif=out.sarif", "--report", "junit=out.xml", "--report", "github=out.txt",
		"--", "./" + leakyName, "--anything=" + plant(mixed, "!"), "--url=redis://:" + plant(lower, "") + "@cache",
	}
	for _, value := range planted {
		needles = append(needles, encodingsOf(value)...)
	}
	needles = append(needles, "briefly stored")

	prepare := func(t *testing.T, annotations string) *run {
		r := daytwo(t, flags...).write("sample.yaml", strings.Replace(sample, "ANNOTATIONS", annotations, 1)).write("values.yaml", values)
		must(0, os.Symlink(must(os.Executable()), filepath.Join(r.Dir, leakyName)))
		return r.write("chart/Chart.yaml", "{apiVersion: v2, name: leaky, version: 1.0.0}").write("chart/templates/all.yaml", leakyChart)
	}
	wantNone := func(t *testing.T, r *run) {
		outputs := map[string]string{"standard output": r.stdout.String(), "standard error": r.stderr.String()}
		for _, dir := range []string{r.Dir, stateHome} {
			must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && (dir == stateHome || strings.HasPrefix(path, dir+"/out")) {
					outputs[path] = string(must(os.ReadFile(path)))
				}
				return err
			}))
		}
		for name, text := range outputs {
			for _, needle := range needles {
				if strings.Contains(strings.ToLower(text), strings.ToLower(needle)) {
					t.Errorf("%s has %q", name, needle)
				}
			}
		}
	}

	t.Run("in a report", func(t *testing.T) {
		t.Parallel()
		r := prepare(t, "").want(exitFindings)
		wantNone(t, r)
		wantContains(t, r.stdout.String(), "ConfigMap carts-[redacted]")
		wantContains(t, r.read("out/report.html"), "copy-0-0: (value ")
		id := parseReport(t, r.read("out/report.json")).Findings[0].ID
		wantContains(t, r.read("out/findings/"+id+"/README.md"), "kubectl get configmap/carts-standin")

		wantNone(t, r.after(t, "replay", "out/report.json", id).want(exitFindings))
		elsewhere := r.after(t, "replay", "out/report.json", id)
		elsewhere.Env = append(elsewhere.Env, "XDG_STATE_HOME="+t.TempDir())
		elsewhere.want(exitUnchecked, "give the command again after --")
	})
	t.Run("in a failure", func(t *testing.T) {
		t.Parallel()
		wantNone(t, prepare(t, "crash: now").want(exitUnchecked, "copies: [redacted]", "it was [redacted]"))
	})
}

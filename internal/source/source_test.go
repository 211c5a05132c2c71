package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// folder writes files and makes their folder the current one.
func folder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func configMap(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n", name)
}

func TestEveryWayOfSavingGivesTheSameObject(t *testing.T) {
	const clean = "apiVersion: v1\nkind: Thing\nmetadata:\n  name: café\n" +
		"spec:\n  count: 3\n  ratio: 0.5\n  enabled: true\n  since: '2024-01-02'\n  '80': 😀\n  mode: 420\n"
	const inJSON = `{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "café"},
	"spec": {"count": 3, "ratio": 0.5, "enabled": true, "since": "2024-01-02", "80": "\ud83d\ude00", "mode": 420}}`
	want := map[string]any{
		"apiVersion": "v1", "kind": "Thing", "metadata": map[string]any{"name": "café"},
		"spec": map[string]any{"count": int64(3), "ratio": 0.5, "enabled": true, "since": "2024-01-02", "80": "😀", "mode": int64(420)},
	}
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"clean":           clean,
		"byte order mark": "\ufeff" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll("# first\n---\n# nothing\n---\n"+clean, "\n", "\r"),
		"indented":        "  " + strings.ReplaceAll(clean, "\n", "\n  "),
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"empty documents": "---\n# only a comment\n---\n" + clean + "---\n",
		"YAML 1.1":        strings.NewReplacer("true", "yes", "'", "", "420", "0644").Replace(clean),
		"merge key":       strings.Replace(clean, "  count: 3\n  ratio: 0.5\n", "  <<: &base {count: 1, ratio: 0.5}\n  count: 3\n", 1),
		"JSON":            inJSON,
		"List":            `{"apiVersion": "v1", "kind": "List", "items": [` + inJSON + `]}`,
	} {
		t.Run(name, func(t *testing.T) {
			folder(t, map[string]string{"file": text})
			got, err := Load("file")
			if err != nil || len(got) != 1 {
				t.Fatalf("got %d objects and the error %v", len(got), err)
			}
			if diff := cmp.Diff(want, got[0].Object); diff != "" {
				t.Errorf("object (-want +got):\n%s", diff)
			}
		})
	}
}

func TestFoldersAndKustomizations(t *testing.T) {
	folder(t, map[string]string{
		"plain/a.yaml":            configMap("a") + "---\n" + configMap("b"),
		"plain/deep/c.YML":        configMap("c"),
		"plain/values.yaml":       "replicas: 3\nmetadata: {team: a}\n---\n- a list\n",
		"plain/mkdocs.yml":        "nav: [\n",
		"plain/kind.yaml":         "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster}",
		"plain/README.md":         "not: [yaml",
		"plain/.hidden/d.yaml":    configMap("d"),
		"base/kustomization.yaml": "namePrefix: my-\nresources: [e.yaml]\n",
		"base/e.yaml":             configMap("e"),
		"base/unlisted.yaml":      configMap("f"),
	})
	manifests, err := Load("plain", "base", "base/kustomization.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, m := range manifests {
		got = append(got, m.Where())
	}
	want := []string{
		"plain/a.yaml:1: ConfigMap a", "plain/a.yaml:6: ConfigMap b", "plain/deep/c.YML:1: ConfigMap c",
		"base: ConfigMap my-e", "base: ConfigMap my-e",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("manifests (-want +got):\n%s", diff)
	}
}

func TestBadInputNamesTheFileAndTheCause(t *testing.T) {
	aliases := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for _, c := range []struct{ text, want string }{
		{"", "in: holds no Kubernetes object"},
		{configMap("a") + "data: [\n", "in/bad.yaml: line 5: did not find expected"},
		{configMap("a") + "kind: Secret\n", `in/bad.yaml: line 5: key "kind" already set in map`},
		{`{"kind": "A", "kind": "B"}`, `in/bad.yaml: line 1: duplicate field "kind"`},
		{configMap("{{ .Release.Name }}"), "in/bad.yaml: line 4: invalid map key; is this a template that has not been rendered?"},
		{configMap("a") + "  labels: {v: 1.10}\n", `in/bad.yaml:5: ConfigMap a: the value of "v" in metadata.labels is not a string`},
		{
			configMap("a") + "  labels:\n    {{- include \"labels\" . }}\n",
			"in/bad.yaml: line 6: did not find expected node content; is this a template",
		},
		{"{\"kind\": \"A\",\n\"spec\": {\n\"a\": 1, \"a\": 2}}", `in/bad.yaml: line 3: duplicate field "spec.a"`},
		{"  apiVersion: v1\n  kind: Service\n\tspec: {}", "in/bad.yaml: line 3: found"},
		{"  apiVersion: v1\n  kind: Pod\n  metadata: {name: a}\nspec: {}", "in/bad.yaml: line 4: did not find expected <document start>"},
		{
			"{apiVersion: v1, kind: Pod, metadata: {name: a}}\n{apiVersion: v1, kind: Pod, metadata: {name: b}}",
			"in/bad.yaml: line 2: did not find expected <document start>",
		},
		{configMap("a") + "data: {<<: {b: c}}\ndata: {}", `in/bad.yaml: line 6: key "data" already set in map`},
		{configMap("a") + "p: !!int |\n  hunter2\n  hunter2\n", "in/bad.yaml: line 7: cannot decode !!str as a !!int"},
		{configMap("''"), "in/bad.yaml:1: ConfigMap needs a metadata.name"},
		{"kind: Service\nmetadata: {name: a}", "in/bad.yaml:1: not a Kubernetes object: it needs apiVersion and kind"},
		{configMap("caf\xe9"), "in/bad.yaml:4: not UTF-8 text"},
		{configMap("a") + aliases, "in/bad.yaml: line 1: aliases expand to more than the limit"},
		{configMap("a") + "password: *hunter2\n", "in/bad.yaml: line 5: unknown anchor referenced"},
		{configMap("a") + "password: !!int hunter2\n", "in/bad.yaml: line 5: cannot decode !!str as a !!int"},
	} {
		t.Run(c.want, func(t *testing.T) {
			folder(t, map[string]string{"in/bad.yaml": c.text})
			if _, err := Load("in"); err == nil || !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestLongKustomizationsGiveWhatOneBuildGives(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: last}, spec: {containers: [{envFrom: [{configMapRef: {name: first}}]}]}}"
	for first, want := range map[string]string{
		"resources: [a.yaml]": "name:first]", "resources: [a.yaml]\nnamePrefix: my-": "name:my-first]",
		"resources: [../c0.yaml, a.yaml]": "c0",
		"resources: [../c119.yaml]":       "it has ConfigMap c119 twice",
	} {
		files := map[string]string{"sub/kustomization.yaml": first, "sub/a.yaml": configMap("first"), "last.yaml": pod}
		resources := "namespace: shop\nresources:\n- sub\n"
		for i := range 120 {
			files[fmt.Sprintf("c%d.yaml", i)], resources = configMap(fmt.Sprint("c", i)), resources+fmt.Sprintf("- c%d.yaml\n", i)
		}
		folder(t, with(files, map[string]string{"kustomization.yaml": resources + "- last.yaml\n"}))
		manifests, err := Load(".")
		got := fmt.Sprint(err)
		if err == nil && len(manifests) == 122 && manifests[121].GetNamespace() == "shop" && manifests[121].Locate().File == "last.yaml" {
			got = fmt.Sprint(manifests[121].Object)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %d objects, and %s", first, len(manifests), got)
		}
	}
}

func TestBrokenKustomizationIsNamed(t *testing.T) {
	folder(t, map[string]string{"base/kustomization.yaml": "resources: [absent.yaml]\n"})
	_, err := Load("base")
	if err == nil || !strings.HasPrefix(err.Error(), "base: kustomize:") || !strings.Contains(err.Error(), "absent.yaml") {
		t.Errorf("got %v", err)
	}
}

func TestKustomizeErrorsQuoteNoSecret(t *testing.T) {
	for _, kustomization := range []string{
		"secretGenerator: [{name: s, literals: [password=hunter2, broken]}]",
		"patches: [{patch: 'kind: Secret\n\n stringData: {password: hunter2'}]",
		"resources: [nameless.yaml]",
		"resources: [secret.yaml]\nreplacements: [{source: {kind: Secret, fieldPath: stringData.a, " +
			"options: {delimiter: ':', index: 5}}, targets: [{select: {kind: Secret}}]}]",
		"resources: [secret.yaml]\n" +
			"replacements: [{source: {kind: Secret, fieldPath: stringData.a.b}, targets: [{select: {kind: Secret}}]}]",
		"resources: ['http://user:hunter2@127.0.0.1/o/r.git//b']",
	} {
		folder(t, map[string]string{
			"kustomization.yaml": kustomization,
			"secret.yaml":        "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}",
			"nameless.yaml":      "{apiVersion: v1, kind: Secret, stringData: {password: hunter2}}",
		})
		if _, err := Load("."); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", kustomization, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(configMap("a") + "data: {<<: &x {a: b}, c: *x}\n")
	f.Add(`{"apiVersion": "v1", "kind": "List", "items": [{}]} {}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := new(Loader).ReadStream(t.Context(), "file", strings.NewReader(text), func(m Manifest) error {
			// DeepCopy panics on any type that JSON does not have.
			if m.DeepCopy().GetKind() == "" || m.Locate("data", "a").Line < 1 {
				t.Errorf("an object with no kind or no line was accepted: %v", m.Object)
			}
			return nil
		})
		if err != nil && !strings.HasPrefix(err.Error(), "file:") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}

package source

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	sigsyaml "sigs.k8s.io/yaml"
)

// A long List is read in pieces. Each format must give the same objects as reading it whole, with correct line numbers.
func TestLongLists(t *testing.T) {
	var items []any
	for i := range 600 {
		items = append(items, map[string]any{
			"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": fmt.Sprint("pod-", i)},
			"spec": map[string]any{
				"items":   []any{"a"},
				"script":  "- not an item\nitems:\n---\nrun 2>&1 &\n" + strings.Repeat("long ", 300),
				"targets": []any{"x", fmt.Sprint("mark-", i, "-")},
			},
		})
	}
	list := map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
	asYAML, _ := sigsyaml.Marshal(list)
	asJSON, _ := json.MarshalIndent(list, "", "    ")
	head, body, _ := strings.Cut(strings.TrimSuffix(string(asYAML), "kind: List\n"), "items:\n")
	untyped := strings.NewReplacer("- apiVersion: v1\n  kind: Pod\n ", "-").Replace(body)
	for name, text := range map[string]string{
		"kubectl's YAML": string(asYAML),
		"kubectl's JSON": string(asJSON),
		"CRLF":           strings.ReplaceAll(string(asYAML), "\n", "\r\n"),
		"indented":       "---\nkind: List\n" + head + "items: # all\n\n  " + strings.ReplaceAll(body, "\n", "\n  "),
		"a typed List":   "kind: PodList\n" + head + "items:\n" + untyped + "...\n",
		"anchored":       strings.Replace(strings.ReplaceAll(string(asYAML), "kind: Pod", "kind: *pod"), "*pod", "&pod Pod", 1),
		"anchored late": strings.Replace(
			strings.Replace(string(asYAML), "name: pod-500\n", "name: pod-500\n    <<: &none {}\n", 1),
			"name: pod-599\n", "name: pod-599\n    <<: *none\n", 1),
		"after a document": "# nothing\n---\n{apiVersion: v1, kind: List, items: []}\n---\n" + string(asYAML),
	} {
		t.Run(name, func(t *testing.T) {
			lines := strings.Split(text, "\n")
			var got []any
			_, err := new(Loader).ReadStream(t.Context(), "dump", strings.NewReader(text), func(m Manifest) error {
				if line := lines[m.Locate("spec", "targets", "1").Line-1]; !strings.Contains(line, fmt.Sprint("mark-", len(got), "-")) {
					t.Fatalf("item %d is located at %q", len(got), line)
				}
				got = append(got, m.Object)
				return nil
			})
			if diff := cmp.Diff(items, got); err != nil || diff != "" {
				t.Errorf("error %v; objects (-want +got):\n%.2000s", err, diff)
			}
		})
	}
	for name, text := range map[string][]byte{"YAML": asYAML[:len(asYAML)/2], "JSON": asJSON[:len(asJSON)/2]} {
		_, err := new(Loader).ReadStream(t.Context(), "dump", strings.NewReader(string(text)), func(Manifest) error { return nil })
		if err == nil {
			t.Errorf("half a dump in %s was read as whole", name)
		}
	}
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e))), nil
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		input io.Reader
		want  string
	}{
		"a line with no end":     {endless("a"), "in: line 1: larger than the limit of 64 MB"},
		"a document with no end": {endless("key: " + strings.Repeat("a", 100) + "\n"), "in: line 1: larger than the limit of 64 MB"},
		"a string with no end": {
			io.MultiReader(strings.NewReader(`{"a": "`), endless("a")),
			"in: line 1: larger than the limit of 64 MB",
		},
		"deep YAML": {
			strings.NewReader("\na: " + strings.Repeat("[", 501) + strings.Repeat("]", 501)),
			"in: line 2: nested deeper than the limit of 500",
		},
		"deep JSON": {
			strings.NewReader(strings.Repeat(`{"a":`, 502) + "1" + strings.Repeat("}", 502)),
			"in: line 1: nested deeper than the limit of 500",
		},
		"an alias inside itself": {strings.NewReader("a: &a [*a]"), "in: line 1: aliases expand"},
		"a merge of itself":      {strings.NewReader("a: &a {<<: *a}"), "in: line 1: aliases expand"},
		"an anchor after U+0085": {
			strings.NewReader("a:\u0085 &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 90) + "]"),
			"in: line 1: aliases expand",
		},
		"a long string, often": {
			strings.NewReader("a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 90) + "]"),
			"in: line 1: aliases expand",
		},
	} {
		_, err := new(Loader).ReadStream(t.Context(), "in", c.input, func(Manifest) error { return nil })
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

package evidence

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func object(t *testing.T, text string) *Object {
	t.Helper()
	var content map[string]any
	if err := yaml.Unmarshal([]byte(text), &content); err != nil {
		t.Fatal(err)
	}
	return NewObject(content)
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestTokensAreFoundWhereverTheyHide(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte("label new00000a"))
	_ = writer.Close()

	for text, want := range map[string]string{
		"metadata: {labels: {example.com/probe00000a: x}}":                 "metadata.labels",
		"metadata: {annotations: {state: " + encoded("k=new00000a") + "}}": "metadata.annotations",
		"spec: {containers: [{name: a, args: [--tag=new00000a]}]}":         "spec.containers[*].args",
		"spec: {env: [{name: LABEL_PROBE00000A, value: x}]}":               "spec.env[*].name",
		"spec: {groups: {probe00000a: {size: 1}}}":                         "spec.groups",
		`data: {app.json: '{"private": {"key": "new00000a"}}'}`:            `data["app.json"]`,
		"{kind: Secret, data: {key: " + encoded("\xffnew00000a") + "}}":    "data.key",
		"binaryData: {gz: " + encoded(zipped.String()) + "}":               "binaryData.gz",
		"status: {seen: new00000a}":                                        "",
		"data: {other: new00000b}":                                         "",
	} {
		if got := strings.Join(Mark{Key: "example.com/probe00000a", New: "new00000a"}.FieldsIn(object(t, text)), " "); got != want {
			t.Errorf("%s: got the fields %q, want %q", text, got, want)
		}
	}
}

func TestLeavesIgnoreOrderAndWhatTheServerAssigns(t *testing.T) {
	const service = "{kind: Service, metadata: {name: s, uid: %s}, spec: {clusterIP: %[1]s, ports: [%s], ips: [%s]}}"
	a := object(t, fmt.Sprintf(service, "a", "{name: x, port: 1, nodePort: 5}, {name: z, port: 2}", "p, q"))
	b := object(t, fmt.Sprintf(service, "b", "{name: z, port: 2}, {name: x, port: 1, nodePort: 6}", "q, p"))
	if diff := cmp.Diff(a.Leaves(), b.Leaves()); diff != "" || len(a.Leaves()) != 6 {
		t.Errorf("%d leaves, want 6 and the same in both:\n%s", len(a.Leaves()), diff)
	}
}

func TestDifferences(t *testing.T) {
	const old, changed = "data: {a: old00000a}", "data: {a: new00000a}"
	for name, tc := range map[string]struct {
		before, after, fresh string
		want                 []DifferenceKind
	}{
		"landed":               {old, changed, changed, nil},
		"not landed":           {old, old, changed, []DifferenceKind{Stale}},
		"added beside the old": {old, "data: {a: old00000a new00000a}", changed, []DifferenceKind{Sticky}},
		"landed in one of two": {
			old, "c: [{name: a, v: new00000a}, {name: b}]", "c: [{name: a, v: new00000a}, {name: b, v: new00000a}]",
			[]DifferenceKind{Stale},
		},
		"under a key that varies": {old, "data: {k1: new00000a}", "data: {k2: new00000a}", nil},
		"noise":                   {old, "data: {a: new00000a, id: '1'}", "data: {a: new00000a, id: '2'}", nil},
		"another probe's":         {old, changed, "data: {a: new00000a, b: new00000b}", nil},
		"a history of changes": {
			"metadata: {annotations: {log: old00000a}}", "metadata: {annotations: {log: old00000a new00000a}}",
			"metadata: {annotations: {log: new00000a}}", nil,
		},
	} {
		state := func(text string) *State { return &State{Children: []*Object{object(t, text)}} }
		trial := &Trial{
			Update: &Update{Marks: []Mark{{Key: "key", Old: "old00000a", New: "new00000a"}}},
			Before: state(tc.before), Fresh: state(tc.fresh),
		}
		var got []DifferenceKind
		for _, d := range trial.Differences(state(tc.after)) {
			got = append(got, d.Kind)
		}
		if !cmp.Equal(tc.want, got) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestNameThatEqualsASecretsWordStays(t *testing.T) {
	var secrets Secrets
	secrets.MarkPublic("carts", "payments")
	secrets.AddObject(object(t, `{kind: Secret, stringData: {username: carts, database: payments, password: postgres, `+
		`db: "1", host: carts-rw, role: leader, user: bob42}}`).Object)
	secrets.AddValues(map[string]any{"team": "Blue.7", "image": map[string]any{"tag": "9f86d081884c7d65"}, "tlsSecret": "shop-tls"})
	for text, want := range map[string]string{
		"Service carts-rw has team=payments, app=postgres and 1 endpoint": "",
		"role=leader, team=Blue.7, version=9f86d081884c7d65, shop-tls":    "",
		"ConfigMap carts-bob42, and carts-leader":                         "ConfigMap carts-[redacted], and carts-[redacted]",
	} {
		if got := secrets.RedactNames(text); got != want && (want != "" || got != text) {
			t.Errorf("RedactNames(%q) = %q", text, got)
		}
	}
	got := secrets.Redact("leader of Blue.7 at https://me:unknown@host?token=new&ref=main")
	if got != "[redacted] of [redacted] at https://me:[redacted]@host?token=[redacted]&ref=main" {
		t.Errorf("another program's text: got %q", got)
	}
}

func TestQuoteLosesOnlyWhatLooksEncoded(t *testing.T) {
	const kept = "/apis/apps/v1/namespaces/default/deployments ValidatingWebhookConfiguration " +
		"cache-operator-5d8f7c9b6d-x2k4j KUBERNETES_SERVICE_PORT_HTTPS 0xc000123456"
	got := new(Secrets).RedactQuote(kept +
		" H4sIAAAAAAAA/wp0c3P2TcoJzi7RNQ/2C3VyTA9MLwcEAAD//3alQvoVAAAA md5/9e107d9d372bb6826bd81d3542a419d6")
	if got != kept+" [redacted] md5/[redacted]" {
		t.Errorf("got %s", got)
	}
}

func TestRedact(t *testing.T) {
	var secrets Secrets
	secrets.AddObject(object(t, `{kind: Secret, data: {a: `+encoded(`p&ss"word`)+`}, `+
		`stringData: {pin: "42", pem: "first line\nsecond line\n", token: new00000a, word: act}}`).Object)
	secrets.AddObject(object(t, "{kind: ConfigMap, data: {a: public}}").Object)
	for text, want := range map[string]string{
		`xp&ss"wordx`:               "x[redacted]x",
		`"p&ss\"word"`:              `"[redacted]"`,
		`"p\u0026ss\"word"`:         `"[redacted]"`,
		"?pw=p%26ss%22word":         "?pw=[redacted]",
		encoded(`p&ss"word`):        "[redacted]",
		"key: second line":          "key: [redacted]",
		"pin=42, status 422":        "pin=[redacted], status 422",
		"public new00000a, exactly": "public new00000a, exactly",
	} {
		if got := secrets.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

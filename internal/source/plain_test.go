package source

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var plainSamples = []string{
	"---\n# comment\nkind: Pod\nmetadata:\n  name: a-1\n  labels:\n    example.com/b: \"1\"\n\n  empty:\nspec:\n  containers:\n  - name: main\r\n    args:\n    - --flag=a:b\n    - 'x y'\n    ports:\n      - port: 80\n      - {}\n  n: []\n",
	"- a: yes\n  b: 0644\n  c: 1.50\n  d: 100m\n  e: null\n  f: 2024-01-02\n  g: 1e3\n  h: 1_000\n  i: /a#b\n  j: False\n- 99999999999999999999\n",
}

func TestPlainYAMLTakesTheShortCut(t *testing.T) {
	for _, text := range plainSamples {
		if _, ok := parsePlain(text, 1); !ok {
			t.Errorf("not read as plain:\n%s", text)
		}
	}
}

func FuzzPlainYAML(f *testing.F) {
	for _, text := range append(plainSamples, "a: b\n  c\n", "a:\n  - b\n c: d\n", "a: 1\na: 2\n", "- a\nb: c\n", "a: b\n- c\n", "-  a: b\n   c: d\n", "a:  b\n", "- - a\n", "a: |\n  b: c\n") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { agreesIfPlain(t, text) })
}

// A fuzzer rarely keeps the indentation right, so these texts are made of whole lines.
func TestPlainYAMLAgreesWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	plain := 0
	for range 100000 {
		var text string
		for range 1 + r.IntN(5) {
			value := pick("", "", "", "a", "a b", "on", "Null", "TRUE", "007", "0x1F", "0o7", "1_0", "1e3", "1.", "12:30", "--", "--x", "---", "'a'", `"a b"`, `""`, "'", "{}", "[]", "a #b", "a#b", "a:b", "a,b]", "/", " a", "2001-01-01")
			text += pick("", "", "", " ", "  ", "  ", "    ") + pick("", "", "- ") + pick("a: ", "b: ", "c: ", "1: ", "no: ", "d.e/f: ", "", "# ") + value + "\n"
		}
		if agreesIfPlain(t, text) {
			plain++
		}
	}
	if plain < 5000 {
		t.Errorf("only %d texts were plain", plain)
	}
}

func agreesIfPlain(t *testing.T, text string) bool {
	got, ok := parsePlain(text, 7)
	if !ok {
		return false
	}
	want, err := parser{}.decodeByLibrary(piece{text: []byte(text), line: 7})
	if err != nil || len(want) != 1 {
		t.Fatalf("%q: the library reads %d documents, with the error %v", text, len(want), err)
	}
	if diff := cmp.Diff(want[0].value, got.value); diff != "" {
		t.Fatalf("%q: value (-want +got):\n%s", text, diff)
	}
	eachPath(got.value, nil, func(path []string) {
		if want, got := want[0].line(path), got.line(path); want != got {
			t.Errorf("%v is on line %d, not %d", path, want, got)
		}
	})
	return true
}

func eachPath(value any, path []string, visit func([]string)) {
	visit(path)
	visit(append(path, "absent"))
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			eachPath(item, append(path, key), visit)
		}
	case []any:
		for i, item := range value {
			eachPath(item, append(path, strconv.Itoa(i)), visit)
		}
	}
}

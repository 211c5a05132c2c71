package engine

import (
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestUpdateChangesOnlyWhatTheUserHasChanged(t *testing.T) {
	for _, c := range []struct {
		stored, last, now, want string
		keepsOthers             bool
	}{
		{stored: "{a: 1, byDefault: 2}", last: "{a: 1}", now: "{a: 3, b: 4}", want: "{a: 3, b: 4, byDefault: 2}"},
		{stored: "{m: {k: v, theirs: x}}", last: "{m: {k: v}}", now: "{}", want: "{m: {theirs: x}}", keepsOthers: true},
		{stored: "{b: {m: {k: v}}}", last: "{b: {m: {k: v}}}", now: "{}", want: "{}", keepsOthers: true},
		{stored: "{b: {k: v, byDefault: x}}", last: "{b: {k: v}}", now: "{}", want: "{}"},
		{stored: "{l: [{k: v, byDefault: x}]}", last: "{l: [{k: v}]}", now: "{l: [{k: w}]}", want: "{l: [{k: w, byDefault: x}]}"},
		{stored: "{l: [a]}", last: "{l: [a]}", now: "{l: [a, b]}", want: "{l: [a, b]}"},
		{stored: "{a: mutated}", last: "{a: x}", now: "{a: x, b: z}", want: "{a: mutated, b: z}"},
	} {
		parse := func(text string) (value any) {
			if err := yaml.Unmarshal([]byte(text), &value); err != nil {
				t.Fatal(err)
			}
			return value
		}
		if diff := gocmp.Diff(parse(c.want), merged(parse(c.stored), parse(c.last), parse(c.now), c.keepsOthers)); diff != "" {
			t.Errorf("%s to %s over %s (-want +got):\n%s", c.last, c.now, c.stored, diff)
		}
	}
}

//go:build linux

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var update = flag.Bool("update", false, "rewrite "+notCheckedFile+" from the cases that run")

// notCheckedFile has, for each case, exactly what it must list as not checked.
const notCheckedFile = "testdata/notchecked.yaml"

var (
	notCheckedMu   sync.Mutex
	wantNotChecked = sync.OnceValue(func() (all map[string][]string) {
		if err := yaml.Unmarshal(must(os.ReadFile(notCheckedFile)), &all); err != nil {
			panic(err)
		}
		return all
	})
)

// checkNotChecked compares one line for each reason code. It leaves flapping out, which depends on the machine's speed.
func (c operatorCase) checkNotChecked(t *testing.T, entries []finding.NotChecked) {
	subjects := map[evidence.Reason][]string{}
	for _, n := range entries {
		if n.Code == "" {
			t.Errorf("an entry has no reason code: %+v", n)
		}
		subjects[n.Code] = append(subjects[n.Code], cmp.Or(n.Field, n.Rule))
	}
	delete(subjects, evidence.Flapping)
	got := []string{}
	for _, code := range slices.Sorted(maps.Keys(subjects)) {
		got = append(got, fmt.Sprintf("%s %s", code, strings.Join(slices.Compact(slices.Sorted(slices.Values(subjects[code]))), ",")))
	}
	notCheckedMu.Lock()
	defer notCheckedMu.Unlock()
	if *update {
		wantNotChecked()[c.name] = got
	} else if diff := gocmp.Diff(wantNotChecked()[c.name], got); diff != "" {
		t.Errorf("not checked (-want +got):\n%s", diff)
	}
}

func saveNotChecked() {
	if *update {
		if err := os.WriteFile(notCheckedFile, must(yaml.Marshal(wantNotChecked())), 0o666); err != nil {
			panic(err)
		}
	}
}

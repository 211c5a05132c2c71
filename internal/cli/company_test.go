//go:build linux

package cli

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func findingsOf(t *testing.T, r *run) (found []string) {
	t.Helper()
	for _, f := range parseReport(t, r.stdout.String()).Findings {
		found = append(found, strings.TrimSpace(fmt.Sprintln(f.Rule, f.Object.Kind, f.Field)))
	}
	slices.Sort(found)
	return found
}

// The faulty example selects on the owner's labels, and the sound one takes them out again.
func TestUpgradeFromTheFaultyExample(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "test", "-o", "json", "--fail-on", "note", "--retry-period", "1s")
	r.write("daytwo.yaml", fmt.Sprintf("{install: [%[1]s/config/default], samples: [%[1]s/config/samples], command: [%[2]s], previous: {install: [%[1]s/config/default], command: [%[3]s]}}",
		example, exampleBinary("sound"), exampleBinary("faulty")))
	r.want(exitClean, "previous release: installing Cache carts twice", "upgrading the operator", "comparing the previous release's instances")
}

func TestControllersNeedAnAccountEach(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "test").write("twin.yaml", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: twin, namespace: cache-system}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: cache-operator, containers: [{name: main, image: none}]}}}}`)
	r.write("daytwo.yaml", fmt.Sprintf("{install: [%[1]s/config/default, twin.yaml], samples: [%[1]s/config/samples], command: [%[2]s], controllers: [{workload: twin, command: [%[2]s]}]}", example, exampleBinary("sound")))
	r.want(exitUnchecked, "Deployment cache-operator and Deployment twin share a service account")
}

func TestForgottenSampleIsNoPass(t *testing.T) {
	t.Parallel()
	daytwo(t, "test", "--install", example+"/config/default", "--", "true").want(exitUnchecked, "Give a sample")
}

var otherLanguages = flag.Bool("other-languages", false, "run the Java and Python examples, which need their tools")

func TestOtherLanguages(t *testing.T) {
	if !*otherLanguages {
		t.Skip("make other-languages runs this")
	}
	for language, want := range map[string][]string{
		"java": {
			"blind-watch StatefulSet metadata.labels", "foreign-metadata-lost StatefulSet metadata.annotations", "foreign-metadata-lost StatefulSet metadata.labels",
			"foreign-metadata-lost StatefulSet spec.template.metadata.annotations", "stale-field StatefulSet spec.template.metadata.annotations", "unrepaired-drift StatefulSet",
		},
		"python": {"needless-rollout Deployment spec.template", "stale-field Deployment spec.template.metadata.labels"},
	} {
		// The two forms share their build folder, so they take turns.
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			form := func(name string) *run {
				r := daytwo(t, "test", filepath.Join(example, "..", language, name), "-o", "json", "--fail-on", "note", "--require", "blind-watch,needless-rollout")
				r.temp = t.TempDir() // the build tools leave files of their own in the real one
				return r
			}
			faulty := form("faulty").want(exitFindings)
			if diff := cmp.Diff(want, findingsOf(t, faulty)); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
			wantPromised(t, language, faulty, form("sound").want(exitClean))
		})
	}
}

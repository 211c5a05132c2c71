//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// fixedNodePort, added to a sample, makes two instances conflict if they share a cluster.
const fixedNodePort = "\n---\n{apiVersion: v1, kind: Service, metadata: {name: outside}, " +
	"spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}\n"

func exampleSample() string { return string(must(os.ReadFile(example + "/config/samples/cache.yaml"))) }

func TestInstancesThatNeedASandboxEach(t *testing.T) {
	t.Parallel()
	r := daytwo(t, "test", "--install", example+"/config/default", "--sample", "sample.yaml",
		"--only", "updates,neighbours,metadata.labels", "--retry-period", "5s",
		"--jobs", "3", "--timings",
		"--logs", "saved", "-o", "json", "--", exampleBinary("faulty")).write("sample.yaml", exampleSample()+fixedNodePort)
	r.want(exitFindings, "so each instance gets a sandbox to itself", "queued seconds\n", "updating labels, annotations and selectors\n",
		"the whole run\nProcessor time: ")
	want := []string{
		"dangling-selector Service spec.selector", "stale-field StatefulSet metadata.labels",
		"stale-field StatefulSet spec.template.metadata.labels",
		"sticky-field StatefulSet metadata.labels", "sticky-field StatefulSet spec.template.metadata.labels",
		"unrepaired-drift Service spec.selector",
		"volatile-selector Service spec.selector",
	}
	if diff := cmp.Diff(want, findingsOf(t, r)); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	wantContains(t, string(must(os.ReadFile(filepath.Join(r.Dir, "saved", "controller.log")))),
		"the log of the controller in sandbox 3 follows")
	if strings.Contains(r.stderr.String(), "did not start") {
		t.Errorf("a sandbox is missing:\n%s", &r.stderr)
	}
}

package lite

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// The commands themselves are tested as processes, in internal/cli.

func TestOnlyDaytwoLinksTheControlPlane(t *testing.T) {
	importsOf := func(program string) string {
		out, err := exec.Command("go", "list", "-deps", "../../../cmd/"+program).Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	lite, full := importsOf("daytwo-lite"), importsOf("daytwo")
	for _, part := range []string{
		"google.golang.org/grpc", "github.com/google/cel-go",
		"go.etcd.io/", "k8s.io/apiserver/pkg/server\n", "k8s.io/apiserver/pkg/storage", "k8s.io/apiserver/pkg/registry",
		"k8s.io/kubernetes/cmd/", "k8s.io/kubernetes/pkg/controller", "k8s.io/kubernetes/pkg/controlplane",
		"k8s.io/kubernetes/pkg/registry",
	} {
		if found := regexp.MustCompile(regexp.QuoteMeta(part) + ".*").FindString(lite); found != "" {
			t.Errorf("daytwo-lite imports %s", found)
		}
		if !strings.Contains(full, part) {
			t.Errorf("daytwo does not import %q either, so this test no longer checks it", part)
		}
	}
}

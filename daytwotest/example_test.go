package daytwotest_test

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/daytwo-k8s/daytwo/daytwotest"
)

// A Deployment gets a ready pod, which it never does in envtest. In a test, daytwotest.Start(t) replaces the first lines.
func Example() {
	env := &daytwotest.Environment{CRDDirectoryPaths: []string{"testdata/crds"}}
	config := must(env.Start())
	defer func() { must(0, env.Stop()) }()

	deployments := appsclient.NewForConfigOrDie(config).Deployments("default")
	must(deployments.Create(ctx, webDeployment(), metav1.CreateOptions{}))
	var ready int32
	eventually(func() bool {
		ready = must(deployments.Get(ctx, "web", metav1.GetOptions{})).Status.ReadyReplicas
		return ready > 0
	})
	fmt.Println(ready, "ready pod")
	// Output: 1 ready pod
}

func ExampleEnvironment_Check() {
	env := &daytwotest.Environment{}
	config := must(env.Start())
	defer func() { must(0, env.Stop()) }()

	must(appsclient.NewForConfigOrDie(config).Deployments("default").Create(ctx, webDeployment(), metav1.CreateOptions{}))
	mistyped := webService(map[string]string{"app": "wbe"})
	must(coreclient.NewForConfigOrDie(config).Services("default").Create(ctx, mistyped, metav1.CreateOptions{}))

	fmt.Println(errors.Is(env.Check("default"), daytwotest.ErrFindings))
	// Output: true
}

func ExampleEnvironment_FailWrites() {
	env := &daytwotest.Environment{}
	config := must(env.Start())
	defer func() { must(0, env.Stop()) }()

	fault := must(env.FailWrites(daytwotest.Write{Resource: "configmaps", Name: "settings"}, daytwotest.LostResponse))
	configMaps := coreclient.NewForConfigOrDie(config).ConfigMaps("default")
	for try := 0; try < 2; try++ {
		_, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("settings")}, metav1.CreateOptions{})
		fmt.Println(err)
	}
	fmt.Println(must(fault.Count()), "failed write")
	// Output:
	// Internal error occurred: daytwo has made this write fail
	// configmaps "settings" already exists
	// 1 failed write
}

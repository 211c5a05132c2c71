//go:build linux

package gotest

import (
	"context"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo-k8s/daytwo/daytwotest"
	"github.com/daytwo-k8s/daytwo/examples/cache/api"
	"github.com/daytwo-k8s/daytwo/examples/cache/operator"
	"github.com/daytwo-k8s/daytwo/owned"
)

func TestWithGinkgo(t *testing.T) {
	gomega.RegisterFailHandler(ginkgo.Fail)
	gomega.SetDefaultEventuallyTimeout(time.Minute)
	ginkgo.RunSpecs(t, "Cache")
}

var (
	env       *daytwotest.Environment
	k8sClient client.Client
)

var _ = ginkgo.BeforeSuite(func() {
	ctrl.SetLogger(ginkgo.GinkgoLogr)
	api.AddToScheme(scheme.Scheme)
	env = daytwotest.Start(ginkgo.GinkgoT(), "../cache/config/crd")
	k8sClient = must(client.New(env.Config, client.Options{}))

	children := owned.Operator{Name: operator.Name, Kinds: []client.Object{&appsv1.StatefulSet{}, &corev1.Service{}}}
	manager := must(ctrl.NewManager(env.Config, ctrl.Options{
		Cache: cache.Options{ByObject: children.Cache()}, Metrics: metricsserver.Options{BindAddress: "0"},
	}))
	keeper := children.Keeper(manager)
	sync := func(ctx context.Context, c *api.Cache) (ctrl.Result, error) {
		return keeper.Sync(ctx, c,
			owned.Child{Object: operator.StatefulSet(c), Component: "server"},
			owned.Child{Object: operator.Service(c), Component: "server"})
	}
	builder := ctrl.NewControllerManagedBy(manager).For(&api.Cache{}).Owns(&appsv1.StatefulSet{}).Owns(&corev1.Service{})
	gomega.Expect(builder.Complete(reconcile.AsReconciler(manager.GetClient(), reconcileFunc(sync)))).To(gomega.Succeed())
	ctx, stop := context.WithCancel(context.Background())
	ginkgo.DeferCleanup(stop)
	go func() { must(0, manager.Start(ctx)) }()
})

type reconcileFunc func(context.Context, *api.Cache) (ctrl.Result, error)

func (f reconcileFunc) Reconcile(ctx context.Context, c *api.Cache) (ctrl.Result, error) {
	return f(ctx, c)
}

var _ = ginkgo.It("installs a Cache despite a failed write, and leaves no pod behind", func(ctx context.Context) {
	namespace := env.Namespace(ginkgo.GinkgoT())
	pods := func() []corev1.Pod {
		var list corev1.PodList
		gomega.Expect(k8sClient.List(ctx, &list, client.InNamespace(namespace))).To(gomega.Succeed())
		return list.Items
	}
	fault := must(env.FailWrites(daytwotest.Write{Resource: "statefulsets", Namespace: namespace}, daytwotest.ServerError))

	carts := &api.Cache{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "carts"}}
	carts.Spec = api.CacheSpec{Replicas: 2, Image: "cache:1"}
	gomega.Expect(k8sClient.Create(ctx, carts)).To(gomega.Succeed())
	gomega.Eventually(pods).Should(gomega.HaveLen(2))
	gomega.Expect(fault.Count()).To(gomega.Equal(2))
	gomega.Eventually(func() error { return env.Check(namespace, "--require=dangling-selector") }).Should(gomega.Succeed())

	gomega.Expect(k8sClient.Delete(ctx, carts)).To(gomega.Succeed())
	gomega.Eventually(pods).Should(gomega.BeEmpty())
})

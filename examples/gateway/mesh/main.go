// Command mesh is a second controller. It marks each Gateway's admin Service, as a service mesh would.
package main

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/examples/gateway/operator"
)

func main() { operator.Controller{Name: "mesh", Reconcile: reconcile, Period: time.Second}.Main() }

func reconcile(p *operator.Reconciliation) error {
	admin := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name + "-admin"}}
	mark := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "mtls"}}}`, operator.ProtocolKey)
	return client.IgnoreNotFound(p.Client.Patch(p.Context, admin, client.RawPatch(types.MergePatchType, mark)))
}

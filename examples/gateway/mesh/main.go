// Command mesh is a second controller. It marks each Gateway's admin Service, as a service mesh would.
package main

import (
	"time"

	"github.com/daytwo-k8s/daytwo/examples/gateway/operator"
)

func main() { operator.Controller{Name: "mesh", Reconcile: reconcile, Period: time.Second}.Main() }

func reconcile(p *operator.Pass) error {
	return p.Apply(p.Service("-admin").WithAnnotations(map[string]string{operator.ProtocolKey: "mtls"}))
}

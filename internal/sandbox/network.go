package sandbox

import (
	"context"
	"fmt"
	"net"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/server/egressselector"
)

// All addresses come from 240.0.0.0/4, which is reserved and routed nowhere, so
// that a controller with no isolation dials nothing real.
const (
	serviceRange      = "240.210.0.0/16"
	podRange          = "240.211.0.0/16"
	loadBalancerRange = "240.212.0.0/16"
)

// dialers is every way out of the API server: to webhooks, aggregated servers,
// nodes, pods and Services.
var dialers = map[egressselector.EgressType]utilnet.DialFunc{
	egressselector.Cluster:      refuseDial,
	egressselector.ControlPlane: refuseDial,
}

func refuseDial(_ context.Context, _, address string) (net.Conn, error) {
	return nil, fmt.Errorf("the daytwo sandbox dials nothing, so it cannot reach %s", address)
}

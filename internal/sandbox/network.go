package sandbox

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/server/egressselector"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/endpointslice"
	"k8s.io/kubernetes/pkg/kubelet/envvars"
)

// All addresses come from 240.0.0.0/4, which is reserved and routed nowhere, so
// that a controller with no isolation dials nothing real.
const (
	serviceRange      = "240.210.0.0/16"
	podRange          = "240.211.0.0/16"
	loadBalancerRange = "240.212.0.0/16"
	hostPrefix        = "240.213.0."
)

// PortDialer connects to a port of a command that runs in the place of a pod.
type PortDialer func(port int) (net.Conn, error)

// network simulates kube-proxy for the few pods that a local command replaces. Every other address is unreachable.
type network struct {
	services atomic.Pointer[corelisters.ServiceLister]
	pods     sync.Map // *corev1.Pod to PortDialer
	// dialsLoopback is for webhooks that a Go test serves itself.
	dialsLoopback atomic.Bool
}

// dialers handles every outgoing connection of the API server: to webhooks, aggregated servers, nodes, pods and
// Services.
func (n *network) dialers() map[egressselector.EgressType]utilnet.DialFunc {
	return map[egressselector.EgressType]utilnet.DialFunc{
		egressselector.Cluster: n.dialAddress, egressselector.ControlPlane: n.dialOutside,
	}
}

func (n *network) dialOutside(ctx context.Context, protocol, address string) (net.Conn, error) {
	if host, _, _ := net.SplitHostPort(address); n.dialsLoopback.Load() && net.ParseIP(host).IsLoopback() {
		return new(net.Dialer).DialContext(ctx, protocol, address)
	}
	return refuseDial(ctx, protocol, address)
}

func refuseDial(_ context.Context, _, address string) (net.Conn, error) {
	return nil, fmt.Errorf("the daytwo sandbox dials nothing but its controllers, so it cannot reach %s", address)
}

func (n *network) dialAddress(ctx context.Context, protocol, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	if lister := n.services.Load(); lister != nil {
		services, _ := (*lister).List(labels.Everything()) // reading a cache cannot fail
		for _, service := range services {
			if number, err := strconv.Atoi(port); err == nil && service.Spec.ClusterIP == host {
				return n.dialService(service, number)
			}
		}
	}
	return n.dialOutside(ctx, protocol, address)
}

func (n *network) dialService(service *corev1.Service, port int) (net.Conn, error) {
	for key, dial := range n.pods.Range {
		pod := key.(*corev1.Pod)
		if pod.Namespace != service.Namespace || len(service.Spec.Selector) == 0 ||
			!labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
			continue
		}
		for _, offered := range service.Spec.Ports {
			if target, err := endpointslice.FindPort(pod, &offered); err == nil && int(offered.Port) == port {
				return dial.(PortDialer)(target)
			}
		}
	}
	return refuseDial(context.Background(), "", fmt.Sprintf("%s.%s.svc:%d", service.Name, service.Namespace, port))
}

// Connect lets the API server reach a pod's command, through the Services that select the pod.
func (s *Sandbox) Connect(pod *corev1.Pod, dial PortDialer) (disconnect func()) {
	s.network.pods.Store(pod, dial)
	return func() { s.network.pods.Delete(pod) }
}

// DialService connects to a Service in the same way that the API server connects to a webhook.
func (s *Sandbox) DialService(service *corev1.Service, port int) (net.Conn, error) {
	return s.network.dialService(service, port)
}

// ServiceVariables returns the environment variables that a kubelet sets for Services.
func ServiceVariables(services []*corev1.Service) []corev1.EnvVar {
	return envvars.FromServices(services)
}

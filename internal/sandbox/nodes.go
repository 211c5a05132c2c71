package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

var zones = []string{"a", "b", "c"}

func nodeName(zone string) string { return "node-" + zone }

// hostAddress is the address that a pod reports for its node.
func hostAddress(node string) string {
	return fmt.Sprint(hostPrefix, 1+slices.Index(zones, strings.TrimPrefix(node, nodeName(""))))
}

func topology(zone string) map[string]string {
	return map[string]string{corev1.LabelTopologyRegion: "sandbox", corev1.LabelTopologyZone: "zone-" + zone}
}

// nodes simulates the scheduler, the kubelets, a volume provisioner and a cloud's load balancers. No container runs.
type nodes struct {
	client kubernetes.Interface
	core   coreinformers.Interface
	queue  workqueue.TypedRateLimitingInterface[task]

	podAddresses, balancerAddresses addressPool
	// faults has each *podFault that is in effect as a key.
	faults       sync.Map
	ignoresNeeds atomic.Bool
}

type task struct {
	resource string
	cache.ObjectName
}

func newNodes(ctx context.Context, client kubernetes.Interface, shared informers.SharedInformerFactory) (*nodes, error) {
	n := &nodes{
		client:            client,
		core:              shared.Core().V1(),
		queue:             workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[task]()),
		podAddresses:      addressPool{within: netip.MustParsePrefix(podRange)},
		balancerAddresses: addressPool{within: netip.MustParsePrefix(loadBalancerRange)},
	}
	version, err := client.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	errs := []error{
		n.follow("pods", n.core.Pods().Informer()),
		n.follow("pvcs", n.core.PersistentVolumeClaims().Informer()),
		n.follow("services", n.core.Services().Informer()),
		n.follow("needs", n.core.PersistentVolumeClaims().Informer()),
		n.follow("needs", n.core.Secrets().Informer()),
		n.follow("needs", n.core.ConfigMaps().Informer()),
		n.createStorageClass(ctx, defaultClass),
	}
	for _, zone := range zones {
		errs = append(errs, n.register(ctx, zone, version.GitVersion))
	}
	return n, errors.Join(errs...)
}

func (n *nodes) follow(resource string, informer cache.SharedIndexInformer) error {
	enqueue := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			n.queue.Add(task{resource, name})
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }, DeleteFunc: enqueue,
	})
	return err
}

// register makes a node with no addresses, so that nothing tries to dial it.
func (n *nodes) register(ctx context.Context, zone, version string) error {
	name := nodeName(zone)
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("256"),
		corev1.ResourceMemory: resource.MustParse("1Ti"),
		corev1.ResourcePods:   resource.MustParse("10000"),
	}
	node, err := n.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Merge(topology(zone), map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
		})},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: version, OperatingSystem: "linux", Architecture: runtime.GOARCH,
				OSImage: "daytwo sandbox", ContainerRuntimeVersion: "simulated://1.0.0",
			},
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated", LastTransitionTime: metav1.Now()},
			},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	node.Spec.Taints = nil // admission taints every new node as not ready
	_, err = n.client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
	return err
}

// Run works until the context ends.
func (n *nodes) Run(ctx context.Context, workers int) {
	defer n.queue.ShutDown()
	if !cache.WaitForCacheSync(ctx.Done(), n.core.Nodes().Informer().HasSynced) {
		return
	}
	for range workers {
		go n.work(ctx)
	}
	<-ctx.Done()
}

func (n *nodes) work(ctx context.Context) {
	handlers := map[string]func(context.Context, cache.ObjectName) error{
		"pods": n.syncPod, "pvcs": n.syncPVC, "services": n.syncLoadBalancer, "needs": n.retryPendingPods,
	}
	for {
		next, shutDown := n.queue.Get()
		if shutDown {
			return
		}
		if err := handlers[next.resource](ctx, next.ObjectName); err != nil {
			n.queue.AddRateLimited(next)
		} else {
			n.queue.Forget(next)
		}
		n.queue.Done(next)
	}
}

// addressPool hands out the addresses of a range in turn.
type addressPool struct {
	mu     sync.Mutex
	within netip.Prefix
	last   netip.Addr
}

func (p *addressPool) next() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last = p.last.Next()
	if !p.within.Contains(p.last) {
		p.last = p.within.Addr().Next()
	}
	return p.last.String()
}

package sandbox

import (
	"context"
	"errors"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/controller-manager/pkg/informerfactory"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher"
	"k8s.io/kubernetes/pkg/controller/certificates/signer"
	"k8s.io/kubernetes/pkg/controller/clusterroleaggregation"
	"k8s.io/kubernetes/pkg/controller/cronjob"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/endpoint"
	"k8s.io/kubernetes/pkg/controller/endpointslice"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/namespace"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/resourcequota"
	"k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/controller/statefulset"
	"k8s.io/kubernetes/pkg/controller/ttlafterfinished"
	"k8s.io/kubernetes/pkg/controller/volume/pvcprotection"
	quotainstall "k8s.io/kubernetes/pkg/quota/v1/install"
	tokens "k8s.io/kubernetes/pkg/serviceaccount"
)

const (
	controllersUser = "system:kube-controller-manager"
	workers         = 4
	// How soon the garbage collector learns of a new CRD. Stock Kubernetes takes 30 s.
	discoveryPeriod = 2 * time.Second
)

// controllerSet is the part of kube-controller-manager that the sandbox runs.
type controllerSet struct {
	config *rest.Config
	// rootCA is what pods get to trust the API server.
	rootCA   []byte
	client   kubernetes.Interface
	metadata metadata.Interface
	mapper   *restmapper.DeferredDiscoveryRESTMapper
	shared   informers.SharedInformerFactory

	loops []func(ctx context.Context, workers int)
	errs  []error
}

type controller interface {
	Run(ctx context.Context, workers int)
}

func (c *controllerSet) add(built controller, err error) {
	c.loops = append(c.loops, built.Run)
	c.errs = append(c.errs, err)
}

func (s *Sandbox) startControllers(starting, running context.Context, creds *credentials) error {
	config := s.directConfig(controllersUser)
	config.ContentType = runtime.ContentTypeProtobuf
	config.UserAgent = "kube-controller-manager"
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	if err := bootstrap(starting, client); err != nil {
		return err
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	set := &controllerSet{
		config: config, rootCA: s.admin.CAData, client: warningsOnly{client}, metadata: metadataClient,
		mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery())),
		shared: informers.NewSharedInformerFactory(client, 0),
	}
	if s.nodes, err = newNodes(starting, client, set.shared); err != nil {
		return err
	}
	set.add(s.nodes, nil)
	s.network.services.Store(new(set.shared.Core().V1().Services().Lister()))
	set.addWorkloads(running)
	set.addEndpointControllers(running, &s.endpoints)
	set.addPodWatchers(running)
	set.addNamespaceAndRBACControllers(running)
	set.addSigners(running, creds)
	started := make(chan struct{})
	all := informerfactory.NewInformerFactory(set.shared, metadatainformer.NewSharedInformerFactory(set.metadata, 0))
	set.addGarbageCollector(running, all, started)
	set.errs = append(set.errs, set.addQuotas(running, all, started), set.addTokens(running, creds))
	if err := errors.Join(set.errs...); err != nil {
		return err
	}

	set.shared.Start(running.Done())
	close(started)
	for _, loop := range set.loops {
		go loop(running, workers)
	}
	// Until this account exists, the API server rejects a user's first pod.
	return wait.PollUntilContextCancel(starting, 10*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		_, err := client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err == nil, nil
	})
}

func (c *controllerSet) addWorkloads(ctx context.Context) {
	core, apps := c.shared.Core().V1(), c.shared.Apps().V1()
	c.add(deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), core.Pods(), c.client))
	c.add(replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), core.Pods(), c.client, replicaset.BurstReplicas), nil)
	c.add(statefulset.NewStatefulSetController(
		ctx, core.Pods(), apps.StatefulSets(), core.PersistentVolumeClaims(), apps.ControllerRevisions(), c.client), nil)
	c.add(daemon.NewDaemonSetsController(
		ctx, apps.DaemonSets(), apps.ControllerRevisions(), core.Pods(), core.Nodes(), c.client,
		flowcontrol.NewBackOff(time.Second, time.Minute)))
	c.add(job.NewController(ctx, c.client, core.Pods(), c.shared.Batch().V1().Jobs(), nil, nil))
	c.add(cronjob.NewControllerV2(ctx, c.shared.Batch().V1().Jobs(), c.shared.Batch().V1().CronJobs(), c.client))
	c.add(ttlafterfinished.New(ctx, c.shared.Batch().V1().Jobs(), c.client), nil)
}

func (c *controllerSet) addEndpointControllers(ctx context.Context, gate *endpointGate) {
	const endpointsPerSlice = 100
	config := rest.CopyConfig(c.config)
	config.Transport = gatedTransport{config.Transport, gate, ctx.Done()}
	gated, err := kubernetes.NewForConfig(config)
	if err != nil {
		c.errs = append(c.errs, err)
		return
	}
	core, client := c.shared.Core().V1(), warningsOnly{gated}
	c.add(endpoint.NewEndpointController(ctx, core.Pods(), core.Services(), core.Endpoints(), client, 0), nil)
	c.add(endpointslice.NewController(
		ctx, core.Pods(), core.Services(), core.Nodes(), c.shared.Discovery().V1().EndpointSlices(), endpointsPerSlice, client, 0), nil)
}

func (c *controllerSet) addPodWatchers(ctx context.Context) {
	core, apps := c.shared.Core().V1(), c.shared.Apps().V1()
	c.add(pvcprotection.NewPVCProtectionController(klog.FromContext(ctx), core.PersistentVolumeClaims(), core.Pods(), c.client))

	scales, err := scale.NewForConfig(
		rest.CopyConfig(c.config), c.mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(c.client.Discovery()))
	pdbController := disruption.NewDisruptionController(
		ctx, core.Pods(), c.shared.Policy().V1().PodDisruptionBudgets(), core.ReplicationControllers(),
		apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), c.client, c.mapper, scales, c.client.Discovery())
	c.add(pdbController, err)
}

func (c *controllerSet) addNamespaceAndRBACControllers(ctx context.Context) {
	core := c.shared.Core().V1()
	c.add(namespace.NewNamespaceController(
		ctx, c.client, c.metadata, c.client.Discovery().ServerPreferredNamespacedResources, core.Namespaces(),
		5*time.Minute, corev1.FinalizerKubernetes), nil)
	c.add(serviceaccount.NewServiceAccountsController(
		klog.FromContext(ctx), core.ServiceAccounts(), core.Namespaces(), c.client,
		serviceaccount.DefaultServiceAccountsControllerOptions()))
	c.add(rootcacertpublisher.NewPublisher(core.ConfigMaps(), core.Namespaces(), c.client, c.rootCA))
	c.add(clusterroleaggregation.NewClusterRoleAggregation(c.shared.Rbac().V1().ClusterRoles(), c.client.RbacV1()), nil)
}

func (c *controllerSet) addGarbageCollector(ctx context.Context, all informerfactory.InformerFactory, informersStarted <-chan struct{}) {
	collector, err := garbagecollector.NewGarbageCollector(
		ctx, c.client, c.metadata, c.mapper, garbagecollector.DefaultIgnoredResources(), all, informersStarted)
	c.errs = append(c.errs, err)
	c.loops = append(c.loops, func(ctx context.Context, workers int) {
		go collector.Sync(ctx, c.client.Discovery(), discoveryPeriod)
		collector.Run(ctx, workers, 30*time.Second)
	})
}

func (c *controllerSet) addQuotas(ctx context.Context, all informerfactory.InformerFactory, informersStarted <-chan struct{}) error {
	listers := generic.ListerFuncForResourceFunc(c.shared.ForResource)
	configuration, err := quotainstall.NewQuotaConfigurationForControllers(listers, c.shared)
	if err != nil {
		return err
	}
	discover := c.client.Discovery().ServerPreferredNamespacedResources
	quotas, err := resourcequota.NewController(ctx, &resourcequota.ControllerOptions{
		QuotaClient: c.client.CoreV1(), ResourceQuotaInformer: c.shared.Core().V1().ResourceQuotas(),
		ResyncPeriod: func() time.Duration { return 5 * time.Minute }, ReplenishmentResyncPeriod: func() time.Duration { return 0 },
		InformerFactory: all, InformersStarted: informersStarted, DiscoveryFunc: discover,
		IgnoredResourcesFunc: configuration.IgnoredResources, Registry: generic.NewRegistry(configuration.Evaluators()),
		UpdateFilter: quotainstall.DefaultUpdateFilter(),
	})
	c.loops = append(c.loops, func(ctx context.Context, workers int) {
		go quotas.Sync(ctx, discover, 30*time.Second)
		quotas.Run(ctx, workers)
	})
	return err
}

// addTokens adds the controller that fills the Secrets of the type kubernetes.io/service-account-token.
func (c *controllerSet) addTokens(ctx context.Context, creds *credentials) error {
	key, err := keyutil.PrivateKeyFromFile(creds.tokenSignFile)
	if err != nil {
		return err
	}
	generator, err := tokens.JWTTokenGenerator(tokens.LegacyIssuer, key)
	if err != nil {
		return err
	}
	core, options := c.shared.Core().V1(), serviceaccount.TokensControllerOptions{TokenGenerator: generator, RootCA: c.rootCA}
	c.add(serviceaccount.NewTokensController(klog.FromContext(ctx), core.ServiceAccounts(), core.Secrets(), c.client, options))
	return nil
}

// addSigners adds the controllers that sign an approved CertificateSigningRequest, for each of Kubernetes' own signers.
func (c *controllerSet) addSigners(ctx context.Context, creds *credentials) {
	const lifetime = 365 * 24 * time.Hour
	requests := c.shared.Certificates().V1().CertificateSigningRequests()
	for _, name := range []string{
		certificatesv1.KubeletServingSignerName, certificatesv1.KubeAPIServerClientSignerName,
		certificatesv1.KubeAPIServerClientKubeletSignerName,
	} {
		c.add(signer.NewCSRSigningController(ctx, "csrsigning-"+name, name, c.client, requests, creds.caFile, creds.caKeyFile, lifetime))
	}
}

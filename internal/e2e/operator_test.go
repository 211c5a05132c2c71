//go:build linux

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"runtime/debug"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// runOperator is a small, real controller for Widgets. The test
// case that it is started for supplies the reconcile function.
func runOperator(args []string) error {
	group, c := args[0], caseNamed(args[1])
	config := must(rest.InClusterConfig())
	config.QPS = -1
	client := dynamic.NewForConfigOrDie(config)
	if len(args) > 2 {
		c.reconcile = map[string]func(*reconciliation){"beside": c.beside, "previous": c.previous}[args[2]]
	}
	namespace, _, _ := strings.Cut(group, ".")
	if c.start != nil {
		c.start(&reconciliation{
			client: client, Unstructured: &unstructured.Unstructured{Object: fields{"metadata": fields{"namespace": namespace}}},
		})
	}
	var configMaps cache.Store
	if c.cacheLabels != nil {
		narrow := func(options *metav1.ListOptions) { options.LabelSelector = labels.Set(c.cacheLabels).String() }
		informer := dynamicinformer.NewFilteredDynamicInformer(client,
			schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, "", 0, nil, narrow).Informer()
		go informer.Run(nil)
		cache.WaitForCacheSync(nil, informer.HasSynced)
		configMaps = informer.GetStore()
	}
	widgets := schema.GroupVersionResource{Group: group, Version: "v1", Resource: "widgets"}
	var narrow dynamicinformer.TweakListOptionsFunc
	if c.builtIn { // the other cases' Services are not for this operator
		widgets = schema.GroupVersionResource{Version: "v1", Resource: "services"}
		narrow = func(o *metav1.ListOptions) { o.FieldSelector = "metadata.name=exposed" }
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(client, widgets,
		map[bool]string{true: namespace}[c.ownNamespace], 0, nil, narrow).Informer()
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	enqueue := func(object any) { queue.Add(must(cache.MetaNamespaceKeyFunc(object))) }
	must(informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: enqueue,
		UpdateFunc: func(before, after any) {
			if !c.generationFilter || before.(metav1.Object).GetGeneration() != after.(metav1.Object).GetGeneration() {
				enqueue(after)
			}
		},
	}))
	go informer.Run(nil)
	for _, resource := range c.watches {
		store := watchFor(client, resource, func(namespace string) {
			for _, key := range informer.GetStore().ListKeys() {
				if strings.HasPrefix(key, namespace+"/") {
					queue.Add(key)
				}
			}
		})
		if resource == "configmaps" {
			configMaps = store
		}
	}

	for {
		key, _ := queue.Get()
		if object, exists, _ := informer.GetStore().GetByKey(key); exists {
			if (&reconciliation{
				client: client, cache: configMaps, Unstructured: object.(*unstructured.Unstructured).DeepCopy(),
			}).run(c.reconcile) {
				queue.Forget(key)
			} else {
				queue.AddRateLimited(key)
			}
			if c.period > 0 {
				queue.AddAfter(key, c.period)
			}
		}
		queue.Done(key)
	}
}

// watchFor calls changed with the namespace of every event, and returns the cache once it is filled.
func watchFor(client dynamic.Interface, resource string, changed func(namespace string)) cache.Store {
	watched := schema.ParseGroupResource(resource).WithVersion("v1")
	informer := dynamicinformer.NewFilteredDynamicInformer(client, watched, "", 0, nil, nil).Informer()
	notify := func(o any) { changed(must(cache.DeletionHandlingObjectToName(o)).Namespace) }
	must(informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: notify, UpdateFunc: func(_, o any) { notify(o) }, DeleteFunc: notify,
	}))
	go informer.Run(nil)
	cache.WaitForCacheSync(nil, informer.HasSynced)
	return informer.GetStore()
}

// reconciliation is one reconcile of one Widget. Its methods end the reconcile on an error.
type reconciliation struct {
	*unstructured.Unstructured
	client dynamic.Interface
	cache  cache.Store
}

type reconcileError struct{ error }

// run logs in the way that controller-runtime does.
func (p *reconciliation) run(reconcile func(*reconciliation)) (succeeded bool) {
	defer func() {
		switch problem := recover().(type) {
		case nil:
			succeeded = true
		case reconcileError:
			fmt.Printf("ERROR\tReconciler error\t{\"namespace\": %q, \"error\": %q}\n", p.GetNamespace(), problem.Error())
		default:
			const line = "ERROR\tObserved a panic\t{\"namespace\": %q, \"panic\": %q, \"stacktrace\": %q}\n"
			fmt.Printf(line, p.GetNamespace(), fmt.Sprint(problem), debug.Stack())
		}
	}()
	reconcile(p)
	return
}

func (p *reconciliation) check(err error) {
	if err != nil {
		panic(reconcileError{err})
	}
}

type (
	object = *unstructured.Unstructured
	fields = map[string]any
	set    = map[string]string
)

func union(sets ...set) set {
	all := set{}
	for _, s := range sets {
		maps.Copy(all, s)
	}
	return all
}

var identity = set{"app": "widget"}

func (p *reconciliation) labels() set { return union(p.GetLabels(), identity) }

func (p *reconciliation) spec(path string) set {
	entries, _, _ := unstructured.NestedStringMap(p.Object, strings.Split("spec."+path, ".")...)
	return union(entries)
}

func (p *reconciliation) age() time.Duration { return time.Since(p.GetCreationTimestamp().Time) }

func (p *reconciliation) child(apiVersion, kind, name string, content fields) object {
	child := &unstructured.Unstructured{}
	content["apiVersion"], content["kind"] = apiVersion, kind
	p.check(child.UnmarshalJSON(must(json.Marshal(content))))
	child.SetName(name)
	child.SetOwnerReferences([]metav1.OwnerReference{
		{APIVersion: p.GetAPIVersion(), Kind: p.GetKind(), Name: p.GetName(), UID: p.GetUID()},
	})
	return child
}

func (p *reconciliation) service(selector set) object {
	return p.child("v1", "Service", "web", fields{"spec": fields{"selector": selector, "ports": []fields{{"port": 80}}}})
}

func (p *reconciliation) configMap(name string, data set) object {
	return p.child("v1", "ConfigMap", name, fields{"data": data})
}

func (p *reconciliation) workload(kind string, selector, podLabels set) object {
	return p.child("apps/v1", kind, "web", fields{"spec": fields{
		"replicas": 2,
		"selector": fields{"matchLabels": selector},
		"template": fields{
			"metadata": fields{"labels": podLabels, "annotations": p.spec("podAnnotations")},
			"spec":     fields{"nodeSelector": p.spec("nodeSelector"), "containers": []fields{{"name": "main", "image": "none"}}},
		},
	}})
}

func (p *reconciliation) deployment(podLabels set) object {
	return p.workload("Deployment", identity, podLabels)
}

func with(o object, path string, value any) object {
	var plain any
	if err := json.Unmarshal(must(json.Marshal(value)), &plain); err != nil {
		panic(err)
	}
	if err := unstructured.SetNestedField(o.Object, plain, strings.Split(path, ".")...); err != nil {
		panic(err)
	}
	return o
}

func read(o object, path string) set {
	entries, _, _ := unstructured.NestedStringMap(o.Object, strings.Split(path, ".")...)
	return union(entries)
}

func (p *reconciliation) objects(like object) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(like.GroupVersionKind())
	return p.client.Resource(resource).Namespace(cmp.Or(like.GetNamespace(), p.GetNamespace()))
}

// stored returns the object as it is now, or nil.
func (p *reconciliation) stored(like object) object {
	o, err := p.objects(like).Get(context.Background(), like.GetName(), get)
	if apierrors.IsNotFound(err) {
		return nil
	}
	p.check(err)
	return o
}

// cached is like stored, but reads a ConfigMap from a cache that selects on labels.
func (p *reconciliation) cached(like object) object {
	o, _, _ := p.cache.GetByKey(p.GetNamespace() + "/" + like.GetName())
	found, _ := o.(object)
	return found
}

func (p *reconciliation) tryApply(o object) error {
	_, err := p.objects(o).Apply(context.Background(), o.GetName(), o, metav1.ApplyOptions{FieldManager: "widgets", Force: true})
	return err
}

func (p *reconciliation) apply(objects ...object) {
	for _, o := range objects {
		p.check(p.tryApply(o))
	}
}

func (p *reconciliation) createOnly(o object) {
	if _, err := p.objects(o).Create(context.Background(), o, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		p.check(err)
	}
}

func (p *reconciliation) remove(o object) {
	if err := p.objects(o).Delete(context.Background(), o.GetName(), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		p.check(err)
	}
}

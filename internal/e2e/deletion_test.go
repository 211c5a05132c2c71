//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

var deletion = []evidence.Scenario{"deletion"}

const loginSecret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: open-sesame}}"

// withFinalizer adds a finalizer before it creates anything, and removes the finalizer once cleanUp has returned.
func withFinalizer(create, cleanUp func(*reconciliation)) func(*reconciliation) {
	return func(p *reconciliation) {
		switch {
		case p.GetDeletionTimestamp() == nil && p.GetFinalizers() == nil:
			p.setFinalizers("example.com/clean-up")
		case p.GetDeletionTimestamp() == nil:
			create(p)
		default:
			cleanUp(p)
			p.setFinalizers()
		}
	}
}

func createConfig(p *reconciliation) { p.apply(p.settings(p.labels())) }

func unowned(o object) object {
	o.SetOwnerReferences(nil)
	return o
}

// roles returns a client and the Widget's ClusterRole. Garbage
// collection does not delete a ClusterRole with a namespaced owner.
func (p *reconciliation) roles() (dynamic.ResourceInterface, object) {
	role := p.child("rbac.authorization.k8s.io/v1", "ClusterRole", p.GetNamespace()+"-"+p.GetName(), fields{})
	return p.client.Resource(rbacv1.SchemeGroupVersion.WithResource("clusterroles")), role
}

func createRole(p *reconciliation) {
	roles, role := p.roles()
	_, err := roles.Apply(context.Background(), role.GetName(), role, metav1.ApplyOptions{FieldManager: "widgets"})
	p.check(err)
}

func deleteRole(p *reconciliation) {
	roles, role := p.roles()
	if err := roles.Delete(context.Background(), role.GetName(), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		p.check(err)
	}
}

var deletionCases = []operatorCase{
	{
		name: "cleans up in a finalizer that takes its time", only: deletion, companions: loginSecret, period: 500 * time.Millisecond,
		reconcile: withFinalizer(func(p *reconciliation) { createRole(p); createConfig(p) }, func(p *reconciliation) {
			if deleteRole(p); time.Since(p.GetDeletionTimestamp().Time) < 2*time.Second {
				p.check(errors.New("the clean-up is not done yet"))
			}
		}),
		silent: []string{"stuck-deletion", "leaked-child"},
	},
	{
		name: "needs a Secret to clean up", only: deletion, companions: loginSecret, retryPeriod: 2 * time.Second,
		reconcile: withFinalizer(createConfig, func(p *reconciliation) {
			if p.stored(p.child("v1", "Secret", "login", fields{})) == nil {
				p.check(errors.New("the login is missing"))
			}
		}),
		want: []string{"error stuck-deletion Widget one metadata.finalizers"}, silent: []string{"leaked-child"},
		says: []string{"deleted it after the sample's other objects", "the finalizer example.com/clean-up", `logs: "the login is missing"`},
	},
	{
		name: "needs a child to clean up", only: deletion, retryPeriod: 2 * time.Second,
		reconcile: withFinalizer(createConfig, func(p *reconciliation) {
			if createConfig(p); p.stored(p.settings(nil)) == nil {
				p.check(errors.New("the settings are missing"))
			}
		}),
		want: []string{"error stuck-deletion Widget one metadata.finalizers"}, says: []string{"deleted it with its namespace"},
	},
	{
		name: "waits in its finalizer for the pods of all instances", only: deletion, retryPeriod: 2 * time.Second,
		reconcile: withFinalizer(func(p *reconciliation) {
			name, _, _ := strings.Cut(p.GetAPIVersion(), ".")
			p.apply(p.deployment(union(p.labels(), set{"of": name})))
		}, func(p *reconciliation) {
			name, _, _ := strings.Cut(p.GetAPIVersion(), ".")
			pods := p.client.Resource(corev1.SchemeGroupVersion.WithResource("pods"))
			for range 120 {
				if len(must(pods.List(context.Background(), metav1.ListOptions{LabelSelector: "of=" + name})).Items) > 0 {
					time.Sleep(time.Second)
				}
			}
		}),
		want: []string{"error stuck-deletion Widget one metadata.finalizers"}, silent: []string{"stale-field"},
		says: []string{"Created Widget one, and deleted it."}, hides: []string{"stopped working"},
	},
	{
		name: "waits in its finalizer for its database", only: deletion,
		reconcile: withFinalizer(createConfig, func(p *reconciliation) {
			p.check(fmt.Errorf("dial tcp db.%s.svc:5432: connection refused", p.GetNamespace()))
		}),
		says: []string{"its finalizer may be waiting for an application that does not run here"},
	},
	{
		name: "calls a server only in its finalizer", only: deletion, skipsUpdates: true,
		reconcile: withFinalizer(func(p *reconciliation) { p.apply(p.deployment(identity)) }, func(p *reconciliation) {
			p.check(errors.New("rpc error: code = DeadlineExceeded"))
		}),
		says: []string{"its finalizer needs a kind or a server that is not available here"}, noPass: "no case could be judged",
	},
	{
		name: "logs a failed connection to its pod without naming the instance", only: deletion, skipsUpdates: true,
		reconcile: func(p *reconciliation) {
			if p.GetDeletionTimestamp() == nil {
				withFinalizer(func(p *reconciliation) { p.apply(p.deployment(identity)) }, nil)(p)
				return
			}
			pods := p.client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(p.GetNamespace())
			for _, pod := range must(pods.List(context.Background(), metav1.ListOptions{})).Items {
				if address := evidence.NewObject(pod.Object).Text("status", "podIP"); address != "" {
					fmt.Printf("dial tcp %s:5432: connection refused\n", address)
					return
				}
			}
			p.setFinalizers()
		},
		says: []string{"its finalizer may be waiting for an application that does not run here"},
	},
	{
		name: "panics on a deletion, and recovers", only: deletion,
		reconcile: withFinalizer(createConfig, func(p *reconciliation) {
			p.setFinalizers()
			panic("no such entry")
		}),
		want: []string{"error controller-crash Widget one metadata.deletionTimestamp"},
	},
	{
		name: "leaves children behind", only: deletion,
		reconcile: func(p *reconciliation) {
			createRole(p)
			p.apply(p.settings(p.labels()), unowned(p.named(p.deployment(identity))), unowned(p.configMap("for-all", nil)))
		},
		want: []string{
			"error leaked-child Deployment one", "warning leaked-child ClusterRole default-one", "note leaked-child ConfigMap for-all",
		},
		silent: []string{"stuck-deletion"},
	},
	{
		name: "adds its finalizer after the child that needs it", only: deletion,
		reconcile: func(p *reconciliation) {
			if p.GetDeletionTimestamp() == nil {
				createRole(p)
			}
			withFinalizer(createConfig, deleteRole)(p)
		},
		want: []string{"warning leaked-child ClusterRole default-one"}, says: []string{"deleted it in the middle of its install"},
	},
	{
		name: "keeps its data, and the password to it", only: deletion,
		reconcile: func(p *reconciliation) {
			storage := fields{"accessModes": []string{"ReadWriteOnce"}, "resources": fields{"requests": set{"storage": "1Gi"}}}
			p.createOnly(unowned(p.named(p.child("v1", "PersistentVolumeClaim", "", fields{"spec": storage}))))
			p.createOnly(unowned(p.named(p.child("v1", "Secret", "", fields{}))))
			createConfig(p)
		},
		silent: []string{"leaked-child"},
	},
	{
		name: "exits on a deletion", only: deletion, reconcile: withFinalizer(createConfig, func(*reconciliation) { os.Exit(6) }),
		want: []string{"error controller-crash Widget one metadata.deletionTimestamp"},
	},
}

func TestDeletion(t *testing.T) {
	runInParallel(t, deletionCases)
}

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/daytwo-k8s/daytwo/owned"
)

// README.md says what each fault is. Nothing in this file runs unless a fault is switched on.
var (
	switches = map[string]*bool{}

	noChecksum         = fault("no-checksum")
	needsMetricsPort   = fault("needs-metrics-port")
	unwatchedSecret    = fault("unwatched-secret")
	unwatchedService   = fault("unwatched-service")
	finalizerNeedsUser = fault("finalizer-needs-secret")
	noCleanUp          = fault("no-clean-up")
	deletesByPrefix    = fault("deletes-by-prefix")
	passwordInMemory   = fault("password-in-memory")
	passwordNotKept    = fault("password-not-kept")
	deletesWrongVolume = fault("deletes-wrong-volume")
	replicasInTemplate = fault("replicas-in-template")
	alwaysReady        = fault("always-ready")
	generationOnce     = fault("generation-once")
	failureIsFinal     = fault("failure-is-final")
	waitsForRollout    = fault("waits-for-rollout")
	secretsTogether    = fault("secrets-together")
	exitsOnError       = fault("exits-on-error")
	longSuffix         = fault("long-suffix")
	sharedBinding      = fault("shared-binding")
	adoptsAnything     = fault("adopts-anything")
	renamedInAffinity  = fault("renamed-in-affinity")
	timeInStatus       = fault("time-in-status")
)

func fault(name string) *bool {
	switches[name] = new(bool)
	return switches[name]
}

func switchOn(names string) error {
	for name := range strings.SplitSeq(names, ",") {
		if switches[name] == nil {
			return fmt.Errorf("there is no fault %q", name)
		}
		*switches[name] = true
	}
	return nil
}

var passwords = map[client.ObjectKey]string{}

// writeWithFaults writes some children by hand, and returns the rest.
func (r *reconciler) writeWithFaults(ctx context.Context, db *Database, set *appsv1.StatefulSet, all []owned.Child) ([]owned.Child, error) {
	without := func(name string) {
		all = slices.DeleteFunc(all, func(child owned.Child) bool { return child.Object.(client.Object).GetName() == name })
	}
	if key := client.ObjectKeyFromObject(db); *passwordInMemory {
		if passwords[key] == "" {
			passwords[key] = rand.Text()
		}
		all[0].Object.(*corev1.Secret).StringData, all[0].Generate = map[string]string{"password": passwords[key]}, nil
	}
	if *secretsTogether {
		without(db.Name + "-replication")
		if err := r.createSecretsTogether(ctx, db); err != nil {
			return nil, err
		}
	}
	if *sharedBinding {
		without(binding(db).Name)
		shared := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "database:" + db.Name}}
		_, err := controllerutil.CreateOrPatch(ctx, r.Client, shared, func() error {
			shared.RoleRef, shared.Subjects = binding(db).RoleRef, binding(db).Subjects
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if *deletesWrongVolume && set.Status.Replicas > db.Spec.Replicas {
		last := &corev1.PersistentVolumeClaim{ObjectMeta: named(db, "")}
		last.Name = fmt.Sprintf("data-%s-%d", set.Name, db.Spec.Replicas-1)
		return all, client.IgnoreNotFound(r.Delete(ctx, last))
	}
	return all, nil
}

// createSecretsTogether takes the first Secret as proof that the second exists.
func (r *reconciler) createSecretsTogether(ctx context.Context, db *Database) error {
	first := &corev1.Secret{ObjectMeta: named(db, "-cluster-id")}
	if err := r.uncached.Get(ctx, client.ObjectKeyFromObject(first), first); !apierrors.IsNotFound(err) {
		return err
	}
	for _, suffix := range []string{"-cluster-id", "-replication"} {
		secret := &corev1.Secret{ObjectMeta: named(db, suffix), StringData: map[string]string{"password": rand.Text()}}
		if err := r.Create(ctx, secret); err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciler) finalizeWithFaults(ctx context.Context, db *Database) error {
	if *finalizerNeedsUser {
		if _, err := r.usersOf(ctx, db); err != nil {
			return err
		}
	}
	if *deletesByPrefix {
		var all corev1.ConfigMapList
		if err := r.List(ctx, &all, client.InNamespace(db.Namespace)); err != nil {
			return err
		}
		for _, configMap := range all.Items {
			if strings.HasPrefix(configMap.Name, db.Name+"-") {
				if err := r.Delete(ctx, &configMap); client.IgnoreNotFound(err) != nil {
					return err
				}
			}
		}
	}
	if before := deepCopy(db); *noCleanUp && controllerutil.RemoveFinalizer(db, owned.Finalizer) {
		return client.IgnoreNotFound(r.Patch(ctx, db, client.MergeFrom(before)))
	}
	return nil
}

func exitIfFatal(err error) {
	if *exitsOnError && apierrors.IsInternalError(err) {
		log.Fatal(err)
	}
}

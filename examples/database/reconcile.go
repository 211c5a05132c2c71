package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo-k8s/daytwo/owned"
)

type reconciler struct {
	client.Client
	uncached client.Reader
	keeper   *owned.Keeper
}

// Reconcile writes the children, and then reports on them.
func (r *reconciler) Reconcile(ctx context.Context, db *Database) (ctrl.Result, error) {
	if db.DeletionTimestamp != nil {
		if err := r.finalizeWithFaults(ctx, db); err != nil {
			return ctrl.Result{}, err
		}
		return r.keeper.Sync(ctx, db)
	}
	if db.Spec.Paused {
		return ctrl.Result{}, nil
	}
	set := &appsv1.StatefulSet{ObjectMeta: statefulSet(db).ObjectMeta}
	if err := r.Get(ctx, client.ObjectKeyFromObject(set), set); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	result, problem := r.writeChildren(ctx, db, set)
	err := r.writeStatus(ctx, db, set, problem)
	if errors.Is(problem, errNoUsers) { // the watch on Secrets starts the next reconcile
		problem = nil
	}
	exitIfFatal(errors.Join(problem, err))
	if problem != nil || err != nil {
		return ctrl.Result{}, errors.Join(problem, err)
	}
	return result, nil
}

var errNoUsers = errors.New("the Secret that spec.usersSecret names does not exist")

func (r *reconciler) usersOf(ctx context.Context, db *Database) (map[string][]byte, error) {
	if db.Spec.UsersSecret == "" {
		return nil, nil
	}
	var secret corev1.Secret
	err := r.Get(ctx, client.ObjectKey{Namespace: db.Namespace, Name: db.Spec.UsersSecret}, &secret)
	if apierrors.IsNotFound(err) {
		return nil, errNoUsers
	}
	return secret.Data, err
}

func (r *reconciler) writeChildren(ctx context.Context, db *Database, set *appsv1.StatefulSet) (ctrl.Result, error) {
	users, err := r.usersOf(ctx, db)
	if err != nil || *waitsForRollout && set.Status.CurrentRevision != set.Status.UpdateRevision {
		return ctrl.Result{}, err
	}
	wanted, err := r.writeWithFaults(ctx, db, set, children(db, users))
	if err != nil {
		return ctrl.Result{}, err
	}
	return r.keeper.Sync(ctx, db, wanted...)
}

func (r *reconciler) writeStatus(ctx context.Context, db *Database, set *appsv1.StatefulSet, problem error) error {
	before := deepCopy(db)
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: "PodsNotReady"}
	ready.Message = fmt.Sprintf("%d of %d pods are ready", set.Status.ReadyReplicas, db.Spec.Replicas)
	was := meta.FindStatusCondition(db.Status.Conditions, ready.Type)
	switch {
	case problem != nil:
		ready.Reason, ready.Message = "ReconcileFailed", problem.Error()
	case *failureIsFinal && was != nil && (was.Reason == "Outage" || was.Status == metav1.ConditionTrue && set.Status.Replicas > 0 &&
		set.Status.ReadyReplicas == 0 && set.Status.CurrentRevision == set.Status.UpdateRevision):
		ready.Reason = "Outage"
	case set.Status.ReadyReplicas >= db.Spec.Replicas || *alwaysReady:
		ready.Status, ready.Reason = metav1.ConditionTrue, "PodsReady"
	}
	meta.SetStatusCondition(&db.Status.Conditions, ready)
	if db.Status.ObservedGeneration == 0 || !*generationOnce {
		db.Status.ObservedGeneration = db.Generation
	}
	if *timeInStatus {
		db.Status.LastReconcile = time.Now().Format(time.RFC3339Nano)
	}
	if equality.Semantic.DeepEqual(before.Status, db.Status) {
		return nil
	}
	return client.IgnoreNotFound(r.Status().Patch(ctx, db, client.MergeFrom(before)))
}

package sandbox

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

const (
	provisioner = "sandbox.daytwo.invalid"
	// Finds the volumes of a claim that is gone.
	claimNamespaceLabel = provisioner + "/claim-namespace"
)

func (n *nodes) createStorageClass(ctx context.Context) error {
	_, err := n.client.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta:           metav1.ObjectMeta{Name: "standard", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
		Provisioner:          provisioner,
		AllowVolumeExpansion: new(true),
	}, metav1.CreateOptions{})
	return err
}

// syncClaim binds every claim, whatever its class, and grows it on request.
func (n *nodes) syncClaim(ctx context.Context, name cache.ObjectName) error {
	claim, err := n.core.PersistentVolumeClaims().Lister().PersistentVolumeClaims(name.Namespace).Get(name.Name)
	if apierrors.IsNotFound(err) {
		return n.deleteVolumes(ctx, name)
	}
	if err != nil || claim.DeletionTimestamp != nil {
		return err
	}
	claims := n.client.CoreV1().PersistentVolumeClaims(claim.Namespace)
	size := *claim.Spec.Resources.Requests.Storage()
	claim = claim.DeepCopy()
	switch {
	case claim.Spec.VolumeName == "":
		claim.Spec.VolumeName = "pvc-" + string(claim.UID)
		if err := n.createVolume(ctx, claim); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		_, err = claims.Update(ctx, claim, metav1.UpdateOptions{})
	case claim.Status.Phase != corev1.ClaimBound || !size.Equal(*claim.Status.Capacity.Storage()):
		claim.Status.Phase, claim.Status.AccessModes = corev1.ClaimBound, claim.Spec.AccessModes
		claim.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: size}
		_, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	}
	return err
}

func (n *nodes) createVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volumes := n.client.CoreV1().PersistentVolumes()
	volume, err := volumes.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName, Labels: map[string]string{claimNamespaceLabel: claim.Namespace}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              ptr.Deref(claim.Spec.StorageClassName, ""),
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: provisioner, VolumeHandle: string(claim.UID)}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	volume.Status.Phase = corev1.VolumeBound
	_, err = volumes.UpdateStatus(ctx, volume, metav1.UpdateOptions{})
	return err
}

func (n *nodes) deleteVolumes(ctx context.Context, claim cache.ObjectName) error {
	volumes := n.client.CoreV1().PersistentVolumes()
	list, err := volumes.List(ctx, metav1.ListOptions{LabelSelector: claimNamespaceLabel + "=" + claim.Namespace})
	if err != nil {
		return err
	}
	for _, volume := range list.Items {
		if ref := volume.Spec.ClaimRef; ref == nil || ref.Name != claim.Name || volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
			continue
		}
		// Admission adds a finalizer whose controller the sandbox does not run.
		if _, err := volumes.Patch(ctx, volume.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}); err != nil {
			return err
		}
		if err := ignoreNotFound(volumes.Delete(ctx, volume.Name, metav1.DeleteOptions{})); err != nil {
			return err
		}
	}
	return nil
}

func (n *nodes) syncLoadBalancer(ctx context.Context, name cache.ObjectName) error {
	service, err := n.core.Services().Lister().Services(name.Namespace).Get(name.Name)
	if err != nil || service.Spec.Type != corev1.ServiceTypeLoadBalancer || len(service.Status.LoadBalancer.Ingress) > 0 {
		return ignoreNotFound(err)
	}
	service = service.DeepCopy()
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: n.balancerAddresses.next()}}
	_, err = n.client.CoreV1().Services(service.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
	return err
}

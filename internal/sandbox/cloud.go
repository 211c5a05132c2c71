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
	defaultClass = "standard"
	provisioner  = "sandbox.daytwo.invalid"
	// pvcNamespaceLabel is used to find the volumes of a deleted PersistentVolumeClaim.
	pvcNamespaceLabel = provisioner + "/claim-namespace"
)

func (n *nodes) createStorageClass(ctx context.Context, name string) error {
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner, AllowVolumeExpansion: new(true)}
	if name == defaultClass {
		class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	}
	if _, err := n.client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// syncPVC binds every PersistentVolumeClaim, whatever its storage class, and expands it on request.
func (n *nodes) syncPVC(ctx context.Context, name cache.ObjectName) error {
	pvc, err := n.core.PersistentVolumeClaims().Lister().PersistentVolumeClaims(name.Namespace).Get(name.Name)
	if apierrors.IsNotFound(err) {
		return n.deleteVolumes(ctx, name)
	}
	if err != nil || pvc.DeletionTimestamp != nil {
		return err
	}
	pvcs := n.client.CoreV1().PersistentVolumeClaims(pvc.Namespace)
	size := *pvc.Spec.Resources.Requests.Storage()
	pvc = pvc.DeepCopy()
	switch {
	case pvc.Spec.VolumeName == "":
		// Admission lets a PVC grow only if its class exists.
		if class := ptr.Deref(pvc.Spec.StorageClassName, ""); class != "" && class != defaultClass {
			if err := n.createStorageClass(ctx, class); err != nil {
				return err
			}
		}
		pvc.Spec.VolumeName = "pvc-" + string(pvc.UID)
		if err := n.createVolume(ctx, pvc); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		_, err = pvcs.Update(ctx, pvc, metav1.UpdateOptions{})
	case pvc.Status.Phase != corev1.ClaimBound || !size.Equal(*pvc.Status.Capacity.Storage()):
		pvc.Status.Phase = corev1.ClaimBound
		pvc.Status.AccessModes = pvc.Spec.AccessModes
		pvc.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: size}
		_, err = pvcs.UpdateStatus(ctx, pvc, metav1.UpdateOptions{})
	}
	return err
}

func (n *nodes) createVolume(ctx context.Context, pvc *corev1.PersistentVolumeClaim) error {
	volumes := n.client.CoreV1().PersistentVolumes()
	volume, err := volumes.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: pvc.Spec.VolumeName, Labels: map[string]string{pvcNamespaceLabel: pvc.Namespace}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *pvc.Spec.Resources.Requests.Storage()},
			AccessModes:                   pvc.Spec.AccessModes,
			VolumeMode:                    pvc.Spec.VolumeMode,
			StorageClassName:              ptr.Deref(pvc.Spec.StorageClassName, ""),
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: pvc.Namespace, Name: pvc.Name, UID: pvc.UID,
			},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: provisioner, VolumeHandle: string(pvc.UID)},
			},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	volume.Status.Phase = corev1.VolumeBound
	_, err = volumes.UpdateStatus(ctx, volume, metav1.UpdateOptions{})
	return err
}

func (n *nodes) deleteVolumes(ctx context.Context, pvc cache.ObjectName) error {
	volumes := n.client.CoreV1().PersistentVolumes()
	list, err := volumes.List(ctx, metav1.ListOptions{LabelSelector: pvcNamespaceLabel + "=" + pvc.Namespace})
	if err != nil {
		return err
	}
	for _, volume := range list.Items {
		if ref := volume.Spec.ClaimRef; ref == nil || ref.Name != pvc.Name ||
			volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
			continue
		}
		// Admission adds a finalizer whose controller the sandbox does not run.
		removeFinalizers := []byte(`{"metadata":{"finalizers":null}}`)
		if _, err := volumes.Patch(ctx, volume.Name, types.MergePatchType, removeFinalizers, metav1.PatchOptions{}); err != nil {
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

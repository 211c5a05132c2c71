package update

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	crdinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	podutil "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/apps"
	appsvalidation "k8s.io/kubernetes/pkg/apis/apps/validation"
	"k8s.io/kubernetes/pkg/apis/batch"
	"k8s.io/kubernetes/pkg/apis/certificates"
	certificatesvalidation "k8s.io/kubernetes/pkg/apis/certificates/validation"
	"k8s.io/kubernetes/pkg/apis/core"
	corevalidation "k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/pkg/apis/discovery"
	discoveryvalidation "k8s.io/kubernetes/pkg/apis/discovery/validation"
	"k8s.io/kubernetes/pkg/apis/networking"
	networkingvalidation "k8s.io/kubernetes/pkg/apis/networking/validation"
	"k8s.io/kubernetes/pkg/apis/node"
	nodevalidation "k8s.io/kubernetes/pkg/apis/node/validation"
	"k8s.io/kubernetes/pkg/apis/rbac"
	rbacvalidation "k8s.io/kubernetes/pkg/apis/rbac/validation"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	schedulingvalidation "k8s.io/kubernetes/pkg/apis/scheduling/validation"
	"k8s.io/kubernetes/pkg/apis/storage"
	storagevalidation "k8s.io/kubernetes/pkg/apis/storage/validation"

	// Each of these adds a group's types, defaults and generated validation to legacyscheme.
	_ "k8s.io/kubernetes/pkg/apis/admissionregistration/install"
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install"
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/certificates/install"
	_ "k8s.io/kubernetes/pkg/apis/coordination/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/discovery/install"
	_ "k8s.io/kubernetes/pkg/apis/extensions/install"
	_ "k8s.io/kubernetes/pkg/apis/flowcontrol/install"
	_ "k8s.io/kubernetes/pkg/apis/networking/install"
	_ "k8s.io/kubernetes/pkg/apis/node/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
)

var crdScheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	crdinstall.Install(scheme)
	return scheme
})

// schemeOf returns nil for a kind that is not built in.
func schemeOf(kind schema.GroupVersionKind) *runtime.Scheme {
	scheme := legacyscheme.Scheme
	if kind.Group == apiextensions.GroupName {
		scheme = crdScheme()
	}
	if kind.Version == runtime.APIVersionInternal || !scheme.Recognizes(kind) {
		return nil
	}
	return scheme
}

// validate runs the validation that Kubernetes' authors write by hand, and the rules on updates that they generate from tags.
func (u *update) validate(next, old runtime.Object) field.ErrorList {
	generated := slices.DeleteFunc(u.scheme.ValidateUpdate(context.Background(), nil, next, old), func(problem *field.Error) bool {
		return problem.Origin != "immutable" && problem.Origin != "update"
	})
	return append(u.validateByKind(u.internal(next), u.internal(old)), generated...)
}

// validateByKind has every kind whose handwritten validation compares two versions. It may change both arguments.
func (u *update) validateByKind(next, old runtime.Object) field.ErrorList {
	switch next := next.(type) {
	case *apps.Deployment:
		old := old.(*apps.Deployment)
		return appsvalidation.ValidateDeploymentUpdate(next, old, podOptions(&next.Spec.Template, &old.Spec.Template))
	case *apps.DaemonSet:
		return validateDaemonSet(next, old.(*apps.DaemonSet))
	case *apps.ReplicaSet:
		old := old.(*apps.ReplicaSet)
		return appsvalidation.ValidateReplicaSetUpdate(next, old, podOptions(&next.Spec.Template, &old.Spec.Template))
	case *apps.StatefulSet:
		old := old.(*apps.StatefulSet)
		options := appsvalidation.StatefulSetValidationOptions{AllowInvalidServiceName: true, SkipValidateVolumeClaimTemplates: true}
		return appsvalidation.ValidateStatefulSetUpdate(next, old, options, podOptions(&next.Spec.Template, &old.Spec.Template))
	case *apps.ControllerRevision:
		return appsvalidation.ValidateControllerRevisionUpdate(next, old.(*apps.ControllerRevision))
	case *batch.Job:
		return validateJob(next, old.(*batch.Job))
	case *core.Pod:
		old := old.(*core.Pod)
		options := podutil.GetValidationOptionsFromPodSpecAndMeta(&next.Spec, &old.Spec, &next.ObjectMeta, &old.ObjectMeta)
		return corevalidation.ValidatePodUpdate(next, old, options)
	case *core.Service:
		return u.validateService(next, old.(*core.Service))
	case *core.PersistentVolumeClaim:
		return u.validateClaim(next, old.(*core.PersistentVolumeClaim))
	case *core.PersistentVolume:
		old := old.(*core.PersistentVolume)
		return corevalidation.ValidatePersistentVolumeUpdate(next, old, corevalidation.ValidationOptionsForPersistentVolume(next, old))
	case *core.Secret:
		return corevalidation.ValidateSecretUpdate(next, old.(*core.Secret))
	case *core.ConfigMap:
		return corevalidation.ValidateConfigMapUpdate(next, old.(*core.ConfigMap))
	case *core.ResourceQuota:
		return corevalidation.ValidateResourceQuotaUpdate(next, old.(*core.ResourceQuota))
	case *core.Node:
		return corevalidation.ValidateNodeUpdate(next, old.(*core.Node))
	case *rbac.RoleBinding:
		return rbacvalidation.ValidateRoleBindingUpdate(next, old.(*rbac.RoleBinding))
	case *rbac.ClusterRoleBinding:
		return rbacvalidation.ValidateClusterRoleBindingUpdate(next, old.(*rbac.ClusterRoleBinding))
	case *storage.StorageClass:
		return storagevalidation.ValidateStorageClassUpdate(next, old.(*storage.StorageClass))
	case *storage.CSIDriver:
		return storagevalidation.ValidateCSIDriverUpdate(next, old.(*storage.CSIDriver))
	case *storage.CSINode:
		return storagevalidation.ValidateCSINodeUpdate(next, old.(*storage.CSINode))
	case *storage.CSIStorageCapacity:
		return storagevalidation.ValidateCSIStorageCapacityUpdate(next, old.(*storage.CSIStorageCapacity))
	case *storage.VolumeAttachment:
		return storagevalidation.ValidateVolumeAttachmentUpdate(next, old.(*storage.VolumeAttachment))
	case *storage.VolumeAttributesClass:
		return storagevalidation.ValidateVolumeAttributesClassUpdate(next, old.(*storage.VolumeAttributesClass))
	case *scheduling.PriorityClass:
		return schedulingvalidation.ValidatePriorityClassUpdate(next, old.(*scheduling.PriorityClass))
	case *networking.IngressClass:
		return networkingvalidation.ValidateIngressClassUpdate(next, old.(*networking.IngressClass))
	case *networking.IPAddress:
		return networkingvalidation.ValidateIPAddressUpdate(next, old.(*networking.IPAddress))
	case *networking.ServiceCIDR:
		return networkingvalidation.ValidateServiceCIDRUpdate(next, old.(*networking.ServiceCIDR))
	case *node.RuntimeClass:
		return nodevalidation.ValidateRuntimeClassUpdate(next, old.(*node.RuntimeClass))
	case *discovery.EndpointSlice:
		return discoveryvalidation.ValidateEndpointSliceUpdate(next, old.(*discovery.EndpointSlice))
	case *certificates.ClusterTrustBundle:
		return certificatesvalidation.ValidateClusterTrustBundleUpdate(next, old.(*certificates.ClusterTrustBundle))
	case *apiextensions.CustomResourceDefinition:
		return u.validateCRD(next, old.(*apiextensions.CustomResourceDefinition))
	default:
		return validateWithoutCEL(next, old)
	}
}

var podOptions = podutil.GetValidationOptionsFromPodTemplate

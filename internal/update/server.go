package update

import (
	"cmp"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiequality "k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/pkg/apis/apps"
	appsvalidation "k8s.io/kubernetes/pkg/apis/apps/validation"
	"k8s.io/kubernetes/pkg/apis/batch"
	batchvalidation "k8s.io/kubernetes/pkg/apis/batch/validation"
	"k8s.io/kubernetes/pkg/apis/core"
	corevalidation "k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/pkg/features"
)

// For these kinds, a server or a controller sets fields before validation sees them. Where a manifest leaves such a field
// open and the next version sets it, daytwo assumes that the author has copied the value from the cluster.

func validateDaemonSet(next, old *apps.DaemonSet) field.ErrorList {
	next.Spec.TemplateGeneration = old.Spec.TemplateGeneration
	if !apiequality.Semantic.DeepEqual(next.Spec.Template, old.Spec.Template) {
		next.Spec.TemplateGeneration++
	}
	return appsvalidation.ValidateDaemonSetUpdate(next, old, podOptions(&next.Spec.Template, &old.Spec.Template))
}

func validateJob(next, old *batch.Job) field.ErrorList {
	isSuspended := old.Spec.Suspend != nil && *old.Spec.Suspend && old.Status.Active == 0
	return batchvalidation.ValidateJobUpdate(next, old, batchvalidation.JobValidationOptions{
		PodValidationOptions:             podOptions(&next.Spec.Template, &old.Spec.Template),
		AllowMutableSchedulingDirectives: isSuspended,
		AllowMutablePodResources:         isSuspended && feature.DefaultFeatureGate.Enabled(features.MutablePodResourcesForSuspendedJobs),
	})
}

func (u *update) validateService(next, old *core.Service) field.ErrorList {
	was, is := &old.Spec, &next.Spec
	for _, spec := range []*core.ServiceSpec{was, is} {
		if len(spec.ClusterIPs) > 0 {
			spec.ClusterIP = cmp.Or(spec.ClusterIP, spec.ClusterIPs[0])
		}
	}
	if was.Type == core.ServiceTypeExternalName || is.Type == core.ServiceTypeExternalName {
		return nil // the addresses are allocated or released
	}
	const allocated = "192.0.2.1"
	if was.ClusterIP == "" && is.ClusterIP != core.ClusterIPNone {
		was.ClusterIP = is.ClusterIP
	}
	was.ClusterIP = cmp.Or(was.ClusterIP, allocated)
	is.ClusterIP = cmp.Or(is.ClusterIP, was.ClusterIP)
	was.ClusterIPs, is.ClusterIPs = []string{was.ClusterIP}, []string{is.ClusterIP}
	// Only the first family is immutable.
	if len(was.IPFamilies) == 0 || len(is.IPFamilies) == 0 {
		was.IPFamilies, is.IPFamilies = nil, nil
	} else {
		was.IPFamilies, is.IPFamilies = was.IPFamilies[:1], is.IPFamilies[:1]
	}
	if was.HealthCheckNodePort == 0 || is.HealthCheckNodePort == 0 {
		was.HealthCheckNodePort = is.HealthCheckNodePort
	}
	if u.isLive && is.LoadBalancerClass == nil { // a webhook may have set it
		was.LoadBalancerClass = nil
	}
	return corevalidation.ValidateServiceUpdate(next, old)
}

func (u *update) validateClaim(next, old *core.PersistentVolumeClaim) field.ErrorList {
	if !u.isLive {
		old.Status = core.PersistentVolumeClaimStatus{Phase: core.ClaimBound, Capacity: old.Spec.Resources.Requests.DeepCopy()}
	}
	next.Status = old.Status
	return corevalidation.ValidatePersistentVolumeClaimUpdate(next, old,
		corevalidation.ValidationOptionsForPersistentVolumeClaim(next, old))
}

func (u *update) validateCRD(next, old *apiextensions.CustomResourceDefinition) field.ErrorList {
	if !u.isLive { // defaulting has recorded the storage version
		apiextensions.SetCRDCondition(old, apiextensions.CustomResourceDefinitionCondition{
			Type: apiextensions.Established, Status: apiextensions.ConditionTrue,
		})
	}
	return validateWithoutCEL(next, old)
}

package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/rest"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const cleanupUser = "daytwo-cleanup"

// CleanupConfig is like DirectConfig, but for the cleanup client. Its requests skip admission, because the webhooks of a
// crashed controller would block them.
func (s *Sandbox) CleanupConfig() *rest.Config {
	return s.directConfig(cleanupUser)
}

// ReportSecrets passes every Secret to a redactor from now on, before the API server answers the write. So the redactor
// knows any Secret value that a controller logs, even if the Secret is rejected or soon deleted.
func (s *Sandbox) ReportSecrets(to *evidence.Secrets) { s.secrets.Store(to) }

// admissionChain is the interface that the API server's admission chain implements.
type admissionChain interface {
	admission.MutationInterface
	admission.ValidationInterface
}

// admissionShortcuts skips admission for the cleanup client. It also schedules a pod when the pod is created, which
// saves one write per pod.
type admissionShortcuts struct {
	admissionChain
	sandbox *Sandbox
}

func isCleanupClient(a admission.Attributes) bool {
	return a.GetUserInfo() != nil && a.GetUserInfo().GetName() == cleanupUser
}

func (s admissionShortcuts) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	if secret, isSecret := a.GetObject().(*core.Secret); isSecret && s.sandbox.secrets.Load() != nil {
		for key, value := range secret.Data {
			s.sandbox.secrets.Load().AddStored(key, string(value))
		}
	}
	if isCleanupClient(a) {
		return nil
	}
	if err := s.admissionChain.Admit(ctx, a, o); err != nil {
		return err
	}
	// Only the pods of Kubernetes' own controllers are scheduled here, because an operator may compare its own pods with what it sent.
	pod, isPod := a.GetObject().(*core.Pod)
	if isPod && a.GetOperation() == admission.Create && a.GetUserInfo().GetName() == controllersUser && fitsAnyNode(&pod.Spec) {
		zone := zones[spread(cmp.Or(pod.Name, rand.Text()))%len(zones)]
		pod.Spec.NodeName = nodeName(zone)
		pod.Labels = labels.Merge(pod.Labels, topology(zone)) // a Binding would add these labels
	}
	return nil
}

func fitsAnyNode(pod *core.PodSpec) bool {
	return pod.NodeName == "" && len(pod.NodeSelector) == 0 && len(pod.SchedulingGates) == 0 &&
		(pod.Affinity == nil || pod.Affinity.NodeAffinity == nil)
}

func (s admissionShortcuts) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	if isCleanupClient(a) {
		return nil
	}
	if err := s.admissionChain.Validate(ctx, a, o); err != nil {
		return err
	}
	return s.sandbox.faults.admit(ctx, a)
}

package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

const janitorUser = "daytwo-janitor"

// CleanupConfig is Config for cleaning up. No admission applies to it, since a
// controller that has crashed takes its webhooks with it.
func (s *Sandbox) CleanupConfig() *rest.Config {
	config := s.Config()
	config.Impersonate = rest.ImpersonationConfig{UserName: janitorUser, Groups: []string{user.SystemPrivilegedGroup}}
	return config
}

// ReportSecrets tells a redactor of every Secret from now on, before its write is answered. So
// whatever a controller logs of a Secret is known, even if the Secret is refused or soon deleted.
func (s *Sandbox) ReportSecrets(to *evidence.Secrets) { s.secrets.Store(to) }

// admissionChain is what the API server's admission is.
type admissionChain interface {
	admission.MutationInterface
	admission.ValidationInterface
}

// shortCuts spares the janitor, and schedules a pod as it is made, which saves a write for each.
type shortCuts struct {
	admissionChain
	sandbox *Sandbox
}

func isJanitor(a admission.Attributes) bool {
	return a.GetUserInfo() != nil && a.GetUserInfo().GetName() == janitorUser
}

func (s shortCuts) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	if secret, isSecret := a.GetObject().(*core.Secret); isSecret && s.sandbox.secrets.Load() != nil {
		for key, value := range secret.Data {
			s.sandbox.secrets.Load().AddStored(key, string(value))
		}
	}
	if isJanitor(a) {
		return nil
	}
	if err := s.admissionChain.Admit(ctx, a, o); err != nil {
		return err
	}
	// A controller that makes its own pods may compare them with what it sent.
	if pod, isPod := a.GetObject().(*core.Pod); isPod && a.GetOperation() == admission.Create && a.GetUserInfo().GetName() == adminUser && fitsAnyNode(&pod.Spec) {
		zone := zones[spread(cmp.Or(pod.Name, rand.Text()))%len(zones)]
		pod.Spec.NodeName, pod.Labels = nodeName(zone), labels.Merge(pod.Labels, topology(zone)) // as a binding would
	}
	return nil
}

func fitsAnyNode(pod *core.PodSpec) bool {
	return pod.NodeName == "" && len(pod.NodeSelector) == 0 && len(pod.SchedulingGates) == 0 && (pod.Affinity == nil || pod.Affinity.NodeAffinity == nil)
}

func (s shortCuts) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	if isJanitor(a) {
		return nil
	}
	return s.admissionChain.Validate(ctx, a, o)
}

package selector

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Candidate is a set of labels that a selector could match, now or after a rollout.
type Candidate struct {
	Object *Entry
	Target Target
	Field  string
	At     evidence.Finder
	Labels labels.Set
	// Ports are the containers' or the Service's ports. GainsPorts says that an injector may add more.
	Ports      []Port
	GainsPorts bool

	account string
	runtime runtimeLabels
}

// IsRunning reports whether the candidate is a pod in a cluster, as opposed to a template or a manifest.
func (c *Candidate) IsRunning() bool { return c.Object.Live && c.Object.IsPod() }

// fit says whether labels meet a term. For a pod template, the answer may be unknown until the pods exist.
type fit int

const (
	fails fit = iota
	mayFit
	fits
)

func fitIf(condition bool) fit {
	if condition {
		return fits
	}
	return fails
}

// runtimeLabels maps each label key that Kubernetes adds to a workload's pods to a test of whether a value is possible.
type runtimeLabels map[string]func(workload *Entry, value string) fit

func anyValue(keys ...string) runtimeLabels {
	runtime := runtimeLabels{}
	for _, key := range keys {
		runtime[key] = unknowable
	}
	return runtime
}

func unknowable(*Entry, string) fit { return mayFit }

func isNumber(_ *Entry, value string) fit {
	_, err := strconv.ParseUint(value, 10, 64)
	return fitIf(err == nil)
}

// isNumbered accepts any ordinal, since a workload can be scaled.
func isNumbered(workload *Entry, value string) fit {
	ordinal, named := strings.CutPrefix(value, workload.Ref.Name+"-")
	return min(fitIf(named), isNumber(workload, ordinal))
}

func isJobName(workload *Entry, value string) fit {
	if prefix, generated := strings.CutSuffix(workload.Ref.Name, "*"); generated {
		return fitIf(strings.HasPrefix(value, prefix))
	}
	if workload.Kind == "CronJob.batch" {
		return isNumbered(workload, value)
	}
	return fitIf(value == workload.Ref.Name)
}

var (
	deploymentLabels  = anyValue("pod-template-hash")
	daemonSetLabels   = anyValue("controller-revision-hash", "pod-template-generation")
	cloneSetLabels    = anyValue("controller-revision-hash", "pod-template-hash", "apps.kruise.io/cloneset-instance-id")
	statefulSetLabels = runtimeLabels{
		"statefulset.kubernetes.io/pod-name": isNumbered, "apps.kubernetes.io/pod-index": isNumber, "controller-revision-hash": unknowable,
	}
	jobLabels = runtimeLabels{
		"job-name": isJobName, "batch.kubernetes.io/job-name": isJobName,
		"controller-uid": unknowable, "batch.kubernetes.io/controller-uid": unknowable,
	}
	// ambientKeys may be on any pod: they come from its node, or from a mesh.
	ambientKeys = []string{
		"topology.kubernetes.io/zone", "topology.kubernetes.io/region",
		"service.istio.io/canonical-name", "service.istio.io/canonical-revision", "security.istio.io/tlsMode",
		"topology.istio.io/network", "topology.istio.io/cluster", "topology.istio.io/subzone",
		"linkerd.io/control-plane-ns", "linkerd.io/workload-ns", "linkerd.io/proxy-deployment", "linkerd.io/proxy-statefulset",
		"linkerd.io/proxy-daemonset", "linkerd.io/proxy-replicaset", "linkerd.io/proxy-job", "linkerd.io/proxy-cronjob",
	}
)

// IsAmbient reports whether a pod gets the label from its node or from a mesh.
func IsAmbient(key string) bool { return slices.Contains(ambientKeys, key) }

// meets is apimachinery's matcher, extended to the labels that pods get only when they are created.
func (c *Candidate) meets(term *labels.Requirement) fit {
	test := c.runtime[term.Key()]
	if test == nil && c.Target == Pods && !c.IsRunning() && IsAmbient(term.Key()) {
		return max(fitIf(term.Matches(c.Labels)), mayFit)
	}
	if test == nil || c.Labels.Has(term.Key()) && term.Matches(c.Labels) {
		return fitIf(term.Matches(c.Labels))
	}
	switch term.Operator() {
	case selection.Exists:
		return fits
	case selection.DoesNotExist:
		return fails
	case selection.Equals, selection.In:
		best := fails
		for _, value := range Wanted(term) {
			best = max(best, test(c.Object, value))
		}
		return best
	default:
		return mayFit
	}
}

func (c *Candidate) fit(terms []labels.Requirement) fit {
	worst := fits
	for i := 0; i < len(terms) && worst != fails; i++ {
		worst = min(worst, c.meets(&terms[i]))
	}
	return worst
}

// Fits reports whether a selector is sure to match the candidate's labels.
func (c *Candidate) Fits(selector labels.Selector) bool { return c.fit(TermsOf(selector)) == fits }

// Unmet lists the selector's requirements that the candidate fails.
func (c *Candidate) Unmet(selector labels.Selector) []labels.Requirement {
	return slices.DeleteFunc(slices.Clone(TermsOf(selector)), func(term labels.Requirement) bool { return c.meets(&term) != fails })
}

// GetsAtRuntime reports whether the candidate's pods get the label only when they are created.
func (c *Candidate) GetsAtRuntime(key string) bool { return c.runtime[key] != nil }

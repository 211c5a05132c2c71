package selector

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// podSource is where a kind keeps its pods' labels, and which more they get when they run.
type podSource struct {
	field       string
	runtimeKeys []string
}

const templateLabels = "spec.template.metadata.labels"

var (
	topologyKeys = []string{"topology.kubernetes.io/zone", "topology.kubernetes.io/region"}
	jobKeys      = []string{"job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-completion-index"}

	podSources = map[string]podSource{
		"Pod":                   {"metadata.labels", nil},
		"ReplicationController": {templateLabels, nil},
		"ReplicaSet.apps":       {templateLabels, nil},
		"Deployment.apps":       {templateLabels, []string{"pod-template-hash"}},
		"StatefulSet.apps":      {templateLabels, []string{"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash"}},
		"DaemonSet.apps":        {templateLabels, []string{"controller-revision-hash", "pod-template-generation"}},
		"Job.batch":             {templateLabels, jobKeys},
		"CronJob.batch":         {"spec.jobTemplate." + templateLabels, jobKeys},
	}
)

// Candidate is a set of labels that a selector could match, now or after a rollout.
type Candidate struct {
	Object *evidence.Object
	Field  string
	Labels labels.Set

	runtimeKeys []string
}

// Candidates lists a state's templates and pods, or its Services.
func Candidates(s *evidence.State, target Target) []Candidate {
	var all []Candidate
	for _, o := range s.All() {
		source, makesPods := podSources[o.Ref.GroupKind()]
		switch {
		case o.GetDeletionTimestamp() != nil:
		case target == Services && o.Ref.GroupKind() == "Service":
			all = append(all, Candidate{Object: o, Field: "metadata.labels", Labels: o.GetLabels()})
		case target == Pods && makesPods && !isRevision(o):
			set, _, _ := unstructured.NestedStringMap(o.Object, strings.Split(source.field, ".")...)
			all = append(all, Candidate{Object: o, Field: source.field, Labels: set, runtimeKeys: slices.Concat(source.runtimeKeys, topologyKeys)})
		}
	}
	return all
}

// A Deployment's old ReplicaSets will never make a pod again.
func isRevision(o *evidence.Object) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	return o.Ref.Kind == "ReplicaSet" && owner != nil && owner.Kind == "Deployment"
}

// unmet lists the selector's requirements that the candidate fails.
func (c Candidate) unmet(selector labels.Selector) []labels.Requirement {
	requirements, _ := selector.Requirements()
	return slices.DeleteFunc(slices.Clone(requirements), func(r labels.Requirement) bool {
		return r.Matches(c.Labels) || slices.Contains(c.runtimeKeys, r.Key())
	})
}

// Miss is a selector that matches nothing.
type Miss struct {
	Use
	// Nearest is the candidate that fails the fewest requirements, or nil if there is none.
	Nearest *Candidate
	Unmet   []labels.Requirement
}

// Misses reports whether the selector matches no candidate in the state, and how nearly.
func (u Use) Misses(s *evidence.State) (Miss, bool) {
	miss := Miss{Use: u}
	for _, candidate := range Candidates(s, u.Target) {
		unmet := candidate.unmet(u.Selector)
		if len(unmet) == 0 {
			return Miss{}, false
		}
		// Children come first, so a tie goes to the workload and not to its pods.
		if miss.Nearest == nil || len(unmet) < len(miss.Unmet) {
			miss.Nearest, miss.Unmet = &candidate, unmet
		}
	}
	return miss, true
}

// Matching counts the ready pods, or the Services, that the selector matches now.
func (u Use) Matching(s *evidence.State) int {
	n := 0
	for _, o := range s.All() {
		live := u.Target == Pods && o.IsReadyPod() || u.Target == Services && o.Ref.GroupKind() == "Service"
		if live && u.Selector.Matches(labels.Set(o.GetLabels())) {
			n++
		}
	}
	return n
}

// Misses lists the selectors of a state's children that match nothing.
func Misses(s *evidence.State) []Miss {
	var misses []Miss
	for _, use := range Uses(s) {
		if use.Role == Owns {
			continue
		}
		if miss, dangles := use.Misses(s); dangles {
			misses = append(misses, miss)
		}
	}
	return misses
}

package guard

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// The replicas of a workload are identical in nearly everything that the rules read, so the shared data is stored only
// once.

// perReplicaKeys are the labels in which replicas differ.
var perReplicaKeys = []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation}

// shape is what replicas share.
type shape struct {
	// labels holds alternating keys and values, joined by spaces. A key or value cannot contain a space.
	labels string
	// ports holds the names and numbers of the containers' ports, joined by spaces.
	ports                              string
	ownerVersion, ownerKind, ownerName string
	running, ready                     bool
}

// podFacts is what the guard stores about a pod, apart from its name. own has the values of perReplicaKeys.
type podFacts struct {
	shape unique.Handle[shape]
	own   [3]string
}

// factsOf returns false for a pod that is terminating or has finished, because no selector needs to match such a pod.
func factsOf(pod *corev1.Pod) (podFacts, bool) {
	var facts podFacts
	var words []string
	for _, key := range slices.Sorted(maps.Keys(pod.Labels)) {
		if i := slices.Index(perReplicaKeys, key); i >= 0 {
			facts.own[i] = pod.Labels[key]
		} else {
			words = append(words, key, pod.Labels[key])
		}
	}
	s := shape{labels: strings.Join(words, " "), running: pod.Status.Phase == corev1.PodRunning}
	for _, p := range portsOf(&pod.Spec) {
		s.ports += string(p) + " "
	}
	s.ready = s.running && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		s.ownerVersion, s.ownerKind, s.ownerName = owner.APIVersion, owner.Kind, owner.Name
	}
	facts.shape = unique.Make(s)
	return facts, pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// portsOf lists the ports that a Service can name, which include the ports of sidecars.
func portsOf(spec *corev1.PodSpec) (ports []port) {
	add := func(c *corev1.Container) {
		for _, p := range c.Ports {
			ports = append(ports, portOf(strconv.Itoa(int(p.ContainerPort)), p.Protocol))
			if p.Name != "" {
				ports = append(ports, portOf(p.Name, p.Protocol))
			}
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
	for i := range spec.InitContainers {
		if c := &spec.InitContainers[i]; c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			add(c)
		}
	}
	return ports
}

type label struct{ key, value string }

// group is the pods of one shape in one namespace.
type group struct {
	shape
	shared   labels.Set
	declared []port
	members  map[string][3]string
}

// workload names the pods' owner or, if a Deployment has created that owner, the Deployment.
func (g *group) workload() (kind, name string) {
	deployment, hasHash := strings.CutSuffix(g.ownerName, "-"+g.shared[appsv1.DefaultDeploymentUniqueLabelKey])
	if g.ownerKind == "ReplicaSet" && hasHash {
		return deploymentKind, deployment
	}
	return g.ownerKind, g.ownerName
}

func (g *group) labelsOf(name string) labels.Set {
	set := maps.Clone(g.shared)
	for i, value := range g.members[name] {
		if value != "" {
			set[perReplicaKeys[i]] = value
		}
	}
	return set
}

// matching counts the members that a selector matches.
func (g *group) matching(s labels.Selector) (n int) {
	if !tellsReplicasApart(s) {
		if s.Matches(g.shared) {
			return len(g.members)
		}
		return 0
	}
	for name := range g.members {
		if s.Matches(g.labelsOf(name)) {
			n++
		}
	}
	return n
}

func tellsReplicasApart(s labels.Selector) bool {
	return slices.ContainsFunc(selector.TermsOf(s), func(term labels.Requirement) bool {
		return slices.Contains(perReplicaKeys, term.Key())
	})
}

func (g *group) first() (first string) {
	for name := range g.members {
		if first == "" || name < first {
			first = name
		}
	}
	return first
}

// manifest returns one member as a Pod manifest that the rules can read.
func (g *group) manifest(namespace, name string) map[string]any {
	set := map[string]any{}
	for key, value := range g.labelsOf(name) {
		set[key] = value
	}
	metadata := map[string]any{"namespace": namespace, "name": name, "uid": name, "labels": set}
	if g.ownerName != "" {
		metadata["ownerReferences"] = []any{
			map[string]any{"apiVersion": g.ownerVersion, "kind": g.ownerKind, "name": g.ownerName, "controller": true},
		}
	}
	ready := map[string]any{"type": "Ready", "status": map[bool]string{true: "True", false: "False"}[g.ready]}
	return map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": map[string]any{"conditions": []any{ready}}}
}

// podIndex is the pods of one namespace.
type podIndex struct {
	byName  map[string]unique.Handle[shape]
	groups  map[unique.Handle[shape]]*group
	byLabel map[label]map[*group]struct{}
}

func newPodIndex() *podIndex {
	return &podIndex{
		byName:  map[string]unique.Handle[shape]{},
		groups:  map[unique.Handle[shape]]*group{},
		byLabel: map[label]map[*group]struct{}{},
	}
}

func (x *podIndex) put(name string, facts podFacts) {
	g := x.groups[facts.shape]
	if g == nil {
		g = &group{shape: facts.shape.Value(), shared: labels.Set{}, members: map[string][3]string{}}
		for pair := range slices.Chunk(strings.Split(g.labels, " "), 2) {
			if len(pair) < 2 { // the pod has no labels
				break
			}
			label := label{pair[0], pair[1]}
			g.shared[pair[0]] = pair[1]
			if x.byLabel[label] == nil {
				x.byLabel[label] = map[*group]struct{}{}
			}
			x.byLabel[label][g] = struct{}{}
		}
		for p := range strings.FieldsSeq(g.ports) {
			g.declared = append(g.declared, port(p))
		}
		x.groups[facts.shape] = g
	}
	if old, known := x.byName[name]; known && old != facts.shape {
		x.remove(name)
	}
	x.byName[name] = facts.shape
	g.members[name] = facts.own
}

func (x *podIndex) remove(name string) {
	handle, known := x.byName[name]
	if !known {
		return
	}
	g := x.groups[handle]
	delete(x.byName, name)
	delete(g.members, name)
	if len(g.members) > 0 {
		return
	}
	delete(x.groups, handle)
	for key, value := range g.shared {
		label := label{key, value}
		delete(x.byLabel[label], g)
		if len(x.byLabel[label]) == 0 {
			delete(x.byLabel, label)
		}
	}
}

// candidates yields the groups that match the selector's most selective term, or all groups if no term requires a
// value.
func (x *podIndex) candidates(s labels.Selector) iter.Seq[*group] {
	var rarest []map[*group]struct{}
	fewest := len(x.groups) + 1
	for _, term := range selector.TermsOf(s) {
		values := selector.Wanted(&term)
		if values == nil || slices.Contains(perReplicaKeys, term.Key()) {
			continue
		}
		var sets []map[*group]struct{}
		n := 0
		for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
			set := x.byLabel[label{term.Key(), value}]
			sets = append(sets, set)
			n += len(set)
		}
		if n < fewest {
			rarest, fewest = sets, n
		}
	}
	if rarest == nil {
		return maps.Values(x.groups)
	}
	return func(yield func(*group) bool) {
		for _, set := range rarest {
			for g := range set {
				if !yield(g) {
					return
				}
			}
		}
	}
}

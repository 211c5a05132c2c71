package selector

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// VolumeClaimTemplates is a StatefulSet's immutable list of PersistentVolumeClaim templates.
const VolumeClaimTemplates = "spec.volumeClaimTemplates"

// workload describes a kind that has a selector and a pod template in its spec.
type workload struct {
	// plain says that the selector is a map of labels. optional says that it defaults to the template's labels.
	plain, optional bool
	runtime         runtimeLabels
}

func (w workload) read(r *reading, root node) {
	r.entry.Idle = root.peek("spec", "replicas") == int64(0) || root.peek("status", "desiredNumberScheduled") == int64(0)
	template := r.template(root.get("spec.template"), w.runtime)
	if r.References && !r.isCopy() {
		r.workloadFacts(root)
	}

	at := root.get("spec.selector")
	parse := r.labelSelector
	if w.plain {
		parse = r.plainSelector
	}
	selector := parse(at)
	if version := r.entry.Ref.APIVersion; selector.Empty() && (w.optional || version == "extensions/v1beta1" || version == "apps/v1beta1") {
		return
	}
	use := r.use(at, Owns, selector)
	use.Template = template
	if selector.Empty() {
		use.Void = "a workload must have a selector that is not empty"
	}
}

// template records a pod template, and the rules in it.
func (r *reading) template(at node, runtime runtimeLabels) *Candidate {
	labelsAt := at.get("metadata.labels")
	template := r.offer(&Candidate{Target: Pods, Labels: r.labels(labelsAt), runtime: runtime}, labelsAt)
	r.podSpec(at, template)
	return template
}

func (r *reading) offer(c *Candidate, at node) *Candidate {
	c.Object, c.Field, c.At = r.entry, r.intern(at.field), r.locate(at.path...)
	r.entry.Offers = append(r.entry.Offers, c)
	return c
}

// podSpec reads the spec of a pod or of a template.
func (r *reading) podSpec(at node, pod *Candidate) {
	spec := at.key("spec")
	pod.account = r.intern(cmp.Or(spec.peekText("serviceAccountName"), spec.peekText("serviceAccount"), "default"))
	if r.entry.Batch || r.References && !r.isCopy() {
		r.containerPorts(spec, pod)
	}
	if r.References && !r.isCopy() {
		pod.GainsPorts = pod.GainsPorts || asksForInjection(at.key("metadata"))
		r.podLinks(spec)
		if r.Compared {
			r.mounts(spec)
		}
	} else {
		pod.GainsPorts = true // its ports are not read
	}
	r.placement(spec, pod)
}

func readPod(r *reading, root node) {
	e := r.entry
	if phase := root.peekText("status", "phase"); phase == "Succeeded" || phase == "Failed" {
		return
	}
	e.Live = e.Live || root.peekText("status", "phase") != "" // people take the uid out of a dump
	conditions := root.get("status.conditions").items()
	e.Ready = slices.ContainsFunc(conditions, func(c node) bool { return c.peek("type") == "Ready" && c.peek("status") == "True" })
	e.Batch = e.controller.Kind == "Job.batch"
	pod := r.offer(&Candidate{Target: Pods, Labels: e.Labels}, root.get("metadata.labels"))
	r.podSpec(root, pod)
}

func readStatefulSet(r *reading, root node) {
	workload{runtime: statefulSetLabels}.read(r, root)
	for _, at := range root.all(VolumeClaimTemplates + "[*].metadata.labels") {
		if set := r.labels(at); len(set) > 0 {
			claim := &Candidate{Object: r.entry, Field: at.field, At: r.locate(at.path...), Labels: set}
			r.detail().ClaimTemplates = append(r.detail().ClaimTemplates, claim)
		}
	}
}

func readJob(r *reading, root node) {
	r.jobSpec(root.key("spec"))
	for _, condition := range root.get("status.conditions").items() {
		if kind := condition.peekText("type"); (kind == "Complete" || kind == "Failed") && condition.peek("status") == "True" {
			r.entry.Idle = true
		}
	}
	if root.peek("spec", "ttlSecondsAfterFinished") != nil {
		r.detail().Expires = true
	}
}

func readCronJob(r *reading, root node) { r.jobSpec(root.get("spec.jobTemplate.spec")) }

func (r *reading) jobSpec(spec node) {
	r.entry.Batch = true
	manual := spec.peek("manualSelector") == true
	runtime := runtimeLabels{}
	if !manual {
		maps.Copy(runtime, jobLabels)
	}
	if spec.peekText("completionMode") == "Indexed" {
		runtime["batch.kubernetes.io/job-completion-index"] = isNumber
	}
	template := r.template(spec.key("template"), runtime)
	if at := spec.key("selector"); manual || at.exists() && !r.entry.Live && !r.labelSelector(at).Empty() {
		use := r.use(at, Owns, r.labelSelector(at))
		use.Template = template
		if !at.exists() {
			use.Void = "a Job with manualSelector must have a selector"
		} else if !manual && slices.ContainsFunc(TermsOf(use.Selector), func(t labels.Requirement) bool {
			return jobLabels[t.Key()] == nil
		}) {
			use.Void = "a Job may have a selector of its own only with manualSelector: true"
		}
	}
}

// A Rollout puts these labels on the pods of one revision while it has that role.
var rolloutRoles = []string{"canary.canaryMetadata", "canary.stableMetadata", "blueGreen.activeMetadata", "blueGreen.previewMetadata"}

func readRollout(r *reading, root node) {
	runtime := anyValue("rollouts-pod-template-hash")
	for _, role := range rolloutRoles {
		for key, value := range r.labels(root.get("spec.strategy." + role + ".labels")) {
			earlier := runtime[key]
			runtime[key] = func(e *Entry, text string) fit {
				if earlier != nil && text != value {
					return earlier(e, text)
				}
				return fitIf(text == value)
			}
		}
	}
	borrowed := root.get("spec.workloadRef")
	if !borrowed.exists() {
		workload{runtime: runtime}.read(r, root)
		return
	}
	// The template is in another workload. Until that workload is found, the selector stands in for the pods' labels.
	at := root.get("spec.selector.matchLabels")
	r.offer(&Candidate{Target: Pods, Labels: r.labels(at), runtime: runtime}, at)
	r.detail().workloadRef = borrowed.peekText("name")
}

func (d DeclaredWorkload) read(r *reading, root node) {
	for _, at := range root.all(d.Template) {
		if !at.exists() {
			continue
		}
		template := r.template(at, anyValue(d.RuntimeLabels...))
		if at := root.get(d.Selector); d.Selector != "" && at.exists() {
			r.use(at, Owns, r.eitherSelector(at)).Template = template
		}
	}
}

// borrowedTemplate gives a Rollout the labels of the Deployment that it refers to.
func (inv *Inventory) borrowedTemplate(c *Candidate) *Candidate {
	deployment := inv.Find(Key{"Deployment.apps", c.Object.Namespace, c.Object.workloadRef})
	if deployment == nil || len(deployment.Offers) == 0 {
		return c
	}
	merged := *c
	merged.Labels = labels.Merge(c.Labels, deployment.Offers[0].Labels)
	return &merged
}

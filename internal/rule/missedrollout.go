package rule

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var missedRollout = Rule{
	ID:       "missed-rollout",
	Severity: finding.Error,
	Meaning:  "A ConfigMap or Secret changes, and the pods that read it only at their start are not replaced.",
	Remedy: "Put a checksum of the content in an annotation of the pod template, so that a change replaces the pods. " +
		"With the owned library, set the workload's RollsWithConfig, and pass the ConfigMap or Secret in the same call.",
	whyNotChecked: func(e *facts) string {
		if !slices.ContainsFunc(configChanges(e), func(c configChange) bool { return len(changedKeys(c.Episode)) > 0 }) {
			return "no update changed a ConfigMap or a Secret of the controller"
		}
		return ""
	},
	check: checkMissedRollout,
	notChecked: func(e *facts) (notChecked []finding.NotChecked) {
		for _, c := range configChanges(e) {
			for _, stale := range staleReaders(c.Episode) {
				if mayReload(e.Baseline, c.After) {
					notChecked = append(notChecked, finding.NotChecked{
						Object: stale.reader.Ref, Code: evidence.NeedsApplication, Reason: fmt.Sprintf(
							"%s changes and no pod is replaced, but the controller may pass the change on through the application",
							stale.config),
					})
				}
			}
		}
		return notChecked
	},
	symptoms: func(baseline *evidence.Baseline, h *evidence.History) (symptoms []evidence.Symptom) {
		for _, c := range configChangesIn(h, h.Trials()) {
			for _, stale := range staleReaders(c.Episode) {
				if !mayReload(baseline, c.After) {
					symptoms = append(symptoms, evidence.Symptom{
						Trial: c.trialID(), Text: fmt.Sprintln("reads", stale.reader.Ref, stale.config), Pending: true,
					})
				}
			}
		}
		return symptoms
	},
}

// configChange is an update, or a change to an object that the sample names.
type configChange struct {
	evidence.Episode
	history *evidence.History
	// trial is nil for a change to another object.
	trial *evidence.Trial
}

func (c configChange) trialID() string {
	if c.trial == nil {
		return ""
	}
	return c.trial.ID
}

func configChangesIn(h *evidence.History, trials []*evidence.Trial) (changes []configChange) {
	for _, t := range trials {
		changes = append(changes, configChange{evidence.Episode{Before: t.Before, After: t.Final()}, h, t})
	}
	if h == nil || h.Rule != "unwatched-object" {
		return changes
	}
	if since := h.SinceTrigger(); since != nil && since[0].Trigger().Act == evidence.Applies {
		changes = append(changes, configChange{evidence.Episode{Before: since[0].Before, After: h.Last().After}, h, nil})
	}
	return changes
}

func configChanges(e *facts) []configChange {
	changes := configChangesIn(nil, e.trials)
	for _, h := range e.casesFor("unwatched-object") {
		changes = append(changes, configChangesIn(h, nil)...)
	}
	return changes
}

// changedKeys lists the keys that have changed in each child ConfigMap and Secret.
func changedKeys(episode evidence.Episode) map[evidence.Ref][]string {
	changed := map[evidence.Ref][]string{}
	for _, effect := range episode.Effects() {
		kind, path := effect.Child.GroupKind(), evidence.SplitPath(effect.Path)
		if (kind == "ConfigMap" || kind == "Secret") && len(path) > 1 && (path[0] == "data" || path[0] == "binaryData") {
			changed[effect.Child] = append(changed[effect.Child], path[1])
		}
	}
	return changed
}

// staleReader is a workload or a pod that keeps running with the old content of a ConfigMap or a Secret.
type staleReader struct {
	reader *evidence.Object
	config evidence.Ref
	how    string
}

func staleReaders(episode evidence.Episode) (stale []staleReader) {
	changed := changedKeys(episode)
	for _, config := range slices.SortedFunc(maps.Keys(changed), evidence.Ref.Compare) {
		name := episode.After.Child(config).GetName()
		for _, reader := range episode.After.Children {
			before := episode.Before.Child(reader.Ref)
			if before == nil || reader.Ref.Namespace != config.Namespace || !before.HasSameTemplate(reader) || hasReloader(reader) {
				continue
			}
			// A list of members is needed only by the members that join.
			isScaled := len(episode.Before.Pods()) != len(episode.After.Pods())
			pods := episode.KeptPods(before)
			if isScaled || len(pods) == 0 || len(pods) < len(episode.Before.PodsOf(before)) {
				continue
			}
			if how := readsOnlyAtStart(reader.PodSpec(), config.Kind, name, changed[config]); how != "" {
				stale = append(stale, staleReader{reader, config, how})
			}
		}
	}
	return stale
}

// hasReloader looks for the annotations of the controllers that replace pods when their configuration changes.
func hasReloader(workload *evidence.Object) bool {
	return slices.ContainsFunc(workload.Leaves(), func(leaf evidence.Leaf) bool {
		return strings.Contains(leaf.Key, "reloader.stakater.com/") || strings.HasPrefix(leaf.Key, "wave.pusher.com/")
	})
}

// readsOnlyAtStart says how a pod's containers read one of the keys, or returns "". A pod that also mounts the whole
// volume sees the change, and may reload it.
func readsOnlyAtStart(pod corev1.PodSpec, kind, name string, keys []string) (how string) {
	is := func(otherKind, otherName string) bool { return otherKind == kind && otherName == name }
	sidecars := slices.DeleteFunc(pod.InitContainers, func(c corev1.Container) bool { return c.RestartPolicy == nil })
	for _, c := range slices.Concat(pod.Containers, sidecars) {
		for _, from := range c.EnvFrom {
			if from.ConfigMapRef != nil && is("ConfigMap", from.ConfigMapRef.Name) ||
				from.SecretRef != nil && is("Secret", from.SecretRef.Name) {
				how = "envFrom"
			}
		}
		for _, variable := range c.Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if m, s := from.ConfigMapKeyRef, from.SecretKeyRef; m != nil && is("ConfigMap", m.Name) && slices.Contains(keys, m.Key) ||
				s != nil && is("Secret", s.Name) && slices.Contains(keys, s.Key) {
				how = "env"
			}
		}
		for _, mount := range c.VolumeMounts {
			switch files := filesOf(pod, mount.Name, is, keys); {
			case files != nil && mount.SubPath == "" && mount.SubPathExpr == "":
				return ""
			case slices.Contains(files, mount.SubPath):
				how = "a subPath mount"
			}
		}
	}
	return how
}

// filesOf lists the files under which a volume offers the keys of one ConfigMap or Secret.
func filesOf(pod corev1.PodSpec, volume string, is func(kind, name string) bool, keys []string) (files []string) {
	add := func(kind, name string, items []corev1.KeyToPath) {
		if is(kind, name) && len(items) == 0 {
			files = append(files, keys...)
		}
		for _, item := range items {
			if is(kind, name) && slices.Contains(keys, item.Key) {
				files = append(files, item.Path)
			}
		}
	}
	for _, v := range pod.Volumes {
		switch {
		case v.Name != volume:
		case v.ConfigMap != nil:
			add("ConfigMap", v.ConfigMap.Name, v.ConfigMap.Items)
		case v.Secret != nil:
			add("Secret", v.Secret.SecretName, v.Secret.Items)
		case v.Projected != nil:
			for _, source := range v.Projected.Sources {
				if source.ConfigMap != nil {
					add("ConfigMap", source.ConfigMap.Name, source.ConfigMap.Items)
				} else if source.Secret != nil {
					add("Secret", source.Secret.Name, source.Secret.Items)
				}
			}
		}
	}
	return files
}

// mayReload is true of a controller that talks to its application, or whose reconcile may end before the rollout.
func mayReload(baseline *evidence.Baseline, s *evidence.State) bool {
	return baseline.InstallIncomplete || talksToApplication(s) || s.Panic != nil || len(baseline.Unusual(s.Rejections)) > 0
}

func checkMissedRollout(e *facts) (findings []finding.Finding) {
	for _, c := range configChanges(e) {
		isConfirmed := c.trial != nil && c.trial.Confirmed || c.trial == nil && c.history.Purpose == evidence.Confirms
		if !isConfirmed || mayReload(e.Baseline, c.After) {
			continue
		}
		for _, stale := range staleReaders(c.Episode) {
			if isLooping(e, stale.config) {
				continue
			}
			f := finding.Finding{
				Object: stale.reader.Ref, Field: "spec.template", Cause: objectCause(e, "missed rollout", stale.config),
				Snapshots: c.Snapshots(),
				Message: fmt.Sprintf("%s changes, but the pods of %s, which read it through %s, are not replaced", stale.config,
					stale.reader.Ref, stale.how),
				Fresh: fmt.Sprintf("The pods start with the new content of %s.", stale.config),
				Updated: fmt.Sprintf("The pod template is unchanged, and the same pods keep running. Kubernetes "+
					"never updates what a container gets through %s.", stale.how),
				Impact: "The change seems to be applied, and takes effect pod by pod whenever a pod happens to restart.",
			}
			if stale.reader.Ref.Kind == "Pod" {
				f.Field = "spec"
			}
			if c.trial != nil {
				f.Action, f.Sources = trialAction(e, c.trial), evidence.SourcesOf(c.trial.Marks)
			} else {
				f.Action = c.history.Action
			}
			findings = append(findings, f)
		}
	}
	return findings
}

package rule

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
)

var regeneratedSecret = Rule{
	ID:       "regenerated-secret",
	Severity: finding.Error,
	Meaning:  "A generated credential changes with no cause in the spec, while the data that it opens stays.",
	Remedy: "Generate the value only if the Secret does not have it, and keep the Secret as long as the volumes. " +
		"With the owned library, set the Secret's Generate and Retain.",
	isInstant: true,
	whyNotChecked: func(e *facts) string {
		switch {
		case e.Baseline.Credentials() == nil:
			return "the controller generates no credential for this sample"
		case len(e.last().PVCs()) == 0:
			return "the sample has no PersistentVolumeClaim, so no data outlives a credential"
		case len(e.trials)+len(e.casesFor("regenerated-secret")) == 0:
			return "no update, restart or new install could be judged"
		default:
			return ""
		}
	},
	check: checkRegeneratedSecret,
}

// mayAskForCredential matches the fields whose change may be meant to change a credential.
var mayAskForCredential = regexp.MustCompile(`(?i)^spec$|pass|secret|auth|user|rotat|credential|token|key|cookie|tls|regenerat`)

func checkRegeneratedSecret(e *facts) (findings []finding.Finding) {
	for _, h := range e.casesFor("regenerated-secret") {
		episode, isNewInstance := evidence.Episode{Before: h.Installed(), After: h.Last().After}, !h.Last().Has(evidence.Restarts)
		if !isNewInstance {
			findings = append(findings, regenerated(e, episode, "data", "a restart of the controller", h.Action)...)
			continue
		}
		for _, f := range regenerated(e, episode, "metadata.ownerReferences", "creating the "+e.Resource.Kind+" again", h.Action) {
			if isGivenAtEveryStart(episode.After, f.Object) {
				continue
			}
			f.Severity = finding.Warning
			f.Impact = "If the application has stored the old value with its data, the new instance cannot open that data."
			if kept := episode.After.Child(f.Object); kept.GetUID() == episode.Before.Child(f.Object).GetUID() {
				f.Field, f.Cause = "data", objectCause(e, "regenerated data", f.Object)
			}
			findings = append(findings, f)
		}
	}
	for _, t := range e.trials {
		sources := evidence.SourcesOf(t.Marks)
		if t.Circumstance != "" || t.Expected != nil && slices.ContainsFunc(sources, mayAskForCredential.MatchString) {
			continue
		}
		episode := evidence.Episode{Before: t.Before, After: t.After}
		for _, f := range regenerated(e, episode, "data", "an update of "+and(sources), trialAction(e, t)) {
			// One update is enough to replay, and an operator with this fault has it on every update.
			if !slices.ContainsFunc(findings, func(old finding.Finding) bool { return old.Object == f.Object && old.Severity == "" }) {
				f.Sources = sources
				findings = append(findings, f)
			}
		}
	}
	return findings
}

func regenerated(e *facts, episode evidence.Episode, field, event, action string) (findings []finding.Finding) {
	kept := slices.IndexFunc(episode.After.PVCs(), func(pvc *evidence.Object) bool { return episode.Before.WithUID(pvc) != nil })
	for _, c := range e.Baseline.Credentials() {
		if kept < 0 || !c.IsReplaced(e.Baseline, episode.Before, episode.After) {
			continue
		}
		findings = append(findings, finding.Finding{
			Object: c.Secret, Field: field, Cause: objectCause(e, "regenerated "+field, c.Secret), Action: action,
			Snapshots: episode.Snapshots(),
			Message:   fmt.Sprintf("%s gives %s a new generated value, while the data stays", event, c.Secret),
			Fresh:     fmt.Sprintf("The key %s keeps its value for as long as the data exists.", c.Key),
			Updated:   fmt.Sprintf("The key %s has another value, and %s is the same as before.", c.Key, episode.After.PVCs()[kept].Ref),
			Impact:    "The application still expects the old value, which is lost, so its clients are locked out.",
		})
	}
	return findings
}

// isGivenAtEveryStart is true of a Secret whose value is an argument of the main container. Such a server takes whatever
// value it is started with, and has no need to store the value with its data.
func isGivenAtEveryStart(s *evidence.State, secret evidence.Ref) bool {
	return slices.ContainsFunc(s.Pods(), func(pod *evidence.Object) bool {
		main := pod.PodSpec().Containers[0]
		return slices.ContainsFunc(main.Env, func(v corev1.EnvVar) bool {
			isFromSecret := v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil && v.ValueFrom.SecretKeyRef.Name == secret.Name
			return isFromSecret && strings.Contains(strings.Join(slices.Concat(main.Command, main.Args), " "), "$("+v.Name+")")
		})
	})
}

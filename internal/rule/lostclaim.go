package rule

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// This file is lost-volume for `daytwo check`: an upgrade that deletes or abandons a PersistentVolumeClaim.

const keepTheClaim = "Keep the claim's name, and the name of a StatefulSet that has volume claim templates. " +
	"To move the data, first mark the old claim to be kept, and then copy from it or name its volume in the new claim."

// claims is the state of comparing the claims of two versions.
type claims struct {
	inspection
	*selector.Survey
	// mounted has the claims that the new version mounts, and added its new workloads by namespace and by name.
	mounted map[selector.Key]bool
	added   map[selector.Key][]*selector.Entry
	// later maps each earlier object to its new version.
	later map[*selector.Entry]*selector.Entry
}

func inspectLostVolume(s *selector.Survey) inspection {
	if s.Before == nil {
		return inspection{whyNotChecked: needsEarlierVersion}
	}
	c := &claims{
		Survey: s, mounted: map[selector.Key]bool{}, added: map[selector.Key][]*selector.Entry{},
		later: map[*selector.Entry]*selector.Entry{},
	}
	c.whyNotChecked = "the earlier version mounts no PersistentVolumeClaim"
	for _, e := range s.Now.Entries {
		if e.Mounts == nil && e.Template == nil && e.Kind != selector.ClaimKind {
			continue
		}
		olds := s.Earlier(e)
		for _, old := range olds {
			c.later[old] = e
		}
		if len(olds) == 0 && e.Template != nil {
			for _, key := range []selector.Key{{Namespace: e.Namespace}, {Name: e.Ref.Name}} {
				c.added[key] = append(c.added[key], e)
			}
		}
		for _, mount := range e.Mounts {
			c.mounted[claimKey(e, mount)] = true
		}
	}
	explained := map[*selector.Entry]bool{}
	for _, old := range s.Before.Entries {
		for _, mount := range old.Mounts {
			if mount.Claim != "" && !old.Batch && !old.Hook {
				c.judged++
				if claim := c.claimOf(old, mount); !explained[claim] && c.judgeMount(old, mount, claim) && claim != nil {
					explained[claim] = true
				}
			}
		}
	}
	for _, old := range s.Before.Entries {
		if old.Kind == selector.ClaimKind && !explained[old] {
			c.judgeClaim(old)
		}
	}
	return c.inspection
}

func claimKey(workload *selector.Entry, mount selector.Mount) selector.Key {
	key := selector.Key{Kind: selector.ClaimKind, Namespace: workload.Namespace, Name: mount.Claim}
	if mount.IsTemplate {
		key.Name = fmt.Sprintf("%s-%s-0", mount.Claim, workload.Ref.Name)
	}
	return key
}

// claimOf returns the earlier version's manifest of a claim, or nil.
func (c *claims) claimOf(old *selector.Entry, mount selector.Mount) *selector.Entry {
	found := c.Before.Resolve(old, &selector.Link{To: claimKey(old, mount)})
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

// isDeleted is false if the claim may have moved to a unit that was not rendered.
func (c *claims) isDeleted(claim *selector.Entry) bool {
	if claim == nil || c.later[claim] != nil || claim.Kept || claim.Hook || claim.Live {
		return false
	}
	_, isExcused := excuseOf(c.MayDeployTo(claim, []string{claim.Namespace}), true)
	return !isExcused
}

// successor finds the workload that takes an earlier workload's place, even with another name, kind or namespace.
func (c *claims) successor(old *selector.Entry, path string) *selector.Entry {
	if e := c.later[old]; e != nil {
		return e
	}
	for _, e := range slices.Concat(c.added[selector.Key{Namespace: old.Namespace}], c.added[selector.Key{Name: old.Ref.Name}]) {
		if e.Unit.Name != old.Unit.Name && (e.Unit.Alone || old.Unit.Alone) {
			continue // one overlay or chart does not take another's place
		}
		isAlike := e.Ref.Name == old.Ref.Name || e.Unit.Name == old.Unit.Name && selector.AreRelated(e.Ref.Name, old.Ref.Name) ||
			!selector.AreOtherApplications(e, old) && selector.CompareInstances(e, old) != selector.OtherInstance &&
				(e.Unit.Name == old.Unit.Name || selector.CompareInstances(e, old) == selector.SameInstance)
		if isAlike && slices.ContainsFunc(e.Mounts, func(m selector.Mount) bool { return m.Path == path }) {
			return e
		}
	}
	return nil
}

// judgeMount reports whether it has made a finding.
func (c *claims) judgeMount(old *selector.Entry, mount selector.Mount, claim *selector.Entry) bool {
	key, e := claimKey(old, mount), c.successor(old, mount.Path)
	isDeleted := c.isDeleted(claim)
	if e == nil || e == old && !isDeleted || c.mounted[key] && !isDeleted || evidence.HasVariable(key.Name) {
		return false
	}
	next := selector.Mount{Field: "spec.template.spec.volumes", At: evidence.Found(e.At)}
	if i := slices.IndexFunc(e.Mounts, func(m selector.Mount) bool { return m.Path == mount.Path }); i >= 0 {
		next = e.Mounts[i]
	}
	// The API server rejects a change to the templates of one StatefulSet, and immutable-change says so.
	if (mount.IsTemplate || next.IsTemplate) && e.Key() == old.Key() && !e.Replaced {
		return false
	}
	f := finding.Finding{
		Object: e.Ref, Field: next.Field, Location: next.At(), Input: e.Unit.Number, Remedy: keepTheClaim,
		Cause:   evidence.Digest("claim", key.Namespace, key.Name),
		Related: []finding.Related{{Relation: "before", Object: old.Ref, Field: mount.Field, Location: mount.At()}},
		Message: fmt.Sprintf("%s leaves its data behind in PersistentVolumeClaim %s", e.Ref.Qualified(), key.Name),
		Impact:  "The application starts without its data. The old claim stays, and nothing uses it.",
	}
	if isDeleted {
		f.Message = fmt.Sprintf("%s loses PersistentVolumeClaim %s, which the upgrade deletes", e.Ref.Qualified(), key.Name)
		f.Impact = "The data is deleted with the claim, unless its volume has the reclaim policy Retain."
	}
	switch replacement := claimKey(e, next); {
	case c.mounted[key]:
		f.Reason = "The pods still mount the claim, but the new version does not have it."
		f.Remedy = "Keep the claim in the manifests, or first release a version that marks it to be kept."
	case next.Claim != "" && c.isNewAndEmpty(e, next):
		f.Reason = fmt.Sprintf("At %s the new version mounts %s, which is new and empty.", mount.Path,
			evidence.Ref{Kind: selector.ClaimKind, Namespace: replacement.Namespace, Name: replacement.Name}.Qualified())
	case next.IsEphemeral:
		f.Reason, f.Severity = fmt.Sprintf("At %s the new version mounts a volume that goes with the pod.", mount.Path), finding.Warning
	case isDeleted:
		f.Reason, f.Severity = fmt.Sprintf("The new version no longer mounts the claim at %s.", mount.Path), finding.Warning
		if claim.HasData && next.Path != "" { // the same data may now be mounted in another way
			f.Severity = finding.Note
		}
	default:
		return false
	}
	c.report(f)
	return true
}

func (c *claims) isNewAndEmpty(e *selector.Entry, mount selector.Mount) bool {
	key := claimKey(e, mount)
	found := c.Now.Resolve(e, &selector.Link{To: key})
	if len(found) == 0 {
		return mount.IsTemplate
	}
	return !found[0].HasData && !found[0].Live && len(c.Earlier(found[0])) == 0
}

// judgeClaim judges a claim on which no workload has a finding.
func (c *claims) judgeClaim(old *selector.Entry) {
	c.judged++
	f := finding.Finding{
		Object: old.Ref, Field: "metadata.name", Location: old.At, Input: old.Unit.Number, Remedy: keepTheClaim,
		Cause:  evidence.Digest("claim", old.Namespace, old.Ref.Name),
		Impact: "The data is deleted with the claim, unless its volume has the reclaim policy Retain.",
	}
	if c.isDeleted(old) {
		f.Message = fmt.Sprintf("the upgrade deletes %s", old.Ref.Qualified())
		f.Reason, f.Severity = "No workload of the new version takes the claim's data over.", finding.Note
		f.Remedy = "If the data is still needed, first release a version that marks the claim to be kept."
		c.report(f)
	} else if e := c.later[old]; e != nil && e.Replaced && e.Stored != nil {
		if _, rejected, _ := rejectionsOf(c.Survey, e); len(rejected) > 0 { // immutable-change lists an error
			f.Field, f.Location, f.Input = rejected[0].Field, locateField(e, rejected[0].Field), e.Unit.Number
			f.Message = fmt.Sprintf("the upgrade replaces %s with an empty claim", e.Ref.Qualified())
			f.Remedy = "Keep this field as it is. If the field has to change, create another claim and copy the data."
			f.Reason = fmt.Sprintf("%s cannot change, and the claim is marked to be replaced if an update is rejected.", rejected[0].Field)
			c.report(f)
		}
	}
}

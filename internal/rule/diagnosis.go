package rule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// This file builds the Reason of the findings of `daytwo check`.

// findingOn starts a finding on a selector.
func findingOn(use *selector.Use, message string, args ...any) finding.Finding {
	return writtenBy(finding.Finding{
		Object: use.Holder.Ref, Field: use.Field, Location: use.At(), Input: use.Holder.Unit.Number,
		Message: use.Holder.Ref.Qualified() + fmt.Sprintf(message, args...),
		Cause:   evidence.Digest("selector", use.Holder.Kind, use.Holder.Ref.Namespace, use.Holder.Ref.Name, use.Field),
	}, use)
}

// writtenBy names the field manager that owns a selector.
func writtenBy(f finding.Finding, use *selector.Use) finding.Finding {
	if use.Writer != nil {
		f.Manager, f.Written = use.Writer.Manager, use.Writer.Time.In(time.UTC)
	}
	return f
}

func related(relation string, c *selector.Candidate) finding.Related {
	return finding.Related{Relation: relation, Object: c.Object.Ref, Field: c.Field, Location: c.At()}
}

// describeCandidate names a candidate in a sentence.
func describeCandidate(c *selector.Candidate) string {
	switch workload := c.Object.Workload(); {
	case c.Target != selector.Pods:
		return c.Object.Ref.String()
	case !c.Object.IsPod():
		return "the pod template of " + c.Object.Ref.String()
	case workload != c.Object:
		return fmt.Sprintf("%s of %s", c.Object.Ref, workload.Ref)
	default:
		return c.Object.Ref.String()
	}
}

// explainUnmet says which terms a candidate fails and what it has instead.
func describeUnmet(unmet []labels.Requirement, subject string, c *selector.Candidate) (keys []finding.Key, reason string) {
	var wanted, instead []string
	for _, term := range unmet {
		key := finding.Key{Key: term.Key(), Wants: term.String()}
		if value, has := c.Labels[term.Key()]; has {
			key.Has, instead = &value, append(instead, term.Key()+"="+value)
		} else if c.GetsAtRuntime(term.Key()) {
			instead = append(instead, "a value that Kubernetes chooses for "+term.Key())
		} else if other := keyWithValue(c.Labels, &term); other != "" {
			instead = append(instead, other+"="+c.Labels[other])
		}
		keys, wanted = append(keys, key), append(wanted, term.String())
	}
	reason = fmt.Sprintf("It asks for %s, which %s does not have", and(wanted), subject)
	if len(instead) > 0 {
		slices.Sort(instead)
		reason += "; it has " + and(slices.Compact(instead)) + " instead"
	}
	return keys, reason + "."
}

func explainUnmet(f *finding.Finding, use *selector.Use, c *selector.Candidate, unmet []labels.Requirement) {
	keys, reason := describeUnmet(unmet, describeCandidate(c), c)
	f.Keys, f.Reason = append(f.Keys, keys...), reason
	if owner, where := copiedFrom(use.Holder, unmet); owner != nil {
		these := map[bool]string{true: "This key", false: fmt.Sprintf("These %d keys", len(unmet))}[len(unmet) == 1]
		f.CopiedFrom = owner.Ref
		f.Reason += fmt.Sprintf(" %s came from the owner, %s, which has the same in %s.", these, owner.Ref, where)
	}
}

// keyWithValue finds a label key that has the wanted value. The key's last
// segment must be the same as in the wanted key, or else "name" or "app".
func keyWithValue(set labels.Set, term *labels.Requirement) string {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(key string) bool {
		return !slices.Contains(selector.Wanted(term), set[key]) || !selector.IsDistinctive(set[key])
	})
	last := func(key string) string { return key[strings.LastIndexByte(key, '/')+1:] }
	for _, ending := range []string{last(term.Key()), "name", "app"} {
		if i := slices.IndexFunc(keys, func(key string) bool { return last(key) == ending }); i >= 0 {
			return keys[i]
		}
	}
	return ""
}

// copiedFrom follows the holder's owner references to an owner that has every term as a label.
func copiedFrom(holder *selector.Entry, terms []labels.Requirement) (owner *selector.Entry, where string) {
	for owner := holder.Owner; owner != nil && len(terms) > 0; owner = owner.Owner {
		if !slices.ContainsFunc(terms, func(t labels.Requirement) bool { return selector.Wanted(&t) == nil || !t.Matches(owner.Labels) }) {
			return owner, "metadata.labels"
		}
		if offersAll(owner, terms) {
			return owner, "its spec"
		}
	}
	return nil, ""
}

// offersAll reports whether the label maps in a resource's spec would meet the terms.
func offersAll(e *selector.Entry, terms []labels.Requirement) bool {
	return len(terms) > 0 && !slices.ContainsFunc(terms, func(term labels.Requirement) bool {
		return !slices.ContainsFunc(selector.Wanted(&term), func(value string) bool {
			return slices.Contains(e.SpecLabels[term.Key()], value)
		})
	})
}

// and lists up to six things, and counts the rest.
func and(items []string) string {
	const most = 6
	if len(items) > most {
		items = append(slices.Clone(items[:most-1]), fmt.Sprintf("%d more", len(items)-most+1))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// releaseCause is the cause for a release whose selectors contain labels that change with each version.
func releaseCause(e *selector.Entry) string {
	return evidence.Digest("release label", e.Ref.Namespace, cmp.Or(e.Instance(), e.Ref.Name))
}

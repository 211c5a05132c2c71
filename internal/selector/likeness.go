package selector

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Manifests are only a part of a cluster, so a selector that matches nothing in them may be meant for an object
// elsewhere. A close resemblance to an object in the manifests is evidence that the selector is a mistake.

// Words shorter than shortestWord often resemble each other by chance.
const shortestWord = 5

// IsTypo reports whether a misspelling or a wrong key explains every unmet term.
func (m Miss) IsTypo() bool {
	return len(m.Unmet) > 0 && !slices.ContainsFunc(m.Unmet, func(term labels.Requirement) bool { return !m.Nearest.isTypo(&term) })
}

// IsPartial reports whether the nearest candidate has some value that the selector asks for.
func (m Miss) IsPartial() bool {
	return m.Nearest != nil && slices.ContainsFunc(TermsOf(m.Selector), func(term labels.Requirement) bool {
		return Wanted(&term) != nil && m.Nearest.meets(&term) == fits
	})
}

// OnlyMissesKeys reports whether the nearest candidate meets some terms, and has no value at all for the others.
func (m Miss) OnlyMissesKeys() bool {
	return m.IsPartial() && !slices.ContainsFunc(m.Unmet, func(term labels.Requirement) bool { return m.Nearest.Labels.Has(term.Key()) })
}

// OnlyExcludes reports whether every unmet term is a NotIn term.
func (m Miss) OnlyExcludes() bool {
	return len(m.Unmet) > 0 &&
		!slices.ContainsFunc(m.Unmet, func(term labels.Requirement) bool { return term.Operator() != selection.NotIn })
}

// Resembles reports whether the selector's values suggest that the nearest candidate was meant.
func (m Miss) Resembles() bool {
	return m.IsPartial() || slices.ContainsFunc(m.Unmet, func(term labels.Requirement) bool {
		return m.Nearest.isTypo(&term) || m.Nearest.hasSimilarValue(&term)
	})
}

// hasSimilarValue reports whether a wanted value is a part of the candidate's label value or name, or the other way round.
func (c *Candidate) hasSimilarValue(term *labels.Requirement) bool {
	own := c.Labels[term.Key()]
	return slices.ContainsFunc(Wanted(term), func(value string) bool {
		isCut := min(len(own), len(value)) >= shortestWord && (strings.HasPrefix(own, value) || strings.HasPrefix(value, own))
		return IsDistinctive(value) && (isCut || AreRelated(value, own) || AreRelated(value, c.Object.Workload().Ref.Name))
	})
}

// HasRelatedName reports whether the holder is named after the nearest candidate, or the other way round.
func (m Miss) HasRelatedName() bool {
	return m.Nearest != nil && AreRelated(m.Holder.Ref.Name, m.Nearest.Object.Workload().Ref.Name)
}

// isTypo reports whether the term misspells the candidate's label value, or has the right value under the wrong key.
func (c *Candidate) isTypo(term *labels.Requirement) bool {
	own, hasKey := c.Labels[term.Key()]
	return slices.ContainsFunc(Wanted(term), func(value string) bool {
		if !IsDistinctive(value) {
			return false
		}
		if hasKey {
			return isMisspelling(value, own) || value == c.Object.Ref.Name
		}
		for key, other := range c.Labels {
			if other == value && !strings.HasSuffix(key, "part-of") {
				return true
			}
		}
		return value == c.Object.Ref.Name
	})
}

// IsDistinctive reports whether a label value is distinctive. Unrelated labels often share values such as "true".
func IsDistinctive(value string) bool {
	return len(value) > 1 && !slices.Contains([]string{"true", "false", "yes", "no", "enabled", "helm", "default"}, strings.ToLower(value))
}

// isMisspelling allows for case, punctuation, and one letter added, lost, changed
// or swapped. Digits tell shards and versions apart, so they must agree.
func isMisspelling(a, b string) bool {
	a, b = strings.Join(Words(a), ""), strings.Join(Words(b), "")
	if a == b || min(len(a), len(b)) < shortestWord {
		return a == b
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	// Names that differ only in the last letter, such as zone-a and zone-b, differ on purpose.
	if len(a) == 1 && len(b) == 1 {
		return false
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return (swapped || len(a) <= 1 && len(b) <= 1) && !strings.ContainsAny(a+b, "0123456789")
}

// Words splits a name at its punctuation.
func Words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Phrases lists every run of consecutive words in a name, joined with spaces.
func Phrases(name string) (phrases []string) {
	const most = 32 // real names have fewer words, and the work is cubic in their number
	words := Words(name)
	words = words[:min(len(words), most)]
	for from := range words {
		for to := from + 1; to <= len(words); to++ {
			phrases = append(phrases, strings.Join(words[from:to], " "))
		}
	}
	return phrases
}

// AreRelated reports whether either name contains the words of the other name.
func AreRelated(a, b string) bool { return ContainsWords(a, b) || ContainsWords(b, a) }

// ContainsWords reports whether name contains the words of part, consecutively and in order.
func ContainsWords(name, part string) bool {
	spaced := func(text string) string { return " " + strings.Join(Words(text), " ") + " " }
	return len(Words(part)) > 0 && strings.Contains(spaced(name), spaced(part))
}

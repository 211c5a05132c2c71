package rule

import (
	"embed"
	"fmt"
	"slices"
)

//go:embed explanations/*.md
var explanations embed.FS

// Named looks a rule up by its id.
func Named(id string) (Rule, bool) {
	if i := slices.IndexFunc(All, func(r Rule) bool { return r.ID == id }); i >= 0 {
		return All[i], true
	}
	return Rule{}, false
}

// Commands names the daytwo commands that apply the rule.
func (r Rule) Commands() string {
	switch {
	case r.InTest() && r.InCheck():
		return "test and check"
	case r.InTest():
		return "test"
	default:
		return "check"
	}
}

// Explanation is the rule's page of the manual, in Markdown.
func (r Rule) Explanation() string {
	examples, _ := explanations.ReadFile("explanations/" + r.ID + ".md") // a test checks that the file exists
	return fmt.Sprintf("## %s\n\n%s\n\nIts usual severity is %s. It is applied by %s.\n\n### Remedy\n\n%s\n\n%s",
		r.ID, r.Meaning, r.Severity, r.Commands(), r.Remedy, examples)
}

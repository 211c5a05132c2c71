package rule

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// This file builds the texts for a trial of a value that holds no token.

func valueAction(e *facts, op evidence.Op, m evidence.Mark) string {
	created := "Created " + e.Resource.String()
	if m.Key != "" {
		created += ", merged with " + m.Key
	}
	var text string
	switch {
	case op == evidence.Create && m.New == "":
		text = fmt.Sprintf("%s, without %s.", created, m.Source)
	case op == evidence.Add && m.New == "":
		text = fmt.Sprintf("%s, then removed %s.", created, m.Source)
	case op == evidence.Remove && m.Old == "":
		text = fmt.Sprintf("%s, without %s, then set it to %s.", created, m.Source, m.New)
	case op == evidence.Create:
		text = fmt.Sprintf("%s, with %s set to %s.", created, m.Source, m.New)
	case m.Old == "" || m.Old == evidence.AsInSample:
		text = fmt.Sprintf("%s, then set %s to %s.", created, m.Source, m.New)
	case op == evidence.Add:
		text = fmt.Sprintf("%s, then changed %s from %s to %s.", created, m.Source, m.Old, m.New)
	case m.New == "":
		text = fmt.Sprintf("%s, with %s set to %s, then removed the field.", created, m.Source, m.Old)
	default:
		text = fmt.Sprintf("%s, with %s set to %s, then set it to %s.", created, m.Source, m.Old, m.New)
	}
	return e.Secrets.RedactNames(text)
}

var harmlessValue = regexp.MustCompile(`^(true|false|[\d.]+[a-zA-Z%]{0,2})$`)

// valueSides shows numbers, and what the probe itself wrote. Any other text of a child may be a secret.
func valueSides(e *facts, t *evidence.Trial, d evidence.Difference) (fresh, updated string) {
	has := func(values []string, written, otherwise string) string {
		switch {
		case len(values) == 0:
			return e.Secrets.RedactNames(d.Path) + " does not have the value"
		case d.Child.Kind != "Secret" && isShowable(values[0], written, d.Path):
			return e.Secrets.RedactNames(d.Path + " has " + values[0])
		default:
			return e.Secrets.RedactNames(d.Path) + " has " + otherwise
		}
	}
	inFresh, inUpdated := t.Sides(d)
	wanted := "the new value"
	if d.Mark.New == "" {
		wanted = "the value of an install without the field"
	}
	return has(inFresh, d.Mark.New, wanted) + ".", has(inUpdated, d.Mark.Old, "the old value")
}

// isShowable is true of a number, of what daytwo wrote, and of a plain text around what daytwo wrote, such as an image with that tag.
func isShowable(value, written, path string) bool {
	scalar := strings.Trim(written, `"`)
	return harmlessValue.MatchString(value) || strings.Contains(written, `"`+value+`"`) ||
		len(scalar) > 2 && strings.Contains(value, scalar) && evidence.IsPrintable(path, value)
}

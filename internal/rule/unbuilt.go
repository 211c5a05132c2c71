package rule

import (
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// excuseOf says whether something that is missing may be in one of some unbuilt units. With onlyChanged, a unit that has
// failed counts only if it may have changed. The reason is "" for a unit that the change cannot affect, since nothing new is hidden.
func excuseOf(units []selector.Unbuilt, onlyChanged bool) (reason string, isExcused bool) {
	if slices.ContainsFunc(units, func(u selector.Unbuilt) bool { return u.Unaffected }) && !onlyChanged {
		return "", true
	}
	for _, u := range units {
		if !u.Unaffected && (u.Changed || !onlyChanged) {
			return u.Title + " was not rendered", true
		}
	}
	return "", false
}

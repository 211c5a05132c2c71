package selector

import (
	"regexp"
	"slices"
	"strings"
)

// ReleaseKeys are the standard labels whose value changes with every release.
var ReleaseKeys = []string{"app.kubernetes.io/version", "helm.sh/chart"}

var (
	dottedVersion = regexp.MustCompile(`\d\.\d`)
	checksumValue = regexp.MustCompile(`^[0-9a-f]{32,}$`)
	timeValue     = regexp.MustCompile(`^20\d\d-?\d\d-?\d\d[T _-]?\d\d:?\d\d|^[12]\d{9}$`)
)

// IsReleaseLabel is true of a label that names a release of the software. A bare
// "version: v1" names one of several versions that run side by side, and does not change.
func IsReleaseLabel(key, value string) bool {
	name := strings.ToLower(key)
	return slices.Contains(ReleaseKeys, key) && strings.ContainsAny(value, "0123456789") ||
		(strings.HasSuffix(name, "version") || strings.HasSuffix(name, "chart")) && dottedVersion.MatchString(value)
}

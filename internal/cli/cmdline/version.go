package cmdline

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker in a release.
var version string

// Release falls back to what `go install` and `go build` record.
func Release() string {
	if info, recorded := debug.ReadBuildInfo(); version == "" && recorded && strings.HasPrefix(info.Main.Version, "v") {
		return strings.TrimPrefix(info.Main.Version, "v")
	} else if version == "" {
		return "devel"
	}
	return version
}

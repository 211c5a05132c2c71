package cli

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker in a release.
var version string

// release falls back to what `go install` and `go build` record.
func release() string {
	if info, recorded := debug.ReadBuildInfo(); version == "" && recorded && strings.HasPrefix(info.Main.Version, "v") {
		return strings.TrimPrefix(info.Main.Version, "v")
	} else if version == "" {
		return "devel"
	}
	return version
}

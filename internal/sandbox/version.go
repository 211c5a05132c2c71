package sandbox

import (
	"fmt"
	"runtime/debug"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/component-base/compatibility"
	baseversion "k8s.io/component-base/version"
)

// emulated is nil for the newest version.
var emulated *utilversion.Version

// Emulate makes all sandboxes of this process act as a Kubernetes version, such as 1.35. Call it before the first Start.
// Two sandboxes cannot differ, because Kubernetes keeps its feature gates in global variables.
func Emulate(text string) error {
	const olderVersions = 3 // the API server allows no more
	newest := utilversion.MustParse(baseversion.DefaultKubeBinaryVersion)
	oldest := newest.SubtractMinor(olderVersions)
	wanted, err := utilversion.ParseMajorMinor(text)
	if err != nil || wanted.LessThan(oldest) || wanted.GreaterThan(newest) {
		return fmt.Errorf("must be a version from %s to %s, not %q", oldest, newest, text)
	}
	if wanted.LessThan(newest) {
		emulated = wanted
	}
	return nil
}

// releasedVersion makes /version report the real Kubernetes version. Kubernetes sets its version with linker flags,
// which `go install` does not pass. The remaining placeholder is not a semantic version, so kubectl and some operators
// fail on it.
type releasedVersion struct {
	compatibility.EffectiveVersion
}

func (v releasedVersion) Info() *version.Info {
	info := *v.EffectiveVersion.Info()
	info.GitCommit = ""
	info.GitVersion = "v" + info.Major + "." + info.Minor + ".0"
	if emulated != nil {
		// A real server would name its own version here, but charts and operators decide by these fields what it can do.
		info.Minor, info.GitVersion = fmt.Sprint(emulated.Minor()), "v"+emulated.String()+".0"
	} else if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "k8s.io/kubernetes" {
				info.GitVersion = module.Version
			}
		}
	}
	return &info
}

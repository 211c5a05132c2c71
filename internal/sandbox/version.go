package sandbox

import (
	"runtime/debug"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/component-base/compatibility"
)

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
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "k8s.io/kubernetes" {
				info.GitVersion = module.Version
			}
		}
	}
	return &info
}

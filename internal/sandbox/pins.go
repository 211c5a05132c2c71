//go:build pins

package sandbox

// Kubernetes requires these modules at v0.0.0, which does not exist. Nothing of
// ours imports them, so without this file `go mod tidy` drops our pins on real
// versions and `go list -m all` fails.
import (
	_ "k8s.io/cri-streaming/pkg/streaming"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)

// Command daytwo-lite has those commands of daytwo that need no control plane.
package main

import (
	"os"

	"github.com/daytwo-k8s/daytwo/internal/cli/lite"
)

func main() { os.Exit(lite.Main()) }

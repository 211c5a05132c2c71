// Command daytwo finds the Kubernetes bugs that appear after the first install.
package main

import (
	"os"

	"github.com/daytwo-k8s/daytwo/internal/cli"
)

func main() { os.Exit(cli.Main()) }

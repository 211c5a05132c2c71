package cmdline

import "github.com/daytwo-k8s/daytwo/internal/evidence"

// Redactor collects every secret that this process sees. Everything that the process prints or saves goes through it.
var Redactor = &evidence.Secrets{}

// LearnArguments gives the commands' arguments to the redactor before any command runs.
func (s *Settings) LearnArguments() {
	commands := [][]string{s.Build, s.Command, s.Previous.Command}
	for _, other := range s.Controllers {
		commands = append(commands, other.Command)
	}
	for _, command := range commands {
		Redactor.AddArguments(command[min(1, len(command)):])
	}
}

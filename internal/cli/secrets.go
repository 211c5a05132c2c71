package cli

import "github.com/daytwo-k8s/daytwo/internal/evidence"

// redactor learns of every secret that this process meets, and all that the process prints or saves passes it.
var redactor = &evidence.Secrets{}

// learnArguments is told of the commands before any of them runs.
func (s *settings) learnArguments() {
	commands := [][]string{s.Build, s.Command, s.Previous.Command}
	for _, other := range s.Controllers {
		commands = append(commands, other.Command)
	}
	for _, command := range commands {
		redactor.AddArguments(command[min(1, len(command)):])
	}
}

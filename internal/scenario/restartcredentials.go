package scenario

import "github.com/daytwo-k8s/daytwo/internal/evidence"

// RestartCredentials restarts the controller, to see whether the credentials that it has generated stay the same.
var RestartCredentials = &Scenario{
	Name: restarts, Title: restartCredentialsTitle, Needs: []Capability{CanRestart}, Plan: planRestartCredentials,
}

const restartCredentialsTitle = "restarting the controller over generated Secrets"

func planRestartCredentials(p *Planner) {
	if baseline := p.Baseline(); baseline.Credentials() == nil || len(baseline.Last[0].PVCs()) == 0 {
		return
	}
	plan := p.plan("regenerated-secret", evidence.Confirms, "restarting the controller", ", and restarted the controller")
	p.Run(restartCredentialsTitle, []Case{{Plan: plan, Phases: []Phase{p.sampleInstall(), {Steps: []evidence.Step{trigger(restart)}}}}})
}

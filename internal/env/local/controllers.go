package local

import (
	"context"
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/launch"
)

// controllerGroup is the controllers that run together, and start and stop together. They share one log.
type controllerGroup struct {
	members []member
	log     launch.Log
}

type member struct {
	*launch.Controller
	workload   string
	disconnect func()
}

func (g *controllerGroup) Restart(ctx context.Context) error {
	for _, m := range g.members {
		if err := m.Restart(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (g *controllerGroup) Stop(ctx context.Context) error {
	for _, m := range g.members {
		if err := m.Stop(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (g *controllerGroup) Exited() string {
	for _, m := range g.members {
		if exit := m.Exited(); exit != "" && len(g.members) > 1 {
			return fmt.Sprintf("%s (in %s)", exit, m.workload)
		} else if exit != "" {
			return exit
		}
	}
	return ""
}

func (g *controllerGroup) LogSince(n int) (lines []string, next int) { return g.log.Since(n) }

func (g *controllerGroup) close() {
	for _, m := range g.members {
		m.Close()
		m.disconnect()
	}
	g.members = nil
}

package local

import (
	"context"
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/launch"
)

// controllerGroup is the controllers that run together, and start and stop together. They share one log.
type controllerGroup struct {
	members []member
	servers []server
	log     launch.Log
}

// server only serves webhooks. If it fails, the run goes on, and its webhooks are listed as not checked.
type server struct {
	member
	// sharesUser says that a controller has the same service account, so that restarting that controller frees the server's
	// leader lock too. Any other server keeps running, as on a cluster.
	sharesUser bool
}

func (g *controllerGroup) Restart(ctx context.Context) error {
	for _, s := range g.servers {
		if !s.sharesUser && s.Exited() == "" {
			continue
		}
		if err := s.Restart(ctx); err != nil {
			_, _ = fmt.Fprintf(&g.log, "(daytwo could not start %s: %v)\n", s.workload, err)
		}
	}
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
	for _, s := range g.servers {
		g.members = append(g.members, s.member)
	}
	for _, m := range g.members {
		m.Close()
		m.disconnect()
	}
	g.members, g.servers = nil, nil
}

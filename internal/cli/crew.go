package cli

import (
	"context"
	"fmt"

	"github.com/daytwo-k8s/daytwo/internal/launch"
)

// crew is the controllers that run together, and start and stop as one. The first is the one under test.
type crew struct {
	members []member
	log     launch.Log
}

type member struct {
	*launch.Controller
	workload string
}

func (c *crew) Restart(ctx context.Context) error {
	for _, m := range c.members {
		if err := m.Restart(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *crew) Stop(ctx context.Context) error {
	for _, m := range c.members {
		if err := m.Stop(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *crew) Exited() string {
	for _, m := range c.members {
		if exit := m.Exited(); exit != "" && len(c.members) > 1 {
			return fmt.Sprintf("%s (in %s)", exit, m.workload)
		} else if exit != "" {
			return exit
		}
	}
	return ""
}

func (c *crew) LogSince(n int) (lines []string, next int) { return c.log.Since(n) }

// dismiss ends them all. The log stays.
func (c *crew) dismiss() {
	for _, m := range c.members {
		m.Close()
	}
	c.members = nil
}

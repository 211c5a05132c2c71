package cli

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/daytwo-k8s/daytwo/internal/install"
	"github.com/daytwo-k8s/daytwo/internal/launch"
)

// crew is the controllers that run together, and start and stop as one. The first is the one under test.
type crew struct {
	members []member
	log     launch.Log
	*install.Webhooks
}

type member struct {
	*launch.Controller
	workload   string
	disconnect func()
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

// awaitWebhooks goes on without those that do not answer in time.
func (c *crew) awaitWebhooks(ctx context.Context, limit time.Duration) error {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		answer, err := c.Answer(ctx)
		return answer || c.Exited() != "", err
	})
	if wait.Interrupted(err) {
		return c.LeaveOutSilent(ctx, nil)
	}
	return err
}

// dismiss ends them all. The log stays.
func (c *crew) dismiss() {
	for _, m := range c.members {
		m.Close()
		m.disconnect()
	}
	c.members = nil
}

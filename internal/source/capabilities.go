package source

import (
	"context"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Capabilities are what Helm tells a chart about a cluster.
type Capabilities struct {
	KubeVersion string
	// APIVersions has every group and version that the cluster serves, alone and with each of its kinds.
	APIVersions []string
}

// CapabilitiesOf asks an API server. Like Helm, it goes on without a group that fails.
func CapabilitiesOf(ctx context.Context, config *rest.Config) (*Capabilities, error) {
	finder, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	info, err := finder.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, err
	}
	_, lists, err := finder.ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	c := &Capabilities{KubeVersion: info.GitVersion}
	for _, list := range lists {
		c.APIVersions = append(c.APIVersions, list.GroupVersion)
		for _, r := range list.APIResources {
			c.APIVersions = append(c.APIVersions, list.GroupVersion+"/"+r.Kind)
		}
	}
	return c, nil
}

package operator

import (
	"fmt"

	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
)

// ProtocolKey is the annotation by which a Service tells the mesh what it speaks.
const ProtocolKey = "mesh.example.com/protocol"

func (g *Gateway) identity() map[string]string {
	return map[string]string{"app.kubernetes.io/name": "gateway", "app.kubernetes.io/instance": g.Name}
}

// Deployment runs the proxy.
func (g *Gateway) Deployment(idleSeconds int) *appsapply.DeploymentApplyConfiguration {
	container := coreapply.Container().WithName("proxy").WithImage("registry.example/proxy:1.0").
		WithArgs("--log-level="+g.Spec.LogLevel, fmt.Sprintf("--idle-seconds=%d", idleSeconds))
	return appsapply.Deployment(g.Name, g.Namespace).WithOwnerReferences(g.reference()).
		WithSpec(appsapply.DeploymentSpec().WithSelector(metaapply.LabelSelector().WithMatchLabels(g.identity())).
			WithTemplate(coreapply.PodTemplateSpec().WithLabels(g.identity()).WithSpec(coreapply.PodSpec().WithContainers(container))))
}

// Service exposes the proxy.
func (g *Gateway) Service(suffix string) *coreapply.ServiceApplyConfiguration {
	return coreapply.Service(g.Name+suffix, g.Namespace).WithOwnerReferences(g.reference()).
		WithSpec(coreapply.ServiceSpec().WithSelector(g.identity()).WithPorts(coreapply.ServicePort().WithPort(80)))
}

// ConfigMap is one of the proxy's files of settings.
func (g *Gateway) ConfigMap(suffix string, settings any) *coreapply.ConfigMapApplyConfiguration {
	return coreapply.ConfigMap(g.Name+suffix, g.Namespace).WithOwnerReferences(g.reference()).
		WithData(map[string]string{"settings": fmt.Sprint(settings)})
}

func (g *Gateway) reference() *metaapply.OwnerReferenceApplyConfiguration {
	return metaapply.OwnerReference().WithAPIVersion("example.com/v1").WithKind("Gateway").
		WithName(g.Name).WithUID(g.UID).WithController(true)
}

package sandbox

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// warningsOnly is the client of Kubernetes' own controllers. It drops their Normal events, which would cost a write for
// each pod that is created or deleted, and which nobody reads.
type warningsOnly struct{ kubernetes.Interface }

func (c warningsOnly) CoreV1() corev1client.CoreV1Interface {
	// The namespace controller checks this value for nil with reflect, so it must be a pointer.
	return &warningsOnlyCore{c.Interface.CoreV1()}
}

type warningsOnlyCore struct{ corev1client.CoreV1Interface }

func (c warningsOnlyCore) Events(namespace string) corev1client.EventInterface {
	return warningsOnlyEvents{c.CoreV1Interface.Events(namespace)}
}

type warningsOnlyEvents struct{ corev1client.EventInterface }

func (c warningsOnlyEvents) CreateWithEventNamespace(event *corev1.Event) (*corev1.Event, error) {
	if event.Type == corev1.EventTypeNormal {
		return event, nil
	}
	return c.CreateWithEventNamespaceWithContext(context.Background(), event)
}

func (c warningsOnlyEvents) PatchWithEventNamespace(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	if event.Type == corev1.EventTypeNormal {
		return event, nil
	}
	return c.PatchWithEventNamespaceWithContext(context.Background(), event, patch)
}

package sandbox

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// need is a Secret, a ConfigMap or a PersistentVolumeClaim without which a pod cannot start.
type need struct {
	kind, name string
	keys       []string
}

// missingObject returns what a kubelet would say of a pod that lacks an object or a key, or else the zero outcome.
func (n *nodes) missingObject(pod *corev1.Pod) containerOutcome {
	for _, volume := range pod.Spec.Volumes {
		if problem := n.firstMissing(pod.Namespace, needsOfVolume(volume)); problem != "" {
			return waitingFor("ContainerCreating", "%s", problem)
		}
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if problem := n.firstMissing(pod.Namespace, needsOfEnv(c)); problem != "" {
			return waitingFor("CreateContainerConfigError", "%s", problem)
		}
	}
	return containerOutcome{}
}

func required(optional *bool, kind, name string, items ...corev1.KeyToPath) []need {
	if ptr.Deref(optional, false) {
		return nil
	}
	needed := need{kind: kind, name: name}
	for _, item := range items {
		needed.keys = append(needed.keys, item.Key)
	}
	return []need{needed}
}

func needsOfVolume(v corev1.Volume) (needs []need) {
	switch {
	case v.Secret != nil:
		return required(v.Secret.Optional, "secret", v.Secret.SecretName, v.Secret.Items...)
	case v.ConfigMap != nil:
		return required(v.ConfigMap.Optional, "configmap", v.ConfigMap.Name, v.ConfigMap.Items...)
	case v.PersistentVolumeClaim != nil:
		return required(nil, "persistentvolumeclaim", v.PersistentVolumeClaim.ClaimName)
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			if s := source.Secret; s != nil {
				needs = append(needs, required(s.Optional, "secret", s.Name, s.Items...)...)
			} else if c := source.ConfigMap; c != nil {
				needs = append(needs, required(c.Optional, "configmap", c.Name, c.Items...)...)
			}
		}
	}
	return needs
}

func needsOfEnv(c corev1.Container) (needs []need) {
	for _, source := range c.EnvFrom {
		if s := source.SecretRef; s != nil {
			needs = append(needs, required(s.Optional, "secret", s.Name)...)
		} else if m := source.ConfigMapRef; m != nil {
			needs = append(needs, required(m.Optional, "configmap", m.Name)...)
		}
	}
	for _, variable := range c.Env {
		from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if s := from.SecretKeyRef; s != nil {
			needs = append(needs, required(s.Optional, "secret", s.Name, corev1.KeyToPath{Key: s.Key})...)
		} else if m := from.ConfigMapKeyRef; m != nil {
			needs = append(needs, required(m.Optional, "configmap", m.Name, corev1.KeyToPath{Key: m.Key})...)
		}
	}
	return needs
}

func (n *nodes) firstMissing(namespace string, needs []need) string {
	for _, needed := range needs {
		keys, exists := n.keysOf(namespace, needed)
		if !exists {
			return fmt.Sprintf("%s %q not found", needed.kind, needed.name)
		}
		if i := slices.IndexFunc(needed.keys, func(key string) bool { return !slices.Contains(keys, key) }); i >= 0 {
			return fmt.Sprintf("%s %q has no key %s", needed.kind, needed.name, needed.keys[i])
		}
	}
	return ""
}

// keysOf reads from caches, whose only error is that the object does not exist.
func (n *nodes) keysOf(namespace string, needed need) (keys []string, exists bool) {
	switch needed.kind {
	case "secret":
		secret, err := n.core.Secrets().Lister().Secrets(namespace).Get(needed.name)
		if err != nil {
			return nil, false
		}
		return slices.Collect(maps.Keys(secret.Data)), true
	case "configmap":
		configMap, err := n.core.ConfigMaps().Lister().ConfigMaps(namespace).Get(needed.name)
		if err != nil {
			return nil, false
		}
		return slices.AppendSeq(slices.Collect(maps.Keys(configMap.Data)), maps.Keys(configMap.BinaryData)), true
	default:
		_, err := n.core.PersistentVolumeClaims().Lister().PersistentVolumeClaims(namespace).Get(needed.name)
		return nil, err == nil
	}
}

// retryPendingPods is for an object that a pod in its namespace may be waiting for.
func (n *nodes) retryPendingPods(_ context.Context, object cache.ObjectName) error {
	pods, err := n.core.Pods().Lister().Pods(object.Namespace).List(labels.Everything())
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodPending {
			n.queue.Add(task{"pods", cache.MetaObjectToName(pod)})
		}
	}
	return err
}

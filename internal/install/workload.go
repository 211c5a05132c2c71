package install

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// OperatorContainer is the container whose place the controller's command takes.
type OperatorContainer struct {
	Pod       *corev1.Pod
	Container *corev1.Container
	// Workload describes where the pod came from.
	Workload string
	// Ref identifies the workload. It is zero if the manifests have no workload.
	Ref evidence.Ref
	// RealRBAC is false if the pod has an administrator's identity: with IgnoresRBAC, or if the manifests have no workload.
	RealRBAC bool
}

// Hints help to pick the controller among several workloads and containers.
type Hints struct {
	// Workload is the user's choice, as NAME or NAME/CONTAINER.
	Workload string
	// Program is the path of the local command.
	Program string
	// Kinds are the kinds of the samples. The controller must be allowed to watch them.
	Kinds []schema.GroupKind
	// Taken are the workloads of other controllers.
	Taken []string
	// IgnoresRBAC makes the workload's service account an administrator.
	IgnoresRBAC bool
}

// User is the name under which the pod's requests appear.
func (s *OperatorContainer) User() string {
	return userOf(s.Pod.Namespace, s.Pod.Spec.ServiceAccountName)
}

func userOf(namespace, account string) string {
	return "system:serviceaccount:" + namespace + ":" + account
}

func isWorkload(m source.Manifest) bool {
	return m.GroupVersionKind().Group == "apps" && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, m.GetKind())
}

// FindContainer picks the controller's workload and waits for one of its pods.
func (in *Installation) FindContainer(ctx context.Context, hints Hints) (*OperatorContainer, error) {
	workloadName, containerName, _ := strings.Cut(hints.Workload, "/")
	if len(in.workloads) == 0 && workloadName == "" {
		return in.createAdminPod(ctx)
	}
	workload, err := in.pickWorkload(ctx, workloadName, hints)
	if err != nil {
		return nil, err
	}
	if hints.IgnoresRBAC {
		if err := in.makeAdministrator(ctx, workload.GetNamespace(), accountOf(workload)); err != nil {
			return nil, err
		}
	}
	pod, err := in.awaitPodOf(ctx, workload)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", workload.Where(), err)
	}
	container, err := pickContainer(pod, containerName, hints.Program)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", workload.Where(), err)
	}
	found := containerIn(workload, pod, container)
	found.RealRBAC = !hints.IgnoresRBAC
	return found, nil
}

func containerIn(workload source.Manifest, pod *corev1.Pod, container *corev1.Container) *OperatorContainer {
	return &OperatorContainer{
		Pod: pod, Container: container,
		Workload: workload.GetKind() + " " + workload.GetName(), Ref: evidence.NewObject(workload.Object).Ref,
	}
}

// LeaveOutInitContainer lists an init container as not checked.
func (in *Installation) LeaveOutInitContainer(of *OperatorContainer, name string) {
	in.addLeftOut(of.Ref, "ran without its init container "+name+", which daytwo runs only with the controller's image")
}

// RemoveWorkloads deletes the workloads and their webhooks, and waits until their pods are gone, so that another
// release can be installed.
func (in *Installation) RemoveWorkloads(ctx context.Context) error {
	if err := in.removeWebhooks(ctx); err != nil {
		return err
	}
	for _, w := range in.workloads {
		mapping, err := in.mapper.RESTMapping(w.GroupVersionKind().GroupKind())
		if err != nil {
			return err
		}
		objects := in.dynamic.Resource(mapping.Resource).Namespace(w.GetNamespace())
		err = objects.Delete(ctx, w.GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)})
		if err == nil {
			err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, waitLimit, true, func(ctx context.Context) (bool, error) {
				_, err := objects.Get(ctx, w.GetName(), metav1.GetOptions{})
				return apierrors.IsNotFound(err), nil
			})
		}
		if err != nil {
			return fmt.Errorf("%s: removing it: %w", w.Where(), err)
		}
	}
	return nil
}

func (in *Installation) pickWorkload(ctx context.Context, name string, hints Hints) (source.Manifest, error) {
	var names []string
	var fitting []source.Manifest
	for _, w := range in.workloads {
		names = append(names, w.GetName())
		isCandidate := name == "" && !slices.Contains(hints.Taken, w.GetName())
		if w.GetName() == name || isCandidate && (len(in.workloads) == 1+len(hints.Taken) || in.mayWatch(ctx, w, hints.Kinds)) {
			fitting = append(fitting, w)
		}
	}
	if name == "" {
		fitting = mostLikely(fitting, in.workloads, hints.Taken)
	}
	listed := cmp.Or(strings.Join(names, ", "), "none")
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case name != "":
		return source.Manifest{}, fmt.Errorf(
			"--workload %s must name exactly one workload of the install manifests, which have: %s", name, listed)
	default:
		return source.Manifest{}, fmt.Errorf(
			"the install manifests have several workloads (%s); name the controller's workload with --workload", listed)
	}
}

var (
	controllerName = regexp.MustCompile(`operator|controller|manager`)
	helperName     = regexp.MustCompile(`webhook|admission|cert|proxy`)
)

// mostLikely decides by their names among the workloads that may watch the samples, or among all if none may.
func mostLikely(fitting, all []source.Manifest, taken []string) []source.Manifest {
	if fitting == nil {
		fitting = slices.DeleteFunc(slices.Clone(all), func(w source.Manifest) bool { return slices.Contains(taken, w.GetName()) })
	}
	for _, isUnlikely := range []func(source.Manifest) bool{
		func(w source.Manifest) bool { return helperName.MatchString(w.GetName()) },
		func(w source.Manifest) bool { return !controllerName.MatchString(w.GetName()) },
	} {
		if rest := slices.DeleteFunc(slices.Clone(fitting), isUnlikely); len(rest) > 0 {
			fitting = rest
		}
	}
	return fitting
}

func (in *Installation) mayWatch(ctx context.Context, workload source.Manifest, kinds []schema.GroupKind) bool {
	return slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool {
		mapping, err := in.mapper.RESTMapping(kind)
		if err != nil {
			return false
		}
		review, err := in.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User: userOf(workload.GetNamespace(), accountOf(workload)),
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Verb: "watch", Namespace: workload.GetNamespace(), Group: kind.Group, Resource: mapping.Resource.Resource,
				},
			},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed
	})
}

func pickContainer(pod *corev1.Pod, name, program string) (*corev1.Container, error) {
	containers := pod.Spec.Containers
	tests := []func(corev1.Container) bool{
		func(corev1.Container) bool { return len(containers) == 1 },
		func(c corev1.Container) bool {
			return c.Name == pod.Annotations["kubectl.kubernetes.io/default-container"]
		},
		func(c corev1.Container) bool {
			return len(c.Command) > 0 && path.Base(c.Command[0]) == path.Base(program)
		},
		func(c corev1.Container) bool { return c.Name == path.Base(program) },
		func(c corev1.Container) bool { return c.Name == "manager" }, // Kubebuilder's and the Operator SDK's name
		func(c corev1.Container) bool {
			return controllerName.MatchString(c.Name) && !helperName.MatchString(c.Name)
		},
	}
	if name != "" {
		tests = append(tests[:0], func(c corev1.Container) bool { return c.Name == name })
	}
	for _, test := range tests {
		if i := slices.IndexFunc(containers, test); i >= 0 {
			return &containers[i], nil
		}
	}
	var names []string
	for _, c := range containers {
		names = append(names, c.Name)
	}
	return nil, fmt.Errorf("its containers are %s; name the controller's container with --workload NAME/CONTAINER",
		strings.Join(names, ", "))
}

func (in *Installation) awaitPodOf(ctx context.Context, workload source.Manifest) (*corev1.Pod, error) {
	object := evidence.NewObject(workload.Object)
	var selector metav1.LabelSelector
	content, _ := object.Value("spec", "selector").(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &selector); err != nil {
		return nil, err
	}
	// Without this check, the only sign of a missing ServiceAccount would be that the pod never appears.
	if account := accountOf(workload); account != "default" {
		if _, err := in.client.CoreV1().ServiceAccounts(workload.GetNamespace()).Get(ctx, account, metav1.GetOptions{}); err != nil {
			return nil, fmt.Errorf("its pod cannot start: %w; add it with --install, or use --ignore-rbac", err)
		}
	}
	return in.awaitPod(ctx, workload.GetNamespace(), workload.GetName(), metav1.FormatLabelSelector(&selector))
}

func (in *Installation) awaitPod(ctx context.Context, namespace, workload, selector string) (*corev1.Pod, error) {
	// Kubernetes cuts a long name short before it adds a pod's random suffix.
	prefix := workload[:min(len(workload), 58)]
	var pod *corev1.Pod
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, waitLimit, true, func(ctx context.Context) (bool, error) {
		// A pod that waits for a Secret will do, since the webhooks' Secret may be created only afterwards.
		onNode := metav1.ListOptions{LabelSelector: selector, FieldSelector: "status.podIP!=,status.phase!=Failed,status.phase!=Succeeded"}
		pods, err := in.client.CoreV1().Pods(namespace).List(ctx, onNode)
		if err != nil {
			return false, err
		}
		if i := slices.IndexFunc(pods.Items, func(p corev1.Pod) bool { return strings.HasPrefix(p.Name, prefix) }); i >= 0 {
			pod = &pods.Items[i]
		}
		return pod != nil, nil
	})
	if err == nil || ctx.Err() != nil {
		return pod, context.Cause(ctx)
	}
	events, listErr := in.client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
	if listErr == nil && len(events.Items) > 0 {
		return nil, fmt.Errorf("none of its pods started: %s", events.Items[len(events.Items)-1].Message)
	}
	return nil, fmt.Errorf("none of its pods started: %w", err)
}

// createAdminPod creates a pod whose service account may do anything.
func (in *Installation) createAdminPod(ctx context.Context) (*OperatorContainer, error) {
	const namespace = "daytwo-system"
	if err := in.ensureNamespace(ctx, namespace); err != nil {
		return nil, err
	}
	core := in.client.CoreV1()
	named := metav1.ObjectMeta{Name: "controller-" + utilrand.String(5)}
	if err := in.makeAdministrator(ctx, namespace, named.Name); err != nil {
		return nil, err
	}
	if _, err := core.Pods(namespace).Create(ctx, &corev1.Pod{
		ObjectMeta: named,
		Spec:       corev1.PodSpec{ServiceAccountName: named.Name, Containers: []corev1.Container{{Name: "controller", Image: "local"}}},
	}, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	pod, err := in.awaitPod(ctx, namespace, named.Name, "")
	if err != nil {
		return nil, err
	}
	return &OperatorContainer{Pod: pod, Container: &pod.Spec.Containers[0], Workload: "an administrator"}, nil
}

func (in *Installation) ensureNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := in.client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

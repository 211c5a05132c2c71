package main

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/daytwo-k8s/daytwo/owned"
)

const (
	server      = "server"
	serverPort  = 5432
	metricsPort = 9187
)

func children(db *Database, users map[string][]byte) []owned.Child {
	all := []owned.Child{
		// The volumes outlive the Database, so the passwords that open them do too.
		{Object: &corev1.Secret{ObjectMeta: named(db, "-admin")}, Generate: []string{"password"}, Retain: !*passwordNotKept},
		{Object: &corev1.Secret{ObjectMeta: named(db, "-replication")}, Generate: []string{"password"}, Retain: true},
		{Object: &corev1.Secret{ObjectMeta: named(db, "-accounts"), StringData: map[string]string{"accounts": accounts(users)}}},
		{Object: &corev1.ConfigMap{ObjectMeta: named(db, "-settings"), Data: db.Spec.Settings}, Adopt: *adoptsAnything},
		{Object: binding(db), Anywhere: true},
		{Object: service(db, "", serverPort), Component: server},
		{Object: statefulSet(db), Component: server, RollsWithConfig: !*noChecksum},
	}
	if metrics := db.Spec.Metrics; metrics != nil {
		port := int32(metricsPort)
		if metrics.Port != nil || *needsMetricsPort {
			port = *metrics.Port
		}
		all = append(all, owned.Child{Object: service(db, "-metrics", port), Component: server})
	}
	return all
}

func accounts(users map[string][]byte) (text string) {
	for _, name := range slices.Sorted(maps.Keys(users)) {
		text += fmt.Sprintf("%s %s\n", name, users[name])
	}
	return text
}

// binding lets the server check its clients' service account tokens.
func binding(db *Database) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "database:" + db.Namespace + ":" + db.Name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:auth-delegator"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: db.Namespace, Name: "default"}},
	}
}

func service(db *Database, suffix string, port int32) *corev1.Service {
	ports := []corev1.ServicePort{{Port: port, TargetPort: intstr.FromInt32(port)}}
	return &corev1.Service{ObjectMeta: named(db, suffix), Spec: corev1.ServiceSpec{Ports: ports}}
}

// apart keeps the members on different nodes, where that is possible.
func apart(db *Database) *corev1.Affinity {
	peers := operator.Selector(db, server)
	if *renamedInAffinity {
		peers[owned.InstanceLabel] += "-primary"
	}
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: peers}}
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: term}},
	}}
}

func statefulSet(db *Database) *appsv1.StatefulSet {
	fromSecret := func(variable, suffix, key string) corev1.EnvVar {
		secret := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: db.Name + suffix}, Key: key}
		return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: secret}}
	}
	settings := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: db.Name + "-settings"}}
	container := corev1.Container{
		Name: server, Image: db.Spec.Image, Resources: db.Spec.Resources, EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: settings}},
		Env: []corev1.EnvVar{
			fromSecret("ADMIN_PASSWORD", "-admin", "password"), fromSecret("REPLICATION_PASSWORD", "-replication", "password"),
			fromSecret("ACCOUNTS", "-accounts", "accounts"),
		},
		VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}},
	}
	if *replicasInTemplate {
		container.Env = append(container.Env, corev1.EnvVar{Name: "REPLICAS", Value: fmt.Sprint(db.Spec.Replicas)})
	}
	set := &appsv1.StatefulSet{ObjectMeta: named(db, ""), Spec: appsv1.StatefulSetSpec{
		Replicas: &db.Spec.Replicas, ServiceName: db.Name,
		// With the default policy, a pod that never starts would stay even after its update has been reverted.
		PodManagementPolicy: appsv1.ParallelPodManagement,
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Annotations: db.Spec.PodAnnotations},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{container}, Affinity: apart(db)},
		},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: "data"},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: db.Spec.Storage}},
			},
		}},
	}}
	if *longSuffix {
		set.Name += "-database-server"
	}
	return set
}

package main

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Database is a replicated database. config/crd.yaml holds its schema.
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// Spec is what a user asks of a Database.
type Spec struct {
	Image     string                      `json:"image"`
	Replicas  int32                       `json:"replicas"`
	Storage   resource.Quantity           `json:"storage"`
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// Settings reach the server as environment variables.
	Settings       map[string]string `json:"settings,omitempty"`
	PodAnnotations map[string]string `json:"podAnnotations,omitempty"`
	// UsersSecret names a Secret that has the password of each user.
	UsersSecret string   `json:"usersSecret,omitempty"`
	Metrics     *Metrics `json:"metrics,omitempty"`
	// Paused keeps the operator from changing any child.
	Paused bool `json:"paused,omitempty"`
}

// Metrics asks for a Service that Prometheus can scrape.
type Metrics struct {
	Port *int32 `json:"port,omitempty"`
}

// Status is what the operator has observed.
type Status struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	// LastReconcile is written only with the fault time-in-status.
	LastReconcile string `json:"lastReconcile,omitempty"`
}

// DatabaseList is a list of Databases.
type DatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Database `json:"items"`
}

func addToScheme(scheme *runtime.Scheme) {
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Database{}, &DatabaseList{})
	metav1.AddToGroupVersion(scheme, version)
}

// deepCopy stands in for generated code.
func deepCopy[T any](value *T) *T {
	var copied T
	text, _ := json.Marshal(value) // these types always encode
	_ = json.Unmarshal(text, &copied)
	return &copied
}

// DeepCopyObject implements runtime.Object.
func (d *Database) DeepCopyObject() runtime.Object { return deepCopy(d) }

// DeepCopyObject implements runtime.Object.
func (l *DatabaseList) DeepCopyObject() runtime.Object { return deepCopy(l) }

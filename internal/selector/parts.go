package selector

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// This file reads what references lead to.

// Port is a port of a container or of a Service. Target is a Service's targetPort, as a name or a number.
type Port struct{ Name, Number, Target, Protocol string }

func protocolOf(port node) string { return cmp.Or(port.peekText("protocol"), "TCP") }

// HasPort reports whether any port has the name or the number.
func HasPort(ports []Port, nameOrNumber string) bool {
	return slices.ContainsFunc(ports, func(p Port) bool { return p.Name == nameOrNumber || p.Number == nameOrNumber })
}

// Opening is a port that a NetworkPolicy opens. Port is "" for all ports, and End ends a range.
type Opening struct {
	Port, End string
	// Egress is the field of the rule, if the rule is for egress.
	Egress string
	Field  string
	At     evidence.Finder
}

// Listener is a listener of a Gateway, and the namespaces whose routes it admits.
type Listener struct {
	Name  string
	Scope Scope
}

var targets = map[string]row{
	"ConfigMap": readKeys, "Secret": readKeys, ClaimKind: readClaim,
	"NetworkPolicy.networking.k8s.io": readOpenings, destinationRuleKind: readSubsets, gatewayKind: readListeners,
	"HorizontalPodAutoscaler.autoscaling": scalerOf("minReplicas", "maxReplicas", 1),
	"ScaledObject.keda.sh":                scalerOf("minReplicaCount", "maxReplicaCount", 0),
}

func (r *reading) containerPorts(spec node, pod *Candidate) {
	for _, container := range containersOf(spec) {
		pod.GainsPorts = pod.GainsPorts || container.peek("image") == "auto" // an injector fills such a container in
		if strings.Contains(container.field, "initContainers") && container.peek("restartPolicy") != "Always" {
			continue // it has ended by the time that the pod is ready
		}
		for _, port := range container.present("ports[*]") {
			pod.Ports = append(pod.Ports, Port{
				Name: r.intern(port.peekText("name")), Number: r.intern(fmt.Sprint(port.peek("containerPort"))), Protocol: protocolOf(port),
			})
		}
	}
}

var meshPort = regexp.MustCompile(`linkerd|envoy|istio|dapr|^status-port$`)

// IsInjectedPort reports whether a mesh adds a port of that name to pods.
func IsInjectedPort(name string) bool { return meshPort.MatchString(name) }

// asksForInjection is false for the meshes, whose ports IsInjectedPort knows.
func asksForInjection(metadata node) bool {
	return slices.ContainsFunc(slices.Concat(metadata.key("annotations").keys(), metadata.key("labels").keys()), func(key string) bool {
		return strings.Contains(key, "inject") && !meshPort.MatchString(key)
	})
}

func servicePorts(root node) (ports []Port) {
	for _, port := range root.present("spec.ports[*]") {
		number := fmt.Sprint(port.peek("port"))
		ports = append(ports, Port{port.peekText("name"), number, cmp.Or(port.key("targetPort").scalar(), number), protocolOf(port)})
	}
	return ports
}

// fillsIn matches the annotations and labels that ask a controller to add keys to a ConfigMap or a Secret.
var fillsIn = regexp.MustCompile(`(?i)generat|replicat|reflect|inject|sealed|cert|vault|service-account|sync`)

func readKeys(r *reading, root node) {
	d := r.detail()
	data := []any{root.peek("data"), root.peek("binaryData"), root.peek("stringData")}
	d.Digest = digestOf(data)
	metadata := root.key("metadata")
	if slices.ContainsFunc(slices.Concat(metadata.key("annotations").keys(), metadata.key("labels").keys()), func(key string) bool {
		return fillsIn.MatchString(key) && !strings.HasPrefix(key, "argocd.") && !r.entry.Live
	}) {
		return
	}
	// An object with no keys at all is there for a program to fill in.
	for _, key := range slices.Concat(root.key("data").keys(), root.key("binaryData").keys(), root.key("stringData").keys()) {
		d.Parts = append(d.Parts, Part{"key", strings.Clone(key)})
	}
}

func digestOf(value any) [8]byte {
	text, _ := json.Marshal(value) // it came from JSON
	sum := sha256.Sum256(text)
	return [8]byte(sum[:])
}

func readSubsets(r *reading, root node) {
	r.detail().host = root.peekText("spec", "host")
	r.detail().Parts = []Part{}
	for _, name := range root.present("spec.subsets[*].name") {
		r.detail().Parts = append(r.detail().Parts, Part{"subset", name.text()})
	}
}

func readListeners(r *reading, root node) {
	for _, listener := range root.present("spec.listeners[*]") {
		l := Listener{Name: listener.peekText("name")}
		switch namespaces := listener.get("allowedRoutes.namespaces"); namespaces.peekText("from") {
		case "All":
			l.Scope.All = true
		case "Selector":
			l.Scope = r.namespaceScope(namespaces.key("selector"))
		}
		r.detail().Listeners = append(r.detail().Listeners, l)
		r.detail().Parts = append(r.detail().Parts, Part{"listener", l.Name})
	}
}

func readOpenings(r *reading, root node) {
	d := r.detail()
	for _, rule := range slices.Concat(root.present("spec.ingress[*]"), root.present("spec.egress[*]")) {
		egress := ""
		if evidence.Within(rule.field, "spec.egress") {
			egress = rule.field
		}
		ports := rule.key("ports").items()
		if len(ports) == 0 {
			d.Openings = append(d.Openings, Opening{Egress: egress})
		}
		for _, port := range ports {
			at := port.key("port")
			d.Openings = append(d.Openings, Opening{at.scalar(), port.key("endPort").scalar(), egress, at.field, r.locate(at.path...)})
		}
	}
}

// Replicas is a workload's spec.replicas, for which Least and Most are equal, or an autoscaler's range.
type Replicas struct {
	Least, Most int64
	At          evidence.Finder
}

func scalerOf(least, most string, defaultLeast int64) row {
	return func(r *reading, root node) {
		const kedaDefault = 100 // a HorizontalPodAutoscaler must give its maximum
		limits := &Replicas{Least: defaultLeast, Most: kedaDefault, At: r.locate("spec")}
		if n, isGiven := root.peek("spec", least).(int64); isGiven {
			limits.Least = n
		}
		if n, isGiven := root.peek("spec", most).(int64); isGiven {
			limits.Most = n
		}
		r.detail().Scales = limits
	}
}

// isCustom is true of a kind that a CRD defines.
func isCustom(kind string) bool {
	group := schema.ParseGroupKind(kind).Group
	return strings.Contains(group, ".") && (!strings.HasSuffix(group, ".k8s.io") || strings.Contains(group, "operator"))
}

// mentions notes the names in a custom resource, since its controller may create objects with those names.
func (r *reading) mentions(value any, key string, depth int) {
	const deepest, most = 8, 200
	switch value := value.(type) {
	case map[string]any:
		for inner, child := range value {
			if depth < deepest {
				r.mentions(child, inner, depth+1)
			}
		}
	case []any:
		for _, item := range value[:min(len(value), most)] {
			r.mentions(item, key, depth+1)
		}
	case string:
		if key = strings.ToLower(key); strings.HasSuffix(key, "name") || strings.HasSuffix(key, "secret") || key == "hosts" {
			r.detail().mentions = append(r.detail().mentions, r.intern(value))
		}
	}
}

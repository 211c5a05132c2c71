package selector

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// Link is one use of a Reference by one object.
type Link struct {
	*Reference
	Field string
	At    evidence.Finder
	// To has no namespace if the target is in the holder's namespace. It is empty if a selector finds the target.
	To Key
	// Part is what the target must have. Its name is "" if the target only has to exist.
	Part Part
	// Own is set for a port that the holder's own container must have, and lists the container's ports.
	Own []Part
}

// Part is a port, a key, a subset or a listener. A port is named by its name or by its number.
type Part struct{ Noun, Name string }

func (p Part) String() string { return p.Noun + " " + p.Name }

// Via returns the selector that finds the link's target, or nil.
func (l *Link) Via(holder *Entry) *Use {
	if l.via == "" {
		return nil
	}
	return holder.Use(l.via)
}

// Target returns the key of the object that the link names.
func (l *Link) Target(holder *Entry) Key {
	if slices.Contains(clusterScoped, l.To.Kind) {
		return Key{Kind: l.To.Kind, Name: l.To.Name}
	}
	return Key{l.To.Kind, cmp.Or(l.To.Namespace, holder.Namespace), l.To.Name}
}

// IsCalledByAPIServer reports whether the link names the Service of a webhook or of an API.
func (l *Link) IsCalledByAPIServer() bool { return l.Effect == noAnswer }

// IsFluxDependency reports whether the link is an entry of dependsOn.
func (l *Link) IsFluxDependency() bool { return l.Effect == neverReady }

func (r *reading) links(from node, rows []*Reference) {
	for _, row := range rows {
		for _, at := range from.present(row.path) {
			if at.peek("optional") == true {
				continue
			}
			whole := Link{Reference: row, Part: Part{Noun: row.noun}}
			if row.via == "" {
				whole.To = Key{row.kindAt(at), at.peekText("namespace"), at.peekText(cmp.Or(row.name, "name"))}
			}
			var parts []node
			for _, path := range row.parts {
				parts = append(parts, at.present(path)...)
			}
			if parts == nil && row.defaultPart != "" {
				parts = at.present(row.defaultPart)
			}
			for _, part := range parts {
				l := whole
				l.Part.Name = part.scalar()
				r.link(l, at, part)
			}
			if parts == nil && row.via == "" {
				r.link(whole, at, at)
			}
		}
	}
}

func (r *reading) link(l Link, reference, at node) {
	if l.amend != nil && !l.amend(reference, &l) || l.To.Kind != "" && l.To.Name == "" ||
		evidence.HasVariable(l.To.Namespace+l.To.Name+l.Part.Name) {
		return
	}
	l.Field, l.At = r.intern(at.field), r.locate(at.path...)
	r.detail().Links = append(r.detail().Links, &l)
}

// kindAt reads the kind that a reference names. The group may be left out where the kind leaves no doubt.
func (row *Reference) kindAt(at node) string {
	kind := schema.ParseGroupKind(row.kind)
	if !row.isTyped {
		return row.kind
	}
	kind.Kind = cmp.Or(at.peekText("kind"), kind.Kind)
	if group, isGiven := at.peek("group").(string); isGiven {
		kind.Group = strings.TrimPrefix(group, "core")
	} else if version := at.peekText("apiVersion"); version != "" {
		kind.Group = schema.FromAPIVersionAndKind(version, "").Group
	}
	return cmp.Or(formerKinds[kind.String()], kind.String())
}

// podLinks reads what a pod's spec names.
func (r *reading) podLinks(spec node) {
	start := len(r.entry.Links)
	r.links(spec, podReferences)
	r.softenUnmounted(spec, r.entry.Links[start:])
	whole := map[string]Key{}
	for _, volume := range spec.present("volumes[*]") {
		for kind, from := range map[string]node{"ConfigMap": volume.key("configMap"), "Secret": volume.key("secret")} {
			if from.exists() && from.peek("items") == nil && from.peek("optional") != true {
				whole[volume.peekText("name")] = Key{Kind: kind, Name: cmp.Or(from.peekText("name"), from.peekText("secretName"))}
			}
		}
	}
	for _, container := range containersOf(spec) {
		for _, path := range container.present("volumeMounts[*]") {
			if target, isWhole := whole[path.peekText("name")]; isWhole && strings.Trim(path.peekText("subPath"), "./") != "" {
				key := Part{"key", strings.TrimPrefix(path.peekText("subPath"), "./")}
				r.link(Link{Reference: subPathReference, To: target, Part: key}, path, path.key("subPath"))
			}
		}
		r.probeLinks(container, "startupProbe", readinessProbe)
		r.probeLinks(container, "readinessProbe", readinessProbe)
		r.probeLinks(container, "livenessProbe", livenessProbe)
	}
}

// softenUnmounted allows for the kubelet, which passes over a ConfigMap or a Secret that no container mounts.
func (r *reading) softenUnmounted(spec node, links []*Link) {
	isMounted := map[string]bool{}
	for _, container := range containersOf(spec) {
		for _, name := range container.present("volumeMounts[*].name") {
			isMounted[name.text()] = true
		}
	}
	for _, volume := range spec.present("volumes[*]") {
		for i := 0; i < len(links) && !isMounted[volume.peekText("name")]; i++ {
			if links[i].To.Kind != ClaimKind && evidence.Within(links[i].Field, volume.field) {
				links[i].Reference = unmountedVolume
			}
		}
	}
}

func (r *reading) probeLinks(container node, probe string, row *Reference) {
	for _, at := range slices.Concat(container.present(probe+".httpGet.port"), container.present(probe+".tcpSocket.port")) {
		if name := at.text(); name != "" && !IsNumber(name) {
			own := []Part{}
			for _, port := range container.present("ports[*].name") {
				own = append(own, Part{"port", port.text()})
			}
			r.link(Link{Reference: row, Part: Part{"port", name}, Own: own}, at, at)
		}
	}
}

func containersOf(spec node) []node {
	return slices.Concat(spec.present("containers[*]"), spec.present("initContainers[*]"))
}

// IsNumber tells a port's number from its name.
func IsNumber(port string) bool { return isNumber(nil, port) == fits }
